//! Whether compiled code needs the value that some place holds when an asm statement ends.
//!
//! The search follows the value forwards, into callees and back out to callers, until it is read or
//! replaced. A path that may not exist, or a read that may not matter, can only make it unsure.

use std::collections::VecDeque;

use asmlens_targets::convention::{CallingConvention, Routine};
use asmlens_targets::effects::{Bank, Destination, Flags, Flow, Machine, Reg, When};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Compiled, Pointer, Pointers};
use crate::function::never_returns;
use crate::{ByteMask, NodeId, NodeKind, mask_of};

/// The most nodes that one question may visit.
const MAX_STEPS: usize = 500_000;

/// The longest chain of calls that a value is followed into.
const MAX_DEPTH: usize = 16;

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
    /// It does not, but the compiler has put an input in the register that is asked about.
    TakesInput,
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
    pending: VecDeque<Path>,
    returned: FxHashSet<(usize, ByteMask, bool)>,
}

/// A sure use, and whether it is a return.
type Use = (NodeId, bool);

struct Searcher<'a> {
    search: &'a Search<'a>,
    /// What gave the place its value, if the function did.
    set: Option<NodeId>,
    /// Whether nothing reads the value between that and the region, so that it was set for later.
    is_set_for_later: bool,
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
            set: None,
            is_set_for_later: false,
            callees,
            steps: 0,
            depth: 0,
        };
        searcher.find_setter(start, mask);
        let mut walk = Walk::default();
        let exits = compiled.code.between(start..end).flat_map(|id| compiled.graph.successors(id));
        let exits = exits.filter(|id| !(start..end).contains(id)).chain([end]);
        walk.pending.extend(exits.map(|node| Path { node, mask, function, doubt: None }));
        match searcher.run(&mut walk) {
            Err((used, _))
                if searcher.set.is_none()
                    && compiled.function_of(used) == function
                    && !self.comes_from_caller() =>
            {
                Need::Unsure(format!("`{}` reads it, but nothing sets it", compiled.text(used)))
            }
            Err((used, is_returned)) => Need::Needed { set: searcher.set, used, is_returned },
            Ok(()) => walk.unsure.map_or(Need::Dead, Need::Unsure),
        }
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
    fn find_setter(&mut self, start: NodeId, mask: ByteMask) {
        let (search, compiled) = (self.search, self.search.compiled);
        let (mut pending, mut seen) = (VecDeque::from([start]), FxHashSet::default());
        let mut is_plain = true;
        while let Some(id) = pending.pop_front().filter(|_| seen.len() < MAX_STEPS) {
            let (reads, sure, written) = search.accesses(id);
            let effects = &compiled.code[id].effects;
            let is_call = matches!(effects.flow, Flow::Call(_));
            let is_trusted =
                compiled.region_of(id).is_none_or(|it| (search.trust)(it) == Trust::Honest);
            if written & mask != 0 && is_trusted || is_call && search.is_result() {
                self.set = Some(id);
                let is_only_result = effects.writes.len() == 1 && effects.flags_written.is_empty();
                self.is_set_for_later = is_plain
                    && is_only_result
                    && !is_call
                    && sure & mask & 1 != 0
                    && effects.side_effect.is_none()
                    && compiled.region_of(id).is_none();
                return;
            }
            is_plain &= reads.is_empty()
                && effects.flow == Flow::Next
                && !compiled.code[id].is_data()
                && (id == start || compiled.region_of(id).is_none())
                && compiled.graph.predecessors(id).nth(1).is_none();
            let own = |it: &NodeId| compiled.function_of(*it) == compiled.function_of(start);
            pending
                .extend(compiled.graph.predecessors(id).filter(own).filter(|&it| seen.insert(it)));
        }
    }

    fn run(&mut self, walk: &mut Walk) -> Result<(), Use> {
        let mut seen = FxHashSet::default();
        while let Some(path) = walk.pending.pop_front() {
            self.steps += 1;
            if self.steps > MAX_STEPS {
                walk.doubt(|| format!("the search passes the limit of {MAX_STEPS} steps"));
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
    fn used(&self, path: Path, is_returned: bool, walk: &mut Walk) -> Result<(), Use> {
        let Some(doubt) = path.doubt else { return Err((path.node, is_returned)) };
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
        let trust = compiled.region_of(id).map(search.trust);
        if reads.iter().any(|read| read & path.mask != 0) {
            return self.read(path, &reads, trust, walk);
        }
        if written & path.mask != 0 {
            walk.is_touched = true;
            if trust.is_some_and(|it| it != Trust::Honest) {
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
                    self.used(out, false, walk)?;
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
            && self.set.is_none()
            && search.preserved() & path.mask != 0
            && path.function.is_some()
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
            Some(Trust::Faulty) => Some("that is in a faulty block"),
            Some(Trust::Honest) if is_saved || is_moved => Some("that asm may only be saving it"),
            _ if !has_lowest && search.register().is_some() => Some("it may ignore those bytes"),
            _ if is_conditional => Some("it does not always read it"),
            _ if is_saved
                && effects.writes.iter().any(|it| it.slice.reg == stack)
                && !self.is_set_for_later
                && !search.may_hold_return_address() =>
            {
                Some("a push may only be aligning the stack")
            }
            _ => None,
        };
        path.doubt = path.doubt.or(doubt);
        self.used(path, false, walk)
    }

    /// Gives the value to a callee that is not here.
    fn pass(&self, path: Path, walk: &mut Walk) -> Result<(), Use> {
        let search = self.search;
        if search.is_argument()
            || search.is_special()
            || search.has_other_conventions && search.register().is_some()
        {
            let doubt = Some("its arguments are not known");
            self.used(Path { doubt: path.doubt.or(doubt), ..path }, false, walk)?;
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
                    Err((node, _)) => return self.used(Path { node, ..path }, false, walk),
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
                } else if Routine::named(&name).is_some()
                    || search.has_other_conventions
                    || name.contains("tls")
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
            body.calls.iter().for_each(|&call| self.resume(call, from(call, None), walk));
            if !body.is_exposed && !body.is_address_taken {
                continue;
            }
            let doubt = match () {
                () if search.has_other_conventions => {
                    Some("the function's convention is not known")
                }
                () if search.preserved() & path.mask != 0 => None,
                () if search.is_result() => Some("the function's result is not known"),
                () if search.is_special() => Some("the convention does not say whose it is"),
                () if body.is_address_taken => {
                    // Some CPUs call a known function through a register, and GCC counts on its body.
                    let doubt = Some("it is not known where an indirect call leads");
                    if walk.returned.insert((usize::MAX, path.mask, true)) {
                        compiled
                            .indirect_calls
                            .iter()
                            .for_each(|&it| self.resume(it, from(it, doubt), walk));
                    }
                    continue;
                }
                () => continue,
            };
            self.used(Path { doubt: path.doubt.or(doubt), ..path }, true, walk)?;
        }
        Ok(())
    }
}
