//! Writes the rows as fixed-size records, which cost nothing to compile or to load.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

use crate::form::{ENTRY_SIZE, FORM_SIZE, Form, Kind, MAX_SLOTS, NAME_SIZE, Slot};
use crate::rows::Row;

pub(crate) fn write(mut rows: Vec<Row>, folder: &Path) -> io::Result<()> {
    // The sort is stable: among equals, iced's order is the assembler's preference.
    rows.sort_by(|a, b| (&a.name, a.rank).cmp(&(&b.name, b.rank)));
    let (mut names, mut forms, mut slots) = (Vec::new(), Vec::new(), Slots::default());
    for group in rows.chunk_by(|a, b| a.name == b.name) {
        let mut entry = [0; ENTRY_SIZE];
        entry[..NAME_SIZE][..group[0].name.len()].copy_from_slice(group[0].name.as_bytes());
        entry[NAME_SIZE..][..2].copy_from_slice(&word(forms.len() / FORM_SIZE).to_le_bytes());
        entry[NAME_SIZE + 2..].copy_from_slice(&word(group.len()).to_le_bytes());
        names.extend(entry);
        for row in group {
            form(row, &mut slots).write(&mut forms);
        }
    }
    fs::write(folder.join("x86_names.bin"), names)?;
    fs::write(folder.join("x86_forms.bin"), forms)?;
    fs::write(folder.join("x86_slots.rs"), format!("&[\n{}]\n", slots.source))
}

fn word(number: usize) -> u16 {
    number.try_into().expect("the table outgrew its 16-bit indices")
}

fn form(row: &Row, slots: &mut Slots) -> Form {
    let mut indices = [0; MAX_SLOTS];
    for (position, slot) in row.slots.iter().enumerate() {
        indices[position] = slots.index(*slot);
    }
    Form {
        code: row.code,
        flags: row.flags,
        memory_size: row.memory_size,
        element_size: row.code.op_code().broadcast_memory_size().size() as u8,
        operand_size: row.operand_size,
        address_size: row.code.op_code().address_size() as u8,
        slot_count: row.slots.len() as u8,
        slots: indices,
    }
}

/// The distinct slots, as Rust source.
#[derive(Default)]
struct Slots {
    indices: HashMap<Slot, u16>,
    source: String,
}

impl Slots {
    fn index(&mut self, slot: Slot) -> u16 {
        let next = word(self.indices.len());
        *self.indices.entry(slot).or_insert_with(|| {
            let Slot { kind, fills, written, resize } = slot;
            let kind = match kind {
                Kind::Register(bank) => format!("Register(Bank::{bank:?})"),
                Kind::RegisterOrMemory(bank) => format!("RegisterOrMemory(Bank::{bank:?})"),
                Kind::Gather(bank) => format!("Gather(Bank::{bank:?})"),
                Kind::Fixed(register) => format!("Fixed(Register::{register:?})"),
                Kind::Immediate(kind) => format!("Immediate(OpKind::{kind:?})"),
                Kind::Control(bits, kind) => format!("Control({bits}, OpKind::{kind:?})"),
                Kind::Branch(kind) => format!("Branch(OpKind::{kind:?})"),
                Kind::FarOffset(kind) => format!("FarOffset(OpKind::{kind:?})"),
                _ => format!("{kind:?}"),
            };
            let _ = writeln!(
                self.source,
                "Slot {{ kind: Kind::{kind}, fills: {fills}, written: {written}, resize: {resize} }},"
            );
            next
        })
    }
}
