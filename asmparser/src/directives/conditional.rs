//! The `.if` family.

use asmlens_mc::{Cause, Definition, Diagnostic, Expr, Span};

use super::{Handler, List};
use crate::{Cursor, Result, Token, macros};

pub(super) const DIRECTIVES: List = &[
    ("if", |it| open(it, is_true)),
    ("ifne", |it| open(it, is_true)),
    ("ifeq", |it| open(it, |it| Ok(it.constant()? == 0))),
    ("ifge", |it| open(it, |it| Ok(it.constant()? >= 0))),
    ("ifgt", |it| open(it, |it| Ok(it.constant()? > 0))),
    ("ifle", |it| open(it, |it| Ok(it.constant()? <= 0))),
    ("iflt", |it| open(it, |it| Ok(it.constant()? < 0))),
    ("ifdef", |it| open(it, is_defined)),
    ("ifndef", |it| open(it, |it| Ok(!is_defined(it)?))),
    ("ifnotdef", |it| open(it, |it| Ok(!is_defined(it)?))),
    ("ifb", |it| open(it, |it| Ok(it.skip_to_end().is_empty()))),
    ("ifnb", |it| open(it, |it| Ok(!it.skip_to_end().is_empty()))),
    ("ifc", |it| open(it, macros::are_same_text)),
    ("ifnc", |it| open(it, |it| Ok(!macros::are_same_text(it)?))),
    ("ifeqs", |it| open(it, are_same_strings)),
    ("ifnes", |it| open(it, |it| Ok(!are_same_strings(it)?))),
    ("elseif", else_if),
    ("else", otherwise),
    ("elsec", otherwise),
    ("endif", close),
    ("endc", close),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    /// This branch is being read.
    Taken,
    /// A later one may be.
    Awaited,
    /// No more will be.
    Past,
}

struct Conditional {
    opener: Span,
    branch: Branch,
    has_else: bool,
}

#[derive(Default)]
pub(crate) struct Conditionals {
    open: Vec<Conditional>,
}

impl Conditionals {
    #[inline]
    pub(crate) fn is_skipping(&self) -> bool {
        self.open.last().is_some_and(|it| it.branch != Branch::Taken)
    }

    pub(crate) fn depth(&self) -> usize {
        self.open.len()
    }

    /// Closes all but the first `depth`. For a caller to whom that is a fault, gives an error for
    /// each, up to one more than the `limit` on errors.
    pub(crate) fn close_from(&mut self, depth: usize, limit: usize) -> Vec<Diagnostic> {
        let message = "unterminated conditional: its `.endif` never comes";
        let mut closed = self.open.split_off(depth.min(self.open.len()));
        closed.dedup_by_key(|it| it.opener);
        closed.truncate(limit.saturating_add(1));
        closed
            .iter()
            .map(|it| *Diagnostic::error(Cause::Unterminated, it.opener, message))
            .collect()
    }
}

/// Passes over text until a branch is to be read. `None` if the text ends first.
pub(crate) fn skip_branch(cursor: &mut Cursor<'_>, mut offset: usize) -> Option<usize> {
    while cursor.state.conditionals.is_skipping() {
        let (start, end) = cursor.next_directive(offset)?;
        offset = match cursor.state.directives.find(&cursor.bytes()[start..], end - start) {
            Some(Handler::Conditional(read)) => {
                cursor.begin_statement(start, end);
                match read(cursor) {
                    Ok(()) => cursor.next_statement(),
                    Err(error) => cursor.recover(*error),
                }
            }
            _ => cursor.statement_end(end).1,
        };
    }
    Some(offset)
}

/// A condition that has an error chooses no branch: either choice would be a guess.
fn decide(
    cursor: &mut Cursor<'_>,
    test: fn(&mut Cursor<'_>) -> Result<bool>,
) -> (Branch, Result<()>) {
    match test(cursor).and_then(|holds| cursor.expect_end().map(|()| holds)) {
        Ok(true) => (Branch::Taken, Ok(())),
        Ok(false) => (Branch::Awaited, Ok(())),
        Err(error) => (Branch::Past, Err(error)),
    }
}

fn open(cursor: &mut Cursor<'_>, test: fn(&mut Cursor<'_>) -> Result<bool>) -> Result<()> {
    let is_skipping = cursor.state.conditionals.is_skipping();
    let (branch, result) = if is_skipping { (Branch::Past, Ok(())) } else { decide(cursor, test) };
    let opener = cursor.statement_span();
    cursor.state.conditionals.open.push(Conditional { opener, branch, has_else: false });
    result
}

/// The conditional that `directive` starts another branch of.
#[inline(always)]
fn innermost<'a>(cursor: &'a mut Cursor<'_>, directive: &str) -> Result<&'a mut Conditional> {
    let span = cursor.statement_span();
    match cursor.state.conditionals.open.last_mut() {
        None => Err(misplaced(directive, span, None)),
        Some(conditional) if conditional.has_else => {
            Err(misplaced(directive, span, Some(conditional)))
        }
        Some(conditional) => Ok(conditional),
    }
}

#[cold]
fn misplaced(directive: &str, span: Span, within: Option<&Conditional>) -> Box<Diagnostic> {
    let error = |message| Diagnostic::error(Cause::Invalid, span, message);
    match within {
        None => error(format!("`{directive}` has no `.if`")),
        Some(it) => error(format!("`{directive}` comes after `.else`"))
            .with_related(it.opener, "in this conditional"),
    }
}

/// `.elseif condition`
fn else_if(cursor: &mut Cursor<'_>) -> Result<()> {
    let (branch, result) = match innermost(cursor, ".elseif")?.branch {
        Branch::Awaited => decide(cursor, is_true),
        _ => {
            let (end, _) = cursor.statement_end(cursor.offset());
            cursor.seek(end);
            (Branch::Past, Ok(()))
        }
    };
    innermost(cursor, ".elseif")?.branch = branch;
    result
}

/// `.else`
fn otherwise(cursor: &mut Cursor<'_>) -> Result<()> {
    let conditional = innermost(cursor, ".else")?;
    conditional.has_else = true;
    conditional.branch =
        if conditional.branch == Branch::Awaited { Branch::Taken } else { Branch::Past };
    cursor.expect_end()
}

/// `.endif`
fn close(cursor: &mut Cursor<'_>) -> Result<()> {
    let closed = cursor.state.conditionals.open.pop();
    closed.map(drop).ok_or_else(|| misplaced(".endif", cursor.statement_span(), None))
}

fn is_true(cursor: &mut Cursor<'_>) -> Result<bool> {
    Ok(cursor.constant()? != 0)
}

fn is_defined(cursor: &mut Cursor<'_>) -> Result<bool> {
    let start = cursor.span();
    let name = cursor.symbol_name()?;
    let is_symbol = cursor.emit_inquiry(&name, cursor.span_from(start));
    let context = cursor.context();
    // LLVM asks whether it has a place or a number yet.
    let is_unplaced = |symbol| {
        let base = context.evaluate(&Expr::symbol(symbol, start)).ok().and_then(|it| it.plus);
        base.is_some_and(|it| !matches!(context.definition(it), Definition::Label(_)))
    };
    let is_symbol = is_symbol && (cursor.is_gnu() || !context.find(&name).is_some_and(is_unplaced));
    Ok(is_symbol || context.find_section(name).is_some())
}

fn are_same_strings(cursor: &mut Cursor<'_>) -> Result<bool> {
    let first = cursor.string()?;
    cursor.expect(Token::Comma)?;
    Ok(first == cursor.string()?)
}
