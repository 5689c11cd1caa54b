//! The functions and statics of the program around a block.

use std::cell::RefCell;
use std::collections::BTreeMap;

use asmlens_inline::block::{ItemKind, Linkage, Origin, Signature};

/// What rules may know of a function or a static.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Declaration {
    pub kind: ItemKind,
    pub linkage: Linkage,
    pub convention: Option<String>,
}

impl Declaration {
    pub(crate) fn find(origin: &dyn Origin, name: &str) -> Option<Self> {
        origin.item(name).map(|item| Self {
            kind: item.kind,
            linkage: item.linkage,
            convention: item.convention,
        })
    }
}

/// What a rule learnt of one name in the program around a block.
pub(crate) type Answer = (String, Option<Declaration>);

/// The program around a block. It remembers its answers: where another copy of the block gets
/// the same ones, it has the same findings.
pub(crate) struct Items<'a> {
    origin: &'a dyn Origin,
    signature_of: &'a dyn Fn(&str) -> Option<Signature>,
    answers: RefCell<Vec<Answer>>,
    pub signatures: RefCell<BTreeMap<String, Option<Signature>>>,
}

impl<'a> Items<'a> {
    pub(crate) fn new(
        origin: &'a dyn Origin,
        signature_of: &'a dyn Fn(&str) -> Option<Signature>,
    ) -> Self {
        Self { origin, signature_of, answers: RefCell::default(), signatures: RefCell::default() }
    }

    pub(crate) fn get(&self, name: &str) -> Option<Declaration> {
        let answer = Declaration::find(self.origin, name);
        self.answers.borrow_mut().push((name.into(), answer.clone()));
        answer
    }

    pub(crate) fn signature(&self, name: &str) -> Option<Signature> {
        let mut known = self.signatures.borrow_mut();
        known.entry(name.into()).or_insert_with(|| (self.signature_of)(name)).clone()
    }

    pub(crate) fn into_answers(self) -> Vec<Answer> {
        let mut answers = self.answers.into_inner();
        answers.sort_by(|a, b| a.0.cmp(&b.0));
        answers.dedup();
        answers
    }
}
