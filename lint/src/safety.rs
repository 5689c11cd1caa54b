//! Grades fixes by what the asm relies on.
//!
//! A block that breaks its contract may work because of the breach, and a true declaration then
//! breaks it. So a rule only proposes a fix: this module and [`neighbours`] decide whether it is safe.

mod neighbours;
mod pressure;
mod purpose;

use std::cell::LazyCell;

use asmlens_flow::values::{Offset, Root, TaintSource, Undefined};
use asmlens_inline::block::Edit;
use asmlens_targets::effects::{Clobber, Flags, Machine, Reg, SideEffect};

pub(crate) use self::neighbours::Neighbours;
use self::purpose::Purpose;
use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::{Doubt, Rule};

/// Why a fix might break code that works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reliance {
    Placement,
    SharedRegister,
    Frame,
    Purpose,
    OtherFault,
    Pressure,
    Neighbour,
    Label,
}

impl Reliance {
    /// The reason, as a clause.
    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Self::Placement => "the block may count on which registers the compiler chooses",
            Self::SharedRegister => "the block may count on two operands sharing a register",
            Self::Frame => "the block counts on the layout of the stack frame",
            Self::Purpose => "the change may be what the block is there for",
            Self::OtherFault => "that may expose the block's other fault",
            Self::Pressure => "the compiler may then run out of registers",
            Self::Neighbour => "another asm statement may count on things as they are",
            Self::Label => "other asm names the label",
        }
    }
}

/// What a block takes from the code around it without declaring it.
#[derive(Debug, Default)]
pub(crate) struct Footprint {
    /// Whether it works only while the compiler allocates registers and the frame as it does now.
    is_fragile: bool,
    /// The registers whose values on entry it uses.
    taken: Vec<Reg>,
    /// The registers that its text names and writes.
    named: Vec<Reg>,
    /// Whether it depends on the direction flag that it finds, or clears it first.
    takes_direction: bool,
}

/// Whether an edit changes what the compiler is told, and so the code around the block.
fn is_declaration(edit: &Edit) -> bool {
    !matches!(edit, Edit::ReplaceTemplate { .. } | Edit::AppendLine(_))
}

/// Demotes those of a block's fixes that are not safe, whatever stands around it.
pub(crate) fn grade(block: &Analysis<'_>, drafts: &mut [(Rule, Draft)]) -> Footprint {
    let taken = taken(block);
    let is_dependent = !taken.is_empty() || !drafts.is_empty() && has_unplaced_operand(block);
    let shared = (is_dependent.then_some(Reliance::Placement))
        .or(uses_frame(block, drafts).then_some(Reliance::Frame));
    let purpose = LazyCell::new(|| Purpose::new(block));
    for (_, draft) in drafts.iter_mut() {
        draft.relies_on(draft.safe_edits().iter().find_map(|edit| of_edit(block, &purpose, edit)));
    }
    let edits = drafts.iter().flat_map(|(_, draft)| draft.safe_edits());
    let shared = shared
        .or_else(|| drafts.iter().any(is_unmended).then_some(Reliance::OtherFault))
        .or_else(|| pressure::is_exceeded(block, edits).then_some(Reliance::Pressure));
    for (_, draft) in drafts {
        draft.relies_on(shared.filter(|_| draft.safe_edits().iter().any(is_declaration)));
    }

    let writes =
        block.effects().flat_map(|effects| &effects.writes).filter(|write| !write.implicit);
    let mut named: Vec<Reg> = writes.map(|write| write.slice.reg).collect();
    named.sort_unstable();
    named.dedup();
    let first_use =
        block.effects().find(|it| (it.flags_read | it.flags_written).intersects(Flags::DIRECTION));
    Footprint {
        is_fragile: shared.is_some(),
        taken: taken.into_iter().flatten().collect(),
        named,
        takes_direction: first_use.is_some_and(|it| !it.flags_set.intersects(Flags::DIRECTION)),
    }
}

/// Whether a fault stays after the safe fixes, and bites or not as registers are allocated.
fn is_unmended((rule, draft): &(Rule, Draft)) -> bool {
    let is_about_registers = matches!(
        rule,
        Rule::MissingClobber
            | Rule::InputModified
            | Rule::MissingEarlyClobber
            | Rule::UndeclaredInput
            | Rule::UnwrittenOutput
    );
    let may_bite = matches!(
        draft.doubt,
        None | Some(Doubt::ContextSwitch | Doubt::LostValue | Doubt::CalleeConvention)
    );
    is_about_registers && may_bite && draft.safe_edits().is_empty()
}

