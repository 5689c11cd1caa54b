//! `.rept`, `.irp` and `.irpc`.

use asmlens_mc::{Span, Text};

use super::{BodyUse, Capture, MacroArgument, Operands, ParameterSyntax, Template};
use crate::state::State;
use crate::{Cursor, Result};

/// What one iteration costs beyond the body's text, against the limit on expanded text.
const ROUND_COST: usize = 12;
/// The same for each statement in it, since `nop;` takes far longer than four bytes usually do.
const STATEMENT_COST: usize = 4;

/// What a repeat's opening statement says.
pub(super) enum Repetition {
    Times(u64),
    Each { directive: &'static str, parameter: Vec<u8>, values: Vec<MacroArgument> },
}

/// A repeat that is under way.
pub(super) struct Iterations {
    opener: Span,
    body: Body,
    values: Vec<MacroArgument>,
    done: u64,
    total: u64,
}

enum Body {
    /// The same each time, so it is read where it stands.
    Plain(Text),
    Filled(Template),
}

impl Repetition {
    pub(super) fn start(self, state: &mut State, text: Text, opener: Span) -> Result<()> {
        let syntax = ParameterSyntax::of(state);
        let (total, values, body) = match self {
            Self::Times(count) => {
                let statements = memchr::memchr3_iter(b'\n', b';', b':', text.bytes()).count();
                let each = text.bytes().len() + statements * STATEMENT_COST + ROUND_COST;
                state.spend(
                    usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(each),
                    opener,
                )?;
                let counts = memchr::memmem::find(text.bytes(), b"\\+").is_some();
                let template =
                    counts.then(|| Template::new(".rept".into(), text.clone(), &[], syntax));
                let body =
                    template.filter(Template::has_holes).map_or(Body::Plain(text), Body::Filled);
                (count, Vec::new(), body)
            }
            Self::Each { directive, parameter, values } => {
                let body =
                    Body::Filled(Template::new(directive.into(), text, &[&parameter], syntax));
                // With no values, GNU as still runs one iteration.
                (values.len().max(syntax.is_gnu.into()) as u64, values, body)
            }
        };
        state.enter_repeat(Iterations { opener, body, values, done: 0, total }, opener)
    }
}

impl Iterations {
    /// The text of the next iteration, if there is one.
    pub(super) fn next(&mut self, state: &mut State) -> Result<Option<Text>> {
        let round = self.done;
        if round == self.total {
            return Ok(None);
        }
        self.done += 1;
        let value = self.values.get(round as usize).map_or(&[][..], std::slice::from_ref);
        match &self.body {
            Body::Plain(text) => Ok(Some(text.clone())),
            Body::Filled(body) => body.fill(state, value, round, self.opener).map(Some),
        }
    }
}

fn open(
    cursor: &mut Cursor<'_>,
    read: impl FnOnce(&mut Cursor<'_>) -> Result<Repetition>,
) -> Result<()> {
    let (purpose, result) = match read(cursor) {
        Ok(repetition) => (BodyUse::Repeat(repetition), Ok(())),
        Err(error) => (BodyUse::DiscardRepeat, Err(error)),
    };
    cursor.state.capture = Some(Capture::new(purpose, cursor.statement_span()));
    result
}

/// `.rept count`
pub(crate) fn repeat(cursor: &mut Cursor<'_>) -> Result<()> {
    open(cursor, |cursor| match cursor.at_end() {
        true => Ok(Repetition::Times(0)),
        false => cursor.constant_as("the count").map(Repetition::Times),
    })
}

fn parameter(cursor: &mut Cursor<'_>) -> Result<(Vec<u8>, Operands)> {
    let missing = cursor.span();
    let mut operands = Operands::here(cursor);
    let name =
        operands.name().ok_or_else(|| cursor.error(missing, "expected a parameter's name"))?;
    operands.skip_separator();
    Ok((name, operands))
}

/// `.irp parameter[,] value...`
pub(crate) fn for_each_value(cursor: &mut Cursor<'_>) -> Result<()> {
    open(cursor, |cursor| {
        let (parameter, operands) = parameter(cursor)?;
        Ok(Repetition::Each { directive: ".irp", parameter, values: operands.values(cursor)? })
    })
}

/// `.irpc parameter[,] characters`
pub(crate) fn for_each_character(cursor: &mut Cursor<'_>) -> Result<()> {
    open(cursor, |cursor| {
        let (parameter, mut operands) = parameter(cursor)?;
        let MacroArgument { text, origin } = operands.remainder(cursor);
        cursor.state.spend(text.len().saturating_mul(size_of::<MacroArgument>()), origin)?;
        if text[..] == *b"\"\"" {
            return Ok(Repetition::Times(0));
        }
        let mut in_quotes = false;
        let counts = |&byte: &u8| {
            in_quotes ^= byte == b'"';
            byte != b'"' && (in_quotes || byte != b' ')
        };
        let argument = |byte| MacroArgument { text: [byte][..].into(), origin };
        let values = text.into_iter().filter(counts).map(argument).collect();
        Ok(Repetition::Each { directive: ".irpc", parameter, values })
    })
}
