//! Rust, through Cargo.

use asmlens_tests::{Scratch, require};

use crate::{findings, status};

const MAIN: &str = r#"use std::{arch::asm, hint::black_box as hide};
#[inline(never)] fn product(mut a: u64, b: u64, c: u64) -> u64 { unsafe { asm!("mul {}", in(reg) b, inout("rax") a) }; a + c }
#[inline(never)] fn sum(mut a: u64, b: u64) -> u64 { unsafe { asm!("mov r11, {1}", "add {0}, r11", inout(reg) a, in(reg) b) }; a + 1 }
#[inline(never)] fn replace(p: &mut u64, x: u64) -> u64 { let old = *p; unsafe { asm!("mov [{}], {}", in(reg) &raw mut *p, in(reg) x, options(nomem)) }; *p - old }
#[inline(never)] fn made(a: u64, b: u64) -> u64 { wipe::rsi!(); a * b }
#[cfg(target_arch = "aarch64")] fn other() { unsafe { asm!("mov x3, 1") } }
fn main() {
    std::fs::write("ran", "").unwrap();
    let results = [product(hide(6), hide(7), hide(8)), sum(hide(1), hide(2)), replace(hide(&mut 8), hide(50)), made(hide(6), hide(7))];
    println!("{:?}", std::iter::zip(results, [50, 4, 42, 42]).map(|(seen, right)| seen == right).collect::<Vec<_>>());
}
"#;

const MACRO: &str = r#"#[proc_macro]
pub fn rsi(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    ["unsafe { std::arch::as", "m!(\"xor esi, esi\") }"].concat().parse().unwrap()
}"#;

fn package() -> Scratch {
    let scratch = Scratch::default();
    let manifest = |name| format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n");
    scratch.write(
        "Cargo.toml",
        manifest("app") + "[dependencies]\nwipe.path = \"wipe\"\n[workspace]\n",
    );
    scratch.write("wipe/Cargo.toml", manifest("wipe") + "[lib]\nproc-macro = true\n");
    scratch.write("wipe/src/lib.rs", MACRO);
    scratch.write("src/main.rs", MAIN);
    scratch
}

/// The line and the status of each finding.
fn confirm(scratch: &Scratch) -> Vec<(u64, String)> {
    let found = findings(&scratch.shell("$ASMLENS lint --confirm --format json"));
    let mut all =
        Vec::from_iter(found.iter().map(|it| (it["line"].as_u64().unwrap(), status(it).into())));
    all.sort();
    all
}

fn expected(statuses: &str) -> Vec<(u64, String)> {
    (2..).zip(statuses.split(' ').map(String::from)).collect()
}

#[test]
fn a_package_is_built_apart_and_its_macros_asm_is_seen() {
    require!("cargo", "cc");
    let scratch = package();
    assert_eq!(confirm(&scratch), expected("live latent live live unknown"));
    assert_eq!(scratch.shell("ls").success(), "Cargo.toml\nsrc\nwipe\n");
    assert_eq!(scratch.read("src/main.rs"), MAIN.as_bytes());
    let run = scratch.shell("cargo run -q --release --target-dir target").success();
    assert_eq!(run.trim(), "[false, true, false, false]");
}

#[test]
fn a_package_that_does_not_build_gives_its_first_error() {
    require!("cargo", "cc");
    let scratch = package();
    scratch.write("src/main.rs", MAIN.replace("a + c", "a + nothing"));
    for (more, error) in [("", "`nothing`"), ("--target x86_64-unknown-redox", "can't find crate")]
    {
        let found =
            findings(&scratch.shell(&format!("$ASMLENS lint --confirm --format json {more}")));
        let reason = found[0]["in_build"]["reason"].as_str().unwrap();
        assert!(status(&found[0]) == "unknown" && reason.contains(error), "{reason}");
    }
}
