//! What a block owes the compiler, by the GCC manual or the Rust Reference. Rules ask this, and
//! never which language they are checking.

use asmlens_inline::block::{Kind, Language, Promise};
use asmlens_targets::effects::{Bank, Flags, Machine, Reg};

use crate::assemble::Assembled;
use crate::operands::Home;

/// What holds for all of a language's blocks.
pub(crate) struct Policy {
    /// Whether one declaration gives up all that a callee may change. Without one, a block that
    /// calls is held only to the registers in ordinary use.
    pub has_abi_clobber: bool,
    /// Whether a register is out of the compiler's hands unless its feature is known to be on.
    pub knows_features: bool,
    /// Whether the program says outright that an output is scratch space.
    pub discards_explicitly: bool,
    /// Whether x87 registers can be outputs, which the block then pushes.
    pub has_x87_outputs: bool,
    /// Whether a constant input fills its whole register. Rust leaves the upper bits undefined.
    pub widens_constants: bool,
    /// Whether LLVM is the only compiler.
    pub is_llvm_only: bool,
    /// Whether the stack is aligned for a call when a block that may use it starts.
    pub aligns_stack: bool,
    /// Whether file-scope statements reach the assembler in order, with nothing between.
    pub joins_file_scope: bool,
    /// How a clobber is spelled, and where it goes.
    pub clobber: fn(&str) -> String,
    pub clobber_list: &'static str,
    // The repairs.
    pub make_scratch: &'static str,
    pub make_read_write: &'static str,
    pub give_value: &'static str,
    pub make_early: &'static str,
    pub make_early_in_out: &'static str,
    pub make_early_and_tie: &'static str,
    pub declare_exit: &'static str,
    /// Given GCC's constraint and Rust's class for the registers that can be a base.
    pub make_base: fn((&str, &str)) -> String,
    /// Given an item's name, and whether it is mangled.
    pub pass_item: fn(&str, bool) -> String,
}

const C: Policy = Policy {
    has_abi_clobber: false,
    aligns_stack: false,
    joins_file_scope: true,
    knows_features: true,
    discards_explicitly: false,
    has_x87_outputs: true,
    widens_constants: true,
    is_llvm_only: false,
    clobber: |name| format!("\"{name}\""),
    clobber_list: " to the clobbers",
    make_scratch: "make it an output too, with `+` or through a scratch variable",
    make_read_write: "use `+` instead of `=`",
    give_value: "give it a value: use `+` instead of `=`, tie an input to it, or write it first",
    make_early: "add `&` to the output's constraint",
    make_early_in_out: "add `&` to the output's constraint",
    make_early_and_tie: "add `&` to the output's constraint, and tie its input to it by number",
    declare_exit: "use `asm goto`, or put `__builtin_unreachable()` after a block that never ends",
    make_base: |(constraint, _)| format!("use the constraint `{constraint}`"),
    pass_item: |_, is_mangled| match is_mangled {
        true => "pass it as an operand, or give it an asm label".into(),
        false => "pass it as an operand, or mark it `__attribute__((used))`".into(),
    },
};

const RUST: Policy = Policy {
    has_abi_clobber: true,
    aligns_stack: true,
    joins_file_scope: false,
    knows_features: false,
    discards_explicitly: true,
    has_x87_outputs: false,
    widens_constants: false,
    is_llvm_only: true,
    clobber: |name| format!("out(\"{name}\") _"),
    clobber_list: "",
    make_scratch: "declare it as `inout(..) value => _`",
    make_read_write: "declare it as `inout`",
    give_value: "give it a value: declare it as `inout`, or write it first",
    make_early: "use `out` instead of `lateout`",
    make_early_in_out: "use `inout` instead of `inlateout`",
    make_early_and_tie: "join the input and the output in one `inout`",
    declare_exit: "jump to a `label` operand, or add `options(noreturn)` if the block never ends",
    make_base: |(_, class)| format!("use the class `{class}`"),
    pass_item: |name, _| format!("pass it as `sym {name}`"),
};

/// What happens if control runs off the end of the block.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    /// The compiler's code goes on.
    Resumes,
    /// The program claims that it never does: `__builtin_unreachable()`.
    Unreachable,
    /// The block promises that it never does, or is a whole function.
    Forbidden,
}

/// What the block may do to memory.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MemoryRights {
    Any,
    /// It may use its memory operands.
    Operands,
    /// What this option leaves: `nomem` or `readonly`.
    Limited(Promise),
}

