//! Divides a text into items and lexemes, with a [`Cursor`] for the tokens and statement ends.

use asmlens_mc::{ObjectFormat, without_byte_order_mark};

use super::{Item, ItemKind, Lexeme, LexemeKind, preprocessor};
use crate::bytes::{is_blank, name_length};
use crate::state::State;
use crate::{Cursor, Dialect, Token};

pub(super) fn read(text: &[u8], dialect: &Dialect, limit: usize) -> (Vec<Item>, Vec<Lexeme>) {
    let (mut state, mut out) = (State::new(ObjectFormat::Elf, *dialect), ());
    let Some(source) = state.context.sources_mut().add_file("", text, None) else {
        let range = 0..text.len();
        let item = Item { kind: ItemKind::Error, range: range.clone(), lexemes: 0..1 };
        return (vec![item], vec![Lexeme { kind: LexemeKind::Excess, range }]);
    };
    let mut reader = Reader {
        cursor: Cursor::new(&source, &mut state, &mut out),
        text,
        limit,
        has_directives: preprocessor::has_directives(text),
        items: Vec::new(),
        lexemes: Vec::new(),
    };
    reader.push(LexemeKind::Blank, text.len() - without_byte_order_mark(text).len());
    while reader.offset() < text.len() {
        reader.statement();
    }
    reader.divide();
    (reader.items, reader.lexemes)
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    text: &'a [u8],
    /// The most items and lexemes.
    limit: usize,
    /// Whether the text is meant for the C preprocessor.
    has_directives: bool,
    items: Vec<Item>,
    /// Those after the last item's are still to be divided.
    lexemes: Vec<Lexeme>,
}

impl Reader<'_> {
    fn offset(&self) -> usize {
        self.lexemes.last().map_or(0, |last| last.range.end)
    }

    /// Adds a lexeme up to `end`, unless it would be empty.
    fn push(&mut self, mut kind: LexemeKind, end: usize) {
        let mut range = self.offset()..end;
        if !range.is_empty() {
            if self.items.len() + self.lexemes.len() + 2 >= self.limit {
                (kind, range.end) = (LexemeKind::Excess, self.text.len());
            }
            self.lexemes.push(Lexeme { kind, range });
        }
    }

    /// Takes blanks and `/* */` comments.
    fn trivia(&mut self) {
        loop {
            let start = self.offset();
            match &self.text[start..] {
                [b'/', b'*', ..] => {
                    let end = self.cursor.block_comment_end(start);
                    self.push(LexemeKind::Comment, end);
                }
                rest => match rest.iter().take_while(|&&byte| is_blank(byte)).count() {
                    0 => return,
                    length => self.push(LexemeKind::Blank, start + length),
                },
            }
        }
    }

    /// Takes one token or parameter, which may reach no further than `limit`.
    fn token(&mut self, limit: usize) {
        let start = self.offset();
        let (kind, length) = match &self.text[start..] {
            [b'\\', b'(', b')', ..] => (LexemeKind::Parameter, 3),
            [b'\\', b'@' | b'+', ..] => (LexemeKind::Parameter, 2),
            [b'\\', b'"', ..] => (LexemeKind::Token(Token::Unknown), 2),
            [b'\\', name @ ..] if name_length(name) > 0 => {
                (LexemeKind::Parameter, 1 + name_length(name))
            }
            rest => {
                self.cursor.seek(start);
                let (token, length) = match self.cursor.token() {
                    // The caller knows that the statement goes on.
                    Token::End => Token::first(rest),
                    token => (token, self.cursor.text().len()),
                };
                (LexemeKind::Token(token), length)
            }
        };
        self.push(kind, (start + length).min(limit));
    }

    /// Takes labels, one statement, and what ends it.
    fn statement(&mut self) {
        self.trivia();
        while self.label() {
            self.trivia();
        }
        let start = self.offset();
        if self.is_preprocessor_line(start) {
            return self.preprocessor_line();
        }
        if !self.cursor.is_line_comment(start) {
            let end = self.statement_end(start);
            while self.offset() < end {
                self.token(end);
                self.trivia();
            }
        }
        self.divide();
        self.ending();
    }

    /// Takes a label and gives true, or takes nothing.
    fn label(&mut self) -> bool {
        self.divide();
        let first = self.lexemes.len();
        while !self.cursor.is_line_comment(self.offset()) && self.is_in_statement() {
            self.token(self.text.len());
            if defined_name(&self.lexemes[self.lexemes.len() - 1..]) == 0 {
                self.lexemes.pop();
                break;
            }
        }
        let has_name = self.lexemes.len() > first;
        self.trivia();
        if has_name && self.text.get(self.offset()) == Some(&b':') {
            self.push(LexemeKind::Token(Token::Colon), self.offset() + 1);
            self.add_item(ItemKind::Label, self.lexemes.len());
            return true;
        }
        self.lexemes.truncate(first);
        false
    }

    /// Whether a token of the current statement starts just here.
    fn is_in_statement(&mut self) -> bool {
        let offset = self.offset();
        self.cursor.seek(offset);
        !self.cursor.at_end() && self.cursor.offset() == offset
    }

    fn statement_end(&mut self, start: usize) -> usize {
        let (mut end, _) = self.cursor.statement_end(start);
        // Even where `@` starts a comment, it does not in `.symver f, f@V`.
        while self.text[start..].starts_with(b".symver")
            && self.text.get(end) == Some(&b'@')
            && !is_blank(self.text[end - 1])
        {
            (end, _) = self.cursor.statement_end(end + 1);
        }
        end
    }

    /// Takes a separator, or else any comment and the end of the line.
    fn ending(&mut self) {
        let start = self.offset();
        let is_comment = self.cursor.state.dialect.comment == Some(b';');
        let end = match &self.text[start..] {
            [b';', ..] if !is_comment => start + 1,
            [b'%', b'%', ..] => start + 2,
            _ => {
                let end = self.cursor.line_end(start);
                let has_return = self.text[start..end].ends_with(b"\r");
                self.push(LexemeKind::Comment, end - usize::from(has_return));
                self.push(LexemeKind::Blank, end);
                self.divide();
                (end + 1).min(self.text.len())
            }
        };
        self.push(LexemeKind::Token(Token::End), end);
        self.add_item(ItemKind::Separator, self.lexemes.len());
    }

    fn is_preprocessor_line(&self, start: usize) -> bool {
        let line = &self.text[start..];
        let is_directive = self.has_directives && preprocessor::is_directive(line);
        (is_directive || preprocessor::is_line_marker(line))
            && preprocessor::starts_line(self.text, start)
    }

    fn preprocessor_line(&mut self) {
        let mut line_end = 0;
        loop {
            let start = self.offset();
            match &self.text[start..] {
                [] | [b'\n', ..] | [b'/', b'/', ..] => break,
                [b'\\', b'\n', ..] => self.push(LexemeKind::Blank, start + 2),
                [b'\\', b'\r', b'\n', ..] => self.push(LexemeKind::Blank, start + 3),
                _ => {
                    if start >= line_end {
                        line_end = self.cursor.line_end(start);
                    }
                    self.token(line_end);
                }
            }
            self.trivia();
        }
        let trailing = self.lexemes.iter().rev().take_while(|it| it.kind.is_trivia()).count();
        self.add_item(ItemKind::Preprocessor, self.lexemes.len() - trailing);
        self.divide();
        self.ending();
    }

    /// The first lexeme that is in no item yet.
    fn undivided(&self) -> usize {
        self.items.last().map_or(0, |last| last.lexemes.end as usize)
    }

    /// Makes an item of the undivided lexemes before `end`, if there are any.
    fn add_item(&mut self, kind: ItemKind, end: usize) {
        let lexemes = self.undivided()..end;
        if !lexemes.is_empty() {
            let range = self.lexemes[lexemes.start].range.start..self.lexemes[end - 1].range.end;
            let is_cut = self.lexemes[end - 1].kind == LexemeKind::Excess;
            let kind = if is_cut { ItemKind::Error } else { kind };
            self.items.push(Item { kind, range, lexemes: lexemes.start as u32..end as u32 });
        }
    }

    /// Makes items of the undivided lexemes: at most one statement, and the trivia around it.
    fn divide(&mut self) {
        while let lexemes @ [first, ..] = &self.lexemes[self.undivided()..] {
            let text = &self.text[first.range.clone()];
            let is_open = |rest: &[u8]| !rest.ends_with(b"*/");
            let (kind, length) = match first.kind {
                LexemeKind::Blank => (ItemKind::Blank, 1),
                LexemeKind::Comment if text.strip_prefix(b"/*").is_some_and(is_open) => {
                    (ItemKind::Error, 1)
                }
                LexemeKind::Comment => (ItemKind::Comment, 1),
                _ => {
                    let last = lexemes.iter().rposition(|it| !it.kind.is_trivia()).unwrap_or(0);
                    (statement_kind(lexemes, text), last + 1)
                }
            };
            self.add_item(kind, self.undivided() + length);
        }
    }
}

