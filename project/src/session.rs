//! One run over the work: each task goes to its language's module, and comes back as problems.

use std::path::Path;
use std::sync::Arc;

use asmlens_inline::block::Block;
use asmlens_inline::c::Extractor;
use asmlens_lint::{Linter, Severity};
use asmlens_targets::Triple;

use crate::cache::Cache;
use crate::cache::summary::Slot;
use crate::check::{Checked, assembly, bitcode, c, rust};
use crate::configurations::{self, PredefinedMacros, Unit};
use crate::confirm::CargoBuilds;
use crate::coverage::Coverage;
use crate::declarations::Declarations;
use crate::discovery::{Databases, Planner, Recipe, Standing, Task};
use crate::input::{Input, Kind};
use crate::sources::{Source, Sources};
use crate::{Config, Failure, Options, Preprocessor, Project, Result, Results, Workers};

/// Is shown the blocks of each unit.
pub(crate) type Observer<'a> = dyn Fn(&Session<'_>, &[Block]) + Sync + 'a;

/// What the tasks of a run share.
pub(crate) struct Session<'a> {
    pub(crate) options: &'a Options,
    pub(crate) config: &'a Config,
    pub(crate) workers: &'a Workers,
    pub(crate) preprocessor: &'a Preprocessor,
    pub(crate) databases: &'a Databases,
    pub(crate) cache: Option<Cache>,
    pub(crate) sources: Arc<Sources>,
    pub(crate) linter: Linter,
    pub(crate) coverage: Arc<Coverage>,
    pub(crate) declarations: Arc<Declarations>,
    pub(crate) predefined: &'a PredefinedMacros,
    pub(crate) extractor: Extractor,
    pub(crate) cargo_builds: CargoBuilds,
    pub(crate) observer: Option<&'a Observer<'a>>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(Project { options, config, workers, toolbox }: &'a Project) -> Self {
        let sources =
            Arc::new(Sources::new(&options.paths, &options.overlays, options.monitor.clone()));
        let coverage = Arc::new(Coverage::default());
        let declarations = Arc::new(Declarations::default());
        let linter = Linter::new().with_loader({
            let (sources, coverage) = (sources.clone(), coverage.clone());
            move |path| sources.read(path).inspect(|_| coverage.mark_read(&sources.get(path)))
        });
        let linter = linter.with_signatures({
            let declarations = declarations.clone();
            move |target, name| declarations.get(target, name)
        });
        let is_own = {
            let (sources, coverage) = (sources.clone(), coverage.clone());
            move |path: &Path| !coverage.is_idle() && coverage.is_own(&sources.get(path))
        };
        let traced = sources.clone();
        let extractor =
            Extractor::new(move |path| traced.get(path).peek()).with_own_headers(is_own);
        Self {
            options,
            config,
            workers,
            preprocessor: &toolbox.preprocessor,
            databases: &toolbox.databases,
            cache: options.cache.as_deref().map(Cache::new),
            sources,
            linter,
            coverage,
            declarations,
            predefined: &toolbox.predefined,
            extractor,
            cargo_builds: CargoBuilds::default(),
            observer: None,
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
        if self.options.is_cancelled() {
            return Err(Failure::cancelled());
        }
        if self.observer.is_none() {
            configurations::check_the_rest(self, &mut all);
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
        self.in_stages(tasks, |tasks| self.run_together(tasks, all));
    }

    fn run_together(&self, tasks: &[Task], all: &mut Results) {
        let outcomes = self.workers.run("checking", tasks, |task| {
            let mut results = Results::default();
            if let Err(failure) = self.check(task, &mut results) {
                self.fail(task, &self.sources.get(&task.path), failure, &mut results);
            }
            if results.failures.is_empty() {
                results.units.extend(self.unit(task, &results));
            }
            results
        });
        for (task, outcome) in tasks.iter().zip(outcomes) {
            all.append(outcome.unwrap_or_else(|| Results::of_crash(&task.path)));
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
        let (source, input) = self.read(task)?;
        let slot = Slot::new(self, task, &input);
        let outcome = match slot.as_ref().and_then(|it| it.recall(results)) {
            Some(outcome) => outcome,
            None => {
                let Checked { report, blocks, lines, extracted } =
                    self.analyse(task, input, results)?;
                let reached = self.coverage.reach_blocks(&self.sources, &blocks);
                self.coverage.reach_lines(lines);
                // Other files' text and declarations are not among what the cache watches.
                let is_open =
                    report.seeks_files || report.seeks_signatures && self.declarations.are_wanted();
                let outcome = self.outcome(task, report, &blocks, results);
                if let Some((slot, extracted)) = slot.zip(extracted).filter(|_| !is_open) {
                    slot.keep(extracted, reached, &outcome, results);
                }
                outcome
            }
        };
        results.headers.iter().chain([&source]).for_each(|file| self.coverage.mark_read(file));
        self.enter(task, outcome, results);
        results.files.push(source);
        Ok(())
    }

    /// The task as a start for other configurations, if those are wanted.
    fn unit(&self, task: &Task, results: &Results) -> Option<Unit> {
        let file = self.sources.get(&task.path);
        // A stand-in for the build's compiler may predefine other macros than that does.
        let is_stood_in_for =
            || self.preprocessor.assembler_of(&task.compiler, task.folder(), &file.path).is_none();
        let is_open = self.config.targets(&file.path).is_empty()
            && (matches!(task.recipe, Recipe::File)
                || !task.compiler.is_empty() && is_stood_in_for());
        if !(is_open || self.options.all_configurations) || matches!(task.recipe, Recipe::Crates(_))
        {
            return None;
        }
        let target = results.targets.first().or(task.target.as_ref());
        let target = target.map_or_else(Triple::host, |it| it.parse()).ok();
        let has_asm =
            |it: &&Arc<Source>| self.coverage.is_own(it) && !it.survey().occurrences.is_empty();
        let headers = results.headers.iter().filter(|it| it.id != file.id).filter(has_asm);
        let files = [&file].into_iter().chain(headers).cloned().collect();
        Some(Unit { task: task.clone(), target, files, macros: Default::default() })
    }

    /// The text of a task's file.
    pub(crate) fn read(&self, task: &Task) -> Result<(Arc<Source>, Input)> {
        if self.options.is_cancelled() {
            return Err(Failure::cancelled());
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
        Ok((source, input))
    }

    /// Preprocesses and lints one file.
    pub(crate) fn analyse(
        &self,
        task: &Task,
        input: Input,
        results: &mut Results,
    ) -> Result<Checked> {
        Ok(match task.kind(input.kind()?) {
            Kind::C => c::check(self, task, input, results)?,
            kind @ (Kind::Assembly | Kind::AssemblyWithCpp) => {
                assembly::check(self, task, kind, input, results)?
            }
            Kind::Binary => {
                bitcode::check(self, task, &input, results).map(|()| Checked::default())?
            }
            Kind::Rust => {
                return Err(Failure::at(&input.name, "Rust is read as a part of a crate"));
            }
        })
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
