//! Spellings that rustc takes and syn does not, turned into ones that mean the same.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

use super::tokens::{is_punct, is_word, parenthesize};

/// A file's tokens, for a second try at parsing it.
pub(super) fn respell(tokens: TokenStream) -> TokenStream {
    let within = |token| {
        let TokenTree::Group(old) = token else { return token };
        let mut inside = respell(old.stream());
        if old.delimiter() == Delimiter::Bracket {
            let all: Vec<_> = inside.into_iter().collect();
            inside = all.split_inclusive(|it| is_punct(it, ',')).flat_map(group_range).collect();
        }
        let mut new = Group::new(old.delimiter(), inside);
        new.set_span(old.span());
        new.into()
    };
    let mut level = Vec::new();
    for token in tokens.into_iter().map(within) {
        if is_bare_closure_type(&level, &token) {
            level.push(Ident::new("dyn", token.span()).into());
        }
        level.push(token);
    }
    level.into_iter().collect()
}

/// In a slice pattern, `..3,` becomes `(..3),`.
fn group_range(element: &[TokenTree]) -> Vec<TokenTree> {
    let comma = usize::from(element.last().is_some_and(|last| is_punct(last, ',')));
    match element.split_at(element.len() - comma) {
        (range @ [a, b, _, ..], comma) if is_punct(a, '.') && is_punct(b, '.') => {
            [&[parenthesize(range.iter().cloned().collect())], comma].concat()
        }
        _ => element.to_vec(),
    }
}

/// Before the 2021 edition, `Box<Fn()>` needs no `dyn`.
fn is_bare_closure_type(before: &[TokenTree], token: &TokenTree) -> bool {
    let starts_type = |last| {
        ['=', '<', '&'].iter().any(|&mark| is_punct(last, mark))
            || ["mut", "const"].iter().any(|word| is_word(last, word))
    };
    ["Fn", "FnMut", "FnOnce"].iter().any(|name| is_word(token, name))
        && match before {
            [.., quote, _] if is_punct(quote, '\'') => true,
            [.., last] => starts_type(last),
            [] => false,
        }
}
