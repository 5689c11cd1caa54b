//! Changes to the operands.

use std::ops::Range;

use super::{Plan, Rewriter};
use crate::block::{OperandKind, TypeKind};
use crate::c::lexer::{Span, is_name_byte};
use crate::c::statement::Statement;
use crate::c::{literal, template};

/// GCC's limit, in which a `+` operand counts twice.
const MAX_OPERANDS: usize = 30;

impl<'a> Rewriter<'a> {
    pub(super) fn make_early_clobber(&mut self, index: usize) -> Option<()> {
        let bytes = self.constraint_bytes(index)?;
        let (_, alternatives) =
            bytes.split_first().filter(|((first, _), _)| b"=+".contains(first))?;
        let starts = bytes.iter().filter(|(byte, _)| b"=+,".contains(byte));
        for ((_, start), letters) in starts.zip(alternatives.split(|(byte, _)| *byte == b',')) {
            if !letters.iter().any(|(byte, _)| *byte == b'&') {
                self.draft.replace(Span { start: start.end, ..*start }, "&")?;
            }
        }
        Some(())
    }

    pub(super) fn make_read_write(&mut self, index: usize) -> Option<()> {
        let (_, equals) =
            self.constraint_bytes(index)?.into_iter().find(|(byte, _)| *byte == b'=')?;
        self.draft.replace(equals, "+")
    }

    /// Turns the plan's inputs into outputs, and keeps the numbers in the template right.
    pub(super) fn change_operands(&mut self, plan: &Plan) -> Option<()> {
        let Statement { operands, output_count, labels, colons, .. } = self.statement;
        if plan.changed_inputs.is_empty() && (plan.hidden_inputs == 0 || labels.is_empty()) {
            return Some(());
        }
        let added = plan.changed_inputs.len();
        let hidden = self.asm.operands.iter().filter(|it| template::is_read_write(it)).count();
        if self.asm.operands.len() + hidden + plan.hidden_inputs + added > MAX_OPERANDS {
            return None;
        }
        self.draft.holds_in_every_use(operands.iter().map(|it| it.constraint.span()))?;
        self.draft.takes_commas()?;

        let (mut outputs, mut moved) = (Vec::new(), Vec::new());
        for (number, &(index, is_kept)) in (*output_count..).zip(&plan.changed_inputs) {
            (*output_count..operands.len()).contains(&index).then_some(())?;
            let is_bound = matches!(
                self.asm.operands[index].kind,
                OperandKind::Constrained { register: Some(_), .. }
            );
            if is_kept || is_bound {
                // A scratch output would not be in the register that a variable is bound to.
                (is_kept || self.is_only_use(index)).then_some(())?;
                outputs.push(self.as_output(index, is_kept)?);
                moved.push((index, number));
            } else {
                outputs.push(self.tie_to_scratch(index, number)?);
            }
        }
        match output_count.checked_sub(1) {
            _ if outputs.is_empty() => {}
            Some(last) => self
                .draft
                .insert_after(operands[last].whole, &format!(", {}", outputs.join(", ")))?,
            None => self.insert_in_empty_section(colons[0], &outputs.join(", "))?,
        }
        self.remove_inputs(&moved.iter().map(|&(index, _)| index).collect::<Vec<_>>(), plan)?;

        self.renumber(|old| match moved.iter().find(|(index, _)| *index == old) {
            Some(&(_, number)) => Some(number),
            None if old < *output_count => Some(old),
            None if old < operands.len() => {
                Some(old + added - moved.iter().filter(|(index, _)| *index < old).count())
            }
            // Nobody numbers the hidden half of a `+` operand on purpose.
            None if old < operands.len() + hidden => None,
            None => Some(old + added + plan.hidden_inputs),
        })
    }

    /// The text of an input, with `+` in its constraint.
    fn as_output(&self, index: usize, is_memory: bool) -> Option<String> {
        let operand = &self.statement.operands[index];
        self.is_writable(index).then_some(())?;
        let constraint = match self.constraint(index)? {
            own if is_memory => format!("+{own}"),
            _ if self.may_share_a_register(index) => format!("+&{}", self.register_letters(index)?),
            _ => format!("+{}", self.register_letters(index)?),
        };
        let (whole, old) =
            (self.draft.find_all(operand.whole)?, self.draft.find_all(operand.constraint.span())?);
        let part = |range| str::from_utf8(self.draft.source().get(range)?).ok();
        let expression: &str = part(old.end..whole.end)?;
        Some(format!("{}\"{constraint}\"{expression}", part(whole.start..old.start)?))
    }

    /// Ties an input to the output `number`, and gives that output's text.
    fn tie_to_scratch(&mut self, index: usize, number: usize) -> Option<String> {
        let operand = &self.statement.operands[index];
        let constraint = self.draft.find_all(operand.constraint.span())?;
        let expression = self.draft.find_all(operand.expression)?;
        let gap =
            str::from_utf8(self.draft.source().get(constraint.end..expression.start)?).ok()?;
        let gap = if gap == " " { gap } else { "" };
        let early = if self.may_share_a_register(index) { "&" } else { "" };
        let letters = self.register_letters(index)?;
        let scratch = self.scratch(&self.type_name(index, expression)?, index)?;
        self.draft.change(constraint, &format!("\"{number}\""));
        Some(format!("\"={early}{letters}\"{gap}({scratch})"))
    }

