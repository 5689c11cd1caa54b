//! 32-bit Arm as compilers see it: constraints, modifiers, register classes and conventions.

use asmlens_mc::{ByteOrder, Context, Instruction};

use super::effects::{self, ARM_ENCODINGS, THUMB_ENCODINGS, r, shared_with_arm};
use super::register::{LINK, NamedRegister, PC, RegisterKind, STACK};
use super::version::{self, is_thumb1};
use crate::arm_family::analysis::{self, RegisterFile};
use crate::arm_family::{Condition, decode};
use crate::effects::{
    Abi, Bank, Clobber, Constraint, Decoded, Effects, Flags, InstructionSet, Reg, RegSet,
    RegisterClass, Slice, Spelling, Substitute, Unmatched,
};
use crate::{Os, Triple};

/// `r0` to `r12`, and `lr`.
const ALLOCATABLE: u32 = 0x5fff;

pub(crate) struct ArmMachine {
    pub(super) target: Triple,
    /// Whether the last instruction put a return address in `lr` by hand.
    pub(super) just_linked: bool,
}

impl ArmMachine {
    pub(crate) fn new(target: &Triple) -> Self {
        Self { target: target.clone(), just_linked: false }
    }

    /// A mask of the `q` registers, or the pairs of `d` registers: a microcontroller has 16 `d`.
    fn vectors(&self) -> u32 {
        if version::is_m_profile(&self.target) { 0x00ff } else { 0xffff }
    }
}

impl InstructionSet for ArmMachine {
    fn effects(
        &mut self,
        instruction: &Instruction,
        context: &Context,
    ) -> Result<Effects, Unmatched> {
        let effects = effects::effects(self, instruction, context);
        let is = |index: usize, number| {
            instruction.operands.get(index).and_then(|operand| operand.register())
                == Some(NamedRegister::core(number).into())
        };
        self.just_linked = instruction.mnemonic.starts_with("mov") && is(0, LINK) && is(1, PC);

        effects
    }

    fn decode(&mut self, bytes: &[u8], mode: Option<u8>) -> Result<Decoded, Unmatched> {
        let is_big = version::instruction_order(&self.target) == ByteOrder::Big;
        let half = |at: usize| {
            let pair =
                bytes.get(at..).and_then(<[u8]>::first_chunk).ok_or_else(decode::cut_short)?;
            Ok(u32::from(if is_big {
                u16::from_be_bytes(*pair)
            } else {
                u16::from_le_bytes(*pair)
            }))
        };
        let first = half(0)?;
        // Only Thumb has instructions of two bytes.
        let thumb = mode.map_or(self.target.is_thumb(), |bits| bits == 16) || bytes.len() == 2;
        let (table, word, length) = match thumb {
            false if is_big => (ARM_ENCODINGS, first << 16 | half(2)?, 4),
            false => (ARM_ENCODINGS, half(2)? << 16 | first, 4),
            true if first < 0xe800 => (THUMB_ENCODINGS, first, 2),
            true => {
                let word = first << 16 | half(2)?;
                shared_with_arm(word)
                    .map_or((THUMB_ENCODINGS, word, 4), |word| (ARM_ENCODINGS, word, 4))
            }
        };
        let text = decode::disassemble(table, word, length * 8)?;
        let text = format!(".syntax unified\n.code {}\n{text}", if thumb { 16 } else { 32 });
        decode::through_text(&self.target.clone(), &text, length, self)
    }

    fn width(&self, bank: Bank) -> u16 {
        if bank == Bank::Vector { 128 } else { 32 }
    }

    fn register(&self, name: &str) -> Option<Slice> {
        let name = if name == "rfp" { "r9" } else { name };
        Self::slice(NamedRegister::parse(name.as_bytes())?.into())
    }

