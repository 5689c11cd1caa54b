//! What only the user can say: the assembler, and the conventions of callees and system calls.

use asmlens_tests::require;
use serde_json::json;

use crate::{Run, lint, lint_as_built, project};

/// Each finding as `SEVERITY RULE SUBJECT DOUBT`, where the subject is the first name in quotes.
fn found(run: &Run) -> Vec<String> {
    let show = |it: &serde_json::Value| {
        let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        let subject = text(&it["message"]).split('`').nth(1).unwrap_or_default().to_owned();
        [text(&it["severity"]), text(&it["rule"]), subject, text(&it["doubt"]["name"])]
            .join(" ")
            .trim()
            .to_owned()
    };
    run.report["findings"].as_array().expect(&run.stderr).iter().map(show).collect()
}

#[test]
fn a_callee_s_convention_can_be_stated() {
    let c = r#"void f(void) { __asm__ volatile("bl helper_one" ::: "x30", "memory"); }"#;
    let rust = r#"fn f() { unsafe { core::arch::asm!("bl helper_one", out("x30") _) } }"#;
    for (name, text) in [("a.i", c), ("a.rs", rust)] {
        let with = |conventions: &str| {
            let scratch = project(&[
                (name, text),
                ("asmlens.toml", &format!("[conventions]\n{conventions}")),
            ]);
            found(&lint(
                &scratch,
                &format!("{name} --target aarch64-unknown-linux-gnu --select missing-clobber"),
            ))
        };
        let unknown = with("other = \"C\"");
        assert!(
            !unknown.is_empty() && unknown.iter().all(|it| it.ends_with("callee-convention")),
            "{unknown:?}"
        );
        assert!(with("helper_one = \"C\"")[0].starts_with("warning missing-clobber x0"), "{name}");
        assert_eq!(with("\"helper_*\" = [\"x9\"]"), ["warning missing-clobber x9"]);
        assert_eq!(with("helper_one = []"), [""; 0]);
    }
}

#[test]
fn a_platform_s_system_calls_can_be_stated() {
    let text = r#"void f(void) { __asm__ volatile("svc #0" ::: "r0", "memory"); }"#;
    let calls = "[[overrides]]\npaths = [\"a.i\"]\nsystem-calls = { results = [\"r0\"], clobbers = [\"R3\"] }";
    let scratch = project(&[("a.i", text), ("b.i", text), ("asmlens.toml", calls)]);
    let run = |name| lint(&scratch, &format!("{name} --target thumbv7m-none-eabi"));
    assert_eq!(found(&run("a.i")), ["warning missing-clobber r3"]);
    assert_eq!(run("b.i").status, 0);
}

#[test]
fn a_mistake_in_a_convention_is_named() {
    for (text, message) in [
        ("[conventions]\nf = \"win46\"", ":2:5: unknown convention `win46`; did you mean `win64`?"),
        ("[conventions]\nf = [\"rax\", \"raxx\"]", ":2:13: no CPU has the register `raxx`"),
        ("[system-calls]\nresult = []", ":2:1: unknown key `result`; did you mean `results`?"),
    ] {
        lint(&project(&[("asmlens.toml", text)]), "").says(2, message);
    }
}

#[test]
fn the_build_s_own_assembler_is_followed_unless_another_is_named() {
    require!("gcc", "clang-22");
    // Without a suffix, GNU as guesses at the size, and LLVM refuses.
    let text = r#"void f(int *p) { __asm__ volatile("inc %0" : "+m"(*p)); }"#;
    let scratch = project(&[("a.c", text), ("b.s", "inc (%rax)\n.section .note.GNU-stack\n")]);
    let rules = |run: Run| -> Vec<_> {
        found(&run).iter().map(|it| it.split(' ').nth(1).unwrap().to_owned()).collect()
    };
    let (refused, unportable) = (["invalid-asm"; 2], ["unportable-asm"; 2]);
    assert_eq!(rules(lint(&scratch, "")), unportable);
    assert_eq!(rules(lint(&scratch, "--assembler llvm")), refused);

    let entry = |file| {
        let command = format!("clang-22 --target=x86_64-linux-gnu -c {file}");
        json!({"directory": scratch.path(""), "file": file, "command": command})
    };
    scratch.write("compile_commands.json", json!([entry("a.c"), entry("b.s")]).to_string());
    assert_eq!(rules(lint_as_built(&scratch, "")), refused);
    for arguments in ["--assembler gnu", "-- -fno-integrated-as"] {
        assert_eq!(lint_as_built(&scratch, arguments).status, 0, "{arguments}");
    }
}

#[test]
fn every_note_and_nothing_else_has_a_doubt() {
    require!("cc");
    let text =
        format!("// asmlens: allow(red-zone)\nint x;\n{}#define M asm(\"nop\")\n", crate::FAULTY);
    let scratch = project(&[("a.c", &text)]);
    let doubts = |arguments| {
        let findings = lint(&scratch, arguments).report["findings"].take();
        findings
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["doubt"]["name"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(json!(doubts("")), json!(["no-fault", null, "other-build"]));
    scratch.write("asmlens.toml", "[rules]\nmissing-clobber = \"note\"\nunused-allow = \"error\"");
    assert_eq!(json!(doubts("")), json!([null, "configured", "other-build"]));
    for format in ["human --notes", "gcc", "github", "sarif"] {
        let printed = scratch
            .shell(&format!("\"$ASMLENS\" lint --target x86_64-linux-gnu --format {format}"));
        assert!(printed.stdout.contains("the configuration makes this rule a note"), "{format}");
    }
}
