//! s390x as a compiler sees it: registers, constraints and the calling convention.

use asmlens_mc::{Context, Instruction};

use super::effects::{CONDITION, S390x};
use super::encodings;
use super::register::register;
use super::table::TABLE;
use crate::Triple;
use crate::effects::{
    Abi, Bank, Clobber, Constraint, Decoded, Effects, Flags, InstructionSet, RegSet, RegisterClass,
    Slice, Spelling, Substitute, Unmatched, is_c_abi,
};
use crate::isa_table::Semantics;

/// All but the stack pointer.
const ALLOCATABLE: u32 = 0x7fff;
/// `r6` to `r13`.
const SAVED: u32 = 0x3fc0;
/// `f8` to `f15`.
const SAVED_FLOATS: u32 = 0xff00;
/// `a0` and `a1` hold the thread pointer.
const FREE_ACCESS: u32 = 0xfffc;

/// The [`InstructionSet`] for s390x.
pub(crate) struct S390xMachine;

impl S390xMachine {
    pub(crate) fn new(_: &Triple) -> Self {
        Self
    }
}

impl InstructionSet for S390xMachine {
    fn effects(&mut self, it: &Instruction, context: &Context) -> Result<Effects, Unmatched> {
        match it.mnemonic.as_str() {
            ".insn" => encodings::insn(it, context),
            _ => TABLE.effects(&S390x, it, Some(context)),
        }
    }

    fn decode(&mut self, bytes: &[u8], _: Option<u8>) -> Result<Decoded, Unmatched> {
        encodings::decode(bytes)
    }

    fn width(&self, bank: Bank) -> u16 {
        match bank {
            Bank::General => 64,
            Bank::Access => 32,
            _ => 128,
        }
    }

    fn register(&self, name: &str) -> Option<Slice> {
        // LLVM's own names end in a letter for the width.
        let name = name.strip_suffix(['d', 'l', 's']).unwrap_or(name);
        let name = match name.parse::<u8>() {
            Ok(number) => format!("r{number}"),
            _ => name.into(),
        };
        S390x.slice(register(name.as_bytes())?)
    }

    fn name(&self, slice: Slice) -> String {
        let letter = match (slice.reg.bank, slice.reg.number) {
            (Bank::General, _) => 'r',
            (Bank::Access, _) => 'a',
            (_, ..16) => 'f',
            _ => 'v',
        };
        format!("{letter}{}", slice.reg.number)
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        if name == "fpc" {
            return Some(Clobber::Flags(Flags::FLOAT_EXCEPTIONS));
        }
        let reg = self.register(name)?.reg;
        Some(Clobber::Register(reg.low(self.width(reg.bank))))
    }

    fn constraint(&self, text: &str) -> Option<(Constraint, usize)> {
        let length = match text.as_bytes() {
            [b'@' | b'j', ..] => 3,
            [b'Z' | b'A', ..] => 2,
            _ => 1,
        };
        let set = |bank, mask| Constraint::Registers(RegSet::new(bank, mask));
        let constraint = match text.get(..length)? {
            "r" | "d" => set(Bank::General, ALLOCATABLE),
            "a" => set(Bank::General, ALLOCATABLE & !1),
            "f" => set(Bank::Vector, 0xffff),
            "v" => set(Bank::Vector, !0),
            "I" | "J" | "K" | "L" | "jdd" => Constraint::Immediate(1),
            "M" => Constraint::Immediate(0x7fff_ffff),
            "Q" | "R" | "S" | "T" | "AQ" | "AR" | "AS" | "AT" => Constraint::Memory,
            "ZQ" | "ZR" | "ZS" | "ZT" | "U" | "W" | "Y" => Constraint::Address,
            "@cc" => Constraint::Flags(CONDITION),
            _ => return None,
        };
        Some((constraint, length))
    }

    fn register_class(&self, name: &str) -> Option<RegisterClass> {
        let (bank, mask, bits) = match name {
            "reg" => (Bank::General, ALLOCATABLE, 64),
            "reg_addr" => (Bank::General, ALLOCATABLE & !1, 64),
            "freg" => (Bank::Vector, 0xffff, 64),
            "vreg" => (Bank::Vector, !0, 128),
            _ => return None,
        };
        Some(RegisterClass { registers: RegSet::new(bank, mask), bits })
    }

    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched> {
        use Substitute::{Integer, MemoryAt, Pair, Register, Symbol};
        let (modifier, offset) = (spelling.modifier, spelling.offset);
        Ok(match (modifier, operand) {
            (Some(_), _) if spelling.rust_class.is_some() => {
                return Err(Unmatched::modifier(modifier));
            }
            (Some('v' | 'V'), Register(reg)) => format!("%v{}", reg.number),
            (None, Register(reg) | Pair(reg, _)) => format!("%{}", self.name(reg.low(8))),
            (Some('N'), Register(reg) | Pair(reg, _)) => format!("%r{}", reg.number + 1),
            (None | Some('a' | 'S' | 'A' | 'Y'), MemoryAt(reg))
            | (Some('a' | 'Y'), Register(reg)) => {
                format!("{offset}(%r{})", reg.number)
            }
            (Some(it @ ('N' | 'M')), MemoryAt(reg)) => {
                format!("{}(%r{})", offset + if it == 'N' { 4 } else { 8 }, reg.number)
            }
            (Some('O'), MemoryAt(_)) => offset.to_string(),
            (Some('R'), MemoryAt(reg)) => format!("%r{}", reg.number),
            (Some('n'), Integer(number)) => number.wrapping_neg().to_string(),
            (Some('b'), Integer(number)) => (number as u8).to_string(),
            (Some('h'), Integer(number)) => (number as i16).to_string(),
            (Some('x'), Integer(number)) => (number as u16).to_string(),
            (Some('o'), Integer(number)) => (number as u32).to_string(),
            (None | Some('c' | 'a' | 'Y'), Integer(number)) => number.to_string(),
            (None | Some('c' | 'a' | 'l' | 'K'), Symbol(symbol)) => symbol.into(),
            _ => return Err(Unmatched::modifier(modifier)),
        })
    }

    fn abi(&self, name: &str) -> Option<Abi> {
        let set = RegSet::new;
        let clobbered = (set(Bank::General, ALLOCATABLE & !SAVED).slices(0, 64))
            .chain(set(Bank::Vector, !SAVED_FLOATS).slices(0, 128))
            .chain(set(Bank::Vector, SAVED_FLOATS).slices(64, 128))
            .chain(set(Bank::Access, FREE_ACCESS).slices(0, 32));
        let preserved = (set(Bank::General, SAVED).slices(0, 64))
            .chain(set(Bank::Vector, SAVED_FLOATS).slices(0, 64));
        // `f0`, `f2`, `f4` and `f6`, and `v24` to `v31`.
        let arguments =
            set(Bank::General, 0x7c).iter().chain(set(Bank::Vector, 0xff00_0055).iter());
        is_c_abi(name).then(|| Abi {
            clobbered: clobbered.collect(),
            preserved: preserved.collect(),
            arguments: arguments.collect(),
            red_zone: 0,
        })
    }

    fn extensions(&self, mnemonic: &str, _: &str, _: &Effects) -> Vec<String> {
        const EXTENSIONS: &crate::effects::extensions::Extensions = &[
            ("vector", "v* wf* wc* wl*"),
            ("message-security-assist", "km* kimd klmd kdsa pcc ppno prno"),
            ("transactional-execution", "tbegin* tend tabort etnd ntstg"),
        ];
        Vec::from_iter(crate::effects::extensions::find(EXTENSIONS, mnemonic).map(String::from))
    }
}
