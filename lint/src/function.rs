//! Holds whole functions to their contracts: in a file, in file-scope asm, or in a naked function.

mod arguments;
mod contract;

use std::collections::hash_map::Entry;
use std::rc::Rc;

use asmlens_flow::frame::UnwindTable;
use asmlens_flow::function::facts::{Depth, Exit, Facts};
use asmlens_flow::{Code, Function, Functions, NodeId};
use asmlens_inline::block::{Settings, Signature};
use asmlens_targets::convention::{CallingConvention, CodeRules, Routine};
use asmlens_targets::effects::{Machine, Reg, Slice, TargetMachine};
use asmlens_targets::mc::{Context, Span, Symbol};
use rustc_hash::FxHashMap;

pub(crate) use self::arguments::{Arguments, Slot};
use self::contract::Contracts;
use crate::draft::{Anchor, Draft};
use crate::{Rule, rules};

/// What the assembly is a part of.
#[derive(Clone, Copy)]
pub(crate) enum Container<'a> {
    /// It is a whole file.
    File,
    /// It is file-scope asm, which the next such statement may continue if this says so.
    FileScope { may_continue: bool },
    /// It is the body of a naked function with this convention, as Rust spells it.
    Naked { convention: Option<&'a str>, signature: Option<&'a Signature>, never_returns: bool },
}

/// Some assembly that may hold functions.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub container: Container<'a>,
    pub unwind: &'a UnwindTable<'a>,
    pub machine: &'a TargetMachine,
    pub context: &'a Context,
    pub settings: &'a Settings,
    /// A symbol's name in the source of the program.
    pub source_name: &'a dyn Fn(Symbol) -> Option<String>,
    /// How the program declares the function of that name.
    pub signature: &'a dyn Fn(&str) -> Option<Signature>,
}

/// What a rule for functions is given.
pub(crate) struct Text<'a> {
    input: Input<'a>,
    pub code: &'a Code,
    pub rules: CodeRules,
    pub functions: Vec<Subject<'a>>,
}

impl<'a> std::ops::Deref for Text<'a> {
    type Target = Input<'a>;

    fn deref(&self) -> &Input<'a> {
        &self.input
    }
}

/// A function, and what it owes.
pub(crate) struct Subject<'a> {
    pub function: &'a Function,
    pub facts: &'a Facts,
    /// Its symbol's name, or nothing for a naked function.
    pub name: String,
    /// The convention that its callers count on; `None` for a local helper.
    pub convention: Option<Rc<CallingConvention>>,
    pub signature: Option<Signature>,
    pub never_returns: bool,
}

/// What a rule finds in a function, as data. Its labels are [`Anchor::Span`]s.
pub(crate) trait Violation {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft;
}

/// Takes the violations of one rule.
pub(crate) struct Reporter<'a> {
    pub text: &'a Text<'a>,
    pub rule: Rule,
    pub drafts: &'a mut Vec<(Rule, Draft)>,
}

impl Reporter<'_> {
    pub(crate) fn add(&mut self, function: &Subject<'_>, violation: impl Violation) -> &mut Draft {
        self.add_draft(violation.describe(self.text, function))
    }

    /// Adds a finding that is about no one function.
    pub(crate) fn add_draft(&mut self, draft: Draft) -> &mut Draft {
        &mut self.drafts.push_mut((self.rule, draft)).1
    }
}

/// What the rules make of some functions.
#[derive(Default)]
pub(crate) struct Outcome {
    pub drafts: Vec<(Rule, Draft)>,
    /// Where a function could not be followed, and why.
    pub unchecked: Vec<(Span, String)>,
}

