//! x86 statements: prefixes, the mnemonic, and what the two syntaxes share.

mod att;
mod intel;

use asmlens_asmparser::{Cursor, Dialect, Result, Token};
use asmlens_mc::{
    Data, Expr, Flavor, Instruction, Mode, ObjectFormat, Operand, OperandKind, Register, Word,
};
use iced_x86::Register as Iced;

use super::register;
use crate::dispatch::Syntax;
use crate::{Arch, Triple};

const MODIFIERS: &[&str] = &[
    "plt",
    "gotpcrel",
    "gotoff",
    "got",
    "gottpoff",
    "tpoff",
    "dtpoff",
    "ntpoff",
    "gotntpoff",
    "indntpoff",
    "tlsgd",
    "tlsld",
    "tlsldm",
    "tlsdesc",
    "tlscall",
    "gotplt",
    "pltoff",
    "size",
    "gotpcrel_norelax",
    "gotpc",
    "dtpmod",
    "abs8",
    "pcrel",
];
const MACH_O_MODIFIERS: &[&str] = &["gotpcrel", "got", "tlvp"];
const COFF_MODIFIERS: &[&str] = &["secrel32", "imgrel", "secidx16", "rva", "plt"];

#[derive(Debug)]
pub(crate) struct X86Parser {
    triple: Triple,
    /// Kept for its allocations.
    instruction: Instruction,
}

impl X86Parser {
    pub(crate) fn new(triple: &Triple) -> Self {
        Self { triple: triple.clone(), instruction: Instruction::default() }
    }

    /// Reads prefixes until the mnemonic comes.
    #[inline]
    fn mnemonic(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        loop {
            if cursor.token() == Token::LeftBrace {
                let word = braced(cursor)?;
                let prefix = Word::new(format!("{{{word}}}"));
                self.instruction.prefixes.push(prefix.ok_or_else(|| cursor.expected("a prefix"))?);
                continue;
            }
            let word = Word::new(cursor.text()).filter(|_| cursor.token() == Token::Identifier);
            let mut word =
                word.ok_or_else(|| cursor.expected("an instruction, label or directive"))?;
            cursor.advance();
            // VIA's `xcrypt-ecb` and `xstore-rng`.
            if cursor.token() == Token::Minus && (word == "xcrypt" || word == "xstore") {
                cursor.advance();
                word = Word::new([word.as_bytes(), cursor.identifier()?].concat()).unwrap_or(word);
            }
            let has_more =
                matches!(cursor.token(), Token::Identifier | Token::LeftBrace | Token::Slash);
            if !(has_more && is_prefix(word.as_bytes())) {
                self.instruction.mnemonic = word;
                return Ok(());
            }
            cursor.eat(Token::Slash);
            self.instruction.prefixes.push(word);
        }
    }
}

