//! Position-independent code holds an absolute address.

use asmlens_targets::mc::{Definition, ObjectFormat, Span, Symbol};
use rustc_hash::FxHashSet;

use crate::draft::{Anchor, Draft};
use crate::function::{Reporter, Text};
use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "text-relocation",
    severity: Severity::Warning,
    summary: "Position-independent code holds an absolute address",
    explanation: "Under `-fPIC` or `-fPIE` no address is known until the program is loaded. The linker refuses one in
an instruction, or else has the loader write to the code, which Android, musl and SELinux refuse.
Reach the symbol relative to the program counter, or through the global offset table.",
    language: "asm",
    bad: r#"# With -- -fPIC
f:  movzbl digits(%rdi), %eax
    ret
    .section .note.GNU-stack, "", @progbits"#,
    good: r#"# With -- -fPIC
f:  leaq digits(%rip), %rax
    movzbl (%rax,%rdi), %eax
    ret
    .section .note.GNU-stack, "", @progbits"#,
};

struct AbsoluteAddress {
    span: Span,
    symbol: Symbol,
}

impl AbsoluteAddress {
    fn describe(&self, text: &Text<'_>) -> Draft {
        let name = (text.source_name)(self.symbol)
            .unwrap_or_else(|| text.context.name(self.symbol).to_string());
        Draft::new(
            [&name],
            format!("the absolute address of `{name}` is in position-independent code"),
        )
        .label(Anchor::Span(self.span), "needs a relocation at load time")
        .consequence("The link fails, or the loader has to write to the code.")
        .repair("address it relative to the program counter, or through the global offset table")
    }
}

pub(super) fn check_functions(text: &Text<'_>, report: &mut Reporter<'_>) {
    if !text.settings.code_generation.position_independent
        || text.machine.target().format() == ObjectFormat::Coff
    {
        return;
    }
    let mut seen = FxHashSet::default();
    for &(span, symbol) in &text.code.outline().absolute_addresses {
        // The assembler makes this name relative by itself.
        let is_relative = text.context.name(symbol) == "_GLOBAL_OFFSET_TABLE_";
        let is_address = !matches!(text.context.definition(symbol), Definition::Equated(_));
        if is_address && !is_relative && seen.insert(symbol) {
            report.add_draft(AbsoluteAddress { span, symbol }.describe(text));
        }
    }
}
