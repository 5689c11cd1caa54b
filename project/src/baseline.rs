//! The findings that a project has agreed to live with for now.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use asmlens_lint::{Rule, Severity};
use serde::{Deserialize, Serialize};

use crate::input::real_path;
use crate::problem::Problem;
use crate::results::Results;
use crate::{At, Failure, Result, input};

/// The format that is written. Every earlier one must stay readable.
const VERSION: u64 = 2;

/// Recorded findings, to be hidden.
pub struct Baseline {
    path: PathBuf,
    /// What the entries' files are relative to.
    folder: PathBuf,
    version: u64,
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u64,
    findings: Vec<Entry>,
}

#[derive(Deserialize)]
struct Version {
    version: u64,
}

/// Equal findings of one rule in one file.
#[derive(Clone, Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    file: String,
    rule: String,
    /// The expanded template; in format 1, the statement as it is written.
    #[serde(alias = "asm")]
    template: String,
    #[serde(default)]
    declares: Vec<String>,
    #[serde(default)]
    subject: Vec<String>,
    /// Whether they are notes. Such an entry hides no warning.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    note: bool,
    count: usize,
}

impl Entry {
    /// Whether `found`, which has the same file, rule and template, is no new fault. A block may
    /// have come to declare more, and a finding to be about less.
    fn covers(&self, found: &Self) -> bool {
        let count = |names: &[String], name| names.iter().filter(|it| *it == name).count();
        self.count > 0
            && (found.note || !self.note)
            && found.subject.iter().all(|name| self.subject.contains(name))
            && self
                .declares
                .iter()
                .all(|it| count(&self.declares, it) <= count(&found.declares, it))
    }

    fn key(&self) -> (String, String, String) {
        (self.file.clone(), self.rule.clone(), Problem::dense(&self.template))
    }
}

impl Baseline {
    fn empty(path: &Path) -> Self {
        let folder = real_path(path.parent().unwrap_or(path));
        Self { path: path.into(), folder, version: VERSION, entries: Vec::new() }
    }

    /// Reads the file at `path`, in any format so far.
    pub fn read(path: &Path) -> Result<Self> {
        let help = "`--write-baseline` makes one";
        let bytes = fs::read(path).at(path).map_err(|failure| failure.with_help(help))?;
        let Version { version } = input::parse_json(path, &bytes)?;
        if version > VERSION {
            let cause = format!("the baseline has format {version}; this asmlens reads {VERSION}");
            return Err(Failure::at(path, cause).with_help("upgrade asmlens"));
        }
        let Contents { findings, .. } = input::parse_json(path, &bytes)?;
        Ok(Self { version, entries: findings, ..Self::empty(path) })
    }

    /// The baseline that hides the problems of `results`, for a file at `path`.
    pub fn record(path: &Path, results: &Results) -> Self {
        let mut baseline = Self::empty(path);
        let problems = results.problems.iter().filter(|problem| problem.rule != Rule::UnusedAllow);
        let mut counts = BTreeMap::<_, usize>::new();
        for entry in problems.flat_map(|problem| baseline.entries_of(problem)) {
            *counts.entry(entry).or_default() += 1;
        }
        baseline.entries = counts.into_iter().map(|(it, count)| Entry { count, ..it }).collect();
        baseline
    }

    /// Takes over the entries of `old` for the files that exist and that a check of `paths` did not
    /// cover, so that recording a part of a project loses nothing. Fails if `old` has such entries
    /// in an earlier format.
    pub fn keep_others(&mut self, old: Self, results: &Results, paths: &[PathBuf]) -> Result<()> {
        let asked: Vec<_> = paths.iter().map(|path| real_path(path)).collect();
        let seen = results.files.iter().chain(&results.headers).map(|file| &*file.path);
        let recorded = results.problems.iter().map(|it| &*it.statement.file.path);
        let seen: HashSet<_> = seen.chain(recorded).collect();
        let is_other = |entry: &Entry| {
            let file = real_path(&old.folder.join(&entry.file));
            !seen.contains(&*file) && !asked.iter().any(|it| file.starts_with(it)) && file.exists()
        };
        let others: Vec<_> = old.entries.iter().filter(|it| is_other(it)).cloned().collect();
        if old.version < self.version && !others.is_empty() {
            let cause = format!("it has findings in other files, in format {}", old.version);
            return Err(Failure::at(&old.path, cause).with_help("record the whole project once"));
        }
        self.entries.extend(others);
        self.entries.sort();
        Ok(())
    }

    /// What its file holds.
    pub fn contents(&self) -> impl Serialize {
        Contents { version: self.version, findings: self.entries.clone() }
    }

    /// Takes the recorded problems out of `results`.
    pub fn apply(&self, results: &mut Results) {
        let mut left = BTreeMap::<_, Vec<Entry>>::new();
        for entry in &self.entries {
            left.entry(entry.key()).or_default().push(entry.clone());
        }
        let mut use_up = |found: &Entry| {
            let fitting = left.get_mut(&found.key()).into_iter().flatten();
            let fitting = fitting.filter(|entry| entry.covers(found));
            // The closest, so that a wider entry is left for the finding that needs it.
            let slack = |it: &&mut Entry| (!it.note, it.subject.len(), Reverse(it.declares.len()));
            fitting.min_by_key(slack).map(|entry| entry.count -= 1).is_some()
        };
        let before = results.problems.len();
        // A note must not use up the entry of a warning.
        for are_notes in [false, true] {
            results.problems.retain(|problem| {
                (problem.severity == Severity::Note) != are_notes
                    || !self.entries_of(problem).iter().all(&mut use_up)
            });
        }
        results.baselined = before - results.problems.len();

        let unmatched = left.values().flatten().filter(|it| it.count > 0).map(|it| &it.file);
        let mut gone: Vec<_> = unmatched.filter(|file| !self.folder.join(file).exists()).collect();
        gone.dedup();
        let path = self.path.display();
        let warning = |file| format!("{path}: has findings in `{file}`, which is gone");
        results.warnings.extend(gone.into_iter().map(warning));
    }

    /// What this format records of `problem`: an entry for each way in which its macro expands.
    fn entries_of(&self, problem: &Problem) -> Vec<Entry> {
        let entry = |template: &str, declares: &[String], subject: &[String]| Entry {
            file: relative(&problem.statement.file.path, &self.folder),
            rule: problem.rule.name().into(),
            template: template.into(),
            declares: declares.into(),
            subject: subject.into(),
            note: problem.is_doubtful,
            count: 1,
        };
        if self.version < 2 {
            return vec![entry(&problem.asm, &[], &[])];
        }
        let expansions = problem.expansions.iter();
        expansions.map(|it| entry(&it.template, &it.declarations, &problem.subject)).collect()
    }
}

/// The way from `folder` to `path`, with `/` on every system.
fn relative(path: &Path, folder: &Path) -> String {
    let shared = path.iter().zip(folder).take_while(|(a, b)| a == b).count();
    if shared <= 1 && folder.parent().is_some() {
        // Such as a system header, which does not move with the project.
        return path.to_string_lossy().into();
    }
    let up = folder.iter().skip(shared).map(|_| "..".into());
    up.chain(path.iter().skip(shared).map(|part| part.to_string_lossy()))
        .collect::<Vec<_>>()
        .join("/")
}
