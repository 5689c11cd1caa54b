//! What the code around a statement says about its operands.

use asmlens_inline::block::Value;

use crate::c;

/// The operands of the last statement.
fn values(text: &str) -> Vec<Value> {
    let unit = c(text);
    unit.blocks.last().unwrap().asm.operands.iter().map(|it| it.value.clone()).collect()
}

#[test]
fn two_operands_may_be_known_equal_unless_their_sources_differ() {
    for (statements, first, second, expected) in [
        ("", "a", "b", true),
        ("", "a", "0", true),
        ("", "p", "p + 1", false),
        ("", "p", "small", false),
        ("", "p", "hidden", false),
        ("g(hidden);", "p", "hidden", true),
        ("", "p", "shared", true),
        ("", "a", "*port", false),
        ("long seen = *port;", "seen", "b", false),
        ("long seen; g(); seen = *port;", "seen", "b", false),
        ("long seen = *p;", "seen", "b", true),
        ("long seen = *port;", "seen", "seen", true),
        ("long seen = *port; b = seen;", "seen", "b", true),
        ("long seen = b; if (a) seen = *port;", "seen", "b", true),
        ("long seen = *port; while (a--)", "seen", "b", true),
    ] {
        let found = values(&format!(
            r#"static long hidden[2]; long shared[2];
            void f(long a, long b, long *p, volatile long *port, int small) {{
                {statements} asm("" : "+r"({first}) : "r"({second}));
            }}"#
        ));
        assert_eq!(
            found[0].may_be_known_equal(&found[1]),
            expected,
            "{statements} {first} {second}"
        );
    }
}

#[test]
fn a_callee_has_its_declared_convention() {
    let text = r#"void a(void); __attribute__((ms_abi)) void b(void); __attribute__((naked)) void d(void);
        typedef void (__attribute__((preserve_most)) *Hook)(void);
        void f(Hook e, long n) { asm("call b" : : "i"(a), "r"(b), "X"(d), "r"(e), "r"(n)); }"#;
    let found = values(text);
    let conventions: Vec<_> = found.iter().map(|value| value.convention.as_deref()).collect();
    assert_eq!(conventions, [Some("C"), Some("win64"), None, Some("preserve_most"), None]);
    assert_eq!(c(text).blocks[0].origin.item("b").unwrap().convention.as_deref(), Some("win64"));
}

#[test]
fn a_call_between_a_register_variable_and_its_asm_is_found() {
    for (between, other, expected) in [
        (r#"register long s asm("rsi") = g(1);"#, "s", Some("g")),
        ("if (n) { hook(); }", "n", Some("hook")),
        ("", "g(2)", Some("g")),
        ("g(1); d = n;", "n", None),
        ("d = g(1);", "n", None),
        ("n = sizeof(g(1)) + forced() + __builtin_expect(n, 0);", "n", None),
        ("if (n) { g(1); return; } if (n > 1) die();", "n", None),
    ] {
        let found = values(&format!(
            r#"long g(long); _Noreturn void die(void);
            __attribute__((always_inline)) static inline int forced(void) {{ return 1; }}
            void f(long n, void (*hook)(void)) {{
                register long d asm("rdi") = g(0); {between} asm("" : : "r"(d), "r"({other}));
            }}"#
        ));
        assert_eq!(found[0].intervening_call.as_deref(), expected, "{between} {other}");
    }
}

#[test]
fn a_pointer_leads_back_to_its_object() {
    let found = values(
        r#"static const int table[4]; extern const char end;
        void f(int *p) { short s; asm("" : : "r"(table + 1), "r"(&s), "r"("text"), "r"(&end), "r"(p)); }"#,
    );
    let objects = found.iter().map(|it| it.object.map(|it| (it.size, it.offset, it.is_read_only)));
    let expected = [(Some(16), Some(4), true), (Some(2), Some(0), false), (None, Some(0), true)];
    assert!(objects.eq(expected.map(Some).into_iter().chain([None, None])), "{found:?}");
}

#[test]
fn a_parameter_is_one_until_it_is_assigned() {
    let text = r#"void f(int *a, int *b, int *c) { int *d = a; b++; c = d;
        asm("" : "+r"(a), "=m"(b[1]) : "r"((char *)b + 2), "r"(c), "r"(*b)); __sync_synchronize(); }"#;
    let found: Vec<_> = values(text).iter().map(|value| value.is_parameter).collect();
    assert_eq!(found, [true, true, true, false, false]);
    assert!(c(text).blocks[0].asm.function.has_fence);
    assert!(!c(r#"void f(void) { asm(""); }"#).blocks[0].asm.function.has_fence);
}
