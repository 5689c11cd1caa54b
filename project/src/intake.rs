//! From the linter's reports to problems: allow comments, levels, and asm that was not checked.

use std::collections::{BTreeMap, HashSet};

use asmlens_inline::block::{Block, Place, Skipped};
use asmlens_lint::{Finding, Report, Severity};

use crate::discovery::{Standing, Task};
use crate::input::real_path;
use crate::results::drop_repeats;
use crate::{Problem, Results, Session, SourceRange, Unchecked, allow, confirm, fix};

/// The problems of one unit, before comments and the configuration have had their say.
pub(crate) struct Outcome {
    pub(crate) analysed: usize,
    pub(crate) skips: Vec<(Unchecked, Problem)>,
    pub(crate) problems: Vec<Problem>,
}

impl Session<'_> {
    /// Takes in the report on `blocks`; for an assembly file there are none.
    pub(crate) fn take(
        &self,
        task: &Task,
        report: Report,
        blocks: &[Block],
        results: &mut Results,
    ) {
        self.enter(task, self.outcome(task, report, blocks, results), results);
    }

    /// Does all that needs the blocks themselves.
    pub(crate) fn outcome(
        &self,
        task: &Task,
        mut report: Report,
        blocks: &[Block],
        results: &Results,
    ) -> Outcome {
        self.observer.iter().for_each(|observe| observe(self, blocks));
        if task.may_not_fit {
            skip_misfits(&mut report, blocks);
        }
        let mut leads =
            confirm::leads(self, task, &report, blocks, results.maker.as_ref()).into_iter();
        let skips = report.skipped.into_iter().map(|skipped| {
            let site = SourceRange::new(&self.sources, &skipped.location);
            let skip = Unchecked { site, reason: skipped.reason, count: 1 };
            let is_asked_for = task.standing != Standing::Outside && !skipped.is_for_other_port;
            let severity = if is_asked_for { Severity::Warning } else { Severity::Note };
            let block = skipped.block.and_then(|index| blocks.get(index));
            let problem = Problem::unchecked(&skip, severity, block);
            (skip, problem)
        });
        let found = report.findings.into_iter().map(|finding| {
            let block = finding.block.and_then(|index| blocks.get(index));
            let leads = leads.next().into_iter().collect();
            (block, Problem { leads, ..Problem::new(self, finding, block) })
        });
        let (mut reported, silenced): (Vec<_>, Vec<_>) =
            found.partition(|(_, problem)| self.is_reported(problem));
        fix::join(self, results.builds.last(), &mut reported);
        let problems = reported.into_iter().chain(silenced).map(|(_, problem)| problem).collect();
        Outcome { analysed: report.analysed, skips: skips.collect(), problems }
    }

    /// Adds a unit's problems to the results, as far as they are wanted.
    pub(crate) fn enter(&self, task: &Task, outcome: Outcome, results: &mut Results) {
        let mut new = Results { analysed: outcome.analysed, ..Results::default() };
        for (skip, problem) in outcome.skips {
            self.coverage.reach_lines(skip.site.outwards().map(|at| (at.file.id, at.line)));
            self.report_unchecked(problem, &mut new);
            if !self.config.excludes(&skip.site.file.path) {
                new.skips.push(skip);
            }
        }
        outcome.problems.into_iter().for_each(|problem| self.admit(problem, &mut new));
        let target = task.target.as_ref().filter(|_| task.target_count > 1);
        for problem in &mut new.problems {
            problem.targets = target.map(|it| ([it.clone()].into(), task.target_count));
            problem.configuration.clone_from(&task.configuration);
        }
        drop_repeats(&mut new.problems);
        drop_repeats(&mut new.allowed);
        results.append(new);
    }

    /// Whether neither the configuration nor a comment silences `problem`.
    pub(crate) fn is_reported(&self, problem: &Problem) -> bool {
        !is_allowed(problem) && self.severity(problem).is_some()
    }

    fn severity(&self, problem: &Problem) -> Option<Severity> {
        self.config.severity(problem.rule, problem.severity, &problem.statement.file.path)
    }

    /// Adds `problem` at its configured severity, unless its rule is off.
    fn admit(&self, problem: Problem, results: &mut Results) {
        let list = if is_allowed(&problem) { &mut results.allowed } else { &mut results.problems };
        list.extend(self.severity(&problem).map(|severity| problem.at_level(severity)));
    }

    fn report_unchecked(&self, problem: Problem, results: &mut Results) {
        // Nobody knows whether the comments on such asm are needed.
        allow::claim(&problem.statement, None);
        self.admit(problem, results);
    }

    /// Adds the findings for the asm that no check has reached.
    pub(crate) fn report_unreached(&self, all: &mut Results) {
        let mut files: BTreeMap<_, _> =
            self.coverage.own_files().into_iter().map(|file| (file.id, (file, None))).collect();
        for omission in std::mem::take(&mut all.omissions) {
            files.insert(omission.file.id, (omission.file.clone(), Some(omission)));
        }
        for (file, omission) in files.values().filter(|it| !self.config.excludes(&it.0.path)) {
            for (unchecked, severity) in self.coverage.unreached(file, omission.as_ref()) {
                self.report_unchecked(Problem::unchecked(&unchecked, severity, None), all);
                all.unreached.push(unchecked);
            }
        }
    }

    pub(crate) fn report_unused_allows(&self, all: &mut Results) {
        let asked: HashSet<_> = self.options.paths.iter().map(|path| real_path(path)).collect();
        let mut seen = HashSet::new();
        // The file that failed may be the one that needs a comment.
        let files = all.files.iter().chain(&all.headers).filter(|_| all.failures.is_empty());
        for file in files.filter(|file| seen.insert(file.id)) {
            let was_asked = asked.is_empty() || file.path.ancestors().any(|it| asked.contains(it));
            all.problems.extend(allow::unused(file, was_asked).filter_map(|problem| {
                let severity = self.config.severity(problem.rule, problem.severity, &file.path)?;
                Some(problem.at_level(severity))
            }));
        }
    }
}

/// Whether a comment allows `problem`. The comments that do count as used from now on.
fn is_allowed(problem: &Problem) -> bool {
    allow::claim(&problem.statement, Some(problem.rule))
        | allow::claim_part(&problem.primary.site, problem.rule)
}

/// Turns the blocks that do not assemble, or the whole assembly file, into skipped ones.
fn skip_misfits(report: &mut Report, blocks: &[Block]) {
    let is_refusal = |it: &Finding| it.severity == Severity::Error;
    while let Some(refusal) = report.findings.iter().find(|it| is_refusal(it)).cloned() {
        report.findings.retain(|finding| finding.block != refusal.block);
        let location = match refusal.block {
            Some(index) => blocks[index].origin.locate(&Place::Statement),
            None => refusal.primary.location,
        };
        if refusal.block.is_none() {
            report.skipped.clear();
        }
        let reason =
            format!("no build lists it, and here it does not assemble: {}", refusal.message);
        let skipped = report.skipped.push_mut(Skipped::new(location, reason));
        (skipped.block, skipped.is_for_other_port) = (refusal.block, true);
        report.analysed = report.analysed.saturating_sub(1);
    }
}
