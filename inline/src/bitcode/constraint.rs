//! LLVM's constraint strings, paired with the values of the call.

use asmlens_bitcode::{ArgumentValue, AsmArgument, AsmCall, AsmResult};

/// What a constraint applies to.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// An output that the call returns.
    Result(&'a AsmResult),
    /// An input, or the address of an operand in memory.
    Argument(&'a AsmArgument),
    Label,
}

/// An operand, as `$0` counts them.
pub(super) struct Constraint<'a> {
    pub(super) is_output: bool,
    pub(super) is_early: bool,
    /// Whether the argument is the operand's address.
    pub(super) is_indirect: bool,
    /// `r`, `{ax}`, `0`, `^Yk`, `r|m`.
    pub(super) codes: &'a str,
    pub(super) subject: Subject<'a>,
}

impl<'a> Constraint<'a> {
    /// What stands in the braces of `{ax}`.
    pub(super) fn register(&self) -> Option<&'a str> {
        self.codes.strip_prefix('{')?.strip_suffix('}').filter(|name| !name.contains('{'))
    }

    /// The output that this input shares its place with.
    pub(super) fn tie(&self) -> Option<usize> {
        self.codes.parse().ok()
    }
}

pub(super) struct Constraints<'a> {
    pub(super) operands: Vec<Constraint<'a>>,
    pub(super) clobbers: Vec<&'a str>,
}

impl<'a> Constraints<'a> {
    /// `None` if the call has too few values for its constraints.
    pub(super) fn parse(call: &'a AsmCall) -> Option<Self> {
        let (mut results, mut arguments) = (call.results.iter(), call.arguments.iter());
        let mut all = Self { operands: Vec::new(), clobbers: Vec::new() };
        for text in call.asm.constraints.split(',').filter(|text| !text.is_empty()) {
            if let Some(clobber) = text.strip_prefix('~') {
                all.clobbers.push(clobber.trim_matches(['{', '}']));
                continue;
            }
            let codes = text.trim_start_matches(['=', '&', '*', '!', '%']);
            let has = |mark| text[..text.len() - codes.len()].contains(mark);
            let subject = if has('!') {
                Subject::Label
            } else if has('=') && !has('*') {
                Subject::Result(results.next()?)
            } else {
                match arguments.next()? {
                    argument if argument.value == ArgumentValue::Label => Subject::Label,
                    argument => Subject::Argument(argument),
                }
            };
            all.operands.push(Constraint {
                is_output: has('='),
                is_early: has('&'),
                is_indirect: has('*'),
                codes,
                subject,
            });
        }
        Some(all)
    }
}
