//! Each file of `tests/fixtures/rust` gets the findings that its first lines state.

use asmlens_tests::{Fixture, Scratch, require};

use crate::Linted;

#[test]
fn each_fixture_has_exactly_its_findings() {
    let faults = Fixture::check_all("rust", |fixture| {
        let scratch = Scratch::default();
        scratch.write("case.rs", &fixture.text);
        let linted = Linted::new(&scratch, &["case.rs", "--target", &fixture.target]);
        let found = fixture.judged(linted.each("rule"));
        (found != fixture.expected || linted.count("skipped") > 0)
            .then(|| format!("found {found:?}, skipped {}", linted.count("skipped")))
    });
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// What a fixture is checked for must be a fault that the compiler lets through.
#[test]
fn each_correct_fixture_compiles() {
    require!("rustc");
    let faults = Fixture::check_all("rust", |fixture| {
        fixture.expected.is_empty().then(|| fixture.compile(&fixture.text).err())?
    });
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
