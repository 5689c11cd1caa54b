//! Events as owned values, for those who would rather iterate than implement a trait.

use crate::{
    Attribute, Cfi, Common, Context, Data, Expr, FileEntry, Instruction, LineEntry, Mode,
    SectionChange, SectionId, Span, Streamer, Symbol, Version,
};

/// What a statement did. Each variant is the [`Streamer`] method of the same name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Event {
    /// `symbol:`
    Label(Symbol),
    /// `symbol = value`
    Assignment(Symbol, Expr),
    /// `.globl` and its like.
    Attribute(Symbol, Attribute),
    /// `.size`
    SymbolSize(Symbol, Expr),
    /// `.comm` and its like.
    Common(Symbol, Common),
    /// `.weakref alias, target`
    WeakReference(Symbol, Symbol),
    /// `.symver`
    Version(Symbol, Version),
    /// A change of section.
    Section(SectionId, SectionChange),
    /// An instruction.
    Instruction(Instruction),
    /// One item of data or padding.
    Data(Data<'static>),
    /// `.reloc place, kind, value`
    Relocation(Expr, String, Option<Expr>),
    /// A `.cfi_*` directive.
    Cfi(Cfi),
    /// `.file`
    File(FileEntry),
    /// `.loc`
    Line(LineEntry),
    /// A change of syntax or instruction set.
    Mode(Mode),
}

/// One label, directive or instruction, after expansion.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Statement {
    /// What it did: one event for most statements, several for `.byte 1, 2`, none for `.ident`.
    pub events: Vec<Event>,
    /// Its text, which [`SourceMap::text`](crate::SourceMap::text) gives.
    pub span: Span,
}

/// A streamer that keeps every statement.
#[derive(Clone, Debug, Default)]
pub struct Statements {
    statements: Vec<Statement>,
    pending: Vec<(Event, Span)>,
}

impl Statements {
    /// The statements, in order.
    pub fn into_vec(self) -> Vec<Statement> {
        self.statements
    }

    fn push(&mut self, event: Event, span: Span) {
        self.pending.push((event, span));
    }
}

impl Streamer for Statements {
    fn label(&mut self, _: &Context, symbol: Symbol, span: Span) {
        self.push(Event::Label(symbol), span);
    }

    fn assignment(&mut self, _: &Context, symbol: Symbol, value: &Expr, span: Span) {
        self.push(Event::Assignment(symbol, value.clone()), span);
    }

    fn attribute(&mut self, _: &Context, symbol: Symbol, attribute: Attribute, span: Span) {
        self.push(Event::Attribute(symbol, attribute), span);
    }

    fn symbol_size(&mut self, _: &Context, symbol: Symbol, size: &Expr, span: Span) {
        self.push(Event::SymbolSize(symbol, size.clone()), span);
    }

    fn common(&mut self, _: &Context, symbol: Symbol, storage: Common, span: Span) {
        self.push(Event::Common(symbol, storage), span);
    }

    fn weak_reference(&mut self, _: &Context, alias: Symbol, target: Symbol, span: Span) {
        self.push(Event::WeakReference(alias, target), span);
    }

    fn version(&mut self, _: &Context, symbol: Symbol, version: &Version, span: Span) {
        self.push(Event::Version(symbol, version.clone()), span);
    }

    fn section(&mut self, _: &Context, section: SectionId, change: SectionChange, span: Span) {
        self.push(Event::Section(section, change), span);
    }

    fn instruction(&mut self, _: &Context, instruction: &Instruction) {
        self.push(Event::Instruction(instruction.clone()), instruction.span);
    }

    fn data(&mut self, _: &Context, data: &Data<'_>, span: Span) {
        self.push(Event::Data(data.clone().into_owned()), span);
    }

    fn relocation(&mut self, _: &Context, at: &Expr, kind: &str, value: Option<&Expr>, span: Span) {
        self.push(Event::Relocation(at.clone(), kind.into(), value.cloned()), span);
    }

    fn cfi(&mut self, _: &Context, cfi: &Cfi, span: Span) {
        self.push(Event::Cfi(cfi.clone()), span);
    }

    fn file(&mut self, _: &Context, entry: &FileEntry, span: Span) {
        self.push(Event::File(entry.clone()), span);
    }

    fn line(&mut self, _: &Context, entry: &LineEntry, span: Span) {
        self.push(Event::Line(*entry), span);
    }

    fn mode(&mut self, _: &Context, mode: Mode, span: Span) {
        self.push(Event::Mode(mode), span);
    }

    fn statement(&mut self, _: &Context, _: &[u8], span: Span) {
        // Events from elsewhere belong to a statement that failed half-way.
        let own = |(event, at): (Event, Span)| {
            (span.start <= at.start && at.end <= span.end).then_some(event)
        };
        self.statements
            .push(Statement { events: self.pending.drain(..).filter_map(own).collect(), span });
    }
}
