//! The asm statements of a unit, and their copies in a compiler's output.
//!
//! A marker in the template would change the code, so copies are known by their text and their line.

use std::hash::Hash;
use std::ops::Index;
use std::sync::Arc;

use asmlens_flow::compiled::{Compiled, SourceLine};
use asmlens_inline::block::{Asm, Block, Edit, Kind, Language, OperandKind, Place, Promise};
use rustc_hash::{FxHashMap, FxHashSet};

use super::template::{Pattern, first_word};
use crate::analysis::Analysis;
use crate::assemble::Provider;
use crate::linter::Judged;
use crate::{Doubt, Finding, Linter, Report, Rule};

/// One finding, apart from the unit that it came from.
#[derive(Clone)]
pub struct Fault {
    pub(super) statement: usize,
    pub(super) asm: Arc<Asm>,
    pub(super) providers: Vec<Arc<Provider>>,
    pub(super) rule: Rule,
    pub(super) subject: Vec<String>,
    pub(super) doubt: Option<Doubt>,
    /// The edits that make the block declare what it does.
    pub edits: Vec<Edit>,
}

impl Fault {
    /// Equal for the expansions of a macro that need to be judged only once.
    pub fn key(&self) -> impl Eq + Hash + use<> {
        let types = Vec::from_iter(self.asm.operands.iter().map(|it| it.value.ty));
        (
            self.statement,
            self.rule,
            self.subject.clone(),
            self.doubt,
            types,
            self.asm.function.clone(),
        )
    }

    pub(super) fn is_mendable(&self) -> bool {
        !self.edits.is_empty()
    }

    /// Whether the compiler may delete a copy because of the fault.
    pub(super) fn may_vanish(&self) -> bool {
        self.rule == Rule::MissingVolatile || self.writes_unseen() && is_pure(&self.asm)
    }

    pub(super) fn writes_unseen(&self) -> bool {
        let is_write = |deed: &String| !deed.starts_with("reads");
        self.rule == Rule::MissingMemoryClobber && self.subject.iter().any(is_write)
            || self.edits.iter().any(|it| matches!(it, Edit::MakeInputReadWrite(_)))
    }

    pub(super) fn is_about_memory(&self, block: Option<&Analysis<'_>>) -> bool {
        let is_memory = |block: &Analysis<'_>| {
            block.slots().any(|(index, it)| {
                it.is_memory() && self.subject.contains(&block.operand_name(index))
            })
        };
        self.rule == Rule::MissingMemoryClobber
            || self.rule == Rule::InputModified && block.is_some_and(is_memory)
    }
}

/// Whether the compiler takes the block to be a function of its inputs.
fn is_pure(asm: &Asm) -> bool {
    let is_output = |kind: &_| matches!(kind, OperandKind::Constrained { constraint, .. } if constraint.contains(['=', '+']));
    asm.promises(Promise::Pure)
        || asm.operands.iter().any(|it| is_output(&it.kind))
            && !asm.promises(Promise::Volatile)
            && !asm.promises(Promise::Goto)
}

/// An asm statement as it is written, with all the expansions of it that read alike.
pub struct Statement {
    /// The statements that a compiler cannot tell apart share this.
    pub(super) group: usize,
    pub(super) is_unused: bool,
}

struct Group {
    asm: Arc<Asm>,
    statements: Vec<usize>,
    /// Whether one of them has a finding, or was not checked.
    is_faulty: bool,
    /// Whether a statement that is not known may look like these.
    has_unseen_twin: bool,
}

/// The faulty statements of a unit, and those that may be taken for them.
#[derive(Default)]
pub struct Statements {
    statements: Vec<Statement>,
    groups: Vec<Group>,
    by_line: FxHashMap<SourceLine, Vec<usize>>,
    /// Whether a function of the unit may follow another convention than the target's own.
    pub has_other_conventions: bool,
}

impl Index<usize> for Statements {
    type Output = Statement;

    fn index(&self, index: usize) -> &Statement {
        &self.statements[index]
    }
}

