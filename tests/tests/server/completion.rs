//! Completion in assembly files.

use crate::editor::{Editor, list};
use crate::project;

/// The labels that are offered at the end of `text`, each of which must replace the word there.
fn offered(target: &str, text: &str) -> Vec<String> {
    let configuration = format!("targets = [\"{target}\"]");
    let folder =
        project(&[("asmlens.toml", &configuration), ("m.inc", ".macro movie\n.endm\nRATE = 1\n")]);
    let mut editor = Editor::new(&folder);
    editor.open_as("a.s", text);
    let items = editor.ask("completion", "a.s", &format!("{text}|"))["items"].clone();
    let word = text.rsplit([' ', '\n', '(']).next().unwrap();
    let replaced = list(&items).first().map(|it| editor.quote("a.s", &it["textEdit"]["range"]));
    assert!(replaced.is_none_or(|it| it.split_once(' ').unwrap().1 == word));
    list(&items).iter().map(|it| it["label"].as_str().unwrap().into()).collect()
}

#[test]
fn words_fit_their_place_and_their_cpu() {
    let x86 = "x86_64-linux-gnu";
    for (target, text, wanted, unwanted) in [
        (x86, ".include \"m.inc\"\nf: mov", "movq movie movzbl", "add"),
        (x86, "nop; ", "cpuid .text", "%rax ldr"),
        (x86, ".i", ".intel_syntax .if .include", ".inst"),
        (x86, ".include \"m.inc\"\nincq ra", "RATE %rax", "rax rdrand"),
        (x86, "RATE = 1\nincq 8(%r", "%rax %r15 %rip", "RATE %eax"),
        (x86, ".intel_syntax noprefix\ninc e", "eax", "%eax"),
        ("aarch64-linux-gnu", "mov ", "x30 w0 sp xzr v31 z0", "x31 x40 mov"),
        ("armv7-linux-gnueabihf", "mov ", "r0 lr d31 q15", "q16 r20"),
        ("riscv64-linux-gnu", "mv ", "a0 zero ft0", "mv"),
        ("powerpc64le-linux-gnu", "mr %", "%r3 %vs63", "%r32"),
        ("s390x-linux-gnu", "lgr %", "%r15 %v31", "%r16"),
        ("mips64el-linux-gnuabi64", "move $", "$31 $f0", "$32"),
        ("loongarch64-linux-gnu", "move $", "$a0 $xr0", "a0"),
        ("loongarch64-linux-gnu", "am", "amswap.d", "add.d"),
        ("aarch64-linux-gnu", "ld", "ldp ldaxr", "lddqu"),
        ("aarch64-apple-darwin", ".", ".subsections_via_symbols .inst", ".symver"),
        ("armv7-linux-gnueabihf", ".th", ".thumb_func", ".text"),
        ("riscv64-linux-gnu", "amo", "amoadd.w", "add"),
    ] {
        let offered = offered(target, text);
        let has = |word: &str| offered.iter().any(|it| it == word);
        assert!(wanted.split(' ').all(has) && !unwanted.split(' ').any(has), "{text}: {offered:?}");
    }
    for text in ["nop # mov", "/* mov", ".ascii \"mov"] {
        assert_eq!(offered(x86, text), [""; 0], "{text}");
    }
}
