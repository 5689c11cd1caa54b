//! `asmlens protect`, judged by links.

use crate::llvm::{Bench, LINK};
use asmlens_bitcode::{BitcodeFile, Edits};

const CALLER: &str = r#"
    int main(void) {
        int value;
        asm volatile("call answer" : "=a"(value) : : "rcx", "rdx", "rsi", "rdi", "memory");
        return value - 42;
    }"#;

#[test]
fn a_function_that_only_asm_names_links_afterwards() {
    let Some(bench) = Bench::new() else { return };
    bench.write("main.c", CALLER);
    bench.write("answer.c", "int answer(void) { return 42; } int unused(void) { return 0; }");
    for compile in ["clang-22 -flto", "clang-22 -flto=thin", "clang-14 -flto=thin"] {
        bench.run(&format!("{compile} -O2 -mno-red-zone -c main.c answer.c"));
        // The failed link leaves the cache warm with code that lacks the function.
        let link = format!("{LINK} -Wl,--thinlto-cache-dir=cache main.o answer.o");
        assert!(bench.shell(&link).stderr.contains("undefined symbol: answer"));
        bench.run("$ASMLENS protect main.o answer.o -o .");
        assert_eq!(bench.compiler_used("answer.o"), ["answer"]);
        assert_eq!(bench.compiler_used("main.o"), [""; 0]);
        bench.run(&format!("{link} && ./a.out && {link} && ./a.out"));
    }
}

#[test]
fn an_ifunc_is_protected_although_the_list_cannot_hold_it() {
    let Some(bench) = Bench::new() else { return };
    let source = r#"static int chosen(void) { return 42; }
        static void *choose(void) { return chosen; }
        int answer(void) __attribute__((ifunc("choose")));"#;
    bench.write("main.c", CALLER);
    bench.write("answer.c", source);
    for kind in ["full", "thin"] {
        bench.run(&format!("clang-22 -flto={kind} -mno-red-zone -c main.c answer.c"));
        bench.run("$ASMLENS protect main.o answer.o -o a && $ASMLENS protect a/*.o -o b");
        bench.run(&format!("cmp a/answer.o b/answer.o && {LINK} -O2 a/*.o && ./a.out"));
    }
    bench.assemble("static", "module asm \"call f\"\n@f = internal ifunc void(), ptr @r\ndefine ptr @r() { ret ptr null }");
    let outcome = bench.shell("$ASMLENS protect static.bc -o out.bc");
    assert!(outcome.status == 2 && outcome.stderr.contains("static ifunc"), "{outcome:?}");
}

#[test]
fn a_static_is_not_renamed_or_imported_from_under_its_asm() {
    let Some(bench) = Bench::new() else { return };
    bench.write(
        "counter.c",
        r#"static int counter;
           void add(int amount) { counter += amount; }
           int get(void) { int n; asm volatile("movl counter(%%rip), %0" : "=r"(n) : : "memory"); return n; }"#,
    );
    bench.write(
        "main.c",
        "void add(int); int get(void); int main(void) { add(5); return get() - 5; }",
    );
    for clang in ["clang-22", "clang-14"] {
        bench.run(&format!("{clang} -O2 -flto=thin -c main.c counter.c"));
        let link = format!("{LINK} -O2 -Wl,--thinlto-cache-dir=cache main.o counter.o");
        assert!(bench.shell(&link).stderr.contains("undefined symbol: counter"));
        bench.run(&format!("$ASMLENS protect counter.o -o counter.o && {link} && ./a.out"));
    }
}

#[test]
fn asm_goto_is_not_imported_away_from_a_static_that_is_marked_used() {
    let Some(bench) = Bench::new() else { return };
    let source = r#"__attribute__((used)) static int flag = 1;
        int get(void) { asm goto("cmpl $0, flag(%%rip); jne %l0" :::: set); return 1; set: return 0; }"#;
    bench.write("flag.c", source);
    bench.write("main.c", "int get(void); int main(void) { return get(); }");
    bench.run("clang-22 -O2 -flto=thin -c main.c flag.c");
    let link = format!("{LINK} -O2 main.o flag.o");
    assert!(bench.shell(&link).stderr.contains("undefined symbol: flag"));
    bench.run(&format!("$ASMLENS protect flag.o -o flag.o && {link} && ./a.out"));
}

