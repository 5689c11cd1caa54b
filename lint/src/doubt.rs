//! Why a finding is only a note.

use crate::Rule;

/// What sort of reason a [`Doubt`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DoubtKind {
    /// A fact is missing.
    MissingFact,
    /// It looks deliberate.
    Deliberate,
    /// It cannot bite in this configuration.
    Dormant,
}

impl DoubtKind {
    /// `missing-fact`, `deliberate` or `dormant`.
    pub fn name(self) -> &'static str {
        match self {
            Self::MissingFact => "missing-fact",
            Self::Deliberate => "deliberate",
            Self::Dormant => "dormant",
        }
    }
}

/// Declares [`Doubt`] from rows of variant, name, reason and advice, grouped by kind.
macro_rules! doubts {
    ($($kind:ident { $($variant:ident $name:literal: $reason:literal $(, $advice:literal)?;)* })*) => {
        /// Why a finding is a note, and not a warning or an error.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Doubt {
            $($(#[doc = concat!("`", $name, "`: ", $reason, ".")] $variant,)*)*
        }

        impl Doubt {
            /// Every doubt, by kind.
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            fn row(self) -> (DoubtKind, &'static str, &'static str, &'static str) {
                match self {
                    $($(Self::$variant => (DoubtKind::$kind, $name, $reason, concat!("" $(, $advice)?)),)*)*
                }
            }
        }
    };
}

doubts! {
    MissingFact {
        CalleeConvention "callee-convention": "the callee may follow a convention of its own",
            "declare the callee, or state its convention in `asmlens.toml`";
        CalleeBody "callee-body": "the callee is free to do this, but may not",
            "declare all that the callee's convention allows it";
        SystemCallConvention "system-call-convention": "this platform's system calls may use other registers",
            "state their convention in `asmlens.toml`";
        ConstantValue "constant-value": "it depends on a constant whose value is unknown",
            "write the constant as an expression that the source fixes";
        OperandType "operand-type": "it depends on an operand's type or address, which is unknown",
            "cast the operand to a plain type";
        SelectedFunction "selected-function": "what the instruction does depends on the function that its inputs select",
            "pass the selector as a constant";
        VectorType "vector-type": "how many registers a vector takes depends on a type that other code set",
            "start the block with `vsetvli`";
        PartialUse "partial-use": "the instruction may not use the bits that are undefined",
            "clear or extend the register first";
        LostValue "lost-value": "a value could not be followed through the block",
            "save and restore it at a fixed address";
        PathCondition "path-condition": "the conditions on the way may rule out the faulty path",
            "make it right on every path";
        JumpTarget "jump-target": "the code that it jumps to may come back, or never return",
            "name the destination as a label operand, or say that the block does not return";
        Extent "extent": "how far the access reaches is unknown",
            "give the memory operand an array type";
        CompilerChoice "compiler-choice": "it depends on where the compiler puts an operand",
            "narrow the constraint";
        OwnConvention "own-convention": "the function may take arguments in registers",
            "declare it, or state its convention in a comment or in `asmlens.toml`";
        MayNotReturn "may-not-return": "the code that it jumps to may never return, or may be a part of it",
            "declare that code `noreturn`, or give it the convention `none`";
        LinkerOptions "linker-options": "the assembler or the linker may be told otherwise",
            "put `-Wa,--noexecstack` in the file's command";
    }
    Deliberate {
        ContextSwitch "context-switch": "the block switches stacks, or sets registers for other code";
        WholeBank "whole-bank": "the instruction is there to change every such register";
        FaultHandler "fault-handler": "the access has a fault handler, so the memory is not the compiler's";
        VolatileMemory "volatile-memory": "the memory is `volatile`, so the compiler keeps its accesses in order";
        ThreadPointer "thread-pointer": "it works on the thread pointer, or on memory behind it";
        Barrier "barrier": "the barrier may be meant for the CPU alone";
        Sample "sample": "the block seems to sample a register, or to need no particular value";
        Emulator "emulator": "the block signals to an emulator, which answers in registers";
        Firmware "firmware": "a hypervisor, a debugger or firmware may answer in registers";
        Patched "patched": "the code is replaced at run time";
        UnusedResult "unused-result": "the program may know when not to use the result";
        KnownResult "known-result": "the result follows from constants, and may equal the input";
        MayHalt "may-halt": "the last instruction may stop the machine, or never be reached";
        NeverReturns "never-returns": "control never comes back to the compiler's code";
        RestoredLater "restored-later": "it seems to be undone later";
        ForWhatFollows "for-what-follows": "the directive seems meant for the rest of the file";
        SharedLabel "shared-label": "the name is meant to be seen outside the block";
        Continued "continued": "what follows may be meant to go on with it";
        SetsPlatformRegister "sets-platform-register": "the function seems to be there to set the register";
        CallerClears "caller-clears": "the caller may be the one to clear the state";
        Configured "configured": "the configuration makes this rule a note";
    }
    Dormant {
        FeatureOff "feature-off": "the compiler does not use this register or state here",
            "it is a fault once the feature is turned on, or the function is inlined into one that has it";
        UnusedFunction "unused-function": "nothing uses the function around it",
            "it is a fault once something does";
        SingleCopy "single-copy": "there is only one copy of the block",
            "it is a fault once the block is inlined, unrolled or cloned";
        UnlikelySharing "unlikely-sharing": "the two operands can hardly come to share a register",
            "it is a fault if the compiler ever finds that they can";
        UnusedBits "unused-bits": "only bits beyond the operand's type change",
            "it is a fault if the compiler counts on having extended the value";
        FloatStatus "float-status": "compilers keep nothing in the floating-point exception flags",
            "it is a fault in code that tests them";
        StableState "stable-state": "the state that it reads seldom changes",
            "it is a fault if the state changes between two uses";
        OtherwiseKept "otherwise-kept": "something else makes the compiler keep it",
            "it is a fault once that goes";
        CompilerCovers "compiler-covers": "some compilers make up for it",
            "it is a fault with another compiler, or under link-time optimisation";
        NoFault "no-fault": "the code itself is not at fault", "it would hide a new fault in this place";
        OtherAssembler "other-assembler": "the build may use the assembler that accepts it",
            "it is an error with the other one, which `--assembler` names";
        ToolsOnly "tools-only": "on this CPU the linker does not need the type",
            "it is a fault for debuggers and profilers, and on 32-bit Arm";
        NotUnwound "not-unwound": "this platform does not require unwind information",
            "it is a fault once an exception or a backtrace passes through the function";
        CalledDirectly "called-directly": "a hidden function is not called through the PLT",
            "it is a fault once its address is taken";
        OtherBuild "other-build": "it is not part of the build that was asked for",
            "it is a warning in a run for its own target and configuration";
    }
}

impl Doubt {
    /// Its name, such as `callee-convention`.
    pub fn name(self) -> &'static str {
        self.row().1
    }

    /// What sort of reason it is.
    pub fn kind(self) -> DoubtKind {
        self.row().0
    }

    /// The reason, as a clause.
    pub fn reason(self) -> &'static str {
        self.row().2
    }

    /// How to supply the missing fact, which comment allows a deliberate breach of `rule`, or when
    /// a dormant fault would bite, as a clause.
    pub fn advice(self, rule: Rule) -> String {
        match self.kind() {
            DoubtKind::Deliberate => {
                format!("if so, say so with the comment `asmlens: allow({rule})`")
            }
            _ => self.row().3.into(),
        }
    }

    /// The doubt, if `holds`.
    pub(crate) fn when(self, holds: bool) -> Option<Self> {
        holds.then_some(self)
    }
}
