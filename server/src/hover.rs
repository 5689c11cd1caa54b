//! What is shown for the text under the cursor.

mod assembly;
mod inline;

use std::ops::Range;

use asmlens_lint::InstructionDescription;
use asmlens_project::Result;
use lsp_types::{Hover, MarkupContent, MarkupKind, TextDocumentPositionParams};

use crate::requests::Context;

/// The most cards for one place: a line of a macro means something else at each use.
const MAX_CARDS: usize = 4;

/// The most lines of code on a card, and the most bytes of a line or a row.
const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 1_000;

/// Some code, and facts about it.
#[derive(PartialEq)]
struct Card {
    code: String,
    /// A row without a value is left out.
    rows: Vec<(&'static str, String)>,
}

/// Cards, each with the bytes that it is about.
type Cards = Vec<(Range<usize>, Card)>;

pub(crate) fn hover(
    context: &mut Context<'_>,
    at: TextDocumentPositionParams,
) -> Result<Option<Hover>> {
    let offset = context.offset(&at);
    let find = if context.document.is_assembly() { assembly::cards } else { inline::cards };
    // The diagnostics say why a file cannot be read. A mouse that passes over it need not.
    let found = find(context, offset).unwrap_or_default();
    let mut cards = Vec::new();
    for (_, card) in &found {
        if cards.len() < MAX_CARDS && !cards.contains(&card) {
            cards.push(card);
        }
    }
    let (kind, separator, render): (_, _, fn(&Card) -> _) =
        match context.snapshot.client.shows_markdown {
            true => (MarkupKind::Markdown, "\n---\n", Card::markdown),
            false => (MarkupKind::PlainText, "\n", Card::plain),
        };
    let value = Vec::from_iter(cards.into_iter().map(render)).join(separator);
    Ok(found.first().map(|(bytes, _)| Hover {
        contents: MarkupContent { kind, value }.into(),
        range: Some(context.document.text.range(bytes.clone())),
    }))
}

impl Card {
    fn of_instruction(it: &InstructionDescription) -> Self {
        let list =
            |names: &[String]| if names.is_empty() { "nothing".into() } else { names.join(", ") };
        let rows = [
            ("Reads", list(&it.reads)),
            ("Writes", list(&it.writes)),
            ("Also", it.remarks.join(", ")),
        ];
        Self { code: it.text.trim().into(), rows: rows.into() }
    }

    fn code(&self) -> String {
        let mut lines = self.code.lines();
        let shown: String = lines.by_ref().take(MAX_LINES).map(|it| cut(it) + "\n").collect();
        match lines.count() {
            0 => shown,
            rest => format!("{shown}/* and {rest} more */\n"),
        }
    }

    fn rows(&self) -> impl Iterator<Item = (&str, String)> {
        self.rows.iter().filter(|it| !it.1.is_empty()).map(|(name, value)| (*name, cut(value)))
    }

    fn plain(&self) -> String {
        self.rows().fold(self.code(), |text, (name, value)| format!("{text}{name}: {value}\n"))
    }

    /// The user's text stays inside code, where nothing is markup.
    fn markdown(&self) -> String {
        let fence = |text: &str, least| {
            "`".repeat(text.split(|it| it != '`').map(|run| run.len() + 1).fold(least, usize::max))
        };
        let (code, block) = (self.code(), fence(&self.code, 3));
        self.rows().fold(format!("{block}asm\n{code}{block}\n"), |text, (name, value)| {
            let (span, value) = (fence(&value, 1), value.replace(char::is_control, " "));
            let gap = if span.len() > 1 { " " } else { "" };
            format!("{text}- {name}: {span}{gap}{value}{gap}{span}\n")
        })
    }
}

fn cut(line: &str) -> String {
    let shown = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
    format!("{shown}{}", if shown.len() < line.len() { "…" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_escapes_into_markup() {
        let card = Card { code: "```\n[a](b)".into(), rows: vec![("Calls", "`\n![c](d)".into())] };
        assert_eq!(card.markdown(), "````asm\n```\n[a](b)\n````\n- Calls: `` ` ![c](d) ``\n");
    }
}
