//! What is published, and when.

use asmlens_tests::{asmlens, repository, require};
use serde_json::{Value, json};

use crate::editor::{Editor, list};
use crate::{CONFIGURATION, FAULTY_C, FAULTY_RUST, project};

const IN_C: &str = "missing-clobber 1 movl $1, %%ebx";
const NONE: [&str; 0] = [];

#[test]
fn unsaved_text_is_checked_in_every_language() {
    require!("cc", "c++");
    let function = ".globl f\n.type f, @function\nf: movl $1, %ebx\nret\n";
    let cases = [
        ("a.c", FAULTY_C, "movl $1, %%ebx", IN_C),
        ("a.cpp", FAULTY_C, "movl $1, %%ebx", IN_C),
        ("a.rs", FAULTY_RUST, "xor ecx, ecx", "missing-clobber 1 xor ecx, ecx"),
        ("a.s", function, "movl $1, %ebx", "missing-clobber 3 movl $1, %ebx"),
        ("b é#.S", function, "movl $1, %ebx", "missing-clobber 3 movl $1, %ebx"),
        ("untitled:Untitled-1", function, "movl $1, %ebx", "missing-clobber 3 movl $1, %ebx"),
    ];
    // One is saved with other text, and the rest never were.
    let folder = project(&[("a.c", "")]);
    let mut editor = Editor::new(&folder);
    for (name, text, fault, finding) in cases {
        editor.open_as(name, text);
        assert_eq!(editor.findings(name), [finding]);
        editor.replace(name, fault, "nop");
        assert_eq!(editor.findings(name), NONE, "{name}");
    }
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn they_are_those_of_lint() {
    require!("cc");
    let folder = project(&[]);
    let mut editor = Editor::new(&folder);
    let fixtures =
        ["c", "rust"].map(|it| repository("tests/fixtures").join(it).read_dir().unwrap());
    let mut paths = Vec::from_iter(fixtures.into_iter().flatten().map(|it| it.unwrap().path()));
    paths.retain(|it| it.to_string_lossy().contains(".bad."));
    paths.sort();
    for path in paths.iter().step_by(paths.len() / 12) {
        let (name, text) =
            (path.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(path).unwrap());
        folder.write(name, &text);
        let report = folder.asmlens(&["lint", "--format=json", name]).stdout;
        let report: Value = serde_json::from_str(&report).unwrap();
        let expected = list(&report["findings"]).iter().map(|it| {
            let levels = ["error", "warning", "note"];
            let severity = 1 + levels.iter().position(|level| it["severity"] == *level).unwrap();
            json!([it["rule"], severity, it["line"].as_u64().unwrap() - 1])
        });
        folder.write(name, "");
        editor.open_as(name, &text);
        let found = editor.diagnostics(name);
        let found = found
            .iter()
            .map(|it| json!([it["code"], it["severity"], it["range"]["start"]["line"]]));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "{name}");
        editor.close(name);
    }
}

#[test]
fn positions_are_right_in_either_encoding() {
    require!("cc");
    for encoding in ["utf-8", "utf-16"] {
        let folder = project(&[("b.inc", "\u{feff}/* 😀é */ .bogus\r\n")]);
        let capabilities = json!({ "general": { "positionEncodings": [encoding] } });
        let mut editor = Editor::spawn(&folder, &mut asmlens()).initialize(capabilities);
        editor.open_as("a.c", &format!("/* 😀 */\r\n/* é€😀 */ {FAULTY_C}"));
        editor.replace("a.c", "$1", "$22");
        assert_eq!(editor.findings("a.c"), ["missing-clobber 2 movl $22, %%ebx"]);
        editor.open_as("a.s", ".include \"b.inc\"\n");
        assert_eq!(editor.findings("b.inc"), ["invalid-asm 1 .bogus"]);
    }
}

#[test]
fn a_fault_in_a_header_shows_there_and_at_its_use() {
    require!("cc");
    let header = "#define BAD() __asm__ volatile(\"movl $1, %%ebx\" :)\n";
    let folder =
        project(&[("a.h", header), ("a.c", "#include \"a.h\"\nvoid f(void) { BAD(); }\n")]);
    let mut editor = Editor::new(&folder);
    editor.open("a.c");
    assert_eq!(editor.findings("a.c"), ["missing-clobber 2 BAD()"]);
    let related = editor.diagnostics("a.c")[0]["relatedInformation"][0]["location"].clone();
    assert_eq!(editor.quote_all(&json!([related])), ["a.h:1 movl $1, %%ebx"]);
    assert_eq!(editor.findings("a.h"), [IN_C]);

    editor.open("a.h");
    editor.replace("a.h", "movl $1, %%ebx", "nop");
    editor.await_findings("a.c", &[]);
    // Closing it drops the edit.
    editor.close("a.h");
    editor.await_findings("a.c", &["missing-clobber 2 BAD()"]);
    editor.close("a.c");
    editor.await_findings("a.h", &[]);
}

