//! The comments, line breaks and indentation of the source, and adding to lists without
//! disturbing them.

use std::ops::Range;

use memchr::{memchr, memrchr};

use super::patch::Patch;
use crate::c::lexer::{Kind, Span, raw_tokens};

/// What follows an entry of a list on its line.
pub(super) struct Trailer {
    pub(super) comma: Option<Range<usize>>,
    /// The comments that are about the entry.
    pub(super) comment: Option<Range<usize>>,
    /// After the comma and the comments.
    pub(super) end: usize,
    pub(super) ends_line: bool,
}

/// An entry to add to a list.
#[derive(Default)]
pub(super) struct ListItem {
    /// The comments that go before it.
    pub(super) heading: Vec<String>,
    pub(super) code: String,
    /// The comment that goes after it, and the column at which that starts.
    pub(super) comment: Option<(String, usize)>,
}

impl<'a> Patch<'a> {
    /// The tokens and comments in these bytes of the source.
    pub(super) fn source_tokens(
        &self,
        bytes: Range<usize>,
    ) -> impl Iterator<Item = (Kind, Range<usize>)> + use<'a> {
        let source = self.source();
        let tokens = raw_tokens(source, bytes.start).map(move |(kind, span)| {
            let return_length = kind == Kind::Comment && span.of(source).ends_with(b"\r");
            (kind, span.start as usize..span.end as usize - usize::from(return_length))
        });
        tokens.take_while(move |(_, token)| token.start < bytes.end)
    }

    /// The blanks and line continuations that end at `end`.
    pub(super) fn blanks_before(&self, end: usize) -> Range<usize> {
        let before = self.source()[..end].iter().rev();
        end - before.take_while(|&&byte| byte.is_ascii_whitespace() || byte == b'\\').count()..end
    }

    pub(super) fn line_start(&self, offset: usize) -> usize {
        memrchr(b'\n', &self.source()[..offset]).map_or(0, |newline| newline + 1)
    }

    pub(super) fn column(&self, offset: usize) -> usize {
        offset - self.line_start(offset)
    }

    /// A line end, and the blanks that lead to the column of `offset`.
    pub(super) fn line_break_to(&self, offset: usize) -> String {
        let (source, start) = (self.source(), self.line_start(offset));
        let newline = start.checked_sub(1).or_else(|| memchr(b'\n', source)).unwrap_or(0);
        let line_end = if source[..newline].ends_with(b"\r") { "\r\n" } else { "\n" };
        let blank = |&byte: &u8| if byte == b'\t' { '\t' } else { ' ' };
        let indentation: String = source[start..offset].iter().map(blank).collect();
        [if self.is_in_macro() { " \\" } else { "" }, line_end, &indentation].concat()
    }

    /// If only blanks precede `offset` on its line: the line end and those blanks.
    pub(super) fn line_break_at(&self, offset: usize) -> Option<String> {
        self.source()[self.blanks_before(offset)]
            .contains(&b'\n')
            .then(|| self.line_break_to(offset))
    }

    /// The same for the token at the start of `span`.
    pub(super) fn line_break_before(&self, span: Span) -> Option<String> {
        self.line_break_at(self.find(span.first_byte())?.start)
    }

    /// What follows the entry that ends at `end`.
    pub(super) fn trailer(&self, end: usize) -> Trailer {
        let mut trailer = Trailer { comma: None, comment: None, end, ends_line: true };
        // In the middle of a line, a comment after the comma is about the next entry.
        let mut up_to_comma = None;
        for (kind, token) in self.source_tokens(end..usize::MAX) {
            match kind {
                _ if self.source()[trailer.end..token.start].contains(&b'\n') => break,
                Kind::Newline => break,
                Kind::Comment => {
                    let start = trailer.comment.map_or(token.start, |comment| comment.start);
                    trailer.comment = Some(start..token.end);
                }
                Kind::Comma if trailer.comma.is_none() => {
                    trailer.comma = Some(token.clone());
                    up_to_comma = Some((trailer.comment.clone(), token.end));
                }
                _ => {
                    let (comment, end) = up_to_comma.unwrap_or((trailer.comment, trailer.end));
                    return Trailer { comment, end, ends_line: false, comma: trailer.comma };
                }
            }
            trailer.end = token.end;
        }
        trailer
    }

    /// Adds entries to a list whose last entry is `last`.
    pub(super) fn extend_list(&mut self, last: Span, entries: &[ListItem]) -> Option<()> {
        let end = self.end_of(last)?;
        let start = self.extent(last).map_or(end, |extent| extent.start);
        let trailer = self.trailer(end);
        let leads_line = self.source()[self.line_start(start)..start]
            .iter()
            .all(|byte| byte.is_ascii_whitespace() || *byte == b':');
        let line_break = (trailer.ends_line && (leads_line || trailer.comment.is_some())
            || entries.iter().any(ListItem::has_line_comment))
        .then(|| self.line_break_to(start));
        if line_break.is_some() {
            // Taking the place of a blank, the comma leaves a comment in its column.
            let has_room = trailer.comment.is_some() && self.source()[end..].starts_with(b"  ");
            self.change(end..end + usize::from(has_room), ",");
        } else {
            self.insert(trailer.end, ",");
        }
        let gap = line_break.as_deref().unwrap_or(" ");
        self.insert(
            trailer.end,
            &spell(entries, [gap, gap], self.column(start), trailer.ends_line),
        );
        Some(())
    }

    /// Adds entries to the empty list that `colon` starts.
    pub(super) fn start_list(&mut self, colon: Span, entries: &[ListItem]) -> Option<()> {
        let at = self.end_of(colon)?;
        let has_comments = entries.iter().any(|it| it.comment.is_some() || it.has_line_comment());
        let gap = if has_comments { self.line_break_to(at) + " " } else { " ".into() };
        let trailer = self.trailer(at);
        let ends_line = trailer.ends_line && trailer.comment.is_none();
        let list = spell(entries, [" ", &gap], self.column(at) + 1, ends_line);
        let pad =
            if self.source().get(at) == Some(&b':') && !list.ends_with(' ') { " " } else { "" };
        self.insert(at, &(list + pad));
        Some(())
    }

    /// Indents the lines that start within `bytes`, new ones too, but no directive.
    pub(super) fn indent(&mut self, bytes: Range<usize>, step: &str) {
        for (_, text) in &mut self.changes {
            *text = text.replace('\n', &format!("\n{step}"));
        }
        let mut previous_end = bytes.start;
        for (kind, token) in self.source_tokens(bytes).filter(|(kind, _)| *kind != Kind::Newline) {
            let gap = std::mem::replace(&mut previous_end, token.end)..token.start;
            let newline = memrchr(b'\n', &self.source()[gap.clone()]).map(|at| gap.start + at);
            if let Some(at) = newline.filter(|&at| kind != Kind::Hash && !self.is_changed(at)) {
                self.changes.insert(0, (at + 1..at + 1, step.into()));
            }
        }
    }
}

