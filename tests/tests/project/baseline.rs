//! Baselines.

use asmlens_tests::require;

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
    assert_eq!(scratch.read("ci/known.json"), VERSION_1.as_bytes());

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
        ("{\"version\": 2, \"findings\": 0}", "has format 2"),
    ] {
        lint(&project(&[("known.json", text)]), "--baseline known.json").says(2, message);
    }
}
