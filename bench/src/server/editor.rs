//! An editor that waits for each answer.

use std::fs;
use std::io::BufReader;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::Result;

pub(super) struct Editor {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The file that was opened last.
    uri: String,
    version: u32,
}

impl Editor {
    pub(super) fn start(asmlens: &Path, root: &Path, target: &str) -> Result<Self> {
        let mut command = Command::new(asmlens);
        command.args(["server", "--target", target]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn()?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("no pipes")?;
        let output = BufReader::new(output);
        let mut editor = Self { server, input, output, uri: String::new(), version: 0 };
        editor.request("initialize", json!({ "rootUri": uri(root) }))?;
        Ok(editor)
    }

    pub(super) fn open(&mut self, file: &Path) -> Result<()> {
        self.uri = uri(file);
        let text = fs::read_to_string(file)?;
        let item =
            json!({ "uri": self.uri, "languageId": "", "version": self.version, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": item }))
    }

    /// Changes how many blanks the file starts with. It is never as it was saved.
    pub(super) fn edit(&mut self) -> Result<()> {
        self.version += 1;
        let (old, new) =
            if self.version % 2 == 1 { (self.version.min(2) / 2, "  ") } else { (2, " ") };
        let range = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 0, "character": old } });
        let file = json!({ "uri": self.uri, "version": self.version });
        let changes = json!([{ "range": range, "text": new }]);
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": file, "contentChanges": changes }),
        )
    }

    /// Asks about the start of the second line.
    pub(super) fn ask(&mut self, method: &str) -> Result<()> {
        let parameters = json!({
            "textDocument": { "uri": self.uri },
            "position": { "line": 1, "character": 0 },
            "context": { "includeDeclaration": true },
            "newName": "renamed",
        });
        self.request(&format!("textDocument/{method}"), parameters)
    }

    /// A figure of the kernel's, such as `VmRSS`, in megabytes.
    pub(super) fn memory(&self, name: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.id()))?;
        let value =
            status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().nth(1));
        Ok(value.ok_or("the kernel does not say")?.parse::<f64>()? * 1024e-6)
    }

    fn request(&mut self, method: &str, parameters: Value) -> Result<()> {
        Message::from(Request::new(0.into(), method.into(), parameters)).write(&mut self.input)?;
        loop {
            if let Message::Response(response) = self.receive()? {
                return match response.response_result.map_err(|error| error.message)? {
                    Value::Null => Err(format!("`{method}` gives nothing").into()),
                    _ => Ok(()),
                };
            }
        }
    }

    /// Waits for the diagnostics of the new text.
    fn notify(&mut self, method: &str, parameters: Value) -> Result<()> {
        Message::from(Notification::new(method.into(), parameters)).write(&mut self.input)?;
        loop {
            if let Message::Notification(Notification { params, .. }) = self.receive()?
                && params["uri"] == self.uri
                && params["version"] == self.version
            {
                let first = params["diagnostics"][0]["message"].as_str().unwrap_or_default();
                let has_failed = ["is not checked: it does not", "file is not checked"]
                    .iter()
                    .any(|it| first.contains(it));
                return if has_failed { Err(first.into()) } else { Ok(()) };
            }
        }
    }

    fn receive(&mut self) -> Result<Message> {
        Ok(Message::read(&mut self.output)?.ok_or("the server has ended")?)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = Message::from(Notification::new("exit".into(), ())).write(&mut self.input);
        let _ = self.server.wait();
    }
}

fn uri(path: &Path) -> String {
    format!("file://{}", path.display()).replace('%', "%25")
}
