//! LLVM's tools as oracles, in a scratch folder.

use asmlens_tests::{Scratch, repository};
use std::collections::HashMap;
use std::ops::Deref;

pub(crate) const LINK: &str = "clang-22 --driver-mode=g++ -fuse-ld=lld";

/// A folder that holds the bitcode fixtures.
pub(crate) struct Bench {
    folder: Scratch,
    /// The version of the LLVM that judges.
    version: u8,
}

impl Deref for Bench {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.folder
    }
}

impl Bench {
    /// `None` if LLVM is not installed.
    pub(crate) fn new() -> Option<Self> {
        Self::judged_by(22)
    }

    /// A newer LLVM upgrades what it reads, so the judge of old bitcode is its own LLVM.
    pub(crate) fn judged_by(version: u8) -> Option<Self> {
        let tools = ["clang-14", "clang-22", "opt-14", "opt-22", "ld.lld-22"];
        asmlens_tests::have_tools(&tools).then(|| {
            let bench = Self { folder: Scratch::default(), version };
            for entry in repository("tests/fixtures/bitcode").read_dir().unwrap().flatten() {
                bench.write(entry.file_name(), std::fs::read(entry.path()).unwrap());
            }
            bench
        })
    }

    /// Runs a shell command that must succeed, and returns its output.
    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> String {
        let outcome = self.shell(line);
        assert_eq!(outcome.status, 0, "{line}\n{}{}", outcome.stdout, outcome.stderr);
        outcome.stdout
    }

    /// Writes `NAME.bc` from IR for x86-64 Linux, with a ThinLTO summary.
    pub(crate) fn assemble(&self, name: &str, ir: &str) {
        let target = "target triple = \"x86_64-unknown-linux-gnu\"";
        let target = if ir.contains("target triple") { "" } else { target };
        self.write(format!("{name}.ll"), format!("{target}\n{ir}"));
        self.run(&format!("opt-22 -module-summary -module-hash {name}.ll -o {name}.bc"));
    }

    /// A module as text, after the verifier. Broken debug info is only a warning, so none may show.
    #[track_caller]
    pub(crate) fn text(&self, file: &str) -> String {
        let outcome = self.shell(&format!("opt-{} -passes=verify -S < {file}", self.version));
        assert_eq!(outcome.stderr, "", "{file} is not valid");
        // The order of a block's predecessors is that of its use list.
        let line =
            |line: &str| line.split("; preds =").next().unwrap().trim_end().to_owned() + "\n";
        outcome.success().lines().map(line).collect()
    }

    /// Checks that `asmlens OURS` gives the module that `opt THEIRS` does. It leaves `ours.bc`.
    #[track_caller]
    pub(crate) fn same_as_opt(&self, file: &str, ours: &str, theirs: &str) {
        self.run(&format!("$ASMLENS {ours} {file} -o ours.bc"));
        self.run(&format!("opt-{} {theirs} {file} -o theirs.bc", self.version));
        let mut expected = self.text("theirs.bc");
        if expected.contains("declare void @llvm.dbg.")
            && !expected.contains("call void @llvm.dbg.")
        {
            // LLVM 14 strips the calls and leaves the declarations.
            self.write("theirs.ll", expected.replace("declare void @llvm.dbg.", "; "));
            expected = self.text("theirs.ll");
        }
        assert_same(&self.text("ours.bc"), &expected, ours);
    }

    /// Checks that a module's summary is the one that LLVM computes for it.
    #[track_caller]
    pub(crate) fn assert_true_summary(&self, file: &str) {
        let (opt, dis) = (format!("opt-{}", self.version), format!("llvm-dis-{}", self.version));
        let ours = self.run(&format!("{dis} < {file}"));
        let theirs = self.run(&format!("{opt} -module-summary < {file} | {dis}"));
        assert!(ours.contains("= gv: "), "{file} has no summary");
        assert_same(&summary(&ours), &summary(&theirs), "the summary");
    }

    /// The names in `llvm.compiler.used`, sorted.
    pub(crate) fn compiler_used(&self, file: &str) -> Vec<String> {
        self.members(file, "@llvm.compiler.used")
    }

    pub(crate) fn members(&self, file: &str, list: &str) -> Vec<String> {
        let text = self.text(file);
        let Some(list) = text.lines().find(|line| line.starts_with(list)) else {
            return Vec::new();
        };
        assert!(list.contains("= appending ") && list.contains("section \"llvm.metadata\""));
        let name = |rest: &str| rest.split([',', ']', ' ']).next().unwrap().replace('"', "");
        let mut names: Vec<_> = list.split(" @").skip(1).map(name).collect();
        names.sort();
        names
    }

    pub(crate) fn contains(&self, file: &str, text: &str) -> bool {
        self.read(file).windows(text.len()).any(|window| window == text.as_bytes())
    }
}

/// Shows the first line that differs, and not two whole modules.
#[track_caller]
pub(crate) fn assert_same(ours: &str, theirs: &str, what: &str) {
    for (ours, theirs) in ours.lines().chain(["(end)"]).zip(theirs.lines().chain(["(end)"])) {
        assert_eq!(ours, theirs, "in {what}");
    }
}

/// The globals' entries, with names for numbers, and references in one order.
fn summary(text: &str) -> String {
    let entries = text.lines().filter_map(|line| line.strip_prefix('^')?.split_once(" = gv: "));
    let entries: HashMap<_, _> = entries.filter(|(_, it)| it.contains("summaries:")).collect();
    let name = |number: &str| entries.get(number).and_then(|entry| entry.split('"').nth(1));
    let line = |entry: &&str| {
        let flags = entry.split_once(", insts:").or(entry.split_once(", varFlags:"));
        let (flags, rest) = flags.unwrap_or((entry.split(", aliasee").next().unwrap(), ""));
        let numbers = rest.split('^').skip(1).filter_map(|it| it.split([',', ')']).next());
        let mut targets: Vec<_> = numbers.filter_map(name).collect();
        targets.sort_unstable();
        targets.dedup();
        format!("{flags} {targets:?}\n")
    };
    let mut lines: Vec<_> = entries.values().map(line).collect();
    lines.sort();
    lines.concat()
}
