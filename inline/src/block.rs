//! One asm statement, whatever language it was written in.
//!
//! A [`Block`] has two halves. Its [`Asm`] says what the statement means and holds no source
//! positions, so two expansions of one macro compare equal and are analysed once. Its [`Origin`]
//! knows where the statement was written: it turns a [`Place`] into a [`Location`], and an
//! [`Edit`] into text. That work is asked for only when there is something to report.

mod convention;
mod edit;
mod operand;
mod origin;
mod signature;
mod skipped;
mod template;

use std::path::PathBuf;
use std::sync::Arc;

use asmlens_targets::Triple;
use asmlens_targets::cpu::AssemblerOptions;
use asmlens_targets::mc::{Flavor, ObjectFormat};

pub use convention::{CodeGeneration, Convention, SystemCallRegisters};
pub use edit::{Edit, TextEdit};
pub use operand::{
    Address, Base, Constant, Direction, Object, Operand, OperandKind, RegisterSpec, Type, TypeKind,
    Value,
};
pub use origin::{Item, ItemKind, Linkage, Location, Origin, Place};
pub use signature::{Signature, Signatures};
pub use skipped::{SkipReason, Skipped};
pub use template::{Piece, PieceKind, Template};

/// The asm of one translation unit, crate or module.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Unit {
    /// In source order: a block may use the macros, labels and symbols of the others.
    pub blocks: Vec<Block>,
    /// The statements that could not be turned into blocks.
    pub skipped: Vec<Skipped>,
}

impl Unit {
    /// A unit in which nothing was skipped.
    pub fn new(blocks: Vec<Block>) -> Self {
        Self { blocks, skipped: Vec::new() }
    }

    /// Gives up on every block.
    pub fn skip_all(&mut self, reason: &str) {
        self.skipped.extend(
            self.blocks
                .drain(..)
                .map(|block| Skipped::new(block.origin.locate(&Place::Statement), reason)),
        );
    }
}

/// An asm statement and the way back to its source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block {
    /// What it means. Equal statements may share one allocation.
    pub asm: Arc<Asm>,
    /// Where it was written.
    pub origin: Arc<dyn Origin>,
}

impl Block {
    /// A block from a front end of your own. A [`Location`] will do as its origin.
    pub fn new(asm: impl Into<Arc<Asm>>, origin: impl Origin + 'static) -> Self {
        Self { asm: asm.into(), origin: Arc::new(origin) }
    }
}

/// What an asm statement says. Start from [`Asm::new`] and fill in the fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Asm {
    /// The target and the compiler flags.
    pub settings: Arc<Settings>,
    /// Whose rules apply.
    pub language: Language,
    /// Where the statement stands.
    pub kind: Kind,
    /// The assembly text.
    pub template: Template,
    /// In the order written: in C outputs, inputs, then `asm goto` labels.
    pub operands: Vec<Operand>,
    /// The clobber list as written, `"memory"` and `"cc"` included.
    pub clobbers: Vec<String>,
    /// The ABIs named by `clobber_abi`.
    pub clobber_abis: Vec<String>,
    /// Qualifiers and options, as written.
    pub promises: Vec<Promise>,
    /// The enclosing function.
    pub function: Function,
}

impl Asm {
    /// A statement with no operands, clobbers or promises.
    pub fn new(
        settings: Arc<Settings>,
        language: Language,
        kind: Kind,
        template: Template,
    ) -> Self {
        Self {
            settings,
            language,
            kind,
            template,
            operands: Vec::new(),
            clobbers: Vec::new(),
            clobber_abis: Vec::new(),
            promises: Vec::new(),
            function: Function::default(),
        }
    }

    /// Adds the next statement of a naked function, on a line of its own.
    pub(crate) fn append(&mut self, next: Self) {
        let Template { text, pieces } = &mut self.template;
        pieces.push(Piece { range: text.len()..text.len() + 1, kind: PieceKind::Text });
        text.push('\n');
        for Piece { range, mut kind } in next.template.pieces {
            if let PieceKind::Operand { index, .. } = &mut kind {
                *index += self.operands.len();
            }
            pieces.push(Piece { range: text.len() + range.start..text.len() + range.end, kind });
        }
        *text += &next.template.text;
        self.operands.extend(next.operands);
        self.clobbers.extend(next.clobbers);
    }

    /// Whether the statement carries this qualifier or option.
    pub fn promises(&self, promise: Promise) -> bool {
        self.promises.contains(&promise)
    }
}

