//! Turns what was recorded into the symbol table of the object that the assembly would become.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Details, Recorder, SymbolState, letter};
use crate::{
    Common, Context, Definition, EvaluationError, Expr, Flavor, ObjectFormat, SectionFlags,
    SectionId, Span, Symbol, SymbolType, Version, VersionAction, Visibility,
};

/// How many aliases or weak references of one another are followed. They may form a loop.
const MAX_CHAIN: usize = 100;

/// One row of the symbol table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct RecordedSymbol<'a> {
    /// The symbol. For a versioned name, the one that `.symver` was applied to.
    pub symbol: Symbol,
    /// The name as the linker sees it, with any `@VERSION`.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::serialize::text"))]
    pub name: Cow<'a, [u8]>,
    /// Whether it is defined, and how widely it is seen.
    pub state: SymbolState,
    /// `llvm-nm`'s letter. `None` if the assembler leaves the name out of the object: an unused
    /// weak reference, an alias of something undefined, or a name that `.symver` replaced.
    pub letter: Option<char>,
    /// Its type, stated or taken over from what it aliases.
    pub symbol_type: SymbolType,
    /// Its visibility.
    pub visibility: Visibility,
    /// Where it is defined. `None` if it is undefined, common or absolute.
    pub section: Option<SectionId>,
    /// Its storage, if `.comm` or its like defined it.
    pub common: Option<Common>,
    /// Its size, where that needs no layout.
    pub size: Option<u64>,
    /// The symbol that it is another name for, perhaps at an offset.
    pub alias_of: Option<Symbol>,
    /// For a name that `.symver` made, the version without its `@` or `@@`.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::serialize::optional_text"))]
    pub version: Option<&'a [u8]>,
    /// Whether `.symver` said `@@` or `@@@`, which only a definition's name shows.
    pub is_default_version: bool,
    /// `.no_dead_strip`
    pub no_dead_strip: bool,
    /// Where it is defined.
    pub definition: Option<Span>,
    /// Where it is first used or, if it is undefined and never used, first declared.
    pub first_use: Option<Span>,
}

impl Recorder {
    /// The symbol table, in order of first mention, with versioned names last.
    ///
    /// Temporary labels are left out, unless they are global or never defined.
    pub fn symbols<'a>(&'a self, context: &'a Context) -> impl Iterator<Item = RecordedSymbol<'a>> {
        let table = TableBuilder::new(self, context);
        let mut seen = FxHashSet::default();
        let versioned = self.versions.iter().filter_map(|(symbol, version, span)| {
            table.versioned(*symbol, version, *span).filter(|row| seen.insert(row.name.clone()))
        });
        let versioned: Vec<_> = versioned.collect();
        context.symbols().filter_map(move |symbol| table.row(symbol)).chain(versioned)
    }
}

struct TableBuilder<'a> {
    recorder: &'a Recorder,
    context: &'a Context,
    /// The targets of the `.weakref` aliases that are used, with the first such use.
    weakly_used: FxHashMap<Symbol, Span>,
    group_signatures: FxHashSet<Symbol>,
    /// Undefined names that stand for the start of the section so named.
    section_symbols: FxHashSet<Symbol>,
    versions: FxHashMap<Symbol, Vec<&'a Version>>,
}

/// What an assignment comes to in the end.
enum Resolved {
    Number,
    Place(SectionId, Symbol),
    Undefined(Symbol),
    Register,
}

