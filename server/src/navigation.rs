//! Going to a name's definition, and listing its references.

use std::collections::BTreeSet;

use asmlens_project::Result;
use asmlens_targets::index::{Role, Spelling};
use lsp_types::{Location, ReferenceParams, TextDocumentPositionParams};

use crate::assembly::{Family, Place, Scope};
use crate::requests::Context;

pub(crate) fn definition(
    context: &mut Context<'_>,
    at: TextDocumentPositionParams,
) -> Result<Option<Vec<Location>>> {
    let Some(unit) = context.unit()? else { return Ok(None) };
    let family = Family::within(context, unit, context.offset(&at)).bounded()?;
    let mut places = definitions(&family);
    if places.is_empty() {
        places = definitions(&family.widen(context, Scope::Assembly)?.bounded()?);
    }
    Ok(locations(context, places))
}

/// Those that the assembler read, or else the others.
fn definitions(family: &Family) -> Vec<Place> {
    let all = family.mentions().filter(|(mention, _)| mention.role == Role::Definition);
    let (unread, read): (Vec<_>, Vec<_>) = all.partition(|it| it.0.spelling == Spelling::Unread);
    if read.is_empty() { unread } else { read }.into_iter().map(|it| it.1).collect()
}

pub(crate) fn references(
    context: &mut Context<'_>,
    parameters: ReferenceParams,
) -> Result<Option<Vec<Location>>> {
    let Some(unit) = context.unit()? else { return Ok(None) };
    let offset = context.offset(&parameters.text_document_position_params);
    let family =
        Family::within(context, unit, offset).widen(context, Scope::Assembly)?.bounded()?;
    let key = |it: &Place| (it.path.clone(), it.bytes.start);
    let left_out = family.mentions().filter(|(mention, _)| {
        mention.role == Role::Definition && !parameters.context.include_declaration
    });
    let left_out = BTreeSet::from_iter(left_out.map(|it| key(&it.1)));
    let places = family.mentions().map(|it| it.1).filter(|it| !left_out.contains(&key(it)));
    Ok(locations(context, places.collect()))
}

fn locations(context: &Context<'_>, mut places: Vec<Place>) -> Option<Vec<Location>> {
    places.sort_by(|a, b| (&a.path, a.bytes.start).cmp(&(&b.path, b.bytes.start)));
    places.dedup_by(|a, b| a.path == b.path && a.bytes.start == b.bytes.start);
    let mut files = context.snapshot.files();
    let locations = places.into_iter().map(|it| files.location(&it.path, it.bytes));
    Some(Vec::from_iter(locations)).filter(|it| !it.is_empty())
}