#[test]
fn the_list_is_merged_and_a_second_run_changes_nothing() {
    let Some(bench) = Bench::new() else { return };
    let ir = r#"module asm ".quad old, new, declared, .Lhidden"
        @old = global i32 0
        @new = internal global i32 0
        @hidden = private global i32 0
        @declared = external global i32
        @other = global i32 0
        @llvm.used = appending global [1 x ptr] [ptr @old], section "llvm.metadata"
        @llvm.compiler.used = appending global [1 x ptr] [ptr @old], section "llvm.metadata""#;
    bench.assemble("in", ir);
    bench.run("$ASMLENS protect in.bc -o once.bc && $ASMLENS protect once.bc -o twice.bc");
    assert_eq!(bench.compiler_used("once.bc"), ["hidden", "new", "old"]);
    assert!(bench.text("once.bc").contains("@llvm.used = appending global [1 x ptr] [ptr @old]"));
    bench.assert_true_summary("once.bc");
    assert!(bench.read("once.bc") == bench.read("twice.bc"));
}

#[test]
fn a_static_answers_only_to_its_own_module() {
    let Some(bench) = Bench::new() else { return };
    bench.assemble("a", "module asm \".quad x, y\"\n@x = internal global i32 0");
    bench.assemble("b", "@x = global i32 0\n@y = internal global i32 0");
    bench.run("$ASMLENS protect a.bc b.bc -o out");
    assert_eq!(bench.compiler_used("out/a.bc"), ["x"]);
    assert!(bench.read("out/b.bc") == bench.read("b.bc"));

    // Only full LTO puts the two `x` in one module.
    assert_eq!(bench.shell("$ASMLENS protect a.bc b.bc -o out").stderr, "");
    let merged =
        bench.shell("llvm-as-22 a.ll && llvm-as-22 b.ll && $ASMLENS protect a.bc b.bc -o out");
    assert!(merged.stderr.starts_with("warning: a.bc: asm names the static `x`"), "{merged:?}");
}

#[test]
fn asm_uses_the_linkers_names() {
    let Some(bench) = Bench::new() else { return };
    let ir = r#"target triple = "x86_64-apple-macosx11"
        module asm ".quad _plain, verbatim, bare"
        @plain = global i32 0
        @"\01verbatim" = global i32 0
        @bare = global i32 0"#;
    bench.assemble("in", ir);
    bench.run("$ASMLENS protect in.bc -o out.bc");
    assert_eq!(bench.compiler_used("out.bc"), ["\\01verbatim", "plain"]);
}

#[test]
fn a_module_without_constants_or_variables_gets_both() {
    let Some(bench) = Bench::new() else { return };
    bench.assemble("in", "module asm \"call f\"\ndefine internal void @f() { ret void }");
    bench.run("$ASMLENS protect in.bc -o out.bc");
    assert_eq!(bench.compiler_used("out.bc"), ["f"]);
    bench.assert_true_summary("out.bc");
}

#[test]
fn asm_can_be_replaced_or_added_and_the_hash_follows() {
    let Some(bench) = Bench::new() else { return };
    for (asm, index, expected) in [
        ("module asm \"nop\"", 0, "module asm \"ud2\"\n\n"),
        ("module asm \"nop\"", 1, "module asm \"nop\"\nmodule asm \"ud2\"\n"),
        ("", 0, "module asm \"ud2\"\n"),
    ] {
        bench.assemble("in", &format!("{asm}\ndefine void @f() {{ ret void }}"));
        let bytes = bench.read("in.bc");
        let (file, mut edits) = (BitcodeFile::parse(&bytes).unwrap(), Edits::default());
        edits.replace_asm(index, "ud2\n").forbid_import(file.modules[0].find_global(b"f").unwrap());
        let out = file.write(&[edits]).unwrap();
        let module = &BitcodeFile::parse(&out).unwrap().modules[0];
        assert!(module.hash.is_some() && module.hash != file.modules[0].hash);
        assert!(module.summary().unwrap()[0].not_eligible_to_import);
        bench.write("out.bc", &out);
        assert!(bench.text("out.bc").contains(&format!("\n\n{expected}")), "{asm} at {index}");
    }
}
