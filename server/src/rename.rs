//! Renaming a name in every file that shares it, or in none.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use asmlens_project::input::real_path;
use asmlens_project::{Failure, Result};
use asmlens_targets::index::{Name, NameKind};
use lsp_types::{
    PrepareRenamePlaceholder, RenameParams, TextDocumentPositionParams, WorkspaceEdit,
};

use crate::assembly::{Family, Reading, Scope};
use crate::requests::Context;

/// One file's edits, in order.
type Edits = Vec<(Range<usize>, String)>;

pub(crate) fn prepare(
    context: &mut Context<'_>,
    at: TextDocumentPositionParams,
) -> Result<Option<PrepareRenamePlaceholder>> {
    let Some(unit) = context.unit()? else { return Ok(None) };
    let (document, offset) = (&context.document, context.offset(&at));
    let mut family = Family::within(context, unit, offset);
    if family.names().next().is_none() {
        family = family.widen(context, Scope::Assembly)?;
    }
    let mut readings = family.units.iter().flat_map(|(_, unit)| unit.readings());
    let found = readings.find_map(|it| it.at(&document.real, offset).next());
    Ok(found.map(|(name, _, place)| PrepareRenamePlaceholder {
        range: document.text.range(place.bytes),
        placeholder: name.text.clone(),
    }))
}

pub(crate) fn rename(
    context: &mut Context<'_>,
    parameters: RenameParams,
) -> Result<Option<WorkspaceEdit>> {
    let Some(unit) = context.unit()? else { return Ok(None) };
    let offset = context.offset(&parameters.text_document_position_params);
    let family =
        Family::within(context, unit, offset).widen(context, Scope::AllSources)?.bounded()?;
    let Some((_, Name { text: old, .. })) = family.names().next() else {
        return Err(Failure::new("there is no label, constant or macro here"));
    };
    if let Some(path) = family.strangers.first() {
        let cause = format!("`{old}` is in this file too, where it cannot be renamed");
        return Err(Failure::at(shown(path), cause));
    }
    if family.names().all(|(_, name)| name.definitions().next().is_none()) {
        return Err(Failure::new(format!("`{old}` is not defined in any assembly file here")));
    }
    let edits = edits(context, &family, &parameters.new_name)?;
    let roots = Vec::from_iter(context.snapshot.client.folders.iter().map(|it| real_path(it)));
    let is_in_reach = |path: &Path| {
        context.snapshot.documents.contains_key(path)
            || path.parent() == context.document.real.parent()
            || roots.iter().any(|root| path.starts_with(root))
    };
    if let Some(path) = edits.keys().find(|path| !is_in_reach(path)) {
        let cause = format!("`{old}` is in this file too, which is outside the editor's folders");
        return Err(Failure::at(path, cause));
    }
    check_preprocessed(context, &family, &edits, &parameters.new_name)?;
    let each = edits.iter().flat_map(|(path, edits)| {
        edits.iter().map(move |(bytes, text)| (&**path, bytes.clone(), &**text))
    });
    Ok(Some(context.snapshot.files().edit(each)))
}

/// The index checks each unit's edits, so those of a file that two include must be the same.
fn edits(context: &Context<'_>, family: &Family, new: &str) -> Result<BTreeMap<Arc<Path>, Edits>> {
    let readings = family.units.iter().map(|(path, unit)| (path, &unit.typed));
    let members = Vec::from_iter(readings.filter(|it| family.names_in(it.1).next().is_some()));
    // A file that is included is judged as its includers read it.
    let included: HashSet<_> = members.iter().flat_map(|it| it.1.files().skip(1)).collect();
    let mut all = BTreeMap::new();
    for (root, reading) in members.into_iter().filter(|it| !included.contains(it.0.as_path())) {
        let mut own: BTreeMap<_, _> = reading.files().map(|it| (it, Edits::new())).collect();
        for name in family.names_in(reading) {
            let edits = reading.index.rename(name, new, reading.assembler()).map_err(|error| {
                let Some(place) = error.location.as_ref().and_then(|it| reading.place(it)) else {
                    return Failure::at(shown(root), error);
                };
                let line =
                    context.snapshot.files().location(&place.path, place.bytes).range.start.line;
                Failure::new(format!("{}:{}: {error}", shown(&place.path).display(), line + 1))
            })?;
            for (place, edit) in
                edits.iter().filter_map(|it| Some((reading.place(&it.location)?, it)))
            {
                own.entry(place.path).or_default().push((place.bytes, edit.text.clone()));
            }
        }
        for (path, mut edits) in own {
            edits.sort_by_key(|it| it.0.start);
            edits.dedup();
            if *all.entry(path.clone()).or_insert_with(|| edits.clone()) != edits {
                let cause = "the files that include it do not agree on where it has the name";
                return Err(Failure::at(shown(&path), cause));
            }
        }
    }
    all.retain(|_, edits| !edits.is_empty());
    Ok(all)
}

/// The preprocessor may paste the old name together, or define the new one. So it is run again.
fn check_preprocessed(
    context: &Context<'_>,
    family: &Family,
    edits: &BTreeMap<Arc<Path>, Edits>,
    new: &str,
) -> Result<()> {
    let mut texts = BTreeMap::new();
    for (path, edits) in edits {
        let (old, mut text, mut at) = (context.snapshot.files().text(path), Vec::new(), 0);
        for (bytes, replacement) in edits {
            let kept = old.bytes().get(at..bytes.start);
            text.extend(kept.ok_or_else(|| Failure::at(shown(path), "it has just changed"))?);
            text.extend(replacement.as_bytes());
            at = bytes.end;
        }
        text.extend(old.bytes().get(at..).unwrap_or_default());
        texts.insert(path.to_path_buf(), text);
    }
    let members = family
        .units
        .iter()
        .filter(|(_, unit)| unit.readings().any(|it| family.names_in(it).next().is_some()));
    let included: HashSet<_> = members.clone().flat_map(|it| it.1.typed.files().skip(1)).collect();
    let projects = context.snapshot.projects();
    for (path, unit) in members.filter(|it| !included.contains(it.0.as_path())) {
        let before = match &unit.preprocessed {
            None => continue,
            Some(Ok(before)) => before,
            Some(Err(why)) => {
                return Err(Failure::new(format!("the rename cannot be checked: {why}")));
            }
        };
        let project = projects.open(path, texts.clone(), &context.monitor)?;
        let after = Reading::new(project.assembly(path)?)?;
        let is_renamed = |name: &Name| match name.kind {
            NameKind::NumericLabel => true,
            NameKind::Macro => after.index.macro_named(new).is_some(),
            _ => after.index.symbol(new).is_some(),
        };
        let counts = |it: &Reading| Vec::from_iter(it.index.names().map(|it| it.mentions.len()));
        if !family.names_in(before).all(is_renamed) || counts(before) != counts(&after) {
            let cause = "a macro of the preprocessor makes the old name, or replaces the new one";
            return Err(Failure::at(shown(path), cause));
        }
    }
    Ok(())
}

fn shown(path: &Path) -> &Path {
    path.strip_prefix(real_path(Path::new("."))).unwrap_or(path)
}
