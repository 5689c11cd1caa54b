//! What a compiler has made of a fault: whether the code that it gave is wrong.
//!
//! Two kinds of evidence are used. One is what the block destroys in the registers that it really
//! got. The other is a second compile with the fault mended: the same code proves it harmless, and
//! some differences prove the opposite.
//!
//! | Step | Modules |
//! | --- | --- |
//! | Find each statement's copies | `statements`, `template` |
//! | See where the compiler put the operands | `allocation` |
//! | See whether a copy destroys what is needed | `registers`, `stack` |
//! | Compare with the mended build | `mended` |

mod allocation;
mod mended;
mod registers;
mod stack;
mod statements;
mod template;

use std::cell::RefCell;
use std::rc::Rc;

use asmlens_flow::NodeId;
pub use asmlens_flow::compiled::{Compiled, MAX_BYTES, SourceLine};
use asmlens_flow::compiled::{Need, Pointers, Search, Storage, Trust};
use asmlens_inline::block::{Language, Location};
use asmlens_targets::convention::CallingConvention;
use asmlens_targets::effects::{Bank, Reg};
use rustc_hash::FxHashMap;

use self::allocation::Allocation;
use self::statements::{Copies, Site};
pub use self::statements::{Fault, Statements};
use crate::analysis::{Analysis, Items};
use crate::assemble::assemble;
use crate::{Doubt, DoubtKind, Linter, Rule};

/// What a fault does in one build. The graver sorts later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Status {
    /// Every copy of the block is harmless, or there is none.
    Latent,
    /// Neither of the others could be shown.
    Unknown,
    /// The build is wrong.
    Live,
}

impl Status {
    /// `latent`, `unknown` or `live`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Latent => "latent",
            Self::Unknown => "unknown",
            Self::Live => "live",
        }
    }
}

/// What a fault does in one build, and how that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InBuild {
    /// The answer.
    pub status: Status,
    /// Why, as a clause.
    pub reason: String,
    /// For a live fault, where to see it.
    pub evidence: Option<Evidence>,
}

/// The place in a compiler's output where a fault bites.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evidence {
    /// The command that gives the output, quoted for a shell.
    pub command: String,
    /// The function's symbol.
    pub function: String,
    /// A few lines of the output, each with its part in the fault.
    pub lines: Vec<(String, String)>,
}

impl InBuild {
    /// An answer that says why there is none.
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self { status: Status::Unknown, reason: reason.into(), evidence: None }
    }

    fn latent(reason: impl Into<String>) -> Self {
        Self { status: Status::Latent, ..Self::unknown(reason) }
    }

    /// `lines` are in or near the function that has `at`.
    fn live(reason: String, output: &Compiled, at: NodeId, lines: Vec<(String, String)>) -> Self {
        let function = output.function_of(at).map(|it| output.functions[it].name.clone());
        let evidence =
            Evidence { command: String::new(), function: function.unwrap_or_default(), lines };
        Self { status: Status::Live, reason, evidence: Some(evidence) }
    }

    /// The graver of two answers; of equals, this one.
    #[must_use]
    pub fn or_graver(self, other: Self) -> Self {
        if other.status > self.status { other } else { self }
    }
}

/// An answer, and what might improve it.
pub struct Answer {
    pub in_build: InBuild,
    /// Whether the mended build should be compared.
    pub wants_fix: bool,
    /// Whether debug info would tell whose copy is whose.
    pub wants_lines: bool,
    /// Whether the output has no copy of the block.
    pub is_absent: bool,
}

/// The output of one build of some statements: a file in C, and several in Rust.
pub struct Examination<'a> {
    linter: &'a Linter,
    statements: &'a Statements,
    outputs: &'a [Compiled],
    copies: Copies,
    /// What each fault does in the copies that may be any of its twins'.
    shared: RefCell<FxHashMap<SharedKey, Option<InBuild>>>,
    fingerprints: RefCell<FxHashMap<FunctionId, Option<u64>>>,
    /// Those of the function that was last asked about.
    pointers: RefCell<Option<(FunctionId, Option<Rc<Pointers>>)>>,
}

/// A group of statements, whether its members' own copies count, and a fault's rule and subject.
type SharedKey = (usize, bool, Rule, Vec<String>);

/// The index of an output, and that of a function in it.
type FunctionId = (usize, usize);

/// One copy of a faulty block.
struct Instance<'a> {
    examination: &'a Examination<'a>,
    fault: &'a Fault,
    block: &'a Analysis<'a>,
    output: &'a Compiled,
    site: Site,
    allocation: Allocation,
}

impl<'a> Examination<'a> {
    pub fn new(linter: &'a Linter, statements: &'a Statements, outputs: &'a [Compiled]) -> Self {
        let (shared, fingerprints, pointers) = Default::default();
        let copies = Copies::find(statements, outputs);
        Self { linter, statements, outputs, copies, shared, fingerprints, pointers }
    }

