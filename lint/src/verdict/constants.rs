//! Constants whose values the source does not fix.
//!
//! The assembler needs a number, so a block is first read with a made-up one. Reading it again with
//! others shows which findings depend on that number, and what each side of a condition on it does.

use asmlens_inline::block::{Asm, Constant, PieceKind};

use crate::assemble::Assembled;
use crate::draft::Draft;
use crate::{Doubt, Rule};

/// The most other readings of one block, for each of the two purposes.
const MAX_READINGS: usize = 16;

/// Larger than any red zone, and a multiple of any alignment.
const LARGE: i64 = 256;

type Drafts = Vec<(Rule, Draft)>;

/// Doubts the `drafts` that a made-up number causes, and adds those on the other sides of
/// conditions. `judge` gives the findings in another reading, if that assembles.
pub(super) fn try_others(
    block: &Assembled<'_>,
    drafts: &mut Drafts,
    judge: impl Fn(&Asm) -> Option<Drafts>,
) {
    if !block.text.has_guesses() || !block.faults.is_empty() {
        return;
    }
    let (mut sides, mut numbers) = (Vec::new(), Vec::new());
    for piece in block.asm.template.pieces.iter().filter(|it| block.text.guesses_number(&it.range))
    {
        let PieceKind::Operand { index, .. } = piece.kind else { continue };
        let line = &block.asm.template.text[block.line(piece.range.clone())];
        let (list, values) = match line.starts_with(".if") || line.starts_with(".elseif") {
            true => (&mut sides, values_around(line)),
            false => (&mut numbers, vec![LARGE, 0, -1]),
        };
        for reading in values.into_iter().map(|value| (index, value)) {
            list.extend((list.len() < MAX_READINGS && !list.contains(&reading)).then_some(reading));
        }
    }
    let read = |(operand, value): (usize, i64)| {
        let mut asm = block.asm.clone();
        asm.operands[operand].value.constant = Some(Constant::Integer(value));
        judge(&asm)
    };

    numbers.retain(|number| !drafts.is_empty() && !sides.iter().any(|side| side.0 == number.0));
    for (value, others) in
        numbers.into_iter().filter_map(|reading| Some((reading.1, read(reading)?)))
    {
        for (rule, draft) in drafts.iter_mut() {
            // Adding 0 changes no register, but nobody writes an instruction for that case alone.
            let is_idle =
                value != LARGE && matches!(rule, Rule::MissingClobber | Rule::InputModified);
            let stays =
                others.iter().any(|other| other.0 == *rule && other.1.message == draft.message);
            draft.doubt(Doubt::ConstantValue.when(!stays && !is_idle));
        }
    }
    drafts.extend(sides.into_iter().filter_map(read).flatten());
}

/// Values that take a condition each way: 0, 1, and each number in it with its neighbours.
fn values_around(condition: &str) -> Vec<i64> {
    let words = condition.split(|c: char| !c.is_ascii_alphanumeric());
    let numbers = words.filter_map(|word| match word.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    });
    let near = numbers.flat_map(|it| [it, it.saturating_add(1), it - 1]);
    [0, 1].into_iter().chain(near.filter(|&it| it > 1)).collect()
}
