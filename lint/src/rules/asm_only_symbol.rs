//! A static or private item is named only in asm text, so it may be dropped or renamed.

use asmlens_inline::block::{Base, Constant, Linkage, Value};
use asmlens_targets::mc::Definition;

use crate::analysis::Items;
use crate::assemble::Assembled;
use crate::draft::{Condition, Draft, Site};
use crate::{Documentation, Rule, Severity};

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

pub(super) fn check(block: &Assembled<'_>, items: &Items<'_>, drafts: &mut Vec<Draft>) {
    let context = block.context();
    for &(symbol, span) in &block.listing.references {
        let is_external = context.definition(symbol) == Definition::Undefined
            && !context.is_temporary(symbol)
            && block.operand_of(symbol).is_none();
        let Some(name) = block.source_name(symbol).filter(|_| is_external) else { continue };
        let is_operand = || block.asm.operands.iter().any(|operand| names(&operand.value, &name));
        let linkage = items.get(&name).map(|(_, linkage)| linkage);
        let (message, consequence) = match linkage {
            Some(Linkage::Mangled) => {
                ("has another name in assembly", "The link fails, or finds some other symbol.")
            }
            Some(Linkage::Private { referenced: false }) => (
                "is private, and only asm text names it",
                "The compiler sees no use and drops it, so the link fails under optimisation.",
            ),
            Some(Linkage::Private { .. }) if block.is_inline() && !is_operand() => (
                "is private, and asm text counts on its name",
                "The compiler may inline, fold or rename it, and then the link fails.",
            ),
            _ => continue,
        };
        let repair = match (block.is_rust(), linkage) {
            (true, _) => format!("pass it as `sym {name}`"),
            (_, Some(Linkage::Mangled)) => "pass it as an operand, or give it an asm label".into(),
            _ => "pass it as an operand, or mark it `__attribute__((used))`".into(),
        };
        drafts.push(
            Draft::new(Rule::AsmOnlySymbol, format!("`{name}` {message}"))
                .labels(block.labels_at(span, "the compiler does not see this"))
                .label(Site::Item(name), "defined here")
                .consequence(consequence)
                .repair(repair)
                .only_if(Condition::Undefined(context.name(symbol).to_string()))
                .note_if(linkage == Some(Linkage::Private { referenced: true })),
        );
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
