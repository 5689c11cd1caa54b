//! A reader and writer for LLVM bitcode.
