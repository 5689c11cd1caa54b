//! Reads AArch64's statements.

mod apple;
mod operand;
mod relocation;
mod shape;

use asmlens_asmparser::{Cursor, Dialect, Result, Token};
use asmlens_mc::{Attribute, Instruction, ObjectFormat, Span};

use self::operand::Reader;
use self::shape::OperandRoles;
use super::register::{CONVENTIONAL_NAMES, NamedRegister};
use crate::Triple;
use crate::arm_family::alias::Aliases;
use crate::arm_family::syntax;
use crate::dispatch::Syntax;

#[derive(Debug)]
pub(crate) struct AArch64Parser {
    target: Triple,
    aliases: Aliases<NamedRegister>,
    instruction: Instruction,
}

impl AArch64Parser {
    pub(crate) fn new(target: &Triple) -> Self {
        Self {
            target: target.clone(),
            aliases: Aliases::new(CONVENTIONAL_NAMES),
            instruction: Instruction::default(),
        }
    }

    /// `name .req register`, with the cursor at the register.
    fn define_alias(&mut self, name: &[u8], span: Span, cursor: &mut Cursor<'_>) -> Result<()> {
        let reader = Reader { aliases: &self.aliases };
        let Some(register) = reader.named(cursor.text(), cursor) else {
            return self.aliases.define_keyword(name, super::vector::is_tile, cursor);
        };
        cursor.advance();
        let meaning = reader.named(name, cursor);
        self.aliases.define((name, span), meaning, register, cursor);
        Ok(())
    }
}

impl Syntax for AArch64Parser {
    fn dialect(&self) -> Dialect {
        let target = &self.target;
        let mut dialect = Dialect::default();
        dialect.comment = (target.format() == ObjectFormat::MachO).then_some(b';');
        dialect.pointer_size = target.pointer_size();
        dialect.modifiers = relocation::MODIFIERS;
        dialect.modifiers_with_options = &["auth"];
        dialect.operand = Some(relocation::operand);
        dialect.mode.bits = 64;
        dialect
    }

    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (name, span) = (cursor.text(), cursor.span());
        if !cursor.eat(Token::Identifier) {
            return Err(cursor.expected("an instruction"));
        }
        if cursor.eat_word(".req") {
            return self.define_alias(name, span, cursor);
        }
        let instruction = &mut self.instruction;
        instruction.mnemonic = syntax::mnemonic(name, span, cursor)?;
        instruction.operands.clear();
        instruction.size = Some(4);
        let mnemonic = instruction.mnemonic.as_bytes();
        let dot = mnemonic.iter().position(|&byte| byte == b'.');
        let (stem, suffix) = mnemonic.split_at(dot.unwrap_or(mnemonic.len()));
        let (reader, shape) = (Reader { aliases: &self.aliases }, OperandRoles::of(stem));
        while !cursor.at_end() {
            if !instruction.operands.is_empty() {
                cursor.expect(Token::Comma)?;
            }
            reader.operand(stem, shape, &mut instruction.operands, cursor)?;
        }
        if let [b'.', suffix @ ..] = suffix {
            apple::spread_arrangement(stem, suffix, &mut instruction.operands);
        }
        cursor.emit_instruction(instruction)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        Some(match name {
            ".arch" | ".arch_extension" | ".cpu" | ".aeabi_subsection" => syntax::setting(cursor),
            ".aeabi_attribute" => syntax::attribute(cursor),
            ".xword" | ".dword" => cursor.integers(8),
            ".inst" => syntax::encodings(cursor, |_| Some(4)),
            ".ltorg" | ".pool" => {
                cursor.skip_unknown_bytes();
                Ok(())
            }
            ".even" => {
                syntax::align(cursor, 2);
                Ok(())
            }
            ".tlsdescadd" | ".tlsdesccall" | ".tlsdescldr" | ".tlsauthdesccall" => {
                syntax::mention(cursor)
            }
            ".unreq" => self.aliases.remove(cursor, |name| NamedRegister::parse(name).is_some()),
            ".variant_pcs" => cursor
                .symbol()
                .map(|(symbol, span)| cursor.emit_attribute(symbol, Attribute::Other, span)),
            _ => return syntax::unwind_code(name, cursor),
        })
    }

    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        let register = Reader { aliases: &self.aliases }.named(cursor.text(), cursor);
        let number = match register {
            Some(register) => register.dwarf_number(),
            None if cursor.text().eq_ignore_ascii_case(b"vg") => 46,
            None if cursor.text().eq_ignore_ascii_case(b"ffr") => 47,
            None => return None,
        };
        cursor.advance();
        Some(number)
    }
}
