//! Operands: registers with their lanes, lists, addresses and shifts.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Expr, Indexing, Memory, Operand, OperandKind, RegisterList, Shift};

use super::shape::OperandRoles;
use crate::arm::mnemonic;
use crate::arm::register::{NamedRegister, RegisterKind};
use crate::arm_family::alias::Aliases;
use crate::arm_family::syntax;

static SHIFTS: &[&str] = &["lsl", "lsr", "asr", "ror", "rrx", "asl", "uxtw"];

/// What a list may hold that is no ordinary register.
static SPECIAL_MEMBERS: &[&str] = &["apsr", "vpr"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lane {
    Whole,
    One(u8),
    /// `d0[]`
    Each,
}

/// A register, with any type and lane that its spelling or its alias gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Typed {
    pub(super) register: NamedRegister,
    element_bits: Option<u8>,
    lane: Lane,
}

impl From<NamedRegister> for Typed {
    fn from(register: NamedRegister) -> Self {
        Self { register, element_bits: None, lane: Lane::Whole }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) aliases: &'a Aliases<Typed>,
}

impl Reader<'_> {
    /// The register of this name or alias.
    #[inline]
    pub(super) fn named(self, name: &[u8], cursor: &Cursor<'_>) -> Option<Typed> {
        NamedRegister::parse(name).map(Typed::from).or_else(|| self.aliases.get(name, cursor))
    }

    /// Takes the next operand of the instruction called `stem`.
    #[inline]
    pub(super) fn operand(
        self,
        stem: &[u8],
        shape: OperandRoles,
        operands: &mut Vec<Operand>,
        cursor: &mut Cursor<'_>,
    ) -> Result<()> {
        let (index, start) = (operands.len(), cursor.span());
        let mut typed = None;
        let kind = match cursor.token() {
            Token::LeftBracket => OperandKind::Memory(self.memory(cursor)?),
            Token::LeftBrace if stem.starts_with(b"nop") => OperandKind::Immediate(option(cursor)?),
            Token::LeftBrace => self.list(&mut typed, cursor)?,
            Token::Number
                if index == 1
                    && matches!(stem, [b'l', b'd', b'm', ..] | [b's', b't', b'm', ..]) =>
            {
                OperandKind::RegisterList(with_core(RegisterList::default(), mask(cursor)?))
            }
            _ if self.at_label(stem, shape, index, cursor) => syntax::label(cursor)?,
            Token::Identifier | Token::Percent => {
                typed = self.register(cursor)?;
                match typed {
                    Some(typed) => OperandKind::Register(typed.register.into()),
                    None => self.word(stem, shape, index, cursor)?,
                }
            }
            Token::Equal => syntax::label(cursor)?,
            _ => {
                cursor.eat(Token::Dollar);
                syntax::immediate(cursor)?
            }
        };
        let operand = operands.push_mut(Operand::new(kind, start));
        if let Some(Typed { element_bits, lane, .. }) = typed {
            operand.element_bits = element_bits;
            operand.lane = if let Lane::One(lane) = lane { Some(lane) } else { None };
            operand.all_lanes = lane == Lane::Each;
            operand.write_back = cursor.eat(Token::Bang);
            operand.user_mode = cursor.eat(Token::Caret);
        }
        operand.span = cursor.span_from(start);
        Ok(())
    }

    #[inline]
    fn at_label(
        self,
        stem: &[u8],
        shape: OperandRoles,
        index: usize,
        cursor: &mut Cursor<'_>,
    ) -> bool {
        match shape {
            OperandRoles::Label(at) => index == usize::from(at),
            OperandRoles::Keyword(3) => index < 3 && stem == b"bfcsel",
            OperandRoles::Access if index == 0 => stem.starts_with(b"p"),
            OperandRoles::Access | OperandRoles::Coprocessor { accesses: true } => {
                cursor.token() != Token::Percent && cursor.peek() != Token::Comma
            }
            OperandRoles::Branch => {
                let register = self.named(cursor.text(), cursor);
                cursor.token() != Token::Percent
                    && register.is_none_or(|typed| typed.register.kind != RegisterKind::R)
            }
            _ => false,
        }
    }

    /// Takes an operand that starts with a name, which is no register's.
    fn word(
        self,
        stem: &[u8],
        shape: OperandRoles,
        index: usize,
        cursor: &mut Cursor<'_>,
    ) -> Result<OperandKind> {
        if index > 1
            && let Some(shift) = self.shift(cursor)?
        {
            return Ok(OperandKind::Shift(shift));
        }
        if let Some(word) = self.aliases.keyword(cursor) {
            cursor.advance();
            return Ok(OperandKind::Keyword(word));
        }
        if syntax::at_lone_word(cursor) && shape.has_keyword(stem, index, cursor.text()) {
            return syntax::keyword(cursor);
        }
        let is_coprocessor = matches!(shape, OperandRoles::Coprocessor { .. });
        if index == 0 && cursor.peek() == Token::Comma && !is_coprocessor {
            return syntax::leading_word(stem, cursor);
        }
        syntax::immediate(cursor)
    }

    /// Takes a register with any type and lane, if one comes next: `r0`, `%r0`, `d1.u8[2]`.
    #[inline]
    fn register(self, cursor: &mut Cursor<'_>) -> Result<Option<Typed>> {
        let start = cursor.checkpoint();
        cursor.eat(Token::Percent);
        let text = cursor.text();
        let Some(mut typed) = self.named(text, cursor).or_else(|| self.with_type(text, cursor))
        else {
            cursor.rewind(start);
            return Ok(None);
        };
        cursor.advance();
        if cursor.token() == Token::LeftBracket {
            typed.lane = lane(cursor)?;
        }
        Ok(Some(typed))
    }

    fn with_type(self, text: &[u8], cursor: &Cursor<'_>) -> Option<Typed> {
        let (name, suffix) = text.split_at(text.iter().rposition(|&byte| byte == b'.')?);
        let typed =
            self.named(name, cursor).filter(|typed| typed.register.kind != RegisterKind::R)?;
        Some(Typed { element_bits: Some(element_bits(suffix)?), ..typed })
    }

    /// Takes a register of which nothing but the name matters.
    #[inline]
    pub(super) fn required_register(self, cursor: &mut Cursor<'_>) -> Result<NamedRegister> {
        let typed = self.register(cursor)?;
        typed.map(|typed| typed.register).ok_or_else(|| cursor.expected("a register"))
    }

    /// Takes what an alias stands for. After `.dn` and `.qn`, a number will do for the register.
    pub(super) fn alias_value(
        self,
        letter: Option<char>,
        cursor: &mut Cursor<'_>,
    ) -> Result<Option<Typed>> {
        let (typed, span) = (self.register(cursor)?, cursor.span());
        let (None, Some(letter)) = (typed, letter) else { return Ok(typed) };
        let name = format!("{letter}{}", cursor.constant()?);
        let register = NamedRegister::parse(name.as_bytes());
        let register =
            register.ok_or_else(|| cursor.error(span, format!("there is no `{name}`")))?;
        let element_bits = element_bits(cursor.text()).inspect(|_| cursor.advance());
        let lane = if cursor.token() == Token::LeftBracket { lane(cursor)? } else { Lane::Whole };
        Ok(Some(Typed { register, element_bits, lane }))
    }

    /// `{r4-r7, lr}` or `{d0[1], d2[1]}`, whose first member goes to `first`.
    fn list(self, first: &mut Option<Typed>, cursor: &mut Cursor<'_>) -> Result<OperandKind> {
        let start = cursor.span();
        cursor.expect(Token::LeftBrace)?;
        let mut list = RegisterList::default();
        // Core registers move in the order of their numbers, however they are written.
        let mut core = 0_u16;
        let (mut previous, mut in_range) = (None::<NamedRegister>, false);
        loop {
            if let Some(typed) = self.register(cursor)? {
                let (NamedRegister { kind, number }, first) =
                    (typed.register, first.get_or_insert(typed));
                let from = previous.filter(|_| in_range).map_or(number, |it| it.number + 1);
                let mut fits = kind == first.register.kind && from <= number + 1;
                for number in from..=number {
                    match kind {
                        RegisterKind::R => core |= 1 << number,
                        _ => fits &= list.push(NamedRegister { kind, number }.into()),
                    }
                }
                if !fits {
                    let message = "a list holds registers of one kind, in ranges that ascend";
                    return Err(cursor.error(cursor.span_from(start), message));
                }
                previous = Some(typed.register);
            } else if syntax::find(SPECIAL_MEMBERS, cursor.text()).is_some() {
                cursor.advance();
            } else {
                return Err(cursor.expected("a register"));
            }
            in_range = cursor.eat(Token::Minus);
            if !in_range && !cursor.eat(Token::Comma) && !continues_list(&mut core, cursor)? {
                break;
            }
        }
        Ok(OperandKind::RegisterList(with_core(list, core)))
    }

    /// `[base, offset]`, `[base, offset]!`, `[base], offset` or `[base:alignment]`.
    #[inline]
    fn memory(self, cursor: &mut Cursor<'_>) -> Result<Memory> {
        cursor.advance();
        let mut memory = Memory::default();
        memory.base = Some(self.required_register(cursor)?.into());
        let mut has_offset = cursor.eat(Token::Comma);
        if cursor.token() == Token::Colon && !at_operator(cursor) {
            cursor.advance();
            cursor.eat(Token::Hash);
            memory.alignment = Some(cursor.constant_as("an alignment")?);
            has_offset = false;
        } else if has_offset {
            self.offset(&mut memory, cursor)?;
        }
        cursor.expect(Token::RightBracket)?;
        if cursor.eat(Token::Bang) {
            memory.indexing = Indexing::Pre;
        } else if !has_offset && cursor.eat(Token::Comma) {
            if cursor.token() == Token::LeftBrace {
                // It is for a coprocessor, and leaves the base alone.
                return option(cursor).map(|_| memory);
            }
            memory.indexing = Indexing::Post;
            self.offset(&mut memory, cursor)?;
        }
        Ok(memory)
    }

    #[inline]
    fn offset(self, memory: &mut Memory, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.checkpoint();
        if cursor.token() != Token::Hash {
            let subtracts = !cursor.eat(Token::Plus) && cursor.eat(Token::Minus);
            if let Some(index) = self.register(cursor)? {
                (memory.index, memory.subtract_index) = (Some(index.register.into()), subtracts);
                if cursor.eat(Token::Comma) {
                    memory.shift =
                        Some(self.shift(cursor)?.ok_or_else(|| cursor.expected("a shift"))?);
                }
                return Ok(());
            }
            cursor.rewind(start);
        }
        memory.displacement = Some(number(cursor)?);
        Ok(())
    }

    /// Takes a shift, if that is what comes next.
    fn shift(self, cursor: &mut Cursor<'_>) -> Result<Option<Shift>> {
        let start = cursor.checkpoint();
        let Some(op) = syntax::shift_name(cursor, SHIFTS) else { return Ok(None) };
        let op = if op == "asl" { "lsl" } else { op };
        let mut shift = Shift { op, amount: None, register: None };
        if let Some(amount) = self.register(cursor)? {
            shift.register = Some(amount.register.into());
            return Ok(Some(shift));
        }
        match cursor.token() {
            Token::End | Token::RightBracket if op == "rrx" => {}
            Token::Hash | Token::Dollar | Token::Number | Token::Identifier | Token::LeftParen => {
                // The amount may be defined later in the file.
                let amount = number(cursor)?;
                shift.amount = cursor.evaluate(&amount).and_then(|bits| bits.try_into().ok());
                cursor.emit_references(&amount);
            }
            _ => {
                cursor.rewind(start);
                return Ok(None);
            }
        }
        Ok(Some(shift))
    }
}

