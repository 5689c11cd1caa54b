//! The words that a target's assembler knows, for completion.

use asmlens_mc::{Cause, Context, Instruction, Operand, OperandKind, Register, Streamer};

use crate::Assembler;

/// The directives that some CPU has of its own. Its parser says which.
const CPU_DIRECTIVES: &str = ".abicalls .abiversion .aeabi_attribute .aeabi_subsection .arch \
    .arch_extension .arm .att_mnemonic .att_syntax .attribute .cantunwind .code .code16 .code16gcc \
    .code32 .code64 .cpload .cplocal .cprestore .cpreturn .cpsetup .cpu .dword .eabi_attribute \
    .ent .even .fmask .fnend .fnstart .force_thumb .fpu .frame .gpdword .gpword .half \
    .handlerdata .insn .inst .inst.n .inst.w .intel_mnemonic .intel_syntax .localentry .ltorg \
    .machine .machinemode .mask .module .movsp .nan .object_arch .option .pad .personality \
    .personalityindex .pool .save .setfp .syntax .tc .thumb .thumb_func .thumb_set .tlsdescadd \
    .tlsdesccall .tlsdescldr .tlsdescseq .unreq .unwind_raw .variant_cc .variant_pcs .vsave .xword";

/// The words that an assembler knows, each list in lower case and in order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Vocabulary {
    /// Those of every extension, without a suffix for a condition where any may have one.
    pub mnemonics: Vec<String>,
    /// With their dots, and without the obscure ones of a CPU.
    pub directives: Vec<String>,
    /// Without their prefix.
    pub registers: Vec<String>,
    /// What comes before a register in the current syntax: `%`, `$` or nothing.
    pub register_prefix: &'static str,
}

/// No parser has a register with a higher number.
const LAST_REGISTER: u16 = 1023;

/// The register that the last instruction starts with.
struct FirstRegister(Option<Register>);

impl Streamer for FirstRegister {
    fn instruction(&mut self, _: &Context, instruction: &Instruction) {
        if let Some(Operand { kind: OperandKind::Register(it), .. }) = instruction.operands.first()
        {
            self.0 = Some(*it);
        }
    }
}

impl Assembler {
    /// The words of its target. It is set up, and has been fed nothing.
    pub fn vocabulary(&self) -> Vocabulary {
        let is_known = |name: &&str| {
            let mut probe = self.with_same_settings();
            probe.read("", (*name).into(), &mut ());
            probe.diagnostics().iter().all(|it| it.cause != Cause::UnknownDirective)
        };
        let own = CPU_DIRECTIVES.split(' ').filter(is_known).map(String::from);
        let mut directives = Vec::from_iter(
            asmlens_asmparser::directive_names(self.context().format()).map(|it| format!(".{it}")),
        );
        directives.extend(own);
        directives.sort();
        directives.dedup();
        let mnemonics = self.triple.cpu().validation.table.mnemonics().map(String::from).collect();

        let register_prefix = (self.triple.cpu().assembly.register_prefix)(self.context().mode());
        let mut probe = self.with_same_settings();
        let name = |register| {
            let (name, mut first) = (self.triple.register_name(register)?, FirstRegister(None));
            probe.read("", format!("x {register_prefix}{name}").into(), &mut first);
            (probe.take_diagnostics().is_empty() && first.0 == Some(register)).then_some(name)
        };
        let mut registers = Vec::from_iter((0..=LAST_REGISTER).map(Register).filter_map(name));
        registers.sort();
        Vocabulary { mnemonics, directives, registers, register_prefix }
    }
}
