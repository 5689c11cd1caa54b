//! A side effect or a changing result, without `volatile` or under `pure`.

use asmlens_flow::NodeId;
use asmlens_inline::block::{Base, Edit, Place, Promise};
use asmlens_targets::effects::SideEffect;

use crate::analysis::Analysis;
use crate::draft::{Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-volatile",
    severity: Severity::Warning,
    summary: "A side effect or a changing result, without `volatile` or under `pure`",
    explanation: "A C statement that has outputs and is not `volatile`, like a `pure` block in Rust, is taken to be a
function of its inputs. The compiler deletes it if the outputs go unused, merges two of them, and
hoists it out of loops. Reading state that seldom changes, as `cpuid` does, is a note.",
    language: "c",
    bad: r#"unsigned ticks(void) {
    unsigned low, high;
    __asm__("rdtsc" : "=a"(low), "=d"(high));
    return low;
}"#,
    good: r#"unsigned ticks(void) {
    unsigned low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return low;
}"#,
};

struct Impure {
    node: NodeId,
    /// What the instruction does, as a predicate.
    deed: &'static str,
}

impl Violation for Impure {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let mnemonic = block.code[self.node].mnemonic;
        let draft = |fault| {
            Draft::new([mnemonic.as_str()], format!("`{mnemonic}` {}, {fault}", self.deed))
                .labels(block.at(self.node, ""))
        };
        let draft = match block.asm.promises(Promise::Pure) {
            true => draft("in spite of `pure`")
                .label(Place::Promise(Promise::Pure), "promised here")
                .repair("remove `pure`")
                .fix(Safety::Safe, [Edit::RemovePromise(Promise::Pure)]),
            false => draft("but the block is not `volatile`")
                .label(Place::Statement, "taken to be a function of its inputs")
                .repair("add `volatile`")
                .fix(Safety::Safe, [Edit::AddPromise(Promise::Volatile)]),
        };
        draft.consequence(
            "The compiler may delete the block, merge two of them, or hoist one out of a loop.",
        )
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    if !block.contract.is_pure {
        return;
    }
    let found = side_effects(block).into_iter().chain(unseen_store(block).map(|it| (it, None)));
    if let Some((impure, doubt)) = found.min_by_key(|(it, doubt)| (doubt.is_some(), it.node)) {
        report.add(impure).doubt(doubt);
    }
}

fn side_effects(block: &Analysis<'_>) -> Vec<(Impure, Option<Doubt>)> {
    // The compiler keeps a block that stores where the program may look.
    let is_anchored = block.slots().any(|(index, slot)| {
        let place = block.asm.operands[index].value.lives_at.as_ref();
        slot.is_output
            && slot.is_memory()
            && !place.is_some_and(|it| matches!(it.base, Base::Local(_)))
    });
    let effects: Vec<_> =
        block.leaving().filter_map(|(node, it)| Some((node, it.side_effect?))).collect();
    let judged = effects.iter().take(256).filter_map(|&(node, effect)| {
        let (deed, doubt) = match effect {
            SideEffect::Varies => ("gives a new result each time", None),
            SideEffect::SystemCall => ("makes a system call", None),
            SideEffect::ChangesState => {
                // What is set twice from a register is most likely put back.
                let own = &block.code[node];
                let mut twins = effects
                    .iter()
                    .filter(|it| it.1 == effect && block.code[it.0].mnemonic == own.mnemonic);
                let is_undone = own.effects.writes.is_empty() && twins.nth(1).is_some();
                (
                    "has a side effect",
                    Doubt::RestoredLater.when(is_undone).or(Doubt::OtherwiseKept
                        .when(is_anchored && own.effects.memory.iter().any(|it| it.writes))),
                )
            }
            SideEffect::ReadsEnvironment => {
                ("reads state that may change", Some(Doubt::StableState))
            }
            _ => return None,
        };
        Some((Impure { node, deed }, doubt))
    });
    judged.collect()
}

/// A store that only `"memory"` declares does not keep a block whose outputs go unused.
fn unseen_store(block: &Analysis<'_>) -> Option<Impure> {
    let is_dead =
        block.slots().all(|(_, slot)| !slot.is_output || slot.discarded && !slot.is_memory());
    let store = block
        .facts
        .memory_uses
        .iter()
        .find(|it| it.access.writes && !block.facts.is_on_stack(&it.pointer))?;
    (is_dead && block.declared.clobbers_memory)
        .then_some(Impure { node: store.node, deed: "writes memory and no output is used" })
}
