//! A repaired copy stands where its original stood, and its own path shows nowhere.

use asmlens_tests::{Scratch, require};

use crate::{MAIN, repairs};

/// Inlining would copy its label, so it leaves LTO.
const HALF: &str = r#"#include "half.h"
    int half(void) { int unused; __asm__ volatile("again: nop"); return HALF; }"#;

const COMPILERS: [&str; 2] = ["gcc -O2 -flto", "clang-22 -O2 -flto -fuse-ld=lld-22"];

fn project(compiler: &str) -> Scratch {
    let scratch = Scratch::default();
    scratch.write(
        "build/main.c",
        format!("{MAIN} int half(void); int answer(void) {{ return half() + half(); }}"),
    );
    scratch.write("drivers/half.c", HALF);
    scratch.write("drivers/half.h", "#define HALF 21");
    let archiver = if compiler.starts_with("gcc") { "gcc-ar" } else { "llvm-ar-22" };
    let compile =
        format!("{compiler} -c main.c && {compiler} -c ../drivers/half.c -o ../drivers/half.o");
    scratch
        .shell(&format!("cd build && {compile} && {archiver} rcs libhalf.a ../drivers/half.o"))
        .success();
    scratch
}

fn link(scratch: &Scratch, command: &str) -> String {
    let linked = scratch
        .shell(&format!("cd build && $ASMLENS link --report ../report.json -- {command} -o prog"));
    assert_eq!(scratch.shell("build/prog").stdout, "42\n", "{linked:?}");
    assert_eq!(repairs(scratch), "native");
    linked.stderr
}

#[test]
fn a_script_places_the_copy_as_it_would_the_original() {
    require!("gcc", "clang-22", "ld.lld-22", "llvm-ar-22", "objdump");
    for compiler in COMPILERS {
        let scratch = project(compiler);
        for (inputs, before, pattern) in [
            ("../drivers/half.o", "", "*drivers/*.o"),
            ("../drivers/half.o", "", "../drivers/h*.o"),
            ("../drivers/half.o", "", "../drivers/half.o"),
            ("libhalf.a", "", "libhalf.a:half.o"),
            ("", "INCLUDE inner.ld", "*half.o"),
        ] {
            let sections =
                format!("SECTIONS {{ .fast : {{ {pattern}(.text*) }} }} INSERT BEFORE .text;");
            scratch.write("build/fast.ld", format!("{before}\n{sections}"));
            scratch.write("build/inner.ld", "INPUT(../drivers/half.o)");
            link(&scratch, &format!("{compiler} main.o {inputs} -Wl,-T,fast.ld"));
            let symbols = scratch.shell("objdump -t build/prog | grep ' half$'").success();
            assert!(symbols.contains(".fast"), "{compiler} {pattern}: {symbols}");
        }
    }
}

#[test]
fn maps_dependency_files_and_debug_info_name_no_temporary_file() {
    require!("gcc", "clang-22", "ld.lld-22", "llvm-ar-22");
    for compiler in COMPILERS.map(|compiler| format!("{compiler} -g -gsplit-dwarf")) {
        let scratch = project(&compiler);
        for input in ["../drivers/half.o", "libhalf.a"] {
            let command = format!("{compiler} main.o {input} -Wl,-Map=map,--dependency-file=deps");
            link(&scratch, &command);
            let first = scratch.read("build/prog");
            assert_eq!(scratch.shell("grep -rl asmlens- build").stdout, "");
            scratch.shell(&format!("grep -F ' {input}' build/deps && grep -F {input} build/map && ls build/prog.*half*.dwo")).success();
            link(&scratch, &command);
            assert!(first == scratch.read("build/prog"), "{command}");
        }
    }
}

#[test]
fn a_source_keeps_its_warnings_dependency_file_and_coverage_data() {
    require!("gcc", "clang-22", "ld.lld-22", "llvm-ar-22");
    for (compiler, coverage) in COMPILERS.into_iter().zip(["--coverage", ""]) {
        let scratch = project(compiler);
        let said =
            link(&scratch, &format!("{compiler} {coverage} -Wall -MMD main.c ../drivers/half.c"));
        assert_eq!(said.matches("-Wunused-variable").count(), 1, "{said}");
        scratch.shell("grep '^prog:.*half.c' build/prog.d && grep half.h build/prog.d").success();
        for file in ["build/prog-half.gcno", "build/prog-half.gcda"] {
            assert_eq!(scratch.path(file).exists(), !coverage.is_empty(), "{file}");
        }
    }
}

#[test]
fn nor_do_a_thin_lto_map_and_a_mach_o_debug_map() {
    require!("clang-22", "ld.lld-22", "ld64.lld-22");
    let scratch = Scratch::default();
    scratch.write("main.c", "int half(void); int main(void) { return half() + half(); }");
    scratch.write("half.c", r#"int half(void) { __asm__ volatile("Lagain: nop"); return 21; }"#);
    for (options, linker) in [
        ("-flto=thin", "ld.lld-22 -e main -Map=out/map"),
        (
            "-flto --target=arm64-apple-macos11",
            "ld64.lld-22 -arch arm64 -platform_version macos 11 11",
        ),
    ] {
        let link = format!("$ASMLENS link -- {linker} main.o half.o -o out/prog");
        let linked =
            scratch.shell(&format!("mkdir -p out; clang-22 -g -O2 {options} -c *.c && {link}"));
        assert!(linked.status == 0 && linked.stderr.contains("half.o"), "{linked:?}");
        assert_eq!(scratch.shell("grep -rl asmlens- out").stdout, "");
    }
}
