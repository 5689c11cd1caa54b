//! Whether compiled code needs the value that some place holds when an asm statement ends.
//!
//! The search follows the value forwards, into callees and back out to callers, until it is read or
//! replaced. A path that may not exist, or a read that may not matter, can only make it unsure.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use asmlens_targets::convention::{CallingConvention, Routine};
use asmlens_targets::effects::{Bank, Destination, Flags, Flow, Machine, Reg, When};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Compiled, Pointer, Pointers};
use crate::function::never_returns;
use crate::{ByteMask, NodeId, NodeKind, mask_of};

/// The most nodes that one question may visit.
const MAX_STEPS: usize = 500_000;

/// How many all the searches in one file may take, after which each gets only [`FEW_STEPS`].
const MAX_FILE_STEPS: usize = 20_000_000;
const FEW_STEPS: usize = 500;

/// The longest chain of calls that a value is followed into.
const MAX_DEPTH: usize = 16;

/// The most calls of a function whose arguments are looked at.
const MAX_CALLERS: usize = 8;

/// An instruction that reads more registers than this is saving them, whatever they hold.
const MAX_OPERANDS: usize = 6;

/// A place that holds a value.
#[derive(Clone, Copy)]
pub enum Storage<'a> {
    Register(Reg),
    Flags,
    /// The 64 bytes of the stack from this address.
    Stack(&'a Pointers, Pointer),
}

/// The answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// It is replaced or dropped on every path.
    Dead,
    /// Why it cannot be told, as a clause.
    Unsure(String),
    /// `used` reads it, or gives it back to a caller that may keep a value there. `set` put it there;
    /// without one, the caller did.
    Needed { set: Option<NodeId>, used: NodeId, is_returned: bool },
}

/// How far the text of a region shows what the compiler expects of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    /// It does what it declares.
    Honest,
    /// It is a copy of the block in question, and is judged by itself. The compiler may have put
    /// one of its inputs in the register that is asked about.
    Own {
        takes_input: bool,
    },
    Faulty,
}

/// One question.
pub struct Search<'a> {
    pub compiled: &'a Compiled,
    pub storage: Storage<'a>,
    /// That of the function and its callees.
    pub convention: &'a CallingConvention,
    /// Whether some function of the file follows another.
    pub has_other_conventions: bool,
    pub trust: &'a dyn Fn(usize) -> Trust,
    /// If the region only copies an argument into the place, the argument's register. A caller may
    /// have the same value in both.
    pub copied_argument: Option<Reg>,
}

/// A way that the value goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Path {
    node: NodeId,
    /// The bytes, or flags, that still hold it.
    mask: ByteMask,
    /// The function that a return leaves; `None` within a callee.
    function: Option<usize>,
    /// Why it may not go this way.
    doubt: Option<&'static str>,
}

/// What a walk finds, other than a sure use.
#[derive(Clone, Default)]
struct Walk {
    unsure: Option<String>,
    /// In a callee, what is left of the value at its returns.
    survives: ByteMask,
    /// Whether some path has replaced any of it.
    is_touched: bool,
    /// A return that owes it to callers which are not here. A use that is here says more.
    owed: Option<NodeId>,
    pending: VecDeque<Path>,
    returned: FxHashSet<(usize, ByteMask, bool)>,
}

type Lazy<'a, T> = LazyCell<T, Box<dyn Fn() -> T + 'a>>;

/// A sure use.
type Use = NodeId;

struct Searcher<'a> {
    search: &'a Search<'a>,
    /// The function that has the region.
    function: Option<usize>,
    /// What gave the place its value, if the function did.
    set: Lazy<'a, Option<NodeId>>,
    callees: FxHashMap<(NodeId, ByteMask), Walk>,
    steps: usize,
    depth: usize,
}

