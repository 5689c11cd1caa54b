//! What is true of each CPU, as data, so that no other crate has to name one.
//!
//! Each CPU fills in a [`Cpu`] in the `facts` module of its folder. No field has a default, so a
//! missing fact is a compile error. A fact that depends on the platform is a function of the triple.

mod elf;
mod options;
mod stand_in;

use asmlens_mc::module_info::FrameConvention;
use asmlens_mc::{ByteOrder, Mode, Register};

pub use self::elf::{Elf, ElfHeader};
pub use self::options::{AssemblerOptions, Options};
pub use self::stand_in::{OperandClass, StandIn};
use crate::dwarf::Run;
#[cfg(feature = "effects")]
use crate::effects::{Convention, Flags, Reg};
use crate::{Arch, Os, Triple};

/// The facts about one CPU.
#[derive(Debug)]
pub struct Cpu {
    /// How triples, paths and messages name it.
    pub names: Names,
    /// The size of a pointer in bytes, unless the triple asks for a 32-bit ABI.
    pub(crate) pointer_size: fn(&Triple) -> u8,
    /// The byte order of data.
    pub(crate) byte_order: fn(&Triple) -> ByteOrder,
    /// The order in which the CPU fetches the bytes of an instruction.
    pub instruction_order: fn(&Triple) -> ByteOrder,
    /// The 64-bit CPU whose headers this one shares.
    pub wide_twin: Option<Arch>,
    /// Its assembly language.
    pub assembly: Assembly,
    /// Its object files.
    pub elf: Elf,
    /// Its unwind tables.
    pub dwarf: Dwarf,
    /// What GCC and clang make of it.
    pub c: CFacts,
    /// What rustc makes of it.
    pub rust: RustFacts,
    /// How operands are filled in when only a template's symbols matter.
    pub(crate) stand_ins: StandIns,
    /// What its assemblers refuse.
    #[cfg(feature = "effects")]
    pub(crate) validation: crate::validate::Rules,
    /// Its registers.
    #[cfg(feature = "effects")]
    pub registers: Registers,
    /// What its ABIs ask of a whole function.
    #[cfg(feature = "effects")]
    pub(crate) conventions: crate::convention::Conventions,
}

/// The names of a CPU.
#[derive(Debug)]
pub struct Names {
    /// In a message.
    pub display: &'static str,
    /// Whether the first part of a triple means this CPU.
    pub(crate) matches: fn(&str) -> bool,
    /// The first part of its usual triple.
    pub(crate) canonical: &'static str,
    /// The spelling that clang takes for the first part of a triple.
    pub(crate) for_llvm: fn(&str) -> &str,
    /// Its usual triple on Linux.
    pub linux_triple: &'static str,
    /// The words of a file's path that suggest this CPU before any other.
    pub in_paths: &'static [&'static str],
    /// The words of a path that suggest another CPU first, but may mean this one.
    pub also_in_paths: &'static [&'static str],
}

/// A CPU's assembly language, as compilers write it.
#[derive(Debug)]
pub struct Assembly {
    /// What starts a comment.
    pub comment: fn(&Triple) -> &'static str,
    /// What precedes `progbits` or `function`: `@`, or `%` where that starts a comment.
    pub type_sigil: char,
    /// Whether COFF puts `_` before C's names, and starts temporary labels with a bare `L`.
    pub(crate) has_coff_underscore: bool,
    /// Whether there is an Intel syntax, and templates have `{att|intel}` alternatives.
    pub has_intel_syntax: bool,
    /// Whether there is a Thumb instruction set.
    pub has_thumb: bool,
    /// Whether code for this triple starts in it.
    pub(crate) starts_in_thumb: fn(&Triple) -> bool,
    /// The name of one of the parser's registers.
    pub(crate) register_name: fn(Register) -> Option<String>,
    /// What comes before that name.
    #[cfg_attr(not(feature = "effects"), expect(dead_code))]
    pub(crate) register_prefix: fn(Mode) -> &'static str,
    /// For each part of a mode that a block must put back, the directive that sets it as it is.
    pub mode_parts: &'static [fn(Mode) -> &'static str],
    /// The directives that save and restore the assembler's options.
    pub option_stack: Option<[&'static str; 2]>,
    /// The directives that lead from the first mode to the second, a line each.
    pub mode_directives: fn(Mode, Mode) -> String,
    /// Whether GCC states the mode again before its own code, whatever asm has left in force.
    pub gcc_restates_mode: bool,
    /// Whether LLVM resets the section and the mode between the modules that it merges.
    pub llvm_resets_between_modules: bool,
    /// The instruction set that a triple names, as `-march` would, unless builds often extend it.
    pub(crate) isa_of_triple: fn(&Triple) -> Option<String>,
    /// Whether asmlens can encode its instructions.
    pub has_encoder: bool,
}

