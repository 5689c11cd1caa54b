//! Finding the definition that a macro had at some point of a translation unit.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Tracer;
use super::file::File;
use crate::c::lexer::{Kind, Span, is_name_byte, name_hash, raw_tokens};

/// A parsed `#define`.
pub(super) struct Definition {
    pub(super) file: Arc<File>,
    /// Whether `file` is one that the user can open, and not the preprocessor's output.
    pub(super) is_in_source: bool,
    /// `None` for a macro without parentheses.
    pub(super) parameters: Option<Vec<Box<[u8]>>>,
    pub(super) is_variadic: bool,
    pub(super) body: Vec<(Kind, Span)>,
}

impl Definition {
    /// The definition whose name is at `offset`, if that is `name`.
    fn parse(file: &Arc<File>, offset: u32, name: &[u8], is_in_source: bool) -> Option<Self> {
        let text = &file.bytes[..];
        let line = raw_tokens(text, offset as usize).take_while(|&(kind, _)| kind != Kind::Newline);
        let mut tokens = line.filter(|&(kind, _)| kind != Kind::Comment).peekable();
        let (_, own) = tokens.next().filter(|(_, span)| span.of(text) == name)?;
        let (mut parameters, mut is_variadic) = (None, false);
        if tokens
            .next_if(|&(kind, span)| kind == Kind::OpenParen && span.start == own.end)
            .is_some()
        {
            let (names, mut previous) = (parameters.insert(Vec::new()), Kind::Comma);
            for (kind, span) in tokens.by_ref().take_while(|&(kind, _)| kind != Kind::CloseParen) {
                match kind {
                    Kind::Name => names.push(span.of(text).into()),
                    Kind::Ellipsis if previous != Kind::Name => {
                        names.push(b"__VA_ARGS__"[..].into())
                    }
                    _ => {}
                }
                (is_variadic, previous) = (kind == Kind::Ellipsis, kind);
            }
        }
        let body = tokens.collect();
        Some(Self { file: file.clone(), is_in_source, parameters, is_variadic, body })
    }

    pub(super) fn parameter(&self, name: &[u8]) -> Option<usize> {
        self.parameters.as_ref()?.iter().position(|parameter| **parameter == *name)
    }
}

/// The macros in force for some lines of preprocessed text.
pub(super) struct Definitions<'a> {
    tracer: &'a Tracer,
    /// The lines.
    output: Span,
    /// Their words, for choosing among definitions when the text has none.
    words: FxHashSet<&'a [u8]>,
    known: FxHashMap<Box<[u8]>, Option<Rc<Definition>>>,
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_name_byte(byte)).filter(|word| !word.is_empty())
}

impl<'a> Definitions<'a> {
    pub(super) fn new(tracer: &'a Tracer, output: Span) -> Self {
        Self { tracer, output, words: FxHashSet::default(), known: FxHashMap::default() }
    }

    pub(super) fn get(&mut self, name: &[u8]) -> Option<Rc<Definition>> {
        if let Some(known) = self.known.get(name) {
            return known.clone();
        }
        let is_recorded = !self.tracer.text.macro_lines().is_empty();
        let found =
            if is_recorded { self.recorded(name) } else { self.likeliest(name) }.map(Rc::new);
        self.known.insert(name.into(), found.clone());
        found
    }

    /// With `-dD`, the text says which definition was in force, and on which line.
    fn recorded(&self, name: &[u8]) -> Option<Definition> {
        let (text, hash) = (&self.tracer.text, name_hash(name));
        let lines = text.macro_lines_for(hash);
        let last = lines[..lines.partition_point(|line| line.offset < self.output.start)].last()?;
        let recorded = Definition::parse(text, last.offset, name, false)?;
        let length = recorded.body.len();
        let as_written = || {
            let (file, line) = self.tracer.source_of(last.offset)?;
            let lines = file.macro_lines_for(hash).iter().filter(|line| line.is_definition);
            let nearest = lines.min_by_key(|other| file.line_of(other.offset).abs_diff(line))?;
            Definition::parse(&file, nearest.offset, name, true)
                .filter(|written| written.body.len() == length)
        };
        last.is_definition.then(|| as_written().unwrap_or(recorded))
    }

    /// Without `-dD`, the definition in any included file that best explains the output.
    fn likeliest(&mut self, name: &[u8]) -> Option<Definition> {
        if self.words.is_empty() {
            self.words.extend(words(self.output.of(&self.tracer.text.bytes)));
        }
        let is_gone = !self.words.contains(name);
        let candidates =
            self.tracer.macro_index().candidates(name, self.output.end, is_gone).into_iter();
        let parsed = candidates.filter_map(|(file, at)| Definition::parse(file, at, name, true));
        let scored = parsed.map(|definition| (self.score(&definition), definition));
        let (score, best) = scored.max_by_key(|&(score, _)| score)?;
        // A name that survives in the output may be a macro only in a branch not taken.
        (score > 0 || is_gone).then_some(best)
    }

    fn score(&self, definition: &Definition) -> i64 {
        let text = &definition.file.bytes;
        let is_pasted = |index: usize| {
            let neighbours = [index.checked_sub(1), Some(index + 1)].into_iter().flatten();
            neighbours.filter_map(|i| definition.body.get(i)).any(|&(kind, _)| kind == Kind::Paste)
        };
        let weigh = |kind: Kind, word: &[u8]| match () {
            () if kind == Kind::Name && definition.parameter(word).is_some() => 0,
            () if self.words.contains(word) => 2,
            // It may yet be pasted to a name.
            () if kind == Kind::Number => 0,
            () if kind != Kind::Name => -4,
            () if self.tracer.macro_index().is_ever_defined(word) => 1,
            () => -4,
        };
        let tokens = definition.body.iter().enumerate().filter(|&(index, _)| !is_pasted(index));
        tokens
            .flat_map(|(_, &(kind, span))| words(span.of(text)).map(move |w| weigh(kind, w)))
            .sum()
    }
}
