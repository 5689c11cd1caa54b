//! A fix is right in the language: for both compilers, any operand, any place, every `#if` branch.

use asmlens_tests::{Scratch, require};

use crate::LINT;

/// Changes its input, and so needs a scratch variable.
const NEGATE: &str = r#"__asm__ volatile("neg %0" : : "r"(OPERAND))"#;
const STRICT: &str = "-Wall -Wshadow -Werror -O1";

/// Fixes all of `source`. Gives the new text, once each of `builds` has made a working program of it.
fn fix_and_run(name: &str, source: &str, builds: &[String]) -> String {
    let scratch = Scratch::default();
    scratch.write(name, source);
    let outcome = scratch.shell(&format!("{LINT} {name} --fix --unsafe-fixes"));
    let fixed = String::from_utf8(scratch.read(name)).unwrap();
    assert_eq!(outcome.status, 0, "{fixed}\n{}{}", outcome.stdout, outcome.stderr);
    for build in builds {
        let outcome = scratch.shell(&format!("{build} {name} && ./a.out"));
        assert_eq!(outcome.status, 0, "{build}\n{fixed}\n{}", outcome.stderr);
    }
    fixed
}

fn c89(flags: &str) -> [String; 2] {
    ["gcc", "clang-22"].map(|compiler| format!("{compiler} -std=c89 -pedantic {STRICT} {flags}"))
}

