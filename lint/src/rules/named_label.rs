//! A label that collides once the block is inlined or duplicated.

use std::ops::Range;

use asmlens_inline::block::{Edit, Kind, PieceKind};
use asmlens_targets::mc::{Span, Symbol};

use crate::analysis::Items;
use crate::assemble::Assembled;
use crate::draft::Draft;
use crate::operands::UNIQUE_NUMBER;
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "named-label",
    severity: Severity::Warning,
    summary: "A label that collides once the block is inlined or duplicated",
    explanation: "Inlining, unrolling and cloning copy a block, and the assembler refuses a label that is defined
twice. Use a numeric label such as `2:`, or in C end the name with `%=`. A label that the block also
makes global, or that stands in a function that is never inlined, gets a note.",
    language: "c",
    bad: r#"static inline unsigned magnitude(int x) {
    __asm__("testl %0, %0; jns done; negl %0; done:" : "+r"(x));
    return x;
}"#,
    good: r#"static inline unsigned magnitude(int x) {
    __asm__("testl %0, %0; jns done%=; negl %0; done%=:" : "+r"(x));
    return x;
}"#,
};

/// The most labels of one block that are reported.
const MAX_LABELS: usize = 32;

pub(super) fn check(block: &Assembled<'_>, items: &Items<'_>, drafts: &mut Vec<Draft>) {
    if !block.is_inline() {
        return;
    }
    let context = block.context();
    let mut labels: Vec<(usize, Symbol)> =
        block.listing.labels.iter().map(|(&it, &at)| (at, it)).collect();
    labels.retain(|&(at, symbol)| {
        !context.is_numeric_label(symbol) && !is_unique(block, block.step(at).span)
    });
    labels.sort_unstable();
    let mut numbers = (2..).filter(|number: &u32| {
        // Intel syntax would read `10b` as binary.
        number.to_string().contains(|digit| digit > '1')
            && words(block, &format!("{number}")).next().is_none()
    });
    for &(at, symbol) in labels.iter().take(MAX_LABELS) {
        let (name, span) = (context.name(symbol).to_string(), block.step(at).span);
        if is_guarded(block, &name) {
            continue;
        }
        let is_exported = block.listing.exported.contains(&symbol) || items.get(&name).is_some();
        let is_computed =
            block.template_range(span).is_some_and(|it| block.operands_in(&it).next().is_some());
        let number = numbers.next().unwrap_or(2);
        let repair = match block.asm.kind == Kind::Extended && !block.is_rust() {
            true => format!("call it `{name}%=`, or use a numeric label"),
            false => format!("use a numeric label, such as `{number}:`"),
        };
        // Nothing tells whether another block counts on a label that this one does not use.
        let is_used = block.listing.references.iter().any(|&(used, _)| used == symbol);
        let safety = if is_used { Safety::Safe } else { Safety::Unsafe };
        let edits = if is_exported { None } else { rename(block, &name, span, number) };
        let message = format!(
            "the label `{}` is defined again in each copy of the block",
            block.typed_name(&name)
        );
        drafts.push(
            Draft::new(Rule::NamedLabel, message)
                .labels(block.labels_at(span, "a name for the whole file"))
                .consequence("The build fails once the block is inlined, unrolled or cloned.")
                .repair(repair)
                .fix(safety, edits.unwrap_or_default())
                .note_if(is_exported || is_computed || block.asm.function.never_inlined),
        );
    }
    for (name, span) in
        block.listing.macros.iter().filter(|_| !block.asm.template.text.contains(".ifn"))
    {
        drafts.push(
            Draft::new(
                Rule::NamedLabel,
                format!("the macro `{name}` is defined again in each copy of the block"),
            )
            .labels(block.labels_at(*span, "never removed"))
            .consequence("The build fails once the block is inlined, unrolled or cloned.")
            .repair(format!("end the block with `.purgem {name}`"))
            .note_if(true),
        );
    }
}

/// Whether the label at `span` is named anew in each copy, by `%=` or a macro's `\@`.
fn is_unique(block: &Assembled<'_>, span: Span) -> bool {
    let sources = block.context().sources();
    let typed =
        sources.locate(span).and_then(|it| sources.file_text(it.file).get(it.range.start..));
    let typed = typed.and_then(|text| text.split(|&byte| byte == b':').next()).unwrap_or_default();
    let has =
        |text: &[u8], part: &str| text.windows(part.len()).any(|window| window == part.as_bytes());
    let name = sources.text(span);
    let is_counted =
        sources.expansions(span).next().is_some() && name.iter().any(u8::is_ascii_digit);
    has(name, UNIQUE_NUMBER)
        || has(typed, "\\@")
        || is_counted && !has(typed, &String::from_utf8_lossy(name))
}

/// Whether an `.ifndef` keeps a second copy from defining it.
fn is_guarded(block: &Assembled<'_>, name: &str) -> bool {
    let mut tests = block.text.text.split(".if").skip(1);
    tests.any(|test| {
        let mut words = test.split([' ', '\t', '\n', ';']).filter(|word| !word.is_empty());
        matches!(words.next(), Some("ndef" | "notdef" | "def"))
            && words.next().is_some_and(|it| name.contains(it))
    })
}

/// Where `word` stands by itself in the template.
fn words<'a>(block: &'a Assembled<'_>, word: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let template = &block.asm.template;
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.');
    let ranges = template.text.match_indices(word).map(|(start, _)| start..start + word.len());
    ranges.filter(move |range| {
        let piece = template.pieces.partition_point(|piece| piece.range.end <= range.start);
        template
            .pieces
            .get(piece)
            .is_some_and(|it| it.kind == PieceKind::Text && it.range.start <= range.start)
            && !template.text[..range.start].ends_with(is_in_word)
            && !template.text[range.end..].starts_with(is_in_word)
    })
}

/// The edits that make the label `name`, defined at `span`, unique.
fn rename(block: &Assembled<'_>, name: &str, span: Span, number: u32) -> Option<Vec<Edit>> {
    let definition = block.template_range(span)?;
    let uses: Vec<Range<usize>> = words(block, name).collect();
    // A label such as `loop` may also be a mnemonic.
    let is_mnemonic =
        block.listing.instructions().any(|(_, step)| step.mnemonic.eq_ignore_ascii_case(name));
    if is_mnemonic || !uses.iter().any(|range| range.start == definition.start) {
        return None;
    }
    let edit = |range: Range<usize>| match range.start.cmp(&definition.start) {
        _ if block.asm.kind == Kind::Extended && !block.is_rust() => {
            Edit::ReplaceTemplate { range: range.end..range.end, text: "%=".into() }
        }
        std::cmp::Ordering::Less => Edit::ReplaceTemplate { range, text: format!("{number}f") },
        std::cmp::Ordering::Equal => Edit::ReplaceTemplate { range, text: number.to_string() },
        std::cmp::Ordering::Greater => Edit::ReplaceTemplate { range, text: format!("{number}b") },
    };
    Some(uses.into_iter().map(edit).collect())
}
