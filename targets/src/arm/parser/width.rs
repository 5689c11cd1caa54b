//! How many bytes an instruction takes, where layout cannot change that.

use asmlens_mc::{Context, Flavor, Indexing, Instruction, Memory, Operand, OperandKind};

use crate::arm::mnemonic;
use crate::arm::register::{LINK, PC, STACK};
use crate::arm_family::Condition;

/// The groups of Thumb instructions that have a form of two bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Narrow {
    /// It has no other, or gets the other only by asking.
    Always,
    /// It depends on how far away a label is.
    ByDistance,
    Move,
    Add,
    Subtract,
    /// The result is also the first source; or either source, if it commutes.
    InPlace {
        commutes: bool,
    },
    Shift,
    /// `mvn` and `neg`.
    Unary,
    ReverseSubtract,
    Compare,
    /// Two low registers, and no choice about flags.
    LowPair,
    /// A load or store of so many bytes; of none, if it has no form with an immediate.
    Access(i64),
    /// `push` and `pop`, which may also list this register.
    Stack(u8),
    Multiple {
        loads: bool,
    },
}

/// The group of a mnemonic with no condition, and whether it has the `s` that sets flags.
#[rustfmt::skip]
fn narrow(name: &[u8]) -> Option<(Narrow, bool)> {
    let base = name.strip_suffix(b"s").unwrap_or(name);
    let group = match base {
        b"mov" => Narrow::Move,
        b"add" => Narrow::Add,
        b"sub" => Narrow::Subtract,
        b"and" | b"eor" | b"orr" | b"adc" | b"mul" => Narrow::InPlace { commutes: true },
        b"bic" | b"sbc" | b"ror" => Narrow::InPlace { commutes: false },
        b"lsl" | b"lsr" | b"asr" => Narrow::Shift,
        b"mvn" | b"neg" => Narrow::Unary,
        b"rsb" => Narrow::ReverseSubtract,
        _ => return Some((match name {
            b"bx" | b"blx" | b"bxns" | b"blxns" | b"cbz" | b"cbnz" | b"svc" | b"swi" | b"bkpt"
            | b"hlt" | b"nop" | b"yield" | b"wfe" | b"wfi" | b"sev" | b"sevl" | b"setend" | b"setpan"
            | b"cpsid" | b"cpsie" | b"cpy" | b"udf" | b"trap" => Narrow::Always,
            b"b" | b"adr" | b"adrl" | b"hint" => Narrow::ByDistance,
            b"cmp" => Narrow::Compare,
            b"cmn" | b"tst" | b"rev" | b"rev16" | b"revsh" | b"sxtb" | b"sxth" | b"uxtb" | b"uxth" => {
                Narrow::LowPair
            }
            b"ldr" | b"str" => Narrow::Access(4),
            b"ldrh" | b"strh" => Narrow::Access(2),
            b"ldrb" | b"strb" => Narrow::Access(1),
            b"ldrsb" | b"ldrsh" | b"ldsb" | b"ldsh" => Narrow::Access(0),
            b"push" => Narrow::Stack(LINK),
            b"pop" => Narrow::Stack(PC),
            b"ldm" | b"ldmia" | b"ldmfd" => Narrow::Multiple { loads: true },
            b"stm" | b"stmia" | b"stmea" | b"stmdb" | b"stmfd" => Narrow::Multiple { loads: false },
            _ => return None,
        }, false)),
    };
    Some((group, base != name))
}

/// Follows the instructions in order, since an `it` block changes what a narrow form means.
#[derive(Debug, Default)]
pub(super) struct Widths {
    /// How many more instructions the current `it` covers.
    covered: usize,
}

impl Widths {
    /// The size of the next instruction.
    #[inline]
    pub(super) fn next(&mut self, instruction: &Instruction, context: &Context) -> Option<u8> {
        let written = instruction.mnemonic.as_bytes();
        match (written, context.mode().thumb) {
            ([b'i', b't', ..], false) => Some(0),
            ([b'a', b'd', b'r', ..], false) if is_long_address(written) => Some(8),
            (_, false) => Some(4),
            ([b'i', b't', ..], true) => {
                self.covered = mnemonic::stem(written).len() - 1;
                Some(2)
            }
            (_, true) => self.thumb(instruction, context),
        }
    }

