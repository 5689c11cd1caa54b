//! The findings that a project has agreed to live with for now.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use asmlens_lint::Severity;
use serde::{Deserialize, Serialize};

use super::code::Code;
use super::problem::Problem;
use super::results::Results;
use super::sources::real_path;
use super::summary::counted;
use crate::status::{At, Failure, Result};
use crate::{input, output, terminal};

/// The format that is written. Every earlier one must stay readable.
const VERSION: u64 = 1;

/// A baseline file, read.
pub(crate) struct Baseline {
    path: PathBuf,
    /// What the entries' files are relative to.
    folder: PathBuf,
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

/// A rule's findings in the statements of one file that have the same text.
#[derive(Serialize, Deserialize)]
struct Entry {
    file: String,
    rule: String,
    asm: String,
    count: usize,
}

impl Baseline {
    fn empty(path: &Path) -> Self {
        let folder = real_path(&Path::new(".").join(path.parent().unwrap_or(path)));
        Self { path: path.into(), folder, entries: Vec::new() }
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        let help = "`--write-baseline` makes one";
        let bytes = fs::read(path).at(path).map_err(|failure| failure.with_help(help))?;
        let Version { version } = input::parse_json(path, &bytes)?;
        if version > VERSION {
            let cause = format!("the baseline has format {version}; this asmlens reads {VERSION}");
            return Err(Failure::at(path, cause).with_help("upgrade asmlens"));
        }
        let Contents { findings, .. } = input::parse_json(path, &bytes)?;
        Ok(Self { entries: findings, ..Self::empty(path) })
    }

    /// Writes the problems of `results` to `path`, unless some could not be looked for.
    pub(crate) fn record(path: &Path, results: &Results) -> Result<Option<Self>> {
        if !results.failures.is_empty() {
            terminal::warning(format!("{}: not written, as the run is incomplete", path.display()));
            return Ok(None);
        }
        let mut baseline = Self::empty(path);
        let mut entries = BTreeMap::new();
        for problem in results.problems.iter().filter(|problem| problem.code != Code::UnusedAllow) {
            let key = baseline.key(problem);
            let (file, rule, asm) = (key.0.clone(), key.1.clone(), problem.asm.clone());
            entries.entry(key).or_insert(Entry { file, rule, asm, count: 0 }).count += 1;
        }
        let contents = Contents { version: VERSION, findings: entries.into_values().collect() };
        let mut text = Vec::new();
        output::write_json(&mut text, &contents)?;
        output::write_file(path, &text)?;
        baseline.entries = contents.findings;
        let total = baseline.entries.iter().map(|entry| entry.count).sum();
        terminal::note(format!("recorded {} in {}", counted(total, "finding"), path.display()));
        Ok(Some(baseline))
    }

    /// Takes the recorded problems out of `results`.
    pub(crate) fn apply(&self, results: &mut Results) {
        let mut left = BTreeMap::<_, usize>::new();
        for Entry { file, rule, asm, count } in &self.entries {
            let total = left.entry((file.clone(), rule.clone(), Problem::dense(asm))).or_default();
            *total = total.saturating_add(*count);
        }
        let before = results.problems.len();
        // A note must not use up the entry of a warning.
        for are_notes in [false, true] {
            results.problems.retain(|problem| {
                let is_turn = (problem.severity == Severity::Note) == are_notes;
                let count = left.get_mut(&self.key(problem)).filter(|count| is_turn && **count > 0);
                count.map(|count| *count -= 1).is_none()
            });
        }
        results.baselined = before - results.problems.len();

        let unmatched = left.iter().filter(|(_, count)| **count > 0).map(|((file, ..), _)| file);
        let mut gone: Vec<_> = unmatched.filter(|file| !self.folder.join(file).exists()).collect();
        gone.dedup();
        let path = self.path.display();
        let warning = |file| format!("{path}: has findings in `{file}`, which is gone");
        results.warnings.extend(gone.into_iter().map(warning));
    }

    fn key(&self, problem: &Problem) -> (String, String, String) {
        let file = relative(&problem.statement.file.path, &self.folder);
        (file, problem.code.name().into(), Problem::dense(&problem.asm))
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
