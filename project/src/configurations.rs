//! Checking the asm that the usual configuration hides behind `#if`.
//!
//! For each statement that no check has reached, [`candidates`] proposes targets and macros under
//! which its conditions hold. The real preprocessor then shows whether the statement is reached,
//! and the linter whether it is for that CPU.

mod candidates;
mod solver;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use asmlens_inline::block::{Location, Place};
use asmlens_lint::Severity;
use asmlens_targets::Triple;

pub(crate) use self::candidates::PredefinedMacros;
use self::candidates::{Candidate, Macros};
use self::solver::Conditions;
use crate::check::Checked;
use crate::discovery::Task;
use crate::survey::{self, Occurrence};
use crate::{FileId, Result, Results, Session, Source};

/// The most runs of the preprocessor for the asm of one file.
const MAX_ATTEMPTS: usize = 128;
/// After this many runs in vain, a statement gets only its likeliest candidate.
const MAX_FRUITLESS: usize = 24;
/// The most files that are searched for a use of a header's macro.
const MAX_USERS: usize = 64;

/// A file that was checked, and may be checked again in other configurations.
pub(crate) struct Unit {
    pub(crate) task: Task,
    /// What it was checked for, if that is supported.
    pub(crate) target: Option<Triple>,
    /// Itself, then the project's files with asm that it includes.
    pub(crate) files: Vec<Arc<Source>>,
    /// What its own text and headers define, once that has been asked for.
    pub(crate) macros: OnceLock<Macros>,
}

/// A configuration in which more of a file's asm was checked.
#[non_exhaustive]
pub struct Configuration {
    /// The file that was preprocessed.
    pub file: Arc<Source>,
    /// The options that select it, such as `--target aarch64-linux-gnu -DFAST`.
    pub options: String,
}

/// Searches for configurations that reach the rest of the asm in the files of `all.units`.
pub(crate) fn check_the_rest(session: &Session<'_>, all: &mut Results) {
    let units = std::mem::take(&mut all.units);
    let mut users = HashMap::<FileId, Vec<&Unit>>::new();
    for unit in &units {
        unit.files.iter().for_each(|file| users.entry(file.id).or_default().push(unit));
    }
    // Each search starts from the same state, so that none depends on another's timing.
    let start = |file: &Arc<Source>| {
        let lines = session.coverage.unreached_lines(file);
        Some((file.clone(), users.get(&file.id)?, lines)).filter(|(.., lines)| !lines.is_empty())
    };
    let files: Vec<_> = session.coverage.own_files().iter().filter_map(start).collect();
    let outcomes = session.workers.run("configuring", &files, |(file, users, lines)| {
        let (attempts, fruitless, results) = Default::default();
        let pending = lines.clone();
        Search { session, file, users, pending, attempts, fruitless, results }.run()
    });
    for ((file, ..), outcome) in files.iter().zip(outcomes) {
        all.append(outcome.unwrap_or_else(|| Results::of_crash(&file.path)));
    }
}

/// The search for the asm of one file.
struct Search<'a> {
    session: &'a Session<'a>,
    file: &'a Arc<Source>,
    /// The units that have the file in them.
    users: &'a [&'a Unit],
    /// The first lines of the occurrences that have not been checked.
    pending: BTreeSet<u32>,
    /// By file and options, the pending lines that each run reached, with the reason for those
    /// that do not fit; or why it failed.
    attempts: HashMap<(FileId, String), Result<Verdicts, String>>,
    fruitless: usize,
    results: Results,
}

type Verdicts = HashMap<u32, Option<String>>;

/// One run that has reached a statement.
struct Attempt {
    task: Task,
    checked: Checked,
    results: Results,
    /// Each pending line that it reached, with its block; in assembly, with none.
    reached: Vec<(u32, Option<usize>)>,
}

