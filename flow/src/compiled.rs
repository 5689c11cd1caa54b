//! A compiler's output: its functions, and the inline asm in them.
//!
//! | Question | Module |
//! | --- | --- |
//! | Where is each asm statement? | `markers` |
//! | Is the value in this place needed later? | `need` |
//! | Which address does an instruction use? | `pointers` |
//! | Did two compiles give the same code? | `compare` |

mod compare;
mod markers;
mod need;
mod pointers;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;

use asmlens_targets::effects::{Destination, Flow, TargetMachine};
use asmlens_targets::mc::{Cfi, Context, Definition, Flavor, Span, Symbol, SymbolType};
use asmlens_targets::{Assembler, Triple};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::markers::SourceLine;
pub use self::need::{Need, Search, Storage, Trust};
pub use self::pointers::{Pointer, Pointers, Reference};
use crate::{Code, CodeBuilder, ControlFlowGraph, NodeId, NodeKind, NodeMap};

/// The most bytes of output that are read.
pub const MAX_BYTES: usize = 128 << 20;

/// The most instructions and labels. With their edges they take about 200 MB.
const MAX_NODES: usize = 1_500_000;

/// One copy of an asm statement.
#[derive(Debug)]
pub struct Region {
    /// What the compiler printed, with blanks condensed and without empty lines.
    pub text: String,
    /// Where the compiler says that it was written.
    pub line: Option<SourceLine>,
    /// The labels before and after it; `None` if the assembler passed over either.
    pub bounds: Option<(NodeId, NodeId)>,
}

/// A function, or the cold part of one.
#[derive(Debug)]
pub struct Body {
    pub name: String,
    nodes: Range<NodeId>,
    /// Whether code that is not here may call it.
    is_exposed: bool,
    is_address_taken: bool,
    /// Whether a statement in it could not be read.
    is_damaged: bool,
    has_landing_pads: bool,
    /// Whether an instruction of it takes the address of a function that is here.
    names_function: bool,
    /// The indirect calls in the functions that take its address.
    possible_calls: Vec<NodeId>,
    /// The labels that an indirect jump, or an exception, may lead to.
    indirect_targets: Vec<NodeId>,
    /// Its only indirect jump, if that goes by a table, and the labels in the table.
    dispatch: Option<(NodeId, Vec<NodeId>)>,
    /// The calls of it.
    calls: Vec<NodeId>,
    /// The other functions that jump into it.
    jumpers: Vec<usize>,
}

/// The output of one compile.
pub struct Compiled {
    pub code: Code,
    pub machine: TargetMachine,
    pub regions: Vec<Region>,
    pub functions: Vec<Body>,
    pub graph: ControlFlowGraph,
    /// Whether some statement could not be read.
    pub has_errors: bool,
    context: Context,
    by_symbol: FxHashMap<Symbol, usize>,
    by_name: FxHashMap<String, usize>,
    region_of: NodeMap<Option<u32>>,
    /// The temporary labels, whose numbers mean nothing.
    temporaries: FxHashMap<String, NodeId>,
    indirect_calls: Vec<NodeId>,
    /// The functions that name each symbol of another file.
    users: FxHashMap<String, Vec<usize>>,
    /// How many the searches have taken.
    steps: AtomicUsize,
}

