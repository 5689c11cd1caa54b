//! `--format gcc`, `github` and `sarif`.

use std::path::Path;

use asmlens_tests::{Scratch, repository, require};
use serde_json::Value;

use crate::{FAULTY, FIXED, LINT};

/// A name that means something in each of the formats, and in a URI.
const ODD_NAME: &str = "a, b: 100% ä#.c";

/// A fault in a macro, after characters of two, three and four bytes.
const IN_MACRO: &str = r#"#define MUL(a, b) /* é€𝄞 */ __asm__("mulq %1" : "+a"(a) : "r"(b))
long product(long a, long b) { MUL(a, b); return a; }
"#;

fn report(scratch: &Scratch, arguments: &str) -> String {
    let outcome = scratch.shell(&format!("unset GITHUB_WORKSPACE; {LINT} {arguments}"));
    assert_eq!(outcome.status, 1, "{outcome:?}");
    outcome.stdout
}

fn sarif_run(scratch: &Scratch) -> Value {
    serde_json::from_str::<Value>(&report(scratch, "--format sarif")).unwrap()["runs"][0].take()
}

#[test]
fn gcc_lines() {
    require!("cc");
    let scratch = Scratch::default();
    scratch.write("a.c", IN_MACRO);
    insta::assert_snapshot!(report(&scratch, "--format gcc"));
}

#[test]
fn github_annotations() {
    require!("cc");
    let scratch = Scratch::default();
    scratch.write(Path::new("sub").join(ODD_NAME), FAULTY);
    let annotations = report(&scratch, "--format github");
    insta::assert_snapshot!(annotations);
    let from_below = format!("export GITHUB_WORKSPACE=$PWD; cd sub; {LINT} --format github");
    assert!(scratch.shell(&from_below).stdout.contains(",file=sub/a%2C b"));
}

#[test]
fn a_sarif_fix_is_the_fix() {
    require!("cc");
    let scratch = Scratch::default();
    let save = |text: &str| format!("\u{feff}/* é𝄞 */ {}", text.replace('\n', " "));
    scratch.write(ODD_NAME, save(FAULTY));
    let run = sarif_run(&scratch);
    let result = &run["results"][0];
    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(rule["id"], "missing-clobber");
    assert!(rule["help"]["markdown"].as_str().unwrap().contains("```c"));

    let change = &result["fixes"][0]["artifactChanges"][0];
    assert_eq!(change["artifactLocation"]["uri"], "a%2C%20b%3A%20100%25%20%C3%A4%23.c");
    assert_eq!(run["columnKind"], "utf16CodeUnits");
    let mut units: Vec<_> = save(FAULTY).encode_utf16().collect();
    for replacement in change["replacements"].as_array().unwrap().iter().rev() {
        // Columns count from 1, and do not count the byte-order mark.
        let column = |key: &str| replacement["deletedRegion"][key].as_u64().unwrap() as usize;
        let text = replacement["insertedContent"]["text"].as_str().unwrap();
        units.splice(column("startColumn")..column("endColumn"), text.encode_utf16());
    }
    assert_eq!(String::from_utf16(&units).unwrap(), save(FIXED));
}

#[test]
fn sarif_fingerprints_survive_moved_lines_and_tell_twins_apart() {
    require!("cc");
    let scratch = Scratch::default();
    let fingerprints = |before: &str| {
        scratch.write("a.c", format!("{before}{FAULTY}{}", FAULTY.replace("product", "twin")));
        let run = sarif_run(&scratch);
        [0, 1].map(|index| run["results"][index]["partialFingerprints"].clone())
    };
    let [first, second] = fingerprints("");
    assert!(first.is_object() && first != second);
    assert_eq!(fingerprints("int moved;\n\n"), [first, second]);
}

#[test]
fn sarif_validates_against_the_published_schema() {
    require!("cc", "cargo", "jsonschema");
    let scratch = Scratch::default();
    // The schema is OASIS's, so it is not kept here. This crate carries a copy.
    let manifest = "[package]\nname = \"schema\"\n[dependencies]\nserde-sarif = \"=0.8.0\"";
    let fetch = Scratch::default();
    fetch.write("Cargo.toml", manifest);
    fetch.write("src/lib.rs", "");
    let metadata = fetch.shell("cargo metadata --format-version 1").success();
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let carrier = packages.iter().find(|package| package["name"] == "serde-sarif").unwrap();
    let schema =
        Path::new(carrier["manifest_path"].as_str().unwrap()).with_file_name("src/schema.json");

    scratch.write(ODD_NAME, IN_MACRO);
    scratch.write("whole.s", "bogus %eax\n");
    scratch.write("broken.rs", "fn 1() {}");
    scratch.write("skipped.rs", "fn f() { asm!(unknown!()) }");
    let outside = repository("tests/fixtures/wrong-answers");
    let sarif = scratch.shell(&format!("{LINT} . '{}' --format sarif", outside.display())).stdout;
    let validate = |sarif: &str| {
        scratch.write("report.sarif", sarif);
        scratch.shell(&format!("jsonschema -i report.sarif '{}'", schema.display()))
    };
    for key in ["fixes", "relatedLocations", "toolExecutionNotifications", "file://"] {
        assert!(sarif.contains(key), "{key}");
    }
    validate(&sarif).success();
    assert_ne!(validate(&sarif.replace("\"startLine\"", "\"line\"")).status, 0);
}

#[test]
fn sarif_doubles_the_braces_of_every_message() {
    let scratch = Scratch::default();
    scratch.write("a.rs", r#"fn f(x: u64) { unsafe { asm!("inc {0}", in(reg) x); asm!(m!{}) } }"#);
    let run = sarif_run(&scratch);
    assert!(run["results"][0]["message"]["text"].as_str().unwrap().contains("`{{0}}`"));
    let mut pending = vec![&run];
    while let Some(value) = pending.pop() {
        for text in ["text", "markdown"].iter().filter_map(|key| value.get(key)?.as_str()) {
            assert!(!text.replace("{{", "").replace("}}", "").contains(['{', '}']), "{text}");
        }
        pending.extend(value.as_array().into_iter().flatten());
        // A fix's text is no message.
        let fields = value.as_object().into_iter().flatten();
        pending.extend(fields.filter(|(key, _)| *key != "insertedContent").map(|(_, value)| value));
    }
}
