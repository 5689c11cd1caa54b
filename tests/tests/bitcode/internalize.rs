//! `asmlens internalize`, where asm or other modules make it differ from LLVM's pass.

use crate::llvm::{Bench, LINK};

fn visible(bench: &Bench, file: &str) -> String {
    bench.run(&format!("llvm-nm-22 --defined-only --extern-only -j {file}")).replace('\n', " ")
}

#[test]
fn what_another_module_needs_stays_visible() {
    let Some(bench) = Bench::new() else { return };
    bench.write("shared.h", "inline int &count() { static int n; return n; }\nvoid called();");
    bench.write(
        "main.cpp",
        r#"#include "shared.h"
           int own = 2;
           __attribute__((weak)) int overridden() { return 100; }
           int main() {
               int a, b;
               called();
               asm("movl own(%%rip), %0; movl theirs(%%rip), %1" : "=r"(a), "=r"(b));
               return count() + a + b + overridden() - 10;
           }"#,
    );
    bench.write(
        "library.cpp",
        r#"#include "shared.h"
           int theirs = 3, unused;
           int overridden() { return 4; }
           void called() { count()++; }"#,
    );
    for kind in ["full", "thin"] {
        bench.run(&format!("clang-22 -O2 -flto={kind} -c main.cpp library.cpp"));
        bench.run("$ASMLENS internalize main.o library.o --keep main -o out");
        assert_eq!(visible(&bench, "out/main.o"), "_Z10overriddenv _ZZ5countvE1n main ");
        let expected = "_Z10overriddenv _Z6calledv _ZZ5countvE1n theirs ";
        assert_eq!(visible(&bench, "out/library.o"), expected);
        assert_eq!(bench.compiler_used("out/main.o"), ["own"]);
        assert_eq!(bench.compiler_used("out/library.o"), ["theirs"]);
        bench.run(&format!("{LINK} -O2 out/main.o out/library.o && ./a.out"));
    }
    bench.assert_true_summary("out/main.o");
}

#[test]
fn used_members_and_their_comdats_stay() {
    let Some(bench) = Bench::new() else { return };
    let ir = r#"$pair = comdat any
        @pair = linkonce_odr global i32 0, comdat
        @used = linkonce_odr global i32 0, comdat($pair)
        @compiler_used = global i32 0
        define ptr @memcpy(ptr %to, ptr %from, i64 %size) { ret ptr %to }
        @llvm.used = appending global [1 x ptr] [ptr @used], section "llvm.metadata"
        @llvm.compiler.used = appending global [1 x ptr] [ptr @compiler_used], section "llvm.metadata""#;
    bench.assemble("in", ir);
    bench.run("$ASMLENS internalize in.bc -o out.bc");
    assert_eq!(visible(&bench, "out.bc"), "memcpy pair used ");
    bench.assert_true_summary("out.bc");
}

#[test]
fn a_versioned_symbol_is_still_exported() {
    let Some(bench) = Bench::new() else { return };
    bench.write("a.c", "int old_api(void) { return 1; } asm(\".symver old_api, api@V1\");");
    bench.write("versions", "V1 { global: api; local: *; };");
    bench.run("clang-22 -O2 -fPIC -flto -c a.c && $ASMLENS internalize a.o --keep api -o a.o");
    bench.run(&format!("{LINK} -shared -Wl,--version-script=versions a.o -o a.so"));
    assert!(bench.run("llvm-nm-22 -D a.so").contains(" T api@V1"));
}

#[test]
fn a_resolver_that_becomes_internal_stays_alive() {
    let Some(bench) = Bench::new() else { return };
    bench.write(
        "a.c",
        "void *choose(void) { return 0; } void f(void) __attribute__((ifunc(\"choose\")));",
    );
    bench.run("clang-14 -fPIC -flto=thin -c a.c && $ASMLENS internalize a.o -o a.o");
    bench.run(&format!("{LINK} -shared a.o -o a.so"));
    assert_eq!(visible(&bench, "-D a.so"), "f ");
}

#[test]
fn control_flow_integrity_still_finds_its_functions() {
    let Some(bench) = Bench::new() else { return };
    bench.write(
        "a.c",
        "int f(void) { return 0; } int (*volatile p)(void) = f; int main(void) { return p(); }",
    );
    let flags = "-O2 -flto=thin -fsanitize=cfi -fno-sanitize-ignorelist -fvisibility=hidden";
    bench.run(&format!("clang-22 {flags} -c a.c && $ASMLENS internalize a.o --keep main -o a.o"));
    bench.run(&format!("{LINK} a.o && ./a.out"));
}

