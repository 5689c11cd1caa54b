//! Operands: registers with their arrangements, lists, addresses and shifts.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Definition, Indexing, Memory, Operand, OperandKind, RegisterList, Shift};

use super::shape::OperandRoles;
use crate::aarch64::register::{NamedRegister, RegisterKind};
use crate::aarch64::vector::arrangement;
use crate::arm_family::alias::Aliases;
use crate::arm_family::{register_number, syntax};

#[rustfmt::skip]
static SHIFTS: &[&str] = &[
    "lsl", "lsr", "asr", "ror", "uxtw", "sxtw", "uxtb", "uxth", "uxtx", "sxtb", "sxth", "sxtx",
    "msl", "mul",
];

/// A register, and what its suffix says: how many elements, and the bits in each.
type Arranged = (NamedRegister, Option<(Option<u8>, u8)>);

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) aliases: &'a Aliases<NamedRegister>,
}

impl Reader<'_> {
    /// The register of this name or alias.
    #[inline]
    pub(super) fn named(self, name: &[u8], cursor: &Cursor<'_>) -> Option<NamedRegister> {
        NamedRegister::parse(name).or_else(|| self.aliases.get(name, cursor))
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
        let mut elements = None;
        let kind = match cursor.token() {
            Token::LeftBracket => OperandKind::Memory(self.memory(cursor)?),
            _ if shape.has_label(index) => syntax::label(cursor)?,
            Token::LeftBrace => self.list(&mut elements, cursor)?,
            Token::Identifier if is_shadowed(stem, operands, cursor) => syntax::immediate(cursor)?,
            Token::Identifier => match self.register(cursor)? {
                Some((register, suffix)) => {
                    elements = suffix;
                    OperandKind::Register(register.into())
                }
                None => word(stem, shape, index, cursor)?,
            },
            Token::Equal => syntax::label(cursor)?,
            _ => syntax::immediate(cursor)?,
        };
        let operand = operands.push_mut(Operand::new(kind, start));
        if let Some((count, bits)) = elements {
            (operand.elements, operand.element_bits) = (count, Some(bits));
        }
        if !matches!(cursor.token(), Token::Comma | Token::End) {
            self.decorations(operand, cursor)?;
        }
        operand.span = cursor.span_from(start);
        Ok(())
    }

    /// Takes a register and any arrangement, if one comes next.
    #[inline]
    fn register(self, cursor: &mut Cursor<'_>) -> Result<Option<Arranged>> {
        let text = cursor.text();
        let dot = text.iter().rposition(|&byte| byte == b'.').filter(|&dot| dot > 0);
        let (name, mut suffix) = text.split_at(dot.unwrap_or(text.len()));
        let Some(register) = self.named(name, cursor) else { return Ok(None) };
        let has_elements = matches!(
            register.kind,
            RegisterKind::V | RegisterKind::Z | RegisterKind::P | RegisterKind::Pn
        );
        if suffix.is_empty() {
            cursor.advance();
            // A preprocessor may leave a blank before the dot.
            if !has_elements || !cursor.text().starts_with(b".") {
                return Ok(Some((register, None)));
            }
            suffix = cursor.text();
        } else if !has_elements {
            return Ok(None);
        }
        let elements = arrangement(&suffix[1..]);
        let elements = elements.ok_or_else(|| cursor.expected("an arrangement such as `.4s`"))?;
        cursor.advance();
        Ok(Some((register, Some(elements))))
    }

    fn required_register(self, cursor: &mut Cursor<'_>) -> Result<Arranged> {
        self.register(cursor)?.ok_or_else(|| cursor.expected("a register"))
    }

    /// Takes what may follow an operand: `[lane]`, `/z`, `/m` or `!`.
    fn decorations(self, operand: &mut Operand, cursor: &mut Cursor<'_>) -> Result<()> {
        match (&operand.kind, cursor.token()) {
            (OperandKind::Register(_) | OperandKind::RegisterList(_), Token::LeftBracket) => {
                cursor.advance();
                if self.named(cursor.text(), cursor).is_some() {
                    return skip_slice(cursor);
                }
                cursor.eat(Token::Hash);
                operand.lane = Some(cursor.constant_as("a lane")?);
                cursor.expect(Token::RightBracket)?;
            }
            (OperandKind::Register(_), Token::Slash) => {
                cursor.advance();
                operand.zeroing = cursor.eat_word("z");
                operand.merging = !operand.zeroing && cursor.eat_word("m");
                if !operand.zeroing && !operand.merging {
                    return Err(cursor.expected("`z` or `m`"));
                }
            }
            (OperandKind::Register(_), _) => operand.write_back = cursor.eat(Token::Bang),
            _ => {}
        }
        Ok(())
    }

    /// `{v0.4s, v1.4s}`, `{z0.d-z3.d}`, or tiles of the matrix.
    fn list(
        self,
        elements: &mut Option<(Option<u8>, u8)>,
        cursor: &mut Cursor<'_>,
    ) -> Result<OperandKind> {
        cursor.advance();
        let mut list = RegisterList::default();
        if cursor.eat(Token::RightBrace) {
            return Ok(OperandKind::RegisterList(list));
        }
        if is_tile(cursor.text()) {
            let first = tile(cursor)?;
            while cursor.eat(Token::Comma) {
                tile(cursor)?;
            }
            return cursor.expect(Token::RightBrace).map(|()| first);
        }
        let start = cursor.span();
        let (first, suffix) = self.required_register(cursor)?;
        let (mut last, mut fits) = (first, list.push(first.into()));
        while let separator @ (Token::Comma | Token::Minus) = cursor.token() {
            cursor.advance();
            let (next, own_suffix) = self.required_register(cursor)?;
            fits &= next.kind == first.kind && next.number < 32;
            fits &= own_suffix.is_none() || own_suffix == suffix;
            // A range may run past the last register, and on from the first.
            while fits && separator == Token::Minus && (last.number + 1) % 32 != next.number {
                last.number = (last.number + 1) % 32;
                fits = list.push(last.into());
            }
            (last, fits) = (next, fits && list.push(next.into()));
        }
        if !fits || list.iter().len() > 4 {
            let message = "a list holds up to four registers, of one kind and arrangement";
            return Err(cursor.error(cursor.span_from(start), message));
        }
        *elements = suffix;
        cursor.expect(Token::RightBrace).map(|()| OperandKind::RegisterList(list))
    }

    /// `[base, offset]`, `[base, offset]!` or `[base], offset`.
    #[inline]
    fn memory(self, cursor: &mut Cursor<'_>) -> Result<Memory> {
        cursor.advance();
        let mut memory = Memory::default();
        memory.base = Some(self.required_register(cursor)?.0.into());
        let has_offset = cursor.eat(Token::Comma);
        if has_offset {
            self.offset(&mut memory, cursor)?;
            if cursor.eat(Token::Comma) {
                memory.shift =
                    Some(shift(cursor, true)?.ok_or_else(|| cursor.expected("a shift"))?);
            }
        }
        cursor.expect(Token::RightBracket)?;
        if cursor.eat(Token::Bang) {
            memory.indexing = Indexing::Pre;
        } else if !has_offset && cursor.eat(Token::Comma) {
            memory.indexing = Indexing::Post;
            self.offset(&mut memory, cursor)?;
        }
        Ok(memory)
    }

    #[inline]
    fn offset(self, memory: &mut Memory, cursor: &mut Cursor<'_>) -> Result<()> {
        if !cursor.eat(Token::Hash)
            && !is_constant_like_vector(cursor)
            && let Some((index, _)) = self.register(cursor)?
        {
            memory.index = Some(index.into());
        } else {
            memory.displacement = Some(cursor.expression()?);
        }
        Ok(())
    }
}

