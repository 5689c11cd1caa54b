//! The language server: its framing, and a session of edits and requests.
//!
//! A session's first byte chooses the target and the position encoding. Then comes a file's text and,
//! after a NUL, steps of four bytes each: what to do, a line, a column and a character to type.
//! It opens no file that needs a compiler.

use std::io::{self, BufReader, Cursor};
use std::thread;

use asmlens_project::Options;
use asmlens_server::{Ending, serve};
use asmlens_targets::Arch;
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::{Harness, fixtures};

pub(crate) const FRAMING: Harness = Harness { name: "framing", seeds: frames, run: framing };
pub(crate) const SESSION: Harness = Harness { name: "server", seeds: sessions, run: session };

const METHODS: [&str; 8] = [
    "codeAction",
    "completion",
    "definition",
    "documentSymbol",
    "hover",
    "prepareRename",
    "references",
    "rename",
];
const MAX_STEPS: usize = 12;

fn frames() -> Vec<Vec<u8>> {
    let bodies =
        [r#"{"id":1,"method":"a","params":["\ud83d\ude00 \ud83d é"]}"#, r#"{"method":"exit"}"#];
    vec![bodies.map(|it| format!("Content-Length: {}\r\n\r\n{it}", it.len())).concat().into()]
}

fn framing(input: &[u8]) {
    let ending = serve(Cursor::new(input.to_vec()), io::sink(), Options::default());
    assert!(ending.is_ok() || ending.is_err_and(|it| it.kind() == io::ErrorKind::InvalidData));
}

fn sessions() -> Vec<Vec<u8>> {
    let mut texts = fixtures("tests/fixtures", ".s");
    texts.retain(|text| text.len() < 2_000);
    let steps =
        |index: usize| (0..10).flat_map(move |step| [step, index as u8 % 8 + step, step, b'x']);
    let seed = |(index, text): (usize, Vec<u8>)| {
        [vec![index as u8 % 2], text, vec![0], steps(index).collect()].concat()
    };
    texts.into_iter().enumerate().map(seed).collect()
}

fn session(input: &[u8]) {
    let Some((&choice, rest)) = input.split_first() else { return };
    let mut parts = rest.splitn(2, |&byte| byte == 0);
    let text = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let target = Arch::ALL[usize::from(choice >> 1) % Arch::ALL.len()].cpu().names.linux_triple;
    let options = Options { targets: vec![target.into()], no_config: true, ..Options::default() };

    let ((requests, mut to_server), (from_server, answers)) =
        (io::pipe().expect("a pipe"), io::pipe().expect("a pipe"));
    let server = thread::spawn(move || serve(BufReader::new(requests), answers, options));
    let mut from_server = BufReader::new(from_server);
    let mut send = |method: &str, parameters: Value| {
        let is_request = !method.contains("/did");
        let message = match is_request {
            true => Message::from(Request::new(0.into(), method.into(), parameters)),
            false => Notification::new(method.into(), parameters).into(),
        };
        message.write(&mut to_server).expect("a server that listens");
        // Each edit is followed by diagnostics.
        loop {
            let answer = Message::read(&mut from_server).expect("a message").expect("an answer");
            let shown = format!("{answer:?}");
            assert!(!shown.contains("asmlens crashed") || text.contains("crashed"), "{shown}");
            match answer {
                Message::Response(_) => break,
                Message::Notification(it) if !is_request && it.params["version"].is_number() => {
                    break;
                }
                _ => {}
            }
        }
    };

    let encoding = ["utf-16", "utf-8"][usize::from(choice & 1)];
    send(
        "initialize",
        json!({ "capabilities": { "general": { "positionEncodings": [encoding] } } }),
    );
    let file = json!({ "uri": "file:///no-such-folder/a.s", "languageId": "asm", "version": 0, "text": text });
    send("textDocument/didOpen", json!({ "textDocument": file }));
    let steps = parts.next().unwrap_or_default().as_chunks().0.iter().take(MAX_STEPS);
    for (version, &[action, line, character, typed]) in (1..).zip(steps) {
        let (file, typed) = (json!({ "uri": file["uri"], "version": version }), char::from(typed));
        let start = json!({ "line": line, "character": character });
        let end =
            json!({ "line": line, "character": usize::from(character) + usize::from(action >> 4) });
        let parameters = json!({
            "textDocument": file,
            "position": start,
            "range": { "start": start, "end": end },
            "context": { "includeDeclaration": true, "diagnostics": [] },
            "newName": typed,
            "contentChanges": [{ "range": { "start": start, "end": end }, "text": typed }],
        });
        let method = METHODS.get(usize::from(action & 15)).unwrap_or(&"didChange");
        send(&format!("textDocument/{method}"), parameters);
    }
    send("shutdown", Value::Null);
    drop(to_server);
    assert_eq!(server.join().expect("no panic").expect("no failure"), Ending::ShutDown);
}
