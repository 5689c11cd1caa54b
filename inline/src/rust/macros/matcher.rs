//! Matches a macro call's tokens against a rule's pattern.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};

use super::{TokenPattern, token_length};
use crate::rust::tokens::{for_each_level, is_punct};

/// What a variable matched.
pub(super) enum Binding {
    /// `size` counts the tokens inside groups too.
    Fragment {
        tokens: Vec<TokenTree>,
        size: usize,
    },
    Rounds(Vec<Binding>),
}

pub(super) type Bindings = Vec<(Ident, Binding)>;

/// Whether matching `pattern` takes the recursive parser.
pub(super) fn runs_parser(pattern: &[TokenPattern]) -> bool {
    pattern.iter().any(|piece| match piece {
        TokenPattern::Token(_) => false,
        TokenPattern::Group(_, pieces) | TokenPattern::Repeat { pieces, .. } => runs_parser(pieces),
        TokenPattern::Variable { kind, .. } => {
            !matches!(kind.as_deref(), Some("tt" | "ident" | "literal" | "lifetime"))
        }
    })
}

/// Matches the whole of `input`.
pub(super) fn match_all(pattern: &[TokenPattern], input: ParseStream<'_>) -> Option<Bindings> {
    match_start(pattern, input).filter(|_| input.is_empty())
}

fn match_start(pattern: &[TokenPattern], input: ParseStream<'_>) -> Option<Bindings> {
    let mut bindings = Bindings::new();
    for (index, piece) in pattern.iter().enumerate() {
        match piece {
            TokenPattern::Token(token) => match_token(token, input)?,
            TokenPattern::Group(like, pieces) => bindings.extend(match_group(like, pieces, input)?),
            TokenPattern::Variable { name, kind, .. } => {
                bindings.push((name.clone(), match_fragment(kind.as_deref()?, input)?));
            }
            TokenPattern::Repeat { pieces, separator, operator } => {
                // In `$(,)?,` the last comma is not the repetition's.
                let needed = match (pieces.as_slice(), pattern.get(index + 1)) {
                    ([TokenPattern::Token(own)], Some(TokenPattern::Token(next)))
                        if own.to_string() == next.to_string() =>
                    {
                        Some(next)
                    }
                    _ => None,
                };
                bindings.extend(match_repeat(pieces, separator, *operator, needed, input)?);
            }
        }
    }
    Some(bindings)
}

fn match_token(wanted: &TokenTree, input: ParseStream<'_>) -> Option<()> {
    let is_same = match (wanted, input.cursor().token_tree()?.0) {
        (TokenTree::Ident(wanted), TokenTree::Ident(found)) => *wanted == found,
        (TokenTree::Punct(wanted), TokenTree::Punct(found)) => wanted.as_char() == found.as_char(),
        (TokenTree::Literal(wanted), TokenTree::Literal(found)) => {
            wanted.to_string() == found.to_string()
        }
        _ => false,
    };
    is_same.then(|| input.parse::<TokenTree>().ok().map(drop))?
}

fn match_group(like: &Group, pattern: &[TokenPattern], input: ParseStream<'_>) -> Option<Bindings> {
    let TokenTree::Group(group) = input.parse().ok()? else { return None };
    let contents = |input: ParseStream<'_>| {
        let bindings = match_all(pattern, &input.fork());
        input.parse::<TokenStream>().map(|_| bindings)
    };
    (group.delimiter() == like.delimiter()).then(|| contents.parse2(group.stream()).ok()?)?
}

/// rustc refuses a pattern in which it is ambiguous where a repetition ends, so matching is greedy,
/// except that a `needed` token is left over.
fn match_repeat(
    pattern: &[TokenPattern],
    separator: &[TokenTree],
    operator: char,
    needed: Option<&TokenTree>,
    input: ParseStream<'_>,
) -> Option<Bindings> {
    let mut rounds: Vec<(Ident, Vec<Binding>)> = Vec::new();
    collect_variables(pattern, &mut |name| rounds.push((name.clone(), Vec::new())));
    let mut count = 0;
    while !input.is_empty() && (operator != '?' || count == 0) {
        let attempt = input.fork();
        let is_separated =
            count == 0 || separator.iter().all(|token| match_token(token, &attempt).is_some());
        let round = is_separated.then(|| match_start(pattern, &attempt)).flatten();
        let Some(round) = round.filter(|_| attempt.cursor() != input.cursor()) else { break };
        if needed.is_some_and(|token| match_token(token, &attempt.fork()).is_none()) {
            break;
        }
        input.advance_to(&attempt);
        for ((_, all), (_, binding)) in rounds.iter_mut().zip(round) {
            all.push(binding);
        }
        count += 1;
    }
    let bindings = rounds.into_iter().map(|(name, all)| (name, Binding::Rounds(all)));
    (count > 0 || operator != '+').then(|| bindings.collect())
}

