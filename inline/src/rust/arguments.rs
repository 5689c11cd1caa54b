//! The grammar of `asm!`, `global_asm!` and `naked_asm!`.

use proc_macro2::{Ident, Span, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Token, parenthesized, token};

use super::cfg::{Attributes, Condition};
use crate::block::{Direction, RegisterSpec};

/// One of the compiler's asm macros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AsmMacro {
    Inline,
    Global,
    Naked,
    /// `llvm_asm!`, which Rust dropped in 1.59.
    Legacy,
}

impl AsmMacro {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "asm" => Some(Self::Inline),
            "global_asm" => Some(Self::Global),
            "naked_asm" => Some(Self::Naked),
            "llvm_asm" => Some(Self::Legacy),
            _ => None,
        }
    }
}

/// What stands between two commas.
pub(super) struct Argument {
    pub(super) condition: Condition,
    pub(super) kind: ArgumentKind,
    /// Its first token after any attributes.
    pub(super) first: Span,
    /// The comma after it.
    pub(super) comma: Option<Span>,
    /// Whether no other expression can be known to have its value.
    pub(super) is_isolated: bool,
}

impl Argument {
    /// The expression of a register operand.
    pub(super) fn input(&self) -> Option<&Expr> {
        match &self.kind {
            ArgumentKind::Operand { operand: Operand::Register { value, .. }, .. } => Some(value),
            _ => None,
        }
    }
}

pub(super) enum ArgumentKind {
    Template(Expr),
    Operand { name: Option<String>, keyword: Span, operand: Operand },
    ClobberAbis(Vec<syn::LitStr>),
    Options(Vec<Ident>),
}

pub(super) enum Operand {
    Register {
        direction: Direction,
        register: RegisterSpec,
        value: Expr,
        output: Option<Box<Expr>>,
    },
    Const(Expr),
    Sym(Expr),
    Label(syn::Block),
}

pub(super) fn parse(tokens: TokenStream) -> syn::Result<Vec<Argument>> {
    super::limits::check_nesting(&tokens)?;
    let arguments = |input: ParseStream<'_>| {
        let mut arguments = Vec::new();
        while !input.is_empty() {
            let condition = Attributes::of(&input.call(syn::Attribute::parse_outer)?).condition;
            let (first, kind) = (input.span(), argument(input)?);
            if input.peek(Token![:]) {
                return Err(input.error("this is the syntax of `llvm_asm!`"));
            }
            let comma =
                if input.is_empty() { None } else { Some(input.parse::<Token![,]>()?.span) };
            arguments.push(Argument { condition, kind, first, comma, is_isolated: false });
        }
        Ok(arguments)
    };
    arguments.parse2(tokens)
}

fn argument(input: ParseStream<'_>) -> syn::Result<ArgumentKind> {
    let mut name = None;
    if input.peek(Ident::peek_any) && input.peek2(Token![=]) {
        name = Some(Ident::parse_any(input)?.unraw().to_string());
        input.parse::<Token![=]>()?;
    }
    let is_keyword = input.peek(Ident::peek_any) && !input.peek2(Token![!]);
    let word = input.cursor().ident().map(|(word, _)| word.to_string()).unwrap_or_default();
    // `const !0` is an operand, and `label!()` a template.
    let word = if is_keyword || word == "const" { word.as_str() } else { "" };
    let direction = match word {
        "in" => Some(Direction::In),
        "out" => Some(Direction::Out),
        "lateout" => Some(Direction::LateOut),
        "inout" => Some(Direction::InOut),
        "inlateout" => Some(Direction::InLateOut),
        "clobber_abi" | "options" if input.peek2(token::Paren) => None,
        "label" if input.peek2(token::Brace) => None,
        "const" | "sym" => None,
        _ if name.is_some() => return Err(input.error("expected an operand")),
        _ => return input.parse().map(ArgumentKind::Template),
    };
    let keyword = Ident::parse_any(input)?.span();
    let operand = match (direction, word) {
        (Some(direction), _) => register_operand(direction, input)?,
        (_, "clobber_abi") => return list(input).map(ArgumentKind::ClobberAbis),
        (_, "options") => return list(input).map(ArgumentKind::Options),
        (_, "const") => Operand::Const(input.parse()?),
        (_, "sym") => Operand::Sym(input.parse()?),
        _ => Operand::Label(input.parse()?),
    };
    Ok(ArgumentKind::Operand { name, keyword, operand })
}

/// `( register ) value [=> output]`
fn register_operand(direction: Direction, input: ParseStream<'_>) -> syn::Result<Operand> {
    let inside;
    parenthesized!(inside in input);
    let register = match inside.parse::<Option<syn::LitStr>>()? {
        Some(name) => RegisterSpec::Explicit(name.value()),
        None => RegisterSpec::Class(inside.parse::<Ident>()?.to_string()),
    };
    let value = input.parse()?;
    let output = input.parse::<Option<Token![=>]>>()?.map(|_| input.parse()).transpose()?;
    Ok(Operand::Register { direction, register, value, output })
}

fn list<T: syn::parse::Parse>(input: ParseStream<'_>) -> syn::Result<Vec<T>> {
    let inside;
    parenthesized!(inside in input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated(&inside)?.into_iter().collect())
}
