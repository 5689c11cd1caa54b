//! A place in the text, and the token there.

mod constant;
mod emit;
mod expression;
mod float;
mod literal;
mod operand;
mod operator;
mod scan;
mod statement;
mod symbol;

use std::fmt;

use asmlens_mc::{Cause, Context, Diagnostic, Flavor, Name, Span, Streamer, Text, Word};

pub(crate) use self::expression::Pending;
pub(crate) use self::float::FloatFormat;
pub(crate) use self::literal::{character, integer};
pub use self::operator::Operator;
pub(crate) use self::symbol::{Assignment, NumericLabel};
use crate::bytes::{is_blank, is_name_start, number_length, word_length};
use crate::state::State;
use crate::{Result, Token};

/// Reads one statement's tokens and values, and reports what they mean.
///
/// Directives and [`TargetParser`](crate::TargetParser)s work through it. It never moves past the
/// statement's [`Token::End`].
pub struct Cursor<'a> {
    source: &'a Text,
    bytes: &'a [u8],
    /// The start of `bytes` in the source map.
    base: u32,
    at: Checkpoint,
    statement_start: usize,
    /// The dialect's comment byte, or else a line end.
    comment: u8,
    /// False while `.eqv` reads a value, whose symbols stay symbols.
    folds_symbols: bool,
    /// Where the last folded name ends, so that a parser that backtracks announces it only once.
    folded_until: u32,
    /// How many target hooks are reading an expression inside an expression.
    hooks: usize,
    pub(crate) state: &'a mut State,
    pub(crate) out: &'a mut dyn Streamer,
}

