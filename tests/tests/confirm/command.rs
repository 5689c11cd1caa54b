//! What the command prints, and what it does with files that cannot be confirmed.

use asmlens_tests::{Outcome, Scratch, require};
use serde_json::{Value, json};

use crate::{findings, status};

/// A latent fault on line 1, and a live one on line 2.
const TWO: &str = r#"long latent(long a) { __asm__("xorl %%r11d, %%r11d" : "+r"(a)); return a; }
long live(long a, long b, long c) { __asm__("mulq %1" : "+a"(a) : "r"(b)); return a + c; }
"#;

fn confirm(text: &str, arguments: &str) -> Outcome {
    let scratch = Scratch::default();
    scratch.write("a.c", text);
    let outcome = scratch.shell(&format!("CC=gcc $ASMLENS lint --confirm a.c {arguments}"));
    assert_eq!(scratch.shell("ls").success(), "a.c\n");
    outcome
}

fn statuses(outcome: &Outcome) -> Vec<String> {
    findings(outcome).iter().map(|it| status(it).to_owned()).collect()
}

#[test]
fn a_live_finding_is_an_error_that_comes_first_with_its_evidence() {
    require!("gcc");
    let outcome = confirm(TWO, "--format json -- -O2 '-DNAME=a b'");
    let found = findings(&outcome);
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it["severity"])), ["error", "warning"]);
    let evidence = &found[0]["in_build"]["evidence"];
    assert_eq!(evidence["command"], "gcc -O2 '-DNAME=a b' -S a.c");
    assert_eq!(evidence["function"], "live");
    let lines = evidence["lines"].as_array().unwrap().iter().map(|it| &it["text"]);
    assert_eq!(Vec::from_iter(lines), ["", "mulq %rsi", "addq %rdx, %rax"]);
    let summary = serde_json::from_str::<Value>(&outcome.stdout).unwrap()["summary"].take();
    assert_eq!(summary["in_build"], json!({ "live": 1, "latent": 1, "unknown": 0 }));
    assert!(outcome.stderr.ends_with("in this build: 1 live, 1 latent, 0 unknown\n"));
    assert_eq!(outcome.status, 1);
}

#[test]
fn every_format_carries_the_status() {
    require!("gcc");
    for format in ["human", "gcc", "github", "sarif"] {
        let text = confirm(TWO, &format!("--format {format} -- -O2")).stdout;
        let places =
            ["live in this build", "addq %", "latent in this build"].map(|it| text.find(it));
        assert!(places[0].is_some() && places.is_sorted(), "{text}");
    }
    let log: Value = serde_json::from_str(&confirm(TWO, "--format sarif -- -O2").stdout).unwrap();
    assert_eq!(log["runs"][0]["results"][1]["properties"]["in_build"]["status"], "latent");
}

#[test]
fn under_lto_nothing_is_latent() {
    require!("gcc");
    assert_eq!(statuses(&confirm(TWO, "--format json -- -O2 -flto=auto")), ["live", "unknown"]);
    assert_eq!(statuses(&confirm(TWO, "--format json -- -O2 -flto -fno-lto")), ["live", "latent"]);
}

