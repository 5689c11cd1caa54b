//! MIPS as a compiler sees it: registers, constraints and the calling conventions.

use asmlens_mc::{ByteOrder, Context, Instruction};

use super::Abi as MipsAbi;
use super::effects::{ENCODINGS, HIGH, LOW, Mips, TABLE};
use super::parser::is_release_6;
use super::register::register;
use crate::Triple;
use crate::effects::{
    Abi, Access, Bank, Clobber, Constraint, Decoded, Effects, Flags, InstructionSet, Reg, RegSet,
    RegisterClass, Slice, Spelling, Substitute, Unmatched, When, is_c_abi,
};
use crate::isa_table::Semantics;

/// `$2` to `$25`, `$30` and `$31`.
const ALLOCATABLE: u32 = 0xc3ff_fffc;
/// `$16` to `$23`, and `$30`.
const SAVED: u32 = 0x40ff_0000;
const EVEN: u32 = 0x5555_5555;

/// The [`InstructionSet`] for 32-bit and 64-bit MIPS.
pub(crate) struct MipsMachine {
    abi: MipsAbi,
    cpu: Mips,
}

impl MipsMachine {
    pub(crate) fn new(target: &Triple) -> Self {
        let (abi, is_release_6) = (MipsAbi::of(target), target.cpu_name().contains("r6"));
        let cpu = Mips {
            bits: if abi == MipsAbi::O32 { 32 } else { 64 },
            pointer_bits: 8 * u16::from(abi.pointer_size()),
            order: target.byte_order(),
            is_release_6,
            pairs_floats: abi == MipsAbi::O32 && !is_release_6,
        };
        Self { abi, cpu }
    }

    fn floats(&self) -> u32 {
        if self.cpu.pairs_floats { EVEN } else { u32::MAX }
    }
}

impl InstructionSet for MipsMachine {
    fn effects(&mut self, it: &Instruction, context: &Context) -> Result<Effects, Unmatched> {
        let mode = it.mode;
        if mode.compressed == Some(true) {
            return Err(Unmatched::Unknown("microMIPS or MIPS16 code".into()));
        }
        let cpu = Mips {
            is_release_6: is_release_6(mode).unwrap_or(self.cpu.is_release_6),
            pairs_floats: self.cpu.pairs_floats && !mode.wide_floats,
            ..self.cpu
        };
        let count = it.operands.len();
        let lacks_row = |count| TABLE.fields(&it.mnemonic, count).is_none();
        let mut effects = match it.operands.first() {
            // `addu $2, $3` stands for `addu $2, $2, $3`.
            Some(first)
                if first.register().is_some() && lacks_row(count) && !lacks_row(count + 1) =>
            {
                let mut longer = it.clone();
                longer.operands.insert(0, first.clone());
                TABLE.effects(&cpu, &longer, Some(context))
            }
            _ => TABLE.effects(&cpu, it, Some(context)),
        };
        match &mut effects {
            Ok(effects) => {
                effects.delay_slot = effects.delay_slot.filter(|_| mode.no_reorder);
                // What may be several instructions may use the assembler's register.
                let temporary = mode.temporary.filter(|_| it.size.is_none()).map(Reg::general);
                let write = |reg: Reg| Access::implicit(reg.low(cpu.bits)).only(When::Sometimes);
                effects.writes.extend(temporary.map(write));
            }
            // Vendors and extensions have given most mnemonics further operands.
            Err(Unmatched::Invalid(why)) if !why.contains("must be from") => {
                return Err(Unmatched::Unknown(format!("this form of `{}`", it.mnemonic)));
            }
            Err(_) => {}
        }
        effects
    }

    fn decode(&mut self, bytes: &[u8], _: Option<u8>) -> Result<Decoded, Unmatched> {
        TABLE.decode(&self.cpu, ENCODINGS, self.cpu.order, bytes)
    }

    fn width(&self, bank: Bank) -> u16 {
        match bank {
            Bank::General | Bank::Special => self.cpu.bits,
            Bank::Condition => 8,
            _ => 128,
        }
    }

    fn register(&self, name: &str) -> Option<Slice> {
        match name.trim_start_matches('$') {
            "hi" => Some(HIGH.low(self.cpu.bits)),
            "lo" => Some(LOW.low(self.cpu.bits)),
            name => self.cpu.slice(register(name.as_bytes(), self.abi)?),
        }
    }

    fn name(&self, slice: Slice) -> String {
        let number = slice.reg.number;
        match slice.reg.bank {
            Bank::General if number == 29 => "$sp".into(),
            Bank::General => format!("${number}"),
            Bank::Special => if slice.reg == HIGH { "hi" } else { "lo" }.into(),
            Bank::Condition => format!("$fcc{number}"),
            _ => format!("$f{number}"),
        }
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        let name = name.trim_start_matches('$');
        // The DSP's accumulators and MSA's control registers are not followed.
        if matches!(name, "0" | "zero")
            || ["ac", "msa", "dsp"].iter().any(|it| name.starts_with(it))
        {
            return Some(Clobber::Flags(Flags::NONE));
        }
        let reg = self.register(name)?.reg;
        Some(Clobber::Register(reg.low(self.width(reg.bank))))
    }