    fn thumb(&mut self, instruction: &Instruction, context: &Context) -> Option<u8> {
        let written = instruction.mnemonic.as_bytes();
        let in_block = self.covered > 0;
        self.covered = self.covered.saturating_sub(1);
        let found = mnemonic::split(written, narrow);
        let is_branch = matches!(found, Some(((Narrow::ByDistance, _), _))) && written[0] == b'b';
        let is_conditional = match found {
            Some((_, condition)) => condition.is_some() && !is_branch,
            None => mnemonic::stem(written)
                .last_chunk::<2>()
                .and_then(|end| Condition::named(end))
                .is_some(),
        };
        // The assembler may put an `it` before it.
        if is_conditional && !in_block {
            return None;
        }
        let is_narrow = match (written, found) {
            ([.., b'.', b'n'], _) => true,
            ([.., b'.', b'w'], _) | (_, None) => false,
            (_, Some(((Narrow::Always, _), _))) => is_plain(instruction)?,
            _ if !context.mode().unified_syntax && context.flavor() == Flavor::Gnu => true,
            (_, Some(((group, sets_flags), _))) => {
                // A narrow form sets the flags outside an `it` block, and does not inside one.
                let flags = FlagUse { sets: sets_flags, suit: sets_flags != in_block };
                is_narrow(group, flags, instruction, context)?
            }
        };
        Some(if is_narrow { 2 } else { 4 })
    }
}

fn is_long_address(written: &[u8]) -> bool {
    let found =
        mnemonic::split(written, |name| matches!(name, b"adr" | b"adrl").then_some(name.len()));
    matches!(found, Some((4, _)))
}

/// Whether an instruction that is narrow as a rule has no operand that makes it wide.
fn is_plain(instruction: &Instruction) -> Option<bool> {
    let is_last =
        |is: fn(&OperandKind) -> bool| instruction.operands.last().is_some_and(|it| is(&it.kind));
    Some(match instruction.mnemonic.as_bytes() {
        [b'b', b'l', ..] => is_last(|kind| matches!(kind, OperandKind::Register(_))),
        [b'c', b'p', b's', ..] => instruction.operands.len() == 1,
        [b'u', ..] => {
            instruction.operands.first().map_or(Some(0), |it| it.expr()?.as_constant())? < 256
        }
        _ => true,
    })
}

#[derive(Clone, Copy)]
struct FlagUse {
    sets: bool,
    /// Whether a narrow form would do to the flags what the mnemonic asks.
    suit: bool,
}

/// An operand, as far as width depends on it.
#[derive(Clone, Copy)]
enum Part<'a> {
    Register(u8),
    Number(i64),
    /// A list, by its mask.
    List(u16),
    Memory(&'a Memory),
}

fn part<'a>(operand: &'a Operand, context: &Context) -> Option<Part<'a>> {
    Some(match &operand.kind {
        OperandKind::Register(register) => Part::Register(u8::try_from(register.0).ok()?),
        OperandKind::Immediate(value) => Part::Number(context.evaluate(value).ok()?.as_constant()?),
        OperandKind::RegisterList(list) => {
            Part::List(list.iter().fold(0, |mask, register| mask | 1 << (register.0 & 15)))
        }
        OperandKind::Memory(memory) => Part::Memory(memory),
        _ => return None,
    })
}

