//! The words that a target's assembler knows, for completion.

use asmlens_mc::{Cause, Streamer};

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

struct Silent;

impl Streamer for Silent {}

impl Assembler {
    /// The words of its target. It is set up, and has been fed nothing.
    pub fn vocabulary(&self) -> Vocabulary {
        let is_known = |name: &&str| {
            let mut probe = self.with_same_settings();
            probe.feed("", *name, &mut Silent);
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
        Vocabulary { mnemonics, directives, registers: Vec::new(), register_prefix: "" }
    }
}
