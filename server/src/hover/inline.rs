//! Hover in the asm statements of C, C++ and Rust.

use std::ops::Range;

use asmlens_lint::OperandDescription;
use asmlens_lint::inline::block::Location;
use asmlens_project::{DescribedBlock, Result};

use super::{Card, Cards};
use crate::requests::Context;

pub(super) fn cards(context: &mut Context<'_>, offset: usize) -> Result<Cards> {
    let has_no_asm = context.findings.as_ref().is_some_and(|it| !it.has_asm);
    if has_no_asm || context.document.kind.is_none() {
        return Ok(Cards::new());
    }
    let blocks = context.blocks()?;
    let here = |block: &DescribedBlock, location: &Location| -> Option<Range<usize>> {
        let bytes = location.bytes.clone().filter(|it| it.contains(&offset))?;
        (block.site(location).file.path == context.document.real).then_some(bytes)
    };
    let mut cards = Cards::new();
    for block in blocks.iter() {
        for operand in &block.description.operands {
            let bytes = operand.locations.iter().find_map(|it| here(block, it));
            cards.extend(bytes.map(|bytes| (bytes, card(operand))));
        }
        for instruction in &block.description.instructions {
            let bytes = here(block, &instruction.location);
            cards.extend(bytes.map(|bytes| (bytes, Card::of_instruction(instruction))));
        }
    }
    Ok(cards)
}

fn card(operand: &OperandDescription) -> Card {
    let mut rows = vec![("Role", operand.role.into())];
    let labels = ["Lives in"].into_iter().chain(std::iter::repeat("Or"));
    rows.extend(labels.zip(operand.choices.iter().cloned()));
    rows.extend(operand.size.map(|size| ("Bytes", size.to_string())));
    Card { code: format!("{} {}", operand.name, operand.declaration), rows }
}