pub(crate) fn check(input: Input<'_>) -> Outcome {
    let (code, contracts) = (input.unwind.code, Contracts::new(input));
    let functions = Functions::with_declarations(
        input.unwind,
        input.machine,
        input.context,
        contracts.usual(),
        &|it| contracts.of(it).0,
    );
    let mut outcome = Outcome { unchecked: contracts.errors(), ..Outcome::default() };
    let mut text =
        Text { input, code, rules: CodeRules::of(input.machine.target()), functions: Vec::new() };
    for function in functions.iter() {
        let (declaration, signature) = contracts.of(function.symbol);
        let name = function.symbol.map(|it| input.context.name(it).to_string()).unwrap_or_default();
        let is_exempt = declaration.convention.is_none() && function.symbol.is_some()
            || Routine::named(&name).is_some();
        // What a compiler keeps to itself may be a part of another function, such as its cold half.
        if is_exempt
            || code.outline().is_compiled && !function.is_global && !function.facts.is_called
        {
            continue;
        }
        let subject = Subject {
            function,
            facts: &function.facts,
            name,
            convention: declaration.convention.filter(|_| function.facts.is_bound),
            never_returns: signature.as_ref().is_some_and(|it| it.never_returns)
                || function.symbol.is_none() && declaration.returns == Some(false),
            signature,
        };
        let obstacle =
            function.facts.obstacle.as_ref().filter(|it| !code[it.0].is_unknown_instruction());
        outcome.unchecked.extend(
            obstacle
                .map(|(at, why)| (code[*at].span, format!("{subject} cannot be followed: {why}"))),
        );
        text.functions.push(subject);
    }
    rules::check_functions(&text, &mut outcome.drafts);
    merge_shared(&mut outcome.drafts);
    outcome
}

/// Keeps one finding for a fault in code that several functions share: the surest, else the first.
fn merge_shared(drafts: &mut Vec<(Rule, Draft)>) {
    let (mut kept, mut index) = (Vec::<(Rule, Draft)>::new(), FxHashMap::<_, usize>::default());
    for (rule, draft) in drafts.drain(..) {
        let at = draft.labels.first().and_then(|it| it.0.span()).map(|it| it.start);
        match index.entry((rule, at, draft.subject.clone())) {
            Entry::Vacant(entry) => {
                entry.insert(kept.len());
                kept.push((rule, draft));
            }
            Entry::Occupied(entry)
                if draft.doubt.is_none() && kept[*entry.get()].1.doubt.is_some() =>
            {
                kept[*entry.get()].1 = draft;
            }
            Entry::Occupied(_) => {}
        }
    }
    *drafts = kept;
}

impl<'a> Text<'a> {
    pub(crate) fn at(&self, node: NodeId) -> Anchor {
        Anchor::Span(self.code[node].span)
    }

    /// Where a function starts: at its label, else at its first instruction.
    pub(crate) fn start_of(&self, function: &Subject<'_>) -> Anchor {
        let first = function.function.nodes.first().filter(|_| function.function.symbol.is_none());
        self.at(*first.unwrap_or(&function.function.entry))
    }

    /// A label for the declaration of a function, if it has one.
    pub(crate) fn declaration_of(&self, function: &Subject<'_>) -> Option<(Anchor, String)> {
        Some((
            Anchor::Elsewhere(function.signature.as_ref()?.location.clone()?),
            "declared here".into(),
        ))
    }

    /// The functions that owe a convention, each with it.
    pub(crate) fn bound(&self) -> impl Iterator<Item = (&Subject<'a>, &CallingConvention)> {
        self.functions.iter().filter_map(|it| Some((it, it.convention.as_deref()?)))
    }

    /// Whether a compiler wrote it. A compiler knows which paths are dead, and which values matter.
    pub(crate) fn is_compiled(&self) -> bool {
        self.code.outline().is_compiled
    }

    pub(crate) fn word(&self) -> u16 {
        self.machine.stack_pointer().bits
    }

    pub(crate) fn slice_name(&self, slice: Slice) -> String {
        self.machine.name(slice)
    }

    pub(crate) fn register_name(&self, reg: Reg) -> String {
        self.machine.clobber_name(reg.low(self.machine.width(reg.bank).min(128)))
    }
}

impl Subject<'_> {
    /// The exits at which the stack is as the caller left it. At the others, that is the fault.
    pub(crate) fn balanced_exits(&self) -> impl Iterator<Item = &Exit> {
        self.facts.exits.iter().filter(|it| it.depth == Depth::Exact(0))
    }
}

impl std::fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.function.symbol {
            Some(_) => write!(f, "`{}`", self.name),
            None => f.write_str("the naked function"),
        }
    }
}
