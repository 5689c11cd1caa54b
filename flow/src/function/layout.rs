//! Where functions and basic blocks start, and where jump tables lead.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use asmlens_targets::effects::{Effects, Flow};
use asmlens_targets::mc::{Context, Definition, Symbol, SymbolType};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::frame::Held;
use crate::{Code, NodeId, NodeKind, NodeMap};

/// How far a search among labels and directives goes, so that no text makes it quadratic.
pub(super) const MAX_LOOKAHEAD: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub symbol: Option<Symbol>,
    pub is_global: bool,
    pub is_typed: bool,
}

pub(super) struct CodeLayout<'a> {
    code: &'a Code,
    /// The labels that are global, or typed as functions.
    pub entries: BTreeMap<NodeId, Entry>,
    pub is_leader: NodeMap<bool>,
    /// The labels in code that each table lists, by the label or instruction that it follows.
    pub tables: BTreeMap<NodeId, Vec<NodeId>>,
    /// The labels that any of them lists.
    pub listed: BTreeSet<NodeId>,
    /// The label in code, or the table of them, that each instruction names.
    pub named: NodeMap<Option<Held>>,
    /// The labels whose addresses are taken, and at which no code starts.
    data: FxHashSet<NodeId>,
}

impl<'a> CodeLayout<'a> {
    pub(super) fn new(code: &'a Code, context: &Context) -> Self {
        let mut layout = Self {
            code,
            entries: BTreeMap::new(),
            is_leader: NodeMap::new(code, false),
            tables: BTreeMap::new(),
            listed: BTreeSet::new(),
            named: NodeMap::new(code, None),
            data: FxHashSet::default(),
        };
        let outline = code.outline();
        // `.set` may export a local label under another name.
        let aliased =
            context.symbols().filter(|&it| outline.symbol(it).is_global).filter_map(|it| {
                match context.definition(it) {
                    Definition::Equated(value) => value.as_symbol(),
                    _ => None,
                }
            });
        let aliased: FxHashSet<Symbol> = aliased.collect();
        for (id, node) in code.nodes() {
            if let NodeKind::Label(symbol) = node.kind {
                let facts = outline.symbol(symbol);
                let is_typed =
                    matches!(facts.kind, SymbolType::Function | SymbolType::IndirectFunction);
                let is_global =
                    (facts.is_global || aliased.contains(&symbol)) && !context.is_temporary(symbol);
                if is_typed || is_global && facts.kind == SymbolType::None && layout.starts_code(id)
                {
                    layout.entries.insert(id, Entry { symbol: Some(symbol), is_global, is_typed });
                    layout.is_leader[id] = true;
                }
            }
            let listed = code.destinations(id).iter().filter_map(|&it| code.label(it));
            for target in code.target(id).into_iter().chain(listed) {
                layout.is_leader[target] = true;
            }
        }
        let mut is_code = FxHashMap::default();
        let mut starts_code =
            |layout: &Self, id| *is_code.entry(id).or_insert_with(|| layout.starts_code(id));
        // What is loaded from one of these may be a helper, with a convention of its own.
        let mut function_tables = FxHashSet::default();
        for (&anchor, symbols) in &outline.tables {
            let labels = symbols
                .iter()
                .filter_map(|&it| code.label(it).or_else(|| code.label(first_term(context, it)?)));
            let mut targets: Vec<_> = labels.filter(|&it| starts_code(&layout, it)).collect();
            targets.sort_unstable();
            targets.dedup();
            if targets.iter().any(|it| !layout.entries.contains_key(it)) {
                targets.iter().for_each(|&it| layout.is_leader[it] = true);
                layout.listed.extend(&targets);
                layout.tables.insert(anchor, targets);
            } else if !targets.is_empty() {
                function_tables.insert(anchor);
            }
        }
        for (&id, &symbol) in &outline.mentions {
            let Some(label) = code.label(symbol) else { continue };
            if let Some(table) = layout.table_at(label) {
                layout.named[id] = Some(Held::Near(table));
            } else if starts_code(&layout, label) {
                layout.named[id] = Some(Held::Label(label));
                layout.is_leader[label] = true;
            } else if function_tables.contains(&label) {
                layout.named[id] = Some(Held::Near(label));
            }
            if !starts_code(&layout, label) {
                layout.data.insert(label);
            }
        }
        layout
    }

    /// The first instruction or item of data at or after `id`.
    pub(super) fn first_emitted(&self, id: NodeId) -> Option<NodeId> {
        let mut nodes = self.code.following(id).take(MAX_LOOKAHEAD);
        nodes.find(|&it| self.code[it].is_instruction() || self.code[it].is_data())
    }

    /// Whether instructions follow a label. Numbers may decode as instructions by chance, and count
    /// only if they lead to a written one, or to a return.
    fn starts_code(&self, label: NodeId) -> bool {
        let mut has_numbers = false;
        for id in self.code.following(label).take(MAX_LOOKAHEAD) {
            let node = &self.code[id];
            match node.kind {
                NodeKind::Instruction => return true,
                NodeKind::Encoded if node.effects.flow == Flow::Return => return true,
                NodeKind::Encoded => has_numbers = true,
                NodeKind::Opaque(_) => return node.is_unknown_instruction(),
                NodeKind::DataLabel(_) => return false,
                NodeKind::Label(_) | NodeKind::Padding if has_numbers => return false,
                _ => {}
            }
            if self.code.outline().ends.contains_key(&id) {
                return false;
            }
        }
        false
    }

    pub(super) fn is_data(&self, label: NodeId) -> bool {
        self.data.contains(&label)
    }

    /// The table that starts at `id`, or after the labels that follow it.
    pub(super) fn table_at(&self, id: NodeId) -> Option<NodeId> {
        let is_marker = |&it: &NodeId| {
            it == id
                || matches!(
                    self.code[it].kind,
                    NodeKind::Label(_) | NodeKind::DataLabel(_) | NodeKind::Padding
                )
        };
        // Nothing but the next label marks the end of other data.
        let count = if matches!(self.code[id].kind, NodeKind::DataLabel(_)) { 1 } else { 4 };
        self.code
            .following(id)
            .take(count)
            .take_while(is_marker)
            .find(|it| self.tables.contains_key(it))
    }

    /// The nodes from the last entry at or before `id` to the next one.
    pub(super) fn extent(&self, id: NodeId) -> Range<NodeId> {
        let start = self.entries.range(..=id).next_back().map_or(NodeId::FIRST, |it| *it.0);
        let end = self.entries.range(id..).map(|it| *it.0).find(|&it| it != id);
        start..end.unwrap_or(self.code.end())
    }

    /// The last instruction at or before `id` that does something.
    pub(super) fn last_instruction(&self, id: NodeId) -> Option<NodeId> {
        let nodes = std::iter::once(id).chain(self.code.preceding(id)).take(MAX_LOOKAHEAD);
        let nodes = nodes.take_while(|it| !self.entries.contains_key(it));
        let mut instructions = nodes.filter(|&it| self.code[it].is_instruction());
        let last = instructions.next()?;
        let is_idle = |&it: &NodeId| *self.code[it].effects == Effects::default();
        Some(std::iter::once(last).chain(instructions).find(|it| !is_idle(it)).unwrap_or(last))
    }
}

/// The first symbol in the value of `symbol`. On Mach-O, tables name `.set entry, label - table`.
fn first_term(context: &Context, symbol: Symbol) -> Option<Symbol> {
    let Definition::Equated(value) = context.definition(symbol) else { return None };
    let mut first = None;
    value.for_each_symbol(&mut |it| _ = first.get_or_insert(it.symbol));
    first
}
