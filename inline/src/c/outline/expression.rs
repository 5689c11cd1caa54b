//! Passing over expressions, while noting the asm in them and the variables that they may change.

use super::{AsmSite, ConstContext, NameSpace, Scanner};
use crate::c::lexer::{Cursor, Kind, Span, end_of_plain_group, last_pure_group};
use crate::c::statement::Statement;

/// Where an expression ends, besides `;` and a bracket that it did not open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Terminator {
    Semicolon,
    Comma,
    Colon,
    /// After the group that it starts with.
    GroupEnd,
}

impl Scanner<'_> {
    /// Passes the parentheses or brackets that open here, and reads the blocks and asm in them.
    pub(super) fn group(&mut self) {
        // Outside a function they cannot change a variable, so only asm in them matters.
        let may_be_skipped = self.function.is_none()
            && matches!(self.cursor.kind, Kind::OpenParen | Kind::OpenBracket);
        if !(may_be_skipped && self.skip_without_asm(end_of_plain_group)) {
            self.expression(Terminator::GroupEnd);
        }
    }

    /// Passes an expression, and reads the blocks and asm in it.
    pub(super) fn expression(&mut self, until: Terminator) {
        let mut depth = 0u32;
        let mut previous = Kind::End;
        // The name just passed, and whether `&` or `++` was just passed. Parentheses do not count.
        let (mut last_name, mut changes_next) = (None, false);
        let mut lambda_parameters = None;
        // Otherwise, braces are the body of a function whose head was not understood.
        let goes_on_after_braces = self.function.is_some() || self.cursor.kind == Kind::Assign;
        loop {
            // Macros leave long runs of casts and `sizeof`. In C++ they might hide a lambda's head.
            if self.cursor.kind == Kind::OpenParen && !changes_next && !self.cursor.is_cxx {
                self.skip_without_asm(|text, open, limit| {
                    Some(last_pure_group(text, open, limit, &mut depth)).filter(|&last| last > open)
                });
            }
            let Cursor { kind, span, .. } = self.cursor;
            match kind {
                Kind::Semicolon | Kind::CloseBrace | Kind::End => return,
                Kind::CloseParen | Kind::CloseBracket if depth == 0 => return,
                Kind::Comma if depth == 0 && until == Terminator::Comma => return,
                Kind::Colon if depth == 0 && until == Terminator::Colon => return,
                Kind::CloseParen | Kind::CloseBracket => depth -= 1,
                Kind::OpenParen | Kind::OpenBracket => {
                    if self.cursor.is_cxx && previous == Kind::CloseBracket {
                        lambda_parameters = Some(span.start);
                    }
                    depth += 1;
                }
                Kind::OpenBrace => {
                    self.body(None, lambda_parameters.take());
                    if self.cursor.is_cxx
                        && previous != Kind::OpenParen
                        && let Some(block) = self.outline.blocks.get(&span.start)
                    {
                        self.outline.names.set_const_context(block.scope, ConstContext::Lambda);
                    }
                    if depth == 0 && !goes_on_after_braces {
                        return;
                    }
                    continue;
                }
                Kind::Asm => self.note_asm(),
                Kind::Name if changes_next => self.note_change(span, true),
                Kind::Assign | Kind::CompoundAssign | Kind::Increment => {
                    // `*p = x` and `p += n` leave `p` pointing into the same object.
                    let is_assignment =
                        |is_behind_star: bool| kind == Kind::Assign && !is_behind_star;
                    last_name
                        .into_iter()
                        .for_each(|(name, star)| self.note_change(name, is_assignment(star)));
                }
                _ => {}
            }
            if kind != Kind::CloseParen {
                last_name = (kind == Kind::Name).then_some((span, previous == Kind::Star));
            }
            if kind != Kind::OpenParen {
                changes_next = matches!(kind, Kind::Ampersand | Kind::Increment);
            }
            previous = kind;
            self.cursor.bump();
            if depth == 0 && until == Terminator::GroupEnd {
                return;
            }
        }
    }

    fn note_change(&mut self, name: Span, is_assignment: bool) {
        let (text, names) = (self.cursor.source(), &mut self.outline.names);
        if self.function.is_some()
            && let Some(id) =
                names.find(text, name.of(text), NameSpace::Ordinary, (self.scope, name.end))
        {
            let flags = names.flags_mut(id);
            (flags.may_change, flags.is_assigned) = (true, flags.is_assigned || is_assignment);
        }
    }

    /// Reads an asm statement, and the statement expressions in its operands.
    pub(super) fn asm(&mut self) {
        let before = self.sites.len();
        self.note_asm();
        self.cursor.bump();
        if let Some(AsmSite { statement: Ok(statement), .. }) = self.sites.get(before) {
            let rest = statement.colons.first().unwrap_or(&statement.close).start;
            self.cursor.seek(rest);
            self.expression(Terminator::Semicolon);
            self.cursor.eat(Kind::CloseParen);
        }
    }

    /// Records the statement whose keyword is here, without moving.
    pub(super) fn note_asm(&mut self) {
        let next = self.cursor.peek();
        let may_follow = matches!(next.kind, Kind::OpenParen | Kind::Qualifier | Kind::Jump);
        if self.cursor.text() == b"asm" && !may_follow {
            // In ISO C, `asm` is a name like any other.
            return;
        }
        let statement = Statement::parse(&mut self.cursor.clone());
        for output in statement.iter().flat_map(|s| &s.operands[..s.output_count]) {
            let mut cursor = Cursor::new(next.source(), output.expression.start, next.is_cxx);
            while cursor.eat(Kind::OpenParen) {}
            self.note_change(cursor.span, false);
        }
        let Self { scope, function, .. } = *self;
        let (guards, is_in_branch) = (self.branches.guards(), self.branches.count() > 0);
        self.sites.push(AsmSite {
            keyword: self.cursor.span,
            statement,
            scope,
            function,
            guards,
            is_in_branch,
        });
    }
}