    /// What `fault` does here. `mended` is the same build with the fault mended.
    pub fn judge(&self, fault: &Fault, mended: Option<&Examination<'_>>) -> Answer {
        let origin = Location::new(std::path::Path::new(""), 0, 0);
        let items = Items::new(&origin, &|_| None);
        let assembled = assemble(&fault.asm, 0, self.linter.environment(&fault.providers));
        let mut block = assembled.as_ref().ok().map(|it| Analysis::new(it, &items));
        block.take_if(|it| !it.faults.is_empty() || it.follow_values().is_err());

        let mut answer = self.inspect(fault, block.as_ref());
        if let Some((mended, block)) = mended.zip(block.as_ref()) {
            answer.in_build = mended::compare(self, mended, fault, block, answer.in_build);
        }
        let doubt = fault.doubt.filter(|&it| {
            it.kind() != DoubtKind::Dormant || it == Doubt::StableState || it == Doubt::UnusedBits
        });
        if let Some(doubt) = doubt.filter(|_| answer.in_build.status == Status::Live) {
            answer.in_build =
                InBuild::unknown(format!("{}, but {}", answer.in_build.reason, doubt.reason()));
        }
        answer
    }

    /// What this build alone shows.
    fn inspect(&self, fault: &Fault, block: Option<&Analysis<'_>>) -> Answer {
        let (statement, own) = (&self.statements[fault.statement], self.copies.of(fault.statement));
        // A compiler may merge equal statements, and keep the line of only one.
        let has_twins = !statement.is_unused && (own.is_empty() || fault.asm.function.is_inline);
        let key = (statement.group, has_twins, fault.rule, fault.subject.clone());
        let is_rust = fault.asm.language == Language::Rust;
        let others = || {
            let sites = self.copies.shared(statement.group, has_twins);
            let may_be_own =
                |site: &Site| !is_rust || block.is_none_or(|it| self.allocate(it, *site).is_some());
            sites
                .filter(may_be_own)
                .map(|site| self.inspect_copy(fault, block, site, false))
                .reduce(InBuild::or_graver)
        };
        let others = self.shared.borrow_mut().entry(key).or_insert_with(others).clone();
        let own = own.iter().map(|&(site, is_sure)| self.inspect_copy(fault, block, site, is_sure));
        let mut found: Option<InBuild> = None;
        for next in own.chain(others) {
            let is_last = next.status == Status::Live;
            found = found.into_iter().chain([next]).reduce(InBuild::or_graver);
            if is_last {
                break;
            }
        }
        let is_absent = found.is_none();
        let in_build = found.unwrap_or_else(|| match fault.may_vanish() {
            true => {
                InBuild::unknown("there is no copy of it, but the compiler may have deleted one")
            }
            false => InBuild::latent("this build has no copy of the block"),
        });
        let is_open = in_build.status != Status::Latent;
        let wants_lines = is_open && self.copies.lacks_lines(statement.group);
        Answer { in_build, wants_fix: is_open && fault.is_mendable(), wants_lines, is_absent }
    }

    fn allocate(&self, block: &Analysis<'_>, site: Site) -> Option<Allocation> {
        Allocation::find(block, &self.outputs[site.output], site.region)
    }

    fn inspect_copy(
        &self,
        fault: &Fault,
        block: Option<&Analysis<'_>>,
        site: Site,
        is_sure: bool,
    ) -> InBuild {
        let output = &self.outputs[site.output];
        let check = match fault.rule {
            _ if fault.is_about_memory(block) || fault.rule == Rule::MissingVolatile => {
                return InBuild::unknown(
                    "only a compile with the fix could tell, and there is none",
                );
            }
            Rule::MissingClobber | Rule::InputModified | Rule::MissingEarlyClobber => {
                registers::check
            }
            Rule::FlagsClobbered => registers::check_flags,
            Rule::RedZone => stack::check,
            Rule::NamedLabel if !output.has_errors => {
                return InBuild::latent("this build defines the name only once");
            }
            _ => {
                return InBuild::unknown(
                    "the compiler's choices do not decide whether this fault does harm",
                );
            }
        };
        let Some((block, allocation)) = block.and_then(|it| Some((it, self.allocate(it, site)?)))
        else {
            let function = self.function_at(site).map(|it| output.functions[it].name.as_str());
            return InBuild::unknown(format!(
                "its operands cannot be told in the copy in `{}`",
                function.unwrap_or("?")
            ));
        };
        match check(&Instance { examination: self, fault, block, output, site, allocation }) {
            found if found.status == Status::Live && !is_sure => InBuild::unknown(format!(
                "{}, in a copy that may be another statement's",
                found.reason
            )),
            found => found,
        }
    }

