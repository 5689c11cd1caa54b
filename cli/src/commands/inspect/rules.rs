//! The rules of one row of a frame, with their registers named.

use std::fmt::{self, Display};

use asmlens_targets::Triple;
use asmlens_targets::mc::module_info::{CfaRule, FrameRules, RegisterRule};
use serde::Serialize;

use super::expression;

#[derive(Serialize)]
pub(super) struct Rules {
    pub(super) cfa: Rule,
    pub(super) registers: Vec<Saved>,
    pub(super) signed_return_address: bool,
}

#[derive(Serialize)]
pub(super) struct Saved {
    pub(super) name: String,
    number: u32,
    #[serde(flatten)]
    pub(super) rule: Rule,
}

/// Where a value is. It displays with brackets around an address that is read from.
#[derive(Serialize)]
#[serde(tag = "rule", rename_all = "kebab-case")]
pub(super) enum Rule {
    Undefined,
    SameValue,
    Offset { offset: i64 },
    ValueOffset { offset: i64 },
    Register { register: String, offset: i64 },
    Expression { expression: String },
    ValueExpression { expression: String },
}

impl Rules {
    pub(super) fn of(rules: &FrameRules, triple: &Triple) -> Self {
        let name = |number| triple.dwarf_register_name(number).unwrap_or(format!("#{number}"));
        let spelled = |bytes: &[u8], start| expression::spell(bytes, start, &name);
        let cfa = match &rules.cfa {
            &CfaRule::Register { register, offset } => {
                Rule::Register { register: name(register), offset }
            }
            CfaRule::Expression(bytes) => {
                Rule::ValueExpression { expression: spelled(bytes, None) }
            }
            _ => Rule::Undefined,
        };
        let rule = |rule: &RegisterRule| match rule {
            RegisterRule::SameValue => Rule::SameValue,
            &RegisterRule::Offset(offset) => Rule::Offset { offset },
            &RegisterRule::ValueOffset(offset) => Rule::ValueOffset { offset },
            &RegisterRule::Register(holder) => Rule::Register { register: name(holder), offset: 0 },
            RegisterRule::Expression(bytes) => {
                Rule::Expression { expression: spelled(bytes, Some("cfa")) }
            }
            RegisterRule::ValueExpression(bytes) => {
                Rule::ValueExpression { expression: spelled(bytes, Some("cfa")) }
            }
            _ => Rule::Undefined,
        };
        let saved = |(number, how): &(u32, _)| Saved {
            name: name(*number),
            number: *number,
            rule: rule(how),
        };
        let registers = rules.registers.iter().map(saved).collect();
        Self { cfa, registers, signed_return_address: rules.signed_return_address }
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined => f.write_str("undefined"),
            Self::SameValue => f.write_str("same"),
            Self::Offset { offset } => write!(f, "[cfa{offset:+}]"),
            Self::ValueOffset { offset } => write!(f, "cfa{offset:+}"),
            Self::Register { register, offset: 0 } => f.write_str(register),
            Self::Register { register, offset } => write!(f, "{register}{offset:+}"),
            Self::Expression { expression } => write!(f, "[{expression}]"),
            Self::ValueExpression { expression } => f.write_str(expression),
        }
    }
}
