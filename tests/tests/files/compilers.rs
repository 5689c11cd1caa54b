//! The rules are quiet on what compilers write, and `cfi-mismatch` sees it spoiled.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use asmlens_lint::{FileCheck, Severity};
use asmlens_targets::{Assembler, Triple};
use asmlens_tests::{Scratch, require};

const DIRECTIVE: &str = ".cfi_def_cfa_offset";

/// The line, from 0, and the message of each warning and its labels.
fn findings(lines: &[String], target: &Triple) -> Vec<(usize, String)> {
    let (mut assembler, mut check) =
        (Assembler::new(target), FileCheck::new(target, Path::new("a.s")));
    assembler.feed("a.s", lines.join("\n"), &mut check);
    assembler.finish();
    let mut found = Vec::new();
    for finding in check.finish(assembler.context(), assembler.diagnostics()).findings {
        let labels = [&finding.primary].into_iter().chain(&finding.secondary);
        let labels = labels.filter(|_| finding.severity != Severity::Note);
        found.extend(labels.map(|it| (it.location.line as usize - 1, finding.message.clone())));
    }
    found
}

/// Spoils the first `rounds` directives of each frame in turn, by changing and by removing them.
/// Gives how many faults were made, and a line for each that was missed.
fn mutate(text: &str, target: &str, rounds: usize) -> (usize, Vec<String>) {
    let target: Triple = target.parse().unwrap();
    // A line marker would change the lines that are reported.
    let lines: Vec<String> = text
        .lines()
        .map(|line| if line.starts_with('#') { "" } else { line }.trim().into())
        .collect();
    assert_eq!(findings(&lines, &target), [], "for {target}");
    let with = |word: &'static str| {
        (0..lines.len()).filter(|&at| lines[at].starts_with(word)).collect::<Vec<_>>()
    };
    let frames: Vec<Range<usize>> =
        with(".cfi_startproc").into_iter().zip(with(".cfi_endproc")).map(|(a, b)| a..b).collect();
    let directives = with(DIRECTIVE);
    let (mut made, mut missed) = (0, Vec::new());
    for (round, removes) in (0..rounds).flat_map(|round| [(round, false), (round, true)]) {
        // Few frames get a fault at once: the file must keep its habits, and two faults in the
        // parts of one function could cancel.
        for first in 0..4 {
            let nth = |index: usize| {
                let frame = &frames[index];
                let at =
                    *directives.get(directives.partition_point(|at| *at < frame.start) + round)?;
                (frame.contains(&at) && has_effect(&lines, at, frame, removes))
                    .then_some((index, at))
            };
            let chosen: Vec<_> = (first..frames.len()).step_by(4).filter_map(nth).collect();
            let mut spoiled = lines.clone();
            for &(_, at) in &chosen {
                spoiled[at] = if removes {
                    String::new()
                } else {
                    lines[at].replace(DIRECTIVE, ".cfi_def_cfa_offset 16 +")
                };
            }
            let frame_at = |(line, _)| frames.partition_point(|frame| frame.end < line);
            let found: BTreeSet<_> =
                findings(&spoiled, &target).into_iter().map(frame_at).collect();
            made += chosen.len();
            let how = if removes { "removed" } else { "changed" };
            missed.extend(
                chosen
                    .iter()
                    .filter(|it| !found.contains(&it.0))
                    .map(|(_, at)| format!("line {} {how}", at + 1)),
            );
        }
    }
    (made, missed)
}

/// Whether the directive at `at` holds for any instruction, and, if it is to be removed, says
/// something new.
fn has_effect(lines: &[String], at: usize, frame: &Range<usize>, removes: bool) -> bool {
    let is_instruction = |line: &&String| {
        let word = line.split_whitespace().next().unwrap_or(".");
        word.starts_with(|it: char| it.is_ascii_lowercase()) && !word.ends_with(':')
    };
    let sets_offset = |line: &&String| {
        line.starts_with(".cfi_def_cfa") && !line.contains("register")
            || line.starts_with(".cfi_restore_state")
    };
    let next =
        lines[at + 1..frame.end].iter().find(|line| is_instruction(line) || sets_offset(line));
    let previous = lines[frame.start..at].iter().rfind(sets_offset);
    next.is_some_and(|line| is_instruction(&line)) && !(removes && previous == Some(&lines[at]))
}

