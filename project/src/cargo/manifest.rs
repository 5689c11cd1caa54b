//! As much of a `Cargo.toml` as tells where a package's code is, and how it may be built.
//!
//! Cargo itself is not asked: it may not be installed, may start by downloading the toolchain that
//! the project pins, and refuses a vendored crate that lies inside another workspace.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Value;

use crate::input::{self, Input};
use crate::{Failure, Result};

pub(super) const NAME: &str = "Cargo.toml";

#[derive(Deserialize)]
pub(super) struct Manifest {
    /// The folder that holds it.
    #[serde(skip)]
    pub(super) folder: PathBuf,
    /// Before the 2024 edition, `[project]` means the same.
    #[serde(alias = "project")]
    pub(super) package: Option<PackageTable>,
    pub(super) workspace: Option<WorkspaceTable>,
    #[serde(default)]
    features: BTreeMap<String, Vec<String>>,
    lib: Option<Target>,
    #[serde(default)]
    bin: Vec<Target>,
    #[serde(default)]
    example: Vec<Target>,
    #[serde(default)]
    test: Vec<Target>,
    #[serde(default)]
    bench: Vec<Target>,
    #[serde(default)]
    target: BTreeMap<String, Dependencies>,
    #[serde(flatten)]
    dependencies: Dependencies,
}

#[derive(Deserialize)]
pub(super) struct PackageTable {
    name: String,
    /// A string, or a table that refers to the workspace's.
    version: Option<Value>,
    /// A path, or whether to look for `build.rs`.
    build: Option<Value>,
    autolib: Option<bool>,
    autobins: Option<bool>,
    autoexamples: Option<bool>,
    autotests: Option<bool>,
    autobenches: Option<bool>,
    metadata: Option<Value>,
}

#[derive(Deserialize)]
pub(super) struct WorkspaceTable {
    #[serde(default)]
    pub(super) members: Vec<String>,
    #[serde(default)]
    pub(super) exclude: Vec<PathBuf>,
    #[serde(default)]
    pub(super) dependencies: BTreeMap<String, Value>,
    /// What members may inherit.
    package: Option<Value>,
}

#[derive(Deserialize)]
struct Target {
    name: Option<String>,
    path: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Dependencies {
    dependencies: BTreeMap<String, Value>,
    dev_dependencies: BTreeMap<String, Value>,
    build_dependencies: BTreeMap<String, Value>,
}

impl Manifest {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(NAME);
        let manifest = Self { folder: folder.into(), ..read_toml(&path)? };
        if manifest.package.is_none() && manifest.workspace.is_none() {
            return Err(Failure::at(&path, "it has neither `[package]` nor `[workspace]`"));
        }
        Ok(manifest)
    }

    /// The package's name; none for a workspace without a package.
    pub(super) fn name(&self) -> &str {
        self.package.as_ref().map_or("", |package| &package.name)
    }

