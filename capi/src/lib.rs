//! The `lto_module_*` functions of LLVM's libLTO, for C programs.
//!
//! `include/asmlens/lto.h` documents each function. Rust programs use `asmlens-lto` instead.

mod attributes;
#[allow(unsafe_code)]
mod exports;
mod failure;
mod linker_options;
mod mach_o;
mod module;
