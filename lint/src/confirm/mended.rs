//! What the difference from a build with the fault mended shows.

use std::collections::{BTreeMap, BTreeSet};

use asmlens_flow::compiled::{Compiled, Need, Pointers, Reference, Storage};
use asmlens_flow::{NodeId, mask_of};
use asmlens_targets::effects::{Flow, SideEffect};

use super::statements::Site;
use super::{Examination, Fault, InBuild, Status};
use crate::Rule;
use crate::analysis::Analysis;

/// The most copies in one function whose memory accesses are compared.
const MAX_COPIES: usize = 16;

/// `found` is what the build showed by itself.
pub(super) fn compare(
    built: &Examination<'_>,
    mended: &Examination<'_>,
    fault: &Fault,
    block: &Analysis<'_>,
    found: InBuild,
) -> InBuild {
    let involved = [built, mended].into_iter().flat_map(|it| it.functions_involved(fault));
    let involved: BTreeSet<&str> = involved.collect();
    let differing = involved
        .iter()
        .find(|name| built.fingerprint(name).is_none_or(|it| Some(it) != mended.fingerprint(name)));
    let Some(differing) = differing else {
        return match found.status {
            Status::Live => InBuild::unknown(format!(
                "{}, and yet the fix does not change the code",
                found.reason
            )),
            _ if involved.is_empty() => InBuild::latent("this build has no copy of the block"),
            _ => InBuild::latent("the compiler gives the same code with the fix"),
        };
    };
    if !fault.is_about_memory(Some(block)) && fault.rule != Rule::MissingVolatile {
        return found;
    }
    let before = built.sure_copies(fault);
    let proof = mended.sure_copies(fault).into_iter().find_map(|(name, after)| {
        let pair = Pair {
            built,
            mended,
            fault,
            name,
            before: before.get(name).map_or(&[], Vec::as_slice),
            after: &after,
        };
        match fault.rule {
            Rule::MissingVolatile => pair.lost_copy(block),
            _ if pair.before.is_empty() && fault.may_vanish() => pair.lost_copy(block),
            _ => pair
                .compare_accesses(Accesses::lost)
                .or_else(|| pair.compare_accesses(Accesses::overtaken)),
        }
    });
    let why =
        || format!("the fix changes `{differing}`, but in no way that shows it to be wrong now");
    proof.unwrap_or_else(|| InBuild::unknown(why()))
}

impl Examination<'_> {
    /// The functions that may have a copy, and their callers.
    fn functions_involved(&self, fault: &Fault) -> BTreeSet<&str> {
        let (statement, own) = (&self.statements[fault.statement], self.copies.of(fault.statement));
        let has_twins = !statement.is_unused && (own.is_empty() || fault.asm.function.is_inline);
        let sites = own.iter().map(|it| it.0).chain(self.copies.shared(statement.group, has_twins));
        let mut by_output = BTreeMap::<usize, Vec<usize>>::new();
        sites.for_each(|site| {
            by_output.entry(site.output).or_default().extend(self.function_at(site))
        });
        let mut names = BTreeSet::new();
        while let Some((output, functions)) = by_output.pop_first() {
            let output = &self.outputs[output];
            let all = output
                .with_callers(functions)
                .into_iter()
                .map(|it| output.functions[it].name.as_str());
            // The codegen units of a crate are optimised together.
            for name in all.filter(|&it| names.insert(it)) {
                for (index, other) in
                    self.outputs.iter().enumerate().filter(|it| !it.1.users_of(name).is_empty())
                {
                    by_output.entry(index).or_default().extend(other.users_of(name));
                }
            }
        }
        names
    }

    /// The fingerprints of the functions with this name; `None` if there is none, or one has none.
    fn fingerprint(&self, name: &str) -> Option<Vec<u64>> {
        let mut known = self.fingerprints.borrow_mut();
        let all = self.outputs.iter().enumerate().filter_map(|(index, output)| {
            let function = output.function_named(name)?;
            Some(*known.entry((index, function)).or_insert_with(|| output.fingerprint(function)))
        });
        let mut all: Vec<u64> = all.collect::<Option<_>>()?;
        all.sort_unstable();
        (!all.is_empty()).then_some(all)
    }

    /// By the name of their function.
    fn sure_copies(&self, fault: &Fault) -> BTreeMap<&str, Vec<Site>> {
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for &(site, _) in self.copies.of(fault.statement).iter().filter(|it| it.1) {
            let name = self
                .function_at(site)
                .map(|it| self.outputs[site.output].functions[it].name.as_str());
            name.into_iter().for_each(|name| found.entry(name).or_default().push(site));
        }
        found
    }
}

/// One function in both builds, with the copies that it surely has.
struct Pair<'a> {
    built: &'a Examination<'a>,
    mended: &'a Examination<'a>,
    fault: &'a Fault,
    name: &'a str,
    before: &'a [Site],
    after: &'a [Site],
}

