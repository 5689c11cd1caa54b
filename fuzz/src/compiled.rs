//! A compiler's output, from its text to the status of each fault. The first byte picks the CPU.

use std::process::Command;
use std::sync::LazyLock;

use asmlens_inline::block::Settings;
use asmlens_inline::c::{Extractor, Preprocessed};
use asmlens_lint::Linter;
use asmlens_lint::confirm::{Compiled, Examination, Fault, Statements};
use asmlens_targets::Triple;

use crate::{Harness, fixtures};

pub(crate) const HARNESS: Harness = Harness { name: "compiled", seeds, run };

/// The CPUs that `tests/fixtures/confirm/callers.c` has blocks for, each with its macro.
const TARGETS: [(&str, &str); 3] = [
    ("x86_64-linux-gnu", "X86"),
    ("aarch64-linux-gnu", "A64"),
    ("mips64el-linux-gnuabi64", "MIPS"),
];

fn source() -> Vec<u8> {
    fixtures("tests/fixtures/confirm", "callers.c").concat()
}

fn seeds() -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::fs::write(folder.path().join("a.c"), source()).expect("a writable folder");
    let mut seeds = vec![b"\0f:\n#APP\nmulq %rsi\n#NO_APP\naddq %rdx, %rax\nret\n".to_vec()];
    for (index, (target, name)) in TARGETS.iter().enumerate() {
        for compiler in
            [format!("{target}-gcc"), format!("clang-22 --target={target} -fno-integrated-as")]
        {
            let line = format!("{compiler} -D{name} -O2 -S -o - a.c");
            let output = Command::new("sh").args(["-c", &line]).current_dir(&folder).output();
            let text = output.ok().filter(|it| it.status.success()).map(|it| it.stdout);
            seeds.extend(text.map(|text| [&[index as u8], &text[..]].concat()));
        }
    }
    seeds
}

/// The faults of the fixture on one CPU. Its only directives are `#ifdef` and `#endif`.
fn suspects((target, name): (&str, &str)) -> (Triple, Statements, Vec<Fault>) {
    let (mut text, mut is_on) = (String::new(), true);
    for line in String::from_utf8_lossy(&source()).lines() {
        is_on = line.strip_prefix("#ifdef ").map_or(is_on || line == "#endif", |it| it == name);
        text += if is_on && !line.starts_with('#') { line } else { "" };
        text.push('\n');
    }
    let target: Triple = target.parse().expect("a known target");
    let extractor = Extractor::new(|_| Err(std::io::ErrorKind::NotFound.into()));
    let unit =
        extractor.extract(Preprocessed::new("a.c", text), Ok(Settings::new(target.clone()))).unit;
    let linter = Linter::new();
    let (statements, faults) = linter.suspects(&unit.blocks, &linter.check(&unit), &[]);
    assert!(faults.len() >= 5, "the fixture has lost its faults");
    (target, statements, faults.into_iter().flatten().collect())
}

fn run(input: &[u8]) {
    static SUSPECTS: LazyLock<[(Triple, Statements, Vec<Fault>); 3]> =
        LazyLock::new(|| TARGETS.map(suspects));
    let Some((&first, text)) = input.split_first() else { return };
    let (target, statements, faults) = &SUSPECTS[usize::from(first) % TARGETS.len()];
    // The mended build is the same, but for its loads.
    let lines = text.split_inclusive(|&it| it == b'\n');
    let other: Vec<u8> = lines
        .filter(|it| !it.starts_with(b"\tld") && !it.starts_with(b"\tmovq\t("))
        .flatten()
        .copied()
        .collect();
    let [Ok(mended), Ok(built)] =
        [text, &other].map(|it| Compiled::read(it, target, None).map(|it| [it]))
    else {
        return;
    };
    let linter = Linter::new();
    let [built, mended] = [&built, &mended].map(|it| Examination::new(&linter, statements, it));
    for fault in faults {
        built.judge(fault, Some(&mended));
        mended.judge(fault, None);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn output_with_lines_moved_or_lost_is_judged() {
        let mut rng = fastrand::Rng::with_seed(1);
        for seed in super::seeds() {
            for _ in 0..20 {
                let mut lines = Vec::from_iter(seed[1..].split_inclusive(|&it| it == b'\n'));
                for _ in 0..rng.usize(1..12) {
                    let (from, to) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
                    lines[to] = lines[from];
                }
                super::run(&[&seed[..1], &lines.concat()[..]].concat());
            }
        }
    }
}
