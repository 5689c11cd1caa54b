//! Conditional compilation.
//!
//! A crate is read once, not once per configuration: each piece of code carries the [`Condition`]
//! under which it is compiled. Where there is asm, the [`Solver`] finds configurations that meet it.

mod platform;
mod solver;

use std::rc::Rc;

use proc_macro2::{TokenStream, TokenTree};
use syn::{Attribute, Meta};

use super::limits::MAX_SETTINGS;
use super::tokens::{flatten, is_punct, split_commas, string_value};
use platform::Platform;
pub(super) use solver::{Configuration, Ports, Solver};

/// A configuration option, such as `unix` or `feature = "std"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Setting {
    pub(super) name: Rc<str>,
    pub(super) value: Option<Rc<str>>,
}

impl Setting {
    pub(super) fn new(name: &str, value: Option<&str>) -> Self {
        Self { name: name.into(), value: value.map(Into::into) }
    }

    /// The value, if this sets `name`.
    fn value_of(&self, name: &str) -> Option<&str> {
        self.value.as_deref().filter(|_| &*self.name == name)
    }
}

/// A configuration predicate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Condition {
    Constant(bool),
    Set(Setting),
    Not(Rc<Condition>),
    All(Rc<[Condition]>),
    Any(Rc<[Condition]>),
}

impl Default for Condition {
    fn default() -> Self {
        Self::ALWAYS
    }
}

impl Condition {
    pub(super) const ALWAYS: Self = Self::Constant(true);
    pub(super) const NEVER: Self = Self::Constant(false);

    /// Reads one predicate. What rustc would refuse never holds.
    pub(super) fn parse(tokens: &[TokenTree]) -> Self {
        match tokens {
            [TokenTree::Ident(name)] if name == "true" => Self::ALWAYS,
            [TokenTree::Ident(name)] if name == "false" => Self::NEVER,
            [TokenTree::Ident(name)] => Self::Set(Setting::new(&name.to_string(), None)),
            [TokenTree::Ident(name), equals, value] if is_punct(equals, '=') => string_value(value)
                .map_or(Self::NEVER, |value| {
                    Self::Set(Setting::new(&name.to_string(), Some(&value)))
                }),
            [TokenTree::Ident(name), TokenTree::Group(list)] => match name.to_string().as_str() {
                "all" => Self::parse_list(list.stream()),
                "not" => Self::parse_list(list.stream()).not(),
                "any" => Self::any(split_commas(list.stream()).iter().map(|p| Self::parse(p))),
                "version" => Self::ALWAYS,
                _ => Self::NEVER,
            },
            _ => Self::NEVER,
        }
    }

    /// Reads predicates between commas, which must all hold.
    pub(super) fn parse_list(tokens: TokenStream) -> Self {
        Self::all(split_commas(tokens).iter().map(|predicate| Self::parse(predicate)))
    }

    pub(super) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            match part {
                Self::Constant(true) => {}
                Self::Constant(false) => return Self::NEVER,
                Self::All(inner) => kept.extend_from_slice(&inner),
                other => kept.push(other),
            }
        }
        if kept.len() > 1 { Self::All(kept.into()) } else { kept.pop().unwrap_or(Self::ALWAYS) }
    }

    pub(super) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            match part {
                Self::Constant(false) => {}
                Self::Constant(true) => return Self::ALWAYS,
                Self::Any(inner) => kept.extend_from_slice(&inner),
                other => kept.push(other),
            }
        }
        if kept.len() > 1 { Self::Any(kept.into()) } else { kept.pop().unwrap_or(Self::NEVER) }
    }

    pub(super) fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (only, Self::Constant(true)) | (Self::Constant(true), only) => only.clone(),
            _ => Self::all([self.clone(), other.clone()]),
        }
    }

    /// The opposite, with negation pushed down to the settings.
    pub(super) fn not(&self) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(!value),
            Self::Set(_) => Self::Not(Rc::new(self.clone())),
            Self::Not(inner) => (**inner).clone(),
            Self::All(parts) => Self::any(parts.iter().map(Self::not)),
            Self::Any(parts) => Self::all(parts.iter().map(Self::not)),
        }
    }

    /// The part of this condition that `known` does not already state.
    pub(super) fn given(&self, known: &Self) -> Self {
        Self::all(self.parts().iter().filter(|part| !known.parts().contains(part)).cloned())
    }

    fn parts(&self) -> &[Self] {
        if let Self::All(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    /// What is left once the settings that `known` decides are put in.
    fn simplify(&self, known: &impl Fn(&Setting) -> Option<bool>) -> Self {
        match self {
            Self::Constant(_) => self.clone(),
            Self::Set(setting) => known(setting).map_or_else(|| self.clone(), Self::Constant),
            Self::Not(inner) => match inner.simplify(known) {
                Self::Set(_) => self.clone(),
                other => other.not(),
            },
            Self::All(parts) => Self::all(parts.iter().map(|part| part.simplify(known))),
            Self::Any(parts) => Self::any(parts.iter().map(|part| part.simplify(known))),
        }
    }

    /// Whether it holds if exactly the settings that `is_on` accepts are on.
    fn evaluate(&self, is_on: &impl Fn(&Setting) -> bool) -> bool {
        match self {
            Self::Constant(value) => *value,
            Self::Set(setting) => is_on(setting),
            Self::Not(inner) => !inner.evaluate(is_on),
            Self::All(parts) => parts.iter().all(|part| part.evaluate(is_on)),
            Self::Any(parts) => parts.iter().any(|part| part.evaluate(is_on)),
        }
    }

    /// How often it mentions a setting.
    fn length(&self) -> usize {
        match self {
            Self::Constant(_) => 0,
            Self::Set(_) => 1,
            Self::Not(inner) => inner.length(),
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::length).sum(),
        }
    }

    /// Every setting that is mentioned, and whether it is asked to be on.
    fn settings(&self) -> Vec<(&Setting, bool)> {
        let mut found = Vec::new();
        let mut pending = vec![(self, true)];
        while let Some((condition, on)) = pending.pop() {
            match condition {
                Self::Constant(_) => {}
                Self::Set(setting) => found.push((setting, on)),
                Self::Not(inner) => pending.push((inner, !on)),
                Self::All(parts) | Self::Any(parts) => {
                    pending.extend(parts.iter().rev().map(|part| (part, on)));
                }
            }
        }
        found
    }

    /// Whether solving it could take for ever.
    pub(super) fn is_too_long(&self) -> bool {
        self.length() > MAX_SETTINGS
    }

    /// Whether the target's name alone decides it.
    pub(super) fn is_about_platform(&self) -> bool {
        let is_fixed = |name: &str| name.starts_with("target_") && name != "target_feature";
        self.settings().iter().all(|(setting, _)| is_fixed(&setting.name))
    }

    /// The values that the condition asks `name` to have.
    fn wanted<'a>(&'a self, name: &str) -> Vec<&'a str> {
        let on = self.settings().into_iter().filter(|&(_, on)| on);
        let mut values: Vec<_> = on.filter_map(|(setting, _)| setting.value_of(name)).collect();
        values.sort_unstable();
        values.dedup();
        values
    }
}

