//! Works out the [`Effects`] of one instruction: the steps that both CPUs take alike.

use std::ops::RangeInclusive;

use asmlens_mc::{
    BinaryOp, Context, Expr, Indexing, Instruction, Memory, Operand, OperandKind, Register, Shift,
};
use rustc_hash::FxHashMap;

use crate::effects::{
    Access, Address, Destination, Effects, Flags, MemoryAccess, Operation, Place, Slice, Transfer,
    Unmatched, When,
};

pub(crate) type Result<T = ()> = std::result::Result<T, Unmatched>;

/// Mnemonics of one class: the class, how many operands they take (a final shift aside), and their
/// names. `ld{,a}x{r,p}` stands for four names, as in a shell.
pub(crate) type Row<Class> = (Class, RangeInclusive<usize>, &'static str);

/// The rows of a table, by mnemonic.
pub(crate) type Index<Class> = FxHashMap<Box<[u8]>, &'static Row<Class>>;

pub(crate) fn index<Class>(rows: &'static [Row<Class>]) -> Index<Class> {
    let mut index = Index::default();
    for row in rows {
        for name in row.2.split_whitespace().flat_map(expand_braces) {
            let earlier = index.insert(name.as_bytes().into(), row);
            debug_assert!(earlier.is_none(), "`{name}` is listed twice");
        }
    }
    index
}

fn expand_braces(pattern: &str) -> Vec<String> {
    let Some((head, (choices, tail))) =
        pattern.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)))
    else {
        return vec![pattern.into()];
    };
    let tails = expand_braces(tail);
    let with = |choice| tails.iter().map(move |tail| format!("{head}{choice}{tail}"));
    choices.split(',').flat_map(with).collect()
}

/// Which way data moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Load,
    Store,
    /// An atomic update.
    Both,
}

/// What the shared steps need to know of a CPU.
pub(crate) trait RegisterFile {
    /// The bits that a register holds. The zero register and the program counter hold none.
    fn slice(register: Register) -> Option<Slice>;
}

/// One instruction, and what is known of its effects so far.
pub(crate) struct Analysis<'a, C> {
    pub(crate) cpu: &'a C,
    /// The mnemonic, less any condition or type.
    pub(crate) name: &'a str,
    pub(crate) instruction: &'a Instruction,
    pub(crate) operands: &'a [Operand],
    pub(crate) effects: Effects,
    pub(crate) context: &'a Context,
}

impl<'a, C: RegisterFile> Analysis<'a, C> {
    pub(crate) fn new(
        cpu: &'a C,
        name: &'a str,
        instruction: &'a Instruction,
        context: &'a Context,
    ) -> Self {
        let operands = &instruction.operands;
        Self { cpu, name, instruction, operands, effects: Effects::default(), context }
    }

    /// How many operands there are, a final shift aside.
    pub(crate) fn count(&self) -> usize {
        self.operands.len() - usize::from(self.shift().is_some())
    }

    /// The final shift, if there is one.
    pub(crate) fn shift(&self) -> Option<Shift> {
        match self.operands.last()?.kind {
            OperandKind::Shift(shift) => Some(shift),
            _ => None,
        }
    }

    pub(crate) fn expect_count(&self, allowed: &RangeInclusive<usize>) -> Result {
        let (found, mnemonic) = (self.count(), self.instruction.mnemonic);
        let wanted = match (*allowed.start(), *allowed.end()) {
            _ if allowed.contains(&found) => return Ok(()),
            (1, 1) => "1 operand".into(),
            (least, most) if least == most => format!("{least} operands"),
            (least, most) => format!("{least} to {most} operands"),
        };
        Err(Unmatched::Invalid(format!("`{mnemonic}` takes {wanted}, not {found}")))
    }

    /// The complaint that operand `index` is not `wanted`.
    pub(crate) fn expected(&self, index: usize, wanted: &str) -> Unmatched {
        let mnemonic = self.instruction.mnemonic;
        Unmatched::Invalid(format!("operand {} of `{mnemonic}` must be {wanted}", index + 1))
    }

