//! The requests about a file, and what their handlers are given.

use std::rc::Rc;
use std::sync::Arc;

use asmlens_project::{Dependencies, DescribedBlock, Failure, Monitor, Result};
use lsp_types::{TextDocumentPositionParams, Uri};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, to_value};

use crate::assembly::Unit;
use crate::check::Findings;
use crate::snapshot::{Document, Snapshot};
use crate::worker::on_own_thread;
use crate::{actions, completion, hover, navigation, outline, rename};

type Answer = dyn FnOnce(&mut Context<'_>) -> Result<Value> + Send;

/// A request whose parameters have been read.
pub(crate) struct Query {
    pub(crate) uri: Uri,
    /// Whether it must wait for its file's check.
    pub(crate) needs_findings: bool,
    /// Whether its answer is of use after the next edit.
    pub(crate) survives_edits: bool,
    pub(crate) answer: Box<Answer>,
}

/// `None` for a method that we do not have.
pub(crate) fn parse(method: &str, parameters: Value) -> Option<serde_json::Result<Query>> {
    Some(match method {
        "codeAction/resolve" => query(parameters, actions::resolve),
        "textDocument/codeAction" => {
            query(parameters, actions::list).map(|it| Query { needs_findings: true, ..it })
        }
        // The editor narrows the list itself as the user types on.
        "textDocument/completion" => {
            query(parameters, completion::complete).map(|it| Query { survives_edits: true, ..it })
        }
        "textDocument/definition" => query(parameters, navigation::definition),
        "textDocument/documentSymbol" => query(parameters, outline::symbols),
        "textDocument/hover" => query(parameters, hover::hover),
        "textDocument/prepareRename" => query(parameters, rename::prepare),
        "textDocument/references" => query(parameters, navigation::references),
        "textDocument/rename" => query(parameters, rename::rename),
        _ => return None,
    })
}

fn query<P: DeserializeOwned + Send + 'static, R: Serialize + 'static>(
    parameters: Value,
    handler: fn(&mut Context<'_>, P) -> Result<R>,
) -> serde_json::Result<Query> {
    let holder = parameters.get("textDocument").unwrap_or(&parameters["data"]);
    let (uri, parameters) = (from_value(holder["uri"].clone())?, from_value(parameters)?);
    let answer = move |context: &mut Context<'_>| {
        to_value(handler(context, parameters)?).map_err(Failure::new)
    };
    Ok(Query { uri, needs_findings: false, survives_edits: false, answer: Box::new(answer) })
}

pub(crate) struct Context<'a> {
    pub(crate) snapshot: Snapshot,
    /// The file that is asked about.
    pub(crate) document: Arc<Document>,
    /// What its check found, if that is up to date.
    pub(crate) findings: Option<Arc<Findings>>,
    pub(crate) monitor: Monitor,
    pub(crate) cache: &'a mut Cache,
}

/// What the last requests have read, since the next is most often about the same text.
#[derive(Default)]
pub(crate) struct Cache {
    unit: Option<Cached<Unit>>,
    blocks: Option<Cached<Vec<DescribedBlock>>>,
}

struct Cached<T> {
    key: (Uri, u64),
    dependencies: Dependencies,
    value: Rc<T>,
}

impl Context<'_> {
    pub(crate) fn offset(&self, at: &TextDocumentPositionParams) -> usize {
        self.document.text.offset(at.position)
    }

    /// The file's names and code, if it is assembly.
    pub(crate) fn unit(&mut self) -> Result<Option<Rc<Unit>>> {
        let read = |it: &Self| Unit::read(&it.snapshot.projects(), &it.document.path, &it.monitor);
        self.document.is_assembly().then(|| self.cached(|it| &mut it.unit, read)).transpose()
    }

    /// The file's inline asm.
    pub(crate) fn blocks(&mut self) -> Result<Rc<Vec<DescribedBlock>>> {
        let read = |Self { snapshot, document, monitor, .. }: &Self| {
            let project = snapshot.project(&document.path, monitor)?;
            on_own_thread(|| Ok(project.describe(&document.path, None)?.0))
        };
        self.cached(|it| &mut it.blocks, read)
    }

    fn cached<T>(
        &mut self,
        slot: fn(&mut Cache) -> &mut Option<Cached<T>>,
        read: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Rc<T>> {
        let key = (self.document.uri.clone(), self.snapshot.revision);
        // After a failure, what it lacked may have come.
        let has_failed = self.findings.as_ref().is_some_and(|it| it.has_failed);
        let is_fresh = |it: &Cached<T>| it.key == key && !it.dependencies.have_changed();
        let cached = match slot(self.cache).take().filter(is_fresh) {
            Some(cached) => cached,
            None => {
                let value = Rc::new(read(self)?);
                Cached { key, dependencies: self.monitor.dependencies(), value }
            }
        };
        let value = cached.value.clone();
        *slot(self.cache) = (!self.monitor.is_cancelled() && !has_failed).then_some(cached);
        Ok(value)
    }
}