    /// Whether the compiler's code needs `mask` of `storage` after a copy of `block`.
    fn need(
        &self,
        (fault, block): (&Fault, &Analysis<'_>),
        site: Site,
        (storage, mask): (Storage<'_>, u64),
        copied_argument: Option<Reg>,
    ) -> Need {
        let compiled = &self.outputs[site.output];
        let Some(convention) = &CallingConvention::new(&compiled.machine, "C") else {
            return Need::Unsure("the calling convention is not known".into());
        };
        let known = RefCell::new(FxHashMap::default());
        let trust_in = |other: Site| {
            let is_own = other == site || self.copies.is_surely_of(fault.statement, other);
            match is_own.then(|| self.allocate(block, other)).flatten() {
                Some(it) => Trust::Own {
                    takes_input: matches!(storage, Storage::Register(reg) if it.has_input_in(reg)),
                },
                None if is_own || self.copies.is_faulty(other) => Trust::Faulty,
                None => Trust::Honest,
            }
        };
        let trust = &|region| {
            *known.borrow_mut().entry(region).or_insert_with(|| trust_in(Site { region, ..site }))
        };
        let has_other_conventions = self.statements.has_other_conventions
            || fault.asm.function.abi.as_ref().is_some_and(|it| it != "C" && it != "Rust");
        Search { compiled, storage, convention, has_other_conventions, trust, copied_argument }
            .after(site.region, mask)
    }

    fn function_at(&self, site: Site) -> Option<usize> {
        let output = &self.outputs[site.output];
        output.function_of(output.regions[site.region].bounds?.0)
    }

    fn pointers(&self, site: Site) -> Option<Rc<Pointers>> {
        let key = (site.output, self.function_at(site)?);
        let mut last = self.pointers.borrow_mut();
        last.take_if(|it| it.0 != key);
        let new = || (key, Pointers::new(&self.outputs[key.0], key.1).map(Rc::new));
        last.get_or_insert_with(new).1.clone()
    }
}

impl Instance<'_> {
    fn need(&self, storage: Storage<'_>, mask: u64) -> Need {
        let copied = match storage {
            Storage::Register(reg) => self.copied_argument(reg),
            _ => None,
        };
        self.examination.need((self.fault, self.block), self.site, (storage, mask), copied)
    }

    /// The function's argument that the copy moves into `reg`, if it does no more to that.
    fn copied_argument(&self, reg: Reg) -> Option<Reg> {
        let all = self.allocation.pairs.iter().map(|it| &self.output.code[it.1].effects);
        let mut writers = all.filter(|it| it.writes.iter().any(|it| it.slice.reg == reg));
        let only = writers.next().filter(|it| it.memory.is_empty() && writers.next().is_none())?;
        let ([from], Bank::General) = (&only.reads[..], reg.bank) else { return None };
        let (start, _) = self.output.regions[self.site.region].bounds?;
        self.examination
            .pointers(self.site)?
            .argument_in(start, from.slice.reg)
            .filter(|&it| it != reg)
    }

    /// The answer if `culprit` destroys `what`, which has this need.
    fn destroys(&self, what: &str, culprit: NodeId, need: Need) -> InBuild {
        let output = self.output;
        let (set, used, is_returned) = match need {
            Need::Dead => return harmless(),
            Need::Unsure(why) => {
                return InBuild::unknown(format!("the block destroys {what}; {why}"));
            }
            Need::Needed { .. } if self.is_redundant(culprit) => {
                return InBuild::unknown(format!(
                    "the block writes {what}, perhaps with the value that is there"
                ));
            }
            Need::Needed { set, used, is_returned } => (set, used, is_returned),
        };
        let first = match set {
            Some(set) => self.line(set, &format!("sets {what}")),
            None => (String::new(), format!("the caller has set {what}")),
        };
        let (reason, part) = match is_returned {
            true => ("which the function must keep for its callers", "hands it back to the caller"),
            false => ("which holds a value that is needed later", "needs the old value"),
        };
        let lines = vec![first, self.line(culprit, "the block destroys it"), self.line(used, part)];
        InBuild::live(format!("the block destroys {what}, {reason}"), output, culprit, lines)
    }

    fn is_redundant(&self, id: NodeId) -> bool {
        self.examination.pointers(self.site).is_some_and(|it| it.is_redundant(id))
    }

    /// A line of evidence.
    fn line(&self, id: NodeId, part: &str) -> (String, String) {
        let function = self
            .output
            .function_of(id)
            .filter(|&it| Some(it) != self.examination.function_at(self.site));
        let place = function.map(|it| format!(", in `{}`", self.output.functions[it].name));
        let text = self.output.text(id);
        (
            text[..text.floor_char_boundary(200)].into(),
            format!("{part}{}", place.unwrap_or_default()),
        )
    }
}

fn harmless() -> InBuild {
    InBuild::latent("no copy of the block destroys anything that is needed")
}
