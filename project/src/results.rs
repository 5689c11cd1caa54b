//! What a run gives, and each of its tasks.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use asmlens_lint::{Safety, Severity, Status};

use crate::Failure;
use crate::configurations::{Configuration, Unit};
use crate::confirm::Maker;
use crate::coverage::Omission;
use crate::fix::Build;
use crate::problem::{Problem, SourceRange};
use crate::sources::Source;

/// Asm that was not analysed.
pub struct Unchecked {
    /// Where it is.
    pub site: SourceRange,
    /// Why, as a phrase.
    pub reason: String,
    /// How many expansions of it there are.
    pub count: usize,
}

/// What a run gives, in an order that depends on nothing but its inputs.
#[derive(Default)]
pub struct Results {
    /// By file, line and column, after any that are live in this build.
    pub problems: Vec<Problem>,
    /// The files that were checked.
    pub files: Vec<Arc<Source>>,
    /// How many blocks were analysed, counting each expansion of a macro.
    pub analysed: usize,
    /// The blocks that were found and not analysed.
    pub skips: Vec<Unchecked>,
    /// The asm that no check has reached: in an unused macro, say, or under a false `#if`.
    pub unreached: Vec<Unchecked>,
    /// The problems that comments silenced.
    pub allowed: Vec<Problem>,
    /// How many problems the baseline hid.
    pub baselined: usize,
    /// The inputs that could not be checked.
    pub failures: Vec<Failure>,
    /// The files that were found and not checked, which is no failure.
    pub left_out: Vec<Failure>,
    /// What is amiss with the run itself.
    pub warnings: Vec<String>,
    /// What the run did that the user should know of.
    pub notes: Vec<String>,
    /// Whether the problems have been confirmed.
    pub is_confirmed: bool,
    /// The other configurations that were checked.
    pub configurations: Vec<Configuration>,
    /// The files that may be checked in other configurations.
    pub(crate) units: Vec<Unit>,
    /// Whether there was an assembly file, whose blocks may all have been refused.
    pub(crate) has_assembly: bool,
    /// The project's headers that the files include.
    pub(crate) headers: Vec<Arc<Source>>,
    pub(crate) omissions: Vec<Omission>,
    /// The triples that C and assembly were checked for.
    pub(crate) targets: BTreeSet<String>,
    /// How each C or C++ file is compiled.
    pub(crate) builds: Vec<Arc<Build>>,
    /// What compiles the unit that is being checked, if findings are to be confirmed.
    pub(crate) maker: Option<Arc<Maker>>,
}

impl Results {
    pub(crate) fn append(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.files.extend(other.files);
        self.analysed += other.analysed;
        self.skips.extend(other.skips);
        self.allowed.extend(other.allowed);
        self.failures.extend(other.failures);
        self.left_out.extend(other.left_out);
        self.warnings.extend(other.warnings);
        self.notes.extend(other.notes);
        self.has_assembly |= other.has_assembly;
        self.headers.extend(other.headers);
        self.omissions.extend(other.omissions);
        self.targets.extend(other.targets);
        self.builds.extend(other.builds);
        self.configurations.extend(other.configurations);
        self.units.extend(other.units);
    }

    /// What a task gives if it panics.
    pub(crate) fn of_crash(path: &Path) -> Self {
        let failure = Failure::at(path, "asmlens crashed on this file");
        let failures = vec![failure.with_help("that is a bug in asmlens: please report it")];
        Self { failures, ..Self::default() }
    }