#[test]
fn a_file_that_does_not_compile_gives_its_first_error() {
    require!("gcc");
    for (rest, error) in [
        ("int f(void) { return first + second; }", "'first' undeclared"),
        (r#"void f(void) { __asm__("movq %rax, %ebx"); }"#, "Error: "),
    ] {
        let found = findings(&confirm(&format!("{TWO}{rest}"), "--format json -- -O2"));
        assert!(found.len() >= 2);
        for finding in found {
            let reason = finding["in_build"]["reason"].as_str().unwrap();
            assert!(status(&finding) == "unknown" && reason.contains(error), "{reason}");
        }
    }
}

#[test]
fn files_as_people_save_them_give_the_same_answers() {
    require!("gcc", "clang-22");
    let scratch = Scratch::default();
    let store = "long f(long *p) { long old = *p; __asm__ volatile(\"incq (%0)\" // up\n : : \"r\"(p)\n); return *p - old; }\n";
    scratch.write("odd 'é\".c", format!("\u{feff}{store}{TWO}").replace('\n', "\r\n"));
    let outcome = scratch.shell("CC=gcc $ASMLENS lint --confirm --format json odd* -- -O2");
    assert_eq!(statuses(&outcome), ["live", "live", "latent"]);
}

#[test]
fn a_header_is_judged_by_every_file_that_includes_it() {
    require!("gcc");
    let scratch = Scratch::default();
    let header = r#"static inline long product(long a, long b) { __asm__("mulq %1" : "+a"(a) : "r"(b)); return a; }"#;
    scratch.write("include/p.h", header);
    scratch.write("a.c", "#include <p.h>\nlong a(long x) { return product(x, x) + 1; }");
    scratch.write(
        "b.c",
        "#include <p.h>\nlong b(long x, long y, long z) { return product(x, y) + z; }",
    );
    let entry = |file| json!({ "directory": scratch.path(""), "file": file, "command": format!("gcc -O2 -Iinclude -c {file} -o x.o") });
    scratch.write("compile_commands.json", json!([entry("a.c"), entry("b.c")]).to_string());
    let run = |more: &str| {
        statuses(&scratch.shell(&format!("$ASMLENS lint --confirm --format json {more}")))
    };
    assert_eq!(run("a.c"), ["latent"]);
    assert_eq!(run(""), ["live"]);
    scratch.write("b.c", "#include <p.h>\n#include <missing.h>");
    assert_eq!(run(""), ["unknown"]);
}

#[test]
fn what_this_build_does_not_compile_is_unknown() {
    require!("gcc");
    assert_eq!(
        statuses(&confirm(&format!("#ifdef OTHER\n{TWO}#endif"), "--format json")),
        ["unknown"; 2]
    );
    let scratch = Scratch::default();
    scratch.write("f.s", ".globl f\nf: xorl %ebx, %ebx\nret\n");
    let found = statuses(&scratch.asmlens(&["lint", "--confirm", "--format", "json", "f.s"]));
    assert!(!found.is_empty() && found.iter().all(|it| it == "unknown"));
}

#[test]
fn bitcode_settles_the_type_of_an_operand() {
    require!("clang++-22");
    let scratch = Scratch::default();
    let text = r#"template <class T> typename T::type zero() { typename T::type x; __asm__("movb $0, %b0" : "=q"(x)); return x; }
        struct Byte { using type = unsigned char; };
        struct Word { using type = unsigned; };
        unsigned f() { return zero<TYPE>(); }"#;
    scratch.write("a.cc", text);
    let severities = |options: &str| {
        let outcome =
            scratch.shell(&format!("CXX=clang++-22 $ASMLENS lint --format json a.cc {options}"));
        Vec::from_iter(
            findings(&outcome).iter().map(|it| it["severity"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(severities("-DTYPE=Word"), [""; 0]);
    assert_eq!(severities("-DTYPE=Word --confirm"), ["warning"]);
    assert_eq!(severities("-DTYPE=Byte --confirm"), [""; 0]);
}

#[test]
#[cfg(unix)]
fn an_interrupt_ends_the_compiler_and_leaves_nothing() {
    require!("gcc");
    let scratch = Scratch::default();
    scratch.write("a.c", TWO);
    scratch.write("slow", "#!/bin/sh\n[ $1 = -S ] || exec gcc \"$@\"\nsh -c 'echo > started; exec sleep 600' > held\n");
    let script = "chmod +x slow; mkdir tmp; mkfifo started held; cat held & reader=$!\n\
        CC=./slow TMPDIR=$PWD/tmp \"$ASMLENS\" lint --confirm a.c & lint=$!\n\
        cat started; kill $lint; wait $lint; echo $?; wait $reader; ls tmp";
    assert_eq!(scratch.shell(script).success().trim(), "143");
}
