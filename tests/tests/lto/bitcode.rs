//! The symbols of bitcode: the IR's as `llvm-nm` lists them, the asm's as the object has them.

use asmlens_tests::{Scratch, require};

use crate::{X86_64, items, json, nm_symbols, our_symbols, scratch_with};

fn compiled(source: &str, flags: &str) -> Scratch {
    let scratch = Scratch::default();
    scratch.write("a.c", source);
    scratch.shell(&format!("clang-22 {X86_64} {flags} -O1 -flto -c a.c")).success();
    scratch
}

#[test]
fn ir_globals_are_those_of_llvm_nm() {
    require!("clang-14", "clang-22", "llvm-nm-22");
    let scratch =
        scratch_with(&["tests/fixtures/symbols/linkage.c", "tests/fixtures/symbols/inline.cpp"]);
    // `llvm-nm` can read asm only for the CPUs that it was built with; there is none here.
    for target in
        ["x86_64-linux-gnu", "arm64-apple-macos11", "i686-windows-msvc", "s390x-linux-gnu"]
    {
        for (clang, source) in
            [("clang-14", "linkage.c"), ("clang-22", "linkage.c"), ("clang-22", "inline.cpp")]
        {
            let flags = "-w -flto=thin -fcommon -fms-extensions";
            scratch
                .shell(&format!("{clang} --target={target} {flags} -c {source} -o a.o"))
                .success();
            let expected = nm_symbols(&scratch, "llvm-nm-22 a.o");
            assert_eq!(our_symbols(&scratch, "a.o"), expected, "{clang}, {target}, {source}");
        }
    }
}

#[test]
fn asm_symbols_are_those_of_the_object() {
    require!("clang-22", "llvm-nm-22");
    let source = r#"
        void in_asm(void);
        extern int optional;
        int old(void) { return 1; }
        asm(".macro entry name; .globl \\name; \\name:\n.endm\n"
            "entry in_asm; jmp elsewhere; .Lprivate: local: call old\n"
            ".weak optional; .symver old, api@V1; .globl other; .set other, old\n"
            ".comm shared, 8; .section .rodata; table: .quad .Lprivate; .text");
        int f(int x) {
            in_asm();
            asm volatile(".pushsection .data; entry state; .long %c0; .popsection" : : "i"(3));
            asm volatile("call helper_%c1; add %0, %0" : "+r"(x) : "i"(8));
            return x + optional;
        }"#;
    let scratch = compiled(source, "-fno-pic");
    let object = nm_symbols(
        &scratch,
        &format!("clang-22 {X86_64} -fno-pic -c a.c -o b.o && llvm-nm-22 b.o"),
    );
    assert_eq!(our_symbols(&scratch, "a.o"), object);
}

#[test]
fn the_syntax_of_each_statement_is_its_own() {
    require!("clang-22");
    let source = r#"void f(void) { __asm { mov rax, rbx } asm("incl counted(%rip)"); }
                    void g(void) { asm("call rax"); }"#;
    assert_eq!(
        our_symbols(&compiled(source, "-fasm-blocks"), "a.o"),
        ["T f", "T g", "U counted", "U rax"]
    );

    let source = r#"void f(void) { asm("inc dword ptr [rip + counted]; call rax"); }"#;
    assert_eq!(our_symbols(&compiled(source, "-masm=intel"), "a.o"), ["T f", "U counted"]);
}

#[test]
fn no_piece_of_asm_spoils_the_next() {
    require!("clang-22");
    let source = r#"asm(".data; .intel_syntax; .end");
                    void f(void) { asm("label: call rax; .cfi_def_cfa_offset 8"); }"#;
    assert_eq!(our_symbols(&compiled(source, ""), "a.o"), ["T f", "U rax", "t label"]);
}

#[test]
fn a_name_that_a_register_is_pasted_into_is_not_guessed() {
    require!("clang-22");
    let scratch = compiled(r#"void f(void *p) { asm("call thunk_%V0" : : "r"(p)); }"#, "");
    let outcome = scratch.asmlens(&["symbols", "--format=nm", "a.o"]);
    assert!(outcome.stderr.contains("depends on an operand"), "{outcome:?}");
    assert_eq!(outcome.success(), "T f\n");
}

#[test]
fn the_asm_undefined_list_has_what_asm_needs_and_lacks() {
    require!("clang-22");
    let source = r#"
        __attribute__((used)) static int own;
        asm("1: here: call here; call outside; jmp 1b");
        void f(void) { asm("incl own(%rip); call here"); }"#;
    let output = json(&compiled(source, ""), &["symbols", "a.o"]);
    assert_eq!(items(&output["modules"][0]["asm_undefined"]), ["outside", "own"]);
}

#[test]
fn objective_c_classes_have_symbols() {
    require!("clang-22", "llvm-dis-22", "llvm-as-22");
    let scratch = scratch_with(&["tests/fixtures/symbols/classes.m"]);
    // clang says the same again in file-scope asm. The data alone must be enough.
    let build = "clang-22 --target=i386-apple-macos10.6 -w -flto -c classes.m &&
        llvm-dis-22 classes.o -o - | grep -v '^module asm' | llvm-as-22 -o data.bc";
    scratch.shell(build).success();
    for file in ["classes.o", "data.bc"] {
        let mut rows = our_symbols(&scratch, file);
        rows.retain(|row| row.contains(".objc_class_name_"));
        let rows: Vec<_> = rows.iter().map(|row| row.replace(".objc_class_name_", "")).collect();
        assert_eq!(rows, ["A Square", "U Brush", "U Canvas", "U Shape"], "{file}");
    }
}

#[test]
fn any_name_in_asm_for_another_cpu_counts_as_a_use() {
    require!("clang-22");
    let scratch = compiled(r#"void f(void) { asm("call helper"); }"#, "--target=sparc64-linux-gnu");
    let outcome = scratch.asmlens(&["symbols", "a.o"]);
    assert!(outcome.status == 0 && outcome.stdout.contains("helper"), "{outcome:?}");
}

#[test]
fn the_table_shows_every_attribute() {
    require!("clang-22");
    let source = r#"
        int common; _Alignas(16) const char text[] = "a";
        __attribute__((weak, visibility("hidden"))) void hook(void) { asm("call log"); }
        void other(void) __attribute__((alias("hook")));
        asm(".data; .protected slot; .globl slot; slot: .quad common");"#;
    insta::assert_snapshot!(compiled(source, "-fcommon -w").asmlens(&["symbols", "a.o"]).success());
}
