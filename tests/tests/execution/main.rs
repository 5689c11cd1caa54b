//! Holds the effects tables against execution under qemu-user.
//!
//! Each instruction runs several times on random registers, flags and memory. Then:
//!
//! - whatever changed must be among its writes;
//! - its results must stay the same when everything but its reads is changed;
//! - each of its transfers must give the value that the CPU gave.
//!
//! A CPU needs a [`cpu::Cpu`] and a list of instructions: see [`aarch64`].

mod aarch64;
mod arm;
mod cpu;
mod judge;
mod riscv;
mod state;
mod tables;
mod x86;
