//! Which of the asm in the user's files a run has reached, and the findings for the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use asmlens_inline::block::{Block, Place};
use asmlens_lint::Severity;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::input::Kind;
use crate::problem::SourceRange;
use crate::results::Unchecked;
use crate::sources::{FileId, Source, Sources};
use crate::survey::Occurrence;

/// How many reached statements of a file are searched for conditions that hold.
const MAX_COMPARED: usize = 64;

/// What the checks of a run have come across.
#[derive(Default)]
pub(crate) struct Coverage(Mutex<State>);

#[derive(Default)]
struct State {
    /// The files whose asm must be accounted for.
    own: BTreeMap<FileId, Arc<Source>>,
    /// The files that were checked, alone or as a part of another.
    read: FxHashSet<FileId>,
    /// The lines that gave asm.
    reached: BTreeSet<(FileId, u32)>,
    /// Why a search for a configuration did not reach a line.
    reasons: BTreeMap<(FileId, u32), String>,
    /// The lines that gave a block, by the hash of the block and its place. A header's are seen often.
    traced: FxHashMap<u64, Vec<(FileId, u32)>>,
}

/// Why a file was not checked at all.
pub(crate) struct Omission {
    pub(crate) file: Arc<Source>,
    pub(crate) reason: String,
    pub(crate) severity: Severity,
}

impl Coverage {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn account_for(&self, files: impl IntoIterator<Item = Arc<Source>>) {
        self.state().own.extend(files.into_iter().map(|file| (file.id, file)));
    }

    pub(crate) fn own_files(&self) -> Vec<Arc<Source>> {
        self.state().own.values().cloned().collect()
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.state().own.is_empty()
    }

    pub(crate) fn is_own(&self, file: &Source) -> bool {
        self.state().own.contains_key(&file.id)
    }

    pub(crate) fn mark_read(&self, file: &Source) {
        self.state().read.insert(file.id);
    }

    pub(crate) fn has_read(&self, file: &Source) -> bool {
        self.state().read.contains(&file.id)
    }

    pub(crate) fn has_reached(&self, file: &Source, occurrence: &Occurrence) -> bool {
        let (first, last) = (*occurrence.lines.start(), *occurrence.lines.end());
        self.state().reached.range((file.id, first)..=(file.id, last)).next().is_some()
    }

    fn has_reached_any(&self, file: &Source) -> bool {
        self.state().reached.range((file.id, 0)..=(file.id, u32::MAX)).next().is_some()
    }

    /// Marks the lines that gave `blocks`, and those of the macro calls around them. Gives those lines.
    pub(crate) fn reach_blocks(
        &self,
        sources: &Sources,
        blocks: &[Block],
    ) -> BTreeSet<(FileId, u32)> {
        let trace = |block: &Block| {
            let statement = block.origin.locate(&Place::Statement);
            let outwards = std::iter::successors(Some(&statement), |at| at.expanded_at.as_deref());
            Vec::from_iter(outwards.map(|at| (sources.get(&at.path).id, at.line)))
        };
        let mut lines = BTreeSet::new();
        for block in blocks.iter().take_while(|_| !self.is_idle()) {
            let Some((path, line)) = block.origin.line() else {
                lines.extend(trace(block));
                continue;
            };
            let file = sources.get(&path);
            if !self.is_own(&file) {
                continue;
            }
            let key = FxBuildHasher.hash_one((file.id, line, &block.asm));
            let known = self.state().traced.get(&key).cloned();
            lines.extend(known.unwrap_or_else(|| {
                let traced = trace(block);
                self.state().traced.insert(key, traced.clone());
                traced
            }));
        }
        self.reach_lines(lines.iter().copied());
        lines
    }

    pub(crate) fn reach_lines(&self, lines: impl IntoIterator<Item = (FileId, u32)>) {
        self.state().reached.extend(lines);
    }

