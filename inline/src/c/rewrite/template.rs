//! Changes to the template.

use std::ops::Range;

use memchr::memmem;

use super::Rewriter;
use super::conditionals::{Conditional, TEMPLATE};
use super::operands::Numbering;
use crate::c::lexer::{Cursor, Kind, Span, is_name_byte};
use crate::c::literal;

type Replacements = Vec<(Range<usize>, String)>;

impl Rewriter<'_> {
    fn replace_template(&mut self, range: &Range<usize>, text: &str) -> Option<()> {
        // What is inserted goes with the byte before it, which may be the last of its literal.
        let span = match range.start.checked_sub(1).filter(|_| range.is_empty()) {
            Some(before) => {
                let end = self.origin.template_span(&(before..range.start))?.end;
                Span { start: end, end }
            }
            None => self.origin.template_span(range)?,
        };
        let literal = self.statement.template.0.iter().find(|literal| span.end < literal.end)?;
        let is_raw = literal::raw_contents(literal.of(self.text)).is_some();
        self.patch.replace(span, &if is_raw { text.into() } else { escaped(text) })
    }

    /// Replaces the end of a word, such as a label, unless another configuration has that word too.
    pub(super) fn replace_word(&mut self, range: &Range<usize>, text: &str) -> Option<()> {
        let before = self.asm.template.text.as_bytes().get(..range.end)?;
        let word = before.rsplit(|&byte| !is_name_byte(byte)).next()?;
        let has_word = |literal: &Range<usize>| {
            memmem::find(&self.patch.source()[literal.clone()], word).is_some()
        };
        (!self.hidden_literals()?.iter().any(has_word)).then_some(())?;
        self.replace_template(range, text)
    }

    /// The template's literals in other configurations; `None` if those have more than literals.
    fn hidden_literals(&self) -> Option<Vec<Range<usize>>> {
        let literal = |it: &Conditional| (it.kind == Kind::String).then(|| it.bytes.clone());
        (!self.conditionals.is_irregular).then_some(())?;
        self.conditionals.hidden_in(TEMPLATE).map(literal).collect()
    }

    /// Makes the replacements that `find` gives for a text, in the template of every configuration.
    fn replace_all(&mut self, find: impl Fn(&str) -> Option<Replacements>) -> Option<()> {
        self.patch.holds_in_every_use([self.statement.template.span()])?;
        for (range, text) in find(&self.asm.template.text)? {
            self.replace_template(&range, &text)?;
        }
        for literal in self.hidden_literals()? {
            for (range, text) in find(self.patch.excerpt(literal.clone())?)? {
                self.patch.change(literal.start + range.start..literal.start + range.end, &text);
            }
        }
        Some(())
    }

    /// Makes the text of basic asm mean the same in extended asm.
    ///
    /// A `|` is special only between unescaped braces, and clang refuses `%|`.
    pub(super) fn escape_template(&mut self) -> Option<()> {
        let cpu = self.asm.settings.target.cpu();
        let (has_dialects, has_plain_braces) =
            (cpu.assembly.has_intel_syntax, cpu.c.has_plain_braces);
        self.replace_all(|text| {
            (has_dialects || has_plain_braces || !text.contains('{')).then_some(())?;
            let special = text.match_indices(|c| c == '%' || has_dialects && "{}".contains(c));
            Some(special.map(|(at, sign)| (at..at + 1, format!("%{sign}"))).collect())
        })
    }

    /// Gives each `%N` its new number: in every dialect of the template, and in comments.
    pub(super) fn renumber(&mut self, numbering: Numbering<'_>) -> Option<()> {
        self.replace_all(|text| renumberings(text, numbering))?;
        let extent = self.patch.extent(self.statement.span())?;
        let inside = self.patch.source_tokens(extent).filter(|(kind, _)| *kind == Kind::Comment);
        for comment in inside.map(|(_, bytes)| bytes).chain(self.closing_comment()) {
            let text = self.patch.excerpt(comment.clone()).unwrap_or_default();
            let new = renumbered(text, numbering);
            if new != text && !self.patch.is_changed(comment.start) {
                self.patch.change(comment, &new);
            }
        }
        Some(())
    }

    /// The comment after the statement's `;`.
    pub(super) fn closing_comment(&self) -> Option<Range<usize>> {
        let semicolon = Cursor::new(self.text, self.statement.close.end, false).span;
        self.patch.trailer(self.patch.find(semicolon)?.end).comment
    }

    pub(super) fn append_lines(&mut self, lines: &[String], is_extended: bool) -> Option<()> {
        // What the lines undo may be done in only some configurations.
        self.conditionals.is_fixed(TEMPLATE)?;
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
        if !is_plain || self.patch.find(quote).is_none() {
            return self.patch.insert_after(last, &format!(" \"{before}{added}\""));
        }
        match self.patch.line_break_before(last).filter(|_| literals.len() > 1) {
            Some(line_break) => {
                self.patch.replace(quote, &format!("{before}\"{line_break}\"{added}"))
            }
            None => self.patch.replace(quote, &(before + &added)),
        }
    }
}

/// The digits of each `%N` in `text`, and their value.
pub(super) fn operand_numbers(text: &str) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            at += text[at..].find('%')? + 1;
            let rest = &text.as_bytes()[at..];
            at += match rest {
                [b'c', b'c', ..] => 2,
                [sign, ..] => usize::from(sign.is_ascii_alphabetic() || *sign == b'%'),
                [] => 0,
            };
            let digits = at..at + text[at..].bytes().take_while(u8::is_ascii_digit).count();
            if let (Ok(number), false) = (text[digits.clone()].parse(), rest.starts_with(b"%")) {
                return Some((digits, number));
            }
        }
    })
}

fn renumberings(text: &str, numbering: Numbering<'_>) -> Option<Replacements> {
    let changed = operand_numbers(text).filter(|&(_, old)| numbering(old) != Some(old));
    changed.map(|(digits, old)| Some((digits, numbering(old)?.to_string()))).collect()
}

/// A comment with the new numbers.
pub(super) fn renumbered(comment: &str, numbering: Numbering<'_>) -> String {
    let mut text = comment.to_owned();
    for (digits, new) in renumberings(comment, numbering).into_iter().flatten().rev() {
        text.replace_range(digits, &new);
    }
    text
}

/// `text` as the inside of a string literal.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\t', r"\t")
}
