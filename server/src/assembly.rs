//! An assembly file with all that it includes: its names and its code, placed where they were typed.

mod family;
mod neighbours;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use asmlens_flow::{Code, CodeBuilder};
use asmlens_lint::FunctionDescription;
use asmlens_project::input::real_path;
use asmlens_project::{AssemblyFile, Failure, Monitor, Result};
use asmlens_targets::asmparser::Limits;
use asmlens_targets::index::{Index, Mention, Name, NameKind, Spelling};
use asmlens_targets::mc::{Attribute, Context, Definition, Location, Span, Streamer, Symbol};
use asmlens_targets::{Assembler, Triple};
use memchr::memmem;

pub(crate) use self::family::Family;
pub(crate) use self::neighbours::Scope;
use crate::snapshot::Projects;

/// The most text whose names are read, and the most that its macros and includes may add. An index
/// takes far more memory than a check does.
const MAX_TEXT_BYTES: usize = 4 << 20;
const MAX_EXPANDED_BYTES: usize = 8 << 20;

/// Before the preprocessor, each use of one of its macros may be an error.
const MAX_ERRORS: usize = 100_000;

/// A file that the assembler is run on.
pub(crate) struct Unit {
    /// With every arm of each `#if`, and no macro of the preprocessor expanded.
    pub(crate) typed: Reading,
    /// As the build has it, if that takes the preprocessor.
    pub(crate) preprocessed: Option<Result<Reading>>,
}

impl Unit {
    pub(crate) fn read(projects: &Projects<'_>, path: &Path, monitor: &Monitor) -> Result<Self> {
        let project = projects.open(path, BTreeMap::new(), monitor)?;
        let typed = Reading::new(project.assembly_as_typed(path)?)?;
        let preprocess = || project.assembly(path).and_then(Reading::new);
        Ok(Self { preprocessed: typed.file.needs_preprocessor.then(preprocess), typed })
    }

    /// The truer one first.
    pub(crate) fn readings(&self) -> impl Iterator<Item = &Reading> {
        self.preprocessed.iter().flatten().chain([&self.typed])
    }
}

/// Some bytes of a file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// Without links.
    pub(crate) path: Arc<Path>,
    pub(crate) bytes: Range<usize>,
    /// If not, the preprocessor made the text, and this is the line that it came from.
    pub(crate) is_exact: bool,
}

/// One pass of the assembler over a unit.
pub(crate) struct Reading {
    file: AssemblyFile,
    pub(crate) index: Index,
    /// The real path for each name of a file.
    paths: RefCell<HashMap<String, Arc<Path>>>,
    code: OnceCell<(Code, Context)>,
    functions: OnceCell<HashMap<(u32, u64), FunctionDescription>>,
    exports: OnceCell<Exports>,
}

impl Reading {
    pub(crate) fn new(file: AssemblyFile) -> Result<Self> {
        if file.text.len() > MAX_TEXT_BYTES {
            let cause =
                format!("names are read only up to the limit of {} MiB", MAX_TEXT_BYTES >> 20);
            return Err(Failure::at(&file.path, cause));
        }
        let index = Index::new(assembler(&file), &file.path.to_string_lossy(), file.text.to_vec());
        let (paths, code, functions, exports) = Default::default();
        Ok(Self { file, index, paths, code, functions, exports })
    }

    pub(crate) fn target(&self) -> &Triple {
        &self.file.settings.target
    }

    pub(crate) fn text(&self) -> &[u8] {
        &self.file.text
    }

    /// An assembler that has read nothing.
    pub(crate) fn assembler(&self) -> Assembler {
        assembler(&self.file)
    }

    /// An assembler in the syntax and instruction set that are in force on the line of `offset`.
    pub(crate) fn assembler_at(&self, offset: usize) -> Assembler {
        let (mut before, mut assembler) = (self.assembler(), self.assembler());
        let end = memchr::memrchr(b'\n', &self.text()[..offset.min(self.text().len())]);
        before.feed("", &self.text()[..end.unwrap_or(0)], &mut ());
        assembler.set_mode(before.context().mode());
        assembler
    }

    fn feed(&self, out: &mut dyn Streamer) -> Context {
        let mut assembler = self.assembler();
        assembler.feed(&self.file.path.to_string_lossy(), self.text(), out);
        assembler.finish();
        assembler.into_parts().0
    }

    /// It is empty if there is too much.
    pub(crate) fn code(&self) -> &(Code, Context) {
        self.code.get_or_init(|| {
            if self.index.context().sources().size() > MAX_TEXT_BYTES {
                return (Code::default(), Context::new(self.target().format()));
            }
            let mut builder = CodeBuilder::new(self.target());
            let context = self.feed(&mut builder);
            (builder.finish(), context)
        })
    }

    pub(crate) fn function(&self, name: &str) -> Option<&FunctionDescription> {
        let (code, context) = self.code();
        // A function may have several names.
        let address = |symbol| match context.definition(symbol) {
            Definition::Label(it) => Some((it.fragment, it.offset)),
            _ => None,
        };
        let functions = self.functions.get_or_init(|| {
            let all = FunctionDescription::all(code, self.target(), context);
            all.into_iter().filter_map(|it| Some((address(it.symbol)?, it))).collect()
        });
        functions.get(&address(context.find(name)?)?)
    }

