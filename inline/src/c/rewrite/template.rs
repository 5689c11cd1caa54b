//! Changes to the template.

use std::ops::Range;

use super::Rewriter;
use crate::c::lexer::Span;
use crate::c::literal;

impl Rewriter<'_> {
    pub(super) fn replace_template(&mut self, range: &Range<usize>, text: &str) -> Option<()> {
        // What is inserted goes with the byte before it, which may be the last of its literal.
        let span = match range.start.checked_sub(1).filter(|_| range.is_empty()) {
            Some(before) => {
                let end = self.written.template_span(&(before..range.start))?.end;
                Span { start: end, end }
            }
            None => self.written.template_span(range)?,
        };
        let literal = self.statement.template.0.iter().find(|literal| span.end < literal.end)?;
        let is_raw = literal::raw_contents(literal.of(self.text)).is_some();
        self.draft.replace(span, &if is_raw { text.into() } else { escaped(text) })
    }

    /// Makes the text of basic asm mean the same in extended asm.
    pub(super) fn escape_template(&mut self) -> Option<()> {
        self.draft.holds_in_every_use([self.statement.template.span()])?;
        self.draft.is_all_in_view()?;
        let has_dialects = self.asm.settings.target.cpu().assembly.has_intel_syntax;
        let special = |c| c == '%' || has_dialects && matches!(c, '{' | '|' | '}');
        for (at, character) in self.asm.template.text.match_indices(special) {
            self.replace_template(&(at..at + 1), &format!("%{character}"))?;
        }
        Some(())
    }

    /// Gives each `%N` the number that `renumbered` has for it, in every dialect.
    pub(super) fn renumber(&mut self, renumbered: impl Fn(usize) -> Option<usize>) -> Option<()> {
        self.draft.holds_in_every_use([self.statement.template.span()])?;
        self.draft.is_all_in_view()?;
        let text = self.asm.template.text.as_str();
        let mut at = 0;
        while let Some(percent) = text[at..].find('%') {
            at += percent + 1;
            let rest = &text.as_bytes()[at..];
            at += match rest {
                [b'%', ..] => {
                    at += 1;
                    continue;
                }
                [b'c', b'c', ..] => 2,
                [letter, ..] => usize::from(letter.is_ascii_alphabetic()),
                [] => 0,
            };
            let digits = at..at + text[at..].bytes().take_while(u8::is_ascii_digit).count();
            if let Ok(old) = text[digits.clone()].parse()
                && renumbered(old)? != old
            {
                self.replace_template(&digits, &renumbered(old)?.to_string())?;
            }
        }
        Some(())
    }

    pub(super) fn append_lines(&mut self, lines: &[String], is_extended: bool) -> Option<()> {
        let mut added = lines.join("\n\t");
        if is_extended {
            added = added.replace('%', "%%");
        }
        let old = self.asm.template.text.as_str();
        let ending = &old[old.trim_end_matches(['\n', '\t', ' ']).len()..];
        let (before, after) = if ending.contains('\n') { ("", ending) } else { ("\n\t", "") };
        let (before, added) = (escaped(before), escaped(&(added + after)));

        let literals = &self.statement.template.0;
        let last = *literals.last()?;
        let is_plain = literal::raw_contents(last.of(self.text)).is_none();
        let quote = Span { start: last.end - 1, end: last.end - 1 };
        if !is_plain || self.draft.find(quote).is_none() {
            return self.draft.insert_after(last, &format!(" \"{before}{added}\""));
        }
        match self.draft.line_break_before(last).filter(|_| literals.len() > 1) {
            Some(line_break) => {
                self.draft.replace(quote, &format!("{before}\"{line_break}\"{added}"))
            }
            None => self.draft.replace(quote, &(before + &added)),
        }
    }
}

/// `text` as the inside of a string literal.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\t', r"\t")
}