/// What the block may do below the stack pointer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StackRights {
    Any,
    /// It must leave so many bytes alone.
    RedZone(i64),
    /// Nothing: `nostack`.
    None,
}

pub(crate) struct Contract {
    pub policy: &'static Policy,
    pub end: End,
    pub memory: MemoryRights,
    pub stack: StackRights,
    /// The flags that must keep their values.
    pub kept_flags: Flags,
    /// Whether the compiler takes the block to be a function of its inputs.
    pub is_pure: bool,
    /// Whether a narrow input comes extended to its whole register.
    pub extends_inputs: bool,
    /// Whether the template can have `%=`.
    pub has_unique_number: bool,
    /// A mask of the general registers in which a compiler may keep its frame pointer.
    frame_pointers: u32,
    /// A mask of those that it will not give up.
    reserved: u32,
}

impl Contract {
    pub(crate) fn new(block: &Assembled<'_>) -> Self {
        let (asm, declared, machine) = (block.asm, &block.declared, &block.machine);
        let (settings, registers) = (&asm.settings, machine.registers());
        let promises = |promise| asm.promises(promise);
        let frame_pointer = |thumb| 1 << (registers.frame_pointer)(&settings.target, thumb);
        let platform: u32 =
            (registers.reserved)(&settings.target).iter().fold(0, |all, it| all | 1 << it);
        let platform = platform | registers.quirks.toc_pointer.map_or(0, |it| 1 << it);
        let end = |if_promised| match block.is_inline() {
            true if promises(Promise::NoReturn) => if_promised,
            true => End::Resumes,
            false => End::Forbidden,
        };
        if asm.language == Language::Rust {
            let link = machine.link_register().filter(|reg| reg.bank == Bank::General);
            let link = link.map_or(0, |reg| 1 << reg.number);
            let ordinary = machine.register_class("reg").map_or(0, |it| it.registers.mask) | link;
            let limit = [Promise::NoMem, Promise::ReadOnly].into_iter().find(|&it| promises(it));
            let frame_pointers = frame_pointer(settings.thumb);
            return Self {
                policy: &RUST,
                end: end(End::Forbidden),
                memory: limit.map_or(MemoryRights::Any, MemoryRights::Limited),
                stack: if promises(Promise::NoStack) {
                    StackRights::None
                } else {
                    StackRights::Any
                },
                kept_flags: if promises(Promise::PreservesFlags) {
                    Flags::ALL - declared.clobbered_flags
                } else if registers.quirks.flags_register.is_some() {
                    Flags::STATUS - declared.clobbered_flags
                } else {
                    Flags::NONE
                },
                is_pure: promises(Promise::Pure),
                extends_inputs: false,
                has_unique_number: false,
                frame_pointers,
                reserved: !ordinary | platform | frame_pointers | 1 << registers.base_pointer,
            };
        }
        let has =
            |test: fn(&Home) -> bool| block.slots().any(|(_, it)| it.is_output && test(&it.home));
        // Unless the CPU has only Thumb, GCC and clang may start in different instruction sets.
        let frame_pointers =
            frame_pointer(true) | frame_pointer(settings.target.is_thumb() && settings.thumb);
        Self {
            policy: &C,
            end: end(End::Unreachable),
            memory: if declared.clobbers_memory {
                MemoryRights::Any
            } else {
                MemoryRights::Operands
            },
            stack: match machine
                .abi(asm.function.abi.as_deref().unwrap_or("C"))
                .map_or(0, |abi| abi.red_zone)
            {
                zone @ 1..
                    if !settings.no_red_zone && !asm.clobbers.iter().any(|it| it == "redzone") =>
                {
                    StackRights::RedZone(zone.into())
                }
                _ => StackRights::Any,
            },
            // C compilers keep values in the condition flags alone.
            kept_flags: if has(|home| matches!(home, Home::Flags(_))) {
                Flags::NONE
            } else {
                Flags::STATUS - declared.clobbered_flags
            },
            is_pure: has(|_| true) && !promises(Promise::Volatile) && !promises(Promise::Goto),
            extends_inputs: !registers.has_subregisters,
            has_unique_number: asm.kind == Kind::Extended,
            frame_pointers,
            reserved: platform | frame_pointers,
        }
    }

    pub(crate) fn is_frame_pointer(&self, reg: Reg) -> bool {
        reg.bank == Bank::General && self.frame_pointers >> reg.number & 1 != 0
    }

    /// Whether the compiler lets a block give up `reg`.
    pub(crate) fn can_clobber(&self, reg: Reg) -> bool {
        reg.bank != Bank::General || self.reserved >> reg.number & 1 == 0
    }
}