fn collect_variables(pattern: &[TokenPattern], found: &mut impl FnMut(&Ident)) {
    for piece in pattern {
        match piece {
            TokenPattern::Token(_) => {}
            TokenPattern::Group(_, pieces) | TokenPattern::Repeat { pieces, .. } => {
                collect_variables(pieces, found)
            }
            TokenPattern::Variable { name, .. } => found(name),
        }
    }
}

fn match_fragment(kind: &str, input: ParseStream<'_>) -> Option<Binding> {
    let end = input.fork();
    skip_fragment(kind, &end).ok()?;
    let mut tokens: Vec<TokenTree> = Vec::new();
    while input.cursor() < end.cursor() {
        tokens.push(input.parse().ok()?);
    }
    let mut size = 0;
    for_each_level(tokens.iter().cloned().collect(), |level| size += level.len());
    // What was parsed stays in one piece: `$sum * 2` multiplies all of it.
    let is_opaque = matches!(kind, "expr" | "expr_2021" | "literal" | "meta" | "path" | "ty");
    if let [first, .., last] = tokens.as_slice()
        && is_opaque
    {
        let span = first.span().join(last.span()).unwrap_or(first.span());
        let mut group = Group::new(Delimiter::None, tokens.into_iter().collect());
        group.set_span(span);
        tokens = vec![group.into()];
    }
    Some(Binding::Fragment { tokens, size })
}

fn skip_fragment(kind: &str, input: ParseStream<'_>) -> syn::Result<()> {
    match kind {
        "block" => input.parse::<syn::Block>().map(drop),
        "expr" | "expr_2021" if !input.peek(syn::Token![_]) && !input.peek(syn::Token![let]) => {
            input.parse::<syn::Expr>().map(drop)
        }
        "ident" if matches!(input.cursor().token_tree(), Some((TokenTree::Ident(name), _)) if name != "_") => {
            Ident::parse_any(input).map(drop)
        }
        "item" => input.parse::<syn::Item>().map(drop),
        "lifetime" => input.parse::<syn::Lifetime>().map(drop),
        "literal" => input.parse::<syn::Lit>().map(drop),
        "meta" => input.parse::<syn::Meta>().map(drop),
        "pat" => syn::Pat::parse_multi_with_leading_vert(input).map(drop),
        "pat_param" => syn::Pat::parse_single(input).map(drop),
        "path" => input.parse::<syn::Path>().map(drop),
        "stmt" => skip_statement(input),
        "tt" => skip_token_tree(input),
        "ty" => input.parse::<syn::Type>().map(drop),
        "vis" => input.parse::<syn::Visibility>().map(drop),
        _ => Err(input.error("no such fragment")),
    }
}

fn skip_token_tree(input: ParseStream<'_>) -> syn::Result<()> {
    let ahead = std::iter::successors(input.cursor().token_tree(), |(_, rest)| rest.token_tree());
    let ahead: Vec<_> = ahead.take(3).map(|(token, _)| token).collect();
    (0..token_length(&ahead)).try_for_each(|_| input.parse::<TokenTree>().map(drop))
}

/// A statement without its semicolon.
fn skip_statement(input: ParseStream<'_>) -> syn::Result<()> {
    if input.peek(syn::Token![let]) {
        let ends = |token: &TokenTree| is_punct(token, ';') || is_punct(token, ',');
        while input.cursor().token_tree().is_some_and(|(token, _)| !ends(&token)) {
            input.parse::<TokenTree>()?;
        }
        Ok(())
    } else if input.fork().parse::<syn::Expr>().is_ok() {
        input.parse::<syn::Expr>().map(drop)
    } else {
        input.parse::<syn::Item>().map(drop)
    }
}
