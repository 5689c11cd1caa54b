//! The open files at one moment, as a job sees them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use asmlens_project::input::{Kind, read_file, real_path};
use asmlens_project::{Failure, Monitor, Project, Result, Stamp, Workspace};
use lsp_types::{
    DocumentChange, Edit, Location, OptionalVersionedTextDocumentIdentifier, TextDocumentEdit,
    TextDocumentIdentifier, TextEdit, Uri, WorkspaceEdit,
};

use crate::client::Client;
use crate::text::Text;
use crate::uri;

/// The largest file that is analysed at every keystroke.
const MAX_DOCUMENT_BYTES: usize = 8 << 20;

/// What editors call assembly.
const ASSEMBLY_LANGUAGES: [&str; 5] = ["asm", "gas", "assembly", "arm", "riscv"];

/// One version of an open file.
pub(crate) struct Document {
    pub(crate) uri: Uri,
    /// As the editor names it.
    pub(crate) path: PathBuf,
    /// Without links.
    pub(crate) real: PathBuf,
    /// `None` if it is only read where another file includes it.
    pub(crate) kind: Option<Kind>,
    pub(crate) version: i32,
    pub(crate) text: Arc<Text>,
    /// The file on the disk when it was last compared with `text`, and whether they differed.
    compared: Mutex<Option<(Stamp, bool)>>,
}

impl Document {
    /// `None` for a URI that is no file, such as that of an old revision.
    pub(crate) fn new(uri: Uri, language: &str, version: i32, text: Text) -> Option<Self> {
        let is_assembly = ASSEMBLY_LANGUAGES.iter().any(|it| language.starts_with(it));
        let path = match uri.0.strip_prefix("untitled:") {
            Some(name) => {
                let ends = [("c", "c"), ("cpp", "cpp"), ("rust", "rs")];
                let end = ends.iter().find(|it| it.0 == language).map(|it| it.1);
                let name = Path::new(Path::new(name).file_name()?);
                real_path(&name.with_extension(end.or(is_assembly.then_some("s"))?))
            }
            None => uri::to_path(&uri)?,
        };
        let kind = Kind::from_extension(&path).or(is_assembly.then_some(Kind::Assembly));
        let (real, text, compared) = (real_path(&path), Arc::new(text), Mutex::default());
        Some(Self { uri, path, real, kind, version, text, compared })
    }

    pub(crate) fn next(&self, version: i32, text: Arc<Text>) -> Self {
        let (uri, path, real) = (self.uri.clone(), self.path.clone(), self.real.clone());
        Self { uri, path, real, kind: self.kind, version, text, compared: Mutex::default() }
    }

    pub(crate) fn is_assembly(&self) -> bool {
        matches!(self.kind, Some(Kind::Assembly | Kind::AssemblyWithCpp))
    }

    /// Saved text needs no overlay, which would cost the compiler a second run.
    fn is_unsaved(&self) -> bool {
        let stamp = Stamp::of(&self.real);
        let mut compared = self.compared.lock().unwrap_or_else(PoisonError::into_inner);
        let differs = || read_file(&self.real).map_or(true, |saved| saved != self.text.bytes());
        let known = compared.filter(|it| it.0 == stamp);
        compared.insert(known.unwrap_or_else(|| (stamp, differs()))).1
    }
}

#[derive(Clone)]
pub(crate) struct Snapshot {
    /// By their real paths.
    pub(crate) documents: Arc<BTreeMap<PathBuf, Arc<Document>>>,
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) client: Arc<Client>,
    /// Differs whenever `documents` does.
    pub(crate) revision: u64,
}

impl Snapshot {
    pub(crate) fn document(&self, uri: &Uri) -> Option<&Arc<Document>> {
        self.documents.values().find(|it| it.uri == *uri)
    }

    /// The project of the file at `path`, with the editor's text for every unsaved file.
    pub(crate) fn project(&self, path: &Path, monitor: &Monitor) -> Result<Project> {
        self.projects().open(path, BTreeMap::new(), monitor)
    }

