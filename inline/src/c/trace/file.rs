//! Source files, each read once and indexed on demand.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{fmt, io};

use rustc_hash::FxHashMap;

use crate::block::Location;
use crate::c::lexer::{Kind, Span, is_name_byte, name_hash, raw_tokens};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

type Loader = dyn Fn(&Path) -> io::Result<Arc<Vec<u8>>> + Send + Sync;

/// The files that any translation unit has needed so far.
pub(in crate::c) struct Files {
    loader: Box<Loader>,
    loaded: Mutex<FxHashMap<PathBuf, Option<Arc<File>>>>,
}

impl Files {
    pub(in crate::c) fn new(loader: Box<Loader>) -> Self {
        Self { loader, loaded: Mutex::default() }
    }

    pub(super) fn get(&self, path: &Path) -> Option<Arc<File>> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = loaded.get(path) {
            return known.clone();
        }
        let file = (self.loader)(path).ok().and_then(|bytes| File::new(path, bytes)).map(Arc::new);
        loaded.insert(path.to_owned(), file.clone());
        file
    }
}

/// A file that the user wrote, or the preprocessor's output.
pub(in crate::c) struct File {
    pub(in crate::c) path: Arc<Path>,
    pub(in crate::c) bytes: Arc<Vec<u8>>,
    line_starts: OnceLock<Vec<u32>>,
    code: OnceLock<Vec<(Kind, Span)>>,
    macros: OnceLock<Vec<MacroLine>>,
    conditionals: OnceLock<Vec<u32>>,
}

/// A `#define` or `#undef`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MacroLine {
    pub(super) hash: u64,
    /// Where the macro's name is.
    pub(super) offset: u32,
    pub(super) is_definition: bool,
}

impl File {
    /// `None` if it is too large for a [`Span`].
    pub(in crate::c) fn new(path: &Path, bytes: Arc<Vec<u8>>) -> Option<Self> {
        u32::try_from(bytes.len()).ok()?;
        let (line_starts, code, macros, conditionals) = Default::default();
        Some(Self { path: path.into(), bytes, line_starts, code, macros, conditionals })
    }

    /// Where the text starts, after any byte-order mark.
    pub(in crate::c) fn start(&self) -> u32 {
        if self.bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u32 } else { 0 }
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let later = memchr::memchr_iter(b'\n', &self.bytes).map(|at| at as u32 + 1);
            std::iter::once(self.start()).chain(later).collect()
        })
    }

    /// The line that holds `offset`, from 1.
    pub(in crate::c) fn line_of(&self, offset: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset).max(1) as u32
    }

    /// The bytes of a line, with its line end.
    pub(in crate::c) fn line(&self, line: u32) -> Option<Span> {
        let starts = self.line_starts().get(line.checked_sub(1)? as usize..)?;
        Some(Span {
            start: *starts.first()?,
            end: starts.get(1).map_or(self.bytes.len() as u32, |&end| end),
        })
    }

    pub(super) fn location(&self, span: Span) -> Location {
        let line = self.line_of(span.start);
        let start = self.line(line).map_or(span.start, |line| line.start.min(span.start));
        let column = match &self.bytes[start as usize..span.start as usize] {
            before if before.is_ascii() => before.len(),
            before => {
                before.utf8_chunks().map(|c| c.valid().chars().count() + c.invalid().len()).sum()
            }
        };
        Location {
            bytes: Some(span.range()),
            ..Location::new(self.path.clone(), line, column as u32 + 1)
        }
    }

    /// Its tokens, with each directive cut down to its `#`.
    pub(super) fn code(&self) -> &[(Kind, Span)] {
        self.code.get_or_init(|| {
            let (mut starts_line, mut in_directive) = (true, false);
            let is_code = |&(kind, _): &(Kind, Span)| {
                if kind == Kind::Newline {
                    (starts_line, in_directive) = (true, false);
                }
                let is_code = !in_directive && !matches!(kind, Kind::Newline | Kind::Comment);
                in_directive |= starts_line && kind == Kind::Hash;
                starts_line &= !is_code;
                is_code
            };
            raw_tokens(&self.bytes, self.start() as usize).filter(is_code).collect()
        })
    }

    /// Its `#define` and `#undef` lines, in every branch, sorted.
    pub(super) fn macro_lines(&self) -> &[MacroLine] {
        self.macros.get_or_init(|| {
            let signs = memchr::memchr_iter(b'#', &self.bytes);
            let mut lines: Vec<_> = signs.filter_map(|at| self.macro_line(at)).collect();
            lines.sort_unstable();
            lines
        })
    }

    /// Where the names of its `#if`, `#else`, `#endif` and their kin are.
    pub(super) fn conditionals(&self) -> &[u32] {
        self.conditionals.get_or_init(|| {
            let name = |&start: &u32| {
                let line = self.bytes[start as usize..].split(|&byte| byte == b'\n').next()?;
                let rest = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
                let is_conditional =
                    ["if", "el", "endif"].iter().any(|word| rest.starts_with(word.as_bytes()));
                is_conditional.then_some(start + (line.len() - rest.len()) as u32)
            };
            self.line_starts().iter().filter_map(name).collect()
        })
    }

    /// The one whose `#` is at `at`.
    fn macro_line(&self, at: usize) -> Option<MacroLine> {
        let directive = self.bytes[at + 1..].trim_ascii_start();
        let defined = directive.strip_prefix(b"define");
        let after = defined.or_else(|| directive.strip_prefix(b"undef"))?;
        let rest = Some(after.trim_ascii_start()).filter(|rest| rest.len() < after.len())?;
        let name = &rest[..rest.iter().take_while(|&&byte| is_name_byte(byte)).count()];
        let offset = (self.bytes.len() - rest.len()) as u32;
        Some(MacroLine { hash: name_hash(name), offset, is_definition: defined.is_some() })
    }

    /// Those for the name with this hash, in order.
    pub(super) fn macro_lines_for(&self, hash: u64) -> &[MacroLine] {
        let lines = self.macro_lines();
        let rest = &lines[lines.partition_point(|line| line.hash < hash)..];
        &rest[..rest.partition_point(|line| line.hash == hash)]
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}
