//! The programs in `tests/fixtures/link/programs`, each with the commands that build it.

use std::path::Path;

use asmlens_tests::{Scratch, repository, require};

use crate::{check_all, repairs};

#[test]
fn every_program_links_and_runs_right() {
    require!("clang-22", "ld.lld-22", "llvm-ar-22", "gcc", "lto-dump", "rustc", "ld.gold", "mold");
    let folders = repository("tests/fixtures/link/programs").read_dir().unwrap();
    check_all(folders.map(|entry| entry.unwrap().path()).collect(), |folder| {
        check(folder).map_err(|fault| format!("{}: {fault}", folder.display()))
    });
}

fn check(folder: &Path) -> Result<(), String> {
    let case: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
    let scratch = Scratch::default();
    scratch.shell(&format!("cp -R '{}'/. .", folder.display())).success();
    for command in case["compile"].as_array().unwrap() {
        scratch.shell(command.as_str().unwrap()).success();
    }
    let checksums = "find . -type f ! -name prog ! -name report.json | sort | xargs cksum";
    let before = scratch.shell(checksums).success();
    let link = case["link"].as_str().unwrap();
    let ran = scratch.shell(&format!("\"$ASMLENS\" link --report report.json -- {link} && ./prog"));
    let repairs = repairs(&scratch);
    if ran.status != 0 || case["stdout"] != *ran.stdout {
        Err(format!("{ran:?}"))
    } else if scratch.shell(checksums).success() != before {
        Err("a file was changed, or left behind".into())
    } else if (case["works_today"] == true && !ran.stderr.is_empty())
        || (case["link_line_suffices"] == true && repairs.contains("native"))
    {
        Err(format!("needless repair: {}", ran.stderr))
    } else {
        under_other_linkers(&scratch, link, &case["stdout"])
    }
}

fn under_other_linkers(
    scratch: &Scratch,
    link: &str,
    expected: &serde_json::Value,
) -> Result<(), String> {
    // GCC's plugin does not run in lld, and bitcode from rustc may be newer than LLVM's plugin.
    let has_driver =
        link.starts_with("gcc") || link.starts_with("clang") && !scratch.path("part.rs").exists();
    let own = if link.starts_with("gcc") { "bfd" } else { "lld" };
    for linker in ["bfd", "gold", "mold"].into_iter().filter(|it| has_driver && *it != own) {
        let ran = scratch
            .shell(&format!("rm prog; \"$ASMLENS\" link -- {link} -fuse-ld={linker} && ./prog"));
        if *expected != *ran.stdout {
            return Err(format!("under {linker}: {ran:?}"));
        }
    }
    Ok(())
}