    /// The feature of this package that `--features` means by `name`, `package/name` or
    /// `dependency/name`.
    pub(super) fn feature<'a>(&self, written: &'a str) -> Option<&'a str> {
        let name = match written.split_once('/') {
            Some((package, name)) if package == self.name() => name,
            Some((other, _)) => {
                return self.dependencies().any(|(name, _)| name == other).then_some(other);
            }
            None => written,
        };
        (name == "default" || self.features().contains_key(name)).then_some(name)
    }

    /// The variables that Cargo sets for `env!`. `root` is the workspace's folder.
    pub(super) fn environment(&self, root: &Path) -> BTreeMap<String, String> {
        let folder = std::path::absolute(self.folder.join(".")).ok();
        let version = match self.package.as_ref().and_then(|package| package.version.clone()) {
            Some(Value::Table(_)) => {
                let shared = Self::read(root).ok().and_then(|root| root.workspace?.package);
                shared.and_then(|shared| shared.get("version").cloned())
            }
            own => own.or(Some("0.0.0".into())),
        };
        let version = version.as_ref().and_then(Value::as_str);
        let mut numbers = version.into_iter().flat_map(|version| version.split(['.', '-', '+']));
        let variables = [
            ("CARGO_MANIFEST_DIR", folder.as_ref().and_then(|folder| folder.to_str())),
            ("CARGO_PKG_NAME", Some(self.name())),
            ("CARGO_CRATE_NAME", Some(&self.name().replace('-', "_"))),
            ("CARGO_PKG_VERSION", version),
            ("CARGO_PKG_VERSION_MAJOR", numbers.next()),
            ("CARGO_PKG_VERSION_MINOR", numbers.next()),
            ("CARGO_PKG_VERSION_PATCH", numbers.next()),
        ];
        variables
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?.into())))
            .collect()
    }

    /// Every dependency, for any platform and purpose, by its name in this package.
    pub(super) fn dependencies(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.target.values().chain([&self.dependencies]).flat_map(|all| {
            all.dependencies.iter().chain(&all.dev_dependencies).chain(&all.build_dependencies)
        })
    }

    /// Each feature and those that it turns on, with the features that optional dependencies are.
    pub(super) fn features(&self) -> BTreeMap<String, Vec<String>> {
        let is_hidden = |name: &str| {
            self.features.values().flatten().any(|entry| entry.strip_prefix("dep:") == Some(name))
        };
        let mut features = self.features.clone();
        for (name, dependency) in self.dependencies() {
            if dependency.get("optional").and_then(Value::as_bool) == Some(true) && !is_hidden(name)
            {
                features.entry(name.clone()).or_default();
            }
        }
        let names: Vec<_> = features.keys().cloned().collect();
        for implied in features.values_mut() {
            // `serde/std` turns on `serde`; `serde?/std` and `dep:serde` name no feature of ours.
            implied
                .iter_mut()
                .for_each(|entry| entry.truncate(entry.find('/').unwrap_or(entry.len())));
            implied.retain(|entry| names.contains(entry));
        }
        features
    }

    /// The root file of the library.
    pub(super) fn library(&self) -> Option<PathBuf> {
        match &self.lib {
            Some(Target { path: Some(path), .. }) => Some(self.folder.join(path)),
            Some(_) => self.existing("src/lib.rs", None),
            None => self.existing("src/lib.rs", self.package.as_ref()?.autolib),
        }
    }

    fn existing(&self, path: &str, is_sought: Option<bool>) -> Option<PathBuf> {
        Some(self.folder.join(path)).filter(|path| is_sought != Some(false) && path.is_file())
    }

    /// The root file of each crate, the library's first.
    pub(super) fn crate_roots(&self) -> Vec<PathBuf> {
        let Some(package) = &self.package else { return Vec::new() };
        let mut roots = Vec::from_iter(self.library());
        let is_main = |bin: &Target| bin.path.is_none() && bin.name.as_ref() == Some(&package.name);
        roots.extend(
            self.existing(
                "src/main.rs",
                package.autobins.filter(|_| !self.bin.iter().any(is_main)),
            ),
        );
        for (folder, listed, is_sought) in [
            ("src/bin", &self.bin, package.autobins),
            ("examples", &self.example, package.autoexamples),
            ("tests", &self.test, package.autotests),
            ("benches", &self.bench, package.autobenches),
        ] {
            // A published crate may list targets whose files it leaves out.
            let paths = listed.iter().filter_map(|target| target.path.as_ref());
            roots.extend(paths.map(|path| self.folder.join(path)).filter(|path| path.is_file()));
            let found = crates_in(&self.folder.join(folder)).into_iter().filter(|(name, _)| {
                match listed.iter().find(|target| target.name.as_ref() == Some(name)) {
                    Some(target) => target.path.is_none(),
                    None => is_sought != Some(false),
                }
            });
            roots.extend(found.map(|(_, root)| root));
        }
        roots.extend(match &package.build {
            Some(Value::String(path)) => self.existing(path, None),
            other => self.existing("build.rs", other.as_ref().and_then(Value::as_bool)),
        });
        roots
    }

    /// The target that the package has its documentation built for.
    pub(super) fn documented_target(&self) -> Option<&str> {
        let settings = self.package.as_ref()?.metadata.as_ref()?.get("docs")?.get("rs")?;
        settings.get("default-target").or_else(|| settings.get("targets")?.get(0))?.as_str()
    }
}

/// The names and root files of the crates in a folder such as `examples`.
fn crates_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let as_crate = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'))?;
        let (name, root) = match name.strip_suffix(".rs") {
            Some(stem) => (stem.to_owned(), entry.path()),
            None => (name, entry.path().join("main.rs")),
        };
        root.is_file().then_some((name, root))
    };
    let mut crates: Vec<_> = entries.filter_map(as_crate).collect();
    crates.sort();
    crates
}

pub(super) fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = Input::read(path)?.bytes;
    let text = input::text(path, &bytes)?;
    toml::from_str(&text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
        Failure::new(format!("{}:{line}: {}", path.display(), error.message()))
    })
}
