//! A report that can be read.

use asmlens_tests::{Scratch, require};

use crate::{lint, project};

const SOURCE: &str = r#"#define OP(name) __asm__ volatile(#name " %0, %%ebx" : : "r"(x))
#define UNUSED __asm__("nop")
void f(int x) {
    OP(movl);
    OP(movl); OP(popcnt);
}
"#;

fn scratch() -> Scratch {
    project(&[("a.c", SOURCE), ("b.c", "#include \"a.c\"\n"), ("c.s", "jmp 1f\n")])
}

fn printed(scratch: &Scratch, arguments: &str) -> String {
    let line = format!("\"$ASMLENS\" lint --target x86_64-linux-gnu {arguments} 2>&1");
    scratch.shell(&line).stdout
}

#[test]
fn a_macro_s_fault_is_one_finding_with_a_count() {
    require!("cc");
    let run = lint(&scratch(), "a.c b.c --select missing-clobber");
    assert_eq!(run.findings().len(), 1, "{:?}", run.findings());
    let uses = run.report["findings"][0]["uses"].as_array().unwrap();
    assert_eq!(uses.iter().map(|it| &it["line"]).collect::<Vec<_>>(), [4, 5, 5]);
    assert!(printed(&scratch(), "a.c --format gcc").contains("in 3 uses of the macro"));
    assert!(printed(&scratch(), "a.c").contains("in 3 uses of the macro: a.c:4:5, a.c:5:5, "));
}

#[test]
fn people_see_notes_only_if_they_ask() {
    require!("cc");
    let scratch = scratch();
    let usual = printed(&scratch, "a.c");
    assert!(usual.contains("1 note (shown by --notes)") && !usual.contains("UNUSED`"), "{usual}");
    for arguments in ["--notes", "--format gcc", "--format github", "--format sarif"] {
        assert!(printed(&scratch, &format!("a.c {arguments}")).contains("UNUSED`"), "{arguments}");
    }
}

#[test]
fn statistics_count_by_rule_and_by_file() {
    require!("cc");
    insta::assert_snapshot!(printed(&scratch(), "--statistics"));
    assert_eq!(lint(&scratch(), "--statistics").count("errors"), 1);
}

#[test]
fn a_finding_names_its_targets_unless_all_have_it() {
    let scratch = asmlens_tests::Scratch::default();
    let text = "fn f() { unsafe { core::arch::asm!(\"xor ecx, ecx\"); core::arch::asm!(\"pushfq; popfq\") } }";
    scratch.write("a.rs", text);
    let targets =
        ["--target=x86_64-linux-gnu", "--target=i686-linux-gnu", "--target=i686-windows-gnu"];
    let lines = scratch.asmlens(&[&["lint", "--format=gcc", "a.rs"], &targets[..]].concat()).stdout;
    let line = |words| lines.lines().find(|it| it.contains(words)).expect(&lines);
    assert!(line("`rcx`").contains("with `--target x86_64-linux-gnu`"));
    assert!(line("`ecx`").contains("with `--target i686-linux-gnu --target i686-windows-gnu`"));
    let lines =
        scratch.asmlens(&[&["lint", "--format=gcc", "a.rs"], &targets[1..]].concat()).stdout;
    assert!(lines.contains("`ecx`") && !lines.contains("--target"), "{lines}");
}
