//! The control flow that a block describes in data.
//!
//! Kernels and runtimes record pairs of code addresses in a section of their own: an instruction
//! and the handler for its faults, a no-op and the jump that may replace it, or some code and its
//! replacement for another CPU. The formats differ, so only the shape is used: two addresses make
//! an edge from the first to the second, and a length for the second makes it a replacement.

use asmlens_targets::effects::{Destination, Flow};
use asmlens_targets::mc::Symbol;
use rustc_hash::FxHashMap;

use super::{Code, NodeId, NodeKind};

/// An edge from a label that only a table shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TableEdge {
    /// A handler may send control here, having written any output.
    Handler(Symbol),
    /// The code that starts here may be replaced by that at this node.
    Replacement(NodeId),
    /// A replacement ends here, and control resumes at this node.
    Resume(NodeId),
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
}

impl Code {
    /// The edges that tables describe, by the node that they leave.
    #[doc(hidden)]
    pub fn table_edges(&self) -> FxHashMap<NodeId, Vec<TableEdge>> {
        let mut edges = FxHashMap::<NodeId, Vec<TableEdge>>::default();
        // Then a table is likelier to list the jump's destinations.
        let dispatches = |flow| matches!(flow, Flow::Jump(Destination::Indirect(_)));
        let has_dispatch = self.nodes.iter().any(|node| dispatches(node.effects.flow));
        let is_label = |id: &NodeId| matches!(self[*id].kind, NodeKind::Label(_));
        let node = |symbol| self.label(symbol).filter(is_label);
        let end =
            |start| node(*self.tables.ends.get(&start)?).filter(|&end| Some(end) > node(start));
        for table in &self.tables.tables {
            let mut symbols = table.iter().copied();
            while let Some((site, from)) = symbols.find_map(|site| Some((site, node(site)?)))
                && let Some(other) = symbols.next()
            {
                if let (Some(to), Some(last)) = (node(other), end(other)) {
                    edges.entry(from).or_default().push(TableEdge::Replacement(to));
                    let resume = end(site).or_else(|| self.following(from).skip(1).find(is_label));
                    edges.entry(last).or_default().extend(resume.map(TableEdge::Resume));
                } else if !has_dispatch {
                    edges.entry(from).or_default().push(TableEdge::Handler(other));
                }
            }
        }
        edges
    }
}
