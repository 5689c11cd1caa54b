//! The main loop: it keeps the open files, hands out jobs, and writes every message.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::{env, thread};

use asmlens_project::{Monitor, Options, Result, Workspace};
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    MessageType, TextDocumentContentChangeEvent as Change,
};
use serde::Serialize;
use serde_json::{Value, from_value, json};

use crate::Ending;
use crate::check::{self, Findings};
use crate::client::Client;
use crate::requests::{self, Cache, Context, Query};
use crate::schedule::Schedule;
use crate::snapshot::{Document, Snapshot};
use crate::text::Text;
use crate::transport::{self, Incoming};
use crate::worker::Worker;

/// How many events may wait. An editor that is further ahead is made to wait itself.
const MAX_EVENTS: usize = 64;

/// How many requests may wait, each with the text that it is about.
const MAX_REQUESTS: usize = 1_024;

enum Event {
    Read(io::Result<Option<Incoming>>),
    Checked(Findings),
    Answered(RequestId, Result<Value>),
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    New,
    Running,
    ShutDown,
}

/// A request that has no answer yet.
struct Pending {
    monitor: Monitor,
    survives_edits: bool,
}

struct Server<'a> {
    output: &'a mut dyn Write,
    events: SyncSender<Event>,
    phase: Phase,
    snapshot: Snapshot,
    schedule: Schedule,
    checker: Worker<()>,
    answerer: Worker<Cache>,
    pending: HashMap<RequestId, Pending>,
    /// The pending requests that no worker has yet.
    waiting: Vec<(RequestId, Query)>,
}

pub(crate) fn run(
    mut input: Box<dyn BufRead + Send>,
    output: &mut dyn Write,
    options: Options,
) -> io::Result<Ending> {
    let (events, queue) = mpsc::sync_channel(MAX_EVENTS);
    let sender = events.clone();
    thread::Builder::new().name("reader".into()).spawn(move || {
        loop {
            let next = transport::read(&mut input);
            let is_last = !matches!(next, Ok(Some(_)));
            if sender.send(Event::Read(next)).is_err() || is_last {
                break;
            }
        }
    })?;
    let (documents, client, schedule, pending, waiting) = Default::default();
    let workspace = Arc::new(Workspace::new(options));
    let mut server = Server {
        output,
        events,
        phase: Phase::New,
        snapshot: Snapshot { documents, workspace, client, revision: 0 },
        schedule,
        checker: Worker::start("checker")?,
        answerer: Worker::start("answerer")?,
        pending,
        waiting,
    };
    loop {
        let first = match server.schedule.time_to_poll() {
            Some(time) if time.is_zero() => Err(RecvTimeoutError::Timeout),
            Some(time) => queue.recv_timeout(time),
            None => queue.recv().map_err(Into::into),
        };
        if first.is_err() {
            server.poll();
        }
        // Of a burst of edits, only the last is worth a check.
        for event in first.into_iter().chain(queue.try_iter().take(MAX_EVENTS)) {
            if let Some(ending) = server.handle(event)? {
                return Ok(ending);
            }
        }
        server.advance()?;
    }
}

