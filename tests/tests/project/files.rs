//! Files as people save them, and files that are not what they claim.

use asmlens_tests::{Scratch, require};

use crate::{FAULTY, lint, project};

const SOURCE: &str = "#define SPOIL \\\n\t\"movl $1, %%ebx\"\n// note\nvoid f(void)\n{\n\t__asm__ volatile(SPOIL :);\n}\n";

#[test]
fn ordinary_variations_change_nothing() {
    require!("cc");
    let changed =
        |from: &str, to: &[u8]| SOURCE.split(from).map(str::as_bytes).collect::<Vec<_>>().join(to);
    for text in [
        SOURCE.into(),
        changed("\n", b"\r\n"),
        changed("{\n", b"{\r\n"),
        changed("#define", b"\xef\xbb\xbf#define"),
        changed("}\n", b"}"),
        changed("\n{", b" \t\n\x0c{"),
        changed("note", b"caf\xe9"),
        changed("movl $1, %%ebx", b"MOVL $1, %%EBX"),
    ] {
        let scratch = Scratch::default();
        scratch.write("a.c", &text);
        let (run, shown) = (lint(&scratch, "a.c"), String::from_utf8_lossy(&text));
        assert_eq!(run.findings(), ["a.c:2 warning missing-clobber"], "{shown}");
        let finding = &run.report["findings"][0];
        assert_eq!([&finding["column"], &finding["end_column"]], [3, 17], "{shown}");
        assert_eq!(finding["fix"]["edits"][0]["line"], 6, "{shown}");
    }
}

#[test]
fn any_path_will_do() {
    require!("cc");
    let scratch = Scratch::default();
    let names = ["-dash.c", "@at.c", "a \"b\"\\.c", "größe/é.c"];
    for name in names {
        scratch.write(name, FAULTY);
    }
    let run = lint(&scratch, "");
    assert_eq!(run.places(), names.map(|name| format!("{name}:1")));
    assert!(run.report["findings"].as_array().unwrap().iter().all(|it| it["column"] == 36));
    assert_eq!(lint(&scratch, "./-dash.c").places(), ["./-dash.c:1"]);
}

#[test]
fn wide_text_is_refused_by_name() {
    let scratch = Scratch::default();
    scratch.write("a.c", b"\xff\xfei\0");
    lint(&scratch, "a.c").says(2, "a.c: the file is in UTF-16");
    for name in ["b.c", "b.S", "b.rs"] {
        scratch.write(name, b"/\0/\0 \0\n\0");
        lint(&scratch, name).says(2, "UTF-16");
    }
}

#[test]
fn files_after_two_dashes_are_still_files() {
    require!("cc");
    let scratch = project(&[("-a.c", FAULTY), ("b.c", FAULTY), ("sub/c.c", FAULTY)]);
    assert_eq!(lint(&scratch, "-- -a.c").places(), ["-a.c:1"]);
    assert_eq!(lint(&scratch, "-- sub").places(), ["sub/c.c:1"]);
    assert_eq!(lint(&scratch, "-- -I sub -c b.c -o x.c").places(), ["b.c:1"]);
    lint(&scratch, "b.c -- -x rust").says(2, "`-x rust` is no language");
}

#[test]
fn response_files_are_read_as_people_save_them() {
    require!("cc");
    let pushes = r#"void f(void) { __asm__ volatile("push %%rax; pop %%rax" :); }"#;
    let scratch = project(&[("a.c", pushes), ("self", "@self @self")]);
    assert_eq!(lint(&scratch, "a.c").findings(), ["a.c:1 warning red-zone"]);
    scratch.write("flags", b"\xef\xbb\xbf-mno-red-zone\r\n-DCAFE=caf\xe9");
    assert_eq!(lint(&scratch, "a.c -- @flags").findings(), [""; 0]);
    scratch.write(
        "flags",
        "-mno-red-zone".bytes().fold(vec![0xff, 0xfe], |text, byte| [text, vec![byte, 0]].concat()),
    );
    assert_eq!(lint(&scratch, "a.c -- @flags").findings(), [""; 0]);
    lint(&scratch, "a.c -- @self").says(2, "self: it names itself");
}

#[test]
fn columns_in_preprocessed_assembly_are_those_of_the_source() {
    require!("cc");
    let text = "#define LEAVE jmp .Lc\nf:      jmp\t\t.La\n/* größe .Lb */ jmp .Lb\n    LEAVE\n";
    let scratch = project(&[("a.S", text)]);
    let run = lint(&scratch, "a.S --select undefined-label");
    let columns = run.report["findings"].as_array().unwrap().iter().map(|it| it["column"].clone());
    assert_eq!(columns.collect::<Vec<_>>(), [14, 21, 5]);

    scratch.write("b.S", "/* .long */   .long 1 2\n");
    let errors = scratch.asmlens(&["symbols", "b.S"]).stderr;
    assert!(errors.contains("b.S:1:23"), "{errors}");
}

#[test]
fn hostile_c_hides_no_later_asm() {
    let many = |text: &str| text.repeat(20_000);
    for before in [
        format!("int x = {}1{};", many("("), many(")")),
        format!("void g(void) {} asm(\"\"); {}", many("{"), many("}")),
        format!("void g(int y) {{ asm(\"\" :: \"r\"({}y)); }}", many("- ")),
        format!("{} int z; {}", many("struct s {"), many("} a;")),
        format!("typedef int {}t; void g(t y) {{ asm(\"\" :: \"r\"(y)); }}", many("*")),
        "# 1 \"/dev/zero\"\n# 1 \"a.i\"\n\x01\x02 ) ] } \u{202e};".into(),
    ] {
        let scratch = Scratch::default();
        scratch.write("a.i", format!("{before}\n{FAULTY}"));
        let findings = lint(&scratch, "a.i").findings();
        assert_eq!(findings, ["a.i:2 warning missing-clobber"], "{}", &before[..30]);
    }
}

#[test]
fn a_file_that_includes_itself_fails_briefly() {
    require!("cc");
    let scratch = Scratch::default();
    scratch.write("a.c", "#include \"a.c\"\n");
    let run = lint(&scratch, "a.c");
    run.says(2, "nested");
    assert!(run.stderr.lines().count() < 50);
}

#[test]
fn lines_that_end_in_cr_alone_are_refused_unless_the_compiler_takes_them() {
    require!("cc");
    let scratch = project(&[
        ("a.s", "# first\rnop\r"),
        ("a.rs", "// first\rcore::arch::global_asm!(\"nop\");\r"),
        ("lib.rs", "mod a;\n"),
        ("a.c", &format!("// first\n{FAULTY}").replace('\n', "\r")),
    ]);
    for name in ["a.s", "a.rs", ". --exclude a.s"] {
        lint(&scratch, name).says(2, "its lines end in CR alone");
    }
    assert_eq!(lint(&scratch, "a.c").places(), ["a.c:2"]);
}

#[test]
fn a_limit_that_is_reached_is_a_warning_that_names_it() {
    let text = r#"void f(void) { __asm__(".rept 1000000000; nop; .endr"); }"#;
    let run = lint(&project(&[("a.i", text)]), "a.i");
    assert_eq!(run.findings(), ["a.i:1 warning unchecked-asm"]);
    let message = run.report["findings"][0]["message"].as_str().unwrap();
    assert!(message.contains("past the limit of"), "{message}");
}
