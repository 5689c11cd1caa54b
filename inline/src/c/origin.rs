//! What a block of C answers when it is asked where it came from.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::function::DeclAttributes;
use super::lexer::{Kind, Span, is_name_byte, name_hash};
use super::outline::{Entry, EntryId, EntryKind, NameSpace, Outline, ScopeId, ScopeKind};
use super::statement::{Statement, Strings};
use super::trace::Tracer;
use super::{Text, lower};
use crate::block::{
    Asm, Edit, Item, ItemKind, Linkage, Location, Origin, Place, Promise, Signature, TextEdit,
};

/// What the blocks of one translation unit share.
pub(super) struct TranslationUnit {
    pub(super) text: Text,
    pub(super) outline: Outline,
    pub(super) tracer: Tracer,
    /// How often each name occurs, by its hash.
    pub(super) mentions: OnceLock<FxHashMap<u64, u32>>,
    /// What it declares, sorted by symbol name, once file-scope asm has asked.
    pub(super) declared: OnceLock<Vec<(String, EntryId)>>,
}

/// The origin of one block.
pub(super) struct COrigin {
    pub(super) unit: Arc<TranslationUnit>,
    pub(super) asm: Arc<Asm>,
    /// At least one; more only in a naked function.
    pub(super) statements: Vec<Statement>,
    pub(super) scope: ScopeId,
    /// The function around it, if that has a plain name.
    pub(super) function: Option<EntryId>,
    /// All that precedes that function's body.
    pub(super) function_head: Option<Span>,
    /// For each byte of the template, the bytes of preprocessed text that spell it.
    pub(super) template: OnceLock<Vec<Span>>,
}

impl TranslationUnit {
    /// The `asm` of the statement that `head` starts, or the macro that stands for it there.
    pub(super) fn locate_keyword(&self, whole: Span, head: Span) -> Location {
        let mut location = self.tracer.locate(whole, head);
        if let Some(spot) = self.tracer.trace(whole).range(head) {
            let word = spot.span.of(&spot.file.bytes).iter().take_while(|&&b| is_name_byte(b));
            let start = spot.span.start as usize;
            location.bytes = Some(start..start + word.count().max(1));
        }
        location
    }

    fn linkage(&self, id: EntryId, attributes: &DeclAttributes) -> Linkage {
        let (names, text) = (&self.outline.names, self.text.bytes());
        let entry = names.entry(id);
        let name = entry.name.of(text);
        let is_static = names.declarations(id).any(|entry| entry.flags.is_static);
        let keeps_name = match names.declarations(id).find_map(|entry| entry.label) {
            Some(label) => lower::string_at(text, label).as_bytes() == name,
            None if is_static && names.kind(entry.scope) == ScopeKind::Block => false,
            None => {
                let is_global =
                    !entry.flags.is_function && !is_static && entry.scope == ScopeId::FILE;
                is_global || names.declarations(id).any(|entry| entry.flags.has_c_linkage)
            }
        };
        if !keeps_name {
            Linkage::Mangled
        } else if is_static && !attributes.is_used {
            Linkage::Private { referenced: self.is_referenced(id) }
        } else {
            Linkage::Stable
        }
    }

    /// Whether the code mentions the name of `id` more often than it declares it.
    fn is_referenced(&self, id: EntryId) -> bool {
        /// Most are used soon, and then the rest of the text need not be read.
        const NEARBY: usize = 2000;
        let all = self.outline.names.declarations(id);
        let (declarations, name) = all.fold((0, Span::default()), |(n, _), it| (n + 1, it.name));
        let word = name.of(self.text.bytes());
        let reach = if self.mentions.get().is_some() { 0 } else { NEARBY };
        let mut nearby = self.names_from(name.start).take(reach).filter(|other| *other == word);
        nearby.nth(declarations).is_some() || {
            let counts = self.mentions.get_or_init(|| {
                let mut counts = FxHashMap::default();
                self.names_from(0)
                    .for_each(|name| *counts.entry(name_hash(name)).or_insert(0) += 1);
                counts
            });
            counts.get(&name_hash(word)).is_some_and(|&count| count as usize > declarations)
        }
    }

    /// The names from `offset` on, but for those of members and tags.
    fn names_from(&self, offset: u32) -> impl Iterator<Item = &[u8]> {
        let (mut cursor, mut previous) = (self.text.cursor(offset), Kind::End);
        let tokens = std::iter::from_fn(move || {
            let (kind, text) = (cursor.kind, cursor.text());
            cursor.bump();
            (kind != Kind::End).then_some((std::mem::replace(&mut previous, kind), kind, text))
        });
        tokens.filter_map(|(previous, kind, text)| {
            let is_ordinary = !matches!(previous, Kind::Dot | Kind::Arrow | Kind::Record);
            (kind == Kind::Name && is_ordinary).then_some(text)
        })
    }

    /// Whether `entry` is a function or variable that has a symbol.
    fn has_symbol(&self, entry: &Entry) -> bool {
        let (names, flags) = (&self.outline.names, entry.flags);
        let is_automatic = names.kind(names.declaring_scope(entry.scope)) != ScopeKind::Namespace
            && !(flags.is_static || flags.is_extern || flags.is_function);
        matches!(entry.kind, EntryKind::Declared { .. })
            && !(flags.is_typedef || flags.is_register || is_automatic)
    }
}

