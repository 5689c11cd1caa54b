//! A lossless view of one file, for tools that show or edit source.
//!
//! A [`SourceFile`] is a list of [`Item`]s, each a list of [`Lexeme`]s, and both cover every byte.
//! Nothing is expanded or evaluated, so macro bodies, every arm of a conditional and preprocessor
//! lines are there as typed. Tokens come from the parser's own tokenizer.
//!
//! To get from an event to its item, give the event's span to
//! [`SourceMap::locate`](asmlens_mc::SourceMap::locate), and the start of that range to
//! [`SourceFile::item_at`].
//!
//! ```
//! use asmlens_asmparser::Dialect;
//! use asmlens_asmparser::syntax::{ItemKind, SourceFile};
//!
//! let text = b".if 0 // never\nf: ret\n.endif\n";
//! let file = SourceFile::new(text, &Dialect::default());
//! let label = file.items().iter().find(|item| item.kind == ItemKind::Label).unwrap();
//! assert_eq!(file.head(label), b"f");
//!
//! assert_eq!(file.to_string().as_bytes(), text);
//! ```

mod blocks;
pub(crate) mod preprocessor;
mod reader;

use std::ops::Range;
use std::{fmt, io};

pub use self::blocks::{Block, BlockKind};
use crate::{Dialect, Token};

/// One file's text, divided into statements, comments and blanks.
#[derive(Clone, Debug)]
pub struct SourceFile<'a> {
    text: &'a [u8],
    items: Vec<Item>,
    lexemes: Vec<Lexeme>,
    blocks: Vec<Block>,
}

/// A statement, or something between two statements.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Item {
    /// What it is.
    pub kind: ItemKind,
    /// Its bytes. A statement's start and end with a token.
    pub range: Range<usize>,
    #[cfg_attr(feature = "serde", serde(skip))]
    lexemes: Range<u32>,
}

/// The kinds of [`Item`], as far as they can be told without running macros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum ItemKind {
    /// `name:`
    Label,
    /// `name = value`
    Assignment,
    /// A statement that starts with a dot.
    Directive,
    /// An instruction or a macro call.
    Instruction,
    /// A line for the C preprocessor, with its continuations, or a line marker from it.
    Preprocessor,
    /// A comment, without the line end after it.
    Comment,
    /// Blank space within a line, or a byte-order mark.
    Blank,
    /// A line end, or what separates statements on one line.
    Separator,
    /// A statement that starts as none can, or has a string or comment that never ends.
    Error,
}

/// A token, or the space between two.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Lexeme {
    /// What it is.
    pub kind: LexemeKind,
    /// Its bytes, of which there is at least one.
    pub range: Range<usize>,
}

/// The kinds of [`Lexeme`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum LexemeKind {
    /// A token.
    Token(Token),
    /// What a macro or repeat replaces: `\name`, `\@`, `\+` or `\()`.
    Parameter,
    /// Blank space.
    Blank,
    /// A comment.
    Comment,
    /// All that lies beyond [`SourceFile::MAX_PARTS`].
    Excess,
}

impl LexemeKind {
    /// Whether this is blank space or a comment.
    pub fn is_trivia(self) -> bool {
        matches!(self, Self::Blank | Self::Comment)
    }

    /// Whether this can be part of a name that a macro pastes together.
    pub fn is_name_part(self) -> bool {
        matches!(self, Self::Parameter | Self::Token(Token::Identifier | Token::Number))
    }
}

impl<'a> SourceFile<'a> {
    /// The most items and lexemes together, which keeps a view within 512 MiB. Compiler output
    /// reaches it at about 50 MB. The rest of the text is then in one [`ItemKind::Error`].
    pub const MAX_PARTS: usize = 1 << 24;

    /// Divides `text`. Any bytes will do: what cannot be read becomes an [`ItemKind::Error`].
    pub fn new(text: &'a [u8], dialect: &Dialect) -> Self {
        let (items, lexemes) = reader::read(text, dialect, Self::MAX_PARTS);
        let mut file = Self { text, items, lexemes, blocks: Vec::new() };
        file.blocks = blocks::find(&file);
        file
    }

    /// Whether the text was within [`SourceFile::MAX_PARTS`].
    pub fn is_complete(&self) -> bool {
        self.lexemes.last().is_none_or(|last| last.kind != LexemeKind::Excess)
    }

    /// The whole text.
    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// The items, in order. Their ranges join up to the whole text.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// The item that holds the byte at `offset`.
    pub fn item_at(&self, offset: usize) -> Option<&Item> {
        self.items.get(self.items.partition_point(|item| item.range.end <= offset))
    }

    /// The lexemes of one of this file's items. Their ranges join up to the item's.
    pub fn tokens(&self, item: &Item) -> &[Lexeme] {
        &self.lexemes[item.lexemes.start as usize..item.lexemes.end as usize]
    }

    /// The lexeme that holds the byte at `offset`.
    pub fn lexeme_at(&self, offset: usize) -> Option<&Lexeme> {
        self.lexemes.get(self.lexemes.partition_point(|lexeme| lexeme.range.end <= offset))
    }

    /// The name that a statement starts with: its label, symbol, directive, mnemonic or macro.
    ///
    /// It is empty for any other item.
    pub fn head(&self, item: &Item) -> &'a [u8] {
        let lexemes = self.tokens(item);
        let length = match item.kind {
            ItemKind::Label | ItemKind::Assignment => reader::defined_name(lexemes),
            _ => lexemes.iter().take_while(|it| it.kind.is_name_part()).count(),
        };
        let end = lexemes[..length].last().map_or(item.range.start, |last| last.range.end);
        &self.text[item.range.start..end]
    }

    /// Writes each lexeme of each item, which gives the text back byte for byte.
    pub fn write_to(&self, mut out: impl io::Write) -> io::Result<()> {
        let mut lexemes = self.items.iter().flat_map(|item| self.tokens(item));
        lexemes.try_for_each(|lexeme| out.write_all(&self.text[lexeme.range.clone()]))
    }

    /// The macros, repeats and conditionals, in the order in which they open.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }
}

/// Prints the items in turn, which gives the text back. Bytes that are not UTF-8 are replaced.
impl fmt::Display for SourceFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes).map_err(|_| fmt::Error)?;
        f.write_str(&String::from_utf8_lossy(&bytes))
    }
}
