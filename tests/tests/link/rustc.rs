//! rustc as the command, by itself and under Cargo.

use asmlens_tests::{Scratch, require};

use crate::report;

const MAIN: &str = r#"fn main() { println!("{}", part::answer()); }"#;

/// Builds a program of two crates, and gives the flags that were added.
#[track_caller]
fn flags(lto: &str, part: &str, main: &str) -> Vec<String> {
    let scratch = Scratch::default();
    scratch.write("part.rs", format!("#![no_std]\n#![allow(named_asm_labels)]\n{part}"));
    scratch.write("main.rs", main);
    let rustc = "rustc --edition 2021 -O -Cpanic=abort";
    let link = format!(
        "$ASMLENS link --report report.json -- {rustc} -C lto={lto} --extern part=libpart.rlib main.rs"
    );
    let built = scratch.shell(&format!("{rustc} --crate-type rlib part.rs && {link} && ./main"));
    assert_eq!(built.success(), "42\n");
    let report = report(&scratch);
    assert_eq!(report["warnings"], serde_json::json!([]));
    report["repairs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["flag"].as_str().unwrap().into())
        .collect()
}

#[test]
fn names_that_rustc_keeps_need_no_repair() {
    require!("rustc");
    let part = r#"core::arch::global_asm!(".globl entry", "entry:", "call named", "jmp {}", sym mangled);
        extern "C" fn mangled() -> i32 { 42 }
        #[no_mangle] extern "C" fn named() {}
        extern "C" { fn entry() -> i32; }
        pub fn answer() -> i32 { unsafe { entry() } }"#;
    assert_eq!(flags("fat", part, MAIN), [""; 0]);
}

#[test]
fn a_function_that_needs_its_crates_macro_is_not_imported() {
    require!("rustc");
    let part = r#"core::arch::global_asm!(".macro load", "mov eax, 42", ".endm");
        pub fn answer() -> i32 { let v; unsafe { core::arch::asm!("load", out("eax") v) }; v }"#;
    let part = part.replace("pub fn", "#[no_mangle] pub fn");
    assert_eq!(flags("thin", &part, MAIN), ["-Cllvm-args=-import-instr-limit=0"]);
}

#[test]
fn cargo_takes_it_as_a_wrapper() {
    require!("cargo");
    let scratch = Scratch::default();
    let package =
        |name: &str, rest: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n{rest}");
    let routine = |name: &str| {
        format!(
            r#"core::arch::global_asm!(".globl {name}", "{name}: mov eax, [rip + .Lhalf]", "ret", ".Lhalf: .long 21");"#
        )
    };
    scratch.write(
        "Cargo.toml",
        package("prog", "[dependencies]\npart.path = 'part'\n[profile.release]\nlto = true"),
    );
    scratch.write("src/main.rs", MAIN);
    scratch.write("part/Cargo.toml", package("part", "[dependencies]\ninner.path = '../inner'"));
    let sum = r#"extern crate inner; extern "C" { fn a() -> i32; fn b() -> i32; } pub fn answer() -> i32 { unsafe { a() + b() } }"#;
    scratch.write("part/src/lib.rs", routine("a") + sum);
    scratch.write("inner/Cargo.toml", package("inner", ""));
    scratch.write("inner/src/lib.rs", routine("b"));
    let ran = scratch
        .shell("RUSTC_WRAPPER=$ASMLENS cargo run --quiet --release --offline --target-dir out");
    assert!(ran.stdout == "42\n" && ran.stderr.contains("flag -Clto=thin"), "{ran:?}");
}

#[test]
fn the_last_crate_may_be_merged_first() {
    require!("rustc");
    let part = r#"core::arch::global_asm!(".globl entry", "entry:", "mov eax, 42", "ret");
        extern "C" { fn entry() -> i32; }
        pub fn answer() -> i32 { unsafe { entry() } }"#;
    let main = format!(r#"core::arch::global_asm!(".section .unloaded, \"\""); {MAIN}"#);
    assert_eq!(flags("fat", part, &main), ["-Clto=thin"]);
}

#[test]
fn the_compiler_may_have_any_name_and_follow_another_wrapper() {
    require!("cargo");
    let scratch = Scratch::default();
    scratch.write("Cargo.toml", "[package]\nname = 'prog'\nedition = '2021'");
    scratch.write("src/main.rs", "fn main() {}");
    scratch.write("bin/pass", "#!/bin/sh\nexec \"$@\"");
    scratch.write("bin/compiler", "#!/bin/sh\nexec rustc \"$@\"");
    let variables =
        "PATH=$PWD/bin:$PATH RUSTC=compiler RUSTC_WORKSPACE_WRAPPER=pass RUSTC_WRAPPER=$ASMLENS";
    scratch
        .shell(&format!("chmod +x bin/*; {variables} cargo check --offline --target-dir out"))
        .success();
}