    /// Sorts, and drops repeats. Fingerprints name files relative to `root`.
    pub(crate) fn settle(&mut self, root: &Path) {
        for list in [&mut self.skips, &mut self.unreached] {
            list.sort_by(|a, b| {
                (a.site.position(), &a.reason).cmp(&(b.site.position(), &b.reason))
            });
            list.dedup_by(|next, first| {
                let is_same =
                    next.site.position() == first.site.position() && next.reason == first.reason;
                first.count += if is_same { next.count } else { 0 };
                is_same
            });
        }
        keep_first(&mut self.files, |file| file.id);
        keep_first(&mut self.configurations, |it| (it.file.id, it.options.clone()));
        keep_first(&mut self.left_out, Failure::to_string);
        keep_first(&mut self.failures, Failure::to_string);
        keep_first(&mut self.warnings, String::clone);
        keep_first(&mut self.notes, String::clone);
        drop_repeats(&mut self.allowed);
        drop_repeats(&mut self.problems);
        self.problems.sort_by(|a, b| {
            (a.primary.site.position(), a.rule).cmp(&(b.primary.site.position(), b.rule))
        });
        for Problem { uses, targets, configuration, .. } in &mut self.problems {
            if let Some((some, _)) = targets.take().filter(|(some, all)| some.len() < *all) {
                let options = some.iter().map(|target| format!("--target {target}"));
                configuration.get_or_insert_with(|| Vec::from_iter(options).join(" "));
            }
            keep_first(uses, SourceRange::key);
            uses.sort_by(|a, b| a.position().cmp(&b.position()));
        }
        fingerprint(&mut self.problems, root);
    }

    /// Records that `file` was not checked. Its asm will get findings of this severity.
    pub(crate) fn leave_out(&mut self, file: &Arc<Source>, why: Failure, severity: Severity) {
        self.omit(file, &why, severity);
        self.left_out.push(why);
    }

    pub(crate) fn omit(&mut self, file: &Arc<Source>, why: &Failure, severity: Severity) {
        let reason = why.in_brief(&file.name);
        self.omissions.push(Omission { file: file.clone(), reason, severity });
    }

    /// How many blocks were skipped, counting each expansion of a macro.
    pub fn skipped(&self) -> usize {
        self.skips.iter().map(|skip| skip.count).sum()
    }

    /// How many problems have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.problems.iter().filter(|problem| problem.severity == severity).count()
    }

    /// How many problems have this status in the build.
    pub fn count_in_build(&self, status: Status) -> usize {
        self.problems.iter().flat_map(|it| &it.in_build).filter(|it| it.status == status).count()
    }

    /// Whether any asm was found, understood or not.
    pub fn has_asm(&self) -> bool {
        self.analysed > 0 || !self.skips.is_empty() || self.has_assembly
    }
}

fn keep_first<T, K: Eq + std::hash::Hash>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(key(item)));
}

/// Keeps one report of each fault, however often its macro is expanded: the first of the gravest.
pub(crate) fn drop_repeats(problems: &mut Vec<Problem>) {
    // A macro's fix is safe only if it is so in every expansion.
    let is_unsafe = |it: &Problem| it.fix.as_ref().is_some_and(|fix| fix.safety != Safety::Safe);
    problems.sort_by_key(|problem| std::cmp::Reverse((problem.severity, is_unsafe(problem))));
    let mut first = HashMap::new();
    for problem in std::mem::take(problems) {
        let (statement, place) = (&problem.statement, SourceRange::key);
        // Of preprocessed text whose source is gone, only the text tells what one macro gave.
        let is_untraced = statement.bytes.is_none() && statement.expanded_at.is_some();
        // If a macro's users supply the instruction, the cause is still the declaration at fault.
        let cause = match problem.secondary.last() {
            Some(declaration) if statement.expanded_at.is_some() => &declaration.site,
            _ => &problem.primary.site,
        };
        let places = (!is_untraced).then(|| [cause, statement].map(place));
        let key = (problem.rule, places, problem.message.clone(), problem.asm.clone());
        let index = *first.entry(key).or_insert(problems.len());
        match problems.get_mut(index) {
            Some(first) => {
                first.expansions.extend(problem.expansions);
                first.uses.extend(problem.uses);
                first.leads.extend(problem.leads);
                let both = first.targets.take().zip(problem.targets);
                first.targets = both.map(|(one, other)| (&one.0 | &other.0, one.1.max(other.1)));
            }
            None => problems.push(problem),
        }
    }
}

fn fingerprint(problems: &mut [Problem], root: &Path) {
    let mut earlier = HashMap::new();
    for problem in problems {
        let path = &problem.statement.file.path;
        let file = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
        let key = [problem.rule.name(), &file, &Problem::dense(&problem.asm)].join("\0");
        // FNV-1a, which no release of anything will change.
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = key.bytes().fold(0xcbf2_9ce4_8422_2325, step);
        let count = earlier.entry(hash).or_insert(0);
        *count += 1;
        problem.fingerprint = format!("{hash:016x}:{count}");
    }
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
