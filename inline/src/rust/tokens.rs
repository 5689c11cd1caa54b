//! Small questions about token trees.

use proc_macro2::{Delimiter, Group, Punct, Spacing, TokenStream, TokenTree};
use syn::{Expr, Lit};

pub(super) fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

pub(super) fn is_word(token: &TokenTree, wanted: &str) -> bool {
    matches!(token, TokenTree::Ident(word) if word == wanted)
}

/// Whether `token` is an identifier, not a keyword.
pub(super) fn is_name(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Ident(_)) && syn::parse2::<syn::Ident>(token.clone().into()).is_ok()
}

/// The tokens, without the invisible groups that macro expansion puts around fragments.
pub(super) fn flatten(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<TokenTree> {
    let mut flat = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                flat.extend(flatten(group.stream()));
            }
            other => flat.push(other),
        }
    }
    flat
}

/// The flattened runs of tokens between commas.
pub(super) fn split_commas(tokens: TokenStream) -> Vec<Vec<TokenTree>> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let parts = tokens.split(|token| is_punct(token, ',')).filter(|part| !part.is_empty());
    parts.map(|part| flatten(part.iter().cloned())).collect()
}

/// The value of a string literal.
pub(super) fn string_value(token: &TokenTree) -> Option<String> {
    syn::parse2::<syn::LitStr>(token.clone().into()).ok().map(|literal| literal.value())
}

pub(super) fn parenthesize(tokens: TokenStream) -> TokenTree {
    Group::new(Delimiter::Parenthesis, tokens).into()
}

/// The tokens `= "text"`, if `value` is a string literal.
pub(super) fn assignment(value: &Expr) -> Vec<TokenTree> {
    match value {
        Expr::Group(group) => assignment(&group.expr),
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => {
            vec![Punct::new('=', Spacing::Alone).into(), text.token().into()]
        }
        _ => Vec::new(),
    }
}

/// Calls `visit` with the tokens at each level of nesting, outermost first.
pub(super) fn for_each_level(tokens: TokenStream, mut visit: impl FnMut(&[TokenTree])) {
    let mut pending = vec![tokens];
    while let Some(stream) = pending.pop() {
        let level: Vec<_> = stream.into_iter().collect();
        visit(&level);
        pending.extend(level.iter().rev().filter_map(|token| match token {
            TokenTree::Group(group) => Some(group.stream()),
            _ => None,
        }));
    }
}
