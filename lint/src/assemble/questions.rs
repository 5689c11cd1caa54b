//! What rules ask of a block's text and declarations, before any flow is followed.

use std::ops::Range;

use asmlens_flow::{ByteMask, NodeId};
use asmlens_inline::block::{Constant, Kind, Place};
use asmlens_targets::Os;
use asmlens_targets::effects::{Bank, Flags, Machine, Reg};
use asmlens_targets::mc::{Span, Symbol};

use super::Assembled;
use crate::draft::{Anchor, list};
use crate::operands::{self, Slot};

impl Assembled<'_> {
    pub(crate) fn is_at_file_scope(&self) -> bool {
        self.asm.kind == Kind::FileScope
    }

    /// Whether it stands among the compiler's own code.
    pub(crate) fn is_inline(&self) -> bool {
        matches!(self.asm.kind, Kind::Basic | Kind::Extended)
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = (usize, &Slot)> {
        self.declared.slots.iter().enumerate()
    }

    pub(crate) fn operand_name(&self, index: usize) -> String {
        operands::operand_name(self.asm, index)
    }

    /// A whole register's name; for a stand-in, that of its operand.
    pub(crate) fn register_name(&self, reg: Reg) -> String {
        let flexible = self.declared.living_in(reg).find(|(_, slot)| slot.is_flexible());
        match flexible.map(|(index, _)| index).or(self.declared.addressed_by(reg)) {
            Some(index) => self.operand_name(index),
            None => self.machine.clobber_name(reg.low(self.machine.width(reg.bank))),
        }
    }

    /// The registers that a block must declare in order to change the `bytes` of `reg`.
    pub(crate) fn clobber_names(&self, reg: Reg, bytes: ByteMask) -> Vec<String> {
        self.machine.clobber_names(reg, bytes)
    }

    pub(crate) fn flag_names(&self, flags: Flags) -> String {
        list(flags.iter().map(|(_, flag)| self.machine.flag_name(flag)))
    }

    /// The labels for the text at `span`: there, and at the other end of an assembler macro.
    pub(crate) fn labels_at(
        &self,
        span: Span,
        message: impl Into<String>,
    ) -> Vec<(Anchor, String)> {
        let sources = self.context().sources();
        let in_macro = sources
            .expansions(span)
            .last()
            .is_some_and(|it| !matches!(it.name, ".rept" | ".irp" | ".irpc"));
        let call = self.template_range(span).map_or(Place::Statement, Place::Template).into();
        match self.typed_at(span) {
            Some(typed @ Anchor::Own(_)) if in_macro && typed != call => {
                vec![(typed, message.into()), (call, "in this use of the macro".into())]
            }
            Some(typed @ Anchor::Own(_)) => vec![(typed, message.into())],
            Some(typed) => {
                vec![(call, message.into()), (typed, "by this line of the macro".into())]
            }
            None => vec![(call, message.into())],
        }
    }

    /// The labels for a node.
    pub(crate) fn at(&self, node: NodeId, message: impl Into<String>) -> Vec<(Anchor, String)> {
        self.labels_at(self.code[node].span, message)
    }

    /// A line of the template, with single spaces.
    pub(crate) fn typed_line(&self, line: &Range<usize>) -> String {
        let text = self.asm.template.text.get(line.clone()).unwrap_or_default();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Whether an instruction or data follows the statement at `span`.
    pub(crate) fn emits_after(&self, span: Span) -> bool {
        let outermost = |span| self.context().sources().outermost(span).start;
        self.listing.last_emission.is_some_and(|last| outermost(last) >= outermost(span))
    }

    /// A symbol's name, with `%=` and operands as they were typed.
    pub(crate) fn typed_name(&self, name: &str) -> String {
        let operands = (0..self.asm.operands.len()).rev();
        operands.fold(name.replace(operands::UNIQUE_NUMBER, "%="), |name, index| {
            name.replace(&operands::symbol_of_operand(index), &self.operand_name(index))
        })
    }

    /// The name in the source of the function or variable that `symbol` stands for.
    pub(crate) fn source_name(&self, symbol: Symbol) -> Option<String> {
        if let Some(operand) = self.operand_of(symbol) {
            return match &self.asm.operands[operand].value.constant {
                Some(Constant::Symbol(name)) => Some(name.clone()),
                _ => None,
            };
        }
        let name = self.context().name(symbol).to_str_lossy();
        name.strip_prefix(self.asm.settings.target.symbol_prefix()).map(String::from)
    }

    /// Whether the compiler may keep a value of its own in `reg`.
    pub(crate) fn is_allocatable(&self, reg: Reg) -> bool {
        let is_off = self.asm.settings.general_registers_only
            || self.asm.function.features.iter().any(|feature| match feature.as_str() {
                "general-regs-only" => true,
                "no-sse" => matches!(reg.bank, Bank::Vector | Bank::Mask),
                "no-mmx" => reg.bank == Bank::Mmx,
                _ => false,
            });
        reg != self.machine.stack_pointer().reg
            && !self.declared.reserved.contains(&reg)
            && (reg.bank == Bank::General || !is_off)
    }

    /// Whether a feature such as `avx` is known to be on.
    pub(crate) fn has_feature(&self, prefix: &str) -> bool {
        let mut features = self.asm.settings.features.iter().chain(&self.asm.function.features);
        features.any(|feature| feature.starts_with(prefix))
    }

    /// Whether the compiler has `reg` at all, as far as its flags and attributes show.
    pub(crate) fn is_enabled(&self, reg: Reg) -> bool {
        self.machine.required_feature(reg).is_none_or(|feature| self.has_feature(feature))
    }

    /// Whether the registers of a system call are those that the effects assume.
    pub(crate) fn knows_system_calls(&self) -> bool {
        self.asm.settings.system_calls.is_some() || self.asm.settings.target.os() == Os::Linux
    }
}
