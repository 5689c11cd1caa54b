//! Spellings that rustc takes and syn does not, turned into ones that mean the same.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};

use super::tokens::{is_name, is_punct, is_word, parenthesize};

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

/// The same for the 2015 edition, which has fewer keywords and lets a trait's parameters go unnamed.
pub(super) fn respell_2015(tokens: TokenStream) -> TokenStream {
    let level: Vec<_> = tokens.into_iter().collect();
    let mut is_in_signature = false;
    let respelled = |(at, token): (usize, &TokenTree)| match token {
        TokenTree::Ident(word) => {
            let is_name_next = level.get(at + 1).is_some_and(is_name);
            is_in_signature |= word == "fn" && is_name_next;
            // `dyn` is a keyword there only before a path.
            match ["async", "await", "try"].iter().any(|it| word == it)
                || word == "dyn" && !is_name_next
            {
                true => Ident::new_raw(&word.to_string(), word.span()).into(),
                false => token.clone(),
            }
        }
        TokenTree::Group(old) => {
            let mut inside = respell_2015(old.stream());
            let is_bound =
                at > 0 && ["Fn", "FnMut", "FnOnce"].iter().any(|it| is_word(&level[at - 1], it));
            if old.delimiter() == Delimiter::Parenthesis
                && !is_bound
                && std::mem::take(&mut is_in_signature)
            {
                inside = name_parameters(inside);
            }
            let mut new = Group::new(old.delimiter(), inside);
            new.set_span(old.span());
            new.into()
        }
        _ => token.clone(),
    };
    level.iter().enumerate().map(respelled).collect()
}

/// `u8, x: Vec<u8>` becomes `_: u8, x: Vec<u8>`.
fn name_parameters(list: TokenStream) -> TokenStream {
    let tokens: Vec<_> = list.into_iter().collect();
    let (mut depth, mut is_after_dash) = (0, false);
    let parameters = tokens.split_inclusive(|token| {
        depth +=
            i32::from(is_punct(token, '<')) - i32::from(is_punct(token, '>') && !is_after_dash);
        is_after_dash = is_punct(token, '-');
        depth == 0 && is_punct(token, ',')
    });
    let named = |parameter: &[TokenTree]| {
        let mut colons = parameter.chunk_by(|a, b| is_punct(a, ':') && is_punct(b, ':'));
        let has_name = colons.any(|run| matches!(run, [colon] if is_punct(colon, ':')))
            || parameter.iter().any(|token| is_word(token, "self"));
        let name =
            [Ident::new("_", parameter[0].span()).into(), Punct::new(':', Spacing::Alone).into()];
        [if has_name { &[][..] } else { &name }, parameter].concat()
    };
    parameters.flat_map(named).collect()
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
