//! A static or private item is named only in asm text, so it may be dropped or renamed.

use asmlens_inline::block::{Base, Constant, Linkage, Value};
use asmlens_targets::mc::{Definition, Span};

use crate::analysis::Analysis;
use crate::draft::{Anchor, Condition, Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "asm-only-symbol",
    severity: Severity::Warning,
    summary: "A static or private item is named only in asm text, so it may be dropped or renamed",
    explanation: "The compiler does not see names in a template. It drops a `static` that nothing else uses, and Rust
and C++ give their items mangled names. Pass the item as an operand (`sym` in Rust), or mark it
`__attribute__((used))`.",
    language: "c",
    bad: r#"static int counter;
void count(void) {
    __asm__ volatile("incl counter(%%rip)" : : : "memory");
}"#,
    good: r#"__attribute__((used)) static int counter;
void count(void) {
    __asm__ volatile("incl counter(%%rip)" : : : "memory");
}"#,
};

struct AsmOnlySymbol {
    name: String,
    linkage: Linkage,
    span: Span,
}

impl Violation for AsmOnlySymbol {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let Self { name, linkage, span } = self;
        let (message, consequence) = match linkage {
            Linkage::Private { referenced: false } => (
                "is private, and only asm text names it",
                "The compiler sees no use and drops it, so the link fails under optimisation.",
            ),
            Linkage::Private { .. } => (
                "is private, and asm text counts on its name",
                "The compiler may inline, fold or rename it, and then the link fails.",
            ),
            _ => ("has another name in assembly", "The link fails, or finds some other symbol."),
        };
        Draft::new([name], format!("`{name}` {message}"))
            .labels(block.labels_at(*span, "the compiler does not see this"))
            .label(Anchor::Item(name.clone()), "defined here")
            .consequence(consequence)
            .repair((block.contract.policy.pass_item)(name, *linkage == Linkage::Mangled))
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let context = block.context();
    for (symbol, span) in block.listing.first_references() {
        let is_external = context.definition(symbol) == Definition::Undefined
            && !context.is_temporary(symbol)
            && block.operand_of(symbol).is_none();
        let Some(name) = block.source_name(symbol).filter(|_| is_external) else { continue };
        let is_operand = || block.asm.operands.iter().any(|operand| names(&operand.value, &name));
        let Some(linkage) = block.items.get(&name).map(|item| item.linkage) else { continue };
        let doubt = match linkage {
            Linkage::Mangled | Linkage::Private { referenced: false } => None,
            Linkage::Private { .. } if block.is_inline() && !is_operand() => {
                Some(Doubt::OtherwiseKept)
            }
            _ => continue,
        };
        let condition = Condition::Undefined(context.name(symbol).to_string());
        report.add(AsmOnlySymbol { name, linkage, span }).doubt(doubt).only_if(condition);
    }
}

/// Whether an operand is the item `name`, or its address.
fn names(value: &Value, name: &str) -> bool {
    matches!(&value.constant, Some(Constant::Symbol(symbol)) if symbol == name)
        || value
            .lives_at
            .as_ref()
            .is_some_and(|it| matches!(&it.base, Base::Static(base) if base == name))
}