    pub(crate) fn kind(&self, index: usize) -> Option<&'a OperandKind> {
        self.operands.get(index).map(|operand| &operand.kind)
    }

    pub(crate) fn register(&self, index: usize) -> Result<Register> {
        let register = self.operands.get(index).and_then(Operand::register);
        register.ok_or_else(|| self.expected(index, "a register"))
    }

    pub(crate) fn memory(&self, index: usize) -> Result<&'a Memory> {
        match self.kind(index) {
            Some(OperandKind::Memory(memory)) => Ok(memory),
            _ => Err(self.expected(index, "an address in brackets")),
        }
    }

    /// The keyword at `index`, or nothing if the operand is of another kind.
    pub(crate) fn keyword(&self, index: usize) -> &'a str {
        match self.kind(index) {
            Some(OperandKind::Keyword(word)) => word,
            _ => "",
        }
    }

    /// The value of the immediate at `index`, if there is one and it is known.
    pub(crate) fn immediate(&self, index: usize) -> Option<i64> {
        match self.kind(index)? {
            OperandKind::Immediate(value) => self.constant(value),
            _ => None,
        }
    }

    pub(crate) fn constant(&self, expr: &Expr) -> Option<i64> {
        constant(expr, self.context)
    }

    pub(crate) fn read(&mut self, slice: Slice) {
        self.effects.reads.push(Access::named(slice));
    }

    pub(crate) fn write(&mut self, slice: Slice) {
        self.effects.writes.push(Access::named(slice));
    }

    pub(crate) fn read_implicitly(&mut self, slice: Slice, when: When) {
        self.effects.reads.push(Access::implicit(slice).only(when));
    }

    pub(crate) fn write_implicitly(&mut self, slice: Slice, when: When) {
        self.effects.writes.push(Access::implicit(slice).only(when));
    }

    pub(crate) fn transfer(&mut self, to: impl Into<Place>, operation: Operation) {
        self.effects.transfers.push(Transfer::new(to, operation));
    }

    /// Notes flags that the instruction may set, and otherwise leaves alone.
    pub(crate) fn may_set(&mut self, flags: Flags) {
        self.effects.flags_written |= flags;
        self.effects.flags_maybe_kept |= flags;
    }

    /// Notes an access to memory, and gives its place for transfers.
    pub(crate) fn access(&mut self, address: Address, size: Option<u32>, way: Direction) -> Place {
        let (reads, writes) = (way != Direction::Store, way != Direction::Load);
        self.effects.memory.push(MemoryAccess { address, size, reads, writes });
        Place::Memory(self.effects.memory.len() as u8 - 1)
    }

    /// The address that an expression stands for.
    pub(crate) fn named_address(&self, expr: &Expr) -> Address {
        let mut address = Address::default();
        match (expr, self.context.evaluate(expr)) {
            (Expr::Symbol(mention), _) if mention.modifier.is_some() => {
                address.symbol = Some(mention.symbol);
                address.inexact = true;
            }
            (Expr::Target(_, inner), _) => {
                address = self.named_address(inner);
                address.inexact = true;
            }
            (_, Ok(value)) if value.minus.is_none() && offset_from_here(expr).is_none() => {
                (address.symbol, address.offset) = (value.plus, value.constant);
            }
            _ => address.inexact = true,
        }
        let modifier = match expr {
            Expr::Target(name, _) => name,
            Expr::Symbol(mention) => mention.modifier.unwrap_or_default(),
            _ => "",
        };
        address.constant_pool =
            ["got", "tlsdesc", "tlvp"].iter().any(|table| modifier.starts_with(table));
        address.thread_relative = modifier.starts_with("tprel");
        address
    }

    /// What `ldr register, =expr` puts in a register of `bits` bits.
    pub(crate) fn literal(&self, expr: &Expr, bits: u16) -> Operation {
        match self.constant(expr) {
            Some(value) if bits == 32 => Operation::Copy(i64::from(value as u32).into()),
            Some(value) => Operation::Copy(value.into()),
            None => Operation::Address(self.named_address(expr), bits),
        }
    }

    /// Where the branch whose target is operand `index` goes.
    pub(crate) fn destination(&self, index: usize) -> Result<Destination> {
        let Some(OperandKind::Address(expr)) = self.kind(index) else {
            return Err(self.expected(index, "a label"));
        };
        Ok(match (expr.as_symbol(), offset_from_here(expr), self.named_address(expr)) {
            (Some(symbol), ..) => Destination::Symbol(symbol, 0),
            (_, Some(offset), _) => Destination::Relative(offset),
            (.., Address { symbol: Some(symbol), offset, inexact: false, .. }) => {
                Destination::Symbol(symbol, offset)
            }
            _ => Destination::Unknown,
        })
    }

    /// The address at operand `index`. Notes the registers that it reads, and any write-back.
    pub(crate) fn address(&mut self, index: usize) -> Result<Address> {
        if let Some(OperandKind::Address(label)) = self.kind(index) {
            return Ok(self.named_address(label));
        }
        let memory = self.memory(index)?;
        let mut address =
            memory.displacement.as_ref().map(|expr| self.named_address(expr)).unwrap_or_default();
        address.base = memory.base.and_then(C::slice);
        if let Some(index) = memory.index.and_then(C::slice) {
            let (op, amount) = memory.shift.map_or(("lsl", Some(0)), |by| (by.op, by.amount));
            let amount = amount.filter(|&bits| bits < 15 && matches!(op, "lsl" | "uxtw" | "sxtx"));
            let scale = 1 << amount.unwrap_or(0);
            address.index = Some((index, if memory.subtract_index { -scale } else { scale }));
            address.inexact |= amount.is_none();
            self.read(index);
        }
        let Some(base) = address.base else {
            // Relative to the program counter, where only literals are kept.
            return Ok(Address { inexact: true, constant_pool: true, ..address });
        };
        self.read(base);
        if memory.indexing != Indexing::Offset {
            self.write(base);
            match address.index {
                _ if address.inexact || address.symbol.is_some() => {}
                None => self.effects.transfers.push(Transfer::advance(base, address.offset)),
                Some((index, 1)) => self.transfer(base, Operation::Add(base.into(), index.into())),
                Some((index, -1)) => {
                    self.transfer(base, Operation::Subtract(base.into(), index.into()));
                }
                Some(_) => self.transfer(base, Operation::Address(address, base.bits)),
            }
        }
        Ok(if memory.indexing == Indexing::Post { Address::based(base, 0) } else { address })
    }
}

