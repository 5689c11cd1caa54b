//! PowerPC as a compiler sees it: registers, constraints and the calling convention.

use asmlens_mc::{ByteOrder, Context, Instruction};

use super::effects::{CARRY, COUNT, LINK, PowerPc};
use super::encodings::ENCODINGS;
use super::register::{FIRST_ACCUMULATOR, FIRST_FIELD, register};
use super::table::TABLE;
use crate::effects::{
    Abi, Bank, Clobber, Constraint, Decoded, Effects, Flags, InstructionSet, Reg, RegSet,
    RegisterClass, Slice, Spelling, Substitute, Unmatched, is_c_abi,
};
use crate::isa_table::Semantics;
use crate::{Arch, Triple};

/// All but the stack pointer, `r2` and `r13`.
const ALLOCATABLE: u32 = !(1 << 1 | 1 << 2 | 1 << 13);
/// `r14` to `r31`, and `f14` to `f31`.
const SAVED: u32 = !0 << 14;
const SAVED_VECTORS: u32 = !0 << 20;
/// `cr2` to `cr4`.
const SAVED_FIELDS: u32 = 0b1_1100;
/// `cr0` is among the flags.
const FIELDS: u32 = 0xfe;

/// The [`InstructionSet`] for 32-bit and 64-bit PowerPC.
pub(crate) struct PowerPcMachine {
    cpu: PowerPc,
    order: ByteOrder,
}

impl PowerPcMachine {
    pub(crate) fn new(target: &Triple) -> Self {
        let bits = if target.arch() == Arch::PowerPc64 { 64 } else { 32 };
        Self { cpu: PowerPc { bits }, order: target.byte_order() }
    }
}

impl InstructionSet for PowerPcMachine {
    fn effects(&mut self, it: &Instruction, context: &Context) -> Result<Effects, Unmatched> {
        TABLE.effects(&self.cpu, it, Some(context))
    }

    fn decode(&mut self, bytes: &[u8], _: Option<u8>) -> Result<Decoded, Unmatched> {
        TABLE.decode(&self.cpu, ENCODINGS, self.order, bytes)
    }

    fn width(&self, bank: Bank) -> u16 {
        match bank {
            Bank::General | Bank::Special => self.cpu.bits,
            Bank::Condition => 32,
            _ => 128,
        }
    }

    fn register(&self, name: &str) -> Option<Slice> {
        let named = match (name, name.parse::<u16>()) {
            ("lr" | "lr8", _) => return Some(LINK.low(self.cpu.bits)),
            ("ctr" | "ctr8", _) => return Some(COUNT.low(self.cpu.bits)),
            ("xer" | "ca" | "carry", _) => return Some(CARRY.low(self.cpu.bits)),
            ("toc", _) => "r2".into(),
            ("fp", _) => "r31".into(),
            // GCC numbers the floating-point registers after the general ones.
            (_, Ok(number @ ..32)) => format!("r{number}"),
            (_, Ok(number)) => format!("f{}", number - 32),
            _ => name.replace("fr", "f").replace('x', "r"),
        };
        let register = register(named.as_bytes()).filter(|it| it.0 < FIRST_ACCUMULATOR)?;
        self.cpu.slice(register)
    }

    fn name(&self, slice: Slice) -> String {
        let number = slice.reg.number;
        match slice.reg.bank {
            Bank::General => format!("r{number}"),
            Bank::Float => format!("fr{number}"),
            Bank::Condition => format!("cr{number}"),
            Bank::Special => ["lr", "ctr", "xer"][usize::from(number.min(2))].into(),
            _ => format!("v{number}"),
        }
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        Some(match name {
            "cr" => Clobber::Conditions,
            _ if register(name.as_bytes()).is_some_and(|it| it.0 == FIRST_FIELD) => {
                Clobber::Flags(Flags::STATUS)
            }
            "fpscr" | "vscr" => Clobber::Flags(Flags::FLOAT_EXCEPTIONS),
            "vrsave" | "spe_acc" | "spefscr" => Clobber::Flags(Flags::NONE),
            _ => {
                let reg = self.register(name)?.reg;
                Clobber::Register(reg.low(self.width(reg.bank)))
            }
        })
    }

    fn constraint(&self, text: &str) -> Option<(Constraint, usize)> {
        let length = if text.starts_with(['w', 'e']) { 2 } else { 1 };
        let set = |bank, mask| Constraint::Registers(RegSet::new(bank, mask));
        let constraint = match text.get(..length)? {
            "r" => set(Bank::General, ALLOCATABLE),
            "b" => set(Bank::General, ALLOCATABLE & !1),
            // The compiler may as well choose a vector register for VSX, which prints differently.
            "f" | "d" | "wa" | "wd" | "wf" | "ws" | "wi" | "ww" | "wx" => set(Bank::Float, !0),
            "v" => set(Bank::Vector, !0),
            "y" => set(Bank::Condition, FIELDS),
            "l" => Constraint::Registers(LINK.into()),
            "c" => Constraint::Registers(COUNT.into()),
            "I" | "K" | "N" | "P" | "eI" => Constraint::Immediate(4),
            "J" | "L" => Constraint::Immediate(0x1_0000),
            "M" => Constraint::Immediate(32),
            "O" => Constraint::Immediate(0),
            "Q" | "Y" | "Z" | "es" => Constraint::Memory,
            "a" => Constraint::Address,
            _ => return None,
        };
        Some((constraint, length))
    }

