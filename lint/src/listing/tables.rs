//! The control flow that a block describes in data.
//!
//! Kernels and runtimes record pairs of code addresses in a section of their own: an instruction
//! and the handler for its faults, a no-op and the jump that may replace it, or some code and its
//! replacement for another CPU. The formats differ, so only the shape is used: two addresses make
//! a way from the first to the second, and a length for the second makes it a replacement.

use asmlens_targets::effects::{Destination, Flow};
use asmlens_targets::mc::Symbol;
use rustc_hash::FxHashMap;

use super::{Listing, StepKind};

/// A way on from a label, besides or instead of the next step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Detour {
    /// A handler may send control here, having written any output.
    Handler(Symbol),
    /// The code that starts here may be replaced by that at this step.
    Replacement(usize),
    /// A replacement ends here, and control resumes at this step.
    Resume(usize),
}

#[derive(Debug, Default)]
pub(super) struct Tables {
    /// The addresses in each run of data.
    tables: Vec<Vec<Symbol>>,
    open: Vec<Symbol>,
    /// The end of the stretch that starts at each label, from `end - start`.
    ends: FxHashMap<Symbol, Symbol>,
}

impl Tables {
    /// Notes a data item whose value mentions `symbols`.
    pub(super) fn add(&mut self, symbols: &[Symbol], is_in_table: bool) {
        match symbols {
            [address] if is_in_table => self.open.push(*address),
            _ => self.ends.extend(symbols.as_chunks().0.iter().map(|&[end, start]| (start, end))),
        }
    }

    pub(super) fn end_table(&mut self) {
        if self.open.len() > 1 {
            self.tables.push(self.open.clone());
        }
        self.open.clear();
    }

    pub(super) fn detours(mut self, listing: &Listing) -> FxHashMap<usize, Vec<Detour>> {
        self.end_table();
        let mut detours = FxHashMap::<usize, Vec<Detour>>::default();
        // Then a table is likelier to list the jump's destinations.
        let dispatches = |flow| matches!(flow, Flow::Jump(Destination::Indirect(_)));
        let has_dispatch = listing.steps.iter().any(|step| dispatches(step.effects.flow));
        let step = |symbol| {
            let at = *listing.labels.get(&symbol)?;
            (listing.steps[at].kind == StepKind::Place).then_some(at)
        };
        let end = |start| step(*self.ends.get(&start)?).filter(|&end| Some(end) > step(start));
        for table in &self.tables {
            let mut symbols = table.iter().copied();
            while let Some((site, from)) = symbols.find_map(|site| Some((site, step(site)?)))
                && let Some(other) = symbols.next()
            {
                if let (Some(to), Some(last)) = (step(other), end(other)) {
                    let next_label = || {
                        let mut later = listing.following(from).skip(1);
                        later.find(|&at| listing.steps[at].size == Some(0))
                    };
                    detours.entry(from).or_default().push(Detour::Replacement(to));
                    let resume = end(site).or_else(next_label).map(Detour::Resume);
                    detours.entry(last).or_default().extend(resume);
                } else if !has_dispatch {
                    detours.entry(from).or_default().push(Detour::Handler(other));
                }
            }
        }
        detours
    }
}
