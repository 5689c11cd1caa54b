//! The labelled files of `tests/fixtures`, and the compilers that build them.

use std::path::PathBuf;
use std::sync::Mutex;

use crate::{Scratch, repository};

/// A C or Rust file that starts with `// expect: RULE, ...` or `// expect: none`, then maybe
/// `// allow: RULE` for a defensible second finding, and `// target: TRIPLE`.
#[derive(Debug)]
pub struct Fixture {
    /// Where it is.
    pub path: PathBuf,
    /// Its source, with the labels blanked.
    pub text: String,
    /// The rules that it breaks, sorted.
    pub expected: Vec<String>,
    /// What it is compiled for.
    pub target: String,
    allowed: Option<String>,
}

impl Fixture {
    /// Runs `check` on each fixture of `tests/fixtures/LANGUAGE`, and lists the faults it returns.
    pub fn check_all(
        language: &str,
        check: impl Fn(&Self) -> Option<String> + Sync,
    ) -> Vec<String> {
        let folder = std::fs::read_dir(repository("tests/fixtures").join(language));
        let paths =
            folder.expect("a folder of fixtures").map(|entry| entry.expect("a file").path());
        let pending: Vec<_> = paths.filter_map(Self::read).collect();
        assert!(!pending.is_empty(), "no fixtures in {language}");
        let (pending, faults) = (Mutex::new(pending), Mutex::new(Vec::new()));
        let work = || {
            while let Some(fixture) = { pending.lock().expect("no panic").pop() } {
                let fault =
                    check(&fixture).map(|fault| format!("{}: {fault}", fixture.path.display()));
                faults.lock().expect("no panic").extend(fault);
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
                scope.spawn(work);
            }
        });
        let mut faults = faults.into_inner().expect("no panic");
        faults.sort();
        faults
    }

    fn read(path: PathBuf) -> Option<Self> {
        let text = std::fs::read_to_string(&path).ok()?;
        let label =
            |name: &str| text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let rules = label("// expect:")?.split(',').map(str::trim).filter(|rule| *rule != "none");
        let mut expected: Vec<_> = rules.map(str::to_owned).collect();
        expected.sort();
        let is_label = |line: &str| {
            ["// expect:", "// allow:", "// target:"].iter().any(|name| line.starts_with(name))
        };
        Some(Self {
            path,
            expected,
            target: label("// target:").unwrap_or("x86_64-unknown-linux-gnu").into(),
            allowed: label("// allow:").map(Into::into),
            text: text
                .split_inclusive('\n')
                .map(|line| if is_label(line) { "\n" } else { line })
                .collect(),
        })
    }

    /// A name for a copy that tells the linter nothing but the language.
    pub fn neutral_name(&self) -> String {
        format!("case.{}", self.path.extension().expect("an extension").display())
    }

    /// The rules of some findings, in the form of [`expected`](Self::expected).
    pub fn judged(&self, mut rules: Vec<&str>) -> Vec<String> {
        rules.sort();
        rules.dedup();
        rules
            .into_iter()
            .filter(|rule| self.allowed.as_deref() != Some(rule))
            .map(Into::into)
            .collect()
    }

    /// Builds `text` in the fixture's place with each compiler for its language and target.
    pub fn compile(&self, text: &str) -> Result<(), String> {
        if self.is_rust() {
            return self.run(text, &self.rustc("obj")).map(drop);
        }
        let gcc = match self.target.split('-').next() {
            _ if !self.target.contains("linux") => None,
            Some("x86_64") => Some("gcc"),
            Some("i686") => Some("gcc -m32"),
            _ => None,
        };
        let clang = format!("clang-22 --target={}", self.target);
        [&*clang].into_iter().chain(gcc).try_for_each(|compiler| {
            self.run(text, &format!("{compiler} -ffreestanding -O2 -c")).map(drop)
        })
    }

    /// What clang or rustc makes of it, unless they refuse it.
    pub fn bitcode(&self) -> Option<Vec<u8>> {
        let clang = format!("clang-22 --target={} -ffreestanding -O2 -c -emit-llvm", self.target);
        self.run(&self.text, &if self.is_rust() { self.rustc("llvm-bc") } else { clang }).ok()
    }

    fn is_rust(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "rs")
    }

    fn rustc(&self, output: &str) -> String {
        let target = match self.target.split_once('-') {
            Some(("riscv64", "linux-gnu")) => "riscv64gc-unknown-linux-gnu".into(),
            Some((cpu, "linux-gnu")) => format!("{cpu}-unknown-linux-gnu"),
            _ => self.target.clone(),
        };
        let flags = "--edition 2024 --crate-type lib -O -Clink-dead-code";
        format!("RUSTC_BOOTSTRAP=1 rustc {flags} --target {target} --emit {output}")
    }

    fn run(&self, text: &str, compiler: &str) -> Result<Vec<u8>, String> {
        let (scratch, name) = (Scratch::default(), self.neutral_name());
        let has_library = self.target.starts_with("x86_64") && self.target.ends_with("linux-gnu");
        let support = include_str!("../fixtures/rust/support.rs.in");
        scratch.write(
            &name,
            if has_library { text.into() } else { text.replace("#![no_std]", support) },
        );
        let outcome = scratch.shell(&format!("{compiler} {name} -o out"));
        (outcome.status == 0).then(|| scratch.read("out")).ok_or(outcome.stderr)
    }
}
