//! Rust files as people save them, and as nobody should.

use asmlens_tests::Scratch;

use crate::{FAULTY, Linted};

fn lint(name: &str, text: impl AsRef<[u8]>) -> Linted {
    let scratch = Scratch::default();
    scratch.write(name, text);
    Linted::new(&scratch, &[&format!("./{name}")])
}

#[test]
fn ordinary_files_give_the_result_of_a_clean_one() {
    let column = FAULTY.lines().nth(1).unwrap().find("cqo").unwrap() + 1;
    for (name, text) in [
        ("crlf.rs", FAULTY.replace('\n', "\r\n")),
        ("bom.rs", format!("\u{feff}{FAULTY}")),
        ("unended.rs", FAULTY.trim_end().into()),
        ("blanks.rs", FAULTY.replace(' ', "\t").replace('\n', " \x0c\n")),
        ("upper.rs", FAULTY.replace("cqo", "CQO")),
        ("-größe und maß.rs", FAULTY.replace("widen", "größe")),
    ] {
        let linted = lint(name, text);
        assert_eq!(linted.each("rule"), ["missing-clobber"], "{name}");
        let finding = linted.findings().next().unwrap();
        assert_eq!((&finding["line"], &finding["column"]), (&2.into(), &column.into()), "{name}");
    }
}

#[test]
fn utf_16_is_refused_by_name() {
    let text: Vec<u8> =
        format!("\u{feff}{FAULTY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let outcome = lint("wide.rs", text).outcome;
    assert!(outcome.status == 2 && outcome.stderr.contains("UTF-16"), "{outcome:?}");
}

#[test]
fn a_file_that_does_not_parse_gets_one_error_and_hides_no_other() {
    let scratch = Scratch::default();
    scratch.write("lib.rs", "mod broken;\nmod faulty;");
    scratch.write("broken.rs", "\n\nfn 1() {}\nfn 2() {}");
    scratch.write("faulty.rs", FAULTY);
    let linted = Linted::new(&scratch, &[]);
    assert_eq!(linted.each("file"), ["faulty.rs"]);
    assert_eq!(linted.count("analysed"), 1);
    assert_eq!(linted.outcome.stderr.matches("broken.rs:3:4").count(), 1, "{:?}", linted.outcome);
}

#[test]
fn a_macro_that_never_ends_is_skipped_and_explained() {
    for definition in [
        "macro_rules! m { ($($t:tt)*) => { asm!(\"nop\"); m!($($t)*); } }",
        "macro_rules! m { ($($t:tt)*) => { asm!(\"nop\"); m!($($t)* $($t)*); } }",
        "macro_rules! m { ($t:tt) => { asm!(t!()) } } macro_rules! t { () => { concat!(t!(), t!()) } }",
    ] {
        let linted = lint("endless.rs", format!("{definition}\nfn f() {{ m!(x); }}\n{FAULTY}"));
        assert_eq!((linted.count("analysed"), linted.count("skipped")), (1, 1), "{definition}");
        assert!(linted.outcome.stdout.contains("limit"), "{:?}", linted.outcome);
    }
}

#[test]
fn spellings_that_only_rustc_takes_are_read() {
    for item in [
        "fn small(x: &[u8]) -> bool { if let [..3, ..=5] = x[..2] { true } else { false } }",
        "fn old(async: bool, dyn: &dyn Send) -> Result<bool, ()> { let await = try!(g()); Ok(async) }",
        "trait Old { fn g<F: Fn(u8)>(&self, u8, Map<u8, fn() -> u8>, &::a::B, x: F); }",
        "type Action = Fn(u8) + Send; fn run<F: Fn()>(a: &'static FnMut(), b: Box<Fn() -> u8>) {}",
    ] {
        let linted = lint("a.rs", format!("{FAULTY}\n{item}"));
        assert_eq!(linted.each("rule"), ["missing-clobber"], "{item}");
    }
}
