//! The vector type that is in force at each instruction, as far as one pass over the text shows it.

use asmlens_mc::{Context, Symbol};
use rustc_hash::FxHashMap;

use crate::effects::{Destination, Flow};

/// The size of an element and of a group of registers, as powers of two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct VectorType {
    pub(super) element: i32,
    pub(super) group: i32,
}

impl VectorType {
    /// The type that has this encoding.
    pub(super) fn decode(bits: i64) -> Self {
        Self { element: 3 + (bits >> 3 & 7) as i32, group: (bits << 61 >> 61) as i32 }
    }

    /// The registers in a group whose elements are `2^wider` times the chosen size.
    pub(super) fn registers(self, wider: i32) -> u8 {
        1 << (self.group + wider).clamp(0, 3)
    }

    /// The registers in a group whose elements have this many bits.
    pub(super) fn registers_for(self, bits: u8) -> u8 {
        self.registers(bits.max(1).ilog2() as i32 - self.element)
    }
}

/// Carries the type from a `vsetvli` to what follows it, and to the labels that it goes on to.
#[derive(Default)]
pub(in crate::riscv) struct Tracker {
    /// `None` if other code set it.
    pub(super) current: Option<VectorType>,
    /// Whether the last instruction never goes on to the next.
    has_left: bool,
    /// The type at the jumps and calls to each label so far; `None` if they differ.
    arriving: FxHashMap<Symbol, Option<VectorType>>,
    /// Whether any type was set. Until then there is nothing to carry.
    is_used: bool,
}

impl Tracker {
    pub(super) fn follow(&mut self, flow: Flow) {
        self.is_used |= self.current.is_some();
        self.has_left = matches!(flow, Flow::Jump(_) | Flow::Return | Flow::Switch | Flow::Trap);
        if let Flow::Jump(to) | Flow::Branch(to) | Flow::Call(to) = flow
            && let (Destination::Symbol(label, 0), true) = (to, self.is_used)
        {
            let known = self.arriving.entry(label).or_insert(self.current);
            *known = known.filter(|&it| Some(it) == self.current);
        }
    }

    pub(in crate::riscv) fn label(&mut self, symbol: Symbol, context: &Context) {
        match self.arriving.remove(&symbol) {
            Some(arriving) if std::mem::take(&mut self.has_left) => self.current = arriving,
            Some(arriving) => self.current = self.current.filter(|&it| Some(it) == arriving),
            // A function whose callers come later, or are elsewhere.
            None if self.has_left && !context.is_temporary(symbol) => self.current = None,
            None => {}
        }
    }
}