#[test]
fn kept_names_are_the_linkers() {
    let Some(bench) = Bench::new() else { return };
    bench.write("a.c", "int one, two; int __stdcall three(int x) { return x; }");
    bench.run("clang-22 --target=i686-pc-windows-msvc -flto -c a.c -o in.bc");
    let outcome =
        bench.shell("$ASMLENS internalize in.bc --keep _one --keep two --keep _three@4 -o out.bc");
    assert_eq!(visible(&bench, "out.bc"), "_one _three@4 ");
    assert!(outcome.stderr.contains("`two` is to be kept, but no input has it"), "{outcome:?}");
    assert!(outcome.stderr.contains("the linker calls it `_two`"));
}

#[test]
fn keep_files_may_come_from_any_editor() {
    let Some(bench) = Bench::new() else { return };
    bench.assemble("in", "@a = global i8 0\n@\"b c\" = global i8 0\n@d = global i8 0");
    for list in [&b"a\nb c\n"[..], b"\xef\xbb\xbfa \t\r\n\r\n# d caf\xe9\r\n\x0c b c", b"a\rb c\r"]
    {
        bench.write("list", list);
        assert_eq!(bench.shell("$ASMLENS internalize in.bc --keep-file list -o out.bc").stderr, "");
        assert_eq!(visible(&bench, "out.bc"), "a b c ");
    }
    bench.write("list", b"\xff\xfea\0");
    let outcome = bench.shell("$ASMLENS internalize in.bc --keep-file list -o out.bc");
    assert!(outcome.status == 2 && outcome.stderr.contains("UTF-16"), "{outcome:?}");
}

#[test]
fn what_the_linker_gathers_or_code_generation_calls_stays() {
    let Some(bench) = Bench::new() else { return };
    bench.write(
        "a.c",
        r#"int entry __attribute__((section("table"))) = 1;
           extern int __start_table[], __stop_table[];
           volatile int divisions;
           __int128 __divti3(__int128 a, __int128 b) { return ++divisions; }
           volatile __int128 big = (__int128)1 << 100;
           int main(void) { big /= big; return __stop_table - __start_table + divisions - 2; }"#,
    );
    bench.run("clang-22 -O2 -flto -c a.c && $ASMLENS internalize a.o --keep main -o a.o");
    bench.run(&format!("{LINK} -O2 a.o && ./a.out"));
}

/// LLVM's table also has C functions that it only recognises, and never emits a call to.
#[test]
fn each_runtime_routine_of_llvm_stays() {
    let Some(bench) = Bench::new() else { return };
    let table = bench.run("cat $(llvm-config-22 --includedir)/llvm/IR/RuntimeLibcalls.inc");
    let (_, names) = table.split_once("RuntimeLibcallImplNameTableStorage[] =").unwrap();
    let names =
        names.lines().skip(2).map_while(|it| it.trim().strip_prefix('"')?.strip_suffix("\\0\""));
    let names: std::collections::BTreeSet<_> = names.collect();
    assert!(names.len() > 2000);
    bench.assemble(
        "in",
        &names.iter().map(|name| format!("@\"{name}\" = global i8 0\n")).collect::<String>(),
    );
    bench.run("$ASMLENS internalize in.bc -o out.bc");
    let hidden = bench.run("llvm-nm-22 out.bc | sed -n 's/.* d //p'");
    insta::assert_snapshot!(hidden.replace('\n', " "));
}

#[test]
fn a_name_that_a_register_is_pasted_into_stays() {
    let Some(bench) = Bench::new() else { return };
    bench.write("a.c", r#"void f(long x) { asm("call thunk_%V0" : : "d"(x)); }"#);
    bench.write("b.c", "void thunk_rdx(void) {} void other(void) {}");
    bench.run("clang-22 --target=x86_64-linux-gnu -flto -c a.c b.c");
    bench.shell("$ASMLENS internalize a.o b.o --keep f -o out").success();
    assert_eq!(visible(&bench, "out/b.o"), "thunk_rdx ");
    assert_eq!(bench.compiler_used("out/b.o"), ["thunk_rdx"]);
}
