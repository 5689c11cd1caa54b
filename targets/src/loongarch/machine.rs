//! LoongArch as a compiler sees it: registers, constraints and the calling convention.

use asmlens_mc::{ByteOrder, Context, Instruction, Register};

use super::effects::{ENCODINGS, LoongArch, TABLE};
use super::register::{self, register};
use crate::Triple;
use crate::effects::{
    Abi, Bank, Clobber, Constraint, Decoded, Effects, Flags, InstructionSet, Reg, RegSet,
    RegisterClass, Slice, Spelling, Substitute, Unmatched, is_c_abi,
};
use crate::isa_table::Semantics;

/// All but `zero`, `tp`, `sp` and `r21`.
const ALLOCATABLE: u32 = !(0b1101 | 1 << 21);
/// `fp`, and `s0` to `s8`.
const SAVED: u32 = !0 << 22;
const SAVED_FLOATS: u32 = !0 << 24;

/// The [`InstructionSet`] for LoongArch.
pub(crate) struct LoongArchMachine;

impl LoongArchMachine {
    pub(crate) fn new(_: &Triple) -> Self {
        Self
    }
}

impl InstructionSet for LoongArchMachine {
    fn effects(&mut self, it: &Instruction, context: &Context) -> Result<Effects, Unmatched> {
        TABLE.effects(&LoongArch, it, Some(context))
    }

    fn decode(&mut self, bytes: &[u8], _: Option<u8>) -> Result<Decoded, Unmatched> {
        TABLE.decode(&LoongArch, ENCODINGS, ByteOrder::Little, bytes)
    }

    fn width(&self, bank: Bank) -> u16 {
        match bank {
            Bank::General => 64,
            Bank::Condition => 8,
            _ => 256,
        }
    }

    fn register(&self, name: &str) -> Option<Slice> {
        let name = name.trim_start_matches('$').trim_end_matches("_64");
        LoongArch.slice(register(name.as_bytes())?)
    }

    fn name(&self, slice: Slice) -> String {
        let number = slice.reg.number;
        match slice.reg.bank {
            Bank::General => {
                format!("${}", register::name(Register(number.into())).unwrap_or_default())
            }
            Bank::Condition => format!("$fcc{number}"),
            _ => format!("$f{number}"),
        }
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        if matches!(name.trim_start_matches('$'), "fcsr0" | "zero" | "r0") {
            return Some(Clobber::Flags(Flags::NONE));
        }
        let reg = self.register(name)?.reg;
        Some(Clobber::Register(reg.low(self.width(reg.bank))))
    }

    fn constraint(&self, text: &str) -> Option<(Constraint, usize)> {
        let length = if text.starts_with('Z') { 2 } else { 1 };
        let set = |bank, mask| Constraint::Registers(RegSet::new(bank, mask));
        let constraint = match text.get(..length)? {
            "r" => set(Bank::General, ALLOCATABLE),
            // `csrxchg` gives `$r0` and `$r1` other meanings.
            "q" => set(Bank::General, ALLOCATABLE & !2),
            "f" => set(Bank::Vector, !0),
            "z" => set(Bank::Condition, 0xff),
            "I" | "K" | "l" => Constraint::Immediate(1),
            "J" | "G" => Constraint::Immediate(0),
            "ZB" | "ZC" | "R" => Constraint::Memory,
            "k" => Constraint::IndexedMemory,
            "ZD" => Constraint::Address,
            _ => return None,
        };
        Some((constraint, length))
    }

    fn register_class(&self, name: &str) -> Option<RegisterClass> {
        let (bank, mask, bits) = match name {
            "reg" => (Bank::General, ALLOCATABLE, 64),
            "freg" => (Bank::Vector, !0, 64),
            "vreg" => (Bank::Vector, !0, 128),
            "xreg" => (Bank::Vector, !0, 256),
            _ => return None,
        };
        Some(RegisterClass { registers: RegSet::new(bank, mask), bits })
    }

    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched> {
        use Substitute::{Integer, MemoryAt, Pair, Register, Symbol};
        let name = |reg: Reg| self.name(reg.low(8));
        let by_class = match spelling.rust_class {
            Some("vreg") => Some('w'),
            Some("xreg") => Some('u'),
            _ => None,
        };
        Ok(match (spelling.modifier.or(by_class), operand) {
            (Some('i'), Register(_) | Pair(..)) => String::new(),
            (Some('i'), _) => "i".into(),
            (Some('w'), Register(reg)) => format!("$vr{}", reg.number),
            (Some('u'), Register(reg)) => format!("$xr{}", reg.number),
            (Some('z'), Integer(0)) => "$zero".into(),
            (None | Some('z'), Register(reg) | Pair(reg, _)) => name(reg),
            (None, MemoryAt(reg)) if spelling.is_indexed => format!("{}, $zero", name(reg)),
            (None | Some('a'), MemoryAt(reg)) | (Some('a'), Register(reg)) => {
                format!("{}, {}", name(reg), spelling.offset)
            }
            (Some('n'), Integer(number)) => number.wrapping_neg().to_string(),
            (Some('X'), Integer(number)) => format!("{number:#x}"),
            (None | Some('z' | 'c' | 'd'), Integer(number)) => number.to_string(),
            (None | Some('z' | 'c' | 'l'), Symbol(symbol)) => symbol.into(),
            (modifier, _) => return Err(Unmatched::modifier(modifier)),
        })
    }

    fn abi(&self, name: &str) -> Option<Abi> {
        let set = RegSet::new;
        let clobbered = (set(Bank::General, ALLOCATABLE & !SAVED).slices(0, 64))
            .chain(set(Bank::Vector, !SAVED_FLOATS).slices(0, 256))
            .chain(set(Bank::Vector, SAVED_FLOATS).slices(64, 256))
            .chain(set(Bank::Condition, 0xff).slices(0, 8));
        let preserved = (set(Bank::General, SAVED | 1 << 2 | 1 << 21).slices(0, 64))
            .chain(set(Bank::Vector, SAVED_FLOATS).slices(0, 64));
        is_c_abi(name).then(|| Abi {
            clobbered: clobbered.collect(),
            preserved: preserved.collect(),
            arguments: set(Bank::General, 0xff0)
                .iter()
                .chain(set(Bank::Vector, 0xff).iter())
                .collect(),
            red_zone: 0,
        })
    }

    fn extensions(&self, mnemonic: &str, _: &str, _: &Effects) -> Vec<String> {
        const EXTENSIONS: &crate::effects::extensions::Extensions = &[
            ("lasx", "xv* vext2xv*"),
            ("lsx", "v*"),
            ("lamcas", "amcas*"),
            (
                "lam-bh",
                "amswap.b amswap.h amswap_db.b amswap_db.h amadd.b amadd.h amadd_db.b amadd_db.h",
            ),
            ("scq", "sc.q"),
            ("frecipe", "frecipe.* frsqrte.*"),
        ];
        Vec::from_iter(crate::effects::extensions::find(EXTENSIONS, mnemonic).map(String::from))
    }
}
