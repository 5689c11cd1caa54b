//! Gives a row's effects for one instruction's operands.

use asmlens_mc::{Context, Instruction, OperandKind, Register, Word};

use super::fit::Operands;
use super::statement::{self, Atom, Number, Operator, Statement, Term};
use super::{Form, IsaTable, Value};
use crate::effects::{
    Access, Address, Clobber, Destination, Effects, Flags, Linear, MemoryAccess, Operation, Place,
    Predicate, Slice, Source, Test, Transfer, Unmatched, When,
};

/// What a table leaves to its CPU.
pub(crate) trait Semantics {
    /// The width of a general register.
    fn word_bits(&self) -> u16;

    /// The bits that one of the parser's registers stands for, unless it always reads as zero.
    fn slice(&self, register: Register) -> Option<Slice>;

    /// The flags that one of the parser's registers stands for, if it has no slice for that reason.
    fn flags(&self, _: Register) -> Option<Flags> {
        None
    }

    /// Whether a register may be written as a bare number.
    fn numbers_are_registers(&self) -> bool {
        false
    }

    /// What `$name` stands for.
    fn named(&self, name: &str) -> Option<Clobber>;

    /// Judges a word in the column of conditions. The error is a predicate: "needs a 64-bit CPU".
    fn admits(&self, condition: &str, instruction: &Instruction) -> Result<(), String>;

    /// Adds the effects of `@name`, which the table does not define.
    fn irregular(&self, name: &str, builder: &mut Builder<'_>) -> Result<(), Unmatched>;
}

/// One instruction's effects so far.
pub(crate) struct Builder<'a> {
    pub(crate) instruction: &'a Instruction,
    /// `None` for an instruction that was written as data.
    pub(crate) context: Option<&'a Context>,
    pub(crate) effects: Effects,
    table: &'a IsaTable,
    cpu: &'a dyn Semantics,
    form: &'a Form,
    operands: Operands,
}

/// A term, with the operands filled in.
#[derive(Clone, Copy)]
enum Resolved {
    /// With whether the text names it.
    Register(Slice, bool),
    Flags(Flags),
    /// Also a register that reads as zero.
    Integer(Linear),
    /// With its size in bytes.
    Memory(Address, Option<u32>),
    Address(Address),
}

impl IsaTable {
    /// What `instruction` does. A decoder passes one that it has put together, and no `context`.
    pub(crate) fn effects(
        &self,
        cpu: &dyn Semantics,
        instruction: &Instruction,
        context: Option<&Context>,
    ) -> Result<Effects, Unmatched> {
        let (form, operands) = self.fit(cpu, instruction, context)?;
        Builder {
            instruction,
            context,
            effects: Effects::default(),
            table: self,
            cpu,
            form,
            operands,
        }
        .finish()
    }

    fn statements(&self, form: &Form) -> &[Statement] {
        let row = self.row(form);
        row.statements.get_or_init(|| statement::parse(row.column(1)))
    }
}

