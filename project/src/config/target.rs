//! Telling a CPU whose asm cannot be analysed from a slip of the pen.

use asmlens_targets::Triple;

/// Whether `name` is the first part of a triple whose CPU has only the generic reading.
pub(crate) fn is_unsupported_cpu(name: &str) -> bool {
    name.parse().is_ok_and(|it: Triple| it.is_generic())
}

/// Fails if the first part of `triple` is no CPU at all.
pub(super) fn check(triple: &str) -> Result<(), String> {
    triple.parse::<Triple>().map(drop).map_err(|error| error.to_string())
}
