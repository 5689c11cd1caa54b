//! The text of one instruction, with symbols in place of addresses.

use std::cell::RefCell;
use std::rc::Rc;

use iced_x86::{Formatter as _, GasFormatter, Instruction, OpKind, SymbolResolver, SymbolResult};

use super::names::Names;
use crate::explore::{Decoded, branch_target};
use crate::image::{Image, number};

/// The expression for each operand of the instruction that is being formatted, if it has one.
#[derive(Clone, Default)]
struct Operands(Rc<RefCell<[Option<String>; 5]>>);

impl SymbolResolver for Operands {
    fn symbol(
        &mut self,
        _: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let text = self.0.borrow_mut().get_mut(operand? as usize)?.take()?;
        Some(SymbolResult::with_string(address, text))
    }
}

pub(super) struct Formatter {
    gas: GasFormatter,
    operands: Operands,
}

impl Formatter {
    pub(super) fn new() -> Self {
        let operands = Operands::default();
        let mut gas = GasFormatter::with_options(Some(Box::new(operands.clone())), None);
        let options = gas.options_mut();
        options.set_rip_relative_addresses(true);
        options.set_uppercase_hex(false);
        options.set_space_after_operand_separator(true);
        Self { gas, operands }
    }

    pub(super) fn format(
        &mut self,
        image: &Image,
        decoded: &Decoded,
        names: &mut Names<'_>,
    ) -> String {
        let count = decoded.instruction.op_count() as usize;
        *self.operands.0.borrow_mut() = std::array::from_fn(|operand| {
            (operand < count).then(|| expression(image, decoded, operand as u32, names))?
        });
        let mut text = String::new();
        self.gas.format(&decoded.instruction, &mut text);
        text
    }
}

/// The expression for an operand that is an address or has a relocation.
fn expression(
    image: &Image,
    decoded: &Decoded,
    operand: u32,
    names: &mut Names<'_>,
) -> Option<String> {
    let Decoded { instruction, fields } = decoded;
    let (offset, address) = match instruction.op_kind(operand) {
        OpKind::Memory => {
            let is_relative = instruction.is_ip_rel_memory_operand();
            (fields.displacement_offset(), is_relative.then(|| instruction.ip_rel_memory_address()))
        }
        OpKind::Register => return None,
        _ => (fields.immediate_offset(), branch_target(instruction)),
    };
    let field = instruction.ip() + offset as u64;
    let Some(relocation) = image.relocations.get(&field) else {
        return address.map(|address| names.of_address(address));
    };
    if let Some(address) = address {
        return Some(names.of_relocation(relocation, address));
    }
    let value = number(image.bytes_from(field), relocation.kind.size, true)?;
    if !relocation.kind.is_relative {
        return Some(names.of_relocation(relocation, value));
    }
    let text = names.of_relocation(relocation, value.wrapping_add(instruction.ip()));
    // The assembler makes any mention of the GOT relative to the instruction.
    Some(if text.starts_with("_GLOBAL_OFFSET_TABLE_") { text } else { format!("{text}-.") })
}
