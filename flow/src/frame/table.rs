//! The unwind table that `.cfi_*` directives describe, and the control flow within its frames.

use std::cell::Cell;

use asmlens_targets::effects::{Destination, Flow, SideEffect};
use asmlens_targets::mc::module_info::{FrameConvention, FrameRules, FrameState};
use asmlens_targets::mc::{Cfi, Context, Span, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Code, Node, NodeId, NodeKind, NodeMap};

/// How many registers' rules the rows may hold: so many, and so many more for each node.
const FREE_RULES: usize = 1_000_000;
const RULES_PER_NODE: usize = 8;

/// The rules in force at each instruction between a `.cfi_startproc` and its `.cfi_endproc`.
pub struct UnwindTable<'a> {
    pub code: &'a Code,
    pub convention: FrameConvention,
    pub rows: Vec<Row>,
    /// Where the rows, or the values that are held against them, grew too large.
    pub overflow: Cell<Option<Span>>,
    entries: NodeMap<Option<Entry>>,
    /// The instruction at each label inside a frame.
    labels: FxHashMap<Symbol, NodeId>,
    /// The first instruction of each frame, and those after one that we cannot see past.
    entrances: Vec<NodeId>,
    rules_left: usize,
}

/// An instruction, or data, in a frame.
#[derive(Clone, Copy)]
pub struct Entry {
    row: u32,
    pub exit: Exit,
    /// The next one in the frame.
    pub next: Option<NodeId>,
    /// Whether control goes on to that.
    pub(super) falls_through: bool,
    /// Whether it is the first of its frame.
    pub(super) is_first: bool,
}

/// How an instruction passes control on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Next,
    Branch,
    /// A jump, return or trap.
    Final,
    Call,
    /// It may never come back, as a system call or a breakpoint may not.
    MayStop,
    /// Nothing is known of what it does.
    Opaque,
}

/// The rules at some point of a frame.
pub struct Row {
    pub rules: FrameRules,
    /// The frame's `.cfi_startproc`.
    pub frame: NodeId,
    /// Whether these are the rules that a call sets up.
    pub(super) is_initial: bool,
    /// The directive that last set the frame address.
    pub cfa_span: Span,
    /// The directives since the row before that say where a register is saved.
    pub saves: Vec<(u32, Span)>,
}

impl<'a> UnwindTable<'a> {
    pub fn new(code: &'a Code, convention: FrameConvention) -> Self {
        let mut table = Self {
            code,
            convention,
            rows: Vec::new(),
            overflow: Cell::new(None),
            entries: NodeMap::new(code, None),
            labels: FxHashMap::default(),
            entrances: Vec::new(),
            rules_left: FREE_RULES + RULES_PER_NODE * code.nodes().len(),
        };
        for (id, node) in code.nodes() {
            if let NodeKind::Cfi(cfi) = &node.kind
                && let Cfi::Start { simple } = **cfi
                && table.overflow.get().is_none()
            {
                table.add_frame(id, simple);
            }
        }
        table
    }

    /// Panics unless `id` is an instruction or data in a frame.
    #[inline]
    pub fn entry(&self, id: NodeId) -> Entry {
        self.entries[id].expect("a node in a frame")
    }

    /// Each direct jump or call in a frame, with its [`target`](Self::target).
    pub(super) fn edges(&self, context: &Context) -> impl Iterator<Item = (NodeId, NodeId)> {
        let leaves = |&id: &NodeId| self.entries[id].is_some_and(|it| it.exit != Exit::Next);
        let sources = self.code.instructions().map(|(id, _)| id).filter(leaves);
        sources.filter_map(|id| Some((id, self.target(id, context)?)))
    }

    /// The row of an instruction, if that is in a frame.
    pub fn row_at(&self, id: NodeId) -> Option<&Row> {
        Some(&self.rows[self.entries[id]?.row as usize])
    }

    /// Whether the row of an instruction starts there.
    pub(crate) fn starts_row(&self, id: NodeId) -> bool {
        let before = self.code.preceding(id).find_map(|it| self.entries[it]);
        before.map(|it| it.row) != self.entries[id].map(|it| it.row)
    }

    #[inline]
    pub fn row(&self, id: NodeId) -> &Row {
        &self.rows[self.entry(id).row as usize]
    }

    /// The instruction that a direct jump or call leads to. Another frame counts only through a
    /// local label, as the cold part of a function does.
    fn target(&self, id: NodeId, context: &Context) -> Option<NodeId> {
        let Destination::Symbol(symbol, 0) = self.code[id].destination()? else { return None };
        let target = *self.labels.get(&symbol)?;
        let is_near = self.row(target).frame == self.row(id).frame;
        (is_near || context.is_temporary(symbol) && !self.row(target).is_initial).then_some(target)
    }

