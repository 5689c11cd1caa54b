//! The `if`s and `switch`es on `sizeof` that enclose a statement.
//!
//! Type-generic macros hold one asm statement for each size, and count on the compiler to drop all
//! but one. The others need not even assemble.

use std::ops::Range;

use memchr::memmem;

use super::{Scanner, ScopeId};
use crate::c::lexer::{Kind, Span};

/// The most tests that are kept for one statement.
const MAX_GUARDS: usize = 64;

/// A parenthesised condition, and what it must be for control to get here.
#[derive(Clone, Debug)]
pub(in crate::c) struct Guard {
    pub(in crate::c) condition: u32,
    pub(in crate::c) scope: ScopeId,
    pub(in crate::c) wants: Branch,
}

#[derive(Clone, Debug)]
pub(in crate::c) enum Branch {
    Truth(bool),
    /// One of these labels of the switch with this index.
    Case(usize, Range<usize>),
}

/// Where the value of each `case` of a switch starts; `None` for `default`.
pub(in crate::c) type Labels = Vec<Option<u32>>;

/// An `if` or `switch` around the statement that is being read.
#[derive(Clone, Debug)]
struct OpenBranch {
    guard: Guard,
    tests_size: bool,
    depth: u32,
}

#[derive(Debug, Default)]
pub(super) struct Branches {
    open: Vec<OpenBranch>,
    /// Those of the statement before, which an `else` continues.
    closed: Vec<OpenBranch>,
    /// Whether that statement ends in `break`, `return` or the like.
    ends_in_jump: bool,
}

impl Branches {
    pub(super) fn count(&self) -> usize {
        self.open.len()
    }

    pub(super) fn guards(&self) -> Vec<Guard> {
        self.open.iter().filter(|it| it.tests_size).map(|it| it.guard.clone()).collect()
    }

    fn switch(&mut self) -> Option<(u32, usize, &mut Range<usize>)> {
        self.open.iter_mut().rev().find_map(|branch| match &mut branch.guard.wants {
            Branch::Case(index, labels) => Some((branch.depth, *index, labels)),
            Branch::Truth(_) => None,
        })
    }
}

impl Scanner<'_> {
    /// Notes the `if` or `switch` whose condition has just been read, from `open` on.
    pub(super) fn enter_branch(&mut self, keyword: Span, open: u32) {
        let text = self.cursor.source();
        let wants = match keyword.of(text) {
            _ if self.branches.count() >= MAX_GUARDS => return,
            b"if" => Branch::Truth(true),
            b"switch" => {
                self.outline.switches.push(Labels::new());
                Branch::Case(self.outline.switches.len() - 1, 0..0)
            }
            _ => return,
        };
        let condition = Span { start: open, end: self.cursor.previous_end.max(open) }.of(text);
        // One that holds statements is no constant.
        let tests_size = memmem::find(condition, b"sizeof").is_some() && !condition.contains(&b'{');
        let guard = Guard { condition: open, scope: self.scope, wants };
        self.branches.open.push(OpenBranch { guard, tests_size, depth: self.depth });
    }

    pub(super) fn enter_else(&mut self) {
        let Branches { open, closed, .. } = &mut self.branches;
        let last = closed.iter().rposition(|it| matches!(it.guard.wants, Branch::Truth(true)));
        let Some(last) = last else { return };
        closed[last].guard.wants = Branch::Truth(false);
        let is_spent =
            |it: &OpenBranch| !it.tests_size && matches!(it.guard.wants, Branch::Truth(false));
        open.extend(closed.drain(..).take(last + 1).filter(|it| !is_spent(it)));
    }

    /// Notes a `case` whose value starts at `value`, or a `default`.
    pub(super) fn note_case(&mut self, value: Option<u32>) {
        if let Some((_, index, live)) = self.branches.switch() {
            self.outline.switches[index].push(value);
            live.end = self.outline.switches[index].len();
        }
    }

    /// Closes the branches of a statement, which started with `first` after its prefixes.
    pub(super) fn leave_statement(&mut self, outer: usize, first: (Kind, Span)) {
        let branches = &mut self.branches;
        branches.closed = branches.open.split_off(outer.min(branches.open.len()));
        branches.ends_in_jump = branches.closed.is_empty()
            && match first.1.of(self.cursor.source()) {
                b"break" | b"continue" | b"return" | b"goto" => true,
                _ => first.0 == Kind::OpenBrace && branches.ends_in_jump,
            };
        if branches.ends_in_jump
            && let Some((depth, _, live)) = branches.switch()
            && depth + 1 == self.depth
        {
            live.start = live.end;
        }
    }
}
