//! C and C++: finding the asm, tracing it to its source, linting it and spelling its fixes.
//!
//! An input's first byte chooses the language and the target. The rest is a source file, then
//! after a NUL what the preprocessor made of it; without a NUL it serves as both.

use asmlens_inline::block::{Place, Settings};
use asmlens_inline::c::{Extractor, Preprocessed};
use asmlens_lint::Linter;

use crate::{Harness, fixtures};

pub(crate) const HARNESS: Harness = Harness { name: "c", seeds, run };

const TARGETS: [&str; 5] = [
    "x86_64-linux-gnu",
    "i686-linux-gnu",
    "aarch64-linux-gnu",
    "armv7-linux-gnueabihf",
    "riscv64-linux-gnu",
];

const WITH_MACROS: &str = r#"#define TEXT(x...) #x
#if defined(TEXT) && !defined OTHER
#define OP(size, ...) __asm__(TEXT(mov##size %0, %%ebx) : : __VA_ARGS__)
#endif
void f(int x) { OP(l, "r"(x)); }
"#;
const EXPANDED: &str = "\n\n\n\nvoid f(int x) { __asm__(\"movl %0, %%ebx\" : : \"r\"(x)); }\n";

fn seeds() -> Vec<Vec<u8>> {
    let seed = |text: Vec<u8>| {
        let label = |target: &&str| format!("// target: {}", &target[..3]);
        let is_named = |target| String::from_utf8_lossy(&text).contains(&label(target));
        [vec![2 * TARGETS.iter().position(is_named).unwrap_or(0) as u8], text].concat()
    };
    let pair = format!("{WITH_MACROS}\0{EXPANDED}").into_bytes();
    let files = [".c", ".cpp"].map(|suffix| fixtures("tests/fixtures", suffix)).concat();
    std::iter::once(pair).chain(files).map(seed).collect()
}

fn run(input: &[u8]) {
    let Some((&choice, text)) = input.split_first() else { return };
    let mut parts = text.splitn(2, |&byte| byte == 0);
    let source = parts.next().unwrap_or_default().to_vec();
    let mut input =
        Preprocessed::new("a.i", [b"# 1 \"a.c\"\n", parts.next().unwrap_or(&source)].concat());
    input.is_cxx = choice & 1 == 1;
    let target = TARGETS[usize::from(choice >> 1) % TARGETS.len()].parse().expect("a known triple");

    let length = source.len().max(input.text.len());
    let extractor = Extractor::new(move |_| Ok(source.clone()));
    let unit = extractor.extract(input, Ok(Settings::new(target))).unit;
    for block in &unit.blocks {
        let location = block.origin.locate(&Place::Template(0..block.asm.template.text.len()));
        assert!(location.bytes.is_none_or(|bytes| bytes.start <= bytes.end && bytes.end <= length));
    }
    for finding in Linter::new().check(&unit).findings {
        let fix = finding.fix.zip(finding.block);
        let edits = fix.and_then(|(fix, block)| unit.blocks[block].origin.rewrite(&fix.edits));
        assert!(edits.unwrap_or_default().is_sorted_by(|a, b| a.bytes.end <= b.bytes.start));
    }
}
