//! The `#define`s of the included files, for preprocessed text that does not record its macros.
//!
//! Simple `#if`s are worked out from the other definitions. That only narrows a guess, so a
//! mistake costs the precision of a location and nothing else.

use std::iter::Peekable;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::vec;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::file::{File, Files, MacroLine};
use super::markers::Markers;
use crate::c::lexer::{Kind, name_hash, raw_tokens};

/// How far one condition may rest on others.
const MAX_DEPTH: u32 = 8;

/// A place in one of the included files.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct FileOffset {
    file: u32,
    offset: u32,
}

/// An included file, and its text once that has been needed.
type Included = (Arc<Path>, OnceLock<Option<Arc<File>>>);

pub(super) struct MacroIndex {
    loader: Arc<Files>,
    /// As [`Markers::files`] has them.
    files: Vec<Included>,
    /// For each file, the lines at which the preprocessor took it up, and their place in its output.
    visits: Vec<Vec<(u32, u32)>>,
    /// By the hash of each name.
    definitions: FxHashMap<u64, SmallVec<[FileOffset; 2]>>,
    is_live: Mutex<FxHashMap<FileOffset, Option<bool>>>,
}

impl MacroIndex {
    pub(super) fn new(markers: &Markers, loader: Arc<Files>) -> Self {
        let paths = || markers.files.iter().map(|file| &file.path);
        let by_file: Vec<_> = paths().map(|path| loader.definitions(path)).collect();
        let count = by_file.iter().map(|lines| lines.len()).sum();
        let mut definitions = FxHashMap::with_capacity_and_hasher(count, FxBuildHasher);
        for (file, lines) in (0..).zip(&by_file) {
            for &MacroLine { hash, offset, .. } in lines.iter() {
                SmallVec::push(definitions.entry(hash).or_default(), FileOffset { file, offset });
            }
        }
        let files = paths().map(|path| (path.clone(), OnceLock::new())).collect();
        let visits = markers.visits();
        Self { loader, files, visits, definitions, is_live: Mutex::default() }
    }

    fn file(&self, point: FileOffset) -> Option<&Arc<File>> {
        let (path, file) = &self.files[point.file as usize];
        file.get_or_init(|| self.loader.get(path)).as_ref()
    }

    pub(super) fn is_ever_defined(&self, name: &[u8]) -> bool {
        self.points(name).next().is_some()
    }

    /// The definitions of `name` that may have been made before the output reached `offset`.
    ///
    /// `-D` is out of sight, so if `name` must be a macro, the conditions cannot rule out them all.
    pub(super) fn candidates(
        &self,
        name: &[u8],
        offset: u32,
        must_be_macro: bool,
    ) -> Vec<(&Arc<File>, u32)> {
        let earlier = self.points(name).filter(|&point| self.order(point).0 <= offset);
        let (live, dead): (Vec<_>, _) =
            earlier.partition(|&point| self.is_live(point, 0) != Some(false));
        let chosen = if live.is_empty() && must_be_macro { dead } else { live };
        let place = |point: FileOffset| Some((self.file(point)?, point.offset));
        chosen.into_iter().filter_map(place).collect()
    }

    fn points(&self, name: &[u8]) -> impl Iterator<Item = FileOffset> {
        self.definitions.get(&name_hash(name)).into_iter().flatten().copied()
    }

    /// When the preprocessor first came to `point`, as something to compare.
    fn order(&self, point: FileOffset) -> (u32, u32) {
        let line = self.file(point).map_or(0, |file| file.line_of(point.offset));
        let visit =
            self.visits[point.file as usize].iter().take_while(|&&(first, _)| first <= line).last();
        (visit.map_or(0, |&(_, output)| output), point.offset)
    }

    /// Whether the `#if`s around `point` let it through, if that can be told.
    fn is_live(&self, point: FileOffset, depth: u32) -> Option<bool> {
        let known = || self.is_live.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&answer) = known().get(&point) {
            return answer;
        }
        let file = self.file(point).filter(|_| depth < MAX_DEPTH)?;
        let (mut answer, mut closed) = (Some(true), 0u32);
        // Whether the next `#if` or `#elif` above is that of an earlier branch.
        let mut is_rival = false;
        let all = file.conditionals();
        for &offset in all[..all.partition_point(|&at| at < point.offset)].iter().rev() {
            let directive = &file.bytes[offset as usize..];
            let opens = directive.starts_with(b"if");
            if directive.starts_with(b"endif") {
                closed += 1;
            } else if closed > 0 {
                closed -= u32::from(opens);
            } else {
                let holds = self.condition(file, FileOffset { offset, ..point }, depth);
                answer = both(answer, holds.map(|holds| holds != is_rival));
                is_rival = !opens;
            }
        }
        known().insert(point, answer);
        answer
    }

    fn condition(&self, file: &File, point: FileOffset, depth: u32) -> Option<bool> {
        let line = raw_tokens(&file.bytes, point.offset as usize)
            .take_while(|(kind, _)| *kind != Kind::Newline);
        let words =
            line.filter(|(kind, _)| *kind != Kind::Comment).map(|(_, span)| span.of(&file.bytes));
        let mut words = words.take(256).collect::<Vec<_>>().into_iter().peekable();
        let is_defined = |name: &[u8]| self.is_defined(name, point, depth);
        match words.next()? {
            b"else" => Some(true),
            b"ifdef" => is_defined(words.next()?),
            b"ifndef" => is_defined(words.next()?).map(|is_defined| !is_defined),
            _ => any_of(&mut words, &is_defined).filter(|_| words.next().is_none()),
        }
    }

    fn is_defined(&self, name: &[u8], at: FileOffset, depth: u32) -> Option<bool> {
        let may_be_predefined = name.starts_with(b"_") && !name.starts_with(b"__ASSEMBL");
        if may_be_predefined && !self.is_ever_defined(name) {
            return None;
        }
        let earlier = self.points(name).filter(|&point| self.order(point) < self.order(at));
        earlier.map(|point| self.is_live(point, depth + 1)).reduce(either).unwrap_or(Some(false))
    }
}

type Words<'a> = Peekable<vec::IntoIter<&'a [u8]>>;
type IsDefined<'a> = &'a dyn Fn(&[u8]) -> Option<bool>;

/// `a || b && !defined(c)`. It stops at anything else.
fn any_of(words: &mut Words<'_>, is_defined: IsDefined<'_>) -> Option<bool> {
    let mut any = Some(false);
    loop {
        let mut all = term(words, is_defined);
        while words.next_if(|word| *word == b"&&").is_some() {
            all = both(all, term(words, is_defined));
        }
        any = either(any, all);
        if words.next_if(|word| *word == b"||").is_none() {
            return any;
        }
    }
}

fn term(words: &mut Words<'_>, is_defined: IsDefined<'_>) -> Option<bool> {
    match words.next()? {
        b"!" => term(words, is_defined).map(|holds| !holds),
        b"(" => {
            let holds = any_of(words, is_defined);
            words.next_if(|word| *word == b")").and(holds)
        }
        b"defined" => {
            let has_parentheses = words.next_if(|word| *word == b"(").is_some();
            let holds = is_defined(words.next()?);
            words.next_if(|_| has_parentheses);
            holds
        }
        b"0" => Some(false),
        b"1" => Some(true),
        _ => None,
    }
}

fn both(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) }
}

fn either(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}