/// The attributes of one piece of syntax, with `cfg_attr` unfolded.
#[derive(Default)]
pub(super) struct Attributes {
    /// When the piece is compiled.
    pub(super) condition: Condition,
    others: Vec<(Condition, Vec<TokenTree>)>,
}

impl Attributes {
    pub(super) fn of(attributes: &[Attribute]) -> Self {
        let mut all = Self::default();
        for attribute in attributes {
            let name = attribute.path().segments.last().map(|segment| &segment.ident);
            let Some(name) = name.filter(|name| *name != "doc") else { continue };
            let mut tokens = vec![TokenTree::Ident(name.clone())];
            match &attribute.meta {
                Meta::Path(_) => {}
                Meta::List(list) => tokens.push(super::tokens::parenthesize(list.tokens.clone())),
                Meta::NameValue(pair) => tokens.extend(super::tokens::assignment(&pair.value)),
            }
            all.add(&Condition::ALWAYS, tokens);
        }
        all
    }

    /// Adds what stands between the brackets of an attribute that applies `when`.
    pub(super) fn add(&mut self, when: &Condition, tokens: Vec<TokenTree>) {
        if let [TokenTree::Ident(name), TokenTree::Group(list)] = tokens.as_slice() {
            if name == "cfg" {
                let required = Condition::any([when.not(), Condition::parse_list(list.stream())]);
                self.condition = self.condition.and(&required);
                return;
            } else if name == "cfg_attr" || name == "unsafe" {
                let mut parts = split_commas(list.stream()).into_iter();
                let predicate = if name == "unsafe" { None } else { parts.next() };
                let when = predicate.map_or(when.clone(), |p| when.and(&Condition::parse(&p)));
                return parts.for_each(|part| self.add(&when, part));
            }
        }
        self.others.push((when.clone(), tokens));
    }

    /// Whether the attribute `name` applies in any configuration.
    pub(super) fn has(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    /// Whether no `cfg_attr` gives the attribute `name`.
    pub(super) fn is_unconditional(&self, name: &str) -> bool {
        self.named(name).all(|(when, _)| *when == Condition::ALWAYS)
    }

    /// The value of each `name = "value"`, and when it applies.
    pub(super) fn values<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = (&'a Condition, String)> {
        self.named(name).filter_map(|(when, tokens)| Some((when, string_value(tokens.get(2)?)?)))
    }

    /// The tokens in the parentheses of each `name(...)`.
    pub(super) fn arguments<'a>(&'a self, name: &'a str) -> impl Iterator<Item = TokenTree> {
        self.named(name).flat_map(|(_, tokens)| match tokens.get(1) {
            Some(TokenTree::Group(list)) => flatten(list.stream()),
            _ => Vec::new(),
        })
    }

    /// Whether there is no attribute but these.
    pub(super) fn are_among(&self, names: &[&str]) -> bool {
        names.iter().map(|name| self.named(name).count()).sum::<usize>() == self.others.len()
    }

    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a (Condition, Vec<TokenTree>)> {
        self.others.iter().filter(
            move |(_, tokens)| matches!(tokens.first(), Some(TokenTree::Ident(first)) if first == name),
        )
    }
}