/// Makes the last operand of `mov r0, #1, #30` the rotation that it is.
#[inline]
pub(super) fn mark_rotation(stem: &[u8], operands: &mut [Operand]) {
    #[rustfmt::skip]
    const ROTATING: &[&str] = &[
        "adc", "add", "and", "bic", "cmn", "cmp", "eor", "mov", "msr", "mvn", "orr", "rsb", "rsc",
        "sbc", "sub", "teq", "tst",
    ];
    let rotates = |name: &[u8]| syntax::find(ROTATING, name.strip_suffix(b"s").unwrap_or(name));
    if let [.., Operand { kind: OperandKind::Immediate(_), .. }, last] = operands
        && let OperandKind::Immediate(Expr::Constant(amount @ 0..32)) = last.kind
        && mnemonic::split(stem, rotates).is_some()
    {
        last.kind =
            OperandKind::Shift(Shift { op: "ror", amount: Some(amount as u8), register: None });
    }
}

/// Takes an expression, after any `#` or `$`.
#[inline]
fn number(cursor: &mut Cursor<'_>) -> Result<Expr> {
    _ = cursor.eat(Token::Hash) || cursor.eat(Token::Dollar);
    cursor.expression()
}

/// `{number}`
fn option(cursor: &mut Cursor<'_>) -> Result<Expr> {
    cursor.advance();
    cursor.eat(Token::Hash);
    let value = cursor.constant()?;
    cursor.expect(Token::RightBrace).map(|()| Expr::Constant(value))
}