/// `None` where that cannot be known yet, or where the two assemblers choose differently.
fn is_narrow(
    group: Narrow,
    flags: FlagUse,
    instruction: &Instruction,
    context: &Context,
) -> Option<bool> {
    use Part::{List, Number, Register};
    let operands = &instruction.operands[..];
    if let [.., Operand { kind: OperandKind::Shift(shift), .. }] = operands {
        return (group != Narrow::Move && shift.amount != Some(0)).then_some(false);
    }
    let mut parts = [Number(0); 3];
    for (slot, operand) in parts.iter_mut().zip(operands) {
        *slot = part(operand, context)?;
    }
    let parts = match (group, parts.get(..operands.len())?) {
        (
            Narrow::Add | Narrow::Subtract | Narrow::InPlace { .. } | Narrow::Shift,
            &[result, source],
        ) => &[result, result, source],
        (_, parts) => parts,
    };
    let low = parts.iter().all(|part| !matches!(part, Register(8..)));
    let usual = low && flags.suit;
    Some(match (group, parts) {
        (Narrow::ByDistance, _) | (Narrow::Add | Narrow::Subtract, [_, Register(PC), _]) => {
            return None;
        }
        // The assembler may turn it into its opposite.
        (Narrow::Move | Narrow::Add | Narrow::Subtract | Narrow::Compare, [.., Number(..0)]) => {
            return None;
        }
        (Narrow::Move, [_, Register(_)]) => !flags.sets || usual,
        (Narrow::Move, [_, Number(..256)]) | (Narrow::Unary, [_, Register(_)]) => usual,
        (Narrow::Add | Narrow::Subtract, [Register(STACK), Register(STACK), Number(bytes)]) => {
            !flags.sets && fits(*bytes, 4, 128)
        }
        (Narrow::Add, [Register(..8), Register(STACK), Number(bytes)]) => {
            !flags.sets && fits(*bytes, 4, 256)
        }
        (Narrow::Add | Narrow::Subtract, [Register(to), Register(from), Number(value)]) => {
            usual && *value < if to == from { 256 } else { 8 }
        }
        (Narrow::Add, [Register(to), Register(left), Register(right)]) => {
            usual || !flags.sets && (to == left || to == right)
        }
        (Narrow::Subtract, [_, _, Register(_)]) | (Narrow::ReverseSubtract, [_, _, Number(0)]) => {
            usual
        }
        (Narrow::Shift, [_, _, Number(0)]) | (Narrow::ReverseSubtract, [_, Number(0)]) => {
            return None;
        }
        (Narrow::Shift, [_, _, Number(_)]) => usual,
        (
            Narrow::InPlace { .. } | Narrow::Shift,
            [Register(to), Register(left), Register(right)],
        ) => usual && (to == left || to == right && group == Narrow::InPlace { commutes: true }),
        (Narrow::Compare, [_, Register(_)]) => true,
        (Narrow::Compare, [_, Number(..256)]) | (Narrow::LowPair, [_, Register(_)]) => low,
        (Narrow::Access(size), [_, Part::Memory(memory)]) => low && is_near(memory, size, context)?,
        (Narrow::Stack(extra), [List(mask)]) => mask & !(1 << extra) < 256,
        (Narrow::Multiple { loads }, [Register(base), List(mask)]) => {
            // Each of these may be rewritten as some other instruction.
            if *base == STACK || mask.is_power_of_two() {
                return None;
            }
            let descends = instruction.mnemonic.contains("db")
                || !loads && instruction.mnemonic.contains("fd");
            let is_loaded = loads && *base < 8 && mask >> base & 1 != 0;
            low && *mask < 256 && !descends && operands[0].write_back != is_loaded
        }
        _ => false,
    })
}

/// Whether a narrow load or store of `size` bytes can reach `memory`.
fn is_near(memory: &Memory, size: i64, context: &Context) -> Option<bool> {
    let offset = match &memory.displacement {
        Some(offset) => context.evaluate(offset).ok()?.as_constant()?,
        None => 0,
    };
    Some(match (u8::try_from(memory.base?.0).ok()?, memory.index) {
        _ if memory.indexing != Indexing::Offset => false,
        (PC, _) => return None,
        (..8, Some(index)) if index.0 < 8 => match memory.shift {
            Some(shift) => return (shift.amount? != 0).then_some(false),
            None => true,
        },
        (..8, None) => size != 0 && fits(offset, size, 32),
        (STACK, None) => size == 4 && fits(offset, 4, 256),
        _ => false,
    })
}

/// Whether `value` is one of the first `count` multiples of `step`.
fn fits(value: i64, step: i64, count: i64) -> bool {
    value % step == 0 && (0..count).contains(&(value / step))
}
