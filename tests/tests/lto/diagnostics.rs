//! How errors in assembly are drawn, and the options that every command shares.

use asmlens_tests::{Outcome, Scratch, require};

use crate::X86_64;

fn symbols(files: &[(&str, &[u8])], options: &[&str]) -> Outcome {
    let scratch = Scratch::default();
    files.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
    scratch.asmlens(&[&["symbols", "--format=nm", X86_64], options, &["--", files[0].0]].concat())
}

/// What is drawn for a file with errors.
#[track_caller]
fn drawn(files: &[(&str, &[u8])]) -> String {
    let outcome = symbols(files, &[]);
    assert_eq!(outcome.status, 1, "{outcome:?}");
    outcome.stderr
}

#[test]
fn every_error_is_reported_in_one_run() {
    let text = b"f:\tnop\n\t.globel f\n\t.ascii \"open\nf:\n\t.include \"missing.inc\"\ng:\n.macro never_ends\n";
    let outcome = symbols(&[("a.s", text)], &[]);
    assert_eq!((outcome.status, &*outcome.stdout), (1, "t f\nt g\n"));
    insta::assert_snapshot!(outcome.stderr);
}

#[test]
fn an_error_shows_the_expansions_that_led_to_it() {
    let macros = b".macro emit kind, value\n\t.\\kind \\value\n.endm\n.macro table kind\n.irp n, 1\n\temit \\kind, \\n\n.endr\n.endm\n";
    insta::assert_snapshot!(drawn(&[
        ("a.s", b".include \"macros.inc\"\n\ttable lung\n"),
        ("macros.inc", macros)
    ]));
}

#[test]
fn a_macro_that_calls_itself_is_drawn_once() {
    insta::assert_snapshot!(drawn(&[("a.s", b".macro again\n\tagain\n.endm\nagain\n")]));
}

#[test]
fn columns_are_right_after_tabs_and_wide_characters() {
    insta::assert_snapshot!(drawn(&[("größe.s", "\u{feff}größe:\t.long 1 +* 2\r\n".as_bytes())]));
}

#[test]
fn an_error_in_preprocessed_text_points_at_the_original() {
    require!("x86_64-linux-gnu-gcc");
    let source = b"#include \"defs.h\"\n/* a\n   comment */\nNAME:    nop   ;   .oops\n";
    insta::assert_snapshot!(drawn(&[("a.S", source), ("defs.h", b"#define NAME f\n")]));
}

#[test]
fn junk_gives_few_errors_and_no_control_characters() {
    let mut rng = fastrand::Rng::with_seed(7);
    let junk: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(100_000).collect();
    let outcome = symbols(&[("junk.s", &junk)], &[]);
    assert_ne!(outcome.status, 0);
    assert!(outcome.stderr.matches("error:").count() < 30, "{}", outcome.stderr);
    assert!(!outcome.stderr.contains(|c: char| c.is_control() && c != '\n'));
}

#[test]
fn what_cannot_be_read_at_all_is_named() {
    let cases: [(&str, &[u8], &[&str]); 6] = [
        ("a.s", b"nop", &["--target=aarch46-linux-gnu"]),
        ("a.s", b"\xff\xfen\0o\0p\0", &[]),
        ("a.s", b"# a comment\rf:\r", &[]),
        ("a.ll", b"", &[]),
        ("a.o", b"", &[]),
        ("a.bc", b"BC\xc0\xde\x35\x14\0\0\xff\xff\xff\xff\0\0\0\0", &[]),
    ];
    let messages = cases.map(|(name, text, options)| {
        let scratch = Scratch::default();
        scratch.write(name, text);
        let outcome = scratch.asmlens(&[&["symbols", name], options].concat());
        assert_eq!((outcome.status, &*outcome.stdout), (2, ""), "{outcome:?}");
        outcome.stderr
    });
    insta::assert_snapshot!(messages.concat());
}

#[test]
fn includes_are_sought_here_then_in_the_given_folders_then_beside_the_file() {
    let files: [(&str, &[u8]); 7] = [
        ("-a dir/a.s", b".include \"1.inc\"; .include \"2.inc\"; .include \"3.inc\""),
        ("1.inc", b"here:"),
        ("given/1.inc", b"wrong:"),
        ("given/2.inc", b"given:"),
        ("-a dir/2.inc", b"wrong:"),
        ("-a dir/3.inc", b".if size == 16; beside: .endif; .incbin \"data\""),
        ("-a dir/data", b"\0"),
    ];
    let output = symbols(&files, &["-Igiven", "--defsym=size=0x10"]).success();
    assert_eq!(output, "t beside\nt given\nt here\na size\n");
}

#[test]
fn a_device_is_not_included() {
    assert!(drawn(&[("a.s", b".include \"/dev/zero\"")]).contains("/dev/zero"));
}

#[test]
fn the_preprocessor_gets_definitions_and_folders() {
    require!("x86_64-linux-gnu-gcc");
    let files: [(&str, &[u8]); 2] =
        [("a.S", b"#include <defs.h>\nA: B:"), ("include/defs.h", b"#define A one")];
    assert_eq!(symbols(&files, &["-I", "include", "-DB=two"]).success(), "t one\nt two\n");
}

#[test]
fn standard_input_and_empty_files_are_read() {
    let piped = format!(r#"printf 'call f' | "$ASMLENS" symbols - --format nm {X86_64}"#);
    assert_eq!(Scratch::default().shell(&piped).success(), "U f\n");
    assert_eq!(symbols(&[("empty.s", b"")], &[]).success(), "");
}
