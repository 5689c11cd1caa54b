//! One job, done by asmlens and by its peers.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::Result;
use crate::measure;

pub(crate) struct Race {
    /// At least one.
    files: Vec<PathBuf>,
    /// The arguments of asmlens, less the files.
    ours: String,
    /// Command lines, less the files.
    peers: Vec<String>,
    peers_take: Share,
}

/// What a peer is given.
enum Share {
    All,
    /// One file in each run.
    Each,
    Only(PathBuf),
}

/// Stands for the program under test, as a peer of itself.
const ITSELF: &str = "asmlens";

impl Race {
    fn new(files: Vec<PathBuf>, ours: String, peers: Vec<String>) -> Self {
        Self { files, ours, peers, peers_take: Share::All }
    }

    /// The race that suits a Cargo package, a C or C++ project, or a folder of assembly files.
    pub(crate) fn on_folder(folder: &Path, target: &str) -> Result<Self> {
        let lint = |peer: &str| Self::new(vec![folder.into()], "lint".into(), vec![peer.into()]);
        if folder.join("Cargo.toml").exists() {
            let peers_take = Share::Only(folder.join("src/lib.rs"));
            return Ok(Self { peers_take, ..lint("rustfmt --check --edition 2021") });
        } else if folder.join("compile_commands.json").exists() {
            return Ok(lint(&format!("{ITSELF} lint --no-cache")));
        }
        let mut files = files_in(folder)?;
        files.retain(|file| file.extension().is_some_and(|it| it == "s"));
        let first = files.first().ok_or(format!("{}: no `.s` file", folder.display()))?;
        let race = Self::on(first, target);
        Ok(Self { files, peers_take: Share::Each, ..race })
    }

    /// The race that suits a file's extension.
    pub(crate) fn on(file: &Path, target: &str) -> Self {
        let (ours, peers) = match file.extension().and_then(|extension| extension.to_str()) {
            Some("bc") => ("symbols --format nm".into(), vec![llvm_tool("llvm-nm")]),
            Some("c") => (
                "lint --confirm --no-cache --no-config -- -O2".into(),
                vec!["cc -O2 -c -o /dev/null".into()],
            ),
            Some("i") => ("lint".into(), vec!["gcc -fsyntax-only -w".into()]),
            _ => {
                let prefix = target.replace("armv7", "arm");
                let peers = vec![
                    format!("{prefix}-as -o /dev/null"),
                    format!(
                        "{} -filetype=null -triple={target}{}",
                        llvm_tool("llvm-mc"),
                        features(target)
                    ),
                ];
                (format!("symbols --format nm --target {target}"), peers)
            }
        };
        Self::new(vec![file.into()], ours, peers)
    }

    /// `lint` on an assembly file, beside GNU as.
    pub(crate) fn linting(file: &Path, target: &str) -> Self {
        let (ours, peers) = (
            format!("lint --no-config --target {target}"),
            vec![format!("{target}-as -o /dev/null")],
        );
        Self::new(vec![file.into()], ours, peers)
    }

    /// Commands that rewrite bitcode, beside `opt`. No pass protects, so it only verifies.
    pub(crate) fn rewriting(file: &Path) -> impl Iterator<Item = Self> {
        let jobs = [
            ("protect", "-passes=verify"),
            ("strip --mode all", "-passes=strip"),
            ("internalize", "-passes=internalize"),
        ];
        jobs.into_iter().map(|(ours, theirs)| {
            let peer = format!("{} {theirs} -o /dev/null", llvm_tool("opt"));
            Self::new(vec![file.into()], format!("{ours} -o /dev/null"), vec![peer])
        })
    }

    /// What `link` adds to a link that needs no repair, beside that link.
    pub(crate) fn linking(objects: Vec<PathBuf>, line: &str) -> Self {
        let line = format!("{line} -o /dev/null");
        Self::new(objects, format!("link --check -- {line}"), vec![line])
    }

