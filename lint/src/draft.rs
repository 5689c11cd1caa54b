//! A finding that has no source positions yet, and so serves every copy of a block.

use std::ops::Range;

use asmlens_inline::block::{Edit, Location, Place};
use asmlens_targets::mc::Span;

use crate::analysis::Analysis;
use crate::safety::Reliance;
use crate::{Doubt, Fix, Rule, Safety};

/// What a rule finds, as data. It is worded apart from how it is found.
pub(crate) trait Violation {
    fn describe(&self, block: &Analysis<'_>) -> Draft;
}

/// Takes the violations of one rule.
pub(crate) struct Reporter<'a> {
    pub block: &'a Analysis<'a>,
    pub rule: Rule,
    pub drafts: &'a mut Vec<(Rule, Draft)>,
}

impl Reporter<'_> {
    pub(crate) fn add(&mut self, violation: impl Violation) -> &mut Draft {
        &mut self.drafts.push_mut((self.rule, violation.describe(self.block))).1
    }
}

/// Where a label goes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Anchor {
    /// In the block.
    Own(Place),
    /// In one of the blocks whose macros it uses.
    Provider(usize, Place),
    /// At the function or static of this name.
    Item(String),
    /// In the text that the assembler read. A block's verdict has none of these left.
    Span(Span),
    /// At a declaration.
    Elsewhere(Location),
}

impl Anchor {
    pub(crate) fn span(&self) -> Option<Span> {
        match self {
            Self::Span(span) => Some(*span),
            _ => None,
        }
    }
}

/// Lines of assembly that mend a function.
#[derive(Clone, Debug)]
pub(crate) enum Insertion {
    /// Before the statement that starts with this span.
    Before(Span, String),
    /// After the label or the directive at this span.
    After(Span, String),
    AtEnd(String),
}

impl Insertion {
    /// Where in `source` to put `lines` and how, given the bytes of the statement beside them.
    pub(crate) fn spell(
        &self,
        source: &[u8],
        beside: Range<usize>,
        lines: &str,
    ) -> (usize, String) {
        let newline =
            if source.windows(2).take(4096).any(|it| it == b"\r\n") { "\r\n" } else { "\n" };
        let lines = lines.replace('\n', &format!("{newline}\t"));
        let start =
            source[..beside.start].iter().rposition(|&it| it == b'\n').map_or(0, |it| it + 1);
        let indent = &source[start..beside.start];
        match self {
            Self::Before(..) if indent.is_empty() => (start, format!("\t{lines}{newline}")),
            Self::Before(..) if indent.trim_ascii().is_empty() => {
                (beside.start, format!("{lines}{newline}{}", String::from_utf8_lossy(indent)))
            }
            Self::Before(..) => (beside.start, format!("{lines}{newline}\t")),
            Self::After(..) => {
                let rest = source[beside.end..].trim_ascii_start();
                let end =
                    rest.strip_prefix(b":").map_or(beside.end, |rest| source.len() - rest.len());
                let is_last = matches!(source.get(end), None | Some(b'\r' | b'\n'));
                (end, format!("{newline}\t{lines}{}", if is_last { "" } else { newline }))
            }
            Self::AtEnd(_) => {
                let is_open = source.last().is_some_and(|&it| it != b'\n');
                (source.len(), format!("{}\t{lines}{newline}", if is_open { newline } else { "" }))
            }
        }
    }
}

impl From<Place> for Anchor {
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
    /// No statement beside the block is a compiler barrier.
    NoBarrierBeside,
    /// It is only a note if the compiler will drop the function around the block.
    Emitted,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Draft {
    pub message: String,
    /// The registers, operands or symbols at fault, else a word for the kind of fault.
    pub subject: Vec<String>,
    /// The primary one first.
    pub labels: Vec<(Anchor, String)>,
    pub consequence: String,
    pub repair: String,
    pub fix: Option<Fix>,
    /// The fix of a function, until its container has spelled it.
    pub insertion: Option<(Safety, Insertion)>,
    pub doubt: Option<Doubt>,
    pub condition: Condition,
}

impl Draft {
    pub(crate) fn new(
        subject: impl IntoIterator<Item = impl Into<String>>,
        message: impl Into<String>,
    ) -> Self {
        let subject = subject.into_iter().map(Into::into).collect();
        Self { subject, message: message.into(), ..Self::default() }
    }

    pub(crate) fn label(mut self, anchor: impl Into<Anchor>, message: impl Into<String>) -> Self {
        self.labels.push((anchor.into(), message.into()));
        self
    }

    pub(crate) fn labels(mut self, labels: impl IntoIterator<Item = (Anchor, String)>) -> Self {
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

    pub(crate) fn insert(self, safety: Safety, insertion: Insertion) -> Self {
        Self { insertion: Some((safety, insertion)), ..self }
    }

    /// Makes it a note, if there is a `doubt`. A fix then rests on a guess.
    pub(crate) fn doubt(&mut self, doubt: Option<Doubt>) -> &mut Self {
        self.doubt = self.doubt.or(doubt);
        self.fix.iter_mut().filter(|_| doubt.is_some()).for_each(|fix| fix.safety = Safety::Unsafe);
        self
    }

    pub(crate) fn only_if(&mut self, condition: Condition) -> &mut Self {
        self.condition = condition;
        self
    }

    /// Makes a safe fix unsafe if there is a `reliance`, and says why.
    pub(crate) fn relies_on(&mut self, reliance: Option<Reliance>) {
        if let Some(reliance) = reliance
            && let Some(fix) = self.fix.as_mut().filter(|fix| fix.safety == Safety::Safe)
        {
            fix.safety = Safety::Unsafe;
            self.repair = format!("{}; but {}", self.repair, reliance.explanation());
        }
    }

    /// The edits of its fix, if that is safe.
    pub(crate) fn safe_edits(&self) -> &[Edit] {
        match &self.fix {
            Some(Fix { safety: Safety::Safe, edits }) => edits,
            _ => &[],
        }
    }
}

/// Names in backticks, joined as in a sentence.
pub(crate) fn list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MAX_SHOWN: usize = 8;
    let mut names: Vec<String> =
        names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    if names.len() > MAX_SHOWN {
        let rest = names.drain(MAX_SHOWN - 2..).count();
        names.push(format!("{rest} more"));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