impl ListItem {
    fn has_line_comment(&self) -> bool {
        let mut comments = self.heading.iter().chain(self.comment.iter().map(|(text, _)| text));
        comments.any(|comment| comment.contains("//"))
    }
}

/// Entries with commas between them. `gaps` go before the first and before the others, and lead to
/// `column`. Unless the line ends next, a last `//` comment is followed by a gap too.
fn spell(entries: &[ListItem], gaps: [&str; 2], column: usize, ends_line: bool) -> String {
    let mut list = String::new();
    for (index, ListItem { heading, code, comment }) in entries.iter().enumerate() {
        let comma = if index + 1 < entries.len() { "," } else { "" };
        list += gaps[index.min(1)];
        list.extend(heading.iter().flat_map(|comment| [comment, gaps[1]]));
        match comment {
            Some((comment, at)) if gaps[1].contains('\n') => {
                let width = at.saturating_sub(column + 1);
                list += &format!("{:width$} {comment}", format!("{code}{comma}"));
            }
            Some((comment, _)) => list += &format!("{code} {comment}{comma}"),
            None => list.extend([code, comma]),
        }
    }
    let last_comment = entries.last().and_then(|entry| entry.comment.as_ref());
    if !ends_line && last_comment.is_some_and(|(comment, _)| comment.contains("//")) {
        list += gaps[1];
    }
    list
}
