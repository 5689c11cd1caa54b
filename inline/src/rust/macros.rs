//! `macro_rules!`: reading a definition, matching a call against it, and writing the result.

mod matcher;
mod paste;
mod select;
mod table;

use proc_macro2::{Delimiter, Group, Ident, Spacing, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};

use super::limits::{MAX_EXPANSION_TOKENS, MAX_MACRO_DEPTH, check_nesting};
use super::tokens::{is_punct, is_word};
use crate::block::SkipReason;
use matcher::{Binding, Bindings};
pub(super) use paste::join_names;
pub(super) use select::branches;
pub(super) use table::{Definition, Generation, MacroTable, Mentions};

const PLACEHOLDER: &str = "__macro_argument_";

/// A piece of a rule's pattern or body.
#[derive(Debug)]
enum TokenPattern {
    Token(TokenTree),
    Group(Group, Vec<TokenPattern>),
    /// `$name`, or in a pattern `$name:kind`.
    Variable {
        dollar: TokenTree,
        name: Ident,
        kind: Option<String>,
    },
    /// `$( pieces ) separator operator`
    Repeat {
        pieces: Vec<TokenPattern>,
        separator: Vec<TokenTree>,
        operator: char,
    },
}

#[derive(Debug)]
struct Rule {
    pattern: Vec<TokenPattern>,
    body: Vec<TokenPattern>,
}

/// The rules of one macro.
#[derive(Debug)]
pub(super) struct Rules(Vec<Rule>);

/// How many more tokens may be written.
#[derive(Debug)]
pub(super) struct Fuel(pub(super) usize);

impl Fuel {
    pub(super) fn spend(&mut self, tokens: usize) -> Result<(), SkipReason> {
        let left = self.0.checked_sub(tokens);
        self.0 = left.unwrap_or(0);
        left.map(drop).ok_or_else(|| {
            SkipReason::Limit(format!(
                "macros expand to more than the limit of {MAX_EXPANSION_TOKENS} tokens"
            ))
        })
    }
}

pub(super) fn unexpandable(phrase: impl Into<String>) -> SkipReason {
    SkipReason::Unexpandable(phrase.into())
}

/// `cause`, as the reason why a call of the macro `name` cannot be expanded.
pub(super) fn cannot_expand(name: &str, cause: &SkipReason) -> SkipReason {
    let phrase = format!("cannot expand `{name}!`: {cause}");
    if let SkipReason::Limit(_) = cause { SkipReason::Limit(phrase) } else { unexpandable(phrase) }
}

/// Why a call is not expanded at this depth, if it is not.
pub(super) fn check_depth(depth: usize) -> Result<(), SkipReason> {
    let phrase = || format!("macros nest deeper than the limit of {MAX_MACRO_DEPTH}");
    if depth > MAX_MACRO_DEPTH { Err(SkipReason::Limit(phrase())) } else { Ok(()) }
}

impl Rules {
    /// `( pattern ) => { body } ; ...`
    pub(super) fn parse(tokens: TokenStream) -> Self {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let rules = tokens.split(|token| is_punct(token, ';')).filter_map(|rule| match rule {
            [TokenTree::Group(pattern), _, _, TokenTree::Group(body)] => Some(Rule {
                pattern: parse_patterns(pattern.stream(), true),
                body: parse_patterns(body.stream(), false),
            }),
            _ => None,
        });
        Self(rules.collect())
    }

    /// The body of the first rule that matches `arguments`, with its variables filled in.
    pub(super) fn expand(
        &self,
        arguments: &TokenStream,
        fuel: &mut Fuel,
    ) -> Result<TokenStream, SkipReason> {
        let too_deep = |error: syn::Error| SkipReason::Limit(error.to_string());
        // Matching runs Rust's parser only for some fragments; a list of tokens may be any length.
        if self.0.iter().any(|rule| matcher::runs_parser(&rule.pattern)) {
            check_nesting(arguments).map_err(too_deep)?;
        }
        let choose = |input: ParseStream<'_>| {
            let mut rules = self.0.iter();
            let chosen = rules
                .find_map(|rule| Some((rule, matcher::match_all(&rule.pattern, &input.fork())?)));
            input.parse::<TokenStream>()?;
            Ok(chosen)
        };
        let chosen = choose.parse2(arguments.clone()).ok().flatten();
        let (rule, bindings) =
            chosen.ok_or_else(|| unexpandable("none of its rules matches the call"))?;
        let mut transcriber = Transcriber { bindings: &bindings, indices: Vec::new(), fuel };
        transcriber.fuel.spend(1)?;
        let expansion = transcriber.write(&rule.body)?;
        check_nesting(&expansion).map_err(too_deep)?;
        Ok(expansion)
    }

    /// Each rule's body as it would be for a caller that passes a name for every variable.
    pub(super) fn bodies(&self) -> impl Iterator<Item = TokenStream> {
        self.0.iter().map(|rule| with_placeholders(&rule.body))
    }
}

