//! The instructions between each `.cfi_startproc` and `.cfi_endproc`, with the rules in force.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use asmlens_targets::effects::{Destination, Effects, Flow, Machine, SideEffect, TargetMachine};
use asmlens_targets::mc::module_info::{FrameConvention, FrameRules, FrameState};
use asmlens_targets::mc::{Cfi, Context, Data, SectionId, SectionKind, Span, Symbol};

use super::steps::{self, Formula, Step};

/// How many registers' rules the rows may hold: so many, and so many more for each instruction.
const FREE_RULES: usize = 1_000_000;
const RULES_PER_NODE: usize = 8;

/// Every frame of a file.
pub(crate) struct Frames {
    pub(crate) convention: FrameConvention,
    /// The bits in an integer register, which on x32 are more than a pointer's.
    pub(super) word: u16,
    pub(crate) nodes: Vec<Node>,
    pub(crate) rows: Vec<Row>,
    steps: Vec<Step>,
    /// The node at each label.
    labels: HashMap<Symbol, u32>,
    /// The labels whose addresses the program holds: in a jump table, or as a landing pad.
    taken: HashSet<Symbol>,
    /// Each subsection can have a frame open.
    open: HashMap<Stream, Open>,
    /// Data that may be instructions, with where each byte was written.
    bytes: Vec<(u8, Span)>,
    /// Where that data goes, and the width of the code there.
    bytes_at: (Stream, u8),
    count: u32,
    rules_kept: usize,
    /// Where the rows grew too large. No frame is followed from there on.
    pub(super) overflow: Option<Span>,
}

type Stream = (SectionId, u32);

/// One instruction.
pub(crate) struct Node {
    pub(crate) span: Span,
    /// The rules before it, as an index into the rows.
    pub(crate) row: u32,
    pub(crate) kind: Kind,
    /// Whether it may be skipped.
    pub(super) is_predicated: bool,
    /// Whether it starts a frame, or follows an instruction that we cannot see past.
    is_entrance: bool,
    /// Whether it was written as an instruction.
    is_code: bool,
    steps: Range<u32>,
    /// The node that it falls through to.
    pub(super) next: Option<u32>,
    target: Option<Symbol>,
}

/// How an instruction passes control on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    Branch,
    /// A jump, return or trap.
    Final,
    Call,
    /// It may never come back, as a system call or a breakpoint may not.
    Doubtful,
    /// Nothing is known of what it does.
    Opaque,
}

/// The rules at some point of a frame.
pub(crate) struct Row {
    pub(crate) rules: FrameRules,
    /// The frame's number.
    pub(crate) frame: u32,
    /// Whether these are the rules that a call sets up, at the frame's first instruction.
    pub(super) is_entry: bool,
    /// The directive that last set the frame address.
    pub(crate) cfa_span: Span,
    /// The directives since the row before that say where a register is saved.
    pub(crate) saves: Vec<(u32, Span)>,
}

struct Open {
    state: FrameState,
    frame: u32,
    /// The last node, and the row that it has, unless a directive has come since.
    last: Option<u32>,
    row: Option<u32>,
    is_entry: bool,
    cfa_span: Span,
    saves: Vec<(u32, Span)>,
    labels: Vec<Symbol>,
    is_restored: bool,
}

fn stream(context: &Context) -> Stream {
    (context.current_section(), context.current_subsection())
}

impl Frames {
    pub(super) fn new(convention: FrameConvention, word: u16) -> Self {
        Self {
            convention,
            word,
            nodes: Vec::new(),
            rows: Vec::new(),
            steps: Vec::new(),
            labels: HashMap::new(),
            taken: HashSet::new(),
            open: HashMap::new(),
            bytes: Vec::new(),
            bytes_at: ((SectionId::TEXT, 0), 0),
            count: 0,
            rules_kept: 0,
            overflow: None,
        }
    }

    pub(crate) fn row(&self, node: u32) -> &Row {
        &self.rows[self.nodes[node as usize].row as usize]
    }

    /// Whether a node only goes on to the next, without changing `register`.
    pub(crate) fn leaves_alone(&self, node: u32, register: u8) -> bool {
        let changes = |step: &Step| matches!(*step, Step::Set(to, _) if to == register);
        self.nodes[node as usize].kind == Kind::Plain && !self.steps(node).iter().any(changes)
    }

