//! One run over the work: each task goes to its language's module, and comes back as problems.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use asmlens_inline::block::{Block, Place, Skipped, Unit};
use asmlens_inline::c::Extractor;
use asmlens_lint::{Finding, Linter, Report, Rule, Severity};

use crate::check::{assembly, bitcode, c, rust};
use crate::coverage::Coverage;
use crate::discovery::{Planner, Recipe, Standing, Task};
use crate::input::{Input, Kind, real_path};
use crate::problem::{Problem, SourceRange};
use crate::results::{self, Outcome, Results, Unchecked};
use crate::sources::{Source, Sources};
use crate::{Config, Failure, Options, Preprocessor, Project, Result, Workers, allow, fix};

/// Is shown the blocks of each unit.
pub(crate) type Observer<'a> = dyn Fn(&Session<'_>, &[Block]) + Sync + 'a;

/// What the tasks of a run share.
pub(crate) struct Session<'a> {
    pub(crate) options: &'a Options,
    pub(crate) config: &'a Config,
    pub(crate) workers: &'a Workers,
    pub(crate) preprocessor: &'a Preprocessor,
    pub(crate) sources: Arc<Sources>,
    pub(crate) linter: Linter,
    pub(crate) coverage: Arc<Coverage>,
    pub(crate) extractor: Extractor,
    pub(crate) observer: Option<&'a Observer<'a>>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(Project { options, config, workers, preprocessor }: &'a Project) -> Self {
        let sources = Arc::new(Sources::new(&options.paths, &options.overlays));
        let coverage = Arc::new(Coverage::default());
        let linter = Linter::new().with_loader({
            let (sources, coverage) = (sources.clone(), coverage.clone());
            move |path| sources.read(path).inspect(|_| coverage.mark_read(&sources.get(path)))
        });
        let is_own = {
            let (sources, coverage) = (sources.clone(), coverage.clone());
            move |path: &Path| !coverage.is_idle() && coverage.is_own(&sources.get(path))
        };
        let traced = sources.clone();
        let extractor =
            Extractor::new(move |path| traced.get(path).peek()).with_own_headers(is_own);
        let observer = None;
        Self {
            options,
            config,
            workers,
            preprocessor,
            sources,
            linter,
            coverage,
            extractor,
            observer,
        }
    }

    /// Finds the work and does it.
    pub(crate) fn run(&self) -> Result<Results> {
        let mut planner = Planner::new(self);
        let mut outcomes = self.run_all(&planner.built()?);
        let targets: BTreeSet<_> = outcomes.iter().filter_map(|it| it.target.clone()).collect();
        let targets = Vec::from_iter(targets);
        // A fragment is best checked as the files that include it see it, so it comes last.
        for are_fragments in [false, true] {
            outcomes.extend(self.run_all(&planner.remaining(are_fragments, &targets)));
        }
        planner.list_passed_over();
        planner.outcome.warnings.extend(self.config.warnings.iter().cloned());
        outcomes.insert(0, planner.outcome);

        outcomes.push(self.unreached(&outcomes));
        outcomes.push(self.unused_allows(&outcomes));
        let mut results = Results::new(outcomes, &self.config.root);
        self.explain_emptiness(&mut results);
        Ok(results)
    }

    fn run_all(&self, tasks: &[Task]) -> Vec<Outcome> {
        let outcomes = self.workers.run("checking", tasks, |task| {
            let mut outcome = Outcome::default();
            if let Err(failure) = self.check(task, &mut outcome) {
                self.fail(task, &self.sources.get(&task.path), failure, &mut outcome);
            }
            outcome
        });
        let crashed = |task: &Task| {
            let failure = Failure::at(&task.path, "asmlens crashed on this file")
                .with_help("that is a bug in asmlens: please report it");
            Outcome { failures: vec![failure], ..Outcome::default() }
        };
        outcomes
            .into_iter()
            .zip(tasks)
            .map(|(done, task)| done.unwrap_or_else(|| crashed(task)))
            .collect()
    }

    /// Records that `file`, which `task` needs, cannot be checked.
    pub(crate) fn fail(
        &self,
        task: &Task,
        file: &Arc<Source>,
        why: Failure,
        outcome: &mut Outcome,
    ) {
        match task.standing {
            Standing::Built => {
                outcome.omit(file, &why, Severity::Note);
                outcome.failures.push(why);
            }
            Standing::Presumed if !task.may_not_fit => {
                outcome.leave_out(file, why, Severity::Warning)
            }
            _ => outcome.leave_out(file, why, Severity::Note),
        }
    }

    fn check(&self, task: &Task, outcome: &mut Outcome) -> Result<()> {
        if let Recipe::Crates(crates) = &task.recipe {
            rust::check(self, task, crates, outcome);
            return Ok(());
        }
        let overlay = self.sources.overlay(&task.path);
        let mut input = match overlay {
            Some(text) => {
                Input { path: task.path.clone(), name: String::new(), bytes: text.into() }
            }
            None => Input::read(&task.path)?,
        };
        // A pipe can be read only once.
        let source = match overlay.is_some() || task.path.is_file() && task.path != Path::new("-") {
            true => self.sources.get(&task.path),
            false => self.sources.provide(c::STDIN.as_ref(), &input.bytes),
        };
        input.name.clone_from(&source.name);
        source.glance_at(&input.bytes);
        match task.kind(input.kind()?) {
            Kind::C => c::check(self, task, input, outcome)?,
            kind @ (Kind::Assembly | Kind::AssemblyWithCpp) => {
                assembly::check(self, task, kind, input, outcome)?
            }
            Kind::Binary => bitcode::check(self, task, &input, outcome)?,
            kind => return Err(Failure::at(&input.name, format!("no reader for {kind:?} input"))),
        }
        self.coverage.mark_read(&source);
        outcome.files.push(source);
        Ok(())
    }

    /// Lints the blocks that a front end found.
    pub(crate) fn check_unit(&self, task: &Task, unit: &Unit, outcome: &mut Outcome) {
        self.take(task, self.linter.check(unit), &unit.blocks, outcome);
    }

    pub(crate) fn take(
        &self,
        task: &Task,
        mut report: Report,
        blocks: &[Block],
        outcome: &mut Outcome,
    ) {
        self.observer.iter().for_each(|observe| observe(self, blocks));
        self.coverage.reach_blocks(&self.sources, blocks);
        if task.may_not_fit {
            skip_misfits(&mut report, blocks);
        }
        outcome.analysed += report.analysed;
        for skipped in report.skipped {
            self.coverage.reach(&self.sources, &skipped.location);
            let site = SourceRange::new(&self.sources, &skipped.location);
            let skip = Unchecked { site, reason: skipped.reason, count: 1 };
            let is_asked_for = task.standing != Standing::Outside && !skipped.is_for_other_port;
            let severity = if is_asked_for { Severity::Warning } else { Severity::Note };
            let block = skipped.block.and_then(|index| blocks.get(index));
            self.report_unchecked(&skip, severity, block, outcome);
            if !self.config.excludes(&skip.site.file.path) {
                outcome.skipped.push(skip);
            }
        }
        let mut reported = Vec::new();
        for finding in report.findings {
            let (rule, block) = (finding.rule, finding.block.and_then(|index| blocks.get(index)));
            let problem = self.admit(rule, Problem::new(self, finding, block), outcome);
            reported.extend(problem.map(|problem| (block, problem)));
        }
        fix::join(self, outcome.build.as_ref(), &mut reported);
        outcome.problems.extend(reported.into_iter().map(|(_, problem)| problem));
        results::drop_repeats(&mut outcome.problems);
        results::drop_repeats(&mut outcome.allowed);
    }

    /// `problem` at its configured severity, unless the configuration or a comment silences it.
    fn admit(&self, rule: Rule, mut problem: Problem, outcome: &mut Outcome) -> Option<Problem> {
        let is_allowed = allow::claim(&problem.statement, Some(rule))
            | allow::claim(&problem.primary.site, Some(rule));
        let path = &problem.statement.file.path;
        problem.severity = self.config.severity(problem.code, problem.severity, path)?;
        if is_allowed {
            outcome.allowed.push(problem);
            return None;
        }
        Some(problem)
    }

    fn report_unchecked(
        &self,
        skip: &Unchecked,
        severity: Severity,
        block: Option<&Block>,
        outcome: &mut Outcome,
    ) {
        // Nobody knows whether the comments on such asm are needed.
        allow::claim(&skip.site, None);
        let problem = Problem::unchecked(skip, severity, block);
        let admitted = self.admit(Rule::UncheckedAsm, problem, outcome);
        outcome.problems.extend(admitted);
    }

    /// The findings for the asm that no check has reached.
    fn unreached(&self, outcomes: &[Outcome]) -> Outcome {
        let mut files: BTreeMap<_, _> =
            self.coverage.own_files().into_iter().map(|file| (file.id, (file, None))).collect();
        for omission in outcomes.iter().flat_map(|outcome| &outcome.omissions) {
            files.insert(omission.file.id, (omission.file.clone(), Some(omission)));
        }
        let mut outcome = Outcome::default();
        for (file, omission) in files.values().filter(|it| !self.config.excludes(&it.0.path)) {
            for (skip, severity) in self.coverage.unreached(file, *omission) {
                self.report_unchecked(&skip, severity, None, &mut outcome);
                outcome.unreached.push(skip);
            }
        }
        outcome
    }

    fn unused_allows(&self, outcomes: &[Outcome]) -> Outcome {
        let mut outcome = Outcome::default();
        // The file that failed may be the one that needs a comment.
        if outcomes.iter().any(|outcome| !outcome.failures.is_empty()) {
            return outcome;
        }
        let asked: Vec<_> = self.options.paths.iter().map(|path| real_path(path)).collect();
        let mut seen = HashSet::new();
        for file in outcomes.iter().flat_map(|outcome| outcome.files.iter().chain(&outcome.headers))
        {
            if seen.insert(file.id) && !self.config.excludes(&file.path) {
                let was_asked =
                    asked.is_empty() || asked.iter().any(|path| file.path.starts_with(path));
                outcome.problems.extend(allow::unused(file, was_asked).filter_map(|problem| {
                    let severity =
                        self.config.severity(problem.code, problem.severity, &file.path)?;
                    Some(Problem { severity, ..problem })
                }));
            }
        }
        outcome
    }

    /// A project without asm is more likely a mistake than a pass. Files that are named, as by a
    /// pre-commit hook, often have none.
    fn explain_emptiness(&self, results: &mut Results) {
        if results.analysed == 0 && !results.has_assembly && results.has_asm() {
            results.warnings.push("nothing was checked: every asm block was skipped".into());
        }
        if results.has_asm() || !results.failures.is_empty() {
            return;
        }
        let message = match results.files.len() {
            0 => "nothing to check: no C, C++, Rust or assembly file was found".into(),
            1 => format!("nothing to check: no asm was found in {}", results.files[0].name),
            count => format!("nothing to check: no asm was found in {count} files"),
        };
        let paths = &self.options.paths;
        if paths.is_empty() || paths.iter().any(|path| path.is_dir()) {
            let help = "name the files, a build folder with `-p`, or another `--target`";
            results.failures.push(Failure::new(message).with_help(help));
        } else if results.files.is_empty() {
            results.warnings.push("nothing to check: every file is excluded".into());
        } else {
            results.warnings.push(message);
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
