//! Where the output goes, and that a failure leaves none.

use crate::llvm::Bench;

#[test]
fn faulty_asm_stops_whatever_depends_on_it() {
    let Some(bench) = Bench::new() else { return };
    bench.assemble("good", "@x = global i32 0");
    bench.write("bad.ll", "module asm \".nonsense x\"");
    bench.run("llvm-as-22 bad.ll");
    for command in
        ["protect good.bc", "internalize good.bc", "strip --mode names", "strip --mode all"]
    {
        let outcome = bench.shell(&format!("$ASMLENS {command} bad.bc -o out"));
        assert_eq!(outcome.status, 1, "{command}: {outcome:?}");
        assert!(
            outcome.stderr.contains(".nonsense") && outcome.stderr.contains("nothing was written")
        );
        assert!(!bench.path("out").exists());
    }
    bench.run("$ASMLENS strip --mode debug bad.bc -o out");
}

#[test]
fn every_name_in_asm_for_another_cpu_is_protected() {
    let Some(bench) = Bench::new() else { return };
    let globals = "@named = internal global i32 0\n@other = internal global i32 0";
    let asm = "module asm \"sethi %hi(named), %g1\"";
    bench.assemble("asm", &format!("target triple = \"sparc64-linux-gnu\"\n{asm}\n{globals}"));
    let text = bench.run("$ASMLENS protect asm.bc -o out.bc && llvm-dis-22 out.bc -o -");
    let kept = text.lines().find(|line| line.starts_with("@llvm.")).unwrap();
    assert!(kept.contains("@named") && !kept.contains("@other"), "{kept}");
}

#[test]
fn one_bad_file_leaves_every_output_as_it_was() {
    let Some(bench) = Bench::new() else { return };
    bench.assemble("a", "@a = global i32 0");
    bench.assemble("b", "@b = global i32 0");
    bench.write("out/a.bc", "old");
    bench.write("out/b.bc/in the way", "");
    bench.write("cut.bc", &bench.read("b.bc")[..200]);
    for second in ["b.bc", "cut.bc", "missing.bc", "features.c", "./a.bc"] {
        let outcome = bench.shell(&format!("$ASMLENS internalize a.bc {second} -o out"));
        assert!(outcome.status == 2 && outcome.stderr.contains(second), "{outcome:?}");
        assert_eq!(bench.read("out/a.bc"), b"old");
        assert_eq!(bench.run("ls -A out"), "a.bc\nb.bc\n");
    }
}

#[test]
fn pipes_odd_paths_and_the_input_itself_all_work() {
    let Some(bench) = Bench::new() else { return };
    bench.run("llvm-as-22 records.ll && $ASMLENS strip records.bc -o expected.bc");
    bench.run("$ASMLENS strip - -o - < records.bc | cmp - expected.bc");
    bench.run("cp records.bc './-é a.bc' && $ASMLENS strip -o 'new folder/' -- '-é a.bc'");
    bench.run("cmp 'new folder/-é a.bc' expected.bc");
    bench.run("$ASMLENS strip records.bc -o records.bc && cmp records.bc expected.bc");
}

#[test]
fn strip_takes_several_files() {
    let Some(bench) = Bench::new() else { return };
    for name in ["a", "b"] {
        bench.assemble(name, &format!("@{name} = global ptr @own\n@own = internal global i32 0"));
    }
    bench.run("$ASMLENS strip a.bc b.bc -o out && $ASMLENS strip b.bc -o alone.bc");
    bench.run("cmp out/b.bc alone.bc && ! cmp -s out/a.bc a.bc");
}