fn check_compiler(command: &str, target: &str) {
    let scratch = Scratch::default();
    scratch.write("frames.cpp", include_str!("frames.cpp"));
    for options in ["-O0", "-O2 -fPIC", "-Os -fno-omit-frame-pointer -fstack-clash-protection -g"] {
        let compile = format!("{command} -w {options} -S frames.cpp -o -");
        let exact = scratch.shell(&format!("{compile} -fasynchronous-unwind-tables")).success();
        let (made, missed) = mutate(&exact, target, 2);
        assert_eq!(missed, [""; 0], "{compile}");
        assert!(made >= 8, "{compile}: only {made} faults were made");
        mutate(
            &scratch.shell(&format!("{compile} -fno-asynchronous-unwind-tables")).success(),
            target,
            0,
        );
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn gcc() {
    require!("g++");
    check_compiler("g++", "x86_64-linux-gnu");
    check_compiler("g++ -m32", "i686-linux-gnu");
}

#[test]
fn clang() {
    require!("clang-22");
    for target in [
        "x86_64-linux-gnu",
        "i686-linux-gnu",
        "aarch64-linux-gnu",
        "riscv32-linux-gnu",
        "riscv64-linux-gnu",
    ] {
        check_compiler(&format!("clang-22 --target={target}"), target);
    }
}

#[test]
fn frames_that_are_right_only_at_calls_raise_nothing() {
    require!("clang-22");
    let scratch = Scratch::default();
    scratch.write("frames.cpp", include_str!("frames.cpp"));
    for target in [
        "armv7-linux-gnueabihf",
        "thumbv7-linux-gnueabihf",
        "x86_64-apple-darwin",
        "arm64-apple-darwin",
        "powerpc-linux-gnu",
        "powerpc64-linux-gnu",
        "powerpc64le-linux-gnu",
        "s390x-linux-gnu",
        "loongarch64-linux-gnu",
        "mipsel-linux-gnu",
        "mips64-linux-gnuabi64",
    ] {
        for level in ["-O0", "-O2"] {
            let compile = format!("clang-22 --target={target} -w -g {level} -S frames.cpp -o -");
            mutate(&scratch.shell(&compile).success(), target, 0);
        }
    }
}

/// Each target, with an instruction that changes a preserved register and one that moves the stack pointer.
const BREAKAGES: [(&str, [&str; 2]); 8] = [
    ("aarch64-linux-gnu", ["mvn x21, x21", "sub sp, sp, #16"]),
    ("powerpc-linux-gnu", ["not 20, 20", "addi 1, 1, -32"]),
    ("powerpc64-linux-gnu", ["fneg 20, 20", "addi 1, 1, -32"]),
    ("powerpc64le-linux-gnu", ["not 20, 20", "addi 1, 1, -32"]),
    ("s390x-linux-gnu", ["aghi %r9, 1", "aghi %r15, -160"]),
    ("loongarch64-linux-gnu", ["nor $s3, $s3, $zero", "addi.d $sp, $sp, -16"]),
    ("mipsel-linux-gnu", ["not $19, $19", "addiu $sp, $sp, -16"]),
    ("mips64-linux-gnuabi64", ["not $19, $19", "daddiu $sp, $sp, -16"]),
];

#[test]
fn a_compiled_function_is_quiet_until_it_is_broken() {
    require!("clang-22");
    let scratch = Scratch::default();
    scratch.write(
        "a.c",
        "long g(long, double); void h(char *);
         long leaf(long a, long b) { return a * b + (a < b); }
         long calls(long a, double x) { return g(a, x) + g(a + 1, x * x) + a; }
         long loops(long *p, int n) { long s = 0; while (n--) s += g(p[n], 1); return s; }
         void large(void) { char b[40000]; h(b); }
         long picks(int n, long a) { switch (n) { case 0: return g(a, 0) + 1; case 1: return 7; case 2: return a;
             case 3: return a * 3; case 4: return g(1, 2) + a; case 5: return -a; } return 0; }",
    );
    for (target, breakages) in BREAKAGES {
        let compile = format!(
            "clang-22 --target={target} -O2 -fPIC -fno-asynchronous-unwind-tables -S a.c -o -"
        );
        let text = scratch.shell(&compile).success();
        let lines =
            Vec::from_iter(text.lines().map(|it| it.split('#').next().unwrap().trim().to_owned()));
        let lines = if target.starts_with("aarch64") {
            text.lines().map(String::from).collect()
        } else {
            lines
        };
        let triple = target.parse().unwrap();
        assert_eq!(findings(&lines, &triple), [], "for {target}");
        let starts =
            (0..lines.len()).filter(|&at| text.lines().nth(at).unwrap().contains("%bb.0:"));
        assert_eq!(starts.clone().count(), 5, "for {target}");
        for (at, breakage) in starts.flat_map(|at| breakages.map(|it| (at, it))) {
            let mut broken = lines.clone();
            broken[at] = breakage.into();
            assert_ne!(findings(&broken, &triple), [], "`{breakage}` at line {at} for {target}");
        }
    }
}

/// `COMPILER_OUTPUT` holds a folder of `.s` files for each target, named after it.
#[test]
#[ignore = "needs a folder of compiler output"]
fn real_output() {
    let root = std::env::var_os("COMPILER_OUTPUT").expect("COMPILER_OUTPUT");
    let children = |path: &Path| path.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for folder in children(root.as_ref()) {
        for path in children(&folder).filter(|path| path.extension().is_some_and(|end| end == "s"))
        {
            let target = folder.file_name().unwrap().to_str().unwrap();
            let (made, missed) = mutate(&std::fs::read_to_string(&path).unwrap(), target, 3);
            println!(
                "{}: {} of {made} found; {:?}",
                path.display(),
                made - missed.len(),
                &missed[..missed.len().min(4)]
            );
        }
    }
}