impl<'a> TableBuilder<'a> {
    fn new(recorder: &'a Recorder, context: &'a Context) -> Self {
        let next = |symbol: &Symbol| recorder.weak_references.get(symbol).copied();
        let mut weakly_used = FxHashMap::default();
        for (&alias, &target) in &recorder.weak_references {
            let chain = std::iter::successors(Some(target), next).take(MAX_CHAIN);
            if recorder.state(alias) != SymbolState::NeverSeen
                && let Some(target) = chain.last()
            {
                let span = recorder.details(alias).first_use.unwrap_or(context.symbol_span(alias));
                let first = weakly_used.entry(target).or_insert(span);
                *first = span.min(*first);
            }
        }
        let is_elf = context.format() == ObjectFormat::Elf;
        let groups = context.sections().filter(|_| is_elf).filter_map(|(_, section)| {
            // A group named after its own section is signed by the section's symbol.
            section.group.filter(|&group| context.name(group) != section.name())
        });
        let group_signatures = groups.collect();
        let names = context.sections().map(|(_, section)| section.name().as_bytes());
        let is_section_symbol = |&symbol: &Symbol| {
            context.format() != ObjectFormat::MachO
                && context.definition(symbol) == Definition::Undefined
        };
        let section_symbols = (names.chain([&b".data"[..], b".bss"]))
            .filter_map(|name| context.find(name).filter(is_section_symbol))
            .collect();
        let mut versions = FxHashMap::<_, Vec<_>>::default();
        for (symbol, version, _) in &recorder.versions {
            versions.entry(*symbol).or_default().push(version);
        }
        Self { recorder, context, weakly_used, group_signatures, section_symbols, versions }
    }

    fn details(&self, symbol: Symbol) -> Details {
        self.recorder.details(symbol)
    }

