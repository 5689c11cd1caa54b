//! x86 statements: prefixes, the mnemonic, and what the two syntaxes share.

mod arch;
mod att;
mod braces;
mod intel;
mod names;
mod plain;

use asmlens_asmparser::{Cursor, Dialect, Result, Token};
use asmlens_mc::{Data, Expr, Flavor, Instruction, ObjectFormat, Operand, OperandKind, Word};

use self::braces::{braced, decorations, keyword};
use self::names::{named_dwarf_register, register};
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
    /// `.allow_index_reg`: whether GNU as takes a bare `eiz` for a register.
    allows_no_index: bool,
    /// What each `.arch push` saved.
    saved_features: Vec<u8>,
    /// Kept for its allocations.
    instruction: Instruction,
}

impl X86Parser {
    pub(crate) fn new(triple: &Triple) -> Self {
        let (allows_no_index, saved_features, instruction) = Default::default();
        Self { triple: triple.clone(), allows_no_index, saved_features, instruction }
    }

    /// Reads prefixes until the mnemonic comes.
    #[inline(always)]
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
        dialect.is_relaxable = is_relaxable;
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
        let (operands, mut is_plain) = (&mut instruction.operands, true);
        while !cursor.at_end() {
            if cursor.token() == Token::LeftBrace {
                operands.push(keyword(cursor)?);
                // APX writes `{dfv=cf}` with no comma after it.
                cursor.eat(Token::Comma);
                continue;
            }
            if is_intel {
                let is_far =
                    ["ljmp", "lcall"].iter().any(|it| instruction.mnemonic.starts_with(it));
                intel::operand(cursor, is_branch || is_far, self.allows_no_index, operands)?;
            } else if !plain::operands(cursor, operands) {
                att::operand(cursor, is_branch, operands)?;
                is_plain = false;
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
        if !is_plain {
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
            ".allow_index_reg" | ".disallow_index_reg" => {
                self.allows_no_index = name == ".allow_index_reg";
                return Some(Ok(()));
            }
            ".slong" => return Some(cursor.integers(4)),
            ".even" => {
                let padding = Data::Align { alignment: 2, fill: None, limit: None };
                cursor.emit_data(&padding, cursor.statement_span());
                return Some(Ok(()));
            }
            ".arch" if cursor.context().flavor() == Flavor::Gnu => {
                mode.absent_features = arch::read(cursor, &mut self.saved_features);
            }
            ".arch" | ".intel_mnemonic" | ".att_mnemonic" | ".sse_check" | ".operand_check"
            | ".noopt" | ".optim" => {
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

/// A plain jump to a label, which the assembler shortens if it can.
fn is_relaxable(instruction: &Instruction) -> bool {
    let Instruction { mnemonic, prefixes, operands, .. } = instruction;
    let is_label = |it: &Operand| matches!(it.kind, OperandKind::Address(Expr::Symbol(to)) if to.modifier.is_none());
    mnemonic.starts_with('j')
        && !mnemonic.ends_with("cxz")
        && prefixes.is_empty()
        && operands.iter().any(is_label)
}

/// Whether an operand that is only an address says where to go, rather than what to load.
#[inline]
pub(super) fn is_branch(mnemonic: &[u8]) -> bool {
    matches!(
        mnemonic,
        [b'j', ..]
            | [b'c', b'a', b'l', b'l', ..]
            | [b'l', b'o', b'o', b'p', ..]
            | [b'x', b'b', b'e', b'g', ..]
    )
}

#[inline]
fn has_register(expr: &Expr) -> bool {
    match expr {
        Expr::Constant(_) | Expr::Symbol(_) => false,
        Expr::Register(_) => true,
        _ => expr.operands().iter().any(has_register),
    }
}
