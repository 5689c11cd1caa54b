//! Takes the functions of a text in order, and keeps their summaries.

use std::rc::Rc;

use asmlens_targets::convention::{CodeRules, Routine};
use asmlens_targets::effects::{Bank, Flow, Reg, TargetMachine};
use asmlens_targets::mc::{Context, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Function;
use super::facts::{AlignmentNeed, Declaration, Input};
use super::layout::{CodeLayout, Entry};
use super::state::State;
use super::walk::Walk;
use crate::frame::{CELLS, Cells, Layout, UnwindTable};
use crate::{Code, NodeId, NodeKind};

/// How many callees may be under way at once. Taking them in order leaves few.
const MAX_NESTING: usize = 24;

/// How many instructions may be followed: so many, and so many more for each node.
const FREE_STEPS: usize = 1_000_000;
pub(super) const STEPS_PER_NODE: usize = 32;

/// The functions of C, C++ and Rust's runtimes that never return, without leading underscores.
const NEVER_RETURN: &str = "abort exit Exit quick_exit thrd_exit pthread_exit longjmp siglongjmp \
    longjmp_chk assert_fail assert_rtn assert_func stack_chk_fail stack_chk_fail_local chk_fail \
    fortify_fail libc_fatal libc_start_main cxa_throw cxa_rethrow cxa_bad_cast cxa_bad_typeid \
    cxa_call_unexpected cxa_end_cleanup cxa_pure_virtual Unwind_Resume ZSt9terminatev \
    clang_call_terminate err errx verr verrx ExitProcess ExitThread";

pub(crate) fn never_returns(name: &str) -> bool {
    NEVER_RETURN.split_whitespace().any(|it| it == name.trim_start_matches('_'))
}

/// The words in a name that suggest as much.
const FATAL_WORDS: &[&str] = &[
    "abort",
    "bounds",
    "crash",
    "terminate",
    "assert",
    "die",
    "error",
    "exit",
    "fail",
    "fatal",
    "halt",
    "overflow",
    "panic",
    "throw",
    "trap",
    "unreachable",
];

/// What calling a function does, as far as its name and its declaration tell.
#[derive(Clone, Debug)]
pub(super) struct Callee {
    pub declaration: Declaration,
    pub routine: Option<Routine>,
    pub preserved: Cells,
    /// The cells that it may leave anything in, and those that may hold its result.
    pub scratch: Cells,
    pub results: Cells,
    /// Whether its name suggests that it never returns.
    pub seems_fatal: bool,
}

/// What calling a function does, from its own code.
#[derive(Debug, Default)]
pub(super) struct Summary {
    /// The state after it returns, in terms of its entry; `None` if it never does.
    pub exit: Option<State>,
    /// Whether it goes back in a way that could not be followed.
    pub is_opaque: bool,
    /// Whether it returns for its caller, and so is only a part of that.
    pub returns_for_caller: bool,
    pub inputs: Vec<Input>,
    pub alignment_needs: Vec<AlignmentNeed>,
    /// How far below its frame address it or a callee may write.
    pub reach: i32,
}

pub(super) struct Program<'a> {
    pub code: &'a Code,
    pub unwind: &'a UnwindTable<'a>,
    pub machine: &'a TargetMachine,
    pub context: &'a Context,
    pub rules: CodeRules,
    pub layout: Layout,
    pub on_entry: State,
    pub blocks: CodeLayout<'a>,
    /// The labels that some function passes with a frame in place.
    pub inner_labels: FxHashSet<NodeId>,
    /// The entries that another function jumps or runs into.
    pub tail_called: FxHashSet<NodeId>,
    /// How many functions have been followed into each block of another.
    pub sharers: FxHashMap<NodeId, usize>,
    pub steps_left: usize,
    declared: &'a dyn Fn(Option<Symbol>) -> Declaration,
    callees: FxHashMap<Option<Symbol>, Rc<Callee>>,
    /// What a call through a pointer does.
    pub unknown_callee: Rc<Callee>,
    /// The register through which each label is called, unless that is the stack.
    links: FxHashMap<NodeId, Option<usize>>,
    /// `None` while a function is under way.
    summaries: FxHashMap<NodeId, Option<Rc<Summary>>>,
    nesting: usize,
    functions: Vec<Function>,
}

impl<'a> Program<'a> {
    pub(super) fn new(
        unwind: &'a UnwindTable<'a>,
        machine: &'a TargetMachine,
        context: &'a Context,
        usual: Declaration,
        declared: &'a dyn Fn(Option<Symbol>) -> Declaration,
    ) -> Self {
        let (code, layout) = (unwind.code, Layout::new(machine));
        let calls = code.instructions().filter(|(_, it)| matches!(it.effects.flow, Flow::Call(_)));
        let links =
            calls.filter_map(|(id, node)| Some((code.target(id)?, layout.link_of(&node.effects))));
        Self {
            code,
            unwind,
            machine,
            context,
            rules: CodeRules::of(machine.target()),
            blocks: CodeLayout::new(code, context),
            inner_labels: FxHashSet::default(),
            tail_called: FxHashSet::default(),
            sharers: FxHashMap::default(),
            steps_left: FREE_STEPS + STEPS_PER_NODE * code.nodes().len(),
            declared,
            callees: FxHashMap::default(),
            unknown_callee: Rc::new(Callee::new("", usual, &layout)),
            links: links.collect(),
            on_entry: State::on_entry(&layout),
            layout,
            summaries: FxHashMap::default(),
            nesting: 0,
            functions: Vec::new(),
        }
    }

