//! Marks the bytes that hang on a value which the block was never given.

use asmlens_targets::effects::{Flags, Reg};
use rustc_hash::FxHashMap;

/// A value that is undefined on entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Undefined {
    /// A register that is no input.
    Register(Reg),
    /// The bytes of a register above a narrow input.
    UpperBits(Reg),
    Flag(Flags),
}

/// Why a byte is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cause {
    pub what: Undefined,
    /// The first step that computed with it; `None` while it has only been copied.
    pub step: Option<usize>,
    /// Whether that step may not depend on it after all.
    pub doubtful: bool,
}

/// A [`Cause`], by number. Of two, the greater is the more worth reporting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Taint(u32);

impl Taint {
    pub(crate) const NONE: Self = Self(0);
    const NUMBER_BITS: u32 = 30;
    const NUMBER_MASK: u32 = (1 << Self::NUMBER_BITS) - 1;

    pub(crate) fn is_some(self) -> bool {
        self != Self::NONE
    }
}

/// The causes of one analysis.
#[derive(Debug, Default)]
pub(crate) struct Taints {
    causes: Vec<Cause>,
    numbers: FxHashMap<Cause, Taint>,
}

impl Taints {
    /// Each `what` may be asked for once.
    pub(crate) fn on_entry(&mut self, what: Undefined) -> Taint {
        add(&mut self.causes, Cause { what, step: None, doubtful: false })
    }

    /// The taint of what `step` computes from a value with `taint`.
    pub(crate) fn computed(&mut self, taint: Taint, step: usize, doubtful: bool) -> Taint {
        match self.cause(taint) {
            Some(cause) if cause.step.is_none() || doubtful && !cause.doubtful => {
                self.intern(Cause { step: cause.step.or(Some(step)), doubtful, ..cause })
            }
            _ => taint,
        }
    }

    pub(crate) fn cause(&self, taint: Taint) -> Option<Cause> {
        let number = Taint::NUMBER_MASK - (taint.0 & Taint::NUMBER_MASK);
        taint.is_some().then(|| self.causes[number as usize])
    }

    fn intern(&mut self, cause: Cause) -> Taint {
        *self.numbers.entry(cause).or_insert_with(|| add(&mut self.causes, cause))
    }
}

fn add(causes: &mut Vec<Cause>, cause: Cause) -> Taint {
    let rank: u32 = match cause {
        Cause { doubtful: true, .. } => 1,
        Cause { step: None, .. } => 2,
        _ => 3,
    };
    // Earlier causes rank higher, so that the marks in a loop settle at once.
    let number = Taint::NUMBER_MASK - causes.len() as u32;
    causes.push(cause);
    Taint(rank << Taint::NUMBER_BITS | number)
}
