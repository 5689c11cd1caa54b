//! 32-bit Arm and Thumb.

#[cfg(feature = "effects")]
mod effects;
#[cfg(feature = "effects")]
mod machine;
mod mnemonic;
mod parser;
mod register;

#[cfg(feature = "effects")]
pub(crate) use machine::ArmMachine;
pub(crate) use parser::ArmParser;

/// Whether the target's code is Thumb, and lacks the wide instructions of Thumb-2.
fn is_thumb1(target: &crate::Triple) -> bool {
    let cpus = ["v4t", "v5te", "v6m", "v8m.base"];
    target.is_thumb() && cpus.iter().any(|cpu| target.as_str().contains(cpu))
}