    /// The instructions that control may reach by a way that no edge shows, in order.
    pub(super) fn entrances(&self, context: &Context) -> Vec<NodeId> {
        let called = self.code.instructions().filter_map(|(_, node)| match node.effects.flow {
            Flow::Call(Destination::Symbol(symbol, _)) => Some(symbol),
            _ => None,
        });
        let taken: FxHashSet<Symbol> =
            called.chain(self.code.address_taken().iter().copied()).collect();
        let is_open = |symbol: Symbol| taken.contains(&symbol) || !context.is_temporary(symbol);
        let labelled = self.labels.iter().filter(|(symbol, _)| is_open(**symbol));
        let mut all: Vec<_> = labelled.map(|(_, id)| id).chain(&self.entrances).copied().collect();
        // Data may be a table, so it is followed only where code runs into it or a frame starts.
        all.retain(|&id| self.code[id].kind == NodeKind::Instruction || self.entry(id).is_first);
        all.sort_unstable();
        all
    }

    fn add_frame(&mut self, frame: NodeId, is_simple: bool) {
        let code = self.code;
        let mut state = FrameState::new(self.convention, is_simple);
        let (mut is_initial, mut cfa_span, mut saves) = (!is_simple, code[frame].span, Vec::new());
        let (mut last, mut row) = (None::<NodeId>, None);
        let (mut labels, mut is_restored) = (Vec::new(), false);
        for id in code.following(frame).skip(1) {
            let node = &code[id];
            match &node.kind {
                NodeKind::Label(symbol) | NodeKind::DataLabel(symbol) => labels.push(*symbol),
                NodeKind::Cfi(cfi) => {
                    let before = state.rules().clone();
                    // The kernel, not the code, lays out a signal's frame.
                    let ends = matches!(**cfi, Cfi::Start { .. } | Cfi::End | Cfi::SignalFrame);
                    if ends || state.apply(cfi).is_err() {
                        return;
                    }
                    if *state.rules() != before {
                        (row, is_initial) = (None, false);
                    }
                    if state.rules().cfa != before.cfa {
                        cfa_span = node.span;
                    }
                    if let Cfi::Offset(register, _) | Cfi::RelativeOffset(register, _) = **cfi {
                        saves.push((register, node.span));
                    }
                    is_restored |= **cfi == Cfi::RestoreState;
                    self.rules_left = self.rules_left.saturating_sub(before.registers.len());
                    if self.rules_left == 0 {
                        return self.overflow.set(Some(node.span));
                    }
                }
                _ if node.is_instruction() || node.is_data() => {
                    let row = *row.get_or_insert_with(|| {
                        let (rules, saves) = (state.rules().clone(), std::mem::take(&mut saves));
                        self.rows.push(Row { rules, frame, is_initial, cfa_span, saves });
                        self.rows.len() as u32 - 1
                    });
                    let is_labelled = !labels.is_empty();
                    self.labels.extend(labels.drain(..).map(|label| (label, id)));
                    self.add_entry(
                        last.replace(id),
                        id,
                        row,
                        is_labelled,
                        std::mem::take(&mut is_restored),
                    );
                }
                _ => {}
            }
        }
    }

    fn add_entry(
        &mut self,
        last: Option<NodeId>,
        id: NodeId,
        row: u32,
        is_labelled: bool,
        is_restored: bool,
    ) {
        let mut exit = exit_of(&self.code[id]);
        let mut is_entrance = true;
        if let Some(last) = last
            && let Some(before) = &mut self.entries[last]
        {
            let stops = match before.exit {
                // A compiler lets a path that it knows to be dead run into the next block.
                Exit::Next | Exit::Branch => is_restored && is_labelled,
                Exit::Final => self.code[last].effects.predicate.is_none(),
                Exit::Call | Exit::MayStop => before.row != row,
                Exit::Opaque => true,
            };
            (before.next, before.falls_through) = (Some(id), !stops);
            // A label here may as well be a dead block's.
            is_entrance = stops
                && before.exit != Exit::Final
                && (!is_labelled || before.exit == Exit::Opaque);
            // What follows a call may be its arguments, or a table after one that never returns.
            if before.exit == Exit::Call && self.code[id].kind == NodeKind::Encoded {
                exit = Exit::Opaque;
            }
        }
        self.entrances.extend(is_entrance.then_some(id));
        self.entries[id] =
            Some(Entry { row, exit, next: None, falls_through: false, is_first: last.is_none() });
    }
}

fn exit_of(node: &Node) -> Exit {
    match (node.effects.flow, node.effects.side_effect) {
        _ if node.is_data() => Exit::Opaque,
        (Flow::Next, Some(SideEffect::SystemCall | SideEffect::ChangesState)) => Exit::MayStop,
        (Flow::Next, _) => Exit::Next,
        (Flow::Call(Destination::Relative(_)) | Flow::Jump(Destination::Relative(_)), _) => {
            Exit::Opaque
        }
        (Flow::Branch(_), _) => Exit::Branch,
        (Flow::Call(_), _) => Exit::Call,
        _ => Exit::Final,
    }
}
