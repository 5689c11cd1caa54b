//! RISC-V as a compiler sees it: registers, constraints and the calling convention.

use asmlens_mc::{Context, Instruction, Register, Symbol};

use super::effects::{self, Analyser};
use super::register::{FIRST_FLOAT, FIRST_VECTOR, register, register_name};
use crate::effects::{
    Abi, Bank, Clobber, Constraint, Decoded, Effects, Flags, InstructionSet, Reg, RegSet,
    RegisterClass, Slice, Spelling, Substitute, Unmatched, is_c_abi,
};
use crate::{Arch, Triple};

/// All but `zero`, `sp`, `gp` and `tp`.
const ALLOCATABLE: u32 = !0b1_1101;
/// `s0` to `s11`, and `fs0` to `fs11`.
const SAVED: u32 = 0x0ffc_0300;
/// `a0` to `a7`, and `fa0` to `fa7`.
const ARGUMENTS: u32 = 0x0003_fc00;
/// Those that a compressed instruction can name.
const COMPRESSIBLE: u32 = 0xff00;

/// The [`InstructionSet`] for 32-bit and 64-bit RISC-V.
pub(crate) struct RiscVMachine {
    analyser: Analyser,
    /// A mask of the integer registers: the E base has only sixteen.
    integers: u32,
}

impl RiscVMachine {
    pub(crate) fn new(target: &Triple) -> Self {
        let xlen = if target.arch() == Arch::RiscV64 { 64 } else { 32 };
        let is_embedded = target.as_str().starts_with(&format!("riscv{xlen}e"));
        Self {
            analyser: Analyser::new(xlen),
            integers: if is_embedded { 0xffff } else { u32::MAX },
        }
    }

    fn whole(&self, reg: Reg) -> Slice {
        reg.low(self.width(reg.bank))
    }
}

/// The parser's register, in the terms of effects.
pub(super) fn reg(register: Register) -> Reg {
    let bank = match register.0 {
        ..FIRST_FLOAT => Bank::General,
        FIRST_FLOAT..FIRST_VECTOR => Bank::Float,
        _ => Bank::Vector,
    };
    Reg::new(bank, (register.0 % 32) as u8)
}

fn name(reg: Reg) -> &'static str {
    let first = match reg.bank {
        Bank::Float => FIRST_FLOAT,
        Bank::Vector => FIRST_VECTOR,
        _ => 0,
    };
    register_name(Register(first + u16::from(reg.number))).unwrap_or_default()
}

impl InstructionSet for RiscVMachine {
    fn effects(
        &mut self,
        instruction: &Instruction,
        context: &Context,
    ) -> Result<Effects, Unmatched> {
        self.analyser.parsed(instruction, context)
    }

    fn decode(&mut self, bytes: &[u8], _mode: Option<u8>) -> Result<Decoded, Unmatched> {
        self.analyser.encoded(bytes)
    }

    fn label(&mut self, symbol: Symbol, context: &Context) {
        self.analyser.types.label(symbol, context);
    }

    fn groups_vectors(&self) -> bool {
        true
    }

    fn width(&self, bank: Bank) -> u16 {
        match bank {
            Bank::General => self.analyser.xlen,
            Bank::Float => 64,
            _ => effects::VECTOR_BITS,
        }
    }

    fn register(&self, name: &str) -> Option<Slice> {
        // LLVM's own names for the float registers carry a width.
        let name = ["_f", "_d", "_h"].iter().find_map(|it| name.strip_suffix(it)).unwrap_or(name);
        let reg = reg(register(name.as_bytes())?);
        (reg.bank != Bank::General || self.integers >> reg.number & 1 != 0).then(|| self.whole(reg))
    }

    fn name(&self, slice: Slice) -> String {
        name(slice.reg).into()
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        Some(match name {
            "vl" | "vtype" | "vxsat" | "vxrm" => Clobber::Flags(Flags::VECTOR_STATE),
            "fflags" => Clobber::Flags(Flags::FLOAT_EXCEPTIONS),
            "frm" | "sf.vcix_state" => Clobber::Flags(Flags::NONE),
            _ => Clobber::Register(self.register(name)?),
        })
    }

