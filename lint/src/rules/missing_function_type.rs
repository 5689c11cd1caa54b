//! A global function on ELF has no `.type`.

use asmlens_targets::mc::{ObjectFormat, Symbol, SymbolType};

use crate::draft::{Draft, Insertion};
use crate::function::{Reporter, Subject, Text, Violation};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-function-type",
    severity: Severity::Warning,
    summary: "A global function on ELF has no `.type`",
    explanation: "On 32-bit Arm the linker chooses between the Arm and Thumb instruction sets by a function's symbol,
and treats one with no type as data: a call from the other set crashes. Elsewhere it is a note, since
only debuggers, profilers and a shared library's users miss the type.",
    language: "asm",
    bad: r#"    .globl f
f:  ret
    .section .note.GNU-stack, "", @progbits"#,
    good: r#"    .globl f
    .type f, @function
f:  ret
    .section .note.GNU-stack, "", @progbits"#,
};

struct Untyped(Symbol);

impl Violation for Untyped {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let (name, sigil) =
            (text.context.name(self.0), text.machine.target().cpu().assembly.type_sigil);
        let directive = format!(".type {name}, {sigil}function");
        let consequence = match text.rules.needs_function_type {
            true => {
                "The linker will not switch instruction sets for it, and a pointer to it lacks the Thumb bit."
            }
            false => "Debuggers and profilers take it for data, and so may the dynamic linker.",
        };
        let mut draft =
            Draft::new([&function.name], format!("{function} is code, but has no function type"))
                .label(text.start_of(function), "defined here")
                .consequence(consequence)
                .repair(format!("add `{directive}`"));
        draft.doubt(Doubt::ToolsOnly.when(!text.rules.needs_function_type));
        draft.insert(
            Safety::Safe,
            Insertion::Before(text.code[function.function.entry].span, directive),
        )
    }
}

pub(super) fn check_functions(text: &Text<'_>, report: &mut Reporter<'_>) {
    if text.machine.target().format() != ObjectFormat::Elf {
        return;
    }
    for (function, _) in text.bound() {
        let is_untyped = |&it: &Symbol| {
            text.code.outline().symbol(it).is_global
                && text.code.outline().symbol(it).kind == SymbolType::None
                && (text.source_name)(it).is_some_and(|it| it == function.name)
        };
        function
            .function
            .symbol
            .filter(is_untyped)
            .into_iter()
            .for_each(|it| _ = report.add(function, Untyped(it)));
    }
}
