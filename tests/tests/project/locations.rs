//! Findings point at what the user typed, and fixes change only that.

use asmlens_tests::{Scratch, require};
use serde_json::Value;

use crate::{Run, lint, project};

const HEADER: &str = r#"#define STR(x...) #x
#define LOCKED(text) "lock; " text "\n\t"
#define SPOIL "nop\n\t" \
	"movl $1, %%ebx\n\t"
#define TWICE(p) __asm__ volatile(LOCKED("incl %0") SPOIL : "+m"(*(p)) : : "cc")
#define RUN(text) __asm__ volatile(text :)
__asm__(".macro spoil r; movl $2, \\r; .endm");
"#;

const SOURCE: &str = r#"#include "m.h"
void f(int *p) {
	TWICE(p); TWICE(p + 1);
	/* größe */ RUN("nop; movl $3, %%ecx");
	RUN(STR(nop; movl $4, %%edx));
	RUN("spoil %%esi");
}
"#;

/// The text that a finding or a label covers, if it is on one line.
fn underlined(scratch: &Scratch, place: &Value) -> String {
    let number = |key: &str| place[key].as_u64().unwrap() as usize - 1;
    let text = String::from_utf8(scratch.read(place["file"].as_str().unwrap())).unwrap();
    let line = text.lines().nth(number("line")).unwrap();
    line.chars().take(number("end_column")).skip(number("column")).collect()
}

#[test]
fn a_finding_is_traced_through_macros_and_reported_once() {
    require!("gcc", "clang-22");
    let scratch = project(&[("m.h", HEADER), ("a.c", SOURCE), ("b.cpp", SOURCE)]);
    scratch.shell("gcc -E a.c -o a.i").success();
    for (compiler, input) in [("gcc", "a.c"), ("clang-22", "a.c"), ("gcc", "a.i")] {
        let line = format!(
            "CC={compiler} \"$ASMLENS\" lint {input} --target x86_64-linux-gnu --format json"
        );
        let run = Run::of(scratch.shell(&line));
        let findings = run.report["findings"].as_array().unwrap();
        let texts: Vec<_> = findings.iter().map(|finding| underlined(&scratch, finding)).collect();
        assert_eq!(texts.len(), 4, "{line}: {texts:?}");
        assert_eq!(texts[..2], ["movl $3, %%ecx", "movl $4, %%edx"], "{line}");
        let spoil = &findings[texts.iter().position(|text| text == "movl $1, %%ebx").unwrap()];
        assert_eq!(underlined(&scratch, &spoil["related"][0]), "\"cc\"", "{line}");
        assert_eq!(underlined(&scratch, &spoil["expanded_at"][1]), "TWICE(p)", "{line}");
    }
    let places = lint(&scratch, "").places();
    assert_eq!(places.iter().filter(|place| *place == "m.h:4").count(), 1, "{places:?}");
}

#[test]
fn preprocessed_text_whose_source_is_gone_is_still_reported_once() {
    require!("gcc");
    let source = "#include \"m.h\"\nvoid f(int *p) {\nTWICE(p);\nTWICE(p);\n}";
    let scratch = project(&[("m.h", HEADER), ("a.c", source)]);
    scratch.shell("gcc -E a.c -o a.i && rm a.c m.h").success();
    assert_eq!(lint(&scratch, "a.i").places(), ["a.c:3"]);
    let drawn = scratch.asmlens(&["lint", "a.i", "--target", "x86_64-linux-gnu"]).stdout;
    assert!(
        drawn.contains("movl $1, %%ebx") && drawn.contains("preprocessed from a.c:3"),
        "{drawn}"
    );
}

#[test]
fn a_macro_is_fixed_only_where_all_its_uses_agree() {
    require!("cc");
    let text = r#"#define OWN(x) __asm__ volatile("movl %0, %%ebx" : : "r"(x))
#define OPEN(text, input) __asm__ volatile(text : : input)
#define CLOBBERS "cc"
void f(int x) {
	OWN(x);
	OPEN("movl %0, %%ecx", "r"(x));
	__asm__ volatile("movl $1, %%edx" : : : CLOBBERS);
}"#;
    let run = lint(&project(&[("a.c", text)]), "a.c");
    let fixed_line = |finding: &Value| finding["fix"]["edits"][0]["line"].as_u64();
    let lines: Vec<_> = run.report["findings"].as_array().unwrap().iter().map(fixed_line).collect();
    assert_eq!(lines, [Some(1), None, Some(7)]);
}

#[test]
fn the_human_report() {
    require!("cc");
    let scratch =
        project(&[("m.h", HEADER), ("a.c", "#include \"m.h\"\nvoid f(int *p) { TWICE(p); }")]);
    let run = scratch.asmlens(&["lint", "--target", "x86_64-linux-gnu"]);
    insta::assert_snapshot!(run.stdout + &run.stderr);
}

#[test]
fn a_macro_may_be_defined_in_the_middle_of_a_statement() {
    require!("cc");
    let text = r#"void f(void) { __asm__ volatile(
#define STEP "nop;"
STEP
#undef STEP
#define STEP "movl $1, %%ebx;"
STEP :); }"#;
    assert_eq!(lint(&project(&[("a.c", text)]), "a.c").places(), ["a.c:5"]);
}
