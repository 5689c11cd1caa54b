//! Compilers, targets and the flags that matter to asm.

use asmlens_tests::require;

use crate::{CORRECT, FAULTY, Run, lint, project};

#[test]
fn flags_count_beside_a_preprocessed_file() {
    let statement =
        |text: &str| project(&[("a.i", &format!("void f(void) {{ asm volatile({text}); }}"))]);
    for (text, flag) in [
        (r#""pushfq; popfq" ::: "memory""#, "-mno-red-zone"),
        (r#""pushl $1; addl $4, %%esp" ::: "memory""#, "-m32"),
        (r#""mov ebx, dword ptr [rip + x]" ::: "ebx", "memory""#, "-masm=intel"),
        (r#""pxor %%xmm0, %%xmm0" :"#, "-mgeneral-regs-only"),
        (r#""movl $1, %%r15d" :"#, "-ffixed-r15"),
        (r#"".ifndef SAFE; movl $1, %%ebx; .endif" :"#, "-Wa,--defsym,SAFE=1"),
    ] {
        let (without, with) =
            (lint(&statement(text), "a.i"), lint(&statement(text), &format!("a.i -- {flag}")));
        assert!(without.status == 1 || without.count("skipped") == 1, "{text}");
        assert_eq!((with.status, with.count("analysed")), (0, 1), "{flag}: {:?}", with.findings());
    }
}

#[test]
fn a_missing_cross_compiler_and_library_are_stood_in_for() {
    require!("cc");
    let text = "#include <stdint.h>\n#include <string.h>\n#ifdef __riscv\n\
        void f(void) { __asm__ volatile(\"li t0, 1\" :); }\n#endif\n";
    let run = lint(&project(&[("a.c", text)]), "a.c --target riscv32-unknown-elf");
    assert_eq!(run.findings(), ["a.c:4 warning missing-clobber"]);
    run.says(1, "the target's C library was not found");
}

#[test]
fn the_asm_of_another_cpu_is_skipped_and_counted() {
    let run = lint(&project(&[("a.i", CORRECT)]), "a.i --target sparc64-linux-gnu --verbose");
    assert_eq!((run.count("analysed"), run.count("skipped")), (0, 1));
    run.says(1, "a.i:1:19: skipped: ");
    run.says(1, "every asm block was skipped");
}

#[test]
fn system_headers_are_left_out_unless_asked_for() {
    require!("cc");
    let scratch = project(&[("sys/s.h", FAULTY), ("a.c", &format!("#include <s.h>\n{CORRECT}"))]);
    assert_eq!(lint(&scratch, "a.c -- -isystem sys").places(), [""; 0]);
    assert_eq!(lint(&scratch, "a.c --system-headers -- -isystem sys").places(), ["sys/s.h:1"]);
}

#[test]
fn standard_input_is_read_in_the_language_that_is_named() {
    require!("cc");
    let line = "cat a.c | \"$ASMLENS\" lint - --target x86_64-linux-gnu --format json -- -x c";
    let run = Run::of(project(&[("a.c", FAULTY)]).shell(line));
    assert_eq!(run.places(), ["<stdin>:1"]);
    assert_eq!(run.report["findings"][0]["column"], 36);
}
