//! Machine-code objects, archives, and files that are damaged.

use asmlens_tests::{Scratch, require};

use crate::{X86_64, items, json, nm_symbols, our_symbols, scratch_with};

fn examples() -> Scratch {
    scratch_with(&["examples/main.o", "examples/counter.o", "examples/counter.c"])
}

#[test]
fn objects_have_the_symbols_that_llvm_nm_lists() {
    require!("clang-22", "llvm-nm-22");
    let scratch =
        scratch_with(&["tests/fixtures/symbols/linkage.c", "tests/fixtures/symbols/inline.cpp"]);
    for target in
        ["x86_64-linux-gnu", "armv7-linux-gnueabihf", "arm64-apple-macos11", "x86_64-windows-msvc"]
    {
        for source in ["linkage.c", "inline.cpp"] {
            let flags = "-w -fcommon -fms-extensions";
            scratch
                .shell(&format!("clang-22 --target={target} {flags} -c {source} -o a.o"))
                .success();
            let expected = nm_symbols(&scratch, "llvm-nm-22 a.o");
            assert_eq!(our_symbols(&scratch, "a.o"), expected, "{target}, {source}");
        }
    }
}

#[test]
fn embedded_bitcode_is_read_unless_machine_code_is_asked_for() {
    require!("clang-22");
    let scratch = examples();
    for flags in ["-fembed-bitcode", "-flto -ffat-lto-objects"] {
        scratch.shell(&format!("clang-22 {X86_64} {flags} -c counter.c -o a.o")).success();
        assert_eq!(json(&scratch, &["symbols", "a.o"])["modules"][0]["kind"], "bitcode");
        assert_eq!(
            json(&scratch, &["symbols", "a.o", "--machine-code"])["modules"][0]["kind"],
            "object"
        );
    }
}

#[test]
fn members_of_any_archive_are_modules() {
    require!("llvm-ar-22");
    let scratch = examples();
    scratch.shell("mkdir lib && mv counter.o 'lib/a member with a long name.o'").success();
    for flags in ["--format=gnu", "--format=bsd", "--format=darwin", "--format=coff", "--thin"] {
        let build = format!(
            "rm -f lib/x.a && cd lib && llvm-ar-22 {flags} rc x.a ../main.o ../counter.c a*.o"
        );
        scratch.shell(&build).success();
        let output = json(&scratch, &["preserve", "lib/x.a"]);
        let definers = items(&output["preserve"][0]["defined_in"]);
        assert_eq!(definers, ["lib/x.a(a member with a long name.o)"], "{flags}");
    }
}

#[test]
fn a_bad_member_or_file_costs_only_itself() {
    require!("llvm-ar-22");
    let scratch = examples();
    scratch.write("short.o", &scratch.read("main.o")[..500]);
    scratch.shell("llvm-ar-22 rcS x.a short.o counter.o").success();

    let outcome = scratch.asmlens(&["symbols", "--format=json", "missing.o", "x.a"]);

    assert_eq!(outcome.status, 2);
    insta::assert_snapshot!(outcome.stderr);
    let output: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(output["complete"], false);
    assert_eq!(output["modules"][0]["name"], "x.a(counter.o)");
}

#[test]
fn a_thin_archive_cannot_name_a_device_or_itself() {
    let scratch = Scratch::default();
    for (member, cause) in [("/dev/zero", "not a regular file"), ("thin.a", "inside another")] {
        let names = format!("{:30}", format!("{member}/\n"));
        let header = |name: &str, size: usize| format!("{name:16}{:32}{size:<10}`\n", "");
        scratch.write("thin.a", format!("!<thin>\n{}{names}{}", header("//", 30), header("/0", 8)));
        let outcome = scratch.asmlens(&["symbols", "thin.a"]);
        assert!(outcome.status == 2 && outcome.stderr.contains(cause), "{outcome:?}");
    }
}

#[test]
fn the_parts_of_a_universal_binary_cannot_overlap() {
    let scratch = examples();
    let bitcode = scratch.read("counter.o");
    let part = [0x0100_0007, 3, 48, bitcode.len() as u32, 0];
    for (count, status) in [(1, 0), (2, 2)] {
        let words = [&[0xcafe_babe, count][..], &part, &part].concat();
        let header: Vec<u8> = words.into_iter().flat_map(u32::to_be_bytes).collect();
        scratch.write("fat.o", [header, bitcode.clone()].concat());
        assert_eq!(scratch.asmlens(&["symbols", "fat.o"]).status, status);
    }
}

#[test]
fn truncated_files_are_refused() {
    require!("gcc", "ar");
    let scratch = examples();
    scratch
        .shell(
            "gcc -flto -c counter.c -o gcc.o && gcc -c counter.c -o plain.o && ar rcS x.a main.o",
        )
        .success();
    for file in ["main.o", "gcc.o", "plain.o", "x.a"] {
        let bytes = scratch.read(file);
        for length in [3, 12, 70, bytes.len() / 3, bytes.len() / 2] {
            scratch.write("cut.o", &bytes[..length]);
            let outcome = scratch.asmlens(&["symbols", "cut.o"]);
            let is_refused = outcome.status == 2 && outcome.stderr.starts_with("error: cut.o");
            assert!(is_refused, "{file} cut to {length}: {outcome:?}");
        }
    }
}
