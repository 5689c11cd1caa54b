//! Choosing the fixes to make, and making them.
//!
//! [`joint`] makes one change of each statement's fixes, [`files`] says which files may change, and
//! [`verify`] has the user's compiler try the result.

mod files;
mod joint;
mod patch;
mod verify;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::SystemTime;

use asmlens_lint::Safety;

use self::files::EditableFiles;
pub(crate) use self::joint::{JointFix, join};
use self::patch::Change;
pub use self::patch::Patch;
pub(crate) use self::verify::Build;
use crate::input::real_path;
use crate::{Baseline, Failure, Fix, Problem, Project, Result, Results, SourceRange, counted};

/// One fix may uncover another fault. Real code needs two rounds or three.
const MAX_ROUNDS: usize = 10;

impl Project {
    /// Checks and fixes until nothing changes, and gives what is left. What `baseline` records is
    /// not fixed.
    pub fn fix(&self, baseline: Option<&Baseline>) -> Result<Results> {
        let (mut fixed, mut failures) = (HashMap::<_, usize>::new(), BTreeMap::new());
        let (mut round, mut unverified) = (0, Vec::new());
        let mut results = loop {
            let started = SystemTime::now();
            let mut results = self.check(baseline)?;
            let mut patches = self.patches(&mut results, &mut unverified)?;
            patches.retain(|patch| !failures.contains_key(&patch.file.path));
            if round == MAX_ROUNDS && !patches.is_empty() {
                let warning = format!("fixing stopped at the limit of {MAX_ROUNDS} rounds");
                results.warnings.push(warning);
                break results;
            }
            let mut has_written = false;
            for patch in patches {
                let path = patch.file.path.clone();
                match files::write(&patch, started) {
                    Ok(()) => {
                        *fixed.entry(path).or_default() += patch.problems;
                        has_written = true;
                    }
                    Err(failure) => drop(failures.insert(path, failure)),
                }
            }
            if !has_written {
                break results;
            }
            round += 1;
        };
        results.warnings.extend(unverified);
        results.failures.extend(failures.into_values());
        if !fixed.is_empty() {
            let (problems, files) =
                (counted(fixed.values().sum(), "finding"), counted(fixed.len(), "file"));
            results.notes.push(format!("fixed {problems} in {files}"));
        }
        self.mention_unsafe_fixes(&mut results);
        Ok(results)
    }

    /// The first round of [`fix`](Self::fix), without changing a file.
    pub fn preview_fixes(&self, results: &mut Results) -> Result<Vec<Patch>> {
        let mut unverified = Vec::new();
        let patches = self.patches(results, &mut unverified)?;
        results.warnings.extend(unverified);
        let problems = counted(patches.iter().map(|patch| patch.problems).sum(), "finding");
        results.notes.push(format!("would fix {problems} in {}", counted(patches.len(), "file")));
        self.mention_unsafe_fixes(results);
        Ok(patches)
    }

    /// The edits that mend the problem with this fingerprint, whose fix has this grade. With a safe
    /// fix come the other safe ones of its statement.
    ///
    /// The compiler tries them first. In an editor the file may not compile either way, so they are
    /// refused only if they are shown to do harm.
    pub fn edits_for(mut self, fingerprint: &str, safety: Safety) -> Result<Vec<Patch>> {
        self.options.fixes = Some(safety);
        let mut results = self.check(None)?;
        let gone = || Failure::new("the finding or its fix is gone");
        let wanted = results.problems.iter().find(|it| it.fingerprint == fingerprint);
        let statement = wanted.ok_or_else(gone)?.statement.key();
        results.problems.retain(|it| {
            it.fingerprint == fingerprint
                || safety == Safety::Safe && it.statement.key() == statement
        });
        let mut changes = self.changes(&results.problems);
        let files = EditableFiles::new(&self.options, &self.config)?;
        let is_asked_for = |path: &Path| self.options.paths.iter().any(|it| real_path(it) == path);
        for Change { file, .. } in changes.iter().filter(|it| !is_asked_for(&it.file.path)) {
            if let Some(why) = files.refusal(&file.path) {
                return Err(Failure::at(&file.name, format!("not fixed, because {why}")));
            }
        }
        let objections = verify::verify(&mut changes, &results.builds, &self.workers, true);
        match objections.into_iter().find(|it| it.is_proven) {
            _ if self.options.is_cancelled() => Err(Failure::cancelled()),
            Some(objection) => Err(Failure::new(format!("not fixed, because {}", objection.why))),
            None if changes.is_empty() => Err(gone()),
            None => Ok(Patch::of(&changes, &[])),
        }
    }

    fn mention_unsafe_fixes(&self, results: &mut Results) {
        let fixes = results.problems.iter().filter_map(|problem| problem.fix.as_ref());
        let count = fixes.filter(|fix| !self.options.allows_fix(fix.safety)).count();
        if count > 0 {
            results.notes.push(format!("--unsafe-fixes would mend {count} more"));
        }
    }

    /// One round of changes. `results` learns of each fix that is held back, and why; `unverified`,
    /// of each that is made without a compile to back it.
    fn patches(&self, results: &mut Results, unverified: &mut Vec<String>) -> Result<Vec<Patch>> {
        let files = EditableFiles::new(&self.options, &self.config)?;
        let mut changes = self.changes(&results.problems);
        // The statements whose fixes are held back, with the grade that those have from now on.
        let mut held: Vec<(SourceRange, Option<Safety>)> = Vec::new();
        changes.retain(|change| {
            let Some(why) = files.refusal(&change.file.path) else { return true };
            let warning = format!("{}: not fixed, because {why}", change.file.name);
            results.warnings.extend((!results.warnings.contains(&warning)).then_some(warning));
            held.push((change.statement.clone(), None));
            false
        });

        let takes_unverified = self.options.allows_fix(Safety::Unsafe);
        let objections =
            verify::verify(&mut changes, &results.builds, &self.workers, takes_unverified);
        for verify::Objection { statement, why, is_proven } in objections {
            if !is_proven && takes_unverified {
                unverified.push(format!("{statement}: the fix is not verified, because {why}"));
                continue;
            }
            let cause = if is_proven { "" } else { "the fix cannot be verified: " };
            results.warnings.push(format!("{statement}: not fixed, because {cause}{why}"));
            held.push((statement, (!is_proven).then_some(Safety::Unsafe)));
        }
        let held: HashMap<_, _> = held.iter().map(|(at, grade)| (at.position(), *grade)).collect();
        for problem in &mut results.problems {
            if let Some(&grade) = held.get(&problem.statement.position()) {
                problem.fix =
                    problem.fix.take().zip(grade).map(|(fix, safety)| Fix { safety, ..fix });
            }
        }
        Ok(Patch::of(&changes, &[]))
    }

    /// One change for each statement. One that touches an earlier change waits for the next round.
    fn changes(&self, problems: &[Problem]) -> Vec<Change> {
        let mut statements = BTreeMap::<_, Vec<(&Problem, &Fix)>>::new();
        for problem in problems {
            let is_wanted = |fix: &&Fix| self.options.allows_fix(fix.safety);
            if let Some(fix) = problem.fix.as_ref().filter(is_wanted) {
                statements.entry(problem.statement.position()).or_default().push((problem, fix));
            }
        }
        let mut changes: Vec<_> = statements.values().filter_map(|it| joint::choose(it)).collect();
        changes
            .sort_by(|a, b| (&a.file.path, a.bytes().start).cmp(&(&b.file.path, b.bytes().start)));
        changes.dedup_by(|next, last| {
            next.file.path == last.file.path && next.bytes().start <= last.bytes().end
        });
        changes
    }
}