    /// What a node adds to `register`, if it is one piece of arithmetic.
    pub(crate) fn adjustment(&self, node: u32, register: u8) -> Option<i32> {
        match *self.steps(node) {
            [Step::Set(to, Formula::Offset(from, by))] if [to, from] == [register; 2] => Some(by),
            [Step::Set(_, Formula::Load(..))] => None,
            [Step::Set(to, _)] if to != register => Some(0),
            _ => None,
        }
    }

    pub(super) fn steps(&self, node: u32) -> &[Step] {
        let range = &self.nodes[node as usize].steps;
        &self.steps[range.start as usize..range.end as usize]
    }

    /// The node that a direct jump or call leads to. Another frame counts only through a local
    /// label, as the cold part of a function does.
    pub(super) fn target(&self, node: u32, context: &Context) -> Option<u32> {
        let symbol = self.nodes[node as usize].target?;
        let target = *self.labels.get(&symbol)?;
        let is_near = self.row(target).frame == self.row(node).frame;
        let is_function = self.row(target).is_entry && !is_near;
        (is_near || context.is_temporary(symbol) && !is_function).then_some(target)
    }

    /// The nodes that control may reach by a way that no edge shows, in order.
    pub(super) fn entrances(&self, context: &Context) -> Vec<u32> {
        let is_open = |symbol| self.taken.contains(symbol) || !context.is_temporary(*symbol);
        let labelled =
            self.labels.iter().filter(|(symbol, _)| is_open(symbol)).map(|(_, node)| *node);
        let others =
            (0..self.nodes.len() as u32).filter(|&node| self.nodes[node as usize].is_entrance);
        let mut all: Vec<_> =
            labelled.chain(others).filter(|&node| self.nodes[node as usize].is_code).collect();
        all.sort_unstable();
        all
    }

    /// Notes a use of a label other than as the target of a jump.
    pub(super) fn take_address(&mut self, context: &Context, symbol: Symbol) {
        if context.section(context.current_section()).kind() != SectionKind::Metadata {
            self.taken.insert(symbol);
        }
    }

    pub(super) fn label(&mut self, context: &Context, symbol: Symbol) {
        if let Some(open) = self.open.get_mut(&stream(context)) {
            open.labels.push(symbol);
        }
    }

    pub(super) fn directive(&mut self, context: &Context, cfi: &Cfi, span: Span) {
        if self.overflow.is_some()
            || self.rules_kept > FREE_RULES + self.nodes.len() * RULES_PER_NODE
        {
            self.overflow.get_or_insert(span);
            return self.open.clear();
        }
        let stream = stream(context);
        if let Cfi::Start { simple } = *cfi {
            self.count += 1;
            let open = Open {
                state: FrameState::new(self.convention, simple),
                frame: self.count,
                last: None,
                row: None,
                is_entry: !simple,
                cfa_span: span,
                saves: Vec::new(),
                labels: Vec::new(),
                is_restored: false,
            };
            self.open.insert(stream, open);
        }
        let Some(open) = self.open.get_mut(&stream) else { return };
        let before = open.state.rules().clone();
        // The kernel, not the code, lays out a signal's frame.
        if matches!(cfi, Cfi::End | Cfi::SignalFrame) || open.state.apply(cfi).is_err() {
            self.open.remove(&stream);
            return;
        }
        if *open.state.rules() != before {
            (open.row, open.is_entry) = (None, false);
        }
        if open.state.rules().cfa != before.cfa {
            open.cfa_span = span;
        }
        match *cfi {
            Cfi::Offset(register, _) | Cfi::RelativeOffset(register, _) => {
                open.saves.push((register, span));
            }
            Cfi::RestoreState => open.is_restored = true,
            _ => {}
        }
    }

    /// An instruction, with its effects if they are known.
    pub(super) fn instruction(&mut self, context: &Context, effects: Option<&Effects>, span: Span) {
        self.push(stream(context), effects, span, true);
    }

    /// Keeps a constant for decoding. False if `data` is anything else.
    pub(super) fn add_bytes(
        &mut self,
        machine: &TargetMachine,
        context: &Context,
        data: &Data<'_>,
        span: Span,
    ) -> bool {
        let at = (stream(context), context.mode().bits);
        let (Data::Integer { value, .. } | Data::Instruction { size: Some(_), value }) = data
        else {
            return false;
        };
        // Thumb's encodings are not in the order of their bytes.
        let follows = (self.bytes.is_empty() || self.bytes_at == at) && !context.mode().thumb;
        let is_in_frame = follows && self.open.contains_key(&at.0);
        let Some(value) = value.as_constant().filter(|_| is_in_frame) else { return false };
        self.bytes
            .extend(machine.bytes_of(data, value, context.mode()).into_iter().map(|it| (it, span)));
        self.bytes_at = at;
        true
    }

