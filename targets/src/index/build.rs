//! Turns a trace into names, each with the places where it was typed.

use std::collections::hash_map::Entry;
use std::path::Path;

use asmlens_mc::{Context, Definition, FileId, Location, SourceMap, Span, normalize_path};
use rustc_hash::FxHashMap;

use super::trace::{Key, Occurrence, Trace};
use super::{Mention, Name, NameKind, Role, Spelling};

/// The files that were read. One that is included twice counts as its first copy.
#[derive(Debug)]
pub(super) struct Files {
    pub(super) distinct: Vec<FileId>,
    pub(super) first_copies: FxHashMap<FileId, FileId>,
}

impl Files {
    pub(super) fn of(sources: &SourceMap) -> Self {
        let mut by_path = FxHashMap::default();
        let mut first_copy = |file| {
            *by_path.entry(normalize_path(Path::new(sources.file_name(file)))).or_insert(file)
        };
        let first_copies: FxHashMap<_, _> =
            sources.files().map(|it| (it, first_copy(it))).collect();
        Self {
            distinct: sources.files().filter(|it| first_copies[it] == *it).collect(),
            first_copies,
        }
    }

    pub(super) fn locate(&self, sources: &SourceMap, span: Span) -> Option<Location> {
        let Location { file, range } = sources.locate(span)?;
        let file = self.first_copies[&file];
        (range.end <= sources.file_text(file).len()).then_some(Location { file, range })
    }
}

/// The names, and which of them each of the trace's keys belongs to.
pub(super) fn names(trace: &Trace, files: &Files, context: &Context) -> (Vec<Name>, Vec<usize>) {
    let sources = context.sources();
    let mut names = Vec::new();
    // A numeric label in a body is one name, however often the body is read.
    let mut numeric_labels = FxHashMap::default();
    let name_of = Vec::from_iter(trace.keys.iter().map(|key| {
        let next = names.len();
        let (text, kind, index) = match key {
            Key::Symbol(text) => (&text[..], kind_of(text, trace, context), next),
            Key::Macro(text) => (&text[..], NameKind::Macro, next),
            Key::Numeric(symbol) => {
                let digits = context.name(*symbol).0;
                let place = files.locate(sources, context.symbol_span(*symbol));
                (
                    digits,
                    NameKind::NumericLabel,
                    *numeric_labels.entry((digits, place)).or_insert(next),
                )
            }
        };
        if index == next {
            let text = String::from_utf8_lossy(text).into_owned();
            names.push(Name { text, kind, mentions: Vec::new() });
        }
        index
    }));
    let mut seen = FxHashMap::default();
    for occurrence in &trace.occurrences {
        let Some(mention) = mention(occurrence, files, sources) else { continue };
        let index = name_of[occurrence.id];
        let name = &mut names[index];
        if name.kind == NameKind::Macro && name.mentions.is_empty() {
            name.text = String::from_utf8_lossy(sources.text(occurrence.span)).into_owned();
        }
        match seen.entry((index, mention.location.clone())) {
            Entry::Vacant(entry) => {
                entry.insert(name.mentions.len());
                name.mentions.push(mention);
            }
            Entry::Occupied(entry) => {
                let known = &mut name.mentions[*entry.get()];
                if mention.role == Role::Definition && known.role != Role::Definition {
                    *known = mention;
                }
            }
        }
    }
    (names, name_of)
}

fn kind_of(text: &[u8], trace: &Trace, context: &Context) -> NameKind {
    let Some(symbol) = context.find(text) else { return NameKind::Undefined };
    match context.definition(symbol) {
        Definition::Label(_) if trace.functions.contains(&symbol) => NameKind::Function,
        Definition::Label(_) => NameKind::Label,
        Definition::Equated(_) => NameKind::Constant,
        Definition::Common => NameKind::Common,
        _ => NameKind::Undefined,
    }
}

fn mention(occurrence: &Occurrence, files: &Files, sources: &SourceMap) -> Option<Mention> {
    let &Occurrence { mut span, role, value, .. } = occurrence;
    if let [b'"', .., b'"'] = sources.text(span) {
        span = Span { start: span.start + 1, end: span.end - 1 };
    }
    let location = files.locate(sources, span)?;
    let is_typed = sources.file_text(location.file)[location.range.clone()] == *sources.text(span);
    let outermost = sources.expansions(span).filter(|it| it.name != ".include").last();
    Some(Mention {
        location,
        role,
        spelling: if is_typed { Spelling::Typed } else { Spelling::Pasted },
        call: outermost.and_then(|it| files.locate(sources, it.call)),
        value,
    })
}
