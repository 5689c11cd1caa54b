//! The text that stands in for an operand before registers are allocated.
//!
//! It only has to parse: symbols seldom depend on which register an operand gets.

use crate::Triple;

/// What an operand will be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandClass<'a> {
    /// A general register.
    Register,
    /// A floating-point or vector register.
    Vector,
    /// An AVX-512 mask, an SVE predicate or a RISC-V vector register.
    Special,
    /// The register that the constraint names.
    Named(&'a str),
    /// A place in memory.
    Memory,
    /// A constant.
    Immediate,
    /// A label of `asm goto`.
    Label,
}

impl<'a> OperandClass<'a> {
    /// The class of an LLVM constraint code such as `r`, `^Yk` or `{eax}`. An indirect one had a `*`.
    pub fn of_code(code: &'a str, is_indirect: bool, target: &Triple) -> Self {
        let facts = &target.cpu().stand_ins;
        match code {
            "!i" => Self::Label,
            _ if let Some(class) = (facts.class_of_code)(code) => class,
            _ if code.starts_with('{') => Self::Named(code.trim_matches(['{', '}'])),
            _ if is_indirect => Self::Memory,
            _ if code.starts_with(['^', '@']) => Self::Register,
            _ if code.contains(|letter| facts.register_letters.contains(letter)) => Self::Register,
            _ if code.contains(|letter| facts.vector_letters.contains(letter)) => Self::Vector,
            _ if code.contains(['m', 'o']) => Self::Memory,
            _ => Self::Immediate,
        }
    }
}

/// One place where an operand is used.
#[derive(Clone, Copy, Debug)]
pub struct StandIn<'a> {
    /// The platform.
    pub target: &'a Triple,
    /// Whether the template is in Intel syntax.
    pub intel_syntax: bool,
    /// The operand's number. Each gets its own register, since asm compares them with `.ifc`.
    pub number: usize,
    /// The modifier letter.
    pub modifier: Option<u8>,
    /// The operand's value, if it is a known number or symbol, as the assembler spells it.
    pub constant: Option<&'a str>,
    /// The filled text so far.
    pub before: &'a [u8],
    /// The rest of the template.
    pub after: &'a [u8],
}

impl StandIn<'_> {
    /// A class that makes sense here, for an operand whose constraint is not known.
    pub fn class_by_context(&self) -> OperandClass<'static> {
        let takes_registers = |name: &[u8]| {
            matches!(name, b".ifc" | b".ifnc" | b".irp" | b".insn") || name.starts_with(b".cfi_")
        };
        let is_constant = self.directive().is_some_and(|name| !takes_registers(name))
            || self.after.starts_with(b"(")
            || self.before.ends_with(b"#");
        match is_constant {
            true => OperandClass::Immediate,
            false => (self.target.cpu().stand_ins.class_by_context)(self),
        }
    }

    /// The text for an operand of `class`.
    pub fn text(&self, class: OperandClass<'_>) -> String {
        match (class, self.modifier) {
            (OperandClass::Label, _) | (_, Some(b'l')) => ".".into(),
            (_, Some(b'c')) => self.value(),
            (_, Some(b'n')) => format!("-{}", self.value()).replace("--", ""),
            _ => (self.target.cpu().stand_ins.spell)(self, class),
        }
    }

    /// The directive that the operand belongs to, if the statement is one.
    pub(crate) fn directive(&self) -> Option<&[u8]> {
        // Bounded, so that a long statement full of operands does not take quadratic time.
        let recent = &self.before[self.before.len().saturating_sub(256)..];
        let statement = recent.rsplit(|byte| b"\n;".contains(byte)).next()?;
        let mut words = statement.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let first = words.find(|word| !word.ends_with(b":"))?.rsplit(|&b| b == b':').next()?;
        first.starts_with(b".").then_some(first)
    }

    /// An unknown constant is 1, so that what it guards or repeats is read. `.org` must not go back.
    pub(crate) fn value(&self) -> String {
        let unknown = || if self.directive() == Some(b".org") { "4096" } else { "1" };
        self.constant.unwrap_or_else(unknown).into()
    }
}
