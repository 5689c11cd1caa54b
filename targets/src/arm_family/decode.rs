//! Instructions written as numbers. They are turned back into text, so that one table serves both.

use std::fmt::Write;

use asmlens_mc::{Context, Instruction, Streamer};

use crate::effects::{Decoded, Effects, InstructionSet, Unmatched};
use crate::{Assembler, Triple};

/// An encoding, and its text. The first that matches is used.
///
/// The encoding gives each bit from the highest down: `0`, `1`, `.` for either, or the letter of
/// the field that it belongs to. In the text, a field goes between angle brackets:
///
/// | Form | Prints |
/// | --- | --- |
/// | `<i>`, `<i*8>`, `<t+1>` | its value, perhaps scaled or increased |
/// | `<Nn>` | two fields as one number, the higher first |
/// | `<-i>`, `<-i*8>` | the same, with a sign |
/// | `<d:zr>`, `<n:sp>` | an AArch64 register's number, or this name for 31 |
/// | `<c:cond>` | an Arm condition |
/// | `<s=w,x>` | the choice that it selects; `?` marks one that is not this encoding |
pub(crate) type Encoding = (&'static str, &'static str);

const CONDITIONS: &str = "eq,ne,cs,cc,mi,pl,vs,vc,hi,ls,ge,lt,gt,le,al,?";

/// The text of the instruction in the low `bits` bits of `word`.
pub(crate) fn disassemble(table: &[Encoding], word: u32, bits: usize) -> Result<String, Unmatched> {
    let matching = |&(pattern, template): &Encoding| {
        let pattern: Vec<_> = pattern.bytes().filter(|&letter| letter != b' ').collect();
        if pattern.len() != bits {
            return None;
        }
        let lettered = || pattern.iter().zip((0..bits).rev().map(|bit| (word >> bit & 1) as u8));
        let fixed =
            lettered().all(|(&letter, bit)| !letter.is_ascii_digit() || letter == b'0' + bit);
        let field = |name: u8| {
            let own = lettered().filter(|(letter, _)| **letter == name);
            own.fold((0, 0), |(value, width), (_, bit)| (value << 1 | i64::from(bit), width + 1))
        };
        fixed.then(|| fill(template, field))?
    };
    let text = table.iter().find_map(matching);
    text.ok_or_else(|| Unmatched::Unknown(format!("the instruction encoded as {word:#x}")))
}

/// `field` gives the value and the width of a field.
fn fill(template: &str, field: impl Fn(u8) -> (i64, u32)) -> Option<String> {
    let mut pieces = template.split('<');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (form, after) = piece.split_once('>')?;
        let unsigned = form.trim_start_matches('-');
        let (names, style) =
            unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_alphabetic).count());
        let join = |(high, width), (low, more): (i64, u32)| (high << more | low, width + more);
        let (mut value, width) = names.bytes().map(&field).fold((0, 0), join);
        if unsigned != form {
            value -= value >> (width - 1) << width;
        }
        let choose = |list: &'static str| list.split(',').nth(value as usize);
        match style.split_at_checked(1) {
            Some((":", "cond")) => text += choose(CONDITIONS).filter(|&name| name != "?")?,
            Some((":", name)) if value == 31 => text += name,
            Some(("=", list)) => {
                text += list.split(',').nth(value as usize).filter(|&c| c != "?")?
            }
            Some(("*", factor)) => write!(text, "{}", value * factor.parse::<i64>().ok()?).ok()?,
            Some(("+", more)) => write!(text, "{}", value + more.parse::<i64>().ok()?).ok()?,
            _ => write!(text, "{value}").ok()?,
        }
        text += after;
    }
    Some(text.replace("xsp", "sp").replace("x31", "xzr").replace("w31", "wzr"))
}

pub(crate) fn cut_short() -> Unmatched {
    Unmatched::Unknown("data that is less than an instruction".into())
}

/// What the instruction of `length` bytes does whose text is the last line of `text`.
pub(crate) fn through_text(
    target: &Triple,
    text: &str,
    length: usize,
    machine: &mut impl InstructionSet,
) -> Result<Decoded, Unmatched> {
    struct Catcher<'a, T>(&'a mut T, Option<(String, Result<Effects, Unmatched>)>);

    impl<T: InstructionSet> Streamer for Catcher<'_, T> {
        fn instruction(&mut self, context: &Context, instruction: &Instruction) {
            self.1 = Some((instruction.mnemonic.to_string(), self.0.effects(instruction, context)));
        }
    }

    let mut catcher = Catcher(machine, None);
    Assembler::new(target).feed("<encoding>", text, &mut catcher);
    let Some((mnemonic, Ok(mut effects))) = catcher.1 else {
        let line = text.lines().last().unwrap_or_default();
        return Err(Unmatched::Unknown(format!("the encoded instruction `{line}`")));
    };
    effects.reads.iter_mut().chain(&mut effects.writes).for_each(|access| access.implicit = true);
    Ok(Decoded { length, mnemonic, effects })
}
