//! Other linkers, other targets, and linkers that are run without a driver.

use asmlens_tests::{Scratch, require};

use crate::{OBJECTS, compiled, repairs, report};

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
    require!("gcc", "gcc-ar", "nm", "ld.gold", "mold");
    let scratch = compiled("gcc -flto -fPIC");
    let link = "gcc -shared -flto entry.o work.o libpart.a -Wl,--exclude-libs,libpart.a -o lib.so";
    let list = scratch
        .shell(&format!("gcc-ar rcs libpart.a count.o && $ASMLENS link -- {link} && nm -Dj lib.so"))
        .success();
    assert!(list.contains("answer") && !list.contains("peek"), "{list}");

    scratch.write("peek.c", r#"__asm__(".globl peek\npeek: ret");"#);
    scratch.shell("gcc -flto -c peek.c && rm libpart.a && gcc-ar rcs libpart.a peek.o").success();
    for linker in ["bfd", "gold", "mold"] {
        let list =
            scratch.shell(&format!("$ASMLENS link -- {link} -fuse-ld={linker} && nm -Dj lib.so"));
        assert!(list.stdout.contains("answer") && !list.stdout.contains("peek"), "{list:?}");
    }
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
        assert!(report(&scratch)["fallback"].is_null(), "{target}");
    }
}

#[test]
fn windows_linkers_keep_what_only_asm_names() {
    require!("clang-22", "ld.lld-22", "lld-link-22", "x86_64-w64-mingw32-gcc");
    let scratch = Scratch::default();
    scratch.write("start.c", r#"__attribute__((naked)) void start(void) { __asm__("jmp work"); }"#);
    scratch.write(
        "work.c",
        r#"extern char resume[]; void *work(void) { __asm__("resume:"); return resume; }"#,
    );
    scratch.write("plain.c", "int work(void) { return 42; }");
    for (compiler, linker) in [
        (
            "clang-22 --target=x86_64-windows-msvc",
            "lld-link-22 /entry:start /subsystem:console /out:p.exe",
        ),
        (
            "clang-22 --target=x86_64-w64-mingw32",
            "$CC -fuse-ld=lld-22 -nostdlib -Wl,-e,start -o p.exe",
        ),
        ("x86_64-w64-mingw32-gcc", "$CC -nostdlib -Wl,-e,start -o p.exe"),
    ] {
        let shell = |line: &str| scratch.shell(&format!("CC='{compiler} -O2 -flto'; {line}"));
        shell("$CC -c *.c").success();
        for objects in ["start.o plain.o", "start.o work.o"] {
            assert_ne!(shell(&format!("{linker} {objects}")).status, 0, "{linker}");
            shell(&format!("$ASMLENS link --report report.json -- {linker} {objects}")).success();
            assert!(report(&scratch)["fallback"].is_null(), "{linker} {objects}");
        }
    }
}

#[test]
fn a_literal_pool_stays_in_reach() {
    require!("arm-linux-gnueabihf-gcc");
    let scratch = Scratch::default();
    let function = |name| format!("void {name}(void) {{ {} }}", "sink += 3;".repeat(400));
    scratch.write(
        "load.c",
        r#"__attribute__((naked)) void load(void) { __asm__("ldr r0, =0x12345679; bx lr"); }"#,
    );
    scratch.write("work.c", format!("volatile int sink; {} {}", function("a"), function("b")));
    let cc = "arm-linux-gnueabihf-gcc -O2 -mthumb -fPIC -flto";
    scratch.shell(&format!("{cc} -c *.c")).success();
    assert_ne!(scratch.shell(&format!("{cc} -shared load.o work.o")).status, 0);
    scratch
        .shell(&format!("$ASMLENS link --report report.json -- {cc} -shared load.o work.o"))
        .success();
    assert_eq!(report(&scratch)["hazards"][0]["kind"], "literal-pool");
}

#[test]
fn keeping_a_symbol_changes_no_property_of_the_output() {
    require!("gcc", "clang-22", "ld.lld-22", "readelf");
    for compiler in ["gcc", "clang-22 -fuse-ld=lld-22"] {
        let cc = format!("{compiler} -flto -fPIC -fcf-protection");
        let scratch = compiled(&cc);
        let link = format!("$ASMLENS link -- {cc} -shared -nostdlib entry.o work.o -o lib.so");
        let linked = scratch.shell(&format!("{link} && readelf -nlW lib.so"));
        let stack = linked.stdout.lines().find(|line| line.contains("GNU_STACK")).unwrap();
        assert_eq!(linked.stderr, "asmlens: keep work\n");
        assert!(
            linked.stdout.contains("feature: IBT, SHSTK\n") && stack.contains(" RW "),
            "{linked:?}"
        );
    }
}

#[test]
fn firmware_keeps_its_own_memcpy() {
    require!("gcc", "ld.gold", "mold");
    let scratch = Scratch::default();
    scratch.write(
        "copy.c",
        "void *memcpy(void *to, const void *from, unsigned long n) { return to; }",
    );
    let start = "struct { char bytes[40000]; } *volatile from, *volatile to; void _start(void) { *to = *from; }";
    scratch.write("start.c", start);
    let link = "gcc -O2 -flto -ffreestanding -nostdlib -static start.c copy.c";
    assert_ne!(scratch.shell(link).status, 0);
    for linker in ["bfd", "gold", "mold"] {
        let linked = scratch.shell(&format!("$ASMLENS link -- {link} -fuse-ld={linker}"));
        assert_eq!((linked.status, &*linked.stderr), (0, "asmlens: keep memcpy\n"));
    }
}
