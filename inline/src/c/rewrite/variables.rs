//! Whether what an input names can become an output, and whether the program would notice.

use super::Rewriter;
use crate::block::Base;
use crate::c::lexer::{Cursor, Kind, Span, is_name_byte, raw_tokens};
use crate::c::outline::{Entry, EntryKind, NameSpace};
use crate::c::types::{Evaluator, OperandFacts, Position};

/// How much of a function is searched for other uses of a variable.
const MAX_SEARCHED: u32 = 32 << 10;

impl<'a> Rewriter<'a> {
    pub(super) fn operand_facts(&self, index: usize) -> OperandFacts {
        let (unit, scope) = (&self.origin.unit, self.origin.scope);
        let offset = self.statement.operands[index].expression.start;
        Evaluator::new(self.text, &unit.outline, unit.text.is_cxx, &self.asm.settings.target)
            .operand_facts(Position { offset, scope })
    }

    /// Whether an input is a local variable that is read once, and only here.
    pub(super) fn is_only_use(&self, index: usize) -> bool {
        let check = || {
            let variable = self.variable(index)?;
            let EntryKind::Declared { specifiers, .. } = variable.kind else { return None };
            let place = self.asm.operands[index].value.lives_at.as_ref()?;
            let end = self.origin.unit.outline.names.end(variable.scope)?;
            let is_near = end.checked_sub(specifiers)? <= MAX_SEARCHED;
            (is_near && matches!(place.base, Base::Local(_))).then_some(())?;

            let name = variable.name.of(self.text);
            let own = self.statement.operands[index].whole;
            let (mut cursor, mut depth) = (Cursor::new(self.text, specifiers, false), 0);
            while cursor.kind != Kind::End && cursor.span.start < end {
                let (kind, token) = (cursor.kind, cursor.bump());
                if token.start > own.end {
                    depth +=
                        i32::from(kind == Kind::CloseBrace) - i32::from(kind == Kind::OpenBrace);
                }
                let word = token.of(self.text);
                let is_read = word == name
                    && token != variable.name
                    && !own.range().contains(&token.range().start)
                    && cursor.kind != Kind::Assign;
                let may_repeat =
                    matches!(word, b"for" | b"while" | b"goto") || word.ends_with(b"setjmp");
                // An attribute may be `cleanup`.
                (!is_read && !may_repeat && kind != Kind::Attribute).then_some(())?;
            }
            self.is_unmentioned_in_source(name, depth)
        };
        !self.patch.is_in_macro() && check() == Some(true)
    }

    /// Whether the source is free of `name` and of directives, from the statement until `depth`
    /// blocks have ended. Another configuration may see uses that this one does not.
    fn is_unmentioned_in_source(&self, name: &[u8], mut depth: i32) -> Option<bool> {
        let rest = &self.patch.source()[self.patch.find(self.statement.close)?.end..];
        let rest = &rest[..rest.len().min(MAX_SEARCHED as usize)];
        let (_, last) =
            raw_tokens(rest, 0).take_while(|(kind, _)| *kind != Kind::Hash).find(|(kind, _)| {
                depth += i32::from(*kind == Kind::OpenBrace) - i32::from(*kind == Kind::CloseBrace);
                depth <= 0
            })?;
        let mut words = Span { start: 0, ..last }.of(rest).split(|&byte| !is_name_byte(byte));
        Some(words.all(|word| word != name))
    }

    /// The variable that is all of an operand's expression.
    fn variable(&self, index: usize) -> Option<&'a Entry> {
        let mut cursor =
            Cursor::new(self.text, self.statement.operands[index].expression.start, false);
        cursor.bump();
        let name = cursor.expect(Kind::Name).filter(|_| cursor.kind == Kind::CloseParen)?;
        let names = &self.origin.unit.outline.names;
        let at = (self.origin.scope, name.start);
        names.find(self.text, name.of(self.text), NameSpace::Ordinary, at).map(|id| names.entry(id))
    }
}