impl Compiled {
    /// Reads what a compiler printed for `-S`. An error is a phrase.
    pub fn read(text: &[u8], target: &Triple, flavor: Option<Flavor>) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20));
        }
        let (text, mut regions) = markers::label_regions(text);
        let mut assembler = Assembler::new(target);
        flavor.into_iter().for_each(|flavor| assembler.set_flavor(flavor));
        let mut builder = CodeBuilder::with_machine(TargetMachine::new(target), MAX_NODES);
        assembler.feed("", text, &mut builder);
        assembler.finish();
        if assembler.has_given_up() {
            let last = assembler.diagnostics().last();
            return Err(last.map_or("it is no assembly".into(), ToString::to_string));
        }
        if builder.is_full() {
            return Err(format!("it has more than the limit of {MAX_NODES} instructions"));
        }
        let (code, machine) = builder.into_parts();
        let (context, diagnostics) = assembler.into_parts();

        let mut marks = vec![[None; 2]; regions.len()];
        let mut temporaries = FxHashMap::default();
        for (id, symbol) in code.labels() {
            let name = context.name(symbol).to_string();
            match markers::parse_label(&name).filter(|it| it.0 < marks.len()) {
                Some((index, side)) => marks[index][side] = Some(id),
                None if context.is_temporary(symbol) => _ = temporaries.insert(name, id),
                None => {}
            }
        }
        let mut region_of = NodeMap::new(&code, None);
        let mut last = None;
        for (index, (region, [start, end])) in regions.iter_mut().zip(marks).enumerate() {
            region.bounds =
                start.zip(end).filter(|&(start, end)| last < Some(start) && start < end);
            if let Some((start, end)) = region.bounds {
                code.between(start..end).for_each(|id| region_of[id] = Some(index as u32));
                last = Some(end);
            }
        }
        let (functions, graph, by_symbol, by_name, indirect_calls, users) = Default::default();
        let mut this = Self {
            steps: AtomicUsize::new(0),
            code,
            machine,
            regions,
            functions,
            graph,
            has_errors: diagnostics.iter().any(|it| it.is_error()),
            context,
            by_symbol,
            by_name,
            region_of,
            temporaries,
            indirect_calls,
            users,
        };
        this.find_functions();
        this.connect();
        this.find_dispatches();
        this.find_possible_calls();
        this.mark_damage(diagnostics.iter().filter(|it| it.is_error()).map(|it| it.span));
        Ok(this)
    }

    fn find_functions(&mut self) {
        // A function's symbol may name a descriptor in data, which its code follows.
        let mut described = None;
        for (id, node) in self.code.nodes().filter(|&(id, _)| self.region_of[id].is_none()) {
            let symbol = match node.kind {
                NodeKind::DataLabel(symbol) => {
                    let is_function =
                        self.code.outline().symbol(symbol).kind == SymbolType::Function;
                    described = is_function.then_some(symbol).or(described);
                    continue;
                }
                NodeKind::Label(symbol) => described.take().unwrap_or(symbol),
                NodeKind::Cfi(ref cfi) if matches!(**cfi, Cfi::Lsda { .. }) => {
                    self.functions.last_mut().into_iter().for_each(|it| it.has_landing_pads = true);
                    continue;
                }
                _ => continue,
            };
            let name = self.context.name(symbol).to_string();
            if self.context.is_temporary(symbol) || markers::parse_label(&name).is_some() {
                continue;
            }
            self.functions.last_mut().into_iter().for_each(|last| last.nodes.end = id);
            self.by_symbol.insert(symbol, self.functions.len());
            self.by_name.insert(stable_name(&name).into(), self.functions.len());
            self.functions.push(Body {
                name,
                nodes: id..self.code.end(),
                is_exposed: self.code.outline().symbol(symbol).is_global,
                is_address_taken: false,
                is_damaged: false,
                has_landing_pads: false,
                indirect_targets: Vec::new(),
                names_function: false,
                possible_calls: Vec::new(),
                dispatch: None,
                calls: Vec::new(),
                jumpers: Vec::new(),
            });
        }
    }

    /// Finds the edges within functions, and between them.
    fn connect(&mut self) {
        let mut taken: FxHashSet<Symbol> = self.code.address_taken().iter().copied().collect();
        for symbol in self.context.symbols() {
            if let Definition::Equated(value) = self.context.definition(symbol) {
                value.for_each_symbol(&mut |it| _ = taken.insert(it.symbol));
            }
        }
        let mut edges = Vec::new();
        for (id, node) in self.code.nodes() {
            let Some(own) = self.function_of(id) else { continue };
            let is_own = |next: &NodeId| self.functions[own].nodes.contains(next);
            edges.extend(node.fallthrough().filter(is_own).map(|next| (id, next)));
            let named = match node.destination() {
                Some(Destination::Symbol(symbol, _)) => Some(symbol),
                _ => self.code.outline().mentions.get(&id).copied(),
            };
            if let Some(symbol) = named.filter(|&it| self.code.label(it).is_none()) {
                let name = stable_name(&self.context.name(symbol).to_string()).into();
                self.users.entry(name).or_default().push(own);
            }
            let to = self.destination(id).and_then(|to| Some((to, self.function_of(to)?)));
            match (node.effects.flow, to) {
                (Flow::Call(Destination::Indirect(_) | Destination::Unknown), _) => {
                    self.indirect_calls.push(id)
                }
                (Flow::Call(_), Some((to, other))) if !self.is_inner_call(id, to) => {
                    self.functions[other].calls.push(id);
                }
                (_, Some((to, other))) => {
                    edges.push((id, to));
                    self.functions[other].jumpers.extend((other != own).then_some(own));
                }
                _ => {}
            }
        }
        // `asm goto` may name its labels only in a table.
        for (region, (_, end)) in self.regions.iter().filter_map(|it| Some((it, it.bounds?))) {
            let labels = words(&region.text).filter_map(|word| self.temporaries.get(word));
            let outside = labels.filter(|&&it| self.region_of[it].is_none());
            let in_code = outside.filter(|&&it| matches!(self.code[it].kind, NodeKind::Label(_)));
            edges.extend(in_code.map(|&label| (end, label)));
        }
        self.graph = edges.into_iter().collect();

        for (symbol, &index) in &self.by_symbol {
            self.functions[index].is_address_taken = taken.contains(symbol);
        }
        for (id, symbol) in self.code.labels().filter(|&(id, _)| self.region_of[id].is_none()) {
            let Some(own) = self.function_of(id) else { continue };
            let function = &mut self.functions[own];
            if !matches!(self.code[id].kind, NodeKind::Label(_)) {
                let name = self.context.name(symbol).to_string();
                function.has_landing_pads |= name.contains("LSDA") || name.contains("except_table");
            } else if taken.contains(&symbol) && self.context.is_temporary(symbol) {
                let mut emitted = self
                    .code
                    .following(id)
                    .take(64)
                    .map(|it| &self.code[it])
                    .filter(|it| it.is_instruction() || it.is_data());
                let is_data =
                    emitted.next().is_some_and(|it| it.is_data() && !it.is_unknown_instruction());
                function.indirect_targets.extend((!is_data).then_some(id));
            }
        }
        // A hot part's tables may list labels in its cold part.
        for index in 0..self.functions.len() {
            self.functions[index].jumpers.dedup();
            let name = &self.functions[index].name;
            let hot = name.rsplit_once(".cold").and_then(|(hot, _)| self.by_name.get(hot));
            if let Some(&hot) = hot {
                let targets = self.functions[index].indirect_targets.clone();
                self.functions[hot].indirect_targets.extend(targets);
                self.functions[index].jumpers.push(hot);
            }
        }
    }

    fn find_possible_calls(&mut self) {
        let outline = self.code.outline();
        let pools = outline
            .tables
            .iter()
            .filter(|it| !matches!(self.code[*it.0].kind, NodeKind::DataLabel(_)));
        let named =
            pools.flat_map(|(id, all)| all.iter().map(move |it| (id, it))).chain(&outline.mentions);
        let pairs =
            named.filter_map(|(&id, it)| Some((self.function_of(id)?, *self.by_symbol.get(it)?)));
        let mut budget = MAX_NODES;
        for (caller, callee) in BTreeSet::from_iter(pairs) {
            let (nodes, all) = (self.functions[caller].nodes.clone(), &self.indirect_calls);
            let calls = &all[all.partition_point(|&it| it < nodes.start)
                ..all.partition_point(|&it| it < nodes.end)];
            self.functions[caller].names_function = true;
            match budget.checked_sub(calls.len()) {
                Some(left) => {
                    budget = left;
                    self.functions[callee].possible_calls.extend(calls);
                }
                None => self.functions[callee].is_damaged = true,
            }
        }
    }

    fn find_dispatches(&mut self) {
        let tables = self.code.outline().tables.values().flatten();
        let listed: FxHashSet<NodeId> = tables.filter_map(|&it| self.code.label(it)).collect();
        for index in 0..self.functions.len() {
            let body = &self.functions[index];
            let is_indirect = |id: &NodeId| {
                matches!(
                    self.code[*id].effects.flow,
                    Flow::Jump(Destination::Indirect(_) | Destination::Unknown)
                )
            };
            let (cases, others): (Vec<_>, Vec<_>) =
                body.indirect_targets.iter().partition(|it| listed.contains(it));
            // If nothing else leads to a case, the jump must.
            let is_orphan = |&label: &NodeId| {
                let before = std::iter::successors(Some(label), |&it| {
                    self.graph
                        .predecessors(it)
                        .next()
                        .filter(|_| self.graph.predecessors(it).nth(1).is_none())
                });
                before.take(64).all(|it| {
                    !self.code[it].is_instruction()
                        && it != body.nodes.start
                        && self.graph.predecessors(it).nth(1).is_none()
                })
            };
            if !body.has_landing_pads
                && cases.iter().any(is_orphan)
                && !others.iter().any(is_orphan)
                && let [jump] = Vec::from_iter(self.nodes_of(index).filter(is_indirect))[..]
                && self.function_named(&format!("{}.cold", body.name)).is_none()
            {
                self.functions[index].dispatch = Some((jump, cases));
            }
        }
    }

    fn mark_damage(&mut self, errors: impl Iterator<Item = Span>) {
        let sources = self.context.sources();
        let offset = |span| sources.outermost(span).start;
        let starts =
            Vec::from_iter(self.functions.iter().map(|it| offset(self.code[it.nodes.start].span)));
        for error in errors {
            let index = starts.partition_point(|&start| start <= offset(error));
            self.functions
                .get_mut(index.wrapping_sub(1))
                .into_iter()
                .for_each(|it| it.is_damaged = true);
        }
    }

    /// Whether a call stays in its function, as one does that only fetches the program counter.
    fn is_inner_call(&self, call: NodeId, to: NodeId) -> bool {
        let own = self.function_of(call).filter(|&own| Some(own) == self.function_of(to));
        own.is_some_and(|own| {
            let before = self.code.between(self.functions[own].nodes.start..to);
            before.take(64).any(|id| self.code[id].is_instruction())
        })
    }

    /// Whether an indirect call may be of a function that is here. Some CPUs call every function
    /// through a register, and GCC may still count on what the callee leaves alone.
    fn may_call_known_function(&self, call: NodeId) -> bool {
        let caller = self.function_of(call).map(|it| &self.functions[it]);
        self.indirect_calls.binary_search(&call).is_ok()
            && caller.is_none_or(|it| it.names_function)
    }

    /// Where a jump or call leads, through any alias.
    fn destination(&self, id: NodeId) -> Option<NodeId> {
        if let Some(Destination::Symbol(mut symbol, 0)) = self.code[id].destination() {
            if let Definition::Equated(value) = self.context.definition(symbol) {
                symbol = value.as_symbol()?;
            }
            if let Some(&function) = self.by_symbol.get(&symbol) {
                return Some(self.functions[function].nodes.start);
            }
        }
        self.code.target(id)
    }

    /// The index of the function that has `id`.
    pub fn function_of(&self, id: NodeId) -> Option<usize> {
        self.functions.partition_point(|it| it.nodes.start <= id).checked_sub(1)
    }

    pub fn function_named(&self, name: &str) -> Option<usize> {
        self.by_name.get(stable_name(name)).copied()
    }

    /// The index of the region that has `id`.
    pub fn region_of(&self, id: NodeId) -> Option<usize> {
        self.region_of[id].map(|index| index as usize)
    }

    pub fn nodes_of(&self, function: usize) -> impl Iterator<Item = NodeId> + use<> {
        self.code.between(self.functions[function].nodes.clone())
    }

    /// The instructions of a region; `None` if it has no place, or a statement may be lost.
    pub fn instructions_in(&self, region: usize) -> Option<Vec<NodeId>> {
        let (start, end) = self.regions[region].bounds?;
        let nodes = self.code.between(start..end).filter(|&id| self.code[id].is_instruction());
        (!self.functions[self.function_of(start)?].is_damaged).then(|| nodes.collect())
    }

    /// The name that a call or jump gives its destination.
    pub fn callee(&self, id: NodeId) -> Option<String> {
        match self.code[id].destination()? {
            Destination::Symbol(symbol, _) => Some(self.context.name(symbol).to_string()),
            _ => None,
        }
    }

    /// The text of a node, with its blanks condensed.
    pub fn text(&self, id: NodeId) -> String {
        let text = String::from_utf8_lossy(self.context.sources().text(self.code[id].span));
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The nodes of its function that have a path from `from`, or else to it.
    pub fn reachable(&self, from: NodeId, is_forward: bool) -> Vec<NodeId> {
        let own = self.function_of(from).map_or(from..from, |it| self.functions[it].nodes.clone());
        let (mut found, mut seen, mut next) = (vec![from], FxHashSet::default(), 0);
        while let Some(&id) = found.get(next) {
            next += 1;
            let is_new = |it: &NodeId| own.contains(it) && seen.insert(*it);
            match is_forward {
                true => found.extend(self.graph.successors(id).filter(is_new)),
                false => found.extend(self.graph.predecessors(id).filter(is_new)),
            }
        }
        found.split_off(1)
    }
}

/// A name without the hash of its module, which ThinLTO adds.
fn stable_name(name: &str) -> &str {
    name.split_once(".llvm.").map_or(name, |it| it.0)
}

/// The names and numbers in a text.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_in_word(it)).filter(|word| !word.is_empty())
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "._$".contains(character)
}

/// `text` as [`Region::text`] has it.
pub fn condense(text: &str) -> String {
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
