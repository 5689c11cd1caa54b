//! A label that collides once the block is inlined or duplicated.

use std::cmp::Ordering;
use std::ops::Range;

use asmlens_inline::block::{Edit, PieceKind, Place};
use asmlens_targets::mc::{Span, Symbol};

use crate::analysis::Analysis;
use crate::draft::{Anchor, Draft, Reporter, Violation};
use crate::operands::UNIQUE_NUMBER;
use crate::{Documentation, Doubt, Safety, Severity};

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

const CONSEQUENCE: &str = "The build fails once the block is inlined, unrolled or cloned.";

struct NamedLabel {
    symbol: Symbol,
    span: Span,
    /// A numeric label that is free to take its place.
    number: u32,
    is_exported: bool,
}

impl Violation for NamedLabel {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let &Self { symbol, span, number, is_exported } = self;
        let name = block.typed_name(&block.context().name(symbol).to_string());
        // Nothing tells whether other code counts on a label that the block does not use.
        let is_used = block.listing.references.iter().any(|&(used, _)| used == symbol);
        let edits = if is_exported { None } else { rename(block, symbol, span, number) };
        Draft::new(
            [&name],
            format!("the label `{name}` is defined again in each copy of the block"),
        )
        .labels(block.labels_at(span, "a name for the whole file"))
        .consequence(CONSEQUENCE)
        .repair(match block.contract.has_unique_number {
            true => format!("call it `{name}%=`, or use a numeric label"),
            false => format!("use a numeric label, such as `{number}:`"),
        })
        .fix(if is_used { Safety::Safe } else { Safety::Unsafe }, edits.unwrap_or_default())
    }
}

struct LastingMacro<'a> {
    name: &'a str,
    span: Span,
}

impl Violation for LastingMacro<'_> {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let name = self.name;
        Draft::new([name], format!("the macro `{name}` is defined again in each copy of the block"))
            .labels(block.labels_at(self.span, "never removed"))
            .consequence(CONSEQUENCE)
            .repair(format!("end the block with `.purgem {name}`"))
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    if !block.is_inline() {
        return;
    }
    let context = block.context();
    let labels = block.code.labels().map(|(id, symbol)| (symbol, block.code[id].span));
    let labels = labels
        .filter(|&(symbol, span)| !context.is_numeric_label(symbol) && !is_unique(block, span));
    let labels = labels
        .take(MAX_LABELS)
        .filter(|&(symbol, _)| !is_guarded(block, &context.name(symbol).to_string()));
    let numbers = (2..).filter(|number: &u32| {
        // Intel syntax would read `10b` as binary.
        number.to_string().contains(|digit| digit > '1')
            && words(block, &format!("{number}")).next().is_none()
    });
    for ((symbol, span), number) in labels.zip(numbers) {
        let is_exported = block.listing.exported.contains(&symbol)
            || block.source_name(symbol).is_some_and(|name| block.items.get(&name).is_some());
        let is_computed =
            block.template_range(span).is_some_and(|it| block.operands_in(&it).next().is_some());
        report
            .add(NamedLabel { symbol, span, number, is_exported })
            .doubt(Doubt::SharedLabel.when(is_exported || is_computed))
            .doubt(Doubt::SingleCopy.when(block.asm.function.never_inlined));
    }
    for (name, span) in
        block.listing.macros.iter().filter(|_| !block.asm.template.text.contains(".ifn"))
    {
        report.add(LastingMacro { name, span: *span }).doubt(Some(Doubt::SingleCopy));
    }
}

/// Whether the label at `span` is named anew in each copy, by `%=` or a macro's `\@`.
fn is_unique(block: &Analysis<'_>, span: Span) -> bool {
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
fn is_guarded(block: &Analysis<'_>, name: &str) -> bool {
    let mut tests = block.text.text.split(".if").skip(1);
    tests.any(|test| {
        let mut words = test.split([' ', '\t', '\n', ';']).filter(|word| !word.is_empty());
        matches!(words.next(), Some("ndef" | "notdef" | "def"))
            && words.next().is_some_and(|it| name.contains(it))
    })
}

/// Where `word` stands by itself in the template.
fn words<'a>(block: &'a Analysis<'_>, word: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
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
fn rename(block: &Analysis<'_>, symbol: Symbol, span: Span, number: u32) -> Option<Vec<Edit>> {
    let (listing, text) = (&block.listing, &block.asm.template.text);
    let name = block.context().name(symbol).to_string();
    let typed_at = |span| match block.typed_at(span)? {
        Anchor::Own(Place::Template(range)) => Some(range),
        _ => None,
    };
    let spelling = |span| typed_at(span).filter(|range| text.get(range.clone()) == Some(&name));
    let definition = spelling(span)?;
    let references = listing.references.iter().filter(|&&(used, _)| used == symbol);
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
            _ if block.contract.has_unique_number => (range.end..range.end, suffix.into()),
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