    /// A type of the same size and class as an operand's.
    fn type_name(&self, index: usize, expression: Range<usize>) -> Option<String> {
        let ty = self.asm.operands[index].value.ty;
        let is_cxx = self.written.translation.text.is_cxx;
        let expression = str::from_utf8(&self.draft.source()[expression]).ok()?;
        let is_fixed =
            self.draft.holds_in_every_use([self.statement.operands[index].expression]).is_some();
        let name = match (ty.kind, ty.size) {
            // A `long` or a `size_t` has another size on another target.
            (TypeKind::Integer, Some(1)) if is_fixed => "char",
            (TypeKind::Integer, Some(2)) if is_fixed => "short",
            (TypeKind::Pointer | TypeKind::Function, _) if is_fixed => "void *",
            (TypeKind::Integer, Some(4..)) | (TypeKind::Vector | TypeKind::Float, _)
                if is_fixed =>
            {
                return Some(format!("__typeof__(+{})", unwrapped(expression)));
            }
            _ if is_cxx => return None,
            // The comma drops `const`, and turns an array into a pointer.
            _ => return Some(format!("__typeof__((void)0, {})", unwrapped(expression))),
        };
        Some(name.into())
    }

    /// An lvalue that nothing reads. In C++ a compound literal is none, so a variable is declared.
    fn scratch(&mut self, ty: &str, index: usize) -> Option<String> {
        if !self.written.translation.text.is_cxx {
            return Some(format!("({ty}){{0}}"));
        }
        let keyword = self.statement.keyword;
        let start = self.draft.find(keyword).filter(|_| !self.draft.is_in_macro())?.start;
        let before = &self.draft.source()[..self.draft.blanks_before(start).start];
        matches!(before.last(), Some(b';' | b'{' | b'}')).then_some(())?;
        let line = self.draft.line_of(start);
        let gap = self.draft.line_break_before(keyword).unwrap_or(" ".into());
        let name = format!("scratch_{line}_{index}");
        let blank = if ty.ends_with('*') { "" } else { " " };
        self.draft.change(start..start, &format!("{ty}{blank}{name};{gap}"));
        Some(name)
    }

    fn remove_inputs(&mut self, indices: &[usize], plan: &Plan) -> Option<()> {
        let Statement { operands, output_count, colons, .. } = self.statement;
        let last_kept = (*output_count..operands.len()).rfind(|index| !indices.contains(index));
        for &index in indices {
            let (before, own, after) = self.neighbours(index)?;
            let is_followed = last_kept.is_some_and(|kept| kept > index);
            self.draft.change(if is_followed { own.start..after } else { before..own.end }, "");
        }
        if !indices.is_empty()
            && last_kept.is_none()
            && colons.len() == 2
            && plan.clobbers.is_empty()
        {
            let colon = self.draft.find(colons[1])?;
            let gap = self.draft.blanks_before(colon.start);
            // The line before may end in a comment.
            let follows_code = self.draft.source()[gap.start - 1] == b')'
                || !self.draft.source()[gap.clone()].contains(&b'\n');
            self.draft.change(if follows_code { gap.start } else { colon.start }..colon.end, "");
        }
        Some(())
    }

    /// An input in the source, between the end of what precedes it and the start of the next
    /// input, unless comments stand between them.
    fn neighbours(&self, index: usize) -> Option<(usize, Range<usize>, usize)> {
        let Statement { operands, output_count, colons, .. } = self.statement;
        let own = self.draft.find_all(operands[index].whole)?;
        let previous = if index == *output_count { colons[1] } else { operands[index - 1].whole };
        let before = self.draft.end_of(previous)?;
        let after = match operands.get(index + 1) {
            Some(next) => self.draft.find_all(next.whole)?.start,
            None => own.end,
        };
        let is_plain =
            |gap| self.draft.source().get(gap).is_some_and(|gap: &[u8]| !gap.contains(&b'/'));
        (is_plain(before..own.start) && is_plain(own.end..after)).then_some((before, own, after))
    }

    /// Whether another input could be given this one's register, were they to hold the same value.
    fn may_share_a_register(&self, index: usize) -> bool {
        let fixed = self.asm.settings.target.cpu().c.fixed_register_constraints;
        let is_placed = |other| match self.constraint(other) {
            Some("i" | "n") => true,
            constraint => constraint.is_some_and(|it| it.len() == 1 && fixed.contains(it)),
        };
        let inputs = self.statement.output_count..self.statement.operands.len();
        !inputs.filter(|&other| other != index).all(is_placed)
    }

    /// An input's constraint, without the letters for memory and constants.
    fn register_letters(&self, index: usize) -> Option<String> {
        let constraint = self.constraint(index)?;
        if constraint.contains(|c: char| c.is_ascii_digit() || "%,[X".contains(c)) {
            return None;
        }
        let constants = self.asm.settings.target.cpu().c.constant_constraints;
        let is_dropped = |c: char| "moVinsEFIJKLMNOP".contains(c) || constants.contains(c);
        let letters = match constraint.as_bytes() {
            [b'Y' | b'U', ..] => constraint.into(),
            _ => constraint.replace('g', "r").replace(is_dropped, ""),
        };
        (!letters.is_empty()).then_some(letters)
    }

    fn constraint(&self, index: usize) -> Option<&'a str> {
        match &self.asm.operands.get(index)?.kind {
            OperandKind::Constrained { constraint, .. } => Some(constraint),
            _ => None,
        }
    }

    /// Each byte of a constraint, and where it is.
    fn constraint_bytes(&self, index: usize) -> Option<Vec<(u8, Span)>> {
        let mut bytes = Vec::new();
        for token in &self.statement.operands.get(index)?.constraint.0 {
            let start = token.start as usize;
            let note = |byte, at: Range<usize>| {
                bytes.push((byte, Span::new(start + at.start..start + at.end)))
            };
            literal::decode(token.of(self.text), note);
        }
        Some(bytes)
    }
}

/// An expression in parentheses, without them if it is one word.
fn unwrapped(expression: &str) -> &str {
    let inside = expression.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    inside.filter(|word| word.bytes().all(is_name_byte)).unwrap_or(expression)
}
