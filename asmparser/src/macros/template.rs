//! A body with holes for its arguments.

use std::ops::Range;
use std::sync::Arc;

use asmlens_mc::{Cause, Flavor, Pattern, Span, Text};

use super::{MAX_PARAMETERS, MacroArgument};
use crate::Result;
use crate::bytes::{is_blank, name_length};
use crate::state::State;

/// What keeping one expansion costs beyond its text, against the limit on expanded text.
const EXPANSION_COST: usize = 96;
/// The same for each hole, and for each filling.
const PART_COST: usize = 24;

/// Keeps the search for the end of `\(text)` from making a body take quadratic time.
const MAX_LITERAL: usize = 256;

/// Which spellings make a hole, beside `\name`.
#[derive(Clone, Copy)]
pub(super) struct ParameterSyntax {
    /// `&name`, and `'` after a name.
    pub(super) is_gnu: bool,
    /// A name alone.
    pub(super) alternate: bool,
    /// Apple's `$0`.
    pub(super) by_position: bool,
    /// `LOCAL`, if `alternate` too.
    pub(super) is_macro: bool,
}

impl ParameterSyntax {
    pub(super) fn of(state: &State) -> Self {
        let is_gnu = state.context.flavor() == Flavor::Gnu;
        Self { is_gnu, alternate: state.macros.alternate, by_position: false, is_macro: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Substitution {
    MacroArgument(usize),
    Local(usize),
    /// `\@`
    AllCalls,
    /// `\+`
    OwnCalls,
    /// `$n`
    ArgumentCount,
    /// `\()`, and the parts of other spellings that are dropped.
    Nothing,
}

pub(super) struct Template {
    pattern: Arc<Pattern>,
    /// What each of the pattern's fillings is.
    fillings: Vec<Substitution>,
    locals: usize,
}

/// Finds the holes in a body.
struct Scanner<'a> {
    text: &'a [u8],
    parameters: &'a [&'a [u8]],
    locals: Vec<&'a [u8]>,
    syntax: ParameterSyntax,
    /// Where the last name that is no parameter ended.
    word_end: Option<usize>,
}

impl<'a> Scanner<'a> {
    /// The length of what starts at `offset`, and what fills it if it is a hole.
    fn next(&mut self, offset: usize) -> (usize, Option<Substitution>) {
        let ParameterSyntax { is_gnu, alternate, by_position, .. } = self.syntax;
        match &self.text[offset..] {
            // In `a&b`, the `&` only joins the two, whether or not they are parameters.
            [b'&' | b'\'', ..] if is_gnu && self.word_end == Some(offset) => {
                (1, Some(Substitution::Nothing))
            }
            [b'\\', b'@', ..] => (2, Some(Substitution::AllCalls)),
            [b'\\', b'+', ..] => (2, Some(Substitution::OwnCalls)),
            [b'\\', b'(', b')', ..] => (3, Some(Substitution::Nothing)),
            [b'\\', b'&', ..] => (2, None),
            [b'\\', rest @ ..] => self.named(rest, 1, if is_gnu { b'\'' } else { b'&' }),
            [b'&', rest @ ..] if is_gnu => self.named(rest, 1, b'&'),
            [b'$', b'$', ..] if by_position => (2, None),
            [b'$', b'n', ..] if by_position => (2, Some(Substitution::ArgumentCount)),
            [b'$', digit @ b'0'..=b'9', ..] if by_position => {
                (2, Some(Substitution::MacroArgument(usize::from(digit - b'0'))))
            }
            rest if alternate && name_length(rest) > 0 => match self.local_line(offset) {
                Some(length) => (length, Some(Substitution::Nothing)),
                None => {
                    let (length, filling) = self.named(rest, 0, if is_gnu { b'\'' } else { b'&' });
                    self.word_end = filling.is_none().then_some(offset + length);
                    (length, filling)
                }
            },
            _ => (1, None),
        }
    }

    fn named(&self, text: &[u8], sigil: usize, closer: u8) -> (usize, Option<Substitution>) {
        let name = &text[..name_length(text)];
        let find = |names: &[&[u8]]| names.iter().position(|other| *other == name);
        let filling = (find(self.parameters).map(Substitution::MacroArgument))
            .or_else(|| find(&self.locals).map(Substitution::Local));
        let ParameterSyntax { is_gnu, alternate, .. } = self.syntax;
        let is_joined =
            filling.is_some() && is_gnu && alternate && text.get(name.len()) == Some(&b'&');
        let length = name.len() + usize::from(is_joined);
        let can_close = filling.is_some() && (is_gnu || alternate) || is_gnu && closer == b'&';
        let is_closed = can_close && text.get(length) == Some(&closer);
        (sigil + length + usize::from(is_closed), filling)
    }

