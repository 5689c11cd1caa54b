//! The kinds of operand that a table's rows name.

// Only matching, which is part of the effects, reads most of these.
#![cfg_attr(not(feature = "effects"), allow(dead_code))]

use asmlens_mc::Register;

/// An operand's name in the table, and what may be written there.
#[derive(Debug)]
pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
}

impl Field {
    pub(crate) const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind }
    }

    pub(crate) const fn register(name: &'static str, class: Class) -> Self {
        Self::new(name, Kind::Register(class))
    }

    pub(crate) const fn integer(name: &'static str, range: Range) -> Self {
        Self::new(name, Kind::Integer(range))
    }

    pub(crate) const fn memory(name: &'static str, base: Class, displacement: Range) -> Self {
        Self::new(name, Kind::Memory { base, index: None, displacement })
    }
}

/// What a [`Field`] takes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Register(Class),
    /// A number in the range, or a value that only the linker knows.
    Integer(Range),
    /// A label.
    Target,
    /// `displacement(base)` or `displacement(index, base)`. A bare value has neither register.
    Memory {
        base: Class,
        index: Option<Class>,
        displacement: Range,
    },
    /// `displacement(length, base)`.
    Span {
        base: Class,
        displacement: Range,
    },
    /// Any register or value.
    Any,
}

/// Registers with consecutive numbers in the parser's numbering.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Class {
    /// How a message names one: "a general register".
    pub(crate) noun: &'static str,
    pub(crate) first: u16,
    pub(crate) count: u16,
    /// Bit `n` is set if the `n`th may be named.
    pub(crate) allowed: u64,
    /// Whether the first stands for zero here, as `r0` does in an address on PowerPC and s390x.
    pub(crate) first_is_zero: bool,
}

impl Class {
    pub(crate) const fn new(noun: &'static str, first: u16, count: u16) -> Self {
        Self { noun, first, count, allowed: u64::MAX, first_is_zero: false }
    }

    /// Those of the class that are in `allowed`, such as the even ones.
    pub(crate) const fn only(self, noun: &'static str, allowed: u64) -> Self {
        Self { noun, allowed, ..self }
    }

    /// The same class, in a position where its first register stands for zero.
    pub(crate) const fn or_zero(self) -> Self {
        Self { first_is_zero: true, ..self }
    }

    /// The register that a bare number names.
    pub(crate) fn register(self, number: i64) -> Option<Register> {
        let number = u16::try_from(number).ok().filter(|&it| it < self.count)?;
        Some(Register(self.first + number))
    }

    /// The number of `register` in the class, if it may be named.
    pub(crate) fn number(self, register: Register) -> Option<u16> {
        let number = register.0.checked_sub(self.first)?;
        (number < self.count && self.allowed >> (number % 64) & 1 != 0).then_some(number)
    }
}

/// The multiples of `step` from `min` to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Range {
    pub(crate) min: i64,
    pub(crate) max: i64,
    pub(crate) step: i64,
}

impl Range {
    pub(crate) const ANY: Self = Self::new(i64::MIN, i64::MAX);

    pub(crate) const fn new(min: i64, max: i64) -> Self {
        Self { min, max, step: 1 }
    }

    pub(crate) const fn signed(bits: u32) -> Self {
        Self::new(-1 << (bits - 1), (1 << (bits - 1)) - 1)
    }

    pub(crate) const fn unsigned(bits: u32) -> Self {
        Self::new(0, (1 << bits) - 1)
    }

    /// Only the multiples of `step`.
    pub(crate) const fn by(self, step: i64) -> Self {
        Self { max: self.max - self.max % step, step, ..self }
    }

    pub(crate) fn contains(self, number: i64) -> bool {
        (self.min..=self.max).contains(&number) && number % self.step == 0
    }
}