impl Assembly {
    /// The usual case: `#` starts a comment, and there is one syntax and one instruction set.
    pub(crate) const fn plain(register_name: fn(Register) -> Option<String>) -> Self {
        Self {
            comment: |_| "#",
            type_sigil: '@',
            has_coff_underscore: false,
            has_intel_syntax: false,
            has_thumb: false,
            starts_in_thumb: |_| false,
            register_name,
            register_prefix: |_| "",
            mode_parts: &[],
            option_stack: None,
            mode_directives: |_, _| String::new(),
            gcc_restates_mode: true,
            llvm_resets_between_modules: false,
            isa_of_triple: |_| None,
            has_encoder: false,
        }
    }
}

/// What a CPU's ABI says about DWARF.
#[derive(Debug)]
pub struct Dwarf {
    /// The rules in force at the start of a function.
    pub(crate) frame: fn(&Triple) -> FrameConvention,
    /// The registers' numbers. The first run that has a number names it.
    pub(crate) numbering: fn(&Triple) -> &'static [Run],
    /// Whether ELF unwind tables are expected to hold at every instruction, not only at calls.
    pub is_asynchronous: bool,
}

/// A CPU in C and C++.
#[derive(Debug)]
pub struct CFacts {
    /// Applies one of the compiler's `-m` options, and ignores one that says nothing about asm.
    pub(crate) apply_option: fn(&mut Options, &str),
    /// The options that aim this CPU's GCC at another CPU.
    pub retargeting_options: &'static [(&'static str, Arch)],
    /// The macros that every compiler predefines, with spaces between: `NAME` or `NAME=VALUE`.
    pub macros: fn(&Triple) -> &'static str,
    /// The macros by which source code tests for this CPU.
    pub identifying_macros: &'static [&'static str],
    /// The size of `long double`, in bytes.
    pub long_double_size: fn(&Triple) -> u8,
    /// No number is aligned to more than this many bytes in a struct.
    pub max_field_alignment: fn(&Triple) -> u8,
    /// Whether plain `char` is signed.
    pub char_is_signed: fn(&Triple) -> bool,
    /// Whether an enum takes the smallest type that holds its values.
    pub has_short_enums: fn(&Triple) -> bool,
    /// What GCC prints for `%` and a punctuation mark, given whether the syntax is Intel's.
    pub punctuation: fn(char, bool) -> Option<&'static str>,
    /// Whether both compilers print a template's `{` as it is. Clang otherwise reads a dialect there.
    pub has_plain_braces: bool,
}

/// A CPU in Rust.
#[derive(Debug)]
pub struct RustFacts {
    /// The value of `target_arch`.
    pub arch: fn(&Triple) -> &'static str,
    /// The first parts of the triples that a crate's ports are checked for, the usual one first.
    pub variants: &'static [&'static str],
    /// Given the first part of a triple and a system such as `unknown-linux-gnu`, the rest of the
    /// triple; `None` if nobody builds for that pair.
    pub system: for<'a> fn(&Triple, &'a str) -> Option<&'a str>,
    /// The values of `target_feature` that are on unless a flag says otherwise.
    pub baseline_features: fn(&Triple) -> &'static [&'static str],
    /// The LLVM feature without which only general registers are allocated.
    pub float_feature: Option<&'static str>,
    /// Each register class, with the LLVM constraint that rustc writes for it and the operand size
    /// in bytes, where that tells classes apart. The first row that fits is meant.
    pub classes: &'static [(&'static str, &'static str, Option<u64>)],
    /// The LLVM template modifiers that Rust spells otherwise, or not at all.
    pub modifiers: &'static [(char, Option<char>)],
}

/// How a CPU's operands are filled in when nobody has allocated registers.
#[derive(Debug)]
pub(crate) struct StandIns {
    /// The LLVM constraint letters for general registers.
    pub(crate) register_letters: &'static str,
    /// The LLVM constraint letters for floating-point and vector registers.
    pub(crate) vector_letters: &'static str,
    /// The class of an LLVM constraint that its letters do not tell.
    pub(crate) class_of_code: fn(&str) -> Option<OperandClass<'static>>,
    /// The class that the text around an operand of an instruction suggests.
    pub(crate) class_by_context: fn(&StandIn<'_>) -> OperandClass<'static>,
    /// The operand's text.
    pub(crate) spell: fn(&StandIn<'_>, OperandClass<'_>) -> String,
}

impl StandIns {
    /// For a CPU whose text does not hint at an operand's class.
    pub(crate) const fn new(
        register_letters: &'static str,
        vector_letters: &'static str,
        spell: fn(&StandIn<'_>, OperandClass<'_>) -> String,
    ) -> Self {
        Self {
            register_letters,
            vector_letters,
            class_of_code: |_| None,
            class_by_context: |_| OperandClass::Register,
            spell,
        }
    }
}

/// The `system` of [`RustFacts`] for a CPU that only ELF systems run on.
pub(crate) fn elf_system<'a>(target: &Triple, system: &'a str) -> Option<&'a str> {
    let is_for_x86 = system.ends_with("sgx") || system.ends_with("x32");
    (!is_for_x86 && !matches!(target.os(), Os::Darwin | Os::Windows)).then_some(system)
}

