//! Turning inputs into outputs.

use std::ops::Range;

use super::conditionals::{INPUTS, OUTPUTS};
use super::layout::{ListItem, Trailer};
use super::template::{operand_numbers, renumbered};
use super::{Plan, Rewriter};
use crate::block::OperandKind;
use crate::c::lexer::Kind;
use crate::c::statement::Statement;
use crate::c::template::is_read_write;

/// GCC's limit, in which a `+` operand counts twice.
const MAX_OPERANDS: usize = 30;

/// The new number of each operand; `None` if it has none.
pub(super) type Numbering<'a> = &'a dyn Fn(usize) -> Option<usize>;

/// An input in the source.
struct Input {
    /// Where the comments before it start, or else it does.
    start: usize,
    code: Range<usize>,
    trailer: Trailer,
}

impl Rewriter<'_> {
    /// Turns the plan's inputs into outputs, and keeps the numbers of all operands right.
    pub(super) fn change_operands(&mut self, plan: &Plan) -> Option<()> {
        let Statement { operands, output_count, labels, colons, .. } = self.statement;
        let added = plan.changed_inputs.len();
        let hidden = self.asm.operands.iter().filter(|it| is_read_write(it)).count();
        let growth = added + plan.hidden_inputs;
        if growth > 0 && self.asm.operands.len() + hidden + growth > MAX_OPERANDS {
            return None;
        }
        if added == 0 && (plan.hidden_inputs == 0 || labels.is_empty()) {
            return Some(());
        }
        self.patch.holds_in_every_use(operands.iter().map(|it| it.constraint.span()))?;
        self.patch.takes_commas()?;
        self.conditionals.is_fixed(OUTPUTS)?;

        let new_outputs = || plan.changed_inputs.iter().copied().zip(*output_count..);
        // A scratch output would not be in the register that a variable is bound to.
        let moves = new_outputs().filter(|&((index, is_kept), _)| is_kept || self.is_bound(index));
        let moves: Vec<_> = moves.map(|((index, _), number)| (index, number)).collect();
        let is_uniform = moves.is_empty() && plan.hidden_inputs == 0;
        if !is_uniform {
            self.conditionals.is_fixed(INPUTS)?;
        }
        let numbering = |old: usize| match moves.iter().find(|(index, _)| *index == old) {
            Some(&(_, number)) => Some(number),
            None if old < *output_count => Some(old),
            None if old < operands.len() || is_uniform => {
                Some(old + added - moves.iter().filter(|(index, _)| *index < old).count())
            }
            // Nobody numbers the hidden half of a `+` operand on purpose.
            None if old < operands.len() + hidden => None,
            None => Some(old + growth),
        };

        let mut outputs = Vec::new();
        for ((index, is_kept), number) in new_outputs() {
            (*output_count..operands.len()).contains(&index).then_some(())?;
            outputs.push(if moves.contains(&(index, number)) {
                (is_kept || self.is_only_use(index)).then_some(())?;
                self.as_output(index, is_kept, &numbering)?
            } else {
                self.tie_to_scratch(index, number)?
            });
        }
        match output_count.checked_sub(1) {
            _ if outputs.is_empty() => {}
            Some(last) => self.patch.extend_list(operands[last].whole, &outputs)?,
            None => self.patch.start_list(colons[0], &outputs)?,
        }
        if !moves.is_empty() {
            self.remove_inputs(&moves.iter().map(|&(index, _)| index).collect::<Vec<_>>(), plan)?;
        }
        self.renumber(&numbering)
    }

    fn is_bound(&self, index: usize) -> bool {
        let kind = self.asm.operands.get(index).map(|operand| &operand.kind);
        matches!(kind, Some(OperandKind::Constrained { register: Some(_), .. }))
    }

    /// An input with its comments, and with `+` in its constraint.
    fn as_output(
        &self,
        index: usize,
        is_memory: bool,
        numbering: Numbering<'_>,
    ) -> Option<ListItem> {
        let own = self.constraint(index).filter(|own| !own.contains('%'))?;
        self.operand_facts(index).is_writable.then_some(())?;
        let constraint = if is_memory { own.into() } else { self.output_constraint(index)? };
        let Input { start, code, trailer } = self.input(index)?;
        let old = self.patch.find_all(self.statement.operands[index].constraint.span())?;
        let name = self.patch.excerpt(code.start..old.start)?;
        let expression = self.patch.excerpt(old.end..code.end)?;

        let comments = |bytes| self.patch.source_tokens(bytes).filter(|it| it.0 == Kind::Comment);
        let carried = |(_, bytes)| Some(renumbered(self.patch.excerpt(bytes)?, numbering));
        let heading = comments(start..code.start).map(carried).collect::<Option<_>>()?;
        let after = comments(code.end..trailer.end).map(carried).collect::<Option<Vec<_>>>()?;
        let comment = trailer.comment.map(|at| (after.join(" "), self.patch.column(at.start)));
        Some(ListItem { heading, code: format!("{name}\"+{constraint}\"{expression}"), comment })
    }

    /// Ties an input to the output `number`, and gives that output.
    fn tie_to_scratch(&mut self, index: usize, number: usize) -> Option<ListItem> {
        let (operand, old) = (&self.statement.operands[index], self.constraint(index)?);
        let constraint = self.patch.find_all(operand.constraint.span())?;
        let expression = self.patch.find_all(operand.expression)?;
        if self.conditionals.has(constraint.start) || self.conditionals.has(expression.start) {
            return None;
        }
        let gap = self.patch.excerpt(constraint.end..expression.start).filter(|gap| *gap == " ");
        let letters = self.output_constraint(index)?;
        let variable = self.scratch_variable(index, expression.clone())?;
        let commutative = if old.contains('%') { "%" } else { "" };
        let ties = vec![number.to_string(); old.split(',').count()].join(",");
        self.patch.change(constraint, &format!("\"{commutative}{ties}\""));

        // Where a comment only states each operand's number, the new operand gets one too.
        let comment = self.patch.trailer(expression.end).comment.and_then(|bytes| {
            let (column, text) = (self.patch.column(bytes.start), self.patch.excerpt(bytes)?);
            let is_number =
                operand_numbers(text).count() == 1 && !text.contains(char::is_alphabetic);
            is_number.then(|| (renumbered(text, &|_| Some(number)), column))
        });
        let code = format!("\"={letters}\"{}({variable})", gap.unwrap_or_default());
        Some(ListItem { code, comment, ..ListItem::default() })
    }

    fn input(&self, index: usize) -> Option<Input> {
        let Statement { operands, output_count, colons, .. } = self.statement;
        let code = self.patch.find_all(operands[index].whole)?;
        let previous = if index == *output_count { colons[1] } else { operands[index - 1].whole };
        let after_previous = self.patch.trailer(self.patch.end_of(previous)?).end;
        let between = self.patch.source_tokens(after_previous.min(code.start)..code.start);
        let mut between = between.filter(|(kind, _)| *kind != Kind::Newline);
        let start = match between.next() {
            Some((Kind::Comment, first)) => first.start,
            _ => code.start,
        };
        Some(Input { start, trailer: self.patch.trailer(code.end), code })
    }

    /// Removes inputs, with their commas and comments.
    fn remove_inputs(&mut self, indices: &[usize], plan: &Plan) -> Option<()> {
        let Statement { operands, output_count, colons, .. } = self.statement;
        let last_kept = (*output_count..operands.len()).rfind(|index| !indices.contains(index));
        for &index in indices.iter().filter(|&&index| Some(index) < last_kept) {
            self.patch.change(self.input(index)?.start..self.input(index + 1)?.start, "");
        }
        let first = last_kept.map_or(*output_count, |kept| kept + 1);
        if first == operands.len() {
            return Some(());
        }
        let (mut start, end) = (self.input(first)?.start, self.input(operands.len() - 1)?.trailer);
        match last_kept {
            Some(kept) => {
                let Trailer { comma, comment, .. } = self.input(kept)?.trailer;
                // Where the comma starts its line, it goes with the removed text.
                start = if comma.is_some() { start } else { self.comma_before(start)? };
                if let Some(comma) = comma {
                    let keeps_column = comment.is_some_and(|comment| comment.start > comma.start);
                    self.patch.change(comma, if keeps_column { " " } else { "" });
                }
            }
            None if colons.len() == 2 && plan.clobbers.is_empty() => {
                let colon = self.patch.find(colons[1])?;
                let gap = self.patch.source().get(colon.end..start)?;
                start = if gap.trim_ascii().is_empty() { colon.start } else { start };
            }
            None => {}
        }
        // The line before may end in a comment, and must then keep its line break.
        let gap = self.patch.blanks_before(start);
        let is_on_one_line = !self.patch.source()[gap.clone()].contains(&b'\n');
        let takes_gap = end.ends_line || is_on_one_line;
        self.patch.change(if takes_gap { gap.start } else { start }..end.end, "");
        Some(())
    }

    fn comma_before(&self, offset: usize) -> Option<usize> {
        let at = self.patch.blanks_before(offset).start.checked_sub(1)?;
        (self.patch.source()[at] == b',').then_some(at)
    }
}
