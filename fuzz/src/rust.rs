//! Rust: expanding macros and templates, choosing ports, linting the blocks and spelling fixes.
//!
//! An input is a crate's root file, then after a NUL what every other file holds.

use std::path::Path;

use asmlens_inline::block::Place;
use asmlens_inline::rust::{self, Crate, Options};
use asmlens_lint::Linter;

use crate::{Harness, fixtures};

pub(crate) const HARNESS: Harness = Harness { name: "rust", seeds, run };

const ROOT: &str = "lib.rs";

const WITH_MACROS: &str = r##"#[macro_use] #[cfg_attr(unix, path = "b.rs")] mod a;
use core::arch::asm as emit;
type Word = <u8>::T; const N: usize = 1 << 3;
cfg_if! { if #[cfg(any(target_arch = "x86", feature = "f"))] {
    each!(f: u32 => "l", g: Word => r#"q"#);
} else { global_asm!(include_str!("x.s"), options(raw)); } }
"##;
const MODULE: &str = r#"#[macro_export] macro_rules! each { ($($name:ident: $ty:ty => $s:expr),* $(,)?) => { $(
    paste! { unsafe fn [<$name _x>](x: $ty) { $crate::emit!(
        concat!("inc", $s, " {0}\n\u{9}", stringify!($name: jmp 2 f)), #[cfg(not(a))] "2:",
        in(reg) x as u32, const N - 1, options(att_syntax, /* c */ preserves_flags), // d
    ) } }
)* } }"#;

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![format!("{WITH_MACROS}\0{MODULE}").into_bytes()];
    seeds.extend(fixtures("tests/fixtures", ".rs"));
    seeds
}

fn read(root: &[u8], other: &[u8]) -> Crate {
    let load = |path: &Path| Ok(if path == ROOT { root } else { other }.to_vec());
    let mut options = Options::new(&load);
    let label = String::from_utf8_lossy(root);
    options.target = label.lines().find_map(|line| line.strip_prefix("// target: ")?.parse().ok());
    rust::read(ROOT.as_ref(), &options)
}

fn run(input: &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let (root, other) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let found = read(root, other);
    for unit in &found.units {
        for block in &unit.blocks {
            let at = block.origin.locate(&Place::Template(0..block.asm.template.text.len()));
            let length = if *at.path == *ROOT { root.len() } else { other.len() };
            assert!(at.bytes.is_none_or(|bytes| bytes.start <= bytes.end && bytes.end <= length));
        }
        for finding in Linter::new().check(unit).findings.into_iter().take(4) {
            let fix = finding.fix.zip(finding.block);
            let edits = fix.and_then(|(fix, block)| unit.blocks[block].origin.rewrite(&fix.edits));
            let Some(mut edits) = edits else { continue };
            edits.retain(|edit| *edit.path == *ROOT);
            edits.sort_by_key(|edit| (edit.bytes.start, edit.bytes.end));
            assert!(edits.is_sorted_by(|a, b| a.bytes.end <= b.bytes.start));
            let mut fixed = root.to_vec();
            for edit in edits.into_iter().rev() {
                fixed.splice(edit.bytes, edit.text.bytes());
            }
            assert!(read(&fixed, other).errors.len() <= found.errors.len(), "a fix broke the file");
        }
    }
}
