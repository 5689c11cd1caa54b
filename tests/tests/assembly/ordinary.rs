//! Files as editors save them give the same result as a clean file.

use asmlens_tests::Scratch;

use crate::language::cases;
use crate::oracle::GNU;

#[test]
fn line_ends_marks_and_blanks_change_nothing() {
    let all = ["expressions", "symbols", "macros", "x86"].into_iter().flat_map(cases);
    for (title, text) in all.filter(|(title, _)| !title.contains("line end")) {
        let clean = GNU.read(text.as_bytes());
        let variants = [
            text.replace('\n', "\r\n").into_bytes(),
            text.replacen('\n', "\r\n", 2).into_bytes(),
            text.replace('\n', " \t\n\x0c").into_bytes(),
            format!("\u{feff}{text}").into_bytes(),
            text.trim_end().into(),
            [b"# caf\xe9\n/* \xff */", text.as_bytes()].concat(),
        ];
        for variant in variants {
            let odd = GNU.read(&variant);
            assert_eq!(
                (odd.errors, odd.symbols),
                (clean.errors.clone(), clean.symbols.clone()),
                "{title}"
            );
        }
    }
}

#[test]
fn odd_paths_and_empty_files_are_read() {
    let scratch = Scratch::default();
    scratch.write("é dir/inner file.s", "inner:");
    scratch.write("-outer é.s", ".include \"inner file.s\"");
    scratch.write("empty.s", "");
    let symbols =
        |file| scratch.asmlens(&["symbols", "--format=nm", "-I", "é dir", "--", file]).success();
    assert_eq!(symbols("-outer é.s"), "t inner\n");
    assert_eq!(symbols("empty.s"), "");
}

#[test]
fn carriage_returns_alone_are_refused_by_name() {
    let scratch = Scratch::default();
    scratch.write("old.s", "# comment\rlost: nop\r");
    scratch.write("outer.s", ".include \"old.s\"");
    for file in ["old.s", "outer.s"] {
        let run = scratch.asmlens(&["symbols", file]);
        assert!(run.status != 0 && run.stderr.contains("end in CR alone"), "{}", run.stderr);
    }
}

#[test]
fn utf_16_is_refused_by_name() {
    let little: Vec<_> = "a: nop\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [[b"\xff\xfe", &little[..]].concat(), little] {
        assert_eq!(GNU.read(&text).errors, ["the file is UTF-16"]);
    }
}
