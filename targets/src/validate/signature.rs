//! An instruction's operands as the table spells them, and the table's rules for them.
//!
//! A form has a rule for each number and each register, with commas between. An empty one allows
//! anything, and `&` joins two. A list of registers counts as its first.
//!
//! | Rule | Allows |
//! | --- | --- |
//! | `0..7`, `0..30/2`, `90;270` | These values, or the registers with these numbers |
//! | `=0`, `=0+1` | The register in that place again, or the one after it |
//! | `~0` | Any but the register in that place |
//! | `!13` | Any register, but not this one on older CPUs |

use std::fmt::{self, Write};

use smallvec::SmallVec;

/// The shape of an instruction's operands, with their numbers and registers.
#[derive(Debug, Default)]
pub(crate) struct Signature {
    pub(super) text: String,
    /// For each `#`, its value if that is known.
    numbers: SmallVec<[Option<i64>; 4]>,
    registers: SmallVec<[Option<Numbered>; 6]>,
    /// Whether the rules for older CPUs hold.
    pub(crate) is_for_older_cpu: bool,
}

/// A register as the rules count it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Numbered {
    /// What the names of its kind start with.
    pub(crate) letters: &'static str,
    pub(crate) number: u8,
    /// Its name, if that has no number: `sp`, `xzr`.
    pub(crate) special: Option<&'static str>,
}

impl fmt::Display for Numbered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.special {
            Some(name) => write!(f, "`{name}`"),
            None => write!(f, "`{}{}`", self.letters, self.number),
        }
    }
}

impl Signature {
    /// Starts the token of the next operand.
    pub(crate) fn operand(&mut self, token: impl fmt::Display) {
        if !self.text.is_empty() {
            self.text.push('|');
        }
        self.extend(token);
    }

    /// Adds to the last token.
    pub(crate) fn extend(&mut self, text: impl fmt::Display) {
        // Writing to a string cannot fail.
        _ = write!(self.text, "{text}");
    }

    /// Gives the value of the next `#`.
    pub(crate) fn number(&mut self, value: Option<i64>) {
        self.numbers.push(value);
    }

    /// Gives the next register; `None` for one that the rules do not cover.
    pub(crate) fn register(&mut self, register: Option<Numbered>) {
        self.registers.push(register);
    }

    /// The first rule that the operands break, as the end of a sentence about the mnemonic.
    pub(super) fn broken_rule(&self, numbers: &str, registers: &str) -> Option<String> {
        let mut numbers = numbers.split(',').zip(&self.numbers);
        numbers.find_map(|(rule, number)| number_fault(rule, (*number)?)).or_else(|| {
            registers.split(',').zip(&self.registers).find_map(|(rules, register)| {
                rules.split_terminator('&').find_map(|rule| self.register_fault(rule, (*register)?))
            })
        })
    }

    fn register_fault(&self, rule: &str, register: Numbered) -> Option<String> {
        let at = |place: &str| *self.registers.get(place.parse::<usize>().ok()?)?;
        let number = i64::from(register.number);
        match rule.split_at_checked(1)? {
            ("!", excluded) => (self.is_for_older_cpu && excluded.parse() == Ok(number))
                .then(|| format!("cannot take {register} here on this CPU")),
            ("~", place) => {
                let other = at(place)?;
                (other.number == register.number && register.special.or(other.special).is_none())
                    .then(|| format!("cannot take {register} in both of these places"))
            }
            ("=", tie) => {
                let (place, distance) = tie.split_once('+').unwrap_or((tie, "0"));
                let wanted = at(place)?.number.checked_add_signed(distance.parse().ok()?)?;
                let why = if distance == "0" { "again" } else { "to complete the pair" };
                let named = Numbered { number: wanted, special: None, ..register };
                (wanted != register.number)
                    .then(|| format!("takes {named} here {why}, not {register}"))
            }
            _ if runs(rule).any(|run| run.contains(number)) => None,
            _ => Some(match runs(rule).collect::<Vec<_>>()[..] {
                [Run { low, high, step }] if low < high => {
                    let letters = register.letters;
                    let kind = match (step, low % 2) {
                        (1, _) => "a".into(),
                        (2, 0) => "an even".into(),
                        (2, _) => "an odd".into(),
                        _ => format!("every {step}th"),
                    };
                    format!(
                        "takes {kind} register from `{letters}{low}` to `{letters}{high}` here, not {register}"
                    )
                }
                _ => format!("cannot take {register} here"),
            }),
        }
    }
}

/// `LOW..HIGH/STEP`, or a shorter way to write it.
#[derive(Clone, Copy)]
struct Run {
    low: i64,
    high: i64,
    step: i64,
}

impl Run {
    fn contains(self, number: i64) -> bool {
        (self.low..=self.high).contains(&number) && (number - self.low) % self.step == 0
    }
}

fn runs(rule: &str) -> impl Iterator<Item = Run> {
    rule.split(';').filter_map(|run| {
        let (ends, step) = run.split_once('/').unwrap_or((run, "1"));
        let (low, high) = ends.split_once("..").unwrap_or((ends, ends));
        Some(Run { low: low.parse().ok()?, high: high.parse().ok()?, step: step.parse().ok()? })
    })
}

fn number_fault(rule: &str, number: i64) -> Option<String> {
    // An assembler may cut a number to 32 bits first.
    let fits = |run: Run| run.contains(number) || run.contains((number as i32).into());
    if rule.is_empty() || runs(rule).any(fits) {
        return None;
    }
    let wanted = match runs(rule).collect::<Vec<_>>()[..] {
        [Run { low, high, .. }] if low == high => format!("only {low}"),
        [Run { low, high, step: 1 }] => format!("a number from {low} to {high}"),
        [Run { low, high, step }] => format!("a multiple of {step} from {low} to {high}"),
        _ => rule.replace(';', " or "),
    };
    Some(format!("takes {wanted} here, not {number}"))
}
