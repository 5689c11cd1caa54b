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
        (x86, ".include \"m.inc\"\nincq ra", "RATE", "rdrand"),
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
