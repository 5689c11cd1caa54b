//! Bitcode gets the findings of the source that it was compiled from.

use asmlens_tests::{Fixture, Scratch, require};

use crate::Linted;

#[test]
fn a_template_is_checked_for_each_type_at_its_source_line() {
    require!("clang-22");
    let scratch = Scratch::default();
    let source = r#"template <class T> T is_zero(int n) {
            T result;
            asm("test %1, %1; setz %b0" : "=q"(result) : "r"(n));
            return result;
        }
        char narrow(int n) { return is_zero<char>(n); }
        #ifdef WIDE
        int wide(int n) { return is_zero<int>(n); }
        #endif"#;
    scratch.write("zero.cpp", source);
    let lint = |flags: &str| {
        scratch
            .shell(&format!("clang-22 --target=x86_64-linux-gnu -c -emit-llvm {flags} zero.cpp"))
            .success();
        Linted::new(&scratch, &["zero.bc"])
    };
    assert_eq!(lint("-g").outcome.status, 0);
    let with_lines = lint("-g -O2 -DWIDE");
    assert_eq!(with_lines.each("rule"), ["unwritten-output"]);
    assert_eq!(with_lines.each("file"), ["zero.cpp"]);
    assert_eq!(with_lines.findings().next().unwrap()["line"], 3);
    let without = lint("-DWIDE");
    assert_eq!(without.each("file"), ["zero.bc"]);
    assert!(without.outcome.stdout.contains("_Z7is_zeroIiET_i"), "{:?}", without.outcome);
}

/// Faults that clang's output does not have. It emits the same call for `"=m"(*p)` as for an array
/// of variable length at `p`, and it loads a register variable at the asm, after any call.
const SAME_AS_ITS_REPAIR: [&str; 2] = [
    "missing-memory-clobber--first-element-stands-for-the-array.bad.c",
    "undeclared-input--call-after-register-variable.bad.c",
];

fn agree_with_their_source(language: &str) {
    let faults = Fixture::check_all(language, |fixture| {
        // Bitcode lacks unused items, other configurations, naked functions, Rust's types and the
        // objects behind pointers.
        let is_lost = SAME_AS_ITS_REPAIR.iter().any(|name| fixture.path.ends_with(name))
            || fixture.expected == ["asm-only-symbol"]
            || fixture.expected == ["invalid-memory-access"]
            || ["cfg(feature", "naked_asm!", "MaybeUninit"]
                .iter()
                .any(|sign| fixture.text.contains(sign));
        let bitcode = (!is_lost).then(|| fixture.bitcode())??;
        let scratch = Scratch::default();
        scratch.write("case.bc", bitcode);
        let linted = Linted::new(&scratch, &["case.bc"]);
        // Nor does it tell what a pointer points to, which leaves some faults in doubt.
        let all = linted.report["findings"].as_array().unwrap().iter();
        let rules = all.map(|finding| finding["rule"].as_str().unwrap());
        let suspected =
            rules.filter(|rule| fixture.expected.iter().any(|expected| expected == rule));
        let found = fixture.judged(suspected.chain(linted.each("rule")).collect());
        (found != fixture.expected || linted.count("skipped") > 0)
            .then(|| format!("found {found:?}, skipped {}", linted.count("skipped")))
    });
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_c_fixtures_agree_with_their_source() {
    require!("clang-22");
    agree_with_their_source("c");
}

#[test]
fn the_rust_fixtures_agree_with_their_source() {
    require!("rustc");
    agree_with_their_source("rust");
}