    fn constraint(&self, text: &str) -> Option<(Constraint, usize)> {
        let length = if text.starts_with(['c', 'v']) { 2 } else { 1 };
        let set = |bank, mask| Constraint::Registers(RegSet::new(bank, mask));
        let constraint = match text.get(..length)? {
            "r" => set(Bank::General, ALLOCATABLE & self.integers),
            "cr" => set(Bank::General, COMPRESSIBLE),
            "f" => set(Bank::Float, u32::MAX),
            "cf" => set(Bank::Float, COMPRESSIBLE),
            "vr" => set(Bank::Vector, u32::MAX),
            "vd" => set(Bank::Vector, !1),
            "vm" => set(Bank::Vector, 1),
            "I" | "K" | "S" => Constraint::Immediate(1),
            "J" | "G" => Constraint::Immediate(0),
            "L" => Constraint::Immediate(0x1000),
            "A" => Constraint::Memory,
            _ => return None,
        };
        Some((constraint, length))
    }

    fn register_class(&self, name: &str) -> Option<RegisterClass> {
        let (bank, mask) = match name {
            "reg" => (Bank::General, ALLOCATABLE & self.integers),
            "freg" => (Bank::Float, u32::MAX),
            "vreg" => (Bank::Vector, u32::MAX),
            _ => return None,
        };
        Some(RegisterClass { registers: RegSet::new(bank, mask), bits: self.width(bank) })
    }

    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched> {
        use Substitute::{Integer, MemoryAt, Pair, Register, Symbol};
        let modifier = spelling.modifier;
        let unknown = || Unmatched::modifier(modifier);
        Ok(match (modifier, operand) {
            (Some(_), _) if spelling.rust_class.is_some() => return Err(unknown()),
            (Some('i'), Register(_) | Pair(..)) => String::new(),
            (Some('i'), _) => "i".into(),
            (Some('N'), Register(reg) | Pair(reg, _)) => reg.number.to_string(),
            (Some('z'), Integer(0)) => "zero".into(),
            (Some('n'), Integer(number)) => number.wrapping_neg().to_string(),
            (None | Some('z'), Register(reg) | Pair(reg, _)) => name(reg).into(),
            (None | Some('z' | 'a'), MemoryAt(reg)) | (Some('a'), Register(reg)) => {
                format!("{}({})", spelling.offset, name(reg))
            }
            (None | Some('z' | 'c' | 'a'), Integer(number)) => number.to_string(),
            (None | Some('z' | 'c' | 'a' | 'l'), Symbol(symbol)) => symbol.into(),
            (Some('h'), Symbol(symbol)) => format!("%hi({symbol})"),
            (Some('R'), Symbol(symbol)) => format!("%lo({symbol})"),
            _ => return Err(unknown()),
        })
    }

    fn abi(&self, name: &str) -> Option<Abi> {
        if !is_c_abi(name) {
            return None;
        }
        let both = |integers: u32, floats| {
            let integers = RegSet::new(Bank::General, integers & self.integers);
            integers.iter().chain(RegSet::new(Bank::Float, floats).iter())
        };
        let vectors = RegSet::new(Bank::Vector, u32::MAX).iter();
        let scratch = both(ALLOCATABLE & !SAVED, !SAVED).chain(vectors);
        Some(Abi {
            clobbered: scratch.map(|reg| self.whole(reg)).collect(),
            preserved: both(SAVED | 0b1_1000, SAVED).map(|reg| self.whole(reg)).collect(),
            arguments: both(ARGUMENTS, ARGUMENTS).collect(),
            ..Abi::default()
        })
    }

    fn extensions(&self, mnemonic: &str, _: &str, _: &Effects) -> Vec<String> {
        Vec::from_iter(super::extensions::extension(mnemonic).map(String::from))
    }
}