    /// The first line of each occurrence in `file` that has not been reached.
    pub(crate) fn unreached_lines(&self, file: &Source) -> BTreeSet<u32> {
        let unreached = file.survey().occurrences.iter().filter(|it| !self.has_reached(file, it));
        unreached.map(|it| *it.lines.start()).collect()
    }

    /// Records why no configuration reaches the occurrence that starts on `line`.
    pub(crate) fn explain(&self, file: &Source, line: u32, reason: String) {
        self.state().reasons.insert((file.id, line), reason);
    }

    /// The asm in `file` that was not reached, with the severity that each piece earns.
    pub(crate) fn unreached(
        &self,
        file: &Arc<Source>,
        omission: Option<&Omission>,
    ) -> Vec<(Unchecked, Severity)> {
        let omission = omission.filter(|_| !self.has_read(file));
        if let Some(Omission { reason, severity, .. }) =
            omission.filter(|_| is_assembly(&file.path) && !self.has_reached_any(file))
        {
            let site = SourceRange {
                file: file.clone(),
                line: 1,
                column: 1,
                bytes: None,
                expanded_at: None,
            };
            return vec![(Unchecked { site, reason: reason.clone(), count: 1 }, *severity)];
        }
        // A macro may hold one statement for each operand size, and its users need not need all.
        let mut by_statement = BTreeMap::new();
        for (index, it) in file.survey().occurrences.iter().enumerate() {
            let name = it.definition.as_ref().map(|it| &it.name).ok_or(index);
            let (_, is_reached) = by_statement.entry((name, &it.conditions)).or_insert((it, false));
            *is_reached |= self.has_reached(file, it);
        }
        let unreached = by_statement.into_values().filter(|(_, is_reached)| !is_reached);
        let skip = |(occurrence, _): (&Occurrence, _)| {
            let (reason, severity) = match omission {
                Some(omission) => (omission.reason.clone(), omission.severity),
                None => (self.reason(file, occurrence), Severity::Note),
            };
            let site = SourceRange::of_bytes(file.clone(), occurrence.bytes.clone());
            (Unchecked { site, reason, count: 1 }, severity)
        };
        unreached.map(skip).collect()
    }

    fn reason(&self, file: &Source, occurrence: &Occurrence) -> String {
        if let Some(reason) = self.state().reasons.remove(&(file.id, *occurrence.lines.start())) {
            return reason;
        }
        // The conditions that it shares with asm that was reached are known to hold.
        let reached = file.survey().occurrences.iter().filter(|it| self.has_reached(file, it));
        let shared = |it: &Occurrence| {
            it.conditions.iter().zip(&occurrence.conditions).take_while(|(a, b)| a == b).count()
        };
        let holding = reached.take(MAX_COMPARED).map(shared).max().unwrap_or(0);
        let conditions = occurrence.conditions[holding..].join("` and `");
        let name = occurrence.definition.as_ref().map(|it| &it.name);
        match (Kind::from_extension(&file.path), self.has_read(file), name, &*conditions) {
            (Some(Kind::Rust), false, ..) => "its file is in no crate that was checked".into(),
            (Some(Kind::Rust), ..) => {
                "its `cfg` is off, or it is in a macro that was not expanded".into()
            }
            (None, false, ..) => "such a file is read only where another includes it".into(),
            (_, false, ..) => "no file that was checked includes its file".into(),
            (.., Some(name), "") => format!("the macro `{name}` is never used"),
            (.., Some(name), _) => format!("the macro `{name}` is never used where `{conditions}`"),
            (.., None, "") => "a macro or a constant condition leaves it out".into(),
            (.., None, _) => format!("it is compiled only if `{conditions}`"),
        }
    }
}

/// Whether the whole file is assembly, in any assembler's syntax.
pub(crate) fn is_assembly(path: &Path) -> bool {
    matches!(Kind::from_extension(path), Some(Kind::Assembly | Kind::AssemblyWithCpp))
        || crate::discovery::is_foreign_assembly(path)
}
