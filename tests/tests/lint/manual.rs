//! `explain`, `effects`, and the rule reference.

use asmlens_tests::{Scratch, repository, require};

use crate::{X86_64, lint};

#[test]
fn the_reference_is_current() {
    let printed = Scratch::default().asmlens(&["explain", "--all"]).success();
    let page = std::fs::read_to_string(repository("docs/rules.md")).unwrap();
    assert!(page == printed, "run `asmlens explain --all > docs/rules.md`");
}

#[test]
fn each_rule_finds_its_own_example_and_passes_the_repair() {
    require!("gcc");
    let scratch = Scratch::default();
    let list = scratch.asmlens(&["explain"]).success();
    let rules: Vec<&str> = list.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
    assert!(rules.contains(&"missing-clobber") && rules.contains(&"unused-allow"), "{list}");
    for rule in rules {
        let entry = scratch.asmlens(&["explain", rule]).success();
        let examples: Vec<&str> = entry.split("```").skip(1).step_by(2).collect();
        assert_eq!(examples.len(), 2, "{rule}");
        for (example, expected) in examples.into_iter().zip([vec![rule], vec![]]) {
            let (language, text) = example.split_once('\n').unwrap();
            let name = match language {
                "rust" => "example.rs",
                "asm" => "example.s",
                _ => "example.c",
            };
            scratch.write(name, text);
            // An example for another build says so on its first line.
            let options =
                text.lines().next().and_then(|it| it.strip_prefix("# With ")).unwrap_or("");
            let report = match options.strip_prefix("--target ") {
                Some(target) => lint(&scratch, target, &[name]),
                None => lint(
                    &scratch,
                    X86_64,
                    &Vec::from_iter([name].into_iter().chain(options.split_whitespace())),
                ),
            };
            let findings = report["findings"].as_array().unwrap().iter();
            let mut found: Vec<&str> = findings.filter_map(|it| it["rule"].as_str()).collect();
            found.dedup();
            assert_eq!(found, expected, "{text}");
        }
    }
}

#[test]
fn a_misspelt_rule_gets_a_suggestion() {
    let outcome = Scratch::default().asmlens(&["explain", "missing-clober"]);
    assert_eq!(outcome.status, 2);
    assert!(outcome.stderr.contains("missing-clobber"), "{}", outcome.stderr);
}

#[test]
fn effects_reads_an_assembly_file() {
    let scratch = Scratch::default();
    scratch.write("file.s", "f: nop\n   ldp x0, x1, [sp], #16\n");
    let shown =
        scratch.asmlens(&["effects", "file.s:2", "--target", "aarch64-linux-gnu"]).success();
    insta::assert_snapshot!(shown);
}

#[test]
fn effects_shows_the_block_on_a_line() {
    let scratch = Scratch::default();
    scratch.write(
        "two.i",
        r#"long f(long a, int *p, long b) {
    asm("nop");
    asm volatile("mulq %[b]\n"
                 "addl %k2, 4(%3)\n"
                 ".byte 0x0f, 0x31"
                 : "+a"(a) : [b] "rm"(b), "r"(7), "r"(p) : "memory");
    return a;
}"#,
    );
    insta::assert_snapshot!(scratch.asmlens(&["effects", "two.i:4", "--target", X86_64]).success());
    assert_eq!(scratch.asmlens(&["effects", "two.i:7"]).status, 2);
}
