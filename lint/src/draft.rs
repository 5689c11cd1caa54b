//! A finding that has no source positions yet, and so serves every copy of a block.

use asmlens_inline::block::{Edit, Place};

use crate::safety::Reliance;
use crate::{Fix, Rule, Safety, Severity};

/// Where a label goes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Site {
    /// In the block.
    Own(Place),
    /// In one of the blocks whose macros it uses.
    Provider(usize, Place),
    /// At the function or static of this name.
    Item(String),
}

impl From<Place> for Site {
    fn from(place: Place) -> Self {
        Self::Own(place)
    }
}

/// What the rest of the unit must be like for a draft to stand.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Condition {
    #[default]
    Always,
    /// Some block defines this symbol.
    Defined(String),
    /// No block does.
    Undefined(String),
    /// It is only a note if the next blocks put the assembler's state back.
    NotRestoredLater,
    /// It is only a note if the compiler will drop the function around the block.
    Emitted,
}

#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    /// The primary one first.
    pub labels: Vec<(Site, String)>,
    pub consequence: String,
    pub repair: String,
    pub fix: Option<Fix>,
    pub condition: Condition,
    /// The symbol that its fix renames.
    pub symbol: Option<String>,
}

impl Draft {
    /// A draft of the rule's usual severity.
    pub(crate) fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.documentation().severity,
            message: message.into(),
            labels: Vec::new(),
            consequence: String::new(),
            repair: String::new(),
            fix: None,
            condition: Condition::Always,
            symbol: None,
        }
    }

    pub(crate) fn label(mut self, site: impl Into<Site>, message: impl Into<String>) -> Self {
        self.labels.push((site.into(), message.into()));
        self
    }

    pub(crate) fn labels(mut self, labels: impl IntoIterator<Item = (Site, String)>) -> Self {
        self.labels.extend(labels);
        self
    }

    pub(crate) fn consequence(self, text: impl Into<String>) -> Self {
        Self { consequence: text.into(), ..self }
    }

    pub(crate) fn repair(self, text: impl Into<String>) -> Self {
        Self { repair: text.into(), ..self }
    }

    /// Adds a fix, unless there are no edits.
    pub(crate) fn fix(self, safety: Safety, edits: impl IntoIterator<Item = Edit>) -> Self {
        let edits: Vec<Edit> = edits.into_iter().collect();
        Self { fix: (!edits.is_empty()).then_some(Fix { safety, edits }), ..self }
    }

    /// The edits of its fix, if that is safe.
    pub(crate) fn safe_edits(&self) -> &[Edit] {
        match &self.fix {
            Some(Fix { safety: Safety::Safe, edits }) => edits,
            _ => &[],
        }
    }

    /// Makes a safe fix unsafe, and says why.
    pub(crate) fn demote(&mut self, reliance: Reliance) {
        if let Some(fix) = self.fix.as_mut().filter(|fix| fix.safety == Safety::Safe) {
            fix.safety = Safety::Unsafe;
            self.repair = format!("{}; but {}", self.repair, reliance.explanation());
        }
    }

    pub(crate) fn only_if(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    /// Makes it a note if `is_doubtful`. A fix then rests on a guess.
    pub(crate) fn note_if(mut self, is_doubtful: bool) -> Self {
        if is_doubtful {
            self.severity = Severity::Note;
            self.fix.iter_mut().for_each(|fix| fix.safety = Safety::Unsafe);
        }
        self
    }
}