impl Linter {
    /// The statements of a unit, and the fault of each finding that is among a compiler's code.
    /// `unseen` are the templates of statements that the unit leaves out.
    #[doc(hidden)]
    pub fn suspects(
        &self,
        blocks: &[Block],
        report: &Report,
        unseen: &[String],
    ) -> (Statements, Vec<Option<Fault>>) {
        let is_inline = |block: &Block| matches!(block.asm.kind, Kind::Basic | Kind::Extended);
        let with_findings = report.findings.iter().map(|it| it.block);
        let faulty: FxHashSet<usize> =
            with_findings.chain(report.skipped.iter().map(|it| it.block)).flatten().collect();
        let word = |block: &Block| Pattern::new(&block.asm.template).first_word().to_owned();
        let words: FxHashSet<String> = faulty.iter().map(|&it| word(&blocks[it])).collect();
        let unseen: FxHashSet<&str> = unseen.iter().map(|it| first_word(it)).collect();

        let mut all = Statements::default();
        let (mut groups, mut known, mut of_block) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        for (index, block) in blocks.iter().enumerate().filter(|it| is_inline(it.1)) {
            let (asm, word) = (&block.asm, word(block));
            if asm.language == Language::C && !words.iter().any(|it| may_start_alike(it, &word)) {
                continue;
            }
            let kinds = Vec::from_iter(asm.operands.iter().map(|it| &it.kind));
            let key = (&asm.template, kinds, &asm.clobbers, &asm.clobber_abis, &asm.promises);
            let group = *groups.entry(key).or_insert(all.groups.len());
            if group == all.groups.len() {
                let has_unseen_twin = report.skipped.iter().any(|it| it.block.is_none())
                    || unseen.iter().any(|it| may_start_alike(it, &word));
                all.groups.push(Group {
                    asm: asm.clone(),
                    statements: Vec::new(),
                    is_faulty: false,
                    has_unseen_twin,
                });
            }
            all.groups[group].is_faulty |= faulty.contains(&index);
            let location = block.origin.locate(&Place::Statement);
            let key = (group, location.path.clone(), location.line, location.column);
            let statement = *known.entry(key).or_insert(all.statements.len());
            if statement == all.statements.len() {
                all.groups[group].statements.push(statement);
                all.statements.push(Statement { group, is_unused: true });
            }
            all.statements[statement].is_unused &= block.origin.is_in_unused_function();
            of_block.insert(index, statement);
            let outwards = std::iter::successors(Some(&location), |it| it.expanded_at.as_deref());
            for (path, line) in
                outwards.map(|it| (it.path.clone(), it.line)).chain(block.origin.line())
            {
                let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                let owners = all.by_line.entry(SourceLine { file, line }).or_default();
                owners.extend((owners.last() != Some(&statement)).then_some(statement));
            }
        }
        for owners in all.by_line.values_mut() {
            owners.sort_unstable();
            owners.dedup();
        }

        let Judged { scope, verdicts } = self.judge_all(blocks);
        let fault = |finding: &Finding| {
            let index = finding.block?;
            let mut fault = Fault {
                statement: *of_block.get(&index)?,
                asm: blocks[index].asm.clone(),
                providers: scope.providers(&verdicts[index].1),
                rule: finding.rule,
                subject: finding.subject(),
                doubt: finding.doubt,
                edits: declarations(finding),
            };
            // Without this, the mended block would be deleted too.
            if fault.is_mendable() && fault.may_vanish() && fault.asm.language == Language::C {
                fault.edits.push(Edit::AddPromise(Promise::Volatile));
            }
            Some(fault)
        };
        let faults = report.findings.iter().map(fault).collect();
        (all, faults)
    }
}

fn may_start_alike(one: &str, other: &str) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// The fix, if all that it does is to tell the compiler the truth.
fn declarations(finding: &Finding) -> Vec<Edit> {
    let is_choice = matches!(
        finding.rule,
        Rule::MissingClobber
            | Rule::InputModified
            | Rule::MissingEarlyClobber
            | Rule::MissingMemoryClobber
            | Rule::FlagsClobbered
            | Rule::MissingVolatile
            | Rule::RedZone
    );
    let edits = finding.fix.iter().flat_map(|fix| &fix.edits);
    let changes_text =
        edits.clone().any(|it| matches!(it, Edit::ReplaceTemplate { .. } | Edit::AppendLine(_)));
    edits.filter(|_| is_choice && !changes_text).cloned().collect()
}

/// A region of one of the outputs.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Site {
    pub output: usize,
    pub region: usize,
}

/// Whose copy each region is.
pub(super) struct Copies {
    /// For each statement, the regions that may be its copies, and whether each surely is.
    own: Vec<Vec<(Site, bool)>>,
    /// For each group, the regions that no line assigns to one of its statements.
    open: Vec<Vec<Site>>,
    /// For each group, those that a line does.
    assigned: Vec<Vec<Site>>,
    /// The regions of Rust that are at no statement's line, and whether each has a line at all.
    strays: Vec<(Site, bool)>,
    faulty: FxHashSet<Site>,
    has_lines: bool,
}