impl Builder<'_> {
    fn finish(mut self) -> Result<Effects, Unmatched> {
        let (table, form) = (self.table, self.form);
        table.statements(form).iter().try_for_each(|it| self.apply(it))?;
        for name in form.bindings.iter().filter(|it| it.starts_with(char::is_alphabetic)) {
            self.include(&format!("@{name}"))?;
        }
        for register in self.operands.nonzero(table.slots(form)) {
            self.effects.nonzero_registers |=
                self.cpu.slice(register).map_or(0, |it| 1 << it.reg.number);
        }
        Ok(self.effects)
    }

    /// The operand in the row's field `name`.
    pub(crate) fn operand(&self, name: &str) -> Value {
        let mnemonic = self.instruction.mnemonic;
        self.operands.get(name).unwrap_or_else(|| panic!("`{mnemonic}` has no field `{name}`"))
    }

    /// The number that the mnemonic binds to `N` (0) or `M` (1).
    pub(crate) fn bound(&self, index: usize) -> i64 {
        let number = self.form.bindings.iter().filter_map(|it| it.parse().ok()).nth(index);
        number.unwrap_or_else(|| panic!("`{}` binds too few numbers", self.instruction.mnemonic))
    }

    /// Adds the effects of `statements`, in the table's language.
    pub(crate) fn run(&mut self, statements: &'static str) -> Result<(), Unmatched> {
        statement::parse(statements).iter().try_for_each(|it| self.apply(it))
    }

    /// The constant in the row's field `name`.
    pub(crate) fn constant(&self, name: &str) -> Result<i64, Unmatched> {
        self.operand(name).number().ok_or_else(|| self.unknown("with a symbol for an operand"))
    }

    /// Says that this use of the instruction is beyond the table. `how` ends the phrase.
    pub(crate) fn unknown(&self, how: &str) -> Unmatched {
        Unmatched::Unknown(format!("`{}` {how}", self.instruction.mnemonic))
    }

    /// The element of `bits` bits that the field `index` picks from the field `vector`.
    pub(crate) fn lane(&self, vector: &str, index: &str, bits: i64) -> Result<Slice, Unmatched> {
        let Value::Register(Some(register), _) = self.operand(vector) else {
            return Err(self.unknown("without a vector"));
        };
        let (start, whole) = (self.constant(index)? * bits, self.cpu.slice(register));
        let lane = whole.filter(|it| (0..it.bits.into()).contains(&start));
        let outside = || self.unknown("with an element that the vector lacks");
        Ok(lane.ok_or_else(outside)?.reg.slice(start as u16, bits as u16))
    }

    /// Loads or stores `registers`, one after another from `address` on.
    pub(crate) fn move_multiple(
        &mut self,
        registers: impl Iterator<Item = Slice>,
        mut address: Address,
        is_store: bool,
    ) {
        for register in registers {
            let size = register.bits / 8;
            let memory = self.touch(address, Some(size.into()), is_store);
            self.effects.transfers.push(match is_store {
                true => Transfer::copy(memory, register),
                false => Transfer::copy(register, memory),
            });
            match is_store {
                true => self.read(register, false),
                false => self.write(register, false, When::Always),
            }
            address.offset = address.offset.wrapping_add(size.into());
        }
    }

    fn include(&mut self, name: &str) -> Result<(), Unmatched> {
        let (table, cpu) = (self.table, self.cpu);
        match Word::new(name).and_then(|name| table.forms(&name).first()) {
            Some(form) => table.statements(form).iter().try_for_each(|it| self.apply(it)),
            None => cpu.irregular(&name[1..], self),
        }
    }

    fn apply(&mut self, statement: &Statement) -> Result<(), Unmatched> {
        let when = |is_certain: &bool| if *is_certain { When::Always } else { When::Sometimes };
        match statement {
            Statement::Assign { to, operator, sources, is_certain } => {
                let to = self.resolve(to);
                let operation = self.compute(to, *operator, sources);
                if let (Some(place), Some(operation)) =
                    (self.store(to, when(is_certain)), operation)
                {
                    self.effects.transfers.push(Transfer::new(place, operation));
                }
            }
            Statement::Opaque { to, from, is_certain } => {
                for term in from {
                    let source = self.resolve(term);
                    self.load(source);
                }
                for term in to {
                    let to = self.resolve(term);
                    self.store(to, when(is_certain));
                }
            }
            Statement::Goes(flow, term) => {
                let destination = match term.as_ref().map(|term| self.resolve(term)) {
                    Some(Resolved::Integer(label)) => label.destination(),
                    other => match other.and_then(|it| self.load(it)) {
                        Some(Source::Place(place)) => Destination::Indirect(place),
                        _ => Destination::Unknown,
                    },
                };
                self.effects.flow = flow(destination);
            }
            Statement::Test(condition, values) => {
                let operands = values.as_ref().map(|both| both.each_ref().map(|it| self.value(it)));
                let operands = match operands {
                    Some([Some(left), Some(right)]) => Some([left, right]),
                    Some(_) => return Ok(()),
                    None => None,
                };
                if let Some(Source::Constant(number)) = self.value(condition) {
                    self.effects.test = Some(Test { condition: Predicate(number as u8), operands });
                }
            }
            Statement::SideEffect(side_effect, action) => {
                self.effects.side_effect = Some(*side_effect);
                self.effects.action = action.or(self.effects.action);
            }
            Statement::Early => self.effects.writes_early = true,
            Statement::Delayed(slot) => self.effects.delay_slot = Some(*slot),
            Statement::Executes(label) => match self.resolve(label) {
                Resolved::Integer(Linear {
                    symbol: Some(it), offset: 0, inexact: false, ..
                }) => {
                    self.effects.executes = Some(it);
                }
                _ => return Err(self.unknown("of what is not at a label")),
            },
            Statement::Use(name) => return self.include(name),
        }
        Ok(())
    }

    /// Reads `sources`, and gives the operation if it can be followed.
    fn compute(&mut self, to: Resolved, operator: Operator, sources: &[Term]) -> Option<Operation> {
        let width = match to {
            Resolved::Register(slice, _) => slice.bits,
            _ => self.cpu.word_bits(),
        };
        let first = self.resolve(&sources[0]);
        let second = sources.get(1).map(|term| self.resolve(term));
        match (operator, first, second) {
            (Operator::Copy, Resolved::Address(address), _) => Some(address_of(address, width)),
            (Operator::SignExtend, Resolved::Memory(_, size), _)
                if size == Some(u32::from(width) / 8) =>
            {
                self.load(first).map(Operation::Copy)
            }
            (Operator::Copy, Resolved::Integer(value), _)
                if value.symbol.is_some() && value.modifier.is_none() =>
            {
                Some(Operation::Address(value.address(), width))
            }
            (
                Operator::Xor | Operator::Subtract,
                Resolved::Register(left, _),
                Some(Resolved::Register(right, _)),
            ) if left == right => Some(Operation::Copy(0.into())),
            _ => {
                let first = self.load(first);
                let second = second.map_or(Some(0.into()), |it| self.load(it));
                operation(operator, first?, second?, width)
            }
        }
    }

    fn value(&mut self, term: &Term) -> Option<Source> {
        let resolved = self.resolve(term);
        self.load(resolved)
    }

    fn resolve(&mut self, term: &Term) -> Resolved {
        let bits = term.bits.and_then(|it| self.number(it));
        let mnemonic = self.instruction.mnemonic;
        let register = |register: Option<Register>, is_named| {
            let slice = register.and_then(|it| self.cpu.slice(it));
            (slice.map(|it| Resolved::Register(it, is_named)))
                .or_else(|| register.and_then(|it| self.cpu.flags(it)).map(Resolved::Flags))
                .unwrap_or(Resolved::Integer(Linear::number(0)))
        };
        let whole = match &term.atom {
            Atom::Number(it) => Resolved::Integer(Linear::number(self.number(*it).unwrap_or(0))),
            Atom::Named(name) => match self.cpu.named(name) {
                Some(Clobber::Register(slice)) => Resolved::Register(slice, false),
                Some(Clobber::Flags(flags)) => Resolved::Flags(flags),
                _ => panic!("`{mnemonic}` names `${name}`, which the CPU lacks"),
            },
            Atom::Memory(parts) => {
                return Resolved::Memory(self.sum(parts), bits.map(|bits| bits as u32 / 8));
            }
            Atom::Address(parts) => return Resolved::Address(self.sum(parts)),
            Atom::Field(name) | Atom::After(name, _) | Atom::Base(name) | Atom::Index(name) => {
                match (&term.atom, self.operand(name)) {
                    (Atom::Field(_), Value::Register(it, _))
                    | (Atom::Base(_), Value::Memory { base: it, .. })
                    | (Atom::Index(_), Value::Memory { index: it, .. }) => register(it, true),
                    (Atom::After(_, by), Value::Register(it, _)) => {
                        register(it.map(|it| Register(it.0 + by)), false)
                    }
                    (Atom::Field(_), Value::Integer(value)) => Resolved::Integer(value),
                    (Atom::Field(_), Value::Memory { base, displacement, .. })
                        if bits.is_some() =>
                    {
                        // With a base the count is not followed, so the displacement is left out.
                        base.map_or(Resolved::Integer(displacement), |it| register(Some(it), true))
                    }
                    (Atom::Field(_), Value::Memory { .. }) => Resolved::Address(self.address(name)),
                    _ => panic!("`{mnemonic}` asks `{name}` for a part that it lacks"),
                }
            }
        };
        match (whole, bits) {
            (Resolved::Register(slice, is_named), Some(bits)) => {
                let start = term.start.min(slice.bits);
                let part =
                    slice.reg.slice(slice.start + start, (bits as u16).min(slice.bits - start));
                Resolved::Register(part, is_named)
            }
            (Resolved::Integer(value), _) => Resolved::Integer(match value.as_constant() {
                Some(number) => {
                    let unused = 64 - bits.unwrap_or(64).clamp(1, 64);
                    Linear::number((number << unused >> unused) << term.shift)
                }
                None => Linear { inexact: value.inexact || term.shift != 0, ..value },
            }),
            _ => whole,
        }
    }

    fn number(&self, number: Number) -> Option<i64> {
        match number {
            Number::Literal(number) => Some(number),
            Number::Bound(index) => Some(self.bound(index)),
            Number::WordBits => Some(self.cpu.word_bits().into()),
            Number::Length => self.instruction.operands.iter().find_map(|it| match &it.kind {
                OperandKind::Memory(memory) => Some(8 * i64::from(memory.length?.max(1))),
                _ => None,
            }),
        }
    }

    /// The address in the memory field `name`, whose registers are thereby read.
    pub(crate) fn address(&mut self, name: &str) -> Address {
        let Value::Memory { base, index, displacement } = self.operand(name) else {
            panic!("`{name}` is no memory field of `{}`", self.instruction.mnemonic);
        };
        let mut address = Address::default();
        add_value(&mut address, displacement);
        for slice in [base, index].into_iter().flatten().filter_map(|it| self.cpu.slice(it)) {
            self.read(slice, true);
            add_register(&mut address, slice);
        }
        address
    }

    fn sum(&mut self, parts: &[Term]) -> Address {
        let mut sum = Address::default();
        for part in parts {
            match self.resolve(part) {
                Resolved::Address(address) => sum = address,
                Resolved::Integer(value) => add_value(&mut sum, value),
                Resolved::Register(slice, is_named) => {
                    self.read(slice, is_named);
                    add_register(&mut sum, slice);
                }
                _ => panic!("`{}` adds what is no part of an address", self.instruction.mnemonic),
            }
        }
        sum
    }

    /// Records a read, and gives the value if it can be followed.
    fn load(&mut self, from: Resolved) -> Option<Source> {
        match from {
            Resolved::Register(slice, is_named) => {
                self.read(slice, is_named);
                Some(slice.into())
            }
            Resolved::Flags(flags) => {
                self.effects.flags_read |= flags;
                Some(Place::Flags.into())
            }
            Resolved::Integer(value) => value.as_constant().map(Source::Constant),
            Resolved::Memory(address, size) => {
                let place = self.touch(address, size, false);
                size.map(|_| place.into())
            }
            Resolved::Address(Address {
                base: None, symbol: None, inexact: false, offset, ..
            }) => Some(offset.into()),
            Resolved::Address(_) => None,
        }
    }

    /// Records a write, and gives the place if a value can be followed there.
    fn store(&mut self, to: Resolved, when: When) -> Option<Place> {
        match to {
            Resolved::Register(slice, is_named) => {
                self.write(slice, is_named, when);
                Some(slice.into())
            }
            Resolved::Flags(flags) => {
                self.effects.flags_written |= flags;
                if when == When::Always {
                    return Some(Place::Flags);
                }
                self.effects.flags_maybe_kept |= flags;
                None
            }
            Resolved::Memory(address, size) => Some(self.touch(address, size, true))
                .filter(|_| size.is_some() && when == When::Always),
            Resolved::Integer(_) | Resolved::Address(_) => None,
        }
    }

    fn access(&self, slice: Slice, is_named: bool) -> Access {
        Access { slice, implicit: !is_named || self.context.is_none(), when: When::Always }
    }

    /// Records a read of a register, which the text names or not.
    pub(crate) fn read(&mut self, slice: Slice, is_named: bool) {
        let access = self.access(slice, is_named);
        if !self.effects.reads.contains(&access) {
            self.effects.reads.push(access);
        }
    }

    /// Records a write of a register, which the text names or not.
    pub(crate) fn write(&mut self, slice: Slice, is_named: bool, when: When) {
        let access = self.access(slice, is_named).only(when);
        if !self.effects.writes.contains(&access) {
            self.effects.writes.push(access);
        }
    }

    /// Records a read or a write of `size` bytes of memory. Both together are one access.
    pub(crate) fn touch(&mut self, address: Address, size: Option<u32>, is_write: bool) -> Place {
        let memory = &mut self.effects.memory;
        let index = memory.iter().position(|it| it.address == address && it.size == size);
        let index = index.unwrap_or_else(|| {
            memory.push(MemoryAccess { address, size, reads: false, writes: false });
            memory.len() - 1
        });
        memory[index].reads |= !is_write;
        memory[index].writes |= is_write;
        Place::Memory(index as u8)
    }
}

