//! One job, done by asmlens and by its peers.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::measure;

pub(crate) struct Race {
    /// At least one.
    files: Vec<PathBuf>,
    /// The arguments of asmlens, less the files.
    ours: String,
    /// Command lines, less the files.
    peers: Vec<String>,
}

impl Race {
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
        Self { files: vec![file.into()], ours, peers }
    }

    /// `lint` on an assembly file, beside GNU as.
    pub(crate) fn linting(file: &Path, target: &str) -> Self {
        let (ours, peers) = (
            format!("lint --no-config --target {target}"),
            vec![format!("{target}-as -o /dev/null")],
        );
        Self { files: vec![file.into()], ours, peers }
    }

    /// Commands that rewrite bitcode, beside `opt`. No pass protects, so it only verifies.
    pub(crate) fn rewriting(file: &Path) -> impl Iterator<Item = Self> {
        let jobs = [
            ("protect", "-passes=verify"),
            ("strip --mode all", "-passes=strip"),
            ("internalize", "-passes=internalize"),
        ];
        jobs.into_iter().map(|(ours, theirs)| Self {
            files: vec![file.into()],
            ours: format!("{ours} -o /dev/null"),
            peers: vec![format!("{} {theirs} -o /dev/null", llvm_tool("opt"))],
        })
    }

    /// What `link` adds to a link that needs no repair, beside that link.
    pub(crate) fn linking(objects: Vec<PathBuf>, line: &str) -> Self {
        let line = format!("{line} -o /dev/null");
        Self { files: objects, ours: format!("link --check -- {line}"), peers: vec![line] }
    }

    /// Prints a row of a Markdown table.
    pub(crate) fn run(&self, asmlens: &Path, runs: u32) -> Result<()> {
        let command = |program: &Path, arguments: &str| {
            let mut command = Command::new(program);
            command.args(arguments.split_whitespace()).args(&self.files);
            command
        };
        let peers = self.peers.iter().map(|line| line.split_once(' ').unwrap_or((line, "")));
        let mut commands = vec![command(asmlens, &self.ours)];
        commands.extend(peers.clone().map(|(program, rest)| command(program.as_ref(), rest)));

        let mut name = self.files[0].file_name().unwrap_or_default().display().to_string();
        if self.files.len() > 1 {
            name += &format!(" and {} more", self.files.len() - 1);
        }
        let sizes = self.files.iter().map(|file| file.metadata().map(|it| it.len()));
        let size =
            sizes.sum::<std::io::Result<u64>>().map_err(|cause| format!("{name}: {cause}"))?;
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

/// `llvm-mc` takes no RISC-V extension for granted.
fn features(target: &str) -> &'static str {
    if target.starts_with("riscv") { " -mattr=+m,+a,+f,+d,+c" } else { "" }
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
