//! Operands: registers with their arrangements, lists, addresses and shifts.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{
    Definition, Expr, Flavor, Indexing, Memory, Operand, OperandKind, RegisterList, Shift,
};

use super::shape::OperandRoles;
use crate::aarch64::register::{NamedRegister, RegisterKind};
use crate::aarch64::vector::{arrangement, is_tile};
use crate::arm_family::alias::Aliases;
use crate::arm_family::syntax;

#[rustfmt::skip]
static SHIFTS: &[&str] = &[
    "lsl", "lsr", "asr", "ror", "uxtw", "sxtw", "uxtb", "uxth", "uxtx", "sxtb", "sxth", "sxtx",
    "msl", "mul",
];

/// What a suffix says: how many elements, and the bits in each.
type Elements = (Option<u8>, u8);

type Arranged = (NamedRegister, Option<Elements>);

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
            Token::LeftBracket => OperandKind::Memory(self.memory(&mut elements, cursor)?),
            _ if shape.has_label(index) => syntax::label(cursor)?,
            Token::LeftBrace if self.at_tiles(cursor) => {
                operands.push(self.tiles(cursor)?);
                return Ok(());
            }
            Token::LeftBrace => self.list(&mut elements, cursor)?,
            Token::Identifier if is_shadowed(stem, operands, cursor) => syntax::immediate(cursor)?,
            Token::Identifier => match self.register(cursor)? {
                Some((register, suffix)) => {
                    elements = suffix;
                    OperandKind::Register(register.into())
                }
                None if self.aliases.keyword(cursor).is_some() => self.tile(cursor)?,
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
                self.subscript(operand, cursor)?;
            }
            (OperandKind::Keyword(name), Token::LeftBracket) if is_tile(name.as_bytes()) => {
                self.subscript(operand, cursor)?;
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

    /// `[1]`, `[w12, 1]`, `[w8, 0:1, vgx2]` or `[1, mul vl]`.
    fn subscript(self, operand: &mut Operand, cursor: &mut Cursor<'_>) -> Result<()> {
        cursor.advance();
        if let Some(selector) = self.named(cursor.text(), cursor) {
            operand.selector = Some(selector.into());
            cursor.advance();
            if !cursor.eat(Token::Comma) {
                return cursor.expect(Token::RightBracket);
            }
        }
        cursor.eat(Token::Hash);
        let first = cursor.constant_as("a lane")?;
        operand.lane = Some(first);
        if operand.selector.is_some() && cursor.eat(Token::Colon) {
            let last: u8 = cursor.constant_as("a lane")?;
            operand.elements = last.saturating_sub(first).checked_add(1);
        }
        if matches!(operand.kind, OperandKind::Keyword(_)) && cursor.eat(Token::Comma) {
            let is_known = cursor.eat_word("vgx2")
                || cursor.eat_word("vgx4")
                || cursor.eat_word("mul") && cursor.eat_word("vl");
            if !is_known {
                return Err(cursor.expected("`vgx2` or `vgx4`"));
            }
        }
        cursor.expect(Token::RightBracket)
    }

    /// Takes a tile's name or alias.
    fn tile(self, cursor: &mut Cursor<'_>) -> Result<OperandKind> {
        let Some(name) = self.aliases.keyword(cursor) else { return syntax::keyword(cursor) };
        cursor.advance();
        Ok(OperandKind::Keyword(name))
    }

    /// Whether the brace at the cursor starts a list of tiles.
    fn at_tiles(self, cursor: &mut Cursor<'_>) -> bool {
        let start = cursor.checkpoint();
        cursor.advance();
        let found = is_tile(cursor.text()) || self.aliases.keyword(cursor).is_some();
        cursor.rewind(start);
        found
    }

    /// `{za0h.s[w12, 0]}` or `{za0.d, za1.d}`, of which the first is kept.
    fn tiles(self, cursor: &mut Cursor<'_>) -> Result<Operand> {
        let start = cursor.span();
        cursor.advance();
        let mut operand = Operand::new(self.tile(cursor)?, start);
        self.decorations(&mut operand, cursor)?;
        while cursor.eat(Token::Comma) {
            self.tile(cursor)?;
        }
        cursor.expect(Token::RightBrace)?;
        operand.span = cursor.span_from(start);
        Ok(operand)
    }

    /// `{v0.4s, v1.4s}` or `{z0.d-z3.d}`.
    fn list(self, elements: &mut Option<Elements>, cursor: &mut Cursor<'_>) -> Result<OperandKind> {
        cursor.advance();
        let mut list = RegisterList::default();
        if cursor.eat(Token::RightBrace) {
            return Ok(OperandKind::RegisterList(list));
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

    /// `[base, offset]`, `[base, offset]!` or `[base], offset`. A vector in it has `elements`.
    #[inline]
    fn memory(self, elements: &mut Option<Elements>, cursor: &mut Cursor<'_>) -> Result<Memory> {
        cursor.advance();
        let mut memory = Memory::default();
        let (base, suffix) = self.required_register(cursor)?;
        (memory.base, *elements) = (Some(base.into()), suffix);
        let has_offset = cursor.eat(Token::Comma);
        if has_offset {
            self.offset(&mut memory, elements, cursor)?;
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
            self.offset(&mut memory, elements, cursor)?;
        }
        Ok(memory)
    }

    #[inline]
    fn offset(
        self,
        memory: &mut Memory,
        elements: &mut Option<Elements>,
        cursor: &mut Cursor<'_>,
    ) -> Result<()> {
        if !cursor.eat(Token::Hash)
            && !is_constant_like_vector(cursor)
            && let Some((index, suffix)) = self.register(cursor)?
        {
            (memory.index, *elements) = (Some(index.into()), suffix.or(*elements));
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
        // A number will do for a hint, a pattern or a barrier's option, and so will a constant.
        let takes_number = shape == OperandRoles::Keywords
            || matches!(stem, [b'p', b'r', b'f', ..] | b"rprfm" | b"dmb" | b"dsb" | b"isb");
        return match takes_number && cursor.at_constant() {
            true => syntax::immediate(cursor),
            false => syntax::keyword(cursor),
        };
    }
    if (shape, index) == (OperandRoles::Keyword(3), 2)
        && cursor.context().flavor() == Flavor::Gnu
        && let Some(flags) = spelled_flags(cursor.text())
    {
        cursor.advance();
        return Ok(OperandKind::Immediate(Expr::Constant(flags)));
    }
    let may_extend = index > 2 || shape == OperandRoles::Comparison;
    if index > 1
        && let Some(shift) = shift(cursor, may_extend)?
    {
        return Ok(OperandKind::Shift(shift));
    }
    if is_tile(cursor.text()) {
        return syntax::keyword(cursor);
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

/// The value of flags that are spelled out, as GNU as allows: a capital in `NzCv` is a set bit.
fn spelled_flags(name: &[u8]) -> Option<i64> {
    let bits = name.iter().map(|letter| i64::from(letter.is_ascii_uppercase()));
    name.eq_ignore_ascii_case(b"nzcv").then(|| bits.fold(0, |flags, bit| flags << 1 | bit))
}