impl Search<'_> {
    /// Whether `mask` of the place is needed after `region`. Flags are numbered as they iterate.
    pub fn after(&self, region: usize, mask: ByteMask) -> Need {
        let compiled = self.compiled;
        let Some((start, end)) = compiled.regions[region].bounds else {
            return Need::Unsure("the assembler passes over a part of it".into());
        };
        let function = compiled.function_of(start);
        let callees = FxHashMap::default();
        let mut searcher = Searcher {
            search: self,
            function,
            set: LazyCell::new(Box::new(move || self.setter(start, mask))),
            callees,
            steps: 0,
            depth: 0,
        };
        let mut walk = Walk::default();
        let exits = compiled.code.between(start..end).flat_map(|id| compiled.graph.successors(id));
        let exits = exits.filter(|id| !(start..end).contains(id)).chain([end]);
        walk.pending.extend(exits.map(|node| Path { node, mask, function, doubt: None }));
        match searcher
            .run(&mut walk)
            .map_err(|it| (it, false))
            .and(walk.owed.map_or(Ok(()), |it| Err((it, true))))
        {
            Err((used, _))
                if searcher.set.is_none()
                    && compiled.function_of(used) == function
                    && !self.comes_from_caller() =>
            {
                Need::Unsure(format!("`{}` reads it, but nothing sets it", compiled.text(used)))
            }
            Err((used, is_returned)) => Need::Needed { set: *searcher.set, used, is_returned },
            Ok(()) => walk
                .unsure
                .filter(|_| self.may_hold_value(region, start, mask))
                .map_or(Need::Dead, Need::Unsure),
        }
    }

    /// Counts a step against the file's limit, and gives how many one search may take.
    fn spend_step(&self) -> usize {
        let spent = self.compiled.steps.fetch_add(1, Ordering::Relaxed);
        if spent < MAX_FILE_STEPS { MAX_STEPS } else { FEW_STEPS }
    }

    /// The nearest instruction before `start` that gives the place a value for the compiler.
    fn setter(&self, start: NodeId, mask: ByteMask) -> Option<NodeId> {
        let compiled = self.compiled;
        let (mut pending, mut seen) = (VecDeque::from([start]), FxHashSet::default());
        while let Some(id) = pending.pop_front().filter(|_| seen.len() < MAX_STEPS) {
            let is_trusted =
                || compiled.region_of(id).is_none_or(|it| (self.trust)(it) == Trust::Honest);
            let is_call = matches!(compiled.code[id].effects.flow, Flow::Call(_));
            if self.accesses(id).2 & mask != 0 && is_trusted() || is_call && self.is_result() {
                return Some(id);
            }
            let own = |it: &NodeId| compiled.function_of(*it) == compiled.function_of(start);
            pending
                .extend(compiled.graph.predecessors(id).filter(own).filter(|&it| seen.insert(it)));
        }
        None
    }

    /// Whether some path brings a value there. None does if each passes a call that destroys it.
    fn may_hold_value(&self, region: usize, start: NodeId, mask: ByteMask) -> bool {
        let compiled = self.compiled;
        if self.register().is_none()
            || self.preserved() != 0
            || self.is_special()
            || self.has_other_conventions
        {
            return true;
        }
        let (mut pending, mut seen) = (vec![start], FxHashSet::default());
        while let Some(id) = pending.pop() {
            let (node, Some(function)) = (&compiled.code[id], compiled.function_of(id)) else {
                return true;
            };
            let body = &compiled.functions[function];
            let is_call = matches!(node.effects.flow, Flow::Call(_));
            if self.accesses(id).2 & mask != 0 && compiled.region_of(id) != Some(region)
                || is_call && self.is_result()
                || body.is_damaged
                || node.is_data()
                || body.indirect_targets.contains(&id)
                || seen.len() > self.spend_step()
            {
                return true;
            }
            if is_call && compiled.region_of(id).is_none() && self.is_destroyed_by(id) {
                continue;
            }
            if id == body.nodes.start {
                if (body.is_exposed || body.is_address_taken) && self.comes_from_caller() {
                    return true;
                }
                // A caller may keep a value across a call of a function that it knows.
                let calls = body.calls.iter().chain(&body.possible_calls);
                if calls
                    .clone()
                    .any(|&it| self.may_hold_return_address() || compiled.region_of(it).is_some())
                {
                    return true;
                }
                pending.extend(
                    calls
                        .flat_map(|&it| compiled.graph.predecessors(it))
                        .filter(|&it| seen.insert(it)),
                );
            }
            pending.extend(compiled.graph.predecessors(id).filter(|&it| seen.insert(it)));
        }
        false
    }

    /// Whether a call is of a function that is not here, and that may change any scratch register.
    fn is_destroyed_by(&self, call: NodeId) -> bool {
        let name = self.compiled.callee(call).unwrap_or_default();
        self.compiled.destination(call).is_none()
            && !self.compiled.may_call_known_function(call)
            && Routine::named(&name).is_none()
            && !name.contains("tls")
            && !self.has_other_conventions
    }

    fn register(&self) -> Option<Reg> {
        match self.storage {
            Storage::Register(reg) => Some(reg),
            _ => None,
        }
    }

    /// What a node reads of the place, what it surely writes, and what it may.
    fn accesses(&self, id: NodeId) -> (Vec<ByteMask>, ByteMask, ByteMask) {
        let effects = &self.compiled.code[id].effects;
        let (mut reads, mut sure, mut any) = (Vec::new(), 0, 0);
        match self.storage {
            Storage::Register(reg) => {
                let own = effects.reads.iter().filter(|it| it.slice.reg == reg);
                reads.extend(own.map(|it| mask_of(it.slice)));
                for write in effects.writes.iter().filter(|it| it.slice.reg == reg) {
                    any |= mask_of(write.slice);
                    let is_sure = !matches!(write.when, When::Sometimes | When::Selected { .. });
                    sure |= if is_sure { mask_of(write.slice) } else { 0 };
                }
            }
            Storage::Flags => {
                let mask = |flags: Flags| flags.iter().fold(0, |all, (index, _)| all | 1 << index);
                reads.extend(effects.flags_read.iter().map(|(index, _)| 1 << index));
                (sure, any) = (
                    mask(effects.flags_written - effects.flags_maybe_kept),
                    mask(effects.flags_written),
                );
            }
            Storage::Stack(pointers, start) => {
                for it in pointers.at(id) {
                    let Some((offset, size)) = it.at.minus(start).zip(it.size) else { continue };
                    let bytes =
                        offset.clamp(0, 64)..offset.saturating_add(size.into()).clamp(0, 64);
                    let mask = bytes.fold(0, |all, byte| all | 1 << byte);
                    reads.extend(it.reads.then_some(mask));
                    any |= if it.writes { mask } else { 0 };
                }
                sure = any;
            }
        }
        (reads, if effects.predicate.is_some() { 0 } else { sure }, any)
    }

    /// The bytes that a callee must give back.
    fn preserved(&self) -> ByteMask {
        let slices =
            self.convention.abi.preserved.iter().filter(|it| Some(it.reg) == self.register());
        slices.fold(0, |all, it| all | mask_of(*it))
    }

    fn is_argument(&self) -> bool {
        let passing = &self.convention.passing;
        self.register().is_some_and(|reg| {
            let mut hidden = passing.hidden_arguments.iter().chain(passing.regparm_arguments);
            self.convention.abi.arguments.contains(&reg)
                || reg.bank == Bank::General && hidden.any(|&it| it == reg.number)
        })
    }

    fn is_result(&self) -> bool {
        let passing = &self.convention.passing;
        self.register().is_some_and(|reg| match passing.float_result {
            _ if reg.bank == Bank::General => passing.integer_results.contains(&reg.number),
            Some(first) if first.bank == reg.bank => {
                (first.number..first.number + passing.float_results).contains(&reg.number)
            }
            // Vectors, where they are not the floating-point registers.
            _ => self.convention.abi.arguments.contains(&reg) || reg.number < passing.float_results,
        })
    }

    /// Whether the convention does not say that the register is free at a call or a return.
    fn is_special(&self) -> bool {
        self.register().is_some_and(|reg| {
            let abi = &self.convention.abi;
            reg.bank == Bank::X87
                || !abi.clobbered.iter().chain(&abi.preserved).any(|it| it.reg == reg)
        })
    }

    fn may_hold_return_address(&self) -> bool {
        let link = self.compiled.machine.link_register();
        self.register().is_some_and(|reg| link.map_or(reg.bank == Bank::Special, |it| it == reg))
    }

    fn comes_from_caller(&self) -> bool {
        self.is_argument()
            || self.preserved() != 0
            || self.may_hold_return_address()
            || self.is_special()
    }
}

