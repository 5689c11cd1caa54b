//! What one register, or one word of the stack, holds.

use crate::NodeId;

/// How often the bounds of an address may grow before they are taken to go on growing.
const MAX_GROWTHS: u8 = 3;

/// What a register or a word of the stack holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    /// Anything at all, the old value included.
    Unknown,
    /// What this cell held in the caller, plus a number.
    Caller(u8, i32),
    /// What this cell held in the caller, after an operation that undoes itself.
    Flipped(u8, Involution),
    /// What the caller put on the stack at this offset from the frame address.
    Stacked(i32),
    /// The frame address plus this.
    Frame(i32),
    /// The frame address plus a number within these bounds, which depends on the path, and how
    /// often they have grown. A bound that keeps growing becomes infinite.
    Uneven(i32, i32, u8),
    /// Where the stack pointer last moved to by an unknown amount, plus this.
    Dynamic(i32),
    /// Some address on the stack, which is a multiple of this.
    OnStack(u32),
    Constant(i32),
    /// The address of this label.
    Label(NodeId),
    /// Something that was worked out from the address of this label, or from the table there.
    Near(NodeId),
    /// The return address of a call that the function made.
    Link,
    /// Whatever the callee of this call left.
    Clobbered(NodeId),
    /// Something from memory or a register that is not followed.
    Loaded,
    /// Something else that the function computed.
    Other,
}

/// An operation that undoes itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Involution {
    Not,
    Negate,
    ByteSwap,
}

impl Held {
    pub(super) fn flipped(self, by: Involution) -> Self {
        match self {
            Self::Caller(cell, 0) => Self::Flipped(cell, by),
            Self::Flipped(cell, first) if first == by => Self::Caller(cell, 0),
            _ => Self::Other,
        }
    }

    /// Whether `register` has been given what the caller had in another. If directives then find
    /// the frame by it, the function has moved to a frame that its caller laid out.
    pub fn is_argument_in(self, register: u8) -> bool {
        matches!(self, Self::Caller(other, 0) if other != register)
    }

    pub(crate) fn is_on_stack(self) -> bool {
        matches!(self, Self::Frame(_) | Self::Uneven(..) | Self::Dynamic(_) | Self::OnStack(_))
    }

    pub(crate) fn plus(self, by: i32) -> Self {
        let moved = |at: i32, make: fn(i32) -> Self| at.checked_add(by).map_or(Self::Other, make);
        match self {
            _ if by == 0 => self,
            Self::Frame(at) => moved(at, Self::Frame),
            Self::Dynamic(at) => moved(at, Self::Dynamic),
            Self::Constant(at) => moved(at, Self::Constant),
            Self::Caller(cell, at) => Self::Caller(cell, at.wrapping_add(by)),
            Self::Unknown | Self::Near(_) => self,
            Self::Uneven(low, high, growths) => {
                let moved =
                    |at| if matches!(at, i32::MIN | i32::MAX) { at } else { at.saturating_add(by) };
                Self::Uneven(moved(low), moved(high), growths)
            }
            Self::OnStack(alignment) => Self::OnStack(alignment.min(1 << by.trailing_zeros())),
            Self::Label(label) => Self::Near(label),
            _ => Self::Other,
        }
    }

    fn bounds(self) -> Option<(i32, i32, u8)> {
        match self {
            Self::Frame(at) => Some((at, at, 0)),
            Self::Uneven(low, high, growths) => Some((low, high, growths)),
            _ => None,
        }
    }

    /// What a place holds if it holds `self` on one path and `other` on another.
    pub(super) fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            _ if let (Some((low, high, growths)), Some((least, most, _))) =
                (self.bounds(), other.bounds()) =>
            {
                let widened =
                    |own, new, limit| if growths < MAX_GROWTHS || new == own { new } else { limit };
                let (least, most) = (least.min(low), most.max(high));
                let growths = growths.saturating_add(((least, most) != (low, high)).into());
                Self::Uneven(widened(low, least, i32::MIN), widened(high, most, i32::MAX), growths)
            }
            _ if self.is_on_stack() && other.is_on_stack() => Self::OnStack(1),
            (Self::Clobbered(_), Self::Clobbered(_)) => self,
            (Self::Label(a) | Self::Near(a), Self::Label(b) | Self::Near(b)) if a == b => {
                Self::Near(a)
            }
            (
                Self::Label(_) | Self::Near(_) | Self::Unknown,
                Self::Label(_) | Self::Near(_) | Self::Unknown,
            ) => Self::Unknown,
            (Self::Unknown, Self::Caller(_, 0) | Self::Stacked(_) | Self::Loaded)
            | (Self::Caller(_, 0) | Self::Stacked(_) | Self::Loaded, Self::Unknown) => {
                Self::Unknown
            }
            (Self::Loaded, Self::Caller(_, 0)) | (Self::Caller(_, 0), Self::Loaded) => Self::Loaded,
            _ => Self::Other,
        }
    }
}
