//! Runs the rules for functions over file-scope asm, or over the body of a naked function.

use asmlens_flow::frame::UnwindTable;
use asmlens_inline::block::{Edit, Place, SkipReason};

use crate::Rule;
use crate::analysis::Analysis;
use crate::draft::{Anchor, Draft, Insertion};
use crate::function::{self, Container, Input};

pub(super) fn check(
    block: &Analysis<'_>,
    drafts: &mut Vec<(Rule, Draft)>,
) -> Result<(), SkipReason> {
    let (settings, around) = (&*block.asm.settings, &block.asm.function);
    let container = match block.is_at_file_scope() {
        true => Container::FileScope { may_continue: block.contract.policy.joins_file_scope },
        false => Container::Naked {
            convention: around.abi.as_deref(),
            signature: around.signature.as_ref(),
            never_returns: around.never_returns,
        },
    };
    let outcome = function::check(Input {
        container,
        unwind: &UnwindTable::new(&block.code, settings.target.frame_convention()),
        machine: &block.machine,
        context: block.context(),
        settings,
        source_name: &|symbol| block.source_name(symbol),
        signature: &|name| block.items.signature(name),
    });
    if let Some((_, why)) = outcome.unchecked.into_iter().next() {
        return Err(SkipReason::Unanalysable(why));
    }
    for (rule, mut draft) in outcome.drafts {
        let labels = std::mem::take(&mut draft.labels).into_iter();
        draft = draft.labels(labels.flat_map(|(anchor, message)| match anchor {
            Anchor::Span(span) => block.labels_at(span, message),
            _ => vec![(anchor, message)],
        }));
        if let Some((safety, insertion)) = draft.insertion.take() {
            draft = draft.fix(safety, spell(block, insertion));
        }
        drafts.push((rule, draft));
    }
    Ok(())
}

/// The edit for an insertion beside a statement that is written out, and not made by a macro.
fn spell(block: &Analysis<'_>, insertion: Insertion) -> Option<Edit> {
    let (Insertion::Before(span, text) | Insertion::After(span, text)) = &insertion else {
        return None;
    };
    let is_plain = block.context().sources().outermost(*span) == *span;
    let Anchor::Own(Place::Template(range)) = block.typed_at(*span).filter(|_| is_plain)? else {
        return None;
    };
    let (at, text) = insertion.spell(block.asm.template.text.as_bytes(), range, text);
    Some(Edit::ReplaceTemplate { range: at..at, text })
}