impl COrigin {
    /// The preprocessed text that spells these bytes of the template.
    pub(super) fn template_span(&self, range: &Range<usize>) -> Option<Span> {
        let bytes = self.template.get_or_init(|| {
            let mut bytes = Vec::new();
            for Statement { template, .. } in &self.statements {
                bytes.extend(template.bytes(self.unit.text.bytes()).into_iter().map(|(_, at)| at));
                // The closing quote stands for the line end between statements, and for the end.
                bytes.push(template.span().last_byte());
            }
            bytes
        });
        let first = bytes.get(range.start)?;
        let last = range.end.checked_sub(1).filter(|&last| last >= range.start);
        Some(
            last.and_then(|last| bytes.get(last))
                .map_or(Span { end: first.start, ..*first }, |last| first.to(*last)),
        )
    }

    fn span(&self, place: &Place) -> Option<Span> {
        let first = &self.statements[0];
        let operands = self.statements.iter().flat_map(|Statement { operands, labels, .. }| {
            operands.iter().map(|operand| operand.whole).chain(labels.iter().copied())
        });
        let mut clobbers = self.statements.iter().flat_map(|s| &s.clobbers).map(Strings::span);
        match place {
            Place::Template(range) => self.template_span(range),
            Place::Operand(index) => { operands }.nth(*index),
            Place::Clobber(index) => clobbers.nth(*index),
            Place::Clobbers => Some(match clobbers.next() {
                Some(start) => start.to(clobbers.next_back().unwrap_or(start)),
                None => first.colons.get(2).copied().unwrap_or(first.close),
            }),
            Place::Promise(Promise::Volatile) => first.volatile,
            Place::Promise(Promise::Goto) => first.goto,
            _ => None,
        }
    }
}

impl Origin for COrigin {
    fn locate(&self, place: &Place) -> Location {
        let first = &self.statements[0];
        let Some(span) = self.span(place) else {
            return self.unit.locate_keyword(first.span(), first.keyword.to(first.open));
        };
        let holder = self.statements.iter().find(|statement| span.start < statement.close.end);
        self.unit.tracer.locate(holder.unwrap_or(first).span(), span)
    }

    fn line(&self) -> Option<(Arc<Path>, u32)> {
        self.unit.tracer.line(self.statements[0].keyword)
    }

    fn rewrite(&self, edits: &[Edit]) -> Option<Vec<TextEdit>> {
        super::rewrite::rewrite(self, edits)
    }

    fn function(&self) -> Option<usize> {
        let names = &self.unit.outline.names;
        let blocks = names.outwards(self.scope).filter(|&it| names.kind(it) == ScopeKind::Block);
        blocks.last().map(ScopeId::index)
    }

    fn force_code_generation(&self) -> Option<TextEdit> {
        let TranslationUnit { text, outline: Outline { names, .. }, tracer, .. } = &*self.unit;
        let is_static = |id| names.declarations(id).any(|it| it.flags.is_static);
        let may_be_dropped = self.asm.function.is_inline
            || self.function.is_some_and(is_static)
            || text.is_cxx
                && self.function.is_some_and(|id| names.entry(id).scope != ScopeId::FILE);
        let head = self.function_head.filter(|_| may_be_dropped)?;
        // `[[attributes]]` must stay first.
        let mut cursor = text.cursor(head.start);
        while cursor.at_standard_attribute() {
            cursor.skip_tree()?;
        }
        let Location { path, bytes, .. } = tracer.locate(head, cursor.span.to(head));
        let at = bytes?.start;
        Some(TextEdit { path, bytes: at..at, text: "__attribute__((__used__)) ".into() })
    }

    fn is_in_unused_function(&self) -> bool {
        let TranslationUnit { text, outline: Outline { names, .. }, .. } = &*self.unit;
        self.function.filter(|_| self.asm.function.is_inline).is_some_and(|id| {
            let entry = names.entry(id);
            // Members and operators are used in ways that the count of mentions leaves out.
            let is_plain = names.kind(names.declaring_scope(entry.scope)) == ScopeKind::Namespace
                && entry.name != Span::default();
            // In C++, the others may be overloads.
            let is_static = entry.flags.is_static
                || !text.is_cxx && names.declarations(id).any(|entry| entry.flags.is_static);
            let attributes = DeclAttributes::of_entry(text, names, id);
            is_plain
                && is_static
                && !(attributes.is_used || attributes.is_constructor)
                && !self.unit.is_referenced(id)
        })
    }

    fn signature(&self, name: &str) -> Option<Signature> {
        self.unit.signature_of(name, &self.asm.settings.target)
    }

    fn item(&self, name: &str) -> Option<Item> {
        let TranslationUnit { text, outline: Outline { names, .. }, tracer, .. } = &*self.unit;
        let in_scope =
            |scope| names.member(text.bytes(), name.as_bytes(), NameSpace::Ordinary, scope);
        let mut visible = names.outwards(self.scope).filter_map(in_scope);
        let id = visible.find(|&id| self.unit.has_symbol(names.entry(id)))?;
        let definition = names.declarations(id).find(|entry| entry.flags.has_body);
        let attributes = DeclAttributes::of_entry(text, names, id);
        let kind = match definition {
            Some(_) if !attributes.is_naked => ItemKind::Function,
            _ if names.entry(id).flags.is_function => ItemKind::ForeignFunction,
            _ if names.entry(id).flags.is_const => ItemKind::Constant,
            _ => ItemKind::Variable,
        };
        let span = definition.unwrap_or(names.entry(id)).name;
        let linkage = self.unit.linkage(id, &attributes);
        let convention = attributes.convention().filter(|_| names.entry(id).flags.is_function);
        Some(Item { kind, linkage, convention, location: tracer.locate_name(span) })
    }
}

impl fmt::Debug for COrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "C at byte {} of {:?}", self.statements[0].keyword.start, self.unit.text.file)
    }
}
