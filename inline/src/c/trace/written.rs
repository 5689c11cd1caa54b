//! The `#define`s of the included files, for preprocessed text that does not record its macros.
//!
//! Simple `#if`s are worked out from the other definitions. That only narrows a guess, so a
//! mistake costs the precision of a location and nothing else.

use std::iter::Peekable;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::vec;

use rustc_hash::FxHashMap;

use super::file::{File, Files};
use super::markers::Markers;
use crate::c::lexer::{Kind, name_hash, raw_tokens};

/// How far one condition may rest on others.
const MAX_DEPTH: u32 = 8;

/// A place in one of the included files.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Point {
    file: u32,
    offset: u32,
}

struct Defined {
    hash: u64,
    point: Point,
    /// The index of the next in its bucket, or one beyond them all.
    next: u32,
}

/// An included file, and its text once that has been needed.
type Included = (Arc<Path>, OnceLock<Option<Arc<File>>>);

pub(super) struct WrittenMacros {
    loader: Arc<Files>,
    /// As [`Markers::files`] has them.
    files: Vec<Included>,
    /// For each file, the lines at which the preprocessor took it up, and their place in its output.
    visits: Vec<Vec<(u32, u32)>>,
    /// A hash table in two lists, as it is filled with thousands and asked for few.
    definitions: Vec<Defined>,
    /// By some bits of a name's hash, the index of the first definition that has them.
    buckets: Vec<u32>,
    is_live: Mutex<FxHashMap<Point, Option<bool>>>,
}

impl WrittenMacros {
    pub(super) fn new(markers: &Markers, loader: Arc<Files>) -> Self {
        let paths = || markers.files.iter().map(|file| &file.path);
        let by_file: Vec<_> = paths().map(|path| loader.definitions(path)).collect();
        let count = by_file.iter().map(|lines| lines.len()).sum();
        let mut definitions = Vec::with_capacity(count);
        let mut buckets = vec![u32::MAX; usize::next_power_of_two(count)];
        for (file, lines) in by_file.iter().enumerate().rev() {
            for line in lines.iter().rev() {
                let bucket = line.hash as usize & (buckets.len() - 1);
                let next = std::mem::replace(&mut buckets[bucket], definitions.len() as u32);
                let point = Point { file: file as u32, offset: line.offset };
                definitions.push(Defined { hash: line.hash, point, next });
            }
        }
        let files = paths().map(|path| (path.clone(), OnceLock::new())).collect();
        let visits = markers.visits();
        Self { loader, files, visits, definitions, buckets, is_live: Mutex::default() }
    }

    fn file(&self, point: Point) -> Option<&Arc<File>> {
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
        let place = |point: Point| Some((self.file(point)?, point.offset));
        chosen.into_iter().filter_map(place).collect()
    }

    fn points(&self, name: &[u8]) -> impl Iterator<Item = Point> {
        let (hash, at) = (name_hash(name), |index: u32| self.definitions.get(index as usize));
        let first = at(self.buckets[hash as usize & (self.buckets.len() - 1)]);
        let bucket = std::iter::successors(first, move |defined| at(defined.next));
        bucket.filter(move |defined| defined.hash == hash).map(|defined| defined.point)
    }

    /// When the preprocessor first came to `point`, as something to compare.
    fn order(&self, point: Point) -> (u32, u32) {
        let line = self.file(point).map_or(0, |file| file.line_of(point.offset));
        let visit =
            self.visits[point.file as usize].iter().take_while(|&&(first, _)| first <= line).last();
        (visit.map_or(0, |&(_, output)| output), point.offset)
    }

    /// Whether the `#if`s around `point` let it through, if that can be told.
    fn is_live(&self, point: Point, depth: u32) -> Option<bool> {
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
                let holds = self.condition(file, Point { offset, ..point }, depth);
                answer = both(answer, holds.map(|holds| holds != is_rival));
                is_rival = !opens;
            }
        }
        known().insert(point, answer);
        answer
    }

    fn condition(&self, file: &File, point: Point, depth: u32) -> Option<bool> {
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

    fn is_defined(&self, name: &[u8], at: Point, depth: u32) -> Option<bool> {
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
