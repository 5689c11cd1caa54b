//! Merges what asm says about symbols into the compiler's table, as assembling the two together would.

use std::num::NonZeroU64;

use asmlens_targets::mc::{
    Context, RecordedSymbol, Recorder, SectionFlags, SectionKind, Span, SymbolState, SymbolType,
    Visibility,
};
use rustc_hash::FxHashMap;

use super::Module;
use super::asm::Assembled;
use crate::{Attributes, Definition, Name, Origin, Permissions, Scope, Symbol};

/// A symbol, as far as the asm alone can tell.
#[derive(Debug)]
pub(super) struct AsmSymbol {
    pub(super) symbol: Symbol,
    state: SymbolState,
    /// False if an assembler that saw nothing but the asm would leave it out of the object.
    pub(super) in_object: bool,
    pub(super) definition: Option<Span>,
    pub(super) first_use: Option<Span>,
    /// For a name that `.symver` made, how it is spelled if the compiler defines the original.
    defined_name: Option<Name>,
}

impl AsmSymbol {
    pub(super) fn table<'a>(
        recorder: &'a Recorder,
        context: &'a Context,
    ) -> impl Iterator<Item = Self> {
        let sections: Vec<Name> = context.sections().map(|(_, it)| it.name[..].into()).collect();
        recorder.symbols(context).map(move |row| Self::new(row, context, &sections))
    }

    fn new(row: RecordedSymbol<'_>, context: &Context, section_names: &[Name]) -> Self {
        let section_id = row.section.or(row.common.and_then(|common| common.section));
        let section = section_id.map(|section| context.section(section));
        let definition = match row.state {
            SymbolState::UndefinedWeak => Definition::WeakUndefined,
            SymbolState::DefinedWeak => Definition::Weak,
            state if !state.is_defined() => Definition::Undefined,
            _ if row.common.is_some() && section.is_none() => Definition::Tentative,
            _ => Definition::Regular,
        };
        let scope = match row.visibility {
            _ if !row.state.is_external() => Scope::Internal,
            Visibility::Hidden | Visibility::Internal => Scope::Hidden,
            Visibility::Protected => Scope::Protected,
            _ => Scope::Default,
        };
        let mut attributes = Attributes::new(definition, scope);
        attributes.permissions = match section.map(|section| section.kind()) {
            // A table among the code is still no function.
            Some(SectionKind::Code) if row.symbol_type == SymbolType::Object => {
                Some(Permissions::ReadOnly)
            }
            Some(SectionKind::Code) => Some(Permissions::Code),
            Some(SectionKind::Data | SectionKind::Zeroed) => Some(Permissions::Data),
            Some(_) => Some(Permissions::ReadOnly),
            None => row.common.map(|_| Permissions::Data),
        };
        attributes.alignment = row.common.and_then(|common| NonZeroU64::new(common.alignment?));
        attributes.comdat = section.is_some_and(|it| it.flags.contains(SectionFlags::COMDAT));
        attributes.alias = row.alias_of.is_some() && definition.is_defined();

        let letter = row.letter.unwrap_or('U');
        let mut symbol = Symbol::new((*row.name).into(), attributes, letter, Origin::Asm);
        symbol.section = section_id.map(|section| section_names[section.index()].clone());
        if let Some(common) = row.common.filter(|_| section.is_none()) {
            symbol.set_common_size(common.size);
        }
        if let Some(original) = row.alias_of {
            symbol.set_alias_of(context.name(original).as_bytes().into());
        }
        let signs: &[u8] = if row.is_default_version { b"@@" } else { b"@" };
        let defined_name =
            row.version.map(|node| [symbol.name.unversioned(), signs, node].concat().into());
        let RecordedSymbol { state, definition, first_use, .. } = row;
        Self { symbol, state, in_object: row.letter.is_some(), definition, first_use, defined_name }
    }

    /// If the asm left its place open, makes this another name for the compiler's `original`.
    fn take_after(&mut self, original: &Symbol) {
        let own = &mut self.symbol;
        if own.attributes.permissions.is_some() {
            return;
        }
        if let Some(name) = self.defined_name.take() {
            (own.name, own.letter) = (name, original.letter);
            own.attributes = Attributes { alias: true, ..original.attributes };
        } else {
            own.attributes.permissions = original.attributes.permissions;
            own.letter = match (self.state, own.attributes.permissions) {
                (SymbolState::DefinedWeak, _) => 'W',
                (_, Some(Permissions::Code)) => 'T',
                (_, Some(Permissions::ReadOnly)) => 'R',
                _ => 'D',
            };
            if !own.is_external() {
                own.letter.make_ascii_lowercase();
            }
        }
        own.section.clone_from(&original.section);
        self.in_object = true;
    }

    /// Applies `.globl`, `.weak` and `.hidden` to a symbol that the compiler has too.
    fn refine(&self, symbol: &mut Symbol) {
        let attributes = &mut symbol.attributes;
        let binds = matches!(self.state, SymbolState::Global | SymbolState::UndefinedWeak);
        if binds && attributes.scope == Scope::Internal {
            attributes.scope = Scope::Default;
        }
        if attributes.scope != Scope::Internal && self.symbol.attributes.scope != Scope::Default {
            attributes.scope = self.symbol.attributes.scope;
        }
        match (self.state, attributes.definition) {
            (SymbolState::UndefinedWeak, Definition::Regular) => {
                attributes.definition = Definition::Weak;
            }
            (SymbolState::UndefinedWeak, Definition::Undefined) => {
                (attributes.definition, symbol.letter) = (Definition::WeakUndefined, 'w');
            }
            _ => {}
        }
    }
}

impl Module {
    pub(super) fn merge(&mut self, asm: Assembled) {
        (self.asm, self.sources, self.diagnostics) = (asm.pieces, asm.sources, asm.diagnostics);
        // As a rule the asm has far fewer names than the compiler.
        let wanted = asm.symbols.iter().flat_map(|row| {
            [Some(&row.symbol.name), row.symbol.alias_of(), row.defined_name.as_ref()]
        });
        let mut positions: FxHashMap<Name, Option<usize>> =
            wanted.flatten().map(|name| (name.clone(), None)).collect();
        for (index, symbol) in self.symbols.iter().enumerate() {
            if let Some(position) = positions.get_mut(&symbol.name) {
                *position = Some(index);
            }
        }
        let position = |name: &Name| *positions.get(name)?;
        for mut row in asm.symbols {
            let original = row.symbol.alias_of().and_then(position);
            if let Some(original) = original.map(|index| &self.symbols[index])
                && original.is_defined()
            {
                row.take_after(original);
            }
            match position(&row.symbol.name).map(|index| &mut self.symbols[index]) {
                None if row.in_object => self.symbols.push(row.symbol),
                None => {}
                Some(known) if !row.symbol.is_defined() => row.refine(known),
                Some(known) if row.in_object => {
                    // The compiler writes `.hidden` for a declaration too.
                    if row.symbol.attributes.scope == Scope::Default && !known.is_defined() {
                        row.symbol.attributes.scope = known.attributes.scope;
                    }
                    row.symbol.marked_used = known.marked_used;
                    *known = row.symbol;
                }
                Some(_) => {}
            }
        }
    }
}