/// Whether a constant named like a vector register comes next, where no such register can be.
#[inline]
fn is_shadowed(stem: &[u8], before: &[Operand], cursor: &Cursor<'_>) -> bool {
    let is_general = |operand: &Operand| {
        operand.register().is_some_and(|it| {
            matches!(NamedRegister::from(it).kind, RegisterKind::X | RegisterKind::W)
        })
    };
    is_constant_like_vector(cursor)
        && before.first().is_some_and(is_general)
        && !stem.starts_with(b"f")
}

/// Whether the next name is both that of a vector register and of a constant, as after `.equ s1, 48`.
#[inline]
fn is_constant_like_vector(cursor: &Cursor<'_>) -> bool {
    let (name, context) = (cursor.text(), cursor.context());
    matches!(
        name,
        [b'b' | b'h' | b's' | b'd' | b'q' | b'B' | b'H' | b'S' | b'D' | b'Q', b'0'..=b'9', ..]
    ) && context
        .find(name)
        .is_some_and(|it| matches!(context.definition(it), Definition::Equated(_)))
}

/// Takes an operand that starts with a name, which is no register's.
fn word(
    stem: &[u8],
    shape: OperandRoles,
    index: usize,
    cursor: &mut Cursor<'_>,
) -> Result<OperandKind> {
    let is_alone = syntax::at_lone_word(cursor);
    if is_alone && shape.has_keyword(index, cursor.text()) {
        return syntax::keyword(cursor);
    }
    let may_extend = index > 2 || shape == OperandRoles::Comparison;
    if index > 1
        && let Some(shift) = shift(cursor, may_extend)?
    {
        return Ok(OperandKind::Shift(shift));
    }
    if is_tile(cursor.text()) {
        return tile(cursor);
    }
    if index == 0 && cursor.peek() == Token::Comma && shape != OperandRoles::System {
        return syntax::leading_word(stem, cursor);
    }
    syntax::immediate(cursor)
}