    pub(super) fn analyse(mut self) -> Vec<Function> {
        let has_start = self.code.nodes().next().is_some_and(|it| it.1.kind == NodeKind::Start);
        if has_start && self.callee(None).declaration.returns.is_some() {
            let entry = Entry { symbol: None, is_global: true, is_typed: true };
            self.blocks.entries.insert(NodeId::FIRST, entry);
        }
        for entry in self.callees_first() {
            self.summary(entry);
        }
        // A label that is reached with a frame in place belongs to the function that made it.
        self.functions.retain(|it| {
            let entry = self.blocks.entries.get(&it.entry);
            let is_own = entry.is_some_and(|it| it.is_typed && it.is_global) || it.facts.is_called;
            is_own || !self.inner_labels.contains(&it.entry)
        });
        for function in &mut self.functions {
            function.facts.is_tail_called = self.tail_called.contains(&function.entry);
        }
        self.functions.sort_by_key(|it| it.entry);
        self.functions
    }

    /// The entries, each after those that the text up to the next entry names.
    fn callees_first(&self) -> Vec<NodeId> {
        let entries = &self.blocks.entries;
        let mut pending: Vec<_> = entries.keys().rev().map(|&it| (it, false)).collect();
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some((entry, is_ready)) = pending.pop() {
            if is_ready {
                order.push(entry);
            } else if seen.insert(entry) {
                pending.push((entry, true));
                let extent = self.blocks.extent(entry);
                let nodes = self.code.following(entry).take_while(|it| extent.contains(it));
                let targets = nodes.filter_map(|it| self.code.target(it));
                pending.extend(targets.filter(|it| entries.contains_key(it)).map(|it| (it, false)));
            }
        }
        order
    }

    /// The summary of the code at `entry`, unless that is under way.
    pub(super) fn summary(&mut self, entry: NodeId) -> Option<Rc<Summary>> {
        if let Some(known) = self.summaries.get(&entry) {
            return known.clone();
        }
        if self.nesting >= MAX_NESTING {
            return None;
        }
        self.summaries.insert(entry, None);
        self.nesting += 1;
        let link = self.links.get(&entry).copied();
        let (mut function, summary) = Walk::new(self, entry, link).finish();
        self.nesting -= 1;
        function.facts.is_called = link.is_some();
        if !summary.returns_for_caller || summary.exit.is_some() || function.is_global {
            self.functions.push(function);
        }
        let summary = Rc::new(summary);
        self.summaries.insert(entry, Some(summary.clone()));
        Some(summary)
    }

    pub(super) fn callee(&mut self, symbol: Option<Symbol>) -> Rc<Callee> {
        let new = || {
            let declaration = (self.declared)(symbol);
            let spelled = || Some(self.context.name(symbol?).to_string());
            let name = declaration.name.clone().or_else(spelled).unwrap_or_default();
            Rc::new(Callee::new(&name, declaration, &self.layout))
        };
        self.callees.entry(symbol).or_insert_with(new).clone()
    }
}

impl Callee {
    fn new(name: &str, mut declaration: Declaration, layout: &Layout) -> Self {
        let bare = name.trim_start_matches('_');
        // On 32-bit Windows the stack probe also allocates, or scales its argument.
        let is_allocator = layout.word == 4 && bare == "chkstk";
        let routine = if is_allocator { Some(Routine::Irregular) } else { Routine::named(name) };
        if never_returns(name) {
            declaration.returns = declaration.returns.or(Some(false));
        }
        // Windows decorates the name of a function that pops its arguments with their size.
        let decorated = name.rsplit_once('@').and_then(|(_, size)| size.parse::<u16>().ok());
        if !name.starts_with('@') && layout.word == 4 {
            declaration.popped = declaration.popped.or(decorated.map(i32::from));
        }
        let (mut preserved, mut results) = (layout.precious, 0);
        if let Some(convention) = &declaration.convention {
            let passing = &convention.passing;
            preserved = layout.set_of(&convention.abi.preserved);
            let integers = match routine {
                Some(Routine::WideResult) => passing.integer_arguments,
                _ => passing.integer_results,
            };
            let first = passing.float_result.unwrap_or(Reg::new(Bank::Vector, 0));
            let floats = (0..passing.float_results)
                .map(|it| Reg::new(first.bank, first.number + it).low(128));
            results = integers
                .iter()
                .fold(layout.set_of(&Vec::from_iter(floats)), |all, it| all | 1 << it);
        }
        let clobbered = declaration.convention.as_ref().map(|it| layout.set_of(&it.abi.clobbered));
        let scratch =
            clobbered.unwrap_or(!(Cells::MAX << CELLS)) & !preserved & !(1 << layout.stack);
        let lower = name.to_ascii_lowercase();
        let seems_fatal =
            declaration.returns.is_none() && FATAL_WORDS.iter().any(|it| lower.contains(it));
        Self { declaration, routine, preserved, scratch, results: results & scratch, seems_fatal }
    }
}
