//! The words that may stand at the cursor in an assembly file.

use std::collections::BTreeMap;

use asmlens_project::Result;
use asmlens_targets::asmparser::Token;
use asmlens_targets::asmparser::syntax::{ItemKind, LexemeKind, SourceFile};
use asmlens_targets::index::NameKind;
use lsp_types::{
    CompletionItem, CompletionItemKind as Kind, CompletionList, TextDocumentPositionParams,
    TextEdit,
};

use crate::assembly::{Reading, word_at};
use crate::requests::Context;

/// The most words that are offered. The editor asks again when the user has typed more.
const MAX_ITEMS: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    /// The first word of a statement.
    Head,
    Operand,
}

pub(crate) fn complete(
    context: &mut Context<'_>,
    at: TextDocumentPositionParams,
) -> Result<Option<CompletionList>> {
    let Context { snapshot, document, monitor, .. } = context;
    if !document.is_assembly() {
        return Ok(None);
    }
    // Typing must not wait for a preprocessor.
    let file = snapshot
        .project(&document.path, monitor)
        .and_then(|it| it.assembly_as_typed(&document.path));
    let Ok(reading) = file.and_then(Reading::new) else { return Ok(None) };
    let (text, offset) = (&context.document.text, context.offset(&at));
    let assembler = reading.assembler_at(offset);
    let mut start = word_at(text.bytes(), offset).start;
    let Some(slot) = slot(&assembler.syntax(text.bytes()), start, offset) else { return Ok(None) };
    let typed = text.bytes()[start..offset].to_ascii_lowercase();

    let vocabulary = assembler.vocabulary();
    let (mut words, sigil) = (Vec::<(String, Kind, &str)>::new(), vocabulary.register_prefix);
    let has_sigil = !sigil.is_empty() && text.bytes()[..start].ends_with(sigil.as_bytes());
    if slot == Slot::Head {
        words.extend(vocabulary.mnemonics.into_iter().map(|it| (it, Kind::Keyword, "instruction")));
        words.extend(vocabulary.directives.into_iter().map(|it| (it, Kind::Keyword, "directive")));
    } else {
        words.extend(vocabulary.registers.into_iter().map(|it| (it, Kind::Variable, "register")));
    }
    for name in reading.index.names().filter(|_| !has_sigil) {
        let (kind, detail) = match (slot, name.kind) {
            (Slot::Head, NameKind::Macro) => (Kind::Method, "macro"),
            (Slot::Operand, NameKind::Constant) => (Kind::Constant, "constant"),
            (Slot::Operand, NameKind::Function) => (Kind::Function, "function"),
            (Slot::Operand, NameKind::Label | NameKind::Common) => (Kind::Reference, "label"),
            _ => continue,
        };
        words.push((name.text.clone(), kind, detail));
    }

    start -= if has_sigil { sigil.len() } else { 0 };
    words.retain(|(word, ..)| {
        word.as_bytes().get(..typed.len()).is_some_and(|it| it.eq_ignore_ascii_case(&typed))
    });
    // A macro comes later than the instruction that it hides.
    let words =
        BTreeMap::from_iter(words.into_iter().map(|(word, kind, detail)| (word, (kind, detail))));
    let is_incomplete = words.len() > MAX_ITEMS;
    let items = words.into_iter().take(MAX_ITEMS).map(|(word, (kind, detail))| {
        let label = if kind == Kind::Variable { format!("{sigil}{word}") } else { word.clone() };
        CompletionItem {
            text_edit: Some(TextEdit::new(text.range(start..offset), label.clone()).into()),
            filter_text: (label != word && !has_sigil).then_some(word),
            label,
            kind: Some(kind),
            detail: Some(detail.into()),
            ..CompletionItem::default()
        }
    });
    Ok(Some(CompletionList { is_incomplete, items: items.collect(), ..CompletionList::default() }))
}

/// What the word from `start` to the cursor is; `None` in a comment, a string or a `#` line.
fn slot(source: &SourceFile<'_>, start: usize, cursor: usize) -> Option<Slot> {
    let last = cursor.checked_sub(1).and_then(|it| source.lexeme_at(it));
    if last.is_some_and(|it| {
        matches!(
            it.kind,
            LexemeKind::Comment | LexemeKind::Token(Token::String | Token::UnterminatedString)
        )
    }) {
        return None;
    }
    let before = &source.items()[..source.items().partition_point(|it| it.range.start < start)];
    match before
        .iter()
        .map(|it| it.kind)
        .rfind(|it| !matches!(it, ItemKind::Blank | ItemKind::Comment))
    {
        None | Some(ItemKind::Separator | ItemKind::Label) => Some(Slot::Head),
        Some(ItemKind::Preprocessor) => None,
        Some(_) => Some(Slot::Operand),
    }
}