    #[inline]
    fn row(&self, symbol: Symbol) -> Option<RecordedSymbol<'a>> {
        let state = self.recorder.state(symbol);
        let is_private = self.context.is_temporary(symbol)
            && (!state.is_external() || self.context.is_numeric_label(symbol));
        if is_private || self.section_symbols.contains(&symbol) {
            return None;
        }
        let mut row = self.describe(symbol)?;
        for version in self.versions.get(&symbol).into_iter().flatten() {
            self.apply(&mut row, version);
        }
        Some(row)
    }

    fn describe(&self, symbol: Symbol) -> Option<RecordedSymbol<'a>> {
        let (context, details) = (self.context, self.details(symbol));
        let weak_use = self.weakly_used.get(&symbol).copied();
        let mut state = self.recorder.state(symbol);
        let is_signature =
            self.group_signatures.contains(&symbol) && state == SymbolState::NeverSeen;
        state = match state {
            _ if self.recorder.weak_references.contains_key(&symbol) => return None,
            SymbolState::NeverSeen if weak_use.is_some() => SymbolState::UndefinedWeak,
            SymbolState::NeverSeen if is_signature => SymbolState::Defined,
            SymbolState::NeverSeen if details.declared => SymbolState::Used,
            SymbolState::NeverSeen => return None,
            // `.weak_definition` exports nothing by itself.
            SymbolState::DefinedWeak
                if context.format() == ObjectFormat::MachO && !details.exported =>
            {
                SymbolState::Defined
            }
            state => state,
        };
        let own_span = Some(context.symbol_span(symbol));
        let mut row = RecordedSymbol {
            symbol,
            name: context.name(symbol).0.into(),
            state,
            letter: None,
            symbol_type: details.symbol_type,
            visibility: details.visibility,
            section: None,
            common: self.recorder.commons.get(&symbol).copied(),
            size: details.size,
            alias_of: None,
            version: None,
            is_default_version: false,
            no_dead_strip: details.no_dead_strip,
            definition: own_span.filter(|_| state.is_defined()),
            first_use: details.first_use.or(weak_use).or(own_span.filter(|_| !state.is_defined())),
        };
        let mut in_object = true;
        match context.definition(symbol) {
            Definition::Label(position) => row.section = Some(position.section),
            Definition::Equated(value) => match self.resolve(value, 0) {
                Resolved::Register => return None,
                Resolved::Number => {}
                Resolved::Place(section, base) => {
                    row.section = Some(section);
                    self.alias(&mut row, base);
                }
                Resolved::Undefined(base) => {
                    self.alias(&mut row, base);
                    // On COFF a weak alias is a symbol of its own, with the other as its default.
                    in_object = context.format() == ObjectFormat::Coff && state.is_weak();
                    let has_offset = context.evaluate(value).is_ok_and(|it| it.constant != 0);
                    row.letter = match (context.format(), context.flavor(), state.is_external()) {
                        (ObjectFormat::MachO, ..) if has_offset => Some('U'),
                        (ObjectFormat::MachO, _, true) => Some('I'),
                        (ObjectFormat::MachO, _, false) => Some('i'),
                        (ObjectFormat::Coff, Flavor::Llvm, true) => Some('U'),
                        _ => None,
                    };
                }
            },
            Definition::Common => {}
            Definition::Undefined if is_signature => {
                row.letter = Some('n');
                in_object = false;
            }
            Definition::Undefined => {
                let is_used =
                    details.uses > 0 || weak_use.is_some() || context.is_temporary(symbol);
                in_object = is_used
                    || match (context.flavor(), context.format()) {
                        (Flavor::Gnu, ObjectFormat::Elf) => !state.is_weak() && details.declared,
                        _ => true,
                    };
            }
        }
        let flags = row.section.map(|section| context.section(section).flags).unwrap_or_default();
        if flags.contains(SectionFlags::THREAD_LOCAL) {
            row.symbol_type = SymbolType::ThreadLocal;
        }
        if in_object {
            row.letter = Some(letter::of(&row, context));
        }
        Some(row)
    }

    fn alias(&self, row: &mut RecordedSymbol<'_>, base: Symbol) {
        let original = self.details(base);
        row.alias_of = Some(base).filter(|&base| !self.context.is_temporary(base));
        row.size = row.size.or(original.size);
        let next = |alias: &Symbol| self.recorder.open_aliases.get(alias).copied();
        let chain = std::iter::successors(next(&row.symbol), next).take(MAX_CHAIN);
        let types = chain.map(|it| self.details(it).symbol_type);
        row.symbol_type = match self.context.flavor() {
            Flavor::Gnu => types.fold(row.symbol_type, SymbolType::inheriting),
            // Of the aliases on the way, LLVM heeds only an ifunc.
            Flavor::Llvm => (types.filter(|&it| it == SymbolType::IndirectFunction))
                .fold(row.symbol_type.inheriting(original.symbol_type), SymbolType::inheriting),
        };
    }

    fn resolve(&self, value: &Expr, depth: usize) -> Resolved {
        // A distance is a number, whatever it may come to.
        let base = match self.context.evaluate_with(value, &mut |_, _| Some(1)) {
            Ok(value) if value.minus.is_some() => None,
            Ok(value) => value.plus,
            Err(EvaluationError::Register) => return Resolved::Register,
            Err(EvaluationError::Undefined(symbol)) => Some(symbol),
            Err(EvaluationError::Relocatable) => match value.operands().first() {
                Some(first) if depth < 100 => return self.resolve(first, depth + 1),
                _ => value.as_symbol(),
            },
            Err(_) => None,
        };
        match base.map(|base| (base, self.context.definition(base))) {
            None => Resolved::Number,
            Some((base, Definition::Label(position))) => Resolved::Place(position.section, base),
            Some((base, _)) => Resolved::Undefined(base),
        }
    }

    /// The row that `.symver` adds.
    fn versioned(
        &self,
        symbol: Symbol,
        version: &'a Version,
        span: Span,
    ) -> Option<RecordedSymbol<'a>> {
        let mut row = self.describe(symbol)?;
        let at = memchr::memchr(b'@', &version.name)?;
        let signs = version.name[at..].iter().take_while(|&&byte| byte == b'@').count();
        let node = &version.name[at + signs..];
        row.is_default_version = signs > 1;
        let signs = if row.state.is_defined() { signs.min(2) } else { 1 };
        row.name = [&version.name[..at + signs], node].concat().into();
        row.version = Some(node);
        row.alias_of = Some(symbol);
        row.definition = row.definition.map(|_| span);
        Some(row)
    }

    /// What `.symver` does to the original name.
    fn apply(&self, row: &mut RecordedSymbol<'_>, version: &Version) {
        let renames = memchr::memmem::find(&version.name, b"@@@").is_some();
        // A relocation keeps a removed name alive.
        let removed = version.action == VersionAction::Remove
            && (self.context.flavor() == Flavor::Llvm || self.details(row.symbol).uses == 0);
        if renames || removed || !row.state.is_defined() {
            row.letter = None;
        } else if version.action == VersionAction::Hidden {
            row.visibility = Visibility::Hidden;
        } else if version.action == VersionAction::Local {
            row.state = SymbolState::Defined;
            row.letter = row.letter.map(|_| letter::of(row, self.context));
        }
    }
}