    fn name(&self, slice: Slice) -> String {
        let within = |bits: u16| slice.start / bits == (slice.start + slice.bits - 1) / bits;
        let (kind, bits) = match slice.reg.bank {
            Bank::Vector if within(32) && slice.reg.number < 8 => (RegisterKind::S, 32),
            Bank::Vector if within(64) => (RegisterKind::D, 64),
            Bank::Vector => (RegisterKind::Q, 128),
            _ => (RegisterKind::R, 128),
        };
        let number = (u16::from(slice.reg.number) * 128 + slice.start) / bits;
        NamedRegister { kind, number: number as u8 }.to_string()
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        Some(match name {
            "cpsr" | "apsr" => Clobber::Flags(Flags::NZCV),
            "vfpcc" | "fpscr" | "apsrq" | "apsrge" | "pc" | "r15" => Clobber::Flags(Flags::NONE),
            _ => Clobber::Register(self.register(name)?),
        })
    }

    fn clobber_units(&self, slice: Slice, features: &[String]) -> Vec<Slice> {
        let has_neon =
            features.iter().any(|it| it == "neon") || self.target.cpu_name().contains("neon");
        let halves = slice.start / 64..(slice.start + slice.bits).div_ceil(64);
        match slice.reg.bank {
            Bank::Vector if has_neon && halves.len() == 2 => vec![slice.reg.low(128)],
            Bank::Vector => halves.map(|half| slice.reg.slice(64 * half, 64)).collect(),
            _ => vec![r(slice.reg.number)],
        }
    }

    fn constraint(&self, text: &str) -> Option<(Constraint, usize)> {
        if let Some(name) = text.strip_prefix("@cc") {
            let condition = Condition::named(name.as_bytes().get(..2)?)?;
            return Some((Constraint::Flags(condition.flags()), 5));
        }
        let length = if text.starts_with(['U', 'T']) { 2 } else { 1 };
        let registers = |bank, mask| Constraint::Registers(RegSet::new(bank, mask));
        let constraint = match text.get(..length)? {
            "l" if self.target.is_thumb() => registers(Bank::General, 0x00ff),
            "r" | "l" => registers(Bank::General, ALLOCATABLE),
            "h" => registers(Bank::General, ALLOCATABLE & 0xff00),
            "k" => registers(Bank::General, 1 << STACK),
            "Te" => registers(Bank::General, ALLOCATABLE & 0x5555),
            "To" => registers(Bank::General, ALLOCATABLE & 0xaaaa),
            "w" => registers(Bank::Vector, self.vectors()),
            "t" => registers(Bank::Vector, 0x00ff),
            "x" => registers(Bank::Vector, 0x000f),
            "Q" | "Um" | "Un" | "Uq" | "Us" | "Ut" | "Uv" | "Uy" => Constraint::Memory,
            "I" | "J" | "j" | "N" | "S" => Constraint::Immediate(1),
            "M" | "O" => Constraint::Immediate(4),
            "K" | "L" => Constraint::Immediate(-1),
            _ => return None,
        };
        Some((constraint, length))
    }

