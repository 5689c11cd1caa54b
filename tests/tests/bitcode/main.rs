//! The bitcode reader and writer, and `protect`, `internalize` and `strip`, against LLVM's tools.

mod bad_input;
mod command_line;
mod internalize;
mod llvm;
mod producers;
mod protect;
mod reader;
mod strip;
mod tamper;
