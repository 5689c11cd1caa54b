//! Fixing a changed input keeps the program compiling, and its variables as they were.

use asmlens_tests::{Scratch, require};

use crate::LINT;

/// `source` after `--fix`, and the status of that.
fn fix(scratch: &Scratch, name: &str, source: &str) -> (String, i32) {
    scratch.write(name, source);
    let status = scratch.shell(&format!("{LINT} {name} --fix")).status;
    (String::from_utf8(scratch.read(name)).unwrap(), status)
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "runs x86-64 code")]
fn a_variable_keeps_its_value() {
    require!("c++");
    for body in [
        "int a = 1; int &r = a; NEG; return r != 1;",
        "int a = 1; auto f = [&] { return a; }; NEG; return f() != 1;",
        "int a = 1; int *p = &(a); NEG; return *p != 1;",
        "int a __attribute__((cleanup(check))) = 1; NEG;",
        "int a = 1; NEG;\n#ifdef LATER\nreturn a != 1;\n#endif\n",
        "typedef const int C; C a = 1; NEG;",
        "int a = 1; [=] { NEG; }();",
    ] {
        let body = body.replace("NEG", r#"asm volatile("neg %0" :: "r"(a))"#);
        let source = format!(
            "void check(int *p) {{ if (*p != 1) __builtin_trap(); }}\nint main() {{ {body} }}\n"
        );
        let scratch = Scratch::default();
        let (fixed, status) = fix(&scratch, "a.cpp", &source);
        assert!(fixed != source && status == 0, "{fixed}");
        scratch.shell("c++ -DLATER a.cpp && ./a.out").success();
    }
}

#[test]
fn a_register_variable_becomes_an_output_only_if_nothing_else_reads_it() {
    require!("cc");
    for (rest, is_fixed) in [
        ("return 0;", true),
        ("return a;", false),
        ("IGNORE(a); return 0;", false),
        ("\n#ifdef LATER\nreturn a;\n#endif\nreturn 0;", false),
    ] {
        let source = format!(
            "#define IGNORE(x)\nint f(int x) {{ register int a __asm__(\"ecx\") = x;\n\
             __asm__ volatile(\"neg %0\" :: \"r\"(a)); {rest} }}\n"
        );
        let (fixed, status) = fix(&Scratch::default(), "a.c", &source);
        assert_eq!((fixed != source, status == 0), (is_fixed, is_fixed), "{fixed}");
    }
}

#[test]
fn memory_becomes_an_output_only_if_it_is_known_to_be_writable() {
    require!("c++", "clang-22");
    for (code, operand, is_fixed) in [
        ("void f(int *const p) { INC; }", "*p", true),
        ("void f(const int *p) { INC; }", "*(int *)p", true),
        ("struct S { int m; void f() { INC; } };", "m", true),
        ("struct S { int *p; void f() const { INC; } };", "*p", true),
        ("int g; struct S { void f() const { INC; } };", "g", true),
        ("void f(const int *p) { INC; }", "*p", false),
        ("typedef const int C; void f(C a) { INC; }", "a", false),
        ("void f(int *const p) { INC; }", "p", false),
        ("void f(const int &r) { INC; }", "r", false),
        ("void f(int *q) { const auto *p = q; INC; }", "p[1]", false),
        ("typedef const int C; void f(C *p) { INC; }", "*p", false),
        ("using A = int[2]; void f(const A *p) { INC; }", "(*p)[1]", false),
        ("struct S { int m[2]; }; void f(const S *p) { INC; }", "p->m[0]", false),
        ("struct S { const int m; }; void f(S *p) { INC; }", "*p", false),
        ("struct S { int m; void f() const { INC; } };", "m", false),
        ("struct S { int m; void f() const; }; void S::f() const { INC; }", "this->m", false),
        ("void f(int a) { auto g = [=] { INC; }; g(); }", "a", false),
        ("constexpr int k = 1; void f() { INC; }", "k", false),
        ("template <class T> void f(T *p) { INC; }", "*p", false),
    ] {
        let source = code.replace("INC", &format!(r#"asm("lock incl %0" :: "m"({operand}))"#));
        let scratch = Scratch::default();
        let (fixed, status) = fix(&scratch, "a.cpp", &source);
        assert_eq!((fixed != source, status), (is_fixed, i32::from(!is_fixed)), "{fixed}");
        scratch.shell("clang-22 --target=x86_64-linux-gnu -fsyntax-only a.cpp").success();
    }
}
