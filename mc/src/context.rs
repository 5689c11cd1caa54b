//! The state that a parser builds up, and that a streamer may consult.

use rustc_hash::FxHashMap;

use crate::interner::Interner;
use crate::{
    Definition, Expr, Mode, Name, Position, Section, SectionFlags, SectionId, SourceMap, Span,
    Symbol,
};

/// The kind of object file that the assembly is meant to become.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum ObjectFormat {
    /// Linux, the BSDs and bare metal.
    Elf,
    /// Apple's systems.
    MachO,
    /// Windows.
    Coff,
}

/// Which assembler to follow, in the few places where the two differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Flavor {
    /// GNU as: the default, except on Mach-O.
    Gnu,
    /// LLVM's assembler, which reads the asm of clang and rustc.
    Llvm,
}

/// One per symbol, so kept small: debug info brings hundreds of thousands.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
struct Entry {
    start: u32,
    section: SectionId,
    fragment: u32,
    /// Above 16 bits of the span's length: an offset or, for an assignment, an index into the values.
    rest: u64,
}

impl Entry {
    #[inline]
    fn new(symbol: Symbol, position: Position, span: Span) -> Self {
        let length = span.end.saturating_sub(span.start).min(u16::MAX.into());
        // An offset too large to keep gets a fragment to itself, so no distance to it is known.
        let fits = position.offset >> 48 == 0;
        let fragment = if fits { position.fragment } else { !symbol.0 };
        let rest = position.offset << 16 | u64::from(length);
        Self { start: span.start, section: position.section, fragment, rest }
    }

    #[inline]
    fn position(self) -> Position {
        Position { section: self.section, fragment: self.fragment, offset: self.rest >> 16 }
    }

    fn span(self) -> Span {
        Span { start: self.start, end: self.start + u32::from(self.rest as u16) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SymbolKind {
    Undefined,
    Label,
    Equated,
    /// There are as many of these as instructions, so they store no value.
    View,
    Common,
}

/// A section's name, group and unique number.
type SectionKey = (Vec<u8>, Option<Symbol>, Option<u32>);

/// The text, symbols and sections read so far.
///
/// Streamers get a shared reference; the methods that change it are for parsers.
#[derive(Clone, Debug)]
pub struct Context {
    format: ObjectFormat,
    flavor: Flavor,
    private_prefix: &'static [u8],
    sources: SourceMap,
    names: Interner,
    entries: Vec<Entry>,
    /// With whether the symbol is temporary.
    kinds: Vec<(SymbolKind, bool)>,
    values: Vec<Expr>,
    sections: Vec<Section>,
    sections_by_name: FxHashMap<SectionKey, SectionId>,
    position: Position,
    subsection: u32,
    mode: Mode,
}

impl Context {
    /// An empty context, at the start of the text section.
    pub fn new(format: ObjectFormat) -> Self {
        let is_mach_o = format == ObjectFormat::MachO;
        let mut context = Self {
            format,
            flavor: if is_mach_o { Flavor::Llvm } else { Flavor::Gnu },
            private_prefix: if is_mach_o { b"L" } else { b".L" },
            sources: SourceMap::default(),
            names: Interner::default(),
            entries: Vec::new(),
            kinds: Vec::new(),
            values: Vec::new(),
            sections: Vec::new(),
            sections_by_name: FxHashMap::default(),
            position: Position { section: SectionId::TEXT, fragment: 0, offset: 0 },
            subsection: 0,
            mode: Mode::default(),
        };
        let text = if is_mach_o { "__TEXT,__text" } else { ".text" };
        context.intern_section(Section::new(text, SectionFlags::CODE));
        context
    }

    /// The object format.
    pub fn format(&self) -> ObjectFormat {
        self.format
    }

    /// The assembler that is being followed.
    pub fn flavor(&self) -> Flavor {
        self.flavor
    }

    /// The text that spans point into.
    pub fn sources(&self) -> &SourceMap {
        &self.sources
    }

    /// A symbol's name. A numeric label's is its number.
    #[inline]
    pub fn name(&self, symbol: Symbol) -> Name<'_> {
        Name(self.names.name(symbol, &self.sources))
    }

    /// The symbol of this name, if the input has mentioned it.
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<Symbol> {
        self.names.find(name.as_ref())
    }

    /// Every symbol so far, in order of first mention.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol> + use<> {
        (0..self.entries.len() as u32).map(Symbol)
    }

    /// Whether the assembler keeps this symbol to itself, as it does `.L1` and `1`.
    #[inline]
    pub fn is_temporary(&self, symbol: Symbol) -> bool {
        self.kinds[symbol.index()].1
    }

    /// Whether this is one definition of a numeric label such as `1:`, which may be repeated.
    pub fn is_numeric_label(&self, symbol: Symbol) -> bool {
        self.is_temporary(symbol) && self.name(symbol).0.first().is_some_and(u8::is_ascii_digit)
    }

    /// What the symbol stands for at this point of the input.
    #[inline]
    pub fn definition(&self, symbol: Symbol) -> Definition<'_> {
        let position = || self.entries[symbol.index()].position();
        match self.kinds[symbol.index()].0 {
            SymbolKind::Undefined => Definition::Undefined,
            SymbolKind::Label => Definition::Label(position()),
            SymbolKind::Equated => Definition::Equated(&self.values[position().offset as usize]),
            SymbolKind::View => Definition::Equated(&Expr::View),
            SymbolKind::Common => Definition::Common,
        }
    }