    /// For opening many projects. It compares each open file with the disk, once.
    pub(crate) fn projects(&self) -> Projects<'_> {
        let unsaved = self.documents.values().map(|it| &**it).filter(|it| it.is_unsaved());
        Projects { snapshot: self, unsaved: unsaved.collect() }
    }

    pub(crate) fn files(&self) -> Files<'_> {
        Files { snapshot: self, closed: HashMap::new() }
    }
}

/// Opens projects that have the editor's text for every unsaved file.
pub(crate) struct Projects<'a> {
    snapshot: &'a Snapshot,
    unsaved: Vec<&'a Document>,
}

impl Projects<'_> {
    /// The project of the file at `path`, with other `texts` for some files.
    pub(crate) fn open(
        &self,
        path: &Path,
        texts: BTreeMap<PathBuf, Vec<u8>>,
        monitor: &Monitor,
    ) -> Result<Project> {
        let own = self.snapshot.documents.get(&real_path(path));
        if own.is_some_and(|it| it.text.bytes().len() > MAX_DOCUMENT_BYTES) {
            let limit = MAX_DOCUMENT_BYTES >> 20;
            return Err(Failure::new(format!("it is larger than the limit of {limit} MiB"))
                .with_help("check it with `asmlens lint`"));
        }
        let overlays = self.unsaved.iter().map(|it| (it.real.clone(), it.text.bytes().into()));
        self.snapshot.workspace.project(path, overlays.chain(texts).collect(), monitor)
    }
}

/// Gives places in any file as the editor counts them. Every path is a real one.
pub(crate) struct Files<'a> {
    snapshot: &'a Snapshot,
    closed: HashMap<PathBuf, Arc<Text>>,
}

impl Files<'_> {
    pub(crate) fn text(&mut self, path: &Path) -> Arc<Text> {
        let Snapshot { documents, client, .. } = self.snapshot;
        let read = || Arc::new(Text::of_file(read_file(path).unwrap_or_default(), client.encoding));
        match documents.get(path) {
            Some(document) => document.text.clone(),
            None => self.closed.entry(path.into()).or_insert_with(read).clone(),
        }
    }

    fn uri(&self, path: &Path) -> Uri {
        if let Some(document) = self.snapshot.documents.get(path) {
            return document.uri.clone();
        }
        // The editor would open a file twice if it knows its folder by a link.
        let through = |it: &PathBuf| Some(it.join(path.strip_prefix(real_path(it)).ok()?));
        let named = self.snapshot.client.folders.iter().find_map(through);
        uri::from_path(named.as_deref().unwrap_or(path))
    }

    pub(crate) fn location(&mut self, path: &Path, bytes: Range<usize>) -> Location {
        Location::new(self.uri(path), self.text(path).range(bytes))
    }

    /// One change of all these bytes.
    pub(crate) fn edit<'e>(
        &mut self,
        edits: impl IntoIterator<Item = (&'e Path, Range<usize>, &'e str)>,
    ) -> WorkspaceEdit {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for (path, bytes, text) in edits {
            let edit = TextEdit::new(self.text(path).range(bytes), text.into());
            by_file.entry(path).or_default().push(edit);
        }
        if !self.snapshot.client.takes_versioned_edits {
            let changes = by_file.into_iter().map(|(path, edits)| (self.uri(path), edits));
            return WorkspaceEdit { changes: Some(changes.collect()), ..WorkspaceEdit::default() };
        }
        let changes = by_file.into_iter().map(|(path, edits)| {
            DocumentChange::TextDocumentEdit(TextDocumentEdit {
                text_document: OptionalVersionedTextDocumentIdentifier {
                    version: self.snapshot.documents.get(path).map(|it| it.version),
                    text_document_identifier: TextDocumentIdentifier::new(self.uri(path)),
                },
                edits: edits.into_iter().map(Edit::TextEdit).collect(),
            })
        });
        WorkspaceEdit { document_changes: Some(changes.collect()), ..WorkspaceEdit::default() }
    }
}
