use super::{blocks, only_block, read_files};
use crate::block::{Edit, Promise};

/// The arguments of a call after `edits`.
fn edited(arguments: &str, edits: &[Edit]) -> Option<String> {
    let mut source = format!("fn f(mut x: u8) {{ let y; asm!({arguments}) }}");
    let mut changes = only_block(&source).origin.rewrite(edits)?;
    changes.sort_by_key(|change| change.bytes.start);
    changes.into_iter().rev().for_each(|change| source.replace_range(change.bytes, &change.text));
    Some(source["fn f(mut x: u8) { let y; asm!(".len()..source.len() - ") }".len()].to_owned())
}

#[test]
fn edits_keep_the_layout() {
    use Edit::*;
    let clobber = || AddClobber("rcx".into());
    for (before, edits, after) in [
        (r#""a""#, vec![clobber()], r#""a", out("rcx") _"#),
        (r#""a", options(nomem)"#, vec![clobber()], r#""a", out("rcx") _, options(nomem)"#),
        ("\r\n\t\"a\", // b\r\n", vec![clobber()], "\r\n\t\"a\", // b\r\n\tout(\"rcx\") _,\r\n"),
        (
            r#""a", in("al") x /* c */"#,
            vec![MakeInputScratch(0)],
            r#""a", inout("al") x => _ /* c */"#,
        ),
        (r#""{r}", r = lateout(reg) y"#, vec![MakeEarlyClobber(0)], r#""{r}", r = out(reg) y"#),
        (r#""a", out("al") x"#, vec![MakeReadWrite(0)], r#""a", inout("al") x"#),
        (r#""a", options(nomem)"#, vec![RemovePromise(Promise::NoMem)], r#""a""#),
        ("\n \"a\",\n options(nomem),\n", vec![RemovePromise(Promise::NoMem)], "\n \"a\",\n"),
        (
            r#""a", options(pure, nostack, nomem)"#,
            vec![RemovePromise(Promise::NoMem)],
            r#""a", options(nostack)"#,
        ),
        (
            r#""a", options(pure, nomem)"#,
            vec![RemovePromise(Promise::NoMem), AddPromise(Promise::ReadOnly)],
            r#""a", options(pure, readonly)"#,
        ),
        (
            r#""a", options(nomem)"#,
            vec![AddPromise(Promise::NoStack)],
            r#""a", options(nomem, nostack)"#,
        ),
        (r#""a", in("al") x"#, vec![AppendLine("cld".into())], r#""a", "cld", in("al") x"#),
        (r#""\tjmp a""#, vec![ReplaceTemplate { range: 5..6, text: "2f".into() }], r#""\tjmp 2f""#),
    ] {
        assert_eq!(edited(before, &edits).as_deref(), Some(after));
    }
}

#[test]
fn edits_that_would_not_compile_are_refused() {
    assert_eq!(edited(r#""a", out("al") y"#, &[Edit::MakeReadWrite(0)]), None);
    assert_eq!(edited(r#""{}", out(reg) y"#, &[Edit::AddClobberAbi("C".into())]), None);
    let (clobber, abi) = (Edit::AddClobber("rcx".into()), Edit::AddClobberAbi("C".into()));
    assert_eq!(edited(r#""{}", in(reg) x"#, &[Edit::MakeInputScratch(0), abi]), None);
    assert_eq!(edited(r#""a", options(noreturn)"#, std::slice::from_ref(&clobber)), None);
    assert_eq!(edited(r#""a", #[cfg(false)] in("rcx") x"#, &[clobber]), None);
    assert_eq!(edited(r#""a", in("eax") x, lateout("rax") y"#, &[Edit::MakeEarlyClobber(1)]), None);
    assert_eq!(edited(r#""a", #[cfg(false)] "b""#, &[Edit::AppendLine("cld".into())]), None);
    assert_eq!(edited(r#""{}", in(reg) x, clobber_abi("C")"#, &[Edit::MakeInputScratch(0)]), None);
}

#[test]
fn no_clobber_is_added_where_a_macro_s_caller_chooses_the_operands() {
    for source in [
        r#"#[macro_export] macro_rules! m { ($r:tt) => { asm!("a", in($r) 1) } } fn f() { m!("rax"); }"#,
        r#"macro_rules! m { ($($x:expr)*) => { asm!("{}", $(in(reg) $x,)* options(nomem)) } } fn f() { m!(1); }"#,
    ] {
        let found = read_files(&[("lib.rs", source)], |_| {});
        assert_eq!(blocks(&found)[0].origin.rewrite(&[Edit::AddClobber("rcx".into())]), None);
    }
}

#[test]
fn a_macro_is_edited_only_where_all_its_uses_agree() {
    let source = r#"macro_rules! m { ($r:tt) => { asm!("a", in($r) 1, options(nomem)) } } fn f() { m!("rax"); m!("rcx"); }"#;
    let found = read_files(&[("lib.rs", source)], |_| {});
    let origin = &blocks(&found)[0].origin;
    assert_eq!(origin.rewrite(&[Edit::AddClobber("rcx".into())]), None);
    assert!(origin.rewrite(&[Edit::RemovePromise(Promise::NoMem)]).is_some());
}
