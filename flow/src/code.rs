//! Assembly as a list of nodes: instructions with their effects, and what lies between them.

mod builder;
mod delay;
mod descriptors;
mod outline;
mod prologue;
mod tables;

use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use asmlens_targets::effects::{Destination, Effects, Flow, Unmatched};
use asmlens_targets::mc::{Cfi, Span, Symbol, Word};
use rustc_hash::FxHashMap;

pub use self::builder::CodeBuilder;
use self::outline::Outline;
use self::prologue::Prologues;
pub use self::tables::TableEdge;
use self::tables::Tables;

/// A node of some [`Code`]. Ids follow the order of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);

impl NodeId {
    /// The first node.
    pub const FIRST: Self = Self(0);

    /// How many nodes of the text lie from `earlier` to this one.
    pub(crate) fn distance_from(self, earlier: Self) -> usize {
        self.0.saturating_sub(earlier.0) as usize
    }
}

/// A value for each node of some [`Code`].
#[derive(Clone, Debug, Default)]
pub struct NodeMap<T>(Vec<T>);

impl<T: Clone> NodeMap<T> {
    /// A map in which every node of `code` has `value`.
    pub fn new(code: &Code, value: T) -> Self {
        Self(vec![value; code.nodes.len()])
    }
}

impl<T> Index<NodeId> for NodeMap<T> {
    type Output = T;

    fn index(&self, id: NodeId) -> &T {
        &self.0[id.0 as usize]
    }
}

impl<T> IndexMut<NodeId> for NodeMap<T> {
    fn index_mut(&mut self, id: NodeId) -> &mut T {
        &mut self.0[id.0 as usize]
    }
}

/// An instruction, or something between instructions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Node {
    /// What it is.
    pub kind: NodeKind,
    /// Where it was written.
    pub span: Span,
    /// An instruction's mnemonic.
    pub mnemonic: Word,
    /// What it does. Nodes that do the same share this.
    pub effects: Arc<Effects>,
    /// Its length in bytes, if that is certain.
    pub size: Option<u32>,
    /// What follows it in its section.
    pub next: Option<NodeId>,
}

/// What a [`Node`] is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum NodeKind {
    /// An instruction.
    Instruction,
    /// An instruction that was written as data.
    Encoded,
    /// Data, or an instruction without known effects. The text names it.
    Opaque(Box<str>),
    /// A label in a section of code.
    Label(Symbol),
    /// A label in any other section.
    DataLabel(Symbol),
    /// A `.cfi_*` directive.
    Cfi(Box<Cfi>),
    /// No-ops that align what follows.
    Padding,
    /// Where [`CodeBuilder::start`] was called.
    Start,
    /// The end of the section that [`CodeBuilder::start`] was called in.
    End,
}

impl Node {
    /// Whether it is an instruction with known effects.
    pub fn is_instruction(&self) -> bool {
        matches!(self.kind, NodeKind::Instruction | NodeKind::Encoded)
    }

    /// Whether control cannot be followed through it.
    pub fn is_data(&self) -> bool {
        matches!(self.kind, NodeKind::Opaque(_) | NodeKind::DataLabel(_))
    }

    /// Whether it is written as an instruction, and has no known effects.
    #[doc(hidden)]
    pub fn is_unknown_instruction(&self) -> bool {
        matches!(self.kind, NodeKind::Opaque(_)) && self.mnemonic != Word::default()
    }

    /// Where it jumps, branches or calls to.
    pub fn destination(&self) -> Option<Destination> {
        match self.effects.flow {
            Flow::Jump(to) | Flow::Branch(to) | Flow::Call(to) => Some(to),
            _ => None,
        }
    }

    /// The next node, if control can go on to it.
    pub fn fallthrough(&self) -> Option<NodeId> {
        let goes_on = matches!(self.effects.flow, Flow::Next | Flow::Branch(_) | Flow::Call(_));
        self.next.filter(|_| goes_on || self.effects.predicate.is_some())
    }
}

/// The nodes of a file or a block of assembly, in the order of the text.
#[derive(Debug, Default)]
pub struct Code {
    nodes: Vec<Node>,
    labels: FxHashMap<Symbol, NodeId>,
    address_taken: Vec<Symbol>,
    refusals: Vec<(Span, Unmatched)>,
    tables: Tables,
    outline: Outline,
}

impl Index<NodeId> for Code {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl Code {
    /// Every node.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> + ExactSizeIterator {
        self.nodes.iter().enumerate().map(|(index, node)| (NodeId(index as u32), node))
    }

    /// The instructions with known effects.
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
        self.nodes().filter(|(_, node)| node.is_instruction())
    }

    /// The nodes from `first` on, in its section.
    pub fn following(&self, first: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(first), |&id| self[id].next)
    }

    /// The nodes before `id` in the text, nearest first.
    pub fn preceding(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        (0..id.0).rev().map(NodeId)
    }

    /// The nodes in a stretch of the text.
    pub(crate) fn between(&self, nodes: Range<NodeId>) -> impl Iterator<Item = NodeId> + use<> {
        (nodes.start.0..nodes.end.0).map(NodeId)
    }

    /// The node of a label.
    pub fn label(&self, symbol: Symbol) -> Option<NodeId> {
        self.labels.get(&symbol).copied()
    }

    /// Every label.
    pub fn labels(&self) -> impl Iterator<Item = (NodeId, Symbol)> {
        self.nodes().filter_map(|(id, node)| match node.kind {
            NodeKind::Label(symbol) | NodeKind::DataLabel(symbol) => Some((id, symbol)),
            _ => None,
        })
    }

    /// The symbols whose addresses the program holds, other than to jump or call there directly.
    pub fn address_taken(&self) -> &[Symbol] {
        &self.address_taken
    }

    /// What the text says about its functions.
    #[doc(hidden)]
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// Where an indirect jump or call may lead, if `.reloc ., BFD_RELOC_NONE, target` says before it.
    pub fn destinations(&self, id: NodeId) -> &[Symbol] {
        self.outline.destinations.get(&id).map_or(&[], Vec::as_slice)
    }

    /// An id after those of all the nodes.
    pub(crate) fn end(&self) -> NodeId {
        NodeId(self.nodes.len() as u32)
    }

    /// The instructions that have no effects, and why.
    pub fn refusals(&self) -> &[(Span, Unmatched)] {
        &self.refusals
    }

    /// The node that `id` jumps, branches or calls to, if its text says and the node is here.
    pub fn target(&self, id: NodeId) -> Option<NodeId> {
        let (from, distance) = match self[id].destination()? {
            Destination::Symbol(symbol, offset) => (self.label(symbol)?, offset),
            Destination::Relative(distance) => (id, distance),
            _ => return None,
        };
        // An x86 jump has no size until layout, and none is shorter than this.
        let is_short_hop = from == id && distance == 2;
        self.at_distance(from, distance).or(self[id].next.filter(|_| is_short_hop))
    }

    /// The node that lies `distance` bytes from the start of `from`, if sizes tell.
    fn at_distance(&self, from: NodeId, distance: i64) -> Option<NodeId> {
        let (mut id, mut left) = (from, distance.unsigned_abs());
        while left > 0 {
            if distance < 0 {
                id = self.preceding(id).next().filter(|&before| self[before].next == Some(id))?;
            }
            left = left.checked_sub(self[id].size?.into())?;
            if distance > 0 {
                id = self[id].next?;
            }
        }
        Some(id)
    }
}