    /// Prints a row of a Markdown table.
    pub(crate) fn run(&self, asmlens: &Path, cache: &Path, runs: u32) -> Result<()> {
        let mut ours = Command::new(asmlens);
        let words: Vec<_> = self.ours.split_whitespace().collect();
        // After `--`, `lint` takes the compiler's flags.
        let (before, after) = words.split_at(if words[0] == "lint" { 1 } else { words.len() });
        ours.args(before).args(&self.files).args(after).env("XDG_CACHE_HOME", cache);
        let peers = self.peers.iter().map(|line| line.split_once(' ').unwrap_or((line, "")));
        let mut commands = vec![ours];
        commands.extend(peers.clone().map(|(program, arguments)| {
            self.peer(if program == ITSELF { asmlens } else { program.as_ref() }, arguments)
        }));

        let mut name = self.files[0].file_name().unwrap_or_default().display().to_string();
        if self.files.len() > 1 {
            name += &format!(" and {} more", self.files.len() - 1);
        }
        let mut size = 0;
        for input in &self.files {
            let files = files_in(input).map_err(|cause| format!("{}: {cause}", input.display()))?;
            size += files.iter().flat_map(fs::metadata).map(|it| it.len()).sum::<u64>();
        }
        let costs = measure::best_of(runs, &mut commands);
        let ours = costs[0].ok_or_else(|| format!("this fails: {:?}", commands[0]))?;
        let finishers =
            peers.zip(&costs[1..]).filter_map(|((name, _), cost)| Some((name, (*cost)?)));
        let rest = match finishers.min_by_key(|(_, cost)| cost.time) {
            Some((peer, cost)) => {
                format!("{peer} | {cost} | {:.1}x", cost.time.div_duration_f64(ours.time))
            }
            None => "none is installed that takes it | |".into(),
        };
        let job = job_of(&self.ours);
        println!("| {job} | {name} | {} kB | {ours} | {rest} |", size.div_ceil(1000));
        Ok(())
    }

    fn peer(&self, program: &Path, arguments: &str) -> Command {
        let mut command = Command::new(program);
        match &self.peers_take {
            Share::All => command.args(arguments.split_whitespace()).args(&self.files),
            Share::Only(file) => command.args(arguments.split_whitespace()).arg(file),
            Share::Each => {
                command = Command::new("sh");
                let script = format!(r#"for file; do "$0" {arguments} "$file" || exit; done"#);
                command.args(["-c", &script]).arg(program).args(&self.files)
            }
        };
        command
    }
}

/// The files at or under `path`, in order.
fn files_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if !path.metadata()?.is_dir() {
        return Ok(vec![path.into()]);
    }
    for entry in fs::read_dir(path)? {
        files.extend(files_in(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}

/// What a table calls the command with these arguments.
pub(crate) fn job_of(arguments: &str) -> &str {
    let name = arguments.split(' ').next().unwrap_or_default();
    if arguments.contains("--confirm") { "lint --confirm" } else { name }
}

pub(crate) fn print_header() {
    println!("| Command | Input | Size | asmlens | Peer | Its cost | Ratio |");
    println!("| --- | --- | --- | --- | --- | --- | --- |");
}

/// What compilers take for granted on each target, and `llvm-mc` does not.
fn features(target: &str) -> &'static str {
    match target.split('-').next().unwrap_or_default() {
        "riscv32" | "riscv64" => " -mattr=+m,+a,+f,+d,+c",
        "s390x" => " -mcpu=z13",
        "mips64el" => " -mcpu=mips64r2",
        "loongarch64" => " -mattr=+d,+lsx",
        _ => "",
    }
}

/// The newest of `NAME-VERSION` on `PATH`, as Debian installs them, or else `NAME`.
pub(crate) fn llvm_tool(name: &str) -> String {
    let folders: Vec<_> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let mut versioned = (14..40).rev().map(|version| format!("{name}-{version}"));
    versioned
        .find(|name| folders.iter().any(|folder| folder.join(name).is_file()))
        .unwrap_or(name.into())
}
