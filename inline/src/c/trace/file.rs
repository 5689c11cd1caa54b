//! Source files, read and indexed on demand.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{fmt, io};

use asmlens_targets::mc::{Contents, LineIndex, without_byte_order_mark};
use rustc_hash::FxHashMap;

use crate::block::Location;
use crate::c::lexer::{Kind, Span, end_of_name, name_hash, raw_tokens};

type Loader = dyn Fn(&Path) -> io::Result<Vec<u8>> + Send + Sync;

/// The files that any translation unit has needed so far.
pub(in crate::c) struct Files {
    loader: Box<Loader>,
    loaded: Cache<Option<Arc<File>>>,
    definitions: Cache<Arc<[MacroLine]>>,
}

type Cache<T> = Mutex<FxHashMap<OsString, T>>;

fn cached<T: Clone>(cache: &Cache<T>, path: &Path, make: impl FnOnce() -> T) -> T {
    let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
    let known = cache.get(path.as_os_str()).cloned();
    known.unwrap_or_else(|| cache.entry(path.into()).or_insert_with(make).clone())
}

impl Files {
    pub(in crate::c) fn new(loader: Box<Loader>) -> Self {
        Self { loader, loaded: Mutex::default(), definitions: Mutex::default() }
    }

    pub(super) fn get(&self, path: &Arc<Path>) -> Option<Arc<File>> {
        let load = || File::new(path.clone(), (self.loader)(path).ok()?.into()).map(Arc::new);
        cached(&self.loaded, path, load)
    }

    /// The `#define`s of a file, in order. Its text is not kept, since few are ever looked at.
    pub(super) fn definitions(&self, path: &Path) -> Arc<[MacroLine]> {
        cached(&self.definitions, path, || {
            let text = (self.loader)(path).unwrap_or_default();
            macro_lines(&text).filter(|line| line.is_definition).collect()
        })
    }
}

/// A file that the user wrote, or the preprocessor's output.
pub(in crate::c) struct File {
    pub(in crate::c) path: Arc<Path>,
    pub(in crate::c) bytes: Contents,
    lines: LineIndex,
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
    pub(in crate::c) fn new(path: Arc<Path>, bytes: Contents) -> Option<Self> {
        u32::try_from(bytes.len()).ok()?;
        let (lines, code, macros, conditionals) = Default::default();
        Some(Self { path, bytes, lines, code, macros, conditionals })
    }

    /// Where the text starts, after any byte-order mark.
    pub(in crate::c) fn start(&self) -> u32 {
        (self.bytes.len() - without_byte_order_mark(&self.bytes).len()) as u32
    }

    /// The line that holds `offset`, from 1.
    pub(in crate::c) fn line_of(&self, offset: u32) -> u32 {
        self.lines.line_of(&self.bytes, offset as usize)
    }

    /// The bytes of a line, with its line end.
    pub(in crate::c) fn line(&self, line: u32) -> Option<Span> {
        let bytes = self.lines.line(&self.bytes, line)?;
        Some(Span::new(bytes.start.max(self.start() as usize)..self.bytes.len().min(bytes.end + 1)))
    }

    pub(super) fn location(&self, span: Span) -> Location {
        let column = self.lines.column(&self.bytes, span.start as usize);
        Location {
            bytes: Some(span.range()),
            ..Location::new(self.path.clone(), self.line_of(span.start), column)
        }
    }

    /// Its tokens, with each directive cut down to its `#`.
    pub(super) fn code(&self) -> &[(Kind, Span)] {
        /// About how much of a header there is for each.
        const BYTES_PER_TOKEN: usize = 6;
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
            let mut code = Vec::with_capacity(self.bytes.len() / BYTES_PER_TOKEN);
            code.extend(raw_tokens(&self.bytes, self.start() as usize).filter(is_code));
            code
        })
    }

    /// Its `#define` and `#undef` lines, in every branch, sorted.
    pub(super) fn macro_lines(&self) -> &[MacroLine] {
        self.macros.get_or_init(|| {
            let mut lines: Vec<_> = macro_lines(&self.bytes).collect();
            lines.sort_unstable();
            lines
        })
    }

    /// Where the names of its `#if`, `#else`, `#endif` and the like are.
    pub(super) fn conditionals(&self) -> &[u32] {
        self.conditionals.get_or_init(|| {
            let text: &[u8] = &self.bytes;
            let is_blank = |byte: &&u8| byte.is_ascii_whitespace() && **byte != b'\n';
            let name = |sign: usize| {
                let at = sign + 1 + text[sign + 1..].iter().take_while(is_blank).count();
                let before = text[self.start() as usize..sign].iter().rfind(|byte| !is_blank(byte));
                let is_conditional = ["if", "el", "endif"]
                    .iter()
                    .any(|word| text[at..].starts_with(word.as_bytes()));
                (is_conditional && matches!(before, None | Some(b'\n'))).then_some(at as u32)
            };
            memchr::memchr_iter(b'#', text).filter_map(name).collect()
        })
    }

    /// Those for the name with this hash, in order.
    pub(super) fn macro_lines_for(&self, hash: u64) -> &[MacroLine] {
        let lines = self.macro_lines();
        let rest = &lines[lines.partition_point(|line| line.hash < hash)..];
        &rest[..rest.partition_point(|line| line.hash == hash)]
    }
}

fn macro_lines(text: &[u8]) -> impl Iterator<Item = MacroLine> {
    memchr::memchr_iter(b'#', text).filter_map(|at| macro_line(text, at))
}

/// The `#define` or `#undef` whose `#` is at `at`.
fn macro_line(text: &[u8], at: usize) -> Option<MacroLine> {
    let directive = text[at + 1..].trim_ascii_start();
    let defined = directive.strip_prefix(b"define");
    let after = defined.or_else(|| directive.strip_prefix(b"undef"))?;
    let rest = Some(after.trim_ascii_start()).filter(|rest| rest.len() < after.len())?;
    let name = &rest[..end_of_name(rest, 0)];
    let offset = (text.len() - rest.len()) as u32;
    Some(MacroLine { hash: name_hash(name), offset, is_definition: defined.is_some() })
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}
