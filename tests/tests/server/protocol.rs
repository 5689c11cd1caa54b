//! The life of a connection, and what must not end it.

use std::time::Duration;

use asmlens_tests::{Scratch, asmlens, require};
use serde_json::{Value, json};

use crate::editor::Editor;
use crate::{FAULTY_C, FAULTY_RUST, project};

fn code(editor: &mut Editor<'_>, method: &str, parameters: Value) -> i32 {
    editor.request(method, parameters).unwrap_err().code
}

#[test]
fn the_exit_status_says_whether_it_was_shut_down() {
    let folder = project(&[]);
    let mut editor = Editor::spawn(&folder, &mut asmlens());
    assert_eq!(code(&mut editor, "textDocument/hover", json!({})), -32002);
    let mut editor = editor.initialize(json!({}));
    assert_eq!(editor.request("shutdown", Value::Null).unwrap(), Value::Null);
    assert_eq!(code(&mut editor, "textDocument/hover", json!({})), -32600);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.server.wait().unwrap().code(), Some(0));
    assert_eq!(Editor::new(&folder).server.wait().unwrap().code(), Some(1));

    let outcome = folder.shell("echo hello | $ASMLENS server");
    assert!(outcome.status == 2 && outcome.stderr.contains("Content-Length"), "{outcome:?}");
}

#[test]
fn a_bad_message_costs_only_itself() {
    let folder = project(&[]);
    let mut editor = Editor::new(&folder);
    editor.write(b"Content-Length: 5\r\n\r\n{\"a\":");
    editor.notify("textDocument/didOpen", json!({ "textDocument": 1 }));
    editor.notify("no/such", json!({}));
    assert_eq!(code(&mut editor, "no/such", json!({})), -32601);
    assert_eq!(code(&mut editor, "textDocument/hover", json!([])), -32602);
    assert_eq!(editor.shown.len(), 2);
    let far = json!({ "textDocument": { "uri": editor.uri("a.s") }, "position": { "line": 9, "character": 9 } });
    assert!(editor.request("textDocument/hover", far.clone()).unwrap().is_null());
    editor.open_as("a.s", "nop");
    assert!(editor.request("textDocument/hover", far).unwrap().is_null());
}

#[test]
fn every_stage_of_typing_a_file_is_answered() {
    require!("cc");
    let assembly =
        ".macro m a=é\n1: movq $\\a, 8(%rax) /* c */\n.endm\n.if 1\nf: m \"x\"\n.endif\n";
    let folder = project(&[]);
    let mut editor = Editor::new(&folder);
    for (name, text, step) in
        [("a.s", assembly, 1), ("a.S", assembly, 7), ("a.c", FAULTY_C, 5), ("a.rs", FAULTY_RUST, 3)]
    {
        editor.open_as(name, "");
        for (end, _) in text.char_indices().step_by(step) {
            editor.replace(name, &editor.text(name), &text[..end]);
            editor.diagnostics(name);
            for method in ["hover", "completion", "references", "documentSymbol", "codeAction"] {
                editor.ask(method, name, &format!("{}|", &text[..end]));
            }
        }
    }
}

/// A folder whose compiler waits for ever if a file has `STALL`, after noting its process id.
fn stalling() -> Scratch {
    let script = "#!/bin/sh\nfor last; do :; done\n\
        if grep -qs STALL -- \"$last\"; then echo $$ >> \"$0.ids\"; exec sleep 1000; fi\nexec cc \"$@\"\n";
    let folder = project(&[("stall", script), ("stall.ids", "")]);
    folder.shell("chmod +x stall").success();
    folder
}

fn await_stalls(folder: &Scratch, count: usize) {
    for _ in 0..6_000 {
        if folder.read("stall.ids").iter().filter(|&&it| it == b'\n').count() >= count {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("the compiler is not run");
}

#[test]
fn an_edit_cancels_stale_work_and_its_compiler() {
    require!("cc");
    let folder = stalling();
    let mut editor =
        Editor::spawn(&folder, asmlens().env("CC", folder.path("stall"))).initialize(json!({}));
    editor.open_as("a.s", "N = 4\n");
    editor.open_as("a.c", &format!("/* STALL */ {FAULTY_C}"));
    await_stalls(&folder, 1);
    assert_eq!(editor.ask("hover", "a.s", "|N")["contents"]["value"], "N = 4\n");

    let id = editor.send("textDocument/hover", editor.at("a.c", "|movl"));
    await_stalls(&folder, 2);
    editor.notify("$/cancelRequest", json!({ "id": id }));
    assert_eq!(editor.answer(id).unwrap_err().code, -32800);

    let id = editor.send("textDocument/hover", editor.at("a.c", "|movl"));
    await_stalls(&folder, 3);
    editor.replace("a.c", "STALL", "");
    assert_eq!(editor.answer(id).unwrap_err().code, -32801);
    assert_eq!(editor.findings("a.c"), ["missing-clobber 1 movl $1, %%ebx"]);
    assert!(!editor.ask("hover", "a.c", "|movl").is_null());
    folder.shell("for id in $(cat stall.ids); do ! test -e /proc/$id || exit 1; done").success();
}

#[test]
fn endless_work_and_endless_findings_are_cut_short() {
    let folder = project(&[]);
    let mut editor = Editor::new(&folder);
    editor.open_as("a.s", ".macro m\nm\n.endm\nm\n.include \"a.s\"\n");
    assert!(editor.diagnostics("a.s")[0]["message"].to_string().contains("limit of 100"));
    editor.open_as("b.s", &" ".repeat((8 << 20) + 1));
    assert!(editor.diagnostics("b.s")[0]["message"].to_string().contains("limit of 8 MiB"));
    editor.close("b.s");
    editor.open_as("b.s", &format!("a: .long a{}", ",a".repeat(50_000)));
    let refusal = editor.request("textDocument/references", editor.at("b.s", "|a")).unwrap_err();
    assert!(refusal.message.contains("limit of 50000 mentions"), "{refusal:?}");
    editor.close("b.s");
    editor.open_as("c.s", &"/* asmlens: allow(red-zone) */ nop\n".repeat(1_002));
    let diagnostics = editor.diagnostics("c.s");
    assert_eq!(diagnostics.len(), 1_001);
    assert!(diagnostics[0]["message"].to_string().contains("not shown: 2 more findings"));
}
