//! Read GNU assembly for x86, Arm, AArch64 and RISC-V from Rust.
