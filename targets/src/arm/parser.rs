//! Reads the statements of 32-bit Arm and Thumb.

mod directive;
mod operand;
mod shape;
mod unwind;
mod width;

use asmlens_asmparser::{Cursor, Dialect, Result, Token};
use asmlens_mc::{Expr, Instruction, Span};

use self::operand::{Reader, Typed};
use self::shape::OperandRoles;
use self::unwind::Unwind;
use self::width::Widths;
use super::{mnemonic, version::is_thumb1};
use crate::Triple;
use crate::arm_family::alias::Aliases;
use crate::arm_family::syntax;
use crate::dispatch::Syntax;

/// As in `symbol(GOT)`.
#[rustfmt::skip]
static MODIFIERS: &[&str] = &[
    "got", "gotoff", "got_prel", "plt", "target1", "target2", "prel31", "sbrel", "none", "tlsgd",
    "tlsldm", "tlsldo", "gottpoff", "tpoff", "tlsdesc", "tlscall", "tlsdescseq", "funcdesc",
    "gotfuncdesc", "gotofffuncdesc", "tlsgd_fdpic", "tlsldm_fdpic", "gottpoff_fdpic", "imgrel",
    "secrel32",
];

/// As in `:lower16:symbol`.
#[rustfmt::skip]
static OPERATORS: &[&str] = &[
    "lower16", "upper16", "lower0_7", "lower8_15", "upper0_7", "upper8_15", "pc_g0", "pc_g0_nc",
    "pc_g1", "pc_g1_nc", "pc_g2", "sb_g0", "sb_g0_nc", "sb_g1", "sb_g1_nc", "sb_g2",
];

#[derive(Debug)]
pub(crate) struct ArmParser {
    target: Triple,
    aliases: Aliases<Typed>,
    instruction: Instruction,
    widths: Widths,
    /// The function between `.fnstart` and `.fnend`.
    unwind: Option<Unwind>,
}

impl ArmParser {
    pub(crate) fn new(target: &Triple) -> Self {
        Self {
            target: target.clone(),
            aliases: Aliases::new([]),
            instruction: Instruction::default(),
            widths: Widths::default(),
            unwind: None,
        }
    }

    fn reader(&self) -> Reader<'_> {
        Reader { aliases: &self.aliases }
    }

    /// `name .req register` or `name .dn register.type[lane]`, with the cursor at the register.
    fn define_alias(
        &mut self,
        (name, span): (&[u8], Span),
        letter: Option<char>,
        cursor: &mut Cursor<'_>,
    ) -> Result<()> {
        let Some(value) = self.reader().alias_value(letter, cursor)? else {
            return self.aliases.define_keyword(name, shape::is_coprocessors, cursor);
        };
        let meaning = self.reader().named(name, cursor);
        self.aliases.define((name, span), meaning, value, cursor);
        Ok(())
    }
}

fn relocation(cursor: &mut Cursor<'_>) -> Option<Result<Expr>> {
    syntax::relocation(cursor, OPERATORS)
}

impl Syntax for ArmParser {
    fn dialect(&self) -> Dialect {
        let target = &self.target;
        let mut dialect = Dialect::default();
        dialect.comment = Some(b'@');
        dialect.word_punctuation = b"[]{}";
        dialect.pointer_size = 4;
        dialect.parenthesised_modifiers = MODIFIERS;
        dialect.operand = Some(relocation);
        dialect.mode.bits = 32;
        dialect.mode.thumb = target.is_thumb();
        // Thumb-2 has no other syntax, so compilers start their asm statements in this one.
        dialect.mode.unified_syntax = target.is_thumb() && !is_thumb1(target);
        dialect
    }

    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (name, span) = (cursor.text(), cursor.span());
        if !cursor.eat(Token::Identifier) {
            return Err(cursor.expected("an instruction"));
        }
        if cursor.text().starts_with(b".") && cursor.peek() != Token::End {
            for (directive, letter) in [(".req", None), (".dn", Some('d')), (".qn", Some('q'))] {
                if cursor.eat_word(directive) {
                    return self.define_alias((name, span), letter, cursor);
                }
            }
        }
        let instruction = &mut self.instruction;
        instruction.mnemonic = syntax::mnemonic(name, span, cursor)?;
        instruction.operands.clear();
        let stem = mnemonic::stem(instruction.mnemonic.as_bytes());
        let (reader, shape) = (Reader { aliases: &self.aliases }, OperandRoles::of(stem));
        while !cursor.at_end() {
            if !instruction.operands.is_empty() {
                cursor.expect(Token::Comma)?;
            }
            reader.operand(stem, shape, &mut instruction.operands, cursor)?;
        }
        operand::mark_rotation(stem, &mut instruction.operands);
        instruction.size = self.widths.next(instruction, cursor.context());
        cursor.emit_instruction(instruction)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        self.general_directive(name, cursor).or_else(|| self.unwind_directive(name, cursor))
    }

    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        if cursor.eat_word("ra_auth_code") {
            return Some(143);
        }
        let number = self.reader().named(cursor.text(), cursor)?.register.dwarf_number()?;
        cursor.advance();
        Some(number)
    }
}
