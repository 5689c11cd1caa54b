//! The tables of instructions and aliases, and the fields that their operands fill.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::effects::Linear;

/// One operand, as a letter of the tables.
///
/// | Letters | Operand |
/// | --- | --- |
/// | `d` `s` `t`, `x` | the integer registers rd, rs1 and rs2; rd and rs1 at once |
/// | `D` `S` `T` `R`, `U` | the float registers rd, rs1, rs2 and rs3; rs1 and rs2 at once |
/// | `j` `u` `Z` | 12 signed bits, the upper 20 bits, 5 unsigned bits |
/// | `>` `<` | a shift of a register, and of a word |
/// | `y` `Y` `F` | a byte's number, a round's number, the constant of `fli` |
/// | `o` `q` `0` | the address of a load, of a store, and of an atomic operation |
/// | `p` `a` | the target of a branch, and of a jump |
/// | `E` `m` `P` `Q` | a CSR, an optional rounding mode, the two sets of a fence |
pub(super) type Field = u8;

/// An instruction of the hardware.
#[derive(Debug)]
pub(super) struct Form {
    pub(super) name: String,
    pub(super) fields: Vec<Field>,
    /// The encoding, with zeros for the operands.
    pub(super) word: u32,
    /// The one register width that has it.
    pub(super) only: Option<u16>,
}

/// One way to write a [`Form`].
#[derive(Debug)]
pub(super) struct Alias {
    pub(super) form: &'static Form,
    pub(super) fields: Vec<Field>,
    /// The values of the fields that are not written.
    pub(super) fixed: Values,
}

/// What the operands come to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Values {
    pub(super) rd: u8,
    pub(super) rs1: u8,
    pub(super) rs2: u8,
    pub(super) rs3: u8,
    /// The immediate, offset or target.
    pub(super) value: Linear,
    /// The CSR's number, if it is known.
    pub(super) csr: Option<u16>,
}

impl Values {
    pub(super) fn set(&mut self, field: Field, number: i64) {
        let register = number as u8;
        match field {
            b'd' | b'D' => self.rd = register,
            b's' | b'S' => self.rs1 = register,
            b't' | b'T' => self.rs2 = register,
            b'R' => self.rs3 = register,
            b'x' => (self.rd, self.rs1) = (register, register),
            b'U' => (self.rs1, self.rs2) = (register, register),
            b'E' => self.csr = Some(number as u16),
            b'm' | b'Q' => {}
            _ => self.value = Linear::number(number),
        }
    }
}

/// The rows of a table, in columns, with `*` and `+` spelled out, and the bits that that adds.
fn rows(table: &'static str) -> impl Iterator<Item = (Vec<String>, u32)> {
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.flat_map(|line| {
        let (letters, shift) = match line {
            _ if line.contains('*') => ("sdh", 25),
            _ if line.contains('+') => ("bhwd", 12),
            _ => ("-", 0),
        };
        letters.chars().zip(0..).map(move |(letter, index): (char, u32)| {
            let line = line.replace(['*', '+'], letter.encode_utf8(&mut [0; 4]));
            (line.split_whitespace().map(String::from).collect(), index << shift)
        })
    })
}

fn fields(column: &str) -> Vec<Field> {
    column.bytes().filter(|byte| !b",-".contains(byte)).collect()
}

pub(super) static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let form = |(row, bits): (Vec<String>, u32)| {
        let is_wide_atomic =
            row[0].starts_with("amo") && row[0].ends_with(".d") && row[0] != "amocas.d"
                || row[0].starts_with("ld.")
                || row[0].starts_with("sd.");
        Form {
            name: row[0].clone(),
            fields: fields(&row[1]),
            word: u32::from_str_radix(&row[2], 16).expect("a hexadecimal encoding") | bits,
            only: row.get(3).and_then(|width| width.parse().ok()).or(is_wide_atomic.then_some(64)),
        }
    };
    rows(include_str!("instructions.txt")).map(form).collect()
});

static SPELLINGS: LazyLock<HashMap<String, Vec<Alias>>> = LazyLock::new(|| {
    let mut all: HashMap<_, Vec<_>> = HashMap::new();
    for form in FORMS.iter() {
        let spelling = Alias { form, fields: form.fields.clone(), fixed: Values::default() };
        all.entry(form.name.clone()).or_default().push(spelling);
    }
    for (row, _) in rows(include_str!("aliases.txt")) {
        let mut fixed = Values::default();
        if let Some((field, number)) = row.get(3).and_then(|column| column.split_once('=')) {
            fixed.set(field.as_bytes()[0], number.parse().expect("a decimal number"));
        }
        let spelling = Alias { form: all[&row[2]][0].form, fields: fields(&row[1]), fixed };
        all.entry(row[0].clone()).or_default().push(spelling);
    }
    all
});

/// The ways to read a mnemonic, with any `.aq` or `.rl`.
pub(super) fn spellings(mnemonic: &str) -> &'static [Alias] {
    if let Some(found) = SPELLINGS.get(mnemonic) {
        return found;
    }
    let plain = [".aqrl", ".aq", ".rl"].iter().find_map(|order| mnemonic.strip_suffix(order));
    let found = plain.and_then(|plain| SPELLINGS.get(plain)).map_or(&[][..], Vec::as_slice);
    if found.first().is_some_and(|it| it.form.takes_ordering()) { found } else { &[] }
}

impl Form {
    /// The low seven bits.
    pub(super) fn opcode(&self) -> u32 {
        self.word & 0x7f
    }

    /// Whether it is an atomic operation whose name leaves the ordering open.
    pub(super) fn takes_ordering(&self) -> bool {
        self.opcode() == 0x2f && self.word >> 25 & 3 == 0
    }
}
