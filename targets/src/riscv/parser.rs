//! Reads RISC-V instructions.
//!
//! A name is a register, keyword or symbol by its position: `call ra` calls a function named `ra`.

mod directives;
mod size;

use asmlens_asmparser::{Cursor, Dialect, Result, Token};
use asmlens_mc::{
    Definition, Expr, Instruction, Memory, Mode, Operand, OperandKind, Register, RegisterList, Word,
};

use super::register::{FIRST_VECTOR, register};
use crate::dispatch::Syntax;
use crate::{Arch, Triple};

/// The operators such as `%hi`.
const OPERATORS: &[&str] = &[
    "hi",
    "lo",
    "pcrel_hi",
    "pcrel_lo",
    "got_pcrel_hi",
    "tprel_hi",
    "tprel_lo",
    "tprel_add",
    "tls_ie_pcrel_hi",
    "tls_gd_pcrel_hi",
    "tlsdesc_hi",
    "tlsdesc_load_lo",
    "tlsdesc_add_lo",
    "tlsdesc_call",
    "pltpcrel",
    "gotpcrel",
    "dtprel",
];

/// What may stand at one position, besides a value.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A register, or memory.
    Any,
    /// Nothing else: the value is a place.
    Target,
    /// Memory, or a symbol that stands for it.
    Memory,
    /// A CSR's name.
    Csr,
    /// A register, or one of these words.
    Keyword(Words),
}

#[derive(Clone, Copy, PartialEq)]
enum Words {
    Rounding,
    Fence,
    VectorType,
    FloatConstant,
}

/// The [`Syntax`] of RISC-V.
#[derive(Debug)]
pub(crate) struct RiscVParser {
    bits: u8,
    instruction: Instruction,
    /// What each `.option push` saved.
    saved: Vec<Mode>,
}

impl RiscVParser {
    pub(crate) fn new(target: &Triple) -> Self {
        let bits = if target.arch() == Arch::RiscV64 { 64 } else { 32 };
        Self { bits, instruction: Instruction::default(), saved: Vec::new() }
    }

    /// Takes operands up to the end of the statement, and announces the instruction.
    fn finish(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let Instruction { mnemonic, operands, .. } = &mut self.instruction;
        let mut more = !cursor.at_end();
        while more {
            let role = role(mnemonic.as_bytes(), operands.len(), cursor);
            operands.push(operand(cursor, role)?);
            more = cursor.eat(Token::Comma);
        }
        self.instruction.size = size::of(&self.instruction, cursor.context().mode());
        cursor.emit_instruction(&mut self.instruction)
    }
}

impl Syntax for RiscVParser {
    fn dialect(&self) -> Dialect {
        let mut dialect = Dialect::default();
        dialect.comment = Some(b'#');
        dialect.pointer_size = self.bits / 8;
        dialect.modifiers = &["plt", "gotpcrel"];
        dialect.mode.bits = self.bits;
        dialect.operand = Some(operator);
        dialect
    }

    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        self.instruction.mnemonic = cursor.mnemonic()?;
        self.instruction.operands.clear();
        self.finish(cursor)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        self.own_directive(name, cursor)
    }

    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        let number = match register(cursor.text()) {
            Some(Register(number @ ..FIRST_VECTOR)) => number,
            Some(Register(number)) => 96 + number - FIRST_VECTOR,
            None => 4096 + super::csr::number(cursor.text())?,
        };
        cursor.advance();
        Some(number.into())
    }
}

/// The role of the operand at the cursor, which has `index` others before it.
fn role(mnemonic: &[u8], index: usize, cursor: &mut Cursor<'_>) -> Role {
    match (mnemonic, index) {
        (b"j" | b"tail" | b"jump" | b"c.j" | b"c.jal", 0)
        | (b"jal" | b"call", 1)
        | (b"beqz" | b"bnez" | b"blez" | b"bgez" | b"bltz" | b"bgtz" | b"c.beqz" | b"c.bnez", 1)
        | (b"la" | b"lla" | b"lga" | b"la.tls.ie" | b"la.tls.gd", 1)
        | (b"beq" | b"bne" | b"blt" | b"bge" | b"bltu" | b"bgeu", 2)
        | (b"bgt" | b"ble" | b"bgtu" | b"bleu", 2) => Role::Target,
        (b"jal" | b"call", 0) if cursor.peek() != Token::Comma => Role::Target,
        (
            b"lb" | b"lbu" | b"lh" | b"lhu" | b"lw" | b"lwu" | b"ld" | b"flh" | b"flw" | b"fld",
            1,
        )
        | (b"sb" | b"sh" | b"sw" | b"sd" | b"fsh" | b"fsw" | b"fsd" | b"flq" | b"fsq", 1) => {
            Role::Memory
        }
        ([b'c', b's', b'r', b'r', ..], 1) | ([b'c', b's', b'r', b'w' | b's' | b'c', ..], 0) => {
            Role::Csr
        }
        (b"fence", _) => Role::Keyword(Words::Fence),
        ([b'f', b'l', b'i', b'.', ..], 1) => Role::Keyword(Words::FloatConstant),
        ([b'f', ..], 2..) => Role::Keyword(Words::Rounding),
        (b"vsetvli" | b"vsetivli" | b"th.vsetvli", 2..) => Role::Keyword(Words::VectorType),
        _ => Role::Any,
    }
}