impl<'a> Pair<'a> {
    /// Shows that a copy was deleted, merged with another, or taken out of a loop.
    fn lost_copy(&self, block: &Analysis<'_>) -> Option<InBuild> {
        let found = self
            .built
            .outputs
            .iter()
            .enumerate()
            .find_map(|(index, it)| Some((index, it, it.function_named(self.name)?)));
        let (index, output, function) = found?;
        let (other, other_function) =
            (&self.mended.outputs[self.after[0].output], self.mended.function_at(self.after[0])?);
        // A twin's copy may be standing in for one of ours.
        let alike = |examination: &Examination<'_>, output: usize, function: usize| {
            let all =
                examination.copies.shared(examination.statements[self.fault.statement].group, true);
            all.filter(|&it| it.output == output && examination.function_at(it) == Some(function))
                .collect::<Vec<_>>()
        };
        let (before, after) = (
            alike(self.built, index, function),
            alike(self.mended, self.after[0].output, other_function),
        );
        let is_in_loop = |output: &Compiled, site: &Site| {
            output.regions[site.region]
                .bounds
                .is_some_and(|(start, _)| output.reachable(start, true).contains(&start))
        };
        let (shape, other_shape) = (shape(output, function), shape(other, other_function));
        // The copy may have moved to a callee, or have been duplicated along with a branch.
        let has_same_calls = shape.1.iter().all(|it| other_shape.1.contains(it));
        let only_varies = block.effects().all(|it| {
            it.side_effect.is_none_or(|it| it == SideEffect::Varies)
                && it.memory.iter().all(|it| !it.writes)
        });
        let is_sequence = || {
            let start = |site: &Site| other.regions[site.region].bounds.map(|it| it.0);
            let mut starts = after.iter().filter_map(start).take(MAX_COPIES);
            starts.any(|first| {
                let later = other.reachable(first, true);
                after
                    .iter()
                    .filter_map(start)
                    .filter(|it| *it != first && later.contains(it))
                    .count()
                    >= before.len()
            })
        };
        let (reason, part) = match before.len() {
            _ if !has_same_calls => return None,
            0 if !only_varies
                || self.after.iter().take(MAX_COPIES).any(|it| self.uses_result(block, *it)) =>
            {
                ("the block was deleted", "is missing; with the fix, it is there".into())
            }
            0 => return None,
            count
                if count < after.len()
                    && self.before.len() < self.after.len()
                    && shape.0 == other_shape.0
                    && is_sequence() =>
            {
                (
                    "copies of the block were merged or deleted",
                    format!("is there {}; with the fix, {}", times(count), times(after.len())),
                )
            }
            _ if !before.iter().take(MAX_COPIES).any(|it| is_in_loop(output, it))
                && before.len() <= MAX_COPIES
                && self.after.iter().take(MAX_COPIES).any(|it| is_in_loop(other, it))
                && output
                    .nodes_of(function)
                    .any(|id| output.graph.successors(id).any(|to| to <= id)) =>
            {
                (
                    "the block was moved out of a loop",
                    "runs once; with the fix, in each turn of the loop".into(),
                )
            }
            _ => return None,
        };
        let own = other.instructions_in(self.after[0].region)?;
        let matters = |id: &&NodeId| {
            other.code[**id].effects.side_effect.is_some()
                || other.code[**id].effects.memory.iter().any(|it| it.writes)
        };
        let lines = vec![(other.text(*own.iter().find(matters).or(own.first())?), part)];
        Some(InBuild::live(reason.into(), output, output.nodes_of(function).next()?, lines))
    }

    /// Whether the mended build uses what a copy writes.
    fn uses_result(&self, block: &Analysis<'_>, site: Site) -> bool {
        let output = &self.mended.outputs[site.output];
        let own = output.instructions_in(site.region).into_iter().flatten().take(MAX_COPIES);
        own.flat_map(|id| &output.code[id].effects.writes).any(|write| {
            let place = (Storage::Register(write.slice.reg), mask_of(write.slice));
            matches!(
                self.mended.need((self.fault, block), site, place, None),
                Need::Needed { is_returned: false, .. }
            )
        })
    }

    /// The first proof that `test` gives for an access of a copy, which it gets by its index.
    fn compare_accesses(
        &self,
        test: fn(&Accesses<'a>, &Accesses<'a>, usize) -> Option<InBuild>,
    ) -> Option<InBuild> {
        (self.before.len() == self.after.len()).then_some(())?;
        self.before.iter().zip(self.after).take(MAX_COPIES).find_map(|(&before, &after)| {
            let (old, new) =
                (Accesses::new(self.built, before)?, Accesses::new(self.mended, after)?);
            (old.own.len() == new.own.len()).then_some(())?;
            (0..old.own.len())
                .filter(|&it| old.own[it].size.is_some())
                .find_map(|it| test(&old, &new, it))
        })
    }
}

fn times(count: usize) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

