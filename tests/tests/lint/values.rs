//! Faults and idioms that only following values, paths and conventions tells apart.

use asmlens_tests::Scratch;

use crate::{X86_64, lint};

const I686: &str = "i686-linux-gnu";
const AARCH64: &str = "aarch64-linux-gnu";
const ARM: &str = "armv7-linux-gnueabihf";
const RISCV: &str = "riscv64-linux-gnu";

/// Checks the rules of a file's findings, each followed by its doubt if it is a note.
#[track_caller]
fn check_file(target: &str, source: &str, expected: &[&str]) {
    let (scratch, name) =
        (Scratch::default(), if source.contains("asm!") { "case.rs" } else { "case.i" });
    scratch.write(name, source);
    let report = lint(&scratch, target, &[name]);
    let describe = |finding: &serde_json::Value| {
        let words = [&finding["rule"], &finding["doubt"]["name"]].map(|word| word.as_str());
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    let mut found: Vec<String> =
        report["findings"].as_array().unwrap().iter().map(describe).collect();
    found.sort();
    assert_eq!(found, expected, "{source}\n{}", report["findings"]);
}

/// The same for one volatile statement, with variables at hand.
#[track_caller]
fn check(target: &str, statement: &str, expected: &[&str]) {
    let head = "void declared(void); long f(long a, long b, long *p, long *q)";
    check_file(
        target,
        &format!("{head} {{ long r = a; __asm__ volatile({statement}); return r; }}"),
        expected,
    );
}

#[test]
fn code_that_cannot_know_an_output_does_not_write_it() {
    let read = r#""mov $39, %%eax; syscall; add %%rax, %0" : "=&r"(r) : : "rax", "rcx", "r11""#;
    check(X86_64, read, &["undeclared-input"]);
    check(X86_64, r#""syscall" : "+a"(a), "=d"(r) : : "rcx", "r11""#, &["unwritten-output"]);
    check(AARCH64, r#""hvc #0; add %0, %0, #1" : "=r"(r) : : "x0""#, &["undeclared-input"]);
}

#[test]
fn an_operand_for_one_pointer_does_not_cover_another() {
    check(X86_64, r#""movq $7, (%1)" : "=m"(*q) : "r"(p)"#, &["missing-memory-clobber"]);
    check(RISCV, r#""ld %0, 0(%2)" : "=r"(r) : "m"(*q), "r"(p)"#, &["missing-memory-clobber"]);
    let copied =
        r#"void f(long *q) { long *p = q; __asm__("movq $7, (%1)" : "=m"(*q) : "r"(p)); }"#;
    check_file(X86_64, copied, &[]);
    for (before, declared, used, rules) in [
        ("", "*s->a", "s->b", &["missing-memory-clobber"][..]),
        ("", "*v[0]", "v[1]", &["missing-memory-clobber"]),
        ("s->b = s->a;", "*s->a", "s->b", &[]),
        ("", "*(long (*)[8])s->a", "s->b", &[]),
    ] {
        let source = format!(
            r#"struct pair {{ long *a, *b; }};
            void f(struct pair *s, long **v) {{
                {before} __asm__("movq $7, (%1)" : "=m"({declared}) : "r"({used}));
            }}"#
        );
        check_file(X86_64, &source, rules);
    }
}

#[test]
fn an_operand_may_be_addressed_from_the_stack_pointer() {
    for operand in [r#""m"(a)"#, r#""g"(a)"#] {
        check(
            I686,
            &format!(
                r#""push %%eax; mov %1, %%eax; mov %%eax, %0; pop %%eax" : "=c"(r) : {operand}, "a"(b)"#
            ),
            &["unbalanced-stack"],
        );
    }
    check(I686, r#""pushl %1; popl %0" : "=rm"(r) : "g"(a)"#, &[]);
    check(
        AARCH64,
        r#""sub sp, sp, #16; ldr %0, %1; add sp, sp, #16" : "=r"(r) : "m"(a)"#,
        &["unbalanced-stack"],
    );
}

#[test]
fn the_stack_must_balance_on_each_path_that_can_be_taken() {
    let pair = |second| {
        format!(
            r#""test %0, %0; jz 1f; push %0; 1: test {second}, {second}; jz 2f; pop %%eax; 2:" : : "r"(a), "r"(b) : "eax""#
        )
    };
    check(I686, &pair("%0"), &[]);
    check(I686, &pair("%1"), &["unbalanced-stack"]);
    check(I686, r#""1: push %0; dec %0; jnz 1b" : "+r"(r)"#, &["unbalanced-stack"]);
}

#[test]
fn the_frame_is_the_compilers() {
    check(AARCH64, r#""str %0, [sp]" : : "r"(a) : "memory""#, &["red-zone"]);
    check(
        RISCV,
        r#""addi sp, sp, -8; sd %0, 8(sp); addi sp, sp, 8" : : "r"(a) : "memory""#,
        &["red-zone"],
    );
    check(X86_64, r#""lock addl $0, (%%rsp)" : : : "memory""#, &[]);
    check_file(
        X86_64,
        r#"pub unsafe fn f(x: u64) { core::arch::asm!("mov [rsp + 8], {}", in(reg) x) }"#,
        &["red-zone"],
    );
}

#[test]
fn a_register_that_seems_free_may_hold_an_operand_or_its_address() {
    let borrow = |memory| {
        format!(
            r#""xchg %%ebx, %%esi; addl %%ebx, %0; xchg %%ebx, %%esi" : "+m"({memory}) : "S"(b)"#
        )
    };
    check(I686, &borrow("*p"), &["missing-clobber"]);
    check(I686, &borrow("r"), &[]);
    let enter = |clobbers| {
        format!(
            r#"void f(long a, void *to) {{ __asm__ volatile("mov x0, %0; br %1" : : "r"(a), "r"(to) : {clobbers}); __builtin_unreachable(); }}"#
        )
    };
    check_file(AARCH64, &enter(""), &["missing-clobber"]);
    check_file(AARCH64, &enter(r#""x0""#), &[]);
}

#[test]
fn the_x87_stack_needs_room_and_keeps_what_lies_below() {
    let function = |template, clobbers| {
        format!(
            r#"long double f(long double x) {{ __asm__("{template}" : "+t"(x) : : {clobbers}); return x; }}"#
        )
    };
    check_file(X86_64, &function("fld1; fld1; faddp; faddp", r#""st(7)""#), &["missing-clobber"]);
    check_file(X86_64, &function("fld1; fld1; faddp; faddp", r#""st(6)", "st(7)""#), &[]);
    check_file(X86_64, &function("fadd %%st, %%st(1)", ""), &["missing-clobber"]);
    let sine = r#"pub unsafe fn f(p: *mut f64) { core::arch::asm!("fld qword ptr [{0}]", "fsin", "fstp qword ptr [{0}]", in(reg) p) }"#;
    check_file("i686-unknown-linux-gnu", sine, &["missing-clobber"]);
    let mmx = |end| {
        format!(
            r#""movq %0, %%mm0; paddb %%mm0, %%mm0; movq %%mm0, %0; {end}" : "+m"(r) : : "mm0""#
        )
    };
    check(X86_64, &mmx(""), &["unbalanced-stack restored-later"]);
    check(X86_64, &mmx("emms"), &[]);
}

#[test]
fn vzeroupper_matters_where_avx_is_on() {
    let function = r#"void f(void) { __asm__ volatile("vzeroupper" : :); }"#;
    check_file(X86_64, function, &["missing-clobber feature-off"]);
    check_file(
        X86_64,
        &format!(r#"__attribute__((target("avx2"))) {function}"#),
        &["missing-clobber"],
    );
}

#[test]
fn a_callee_is_held_to_its_declared_convention() {
    let call = |callee| format!(r#""bl {callee}" : : : "x30", "memory", "cc""#);
    check(AARCH64, &call("declared"), &["missing-clobber", "missing-clobber callee-body"]);
    check(AARCH64, &call("undeclared"), &["missing-clobber callee-convention"]);
    check(
        ARM,
        r#""bl undeclared" : : : "r0", "r1", "r2", "r3", "r12", "lr", "memory""#,
        &["flags-clobbered"],
    );
    let all = r#""bl declared" : : : "r0", "r1", "r2", "r3", "r12", "lr", "cc", "memory""#;
    check("thumbv7m-none-eabi", all, &[]);
    check(ARM, all, &["missing-clobber"]);
    check(RISCV, r#""call declared" : : : "ra", "memory""#, &["missing-clobber"]);
    let private = r#""call declared" : "+a"(r) : : "memory", "redzone""#;
    check(X86_64, private, &["missing-clobber callee-convention"]);
    let rust = |abi| {
        format!(
            r#"extern "sysv64" fn g() {{}} pub unsafe fn f() {{ core::arch::asm!("call {{}}", sym g, clobber_abi("{abi}")) }}"#
        )
    };
    check_file(X86_64, &rust("win64"), &["missing-clobber"]);
    check_file(X86_64, &rust("sysv64"), &[]);
}

#[test]
fn an_interrupt_mask_needs_a_barrier() {
    check("thumbv7em-none-eabi", r#""cpsid i" : :"#, &["missing-memory-clobber"]);
    check(RISCV, r#""csrci sstatus, 2" : :"#, &["missing-memory-clobber"]);
    check(X86_64, r#""cli" : : : "memory""#, &[]);
    check(X86_64, r#""cli" : :); __asm__ volatile("" : : : "memory""#, &[]);
    let rust = |rest| {
        format!(r#"pub unsafe fn f() {{ core::arch::asm!("cli", options(nomem)); {rest} }}"#)
    };
    check_file(X86_64, &rust(""), &["missing-memory-clobber"]);
    check_file(X86_64, &rust("compiler_fence(Ordering::SeqCst);"), &[]);
}

#[test]
fn file_scope_asm_must_leave_code_and_the_usual_mode() {
    check_file(
        X86_64,
        r#"core::arch::global_asm!(".section .rodata", "x: .byte 1");"#,
        &["section-not-restored"],
    );
    check_file(X86_64, r#"core::arch::global_asm!(".section .text.boot, \"ax\"", "x: ret");"#, &[]);
    check_file(
        X86_64,
        r#"core::arch::global_asm!(".code32", "x: ret");"#,
        &["syntax-not-restored"],
    );
    check_file(X86_64, r#"__asm__(".code16; x: ret");"#, &["syntax-not-restored"]);
    check_file(I686, r#"__asm__(".code16gcc");"#, &["syntax-not-restored for-what-follows"]);
}

#[test]
fn a_made_up_constant_casts_doubt_only_on_what_depends_on_it() {
    let generic = |lines| {
        format!(r#"pub unsafe fn f<const N: usize>() {{ core::arch::asm!({lines}, n = const N) }}"#)
    };
    check_file(
        X86_64,
        &generic(r#""sub rsp, {n}", "xor edx, edx", "add rsp, 16""#),
        &["missing-clobber", "unbalanced-stack constant-value"],
    );
    check_file(
        X86_64,
        &generic(r#"".if {n} > 40", "xor edx, edx", ".endif""#),
        &["missing-clobber"],
    );
    check_file(
        X86_64,
        &generic(r#"".if {n}", "nop", ".else", "push rax", ".endif""#),
        &["unbalanced-stack"],
    );
}

#[test]
fn what_reaches_no_result_is_not_an_input() {
    let load = r#"long long f(long long *p) { long long v;
        __asm__ volatile("movl %%ebx, %%eax; movl %%ecx, %%edx; lock cmpxchg8b %1" : "=&A"(v), "+m"(*p)); return v; }"#;
    check_file(I686, load, &[]);
    check_file(
        I686,
        &load.replace("movl %%ecx, %%edx;", "xorl %%edx, %%edx;"),
        &["undeclared-input"],
    );
    let lane = |index| {
        format!(
            r#""pinsrq ${index}, %1, %%xmm4; punpcklqdq %%xmm4, %%xmm4; paddq %%xmm4, %%xmm4; movq %%xmm4, %0" : "=r"(r) : "r"(a) : "xmm4""#
        )
    };
    check(X86_64, &lane(0), &[]);
    check(X86_64, &lane(1), &["undeclared-input"]);
}

#[test]
fn a_second_test_goes_as_the_first_did_on_every_cpu() {
    for (target, skip, copy, add, scratch) in [
        (X86_64, "testq $1, %1; jz", "movq %0, %%r11", "addq %%r11, %0", "r11"),
        (AARCH64, "tbz %1, #3,", "mov x9, %0", "add %0, %0, x9", "x9"),
        (RISCV, "beqz %1,", "mv t0, %0", "add %0, %0, t0", "t0"),
    ] {
        let block = |between| {
            format!(
                r#""{skip} 1f; {copy}; 1: {between}; {skip} 2f; {add}; 2:" : "+&r"(r), "+&r"(b) : : "{scratch}""#
            )
        };
        check(target, &block(String::new()), &[]);
        check(
            target,
            &block(copy.replace(scratch, "1").replace("%%1", "%1").replace(" 1,", " %1,")),
            &["undeclared-input"],
        );
    }
    check(
        ARM,
        r#""tst %1, #1; it ne; movne r3, %0; cmp %0, #0; tst %1, #1; it ne; addne %0, r3" : "+&r"(r) : "r"(b) : "r3", "cc""#,
        &[],
    );
}

#[test]
fn a_deliberate_write_is_one_note() {
    let restore = r#""ldp x19, x20, [%0]; ldp x21, x29, [%0, #16]; ldp d8, d9, [%0, #32]" : : "r"(p) : "memory""#;
    check(AARCH64, restore, &["missing-clobber context-switch"]);
    let switch = r#""mov %%rbx, (%0); mov %%rsp, 8(%0); mov (%1), %%rbx; mov 8(%1), %%rsp; xor %%ebp, %%ebp" : : "D"(p), "S"(q) : "memory""#;
    check(X86_64, switch, &["missing-clobber context-switch"]);
    check(RISCV, r#""mv tp, %0" : : "r"(p)"#, &["missing-clobber context-switch"]);
}

#[test]
fn a_helper_that_is_given_a_label_comes_back_to_it() {
    check(X86_64, r#""lea 1f(%%rip), %%r11; jmp helper; 1:" : "=a"(r) : : "r11""#, &[]);
    check(
        X86_64,
        r#""lea 1f(%%rip), %%r11; jmp helper; 1:" : "=r"(r) : : "r11""#,
        &["unwritten-output"],
    );
}

#[test]
fn a_parameter_is_hardly_the_address_of_a_constant_table() {
    let source = r#"extern const int table[4];
        int f(char *p) {
            int r;
            __asm__("inc %0; mov (%2), %1" : "+r"(p), "=&r"(r) : "r"(table) : "memory");
            return r;
        }"#;
    check_file(X86_64, source, &["missing-early-clobber unlikely-sharing"]);
    check_file(X86_64, &source.replace("const ", ""), &["missing-early-clobber"]);
}
