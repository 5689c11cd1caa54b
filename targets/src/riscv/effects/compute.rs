//! Arithmetic, memory and jumps.

use super::EffectsBuilder;
use super::forms::{Form, Values};
use crate::effects::{
    Address, Bank, Destination, Flags, Flow, Linear, MemoryAccess, Operation, Place, Reg, Source,
    Test, Transfer, When,
};

const MEMORY: Source = Source::Place(Place::Memory(0));

impl EffectsBuilder<'_> {
    pub(super) fn add(&mut self, form: &Form, values: &Values) {
        match form.opcode() {
            0x0f | 0x73 => self.add_system(form, values),
            0x63 | 0x67 | 0x6f => self.add_jump(form, values),
            0x03 | 0x07 | 0x23 | 0x27 => {
                let address = self.address(values);
                self.add_move(form, values, address);
            }
            0x2f => self.add_atomic(form, values),
            0x43..=0x53 => self.add_float(form, values),
            _ => self.add_integer(form, values),
        }
    }

    /// `offset(rs1)`, which reads `rs1`.
    pub(super) fn address(&mut self, values: &Values) -> Address {
        self.read_integer(values.rs1, self.xlen);
        let address = Address { base: self.integer(values.rs1), ..values.value.address() };
        match values.value.modifier {
            None => address,
            // The symbol is the label of an `auipc`, not the place that is meant.
            Some("pcrel_lo") => Address { symbol: None, inexact: true, ..address },
            Some(_) => Address { inexact: true, ..address },
        }
    }

    pub(super) fn touch(&mut self, address: Address, size: Option<u32>, reads: bool, writes: bool) {
        self.effects.memory.push(MemoryAccess { address, size, reads, writes });
    }

    /// A load or store.
    pub(super) fn add_move(&mut self, form: &Form, values: &Values, address: Address) {
        let function = form.word >> 12 & 7;
        let bits: u16 = 8 << (function & 3);
        let is_store = form.opcode() & 0x20 != 0;
        self.touch(address, Some(u32::from(bits) / 8), !is_store, is_store);
        match form.fields[0] {
            b'd' if function < 4 && bits < self.xlen => {
                self.write_integer(values.rd, Some(Operation::SignExtend(MEMORY, self.xlen)));
            }
            b'd' => self.write_integer(values.rd, Some(Operation::Copy(MEMORY))),
            b't' => {
                self.read_integer(values.rs2, bits);
                let value = self.source(values.rs2, bits);
                self.effects.transfers.push(Transfer::copy(Place::Memory(0), value));
            }
            b'D' => self.write_float(values.rd, Some((MEMORY, bits))),
            _ => {
                let value = Reg::new(Bank::Float, values.rs2).low(bits);
                self.read(value);
                self.effects.transfers.push(Transfer::copy(Place::Memory(0), value));
            }
        }
    }

    /// A write to a float register, perhaps of a copy, which is boxed in ones if it is narrow.
    fn write_float(&mut self, number: u8, copied: Option<(Source, u16)>) {
        let reg = Reg::new(Bank::Float, number);
        self.write(reg.low(64), When::Always);
        let Some((source, bits)) = copied else { return };
        self.effects.transfers.push(Transfer::copy(reg.low(bits), source));
        if bits < 64 {
            self.effects.transfers.push(Transfer::copy(reg.slice(bits, 64 - bits), -1));
        }
    }

    fn add_atomic(&mut self, form: &Form, values: &Values) {
        let bits: u16 = 8 << (form.word >> 12 & 7);
        let operation = form.name.split('.').next().unwrap_or_default();
        let address = self.address(values);
        let only_stores = operation.starts_with('s');
        self.touch(address, Some(u32::from(bits) / 8), !only_stores, !operation.starts_with('l'));
        if bits > self.xlen {
            // Each operand is a pair from an even register, but that of `zero` is zero twice.
            let pair =
                |first: u8| [first, first | 1].map(|number| if first == 0 { 0 } else { number });
            for number in pair(values.rs2).into_iter().chain(pair(values.rd)) {
                self.read_integer(number, self.xlen);
            }
            return pair(values.rd).into_iter().for_each(|number| self.write_integer(number, None));
        }
        self.read_integer(values.rs2, bits);
        if operation == "amocas" {
            self.read_integer(values.rd, bits);
        }
        let old = match bits < self.xlen {
            true => Operation::SignExtend(MEMORY, self.xlen),
            false => Operation::Copy(MEMORY),
        };
        self.write_integer(values.rd, (operation != "sc").then_some(old));
    }

    fn add_jump(&mut self, form: &Form, values: &Values) {
        self.read_integer(values.rs1, self.xlen);
        self.read_integer(values.rs2, self.xlen);
        self.write_integer(values.rd, None);
        let is_exact = values.value == Linear::number(0);
        let destination = match self.integer(values.rs1) {
            _ if form.name != "jalr" => values.value.destination(),
            Some(target) if is_exact => Destination::Indirect(target.into()),
            _ => Destination::Unknown,
        };
        self.effects.flow = match (form.name.as_str(), values.rd) {
            ("jalr", 0) if values.rs1 == 1 && is_exact => Flow::Return,
            ("jal" | "jalr", 0) => Flow::Jump(destination),
            ("jal" | "jalr", _) => Flow::Call(destination),
            ("beq" | "bge" | "bgeu", _) if values.rs1 == values.rs2 => Flow::Jump(destination),
            _ => Flow::Branch(destination),
        };
        if matches!(self.effects.flow, Flow::Branch(_)) {
            let [first, second] = [values.rs1, values.rs2].map(|it| self.source(it, self.xlen));
            self.effects.test = Some(Test::of_values((form.word >> 12 & 7) as u8, first, second));
        }
    }

    fn add_integer(&mut self, form: &Form, values: &Values) {
        let name = form.name.as_str();
        // With nowhere to put its result, it is a hint.
        if values.rd == 0 {
            return;
        }
        let has_two = form.fields.contains(&b't');
        if has_two && values.rs1 == values.rs2 && matches!(name, "xor" | "sub" | "subw") {
            return self.write_integer(values.rd, Some(Operation::Copy(0.into())));
        }
        let is_on_words = matches!(form.opcode(), 0x1b | 0x3b);
        let (first, second) = match name {
            "sext.b" | "packh" => (8, 8),
            "sext.h" | "packw" => (16, 16),
            _ if name.ends_with(".uw") => (32, self.xlen),
            _ if is_on_words => (32, 32),
            _ => (self.xlen, self.xlen),
        };
        self.read_integer(values.rs1, first);
        self.read_integer(values.rs2, second);
        let second = match has_two {
            true => Some(self.source(values.rs2, second)),
            false => values.value.as_constant().map(Source::Constant),
        };
        let operation =
            second.and_then(|it| self.operation(name, self.source(values.rs1, first), it));
        self.write_integer(values.rd, operation);
    }

    fn operation(&self, name: &str, first: Source, second: Source) -> Option<Operation> {
        use Source::Constant;
        let xlen = self.xlen;
        Some(match (name, first, second) {
            ("lui", _, Constant(upper)) => Operation::Copy(i64::from((upper << 12) as i32).into()),
            ("addi" | "add" | "ori" | "or" | "xori" | "xor", Constant(0), only)
            | ("addi" | "add" | "or" | "sub" | "add.uw", only, Constant(0)) => {
                Operation::Copy(only)
            }
            ("addiw" | "addw", Constant(0), Constant(only)) => Operation::Copy(only.into()),
            ("addiw" | "addw", only, Constant(0)) | ("sext.b" | "sext.h", only, _) => {
                Operation::SignExtend(only, xlen)
            }
            ("sub", Constant(0), _) => Operation::Negate(second),
            ("addi" | "add", ..) => Operation::Add(first, second),
            ("sub", ..) => Operation::Subtract(first, second),
            ("andi" | "and", ..) => Operation::And(first, second),
            ("ori" | "or", ..) => Operation::Or(first, second),
            ("xori" | "xor", ..) => Operation::Xor(first, second),
            ("slli", _, Constant(by)) => Operation::ShiftLeft(first, by as u8),
            ("srli", _, Constant(by)) => Operation::ShiftRight(first, by as u8),
            ("rori", _, Constant(by)) => {
                Operation::RotateLeft(first, ((xlen - by as u16) % xlen) as u8)
            }
            ("rev8", ..) => Operation::ByteSwap(first),
            _ => return None,
        })
    }

    fn add_float(&mut self, form: &Form, values: &Values) {
        let mut parts = form.name.split('.');
        let operation = parts.next().unwrap_or_default();
        // The last part names the source; for a move to a float register, the one before it does.
        let bits = match parts.rfind(|part| *part != "x") {
            Some("h" | "bf16") => 16,
            Some("s" | "w" | "wu") => 32,
            _ => 64,
        };
        let float = |number| Reg::new(Bank::Float, number).low(bits);
        for &field in &form.fields {
            match field {
                b'S' => self.read(float(values.rs1)),
                b'T' => self.read(float(values.rs2)),
                b'R' => self.read(float(values.rs3)),
                b's' => self.read_integer(values.rs1, bits.min(self.xlen)),
                b't' => self.read_integer(values.rs2, self.xlen),
                _ => {}
            }
        }
        let copied = match (operation, form.fields[1]) {
            ("fmv", b's') => Some(self.source(values.rs1, bits)),
            ("fmv", _) => Some(float(values.rs1).into()),
            ("fsgnj", _) if values.rs1 == values.rs2 && bits == 64 => {
                Some(float(values.rs1).into())
            }
            _ => None,
        };
        match form.fields[0] {
            b'D' => self.write_float(values.rd, copied.map(|source| (source, bits))),
            _ if bits == self.xlen => self.write_integer(values.rd, copied.map(Operation::Copy)),
            _ => {
                self.write_integer(values.rd, copied.map(|it| Operation::SignExtend(it, self.xlen)))
            }
        }
        let is_exact = ["fmv", "fsgnj", "fclass", "fli"].iter().any(|it| operation.starts_with(it))
            || matches!(form.name.as_str(), "fcvt.d.w" | "fcvt.d.wu");
        if !is_exact {
            self.effects.flags_written = Flags::FLOAT_EXCEPTIONS;
            self.effects.flags_maybe_kept = Flags::FLOAT_EXCEPTIONS;
        }
    }
}
