//! Finding macro definitions under which `#if` expressions hold.
//!
//! A backtracking search over the macros, with three-valued evaluation to prune it.

use std::collections::BTreeMap;

/// The most assignments that are tried for one set of conditions.
const MAX_STEPS: usize = 4096;
/// The most tokens in one expression, which bounds the evaluator's recursion.
const MAX_TOKENS: usize = 1024;

/// The binary operators, the loosest first.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// The state of a macro.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Macro {
    Undefined,
    /// With its value, if that is a known integer.
    Defined(Option<i64>),
}

/// The macros that were chosen, by name.
pub(super) type Assignment<'a> = BTreeMap<&'a str, Macro>;

/// Expressions that must all hold.
pub(super) struct Conditions<'a>(Vec<Vec<&'a str>>);

impl<'a> Conditions<'a> {
    pub(super) fn new(expressions: impl IntoIterator<Item = &'a String>) -> Self {
        let tokens = expressions.into_iter().map(|text| tokens(text));
        Self(tokens.filter(|tokens| tokens.len() <= MAX_TOKENS).collect())
    }

    /// The macros that they test.
    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().flatten().copied().filter(|token| is_name(token) && *token != "defined")
    }

    /// A choice for the macros that `fixed` leaves open, under which no expression is false. A macro
    /// stays as `usual` has it unless it must change. What cannot be evaluated, such as
    /// `__has_include(<a.h>)`, is hoped to be true.
    pub(super) fn solve(
        &self,
        fixed: &dyn Fn(&str) -> Option<Macro>,
        usual: &dyn Fn(&str) -> Macro,
    ) -> Option<Assignment<'a>> {
        let mut pending = vec![Assignment::new()];
        for _ in 0..MAX_STEPS {
            let assignment = pending.pop()?;
            let lookup = |name: &str| fixed(name).or(assignment.get(name).copied());
            let outcomes: Vec<_> = self.0.iter().map(|it| (evaluate(it, &lookup), it)).collect();
            if outcomes.iter().any(|((value, _), _)| *value == Some(0)) {
                continue;
            }
            let mut undecided = outcomes.iter().filter(|((value, _), _)| value.is_none());
            let Some((name, tokens)) = undecided.find_map(|((_, open), it)| Some(((*open)?, it)))
            else {
                return Some(assignment);
            };
            let numbers = tokens.iter().filter_map(|token| integer(token));
            let values = numbers.flat_map(|it| [it, it.wrapping_add(1), it.wrapping_sub(1)]);
            let mut choices = vec![usual(name)];
            let defined =
                [1].into_iter().chain(values).chain([0]).map(|it| Macro::Defined(Some(it)));
            for choice in [Macro::Undefined].into_iter().chain(defined) {
                choices.extend((!choices.contains(&choice)).then_some(choice));
            }
            for choice in choices.into_iter().rev() {
                pending.push_mut(assignment.clone()).insert(name, choice);
            }
        }
        None
    }
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

fn tokens(mut text: &str) -> Vec<&str> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let mut operators = PRECEDENCE.into_iter().flatten();
        let length = match first {
            _ if is_in_word(first) => text.find(|c| !is_in_word(c)).unwrap_or(text.len()),
            _ if operators.any(|it| it.len() == 2 && text.starts_with(it)) => 2,
            _ => first.len_utf8(),
        };
        tokens.push(&text[..length]);
        text = &text[length..];
    }
    tokens
}

/// The value of an integer literal of C.
pub(super) fn integer(token: &str) -> Option<i64> {
    let digits = token.trim_end_matches(['u', 'U', 'l', 'L']).to_ascii_lowercase();
    let value = match digits.as_bytes() {
        [b'0', b'x', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', ..] => u64::from_str_radix(&digits, 8),
        _ => digits.parse(),
    };
    value.ok().map(u64::cast_signed)
}

/// The value of an expression if it is known, and the first macro that `lookup` has no answer for.
fn evaluate<'a>(
    tokens: &[&'a str],
    lookup: &dyn Fn(&str) -> Option<Macro>,
) -> (Option<i64>, Option<&'a str>) {
    let mut evaluator = Evaluator { tokens, lookup, open: None };
    let value = evaluator.conditional();
    (value.filter(|_| evaluator.tokens.is_empty()), evaluator.open)
}

/// A precedence-climbing evaluator. `None` is an unknown value.
struct Evaluator<'t, 'a> {
    tokens: &'t [&'a str],
    lookup: &'t dyn Fn(&str) -> Option<Macro>,
    open: Option<&'a str>,
}