/// The value of `expr`, unless it is unknown or asks for a relocation.
pub(crate) fn constant(expr: &Expr, context: &Context) -> Option<i64> {
    match expr {
        Expr::Target(..) => None,
        _ => context.evaluate(expr).ok()?.as_constant(),
    }
}

/// Whether an operand that was read as a keyword is also the name of a symbol.
pub(crate) fn is_symbol(operand: &Operand, context: &Context) -> bool {
    context.find(context.sources().text(operand.span)).is_some()
}

/// `address`, so many bytes further on.
pub(crate) fn beyond(address: Address, bytes: u32) -> Address {
    Address { offset: address.offset.wrapping_add(bytes.into()), ..address }
}

/// The `n` of `. + n`.
fn offset_from_here(expr: &Expr) -> Option<i64> {
    let Expr::Binary(op, sides) = expr else { return (*expr == Expr::Here).then_some(0) };
    match (op, &**sides) {
        (BinaryOp::Add | BinaryOp::Subtract, [left, Expr::Constant(right)]) => {
            op.apply(offset_from_here(left)?, *right)
        }
        (BinaryOp::Add, [Expr::Constant(left), right]) => op.apply(*left, offset_from_here(right)?),
        _ => None,
    }
}

/// The answer for a modifier that we cannot apply to its operand.
pub(crate) fn unknown_modifier(spelling: crate::effects::Spelling<'_>) -> Unmatched {
    Unmatched::Unknown(match spelling.modifier {
        Some(modifier) => format!("modifier `{}` on such an operand", modifier.escape_debug()),
        None => "an operand whose register depends on a type that is not known".into(),
    })
}
