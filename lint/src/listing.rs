//! What a block does to the assembler, besides giving it code.

use asmlens_targets::mc::{
    Attribute, Context, Data, Expr, Instruction, Mode, SectionChange, SectionId, Span, Streamer,
    Symbol,
};
use rustc_hash::FxHashSet;

/// The most references and statements that are listed. A longer block is not analysed.
pub(crate) const MAX_NODES: usize = 100_000;

/// One change of section.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SectionEvent {
    pub change: SectionChange,
    pub section: SectionId,
    pub subsection: u32,
    pub span: Span,
}

/// A [`Streamer`] that lists a block's symbols, macros, sections and modes.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    /// Each mention of a symbol.
    pub references: Vec<(Symbol, Span)>,
    /// Each label, directive and instruction.
    pub statements: Vec<Span>,
    /// The last instruction or item of data, in any section.
    pub last_emission: Option<Span>,
    /// Whether it names a section before it emits anything.
    pub chooses_section: bool,
    /// The symbols that it makes global or weak.
    pub exported: FxHashSet<Symbol>,
    /// The macros that it defines and leaves defined.
    pub macros: Vec<(String, Span)>,
    /// The other names that it gives a meaning: assignments and register aliases.
    pub assigned: Vec<String>,
    pub sections: Vec<SectionEvent>,
    /// The mode that the block starts in, then each new one.
    pub modes: Vec<(Mode, Span)>,
    /// The `.altmacro` that is still in force at the end.
    pub alternate_macros: Option<Span>,
}

impl Listing {
    pub(crate) fn new(context: &Context) -> Self {
        Self { modes: vec![(context.mode(), Span::NONE)], ..Self::default() }
    }

    /// The first mention of each symbol.
    pub(crate) fn first_references(&self) -> impl Iterator<Item = (Symbol, Span)> {
        let mut seen = FxHashSet::default();
        self.references.iter().copied().filter(move |reference| seen.insert(reference.0))
    }
}

impl Streamer for Listing {
    fn assignment(&mut self, context: &Context, symbol: Symbol, _: &Expr, _: Span) {
        self.assigned.push(context.name(symbol).to_string());
    }

    fn reference(&mut self, _: &Context, symbol: Symbol, span: Span) {
        self.references.extend((self.references.len() < MAX_NODES).then_some((symbol, span)));
    }

    fn resolved_reference(&mut self, _: &Context, _: Symbol, _: Span) {}

    fn attribute(&mut self, _: &Context, symbol: Symbol, attribute: Attribute, _: Span) {
        if matches!(attribute, Attribute::Global | Attribute::Weak) {
            self.exported.insert(symbol);
        }
    }

    fn section(
        &mut self,
        context: &Context,
        section: SectionId,
        change: SectionChange,
        span: Span,
    ) {
        self.chooses_section |= self.last_emission.is_none();
        self.sections.push(SectionEvent {
            change,
            section,
            subsection: context.current_subsection(),
            span,
        });
    }

    fn instruction(&mut self, _: &Context, instruction: &Instruction) {
        self.last_emission = Some(instruction.span);
    }

    fn data(&mut self, _: &Context, data: &Data<'_>, span: Span) {
        if !matches!(data, Data::Align { .. }) {
            self.last_emission = Some(span);
        }
    }

    fn mode(&mut self, _: &Context, mode: Mode, span: Span) {
        self.modes.push((mode, span));
    }

    fn macro_defined(&mut self, _: &Context, name: &str, span: Span) {
        self.macros.push((name.into(), span));
    }

    fn macro_removed(&mut self, _: &Context, name: &str, _: Span) {
        self.macros.retain(|(defined, _)| !defined.eq_ignore_ascii_case(name));
    }

    fn statement(&mut self, _: &Context, text: &[u8], span: Span) {
        self.statements.extend((self.statements.len() < MAX_NODES).then_some(span));
        let mut words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        match (words.next(), words.next()) {
            (Some(b".altmacro"), _) => self.alternate_macros = Some(span),
            (Some(b".noaltmacro"), _) => self.alternate_macros = None,
            (Some(alias), Some(b".req" | b".dn" | b".qn")) => {
                self.assigned.push(String::from_utf8_lossy(alias).into());
            }
            _ => {}
        }
    }
}
