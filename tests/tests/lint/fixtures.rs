//! Each C fixture gets the findings that its first line states.

use asmlens_tests::{Fixture, Scratch, require};

use crate::{lint, rules};

#[test]
fn every_c_fixture_is_judged_as_labelled() {
    require!("gcc", "clang-22");
    let faults = Fixture::check_all("c", |fixture| {
        let (scratch, name) = (Scratch::default(), fixture.neutral_name());
        scratch.write(&name, &fixture.text);
        let report = lint(&scratch, &fixture.target, &[&name]);
        let found = fixture.judged(rules(&report));
        let is_right = found == fixture.expected && report["summary"]["skipped"] == 0;
        (!is_right).then(|| format!("found {found:?}; {}", report["summary"]))
    });
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
