use super::{check, only_block};
use crate::block::{Constant, Value};

/// What is known of each operand, after `items`, in a function that starts with `statements`.
fn values(items: &str, statements: &str, operands: &str) -> Vec<Value> {
    let source = format!(
        "{items} fn f(r: &u32, m: &mut [u8; 4], p: *mut u8) {{ {statements} asm!(\"\", {operands}); }}"
    );
    only_block(&source).asm.operands.iter().map(|operand| operand.value.clone()).collect()
}

#[test]
fn operands_have_the_types_that_the_source_shows() {
    let block = only_block(
        r#"type Word = u16; struct Pair { low: Word } static TABLE: [i8; 2] = [0; 2];
        fn f(pair: &Pair, bytes: &[u8], hidden: u8) -> u32 {
            #[cfg(target_arch = "x86_64")] let wide: u64;
            #[cfg(target_arch = "x86")] let wide: u32;
            let result;
            for hidden in g() {
                asm!("", in(reg) pair.low + 1, in(reg) bytes.as_ptr(), in(reg) TABLE[0], out(reg) wide,
                    out(reg) result, in(reg) hidden, in(reg) 1, in(xmm_reg) g() as f32);
            }
            result
        }"#,
    );
    let sizes: Vec<_> = block.asm.operands.iter().map(|operand| operand.value.ty.size).collect();
    assert_eq!(sizes, [Some(2), Some(8), Some(1), Some(8), Some(4), None, Some(4), Some(4)]);
}

#[test]
fn constants_are_evaluated() {
    let block = only_block(
        r#"const N: u8 = !1; const LOOP: u8 = LOOP; mod m { pub const SHIFT: u32 = size_of::<usize>() as u32; }
        fn f<const G: u8>() { asm!("", const N, const 1 << m::SHIFT, const -1, const G, const LOOP) } const G: u8 = 1;"#,
    );
    let values: Vec<_> =
        block.asm.operands.iter().map(|operand| operand.value.constant.clone()).collect();
    assert_eq!(
        values,
        [Some(254), Some(256), Some(-1), None, None].map(|value| value.map(Constant::Integer))
    );
}

#[test]
fn layouts_are_known_where_a_repr_fixes_them() {
    let items = r#"const N: usize = 3;
        #[repr(C)] struct Frame { tag: u8, #[cfg(false)] gone: u64, words: [u32; N], inner: Pair, next: *mut Frame }
        #[repr(C, packed(2))] struct Pair(u8, u64);
        #[repr(C, align(64))] union Line { bytes: [u8; 65], flag: AtomicBool }
        #[repr(u16)] enum Tag { A = 5, B }
        struct Loose { a: u8, b: u32 }
        const fn slot(n: usize) -> usize { assert!(n < 9); let next = n + 1; next * 8 } const fn forever(n: u8) -> u8 { forever(n) }
        #[repr(C)] struct Wide { text: &'static str }"#;
    for (expression, expected) in [
        ("size_of::<Frame>()", Some(40)),
        ("core::mem::offset_of!(Frame, next)", Some(32)),
        ("offset_of!(Frame, inner.1)", Some(18)),
        ("size_of::<Line>() + align_of::<Line>()", Some(192)),
        ("Tag::B as usize * size_of::<Tag>()", Some(12)),
        ("if cfg!(target_arch = \"x86_64\") && N > 2 { 8 } else { 4 }", Some(8)),
        ("size_of::<u64>().trailing_zeros()", Some(3)),
        ("line!()", Some(8)),
        ("size_of::<Loose>() + size_of::<(u16, u8)>()", Some(12)),
        ("slot(N) + 1", Some(33)),
        ("forever(1)", None),
        ("offset_of!(Loose, b)", None),
        ("size_of::<Wide>()", None),
    ] {
        let value = values(items, "", &format!("const {expression}")).remove(0);
        assert_eq!(value.constant, expected.map(Constant::Integer), "{expression}");
    }
}

#[test]
fn each_side_of_a_cfg_macro_is_checked() {
    check(
        r#"fn f() { asm!(concat!("; ", cfg!(feature = "a"))) }"#,
        &["x86_64: ; false", "x86_64: ; true"],
    );
    check(
        r#"fn f() { asm!("{}", const cfg!(feature = "a") as u8) }"#,
        &["x86_64: {}", "x86_64: {}"],
    );
}

#[test]
fn a_bare_number_is_an_i32_unless_something_says_otherwise() {
    for (statements, operand, size) in [
        ("", "in(reg) 64 * 2", Some(4)),
        ("", "in(xmm_reg) 1.0", Some(8)),
        ("let n = 64;", "inout(reg) n => _", Some(4)),
        ("let wide: u64;", "inout(reg) 0 => wide", Some(8)),
        ("let unknown;", "inout(reg) 0 => unknown", None),
        ("let n = 64; g(n);", "in(reg) n", None),
        ("let n = 64; assert!(n < g());", "in(reg) n", None),
        ("", "in(reg) 1 + g()", None),
    ] {
        assert_eq!(values("", statements, operand)[0].ty.size, size, "{statements} {operand}");
    }
}

#[test]
fn a_pointer_leads_back_to_its_object() {
    let items = "static TABLE: [u16; 4] = [0; 4]; static COUNT: AtomicU32 = g(); extern { static END: u8; }";
    for (statements, pointer, expected) in [
        ("", "r", Some((Some(4), true))),
        ("", "m.as_mut_ptr()", Some((Some(4), false))),
        ("", "m.as_ptr().add(1)", Some((Some(4), true))),
        ("let x = 0u64; let q: *const u64 = &x;", "q as *mut u8", Some((Some(8), true))),
        ("let mut x = 0u64;", "&raw const x", Some((Some(8), false))),
        ("let x = MaybeUninit::<u8>::uninit();", "&x", Some((None, false))),
        ("", "addr_of!(TABLE)", Some((Some(8), true))),
        ("", "&COUNT", Some((Some(4), false))),
        ("", "&END", Some((None, false))),
        ("", "&mut m[0]", Some((None, false))),
        ("let mut q = r as *const u32; q = g();", "q", None),
        ("let q: NonNull<[u8; 4]> = g();", "q.as_ptr()", None),
        ("", "p", None),
    ] {
        let object = values(items, statements, &format!("in(reg) {pointer}"))[0].object;
        assert_eq!(object.map(|it| (it.size, it.is_read_only)), expected, "{pointer}");
    }
}

#[test]
fn a_callee_has_its_declared_convention() {
    let items = r#"extern "win64" { fn a(); } fn b() {} extern fn c() {} #[unsafe(naked)] extern "C" fn d() {}"#;
    let found = values(
        items,
        r#"let e: extern "sysv64" fn() = g();"#,
        "sym a, sym b, in(reg) c as usize, sym d, in(reg) e",
    );
    let conventions: Vec<_> = found.iter().map(|value| value.convention.as_deref()).collect();
    assert_eq!(conventions, [Some("win64"), Some("Rust"), Some("C"), None, Some("sysv64")]);
}

#[test]
fn a_fresh_volatile_read_equals_nothing_else() {
    for (rest, other, may_be_equal) in
        [("", "*r", false), ("let copy = seen;", "copy", true), ("", "seen", true)]
    {
        let statements = format!("let mut seen = g().read_volatile(); {rest}");
        let found = values("", &statements, &format!("inlateout(reg) seen, in(reg) {other}"));
        assert_eq!(found[0].may_be_known_equal(&found[1]), may_be_equal, "{rest} {other}");
    }
}
