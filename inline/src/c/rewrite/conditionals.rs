//! The `#if`s within a statement. A change must leave their other branches right too.

use std::ops::Range;

use super::patch::Patch;
use crate::c::lexer::Kind;
use crate::c::statement::Statement;

/// The sections of a statement, by the number of colons before them.
pub(super) const TEMPLATE: usize = 0;
pub(super) const OUTPUTS: usize = 1;
pub(super) const INPUTS: usize = 2;
pub(super) const CLOBBERS: usize = 3;

#[derive(Default)]
pub(super) struct Conditionals {
    tokens: Vec<Conditional>,
    /// Where the last directive is.
    pub(super) last_directive: Option<usize>,
    /// Whether a condition names a reserved macro, and so may choose between CPUs.
    pub(super) tests_platform: bool,
    /// Whether the branches differ in their colons or parentheses, or another directive is there.
    pub(super) is_irregular: bool,
}

/// A token under an `#if`.
pub(super) struct Conditional {
    pub(super) kind: Kind,
    pub(super) bytes: Range<usize>,
    /// A colon counts for the section that it starts.
    pub(super) section: usize,
    /// Whether it is within the parentheses of an operand.
    pub(super) is_nested: bool,
    /// Whether it is not in the preprocessed text: it is in another branch, or names a macro.
    pub(super) is_hidden: bool,
}

/// How many parentheses are open, and how many colons have passed.
type Progress = (i32, usize);

impl Conditionals {
    pub(super) fn within(patch: &Patch<'_>, statement: &Statement) -> Self {
        let mut found = Self::default();
        let Some(extent) = patch.extent(statement.span()) else {
            return Self { is_irregular: true, ..found };
        };
        if patch.is_in_macro() || !patch.source()[extent.clone()].contains(&b'#') {
            return found;
        }
        let visible = patch.tokens(statement.span()).filter_map(|it| patch.find(it.first_byte()));
        let visible: Vec<_> = visible.map(|bytes| bytes.start).collect();
        // For each open `#if`: the progress before it, after its first branch, and if it has `#else`.
        let mut open: Vec<(Progress, Option<Progress>, bool)> = Vec::new();
        let mut progress: Progress = (0, TEMPLATE);
        let mut tokens = patch.source_tokens(extent).filter(|(kind, _)| *kind != Kind::Comment);
        while let Some((kind, bytes)) = tokens.next() {
            match kind {
                Kind::Newline => continue,
                Kind::Hash => {
                    let line = tokens.by_ref().take_while(|(kind, _)| *kind != Kind::Newline);
                    let words: Vec<_> = line.map(|(_, word)| &patch.source()[word]).collect();
                    found.last_directive = Some(bytes.start);
                    found.tests_platform |= words.iter().any(|word| word.starts_with(b"_"));
                    match (words.first().copied().unwrap_or_default(), open.last_mut()) {
                        ([b'i', b'f', ..], _) => open.push((progress, None, false)),
                        (name @ [b'e', b'l', ..], Some((before, after, has_else))) => {
                            found.is_irregular |= *after.get_or_insert(progress) != progress;
                            (progress, *has_else) = (*before, name == b"else");
                        }
                        (b"endif", Some(&mut (before, after, has_else))) => {
                            found.is_irregular |= after.is_some_and(|after| after != progress)
                                || !has_else && before != progress;
                            open.pop();
                        }
                        _ => found.is_irregular = true,
                    }
                    continue;
                }
                Kind::OpenParen => progress.0 += 1,
                Kind::CloseParen => progress.0 -= 1,
                Kind::Colon | Kind::Scope if progress.0 == 1 => progress.1 += bytes.len(),
                _ => {}
            }
            if !open.is_empty() {
                let (is_nested, section) = (progress.0 > 1, progress.1);
                let is_hidden = !visible.contains(&bytes.start);
                found.tokens.push(Conditional { kind, bytes, section, is_nested, is_hidden });
            }
        }
        found.is_irregular |= !open.is_empty();
        found
    }

    pub(super) fn in_section(&self, section: usize) -> impl Iterator<Item = &Conditional> {
        self.tokens.iter().filter(move |token| token.section == section)
    }

    pub(super) fn hidden_in(&self, section: usize) -> impl Iterator<Item = &Conditional> {
        self.in_section(section).filter(|token| token.is_hidden)
    }

    /// Whether the source at `offset` is under an `#if`.
    pub(super) fn has(&self, offset: usize) -> bool {
        self.tokens.iter().any(|token| token.bytes.contains(&offset))
    }

    /// Fails unless `section` is the same in every configuration.
    pub(super) fn is_fixed(&self, section: usize) -> Option<()> {
        (!self.is_irregular && self.in_section(section).next().is_none()).then_some(())
    }
}
