//! Baselines.

use asmlens_tests::{Scratch, repository, require};

use crate::{CORRECT, FAULTY, lint, project};

/// As the first release wrote it. It must stay readable.
const VERSION_1: &str = r#"{
  "version": 1,
  "findings": [
    {
      "file": "../src/a.c",
      "rule": "missing-clobber",
      "asm": "__asm__ volatile(\"movl $1, %%ebx\" :)",
      "count": 1
    }
  ]
}
"#;

#[test]
fn a_baseline_survives_moved_lines_and_hides_nothing_new() {
    require!("cc");
    let scratch = project(&[("src/a.c", FAULTY), ("ci/keep", "")]);
    lint(&scratch, "--write-baseline ci/known.json").says(0, "recorded 1 finding");
    insta::assert_snapshot!(String::from_utf8(scratch.read("ci/known.json")).unwrap());

    let moved = format!("\n\n{}", FAULTY.replace("volatile(", "volatile ( /* why */\r\n"));
    scratch.write("src/a.c", &moved);
    lint(&scratch, "--baseline ci/known.json").says(0, "1 in the baseline");
    let inside =
        "cd src && \"$ASMLENS\" lint a.c --target x86_64-linux-gnu --baseline ../ci/known.json";
    scratch.shell(inside).success();

    scratch.write("src/a.c", moved + &FAULTY.replace("bad", "copy"));
    scratch.write("src/b.c", FAULTY);
    assert_eq!(lint(&scratch, "--baseline ci/known.json").places(), ["src/a.c:5", "src/b.c:1"]);
}

#[test]
fn a_file_of_the_first_release_hides_what_it_did() {
    require!("cc");
    let scratch = Scratch::default();
    let fixture = repository("tests/fixtures/baseline-1");
    scratch.shell(&format!("cp -r '{}'/. .", fixture.display())).success();
    let all = lint(&scratch, "").findings().len() as u64;
    let run = lint(&scratch, "--baseline asmlens.json");
    assert_eq!((run.findings(), run.count("baselined")), (vec![], all));
    assert!(all >= 7, "{all}");

    scratch.write("src/cpu.c", [&scratch.read("src/cpu.c"), FAULTY.as_bytes()].concat());
    assert_eq!(lint(&scratch, "--baseline asmlens.json").places(), ["src/cpu.c:19"]);
}

#[test]
fn a_new_fault_behind_the_same_text_is_not_hidden() {
    require!("cc");
    let text = r#"#define KNOWN "rcx"
        #define REG "bx"
        #define OP(text) __asm__ volatile(text ::: KNOWN)
        #define SET(value) __asm__ volatile("movl $" #value ", %%esi" :)
        #define BOTH "m"(*p)
        void f(int *p, int *q) {
            OP("movl $1, %%e" REG "; movl $1, %%ecx; movl $1, %%edx");
            SET(1);
            __asm__ volatile("cmpl $0, (%0); cmpl $0, (%1)" :: "r"(p), "r"(q), BOTH);
        }"#;
    let scratch = project(&[("a.c", text)]);
    lint(&scratch, "--write-baseline known.json").says(0, "recorded 3 findings");
    for (old, new, status) in [
        ("\"bx\"", "\"di\"", 1),
        ("\"rcx\"", "\"cc\"", 1),
        ("SET(1);", "SET(1); SET(2);", 1),
        ("\"m\"(*p)", "\"i\"(0)", 1),
        ("\"rcx\"", "\"rcx\", \"rdx\"", 0),
        ("SET(1);", "SET(1); SET(1);", 0),
        ("q", "other", 0),
    ] {
        scratch.write("a.c", text.replace(old, new));
        assert_eq!(lint(&scratch, "--baseline known.json").status, status, "{new}");
    }
}

#[test]
fn recording_some_files_keeps_the_entries_of_the_others() {
    require!("cc");
    let scratch = project(&[("src/a.c", FAULTY), ("b.c", FAULTY), ("ci/known.json", VERSION_1)]);
    lint(&scratch, "b.c --write-baseline ci/known.json").says(2, "record the whole project once");
    lint(&scratch, "--write-baseline ci/known.json").says(0, "recorded 2 findings");
    scratch.write("b.c", CORRECT);
    lint(&scratch, "b.c --write-baseline ci/known.json").says(0, "recorded 0 findings");
    scratch.write("b.c", FAULTY);
    assert_eq!(lint(&scratch, "--baseline ci/known.json").places(), ["b.c:1"]);
}

#[test]
fn the_configuration_may_name_it() {
    require!("cc");
    let config = ("asmlens.toml", "baseline = \"ci/known.json\"");
    let scratch = project(&[("src/a.c", FAULTY), ("ci/known.json", VERSION_1), config]);
    assert_eq!(lint(&scratch, "").count("baselined"), 1);
    assert_eq!(lint(&scratch, "--no-baseline").status, 1);
}

#[test]
fn a_fingerprint_survives_moved_lines() {
    require!("cc");
    let fingerprint = |text: &str| {
        lint(&project(&[("a.c", text)]), "").report["findings"][0]["fingerprint"].clone()
    };
    assert_eq!(fingerprint(FAULTY), fingerprint(&format!("{CORRECT}{FAULTY}")));
    assert_ne!(fingerprint(FAULTY), fingerprint(&FAULTY.replace("$1", "$2")));
}

#[test]
fn a_stale_entry_is_a_warning() {
    require!("cc");
    let scratch = project(&[("b.c", CORRECT), ("ci/known.json", VERSION_1)]);
    lint(&scratch, "--baseline ci/known.json").says(0, "`../src/a.c`, which is gone");
}

#[test]
fn an_incomplete_run_leaves_the_old_baseline() {
    require!("cc");
    let scratch = project(&[("a.c", FAULTY), ("b.c", "#error no"), ("known.json", VERSION_1)]);
    lint(&scratch, "--write-baseline known.json").says(2, "not written");
    assert_eq!(scratch.read("known.json"), VERSION_1.as_bytes());
}

#[test]
fn a_malformed_baseline_is_refused() {
    for (text, message) in [
        (&*VERSION_1.replace("\"count\": 1", "\"count\": -1"), "known.json:8:"),
        ("{\n\"findings\": []\n}", "known.json:3:1: missing field `version`"),
        ("{\"version\": 3, \"findings\": 0}", "has format 3"),
    ] {
        lint(&project(&[("known.json", text)]), "--baseline known.json").says(2, message);
    }
}
