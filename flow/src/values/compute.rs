//! The values that a node reads, and the results of the operations that can be followed.

use asmlens_targets::effects::{Address, Bank, Flags, Operation, Place, Source, Transfer, When};
use smallvec::SmallVec;

use super::Root;
use super::execute::Executor;
use super::state::{SavedFlags, State, Value};
use super::taint::Taint;
use super::term::{Lane, Sum, constant, unknown};
use crate::NodeId;

/// What a node reads, taken together.
pub(super) struct Inputs {
    pub(super) node: NodeId,
    /// The address of each of its accesses to memory, and that address's taint.
    pub addresses: SmallVec<[(Sum, Taint); 1]>,
    /// The taint of a result that depends on all of it.
    pub taint: Taint,
    /// The parts of that which come from the flags, and from memory.
    pub flags: Taint,
    pub loaded: Taint,
    /// How many low bytes are defined in every register that it reads, unless all are.
    pub defined_bytes: Option<usize>,
}

const ZERO: Lane = Lane::constant(0);

impl Executor<'_> {
    pub(super) fn inputs(&mut self, state: &State, node: NodeId) -> Inputs {
        let effects = self.effects(node);
        let mut inputs = Inputs {
            node,
            addresses: SmallVec::new(),
            taint: Taint::NONE,
            flags: Taint::NONE,
            loaded: Taint::NONE,
            defined_bytes: None,
        };
        for access in &effects.reads {
            let Some(doubtful) = self.is_uncertain(state, access) else { continue };
            let mut taints = self.facts.read(state, access.slice).taint;
            // Which bits of a named source matter may depend on data, but then some do.
            let is_named = access.when == When::Sometimes
                && !access.implicit
                && access.slice.reg.bank == Bank::General;
            let doubtful = doubtful && (!is_named || taints.contains(&Taint::NONE));
            // What a mask clears has no part in the result, or in the flags.
            if let [Transfer { operation: Operation::And(left, Source::Constant(mask)), .. }] =
                effects.transfers[..]
                && left == access.slice.into()
            {
                let cleared =
                    taints.iter_mut().zip(mask.to_le_bytes()).filter(|(_, byte)| *byte == 0);
                cleared.for_each(|(taint, _)| *taint = Taint::NONE);
            }
            let Some(first) = taints.iter().position(|taint| taint.is_some()) else { continue };
            inputs.defined_bytes = Some(inputs.defined_bytes.unwrap_or(first).min(first));
            // Which lanes of a vector reach which is not followed.
            let is_partial =
                access.slice.reg.bank != Bank::General && taints.contains(&Taint::NONE);
            let worst = taints.into_iter().max().unwrap_or_default();
            let taint = self.facts.taints.computed(worst, node, doubtful || is_partial);
            inputs.taint = inputs.taint.max(taint);
        }
        let copies_flags = |it: &Transfer| it.operation == Operation::Copy(Place::Flags.into());
        if !effects.transfers.iter().any(copies_flags) {
            for (index, _) in effects.flags_read.iter() {
                let taint = self.facts.taints.computed(state.flags[index].taint, node, false);
                inputs.flags = inputs.flags.max(taint);
            }
        }
        for access in &effects.memory {
            let (sum, taint) = self.address(state, &access.address);
            if access.reads {
                let loaded = self.load(state, &sum, access.size.unwrap_or(1)).worst_taint();
                inputs.loaded = inputs.loaded.max(self.facts.taints.computed(loaded, node, false));
            }
            inputs.addresses.push((sum, self.facts.taints.computed(taint, node, false)));
        }
        inputs.taint = inputs.taint.max(inputs.flags).max(inputs.loaded);
        inputs
    }

    fn address(&mut self, state: &State, address: &Address) -> (Sum, Taint) {
        let mut sum = Sum::number(address.offset);
        let mut taint = Taint::NONE;
        for (slice, factor) in address.base.map(|base| (base, 1)).into_iter().chain(address.index) {
            let contents = self.facts.read(state, slice);
            sum.add(self.facts.terms.as_sum(&contents.lanes), factor.into());
            taint = taint.max(contents.worst_taint());
        }
        if let Some(symbol) = address.symbol {
            let word = self.facts.terms.root(Root::Symbol(symbol), self.word_size());
            sum.add(self.facts.terms.as_sum(&word), 1);
        }
        sum.vague |= address.inexact;
        (sum, taint)
    }

    fn load(&mut self, state: &State, address: &Sum, size: u32) -> Value {
        let mut contents = Value::new(unknown(size.min(64) as usize), Taint::NONE);
        if let Some((base, offset)) =
            (!state.stored.is_empty()).then(|| self.key(address)).flatten()
        {
            for (byte, (value, taint)) in
                contents.lanes.iter_mut().zip(&mut contents.taint).enumerate()
            {
                if let Some(&stored) = state.stored.get(&(base, offset.wrapping_add(byte as i64))) {
                    (*value, *taint) = stored;
                }
            }
        }
        self.in_memory_order(contents)
    }

    /// The width of a place in bytes.
    fn width(&self, node: NodeId, place: Place) -> usize {
        match place {
            Place::Register(slice) => usize::from(slice.bits.div_ceil(8)),
            Place::Memory(index) => {
                let access = self.effects(node).memory.get(usize::from(index));
                access.and_then(|access| access.size).unwrap_or(1).min(64) as usize
            }
            Place::Flags => self.word_size(),
        }
    }

    fn source(&mut self, state: &State, inputs: &Inputs, source: Source, width: usize) -> Value {
        let effects = self.effects(inputs.node);
        let contents = match source {
            Source::Constant(number) => Value::new(constant(number, width), Taint::NONE),
            Source::Place(Place::Register(slice)) => self.facts.read(state, slice),
            Source::Place(place @ Place::Memory(index)) => {
                let size = self.width(inputs.node, place);
                let access = effects.memory.get(usize::from(index)).map(|access| access.address);
                match (access, inputs.addresses.get(usize::from(index))) {
                    (Some(Address { constant_pool: true, symbol: Some(symbol), .. }), _) => {
                        Value::new(self.facts.terms.root(Root::Symbol(symbol), size), Taint::NONE)
                    }
                    (_, Some((address, _))) => self.load(state, address, size as u32),
                    _ => Value::new(unknown(size), Taint::NONE),
                }
            }
            Source::Place(Place::Flags) => {
                let intact =
                    effects.flags_read.iter().filter(|&(at, _)| state.flags[at].change.is_none());
                let fields =
                    effects.reads.iter().map(|it| it.slice.reg).filter(|&it| {
                        it.bank == Bank::Condition && self.facts.changed(state, it) == 0
                    });
                let saved = SavedFlags {
                    intact_fields: fields.fold(0, |all, it| all | 1 << it.number),
                    intact: intact.fold(Flags::NONE, |all, (_, flag)| all | flag),
                    direction_set: state.flag(Flags::DIRECTION).change.is_some(),
                };
                Value::new(self.facts.terms.flags(saved, width), Taint::NONE)
            }
        };
        contents.resized(width, ZERO)
    }

    /// The result of a transfer, as wide as its operation.
    pub(super) fn compute(&mut self, state: &State, inputs: &Inputs, transfer: &Transfer) -> Value {
        use Operation::*;
        let node = inputs.node;
        let (left, right) = match transfer.operation {
            Add(a, b) | Subtract(a, b) | And(a, b) | Or(a, b) | Xor(a, b) => (a, b),
            Copy(a) | SignExtend(a, _) | Negate(a) | ByteSwap(a) => (a, 0.into()),
            RotateLeft(a, _) | ShiftLeft(a, _) | ShiftRight(a, _) => (a, 0.into()),
            Address(address, bits) => {
                let (sum, taint) = self.address(state, &address);
                let value = self.facts.terms.sum(sum, usize::from(bits / 8));
                let mut result = Value::new(value, self.facts.taints.computed(taint, node, false));
                let defined = address
                    .base
                    .into_iter()
                    .chain(address.index.map(|it| it.0))
                    .filter_map(|slice| {
                        self.facts.read(state, slice).taint.iter().position(|taint| taint.is_some())
                    });
                result
                    .taint
                    .iter_mut()
                    .take(defined.min().unwrap_or(0))
                    .for_each(|it| *it = Taint::NONE);
                return result;
            }
            _ => return Value::new(unknown(self.width(node, transfer.to)), inputs.taint),
        };
        let sized = [left, right].into_iter().find_map(|source| match source {
            Source::Place(place) if place != Place::Flags => Some(place),
            _ => None,
        });
        let width = self.width(node, sized.unwrap_or(transfer.to)).max(1);
        let a = self.source(state, inputs, left, width);
        if let Copy(_) = transfer.operation {
            return a;
        }
        let b = self.source(state, inputs, right, width);
        let mut result = self.operate(transfer.operation, a, b);
        for (lane, taint) in result.lanes.iter().zip(&mut result.taint) {
            *taint = match lane.as_constant() {
                Some(_) => Taint::NONE,
                None => self.facts.taints.computed(*taint, node, false),
            };
        }
        result
    }

    fn operate(&mut self, operation: Operation, mut a: Value, b: Value) -> Value {
        use Operation::*;
        let (terms, width) = (&mut self.facts.terms, a.lanes.len());
        let mut taint: SmallVec<[Taint; 8]> =
            a.taint.iter().zip(&b.taint).map(|(a, b)| *a.max(b)).collect();
        if matches!(operation, Add(..) | Subtract(..) | Negate(_)) {
            // A carry goes upwards only.
            (1..width).for_each(|byte| taint[byte] = taint[byte].max(taint[byte - 1]));
        }
        let value = match operation {
            Add(..) => terms.add(&a.lanes, &b.lanes, 1),
            Subtract(..) => terms.add(&a.lanes, &b.lanes, -1),
            Negate(_) => terms.add(&b.lanes, &a.lanes, -1),
            And(..) => terms.combine(&a.lanes, &b.lanes, 0),
            Or(..) => terms.combine(&a.lanes, &b.lanes, 0xff),
            Xor(..) => terms.xor(&a.lanes, &b.lanes),
            ByteSwap(_) => {
                taint.reverse();
                a.lanes.reverse();
                a.lanes
            }
            SignExtend(_, bits) => {
                let sign = a.lanes[width - 1].as_constant().map(|top| ((top as i8) >> 7) as u8);
                taint.resize(usize::from(bits / 8), taint[width - 1]);
                a.lanes.resize(usize::from(bits / 8), sign.map_or(Lane::UNKNOWN, Lane::constant));
                a.lanes
            }
            RotateLeft(_, bits) => {
                taint = shifted(&taint, bits.into(), true);
                terms.rotate_left(&a.lanes, bits.into())
            }
            ShiftLeft(_, bits) => {
                taint = shifted(&taint, bits.into(), false);
                terms.shift(&a.lanes, bits.into())
            }
            ShiftRight(_, bits) => {
                taint = shifted(&taint, -isize::from(bits), false);
                terms.shift(&a.lanes, -isize::from(bits))
            }
            _ => unknown(width),
        };
        Value { lanes: value, taint }
    }
}

/// The taint of each byte after a shift or a rotation to the left by `bits`.
fn shifted(taint: &[Taint], bits: isize, wraps: bool) -> SmallVec<[Taint; 8]> {
    let width = taint.len() as isize;
    let at = |bit: isize| {
        let byte = if wraps { bit.div_euclid(8).rem_euclid(width) } else { bit.div_euclid(8) };
        usize::try_from(byte).ok().and_then(|byte| taint.get(byte)).copied().unwrap_or_default()
    };
    (0..width).map(|byte| at(8 * byte - bits).max(at(8 * byte + 7 - bits))).collect()
}