fn negations(operands: &[&str]) -> String {
    operands.iter().map(|it| format!("    {};\n", NEGATE.replace("OPERAND", it))).collect()
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "runs x86-64 code")]
fn an_input_of_any_c_type_gets_a_scratch_variable() {
    require!("gcc", "clang-22");
    let operands =
        ["k", "v", "table", "next", "bits.low", "small", "e", "next()", "i++", "\"text\""];
    let source = format!(
        "static int calls;\nstatic long next(void) {{ return ++calls; }}\n\
         int main(void) {{\n    const long k = 1; volatile short v = 2; int table[2] = {{3, 4}};\n\
         struct {{ unsigned low : 3; }} bits = {{5}}; char small = 6; enum {{ E }} e = E; int i = 0;\n\
         {}    return calls != 1 || i != 1 || small != 6 || table[0] != 3;\n}}\n",
        negations(&operands)
    );
    fix_and_run("a.c", &source, &c89(""));
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "runs x86-64 code")]
fn an_input_of_any_cxx_type_gets_a_scratch_variable() {
    require!("g++", "clang++-22");
    let source = format!(
        "enum class Delay : long {{ brief = 3 }};\nenum class Tiny : char {{ one = 1 }};\n\
         template <class T> void generic(const T &value) {{\n{}}}\n\
         struct Bits {{ unsigned low : 3; long wide; void method() const {{\n{}}} }};\n\
         int main() {{\n    const Delay fixed = Delay::brief; Delay delay = fixed; Tiny tiny{{}};\n\
         int table[2] = {{}}; const int &first = table[0]; int i = 0; bool flag = true;\n\
         {}    generic(delay); generic(&i); Bits{{}}.method();\n    return i != 1;\n}}\n",
        negations(&["value"]),
        negations(&["low", "wide", "this"]),
        negations(&["fixed", "delay", "tiny", "table", "first", "i++", "flag", "Delay::brief"]),
    );
    fix_and_run("a.cpp", &source, &["g++", "clang++-22"].map(|it| format!("{it} {STRICT}")));
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "runs x86-64 code")]
fn a_statement_in_any_place_gets_a_scratch_variable() {
    require!("gcc", "clang-22");
    let source = r#"#define BARE(OPERAND) ASM
#define WRAPPED(OPERAND) \
    do { \
        ASM; \
    } while (0)
#define CLOSED(OPERAND) \
    ASM;
#define KEYWORDS __asm__ volatile
int main(void) {
    long OPERAND = 5;
    const char narrow = 1;
    if (OPERAND)
        ASM;
    else
        return 1;
    if (!OPERAND) BARE(OPERAND); else BARE(narrow);
    WRAPPED(OPERAND);
    WRAPPED(&narrow);
    CLOSED(OPERAND)
    switch (OPERAND) {
    case 5: ASM;
    }
    goto last;
last:
    KEYWORDS("neg %0"
             : : "r"(OPERAND));
    return OPERAND != 5;
}
"#;
    let source = source.replace("ASM", NEGATE);
    let fixed = fix_and_run("a.c", &source, &c89(""));
    let with_crlf = fix_and_run("a.c", &source.replace('\n', "\r\n"), &[]);
    assert_eq!(with_crlf, fixed.replace('\n', "\r\n"));
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "runs x86-64 code")]
fn a_header_that_is_fixed_as_c_stays_right_as_cxx() {
    require!("gcc", "g++", "clang-22");
    let source = format!(
        "#define NEGATE(OPERAND) {NEGATE}\nstruct bits {{ unsigned low : 3; }};\n\
         int main(void) {{\n    const long k = 1; const char c = 2; struct bits b = {{3}};\n\
         {}    NEGATE(k); NEGATE(c + k); NEGATE(&b);\n    return k != 1;\n}}\n",
        negations(&["k", "c", "b.low"])
    );
    let builds = ["gcc -x c", "gcc -x c++", "clang-22 -x c", "clang-22 -x c++"];
    fix_and_run("a.h", &source, &builds.map(|it| format!("{it} {STRICT}")));
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "runs x86-64 code")]
fn the_other_branches_of_an_if_stay_right() {
    require!("gcc", "clang-22");
    let source = r#"int mode;
static long product(long a, long b) {
    __asm__("mulq %1" : "+a"(a) : "r"(b)
#ifdef OTHER
            , "r"(mode)
#endif
    );
    return a;
}
static long square(long a) {
    __asm__("mulq %0" : "+a"(a) : : "cc"
#ifndef OTHER
            , "memory"
#endif
    );
    return a;
}
static long sum(long a, long b) {
    __asm__("neg %1\n"
#ifdef OTHER
            "neg %1; add %1, %0\n"
#else
            "sub %1, %0\n"
#endif
            : "+&r"(a) : "r"(b));
    return a + b;
}
int main(void) {
    __asm__("movl $(1|2), %ecx\n"
#ifdef OTHER
            "orl $1, %ecx\n"
#endif
            "movl %ecx, mode(%rip)");
    return product(6, 7) != 42 || square(3) != 9 || sum(1, 2) != 5 || *(volatile int *)&mode != 3;
}
"#;
    let fixed = fix_and_run("a.c", source, &[c89(""), c89("-DOTHER")].concat());
    assert!(fixed.contains(r#": "cc", "rdx""#), "{fixed}");
}

#[test]
fn what_another_branch_would_not_take_is_left_alone() {
    require!("cc");
    for inside in [
        "\"mulq %1\" : \"+a\"(a) :\n#ifdef OTHER\n\"d\"(b)\n#else\n\"r\"(b)\n#endif\n",
        "\n#ifdef __x86_64__\n\"mulq %1\"\n#else\n\"mul %0, %0, %1\"\n#endif\n: \"+a\"(a) : \"r\"(b)",
        "\"mulq %1\" : \"+a\"(a) : \"r\"(b)\n#ifdef OTHER\n: \"cc\"\n#endif\n",
        "\"jmp over\\n\"\n#ifdef OTHER\n\"jmp over\\n\"\n#endif\n\"over:\" : \"+r\"(a)",
    ] {
        let source = format!("long f(long a, long b) {{\n__asm__({inside});\nreturn a;\n}}\n");
        let scratch = Scratch::default();
        scratch.write("a.c", &source);
        assert_eq!(
            scratch.shell(&format!("{LINT} a.c --fix --unsafe-fixes")).status,
            1,
            "{source}"
        );
        assert_eq!(String::from_utf8(scratch.read("a.c")).unwrap(), source);
    }
}
