//! Taint tracking: which bytes depend on a value which the block was never given.

use asmlens_targets::effects::{Flags, Reg};
use rustc_hash::FxHashMap;

use crate::NodeId;

/// A value that is undefined on entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Undefined {
    /// A register that is no input.
    Register(Reg),
    /// The bytes of a register above a narrow input.
    UpperBits(Reg),
    Flag(Flags),
}

/// Why a byte is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaintSource {
    pub what: Undefined,
    /// The first node that computed with it; `None` while it has only been copied.
    pub node: Option<NodeId>,
    /// Whether that node may not depend on it after all.
    pub doubtful: bool,
}

/// A [`TaintSource`], by number. Of two, the greater is the more worth reporting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Taint(u32);

impl Taint {
    pub(super) const NONE: Self = Self(0);
    const NUMBER_BITS: u32 = 30;
    const NUMBER_MASK: u32 = (1 << Self::NUMBER_BITS) - 1;

    pub(super) fn is_some(self) -> bool {
        self != Self::NONE
    }
}

/// The causes of one analysis.
#[derive(Debug, Default)]
pub(super) struct Taints {
    causes: Vec<TaintSource>,
    numbers: FxHashMap<TaintSource, Taint>,
}

impl Taints {
    /// Each `what` may be asked for once.
    pub(super) fn on_entry(&mut self, what: Undefined) -> Taint {
        add(&mut self.causes, TaintSource { what, node: None, doubtful: false })
    }

    /// The taint of what `node` computes from a value with `taint`.
    pub(super) fn computed(&mut self, taint: Taint, node: NodeId, doubtful: bool) -> Taint {
        match self.cause(taint) {
            Some(cause) if cause.node.is_none() || doubtful && !cause.doubtful => {
                self.intern(TaintSource { node: cause.node.or(Some(node)), doubtful, ..cause })
            }
            _ => taint,
        }
    }

    pub(super) fn cause(&self, taint: Taint) -> Option<TaintSource> {
        let number = Taint::NUMBER_MASK - (taint.0 & Taint::NUMBER_MASK);
        taint.is_some().then(|| self.causes[number as usize])
    }

    fn intern(&mut self, cause: TaintSource) -> Taint {
        *self.numbers.entry(cause).or_insert_with(|| add(&mut self.causes, cause))
    }
}

fn add(causes: &mut Vec<TaintSource>, cause: TaintSource) -> Taint {
    let rank: u32 = match cause {
        TaintSource { doubtful: true, .. } => 1,
        TaintSource { node: None, .. } => 2,
        _ => 3,
    };
    // Earlier causes rank higher, so that a loop reaches its fixpoint at once.
    let number = Taint::NUMBER_MASK - causes.len() as u32;
    causes.push(cause);
    Taint(rank << Taint::NUMBER_BITS | number)
}
