//! Bounds that keep hostile source from exhausting the stack, memory or time.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::tokens::{is_name, is_punct, is_word};

/// Macro calls within macro calls: twice rustc's default `recursion_limit`.
pub(super) const MAX_MACRO_DEPTH: usize = 256;
/// Tokens that one macro call in the source may expand to, with the calls that it makes in turn.
pub(super) const MAX_EXPANSION_TOKENS: usize = 1_000_000;
/// Tokens that all of a crate's macros may expand to, beyond a share for each byte of source.
pub(super) const MAX_CRATE_TOKENS: usize = 2_000_000;
/// That share.
pub(super) const TOKENS_PER_SOURCE_BYTE: usize = 4;
/// Bytes of a template that count as one token.
pub(super) const BYTES_PER_TOKEN: usize = 16;
/// Tokens that a template may expand to without drawing on the crate's.
pub(super) const FREE_TEMPLATE_TOKENS: usize = 1_000;
/// Settings in all the `cfg`s around one block.
pub(super) const MAX_SETTINGS: usize = 1_024;
/// Modules and `include!`s within each other.
pub(super) const MAX_FILE_DEPTH: usize = 64;
/// Times that one file is read as a module. Ports share files, but only a handful of times.
pub(super) const MAX_FILE_USES: usize = 64;
/// Configurations in which one block is checked, for each CPU.
pub(super) const MAX_VARIANTS: usize = 16;
/// Statements in a `const fn` that is evaluated.
pub(super) const MAX_CONST_STATEMENTS: usize = 8;
/// Brackets within brackets.
const MAX_BRACKET_DEPTH: usize = 256;
/// Tokens in one expression or type and those around it: a bound on the depth of its syntax tree.
const MAX_CHAIN: usize = 4_096;
/// Syntax within syntax, counted through macro calls and modules.
pub(super) const MAX_SYNTAX_DEPTH: usize = 8_192;
/// The stack that the deepest syntax needs. Untouched pages cost nothing but addresses.
pub(super) const STACK_BYTES: usize = if cfg!(debug_assertions) { 256 << 20 } else { 96 << 20 };

/// Refuses tokens that would nest too deeply for a recursive parser, and says where and why.
pub(super) fn check_nesting(tokens: &TokenStream) -> Result<(), syn::Error> {
    let mut pending = vec![(tokens.clone(), 0, Some(0))];
    while let Some((stream, depth, outer)) = pending.pop() {
        let level: Vec<_> = stream.into_iter().collect();
        let mut chain = Chain::default();
        for (index, token) in level.iter().enumerate() {
            let before = &level[..index];
            // A macro's arguments are not parsed until it is expanded, and are checked then.
            let length = outer.map(|outer| outer + chain.advance(before, token));
            if length > Some(MAX_CHAIN) {
                let message =
                    format!("an expression is longer than the limit of {MAX_CHAIN} tokens");
                return Err(syn::Error::new(token.span(), message));
            }
            let TokenTree::Group(group) = token else { continue };
            if depth == MAX_BRACKET_DEPTH {
                let message = format!("brackets nest deeper than the limit of {MAX_BRACKET_DEPTH}");
                return Err(syn::Error::new(group.span_open(), message));
            }
            pending.push((
                group.stream(),
                depth + 1,
                length.filter(|_| !ends_in_macro_name(before)),
            ));
        }
    }
    Ok(())
}

fn ends_in_macro_name(tokens: &[TokenTree]) -> bool {
    match tokens {
        [.., name, bang] if is_punct(bang, '!') => is_name(name),
        [.., keyword, bang, _] => is_word(keyword, "macro_rules") && is_punct(bang, '!'),
        _ => false,
    }
}

/// An upper bound on how many syntax nodes are open at a token, within one pair of brackets.
#[derive(Default)]
struct Chain {
    since_comma: usize,
    /// Generic argument lists and closures, which a comma need not end.
    unclosed: usize,
}

impl Chain {
    fn advance(&mut self, before: &[TokenTree], token: &TokenTree) -> usize {
        let previous = before.last();
        let follows = |wanted| previous.is_some_and(|previous| is_punct(previous, wanted));
        let follows_block = matches!(previous, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace);
        match token {
            TokenTree::Punct(punct) => match punct.as_char() {
                ';' => *self = Self::default(),
                '>' if follows('=') => *self = Self::default(),
                '#' if follows_block => *self = Self::default(),
                '#' => {}
                '!' if follows('#') => {}
                ',' => self.since_comma = 0,
                other => {
                    let opens_closure = other == '|'
                        && previous.is_none_or(|previous| match previous {
                            TokenTree::Ident(_) => !is_name(previous),
                            other => matches!(other, TokenTree::Punct(_)),
                        });
                    self.unclosed += usize::from(other == '<' || opens_closure);
                    let closes = other == '>' && !follows('-');
                    self.unclosed = self.unclosed.saturating_sub(usize::from(closes));
                    self.since_comma += 1;
                }
            },
            TokenTree::Ident(word)
                if follows_block && word != "else" && word != "as" && word != "in" =>
            {
                *self = Self::default();
            }
            // `1 << 2` opens nothing.
            TokenTree::Literal(_) if follows('<') => {
                self.unclosed = self.unclosed.saturating_sub(2)
            }
            TokenTree::Group(_) if follows('#') => {}
            TokenTree::Group(_) if matches!(before, [.., hash, _] if is_punct(hash, '#')) => {}
            _ => self.since_comma += 1,
        }
        self.since_comma + self.unclosed
    }
}