    pub(super) fn flush_bytes(&mut self, machine: &mut TargetMachine) {
        if self.bytes.is_empty() {
            return;
        }
        let (bytes, spans): (Vec<u8>, Vec<Span>) = self.bytes.drain(..).unzip();
        let (stream, bits) = self.bytes_at;
        let last = self.open.get(&stream).and_then(|open| open.last);
        // What follows a call may be its arguments, or a table after one that never returns.
        let is_code = last.is_none_or(|last| self.nodes[last as usize].kind != Kind::Call);
        let mut at = 0;
        while at < bytes.len() {
            let decoded = machine.decode(&bytes[at..], Some(bits)).ok().filter(|_| is_code);
            self.push(
                stream,
                decoded.as_ref().map(|it| &it.effects),
                spans[at],
                last.is_none() && at == 0,
            );
            at = decoded.map_or(bytes.len(), |decoded| at + decoded.length.max(1));
        }
    }

    pub(super) fn other_data(&mut self, context: &Context, data: &Data<'_>, span: Span) {
        if !matches!(data, Data::Align { .. } | Data::Nops(_)) {
            self.push(stream(context), None, span, false);
        }
    }

    /// Adds a node. Data may be a table, so it is followed only where code is seen to run into it.
    fn push(&mut self, stream: Stream, effects: Option<&Effects>, span: Span, is_code: bool) {
        let Some(open) = self.open.get_mut(&stream) else { return };
        let index = self.nodes.len() as u32;
        let row = *open.row.get_or_insert_with(|| {
            self.rules_kept += open.state.rules().registers.len();
            self.rows.push(Row {
                rules: open.state.rules().clone(),
                frame: open.frame,
                is_entry: open.is_entry,
                cfa_span: open.cfa_span,
                saves: std::mem::take(&mut open.saves),
            });
            self.rows.len() as u32 - 1
        });
        let is_labelled = !open.labels.is_empty();
        self.labels.extend(open.labels.drain(..).map(|label| (label, index)));
        // A compiler lets a path that it knows to be dead run into the next block.
        let is_other_block = std::mem::take(&mut open.is_restored) && is_labelled;
        let mut is_entrance = true;
        if let Some(last) = open.last.replace(index).map(|last| &mut self.nodes[last as usize]) {
            let stops = match last.kind {
                Kind::Plain | Kind::Branch => is_other_block,
                Kind::Final => !last.is_predicated,
                Kind::Call | Kind::Doubtful => last.row != row,
                Kind::Opaque => true,
            };
            last.next = (!stops).then_some(index);
            // A label here may as well be a dead block's.
            is_entrance =
                stops && last.kind != Kind::Final && (!is_labelled || last.kind == Kind::Opaque);
        }

        let start = self.steps.len() as u32;
        effects.inspect(|effects| steps::lower(effects, self.word, &mut self.steps));
        let (kind, target) = effects.map_or((Kind::Opaque, None), classify);
        self.nodes.push(Node {
            span,
            row,
            kind,
            is_predicated: effects.is_some_and(|effects| effects.predicate.is_some()),
            is_entrance,
            is_code,
            steps: start..self.steps.len() as u32,
            next: None,
            target,
        });
    }
}

fn classify(effects: &Effects) -> (Kind, Option<Symbol>) {
    let label = |destination| match destination {
        Destination::Symbol(symbol, 0) => Some(symbol),
        _ => None,
    };
    match (effects.flow, effects.side_effect) {
        (Flow::Next, Some(SideEffect::SystemCall | SideEffect::ChangesState)) => {
            (Kind::Doubtful, None)
        }
        (Flow::Next, _) => (Kind::Plain, None),
        (Flow::Call(Destination::Relative(_)) | Flow::Jump(Destination::Relative(_)), _) => {
            (Kind::Opaque, None)
        }
        (Flow::Branch(to), _) => (Kind::Branch, label(to)),
        (Flow::Jump(to), _) => (Kind::Final, label(to)),
        (Flow::Call(to), _) => (Kind::Call, label(to)),
        _ => (Kind::Final, None),
    }
}