/// A CPU's registers, and how compilers use them. Numbers are those of general registers.
#[cfg(feature = "effects")]
#[derive(Debug)]
pub struct Registers {
    /// The stack pointer.
    pub(crate) stack_pointer: u8,
    /// Where a call leaves its return address, unless that goes on the stack.
    pub(crate) link_register: Option<Reg>,
    /// The frame pointer, given whether the code is Thumb.
    pub frame_pointer: fn(&Triple, bool) -> u8,
    /// Where LLVM keeps the base of a frame that is both realigned and of variable size.
    pub base_pointer: u8,
    /// The registers that belong to the platform, which compilers never allocate.
    pub reserved: fn(&Triple) -> &'static [u8],
    /// A mask of the registers that every form of an instruction can name.
    pub low_registers: u32,
    /// Whether a compiler may choose a register that lacks the part that a modifier asks for.
    pub ignores_modifiers: bool,
    /// Whether instructions can name the low part of a register. Where they cannot, C compilers
    /// extend the values that they pass.
    pub has_subregisters: bool,
    /// Whether an instruction can address memory by a symbol alone.
    pub has_absolute_addresses: bool,
    /// Whether a common calling convention has the callee pop its arguments.
    pub callee_may_pop: bool,
    /// Whether a Linux system call always takes its number from a register.
    pub system_call_number_is_in_register: bool,
    /// Whether LLVM allocates the second byte of a register apart from the first, as with `ah`.
    pub allocates_high_bytes: bool,
    /// The platform's convention for system calls, if it has one that is known.
    pub(crate) system_calls: fn(&Triple) -> Option<Convention>,
    /// The feature without which a compiler neither uses a register nor accepts it as a clobber.
    pub(crate) required_feature: fn(Reg) -> Option<&'static str>,
    /// Whether the target is sure to have floating-point registers for its compiler to use.
    pub has_float_unit: fn(&Triple) -> bool,
    /// The name of each flag.
    pub(crate) flag_names: &'static [(Flags, &'static str)],
    /// Which byte of a saved status word holds the condition flags.
    pub condition_byte: u8,
    /// The flags that every C asm statement is taken to change.
    pub(crate) implied_flag_clobbers: fn(&Triple) -> Flags,
    /// What few CPUs have.
    pub quirks: Quirks,
}

#[cfg(feature = "effects")]
impl Registers {
    /// A load-store CPU with 32 general registers, no flags and no system calls, for others to
    /// start from.
    pub(crate) const fn load_store(stack_pointer: u8, link: Reg, base_pointer: u8) -> Self {
        Self {
            stack_pointer,
            link_register: Some(link),
            frame_pointer: |_, _| 0,
            base_pointer,
            reserved: |_| &[],
            low_registers: u32::MAX,
            ignores_modifiers: false,
            has_subregisters: false,
            has_absolute_addresses: false,
            callee_may_pop: false,
            system_call_number_is_in_register: true,
            allocates_high_bytes: false,
            system_calls: |_| None,
            required_feature: |_| None,
            has_float_unit: |target| !target.as_str().ends_with("softfloat"),
            flag_names: &[],
            condition_byte: 0,
            // C has no way to declare these.
            implied_flag_clobbers: |_| Flags::FLOAT_EXCEPTIONS,
            quirks: Quirks::NONE,
        }
    }
}

/// What sets some CPUs' registers apart.
#[cfg(feature = "effects")]
#[derive(Debug)]
pub struct Quirks {
    /// Whether a number can name a register, so that only the assembler can tell which ones a
    /// template uses.
    pub has_numbered_registers: bool,
    /// Where register 0 as a base means zero: GCC's constraint and Rust's class for the others.
    pub base_class: Option<(&'static str, &'static str)>,
    /// The register that holds the condition flags, if compilers allocate it as they do any other.
    /// A block must then name it in order to change them, with or without `preserves_flags`.
    pub flags_register: Option<&'static str>,
    /// The register that points to the module's table of addresses. No block may give it up, but
    /// a function may compute it afresh, or load it.
    pub toc_pointer: Option<u8>,
    /// The register that compilers leave to the assembler's macros, so that no block declares it.
    pub assembler_temporary: Option<u8>,
    /// Whether a `float` takes up as much of its register as a `double`.
    pub widens_floats: bool,
    /// Whether Rust counts the condition registers among the flags of `preserves_flags`.
    pub conditions_are_flags: bool,
}

#[cfg(feature = "effects")]
impl Quirks {
    pub(crate) const NONE: Self = Self {
        has_numbered_registers: false,
        base_class: None,
        flags_register: None,
        toc_pointer: None,
        assembler_temporary: None,
        widens_floats: false,
        conditions_are_flags: false,
    };
}