fn parse_patterns(tokens: TokenStream, is_pattern: bool) -> Vec<TokenPattern> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut pieces = Vec::new();
    let mut rest = tokens.as_slice();
    while let [first, after @ ..] = rest {
        let (piece, length) = match (first, after) {
            (TokenTree::Group(group), _) => {
                (TokenPattern::Group(group.clone(), parse_patterns(group.stream(), is_pattern)), 1)
            }
            _ if !is_punct(first, '$') => (TokenPattern::Token(first.clone()), 1),
            (_, [name, ..]) if is_word(name, "crate") => (TokenPattern::Token(name.clone()), 2),
            (_, [TokenTree::Ident(name), more @ ..]) => {
                let kind = match more {
                    [colon, TokenTree::Ident(kind), ..] if is_pattern && is_punct(colon, ':') => {
                        Some(kind.to_string())
                    }
                    _ => None,
                };
                let length = if kind.is_some() { 4 } else { 2 };
                (TokenPattern::Variable { dollar: first.clone(), name: name.clone(), kind }, length)
            }
            (_, [TokenTree::Group(group), more @ ..])
                if group.delimiter() == Delimiter::Parenthesis
                    && let Some((separator, operator)) = repetition_suffix(more) =>
            {
                let pieces = parse_patterns(group.stream(), is_pattern);
                (
                    TokenPattern::Repeat { pieces, separator: separator.to_vec(), operator },
                    3 + separator.len(),
                )
            }
            _ => (TokenPattern::Token(first.clone()), 1),
        };
        pieces.push(piece);
        rest = &rest[length..];
    }
    pieces
}

/// The separator and the operator at the start of `tokens`.
fn repetition_suffix(tokens: &[TokenTree]) -> Option<(&[TokenTree], char)> {
    let operator = |index: usize| {
        ['*', '+', '?'].into_iter().find(|&op| tokens.get(index).is_some_and(|t| is_punct(t, op)))
    };
    let first = token_length(tokens);
    match operator(0) {
        Some(operator) if first == 1 => Some((&[], operator)),
        _ => Some((tokens.get(..first)?, operator(first)?)),
    }
}

/// How many of `tokens` make up what rustc takes for one: `::`, `>>=` and `'a` come in pieces.
fn token_length(tokens: &[TokenTree]) -> usize {
    const OPERATORS: &str =
        "!= %= && &= *= += -= -> .. ... ..= /= :: <- << <<= <= == => >= >> >>= ^= |= ||";
    let mut text = String::new();
    for token in tokens.iter().take(3) {
        let TokenTree::Punct(punct) = token else { break };
        text.push(punct.as_char());
        if text == "'" {
            return 2;
        } else if text.len() > 1 && !OPERATORS.split(' ').any(|operator| operator == text) {
            return text.len() - 1;
        } else if punct.spacing() == Spacing::Alone {
            break;
        }
    }
    text.len().max(1)
}

fn regroup(like: &Group, tokens: TokenStream) -> TokenTree {
    let mut group = Group::new(like.delimiter(), tokens);
    group.set_span(like.span());
    group.into()
}

/// Whether `token` stands for an argument in one of [`Rules::bodies`].
pub(super) fn is_placeholder(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Ident(name) if name.to_string().starts_with(PLACEHOLDER))
}

fn with_placeholders(pieces: &[TokenPattern]) -> TokenStream {
    let mut tokens = TokenStream::new();
    for piece in pieces {
        match piece {
            TokenPattern::Token(token) => tokens.extend([token.clone()]),
            TokenPattern::Group(group, inner) => {
                tokens.extend([regroup(group, with_placeholders(inner))])
            }
            TokenPattern::Variable { name, .. } => {
                let placeholder = format!("{PLACEHOLDER}{}", syn::ext::IdentExt::unraw(name));
                tokens.extend([TokenTree::from(Ident::new(&placeholder, name.span()))]);
            }
            TokenPattern::Repeat { pieces, .. } => tokens.extend(with_placeholders(pieces)),
        }
    }
    tokens
}

/// Writes a rule's body.
struct Transcriber<'a> {
    bindings: &'a Bindings,
    /// The round that each repetition around the current piece is in.
    indices: Vec<usize>,
    fuel: &'a mut Fuel,
}