    /// Whether the symbol has been assigned a value, other than [`Expr::View`].
    #[inline]
    #[doc(hidden)]
    pub fn has_value(&self, symbol: Symbol) -> bool {
        self.kinds[symbol.index()].0 == SymbolKind::Equated
    }

    /// Where the symbol was last defined or, failing that, first mentioned.
    pub fn symbol_span(&self, symbol: Symbol) -> Span {
        self.entries[symbol.index()].span()
    }

    /// One section.
    pub fn section(&self, section: SectionId) -> &Section {
        &self.sections[section.index()]
    }

    /// The section of this name outside any group, if the input has mentioned it.
    pub fn find_section(&self, name: impl Into<Vec<u8>>) -> Option<SectionId> {
        self.sections_by_name.get(&(name.into(), None, None)).copied()
    }

    /// Every section so far, in order of first mention.
    pub fn sections(&self) -> impl ExactSizeIterator<Item = (SectionId, &Section)> {
        self.sections.iter().enumerate().map(|(index, section)| (SectionId(index as u32), section))
    }

    /// Where the next byte goes. During an event, where that event's bytes start.
    #[inline]
    pub fn position(&self) -> Position {
        self.position
    }

    /// The current section.
    #[inline]
    pub fn current_section(&self) -> SectionId {
        self.position.section
    }

    /// The current subsection's number.
    pub fn current_subsection(&self) -> u32 {
        self.subsection
    }

    /// The current syntax and instruction set.
    #[inline]
    pub fn mode(&self) -> Mode {
        self.mode
    }
}

/// For parsers.
impl Context {
    /// The source map, to add text to.
    pub fn sources_mut(&mut self) -> &mut SourceMap {
        &mut self.sources
    }

    /// Follows another assembler from here on.
    pub fn set_flavor(&mut self, flavor: Flavor) {
        self.flavor = flavor;
    }

    /// Changes the prefix that makes a name temporary, for symbols not yet interned.
    #[doc(hidden)]
    pub fn set_private_prefix(&mut self, prefix: &'static str) {
        self.private_prefix = prefix.as_bytes();
    }

    /// The symbol of this name, made if `span` is its first mention.
    #[inline]
    pub fn intern(&mut self, name: &[u8], span: Span) -> Symbol {
        let symbol = self.names.intern(name, span, &self.sources);
        if symbol.index() == self.entries.len() {
            let reserved = (matches!(name, [b'.', b'.' | b'L', ..]) || name.starts_with(b"_.L_"))
                && (self.format, self.flavor) == (ObjectFormat::Elf, Flavor::Gnu);
            self.push_symbol(span, name.starts_with(self.private_prefix) || reserved);
        }
        symbol
    }

    /// A new temporary symbol that cannot be found by its name.
    pub fn anonymous(&mut self, name: &[u8], span: Span) -> Symbol {
        self.push_symbol(span, true);
        self.names.anonymous(name)
    }

    #[inline]
    fn push_symbol(&mut self, span: Span, temporary: bool) {
        self.entries.push(Entry::new(Symbol(0), self.position, span));
        self.kinds.push((SymbolKind::Undefined, temporary));
    }

    /// Makes `symbol` stand for a place.
    #[inline]
    pub fn define_label(&mut self, symbol: Symbol, position: Position, span: Span) {
        self.entries[symbol.index()] = Entry::new(symbol, position, span);
        self.kinds[symbol.index()].0 = SymbolKind::Label;
    }

    /// Makes `symbol` stand for a value.
    pub fn define_value(&mut self, symbol: Symbol, value: Expr, span: Span) {
        let mut offset = self.entries[symbol.index()].position().offset;
        if std::mem::replace(&mut self.kinds[symbol.index()].0, SymbolKind::Equated)
            == SymbolKind::Equated
        {
            self.values[offset as usize] = value;
        } else {
            offset = self.values.len() as u64;
            self.values.push(value);
        }
        self.entries[symbol.index()] =
            Entry::new(symbol, Position { offset, ..self.position }, span);
    }

    /// Makes `symbol` stand for [`Expr::View`].
    #[inline]
    #[doc(hidden)]
    pub fn define_view(&mut self, symbol: Symbol, span: Span) {
        self.entries[symbol.index()] = Entry::new(symbol, self.position, span);
        self.kinds[symbol.index()].0 = SymbolKind::View;
    }

    /// Makes `symbol` stand for storage that the linker allocates.
    pub fn define_common(&mut self, symbol: Symbol, span: Span) {
        self.entries[symbol.index()] = Entry::new(symbol, self.position, span);
        self.kinds[symbol.index()].0 = SymbolKind::Common;
    }

    /// The section with this name, group and number. A known one keeps the flags that it has.
    pub fn intern_section(&mut self, section: Section) -> SectionId {
        let key = (section.name.clone(), section.group, section.unique);
        *self.sections_by_name.entry(key).or_insert_with(|| {
            self.sections.push(section);
            SectionId(self.sections.len() as u32 - 1)
        })
    }

    /// Sets more flags on a section.
    pub fn add_section_flags(&mut self, section: SectionId, flags: SectionFlags) {
        let section = &mut self.sections[section.index()];
        section.flags = section.flags | flags;
    }

    /// Moves to another place.
    #[inline]
    pub fn set_position(&mut self, position: Position) {
        self.position = position;
    }

    /// Notes the current subsection's number.
    pub fn set_subsection(&mut self, subsection: u32) {
        self.subsection = subsection;
    }

    /// Changes the syntax or instruction set.
    pub fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
    }
}
