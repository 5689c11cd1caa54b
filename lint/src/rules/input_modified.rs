//! An input-only operand is changed.

use asmlens_flow::values::{Change, ChangeKind};
use asmlens_flow::{NodeId, mask_of};
use asmlens_inline::block::{Base, Edit, Place};
use asmlens_targets::effects::{Bank, Flow, Machine};

use crate::analysis::Analysis;
use crate::draft::{Draft, Reporter, Violation};
use crate::operands::{Home, Slot};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "input-modified",
    severity: Severity::Warning,
    summary: "An input-only operand is changed",
    explanation: "The compiler takes an input to be unchanged afterwards, and reuses the register or memory for
later reads of the same value. Make the operand an output as well; if the program does not want the
new value, send it to a scratch variable, or to `_` in Rust.",
    language: "c",
    bad: r#"void clear(char *p, unsigned long n) {
    __asm__ volatile("rep stosb" : : "D"(p), "c"(n), "a"(0) : "memory");
}"#,
    good: r#"void clear(char *p, unsigned long n) {
    __asm__ volatile("rep stosb" : "+&D"(p), "+&c"(n) : "a"(0) : "memory");
}"#,
};

/// The register of an input, or of a memory operand's address, changes.
struct RegisterChanged {
    input: usize,
    change: Change,
}

impl Violation for RegisterChanged {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let (name, is_memory) =
            (block.operand_name(self.input), block.declared.slots[self.input].is_memory());
        let (verb, label) = match self.change.kind {
            ChangeKind::Callee => ("may be", "the function that this calls is free to change it"),
            ChangeKind::System => ("is", "the result comes back in it"),
            _ => ("is", "changed here"),
        };
        let (subject, role, repair) = match is_memory {
            true => (
                "the address of",
                "a memory operand",
                "pass the address in a register that is also an output",
            ),
            false => ("the input", "declared as only an input", block.contract.policy.make_scratch),
        };
        Draft::new([&name], format!("{subject} `{name}` {verb} changed"))
            .labels(block.at(self.change.node, label))
            .label(Place::Operand(self.input), role)
            .consequence("The compiler takes the register to hold the old value still, and may use it again.")
            .repair(repair)
            .fix(Safety::Safe, (!is_memory).then_some(Edit::MakeInputScratch(self.input)))
    }
}

struct MemoryWritten {
    input: usize,
    written_at: NodeId,
}

impl Violation for MemoryWritten {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let name = block.operand_name(self.input);
        Draft::new([&name], format!("the input `{name}` is written"))
            .labels(block.at(self.written_at, "written here"))
            .label(Place::Operand(self.input), "declared as only an input")
            .consequence("The compiler takes the memory to hold the old value still.")
            .repair("move it to the outputs, with `+`")
            .fix(Safety::Safe, [Edit::MakeInputReadWrite(self.input)])
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    for (input, slot) in block.slots() {
        if let Some((change, doubt)) = lasting_change(block, slot) {
            report.add(RegisterChanged { input, change }).doubt(doubt);
        }
    }
    for used in block.facts.memory_uses.iter().filter(|it| it.access.writes && !it.is_idle) {
        let Some(input) = block.memory_operand(used) else { continue };
        let place = block.asm.operands[input].value.lives_at.as_ref();
        let is_local = place.is_some_and(|it| matches!(it.base, Base::Local(_)));
        let is_declared = block.has_memory_twin(input, |slot| slot.is_output)
            || block.declared.slots[input].allows.address
            || block.declared.clobbers_memory && !is_local;
        if block.facts.leaves[used.node] && !is_declared {
            let doubt = block
                .doubt_about_memory(used)
                .or(Doubt::CompilerCovers.when(block.declared.clobbers_memory));
            report.add(MemoryWritten { input, written_at: used.node }).doubt(doubt);
        }
    }
}

/// What changes an input's registers for good, and why that may be harmless.
fn lasting_change(block: &Analysis<'_>, slot: &Slot) -> Option<(Change, Option<Doubt>)> {
    let (declared, facts) = (&block.declared, &block.facts);
    let base = match slot.home {
        Home::Memory(base) => base.map(|reg| reg.low(block.machine.width(reg.bank))),
        _ => None,
    };
    let parts = slot.registers().iter().copied().filter(|_| slot.is_input).chain(base);
    let changes = parts.flat_map(|part| block.resumptions().map(move |exit| (part, exit)));
    let changes = changes.filter_map(|(part, exit)| {
        let bytes =
            facts.changed(&exit.state, part.reg) & mask_of(part) & !declared.writable(part.reg);
        let change = facts.cell(&exit.state, part.reg)?.change?;
        let is_in_value = base.is_some()
            || slot
                .filled(slot.size, 16)
                .any(|(reg, filled)| reg == part.reg && filled & bytes != 0);
        let doubt = (block.doubt(change))
            .or(Doubt::ContextSwitch.when(block.switches_context()))
            .or(Doubt::UnusedBits.when(!is_in_value))
            .or(Doubt::KnownResult.when(is_foregone(block, change.node)));
        // `missing-clobber` says all that there is to say of an unknown callee.
        let matters = bytes != 0
            && !block.is_stack_pointer(part.reg)
            && doubt != Some(Doubt::CalleeConvention)
            && (is_in_value || part.reg.bank == Bank::General);
        matters.then_some((change, doubt))
    });
    changes.min_by_key(|&(change, doubt)| (doubt.is_some(), change))
}

/// Whether an instruction computes, from constants alone, a result that its author knows and we do not.
fn is_foregone(block: &Analysis<'_>, node: NodeId) -> bool {
    let effects = &block.code[node].effects;
    let is_constant = |reg| {
        let mut inputs = block.declared.living_in(reg);
        inputs.any(|(index, slot)| {
            slot.is_input && block.asm.operands[index].value.constant.is_some()
        })
    };
    effects.transfers.is_empty()
        && effects.memory.is_empty()
        && effects.side_effect.is_none()
        && effects.flow == Flow::Next
        && effects.reads.len() > 1
        && effects.reads.iter().all(|read| is_constant(read.slice.reg))
}
