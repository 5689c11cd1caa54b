//! The assembler will refuse it.

mod zero_base;

use asmlens_flow::mask_of;
use asmlens_inline::block::{OperandKind, Place};
use asmlens_targets::effects::{Bank, Machine, Slice};
use asmlens_targets::mc::Span;

use crate::analysis::Analysis;
use crate::assemble::{Fault, FaultKind, Risk};
use crate::draft::{Condition, Draft, Reporter, Violation};
use crate::operands::Home;
use crate::{Documentation, Doubt, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "invalid-asm",
    severity: Severity::Error,
    summary: "The assembler will refuse it",
    explanation: "A compiler passes a template on only when the function around it is emitted, so a mistake in an
inline function or a macro can wait for its first user. In a `static inline` function that the unit
never mentions, it is a note. In C the width of a register operand follows its type, unless a modifier
such as `%k0` chooses another.

The rule knows the mnemonics, system registers and CSRs of GNU as and LLVM. Where `-march`, `-mcpu`, a
directive or the triple names the CPU, it also checks that the CPU has the instruction. A constraint
must not allow what the instruction cannot take: that is an error where the source shows that the
compiler will choose it, and otherwise a note. On PowerPC and s390x, an operand that is used as a base
must not allow `r0`, which means zero there. A clobber must not name an operand's register, and a
block must not end in a prefix.",
    language: "c",
    bad: r#"unsigned long low_half(unsigned long x) {
    __asm__("movl %0, %0" : "+r"(x));
    return x;
}"#,
    good: r#"unsigned long low_half(unsigned long x) {
    __asm__("movl %k0, %k0" : "+r"(x));
    return x;
}"#,
};

/// The assembler refuses a statement, whatever the compiler chooses.
struct Refused<'a>(&'a Fault);

impl Violation for Refused<'_> {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let Fault { message, span, line, is_about_name, .. } = self.0;
        let text = block.context().sources().text(*span);
        let label = match block.operands_in(line).next().is_some() && !text.contains(&b'\n') {
            true => format!("the assembler may see `{}`", String::from_utf8_lossy(text).trim()),
            false => String::new(),
        };
        let labels = match *span {
            Span::NONE => vec![(Place::Template(line.clone()).into(), String::new())],
            span => block.labels_at(span, label),
        };
        let mut draft = Draft::new([block.typed_line(line)], message)
            .labels(labels)
            .consequence("The build fails wherever this block is emitted.")
            .repair("correct the statement");
        for index in block.operands_in(line).filter(|_| !is_about_name) {
            let slot = &block.declared.slots[index];
            if let Some(size) = slot.size.filter(|_| slot.is_sized_by_type && slot.is_flexible()) {
                draft = draft
                    .label(Place::Operand(index), format!("{} bits wide", size.saturating_mul(8)))
                    .repair("correct the statement, or choose a register's width with a modifier");
            }
        }
        draft
    }
}

/// It refuses a statement under some of the choices that the constraints allow.
struct RefusedByChoice<'a>(&'a Fault);

impl Violation for RefusedByChoice<'_> {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let Fault { message, line, .. } = self.0;
        let operands = block
            .operands_in(line)
            .filter(|&index| block.declared.slots[index].home != Home::Constant);
        Draft::new(
            [block.typed_line(line)],
            format!("with some choices that the constraints allow, {message}"),
        )
        .label(Place::Template(line.clone()), "")
        .labels(
            operands.map(|index| (Place::Operand(index).into(), "the compiler's choice".into())),
        )
        .consequence("The build fails with another compiler, or at another level of optimisation.")
        .repair("allow only what the instruction takes")
    }
}

/// The compiler refuses a clobber of the one register that an operand can have.
struct ClobberedOperand {
    operand: usize,
    register: Slice,
}

impl Violation for ClobberedOperand {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let (name, operand) =
            (block.machine.clobber_name(self.register), block.operand_name(self.operand));
        Draft::new([&name], format!("`{name}` is a clobber, and also the register of `{operand}`"))
            .label(Place::Operand(self.operand), format!("must be in `{name}`"))
            .label(Place::Clobbers, "given up here")
            .consequence("The compiler refuses the statement.")
            .repair(
                "remove the clobber; if the block changes the register, make the operand an output",
            )
    }
}

/// The block ends in a prefix.
struct DanglingPrefix(Span);

impl Violation for DanglingPrefix {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let prefix = String::from_utf8_lossy(block.context().sources().text(self.0));
        Draft::new([prefix.trim()], format!("the block ends in the prefix `{}`", prefix.trim()))
            .labels(block.labels_at(self.0, "no instruction follows"))
            .consequence("It applies to whichever instruction the compiler puts next.")
            .repair("put the prefix and its instruction in one block")
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    for fault in block.faults.iter().filter(|fault| fault.kind == FaultKind::Invalid) {
        report.add(Refused(fault)).only_if(Condition::Emitted);
    }
    if let Some(Risk { fault, is_likely }) = &block.risk {
        report
            .add(RefusedByChoice(fault))
            .doubt(Doubt::CompilerChoice.when(!is_likely))
            .only_if(Condition::Emitted);
    }
    zero_base::check(block, report);
    if let Some(prefix) = block.dangling_prefix.filter(|_| block.is_inline()) {
        report.add(DanglingPrefix(prefix)).only_if(Condition::Emitted);
    }
    for (operand, slot) in block.slots().filter(|(_, slot)| slot.tied_to.is_none()) {
        // With a choice of alternatives, the compiler takes another.
        let OperandKind::Constrained { constraint, .. } = &block.asm.operands[operand].kind else {
            continue;
        };
        if slot.is_flexible()
            || slot.allows.memory
            || slot.allows.immediate.is_some()
            || constraint.contains(',')
        {
            continue;
        }
        // An x87 input that the block pops has to be a clobber too.
        let is_clobbered = |part: &&Slice| {
            let given_up = block.declared.clobbered.get(&part.reg);
            part.reg.bank != Bank::X87 && given_up.is_some_and(|bytes| bytes & mask_of(**part) != 0)
        };
        if let Some(&register) = slot.registers().iter().find(is_clobbered) {
            report.add(ClobberedOperand { operand, register }).only_if(Condition::Emitted);
        }
    }
}
