//! A client that keeps its files' text, and counts positions by itself.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use asmlens_tests::{Scratch, asmlens};
use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Editor<'a> {
    folder: &'a Scratch,
    pub(crate) server: Child,
    messages: Receiver<Message>,
    last_id: i32,
    counts_bytes: bool,
    /// The version and text of each open file.
    open: HashMap<String, (i32, String)>,
    /// The latest for each URI.
    published: HashMap<String, Value>,
    /// What the user was shown in a window.
    pub(crate) shown: Vec<String>,
}

impl<'a> Editor<'a> {
    /// An editor that claims no capability.
    pub(crate) fn new(folder: &'a Scratch) -> Self {
        Self::spawn(folder, &mut asmlens()).initialize(json!({}))
    }

    /// The server does not start in `folder`: not every editor sees to that.
    pub(crate) fn spawn(folder: &'a Scratch, command: &mut Command) -> Self {
        let command = command.arg("server").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.current_dir("/").spawn().unwrap();
        let (mut output, (sender, messages)) =
            (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            while Message::read(&mut output).unwrap().is_some_and(|it| sender.send(it).is_ok()) {}
        });
        let (last_id, counts_bytes, open, published, shown) = Default::default();
        Self { folder, server, messages, last_id, counts_bytes, open, published, shown }
    }

    pub(crate) fn initialize(mut self, capabilities: Value) -> Self {
        let parameters = json!({ "rootUri": self.uri(""), "capabilities": capabilities });
        let result = self.request("initialize", parameters).unwrap();
        self.counts_bytes = result["capabilities"]["positionEncoding"] == "utf-8";
        self.notify("initialized", json!({}));
        self
    }

    pub(crate) fn uri(&self, name: &str) -> String {
        let path = self.folder.path(name).display().to_string();
        let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"/.-_".contains(&byte) {
            true => char::from(byte).to_string(),
            false => format!("%{byte:02X}"),
        };
        if name.contains(':') {
            name.into()
        } else {
            "file://".to_owned() + &String::from_iter(path.bytes().map(escape))
        }
    }

    fn name(&self, uri: &Value) -> String {
        uri.as_str().unwrap().trim_start_matches(&self.uri("")).into()
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub(crate) fn notify(&mut self, method: &str, parameters: Value) {
        let message = Message::from(Notification::new(method.into(), parameters));
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    /// Sends a request, and gives its id.
    pub(crate) fn send(&mut self, method: &str, parameters: Value) -> i32 {
        self.last_id += 1;
        let message = Message::from(Request::new(self.last_id.into(), method.into(), parameters));
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
        self.last_id
    }

    #[track_caller]
    fn receive(&mut self) -> Message {
        let Ok(message) = self.messages.recv_timeout(PATIENCE) else {
            panic!("the server is silent, after {:#?}", self.published);
        };
        if let Message::Notification(Notification { method, params }) = &message {
            match &**method {
                "textDocument/publishDiagnostics" => {
                    self.published.insert(params["uri"].as_str().unwrap().into(), params.clone());
                }
                "window/showMessage" => self.shown.push(params["message"].to_string()),
                _ => {}
            }
        }
        message
    }

    #[track_caller]
    pub(crate) fn answer(&mut self, id: i32) -> Result<Value, ResponseError> {
        loop {
            if let Message::Response(response) = self.receive() {
                assert_eq!(response.id, id.into());
                return response.response_result;
            }
        }
    }

    #[track_caller]
    pub(crate) fn request(
        &mut self,
        method: &str,
        parameters: Value,
    ) -> Result<Value, ResponseError> {
        let id = self.send(method, parameters);
        self.answer(id)
    }

    /// Opens a file as it is saved.
    pub(crate) fn open(&mut self, name: &str) {
        self.open_as(name, &self.text(name));
    }

    pub(crate) fn open_as(&mut self, name: &str, text: &str) {
        let language = match name.rsplit('.').next() {
            Some("c" | "h") => "c",
            Some("cpp") => "cpp",
            Some("rs") => "rust",
            _ => "asm",
        };
        let item =
            json!({ "uri": self.uri(name), "languageId": language, "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": item }));
        self.open.insert(name.into(), (1, text.into()));
    }

    pub(crate) fn close(&mut self, name: &str) {
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
        self.open.remove(name);
    }

    /// What the editor has, or would have on opening the file.
    pub(crate) fn text(&self, name: &str) -> String {
        let saved = || String::from_utf8_lossy(&self.folder.read(name)).replace('\u{feff}', "");
        self.open.get(name).map_or_else(saved, |it| it.1.clone())
    }

    /// Types `new` over the first `old`.
    pub(crate) fn replace(&mut self, name: &str, old: &str, new: &str) {
        let text = self.text(name);
        let start = text.find(old).unwrap();
        let [start, end] = [start, start + old.len()].map(|it| self.position(&text, it));
        self.edit(name, &json!({ "start": start, "end": end }), new);
    }

    fn edit(&mut self, name: &str, range: &Value, new: &str) {
        let bytes = self.bytes(name, range);
        let uri = self.uri(name);
        let (version, text) = self.open.get_mut(name).unwrap();
        text.replace_range(bytes, new);
        *version += 1;
        let parameters = json!({
            "textDocument": { "uri": uri, "version": version },
            "contentChanges": [{ "range": range, "text": new }],
        });
        self.notify("textDocument/didChange", parameters);
    }

    /// Makes a workspace edit, opening the files that it needs.
    pub(crate) fn apply(&mut self, edit: &Value) {
        let plain = edit["changes"].as_object().into_iter().flatten();
        let plain = plain.map(|(uri, edits)| (json!({ "uri": uri }), edits));
        let versioned = list(&edit["documentChanges"]).iter();
        for (file, edits) in
            plain.chain(versioned.map(|it| (it["textDocument"].clone(), &it["edits"])))
        {
            let name = self.name(&file["uri"]);
            match self.open.get(&name) {
                Some((version, _)) => assert!(file.get("version").is_none_or(|it| it == version)),
                None => self.open(&name),
            }
            for edit in list(edits).iter().rev() {
                self.edit(&name, &edit["range"], edit["newText"].as_str().unwrap());
            }
        }
    }

    fn position(&self, text: &str, offset: usize) -> Value {
        let line = text[..offset].rsplit('\n').next().unwrap();
        let character = if self.counts_bytes { line.len() } else { line.encode_utf16().count() };
        json!({ "line": text[..offset].matches('\n').count(), "character": character })
    }

    fn bytes(&self, name: &str, range: &Value) -> std::ops::Range<usize> {
        let text = self.text(name);
        let offset = |position: &Value| {
            let lines =
                text.split_inclusive('\n').take(position["line"].as_u64().unwrap() as usize);
            let mut offsets =
                (lines.map(str::len).sum()..=text.len()).filter(|&it| text.is_char_boundary(it));
            offsets
                .find(|&it| self.position(&text, it) == *position)
                .expect("a position in the text")
        };
        offset(&range["start"])..offset(&range["end"])
    }

    /// A range as `LINE TEXT`.
    pub(crate) fn quote(&self, name: &str, range: &Value) -> String {
        let line = range["start"]["line"].as_u64().unwrap() + 1;
        format!("{line} {}", &self.text(name)[self.bytes(name, range)])
    }

    /// A list of locations, each as `FILE:LINE TEXT`.
    pub(crate) fn quote_all(&self, locations: &Value) -> Vec<String> {
        let quote = |it: &Value| {
            let name = self.name(&it["uri"]);
            format!("{name}:{}", self.quote(&name, &it["range"]))
        };
        list(locations).iter().map(quote).collect()
    }

    /// The parameters for a cursor at the `|` of `marked`, the rest of which is text of the file.
    pub(crate) fn at(&self, name: &str, marked: &str) -> Value {
        let text = self.text(name);
        let offset = text.find(&marked.replace('|', "")).expect(marked) + marked.find('|').unwrap();
        let position = self.position(&text, offset);
        json!({
            "textDocument": { "uri": self.uri(name) },
            "position": position,
            "range": { "start": position, "end": position },
            "context": { "includeDeclaration": true, "diagnostics": [] },
        })
    }

    /// The result of `textDocument/METHOD` there.
    #[track_caller]
    pub(crate) fn ask(&mut self, method: &str, name: &str, marked: &str) -> Value {
        self.request(&format!("textDocument/{method}"), self.at(name, marked)).unwrap()
    }

    /// The first diagnostics for the file's current version that `accept` takes.
    #[track_caller]
    fn diagnostics_until(
        &mut self,
        name: &str,
        accept: impl Fn(&Self, &[Value]) -> bool,
    ) -> Vec<Value> {
        loop {
            let version = self.open.get(name).map(|it| it.0);
            let latest =
                self.published.get(&self.uri(name)).filter(|it| it["version"] == json!(version));
            match latest.map(|it| list(&it["diagnostics"])).filter(|it| accept(self, it)) {
                Some(diagnostics) => return diagnostics.into(),
                None => drop(self.receive()),
            }
        }
    }

    #[track_caller]
    pub(crate) fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        self.diagnostics_until(name, |_, _| true)
    }

    fn brief(&self, name: &str, diagnostics: &[Value]) -> Vec<String> {
        let brief = |it: &Value| {
            format!("{} {}", it["code"].as_str().unwrap(), self.quote(name, &it["range"]))
        };
        diagnostics.iter().map(brief).collect()
    }

    /// Each diagnostic as `RULE LINE TEXT`.
    #[track_caller]
    pub(crate) fn findings(&mut self, name: &str) -> Vec<String> {
        let diagnostics = self.diagnostics(name);
        self.brief(name, &diagnostics)
    }

    /// Waits until the findings of a file that has not changed are these.
    #[track_caller]
    pub(crate) fn await_findings(&mut self, name: &str, expected: &[&str]) {
        self.diagnostics_until(name, |editor, it| editor.brief(name, it) == expected);
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.server.wait();
    }
}

/// The items of an array; none for `null`.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
