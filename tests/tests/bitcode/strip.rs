//! `asmlens strip`, where it is not simply LLVM's pass.

use crate::llvm::{Bench, LINK, assert_same};

#[test]
fn a_name_that_asm_mentions_survives() {
    let Some(bench) = Bench::new() else { return };
    bench.write(
        "a.c",
        r#"static int by_file(void) { return 1; }
           static int by_function = 2, secret = 3;
           __attribute__((used)) static int marked;
           asm(".text\n entry: jmp by_file");
           int entry(void);
           void *volatile taken[] = {by_file, &by_function, &secret};
           int main(void) {
               int value;
               asm("movl by_function(%%rip), %0" : "=r"(value));
               return entry() + value - 3;
           }"#,
    );
    bench.run("clang-22 -emit-llvm -c a.c && $ASMLENS strip --mode names a.bc -o out.bc");
    let text = bench.text("out.bc");
    for name in ["@by_file(", "@by_function =", "@marked ="] {
        assert!(text.contains(name), "{name} is gone");
    }
    assert!(!bench.contains("out.bc", "secret"));
    bench.run("clang-22 out.bc && ./a.out");
}

#[test]
fn source_paths_are_gone_from_the_bytes() {
    let Some(bench) = Bench::new() else { return };
    bench.run("clang-22 -O2 -g -fdebug-compilation-dir=/private/folder -flto=thin -c features.c");
    bench.run("llvm-as-22 records.ll && $ASMLENS strip --mode debug records.bc -o records.bc");
    assert!(!bench.contains("records.bc", "secret"));
    assert!(bench.contains("features.o", "/private/folder"));
    bench.run("$ASMLENS strip --mode debug features.o -o out.o");
    assert!(!bench.contains("out.o", "/private/folder"));
    bench.assert_true_summary("out.o");
    // Constants and type names are packed in bits, so look at the records.
    assert!(
        !bench.run("llvm-bcanalyzer-22 -dump records.bc").contains(&format!("={}/", 2 * 424242))
    );
    bench.run("$ASMLENS strip --mode names features.o -o out.o");
    assert!(!bench.run("llvm-bcanalyzer-22 -dump out.o").contains("<STRUCT_NAME "));
}

#[test]
fn stripping_names_drops_the_summary_with_a_note() {
    let Some(bench) = Bench::new() else { return };
    bench.run("clang-22 -flto=thin -c features.c");
    let outcome = bench.shell("$ASMLENS strip --mode names features.o -o out.o");
    assert!(outcome.stderr.contains("note: the ThinLTO summary"), "{outcome:?}");
    assert!(!bench.run("llvm-dis-22 < out.o").contains("= gv:"));
    assert_eq!(bench.shell("$ASMLENS strip --mode debug features.o -o out.o").stderr, "");
}

/// LLVM 14 is the last whose pass does anything: later ones leave the records alone.
#[test]
fn declare_intrinsics_go_as_with_opt() {
    let Some(bench) = Bench::judged_by(14) else { return };
    for source in ["-O0 features.c", "-O2 features.c", "-O0 classes.cpp"] {
        bench.run(&format!("clang-14 -w -g -emit-llvm -c {source} -o in.bc"));
        assert!(bench.text("in.bc").contains("call void @llvm.dbg.declare"));
        bench.same_as_opt("in.bc", "strip --mode debug-declare", "-passes=strip-debug-declare");
    }
}

#[test]
fn declare_records_go_and_nothing_else() {
    let Some(bench) = Bench::new() else { return };
    bench.run("clang-22 -g -emit-llvm -c features.c -o in.bc");
    bench.run("$ASMLENS strip --mode debug-declare in.bc -o ours.bc");
    bench.run("opt-22 -S in.bc | grep -v '#dbg_declare' | opt-22 -o theirs.bc");
    assert_same(&bench.text("ours.bc"), &bench.text("theirs.bc"), "debug-declare");
    assert!(bench.contains("in.bc", "secret_local") && !bench.contains("ours.bc", "secret_local"));
}

#[test]
fn dead_variables_and_units_go_as_with_opt() {
    let Some(bench) = Bench::new() else { return };
    bench.run("llvm-as-22 dead_debug.ll -o in.bc");
    bench.same_as_opt("in.bc", "strip --mode dead-debug", "-passes=strip-dead-debug-info");
    assert!(bench.contains("ours.bc", "folded") && !bench.contains("ours.bc", "secret"));
}

#[test]
fn the_leader_of_a_coff_comdat_keeps_its_name() {
    let Some(bench) = Bench::new() else { return };
    let ir = r#"target triple = "x86_64-pc-windows-msvc"
        $leader = comdat any
        @leader = internal global i32 1, comdat
        @secret = internal global i32 2, comdat($leader)"#;
    bench.assemble("in", ir);
    bench.run("$ASMLENS strip in.bc -o out.bc && llc-22 -filetype=obj out.bc");
    assert!(!bench.contains("out.bc", "secret"));
}

/// An importing module loads single nodes through the index, which must follow the edit.
#[test]
fn thin_lto_imports_from_a_module_whose_metadata_has_moved() {
    let Some(bench) = Bench::new() else { return };
    bench.write("main.c", "int original(int); int main(void) { return original(0); }");
    bench.run("clang-22 -O2 -g -flto=thin -Dmain=other -c features.c && clang-22 -O2 -g -flto=thin -c main.c");
    bench.run("$ASMLENS strip --mode dead-debug features.o -o features.o");
    bench.run("$ASMLENS strip --mode debug-declare features.o -o features.o");
    bench.run(&format!("{LINK} -Wl,--save-temps main.o features.o && ./a.out"));
    assert!(bench.text("main.o.3.import.bc").contains("DISubprogram(name: \"original\""));
}
