//! One run over the work: each task goes to its language's module, and comes back as problems.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use asmlens_inline::block::{Block, Unit};
use asmlens_inline::c::Extractor;
use asmlens_lint::{Linter, Report};

use super::code::Code;
use super::problem::{Problem, Site};
use super::results::{self, Outcome, Results, Skip};
use super::sources::{self, Sources, real_path};
use super::work::{self, Recipe, Task};
use super::{Config, Options, allow, assembly, bitcode, c, fix, jobs, rust};
use crate::input::{Input, Kind};
use crate::status::{Failure, Result};

/// Is shown the blocks of each unit.
pub(super) type Observer<'a> = dyn Fn(&Session<'_>, &[Block]) + Sync + 'a;

/// What the tasks of a run share.
pub(crate) struct Session<'a> {
    pub(crate) options: &'a Options,
    pub(crate) config: &'a Config,
    pub(crate) sources: Arc<Sources>,
    pub(crate) linter: Linter,
    pub(super) extractor: Extractor,
    pub(super) observer: Option<&'a Observer<'a>>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(options: &'a Options, config: &'a Config) -> Self {
        let sources = Arc::new(Sources::new());
        options.paths.iter().for_each(|path| sources.keep_spelling(path));
        let (included, traced) = (sources.clone(), sources.clone());
        let linter = Linter::new().with_loader(move |path| included.read(path));
        let extractor = Extractor::new(move |path| match path == c::STDIN {
            true => traced.read(path),
            false => sources::read_file(path),
        });
        Self { options, config, sources, linter, extractor, observer: None }
    }

    pub(crate) fn observed_by(self, observer: &'a Observer<'a>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Finds the work and does it.
    pub(crate) fn run(&self) -> Result<Results> {
        let mut planning = Outcome::default();
        let tasks = work::find(self.options, self.config, &mut planning)?;
        let (headers, tasks): (Vec<_>, Vec<_>) =
            tasks.into_iter().partition(|task| matches!(task.recipe, Recipe::LoneHeader));
        let mut outcomes = vec![planning];
        outcomes.extend(self.run_all(&tasks));

        // A header is best checked as its users see it.
        let included: HashSet<_> =
            outcomes.iter().flat_map(|o| &o.headers).map(Arc::as_ptr).collect();
        let is_alone =
            |task: &Task| !included.contains(&Arc::as_ptr(&self.sources.get(&task.path)));
        outcomes.extend(self.run_all(&headers.into_iter().filter(is_alone).collect::<Vec<_>>()));

        outcomes.push(self.unused_allows(&outcomes));
        let mut results = Results::new(outcomes, &self.config.root);
        self.explain_emptiness(&mut results);
        Ok(results)
    }

    fn run_all(&self, tasks: &[Task]) -> Vec<Outcome> {
        let outcomes = jobs::run(tasks, self.options.jobs, |task| {
            let mut outcome = Outcome::default();
            match (self.check(task, &mut outcome), &task.recipe) {
                (Ok(()), _) => {}
                (Err(failure), Recipe::LoneHeader | Recipe::OtherPort) => {
                    outcome.left_out.push(failure)
                }
                (Err(failure), _) => outcome.failures.push(failure),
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

    fn check(&self, task: &Task, outcome: &mut Outcome) -> Result<()> {
        if let Recipe::Crates(crates) = &task.recipe {
            rust::check(self, task, crates, outcome);
            return Ok(());
        }
        let mut input = Input::read(&task.path)?;
        let source = if task.path.is_file() && task.path != Path::new("-") {
            self.sources.get(&task.path)
        } else {
            self.sources.provide(c::STDIN.as_ref(), &input.bytes);
            self.sources.get(c::STDIN.as_ref())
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
        outcome.files.push(source);
        Ok(())
    }

    /// Lints the blocks that a front end found.
    pub(crate) fn check_unit(&self, unit: &Unit, outcome: &mut Outcome) {
        self.take(self.linter.check(unit), &unit.blocks, outcome);
    }

    /// Takes in the report on a whole assembly file.
    pub(crate) fn add_report(&self, report: Report, outcome: &mut Outcome) {
        outcome.has_assembly = true;
        self.take(report, &[], outcome);
    }

    pub(super) fn take(&self, report: Report, blocks: &[Block], outcome: &mut Outcome) {
        self.observer.iter().for_each(|observe| observe(self, blocks));
        outcome.analysed += report.analysed;
        for skipped in report.skipped {
            let site = Site::new(&self.sources, &skipped.location);
            // Nobody knows whether a comment on a skipped block is needed.
            allow::claim(&site, None);
            if !self.config.excludes(&site.file.path) {
                outcome.skipped.push(Skip { site, reason: skipped.reason, count: 1 });
            }
        }
        let mut reported = Vec::new();
        for finding in report.findings {
            let (rule, block) = (finding.rule, finding.block.and_then(|index| blocks.get(index)));
            let mut problem = Problem::new(self, finding, block);
            let is_allowed = allow::claim(&problem.statement, Some(rule))
                | allow::claim(&problem.primary.site, Some(rule));
            let path = &problem.statement.file.path;
            let Some(severity) = self.config.severity(Code::Rule(rule), problem.severity, path)
            else {
                continue;
            };
            problem.severity = severity;
            match is_allowed {
                true => outcome.allowed.push(problem),
                false => reported.push((block, problem)),
            }
        }
        fix::join(self, &mut reported);
        outcome.problems.extend(reported.into_iter().map(|(_, problem)| problem));
        results::drop_repeats(&mut outcome.problems);
        results::drop_repeats(&mut outcome.allowed);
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
            if seen.insert(Arc::as_ptr(file)) && !self.config.excludes(&file.path) {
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