impl Server<'_> {
    fn handle(&mut self, event: Event) -> io::Result<Option<Ending>> {
        let ending =
            if self.phase == Phase::ShutDown { Ending::ShutDown } else { Ending::Abandoned };
        match event {
            Event::Read(incoming) => match incoming? {
                None => return Ok(Some(ending)),
                Some(Ok(Message::Notification(it))) if it.method == "exit" => {
                    return Ok(Some(ending));
                }
                Some(Ok(Message::Notification(it))) => self.notice(it)?,
                Some(Ok(Message::Request(it))) => self.request(it)?,
                Some(Ok(Message::Response(_))) => {}
                Some(Err(why)) => self.complain(&why)?,
            },
            Event::Checked(findings) => {
                for message in self.schedule.finish(findings) {
                    let entry = json!({ "type": MessageType::Info, "message": message });
                    self.notify("window/logMessage", entry)?;
                }
            }
            Event::Answered(id, answer) if self.pending.remove(&id).is_some() => match answer {
                Ok(result) => self.answer(id, result)?,
                Err(failure) => {
                    let help = failure.help.as_ref().map(|help| format!("; {help}"));
                    let message = format!("{failure}{}", help.unwrap_or_default());
                    self.refuse(id, ErrorCode::RequestFailed, &message)?;
                }
            },
            Event::Answered(..) => {}
        }
        Ok(None)
    }

    fn request(&mut self, Request { id, method, params }: Request) -> io::Result<()> {
        match (self.phase, &*method) {
            (Phase::New, "initialize") => {
                let client = Client::new(&params);
                // If the root is gone, the folder that the editor started us in must do.
                let _ = client.folders.first().map(env::set_current_dir);
                (self.phase, self.snapshot.client) = (Phase::Running, Arc::new(client));
                self.answer(id, self.snapshot.client.greeting())
            }
            (Phase::New, _) => self.refuse(id, ErrorCode::ServerNotInitialized, "not initialized"),
            (Phase::ShutDown, _) => self.refuse(id, ErrorCode::InvalidRequest, "shut down"),
            (_, "initialize") => self.refuse(id, ErrorCode::InvalidRequest, "initialized already"),
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                self.cancel(|_, _| true, ErrorCode::RequestCanceled)?;
                self.answer(id, Value::Null)
            }
            _ if self.pending.len() >= MAX_REQUESTS => {
                self.refuse(id, ErrorCode::ServerCancelled, "too many requests are waiting")
            }
            _ => match requests::parse(&method, params) {
                None => {
                    self.refuse(id, ErrorCode::MethodNotFound, &format!("no method `{method}`"))
                }
                Some(Err(error)) => self.refuse(id, ErrorCode::InvalidParams, &error.to_string()),
                Some(Ok(query)) => {
                    let (monitor, survives_edits) = (Monitor::default(), query.survives_edits);
                    self.pending.insert(id.clone(), Pending { monitor, survives_edits });
                    self.waiting.push((id, query));
                    self.hand_out_requests();
                    Ok(())
                }
            },
        }
    }

    fn notice(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        let outcome = match &*method {
            _ if self.phase != Phase::Running => return Ok(()),
            "textDocument/didOpen" => from_value(params).map(|it| self.open(it)),
            "textDocument/didChange" => from_value(params).map(|it| self.change(it)),
            "textDocument/didClose" => from_value(params).map(|it| self.close(it)),
            "$/cancelRequest" => from_value(params["id"].clone())
                .map(|id: RequestId| self.cancel(|it, _| *it == id, ErrorCode::RequestCanceled)),
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {
                self.poll();
                return Ok(());
            }
            _ => return Ok(()),
        };
        outcome.unwrap_or_else(|error| self.complain(&format!("`{method}`: {error}")))
    }

    fn open(&mut self, parameters: DidOpenTextDocumentParams) -> io::Result<()> {
        let item = parameters.text_document;
        let text = Text::new(item.text.into(), self.snapshot.client.encoding);
        let document = Document::new(item.uri, item.language_id.as_str(), item.version, text);
        document.map_or(Ok(()), |it| self.replace(&it.real.clone(), Some(it)))
    }

    fn change(&mut self, parameters: DidChangeTextDocumentParams) -> io::Result<()> {
        let named = parameters.text_document;
        let old = self.snapshot.document(&named.text_document_identifier.uri);
        let Some(old) = old.cloned() else { return Ok(()) };
        let text = parameters.content_changes.into_iter().fold(old.text.clone(), |text, change| {
            let bytes = match change {
                Change::TextDocumentContentChangePartial(it) => text.edited(it.range, &it.text),
                Change::TextDocumentContentChangeWholeDocument(it) => it.text.into(),
            };
            Arc::new(Text::new(bytes, self.snapshot.client.encoding))
        });
        self.replace(&old.real, Some(old.next(named.version, text)))
    }

    fn close(&mut self, parameters: DidCloseTextDocumentParams) -> io::Result<()> {
        let old = self.snapshot.document(&parameters.text_document.uri).cloned();
        old.map_or(Ok(()), |old| self.replace(&old.real, None))
    }

    fn replace(&mut self, path: &Path, new: Option<Document>) -> io::Result<()> {
        self.schedule.changed(path, new.as_ref().is_some_and(|it| it.kind.is_some()));
        self.snapshot.revision += 1;
        let documents = Arc::make_mut(&mut self.snapshot.documents);
        let is_edit = match new {
            Some(new) => documents.insert(path.into(), Arc::new(new)).is_some(),
            None => documents.remove(path).is_some(),
        };
        self.cancel(|_, it| is_edit && !it.survives_edits, ErrorCode::ContentModified)
    }

    fn cancel(
        &mut self,
        is_meant: impl Fn(&RequestId, &Pending) -> bool,
        code: ErrorCode,
    ) -> io::Result<()> {
        for (id, it) in Vec::from_iter(self.pending.extract_if(|id, it| is_meant(id, it))) {
            it.monitor.cancel();
            self.refuse(id, code, "cancelled")?;
        }
        self.waiting.retain(|(id, _)| self.pending.contains_key(id));
        Ok(())
    }

    fn poll(&mut self) {
        if self.schedule.poll() {
            self.snapshot.workspace = Arc::new(self.snapshot.workspace.with_compilers_forgotten());
        }
    }

    /// Publishes what is new, and starts the work that can be started.
    fn advance(&mut self) -> io::Result<()> {
        for news in self.schedule.news(&self.snapshot) {
            self.notify("textDocument/publishDiagnostics", news)?;
        }
        self.hand_out_requests();
        if let Some((path, monitor)) = self.schedule.start() {
            let (snapshot, events) = (self.snapshot.clone(), self.events.clone());
            let (document, checked) =
                (snapshot.documents[&path].clone(), snapshot.documents[&path].clone());
            self.checker.run(
                move |()| check::run(&snapshot, &checked, &monitor),
                move |outcome| {
                    let findings =
                        outcome.unwrap_or_else(|it| Findings::of_failure(&document, &it));
                    _ = events.send(Event::Checked(findings));
                },
            );
        }
        Ok(())
    }

    fn hand_out_requests(&mut self) {
        for (id, query) in std::mem::take(&mut self.waiting) {
            let document = self.snapshot.document(&query.uri).cloned();
            let is_due = document.as_ref().is_some_and(|it| self.schedule.is_due(&it.real));
            if query.needs_findings && is_due {
                self.waiting.push((id, query));
                continue;
            }
            let Some(pending) = self.pending.get(&id) else { continue };
            let findings = document.as_ref().and_then(|it| self.schedule.findings(&it.real));
            let findings = findings.filter(|_| !is_due).cloned();
            let (snapshot, monitor) = (self.snapshot.clone(), pending.monitor.clone());
            let work = move |cache: &mut Cache| match document.filter(|_| !monitor.is_cancelled()) {
                Some(document) => {
                    (query.answer)(&mut Context { snapshot, document, findings, monitor, cache })
                }
                None => Ok(Value::Null),
            };
            let events = self.events.clone();
            self.answerer.run(work, move |answer| _ = events.send(Event::Answered(id, answer)));
        }
    }

    fn answer(&mut self, id: RequestId, result: Value) -> io::Result<()> {
        Message::from(Response { id, response_result: Ok(result) }).write(&mut self.output)
    }

    fn refuse(&mut self, id: RequestId, code: ErrorCode, message: &str) -> io::Result<()> {
        Message::from(Response::new_err(id, code as i32, message.into())).write(&mut self.output)
    }

    fn notify(&mut self, method: &str, parameters: impl Serialize) -> io::Result<()> {
        Message::from(Notification::new(method.into(), parameters)).write(&mut self.output)
    }

    /// The message may have been an edit, so the user must know.
    fn complain(&mut self, why: &str) -> io::Result<()> {
        let message = format!("asmlens passed over a message from the editor: {why}");
        self.notify("window/showMessage", json!({ "type": MessageType::Error, "message": message }))
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        self.schedule.cancel();
        self.pending.values().for_each(|it| it.monitor.cancel());
    }
}
