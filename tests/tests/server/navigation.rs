//! Definitions, references and document symbols.

use asmlens_tests::{asmlens, require};
use serde_json::{Value, json};

use crate::editor::{Editor, list};
use crate::project;

const MAIN: &str = "\
.include \"defs.inc\"
.globl f
.type f, @function
f:  pad SIZE
1:  jmp 1f
1:  jmp 1b
.Lout: call g
.if 0
    jmp .Lout
.endif
.macro row n
row_\\n: .long SIZE
.endm
.data
    row 7
    .quad row_7
";
const DEFINITIONS: &str = "SIZE = 8\n.macro pad n\n.skip \\n + BASE\n.endm\n";
const OTHER: &str = "BASE = 1\n.include \"defs.inc\"\n.globl g\ng: PAD 2\n";

fn places(editor: &mut Editor<'_>, method: &str, name: &str, marked: &str) -> Vec<String> {
    let locations = editor.ask(method, name, marked);
    editor.quote_all(&locations)
}

#[test]
fn definitions_and_references_cross_files() {
    let folder = project(&[
        ("a.s", MAIN),
        ("defs.inc", DEFINITIONS),
        ("b.s", OTHER),
        ("c.s", "SIZE = 3\ng: ret\n"),
    ]);
    let mut editor = Editor::new(&folder);
    editor.open("a.s");
    editor.open("defs.inc");
    for (name, marked, definition, references) in [
        (
            "a.s",
            "pad S|IZE",
            "defs.inc:1 SIZE",
            &["a.s:4 SIZE", "a.s:12 SIZE", "defs.inc:1 SIZE"][..],
        ),
        ("a.s", "pad| SIZE", "defs.inc:2 pad", &["a.s:4 pad", "b.s:4 PAD", "defs.inc:2 pad"]),
        ("a.s", "|1f", "a.s:6 1", &["a.s:5 1f", "a.s:6 1", "a.s:6 1b"]),
        ("a.s", "jmp |.Lout", "a.s:7 .Lout", &["a.s:7 .Lout", "a.s:9 .Lout"]),
        ("a.s", "|row_7", "a.s:12 row_\\n", &["a.s:12 row_\\n", "a.s:16 row_7"]),
        ("a.s", "call |g", "b.s:4 g", &["a.s:7 g", "b.s:3 g", "b.s:4 g"]),
        ("defs.inc", "|BASE", "b.s:1 BASE", &["b.s:1 BASE", "defs.inc:3 BASE"]),
    ] {
        assert_eq!(places(&mut editor, "definition", name, marked), [definition]);
        assert_eq!(places(&mut editor, "references", name, marked), references);
    }
    let mut parameters = editor.at("a.s", "jmp |.Lout");
    parameters["context"]["includeDeclaration"] = false.into();
    let uses = editor.request("textDocument/references", parameters).unwrap();
    assert_eq!(editor.quote_all(&uses), ["a.s:9 .Lout"]);
    assert_eq!(editor.ask("definition", "a.s", "|jmp"), Value::Null);
}

#[test]
fn they_follow_the_preprocessor() {
    require!("cc");
    let text = "#include \"asm.h\"\nENTRY(f)\n    leave_now\n#ifdef OFF\n    jmp f\n#endif\n    jmp   /* c */ f\n";
    let header = "#define ENTRY(name) .globl name; name:\n.macro leave_now\nret\n.endm\n";
    let folder = project(&[("a.S", text), ("asm.h", header)]);
    let mut editor = Editor::new(&folder);
    editor.open("a.S");
    assert_eq!(places(&mut editor, "definition", "a.S", "|leave_now"), ["asm.h:2 leave_now"]);
    assert_eq!(places(&mut editor, "definition", "a.S", "*/ |f"), ["a.S:2 f"]);
    assert_eq!(places(&mut editor, "references", "a.S", "(|f)"), ["a.S:2 f", "a.S:5 f", "a.S:7 f"]);
}

#[test]
fn symbols_are_nested_if_the_editor_can_show_that() {
    let folder = project(&[("a.s", MAIN), ("defs.inc", DEFINITIONS)]);
    let nests = json!({ "documentSymbol": { "hierarchicalDocumentSymbolSupport": true } });
    let mut editor =
        Editor::spawn(&folder, &mut asmlens()).initialize(json!({ "textDocument": nests }));
    editor.open("a.s");
    let symbols = editor.ask("documentSymbol", "a.s", "|");
    let brief = |it: &Value| {
        let inner = Vec::from_iter(list(&it["children"]).iter().map(|it| &it["name"]));
        json!([
            it["name"],
            it["kind"],
            it["range"]["start"]["line"],
            it["range"]["end"]["line"],
            inner
        ])
    };
    let expected =
        json!([["f", 12, 3, 9, [".Lout"]], ["row", 6, 10, 12, []], ["row_7", 13, 14, 14, []]]);
    assert_eq!(Value::from_iter(list(&symbols).iter().map(brief)), expected);

    let mut editor = Editor::new(&folder);
    editor.open("a.s");
    let label = &editor.ask("documentSymbol", "a.s", "|")[1];
    assert_eq!(label["containerName"], "f");
    assert_eq!(editor.quote("a.s", &label["location"]["range"]), "7 .Lout");
}

#[test]
fn other_languages_are_left_to_their_own_servers() {
    let folder = project(&[("a.rs", "fn f() { f() }\n")]);
    let mut editor = Editor::new(&folder);
    editor.open("a.rs");
    for method in
        ["definition", "references", "prepareRename", "documentSymbol", "completion", "hover"]
    {
        assert_eq!(editor.ask(method, "a.rs", "{ |f"), Value::Null, "{method}");
    }
}