#[test]
fn changes_on_the_disk_are_noticed_without_a_word_from_the_editor() {
    require!("cc");
    let text = format!("#include <on.h>\n#if ON\n{FAULTY_C}#endif\n");
    let found = "missing-clobber 3 movl $1, %%ebx";
    let folder = project(&[("a.c", &text), ("second/on.h", "#ifndef ON\n#define ON 1\n#endif\n")]);
    let database = |flags: &str| {
        let command = format!("cc -Ifirst -Isecond {flags} -c a.c");
        let entry = json!([{ "directory": folder.path(""), "file": "a.c", "command": command }]);
        folder.write("build/compile_commands.json", entry.to_string());
    };
    let configure = |more| folder.write("asmlens.toml", format!("{CONFIGURATION}{more}"));
    configure("unchecked-asm = \"off\"\n");
    let mut editor = Editor::new(&folder);
    editor.open("a.c");
    assert!(editor.diagnostics("a.c")[0]["message"].to_string().contains("on.h"));
    database("");
    editor.await_findings("a.c", &[found]);
    database("-DON=0");
    editor.await_findings("a.c", &[]);
    folder.write("second/on.h", "#undef ON\n#define ON 1\n");
    editor.await_findings("a.c", &[found]);
    // This one is found first.
    folder.write("first/on.h", "");
    editor.await_findings("a.c", &[]);
    configure("");
    editor.await_findings("a.c", &["unchecked-asm 3 __asm__"]);
}

#[test]
fn a_baseline_hides_what_it_records() {
    let folder = project(&[("a.rs", FAULTY_RUST)]);
    folder.asmlens(&["lint", "--write-baseline=known.json", "a.rs"]).success();
    folder.write("asmlens.toml", format!("baseline = \"known.json\"\n{CONFIGURATION}"));
    let mut editor = Editor::new(&folder);
    editor.open("a.rs");
    assert_eq!(editor.findings("a.rs"), NONE);
    editor.replace("a.rs", "ecx, ecx", "edx, edx");
    assert_eq!(editor.findings("a.rs"), ["missing-clobber 1 xor edx, edx"]);
}

#[test]
fn a_module_is_read_with_its_crate() {
    let root = "macro_rules! op { () => { \"xor ecx, ecx\" } }\nmod a;\n";
    let folder = project(&[
        ("Cargo.toml", "[package]\nname = \"a\"\n"),
        ("src/lib.rs", root),
        ("src/a.rs", "pub fn f() { unsafe { core::arch::asm!(op!()) } }\n"),
    ]);
    let mut editor = Editor::new(&folder);
    editor.open("src/a.rs");
    assert_eq!(editor.diagnostics("src/a.rs")[0]["code"], "missing-clobber");
    editor.open("src/lib.rs");
    editor.replace("src/lib.rs", "xor ecx, ecx", "nop");
    editor.await_findings("src/a.rs", &[]);
}

#[test]
fn what_cannot_be_checked_is_said_only_of_asm() {
    let folder = project(&[]);
    let mut editor =
        Editor::spawn(&folder, asmlens().env("PATH", folder.path("bin")).env_remove("CC"))
            .initialize(json!({}));
    editor.open_as("a.c", FAULTY_C);
    editor.open_as("plain.c", "int x;\n");
    editor.open_as("plain.rs", "fn f( {\n");
    assert!(editor.diagnostics("a.c")[0]["message"].to_string().contains("no C compiler"));
    assert_eq!([editor.findings("plain.c"), editor.findings("plain.rs")], [NONE, NONE]);

    folder.write("asmlens.toml", "targets = [");
    editor.open_as("a.s", "nop\n");
    assert!(editor.diagnostics("a.s")[0]["message"].to_string().contains("asmlens.toml:1"));
}

#[test]
fn a_compiler_that_is_installed_later_is_found() {
    require!("cc");
    let folder = project(&[]);
    let mut editor =
        Editor::spawn(&folder, asmlens().env("CC", folder.path("later"))).initialize(json!({}));
    editor.open_as("a.c", FAULTY_C);
    assert_eq!(editor.findings("a.c"), ["unchecked-asm 1 __asm__"]);
    folder.shell("ln -s \"$(command -v cc)\" later").success();
    editor.await_findings("a.c", &[IN_C]);
}
