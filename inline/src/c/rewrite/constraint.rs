//! Reading and changing constraints.

use asmlens_targets::effects::{self, Constraint};

use super::Rewriter;
use crate::block::OperandKind;
use crate::c::lexer::Span;

/// The registers that one alternative of a constraint allows.
struct Registers {
    /// Its letters, without those for memory and constants.
    letters: String,
    count: u32,
}

impl<'a> Rewriter<'a> {
    /// Adds `&` to each alternative that allows a register. Clang refuses it in the others.
    pub(super) fn make_early_clobber(&mut self, index: usize) -> Option<()> {
        let constraint = self.constraint(index)?.strip_prefix(['=', '+'])?;
        let bytes = self.statement.operands.get(index)?.constraint.bytes(self.text);
        let starts = bytes.iter().filter(|(byte, _)| b"=+,".contains(byte));
        for ((_, start), alternative) in starts.zip(constraint.split(',')) {
            if !alternative.contains('&') && self.registers(alternative).count > 0 {
                self.patch.replace(Span { start: start.end, ..*start }, "&")?;
            }
        }
        Some(())
    }

    pub(super) fn make_base(&mut self, index: usize) -> Option<()> {
        let (letter, _) = self.asm.settings.target.cpu().registers.quirks.base_class?;
        let constraint = self.constraint(index)?;
        (constraint.contains('r') && !constraint.contains(['g', 'X', '['])).then_some(())?;
        let bytes = self.statement.operands.get(index)?.constraint.bytes(self.text);
        let mut letters = bytes.into_iter().filter(|(byte, _)| *byte == b'r');
        letters.try_for_each(|(_, span)| self.patch.replace(span, letter))
    }

    pub(super) fn make_read_write(&mut self, index: usize) -> Option<()> {
        let name = self.asm.operands.get(index)?.name.as_deref();
        let is_tied = |constraint: &str| {
            let mut ties = constraint.split(',').map(|it| it.trim_matches(['%', '[', ']', ' ']));
            ties.any(|tie| tie.parse() == Ok(index) || Some(tie) == name)
        };
        // An output takes one incoming value, and the flags take none.
        let mut constraints = (0..self.asm.operands.len()).filter_map(|it| self.constraint(it));
        if constraints.any(is_tied) || self.constraint(index)?.contains('@') {
            return None;
        }
        let bytes = self.statement.operands[index].constraint.bytes(self.text);
        let (_, equals) = bytes.into_iter().find(|(byte, _)| *byte == b'=')?;
        self.patch.replace(equals, "+")
    }

    /// The constraint, after its `=` or `+`, of an output that takes over an input's register.
    pub(super) fn output_constraint(&self, index: usize) -> Option<String> {
        let all: Vec<_> = self.constraint(index)?.split(',').map(|it| self.registers(it)).collect();
        let first = all.iter().find(|registers| registers.count > 0)?;
        let early = if self.may_share_a_register(index) { "&" } else { "" };
        let spell = |own: &Registers| {
            format!("{early}{}", if own.count > 0 { &own.letters } else { &first.letters })
        };
        Some(all.iter().map(spell).collect::<Vec<_>>().join(","))
    }

    /// Whether another input, or the address of a memory output, could be given the register of
    /// this input, were they to hold the same value.
    fn may_share_a_register(&self, index: usize) -> bool {
        let may_share = |other: usize| {
            let constraint = self.constraint(other).unwrap_or_default();
            let registers = self.registers(constraint);
            let is_only_registers = constraint.trim_matches(['=', '+', '&']) == registers.letters;
            let is_output = other < self.statement.output_count;
            !matches!(constraint, "i" | "n")
                && !(is_only_registers && (is_output || registers.count == 1))
        };
        (0..self.statement.operands.len()).filter(|&other| other != index).any(may_share)
    }

    fn registers(&self, alternative: &str) -> Registers {
        let machine = effects::machine(&self.asm.settings.target);
        let mut registers = Registers { letters: String::new(), count: 0 };
        let mut rest = alternative.split(['#', '[']).next().unwrap_or_default();
        while let Some(first) = rest.chars().next() {
            let code = if matches!(first, 'g' | 'X' | 'p') { "r" } else { rest };
            let known = machine.as_ref().and_then(|machine| machine.constraint(code));
            let count = match known {
                Some((Constraint::Registers(set), _)) => set.mask.count_ones(),
                Some((Constraint::Pair(..), _)) => 2,
                _ => 0,
            };
            let length = known.map_or(first.len_utf8(), |(_, length)| length);
            registers.letters += if count > 0 { &code[..length] } else { "" };
            registers.count += count;
            rest = &rest[length..];
        }
        registers
    }

    pub(super) fn constraint(&self, index: usize) -> Option<&'a str> {
        match &self.asm.operands.get(index)?.kind {
            OperandKind::Constrained { constraint, .. } => Some(constraint),
            _ => None,
        }
    }
}