impl<'a> Search<'a> {
    fn run(mut self) -> Results {
        let occurrences = &self.file.survey().occurrences;
        let is_pending = |it: &&Occurrence| self.pending.contains(it.lines.start());
        let definitions = occurrences.iter().filter(is_pending).flat_map(|it| &it.definition);
        let uses = self.uses(&definitions.map(|it| it.name.as_bytes()).collect());
        for occurrence in occurrences {
            let line = *occurrence.lines.start();
            let name = occurrence.definition.as_ref().map(|it| &it.name);
            let is_its =
                |it: &&(_, Occurrence)| it.1.definition.as_ref().map(|it| &it.name) == name;
            let used = uses.iter().filter(is_its).map(|(unit, it)| (*unit, &it.conditions[..]));
            // Without a use in sight, another macro may still lead to the statement.
            let is_hidden = !occurrence.conditions.is_empty();
            let mut ways = used.chain(is_hidden.then_some((self.users[0], &[][..])));
            let solve = |(unit, more): (&'a Unit, _)| {
                let conditions = Conditions::new(occurrence.conditions.iter().chain(more));
                let candidates = candidates::for_conditions(self.session, unit, &conditions);
                (!candidates.is_empty()).then_some((unit, conditions, candidates))
            };
            if self.pending.contains(&line)
                && let Some((unit, conditions, candidates)) = ways.find_map(solve)
            {
                self.reach(line, unit, &conditions, &candidates);
            }
        }
        self.results
    }

    /// Where the macros called `names` are used in the file and those that include it, the least
    /// conditional use first.
    fn uses(&self, names: &BTreeSet<&[u8]>) -> Vec<(&'a Unit, Occurrence)> {
        let others = self.users.iter().filter(|unit| unit.files[0].id != self.file.id);
        let others = others.take(MAX_USERS).map(|unit| (*unit, &unit.files[0]));
        let files = [(self.users[0], self.file)].into_iter().chain(others);
        let uses_in = |(unit, file): (&'a Unit, &Arc<Source>)| {
            let mentions = survey::mentions(&file.peek().unwrap_or_default(), names);
            mentions.into_iter().map(move |it| (unit, it))
        };
        let mut uses: Vec<_> = files.take_while(|_| !names.is_empty()).flat_map(uses_in).collect();
        uses.sort_by_key(|(_, it)| it.conditions.len());
        uses
    }

    /// Tries the candidates until one reaches the statement on `line`, and fits it.
    fn reach(
        &mut self,
        line: u32,
        unit: &Unit,
        conditions: &Conditions<'_>,
        candidates: &[Candidate],
    ) {
        let (mut misfits, mut why_not, session) = (Vec::new(), None, self.session);
        let mut has_preprocessed = false;
        let tasks = candidates.iter().filter_map(|it| it.task(session, unit, conditions));
        for (index, task) in tasks.enumerate() {
            let options = task.configuration.clone().unwrap_or_default();
            let key = (unit.files[0].id, options.clone());
            if !self.attempts.contains_key(&key) {
                if index > 0 && self.fruitless >= MAX_FRUITLESS {
                    break;
                }
                if self.attempts.len() == MAX_ATTEMPTS {
                    why_not = Some(format!(
                        "its file needs more than the limit of {MAX_ATTEMPTS} configurations"
                    ));
                    break;
                }
                let attempt = self.attempt(&task).map_err(|it| it.in_brief(&unit.files[0].name));
                let verdicts = attempt.as_ref().map(Attempt::verdicts).map_err(String::clone);
                let fits = verdicts.as_ref().is_ok_and(|it| it.get(&line) == Some(&None));
                self.attempts.insert(key.clone(), verdicts);
                match attempt {
                    Ok(attempt) if fits => return self.accept(attempt, None),
                    _ => self.fruitless += 1,
                }
            }
            match self.attempts[&key].as_ref().map(|verdicts| (verdicts.get(&line), verdicts)) {
                Ok((Some(None), _)) => return self.repeat(&task, None),
                Ok((Some(Some(why)), verdicts)) => {
                    let refused = verdicts.values().flatten().count();
                    misfits.push((
                        refused * 100 / verdicts.len(),
                        task,
                        format!("with `{options}`, {why}"),
                    ));
                }
                Ok((None, _)) => has_preprocessed = true,
                Err(why) => _ = why_not.get_or_insert(format!("with `{options}`, {why}")),
            }
        }
        // The CPU that refuses the smallest share of the statements has the most telling reason.
        match misfits.into_iter().min_by_key(|(share, ..)| *share) {
            // No other CPU can be meant, so the fault is the statement's own.
            Some((_, task, _)) if candidates.iter().all(|it| it.arch == candidates[0].arch) => {
                return self.repeat(&task, Some(line));
            }
            Some((.., why)) => {
                why_not = Some(format!("it assembles for no CPU that was tried; {why}"))
            }
            None if has_preprocessed => return,
            None => {}
        }
        why_not.into_iter().for_each(|why| self.session.coverage.explain(self.file, line, why));
    }

