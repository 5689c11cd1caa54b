//! A parsed instruction in the terms that the forms use, with its registers and address checked.

use asmlens_mc::{self as mc, Context, Flavor, OperandKind};
use iced_x86::{Register, RoundingControl};
use smallvec::SmallVec;

use super::prefixes::{Group, Prefixes};
use crate::effects::{Linear, Unmatched};
use crate::x86::machine::register_name;

/// What was written, apart from the mnemonic's meaning.
pub(super) struct Statement<'a> {
    pub(super) mnemonic: &'a str,
    pub(super) mode: mc::Mode,
    pub(super) flavor: Flavor,
    pub(super) prefixes: Prefixes,
    /// Whether a prefix is spelled `rep` or its like, and not `bnd` or `xacquire`.
    pub(super) repeats: bool,
    /// In the order written.
    pub(super) arguments: SmallVec<[Argument; 4]>,
    /// Whether an operand has AT&T's `*`.
    pub(super) indirect: bool,
    pub(super) mask: Register,
    pub(super) zeroing: bool,
    pub(super) rounding: RoundingControl,
    /// `{sae}`
    pub(super) suppresses_exceptions: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Argument {
    Register(Register),
    Immediate(Linear),
    Memory(Memory),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Memory {
    pub(super) segment: Register,
    pub(super) base: Register,
    pub(super) index: Register,
    pub(super) scale: u8,
    pub(super) displacement: Linear,
    /// What `ptr` says, in bytes.
    pub(super) size: Option<u8>,
    pub(super) broadcast: Option<u8>,
}

impl Memory {
    pub(super) fn has_registers(&self) -> bool {
        self.base != Register::None || self.index != Register::None
    }

    /// The size in bits that the registers give to the address, if there are any.
    pub(super) fn address_size(&self) -> Option<u8> {
        let sized = [self.base, self.index].into_iter().find(|it| it.is_gpr() || it.is_ip());
        sized.map(|register| 8 * register.size() as u8)
    }
}

fn invalid<T>(reason: impl Into<String>) -> Result<T, Unmatched> {
    Err(Unmatched::Invalid(reason.into()))
}

impl<'a> Statement<'a> {
    pub(super) fn new(text: &'a mc::Instruction, context: &Context) -> Result<Self, Unmatched> {
        let mut statement = Self {
            mnemonic: &text.mnemonic,
            mode: text.mode,
            flavor: context.flavor(),
            prefixes: Prefixes::default(),
            repeats: text.prefixes.iter().any(|prefix| prefix.starts_with("rep")),
            arguments: SmallVec::new(),
            indirect: false,
            mask: Register::None,
            zeroing: false,
            rounding: RoundingControl::None,
            suppresses_exceptions: false,
        };
        for prefix in &text.prefixes {
            if !statement.prefixes.add_name(prefix, text.mode.bits) {
                return Err(Unmatched::Unknown(format!("prefix `{prefix}`")));
            }
        }
        for operand in &text.operands {
            statement.add(operand, context)?;
        }
        // The older spellings of `{load}`, `{store}`, `{disp8}` and `{disp32}`.
        if let Some((stem, suffix @ ("s" | "d8" | "d32"))) = text.mnemonic.split_once('.') {
            statement.mnemonic = stem;
            match suffix {
                "s" => {
                    let is_vector = !statement.registers().any(Register::is_gpr);
                    statement.prefixes.store = Some(is_vector);
                }
                _ => statement.prefixes.displacement = Some(if suffix == "d8" { 1 } else { 4 }),
            }
        }
        Ok(statement)
    }

    fn add(&mut self, operand: &mc::Operand, context: &Context) -> Result<(), Unmatched> {
        self.indirect |= operand.indirect;
        self.zeroing |= operand.zeroing;
        if operand.mask.is_some() {
            self.mask = self.register(operand.mask)?;
            if !self.mask.is_k() || self.mask == Register::K0 {
                return invalid(format!("`{}` cannot be a write mask", register_name(self.mask)));
            }
        }
        let value = operand.expr().map(|expr| Linear::of(expr, context)).unwrap_or_default();
        let direct = Memory {
            scale: 1,
            displacement: value,
            broadcast: operand.broadcast,
            ..Memory::default()
        };
        let argument = match &operand.kind {
            OperandKind::Register(register) => Argument::Register(self.register(Some(*register))?),
            OperandKind::Immediate(_) => Argument::Immediate(value),
            OperandKind::Address(_) => Argument::Memory(direct),
            OperandKind::Memory(memory) => self.memory(Memory {
                segment: self.register(memory.segment)?,
                base: self.register(memory.base)?,
                index: self.register(memory.index)?,
                scale: memory.scale.unwrap_or(1),
                size: memory.size,
                ..direct
            })?,
            OperandKind::Keyword(word) => return self.round(word.trim_matches(['{', '}'])),
            _ => return Err(Unmatched::Unknown(format!("an operand of `{}`", self.mnemonic))),
        };
        self.arguments.push(argument);
        Ok(())
    }

    fn round(&mut self, word: &str) -> Result<(), Unmatched> {
        match word {
            "rn-sae" => self.rounding = RoundingControl::RoundToNearest,
            "rd-sae" => self.rounding = RoundingControl::RoundDown,
            "ru-sae" => self.rounding = RoundingControl::RoundUp,
            "rz-sae" => self.rounding = RoundingControl::RoundTowardZero,
            "sae" => self.suppresses_exceptions = true,
            _ => return Err(Unmatched::Unknown(format!("operand `{word}`"))),
        }
        Ok(())
    }

    fn register(&self, register: Option<mc::Register>) -> Result<Register, Unmatched> {
        let number = register.map_or(0, |register| usize::from(register.0));
        let known = Register::try_from(number).ok().filter(|&it| it <= Register::TMM7);
        let register = known.ok_or_else(|| Unmatched::Unknown("a register of APX".into()))?;
        let long_only = needs_rex(register) || register.is_ip() || register.is_tmm();
        if long_only && self.mode.bits != 64 {
            return invalid(format!("`{}` exists only in 64-bit code", register_name(register)));
        }
        Ok(register)
    }

    fn memory(&self, mut memory: Memory) -> Result<Argument, Unmatched> {
        use Register::{BP, BX, DI, DX, ESP, RSP, SI};
        if (memory.base, memory.index) == (DX, Register::None) && !self.mode.intel_syntax {
            return Ok(Argument::Register(DX));
        }
        let backwards =
            matches!(memory.index, ESP | RSP | BX | BP) || memory.base.is_vector_register();
        if self.mode.intel_syntax && memory.scale == 1 && backwards {
            (memory.base, memory.index) = (memory.index, memory.base);
        }
        let Memory { base, index, .. } = memory;
        let name = register_name;
        if index == Register::None {
            memory.scale = 1;
        }
        let is_wide = |register: Register| register.is_gpr() && !register.is_gpr8();
        if !(base == Register::None || is_wide(base) || base.is_ip()) {
            return invalid(format!("`{}` cannot be the base of an address", name(base)));
        }
        let can_index = is_wide(index) && !matches!(index, ESP | RSP) || index.is_vector_register();
        if index != Register::None && (!can_index || base.is_ip()) {
            return invalid(format!("`{}` cannot be the index of this address", name(index)));
        }
        if base.is_gpr() && index.is_gpr() && base.size() != index.size() {
            let (base, index) = (name(base), name(index));
            return invalid(format!(
                "the address mixes `{base}` and `{index}`, which differ in size"
            ));
        }
        if !matches!(memory.scale, 1 | 2 | 4 | 8) {
            return invalid("an index can be scaled only by 1, 2, 4 or 8");
        }
        if memory.address_size() == Some(16) {
            let legal =
                matches!((base, index), (BX | BP, SI | DI) | (BX | BP | SI | DI, Register::None));
            if self.mode.bits == 64 || !legal || memory.scale != 1 {
                let register = name(if base == Register::None { index } else { base });
                return invalid(format!("`{register}` is too narrow for this address"));
            }
        }
        Ok(Argument::Memory(memory))
    }

    /// The size in bits of an address that no register gives a size to.
    pub(super) fn address_size(&self) -> u8 {
        match (self.mode.bits, self.prefixes.has(Group::AddressSize)) {
            (bits, false) => bits,
            (32, true) => 16,
            (_, true) => 32,
        }
    }

    pub(super) fn memory_operand(&self) -> Option<&Memory> {
        self.arguments.iter().find_map(|argument| match argument {
            Argument::Memory(memory) => Some(memory),
            _ => None,
        })
    }

    /// Every register in the text.
    pub(super) fn registers(&self) -> impl Iterator<Item = Register> {
        let each = self.arguments.iter().flat_map(|argument| match *argument {
            Argument::Register(register) => [register, Register::None],
            Argument::Memory(memory) => [memory.base, memory.index],
            Argument::Immediate(_) => [Register::None; 2],
        });
        each.chain([self.mask]).filter(|&register| register != Register::None)
    }
}

/// Whether the register cannot be named without a REX prefix or its like.
pub(super) fn needs_rex(register: Register) -> bool {
    if register.is_gpr8() {
        return register >= Register::SPL;
    }
    register.is_gpr64()
        || (register.is_gpr() || register.is_vector_register()) && register.number() >= 8
}
