//! A local label that is never defined.

use asmlens_inline::block::{Edit, Kind};
use asmlens_targets::mc::{Definition, Span};

use crate::assemble::{Assembled, FaultKind};
use crate::draft::{Condition, Draft};
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "undefined-label",
    severity: Severity::Error,
    summary: "A local label that is never defined",
    explanation: "A reference such as `1f` or `.Ldone` with no definition fails to assemble. Worse, `1f` may find a
label `1:` in some other block, and jump there. Most often `b` and `f` have been mixed up.",
    language: "c",
    bad: r#"void spin(unsigned n) {
    __asm__ volatile("1: decl %0; jnz 1f" : "+r"(n));
}"#,
    good: r#"void spin(unsigned n) {
    __asm__ volatile("1: decl %0; jnz 1b" : "+r"(n));
}"#,
};

pub(super) fn check(block: &Assembled<'_>, drafts: &mut Vec<Draft>) {
    let context = block.context();
    for fault in block.faults.iter().filter(|fault| fault.kind == FaultKind::UndefinedLabel) {
        drafts.push(numeric(block, fault.span));
    }
    for &(symbol, span) in block.listing.references.iter().filter(|_| block.faults.is_empty()) {
        let is_local = context.is_temporary(symbol) && !context.is_numeric_label(symbol);
        if is_local && context.definition(symbol) == Definition::Undefined {
            let name = context.name(symbol).to_string();
            drafts.push(
                draft(block, span, &block.typed_name(&name)).only_if(Condition::Undefined(name)),
            );
        }
    }
}

fn draft(block: &Assembled<'_>, span: Span, name: &str) -> Draft {
    Draft::new(Rule::UndefinedLabel, format!("the label `{name}` is never defined"))
        .labels(block.labels_at(span, "used here"))
        .consequence("The build fails, or the reference finds a label of some other block.")
        .repair("define the label in this block")
}

/// A reference such as `1f`, which may be looking the wrong way.
fn numeric(block: &Assembled<'_>, span: Span) -> Draft {
    let context = block.context();
    let name = String::from_utf8_lossy(context.sources().text(span));
    let number = name.trim_end_matches(['b', 'f']);
    let mut draft = draft(block, span, &name);
    if block.asm.kind == Kind::FileScope {
        draft = draft.only_if(Condition::Undefined(number.into()));
    }
    let twins = block
        .listing
        .labels
        .iter()
        .filter(|&(&label, _)| context.name(label).as_bytes() == number.as_bytes());
    let Some(twin) = twins.map(|(_, &step)| step).min() else { return draft };
    let (other, side) = if name.ends_with('f') { ('b', "earlier") } else { ('f', "later") };
    let text = format!("{number}{other}");
    let range = block
        .template_range(span)
        .filter(|range| block.asm.template.text.get(range.clone()) == Some(&name));
    draft
        .labels(block.at(twin, format!("`{number}:` comes {side}")))
        .repair(format!("write `{text}`"))
        .fix(Safety::Unsafe, range.map(|range| Edit::ReplaceTemplate { range, text }))
}