impl Words {
    fn contains(self, name: &[u8]) -> bool {
        match self {
            Self::Rounding => matches!(name, b"rne" | b"rtz" | b"rdn" | b"rup" | b"rmm" | b"dyn"),
            Self::Fence => name.iter().all(|letter| b"iorw".contains(letter)),
            Self::FloatConstant => matches!(name, b"min" | b"inf" | b"nan"),
            Self::VectorType => match name {
                b"ta" | b"tu" | b"ma" | b"mu" => true,
                [b'm', b'f', digits @ ..] | [b'e' | b'm' | b'd', digits @ ..] => {
                    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
                }
                _ => false,
            },
        }
    }
}

fn operand(cursor: &mut Cursor<'_>, role: Role) -> Result<Operand> {
    let start = cursor.span();
    if let Some(kind) = name(cursor, role) {
        let is_mask = cursor.text() == b"v0.t";
        cursor.advance();
        let mut operand = Operand::new(kind, start);
        operand.mask = operand.register().filter(|_| is_mask);
        return Ok(operand);
    }
    let kind = match role {
        Role::Target => OperandKind::Address(cursor.expression()?),
        Role::Keyword(Words::FloatConstant) if cursor.at_float() => {
            OperandKind::Float(cursor.float()?)
        }
        _ if cursor.token() == Token::LeftBrace => register_list(cursor)?,
        _ => match base(cursor) {
            Some(base) => memory(base, None),
            None => {
                let value = cursor.expression()?;
                match base(cursor) {
                    Some(base) => memory(base, Some(value)),
                    None if cursor.token() == Token::LeftParen => {
                        cursor.advance();
                        return Err(cursor.expected("a register and `)`"));
                    }
                    None if role == Role::Memory => OperandKind::Address(value),
                    None => {
                        check_case(cursor, &value)?;
                        OperandKind::Immediate(value)
                    }
                }
            }
        },
    };
    Ok(Operand::new(kind, cursor.span_from(start)))
}

/// What the name at the cursor stands for, unless it is a symbol.
#[inline]
fn name(cursor: &mut Cursor<'_>, role: Role) -> Option<OperandKind> {
    if cursor.token() != Token::Identifier {
        return None;
    }
    let text = cursor.text();
    let is_keyword = match role {
        Role::Target | Role::Memory => return None,
        // A symbol here must already have its value, so any other name is a CSR's.
        Role::Csr => !cursor.at_constant() && register(text).is_none(),
        Role::Keyword(words) => words.contains(text),
        Role::Any => false,
    };
    match text {
        _ if is_keyword => Word::new(text).map(OperandKind::Keyword),
        b"v0.t" => Some(OperandKind::Register(Register(FIRST_VECTOR))),
        _ => register(text).map(OperandKind::Register),
    }
}

/// Refuses `A0` where a register belongs, as assemblers do, rather than make a symbol of it.
fn check_case(cursor: &Cursor<'_>, value: &Expr) -> Result<()> {
    let Expr::Symbol(mention) = value else { return Ok(()) };
    let context = cursor.context();
    let is_register = |name: Word| register(name.as_bytes()).is_some();
    if context.definition(mention.symbol) == Definition::Undefined
        && Word::new(context.name(mention.symbol).0).is_some_and(is_register)
    {
        return Err(cursor.error(mention.span, "RISC-V's registers are written in lower case"));
    }
    Ok(())
}

/// Takes `(register)`, if that comes next.
fn base(cursor: &mut Cursor<'_>) -> Option<Register> {
    let start = cursor.checkpoint();
    if cursor.eat(Token::LeftParen)
        && let Some(base) = register(cursor.text())
        && cursor.eat(Token::Identifier)
        && cursor.eat(Token::RightParen)
    {
        return Some(base);
    }
    cursor.rewind(start);
    None
}

fn memory(base: Register, displacement: Option<Expr>) -> OperandKind {
    let mut memory = Memory::default();
    (memory.base, memory.displacement) = (Some(base), displacement);
    OperandKind::Memory(memory)
}

/// `{ra, s0-s3}`. A range runs over the saved registers, which are not consecutive.
fn register_list(cursor: &mut Cursor<'_>) -> Result<OperandKind> {
    let take = |cursor: &mut Cursor<'_>| {
        let register = register(cursor.text()).ok_or_else(|| cursor.expected("a register"))?;
        cursor.advance();
        Result::Ok(register.0)
    };
    let start = cursor.span();
    let mut list = RegisterList::default();
    cursor.expect(Token::LeftBrace)?;
    loop {
        let first = take(cursor)?;
        let last = if cursor.eat(Token::Minus) { take(cursor)? } else { first };
        if !(first..=last).filter(|it| !(10..18).contains(it)).all(|it| list.push(Register(it))) {
            return Err(cursor.error(cursor.span_from(start), "the list has too many registers"));
        }
        if !cursor.eat(Token::Comma) {
            cursor.expect(Token::RightBrace)?;
            return Ok(OperandKind::RegisterList(list));
        }
    }
}

/// `%hi(value)` and its like.
fn operator(cursor: &mut Cursor<'_>) -> Option<Result<Expr>> {
    if !cursor.eat(Token::Percent) {
        return None;
    }
    let Some(name) = OPERATORS.iter().find(|name| cursor.eat_word(name)) else {
        return Some(Err(cursor.expected("a relocation such as `hi` or `pcrel_lo` after `%`")));
    };
    Some(cursor.expression().map(|value| match (*name, value) {
        ("hi", Expr::Constant(value)) => Expr::Constant(value.wrapping_add(0x800) >> 12 & 0xf_ffff),
        ("lo", Expr::Constant(value)) => Expr::Constant(value << 52 >> 52),
        (name, value) => Expr::Target(name, Box::new(value)),
    }))
}
