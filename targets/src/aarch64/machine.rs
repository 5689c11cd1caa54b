//! AArch64 as compilers see it: constraints, modifiers, register classes and conventions.

use asmlens_mc::{Context, Instruction};

use super::effects::{self, ENCODINGS, x};
use super::register::{CONVENTIONAL_NAMES, NamedRegister, RegisterKind, STACK};
use crate::arm_family::analysis::{self, RegisterFile};
use crate::arm_family::{Condition, decode};
use crate::effects::{
    Abi, Bank, Clobber, Constraint, Decoded, Effects, Flags, InstructionSet, Reg, RegSet,
    RegisterClass, Slice, Spelling, Substitute, Unmatched,
};
use crate::{Os, Triple};

pub(crate) struct AArch64Machine {
    target: Triple,
}

impl AArch64Machine {
    pub(crate) fn new(target: &Triple) -> Self {
        Self { target: target.clone() }
    }

    /// Whether the platform keeps `x18` for itself.
    fn reserves_x18(&self) -> bool {
        (self.target.cpu().registers.reserved)(&self.target).contains(&18)
    }

    fn allocatable(&self) -> RegSet {
        RegSet::new(Bank::General, 0x7fff_ffff & !(u32::from(self.reserves_x18()) << 18))
    }
}

impl InstructionSet for AArch64Machine {
    fn effects(
        &mut self,
        instruction: &Instruction,
        context: &Context,
    ) -> Result<Effects, Unmatched> {
        effects::effects(self, instruction, context)
    }

    fn decode(&mut self, bytes: &[u8], _mode: Option<u8>) -> Result<Decoded, Unmatched> {
        let word = u32::from_le_bytes(*bytes.first_chunk().ok_or_else(decode::cut_short)?);
        let text = decode::disassemble(ENCODINGS, word, 32)
            .or_else(|unknown| effects::disassemble_scalable(word).ok_or(unknown))?;
        decode::through_text(&self.target.clone(), &text, 4, self)
    }

    fn width(&self, bank: Bank) -> u16 {
        match bank {
            Bank::Vector => 128,
            Bank::Mask => 16,
            _ => 64,
        }
    }

    fn register(&self, name: &str) -> Option<Slice> {
        // Compilers also call `x0` `r0`.
        let name = name.strip_prefix('r').map_or(name.into(), |number| format!("x{number}"));
        let alias = CONVENTIONAL_NAMES.iter().find(|alias| alias.0 == name).map(|alias| alias.1);
        Self::slice(alias.or_else(|| NamedRegister::parse(name.as_bytes()))?.into())
    }

    fn name(&self, slice: Slice) -> String {
        let kind = match (slice.reg.bank, slice.start + slice.bits) {
            (Bank::General, ..=32) => RegisterKind::W,
            (Bank::General, _) => RegisterKind::X,
            (Bank::Mask, _) => RegisterKind::P,
            (_, ..=8) => RegisterKind::B,
            (_, ..=16) => RegisterKind::H,
            (_, ..=32) => RegisterKind::S,
            (_, ..=64) => RegisterKind::D,
            _ => RegisterKind::V,
        };
        NamedRegister { kind, number: slice.reg.number }.to_string()
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        Some(match name {
            "nzcv" => Clobber::Flags(Flags::NZCV),
            "fpsr" => Clobber::Flags(Flags::FLOAT_EXCEPTIONS),
            "ffr" | "ffrt" | "fpcr" | "fpmr" | "vg" | "za" | "zt0" | "xzr" | "wzr" => {
                Clobber::Flags(Flags::NONE)
            }
            _ => {
                let reg = self.register(name)?.reg;
                Clobber::Register(reg.low(self.width(reg.bank)))
            }
        })
    }

    fn clobber_units(&self, slice: Slice, _: &[String]) -> Vec<Slice> {
        vec![slice.reg.low(self.width(slice.reg.bank))]
    }

    fn constraint(&self, text: &str) -> Option<(Constraint, usize)> {
        if let Some(name) = text.strip_prefix("@cc") {
            let condition = Condition::named(name.as_bytes().get(..2)?)?;
            return Some((Constraint::Flags(condition.flags()), 5));
        }
        let length = if text.starts_with('U') { 3 } else { 1 };
        let registers = |bank, mask| Constraint::Registers(RegSet::new(bank, mask));
        let constraint = match text.get(..length)? {
            "r" => Constraint::Registers(self.allocatable()),
            "k" => registers(Bank::General, 1 << STACK),
            "Uci" => registers(Bank::General, 0x0f00),
            "Ucj" => registers(Bank::General, 0xf000),
            "w" => registers(Bank::Vector, u32::MAX),
            "x" => registers(Bank::Vector, 0xffff),
            "y" => registers(Bank::Vector, 0xff),
            "Upa" => registers(Bank::Mask, 0xffff),
            "Upl" => registers(Bank::Mask, 0x00ff),
            "Uph" => registers(Bank::Mask, 0xff00),
            "Q" | "Ump" | "Umq" | "Utv" | "Utq" => Constraint::Memory,
            "I" | "K" | "L" | "M" | "N" | "S" | "Ush" => Constraint::Immediate(1),
            "J" => Constraint::Immediate(-1),
            "Y" | "Z" | "z" => Constraint::Immediate(0),
            _ => return None,
        };
        Some((constraint, length))
    }

