//! One run over the work: each task goes to its language's module, and comes back as problems.

use std::collections::{BTreeMap, HashSet};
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
use crate::results::{Results, Unchecked, drop_repeats};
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
        let mut all = Results { warnings: self.config.warnings.clone(), ..Results::default() };
        let tasks = planner.built()?;
        all.append(std::mem::take(&mut planner.results));
        self.run_all(&tasks, &mut all);
        let targets = Vec::from_iter(all.targets.iter().cloned());
        // A fragment is best checked as the files that include it see it, so it comes last.
        for are_fragments in [false, true] {
            self.run_all(&planner.remaining(are_fragments, &targets), &mut all);
        }
        planner.list_passed_over();
        all.append(planner.results);
        self.report_unreached(&mut all);
        self.report_unused_allows(&mut all);
        all.settle(&self.config.root);
        self.explain_emptiness(&mut all);
        Ok(all)
    }

    fn run_all(&self, tasks: &[Task], all: &mut Results) {
        let outcomes = self.workers.run("checking", tasks, |task| {
            let mut results = Results::default();
            if let Err(failure) = self.check(task, &mut results) {
                self.fail(task, &self.sources.get(&task.path), failure, &mut results);
            }
            results
        });
        for (task, outcome) in tasks.iter().zip(outcomes) {
            let crash = || {
                Failure::at(&task.path, "asmlens crashed on this file")
                    .with_help("that is a bug in asmlens: please report it")
            };
            all.append(
                outcome
                    .unwrap_or_else(|| Results { failures: vec![crash()], ..Results::default() }),
            );
        }
    }

    /// Records that `file`, which `task` needs, cannot be checked.
    pub(crate) fn fail(
        &self,
        task: &Task,
        file: &Arc<Source>,
        why: Failure,
        results: &mut Results,
    ) {
        match task.standing {
            Standing::Built => {
                results.omit(file, &why, Severity::Note);
                results.failures.push(why);
            }
            Standing::Presumed if !task.may_not_fit => {
                results.leave_out(file, why, Severity::Warning)
            }
            _ => results.leave_out(file, why, Severity::Note),
        }
    }

    fn check(&self, task: &Task, results: &mut Results) -> Result<()> {
        if let Recipe::Crates(crates) = &task.recipe {
            rust::check(self, task, crates, results);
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
            Kind::C => c::check(self, task, input, results)?,
            kind @ (Kind::Assembly | Kind::AssemblyWithCpp) => {
                assembly::check(self, task, kind, input, results)?
            }
            Kind::Binary => bitcode::check(self, task, &input, results)?,
            kind => return Err(Failure::at(&input.name, format!("no reader for {kind:?} input"))),
        }
        self.coverage.mark_read(&source);
        results.files.push(source);
        Ok(())
    }

    /// Lints the blocks that a front end found.
    pub(crate) fn check_unit(&self, task: &Task, unit: &Unit, results: &mut Results) {
        self.take(task, self.linter.check(unit), &unit.blocks, results);
    }

    pub(crate) fn take(
        &self,
        task: &Task,
        mut report: Report,
        blocks: &[Block],
        results: &mut Results,
    ) {
        self.observer.iter().for_each(|observe| observe(self, blocks));
        self.coverage.reach_blocks(&self.sources, blocks);
        if task.may_not_fit {
            skip_misfits(&mut report, blocks);
        }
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
            let (rule, block) = (finding.rule, finding.block.and_then(|index| blocks.get(index)));
            let problem = self.admit(rule, Problem::new(self, finding, block), results);
            reported.extend(problem.map(|problem| (block, problem)));
        }
        fix::join(self, results.builds.last(), &mut reported);
        results.problems.extend(reported.into_iter().map(|(_, problem)| problem));
        drop_repeats(&mut results.problems);
        drop_repeats(&mut results.allowed);
    }

    /// `problem` at its configured severity, unless the configuration or a comment silences it.
    fn admit(&self, rule: Rule, mut problem: Problem, results: &mut Results) -> Option<Problem> {
        let is_allowed = allow::claim(&problem.statement, Some(rule))
            | allow::claim(&problem.primary.site, Some(rule));
        let path = &problem.statement.file.path;
        problem.severity = self.config.severity(problem.code, problem.severity, path)?;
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
        let admitted = self.admit(Rule::UncheckedAsm, problem, results);
        results.problems.extend(admitted);
    }

    /// Adds the findings for the asm that no check has reached.
    fn report_unreached(&self, all: &mut Results) {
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

    fn report_unused_allows(&self, all: &mut Results) {
        let asked: Vec<_> = self.options.paths.iter().map(|path| real_path(path)).collect();
        let mut seen = HashSet::new();
        // The file that failed may be the one that needs a comment.
        let files = all.files.iter().chain(&all.headers).filter(|_| all.failures.is_empty());
        for file in files.filter(|file| seen.insert(file.id)) {
            let was_asked = asked.is_empty() || asked.iter().any(|it| file.path.starts_with(it));
            all.problems.extend(allow::unused(file, was_asked).filter_map(|problem| {
                let severity = self.config.severity(problem.code, problem.severity, &file.path)?;
                Some(Problem { severity, ..problem })
            }));
        }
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
