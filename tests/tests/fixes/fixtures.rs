//! Fixed fixtures compile, lint clean, stay as they are, and give right answers.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use asmlens_tests::{Fixture, Scratch, repository, require};

use crate::LINT;

/// The rules about operands, clobbers and options.
const ABOUT_DECLARATIONS: [&str; 8] = [
    "flags-clobbered",
    "input-modified",
    "missing-clobber",
    "missing-early-clobber",
    "missing-memory-clobber",
    "missing-volatile",
    "undeclared-input",
    "unwritten-output",
];

/// Whether the fixture has a fix, or what is wrong with that.
fn fix(fixture: &Fixture) -> Result<bool, String> {
    let (scratch, name) = (Scratch::default(), fixture.neutral_name());
    scratch.write(&name, &fixture.text);
    let fix = || {
        let outcome = scratch.asmlens(&[
            "lint",
            &name,
            "--target",
            &fixture.target,
            "--fix",
            "--unsafe-fixes",
        ]);
        (outcome, String::from_utf8(scratch.read(&name)).unwrap())
    };
    let (outcome, fixed) = fix();
    if fixed == fixture.text {
        return Ok(false);
    }
    if outcome.status != 0 {
        return Err(format!("faults remain:\n{}{}", outcome.stdout, outcome.stderr));
    }
    if fix().1 != fixed {
        return Err("a second fix changes it again".into());
    }
    fixture.compile(&fixed).map(|()| true).map_err(|errors| format!("{errors}\n{fixed}"))
}

#[test]
fn four_in_five_faulty_declarations_have_a_fix_and_every_fix_holds() {
    require!("gcc", "clang-22", "rustc");
    let (total, fixed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let check = |fixture: &Fixture| {
        let outcome = fixture.expected.first().map(|_| fix(fixture))?;
        if fixture.expected.iter().any(|rule| ABOUT_DECLARATIONS.contains(&rule.as_str())) {
            total.fetch_add(1, Relaxed);
            match outcome {
                Ok(true) => drop(fixed.fetch_add(1, Relaxed)),
                _ => println!("no fix: {}", fixture.path.display()),
            }
        }
        outcome.err()
    };
    let faults = [Fixture::check_all("c", check), Fixture::check_all("rust", check)].concat();
    let (total, fixed) = (total.into_inner(), fixed.into_inner());
    println!("{fixed} of {total} have a fix");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(fixed * 5 >= total * 4 && total > 0);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "runs x86-64 code")]
fn programs_that_give_wrong_answers_give_right_ones_after_the_fix() {
    require!("gcc", "clang-22", "rustc");
    for entry in std::fs::read_dir(repository("tests/fixtures/wrong-answers")).unwrap() {
        let path = entry.unwrap().path();
        let (name, compilers): (_, &[_]) = match path.extension().unwrap() == "rs" {
            true => ("case.rs", &["rustc --edition 2024 -O"]),
            false => ("case.c", &["gcc -O2", "clang-22 -O2"]),
        };
        let scratch = Scratch::default();
        scratch.write(name, std::fs::read(&path).unwrap());
        let is_right = |compiler: &&str| {
            scratch.shell(&format!("{compiler} {name} -o case")).success();
            scratch.shell("./case").status == 0
        };
        assert!(!compilers.iter().all(is_right), "{} is right as it is", path.display());
        scratch.shell(&format!("{LINT} {name} --fix --unsafe-fixes")).success();
        assert!(compilers.iter().all(is_right), "{} is still wrong", path.display());
    }
}
