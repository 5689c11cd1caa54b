//! Prints a template as the compiler would, keeping the way back.

use std::ops::Range;

use asmlens_inline::block::{
    Asm, Constant, Kind, Language, OperandKind, PieceKind, RegisterSpec, TypeKind,
};
use asmlens_targets::effects::{Bank, Machine, Spelling, Substitute, TargetMachine, Unmatched};

use super::{Choice, Choices, Declarations, Home};

/// What `%=` prints: a number that no label has by chance.
pub(crate) const UNIQUE_NUMBER: &str = "7305619";

/// The start of the symbols that stand in for operands.
const SYMBOL_PREFIX: &str = "__asmlens_operand_";

/// The symbol that stands in for an operand.
pub(crate) fn symbol_of_operand(index: usize) -> String {
    format!("{SYMBOL_PREFIX}{index}")
}

/// The operand that a symbol stands in for.
pub(crate) fn operand_of_symbol(name: &[u8]) -> Option<usize> {
    str::from_utf8(name.strip_prefix(SYMBOL_PREFIX.as_bytes())?).ok()?.parse().ok()
}

/// The text that the assembler sees.
#[derive(Clone, Debug, Default)]
pub(crate) struct Substituted {
    pub text: String,
    /// Where each piece of the template starts in `text`.
    starts: Vec<usize>,
    /// The operands that were printed by a guess at their value or size, with their pieces' ranges.
    guesses: Vec<(Range<usize>, Guess)>,
}

/// What had to be made up to print an operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Guess {
    Number,
    Size,
}

impl Substituted {
    /// The bytes of the template from which `range` of the text came.
    pub(crate) fn origin(&self, asm: &Asm, range: Range<usize>) -> Range<usize> {
        let back = |offset: usize, is_end: bool| {
            let index = self.starts.partition_point(|&start| start + usize::from(is_end) <= offset);
            let Some(piece) = asm.template.pieces.get(index.wrapping_sub(1)) else { return 0 };
            match piece.kind {
                PieceKind::Text => {
                    (piece.range.start + offset - self.starts[index - 1]).min(piece.range.end)
                }
                _ if is_end => piece.range.end,
                _ => piece.range.start,
            }
        };
        let start = back(range.start, false);
        start..back(range.end, true).max(start)
    }

    pub(crate) fn has_guesses(&self) -> bool {
        !self.guesses.is_empty()
    }

    /// Whether a number in `range` of the template is made up.
    pub(crate) fn guesses_number(&self, range: &Range<usize>) -> bool {
        self.guesses_in(range).any(|guess| guess == Guess::Number)
    }

    /// Whether the width of a register in `range` of the template is made up.
    pub(crate) fn guesses_size(&self, range: &Range<usize>) -> bool {
        self.guesses_in(range).any(|guess| guess == Guess::Size)
    }

    fn guesses_in(&self, range: &Range<usize>) -> impl Iterator<Item = Guess> {
        let first = self.guesses.partition_point(|(piece, _)| piece.end <= range.start);
        let within = self.guesses[first..].iter().take_while(|(piece, _)| piece.start < range.end);
        within.map(|(_, guess)| *guess)
    }
}

/// Fills in the template. An error comes with the bytes of the placeholder that caused it.
pub(crate) fn substitute(
    asm: &Asm,
    machine: &TargetMachine,
    declarations: &Declarations,
    choices: &Choices,
) -> Result<Substituted, (Range<usize>, Unmatched)> {
    let mut out = Substituted {
        text: String::with_capacity(2 * asm.template.text.len()),
        starts: Vec::with_capacity(asm.template.pieces.len()),
        guesses: Vec::new(),
    };
    for piece in &asm.template.pieces {
        out.starts.push(out.text.len());
        match &piece.kind {
            PieceKind::Text => out.text += asm.template.text.get(piece.range.clone()).unwrap_or(""),
            PieceKind::Replaced(text) => out.text += text,
            PieceKind::UniqueNumber => out.text += UNIQUE_NUMBER,
            &PieceKind::Operand { index, modifier } if index < asm.operands.len() => {
                let printer = Printer { asm, machine, declarations, choices, index, modifier };
                let (text, guess) = printer.print().map_err(|why| (piece.range.clone(), why))?;
                // `8%0` is a displacement before a memory operand.
                let follows_number = out.text.ends_with(|c: char| c.is_ascii_digit());
                if follows_number && declarations.slots[index].home == Home::Memory(None) {
                    out.text.push('+');
                }
                out.text += &text;
                out.guesses.extend(guess.map(|guess| (piece.range.clone(), guess)));
            }
            _ => {
                let rest = asm.template.text.get(piece.range.start + 1..).unwrap_or_default();
                let is_part = |it: &char| it.is_ascii_alphanumeric() || "[]_".contains(*it);
                let name: String = rest.chars().take_while(is_part).collect();
                let why = Unmatched::Invalid(format!("`%{name}` names no operand"));
                return Err((piece.range.clone(), why));
            }
        }
    }
    if asm.language == Language::Rust && asm.kind == Kind::Extended && asm.settings.intel_syntax {
        // LLVM drops these from inline asm in Intel syntax, so that `int $0x80` assembles.
        out.text = out.text.replace('$', " ");
    }
    Ok(out)
}