/// A place that a [`Cursor`] can go back to.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    token: Token,
    start: usize,
    end: usize,
    previous_end: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(source: &'a Text, state: &'a mut State, out: &'a mut dyn Streamer) -> Self {
        Self {
            source,
            bytes: source.bytes(),
            base: source.span().start,
            at: Checkpoint { token: Token::End, start: 0, end: 0, previous_end: 0 },
            statement_start: 0,
            comment: state.dialect.comment.unwrap_or(b'\n'),
            folds_symbols: true,
            folded_until: 0,
            hooks: 0,
            state,
            out,
        }
    }

    /// The symbols, sections and mode so far.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.state.context
    }

    pub(crate) fn is_gnu(&self) -> bool {
        self.context().flavor() == Flavor::Gnu
    }

    /// The current token.
    #[inline]
    pub fn token(&self) -> Token {
        self.at.token
    }

    /// The current token's spelling.
    #[inline]
    pub fn text(&self) -> &'a [u8] {
        &self.bytes[self.at.start..self.at.end]
    }

    /// All the text from the current token on, for syntax that tokens do not suit.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at.start..]
    }

    /// The current token's span.
    #[inline]
    pub fn span(&self) -> Span {
        self.span_of(self.at.start, self.at.end)
    }

    /// From the start of `first` to the end of the last token taken.
    #[inline]
    pub fn span_from(&self, first: Span) -> Span {
        first.to(self.span_of(0, self.at.previous_end))
    }

    /// From the start of the statement to the end of the last token taken.
    #[inline]
    pub fn statement_span(&self) -> Span {
        self.span_of(self.statement_start, self.at.previous_end.max(self.statement_start))
    }

    #[inline]
    pub(crate) fn span_of(&self, start: usize, end: usize) -> Span {
        Span { start: self.base + start as u32, end: self.base + end as u32 }
    }

    /// Where the current token starts in this text.
    pub(crate) fn offset(&self) -> usize {
        self.at.start
    }

    /// Whether the statement is over.
    #[inline]
    pub fn at_end(&self) -> bool {
        self.at.token == Token::End
    }

    /// Whether the current token touches the one before it.
    #[inline]
    pub fn is_joined(&self) -> bool {
        self.at.start == self.at.previous_end
    }

    /// Moves to the next token.
    #[inline]
    pub fn advance(&mut self) {
        if !self.at_end() {
            self.seek(self.at.end);
        }
    }

    /// Takes `length` bytes of [`Cursor::rest`], which must not reach past the statement.
    #[inline]
    pub fn advance_bytes(&mut self, length: usize) {
        if !self.at_end() {
            self.seek((self.at.start + length).min(self.bytes.len()));
        }
    }

    /// Reads the first token at or after `offset`.
    pub(crate) fn seek(&mut self, offset: usize) {
        self.at.previous_end = offset;
        let mut start =
            offset + usize::from(self.bytes.get(offset).is_some_and(|&it| is_blank(it)));
        while let Some(&byte) = self.bytes.get(start) {
            match Token::lone(byte) {
                Some(Token::Percent) if self.comment == b';' => break,
                Some(token) => {
                    (self.at.token, self.at.start, self.at.end) = (token, start, start + 1);
                    return;
                }
                None if byte == b' ' => start += spaces(&self.bytes[start..]),
                None if is_blank(byte) => start += 1,
                None if byte.is_ascii_digit() => {
                    (self.at.token, self.at.start) = (Token::Number, start);
                    self.at.end = start + number_length(&self.bytes[start..]);
                    return;
                }
                None if byte == self.comment => {
                    (self.at.token, self.at.start) = (Token::End, start);
                    self.at.end = self.next_line(start);
                    return;
                }
                None => break,
            }
        }
        self.tokenize(start);
    }

    /// A fast path for the start of a statement, which is nearly always a name after at most one
    /// blank.
    #[inline(always)]
    fn seek_statement(&mut self, offset: usize) {
        let (start, name) = match self.bytes.get(offset..) {
            Some([b'\t' | b' ', name @ ..]) => (offset + 1, name),
            name => (offset, name.unwrap_or_default()),
        };
        if name.first().is_some_and(|&first| is_name_start(first)) {
            let end = start + word_length(name);
            self.at = Checkpoint { token: Token::Identifier, start, end, previous_end: offset };
        } else {
            self.seek(offset);
        }
    }

    #[inline(never)]
    fn tokenize(&mut self, start: usize) {
        let (token, length) = Token::first(&self.bytes[start..]);
        (self.at.token, self.at.start, self.at.end) = (token, start, start + length);
        use Token::{At, Character, Hash, Percent, Slash, Unknown};
        if matches!(token, Hash | At | Slash | Percent | Character | Unknown) {
            self.refine_token();
        }
    }

    /// Takes the current token if it is `token`.
    #[inline]
    pub fn eat(&mut self, token: Token) -> bool {
        let matches = self.at.token == token;
        if matches {
            self.advance();
        }
        matches
    }

    /// Takes the current token if it is the name `word`, in either case.
    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.text().eq_ignore_ascii_case(word.as_bytes()) && self.eat(Token::Identifier)
    }

    /// Takes `token`, which must be there.
    #[inline]
    pub fn expect(&mut self, token: Token) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(token.description())) }
    }

    /// Checks that the statement is over.
    #[inline]
    pub fn expect_end(&mut self) -> Result<()> {
        self.expect(Token::End)
    }

    /// Lets a directive that follows start a statement, where GNU as does not look for the end of one.
    pub(crate) fn end_statement_for_gnu(&mut self) {
        if self.is_gnu() && self.text().starts_with(b".") {
            (self.at.token, self.at.end) = (Token::End, self.at.start);
        }
    }

    /// Takes a name without making a symbol of it.
    pub fn identifier(&mut self) -> Result<&'a [u8]> {
        let text = self.text();
        self.expect(Token::Identifier).map(|()| text)
    }

    /// Takes the mnemonic that starts an instruction.
    #[inline(always)]
    pub fn mnemonic(&mut self) -> Result<Word> {
        let mnemonic = Word::new(self.text()).filter(|_| self.token() == Token::Identifier);
        let mnemonic = mnemonic.ok_or_else(|| self.expected("an instruction"))?;
        self.advance();
        Ok(mnemonic)
    }

    /// The token after the current one.
    pub fn peek(&mut self) -> Token {
        let here = self.at;
        self.advance();
        std::mem::replace(&mut self.at, here).token
    }

    /// The current place.
    #[inline]
    pub fn checkpoint(&self) -> Checkpoint {
        self.at
    }

    /// Goes back to an earlier place in the same statement.
    #[inline]
    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        self.at = checkpoint;
    }

    /// Takes the rest of the statement unread, and gives its text.
    pub fn skip_to_end(&mut self) -> &'a [u8] {
        let start = self.at.start;
        if self.at_end() {
            return &[];
        }
        while !self.at_end() {
            self.advance();
        }
        &self.bytes[start..self.at.previous_end]
    }

    /// An error in the input.
    #[cold]
    pub fn error(&self, span: Span, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::error(Cause::Invalid, span, message)
    }

    /// An error that says what should stand at the current token.
    #[cold]
    pub fn expected(&self, what: &str) -> Box<Diagnostic> {
        let text = self.text();
        match self.at.token {
            Token::UnterminatedString => self.error(self.span(), "unterminated string"),
            Token::End => {
                let end = self.at.previous_end;
                self.error(
                    self.span_of(end, end),
                    format!("expected {what}, but the statement ends"),
                )
            }
            _ => {
                let error =
                    self.error(self.span(), format!("expected {what}, found {}", Quoted(text)));
                match text {
                    b"\\" => {
                        error.with_help("`\\name` must name a parameter of the macro around it")
                    }
                    _ => error,
                }
            }
        }
    }

    /// Reports a fault that is an error for LLVM, and only a warning for GNU as.
    #[cold]
    pub(crate) fn object(&mut self, span: Span, message: impl Into<String>) -> Result<()> {
        if !self.is_gnu() {
            return Err(self.error(span, message));
        }
        self.warn(span, message);
        Ok(())
    }

    /// Reports something that does not stop the statement from being read.
    #[cold]
    pub fn warn(&mut self, span: Span, message: impl Into<String>) {
        self.state.report(*Diagnostic::warning(Cause::Invalid, span, message));
    }
}

/// How many of the first eight bytes are spaces, given that the first is: SWAR, since LLVM pads
/// its output with dozens.
#[inline(always)]
fn spaces(text: &[u8]) -> usize {
    let differences = |&bytes| u64::from_le_bytes(bytes) ^ u64::from_le_bytes([b' '; 8]);
    text.first_chunk().map_or(1, |bytes| differences(bytes).trailing_zeros() as usize / 8)
}

impl fmt::Debug for Cursor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cursor").field("at", &self.at).finish_non_exhaustive()
    }
}

/// Shows a piece of the input in a message, cut short if it is long.
pub(crate) struct Quoted<'a>(pub(crate) &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [byte] if !byte.is_ascii_graphic() => write!(f, "the byte {byte:#04x}"),
            text if text.len() > 200 => write!(f, "`{}...`", Name(&text[..200])),
            text => write!(f, "`{}`", Name(text)),
        }
    }
}