    fn register_class(&self, name: &str) -> Option<RegisterClass> {
        let (registers, bits) = match name {
            "reg" => (self.allocatable(), 64),
            "vreg" => (RegSet::new(Bank::Vector, u32::MAX), 128),
            "vreg_low16" => (RegSet::new(Bank::Vector, 0xffff), 128),
            "preg" => (RegSet::new(Bank::Mask, 0xffff), 16),
            _ => return None,
        };
        Some(RegisterClass { registers, bits })
    }

    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched> {
        let text = match (operand, spelling.modifier) {
            (Substitute::MemoryAt(reg), None) if spelling.offset != 0 => {
                Some(format!("[{}, {}]", self.name(reg.low(64)), spelling.offset))
            }
            (Substitute::Register(reg) | Substitute::MemoryAt(reg), Some('a'))
            | (Substitute::MemoryAt(reg), None | Some('w' | 'x')) => {
                Some(format!("[{}]", self.name(reg.low(64))))
            }
            (Substitute::Pair(_, second), Some('H')) => spell_register(second, None),
            (Substitute::Register(reg) | Substitute::Pair(reg, _), modifier) => {
                spell_register(reg, modifier)
            }
            (Substitute::Integer(0), Some(width @ ('w' | 'x'))) => Some(format!("{width}zr")),
            (Substitute::Integer(value), None | Some('c' | 'w' | 'x')) => Some(value.to_string()),
            (Substitute::Integer(value), Some('n')) => Some(value.wrapping_neg().to_string()),
            (Substitute::Symbol(name), None | Some('c' | 'a' | 'A')) => Some(name.into()),
            (Substitute::Symbol(name), Some('L')) => Some(format!(":lo12:{name}")),
            _ => None,
        };
        text.ok_or_else(|| analysis::unknown_modifier(spelling))
    }

    fn abi(&self, name: &str) -> Option<Abi> {
        if !matches!(name, "C" | "C-unwind" | "system" | "system-unwind" | "efiapi") {
            return None;
        }
        let vector = |number| Reg::new(Bank::Vector, number);
        let scratch = (0..=18).filter(|&number| number < 18 || !self.reserves_x18()).chain([30]);
        let mut clobbered: Vec<_> = scratch.map(x).collect();
        clobbered.extend((0..32).map(|number| match number {
            8..=15 => vector(number).slice(64, 64),
            _ => vector(number).low(128),
        }));
        clobbered.extend((0..16).map(|number| Reg::new(Bank::Mask, number).low(16)));
        let passing = (0..=8).map(|number| x(number).reg).chain((0..8).map(vector));
        Some(Abi {
            clobbered,
            preserved: (19..=29).map(x).chain((8..16).map(|n| vector(n).low(64))).collect(),
            // `x8` points at where a large result goes.
            arguments: passing.collect(),
            red_zone: if self.target.os() == Os::Darwin { 128 } else { 0 },
            ..Abi::default()
        })
    }

    fn extensions(&self, mnemonic: &str, statement: &str, _: &Effects) -> Vec<String> {
        Vec::from_iter(super::extensions::extension(mnemonic, statement).map(String::from))
    }
}

/// Without a modifier, every compiler prints the whole register, whatever the operand's type.
fn spell_register(reg: Reg, modifier: Option<char>) -> Option<String> {
    let kind = match (reg.bank, modifier) {
        (Bank::General, None | Some('x')) => RegisterKind::X,
        (Bank::General, Some('w')) => RegisterKind::W,
        (Bank::Vector, None | Some('v' | 'S')) => RegisterKind::V,
        (Bank::Vector, Some('b')) => RegisterKind::B,
        (Bank::Vector, Some('h')) => RegisterKind::H,
        (Bank::Vector, Some('s')) => RegisterKind::S,
        (Bank::Vector, Some('d')) => RegisterKind::D,
        (Bank::Vector, Some('q')) => RegisterKind::Q,
        (Bank::Vector, Some('z' | 'Z')) => RegisterKind::Z,
        (Bank::Mask, None) => RegisterKind::P,
        _ => return None,
    };
    Some(NamedRegister { kind, number: reg.number }.to_string())
}
