//! Function descriptors. Under PowerPC's ELFv1, a function's symbol labels data, whose first word
//! is the address of its code.

use asmlens_targets::mc::{Symbol, SymbolType};

use super::{Code, NodeId, NodeKind};

impl Code {
    /// If `id` labels a descriptor, the function's symbol and the label of its code.
    pub(super) fn descriptor(&self, id: NodeId) -> Option<(Symbol, NodeId)> {
        let NodeKind::DataLabel(symbol) = self[id].kind else { return None };
        let entry = self.label(*self.outline.tables.get(&id)?.first()?)?;
        let is_function = self.outline.symbol(symbol).kind == SymbolType::Function;
        (is_function && matches!(self[entry].kind, NodeKind::Label(_))).then_some((symbol, entry))
    }

    /// Moves each function's symbol from its descriptor to its code.
    pub(super) fn resolve_descriptors(&mut self) {
        let found =
            Vec::from_iter(self.outline.tables.keys().filter_map(|&it| self.descriptor(it)));
        for (symbol, entry) in found {
            self.nodes[entry.0 as usize].kind = NodeKind::Label(symbol);
            self.labels.insert(symbol, entry);
        }
    }
}
