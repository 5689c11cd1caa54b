//! What the editor can do, and what it is offered.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::text::Encoding;
use crate::uri;

#[derive(Default)]
pub(crate) struct Client {
    /// Its folders, the root first.
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) encoding: Encoding,
    pub(crate) shows_markdown: bool,
    pub(crate) nests_symbols: bool,
    /// Whether an edit can name the version that it is for.
    pub(crate) takes_versioned_edits: bool,
    /// Whether it asks for a code action's edit only when that is chosen.
    pub(crate) resolves_edits: bool,
}

impl Client {
    /// Reads the parameters of `initialize` leniently: editors bend the types of what we never use.
    pub(crate) fn new(parameters: &Value) -> Self {
        let can = &parameters["capabilities"];
        let has = |list: &Value, item| list.as_array().is_some_and(|it| it.contains(&json!(item)));
        let others = parameters["workspaceFolders"].as_array().into_iter().flatten();
        let folders = [&parameters["rootUri"]].into_iter().chain(others.map(|it| &it["uri"]));
        let (document, edits) = (&can["textDocument"], &can["workspace"]["workspaceEdit"]);
        Self {
            folders: folders.filter_map(|it| uri::to_path(&it.as_str()?.into())).collect(),
            encoding: match has(&can["general"]["positionEncodings"], "utf-8") {
                true => Encoding::Utf8,
                false => Encoding::Utf16,
            },
            shows_markdown: has(&document["hover"]["contentFormat"], "markdown"),
            nests_symbols: document["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true,
            takes_versioned_edits: edits["documentChanges"] == true,
            resolves_edits: has(&document["codeAction"]["resolveSupport"]["properties"], "edit"),
        }
    }

    /// The result of `initialize`.
    pub(crate) fn greeting(&self) -> Value {
        json!({
            "serverInfo": { "name": "asmlens", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": if self.encoding == Encoding::Utf8 { "utf-8" } else { "utf-16" },
                "textDocumentSync": {
                    "openClose": true,
                    "change": lsp_types::TextDocumentSyncKind::Incremental,
                    "save": true,
                },
                "codeActionProvider": { "codeActionKinds": ["quickfix"], "resolveProvider": true },
                "completionProvider": { "triggerCharacters": [".", "%"] },
                "definitionProvider": true,
                "documentSymbolProvider": true,
                "hoverProvider": true,
                "referencesProvider": true,
                "renameProvider": { "prepareProvider": true },
            },
        })
    }
}
