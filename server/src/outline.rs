//! The symbols and macros that an assembly file defines.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use asmlens_project::Result;
use asmlens_targets::asmparser::syntax::BlockKind;
use asmlens_targets::index::{NameKind, Spelling};
use lsp_types::{
    BaseSymbolInformation, DocumentSymbol, DocumentSymbolResponse, Location, SymbolInformation,
    SymbolKind,
};
use serde::de::IgnoredAny;

use crate::assembly::{Reading, Unit};
use crate::requests::Context;
use crate::snapshot::Document;

/// The most symbols that are listed.
const MAX_SYMBOLS: usize = 50_000;

/// By offset and name, each definition's end and kind.
type Definitions<'a> = BTreeMap<(usize, &'a str), (usize, SymbolKind)>;

#[expect(deprecated, reason = "the protocol's structures have an old field that must be filled")]
pub(crate) fn symbols(
    context: &mut Context<'_>,
    _: IgnoredAny,
) -> Result<Option<DocumentSymbolResponse>> {
    let Some(unit) = context.unit()? else { return Ok(None) };
    let (document, text) = (&context.document, &context.document.text);
    let macros = macro_bodies(&unit.typed);
    let mut all = Vec::<DocumentSymbol>::new();
    for ((start, name), (end, kind)) in definitions(&unit, document).into_iter().take(MAX_SYMBOLS) {
        let selection_range = text.range(start..end);
        let body = macros.get(macros.partition_point(|it| it.start <= start).wrapping_sub(1));
        let body = body.filter(|it| kind == SymbolKind::Method && end <= it.end);
        let range = body.map_or(selection_range, |it| text.range(it.clone()));
        let (detail, tags, deprecated, children) = Default::default();
        let name = name.into();
        let symbol = DocumentSymbol {
            name,
            detail,
            kind,
            tags,
            deprecated,
            range,
            selection_range,
            children,
        };
        match all.last_mut() {
            Some(last) if last.kind == SymbolKind::Function && kind == SymbolKind::Key => {
                last.range.end = last.range.end.max(symbol.range.end);
                last.children.get_or_insert_default().push(symbol);
            }
            _ => all.push(symbol),
        }
    }
    // A function reaches to the line before whatever comes next.
    let mut next = text.position(usize::MAX);
    for symbol in all.iter_mut().rev() {
        if symbol.kind == SymbolKind::Function {
            symbol.range.end = symbol.range.end.max(next);
        }
        next = text.position(text.line(symbol.range.start.line.saturating_sub(1)).end);
    }
    if context.snapshot.client.nests_symbols {
        return Ok(Some(all.into()));
    }
    let flat = |it: &DocumentSymbol, container_name| SymbolInformation {
        deprecated: None,
        location: Location::new(document.uri.clone(), it.range),
        base_symbol_information: BaseSymbolInformation {
            name: it.name.clone(),
            kind: it.kind,
            tags: None,
            container_name,
        },
    };
    let each = all.iter().flat_map(|outer| {
        let inner = outer.children.iter().flatten().map(|it| flat(it, Some(outer.name.clone())));
        [flat(outer, None)].into_iter().chain(inner)
    });
    Ok(Some(Vec::from_iter(each).into()))
}

fn definitions<'a>(unit: &'a Unit, document: &Document) -> Definitions<'a> {
    let (mut all, mut lines) = (Definitions::new(), HashSet::new());
    for reading in unit.readings() {
        let context = reading.index.context();
        for name in reading.index.names().filter(|it| !it.text.trim().is_empty()) {
            let is_temporary = context.find(&name.text).is_some_and(|it| context.is_temporary(it));
            let kind = match name.kind {
                NameKind::Function => SymbolKind::Function,
                NameKind::Label if is_temporary => SymbolKind::Key,
                NameKind::Label if reading.function(&name.text).is_some() => SymbolKind::Function,
                NameKind::Label | NameKind::Common => SymbolKind::Variable,
                NameKind::Constant => SymbolKind::Constant,
                NameKind::Macro => SymbolKind::Method,
                _ => continue,
            };
            let own = name.definitions().find_map(|it| {
                // A name that a macro makes belongs to the call.
                let call = it.call.as_ref().filter(|_| it.spelling == Spelling::Pasted);
                reading.place(call.unwrap_or(&it.location)).filter(|it| *it.path == *document.real)
            });
            if let Some(place) = own
                && lines.insert((&name.text, document.text.position(place.bytes.start).line))
            {
                all.insert((place.bytes.start, &name.text), (place.bytes.end, kind));
            }
        }
    }
    all
}

/// In the order in which they open.
fn macro_bodies(reading: &Reading) -> Vec<Range<usize>> {
    let source = reading.assembler().syntax(reading.text());
    let macros = source.blocks().iter().filter(|it| it.kind == BlockKind::Macro);
    macros.map(|it| it.range.clone()).collect()
}
