//! Source files, and the way from a token back to its bytes.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_targets::mc::{LineIndex, wide_encoding};
use proc_macro2::{Span, TokenStream};
use rustc_hash::FxHashMap;

use super::limits::check_nesting;
use super::{Error, ReadFile};
use crate::block::Location;

/// A file's text.
#[derive(Debug)]
pub(super) struct File {
    pub(super) path: Arc<Path>,
    pub(super) text: String,
    lines: LineIndex,
}

/// Bytes of a file.
#[derive(Clone, Debug)]
pub(super) struct Extent {
    pub(super) file: Arc<File>,
    pub(super) bytes: Range<usize>,
}

impl Extent {
    pub(super) fn text(&self) -> &str {
        self.file.text.get(self.bytes.clone()).unwrap_or_default()
    }

    pub(super) fn contains(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.file, &other.file)
            && self.bytes.start <= other.bytes.start
            && other.bytes.end <= self.bytes.end
    }

    pub(super) fn with_bytes(&self, bytes: Range<usize>) -> Self {
        Self { file: self.file.clone(), bytes }
    }

    /// What tells this place from all others.
    pub(super) fn key(&self) -> (*const File, usize) {
        (Arc::as_ptr(&self.file), self.bytes.start)
    }

    pub(super) fn location(&self) -> Location {
        let (File { path, text, lines }, at) = (&*self.file, self.bytes.start);
        let (line, column) =
            (lines.line_of(text.as_bytes(), at), lines.column(text.as_bytes(), at));
        let mut location = Location::new(path.clone(), line, column);
        location.bytes = Some(self.bytes.clone());
        location
    }
}

/// A macro call that is being expanded.
#[derive(Debug)]
pub(super) struct Expansion {
    pub(super) name: Extent,
    pub(super) definition: Extent,
    pub(super) outer: Option<Arc<Expansion>>,
    /// How many calls lead here, this one included.
    pub(super) depth: usize,
}

impl Expansion {
    pub(super) fn new(name: Extent, definition: Extent, outer: Option<Arc<Self>>) -> Arc<Self> {
        let depth = outer.as_ref().map_or(0, |outer| outer.depth) + 1;
        Arc::new(Self { name, definition, outer, depth })
    }

    /// This call and those around it.
    pub(super) fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |call| call.outer.as_deref())
    }

    /// Where `extent` is, and where the macro that holds it was called.
    pub(super) fn locate(call: Option<&Self>, extent: &Extent) -> Location {
        let mut location = extent.location();
        let mut calls = call.into_iter().flat_map(Self::chain);
        let holder = calls
            .find(|call| call.definition.contains(extent) && !call.definition.contains(&call.name));
        location.expanded_at =
            holder.map(|call| Box::new(Self::locate(call.outer.as_deref(), &call.name)));
        location
    }
}

/// The files of one crate.
pub(super) struct Sources<'a> {
    read: &'a ReadFile<'a>,
    by_path: FxHashMap<PathBuf, Arc<File>>,
    /// By the name that proc-macro2 gives to each text that it has split into tokens.
    by_lexer_name: FxHashMap<String, Arc<File>>,
    /// Stands for tokens that are in no file.
    nowhere: Arc<File>,
    bytes: usize,
}

impl<'a> Sources<'a> {
    pub(super) fn new(read: &'a ReadFile<'a>, root: &Path) -> Self {
        let nowhere =
            Arc::new(File { path: root.into(), text: String::new(), lines: LineIndex::default() });
        let (by_path, by_lexer_name) = Default::default();
        Self { read, by_path, by_lexer_name, nowhere, bytes: 0 }
    }

    /// Reads a file, once.
    pub(super) fn load(&mut self, path: &Path) -> std::io::Result<Arc<File>> {
        let path = asmlens_targets::mc::normalize_path(path);
        if let Some(file) = self.by_path.get(&path) {
            return Ok(file.clone());
        }
        let refusal =
            |cause| std::io::Error::other(format!("Rust source must be UTF-8, and {cause}"));
        let bytes = (self.read)(&path)?;
        if let Some(encoding) = wide_encoding(&bytes) {
            return Err(refusal(format!("it is {encoding}")));
        }
        let text = String::from_utf8(bytes).map_err(|error| {
            let (bytes, valid) = (error.as_bytes(), error.utf8_error().valid_up_to());
            let line = bytes[..valid].iter().filter(|&&byte| byte == b'\n').count() + 1;
            refusal(format!("line {line} is in another encoding"))
        })?;
        self.bytes += text.len();
        let file =
            Arc::new(File { path: path.as_path().into(), text, lines: LineIndex::default() });
        self.by_path.insert(path, file.clone());
        Ok(file)
    }

    /// Splits a file into tokens that are safe to parse.
    pub(super) fn lex(&mut self, file: &Arc<File>) -> Result<TokenStream, Error> {
        let has_shebang = file.text.strip_prefix("#!").is_some_and(|rest| {
            !rest.trim_start().starts_with('[') && !rest.trim_start().starts_with("//")
        });
        let lexed = match has_shebang {
            true => file.text.replacen("#!", "//", 1).parse::<TokenStream>(),
            false => file.text.parse(),
        };
        let tokens = lexed.map_err(|error| {
            let start = error.span().byte_range().start;
            let location = Extent { file: file.clone(), bytes: start..start }.location();
            Error {
                location,
                message: "unbalanced bracket, unended literal or stray character".into(),
            }
        })?;
        if let Some(first) = tokens.clone().into_iter().next() {
            self.by_lexer_name.insert(first.span().file(), file.clone());
        }
        check_nesting(&tokens).map_err(|error| self.error(file, &error))?;
        Ok(tokens)
    }

    /// A syntax error in `file`. One without a place is at its end.
    pub(super) fn error(&self, file: &Arc<File>, error: &syn::Error) -> Error {
        let mut extent = self.extent(error.span());
        if !Arc::ptr_eq(&extent.file, file) {
            let end = file.text.trim_end().len();
            extent = Extent { file: file.clone(), bytes: end..end };
        }
        Error { location: extent.location(), message: error.to_string() }
    }

    pub(super) fn extent(&self, span: Span) -> Extent {
        match self.by_lexer_name.get(&span.file()) {
            Some(file) => Extent { file: file.clone(), bytes: span.byte_range() },
            None => Extent { file: self.nowhere.clone(), bytes: 0..0 },
        }
    }

    /// The size of all the files that were read.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// The files that were read, in a fixed order.
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self.by_path.keys().cloned().collect();
        paths.sort();
        paths
    }
}
