//! From the linter's reports to problems: allow comments, levels, and asm that was not checked.

use std::collections::{BTreeMap, HashSet};

use asmlens_inline::block::{Block, Place, Skipped};
use asmlens_lint::{Finding, Report, Severity};

use crate::discovery::{Standing, Task};
use crate::input::real_path;
use crate::results::drop_repeats;
use crate::{Problem, Results, Session, SourceRange, Unchecked, allow, confirm, fix};

impl Session<'_> {
    /// Takes in the report on `blocks`; for an assembly file there are none.
    pub(crate) fn take(
        &self,
        task: &Task,
        mut report: Report,
        blocks: &[Block],
        results: &mut Results,
    ) {
        self.observer.iter().for_each(|observe| observe(self, blocks));
        if task.may_not_fit {
            skip_misfits(&mut report, blocks);
        }
        let mut leads =
            confirm::leads(self, task, &report, blocks, results.maker.as_ref()).into_iter();
        let earlier = [&mut results.problems, &mut results.allowed].map(std::mem::take);
        results.analysed += report.analysed;
        for skipped in report.skipped {
            self.coverage.reach(&self.sources, &skipped.location);
            let site = SourceRange::new(&self.sources, &skipped.location);
            let skip = Unchecked { site, reason: skipped.reason, count: 1 };
            let is_asked_for = task.standing != Standing::Outside && !skipped.is_for_other_port;
            let severity = if is_asked_for { Severity::Warning } else { Severity::Note };
            let block = skipped.block.and_then(|index| blocks.get(index));
            self.report_unchecked(&skip, severity, block, results);
            if !self.config.excludes(&skip.site.file.path) {
                results.skips.push(skip);
            }
        }
        let mut reported = Vec::new();
        for finding in report.findings {
            let block = finding.block.and_then(|index| blocks.get(index));
            let problem = Problem {
                leads: leads.next().into_iter().collect(),
                ..Problem::new(self, finding, block)
            };
            let problem = self.admit(problem, results);
            reported.extend(problem.map(|problem| (block, problem)));
        }
        fix::join(self, results.builds.last(), &mut reported);
        results.problems.extend(reported.into_iter().map(|(_, problem)| problem));
        results.problems.iter_mut().for_each(|it| it.configuration.clone_from(&task.configuration));
        for (list, earlier) in
            [&mut results.problems, &mut results.allowed].into_iter().zip(earlier)
        {
            let mut new = std::mem::replace(list, earlier);
            drop_repeats(&mut new);
            list.extend(new);
        }
    }

    /// `problem` at its configured severity, unless the configuration or a comment silences it.
    fn admit(&self, problem: Problem, results: &mut Results) -> Option<Problem> {
        let is_allowed = allow::claim(&problem.statement, Some(problem.rule))
            | allow::claim_part(&problem.primary.site, problem.rule);
        let path = &problem.statement.file.path;
        let severity = self.config.severity(problem.rule, problem.severity, path)?;
        let problem = problem.at_level(severity);
        if is_allowed {
            results.allowed.push(problem);
            return None;
        }
        Some(problem)
    }

    fn report_unchecked(
        &self,
        skip: &Unchecked,
        severity: Severity,
        block: Option<&Block>,
        results: &mut Results,
    ) {
        // Nobody knows whether the comments on such asm are needed.
        allow::claim(&skip.site, None);
        let problem = Problem::unchecked(skip, severity, block);
        let admitted = self.admit(problem, results);
        results.problems.extend(admitted);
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
                self.report_unchecked(&unchecked, severity, None, all);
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
