//! The faults are real: compiled with optimisation and run, these fixtures give wrong answers.
//!
//! Each file of `drivers` is named after a pair of fixtures, and exits 0 if the answer is right.

#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use std::fs;

use asmlens_tests::{Scratch, repository, require};

fn is_right(scratch: &Scratch) -> bool {
    scratch.shell("gcc -O2 -include fixture.c driver.c -o program").success();
    scratch.shell("./program").status == 0
}

#[test]
fn faulty_fixtures_give_wrong_answers_until_they_are_fixed() {
    require!("gcc");
    let drivers = fs::read_dir(repository("tests/tests/lint/drivers")).unwrap();
    let drivers: Vec<_> = drivers.map(|entry| entry.unwrap().path()).collect();
    assert!(drivers.len() >= 5);
    for driver in drivers {
        let name = driver.file_stem().unwrap().display();
        let fixture =
            |kind| fs::read(repository(&format!("tests/fixtures/c/{name}.{kind}.c"))).unwrap();
        let scratch = Scratch::default();
        scratch.write("driver.c", fs::read(&driver).unwrap());

        scratch.write("fixture.c", fixture("good"));
        assert!(is_right(&scratch), "{name}: the repaired twin is wrong");
        scratch.write("fixture.c", fixture("bad"));
        assert!(!is_right(&scratch), "{name}: the fault did no harm");
        scratch.asmlens(&["lint", "--fix", "--unsafe-fixes", "fixture.c"]).success();
        assert!(is_right(&scratch), "{name}: still wrong after --fix");
    }
}
