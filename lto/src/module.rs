//! A module's symbol table: its compiler's symbols, merged with what its asm defines and uses.

mod asm;
mod bitcode;
mod gcc;
mod mentions;
mod merge;
mod objective_c;
mod reader;

use std::ops::Range;

use asmlens_targets::mc::{Diagnostic, Location, ObjectFormat, SourceMap, Span};
use rustc_hash::FxHashSet;

pub(crate) use self::bitcode::{definition as ir_definition, scope as ir_scope};
pub use self::gcc::DumpRequest;
pub use self::reader::{ReadError, Reader};
use crate::{Name, Symbol, name};

/// What a [`Module`] was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModuleKind {
    /// Assembly text.
    Assembly,
    /// LLVM bitcode, alone or inside an object.
    Bitcode,
    /// GCC's intermediate code.
    GccLto,
    /// Machine code.
    Object,
}

impl ModuleKind {
    /// The name that output uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Assembly => "assembly",
            Self::Bitcode => "bitcode",
            Self::GccLto => "gcc-lto",
            Self::Object => "object",
        }
    }
}

/// One translation unit: what it defines and needs, and the part that asm has in that.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Module {
    /// Its file, or `ARCHIVE(MEMBER)`.
    pub name: String,
    /// What it was read from.
    pub kind: ModuleKind,
    /// Its target.
    pub triple: String,
    /// The format of the object that it is, or would become.
    pub format: ObjectFormat,
    /// Its symbols, sorted by name.
    pub symbols: Vec<Symbol>,
    /// Its asm: that at file scope first, then that of each function.
    pub asm: Vec<AsmPiece>,
    /// The text that spans point into. Asm from a function has its operands filled in.
    pub sources: SourceMap,
    /// Errors and warnings about the asm.
    pub diagnostics: Vec<Diagnostic>,
}

/// A file of assembly, a module's file-scope asm, or one asm statement in a function.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AsmPiece {
    /// The function that holds it.
    pub function: Option<Name>,
    /// Its text in [`Module::sources`].
    pub span: Span,
    /// Whether the compiler switches to Intel syntax for it.
    pub(crate) intel: bool,
    /// Whether it is a string in a GCC object that only looks like asm, for all that is known.
    pub unconfirmed: bool,
    /// The symbols that it defines. Numeric labels are left out.
    pub defines: Vec<Mention>,
    /// The symbols that it uses or declares, each at its first mention.
    pub uses: Vec<Mention>,
    /// The offsets in its text at which `%=` was filled in.
    pub(crate) unique: Vec<Range<usize>>,
    /// The offsets in its text of the stand-ins for operands, each with its operand's number.
    stand_ins: Vec<(Range<usize>, usize)>,
    /// Whether one of them is part of a name that it uses.
    pastes_operand: bool,
    /// How those names start: `thunk_` for `call thunk_%V0`. Any symbol that starts so may be meant.
    pub(crate) pasted_prefixes: Vec<Name>,
}

impl AsmPiece {
    /// The stand-ins that `at` touches, if it lies in this piece.
    fn stand_ins_in(&self, sources: &SourceMap, at: &Location) -> &[(Range<usize>, usize)] {
        if sources.locate(self.span).is_none_or(|own| own.file != at.file) {
            return &[];
        }
        let first = self.stand_ins.partition_point(|(range, _)| range.end <= at.range.start);
        let count =
            self.stand_ins[first..].partition_point(|(range, _)| range.start < at.range.end);
        &self.stand_ins[first..first + count]
    }
}

/// A symbol's name in asm.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mention {
    /// The name.
    pub name: Name,
    /// Where it stands in [`Module::sources`].
    pub span: Span,
}

impl Module {
    fn new(name: &str, kind: ModuleKind, triple: String, format: ObjectFormat) -> Self {
        Self {
            name: name.into(),
            kind,
            triple,
            format,
            symbols: Vec::new(),
            asm: Vec::new(),
            sources: SourceMap::default(),
            diagnostics: Vec::new(),
        }
    }

    fn sorted(mut self) -> Self {
        name::sort_by_name(&mut self.symbols, |symbol| &symbol.name);
        self
    }

    /// False if the asm has errors, so that symbols may be missing.
    pub fn is_complete(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Whether it has asm for a [generic](asmlens_targets::Triple::is_generic) CPU, so that some
    /// of its undefined names may be registers or keywords.
    pub fn is_approximate(&self) -> bool {
        (self.kind == ModuleKind::Assembly || !self.asm.is_empty())
            && self.triple.parse().is_ok_and(|it: asmlens_targets::Triple| it.is_generic())
    }

    /// The symbol of this name.
    pub fn symbol(&self, name: &[u8]) -> Option<&Symbol> {
        let first = self.symbols.partition_point(|symbol| *symbol.name < *name);
        self.symbols.get(first).filter(|symbol| *symbol.name == *name)
    }

    /// The name that uses of its symbol have. Outside ELF, `@@` is part of a mangled name.
    pub(crate) fn answers_to<'n>(&self, name: &'n [u8]) -> &'n [u8] {
        if self.format == ObjectFormat::Elf { name::without_default_version(name) } else { name }
    }

    /// Each mention of a symbol that the module's asm needs and does not itself define.
    ///
    /// The optimiser sees none of these. The module's own functions and variables may be among them.
    pub fn asm_needs(&self) -> impl Iterator<Item = (&AsmPiece, &Mention)> {
        let defined: FxHashSet<&Name> =
            self.asm.iter().flat_map(|piece| &piece.defines).map(|it| &it.name).collect();
        let uses = self.asm.iter().flat_map(|piece| piece.uses.iter().map(move |it| (piece, it)));
        uses.filter(move |(_, mention)| !defined.contains(&mention.name))
    }

    /// The line of asm around a mention, for people: short, with single blanks, and operands as `%0`.
    pub fn quote(&self, piece: &AsmPiece, mention: &Mention) -> String {
        const CONTEXT: usize = 60;
        let Some(mut at) = self.sources.locate(mention.span) else { return String::new() };
        let text = self.sources.file_text(at.file);
        let in_line = |byte: &&u8| **byte != b'\n';
        at.range.start -=
            text[..at.range.start].iter().rev().take(CONTEXT).take_while(in_line).count();
        at.range.end += text[at.range.end..].iter().take(CONTEXT).take_while(in_line).count();

        let (mut line, mut next) = (Vec::new(), at.range.start);
        for (range, operand) in piece.stand_ins_in(&self.sources, &at) {
            line.extend_from_slice(&text[next..range.start.max(next)]);
            line.extend(format!("%{operand}").bytes());
            next = range.end.min(at.range.end);
        }
        line.extend_from_slice(&text[next..at.range.end]);
        String::from_utf8_lossy(&line).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The asm-undefined list: the names in [`Module::asm_needs`], sorted, each once.
    pub fn asm_undefined(&self) -> Vec<&Name> {
        let mut names: Vec<_> = self.asm_needs().map(|(_, mention)| &mention.name).collect();
        name::sort_by_name(&mut names, |name| name);
        names.dedup();
        names
    }
}
