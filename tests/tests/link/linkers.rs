//! Other linkers, other targets, and linkers that are run without a driver.

use asmlens_tests::{Scratch, require};

use crate::{OBJECTS, compiled, repairs};

#[test]
fn gnu_ld_and_gold() {
    require!("gcc", "clang-22", "ld.gold", "lto-dump");
    for (compiler, expected) in
        [("gcc -flto", "keep,native"), ("clang-22 -flto=thin", "keep,rewrite")]
    {
        let scratch = compiled(compiler);
        for linker in ["bfd", "gold"] {
            let link = format!(
                "$ASMLENS link --report report.json -- {compiler} -fuse-ld={linker} {OBJECTS} -o prog"
            );
            assert_eq!(scratch.shell(&format!("{link} && ./prog")).success(), "42\n");
            assert_eq!(repairs(&scratch), expected);
        }
    }
}

#[test]
fn lld_by_itself_with_a_script_and_lazy_objects() {
    require!("clang-22", "ld.lld-22");
    let scratch = compiled("clang-22 -flto");
    scratch.write(
        "start.c",
        r#"int answer(void), twice(void);
        void begin(void) { __asm__ volatile("syscall" :: "a"(60), "D"(answer() + twice() + twice())); }"#,
    );
    scratch.write("twice.c", r#"int twice(void) { __asm__("again: nop"); return 1; }"#);
    scratch.write("list.ld", "ENTRY(begin) INPUT(entry.o)");
    scratch.shell("clang-22 -O2 -flto -c start.c twice.c").success();
    let link = "ld.lld-22 list.ld start.o twice.o --start-lib work.o count.o --end-lib -o prog";
    let ran = scratch.shell(&format!("$ASMLENS link --report report.json -- {link} && ./prog"));
    assert_eq!((ran.status, &*repairs(&scratch)), (44, "keep,rewrite,native"), "{ran:?}");
}

#[test]
fn an_extracted_member_stays_out_of_the_exports() {
    require!("gcc", "gcc-ar", "nm", "lto-dump");
    let scratch = compiled("gcc -flto -fPIC");
    let link = "gcc -shared -flto entry.o work.o libpart.a -Wl,--exclude-libs,libpart.a -o lib.so";
    let list = scratch
        .shell(&format!("gcc-ar rcs libpart.a count.o && $ASMLENS link -- {link} && nm -Dj lib.so"))
        .success();
    assert!(list.contains("answer") && !list.contains("peek"), "{list}");
}

#[test]
fn mach_o_keeps_what_only_asm_names() {
    require!("clang-22", "ld64.lld-22", "llvm-nm-22", "llvm-ar-22");
    for (cpu, jump, lto) in [("arm64", "b", "full"), ("x86_64", "jmp", "thin")] {
        let scratch = Scratch::default();
        scratch.write(
            "main.c",
            "int entry(void), twice(void);\nint main(void) { return entry() + twice() + twice(); }",
        );
        scratch.write(
            "entry.c",
            format!(r#"__attribute__((naked)) int entry(void) {{ __asm__("{jump} _work"); }}"#),
        );
        scratch.write("work.c", "int work(void) { return 42; }");
        scratch.write("twice.c", r#"int twice(void) { __asm__("Lagain: nop"); return 1; }"#);
        scratch.write("files", "main.o\nentry.o\n");
        let compile = format!("clang-22 --target={cpu}-apple-macos11 -O2 -flto={lto} -c *.c");
        scratch
            .shell(&format!("{compile} && llvm-ar-22 --format=darwin rcs libpart.a work.o twice.o"))
            .success();
        let link = format!(
            "ld64.lld-22 -arch {cpu} -platform_version macos 11 11 -filelist files -force_load libpart.a \
            -undefined dynamic_lookup -o prog && llvm-nm-22 prog"
        );
        assert!(!scratch.shell(&link).stdout.contains("T _work"));
        let symbols = scratch.shell(&format!("$ASMLENS link -- {link}")).success();
        assert!(symbols.contains("T _work"), "{symbols}");
    }
}

#[test]
fn other_cpus() {
    require!("clang-22", "ld.lld-22", "llvm-nm-22");
    for (target, jump) in
        [("aarch64-linux-gnu", "b"), ("thumbv7em-none-eabi", "b"), ("riscv64-linux-gnu", "tail")]
    {
        let scratch = Scratch::default();
        scratch.write(
            "start.c",
            format!(r#"__attribute__((naked)) void _start(void) {{ __asm__("{jump} work"); }}"#),
        );
        scratch.write("work.c", "void twice(void);\nvoid work(void) { twice(); twice(); }");
        scratch.write("twice.c", r#"void twice(void) { __asm__("again: nop"); }"#);
        let link = format!(
            "clang-22 --target={target} -O2 -flto -fuse-ld=lld-22 -nostdlib -static *.c -o prog"
        );
        let symbols = scratch
            .shell(&format!("$ASMLENS link --report report.json -- {link} && llvm-nm-22 prog"))
            .success();
        assert!(symbols.contains("T work"), "{symbols}");
        assert_eq!(repairs(&scratch), "keep,native");
    }
}
