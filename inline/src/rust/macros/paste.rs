//! `paste!`, which many crates wrap around the functions that their macros write.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};

use super::regroup;
use crate::rust::tokens::{flatten, is_punct};

/// Turns each `[<a b>]` into one name, so that the code parses. Changes of case are not made.
pub(in crate::rust) fn join_names(tokens: TokenStream) -> TokenStream {
    let joined = tokens.into_iter().map(|token| {
        let TokenTree::Group(group) = &token else { return token };
        match flatten(group.stream()).as_slice() {
            [open, parts @ .., close]
                if group.delimiter() == Delimiter::Bracket
                    && is_punct(open, '<')
                    && is_punct(close, '>') =>
            {
                let mut name: String = parts.iter().map(ToString::to_string).collect();
                name.retain(|letter| letter.is_ascii_alphanumeric() || letter == '_');
                if !name.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
                    name.insert(0, '_');
                }
                Ident::new(&name, group.span()).into()
            }
            _ => regroup(group, join_names(group.stream())),
        }
    });
    joined.collect()
}
