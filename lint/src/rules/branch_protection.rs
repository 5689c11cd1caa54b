//! A landing pad or its note is missing, or pointer authentication is unpaired.

use asmlens_flow::{NodeId, NodeKind};
use asmlens_targets::convention::{LandingPads, Role};
use asmlens_targets::effects::{Destination, Flow};
use asmlens_targets::mc::{ObjectFormat, Span, SymbolType, Visibility};
use rustc_hash::FxHashSet;

use crate::draft::{Anchor, Draft, Insertion};
use crate::function::{Container, Reporter, Subject, Text, Violation};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "branch-protection",
    severity: Severity::Warning,
    summary: "A landing pad or its note is missing, or pointer authentication is unpaired",
    explanation: "Under x86's CET and Arm's BTI, an indirect call that lands on anything but a landing pad faults, and a
call through the PLT is indirect. The linker turns the protection off for the whole program if one
object has no `.note.gnu.property` that claims it. So the rule applies to a file that has the note,
and to a build with `-fcf-protection` or `-mbranch-protection`. A hidden function whose address the
file does not take gets a note. In any build, a return address that is signed must be authenticated
before the function returns, and the other way round.",
    language: "asm",
    bad: r#"    .globl f
    .type f, @function
f:  ret
    .section .note.gnu.property, "a"
    .long 4, 16, 5, 0x554e47, 0xc0000002, 4, 3, 0
    .section .note.GNU-stack, "", @progbits"#,
    good: r#"    .globl f
    .type f, @function
f:  endbr64
    ret
    .section .note.gnu.property, "a"
    .long 4, 16, 5, 0x554e47, 0xc0000002, 4, 3, 0
    .section .note.GNU-stack, "", @progbits"#,
};

struct NoLandingPad {
    first: NodeId,
    pads: LandingPads,
}

impl Violation for NoLandingPad {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let LandingPads { feature, instruction, .. } = self.pads;
        Draft::new(
            [&function.name],
            format!("{function} does not start with a landing pad, which {feature} requires"),
        )
        .label(text.start_of(function), "starts here")
        .consequence("A call through a pointer or the PLT faults where the protection is on.")
        .repair(format!("start it with `{instruction}`"))
        .insert(Safety::Safe, Insertion::After(text.code[self.first].span, instruction.into()))
    }
}

enum Unpaired {
    StillSigned { signed_at: NodeId, exit: NodeId },
    NotSigned(NodeId),
}

impl Violation for Unpaired {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let draft = match *self {
            Self::StillSigned { signed_at, exit } => Draft::new(
                ["signed"],
                format!("{function} may return to an address that is still signed"),
            )
            .label(text.at(exit), "leaves without authenticating it")
            .label(text.at(signed_at), "signed here"),
            Self::NotSigned(node) => Draft::new(
                ["unsigned"],
                format!("{function} authenticates a return address that may not be signed"),
            )
            .label(text.at(node), "authenticated here"),
        };
        draft
            .consequence("The return faults on a CPU with pointer authentication.")
            .repair("sign and authenticate the return address on the same paths")
    }
}

pub(super) fn check_functions(text: &Text<'_>, report: &mut Reporter<'_>) {
    for (function, _) in text.bound().filter(|_| !text.is_compiled()) {
        let signed = function.facts.exits.iter().find_map(|it| {
            Some(Unpaired::StillSigned { signed_at: it.modes.signed?, exit: it.node })
        });
        let unsigned =
            function.facts.unsigned_authentications.first().map(|&it| Unpaired::NotSigned(it));
        signed.into_iter().chain(unsigned).for_each(|it| _ = report.add(function, it));
    }
    let Some(pads) = text
        .rules
        .landing_pads
        .filter(|_| text.machine.target().format() == ObjectFormat::Elf && !text.is_compiled())
    else {
        return;
    };
    let outline = text.code.outline();
    // The property's type, its size and its bits. Bits that are not a plain number may be any.
    let bits = outline
        .property_note
        .windows(3)
        .find(|it| it[0].is_some_and(|it| it as u32 == pads.property))
        .map(|it| it[2]);
    let is_claimed = bits.flatten().is_some_and(|it| it & 1 != 0);
    if !is_claimed && !text.settings.code_generation.landing_pads {
        return;
    }
    let taken: FxHashSet<_> = text.code.address_taken().iter().collect();
    let is_pointed_to = |function: &Subject<'_>| {
        function.function.symbol.is_some_and(|it| {
            taken.contains(&it) && outline.symbol(it).kind == SymbolType::Function
        })
    };
    for function in text.functions.iter().filter(|it| it.convention.is_some() || is_pointed_to(it))
    {
        let (Some(symbol), entry) = (function.function.symbol, function.function.entry) else {
            continue;
        };
        let Some(first) = text
            .code
            .following(entry)
            .find(|&it| text.code[it].is_instruction() || text.code[it].is_data())
        else {
            continue;
        };
        if !text.code[first].is_data()
            && !matches!(
                outline.roles.get(&first),
                Some(Role::LandingPad | Role::Signs | Role::Unknown)
            )
        {
            // After the directives that open its frame, and ahead of the labels of its loops.
            let is_opening =
                |&it: &NodeId| it == entry || matches!(text.code[it].kind, NodeKind::Cfi(_));
            let first = text.code.following(entry).take_while(is_opening).last().unwrap_or(entry);
            let is_hidden = matches!(
                outline.symbol(symbol).visibility,
                Visibility::Hidden | Visibility::Internal
            );
            report
                .add(function, NoLandingPad { first, pads })
                .doubt(Doubt::CalledDirectly.when(is_hidden && !taken.contains(&symbol)));
        }
    }
    if matches!(text.container, Container::File) && !is_claimed && bits != Some(None) {
        report.add_draft(missing_note(text, pads, bits.is_none()));
    }
}

fn missing_note(text: &Text<'_>, pads: LandingPads, can_add: bool) -> Draft {
    let draft = Draft::new(
        ["note"],
        format!("the build asks for {}, but the file has no note that claims it", pads.feature),
    )
    .label(Anchor::Span(Span::NONE), "")
    .consequence("The linker turns the protection off for the whole program.")
    .repair("give every function a landing pad, and add a `.note.gnu.property` section");
    // A computed jump needs pads of its own, which nothing here has checked.
    let is_computed =
        |flow| matches!(flow, Flow::Jump(Destination::Indirect(_) | Destination::Unknown));
    if !can_add || text.code.instructions().any(|it| is_computed(it.1.effects.flow)) {
        return draft;
    }
    let (alignment, size, padding) = if text.word() == 64 { (3, 16, ", 0") } else { (2, 12, "") };
    let note = format!(
        ".section .note.gnu.property, \"a\"\n.p2align {alignment}\n.long 4, {size}, 5\n.asciz \"GNU\"\n.long {:#x}, 4, 3{padding}",
        pads.property
    );
    draft.insert(Safety::Unsafe, Insertion::AtEnd(note))
}