    fn register_class(&self, name: &str) -> Option<RegisterClass> {
        let (bank, mask, bits) = match name {
            "reg" => (Bank::General, ALLOCATABLE, self.cpu.bits),
            "reg_nonzero" => (Bank::General, ALLOCATABLE & !1, self.cpu.bits),
            "freg" => (Bank::Float, !0, 64),
            "vsreg" => (Bank::Float, !0, 128),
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
            (Some('I'), Integer(_) | Symbol(_)) => "i".into(),
            // The address is a base and a displacement, and is not updated.
            (Some('I' | 'U' | 'X'), _) => String::new(),
            (Some('x'), Register(reg)) if reg.bank == Bank::Vector => (32 + reg.number).to_string(),
            (Some('L'), Register(reg) | Pair(reg, _)) => (reg.number + 1).to_string(),
            (None | Some('x'), Register(reg) | Pair(reg, _)) => reg.number.to_string(),
            (None | Some('a'), MemoryAt(reg)) | (Some('a'), Register(reg)) => {
                format!("{offset}({})", reg.number)
            }
            (Some('L'), MemoryAt(reg)) => {
                format!("{}({})", offset + i64::from(self.cpu.bits / 8), reg.number)
            }
            (Some('y'), MemoryAt(reg)) => format!("0,{}", reg.number),
            (Some('P'), MemoryAt(reg)) => reg.number.to_string(),
            (Some('n'), Integer(number)) => number.wrapping_neg().to_string(),
            (Some('h'), Integer(number)) => (number & 31).to_string(),
            (Some('H'), Integer(number)) => (number & 63).to_string(),
            (Some('w'), Integer(number)) => (number as i16).to_string(),
            (Some('u'), Integer(number)) => (number >> 16 & 0xffff).to_string(),
            (None | Some('c' | 'a'), Integer(number)) => number.to_string(),
            (None | Some('c' | 'a' | 'l' | 'z'), Symbol(symbol)) => symbol.into(),
            _ => return Err(Unmatched::modifier(modifier)),
        })
    }

    fn abi(&self, name: &str) -> Option<Abi> {
        let (set, word) = (RegSet::new, self.cpu.bits);
        let clobbered = (set(Bank::General, ALLOCATABLE & !SAVED).slices(0, word))
            .chain(set(Bank::Float, !SAVED).slices(0, 128))
            .chain(set(Bank::Float, SAVED).slices(64, 128))
            .chain(set(Bank::Vector, !SAVED_VECTORS).slices(0, 128))
            .chain(set(Bank::Condition, FIELDS & !SAVED_FIELDS).slices(0, 32))
            .chain(set(Bank::Special, 0b111).slices(0, word));
        let preserved = (set(Bank::General, SAVED | 1 << 2 | 1 << 13).slices(0, word))
            .chain(set(Bank::Float, SAVED).slices(0, 64))
            .chain(set(Bank::Vector, SAVED_VECTORS).slices(0, 128))
            .chain(set(Bank::Condition, SAVED_FIELDS).slices(0, 32));
        let arguments = [(Bank::General, 0x7f8), (Bank::Float, 0x3ffe), (Bank::Vector, 0x3ffc)];
        is_c_abi(name).then(|| Abi {
            clobbered: clobbered.collect(),
            preserved: preserved.collect(),
            arguments: arguments
                .into_iter()
                .flat_map(|it| set(it.0, it.1).iter())
                .collect::<Vec<Reg>>(),
            red_zone: if word == 64 { 288 } else { 0 },
        })
    }

    fn extensions(&self, mnemonic: &str, _: &str, _: &Effects) -> Vec<String> {
        const EXTENSIONS: &crate::effects::extensions::Extensions = &[
            (
                "mma",
                "xvf16ger* xvf32ger* xvf64ger* xvi4ger* xvi8ger* xvi16ger* xvbf16ger* pmx* xxmtacc xxmfacc xxsetaccz",
            ),
            ("crypto", "vcipher* vncipher* vsbox vshasigma* vpmsum*"),
            ("vsx", "xs* xv* xx* lxs* lxv* stxs* stxv* mtvsr* mfvsr*"),
            ("altivec", "v* lv* stv*"),
            ("htm", "tbegin. tend* tabort* tcheck tsr. tsuspend. tresume. treclaim. trechkpt."),
            ("quadword-atomics", "lqarx stqcx."),
            ("partword-atomics", "lbarx lharx stbcx. sthcx."),
        ];
        Vec::from_iter(crate::effects::extensions::find(EXTENSIONS, mnemonic).map(String::from))
    }
}
