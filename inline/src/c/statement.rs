//! The syntax of one asm statement.

use super::lexer::{Cursor, Kind, Span};
use super::literal::{decode, join};

/// Where the parts of an asm statement are in the preprocessed text.
#[derive(Clone, Debug, Default)]
pub(super) struct Statement {
    /// Where the token before it ends.
    pub(super) previous_end: u32,
    /// The `{` of its block, if only declarations come between them.
    pub(super) opens_block: Option<u32>,
    pub(super) keyword: Span,
    pub(super) volatile: Option<Span>,
    pub(super) goto: Option<Span>,
    pub(super) open: Span,
    pub(super) template: Strings,
    /// Each colon that starts a section; basic asm has none.
    pub(super) colons: Vec<Span>,
    /// Outputs, then inputs.
    pub(super) operands: Vec<Operand>,
    pub(super) output_count: usize,
    pub(super) clobbers: Vec<Strings>,
    pub(super) labels: Vec<Span>,
    pub(super) close: Span,
}

/// Adjacent string literals: at least one.
#[derive(Clone, Debug, Default)]
pub(super) struct Strings(pub(super) Vec<Span>);

/// `[name] "constraint" (expression)`
#[derive(Clone, Debug)]
pub(super) struct Operand {
    pub(super) whole: Span,
    pub(super) name: Option<Span>,
    pub(super) constraint: Strings,
    /// With its parentheses.
    pub(super) expression: Span,
}

impl Strings {
    pub(super) fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        let literals: Vec<_> = std::iter::from_fn(|| cursor.expect(Kind::String)).collect();
        (!literals.is_empty()).then_some(Self(literals))
    }

    pub(super) fn span(&self) -> Span {
        let ends = self.0.first().zip(self.0.last());
        ends.map_or_else(Span::default, |(first, last)| first.to(*last))
    }

    /// Each byte of the value, and the text that spells it.
    pub(super) fn bytes(&self, text: &[u8]) -> Vec<(u8, Span)> {
        let mut bytes = Vec::new();
        for (token, start) in self.0.iter().map(|it| (it.of(text), it.start as usize)) {
            decode(token, |byte, at| {
                bytes.push((byte, Span::new(start + at.start..start + at.end)))
            });
        }
        bytes
    }

    pub(super) fn value(&self, text: &[u8]) -> String {
        join(text, &self.0)
    }
}

impl Statement {
    /// `asm qualifiers ( template : outputs : inputs : clobbers : labels )`
    ///
    /// An error is a phrase that says why the statement is skipped.
    pub(super) fn parse(cursor: &mut Cursor<'_>) -> Result<Self, &'static str> {
        let (previous_end, keyword) = (cursor.previous_end, cursor.bump());
        let mut statement = Self { previous_end, keyword, ..Self::default() };
        while cursor.kind == Kind::Qualifier
            || cursor.kind == Kind::Const
            || cursor.text() == b"goto"
        {
            match cursor.text() {
                b"goto" => statement.goto = Some(cursor.span),
                b"volatile" | b"__volatile" | b"__volatile__" => {
                    statement.volatile = Some(cursor.span);
                }
                _ => {}
            }
            cursor.bump();
        }
        statement.open = cursor.expect(Kind::OpenParen).ok_or("it is not in GNU syntax")?;
        statement.template =
            Strings::parse(cursor).ok_or("its template is not a string literal")?;
        loop {
            let Span { start, end } = cursor.span;
            match cursor.kind {
                Kind::Colon => statement.colons.push(cursor.span),
                Kind::Scope => statement
                    .colons
                    .extend([Span { start, end: start + 1 }, Span { start: start + 1, end }]),
                _ => break,
            }
            cursor.bump();
            if !matches!(cursor.kind, Kind::Colon | Kind::Scope | Kind::CloseParen) {
                statement.section(cursor).ok_or("its operands cannot be parsed")?;
            }
        }
        statement.close = cursor.expect(Kind::CloseParen).ok_or("it cannot be parsed")?;
        Ok(statement)
    }

    fn section(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        loop {
            match self.colons.len() {
                section @ (1 | 2) => {
                    self.operands.push(Operand::parse(cursor)?);
                    self.output_count += usize::from(section == 1);
                }
                3 => self.clobbers.push(Strings::parse(cursor)?),
                4 => self.labels.push(cursor.expect(Kind::Name)?),
                _ => return None,
            }
            if !cursor.eat(Kind::Comma) {
                return Some(());
            }
        }
    }

    pub(super) fn is_basic(&self) -> bool {
        self.colons.is_empty()
    }

    pub(super) fn span(&self) -> Span {
        self.keyword.to(self.close)
    }

    /// Whether `__builtin_unreachable()` is the next thing to run.
    pub(super) fn precedes_unreachable(&self, text: &[u8]) -> bool {
        let mut cursor = Cursor::new(text, self.close.end, false);
        loop {
            if cursor.eat(Kind::CloseBrace) {
                if !["while", "(", "0", ")"].iter().all(|token| cursor.eat_text(token)) {
                    return false;
                }
            } else if ![";", "do", "{"].iter().any(|token| cursor.eat_text(token)) {
                return cursor.text() == b"__builtin_unreachable";
            }
        }
    }
}

impl Operand {
    fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        let start = cursor.span.start;
        let mut name = None;
        if cursor.eat(Kind::OpenBracket) {
            name = Some(cursor.bump());
            cursor.expect(Kind::CloseBracket)?;
        }
        let constraint = Strings::parse(cursor)?;
        (cursor.kind == Kind::OpenParen).then_some(())?;
        let expression = cursor.skip_tree()?;
        Some(Self { whole: cursor.since(start), name, constraint, expression })
    }
}