impl Walk {
    fn doubt(&mut self, why: impl FnOnce() -> String) {
        self.unsure.get_or_insert_with(why);
    }
}

impl Searcher<'_> {
    fn run(&mut self, walk: &mut Walk) -> Result<(), Use> {
        let mut seen = FxHashSet::default();
        while let Some(path) = walk.pending.pop_front() {
            self.steps += 1;
            let limit = self.search.spend_step();
            if self.steps > limit {
                walk.doubt(|| format!("the search passes the limit of {limit} steps"));
                break;
            }
            let is_settled = path.doubt.is_some() && walk.unsure.is_some();
            if !is_settled
                && seen.insert((path.node, path.mask, path.function, path.doubt.is_some()))
            {
                self.step(path, walk)?;
            }
        }
        Ok(())
    }

    /// Takes note of a use, which ends the search unless it is in doubt.
    fn used(&self, path: Path, walk: &mut Walk) -> Result<(), Use> {
        let Some(doubt) = path.doubt else { return Err(path.node) };
        walk.doubt(|| {
            format!("`{}` may need it, but {doubt}", self.search.compiled.text(path.node))
        });
        Ok(())
    }

    fn step(&mut self, mut path: Path, walk: &mut Walk) -> Result<(), Use> {
        let (search, compiled, id) = (self.search, self.search.compiled, path.node);
        let node = &compiled.code[id];
        let Some(body) = compiled.function_of(id).map(|it| &compiled.functions[it]) else {
            return Ok(());
        };
        if body.is_damaged || matches!(node.kind, NodeKind::Opaque(_)) {
            walk.doubt(|| match body.is_damaged {
                true => format!("a statement of `{}` cannot be read", body.name),
                false => format!("the effects of `{}` are not known", compiled.text(id)),
            });
            return Ok(());
        }
        let (reads, sure, written) = search.accesses(id);
        let trust = || compiled.region_of(id).map(search.trust);
        if reads.iter().any(|read| read & path.mask != 0) {
            return self.read(path, &reads, trust(), walk);
        }
        if written & path.mask != 0 {
            walk.is_touched = true;
            if trust() == Some(Trust::Faulty) {
                path.doubt = Some("another faulty block writes there first");
            } else {
                path.doubt = path.doubt.or((written != sure).then_some("it may be replaced first"));
                path.mask &= !sure;
            }
        }
        if path.mask == 0 {
            return Ok(());
        }
        let to = compiled.destination(id);
        match node.effects.flow {
            Flow::Call(_) if to.is_none_or(|to| !compiled.is_inner_call(id, to)) => {
                return self.call(path, to, walk);
            }
            Flow::Return => self.leave(path, false, walk)?,
            Flow::Switch => walk.doubt(|| format!("`{}` passes it on", compiled.text(id))),
            Flow::Jump(_)
                if let Some((_, cases)) = body.dispatch.as_ref().filter(|it| it.0 == id) =>
            {
                walk.pending.extend(cases.iter().map(|&node| Path { node, ..path }));
            }
            Flow::Jump(Destination::Relative(_) | Destination::Symbol(_, ..=-1 | 1..))
            | Flow::Branch(Destination::Relative(_) | Destination::Symbol(_, ..=-1 | 1..))
                if to.is_none() =>
            {
                walk.doubt(|| format!("it is not known where `{}` leads", compiled.text(id)));
            }
            Flow::Jump(destination) | Flow::Branch(destination) if to.is_none() => {
                let mut out = path;
                let is_named = matches!(destination, Destination::Symbol(..))
                    && compiled
                        .callee(id)
                        .is_none_or(|it| Routine::named(&it) != Some(Routine::Indirect));
                if !is_named && !body.indirect_targets.is_empty() {
                    out.doubt = Some("it is not known where an indirect jump leads");
                    walk.pending
                        .extend(body.indirect_targets.iter().map(|&node| Path { node, ..out }));
                }
                self.pass(out, walk)?;
                if search.may_hold_return_address() {
                    self.used(out, walk)?;
                }
                self.leave(out, true, walk)?;
            }
            _ => {}
        }
        walk.pending.extend(compiled.graph.successors(id).map(|node| Path { node, ..path }));
        Ok(())
    }

    fn read(
        &self,
        mut path: Path,
        reads: &[ByteMask],
        trust: Option<Trust>,
        walk: &mut Walk,
    ) -> Result<(), Use> {
        let (search, effects) = (self.search, &self.search.compiled.code[path.node].effects);
        let stack = search.compiled.machine.stack_pointer().reg;
        let is_address =
            effects.memory.iter().any(|it| it.address.base.map(|it| it.reg) == search.register());
        let is_saved = search.register().is_some()
            && !is_address
            && effects.memory.iter().any(|it| it.writes && !it.reads);
        if is_saved
            && trust.is_none()
            && search.preserved() & path.mask != 0
            && path.function.is_some()
            && self.set.is_none()
        {
            // A prologue that comes after the block saves it for the caller.
            return self.leave(path, true, walk);
        }
        let has_lowest = reads.iter().any(|read| read & read.wrapping_neg() & path.mask != 0);
        let is_moved = !effects.transfers.is_empty()
            && effects.flags_written.is_empty()
            && effects.writes.len() > 1;
        let is_conditional = effects
            .reads
            .iter()
            .any(|it| Some(it.slice.reg) == search.register() && it.when != When::Always);
        let doubt = match trust {
            Some(Trust::Faulty | Trust::Own { takes_input: false }) => {
                Some("that is in a faulty block")
            }
            Some(Trust::Honest) if is_saved || is_moved => Some("that asm may only be saving it"),
            _ if !has_lowest && search.register().is_some() => Some("it may ignore those bytes"),
            _ if effects.reads.len() > MAX_OPERANDS => Some("that reads a whole bank of registers"),
            _ if is_conditional => Some("it does not always read it"),
            _ if is_saved
                && effects.writes.iter().any(|it| it.slice.reg == stack)
                && !search.may_hold_return_address() =>
            {
                Some("a push may only be aligning the stack")
            }
            _ => None,
        };
        path.doubt = path.doubt.or(doubt);
        self.used(path, walk)
    }

    /// Gives the value to a callee that is not here.
    fn pass(&self, path: Path, walk: &mut Walk) -> Result<(), Use> {
        let search = self.search;
        if search.is_argument()
            || search.is_special()
            || search.has_other_conventions && search.register().is_some()
        {
            let doubt = Some("its arguments are not known");
            self.used(Path { doubt: path.doubt.or(doubt), ..path }, walk)?;
        }
        Ok(())
    }

    fn call(&mut self, mut path: Path, to: Option<NodeId>, walk: &mut Walk) -> Result<(), Use> {
        let (search, compiled, id) = (self.search, self.search.compiled, path.node);
        let name = compiled.callee(id).unwrap_or_default();
        let preserved = search.preserved() & path.mask;
        match (search.register(), to) {
            (None, _) if Routine::named(&name).is_none() => return Ok(()),
            (None, _) => {}
            (_, Some(_)) if preserved == path.mask && !search.is_argument() => {}
            (_, Some(entry)) => {
                let callee = match self.through(entry, path.mask) {
                    Ok(callee) => callee,
                    Err(node) => return self.used(Path { node, ..path }, walk),
                };
                walk.unsure = walk.unsure.take().or(callee.unsure);
                walk.is_touched |= callee.is_touched;
                path.mask = callee.survives | preserved;
                if callee.is_touched && preserved == 0 {
                    if search.is_result() {
                        return Ok(());
                    }
                    path.doubt = Some("a callee may replace it first");
                }
            }
            (_, None) => {
                self.pass(path, walk)?;
                if preserved != 0 {
                    path.mask = preserved;
                } else if !search.is_destroyed_by(id) && !search.is_result()
                    || Routine::named(&name).is_some()
                {
                    path.doubt = Some("a callee may replace it first");
                } else {
                    walk.is_touched = true;
                    return Ok(());
                }
            }
        }
        let body = compiled.function_of(id).map(|it| &compiled.functions[it]);
        if let Some(body) = body.filter(|it| it.has_landing_pads && preserved != 0) {
            let doubt = Some("only if an exception leads there");
            walk.pending.extend(body.indirect_targets.iter().map(|&node| Path {
                node,
                doubt,
                ..path
            }));
        }
        if path.mask != 0 && !never_returns(&name) {
            self.resume(id, path, walk);
        }
        Ok(())
    }

    /// Goes on after a call.
    fn resume(&self, call: NodeId, mut path: Path, walk: &mut Walk) {
        let compiled = self.search.compiled;
        let next = compiled.code.following(call).skip(1).take(64);
        let mut gap = next.take_while(|&it| !compiled.code[it].is_instruction());
        if gap.any(|it| compiled.graph.predecessors(it).nth(1).is_some()) {
            path.doubt = path.doubt.or(Some("a call before it may never return"));
        }
        walk.pending.extend(compiled.graph.successors(call).map(|node| Path { node, ..path }));
    }

    /// What becomes of the value in a callee.
    fn through(&mut self, entry: NodeId, mask: ByteMask) -> Result<Walk, Use> {
        if let Some(known) = self.callees.get(&(entry, mask)) {
            return Ok(known.clone());
        }
        let unsure = Some("it is passed down a deep or recursive chain of calls".into());
        let too_deep = Walk { unsure, ..Walk::default() };
        if self.depth == MAX_DEPTH {
            return Ok(too_deep);
        }
        self.callees.insert((entry, mask), too_deep);
        let mut walk = Walk::default();
        walk.pending.push_back(Path { node: entry, mask, function: None, doubt: None });
        self.depth += 1;
        let outcome = self.run(&mut walk);
        self.depth -= 1;
        self.callees.remove(&(entry, mask));
        outcome?;
        self.callees.insert((entry, mask), walk.clone());
        Ok(walk)
    }

    /// Follows the value back to the callers. If `is_kept_only`, just the bytes that callees preserve.
    fn leave(&self, mut path: Path, is_kept_only: bool, walk: &mut Walk) -> Result<(), Use> {
        let (search, compiled) = (self.search, self.search.compiled);
        if is_kept_only && !search.has_other_conventions {
            walk.is_touched |= path.mask & !search.preserved() != 0;
            path.mask &= search.preserved();
        }
        let Some(function) = path.function else {
            walk.survives |= path.mask;
            return Ok(());
        };
        if path.mask == 0 || search.register().is_none() {
            return Ok(());
        }
        let mut leaving = vec![function];
        while let Some(function) = leaving.pop() {
            if !walk.returned.insert((function, path.mask, path.doubt.is_some())) {
                continue;
            }
            let body = &compiled.functions[function];
            leaving.extend(&body.jumpers);
            let from = |call, doubt: Option<_>| Path {
                function: compiled.function_of(call),
                doubt: path.doubt.or(doubt),
                ..path
            };
            for (index, &call) in body.calls.iter().enumerate() {
                let is_direct = Some(function) == self.function && index < MAX_CALLERS;
                let may_be_same = search.copied_argument.is_some()
                    && self.set.is_none()
                    && search.copied_argument.zip(search.register()).is_some_and(
                        |(argument, reg)| {
                            let caller = compiled.function_of(call).filter(|_| is_direct);
                            !caller
                                .and_then(|it| Pointers::new(compiled, it))
                                .is_some_and(|it| it.are_unrelated(call, argument, reg))
                        },
                    );
                let is_first = path.function == self.function;
                let doubt =
                    (may_be_same && is_first).then_some("the block may be writing the same value");
                self.resume(call, from(call, doubt), walk);
            }
            let doubt = Some("it is not known where an indirect call leads");
            body.possible_calls.iter().for_each(|&it| self.resume(it, from(it, doubt), walk));
            if !body.is_exposed && !body.is_address_taken {
                continue;
            }
            let doubt = match () {
                () if search.has_other_conventions => {
                    Some("the function's convention is not known")
                }
                () if search.preserved() & path.mask != 0 && path.doubt.is_none() => {
                    walk.owed.get_or_insert(path.node);
                    continue;
                }
                () if search.preserved() & path.mask != 0 => path.doubt,
                () if search.is_result() => Some("the function's result is not known"),
                () if search.is_special() => Some("the convention does not say whose it is"),
                () => continue,
            };
            self.used(Path { doubt: path.doubt.or(doubt), ..path }, walk)?;
        }
        Ok(())
    }
}
