//! The short cuts that keep the analysis of a large link linear lose no hazard.

use asmlens_tests::{Scratch, require};

use crate::report;

/// The inputs that have a hazard of this kind under ThinLTO, in a library of these C++ files.
fn inputs_with(kind: &str, files: &[String]) -> Vec<String> {
    let scratch = Scratch::default();
    for (number, text) in files.iter().enumerate() {
        scratch.write(format!("{number}.cpp"), text);
    }
    scratch.shell("clang-22 -O2 -fPIC -flto=thin -c *.cpp").success();
    scratch.shell("$ASMLENS link --check --report report.json -- clang-22 -flto=thin -shared *.o");
    let report = report(&scratch);
    let hazards = report["hazards"].as_array().unwrap().iter().filter(|it| it["kind"] == kind);
    let mut inputs: Vec<_> = hazards.map(|it| it["input"].as_str().unwrap().to_owned()).collect();
    inputs.dedup();
    inputs
}

#[test]
fn each_copy_of_an_inline_function_is_judged_by_its_own_file() {
    require!("clang-22");
    let copy = |number: usize, label: &str| {
        format!(
            r#"asm("{label}"); inline void f() {{ asm(".long near"); }} void (*p{number})() = f;"#
        )
    };
    let caller = "void f(); void g() { f(); }".into();
    let files = [copy(0, ""), copy(1, "near: ret"), copy(2, ""), copy(3, "near: ret"), caller];
    // LLVM itself keeps at home the copies beside a local label. The others may be taken to it.
    assert_eq!(inputs_with("lost-on-import", &files), ["0.o", "2.o"]);
}

#[test]
fn one_odd_importer_is_found_among_many_alike() {
    require!("clang-22");
    let mut files = vec![r#"void f() { asm(".long far"); }"#.to_owned()];
    files.extend((1..6).map(|number| format!("void f(); void g{number}() {{ f(); }}")));
    assert!(inputs_with("lost-on-import", &files).is_empty());
    files[5] += r#"asm("far: ret");"#;
    assert_eq!(inputs_with("lost-on-import", &files), ["0.o"]);
}

#[test]
fn lto_dump_runs_a_bounded_number_of_times_for_each_object() {
    require!("gcc", "lto-dump");
    let scratch = Scratch::default();
    let each = |line: fn(usize) -> String| (0..40).map(line).collect::<String>();
    scratch.write(
        "a.c",
        each(|n| {
            format!("__attribute__((naked, used)) void f{n}(void) {{ asm(\"jmp g{n}\"); }}\n")
        }),
    );
    scratch.write("b.c", each(|n| format!("void g{n}(void) {{}}\n")));
    scratch.write("bin/lto-dump", "#!/bin/sh\necho >> \"$0.runs\"\nexec /usr/bin/lto-dump \"$@\"");
    let check = "PATH=$PWD/bin:$PATH $ASMLENS link --check -- gcc -flto a.o b.o";
    let checked = scratch.shell(&format!("chmod +x bin/*; gcc -O2 -flto -c a.c b.c; {check}"));
    assert_eq!(checked.stdout.matches("repair: keep").count(), 40, "{checked:?}");
    assert!(scratch.read("bin/lto-dump.runs").len() <= 10);
}
