//! Read GNU assembly from Rust: for x86, Arm, AArch64, RISC-V, PowerPC, s390x, LoongArch and MIPS,
//! and in outline for any other CPU.
//!
//! An [`Assembler`] expands macros, repeats and conditionals as GNU as does, and tells your
//! [`Streamer`](mc::Streamer) about each label, instruction and directive.
//!
//! ```
//! use asmlens_targets::Assembler;
//! use asmlens_targets::mc::{Context, Instruction, Streamer};
//!
//! struct Mnemonics(Vec<String>);
//!
//! impl Streamer for Mnemonics {
//!     fn instruction(&mut self, _: &Context, instruction: &Instruction) {
//!         self.0.push(instruction.mnemonic.to_string());
//!     }
//! }
//!
//! let mut assembler = Assembler::new(&"x86_64-linux-gnu".parse()?);
//! let mut seen = Mnemonics(Vec::new());
//! assembler.feed("demo.s", ".irp op, add, sub; \\op $1, %rax; .endr", &mut seen);
//! assembler.finish();
//! assembler.check()?;
//! assert_eq!(seen.0, ["add", "sub"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Layer | Items |
//! | --- | --- |
//! | Events and values | [`mc`]: the trait, symbols, expressions, instructions, and ready-made streamers |
//! | The language | [`asmparser`]: limits, loaders, and the cursor that your own directive reads through |
//! | Source as typed | [`syntax`]: every byte of a file; [`index`]: every mention of a name, and renaming |
//! | CPUs | [`Triple`] names a target; [`Assembler`] reads its assembly |
//! | Meaning | `effects`, behind the feature of that name: what each instruction reads and writes |

mod aarch64;
mod arch;
mod arm;
mod arm_family;
mod assembler;
#[cfg(feature = "effects")]
#[doc(hidden)]
pub mod convention;
#[doc(hidden)]
pub mod cpu;
mod dispatch;
mod dwarf;
#[cfg(feature = "effects")]
pub mod effects;
mod foreign;
mod generic;
pub mod index;
mod isa_table;
mod loongarch;
mod machine_directive;
mod mips;
mod mips_family;
mod powerpc;
mod riscv;
mod s390x;
mod triple;
#[cfg(feature = "effects")]
#[doc(hidden)]
pub mod validate;
#[cfg(feature = "effects")]
mod vocabulary;
pub mod x86;

pub use arch::Arch;
pub use asmlens_asmparser as asmparser;
pub use asmlens_asmparser::syntax;
pub use asmlens_mc as mc;
pub use assembler::{Assembler, Errors};
pub use triple::{Os, Triple, UnknownTarget};
#[cfg(feature = "effects")]
pub use vocabulary::Vocabulary;

/// Keeps the manual's example running.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct Manual;