impl<'a> Transcriber<'a> {
    fn write(&mut self, pieces: &[TokenPattern]) -> Result<TokenStream, SkipReason> {
        let mut tokens = TokenStream::new();
        for piece in pieces {
            self.fuel.spend(1)?;
            match piece {
                TokenPattern::Token(token) => tokens.extend([token.clone()]),
                TokenPattern::Group(group, inner) => {
                    tokens.extend([regroup(group, self.write(inner)?)])
                }
                TokenPattern::Variable { dollar, name, .. } => match self.binding(name) {
                    Some(Binding::Fragment { tokens: fragment, size }) => {
                        self.fuel.spend(*size)?;
                        tokens.extend(fragment.iter().cloned());
                    }
                    Some(Binding::Rounds(_)) => {
                        return Err(unexpandable(format!("`${name}` is still repeating")));
                    }
                    // It belongs to a macro that this one defines.
                    None => tokens.extend([dollar.clone(), name.clone().into()]),
                },
                TokenPattern::Repeat { pieces, separator, .. } => {
                    for round in 0..self
                        .rounds(pieces)
                        .ok_or_else(|| unexpandable("a repetition has no variable"))?
                    {
                        tokens.extend(separator.iter().filter(|_| round > 0).cloned());
                        self.indices.push(round);
                        tokens.extend(self.write(pieces)?);
                        self.indices.pop();
                    }
                }
            }
        }
        Ok(tokens)
    }

    fn binding(&self, name: &Ident) -> Option<&'a Binding> {
        let mut binding = &self.bindings.iter().find(|(bound, _)| bound == name)?.1;
        for &index in &self.indices {
            let Binding::Rounds(rounds) = binding else { break };
            binding = rounds.get(index)?;
        }
        Some(binding)
    }

    fn rounds(&self, pieces: &[TokenPattern]) -> Option<usize> {
        pieces.iter().find_map(|piece| match piece {
            TokenPattern::Token(_) => None,
            TokenPattern::Group(_, pieces) | TokenPattern::Repeat { pieces, .. } => {
                self.rounds(pieces)
            }
            TokenPattern::Variable { name, .. } => match self.binding(name)? {
                Binding::Rounds(rounds) => Some(rounds.len()),
                Binding::Fragment { .. } => None,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rust::tokens::flatten;

    fn expand(rules: &str, call: &str) -> Result<String, SkipReason> {
        let rules = Rules::parse(rules.parse().unwrap());
        let tokens = rules.expand(&call.parse().unwrap(), &mut Fuel(1_000))?;
        Ok(TokenStream::from_iter(flatten(tokens)).to_string().replace(' ', ""))
    }

    #[track_caller]
    fn check(rules: &str, call: &str, expected: &str) {
        assert_eq!(expand(rules, call).as_deref(), Ok(expected));
    }

    #[test]
    fn the_first_matching_rule_wins() {
        let rules = "(a) => {1}; ($x:literal) => {2}; ($x:ident) => {3}; ($x:expr) => {4}";
        for (call, expected) in [("a", "1"), ("-5", "2"), ("true", "2"), ("b", "3"), ("b+1", "4")] {
            check(rules, call, expected);
        }
        assert!(expand(rules, "a b").is_err());
    }

    #[test]
    fn repetitions_nest_and_may_end_in_their_separator() {
        let rules = "($($k:ident: $($v:expr),*);* $(;)?) => {$($($k=$v;)*)*}";
        check(rules, "a: 1, 2; b: ; c: f(3, 4);", "a=1;a=2;c=f(3,4);");
        check("($x:tt $(,)?,) => {$x}", "a,", "a");
        assert!(expand("($($x:tt)+) => {}", "").is_err());
    }

    #[test]
    fn an_operator_is_one_token_tree() {
        check("($($t:tt)*) => {$([$t])*}", "a::b => 'c <<= &-", "[a][::][b][=>]['c][<<=][&][-]");
    }

    #[test]
    fn fragments_end_where_rust_ends_them() {
        check("($t:ty, $e:expr) => {$e;$t}", "Map<A, B>, f::<A, B>(1)", "f::<A,B>(1);Map<A,B>");
        check("($v:vis fn $n:ident) => {$n $v}", "fn f", "f");
        check("($(#[$m:meta])* $i:item) => {$($m)*}", "#[cfg(a)] fn f() {}", "cfg(a)");
        check("($($s:stmt);*) => {$($s,)*}", "let a = 1; f(a)", "leta=1,f(a),");
    }

    #[test]
    fn an_inner_macro_keeps_its_own_variables() {
        check("($a:tt) => {$a $b $crate}", "1", "1$bcrate");
    }
}
