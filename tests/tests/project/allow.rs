//! `asmlens: allow(..)` comments.

use asmlens_tests::require;

use crate::{FAULTY, Run, lint, project};

/// Lints `text`, where `BAD` stands for a faulty statement and `OK` for the comment.
fn run(text: &str) -> Run {
    let text = text.replace("BAD", r#"__asm__ volatile("movl $1, %%ebx" :)"#);
    let text = text.replace("OK", "asmlens: allow(missing-clobber)");
    lint(&project(&[("a.c", &text)]), "a.c")
}

#[test]
fn a_comment_above_beside_or_inside_silences_a_block() {
    require!("cc");
    for text in [
        "void f(void) {\n // OK: the caller saves it\n // (really)\n\n BAD;\n}",
        "void f(void) {\n BAD; // OK\n}",
        "void f(void) {\n /* OK */ BAD;\n}",
        "/*\n * OK\n */\nvoid f(void)\n{\n BAD;\n}",
        "void f(void) {\n __asm__ volatile(\n \"nop\\n\" // OK\n \"movl $1, %%ebx\"\n :);\n}",
        "// OK\n#define M \\\n do { BAD; } while (0)\nvoid f(void) { M; }\nvoid g(void) { M; }",
        "#define M do { \\\r\n /* OK */ \\\r\n BAD; } while (0)\r\nvoid f(void) { M; }",
        "#define M() BAD /* OK */\nvoid f(void) { M(); }",
        "#define M() BAD\nvoid f(void) {\n // OK\n M();\n}",
    ] {
        let run = run(text);
        assert_eq!((run.findings().len(), run.count("allowed")), (0, 1), "{text}");
    }
}

#[test]
fn a_comment_silences_no_other_block() {
    require!("cc");
    for (text, line) in [
        ("void f(void) {\n // OK\n BAD;\n BAD;\n}", 4),
        ("void f(void) {\n BAD; // OK\n BAD;\n}", 3),
        ("// OK\n#define A BAD\n#define B BAD\nvoid f(void) {\n A;\n B;\n}", 3),
        ("#define M BAD\nvoid f(void) {\n M; // OK\n M;\n}", 1),
        ("char *s = \"// OK\"; void f(void) { BAD; }", 1),
    ] {
        assert_eq!(run(text).findings(), [format!("a.c:{line} warning missing-clobber")], "{text}");
    }
}

#[test]
fn a_comment_that_silences_nothing_is_a_note() {
    require!("cc");
    let text = "void f(void) {\n // asmlens: allow(red-zone, missing-clobber)\n BAD;\n}";
    assert_eq!(run(text).findings(), ["a.c:2 note unused-allow"]);

    let scratch =
        project(&[("a.c", "// asmlens: allow(redzone)\nvoid f(void) { __asm__(\"\"); }")]);
    let run = lint(&scratch, "a.c");
    assert_eq!(
        run.report["findings"][0]["message"],
        "unknown rule `redzone`; did you mean `red-zone`?"
    );
    assert_eq!(run.status, 0);
}

#[test]
fn a_header_s_comment_needs_one_user_in_the_whole_run() {
    require!("cc");
    let header =
        "// asmlens: allow(missing-clobber)\n#define M __asm__ volatile(\"movl $1, %%ebx\" :)\n";
    let scratch = project(&[
        ("m.h", header),
        ("a.c", "#include \"m.h\"\nvoid f(void) { __asm__(\"\"); }"),
        ("b.c", "#include \"m.h\"\nvoid f(void) { M; }"),
    ]);
    assert_eq!(lint(&scratch, "").findings(), [""; 0]);
    assert_eq!(lint(&scratch, "").count("allowed"), 1);
    assert_eq!(lint(&scratch, "a.c").findings(), [""; 0]);
    assert_eq!(lint(&scratch, "--exclude b.c").findings(), ["m.h:2 note unchecked-asm"]);
}

#[test]
fn unused_allow_is_set_and_explained_like_any_rule() {
    let scratch = project(&[("a.s", "# asmlens: allow(red-zone)\n.section .note.GNU-stack\n")]);
    assert_eq!(lint(&scratch, "a.s --allow unused-allow").findings(), [""; 0]);
    assert_eq!(lint(&scratch, "a.s --select red-zone").findings(), [""; 0]);
    assert_eq!(lint(&scratch, "a.s --deny unused-allow").findings(), ["a.s:1 error unused-allow"]);
    scratch.write("asmlens.toml", "[rules]\nunused-allow = \"off\"\n");
    assert_eq!(lint(&scratch, "a.s").findings(), [""; 0]);
    assert!(scratch.asmlens(&["explain", "unused-allow"]).success().contains("silences nothing"));
}

#[test]
fn a_comment_in_backquotes_is_prose() {
    require!("cc");
    let text = format!("// Write `asmlens: allow(missing-clobber)` to silence this.\n{FAULTY}");
    let run = lint(&project(&[("a.c", &text)]), "a.c");
    assert_eq!(run.findings(), ["a.c:2 warning missing-clobber"]);
}

#[test]
fn a_comment_on_a_later_line_does_not_reach_back() {
    require!("cc");
    let function = r#"(long a, long b) { __asm__("mulq %1":"+a"(a):"r"(b)); return a; }"#;
    let text = format!("long f{function}\n/* OK */ long g{function}\n/* OK */ long h{function}\n");
    assert_eq!(run(&text).places(), ["a.c:1"]);
}
