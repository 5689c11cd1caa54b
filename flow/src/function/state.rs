//! All that is known between two instructions of a function.

use smallvec::SmallVec;

use super::facts::{Exposure, Modes};
use crate::frame::{FrameValues, Layout};

/// The most stores below the stack pointer that are remembered.
pub(super) const MAX_EXPOSED: usize = 32;

/// Where the value in a general register may have come from, other than the function's own work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Defined,
    /// A byte or two have been written, and the rest is as the caller left it.
    Partial,
    /// It is what the caller had in this register.
    Entry(u8),
    /// A callee was free to leave anything there.
    Callee,
}

/// Some bytes that were stored below the stack pointer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Exposed {
    pub start: i32,
    pub end: i32,
    pub exposure: Exposure,
    /// Whether a signal handler or a callee may have overwritten them.
    pub is_lost: bool,
}

#[derive(Clone, Debug)]
pub(super) struct State {
    pub values: FrameValues,
    pub origins: [Origin; 32],
    pub exposed: SmallVec<[Exposed; 1]>,
    pub modes: Modes,
}

impl State {
    pub(super) fn on_entry(layout: &Layout) -> Self {
        let mut origins = std::array::from_fn(|number| Origin::Entry(number as u8));
        origins[layout.stack] = Origin::Defined;
        Self {
            values: FrameValues::on_entry(layout),
            origins,
            exposed: SmallVec::new(),
            modes: Modes::default(),
        }
    }

    /// Widens the state to cover `other`, and says whether that changed it.
    pub(super) fn join(&mut self, other: &Self, layout: &Layout) -> bool {
        let (modes, exposed, mut is_wider) = (self.modes, self.exposed.len(), false);
        for (own, other) in self.origins.iter_mut().zip(&other.origins) {
            if *other > *own {
                (*own, is_wider) = (*other, true);
            }
        }
        for new in &other.exposed {
            let is_known =
                self.exposed.iter().any(|it| (it.start, it.is_lost) == (new.start, new.is_lost));
            self.exposed.extend((!is_known && self.exposed.len() < MAX_EXPOSED).then_some(*new));
        }
        self.modes = Modes {
            direction_set: modes.direction_set.or(other.modes.direction_set),
            upper_halves_used: modes.upper_halves_used.or(other.modes.upper_halves_used),
            mmx_used: modes.mmx_used.or(other.modes.mmx_used),
            signed: modes.signed.or(other.modes.signed),
            is_surely_signed: modes.is_surely_signed && other.modes.is_surely_signed,
        };
        self.values.join(&other.values, layout)
            | (is_wider || (modes, exposed) != (self.modes, self.exposed.len()))
    }
}
