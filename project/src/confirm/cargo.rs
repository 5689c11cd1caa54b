//! Having Cargo build a workspace in a folder of our own, and keep its assembly and bitcode.
//!
//! It builds a mirror of the sources, so that not even `Cargo.lock` changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs, io};

use asmlens_driver::process::{self, Scratch};
use asmlens_lint::confirm::MAX_BYTES;
use asmlens_targets::Triple;

use super::maker::{Compiler, Maker, first_error};
use super::mirror::Mirror;
use crate::Session;
use crate::cargo::Package;
use crate::discovery::Task;
use crate::input::real_path;

/// Stands in front of rustc for the workspace's crates. `--emit=asm` alone would have each compiled
/// as one codegen unit, which is not the code that the build gets. Nothing is linked.
const WRAPPER: &str = r#"#!/bin/sh
here=${0%/*} units=-Ccodegen-units=16 lines=-Cdebuginfo=line-tables-only
for word; do
  case $word in
    proc-macro | build_script_* | --print* | -vV) exec "$@" ;;
    incremental=* | -Cincremental=*) units=${units:+-Ccodegen-units=256} ;;
    codegen-units=* | -Ccodegen-units=*) units= ;;
    debuginfo=[12fl]* | -Cdebuginfo=[12fl]* | -g) lines= ;;
  esac
done
printf '%s\n' "$@" >> "$here/words"
exec "$@" --emit=asm,llvm-bc -Clinker=true $units $lines "--remap-path-prefix=$here/mirror/=/"
"#;

/// The builds of a run, by their manifest and target.
#[derive(Default)]
pub(crate) struct CargoBuilds(Mutex<HashMap<Key, Arc<Maker>>>);

type Key = (PathBuf, Option<String>);

pub(super) struct CargoBuild {
    scratch: Scratch,
    /// The real folder of the manifest.
    folder: PathBuf,
    /// As the user would type it.
    pub(super) command: Vec<String>,
    pub(super) target: Triple,
    /// Where the outputs for that target are.
    outputs: PathBuf,
    pub(super) uses_lto: bool,
    /// Whether it makes more than libraries for other crates.
    pub(super) has_program: bool,
}

impl CargoBuilds {
    /// The build that has `package`. The first call makes it.
    pub(crate) fn get(&self, session: &Session<'_>, task: &Task, package: &Package) -> Arc<Maker> {
        let options = &session.options.cargo;
        let own = package.manifest.parent().map(PathBuf::from);
        let folder = options.requested_folder().ok().flatten().or(own).unwrap_or_default();
        let folder = real_path(&folder);
        let mut builds = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (
            package.build_folder.as_ref().map(|_| folder.clone()).unwrap_or_default(),
            task.target.clone(),
        );
        let new = || {
            let mut arguments = options.build_arguments();
            arguments.extend(task.target.iter().map(|target| format!("--target={target}")));
            let build = match &package.build_folder {
                None => Err("it is in no Cargo package".into()),
                Some(_) if !options.cfg.is_empty() => {
                    Err("Cargo takes no `--cfg`; put it in `RUSTFLAGS`".into())
                }
                Some(root) => {
                    (session.workers.progress)("building with Cargo", 0, 1);
                    let build = CargoBuild::new(folder, &real_path(root), arguments);
                    (session.workers.progress)("building with Cargo", 1, 1);
                    build
                }
            };
            Arc::new(Maker {
                compiler: build.map(Compiler::Cargo),
                unseen: Vec::new(),
                has_other_conventions: false,
            })
        };
        builds.entry(key).or_insert_with(new).clone()
    }
}

impl CargoBuild {
    fn new(folder: PathBuf, root: &Path, arguments: Vec<String>) -> Result<Self, String> {
        let scratch = Scratch::new().map_err(|error| error.to_string())?;
        let target = Triple::host().map_err(|error| error.to_string())?;
        let command = ["cargo", "build"].map(String::from).into_iter().chain(arguments).collect();
        let outputs = scratch.path().join("target");
        let mut build =
            Self { scratch, folder, command, target, outputs, uses_lto: false, has_program: false };
        build
            .prepare(root)
            .map_err(|error| format!("no folder can be made to build in: {error}"))?;
        build.run()?;

        let words = fs::read_to_string(build.scratch.path().join("words")).unwrap_or_default();
        let words = Vec::from_iter(words.lines().map(|it| it.strip_prefix("-C").unwrap_or(it)));
        let values = |option| words.windows(2).filter(move |it| it[0] == option).map(|it| it[1]);
        if let Some(target) = values("--target").next() {
            build.target = target.parse().map_err(|error| format!("{error}"))?;
            build.outputs.push(target);
        }
        build.has_program = values("--crate-type").any(|it| !matches!(it, "lib" | "rlib"));
        build.uses_lto = words.iter().any(|it| {
            ["lto", "lto=fat", "lto=thin", "lto=yes"].contains(it)
                || it.starts_with("linker-plugin-lto")
        });
        Ok(build)
    }

    fn mirror(&self) -> Mirror {
        Mirror(self.scratch.path().join("mirror"))
    }

    fn prepare(&self, root: &Path) -> io::Result<()> {
        let (wrapper, lock) = (self.scratch.path().join("rustc"), root.join("Cargo.lock"));
        // Were this process to write it, a child of another thread could hold it open, and so
        // keep it from being run.
        let mut shell = Command::new("sh");
        process::output(
            shell.args(["-c", r#"cat > "$0" && chmod +x "$0""#]).arg(wrapper),
            WRAPPER.as_bytes(),
        )?;
        self.mirror().unfold(root)?;
        fs::read(&lock).map_or(Ok(()), |text| self.mirror().write(&lock, &text))
    }

    fn run(&self) -> Result<(), String> {
        let scratch = self.scratch.path();
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(&self.command[1..]).args([
            "--message-format=short",
            "--color=never",
            "--manifest-path",
        ]);
        // Cargo's configuration and the toolchain are those of the real folder.
        cargo.arg(self.mirror().of(&self.folder.join("Cargo.toml"))).current_dir(&self.folder);
        cargo.envs(
            ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"]
                .map(|name| (name, scratch.join("target"))),
        );
        cargo.env("RUSTC_WORKSPACE_WRAPPER", scratch.join("rustc")).env("RUSTC_WRAPPER", "");
        cargo.env("TMPDIR", scratch).env("RUSTUP_AUTO_INSTALL", "0");
        match process::output(&mut cargo, &[]) {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => {
                let error = first_error(&output).replace(&*self.mirror().0.to_string_lossy(), "");
                Err(format!("`cargo build` fails: {error}"))
            }
            Err(error) => Err(format!("`cargo` cannot be run: {error}")),
        }
    }

    /// The assembly of each codegen unit, with other text for the files in `texts` from now on.
    pub(super) fn assembly(&self, texts: &[(&Path, &[u8])]) -> Result<Vec<Vec<u8>>, String> {
        if !texts.is_empty() {
            let written = texts.iter().try_for_each(|(path, text)| self.mirror().write(path, text));
            written.map_err(|error| error.to_string())?;
            let times = |build: &Self| {
                Vec::from_iter(
                    build
                        .files("s")
                        .into_iter()
                        .map(|it| (it.metadata().and_then(|it| it.modified()).ok(), it)),
                )
            };
            let before = times(self);
            self.run()?;
            if before == times(self) {
                return Err("Cargo does not see the change".into());
            }
        }
        self.read("s")
    }

    pub(super) fn bitcode(&self) -> Vec<Vec<u8>> {
        self.read("bc").unwrap_or_default()
    }

    fn files(&self, extension: &str) -> Vec<PathBuf> {
        let walk = ignore::WalkBuilder::new(&self.outputs)
            .standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .build();
        let paths = walk.flatten().map(ignore::DirEntry::into_path);
        // Cargo has a list of dependencies beside each crate's outputs.
        let is_rustcs = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            path.with_file_name(format!("{}.d", name.split('.').next().unwrap_or_default()))
                .is_file()
        };
        paths
            .filter(|path| path.extension().is_some_and(|it| it == extension))
            .filter(is_rustcs)
            .collect()
    }

    fn read(&self, extension: &str) -> Result<Vec<Vec<u8>>, String> {
        let files = self.files(extension);
        if files.iter().flat_map(|it| it.metadata()).map(|it| it.len()).sum::<u64>()
            > MAX_BYTES as u64
        {
            return Err(format!("rustc's output passes the limit of {} MiB", MAX_BYTES >> 20));
        }
        files.iter().map(|path| fs::read(path).map_err(|error| error.to_string())).collect()
    }
}
