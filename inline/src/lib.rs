//! Finds inline asm in C, C++, Rust and LLVM bitcode.
