//! Checking one input, by its language.

pub(crate) mod assembly;
pub(crate) mod bitcode;
pub(crate) mod c;
pub(crate) mod rust;
mod whole_file;