fn add_register(address: &mut Address, slice: Slice) {
    match address.base {
        None => address.base = Some(slice),
        Some(_) => address.index = Some((slice, 1)),
    }
}

fn add_value(address: &mut Address, value: Linear) {
    let part = value.address();
    address.symbol = part.symbol.or(address.symbol);
    address.offset = address.offset.wrapping_add(part.offset);
    // A relocation such as `%lo` gives only some bits of its symbol's address.
    address.inexact |= part.inexact || value.modifier.is_some();
    address.constant_pool |= part.constant_pool;
}

/// An address as a value, in the simplest terms.
fn address_of(address: Address, width: u16) -> Operation {
    match (address.base, address.offset) {
        _ if address.index.is_some() || address.symbol.is_some() || address.inexact => {
            Operation::Address(address, width)
        }
        (None, offset) => Operation::Copy(offset.into()),
        (Some(base), 0) => Operation::Copy(base.into()),
        (Some(base), offset) => Operation::Add(base.into(), offset.into()),
    }
}

/// `first operator second`, simplified, for a result of `width` bits.
fn operation(operator: Operator, first: Source, second: Source, width: u16) -> Option<Operation> {
    use Operator::*;
    use Source::Constant;
    let bits = match first {
        Source::Place(Place::Register(slice)) => slice.bits,
        _ => width,
    };
    let is_within = |by: i64| (1..i64::from(bits)).contains(&by);
    Some(match (operator, first, second) {
        (Copy, ..) | (SignExtend, Constant(_), _) => Operation::Copy(first),
        (_, Source::Place(Place::Flags), _) | (_, _, Source::Place(Place::Flags)) => return None,
        (SignExtend, Source::Place(Place::Register(_)), _) if bits == width => {
            Operation::Copy(first)
        }
        (SignExtend, ..) => Operation::SignExtend(first, width),
        (Negate, ..) => Operation::Negate(first),
        (Not, ..) => Operation::Xor(first, Constant(-1)),
        (ByteSwap, ..) => Operation::ByteSwap(first),
        (And, Constant(0), _) | (And, _, Constant(0)) => Operation::Copy(Constant(0)),
        (_, only, Constant(0)) | (Add | Or | Xor, Constant(0), only) => Operation::Copy(only),
        (And | Or, ..) if first == second => Operation::Copy(first),
        (Subtract, Constant(0), _) => Operation::Negate(second),
        (Add, ..) => Operation::Add(first, second),
        (Subtract, ..) => Operation::Subtract(first, second),
        (And, ..) => Operation::And(first, second),
        (Or, ..) => Operation::Or(first, second),
        (Xor, ..) => Operation::Xor(first, second),
        (ShiftLeft, _, Constant(by)) if is_within(by) => Operation::ShiftLeft(first, by as u8),
        (ShiftRight, _, Constant(by)) if is_within(by) => Operation::ShiftRight(first, by as u8),
        (RotateLeft, _, Constant(by)) if is_within(by) => Operation::RotateLeft(first, by as u8),
        (RotateRight, _, Constant(by)) if is_within(by) => {
            Operation::RotateLeft(first, (i64::from(bits) - by) as u8)
        }
        (ShiftLeft | ShiftRight | RotateLeft | RotateRight, ..) => return None,
    })
}

#[cfg(test)]
impl IsaTable {
    /// Applies every row to some operands, so that a slip in the table panics in a test.
    pub(crate) fn exercise(&self, cpu: &dyn Semantics) {
        for (&mnemonic, forms) in self.index().forms.iter().filter(|it| !it.0.starts_with('@')) {
            for form in forms {
                let (instruction, operands) = super::fit::sample(mnemonic, self.slots(form));
                let (instruction, effects) = (&instruction, Effects::default());
                let builder = Builder {
                    instruction,
                    context: None,
                    effects,
                    table: self,
                    cpu,
                    form,
                    operands,
                };
                // The CPU's own code may well refuse operands that were made up.
                _ = builder.finish();
            }
        }
    }
}
