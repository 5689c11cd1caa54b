//! Reads an instruction as a mnemonic and uninterpreted operands, in which every name may be a use.

use asmlens_asmparser::{Cursor, Dialect, Overrides, Result, Token};
use asmlens_mc::{Data, Expr, Instruction, Operand, OperandKind, Word};

use super::rows::Row;
use crate::Triple;
use crate::dispatch::Syntax;

/// A value in these may have one of the CPU's own operators, as in `.word gs(handler)`.
static OVERRIDES: Overrides = Overrides::new(&[
    ".byte", ".short", ".hword", ".word", ".int", ".long", ".quad", ".2byte", ".4byte", ".8byte",
    ".align",
]);

/// The [`Syntax`] of any other CPU.
#[derive(Debug)]
pub(crate) struct GenericParser {
    row: Row,
    /// Whether instructions are written like assignments: `r0 = add(r1, r2)`.
    is_algebraic: bool,
    instruction: Instruction,
}

impl GenericParser {
    pub(crate) fn new(target: &Triple) -> Self {
        let is_algebraic =
            ["hexagon", "bpf", "bfin"].iter().any(|it| target.cpu_name().starts_with(it));
        Self { row: Row::of(target), is_algebraic, instruction: Instruction::default() }
    }

    fn data_size(&self, directive: &str) -> Option<u8> {
        Some(match directive {
            ".byte" => 1,
            ".short" | ".hword" | ".half" | ".2byte" | ".uahalf" => 2,
            ".word" => self.row.word_size,
            ".int" | ".long" | ".4byte" | ".uaword" => 4,
            ".quad" | ".8byte" | ".xword" | ".dword" | ".uaxword" => 8,
            _ => return None,
        })
    }
}

impl Syntax for GenericParser {
    fn dialect(&self) -> Dialect {
        let mut dialect = Dialect::default();
        dialect.comment = Some(self.row.comment.as_bytes()[0]).filter(|&it| it != b'/');
        dialect.pointer_size = self.row.pointer_size;
        dialect.word_size = self.row.word_size;
        dialect.word_punctuation = b"%";
        dialect.overrides = Some(&OVERRIDES);
        dialect.mode.bits = 8 * self.row.pointer_size;
        if self.is_algebraic {
            // A register, or a jump with a hint: `jump:nt`.
            dialect.starts_instruction = |name| match name {
                [letter, b'0'..=b'9', rest @ ..] if b"rwpvcmqRPV".contains(letter) => {
                    rest.iter().all(|it| it.is_ascii_digit() || b".hlwb".contains(it))
                }
                _ => matches!(name, b"jump" | b"jumpr" | b"sp" | b"fp" | b"lr" | b"usr"),
            };
        }
        dialect
    }

    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        if matches!(cursor.token(), Token::Unknown | Token::UnterminatedString) {
            return Err(cursor.expected("an instruction"));
        }
        self.instruction.mnemonic = Word::new(cursor.text()).unwrap_or_default();
        self.instruction.operands.clear();
        cursor.advance();
        while !cursor.at_end() {
            let start = cursor.span();
            uninterpreted(cursor)?;
            let operand = Operand::new(OperandKind::Uninterpreted, cursor.span_from(start));
            self.instruction.operands.push(operand);
            cursor.eat(Token::Comma);
        }
        cursor.emit_instruction(&mut self.instruction)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        let size = self.data_size(name);
        let mut read = || {
            // Xtensa's `.literal name, value` puts a label in a pool.
            if name == ".literal" {
                let (label, span) = cursor.symbol()?;
                cursor.assign(label, Expr::Here, span)?;
            }
            while !cursor.at_end() {
                let (place, start) = (cursor.checkpoint(), cursor.span());
                let value = size.and_then(|_| cursor.expression().ok());
                match size
                    .zip(value)
                    .filter(|_| matches!(cursor.token(), Token::Comma | Token::End))
                {
                    Some((size, value)) => {
                        cursor.emit_data(&Data::Integer { size, value }, cursor.span_from(start));
                    }
                    None => {
                        cursor.rewind(place);
                        uninterpreted(cursor)?;
                        cursor.skip_unknown_bytes();
                    }
                }
                cursor.eat(Token::Comma);
            }
            Ok(())
        };
        Some(read())
    }

    /// A register's name has no known number.
    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        let is_name = cursor.token() != Token::Number;
        while is_name && !matches!(cursor.token(), Token::Comma | Token::End) {
            cursor.advance();
        }
        is_name.then_some(u32::MAX)
    }
}

/// Takes one operand, and announces a use of each name in it but those of `%register` and `x@modifier`.
fn uninterpreted(cursor: &mut Cursor<'_>) -> Result<()> {
    let (mut depth, mut follows_value) = (0usize, false);
    while !cursor.at_end() && (depth > 0 || cursor.token() != Token::Comma) {
        let (token, text, span) = (cursor.token(), cursor.text(), cursor.span());
        match token {
            Token::UnterminatedString => return Err(cursor.expected("an operand")),
            Token::Identifier if text != b"." => {
                let symbol = cursor.intern(text, span);
                cursor.emit_reference(symbol, span);
            }
            Token::Number
                if let [digits @ .., b'b' | b'f'] = text
                    && digits.iter().all(u8::is_ascii_digit) =>
            {
                let place = cursor.checkpoint();
                cursor.operand().iter().for_each(|label| cursor.emit_references(label));
                cursor.rewind(place);
            }
            Token::LeftParen | Token::LeftBracket => depth += 1,
            Token::RightParen | Token::RightBracket => depth = depth.saturating_sub(1),
            _ => {}
        }
        cursor.advance();
        let is_sigil = if follows_value { token == Token::At } else { token == Token::Percent };
        follows_value = matches!(token, Token::Identifier | Token::Number | Token::RightParen);
        if is_sigil && cursor.is_joined() {
            follows_value = cursor.eat(Token::Identifier);
        }
    }
    Ok(())
}
