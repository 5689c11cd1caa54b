//! Asm that was found and not analysed.

use std::fmt;

use super::Location;

/// An asm statement that was found but not understood.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// Where it is.
    pub location: Location,
    /// Why.
    pub cause: SkipReason,
    /// The same as a phrase: "cannot expand `foo!`".
    pub reason: String,
    /// Its index in the unit, if it is a block that the linter gave up on.
    pub block: Option<usize>,
    /// Whether it is skipped only in a port or configuration that is not the crate's usual one.
    pub is_for_other_port: bool,
}

impl Skipped {
    /// The statement at `location`, skipped for `cause`.
    pub fn because(location: Location, cause: SkipReason) -> Self {
        Self { location, reason: cause.to_string(), cause, block: None, is_for_other_port: false }
    }

    /// The same, for a reason of your own.
    pub fn new(location: Location, reason: impl Into<String>) -> Self {
        Self::because(location, SkipReason::Other(reason.into()))
    }
}

/// Why asm was skipped. Each `String` but a CPU's name is the whole phrase for the user.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SkipReason {
    /// It is for the CPU with this name, which is not supported.
    UnsupportedCpu(String),
    /// Nothing tells which CPU it is for.
    UnknownCpu,
    /// The statement, its template or its operands cannot be parsed.
    Malformed(String),
    /// It depends on a macro, a file or a variable that is out of reach.
    Unexpandable(String),
    /// Reading it would pass one of the limits on size and depth.
    Limit(String),
    /// What one of its instructions does is not known.
    UnknownInstruction(String),
    /// It was read, and the analysis cannot follow it.
    Unanalysable(String),
    /// Anything else.
    Other(String),
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnsupportedCpu(cpu) => {
                write!(f, "`{}` is not a supported CPU", cpu.escape_debug())
            }
            Self::UnknownCpu => {
                f.write_str("no `cfg` names its CPU, and it assembles for none: give `--target`")
            }
            Self::Malformed(phrase)
            | Self::Unexpandable(phrase)
            | Self::Limit(phrase)
            | Self::UnknownInstruction(phrase)
            | Self::Unanalysable(phrase)
            | Self::Other(phrase) => f.write_str(phrase),
        }
    }
}
