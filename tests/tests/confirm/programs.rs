//! Programs with one fault, which exit with 0 if they are right. Each is run to check its label.

use asmlens_tests::{Scratch, require};

use crate::{findings, status};

/// `expected` is the status of the gravest finding.
#[track_caller]
fn check(compiler: &str, flags: &str, expected: &str, text: &str) {
    let scratch = Scratch::default();
    scratch.write("a.c", format!("#define KEEP __attribute__((noinline, weak))\n{text}"));
    scratch.shell(&format!("{compiler} {flags} a.c")).success();
    let is_wrong = scratch.shell("./a.out").status != 0;
    let line = format!("CC={compiler} $ASMLENS lint --confirm --format json a.c -- {flags}");
    let found = findings(&scratch.shell(&line));
    let gravest = ["live", "unknown", "latent"]
        .into_iter()
        .find(|name| found.iter().any(|it| status(it) == *name));
    assert_eq!(gravest, Some(expected), "{found:#?}");
    assert!(expected == "unknown" || is_wrong == (expected == "live"), "the label does not hold");
}

#[track_caller]
fn check_both(expected: &str, text: &str) {
    check("gcc", "-O2", expected, text);
    check("clang-22", "-O2", expected, text);
}

const PRODUCT: &str = r#"static inline long product(long a, long b) { __asm__("mulq %1" : "+a"(a) : "r"(b)); return a; }
"#;

#[test]
fn a_register_matters_only_if_a_value_waits_there() {
    require!("gcc", "clang-22");
    let live = "KEEP long f(long a, long b, long c) { return product(a, b) + c; }
        int main(void) { return f(6, 7, 8) != 50; }";
    check_both("live", &format!("{PRODUCT}{live}"));
    check("gcc", "-O2 -g -masm=intel", "live", &format!("{PRODUCT}{live}").replace("mulq", "mul"));
    let latent = "KEEP long f(long a, long b) { return product(a, b) + 8; }
        int main(void) { return f(6, 7) != 50; }";
    check_both("latent", &format!("{PRODUCT}{latent}"));
    check_both("latent", &format!("{PRODUCT} int main(void) {{ return 0; }}"));
}

#[test]
fn a_caller_may_count_on_a_scratch_register() {
    require!("gcc");
    let text = r#"static __attribute__((noinline)) long one(long x) { __asm__("xorl %%esi, %%esi; incq %0" : "+r"(x)); return x; }
        KEEP long f(long a, long b) { return one(a) + b; }
        int main(void) { return f(1, 40) != 42; }"#;
    check("gcc", "-O2", "live", text);
    check("gcc", "-O2 -fno-ipa-ra", "latent", text);
}

#[test]
fn an_argument_of_a_tail_call_is_never_latent() {
    require!("gcc");
    let text = r#"#include <stdlib.h>
        KEEP long f(const char *text, char **end, int base) { __asm__ volatile("movl $8, %%edx" :); return strtol(text, end, base); }
        int main(void) { return f("10", 0, 10) != 10; }"#;
    check("gcc", "-O2", "unknown", text);
}

#[test]
fn a_function_may_have_another_convention() {
    require!("gcc");
    let text = r#"static inline void wipe(void) { __asm__ volatile("xorl %%esi, %%esi" :); }
        KEEP __attribute__((ms_abi)) void f(void) { wipe(); }
        int main(void) { return 0; }"#;
    check("gcc", "-O2", "unknown", text);
}

#[test]
fn a_label_of_asm_goto_is_a_way_on() {
    require!("gcc");
    let text = r#"KEEP long f(long a, long b, long c) {
            __asm__ goto("xorl %%edx, %%edx; jmp %l0" : : : : away);
            return 1;
        away:
            return c * b + a;
        }
        int main(void) { return f(1, 2, 3) != 7; }"#;
    check("gcc", "-O2", "live", text);
}

#[test]
fn an_output_may_share_with_an_input_or_an_address() {
    require!("gcc", "clang-22");
    let text = r#"KEEP long f(long a, long **p) { long d; __asm__("movq %1, %0; subq %2, %0" : "=r"(d) : "r"(a), "m"(**p)); return d + a; }
        int main(void) { long b = 8, *p = &b; return f(50, &p) != 92; }"#;
    check_both("live", text);
}

#[test]
fn a_correct_twin_is_not_blamed() {
    require!("gcc", "clang-22");
    let text = r#"KEEP long high(long a, long b) { long h; __asm__("mulq %2" : "+a"(a), "=&d"(h) : "r"(b)); return h + 1; }
        KEEP long low(long a, long b) { __asm__("mulq %1" : "+a"(a) : "r"(b)); return a + 8; }
        int main(void) { return low(6, 7) + high(6, 7) != 51; }"#;
    check_both("latent", text);
}

#[test]
fn a_register_that_one_block_leaves_for_the_next_is_not_the_compilers() {
    require!("gcc");
    let text = r#"KEEP void f(int *out) {
            __asm__ volatile("pcmpeqd %%xmm5, %%xmm5" :);
            __asm__ volatile("movd %%xmm5, %0" : "=m"(*out));
        }
        int main(void) { int x; f(&x); return x != -1; }"#;
    check("gcc", "-O2", "latent", text);
}

#[test]
fn a_load_may_be_reused_and_a_store_dropped() {
    require!("gcc", "clang-22");
    let store = r#"KEEP long f(long *p, long x) { long old = *p; __asm__ volatile("movq %1, (%0)" : : "r"(p), "r"(x)); return *p - old; }
        int main(void) { long cell = 8; return f(&cell, 50) != 42; }"#;
    check("gcc", "-O2", "live", store);
    check("gcc", "-O0", "latent", store);
    let load = r#"KEEP long f(long *p, long x) { p[1] = x; __asm__("movq 8(%1), %0" : "=r"(x) : "r"(p)); p[1] = 0; return x; }
        int main(void) { long pair[2] = {1, 2}; return f(pair, 42) != 42; }"#;
    check_both("live", load);
}

#[test]
fn a_block_may_be_deleted_merged_or_hoisted() {
    require!("gcc", "clang-22");
    let deleted = r#"KEEP void f(long *p) { long t; __asm__("movq $1, %0; movq %0, (%1)" : "=&r"(t) : "r"(p)); }
        int main(void) { long cell = 0; f(&cell); return cell != 1; }"#;
    check_both("live", deleted);
    let ticks = r#"static inline unsigned ticks(void) { unsigned a, d; __asm__("rdtsc" : "=a"(a), "=d"(d)); return a; }
        volatile unsigned seen[2];
        int main(void) { void f(int); f(2); return seen[0] == seen[1]; }
        "#;
    let twice = format!("{ticks} KEEP void f(int n) {{ seen[0] = ticks(); seen[1] = ticks(); }}");
    check("clang-22", "-O2", "live", &twice);
    check("gcc", "-O0", "latent", &twice);
    let looped = format!("{ticks} KEEP void f(int n) {{ while (n--) seen[n] = ticks(); }}");
    check("clang-22", "-O1", "live", &looped);
}

#[test]
fn the_red_zone_matters_if_the_function_uses_it() {
    require!("gcc", "clang-22");
    let text = r#"KEEP long f(long a) { volatile long kept = a; __asm__ volatile("pushq $0; addq $8, %%rsp" :); return kept; }
        int main(void) { return f(7) != 7; }"#;
    check_both("live", text);
    check_both("latent", &text.replace("volatile long", "long"));
    let indexed = text
        .replace("kept = a", "kept[4] = {a, a, a, a}")
        .replace("return kept", "return kept[a & 3]");
    check("clang-22", "-O2", "unknown", &indexed);
}
