//! The macros that choose code by configuration. They come from outside the crate, so their
//! meaning is built in.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::rust::cfg::{Attributes, Condition};
use crate::rust::tokens::{flatten, is_punct, is_word};

/// The branches of `cfg_if!` or `cfg_select!`, each with the condition under which it is taken.
pub(in crate::rust) fn branches(
    name: &str,
    tokens: &TokenStream,
) -> Option<Vec<(Condition, TokenStream)>> {
    let parse = match name {
        "cfg_if" => cfg_if,
        "cfg_match" | "cfg_select" => cfg_select,
        _ => return None,
    };
    let mut branches = parse(&tokens.clone().into_iter().collect::<Vec<_>>())?;
    let mut untaken = Condition::ALWAYS;
    for (condition, _) in &mut branches {
        (*condition, untaken) = (untaken.and(condition), untaken.and(&condition.not()));
    }
    Some(branches)
}

/// `if #[cfg(...)] { ... } else if #[cfg(...)] { ... } else { ... }`
fn cfg_if(tokens: &[TokenTree]) -> Option<Vec<(Condition, TokenStream)>> {
    let branches = tokens.split(|token| is_word(token, "else")).map(|branch| match branch {
        [TokenTree::Group(body)] => Some((Condition::ALWAYS, body.stream())),
        [_, _, TokenTree::Group(attribute), TokenTree::Group(body)] => {
            let mut attributes = Attributes::default();
            attributes.add(&Condition::ALWAYS, flatten(attribute.stream()));
            Some((attributes.condition, body.stream()))
        }
        _ => None,
    });
    branches.collect()
}

/// `predicate => { ... }` or `predicate => expression,`, where `_` always holds.
fn cfg_select(mut tokens: &[TokenTree]) -> Option<Vec<(Condition, TokenStream)>> {
    let mut branches = Vec::new();
    while !tokens.is_empty() {
        let arrow =
            tokens.windows(2).position(|two| is_punct(&two[0], '=') && is_punct(&two[1], '>'))?;
        let condition = match flatten(tokens[..arrow].iter().cloned()).as_slice() {
            [only] if is_word(only, "_") => Condition::ALWAYS,
            predicate => Condition::parse(predicate),
        };
        let rest = &tokens[arrow + 2..];
        let (body, length) = match rest.first()? {
            TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => (body.stream(), 1),
            _ => {
                let length = rest.iter().take_while(|token| !is_punct(token, ',')).count();
                (rest[..length].iter().cloned().collect(), length)
            }
        };
        branches.push((condition, body));
        let has_comma = rest.get(length).is_some_and(|token| is_punct(token, ','));
        tokens = &rest[length + usize::from(has_comma)..];
    }
    Some(branches)
}