impl Syntax for X86Parser {
    fn dialect(&self) -> Dialect {
        let (format, is_64) = (self.triple.format(), self.triple.arch() == Arch::X86_64);
        let mut dialect = Dialect::default();
        dialect.comment = Some(b'#');
        dialect.slash_comments = true;
        dialect.word_punctuation = b"*%-([{}";
        dialect.pointer_size = self.triple.pointer_size();
        dialect.word_size = 2;
        dialect.align_is_power = format == ObjectFormat::MachO;
        dialect.modifiers = match format {
            ObjectFormat::MachO => MACH_O_MODIFIERS,
            ObjectFormat::Coff => COFF_MODIFIERS,
            _ => MODIFIERS,
        };
        dialect.private_prefix = (format == ObjectFormat::Coff && !is_64).then_some("L");
        dialect.mode.bits = if is_64 { 64 } else { 32 };
        dialect.word_operators = intel::OPERATORS;
        dialect.address_start = Some(b"(%");
        dialect.operand = Some(|cursor| match register(cursor) {
            None if cursor.context().mode().intel_syntax => intel::special_operand(cursor),
            register => register.map(|it| it.map(Expr::Register)),
        });
        #[cfg(feature = "effects")]
        {
            dialect.measure = Some(super::matcher::measure);
        }
        dialect
    }

    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        self.instruction.prefixes.clear();
        self.instruction.operands.clear();
        self.mnemonic(cursor)?;
        let instruction = &mut self.instruction;
        let is_branch = is_branch(instruction.mnemonic.as_bytes());
        if is_branch && cursor.eat(Token::Comma) {
            let hint = if cursor.eat_word("pt") { "ht" } else { "hnt" };
            if hint == "hnt" && !cursor.eat_word("pn") {
                return Err(cursor.expected("`pt` or `pn`"));
            }
            instruction.prefixes.extend(Word::new(hint));
        }
        let is_intel = cursor.context().mode().intel_syntax;
        let operands = &mut instruction.operands;
        while !cursor.at_end() {
            if cursor.token() == Token::LeftBrace {
                operands.push(keyword(cursor)?);
                // APX writes `{dfv=cf}` with no comma after it.
                cursor.eat(Token::Comma);
                continue;
            }
            match is_intel {
                true => intel::operand(cursor, is_branch, operands)?,
                false => att::operand(cursor, is_branch, operands)?,
            }
            if cursor.token() == Token::LeftBrace {
                decorations(cursor, operands)?;
            }
            if !cursor.eat(Token::Comma) {
                break;
            }
            if cursor.at_end() {
                return Err(cursor.expected("an operand"));
            }
        }
        if !is_intel {
            att::check(cursor, instruction)?;
        }
        cursor.emit_instruction(instruction)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        let mut mode = cursor.context().mode();
        match name {
            ".code16" | ".code16gcc" | ".code32" | ".code64" => {
                (mode.bits, mode.wide_stack) = (name[5..7].parse().ok()?, name.ends_with("gcc"));
            }
            ".att_syntax" | ".intel_syntax" => {
                mode.intel_syntax = name == ".intel_syntax";
                let has_underscores = self.triple.format() == ObjectFormat::Coff && mode.bits != 64;
                let by_default = cursor.context().flavor() == Flavor::Llvm || has_underscores;
                mode.bare_registers = cursor.eat_word("noprefix")
                    || !cursor.eat_word("prefix") && mode.intel_syntax && by_default;
            }
            ".slong" => return Some(cursor.integers(4)),
            ".even" => {
                let padding = Data::Align { alignment: 2, fill: None, limit: None };
                cursor.emit_data(&padding, cursor.statement_span());
                return Some(Ok(()));
            }
            ".arch"
            | ".intel_mnemonic"
            | ".att_mnemonic"
            | ".allow_index_reg"
            | ".disallow_index_reg"
            | ".sse_check"
            | ".operand_check"
            | ".noopt"
            | ".optim" => {
                cursor.skip_to_end();
                return Some(Ok(()));
            }
            _ => return None,
        }
        Some(cursor.expect_end().map(|()| cursor.set_mode(mode)))
    }

    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        if cursor.token() == Token::Number {
            return None;
        }
        let start = cursor.checkpoint();
        let found = named_dwarf_register(cursor, &self.triple);
        if found.is_none() {
            cursor.rewind(start);
        }
        found
    }
}

fn named_dwarf_register(cursor: &mut Cursor<'_>, triple: &Triple) -> Option<u32> {
    const SPECIAL: [(&str, u32, u32); 7] = [
        ("rflags", 49, 9),
        ("eflags", 49, 9),
        ("fs.base", 58, 93),
        ("gs.base", 59, 94),
        ("mxcsr", 64, 39),
        ("fcw", 65, 37),
        ("fsw", 66, 38),
    ];
    let start = cursor.checkpoint();
    cursor.eat(Token::Percent);
    if let Some((_, wide, narrow)) = SPECIAL.iter().find(|it| cursor.eat_word(it.0)) {
        return Some(if triple.arch() == Arch::X86_64 { *wide } else { *narrow });
    }
    let register = match register::find(cursor.text()) {
        Some(register) => {
            cursor.advance();
            stack_register(cursor, register).ok()?
        }
        None => {
            cursor.rewind(start);
            let Expr::Register(register) = cursor.expression().ok()? else { return None };
            register
        }
    };
    register::dwarf_number(register, triple)
}

#[inline]
fn is_prefix(word: &[u8]) -> bool {
    matches!(
        word,
        b"lock"
            | b"rep"
            | b"repe"
            | b"repz"
            | b"repne"
            | b"repnz"
            | b"xacquire"
            | b"xrelease"
            | b"bnd"
            | b"notrack"
            | b"cs"
            | b"ds"
            | b"es"
            | b"fs"
            | b"gs"
            | b"ss"
            | b"ht"
            | b"hnt"
            | b"data16"
            | b"data32"
            | b"addr16"
            | b"addr32"
            | b"word"
            | b"dword"
            | b"aword"
            | b"adword"
            | b"wait"
            | [b'r', b'e', b'x', ..]
    )
}

/// Whether an operand that is only an address says where to go, rather than what to load.
#[inline]
fn is_branch(mnemonic: &[u8]) -> bool {
    matches!(
        mnemonic,
        [b'j', ..]
            | [b'c', b'a', b'l', b'l', ..]
            | [b'l', b'o', b'o', b'p', ..]
            | [b'x', b'b', b'e', b'g', ..]
    )
}

/// The register that `text` starts with and its length, if it is `%name` and nothing is unusual.
#[inline(always)]
fn plain_register(text: &[u8], mode: Mode) -> Option<(Register, usize)> {
    let (register, length) = register::at_start(text.strip_prefix(b"%")?)?;
    let is_plain = register != register::of(Iced::ST0)
        && !register::is_segment(register)
        && (mode.bits == 64 || !register::needs_64_bits(register));
    is_plain.then_some((register, length + 1))
}

