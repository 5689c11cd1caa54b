//! The options and the output of `asmlens lint`. `asmlens_project` does the work.

pub(crate) mod diff;
pub(crate) mod format;
pub(crate) mod options;
pub(crate) mod statistics;
pub(crate) mod summary;
