//! A rename is complete, or it is refused.

use asmlens_tests::{Scratch, require};

use crate::editor::Editor;
use crate::project;

type Files<'a> = &'a [(&'a str, &'a str)];

/// Renames what is at the cursor in the first file, and gives each file's text.
fn rename(
    folder: &Scratch,
    files: Files<'_>,
    marked: &str,
    new: &str,
) -> Result<Vec<String>, String> {
    let mut editor = Editor::new(folder);
    editor.open(files[0].0);
    let mut parameters = editor.at(files[0].0, marked);
    parameters["newName"] = new.into();
    let edit = editor.request("textDocument/rename", parameters).map_err(|it| it.message)?;
    editor.apply(&edit);
    Ok(files.iter().map(|(name, _)| editor.text(name)).collect())
}

/// Each `old` becomes `new`, but for those that are spelled `OLD_` here, which stay `old`.
#[track_caller]
fn check(files: Files<'_>, marked: &str) {
    let folder = project(&[]);
    files.iter().for_each(|(name, text)| drop(folder.write(name, text.replace("OLD_", "old"))));
    let expected = files
        .iter()
        .map(|(_, text)| text.replace("old", "new").replace("OLD_", "old").replace('\u{feff}', ""));
    assert_eq!(rename(&folder, files, marked, "new"), Ok(expected.collect()));
}

#[track_caller]
fn check_refused(files: Files<'_>, marked: &str, why: &str) {
    let outcome = rename(&project(files), files, marked, "new");
    assert!(outcome.as_ref().is_err_and(|it| it.contains(why)), "{outcome:?}");
}

#[test]
fn each_kind_of_name_is_renamed_and_comments_are_kept() {
    check(&[("a.s", "old: jmp old /* OLD_ */\n.if 0\njmp old\n.endif\n.ascii \"OLD_\"\n")], "|old");
    check(&[("a.s", "old = 2\n.macro m x\n.long \\x\n.endm\nm old\n.rept old\n.endr\n")], "m |old");
    check(&[("a.s", ".macro old\n.endm\nold\nOLD_: jmp OLD_\n.purgem old\n")], "macro |old");
    let files = [("a.s", "1: jmp 1f\n1: jmp 1b\n")];
    assert_eq!(rename(&project(&files), &files, "|1f", "2").unwrap(), ["1: jmp 2f\n2: jmp 2b\n"]);
}

#[test]
fn every_includer_is_changed() {
    let shared = ("defs.inc", "\u{feff}/* é😀 */ old = 1\r\n.macro m\r\n.long old\r\n.endm\r\n");
    let a = ("a.s", ".include \"defs.inc\"\n.long old\n");
    let others = [
        ("b.s", ".include \"between.inc\"\n.byte old\n"),
        ("between.inc", ".include \"defs.inc\"\n"),
    ];
    let apart = [("c.s", "OLD_ = 5\n"), ("c.c", "int OLD_;\n")];
    check(&[&[a, shared], &others[..], &apart].concat(), "|old");
    check(&[&[shared, a], &others[..], &apart].concat(), ".long |old");
}

#[test]
fn a_global_is_changed_where_it_is_called() {
    check(
        &[
            ("a.s", "call old\n"),
            ("lib/b.s", ".globl old\nold: ret\n"),
            ("c.s", "OLD_: jmp OLD_\n"),
        ],
        "|old",
    );
}

#[test]
fn headers_of_assembly_are_changed_and_so_is_every_arm() {
    require!("cc");
    let header =
        "#ifndef M_H\n#define M_H\n#ifdef __ASSEMBLER__\n.macro old\nnop\n.endm\n#endif\n#endif\n";
    let text = "#include \"m.h\" // OLD_\n#include \"m.h\"\n#ifdef A\nold\n#else\nold\n#endif\n";
    check(&[("a.S", text), ("m.h", header), ("b.S", "# include \"m.h\"\nold\n")], "\n|old");
}

#[test]
fn macros_of_the_preprocessor_are_no_errors_to_give_up_at() {
    require!("cc");
    let text = "#define AT(a, b) a(b)\n.rept 600\nincq AT(8, %rax)\n.endr\nold: jmp old\n";
    check(&[("a.S", text)], "|old");
}

#[test]
fn what_cannot_be_complete_is_refused() {
    let pasted = ".macro m n\nold_\\n: nop\n.endm\nm 1\njmp old_1\n";
    check_refused(&[("a.s", pasted)], "|old_1", "a.s:2: `old_1` is pasted together");
    check_refused(&[("a.s", "old: new: nop\n")], "|old", "already in use");
    check_refused(&[("a.s", "old: nop\n.include \"gone.inc\"\n")], "|old", "not every mention");
    check_refused(&[("a.s", "call old\n")], "|old", "not defined");
    check_refused(&[("a.s", "nop\n")], "|nop", "no label, constant or macro");
    let global = ("a.s", ".globl old\nold: ret\n");
    check_refused(
        &[global, ("src/b.c", "void old(void);\n")],
        "|old",
        "src/b.c: `old` is in this file too",
    );
    check_refused(&[global, ("link.ld", "ENTRY(old)\n")], "|old", "link.ld");
    check_refused(
        &[global, ("b.s", "new: call old\n")],
        "|old",
        "b.s:1: the name `new` is already",
    );
    let local = ("a.s", "old = 1\n");
    let rust = "core::arch::global_asm!(include_str!(\"a.s\"), include_str!(\"b.s\"));\n";
    check_refused(&[local, ("lib.rs", rust), ("b.s", ".long old\n")], "|old", "b.s");
    // Without its build's `-I`, this one cannot be followed.
    check_refused(
        &[("inc/a.s", "old = 1\n"), ("b.s", ".include \"a.s\"\n.long old\n")],
        "|old",
        "b.s",
    );
}

#[test]
fn the_preprocessor_may_stand_in_the_way() {
    require!("cc");
    let pasting = ("m.h", "#define GO(a, b) jmp a ## b\n");
    check_refused(
        &[("a.S", "#include \"m.h\"\nold: GO(o, ld)\n"), pasting],
        "|old",
        "preprocessor",
    );
    let naming = ("m.h", "#define GO jmp old\n");
    check_refused(&[("a.S", "#include \"m.h\"\nold: GO\n"), naming], "|old", "m.h");
    let hiding = ("m.h", "#define new other\n");
    check_refused(&[("a.S", "#include \"m.h\"\nold: jmp old\n"), hiding], "|old", "preprocessor");
}

#[test]
fn the_editor_is_told_what_would_be_renamed() {
    let folder = project(&[("a.s", "nop\n.Lab: movq $.Lab, %rax\n")]);
    let mut editor = Editor::new(&folder);
    editor.open("a.s");
    let found = editor.ask("prepareRename", "a.s", "$.L|ab");
    assert_eq!(editor.quote("a.s", &found["range"]), "2 .Lab");
    assert!(editor.ask("prepareRename", "a.s", "|nop").is_null());
}