/// How many branches a function has outside asm, and what it calls or jumps to in other functions.
fn shape(output: &Compiled, function: usize) -> (usize, BTreeSet<String>) {
    let own = || output.nodes_of(function).filter(|&id| output.region_of(id).is_none());
    let is_branch = |id: &NodeId| matches!(output.code[*id].effects.flow, Flow::Branch(_));
    let callees =
        own().filter_map(|id| output.callee(id)).filter(|it| output.function_named(it).is_some());
    (own().filter(is_branch).count(), callees.collect())
}

/// The memory accesses in and around one copy.
struct Accesses<'a> {
    output: &'a Compiled,
    pointers: std::rc::Rc<Pointers>,
    bounds: (NodeId, NodeId),
    own: Vec<Reference>,
}

impl<'a> Accesses<'a> {
    fn new(examination: &'a Examination<'_>, site: Site) -> Option<Self> {
        let (output, pointers) = (&examination.outputs[site.output], examination.pointers(site)?);
        let mut own = pointers.first_pass(output, site.region);
        own.truncate(4 * MAX_COPIES);
        Some(Self { output, pointers, bounds: output.regions[site.region].bounds?, own })
    }

    /// Shows that a load after the copy, or a store before it, of the very bytes that it uses is gone.
    fn lost(&self, mended: &Self, index: usize) -> Option<InBuild> {
        let (was, is) = (&self.own[index], &mended.own[index]);
        let first =
            |side| mended.neighbours(is, side).iter().find(|it| it.overlaps(is)).map(|it| it.node);
        let gone = |side| {
            let (before, after) = (self.neighbours(was, side), mended.neighbours(is, side));
            let is_gone = before.len() < after.len() && !before.iter().any(|it| it.overlaps(was));
            first(side).filter(|_| is_gone).map(|it| mended.output.text(it))
        };
        let own = self.output.text(was.node);
        // What the compiler itself stores after the block, it may well load again.
        let is_replaced =
            || first(Side::StoresAfter).is_some_and(|it| Some(it) < first(Side::LoadsAfter));
        let (reason, lines) = if let Some(load) =
            gone(Side::LoadsAfter).filter(|_| is.writes && !is_replaced())
        {
            let lines = [
                (own, "the block stores"),
                (load, "is missing after it; with the fix, it is there"),
            ];
            ("what the block stores is not loaded afterwards: an older value is used", lines)
        } else {
            let store = gone(Side::StoresBefore).filter(|_| mended.reads_from_outside(index))?;
            let lines = [
                (store, "is missing before the block; with the fix, it is there"),
                (own, "the block loads"),
            ];
            ("a store that the block should see was dropped, or moved past it", lines)
        };
        Some(self.proof(index, reason, lines))
    }

    /// Shows that a store which belongs after the copy comes before it.
    fn overtaken(&self, mended: &Self, index: usize) -> Option<InBuild> {
        let (was, is) = (&self.own[index], &mended.own[index]);
        let stores = |side| self.neighbours(was, side);
        let early = *stores(Side::StoresBefore).iter().find(|it| it.overlaps(was))?;
        let late = mended.neighbours(is, Side::StoresAfter);
        let is_moved = mended.reads_from_outside(index)
            && late.iter().any(|it| it.overlaps(is))
            && stores(Side::StoresAfter).is_empty()
            && self.output.text(early.node) == mended.output.text(late[0].node);
        let lines = [
            (self.output.text(early.node), "with the fix, this comes after the block"),
            (self.output.text(was.node), "the block loads"),
        ];
        is_moved.then(|| self.proof(index, "a later store was moved ahead of the block", lines))
    }

    fn proof(&self, index: usize, reason: &str, lines: [(String, &str); 2]) -> InBuild {
        let lines = lines.map(|(text, part)| (text, part.into())).into();
        InBuild::live(reason.into(), self.output, self.own[index].node, lines)
    }

    /// Whether an access of the copy loads what the copy has not stored itself.
    fn reads_from_outside(&self, index: usize) -> bool {
        let access = &self.own[index];
        access.reads && !self.own[..index].iter().any(|it| it.writes && it.overlaps(access))
    }

    /// The compiler's accesses on one side of the copy that may overlap `access`, nearest first.
    fn neighbours(&self, access: &Reference, side: Side) -> Vec<Reference> {
        let ((start, end), is_after) = (self.bounds, side != Side::StoresBefore);
        let nodes = self.output.reachable(if is_after { end } else { start }, is_after);
        let stack = self.pointers.stack_pointer(start);
        let is_in_stack = |it: &Reference| stack.is_some_and(|top| it.at.minus(top).is_some());
        let may_overlap = |it: &&Reference| {
            let is_apart =
                it.size.is_some() && it.at.minus(access.at).is_some() && !it.overlaps(access);
            !is_apart && is_in_stack(it) == is_in_stack(access)
        };
        let own = nodes.into_iter().filter(|&id| self.output.region_of(id).is_none());
        let all = own.flat_map(|id| self.pointers.at(id)).filter(may_overlap);
        all.filter(|it| if side == Side::LoadsAfter { it.reads } else { it.writes })
            .copied()
            .collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    StoresBefore,
    LoadsAfter,
    StoresAfter,
}