    /// Whether other objects may have the same name.
    fn is_external(&self, name: &Name) -> bool {
        let exports = self.exports.get_or_init(|| {
            let mut exports = Exports::default();
            self.feed(&mut exports);
            exports
        });
        let may_export = |it: &Mention| {
            it.spelling == Spelling::Unread
                && [".glob", ".weak"].iter().any(|word| self.line_of(&it.location).contains(word))
        };
        let context = self.index.context();
        match name.kind {
            NameKind::Macro | NameKind::NumericLabel => false,
            NameKind::Undefined => {
                context.find(&name.text).is_none_or(|it| !context.is_temporary(it))
            }
            NameKind::Common => true,
            _ => exports.0.contains(name.text.as_bytes()) || name.mentions.iter().any(may_export),
        }
    }

    /// The real path of each file that was read.
    pub(crate) fn files(&self) -> impl Iterator<Item = Arc<Path>> {
        let sources = self.index.context().sources();
        self.index.files().iter().map(|&file| self.path(Path::new(""), sources.file_name(file)))
    }

    fn path(&self, folder: &Path, name: &str) -> Arc<Path> {
        // The root's name may have lost bytes that are not UTF-8.
        let real = || match name == self.file.path.to_string_lossy() {
            true => real_path(&self.file.path),
            false => real_path(&folder.join(name)),
        };
        self.paths.borrow_mut().entry(name.into()).or_insert_with(|| real().into()).clone()
    }

    /// Where a location of the index was typed.
    pub(crate) fn place(&self, location: &Location) -> Option<Place> {
        let context = self.index.context();
        self.place_of(context, context.sources().span_of(location))
    }

    pub(crate) fn place_of(&self, context: &Context, span: Span) -> Option<Place> {
        let sources = context.sources();
        let Location { file, range } = sources.locate(span)?;
        let is_root = sources.files().next() == Some(file);
        let Some(folder) = self.file.preprocessed_in.as_ref().filter(|_| is_root) else {
            let path = self.path(Path::new(""), sources.file_name(file));
            return Some(Place { path, bytes: range, is_exact: true });
        };
        let path = self.path(folder, sources.place(span)?.file);
        let (original, start) = sources.line_in_original(span)?;
        let line = original.lines.line_around(&original.text, start);
        let is_word = |it: &Range<usize>| word_at(&original.text, it.start).end <= it.end;
        let traced = sources.in_original(span).map(|it| it.1).filter(is_word);
        // A macro of the preprocessor may use its argument several times.
        let searched = || {
            let found = find_word(&original.text[line.clone()], &sources.file_text(file)[range]);
            found.map(|it| line.start + it.start..line.start + it.end)
        };
        let exact = traced.or_else(searched);
        Some(Place { path, is_exact: exact.is_some(), bytes: exact.unwrap_or(line) })
    }

    /// What is mentioned at `offset` of the file at `path`, or ends just before it.
    pub(crate) fn at(
        &self,
        path: &Path,
        offset: usize,
    ) -> impl Iterator<Item = (&Name, &Mention, Place)> {
        let mentions = self.index.names().flat_map(|it| it.mentions.iter().map(move |at| (it, at)));
        mentions.filter_map(move |(name, mention)| {
            let touches = |it: &Range<usize>| (it.start..=it.end).contains(&offset);
            (self.file.preprocessed_in.is_some() || touches(&mention.location.range))
                .then_some(())?;
            let place = self.place(&mention.location)?;
            let is_here = place.is_exact && touches(&place.bytes) && *place.path == *path;
            is_here.then_some((name, mention, place))
        })
    }

    /// The line that a location of the index is on.
    pub(crate) fn line_of(&self, Location { file, range }: &Location) -> String {
        let text = self.index.context().sources().file_text(*file);
        let start = memchr::memrchr(b'\n', &text[..range.start]).map_or(0, |at| at + 1);
        let end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |at| start + at);
        String::from_utf8_lossy(&text[start..end]).trim().into()
    }
}

fn assembler(file: &AssemblyFile) -> Assembler {
    let (mut assembler, mut limits) = (file.assembler(), Limits::default());
    limits.expanded_bytes = MAX_EXPANDED_BYTES;
    if file.needs_preprocessor && file.preprocessed_in.is_none() {
        limits.errors = MAX_ERRORS;
    }
    assembler.set_limits(limits);
    assembler
}

/// The names that are global or weak.
#[derive(Default)]
struct Exports(HashSet<Vec<u8>>);

impl Streamer for Exports {
    fn attribute(&mut self, context: &Context, symbol: Symbol, attribute: Attribute, _: Span) {
        if matches!(attribute, Attribute::Global | Attribute::Weak) {
            self.0.insert(context.name(symbol).as_bytes().into());
        }
    }
}

fn is_word_part(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

/// The name around `offset`, with any dots in it. It may be empty.
pub(crate) fn word_at(text: &[u8], offset: usize) -> Range<usize> {
    let is_part = |byte: &&u8| is_word_part(byte) || **byte == b'.';
    let (before, after) = text.split_at(offset);
    offset - before.iter().rev().take_while(is_part).count()
        ..offset + after.iter().take_while(is_part).count()
}

/// The first place where `word` is not a part of a longer one.
fn find_word(text: &[u8], word: &[u8]) -> Option<Range<usize>> {
    let mut places = memmem::find_iter(text, word).map(|at| at..at + word.len());
    places.find(|it| !text[..it.start].last().into_iter().chain(text.get(it.end)).any(is_word_part))
}
