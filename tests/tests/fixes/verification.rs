//! A fix is made only once the user's compiler has taken it.

use asmlens_tests::{Outcome, Scratch, require};

use crate::{FAULTY, FIXED, LINT};

/// On i686 with a frame pointer, six inputs leave no register for an early-clobber output.
const SUM: &str = r#"int sum(int a, int b, int c, int d, int e, int f) {
    int total;
    __asm__("movl %1, %0; addl %2, %0; addl %3, %0; addl %4, %0; addl %5, %0; addl %6, %0"
            : "=r"(total) : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f));
    return total;
}
"#;
const I686: &str = "$ASMLENS lint --target i686-linux-gnu --unsafe-fixes";

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

#[track_caller]
fn assert_held_back(outcome: &Outcome, why: &str) {
    let is_explained = outcome.stderr.contains("not fixed") && outcome.stderr.contains(why);
    assert!(outcome.status == 1 && is_explained, "{outcome:?}");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "compiles x86 code")]
fn a_fix_that_stops_a_compile_is_dropped_and_the_others_are_kept() {
    require!("gcc", "clang-22");
    let [faulty, fixed] =
        [FAULTY, FIXED].map(|it| it.replace("mulq", "mull").replace("rdx", "edx"));
    // At -O2 there is a seventh register. Nothing calls the function, so it must be forced.
    for (compiler, qualifiers) in [
        ("gcc", ""),
        ("gcc", "static inline __attribute__((always_inline)) "),
        ("clang-22", "static inline "),
    ] {
        let scratch = Scratch::default();
        scratch.write("include/sum.h", format!("{faulty}{qualifiers}{SUM}"));
        scratch.write("a.c", "#include <sum.h>\n");
        let run = |how| {
            scratch.shell(&format!("CC={compiler} {I686} {how} a.c -- -Iinclude -O2 -fno-pic"))
        };
        let diff = run("--diff").stdout;
        assert!(diff.contains("edx") && !diff.contains("=&r"), "{diff}");
        assert_held_back(&run("--fix"), "-O0` fails on a.c");
        assert_eq!(text(&scratch, "include/sum.h"), format!("{fixed}{qualifiers}{SUM}"));
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "compiles x86-64 code")]
fn every_unit_that_includes_a_header_must_take_its_fix() {
    require!("gcc");
    let scratch = Scratch::default();
    let header = "#define PRODUCT(a, b) __asm__(\"mulq %1\" : \"+a\"(a) : \"r\"(b))\n";
    scratch.write("product.h", header);
    let user =
        |body| format!("#include \"product.h\"\nlong f(long a, long x) {{ {body} return a; }}\n");
    scratch.write("a.c", user("PRODUCT(a, x);"));
    scratch.write("b.c", user("register long b __asm__(\"rdx\") = x; PRODUCT(a, b);"));
    let outcome = scratch.shell(&format!("CC=gcc {LINT} --select missing-clobber --fix a.c b.c"));
    assert_held_back(&outcome, "fails on b.c");
    assert_eq!(text(&scratch, "product.h"), header);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "compiles x86-64 code")]
fn a_label_that_c_refers_to_keeps_its_name() {
    require!("cc");
    let source = r#"extern char mark[] __asm__("done");
char *f(int x) { __asm__ volatile("testl %0, %0; jns done; negl %0; done:" : "+r"(x)); return mark; }
"#;
    let scratch = Scratch::default();
    scratch.write("a.c", source);
    assert_held_back(&scratch.shell(&format!("{LINT} --fix --unsafe-fixes a.c")), "label `done`");
    assert_eq!(text(&scratch, "a.c"), source);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "compiles x86-64 code")]
fn a_fix_that_no_compile_bears_out_waits_to_be_asked_for() {
    require!("cc");
    let needs_inlining = r#"static inline long scaled(long a, int by) {
    __asm__("shlq %1, %0; mulq %0" : "+a"(a) : "i"(by));
    return a;
}
"#;
    let broken = format!("{FAULTY}unknown_type other;\n");
    for (source, why) in [(&*broken, "unknown type"), (needs_inlining, "nothing calls")] {
        let scratch = Scratch::default();
        scratch.write("a.c", source);
        assert_held_back(&scratch.shell(&format!("{LINT} --fix a.c")), why);
        assert_eq!(text(&scratch, "a.c"), source);
        let outcome = scratch.shell(&format!("{LINT} --fix --unsafe-fixes a.c"));
        assert!(outcome.status == 0 && outcome.stderr.contains("not verified"), "{outcome:?}");
    }
}

#[test]
fn a_block_s_safe_fixes_are_made_together_or_not_at_all() {
    require!("cc");
    // The `const` input cannot become an output.
    let source = r#"long f(long a, const long *p) { __asm__("incq %1; mulq %0" : "+a"(a) : "m"(*p)); return a; }"#;
    let scratch = Scratch::default();
    scratch.write("a.c", source);
    assert_eq!(scratch.shell(&format!("{LINT} --fix a.c")).status, 1);
    assert_eq!(text(&scratch, "a.c"), source);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "compiles x86-64 code")]
fn without_a_build_clang_must_take_the_fix_too() {
    require!("gcc", "clang-22");
    let source = r#"long product(long a, long x) {
#ifdef __clang__
    register long b __asm__("rdx") = x;
#else
    long b = x;
#endif
    __asm__("mulq %1" : "+a"(a) : "r"(b));
    return a;
}
"#;
    let scratch = Scratch::default();
    scratch.write("a.c", source);
    assert_held_back(&scratch.shell(&format!("CC=gcc {LINT} --fix --unsafe-fixes a.c")), "`clang");
    assert_eq!(text(&scratch, "a.c"), source);
}