    /// `LOCAL name[, name]...`
    fn local_line(&mut self, offset: usize) -> Option<usize> {
        let (word, rest) = self.text[offset..].split_at_checked(5)?;
        if !self.syntax.is_macro
            || !word.eq_ignore_ascii_case(b"local")
            || !is_blank(*rest.first()?)
        {
            return None;
        }
        let before = self.text[..offset].iter().rfind(|&&byte| !is_blank(byte));
        if !matches!(before, None | Some(b'\n' | b';')) {
            return None;
        }
        let is_listed = |byte: &&u8| crate::bytes::is_name_part(**byte) || b", \t".contains(byte);
        let list = &rest[..rest.iter().take_while(is_listed).count()];
        self.locals.extend(list.split(|byte| b", \t".contains(byte)).filter(|it| !it.is_empty()));
        self.locals.truncate(MAX_PARAMETERS);
        Some(word.len() + list.len())
    }
}

/// The length of the text in `\(text)`, which is copied as it is.
fn literal_length(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"\\(")?;
    inside.iter().take(MAX_LITERAL).position(|&byte| byte == b')')
}

impl Template {
    pub(super) fn new(
        name: Arc<str>,
        body: Text,
        parameters: &[&[u8]],
        syntax: ParameterSyntax,
    ) -> Self {
        let text = body.bytes();
        let mut scanner = Scanner { text, parameters, locals: Vec::new(), syntax, word_end: None };
        let (mut pattern, mut fillings) = (Pattern::new(name, body.clone()), Vec::new());
        let mut add_hole = |range: Range<usize>, filling| {
            let index = fillings.iter().position(|&it| it == filling).unwrap_or_else(|| {
                fillings.push(filling);
                fillings.len() - 1
            });
            pattern.add_hole(range, index);
        };
        let mut offset = 0;
        while offset < text.len() {
            if !syntax.alternate {
                let Some(plain) = memchr::memchr3(b'\\', b'&', b'$', &text[offset..]) else {
                    break;
                };
                offset += plain;
            }
            let (length, filling) = scanner.next(offset);
            match filling {
                Some(filling) => add_hole(offset..offset + length, filling),
                None if syntax.by_position && text[offset..].starts_with(b"$$") => {
                    add_hole(offset..offset + 1, Substitution::Nothing);
                }
                None if syntax.is_gnu
                    && let Some(inside) = literal_length(&text[offset..]) =>
                {
                    add_hole(offset..offset + 2, Substitution::Nothing);
                    offset += 2 + inside;
                    add_hole(offset..offset + 1, Substitution::Nothing);
                }
                None => {}
            }
            offset += length;
        }
        Self { pattern: Arc::new(pattern), fillings, locals: scanner.locals.len() }
    }

    pub(super) fn has_holes(&self) -> bool {
        self.pattern.hole_count() > 0
    }

    /// The text of one expansion, added to the source map.
    pub(super) fn fill(
        &self,
        state: &mut State,
        arguments: &[MacroArgument],
        own_calls: u64,
        call: Span,
    ) -> Result<Text> {
        let macros = &state.macros;
        let make_up = |filling: &Substitution| match *filling {
            Substitution::MacroArgument(_) | Substitution::Nothing => None,
            Substitution::Local(index) => {
                Some(format!(".LL{:04x}", macros.locals + index as u64 + 1))
            }
            Substitution::AllCalls => Some(macros.calls.to_string()),
            Substitution::OwnCalls => Some(own_calls.to_string()),
            Substitution::ArgumentCount => Some(arguments.len().to_string()),
        };
        let made_up: Vec<_> = self.fillings.iter().filter_map(make_up).collect();
        let mut made_up = made_up.iter().map(|text| (text.as_bytes(), Span::NONE));
        let texts = self.fillings.iter().map(move |filling| match *filling {
            Substitution::MacroArgument(index) => {
                arguments.get(index).map(|it| (&*it.text, it.origin))
            }
            Substitution::Nothing => None,
            _ => made_up.next(),
        });
        state.macros.locals += self.locals as u64;
        state.expand(&self.pattern, texts.map(Option::unwrap_or_default), call)
    }
}

impl State {
    /// Adds an expansion to the source map, within the limits.
    pub(super) fn expand<'a>(
        &mut self,
        pattern: &Arc<Pattern>,
        fillings: impl ExactSizeIterator<Item = (&'a [u8], Span)> + Clone,
        call: Span,
    ) -> Result<Text> {
        let size = pattern.largest_size(fillings.clone().map(|(text, _)| text.len()));
        let parts = pattern.hole_count() + fillings.len();
        self.spend(size.saturating_add(EXPANSION_COST + parts * PART_COST), call)?;
        self.context.sources_mut().add_expansion(pattern, fillings, call).ok_or_else(|| {
            self.fatal(Cause::Limit, call, "this takes the input past the limit of 4 GiB".into())
        })
    }
}