/// The undeclared registers whose values on entry matter to the block; `None` for a flag.
fn taken(block: &Analysis<'_>) -> Vec<Option<Reg>> {
    let facts = &block.facts;
    let mut causes: Vec<TaintSource> = facts.uses.iter().map(|used| used.cause).collect();
    for exit in &facts.exits {
        for &reg in &facts.registers {
            let is_scratch = block.declared.writable(reg) != 0
                && block.declared.owned(reg, |slot| slot.is_output && !slot.discarded) == 0;
            let cell = facts.cell(&exit.state, reg).filter(|_| !is_scratch);
            causes.extend(cell.and_then(|it| facts.undefined(it, facts.changed(&exit.state, reg))));
        }
    }
    let is_only_saved = |cause: &TaintSource, reg| {
        cause.node.is_none() && facts.restorations.iter().any(|it| it.reg == reg)
    };
    let subject = |cause: &TaintSource| match cause.what {
        _ if cause.doubtful => None,
        Undefined::Register(reg) => (!is_only_saved(cause, reg)).then_some(Some(reg)),
        Undefined::Flag(_) => Some(None),
        Undefined::UpperBits(_) => None,
    };
    let mut taken: Vec<_> = causes.iter().filter_map(subject).collect();
    // An output that the block names and leaves alone is how C reads a register.
    let named = block.slots().filter(|(_, slot)| slot.is_output && !slot.is_flexible());
    let is_unwritten = |reg| {
        block
            .resumptions()
            .filter_map(|exit| facts.cell(&exit.state, reg))
            .any(|it| it.unwritten & 1 != 0)
    };
    taken.extend(
        named
            .flat_map(|(_, slot)| slot.registers())
            .map(|it| it.reg)
            .filter(|&it| is_unwritten(it))
            .map(Some),
    );
    taken.sort_unstable();
    taken.dedup();
    taken
}

/// Whether an operand in a register of the compiler's choice may be meant to be in a certain one:
/// no instruction names it, or a callee may take it for an argument.
fn has_unplaced_operand(block: &Analysis<'_>) -> bool {
    let accesses =
        || block.effects().flat_map(|effects| effects.reads.iter().chain(&effects.writes));
    let has_fixed_registers =
        block.effects().any(|it| it.side_effect == Some(SideEffect::SystemCall))
            || accesses().any(|access| {
                let reg = access.slice.reg;
                block.is_allocatable(reg) && !block.declared.is_stand_in(reg)
            });
    let flexible = block.slots().filter(|(_, slot)| slot.is_flexible());
    flexible.flat_map(|(_, slot)| slot.registers().first()).any(|part| {
        let calls = &block.facts.calls;
        let is_callee = calls.iter().any(|call| call.callee == Some(Root::Register(part.reg)));
        let is_named = accesses().any(|access| access.slice.reg == part.reg);
        !calls.is_empty() && !is_callee || has_fixed_registers && !is_named
    })
}

/// Whether the block reaches into the function's frame, or leaves the stack or the function
/// behind the compiler's back. Saving one more register, or spilling one, would move things.
fn uses_frame(block: &Analysis<'_>, drafts: &[(Rule, Draft)]) -> bool {
    let facts = &block.facts;
    let is_about_stack = |(rule, draft): &(Rule, Draft)| {
        matches!(rule, Rule::UnbalancedStack | Rule::JumpOut | Rule::RedZone)
            && draft.safe_edits().is_empty()
    };
    drafts.iter().any(is_about_stack)
        || facts.memory_uses.iter().any(|used| {
            facts.is_on_stack(&used.pointer)
                && matches!(used.pointer.offset, Offset::Exact(0..))
                && !used.is_idle
        })
}

/// What one edit would take from the block.
fn of_edit(block: &Analysis<'_>, purpose: &Purpose<'_>, edit: &Edit) -> Option<Reliance> {
    let is_purpose = match edit {
        Edit::AddClobber(name) => match block.machine.clobber(name) {
            Some(Clobber::Register(slice)) => purpose.leaves_value_in(slice.reg),
            _ => false,
        },
        &Edit::MakeInputScratch(input) => purpose.updates_variable(input),
        Edit::AppendLine(_) => purpose.only_sets_direction(),
        &Edit::MakeEarlyClobber(output) => {
            return shares_variable(block, output).then_some(Reliance::SharedRegister);
        }
        _ => false,
    };
    is_purpose.then_some(Reliance::Purpose)
}

/// Whether an input that is read after `output` is written is the very same variable.
fn shares_variable(block: &Analysis<'_>, output: usize) -> bool {
    let place = |operand: usize| block.asm.operands[operand].value.lives_at.as_ref();
    let own = block.declared.slots[output].registers();
    let mut overlaps = block.overlaps.keys();
    place(output).is_some()
        && overlaps.any(|&(input, reg)| {
            own.iter().any(|part| part.reg == reg) && place(input) == place(output)
        })
}
