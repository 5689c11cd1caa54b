//! A side effect or a changing result, without `volatile` or under `pure`.

use asmlens_inline::block::{Base, Edit, Place, Promise};
use asmlens_targets::effects::SideEffect;

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::{Documentation, Rule, Safety, Severity};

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

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    if !block.is_pure() {
        return;
    }
    let deeds = side_effects(block).into_iter().chain(unseen_store(block));
    let Some((is_doubtful, step, deed)) = deeds.min() else { return };
    let mnemonic = block.step(step).mnemonic;
    let draft = match block.is_rust() {
        true => {
            Draft::new(Rule::MissingVolatile, format!("`{mnemonic}` {deed}, in spite of `pure`"))
                .labels(block.at(step, ""))
                .label(Place::Promise(Promise::Pure), "promised here")
                .repair("remove `pure`")
                .fix(Safety::Safe, [Edit::RemovePromise(Promise::Pure)])
        }
        false => Draft::new(
            Rule::MissingVolatile,
            format!("`{mnemonic}` {deed}, but the block is not `volatile`"),
        )
        .labels(block.at(step, ""))
        .label(Place::Statement, "taken to be a function of its inputs")
        .repair("add `volatile`")
        .fix(Safety::Safe, [Edit::AddPromise(Promise::Volatile)]),
    };
    let consequence =
        "The compiler may delete the block, merge two of them, or hoist one out of a loop.";
    drafts.push(draft.consequence(consequence).note_if(is_doubtful));
}

/// Whether each is in doubt, its step, and what it does.
fn side_effects(block: &Analysis<'_>) -> Vec<(bool, usize, &'static str)> {
    // The compiler keeps a block that stores where the program may look.
    let is_anchored = block.slots().any(|(index, slot)| {
        let place = block.asm.operands[index].value.lives_at.as_ref();
        slot.is_output
            && slot.is_memory()
            && !place.is_some_and(|it| matches!(it.base, Base::Local(_)))
    });
    let steps = block.listing.instructions().filter(|&(at, _)| block.facts.leaves(at));
    let effects: Vec<_> =
        steps.filter_map(|(at, step)| Some((at, step, step.effects.side_effect?))).collect();
    let judged = effects.iter().take(256).filter_map(|&(at, step, effect)| {
        Some(match effect {
            SideEffect::Varies => (false, at, "gives a new result each time"),
            SideEffect::SystemCall => (false, at, "makes a system call"),
            SideEffect::ChangesState => {
                // What is set twice from a register is most likely put back.
                let mut twins = effects
                    .iter()
                    .filter(|(_, other, it)| *it == effect && other.mnemonic == step.mnemonic);
                let is_undone = step.effects.writes.is_empty() && twins.nth(1).is_some();
                (is_undone || is_anchored, at, "has a side effect")
            }
            SideEffect::ReadsEnvironment => (true, at, "reads state that may change"),
            _ => return None,
        })
    });
    judged.collect()
}

/// A store that only `"memory"` declares does not keep a block whose outputs go unused.
fn unseen_store(block: &Analysis<'_>) -> Option<(bool, usize, &'static str)> {
    let is_dead =
        block.slots().all(|(_, slot)| !slot.is_output || slot.discarded && !slot.is_memory());
    let mut stores = block.facts.touches.iter().filter(|touch| touch.access.writes);
    let store = stores.find(|touch| !block.facts.is_on_stack(&touch.pointer))?;
    (is_dead && block.declared.clobbers_memory).then_some((
        false,
        store.step,
        "writes memory and no output is used",
    ))
}
