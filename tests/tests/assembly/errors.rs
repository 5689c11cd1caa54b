//! Errors name the place and the cause, and cost one statement each.

use asmlens_targets::Assembler;
use asmlens_targets::mc::Recorder;

/// Each diagnostic as `LINE:COLUMN message (help)`, and then the names that were defined.
fn report(triple: &str, text: &str) -> String {
    let mut assembler = Assembler::new(&triple.parse().unwrap());
    let mut recorder = Recorder::default();
    assembler.feed("bad.s", text, &mut recorder);
    assembler.finish();
    let mut report = String::new();
    for diagnostic in assembler.diagnostics() {
        let place = assembler.context().sources().place(diagnostic.span).unwrap();
        let help = diagnostic.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
        report += &format!("{}:{} {diagnostic}{help}\n", place.line, place.column);
    }
    for row in recorder.symbols(assembler.context()).filter(|it| it.state.is_defined()) {
        report += &format!("defined {}\n", String::from_utf8_lossy(&row.name));
    }
    report
}

fn x86(text: &str) -> String {
    report("x86_64-linux-gnu", text)
}

#[test]
fn each_error_costs_one_statement() {
    let text = ".bogus 1; a:\n.ascii \"open\nb: .ascii \"shut\"\na: c:\n\t.long é +* 2; d:\n.include \"x\"\n.macro m\ne:";
    insta::assert_snapshot!(x86(text));
}

#[test]
fn an_error_in_a_macro_points_at_the_argument_or_the_body() {
    insta::assert_snapshot!(x86(".macro m r\nmov \\r, %rax\nmov %rbx, \\q\n.endm\nm %rxx"));
}

#[test]
fn an_unknown_distance_is_never_guessed() {
    insta::assert_snapshot!(x86("a: jmp b\n.if . - a == 2\nshort:\n.else\nlong:\n.endif\nb:"));
}

#[test]
fn a_faulty_header_does_not_spill_its_body() {
    insta::assert_snapshot!(x86(".macro m a:often\n\\a:\n.endm\n.rept n\n\\x\n.endr\nafter:"));
}

#[test]
fn another_formats_directive_suggests_a_target() {
    insta::assert_snapshot!(x86(".zerofill __DATA,__bss,_a,4\n.def f\n.section __TEXT,__text"));
}

#[test]
fn another_cpus_file_gets_one_message() {
    let aarch64 = "f: stp x29, x30, [sp, #-16]!\nldr w0, [x1]\nadd x0, x0, #1\n";
    let wide = "mov %rax, %rbx\nmov %rcx, %rdx\npush %rbp\n";
    let riscv = "sd ra, 8(sp)\nld a0, 0(a1)\n";
    insta::assert_snapshot!(x86(aarch64) + &report("i686-linux-gnu", wide) + &x86(riscv));
}

#[test]
fn nasm_and_masm_are_refused_in_one_line() {
    let nasm = "section .text\nglobal f\nf: mov eax, 1 ; one\nmov rbx, [rel x]\nret\n";
    let masm = ".code\nf PROC\nmov eax, 1\nret\nf ENDP\nEND\n";
    insta::assert_snapshot!(x86(nasm) + &x86(masm));
}
