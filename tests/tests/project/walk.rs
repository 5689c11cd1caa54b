//! Folders without a build description.

use asmlens_tests::require;

use crate::{CORRECT, FAULTY, lint, lint_as_built, project};

#[test]
fn a_walk_respects_gitignore_and_reports_in_order() {
    require!("cc");
    let scratch = project(&[
        (".gitignore", "out/\n"),
        ("out/generated.c", FAULTY),
        ("subprojects/theirs.c", FAULTY),
        ("z.c", FAULTY),
        ("lib/m.cpp", FAULTY),
        ("a.c", &format!("#include <lib/used.h>\n{CORRECT}")),
        ("include/lib/used.h", FAULTY),
        ("include/lib/unused.h", FAULTY),
        ("include/lib/private.h", &format!("#error not by itself\n{CORRECT}")),
        ("nasm.asm", "%define junk"),
    ]);
    let run = lint(&scratch, "--jobs 4");
    assert_eq!(
        run.places(),
        ["include/lib/unused.h:1", "include/lib/used.h:1", "lib/m.cpp:1", "z.c:1"]
    );
    run.says(1, "left out 4 files");
    assert_eq!(run.report, lint(&scratch, "--jobs 1").report);
}

#[test]
fn a_file_that_fails_does_not_stop_the_others() {
    require!("cc");
    let scratch = project(&[("a.c", "#include \"absent.h\""), ("b.c", FAULTY)]);
    let run = lint(&scratch, "a.c b.c none.c");
    assert_eq!(run.places(), ["b.c:1"]);
    run.says(2, "absent.h");
    run.says(2, "none.c: No such file");
    assert_eq!(run.report["failures"].as_array().unwrap().len(), 2);
}

#[test]
fn a_run_that_checks_nothing_is_no_pass() {
    require!("cc");
    lint(&project(&[("README", "")]), "").says(2, "nothing to check");
    let scratch = project(&[("a.c", "int x;"), ("empty.c", "")]);
    lint(&scratch, ".").says(2, "no asm was found in 2 files");
    lint(&scratch, "empty.c").says(0, "no asm was found in empty.c");
}

#[test]
fn each_port_is_checked_for_the_cpu_that_its_path_names() {
    require!("cc", "clang-22");
    let function = |text: &str| format!("void f(void) {{ __asm__ volatile(\"{text}\" :); }}");
    let scratch = project(&[
        ("aarch64/a.c", &function("mov x9, #1")),
        ("include/spin_riscv.h", &function("li t0, 1")),
        ("ppc64/a.c", &function("li 3, 1")),
        ("xtensa/a.c", &function("movi a3, 1")),
        ("x86/a.c", &function("pushl $1; popl %%ebx")),
        ("x86_64/a.c", &function("movq $1, %%r9")),
    ]);
    let run = lint_as_built(&scratch, "--select missing-clobber,invalid-asm --verbose");
    let ports = ["aarch64/a.c", "include/spin_riscv.h", "ppc64/a.c", "x86/a.c", "x86_64/a.c"];
    assert_eq!(run.findings(), ports.map(|file| format!("{file}:1 warning missing-clobber")));
    run.says(1, "left out xtensa/a.c: its path names another CPU, `xtensa`");
    assert_eq!(lint(&scratch, "").places(), ["x86_64/a.c:1"]);
}

#[test]
fn a_header_is_found_where_its_name_is_unique() {
    require!("cc");
    let scratch = project(&[
        ("lib/a.c", "#include <deep/only.h>\n#include <stddef.h>\n"),
        ("lib/headers/deep/only.h", FAULTY),
        ("compat/stddef.h", "#error not for this system"),
    ]);
    let run = lint(&scratch, "");
    assert_eq!((run.places(), run.status), (vec!["lib/headers/deep/only.h:1".into()], 1));
}