/// `[1]` or `[]`
fn lane(cursor: &mut Cursor<'_>) -> Result<Lane> {
    cursor.advance();
    if cursor.eat(Token::RightBracket) {
        return Ok(Lane::Each);
    }
    cursor.eat(Token::Hash);
    let lane = cursor.constant_as("a lane")?;
    cursor.expect(Token::RightBracket).map(|()| Lane::One(lane))
}

/// The size in a type such as `.u16`.
fn element_bits(suffix: &[u8]) -> Option<u8> {
    let suffix = str::from_utf8(suffix.strip_prefix(b".")?).ok()?;
    let bits = match suffix {
        "f" | "F" => Some(32),
        _ => suffix.trim_start_matches(char::is_alphabetic).parse().ok(),
    };
    bits.filter(|bits| matches!(bits, 8 | 16 | 32 | 64))
}

/// Takes the end of a list, and says whether another is joined on: `{r0}+{r1}`. One that is a
/// number goes into `core`.
fn continues_list(core: &mut u16, cursor: &mut Cursor<'_>) -> Result<bool> {
    cursor.expect(Token::RightBrace)?;
    if !cursor.eat(Token::Plus) && !cursor.eat(Token::Pipe) {
        return Ok(false);
    }
    let continues = cursor.eat(Token::LeftBrace);
    if !continues {
        *core |= mask(cursor)?;
    }
    Ok(continues)
}

fn mask(cursor: &mut Cursor<'_>) -> Result<u16> {
    cursor.constant_as("a mask of registers")
}

fn with_core(mut list: RegisterList, mask: u16) -> RegisterList {
    let members = (0..16).filter(|number| mask >> number & 1 != 0);
    members.for_each(|number| _ = list.push(NamedRegister::core(number).into()));
    list
}

/// Whether the colon at the cursor starts `:lower16:` or its like, and not an alignment.
fn at_operator(cursor: &mut Cursor<'_>) -> bool {
    let start = cursor.checkpoint();
    cursor.advance();
    let is_operator = cursor.peek() == Token::Colon;
    cursor.rewind(start);
    is_operator
}