/// Whose rules a block answers to. Bitcode takes those of the language that it was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// C and C++: the GCC manual. Memory and flags are untouched unless declared.
    C,
    /// The Rust Reference. Memory and flags may change unless an option says otherwise.
    Rust,
}

/// Where a block stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// C's `asm("...")` with no colon, in a function.
    Basic,
    /// C's extended asm, and `asm!`.
    Extended,
    /// The whole body of a naked function. Join a C function's statements into one block.
    Naked,
    /// C's file-scope asm, and `global_asm!`.
    FileScope,
}

/// A qualifier of C, or an option of Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Promise {
    /// C's `volatile`.
    Volatile,
    /// C's `goto`.
    Goto,
    /// `pure`.
    Pure,
    /// `nomem`.
    NoMem,
    /// `readonly`.
    ReadOnly,
    /// `preserves_flags`.
    PreservesFlags,
    /// `noreturn`; in C, that `__builtin_unreachable()` comes next.
    NoReturn,
    /// `nostack`.
    NoStack,
}

impl Promise {
    /// The keyword or option as it is written.
    pub fn name(self) -> &'static str {
        match self {
            Self::Volatile => "volatile",
            Self::Goto => "goto",
            Self::Pure => "pure",
            Self::NoMem => "nomem",
            Self::ReadOnly => "readonly",
            Self::PreservesFlags => "preserves_flags",
            Self::NoReturn => "noreturn",
            Self::NoStack => "nostack",
        }
    }
}

/// What matters about the function around a block.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Function {
    /// Its calling convention as Rust spells it (`"sysv64"`, `"win64"`); `None` for the C one.
    pub abi: Option<String>,
    /// Whether it is `noreturn`, or returns `!`.
    pub never_returns: bool,
    /// Whether it is `noinline`, or `main`.
    pub never_inlined: bool,
    /// Whether it is declared `inline` in C, and so is emitted only where it is used.
    pub is_inline: bool,
    /// Whether it has a fence of the language: `atomic_signal_fence`, `compiler_fence` and the like.
    pub has_fence: bool,
    /// The features that its `target` or `target_feature` attribute adds, such as `avx512f`.
    pub features: Vec<String>,
    /// If it is naked, its signature, without a location.
    pub signature: Option<Signature>,
}

/// The target, and the compiler flags that change what asm may do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Settings {
    /// The platform, after `-m32` and the like.
    pub target: Triple,
    /// Whether an x86 template starts in Intel syntax: `-masm=intel`, or Rust without `att_syntax`.
    pub intel_syntax: bool,
    /// `-m16`: an x86 template starts in `.code16gcc`.
    pub code16: bool,
    /// Whether an Arm template starts in the Thumb instruction set.
    pub thumb: bool,
    /// `-mno-red-zone`.
    pub no_red_zone: bool,
    /// `-mgeneral-regs-only` or `-mno-sse`: the compiler keeps nothing in other registers.
    pub general_registers_only: bool,
    /// The registers of `-ffixed-REG`, and of global register variables.
    pub fixed_registers: Vec<String>,
    /// The features that flags turn on, such as `avx512f`.
    pub features: Vec<String>,
    /// The symbols of `-Wa,--defsym`.
    pub defined_symbols: Vec<(String, i64)>,
    /// The assembler that the build uses, if that is known.
    pub assembler: Option<Flavor>,
    /// The options that decide what it accepts.
    #[doc(hidden)]
    pub assembler_options: AssemblerOptions,
    /// The flags that whole functions must agree with.
    pub code_generation: CodeGeneration,
    /// Where `.include` looks: the compiler's folder, then `-I` and `-Wa,-I`.
    pub include_folders: Vec<PathBuf>,
    /// The conventions that the user states, by function. A name may end in `*`.
    pub conventions: Vec<(String, Convention)>,
    /// The convention of system calls, if the user states one in place of the platform's.
    pub system_calls: Option<SystemCallRegisters>,
}

impl Settings {
    /// The compiler's defaults for C on `target`.
    pub fn new(target: Triple) -> Self {
        Self {
            thumb: target.is_thumb(),
            assembler: (target.format() == ObjectFormat::MachO).then_some(Flavor::Llvm),
            target,
            intel_syntax: false,
            code16: false,
            no_red_zone: false,
            general_registers_only: false,
            fixed_registers: Vec::new(),
            features: Vec::new(),
            defined_symbols: Vec::new(),
            assembler_options: AssemblerOptions::default(),
            code_generation: CodeGeneration::default(),
            include_folders: Vec::new(),
            conventions: Vec::new(),
            system_calls: None,
        }
    }
}