    fn constraint(&self, text: &str) -> Option<(Constraint, usize)> {
        let length = if text.starts_with('Z') { 2 } else { 1 };
        let set = |bank, mask| Constraint::Registers(RegSet::new(bank, mask));
        let constraint = match text.get(..length)? {
            "r" | "d" | "y" => set(Bank::General, ALLOCATABLE),
            "c" => set(Bank::General, 1 << 25),
            "v" => set(Bank::General, 1 << 3),
            "f" => set(Bank::Float, self.floats()),
            "z" => set(Bank::Condition, 0xff),
            "l" => Constraint::Registers(LOW.into()),
            "h" => Constraint::Registers(HIGH.into()),
            "x" => Constraint::Pair(LOW, HIGH),
            "I" | "K" | "O" | "P" => Constraint::Immediate(1),
            "J" | "G" => Constraint::Immediate(0),
            "L" | "M" => Constraint::Immediate(0x1_0000),
            "N" => Constraint::Immediate(-1),
            "R" | "ZC" => Constraint::Memory,
            "ZD" => Constraint::Address,
            _ => return None,
        };
        Some((constraint, length))
    }

    fn register_class(&self, name: &str) -> Option<RegisterClass> {
        let (bank, mask, bits) = match name {
            "reg" => (Bank::General, ALLOCATABLE, self.cpu.bits),
            "freg" => (Bank::Float, self.floats(), 64),
            _ => return None,
        };
        Some(RegisterClass { registers: RegSet::new(bank, mask), bits })
    }

    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched> {
        use Substitute::{Integer, MemoryAt, Pair, Register, Symbol};
        let name = |reg: Reg| self.name(reg.low(8));
        // Of two words, the one with the higher address or number.
        let later = if self.cpu.order == ByteOrder::Big { 'L' } else { 'M' };
        let is_second = spelling.modifier.is_some_and(|it| it == 'D' || it == later);
        Ok(match (spelling.modifier, operand) {
            (Some('w'), Register(reg)) => format!("$w{}", reg.number),
            (Some('z'), Integer(0)) => "$0".into(),
            (_, Register(reg) | Pair(reg, _)) if is_second => {
                name(Reg::new(reg.bank, (reg.number + 1) % 32))
            }
            (None | Some('z' | 'L' | 'M'), Register(reg) | Pair(reg, _)) => name(reg),
            (None | Some('a' | 'z' | 'D' | 'L' | 'M'), MemoryAt(reg))
            | (Some('a'), Register(reg)) => {
                format!("{}({})", spelling.offset + 4 * i64::from(is_second), name(reg))
            }
            (Some('n'), Integer(number)) => number.wrapping_neg().to_string(),
            (Some('m'), Integer(number)) => number.wrapping_sub(1).to_string(),
            (Some('x'), Integer(number)) => (number as u16).to_string(),
            (None | Some('z' | 'c' | 'd' | 'X'), Integer(number)) => number.to_string(),
            (None | Some('z' | 'c' | 'l'), Symbol(symbol)) => symbol.into(),
            (modifier, _) => return Err(Unmatched::modifier(modifier)),
        })
    }

    fn abi(&self, name: &str) -> Option<Abi> {
        let (set, word) = (RegSet::new, self.cpu.bits);
        // In o32 it is the caller that puts `$gp` back.
        let (saved, saved_floats, arguments, float_arguments) = match self.abi {
            MipsAbi::O32 => (SAVED, EVEN << 20, 0xf0, 0x5000),
            MipsAbi::N32 => (SAVED | 1 << 28, EVEN << 20, 0xff0, 0xf_f000),
            MipsAbi::N64 => (SAVED | 1 << 28, !0 << 24, 0xff0, 0xf_f000),
        };
        let clobbered = (set(Bank::General, ALLOCATABLE & !SAVED | 1 << 1).slices(0, word))
            .chain(set(Bank::Float, self.floats() & !saved_floats).slices(0, 128))
            .chain(set(Bank::Float, saved_floats).slices(64, 128))
            .chain(set(Bank::Condition, 0xff).slices(0, 8))
            .chain(set(Bank::Special, 0b11).slices(0, word));
        let preserved = set(Bank::General, saved)
            .slices(0, word)
            .chain(set(Bank::Float, saved_floats).slices(0, 64));
        is_c_abi(name).then(|| Abi {
            clobbered: clobbered.collect(),
            preserved: preserved.collect(),
            arguments: set(Bank::General, arguments)
                .iter()
                .chain(set(Bank::Float, float_arguments).iter())
                .collect(),
            red_zone: 0,
        })
    }

    fn extensions(&self, _: &str, statement: &str, _: &Effects) -> Vec<String> {
        Vec::from_iter(statement.contains("$w").then(|| "msa".into()))
    }
}