/// Takes a shift, or an extension if one may stand here, if that is what comes next.
fn shift(cursor: &mut Cursor<'_>, may_extend: bool) -> Result<Option<Shift>> {
    let start = cursor.checkpoint();
    let Some(mut op) = syntax::shift_name(cursor, SHIFTS) else { return Ok(None) };
    let amount = match cursor.token() {
        _ if op == "mul" && cursor.eat_word("vl") => {
            op = "mul vl";
            None
        }
        Token::End | Token::RightBracket if may_extend && op.contains("xt") => Some(0),
        Token::Hash | Token::Number | Token::Identifier | Token::LeftParen => {
            cursor.eat(Token::Hash);
            Some(cursor.constant_as("the amount of a shift")?)
        }
        _ => {
            cursor.rewind(start);
            return Ok(None);
        }
    };
    Ok(Some(Shift { op, amount, register: None }))
}

/// Whether `name` is SME's matrix, a tile or slice of it, or its table: `za`, `za1h.s`, `zt0`.
fn is_tile(name: &[u8]) -> bool {
    let Some((start, rest)) = name.split_at_checked(2) else { return false };
    if !start.eq_ignore_ascii_case(b"za") {
        return name.eq_ignore_ascii_case(b"zt0");
    }
    let mut parts = rest.splitn(2, |&byte| byte == b'.');
    let is_numbered = match parts.next().unwrap_or_default() {
        [] => true,
        [number @ .., b'h' | b'v' | b'H' | b'V'] | number => register_number(number).is_some(),
    };
    is_numbered && parts.next().is_none_or(|suffix| arrangement(suffix).is_some())
}

/// Takes a part of the matrix. Which slice of it is meant is not kept.
fn tile(cursor: &mut Cursor<'_>) -> Result<OperandKind> {
    let name = syntax::keyword(cursor)?;
    if cursor.eat(Token::LeftBracket) {
        skip_slice(cursor)?;
    }
    Ok(name)
}

/// Takes the rest of `[w12, 0:1, vgx2]`, where no symbol can be.
fn skip_slice(cursor: &mut Cursor<'_>) -> Result<()> {
    while !matches!(cursor.token(), Token::RightBracket | Token::End) {
        cursor.advance();
    }
    cursor.expect(Token::RightBracket)
}
