//! The block leaves the assembler in another syntax or mode.

use asmlens_inline::block::{Edit, Kind};
use asmlens_targets::mc::{Mode, Span};

use crate::assemble::Assembled;
use crate::draft::{Condition, Draft};
use crate::safety::Reliance;
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "syntax-not-restored",
    severity: Severity::Warning,
    summary: "The block leaves the assembler in another syntax or mode",
    explanation: "Directives such as `.intel_syntax`, `.code32`, `.thumb`, `.altmacro` and `.option push` stay in
force for the code that the compiler prints next, which then fails to assemble or means something
else.",
    language: "c",
    bad: r#"long times_five(long x) {
    __asm__(".intel_syntax noprefix; lea rax, [rax + rax * 4]" : "+a"(x));
    return x;
}"#,
    good: r#"long times_five(long x) {
    __asm__(".intel_syntax noprefix; lea rax, [rax + rax * 4]; .att_syntax" : "+a"(x));
    return x;
}"#,
};

/// The directive that sets each part of a mode.
const PARTS: &[fn(Mode) -> &'static str] = &[
    |mode| match (mode.intel_syntax, mode.bare_registers) {
        (true, true) => ".intel_syntax noprefix",
        (true, false) => ".intel_syntax prefix",
        (false, true) => ".att_syntax noprefix",
        (false, false) => ".att_syntax",
    },
    |mode| match mode.bits {
        16 if mode.wide_stack => ".code16gcc",
        16 => ".code16",
        32 => ".code32",
        _ => ".code64",
    },
    |mode| if mode.thumb { ".thumb" } else { ".arm" },
    |mode| if mode.saved_options == 0 { ".option pop" } else { ".option push" },
];

pub(super) fn check(block: &Assembled<'_>, drafts: &mut Vec<Draft>) {
    let modes = &block.listing.modes;
    let (Some(&(first, _)), Some(&(last, _))) = (modes.first(), modes.last()) else { return };
    // Compilers name the instruction set of each function, and rustc the syntax after its own.
    let at_file_scope = block.asm.kind == Kind::FileScope;
    for (index, part) in PARTS.iter().enumerate().filter(|(_, part)| part(first) != part(last)) {
        let change = modes.windows(2).rfind(|pair| part(pair[0].0) != part(pair[1].0));
        let span = change.map_or(Span::NONE, |pair| pair[1].1);
        let is_reset = at_file_scope && (block.is_rust() || index > 0);
        drafts.push(draft(block, span, part(last), part(first)).note_if(is_reset));
    }
    if let Some(span) = block.listing.alternate_macros {
        drafts.push(draft(block, span, ".altmacro", ".noaltmacro").note_if(at_file_scope));
    }
}

fn draft(block: &Assembled<'_>, span: Span, leaked: &str, undo: &str) -> Draft {
    let mut draft = Draft::new(
        Rule::SyntaxNotRestored,
        format!("`{leaked}` is still in force when the block ends"),
    )
    .labels(block.labels_at(span, "never undone"))
    .consequence(
        "The code that the compiler prints next fails to assemble, or means something else.",
    )
    .repair(format!("end the block with `{undo}`"))
    .fix(Safety::Safe, [Edit::AppendLine(undo.into())])
    .only_if(Condition::NotRestoredLater);
    if !block.emits_after(span) {
        draft.demote(Reliance::Purpose);
    }
    draft
}

/// Whether the block only sets the mode that it would be in anyway.
pub(super) fn restores(block: &Assembled<'_>) -> bool {
    let text = &block.text.text;
    matches!(block.listing.modes[..], [(first, _), (only, _)] if first == only && block.listing.steps.len() == 2)
        || text.contains(".option pop") && !text.contains(".option push")
}
