//! Code actions: a finding's fix, and the comment that allows it.

use asmlens_lint::Safety;
use asmlens_project::{Failure, Result};
use lsp_types::{Code, CodeAction, CodeActionKind, CodeActionParams, Uri, WorkspaceEdit};
use serde::{Deserialize, Serialize};
use serde_json::{from_value, json};

use crate::check::Finding;
use crate::requests::Context;
use crate::worker::on_own_thread;

/// The most fixes that are compiled for one request, where the editor wants their edits at once.
const MAX_EAGER_FIXES: usize = 8;

/// What it takes to find a fix again.
#[derive(Deserialize, Serialize)]
struct Ticket {
    uri: Uri,
    version: i32,
    fingerprint: String,
    is_safe: bool,
}

pub(crate) fn list(
    context: &mut Context<'_>,
    parameters: CodeActionParams,
) -> Result<Vec<CodeAction>> {
    let is_wanted =
        |it: &CodeActionKind| matches!(it, CodeActionKind::QuickFix | CodeActionKind::Empty);
    let findings = context.findings.as_ref().and_then(|it| it.by_file.get(&context.document.real));
    let findings =
        findings.filter(|_| parameters.context.only.is_none_or(|it| it.iter().any(is_wanted)));
    // The cursor is seldom on the very word.
    let (first, last) = (parameters.range.start.line, parameters.range.end.line);
    let is_here = |it: &&Finding| {
        it.diagnostic.range.start.line <= last && first <= it.diagnostic.range.end.line
    };

    let (mut fixes, mut allows, mut tried) = (Vec::new(), Vec::<CodeAction>::new(), 0);
    let document = &context.document;
    for Finding { diagnostic, fix, allow } in findings.iter().flat_map(|it| &it.1).filter(is_here) {
        let action = |title| CodeAction {
            title,
            kind: Some(CodeActionKind::QuickFix),
            diagnostics: Some(vec![diagnostic.clone()]),
            ..CodeAction::default()
        };
        if let Some(fix) = fix {
            let is_safe = fix.safety == Safety::Safe;
            let (uri, fingerprint) = (document.uri.clone(), fix.fingerprint.clone());
            let ticket = Ticket { uri, version: document.version, fingerprint, is_safe };
            let title = format!("{}: {}", if is_safe { "Fix" } else { "Unsafe fix" }, fix.repair);
            let action = CodeAction { is_preferred: Some(is_safe), ..action(title) };
            tried += 1;
            if context.snapshot.client.resolves_edits {
                fixes.push(CodeAction { data: Some(json!(ticket)), ..action });
            } else if tried <= MAX_EAGER_FIXES
                && let Ok(edit) = verified(context, &ticket)
            {
                fixes.push(CodeAction { edit: Some(edit), ..action });
            }
        }
        if let (Some((at, comment)), Some(Code::String(rule))) = (allow, &diagnostic.code) {
            let edit =
                Some(context.snapshot.files().edit([(&*document.real, *at..*at, &**comment)]));
            if allows.iter().all(|it| it.edit != edit) {
                allows.push(CodeAction { edit, ..action(format!("Allow `{rule}` here")) });
            }
        }
    }
    Ok(fixes.into_iter().chain(allows).collect())
}

pub(crate) fn resolve(context: &mut Context<'_>, action: CodeAction) -> Result<CodeAction> {
    let ticket: Ticket = from_value(json!(action.data)).map_err(Failure::new)?;
    if ticket.version != context.document.version {
        return Err(Failure::new("the file has changed since this fix was offered"));
    }
    Ok(CodeAction { edit: Some(verified(context, &ticket)?), ..action })
}

/// The edit, unless the compiler objects to it.
fn verified(context: &Context<'_>, ticket: &Ticket) -> Result<WorkspaceEdit> {
    let project = context.snapshot.project(&context.document.path, &context.monitor)?;
    let safety = if ticket.is_safe { Safety::Safe } else { Safety::Unsafe };
    let patches = on_own_thread(|| project.edits_for(&ticket.fingerprint, safety))?;
    let edits = patches.iter().flat_map(|patch| {
        patch.edits().iter().map(|(bytes, text)| (&*patch.file.path, bytes.clone(), &**text))
    });
    Ok(context.snapshot.files().edit(edits))
}
