//! Read GNU assembly for x86, Arm, AArch64 and RISC-V from Rust.

mod aarch64;
mod arm;
mod arm_family;
mod assembler;
mod dispatch;
mod dwarf;
#[cfg(feature = "effects")]
pub mod effects;
mod foreign;
pub mod riscv;
mod triple;
pub mod x86;

pub use asmlens_asmparser as asmparser;
pub use asmlens_mc as mc;
pub use assembler::Assembler;
pub use triple::{Arch, Os, Triple, UnknownTarget};