impl Copies {
    pub(super) fn find(all: &Statements, outputs: &[Compiled]) -> Self {
        let mut copies = Self {
            own: vec![Vec::new(); all.statements.len()],
            open: vec![Vec::new(); all.groups.len()],
            assigned: vec![Vec::new(); all.groups.len()],
            strays: Vec::new(),
            faulty: FxHashSet::default(),
            has_lines: false,
        };
        // rustc prints instructions in its own words.
        let is_reprinted = all.groups.iter().any(|it| it.asm.language == Language::Rust);
        let patterns = Vec::from_iter(all.groups.iter().map(|it| Pattern::new(&it.asm.template)));
        let mut matched = FxHashMap::default();
        for (output, compiled) in outputs.iter().enumerate() {
            for (region, it) in compiled.regions.iter().enumerate() {
                let site = Site { output, region };
                copies.has_lines |= it.line.is_some();
                let at_line = it
                    .line
                    .as_ref()
                    .and_then(|it| all.by_line.get(it))
                    .map_or(&[][..], Vec::as_slice);
                if is_reprinted {
                    copies.assign(all, site, at_line, true);
                    let has_line = it.line.as_ref().is_some_and(|it| it.line > 0);
                    copies.strays.extend(
                        (at_line.is_empty() && !compiled.regions[region].text.is_empty())
                            .then_some((site, has_line)),
                    );
                    copies.faulty.extend(at_line.is_empty().then_some(site));
                    continue;
                }
                let (groups, is_exact) =
                    &*matched.entry(&it.text).or_insert_with(|| lookalikes(&patterns, &it.text));
                let mut owners = at_line.to_vec();
                owners.retain(|&it| groups.binary_search(&all[it].group).is_ok());
                match (&owners[..], &groups[..]) {
                    ([_, ..], _) => copies.assign(all, site, &owners, *is_exact),
                    // It is some statement's that has no finding.
                    _ if !is_exact && it.line.as_ref().is_some_and(|it| it.line > 0) => {}
                    (_, &[group])
                        if all.groups[group].statements.len() == 1
                            && !all.groups[group].has_unseen_twin =>
                    {
                        copies.assign(all, site, &all.groups[group].statements, *is_exact);
                    }
                    _ => {
                        groups.iter().for_each(|&group| copies.open[group].push(site));
                        copies.faulty.extend(
                            groups.iter().any(|&it| all.groups[it].is_faulty).then_some(site),
                        );
                    }
                }
            }
        }
        copies
    }

    fn assign(&mut self, all: &Statements, site: Site, owners: &[usize], is_exact: bool) {
        for &owner in owners {
            let group = all[owner].group;
            self.own[owner].push((site, is_exact && owners.len() == 1));
            self.assigned[group].push(site);
            self.faulty.extend(all.groups[group].is_faulty.then_some(site));
        }
    }

    pub(super) fn of(&self, statement: usize) -> &[(Site, bool)] {
        &self.own[statement]
    }

    /// The regions that may belong to any statement of a group.
    pub(super) fn shared(&self, group: usize, with_assigned: bool) -> impl Iterator<Item = Site> {
        let assigned = self.assigned[group].iter().filter(move |_| with_assigned);
        let strays = self.strays.iter().filter(move |it| with_assigned || !it.1).map(|it| &it.0);
        self.open[group].iter().chain(strays).chain(assigned).copied()
    }

    pub(super) fn is_surely_of(&self, statement: usize, site: Site) -> bool {
        self.own[statement].binary_search(&(site, true)).is_ok()
    }

    pub(super) fn is_faulty(&self, site: Site) -> bool {
        self.faulty.contains(&site)
    }

    pub(super) fn lacks_lines(&self, group: usize) -> bool {
        !self.has_lines && !self.open[group].is_empty()
    }
}

/// The groups whose template gives `text`. If none does, those that start as it does, and `false`.
fn lookalikes(patterns: &[Pattern], text: &str) -> (Vec<usize>, bool) {
    let those = |test: &dyn Fn(&Pattern) -> bool| {
        Vec::from_iter((0..patterns.len()).filter(|&it| test(&patterns[it])))
    };
    let (exact, word) = (those(&|it| it.matches(text).is_some()), first_word(text));
    match exact.is_empty() && !text.is_empty() {
        true => (those(&|it| may_start_alike(it.first_word(), word)), false),
        false => (exact, true),
    }
}