/// Prints one placeholder.
struct Printer<'a> {
    asm: &'a Asm,
    machine: &'a TargetMachine,
    declarations: &'a Declarations,
    choices: &'a Choices,
    index: usize,
    modifier: Option<char>,
}

impl Printer<'_> {
    fn print(&self) -> Result<(String, Option<Guess>), Unmatched> {
        let (operand, slot) =
            (&self.asm.operands[self.index], &self.declarations.slots[self.index]);
        let symbol = symbol_of_operand(slot.tied_to.unwrap_or(self.index));
        let mut spelling = Spelling::default();
        spelling.modifier = self.modifier;
        spelling.size = slot.size.or(slot.output_size);
        spelling.float = operand.value.ty.kind == TypeKind::Float;
        spelling.is_indexed = slot.allows.is_indexed;
        spelling.intel_syntax = self.asm.settings.intel_syntax;
        if let OperandKind::Register { register: RegisterSpec::Class(class), .. } = &operand.kind {
            spelling.rust_class = Some(class);
        }
        let guess;
        let substitute = match &slot.home {
            Home::Registers(parts) => {
                // rustc's bitcode spells out each width, so only C leaves one to the type.
                let by_type =
                    spelling.rust_class.is_none() && self.modifier.is_none_or(|m| m == 'z');
                let word = u64::from(self.machine.width(Bank::General) / 8);
                let is_general = parts[0].reg.bank == Bank::General;
                if is_general && parts.len() == 1 && spelling.size > Some(word) {
                    spelling.size = Some(word);
                }
                guess = (by_type && spelling.size.is_none()).then_some(Guess::Size);
                match parts[..] {
                    [low, high] => Substitute::Pair(low.reg, high.reg),
                    _ => Substitute::Register(parts[0].reg),
                }
            }
            Home::Memory(base) => {
                let by_type = self.modifier == Some('z') || spelling.intel_syntax;
                guess = (by_type && spelling.size.is_none()).then_some(Guess::Size);
                base.map_or(Substitute::MemoryNamed(&symbol), Substitute::MemoryAt)
            }
            Home::Flags(_) => return Err(Unmatched::Invalid("a flag output has no text".into())),
            Home::Constant => {
                let number;
                (number, guess) = self.number();
                let is_bare = !matches!(operand.kind, OperandKind::Constrained { .. });
                if is_bare || self.modifier == Some('l') {
                    return Ok((number.map_or(symbol, |number| number.to_string()), guess));
                }
                number.map_or(Substitute::Symbol(&symbol), Substitute::Integer)
            }
        };
        match self.choices.operands[self.index] {
            Choice::Size(size) => spelling.size = Some(size),
            // Every load and store that takes any offset takes this one.
            Choice::AtOffset => spelling.offset = 16,
            _ => {}
        }
        Ok((self.machine.spell(substitute, spelling)?, guess))
    }

    /// The value of a constant operand; `None` for an address.
    fn number(&self) -> (Option<i64>, Option<Guess>) {
        let operand = &self.asm.operands[self.index];
        let is_address = matches!(operand.kind, OperandKind::Sym | OperandKind::Label)
            || self.asm.language == Language::C
                && matches!(
                    operand.value.ty.kind,
                    TypeKind::Pointer | TypeKind::Function | TypeKind::Aggregate
                );
        match (&operand.value.constant, self.choices.operands[self.index]) {
            (Some(Constant::Integer(value)), _) => (Some(*value), None),
            (Some(_), _) | (_, Choice::Symbol) => (None, None),
            (_, Choice::Number(value)) => (Some(value), Some(Guess::Number)),
            _ if is_address => (None, None),
            _ => (self.declarations.slots[self.index].allows.immediate, Some(Guess::Number)),
        }
    }
}