    fn register_class(&self, name: &str) -> Option<RegisterClass> {
        let (bank, mask, bits) = match name {
            "reg" if is_thumb1(&self.target) => (Bank::General, 0x00ff, 32),
            "reg" => (Bank::General, ALLOCATABLE, 32),
            "sreg" => (Bank::Vector, 0x00ff, 32),
            "sreg_low16" => (Bank::Vector, 0x000f, 32),
            "dreg" => (Bank::Vector, self.vectors(), 64),
            "dreg_low16" => (Bank::Vector, 0x00ff, 64),
            "dreg_low8" => (Bank::Vector, 0x000f, 64),
            "qreg" => (Bank::Vector, self.vectors(), 128),
            "qreg_low8" => (Bank::Vector, 0x00ff, 128),
            "qreg_low4" => (Bank::Vector, 0x000f, 128),
            _ => return None,
        };
        Some(RegisterClass { registers: RegSet::new(bank, mask), bits })
    }

    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched> {
        let core = |reg: Reg| NamedRegister::core(reg.number);
        let text = match (operand, spelling.modifier) {
            (Substitute::Register(reg), _) if reg.bank == Bank::Vector => {
                spell_vector(reg, spelling)
            }
            (Substitute::MemoryAt(reg), None) if spelling.offset != 0 => {
                Some(format!("[{}, #{}]", core(reg), spelling.offset))
            }
            (Substitute::Register(reg) | Substitute::MemoryAt(reg), Some('a'))
            | (Substitute::MemoryAt(reg), None | Some('A' | 'C')) => {
                Some(format!("[{}]", core(reg)))
            }
            (Substitute::Register(reg) | Substitute::Pair(reg, _), None | Some('Q'))
            | (Substitute::Pair(_, reg), Some('R' | 'H'))
            | (Substitute::MemoryAt(reg), Some('m')) => Some(core(reg).to_string()),
            (Substitute::Register(reg), Some('M')) => Some(format!("{{{}}}", core(reg))),
            (Substitute::Pair(low, high), Some('M')) => {
                Some(format!("{{{}, {}}}", core(low), core(high)))
            }
            (Substitute::Integer(value), None) => Some(format!("#{value}")),
            (Substitute::Integer(value), Some('c' | 'a')) => Some(value.to_string()),
            (Substitute::Integer(value), Some('n')) => Some(value.wrapping_neg().to_string()),
            (Substitute::Integer(value), Some('B')) => Some((!value as i32).to_string()),
            (Substitute::Integer(value), Some('L')) => Some((value & 0xffff).to_string()),
            (Substitute::Symbol(name), None | Some('c' | 'a')) => Some(name.into()),
            _ => None,
        };
        text.ok_or_else(|| analysis::unknown_modifier(spelling))
    }

    fn abi(&self, name: &str) -> Option<Abi> {
        if !matches!(name.trim_end_matches("-unwind"), "C" | "system" | "efiapi" | "aapcs") {
            return None;
        }
        let q = |number| Reg::new(Bank::Vector, number).low(128);
        // Apple's systems let a callee change `r9`.
        let scratch = |number: &u8| *number == 9 && self.target.os() == Os::Darwin;
        let core = [0, 1, 2, 3, 12, LINK].into_iter().chain((4..12).filter(scratch)).map(r);
        let passing = (0..4).flat_map(|number| [r(number).reg, q(number).reg]);
        Some(Abi {
            clobbered: core
                .chain(
                    RegSet::new(Bank::Vector, self.vectors() & 0xff0f).iter().map(|it| it.low(128)),
                )
                .collect(),
            preserved: (4..12).filter(|n| !scratch(n)).map(r).chain((4..8).map(q)).collect(),
            arguments: passing.collect(),
            ..Abi::default()
        })
    }

    fn extensions(&self, mnemonic: &str, statement: &str, _: &Effects) -> Vec<String> {
        Vec::from_iter(super::extensions::extension(mnemonic, statement).map(String::from))
    }
}

fn spell_vector(reg: Reg, spelling: Spelling<'_>) -> Option<String> {
    let q = reg.number;
    let by_class = spelling.rust_class.and_then(|class| class.chars().next());
    let by_size = spelling.size.map(|size| match size {
        ..=4 => 's',
        5..=8 => 'd',
        _ => 'q',
    });
    Some(match spelling.modifier.or(by_class).or(by_size)? {
        's' if q < 8 => format!("s{}", q * 4),
        'd' | 'P' | 'e' => format!("d{}", q * 2),
        'f' => format!("d{}", q * 2 + 1),
        'y' => format!("d{}[0]", q * 2),
        'q' => format!("q{q}"),
        'h' if by_size? == 'q' => format!("{{d{}-d{}}}", q * 2, q * 2 + 1),
        'h' => format!("{{d{}}}", q * 2),
        _ => return None,
    })
}