    /// Preprocesses and lints.
    fn attempt(&self, task: &Task) -> Result<Attempt> {
        let mut results = Results::default();
        let checked = self.session.analyse(task, self.session.read(task)?.1, &mut results)?;
        Ok(Attempt { task: task.clone(), reached: self.reached_by(&checked), checked, results })
    }

    /// Accepts an earlier attempt, of which only the verdicts were kept.
    fn repeat(&mut self, task: &Task, forced: Option<u32>) {
        self.attempt(task).into_iter().for_each(|attempt| self.accept(attempt, forced));
    }

    fn reached_by(&self, checked: &Checked) -> Vec<(u32, Option<usize>)> {
        let pending_at = |location: &Location| {
            let outwards = std::iter::successors(Some(location), |at| at.expanded_at.as_deref());
            let is_own = |at: &&Location| self.session.sources.get(&at.path).id == self.file.id;
            outwards
                .filter(is_own)
                .map(|at| at.line)
                .filter(|it| self.pending.contains(it))
                .collect()
        };
        let mut reached = Vec::new();
        for (index, block) in checked.blocks.iter().enumerate() {
            let lines: Vec<_> = pending_at(&block.origin.locate(&Place::Statement));
            reached.extend(lines.into_iter().map(|line| (line, Some(index))));
        }
        for occurrence in &self.file.survey().occurrences {
            let (first, last) = occurrence.lines.clone().into_inner();
            let mut lines = checked.lines.range((self.file.id, first)..=(self.file.id, last));
            if self.pending.contains(&first) && lines.next().is_some() {
                reached.push((first, None));
            }
        }
        reached
    }

    /// Reports on the statements that fit, and on the one on the line `forced` in any case.
    fn accept(&mut self, mut attempt: Attempt, forced: Option<u32>) {
        let refused: BTreeSet<_> = attempt.refusals().map(|(block, _)| block).collect();
        let fits = |(line, block): &(u32, _)| forced == Some(*line) || !refused.contains(block);
        attempt.reached.retain(fits);
        let Attempt { task, checked: Checked { mut report, blocks, .. }, mut results, reached } =
            attempt;
        let taken: BTreeSet<_> = reached.iter().map(|(_, block)| *block).collect();
        report.findings.retain(|finding| taken.contains(&finding.block));
        report
            .skipped
            .retain(|it| taken.contains(&it.block) && it.block.is_some() != blocks.is_empty());
        // An assembly file has been counted already.
        report.analysed = taken.iter().flatten().count().saturating_sub(report.skipped.len());
        self.session.take(&task, report, &blocks, &mut results);
        for (line, _) in reached {
            self.pending.remove(&line);
            self.session.coverage.reach_lines([(self.file.id, line)]);
        }
        let (file, options) = (self.session.sources.get(&task.path), task.configuration);
        results.configurations.extend(options.map(|options| Configuration { file, options }));
        self.results.append(results);
    }
}

impl Attempt {
    /// The blocks that are refused or skipped, each with the reason.
    fn refusals(&self) -> impl Iterator<Item = (Option<usize>, &str)> {
        let report = &self.checked.report;
        let errors = report.findings.iter().filter(|it| it.severity == Severity::Error);
        // An assembly file with a part that is skipped has shown that it assembles.
        let skips =
            report.skipped.iter().filter(|it| it.block.is_some()).map(|it| (it.block, &*it.reason));
        errors.map(|it| (it.block, &*it.message)).chain(skips)
    }

    /// For each line that it reached, why the statement there does not fit. A `nop` fits every
    /// CPU, so the statements that are reached along with it have a say.
    fn verdicts(&self) -> Verdicts {
        let mut reasons = HashMap::new();
        self.refusals().for_each(|(block, why)| _ = reasons.entry(block).or_insert(why));
        let refused: Vec<_> =
            self.reached.iter().filter_map(|(_, block)| reasons.get(block)).collect();
        let of_most = refused.first().copied().filter(|_| refused.len() * 2 > self.reached.len());
        let mut verdicts = Verdicts::new();
        for (line, block) in &self.reached {
            let verdict = verdicts.entry(*line).or_default();
            *verdict = verdict.take().or(reasons.get(block).or(of_most).map(ToString::to_string));
        }
        verdicts
    }
}
