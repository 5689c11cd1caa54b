//! A label that collides once the block is inlined or duplicated.

use std::cmp::Ordering;
use std::ops::Range;

use asmlens_inline::block::{Edit, Kind, PieceKind, Place};
use asmlens_targets::mc::{Span, Symbol};

use crate::analysis::Items;
use crate::assemble::Assembled;
use crate::draft::{Draft, Site};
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
        let is_exported = block.listing.exported.contains(&symbol)
            || block.source_name(symbol).is_some_and(|name| items.get(&name).is_some());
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
        let edits = if is_exported { None } else { rename(block, symbol, span, number) };
        let message = format!(
            "the label `{}` is defined again in each copy of the block",
            block.typed_name(&name)
        );
        drafts.push(
            Draft { symbol: Some(name), ..Draft::new(Rule::NamedLabel, message) }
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

/// The edits that make the label `symbol`, defined at `span`, unique; `None` unless each
/// occurrence of its name is known to be a use of it, or known not to be.
fn rename(block: &Assembled<'_>, symbol: Symbol, span: Span, number: u32) -> Option<Vec<Edit>> {
    let (listing, text) = (&block.listing, &block.asm.template.text);
    let name = block.context().name(symbol).to_string();
    let typed_at = |span| match block.typed_at(span)? {
        Site::Own(Place::Template(range)) => Some(range),
        _ => None,
    };
    let spelling = |span| typed_at(span).filter(|range| text.get(range.clone()) == Some(&name));
    let definition = spelling(span)?;
    let references = listing.references.iter().chain(&listing.repeated_references);
    let references = references.filter(|&&(used, _)| used == symbol);
    let mut uses = references.map(|&(_, span)| spelling(span)).collect::<Option<Vec<_>>>()?;
    uses.push(definition.clone());
    uses.sort_by_key(|range| range.start);
    uses.dedup();

    // The assembler reports neither comments nor the arms of a conditional that it passes over.
    let is_all_read = !text.contains(".if") && !text.contains(".macro");
    let is_other_word = |word: &Range<usize>| {
        let mut statements = listing.statements.iter().filter_map(|&span| typed_at(span));
        statements.find(|statement| statement.contains(&word.start)).map_or(
            is_all_read,
            |statement| {
                let before = &text[statement.start..word.start];
                let is_quoted =
                    (before.matches('"').count() - before.matches("\\\"").count()) % 2 == 1;
                before.is_empty() || is_quoted
            },
        )
    };
    let is_use =
        |word: &Range<usize>| uses.binary_search_by_key(&word.start, |it| it.start).is_ok();
    let mut others = words(block, &name).filter(|word| !is_use(word)).enumerate();
    if !others.all(|(count, word)| count < MAX_LABELS && is_other_word(&word)) {
        return None;
    }

    // Without the underscore, `a1%=` in one copy could be `a%=` in another.
    let suffix = if name.ends_with(|c: char| c.is_ascii_digit()) { "_%=" } else { "%=" };
    let has_macros = text.contains(".macro");
    let edit = |range: Range<usize>| {
        let (range, text) = match range.start.cmp(&definition.start) {
            _ if block.asm.kind == Kind::Extended && !block.is_rust() => {
                (range.end..range.end, suffix.into())
            }
            // In a macro, the order of the text is not the order in which it is read.
            _ if has_macros => return None,
            Ordering::Less => (range, format!("{number}f")),
            Ordering::Equal => (range, number.to_string()),
            Ordering::Greater => (range, format!("{number}b")),
        };
        Some(Edit::ReplaceTemplate { range, text })
    };
    uses.iter().cloned().map(edit).collect()
}
