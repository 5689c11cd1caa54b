//! Every mention of each symbol and macro, where it was typed: for definitions, references and
//! renaming.
//!
//! ```
//! use asmlens_targets::Assembler;
//! use asmlens_targets::index::Index;
//!
//! let triple = "x86_64-linux-gnu".parse()?;
//! let text = "SIZE = 8\n.macro pad n\n.skip \\n\n.endm\npad SIZE\naddq $SIZE*2, %rsp\n";
//! let index = Index::new(Assembler::new(&triple), "demo.s", text);
//!
//! let size = index.symbol("SIZE").unwrap();
//! assert_eq!(size.mentions.len(), 3);
//! let edits = index.rename(size, "WIDTH", Assembler::new(&triple))?;
//! let renamed = index.edited(index.files()[0], &edits);
//! assert_eq!(renamed, text.replace("SIZE", "WIDTH").as_bytes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod overlay;
mod rename;
mod trace;
mod unread;

use asmlens_asmparser::syntax::SourceFile;
use asmlens_mc::{Cause, Contents, Context, Diagnostic, FileId, Location, Span};

pub use self::rename::{Edit, RenameError};
use self::trace::{Key, MAX_EVENTS, Trace};
use crate::Assembler;

/// The names in one file and in those that it includes.
#[derive(Debug)]
pub struct Index {
    context: Context,
    diagnostics: Vec<Diagnostic>,
    trace: Trace,
    files: build::Files,
    names: Vec<Name>,
    /// For each of the trace's keys, its place in `names`.
    name_of: Vec<usize>,
    doubts: unread::Doubts,
}

/// A symbol or macro, and where it is mentioned.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Name {
    /// The name, without quotes. A numeric label's is its number.
    pub text: String,
    /// What it names.
    pub kind: NameKind,
    /// One for each place, by file and then by offset.
    pub mentions: Vec<Mention>,
}

/// What a [`Name`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum NameKind {
    /// A label whose type is given as a function.
    Function,
    /// Any other label with a name.
    Label,
    /// One label such as `1:`. Others with the same number are other names.
    NumericLabel,
    /// A symbol that is assigned a value.
    Constant,
    /// Storage from `.comm`.
    Common,
    /// A symbol that these files do not define.
    Undefined,
    /// A macro.
    Macro,
}

/// One place where a name is mentioned.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Mention {
    /// Where it was typed, which may be in a macro's body or in the argument of a call.
    pub location: Location,
    /// What it does. An argument that both defines and uses a name is its definition.
    pub role: Role,
    /// How the text there relates to the name.
    pub spelling: Spelling,
    /// The outermost macro call or repeat that first led here.
    pub call: Option<Location>,
    /// The symbol's value when this was first read, if that was a number.
    pub value: Option<i64>,
}

/// What a [`Mention`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Role {
    /// A label, an assignment, `.comm` or `.macro`.
    Definition,
    /// `.globl`, `.type`, `.extern`, `.purgem` and their like.
    Declaration,
    /// A use in an expression, or a call of a macro.
    Use,
}

/// How the text of a [`Mention`] relates to the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Spelling {
    /// It is the name.
    Typed,
    /// A macro or repeat pastes the name together from it, as from `row_\n`.
    Pasted,
    /// It is the same word, where the assembler did not read it as a name: in an arm that is not
    /// taken, a macro that is not called, a preprocessor line or a statement with an error.
    Unread,
}

impl Name {
    /// The mentions that define it.
    pub fn definitions(&self) -> impl Iterator<Item = &Mention> {
        self.mentions.iter().filter(|mention| mention.role == Role::Definition)
    }
}

impl Index {
    /// Reads `text` to its end with an assembler that has been set up, and fed nothing.
    ///
    /// An error costs one statement. In a file for the C preprocessor, every arm of `#if` is read.
    pub fn new(mut assembler: Assembler, name: &str, text: impl Into<Contents>) -> Self {
        let mut trace = Trace::default();
        let whole = assembler.feed(name, text, &mut trace);
        assembler.finish();
        let files = build::Files::of(assembler.context().sources());
        let (mut names, name_of) = build::names(&trace, &files, assembler.context());
        let doubts = unread::add(&mut names, &name_of, &trace, &files, &assembler);
        for name in &mut names {
            name.mentions.sort_by_key(|it| (it.location.file, it.location.range.start));
        }
        let (context, mut diagnostics) = assembler.into_parts();
        if let Some(span) = trace.overflow.or(doubts.is_cut.then_some(whole)) {
            let message = format!(
                "this is beyond the index's limit of {MAX_EVENTS} statements and mentions, or {} tokens",
                SourceFile::MAX_PARTS
            );
            diagnostics.push(*Diagnostic::error(
                Cause::Limit,
                Span { end: span.start, ..span },
                message,
            ));
        }
        Self { context, diagnostics, trace, files, names, name_of, doubts }
    }

    /// The symbols, and the name and text of each file.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The errors and warnings from reading.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The file that was given, then each that it includes, once.
    pub fn files(&self) -> &[FileId] {
        &self.files.distinct
    }

    /// Every name, in order of first mention.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.names.iter()
    }

    /// The symbol of this name.
    pub fn symbol(&self, text: &str) -> Option<&Name> {
        self.find(&Key::Symbol(text.into()))
    }

    /// The macro of this name.
    pub fn macro_named(&self, text: &str) -> Option<&Name> {
        self.find(&Key::of_macro(text.as_bytes(), &self.context))
    }

    fn find(&self, key: &Key) -> Option<&Name> {
        Some(&self.names[self.name_of[*self.trace.ids.get(key)?]])
    }

    /// What is mentioned at `offset`, or ends just before it.
    ///
    /// There are several answers where a body pastes another name together at each call.
    pub fn at(&self, file: FileId, offset: usize) -> impl Iterator<Item = (&Name, &Mention)> {
        let mentions = self.names.iter().flat_map(|it| it.mentions.iter().map(move |at| (it, at)));
        mentions.filter(move |(_, mention)| touches(&mention.location, file, offset))
    }

    /// What the macro call at `offset` comes to in the end, with one statement on each line.
    ///
    /// For a call in a body, this is its first expansion.
    pub fn expansion(&self, file: FileId, offset: usize) -> Option<String> {
        let sources = self.context.sources();
        let is_here =
            |span| self.files.locate(sources, span).is_some_and(|it| touches(&it, file, offset));
        let &(call, first) = self.trace.calls.iter().find(|(call, _)| is_here(*call))?;
        // A plain `.rept` makes the same call several times in a row.
        let again = self.trace.calls.iter().filter(|it| it.0 == call).nth(1);
        let end = again.map_or(self.trace.statements.len(), |it| it.1);
        let is_inside = |span: &&_| sources.expansions(**span).any(|it| it.call == call);
        let lines = self.trace.statements[first..end].iter().take_while(is_inside).map(|&span| {
            let text = String::from_utf8_lossy(sources.text(span));
            format!("{}{text}\n", if text.ends_with(':') { "" } else { "\t" })
        });
        Some(lines.collect())
    }
}

fn touches(location: &Location, file: FileId, offset: usize) -> bool {
    location.file == file && (location.range.start..=location.range.end).contains(&offset)
}
