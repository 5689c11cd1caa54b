//! A local label that is never defined.

use asmlens_inline::block::Edit;
use asmlens_targets::mc::{Definition, Span};

use crate::analysis::Analysis;
use crate::assemble::FaultKind;
use crate::draft::{Condition, Draft, Reporter, Violation};
use crate::{Documentation, Safety, Severity};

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

struct UndefinedLabel<'a> {
    name: &'a str,
    span: Span,
}

impl Violation for UndefinedLabel<'_> {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let (name, context) = (block.typed_name(self.name), block.context());
        let draft = Draft::new([&name], format!("the label `{name}` is never defined"))
            .labels(block.labels_at(self.span, "used here"))
            .consequence("The build fails, or the reference finds a label of some other block.")
            .repair("define the label in this block");
        // A reference such as `1f` may be looking the wrong way.
        let number = name.trim_end_matches(['b', 'f']);
        let is_twin = |label| context.is_numeric_label(label) && context.name(label) == number;
        let Some((twin, _)) = block.code.labels().find(|&(_, label)| is_twin(label)) else {
            return draft;
        };
        let (other, side) = if name.ends_with('f') { ('b', "earlier") } else { ('f', "later") };
        let text = format!("{number}{other}");
        let range = block
            .template_range(self.span)
            .filter(|range| block.asm.template.text.get(range.clone()) == Some(&name));
        draft
            .labels(block.at(twin, format!("`{number}:` comes {side}")))
            .repair(format!("write `{text}`"))
            .fix(Safety::Unsafe, range.map(|range| Edit::ReplaceTemplate { range, text }))
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let context = block.context();
    for fault in block.faults.iter().filter(|fault| fault.kind == FaultKind::UndefinedLabel) {
        let name = String::from_utf8_lossy(context.sources().text(fault.span));
        let draft = report.add(UndefinedLabel { name: &name, span: fault.span });
        if block.is_at_file_scope() {
            draft.only_if(Condition::Undefined(name.trim_end_matches(['b', 'f']).into()));
        }
    }
    for (symbol, span) in block.listing.first_references().filter(|_| block.faults.is_empty()) {
        let is_local = context.is_temporary(symbol) && !context.is_numeric_label(symbol);
        if is_local && context.definition(symbol) == Definition::Undefined {
            let name = context.name(symbol).to_string();
            report.add(UndefinedLabel { name: &name, span }).only_if(Condition::Undefined(name));
        }
    }
}