/// How many of the first lexemes can spell the name in a label or an assignment.
pub(super) fn defined_name(lexemes: &[Lexeme]) -> usize {
    use Token::{Ampersand, At, Dollar, Question, String};
    let is_part = |it: &&Lexeme| {
        it.kind.is_name_part()
            || matches!(it.kind, LexemeKind::Token(Ampersand | At | Dollar | Question | String))
    };
    lexemes.iter().take_while(is_part).count()
}

/// `first` is the text of the first lexeme.
fn statement_kind(lexemes: &[Lexeme], first: &[u8]) -> ItemKind {
    use Token::{Ampersand, Equal, EqualEqual, Identifier, LeftBrace, UnterminatedString};
    if lexemes.iter().any(|it| it.kind == LexemeKind::Token(UnterminatedString)) {
        return ItemKind::Error;
    }
    let name = defined_name(lexemes);
    let after = lexemes[name..].iter().map(|it| it.kind).find(|kind| !kind.is_trivia());
    match (lexemes[0].kind, after) {
        (_, Some(LexemeKind::Token(Equal | EqualEqual))) if name > 0 => ItemKind::Assignment,
        (LexemeKind::Token(Identifier), _) if first[0] == b'.' => ItemKind::Directive,
        (LexemeKind::Parameter | LexemeKind::Token(Identifier | LeftBrace | Ampersand), _) => {
            ItemKind::Instruction
        }
        _ => ItemKind::Error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_beyond_the_limit_is_kept_in_one_error() {
        let text = b"#define A \\\n 1 // c\r\na: \\b\\(): /**/ mov 1, 2; x = 'c # d\n\n\n\n";
        for limit in 0..40 {
            let (items, lexemes) = read(text, &Dialect::default(), limit);
            let printed: Vec<_> = items.iter().map(|it| &text[it.range.clone()]).collect();
            assert_eq!(printed.concat(), text);
            assert!(lexemes.len() <= limit.max(1), "{limit}");
            assert_eq!(items.last().unwrap().kind, ItemKind::Error, "{limit}");
        }
    }
}
