//! x86 as a compiler sees it: registers, conventions, and the effects of instructions.

mod abi;
mod apx;
mod constraints;
mod key;
mod names;
mod spelling;

use asmlens_mc::{Context, Instruction};
use iced_x86::{DecoderError, InstructionInfoFactory};

pub(super) use self::names::register_name;
use super::effects;
use super::matcher::{self, Matched};
use crate::effects::{
    Abi, Bank, Clobber, Constraint, Decoded, Effects, Flags, InstructionKey, InstructionSet,
    RegisterClass, Slice, Spelling, Substitute, Unmatched,
};
use crate::{Arch, Os, Triple};

/// The longest instruction, in bytes.
const MAX_LENGTH: usize = 15;

/// The [`InstructionSet`] for 32-bit and 64-bit x86.
pub(crate) struct X86Machine {
    /// 32 or 64.
    bits: u8,
    is_windows: bool,
    /// Prefixes that stood alone, and await their instruction.
    pending: Vec<u8>,
    /// Whether the text so far has APX. Until then `shl %rax, %rbx` is a slip for `%cl`, and not a
    /// shift by 1 into a new destination.
    uses_apx: bool,
    factory: InstructionInfoFactory,
}

impl X86Machine {
    pub(crate) fn new(target: &Triple) -> Self {
        Self {
            bits: if target.arch() == Arch::X86_64 { 64 } else { 32 },
            is_windows: target.os() == Os::Windows,
            pending: Vec::new(),
            uses_apx: false,
            factory: InstructionInfoFactory::new(),
        }
    }

    fn effects_of(&mut self, matched: &Matched) -> Effects {
        effects::of(matched, self.factory.info(&matched.instruction))
    }

    /// A mask of the general registers, or of the vector registers that need no EVEX.
    fn all(&self) -> u32 {
        if self.bits == 64 { 0xffff } else { 0xff }
    }

    /// A mask of the vector registers.
    fn all_vectors(&self) -> u32 {
        if self.bits == 64 { u32::MAX } else { 0xff }
    }
}

impl InstructionSet for X86Machine {
    fn effects(
        &mut self,
        instruction: &Instruction,
        context: &Context,
    ) -> Result<Effects, Unmatched> {
        if instruction.operands.is_empty() && matcher::prefix_byte(&instruction.mnemonic).is_some()
        {
            self.pending.extend(matcher::encode(instruction, context)?.bytes);
            return Ok(Effects::default());
        }
        let pending = std::mem::take(&mut self.pending);
        let mut matched = match matcher::find(instruction, context) {
            Err(why)
                if instruction.mode.bits == 64
                    && (self.uses_apx || matches!(why, Unmatched::Unknown(_))) =>
            {
                let effects = self.effects_with_apx(instruction, context).ok_or(why)?;
                self.uses_apx = true;
                return Ok(effects);
            }
            found => found?,
        };
        for byte in pending {
            matched.prefixes.add_byte(byte, instruction.mode.bits);
        }
        effects::apply_prefixes(&mut matched)?;
        Ok(self.effects_of(&matched))
    }

    fn key(&self, instruction: &Instruction) -> Option<InstructionKey> {
        key::of(instruction).filter(|_| self.pending.is_empty() && !self.uses_apx)
    }

    fn decode(&mut self, bytes: &[u8], mode: Option<u8>) -> Result<Decoded, Unmatched> {
        let bits = mode.filter(|bits| matches!(bits, 16 | 32 | 64)).unwrap_or(self.bits);
        let bytes = &bytes[..bytes.len().min(MAX_LENGTH)];
        let mut whole = std::mem::take(&mut self.pending);
        let carried = whole.len();
        whole.extend(bytes);
        let is_prefix = |&byte: &u8| matcher::Prefixes::default().add_byte(byte, bits);
        match effects::decode(&whole, bits) {
            Ok(mut matched) => {
                for relative in
                    [&mut matched.immediate, &mut matched.displacement].into_iter().flatten()
                {
                    relative.offset -= carried as i64;
                }
                Ok(Decoded {
                    length: matched.instruction.len() - carried,
                    mnemonic: format!("{:?}", matched.instruction.mnemonic()).to_lowercase(),
                    effects: self.effects_of(&matched),
                })
            }
            Err(DecoderError::NoMoreBytes) if !bytes.is_empty() && bytes.iter().all(is_prefix) => {
                self.pending = whole;
                Ok(Decoded {
                    length: bytes.len(),
                    mnemonic: "prefix".into(),
                    effects: Effects::default(),
                })
            }
            Err(DecoderError::NoMoreBytes) => {
                Err(Unmatched::Unknown("an instruction that is only partly written as data".into()))
            }
            Err(_) => {
                let shown: Vec<_> =
                    bytes.iter().take(6).map(|byte| format!("{byte:02x}")).collect();
                Err(Unmatched::Unknown(format!(
                    "the instruction that starts `{}`",
                    shown.join(" ")
                )))
            }
        }
    }

    fn width(&self, bank: Bank) -> u16 {
        match bank {
            Bank::General => self.bits.into(),
            Bank::Mask | Bank::Mmx => 64,
            Bank::X87 => 80,
            _ => 512,
        }
    }

    fn register(&self, name: &str) -> Option<Slice> {
        // GCC takes `rax` for `eax` in 32-bit code.
        let slice = names::parse(name)?;
        let is_present = match slice.reg.bank {
            Bank::General | Bank::Vector => self.bits == 64 || slice.reg.number < 8,
            _ => true,
        };
        is_present.then(|| Slice { bits: slice.bits.min(self.width(slice.reg.bank)), ..slice })
    }

    fn name(&self, slice: Slice) -> String {
        names::covering(slice)
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        Some(Clobber::Flags(match name {
            "flags" | "eflags" | "rflags" => Flags::STATUS,
            "dirflag" | "df" => Flags::DIRECTION,
            "fpsr" | "fpsw" => Flags::FLOAT_CONDITION,
            "mxcsr" => Flags::FLOAT_EXCEPTIONS,
            // GCC's own numbers for the first registers.
            "0" | "1" | "2" | "3" | "4" | "5" | "6" => {
                return self.clobber(
                    ["ax", "dx", "cx", "bx", "si", "di", "bp"][name.parse::<usize>().ok()?],
                );
            }
            "fpcr" | "fpcw" | "redzone" | "argp" | "frame" => Flags::NONE,
            _ => {
                let reg = self.register(name)?.reg;
                return Some(Clobber::Register(reg.low(self.width(reg.bank))));
            }
        }))
    }

    fn clobber_units(&self, slice: Slice, _: &[String]) -> Vec<Slice> {
        let bits = if slice.reg.bank == Bank::Vector { 128 } else { self.width(slice.reg.bank) };
        vec![slice.reg.low(bits)]
    }

    fn constraint(&self, text: &str) -> Option<(Constraint, usize)> {
        self.gcc_constraint(text)
    }

    fn register_class(&self, name: &str) -> Option<RegisterClass> {
        self.rust_class(name)
    }

    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched> {
        self.print(operand, spelling)
    }

    fn abi(&self, name: &str) -> Option<Abi> {
        self.convention(name)
    }

    fn extensions(&self, _: &str, _: &str, effects: &Effects) -> Vec<String> {
        effects.extensions.iter().copied().filter_map(super::extensions::name).collect()
    }
}