impl<'a> Evaluator<'_, 'a> {
    fn eat(&mut self, any: &[&str]) -> Option<&'a str> {
        self.tokens.first().filter(|token| any.contains(token))?;
        self.tokens.split_off_first().copied()
    }

    fn conditional(&mut self) -> Option<i64> {
        let condition = self.binary(0);
        if self.eat(&["?"]).is_none() {
            return condition;
        }
        let (then, _, otherwise) = (self.conditional(), self.eat(&[":"]), self.conditional());
        if condition? != 0 { then } else { otherwise }
    }

    fn binary(&mut self, lowest: usize) -> Option<i64> {
        let mut left = self.unary();
        loop {
            let mut levels = PRECEDENCE.iter().enumerate().skip(lowest);
            let Some((level, operator)) =
                levels.find_map(|(level, it)| Some((level, self.eat(it)?)))
            else {
                return left;
            };
            left = apply(operator, left, self.binary(level + 1));
        }
    }

    fn unary(&mut self) -> Option<i64> {
        match *self.tokens.split_off_first()? {
            "!" => self.unary().map(|value| (value == 0).into()),
            "-" => self.unary().map(i64::wrapping_neg),
            "~" => self.unary().map(|value| !value),
            "+" => self.unary(),
            "(" => (self.conditional(), self.eat(&[")"])).0,
            "defined" => {
                let has_brackets = self.eat(&["("]).is_some();
                let name = *self.tokens.split_off_first()?;
                has_brackets.then(|| self.eat(&[")"]));
                Some((self.state_of(name)? != Macro::Undefined).into())
            }
            name if is_name(name) && self.eat(&["("]).is_some() => {
                let mut depth = 1;
                while depth > 0 {
                    let token = *self.tokens.split_off_first()?;
                    depth += i32::from(token == "(") - i32::from(token == ")");
                }
                None
            }
            name if is_name(name) => match self.state_of(name)? {
                Macro::Undefined => Some(0),
                Macro::Defined(value) => value,
            },
            literal => integer(literal),
        }
    }

    fn state_of(&mut self, name: &'a str) -> Option<Macro> {
        let state = (self.lookup)(name);
        self.open = self.open.or(state.is_none().then_some(name));
        state
    }
}

fn apply(operator: &str, left: Option<i64>, right: Option<i64>) -> Option<i64> {
    let truths = [left, right].map(|value| value.map(|value| value != 0));
    match operator {
        "||" if truths.contains(&Some(true)) => return Some(1),
        "&&" if truths.contains(&Some(false)) => return Some(0),
        _ => {}
    }
    let (a, b) = (left?, right?);
    Some(match operator {
        "||" => 0,
        "&&" => 1,
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "<=" => (a <= b).into(),
        ">=" => (a >= b).into(),
        "<<" => a.checked_shl(b.try_into().ok()?)?,
        ">>" => a.checked_shr(b.try_into().ok()?)?,
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        _ => a.checked_rem(b)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The definitions that satisfy `conditions`, where `ON` is 8 and `OFF` is undefined for good.
    fn solved(conditions: &[&str]) -> Option<String> {
        let conditions: Vec<_> = conditions.iter().map(ToString::to_string).collect();
        let fixed = |name: &str| match name {
            "ON" => Some(Macro::Defined(Some(8))),
            "OFF" => Some(Macro::Undefined),
            _ => None,
        };
        let assignment = Conditions::new(&conditions).solve(&fixed, &|_| Macro::Undefined)?;
        let defined = assignment.into_iter().filter_map(|(name, state)| match state {
            Macro::Defined(value) => Some(format!("{name}={}", value?)),
            Macro::Undefined => None,
        });
        Some(defined.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn only_what_is_needed_is_defined() {
        for (conditions, expected) in [
            (&["defined(A) && !defined B", "C || ON"][..], "A=1"),
            (&["!(defined(A))", "defined(A) || defined(B)"], "B=1"),
            (&["WIDTH == 0x40UL", "V > 6 && V - ON < 0"], "V=7 WIDTH=64"),
            (&["defined(A) && !A"], "A=0"),
            (&["ON == 2 + 2 * 3 ? X : OFF"], "X=1"),
            (&["__has_include(<a/b.h>) && A"], "A=1"),
        ] {
            assert_eq!(solved(conditions).as_deref(), Some(expected), "{conditions:?}");
        }
    }

    #[test]
    fn a_contradiction_has_no_solution() {
        for conditions in [&["0"][..], &["OFF"], &["ON < 8"], &["A", "!defined(A)"]] {
            assert_eq!(solved(conditions), None, "{conditions:?}");
        }
    }

    #[test]
    fn a_malformed_expression_rules_nothing_out() {
        for text in ["", "(((", "1 / 0", "defined", "1 << 99", "'é' ==", &"!".repeat(100_000)] {
            assert_eq!(solved(&[text]).as_deref(), Some(""), "{text}");
        }
    }
}
