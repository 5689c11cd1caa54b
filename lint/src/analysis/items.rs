//! The functions and statics of the program around a block.

use std::cell::RefCell;

use asmlens_inline::block::{ItemKind, Linkage, Origin};

/// What a rule learnt of one name in the program around a block.
pub(crate) type Answer = (String, Option<(ItemKind, Linkage)>);

/// The program around a block. It remembers its answers: where another copy of the block gets
/// the same ones, it has the same findings.
pub(crate) struct Items<'a> {
    origin: &'a dyn Origin,
    answers: RefCell<Vec<Answer>>,
}

impl<'a> Items<'a> {
    pub(crate) fn new(origin: &'a dyn Origin) -> Self {
        Self { origin, answers: RefCell::default() }
    }

    pub(crate) fn get(&self, name: &str) -> Option<(ItemKind, Linkage)> {
        let answer = self.origin.item(name).map(|item| (item.kind, item.linkage));
        self.answers.borrow_mut().push((name.into(), answer));
        answer
    }

    pub(crate) fn into_answers(self) -> Vec<Answer> {
        let mut answers = self.answers.into_inner();
        answers.sort_by(|a, b| a.0.cmp(&b.0));
        answers.dedup();
        answers
    }
}
