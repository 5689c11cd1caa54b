//! All that checking one C or C++ file adds to a run, so that the next need not even read its text.
//!
//! A summary depends on what the preprocessed text does, and further:
//!
//! | On | Which is held by |
//! | --- | --- |
//! | This very build of asmlens, and the settings that the linter is given | The entry's name |
//! | Where each file really is, and whether it is the project's own | A comparison, when it is recalled |
//! | Which problems are silenced, since a block's other fixes are graded together | The same |
//!
//! Levels, allow comments and baselines are applied afterwards, in every run.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;
use std::{env, fs};

use asmlens_driver::Compilation;
use asmlens_inline::block::Signatures;
use asmlens_inline::c::SourceFile;
use asmlens_targets::Triple;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::stored::StoredProblem;
use super::{Cache, Command, Digest, Provenance, digest};
use crate::discovery::Task;
use crate::input::{self, Input, Kind};
use crate::intake::Outcome;
use crate::{FileId, Results, Session, Source, Unchecked};

/// Tells builds of one version apart.
static PROGRAM: LazyLock<Option<(u64, SystemTime)>> = LazyLock::new(|| {
    let metadata = fs::metadata(env::current_exe().ok()?).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
});

/// What a translation unit gives besides its blocks.
pub(crate) struct Extracted {
    pub(crate) provenance: Provenance,
    pub(crate) files: Vec<SourceFile>,
    pub(crate) signatures: Signatures,
}

#[derive(Serialize, Deserialize)]
struct Summary {
    /// As the line markers name them, each with whether it counts as a system header.
    files: Vec<(PathBuf, bool)>,
    /// Their [`Slot::places`].
    places: Digest,
    /// The lines that gave asm, each with an index into `files`.
    reached: Vec<(usize, u32)>,
    signatures: Signatures,
    notes: Vec<String>,
    analysed: usize,
    /// Each with its reason.
    skips: Vec<(StoredProblem, String)>,
    /// Each with whether it was reported.
    problems: Vec<(StoredProblem, bool)>,
}

/// The place in the cache for one task's summary.
pub(crate) struct Slot<'a> {
    session: &'a Session<'a>,
    cache: &'a Cache,
    task: &'a Task,
    compilation: Compilation,
    target: Triple,
    /// Of all that the analysis is told, other than the text.
    settings: Digest,
}

impl<'a> Slot<'a> {
    /// `None` unless the task is to preprocess C, in a run that needs no more than a summary has.
    pub(crate) fn new(session: &'a Session<'a>, task: &'a Task, input: &Input) -> Option<Self> {
        let (options, cache) = (session.options, session.cache.as_ref()?);
        let needs_blocks = options.fixes.is_some() || options.confirm || session.observer.is_some();
        let is_edited = options.monitor.is_some() || !options.overlays.is_empty();
        let is_source =
            task.kind(input.kind().ok()?) == Kind::C && !input::is_preprocessed(&input.path);
        if needs_blocks || is_edited || !is_source || input.path == *"-" || !input.path.is_file() {
            return None;
        }
        let job = task.preprocessing(session, input);
        let (compilation, target) = job.command(session.preprocessor).ok()?;
        let target: Triple = target.parse().ok()?;
        let settings = digest(&(
            (*PROGRAM)?,
            task.settings(session, target.clone()),
            (&input.name, task.folder(), task.standing as u8, task.may_not_fit),
            (session.config.system_headers, session.declarations.are_wanted()),
        ));
        Some(Self { session, cache, task, compilation, target, settings })
    }

    /// If there is a summary that still holds, does to the run what the check did.
    pub(crate) fn recall(&self, results: &mut Results) -> Option<Outcome> {
        let (session, command) = (self.session, self.cache.command(&self.compilation)?);
        let entry = self.cache.get(&command, self.key(&command))?;
        let summary: Summary = serde_json::from_slice(&entry.text()?).ok()?;
        let files = Vec::from_iter(summary.files.iter().map(|it| session.sources.get(&it.0)));
        if self.places(&files) != summary.places {
            return None;
        }
        let skip = |(stored, reason): (StoredProblem, String)| {
            let problem = stored.into_problem(&session.sources)?;
            Some((Unchecked { site: problem.statement.clone(), reason, count: 1 }, problem))
        };
        let problem = |(stored, was_reported): (StoredProblem, bool)| {
            let problem = stored.into_problem(&session.sources)?;
            (session.is_reported(&problem) == was_reported).then_some(problem)
        };
        let outcome = Outcome {
            analysed: summary.analysed,
            skips: summary.skips.into_iter().map(skip).collect::<Option<_>>()?,
            problems: summary.problems.into_iter().map(problem).collect::<Option<_>>()?,
        };
        let reached = summary.reached.iter().filter_map(|it| Some((files.get(it.0)?.id, it.1)));
        session.coverage.reach_lines(reached);
        session.declarations.add(&self.target, &self.task.flags, summary.signatures);
        let own = files.into_iter().zip(summary.files).filter(|(_, (_, is_system))| !is_system);
        results.headers.extend(own.map(|(file, _)| file));
        results.notes.extend(summary.notes);
        results.targets.insert(self.target.as_str().into());
        Some(outcome)
    }

    /// Keeps a summary, if the preprocessor's inputs determine it.
    pub(crate) fn keep(
        &self,
        Extracted { provenance, files, signatures }: Extracted,
        reached: BTreeSet<(FileId, u32)>,
        outcome: &Outcome,
        results: &Results,
    ) {
        let (session, sources) = (self.session, &self.session.sources);
        let Some(command) = self.cache.command(&self.compilation) else { return };
        let named = Vec::from_iter(files.iter().map(|it| sources.get(&it.path)));
        // A `#line` may name any file, and findings are placed by its text. `-g` names a folder.
        let watched = FxHashSet::from_iter(provenance.files.iter().map(|it| sources.get(it).id));
        let is_watched = |file: &Arc<Source>| watched.contains(&file.id) || file.path.is_dir();
        if command.key != provenance.key || !named.iter().all(is_watched) {
            return;
        }
        let indices = FxHashMap::from_iter(named.iter().enumerate().map(|it| (it.1.id, it.0)));
        let summary = Summary {
            files: files.iter().map(|it| (it.path.to_path_buf(), it.is_system)).collect(),
            places: self.places(&named),
            reached: reached.iter().filter_map(|it| Some((*indices.get(&it.0)?, it.1))).collect(),
            signatures,
            notes: results.notes.clone(),
            analysed: outcome.analysed,
            skips: (outcome.skips.iter())
                .map(|(skip, problem)| (StoredProblem::new(problem), skip.reason.clone()))
                .collect(),
            problems: (outcome.problems.iter())
                .map(|problem| (StoredProblem::new(problem), session.is_reported(problem)))
                .collect(),
        };
        if let Ok(text) = serde_json::to_vec(&summary) {
            self.cache.put(&command, self.key(&command), &provenance, &text, self.cache.started);
        }
    }

    /// The name of the entry.
    fn key(&self, command: &Command<'_>) -> Digest {
        digest(&(command.key, self.settings))
    }

    /// A digest of the files' real paths, and of which are the project's own.
    fn places(&self, files: &[Arc<Source>]) -> Digest {
        let coverage = &self.session.coverage;
        let each = files.iter().map(|file| (file.path.as_os_str(), coverage.is_own(file)));
        digest(&(Vec::from_iter(each), coverage.is_idle()))
    }
}
