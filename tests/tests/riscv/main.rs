//! RISC-V's syntax and tables, held against `llvm-mc`.

mod syntax;
mod tables;
