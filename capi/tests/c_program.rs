//! One C program, built against this library and against LLVM's libLTO, must print the same.

use std::path::{Path, PathBuf};

use asmlens_tests::{Scratch, repository, require};

const SYSTEM_LIBRARIES: &str = "-lpthread -ldl -lm";

/// Cargo puts the libraries beside this test.
fn library_folder() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().into()
}

/// A folder with the program in it as `ours`, built with our header and static library.
fn with_program() -> Scratch {
    let scratch = Scratch::default();
    link(&scratch, &repository("capi"), "capi");
    link(&scratch, &library_folder(), "lib");
    let flags = "-Wall -Wextra -Werror -Icapi/include '-DLTO_HEADER=<asmlens/lto.h>'";
    let line =
        format!("cc {flags} capi/tests/dump.c lib/libasmlens_capi.a {SYSTEM_LIBRARIES} -o ours");
    scratch.shell(&line).success();
    scratch
}

fn link(scratch: &Scratch, target: &Path, name: &str) {
    std::os::unix::fs::symlink(target, scratch.path(name)).unwrap();
}

#[test]
fn a_program_for_liblto_relinks_and_prints_the_same() {
    require!("cc", "clang-22", "llvm-config-22");
    let scratch = Scratch::default();
    link(&scratch, &repository("capi"), "capi");
    link(&scratch, &repository("tests/fixtures/symbols"), "sources");
    link(&scratch, &library_folder(), "lib");
    let build = r#"set -e
        llvm=$(llvm-config-22 --libdir)
        cc -c -I"$(llvm-config-22 --includedir)" '-DLTO_HEADER=<llvm-c/lto.h>' capi/tests/dump.c
        cc dump.o -L"$llvm" -lLTO -Wl,-rpath,"$llvm" -o theirs
        cc dump.o -Llib -lasmlens_capi -o ours
        for target in x86_64-linux-gnu aarch64-linux-gnu arm64-apple-macos11 armv7k-apple-watchos4 \
                i686-windows-msvc i686-windows-gnu x86_64-windows-gnu; do
            clang-22 --target=$target -flto -fcommon -fms-extensions -c sources/linkage.c -o c-$target.o
            clang-22 --target=$target -flto=thin -c sources/inline.cpp -o cpp-$target.o
        done
        clang-22 --target=i386-apple-macos10.6 -w -flto -c sources/classes.m -o objc.o
        clang-22 --target=x86_64-linux-gnu -flto -ffat-lto-objects -c sources/linkage.c -o fat.o
        rm dump.o"#;
    scratch.shell(build).success();

    // Cargo's own search path may lead to a library from an earlier build.
    let ours = scratch.shell("LD_LIBRARY_PATH=lib ./ours *.o").success();
    assert!(
        ours.contains("symbol .objc_class_name_Square 19c0") && !ours.contains("error"),
        "{ours}"
    );
    scratch.write("ours.txt", ours);
    scratch.shell("./theirs *.o | diff -F ^file -U0 - ours.txt").success();
}

#[test]
fn asm_has_the_attributes_of_the_assembled_object() {
    require!("cc", "clang-22");
    let scratch = with_program();
    scratch.write(
        "a.c",
        r#"asm(".globl f; .hidden f; f: call g; .Lx: .section .rodata; .weak t; t: .long 0");
           void h(void) { asm("call inner"); }"#,
    );
    let output =
        scratch.shell("clang-22 --target=x86_64-linux -flto -c a.c && ./ours a.o").success();
    let lines: Vec<_> =
        output.lines().filter(|it| it.starts_with("symbol") || it.starts_with("asm")).collect();
    let expected = [
        "symbol f 11a0",
        "symbol g 1c00",
        "symbol h 19a0",
        "symbol inner 1c00",
        "symbol t 1b80",
        "asm-undefined g",
        "asm-undefined inner",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn bad_input_gives_null_and_a_message() {
    require!("cc", "llvm-as-22");
    let scratch = with_program();
    scratch.write(
        "bad.ll",
        "target triple = \"x86_64-linux\"\nmodule asm \"nop\"\nmodule asm \" .oops\"",
    );
    scratch.write("short.o", &std::fs::read(repository("examples/main.o")).unwrap()[..600]);
    scratch.shell("llvm-as-22 bad.ll").success();

    let output = scratch.shell("./ours bad.bc short.o bad.ll missing").success();

    let errors: Vec<_> = output.lines().filter_map(|line| line.strip_prefix("error ")).collect();
    assert!(errors[0].starts_with("bad.bc: file-scope asm:2:2: unknown directive"), "{output}");
    assert!(errors[1].starts_with("short.o: ") && errors[1].contains("truncated"), "{output}");
    assert_eq!(errors[2], "bad.ll: not bitcode, nor an object with bitcode in it");
    assert!(errors[3].starts_with("missing: No such file"), "{output}");
}
