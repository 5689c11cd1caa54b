//! The machine code of x86 objects, from the bytes of the file to the findings.

use std::path::Path;
use std::process::Command;

use asmlens_disassembler::disassemble;
use asmlens_lint::FileCheck;
use asmlens_targets::Assembler;

use crate::{Harness, fixtures};

pub(crate) const HARNESS: Harness = Harness { name: "machine-code", seeds, run };

/// Each format, with line tables, unwind tables and jump tables.
fn seeds() -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let source = fixtures("tests/fixtures/objects", "switch.c").concat();
    std::fs::write(folder.path().join("a.c"), source).expect("a writable folder");
    let compile = |compiler: &str| {
        let line = format!("rm -f a.o; {compiler} -O2 -g -c a.c 2> /dev/null");
        Command::new("sh").args(["-c", &line]).current_dir(&folder).status().ok()?;
        std::fs::read(folder.path().join("a.o")).ok()
    };
    let compilers = [
        "cc -fcf-protection",
        "clang-22 --target=i686-linux-gnu -fPIC",
        "clang-22 --target=x86_64-windows-msvc -gcodeview",
        "clang-22 --target=x86_64-apple-macos11",
    ];
    compilers.into_iter().filter_map(compile).collect()
}

fn run(input: &[u8]) {
    let Ok(Some(listing)) = disassemble(input) else { return };
    let mut assembler = Assembler::new(&listing.target);
    let mut check = FileCheck::new(&listing.target, Path::new("fuzz.o"));
    assembler.feed("fuzz.o", listing.text.clone(), &mut check);
    assembler.finish();
    for finding in check.finish(assembler.context(), assembler.diagnostics()).findings {
        listing.place(finding.primary.location.line as usize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_with_a_few_bytes_changed_is_read_or_refused() {
        let (mut rng, mut refused, mut read) = (fastrand::Rng::with_seed(1), 0, 0);
        for seed in seeds() {
            for _ in 0..400 {
                let mut bytes = seed.clone();
                for _ in 0..rng.usize(1..6) {
                    let value = [0, 0xff, 0x80, rng.u8(..)][rng.usize(..4)];
                    bytes[rng.usize(..seed.len())] = value;
                }
                *if disassemble(&bytes).is_ok() { &mut read } else { &mut refused } += 1;
                run(&bytes);
            }
        }
        assert!(refused > 10 && read > 10, "{refused} refused, {read} read");
    }
}
