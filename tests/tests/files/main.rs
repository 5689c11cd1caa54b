//! The rules for whole assembly files.

mod compilers;
mod fixtures;
mod functions;
