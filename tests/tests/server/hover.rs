//! Hover, in inline asm and in assembly files.

use asmlens_tests::{asmlens, require};
use serde_json::json;

use crate::editor::Editor;
use crate::project;

fn hover(editor: &mut Editor<'_>, name: &str, marked: &str) -> String {
    editor.ask("hover", name, marked)["contents"]["value"].as_str().unwrap_or_default().into()
}

#[test]
fn inline_asm_shows_effects_and_operands() {
    require!("cc");
    let c = r#"long f(long a, long b) {
        __asm__("mulq %[by]" : "+a"(a) : [by] "rm"(b) : "rdx", "rbx"); return a; }"#;
    let rust =
        r#"fn f(mut a: u32) { unsafe { core::arch::asm!("bswap {0:e}", inout(reg_abcd) a) } }"#;
    let folder = project(&[("a.c", c), ("a.rs", rust)]);
    let mut editor = Editor::new(&folder);
    editor.open("a.c");
    editor.open("a.rs");
    let places = [
        ("a.c", "mu|lq"),
        ("a.c", "%[b|y]"),
        ("a.c", "\"+|a\""),
        ("a.rs", "|bswap"),
        ("a.rs", "|inout"),
    ];
    let cards =
        places.map(|(name, marked)| format!("== {marked}\n{}", hover(&mut editor, name, marked)));
    insta::assert_snapshot!(cards.concat());
    assert_eq!(editor.ask("hover", "a.c", "|return"), json!(null));
    let range = editor.ask("hover", "a.c", "%[b|y]")["range"].clone();
    assert_eq!(editor.quote("a.c", &range), "2 %[by]");
}

const ASSEMBLY: &str = "\
.macro twice op, reg
    \\op \\reg
    \\op \\reg
.endm
    .quad LATE
N = 2
N = N * 8
LATE = 1 << 12
.globl f
.type f, @function
f:  twice pushq, %rbx
    divl N(%rdi)
    call g
    twice popq, %rbx
    ret
.if 0
    cpuid
.endif
";

#[test]
fn assembly_shows_effects_expansions_values_and_summaries() {
    require!("cc");
    let folder = project(&[("a.s", ASSEMBLY), ("a.S", ASSEMBLY)]);
    let mut editor = Editor::new(&folder);
    let places = [
        "|divl",
        "f:  tw|ice",
        "macro |twice",
        "|\\op \\reg",
        "|N = 2",
        "= |N *",
        "|N(%",
        "|LATE",
        "|f:",
        "|cpuid",
    ];
    let [plain, preprocessed] = ["a.s", "a.S"].map(|name| {
        editor.open(name);
        places.map(|marked| format!("== {marked}\n{}", hover(&mut editor, name, marked))).concat()
    });
    insta::assert_snapshot!(plain);
    assert_eq!(plain, preprocessed);
}

#[test]
fn the_preprocessor_and_unsaved_includes_count() {
    require!("cc");
    let text = "#include \"m.h\"\n.include \"n.inc\"\nENTRY(f)\n    incq COUNT\n    .long SIZE\n";
    let header = "#define COUNT %rcx\n#define ENTRY(name) .globl name; name:\n";
    let folder = project(&[("a.S", text), ("m.h", header), ("n.inc", "SIZE = 1\n")]);
    let capabilities = json!({ "textDocument": { "hover": { "contentFormat": ["markdown"] } } });
    let mut editor = Editor::spawn(&folder, &mut asmlens()).initialize(capabilities);
    editor.open("a.S");
    assert!(
        hover(&mut editor, "a.S", "|incq").starts_with("```asm\nincq %rcx\n```\n- Reads: `rcx`\n")
    );
    assert!(hover(&mut editor, "a.S", "(|f)").contains("- Function: `global`"));
    assert!(hover(&mut editor, "a.S", "|SIZE").contains("SIZE = 1\n"));
    folder.write("n.inc", "SIZE = 22\n");
    assert!(hover(&mut editor, "a.S", "|SIZE").contains("SIZE = 22"));
    editor.open_as("n.inc", "SIZE = 3\n");
    assert!(hover(&mut editor, "a.S", "|SIZE").contains("SIZE = 3\n"));
}