/// Takes a register, if one comes next by name.
#[inline]
fn register(cursor: &mut Cursor<'_>) -> Option<Result<Register>> {
    let (start, mode) = (cursor.span(), cursor.context().mode());
    let exists = |register, mode: Mode| mode.bits == 64 || !register::needs_64_bits(register);
    let found = if cursor.eat(Token::Percent) {
        match register::find(cursor.text()) {
            Some(register) if exists(register, mode) => register,
            found => return Some(Err(no_such_register(cursor, start, found.is_some()))),
        }
    } else if mode.bare_registers && cursor.token() == Token::Identifier {
        register::find(cursor.text()).filter(|&it| exists(it, mode) && it != register::NO_INDEX)?
    } else {
        return None;
    };
    cursor.advance();
    Some(stack_register(cursor, found))
}

#[cold]
fn no_such_register(
    cursor: &Cursor<'_>,
    start: asmlens_mc::Span,
    is_wide: bool,
) -> Box<asmlens_mc::Diagnostic> {
    if !matches!(cursor.token(), Token::Identifier | Token::Number) {
        return cursor.expected("a register's name");
    }
    let (span, name) = (start.to(cursor.span()), asmlens_mc::Name(cursor.text()));
    match is_wide {
        true => cursor.error(span, format!("`%{name}` exists only in 64-bit code")),
        false => cursor.error(span, format!("there is no register `%{name:.40}`")),
    }
}

/// Takes the `(1)` of `st(1)`.
#[inline]
fn stack_register(cursor: &mut Cursor<'_>, register: Register) -> Result<Register> {
    if register != register::of(Iced::ST0) || !cursor.eat(Token::LeftParen) {
        return Ok(register);
    }
    let index = match cursor.text() {
        [digit @ b'0'..=b'7'] => u16::from(digit - b'0'),
        _ => return Err(cursor.expected("a number from 0 to 7")),
    };
    cursor.advance();
    cursor.expect(Token::RightParen).map(|()| Register(register.0 + index))
}

/// Takes `{text}`, and gives the text.
fn braced(cursor: &mut Cursor<'_>) -> Result<Word> {
    cursor.advance();
    let mut text = Vec::new();
    while !matches!(cursor.token(), Token::RightBrace | Token::End) && text.len() < Word::CAPACITY {
        text.extend_from_slice(cursor.text());
        cursor.advance();
    }
    let word = Word::new(text).ok_or_else(|| cursor.expected("`}`"))?;
    cursor.expect(Token::RightBrace).map(|()| word)
}

/// `{rn-sae}`, `{sae}` or `{dfv=...}`.
fn keyword(cursor: &mut Cursor<'_>) -> Result<Operand> {
    let start = cursor.span();
    let word = braced(cursor)?;
    let span = cursor.span_from(start);
    match word.as_str() {
        "rn-sae" | "rd-sae" | "ru-sae" | "rz-sae" | "sae" => {}
        _ if word.starts_with("dfv=") => {}
        _ => {
            return Err(
                cursor.error(span, format!("`{{{word}}}` is no mask, broadcast or rounding mode"))
            );
        }
    }
    Ok(Operand::new(OperandKind::Keyword(word), span))
}

/// `{%k1}`, `{z}` and `{1to8}` after the last of `operands`; a rounding mode is one more operand.
#[inline(never)]
fn decorations(cursor: &mut Cursor<'_>, operands: &mut Vec<Operand>) -> Result<()> {
    let Some(index) = operands.len().checked_sub(1) else { return Ok(()) };
    while cursor.token() == Token::LeftBrace {
        let (start, operand) = (cursor.checkpoint(), &mut operands[index]);
        cursor.advance();
        if cursor.eat_word("z") {
            operand.zeroing = true;
        } else if let Some(copies) = cursor.text().strip_prefix(b"1to") {
            let copies = str::from_utf8(copies).ok().and_then(|it| it.parse::<u8>().ok());
            let copies = copies.filter(|it| matches!(it, 2 | 4 | 8 | 16 | 32));
            operand.broadcast = Some(copies.ok_or_else(|| cursor.expected("`1to2` to `1to32`"))?);
            cursor.advance();
        } else if matches!(cursor.text(), b"rn" | b"rd" | b"ru" | b"rz" | b"sae") {
            cursor.rewind(start);
            operands.push(keyword(cursor)?);
            continue;
        } else {
            let span = cursor.span();
            match cursor.operand()? {
                Expr::Register(mask) if register::is_mask(mask) => operand.mask = Some(mask),
                _ => return Err(cursor.error(cursor.span_from(span), "expected a mask register")),
            }
        }
        cursor.expect(Token::RightBrace)?;
        operand.span = cursor.span_from(operand.span);
    }
    Ok(())
}

#[inline]
fn has_register(expr: &Expr) -> bool {
    match expr {
        Expr::Constant(_) | Expr::Symbol(_) => false,
        Expr::Register(_) => true,
        _ => expr.operands().iter().any(has_register),
    }
}
