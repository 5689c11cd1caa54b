//! Having the user's compiler try each fix to C or C++ before a file is replaced.
//!
//! Each translation unit that has a changed file is compiled with the new text: by its own command,
//! at `-O0` and at `-O2`. If such a trial fails, and passes without the fixes, bisection finds those
//! at fault. A trial that fails either way shows nothing, and a fix needs one that passes.

use std::path::Path;
use std::sync::Arc;

use asmlens_driver::Compilation;
use asmlens_lint::Safety;
use object::{Object, ObjectSymbol};

use super::patch::{Change, Patch};
use crate::preprocess::Preprocessed;
use crate::problem::SourceRange;
use crate::sources::Source;
use crate::{Session, Workers};

const LEVELS: [&str; 2] = ["-O0", "-O2"];

/// A translation unit in one configuration.
pub(crate) struct Build {
    pub(crate) name: String,
    /// Without its text.
    pub(crate) preprocessed: Preprocessed,
    /// Where no build names the compiler, clang is as likely as GCC.
    by_clang: Option<Compilation>,
    /// The files that its line markers name, if fixes are going to be made.
    files: Vec<Arc<Source>>,
    /// The files whose text is not that on the disk.
    overlaid: Vec<Arc<Source>>,
}

impl Build {
    pub(crate) fn new(
        session: &Session<'_>,
        name: &str,
        has_compiler: bool,
        preprocessed: Preprocessed,
        files: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Arc<Self> {
        let is_fixing = session.options.allows_fix(Safety::Safe);
        let by_clang = (is_fixing && !has_compiler).then(|| {
            session.preprocessor.by_clang(&preprocessed.compilation, &preprocessed.target)
        });
        let files = files.into_iter().filter(|_| is_fixing);
        let files = files.map(|file| session.sources.get(file.as_ref())).collect();
        let (by_clang, overlaid) = (by_clang.flatten(), session.sources.overlaid.clone());
        Arc::new(Self { name: name.into(), preprocessed, by_clang, files, overlaid })
    }

    pub(crate) fn compilation(&self) -> &Compilation {
        &self.preprocessed.compilation
    }

    fn has(&self, file: &Arc<Source>) -> bool {
        self.files.iter().any(|own| Arc::ptr_eq(own, file))
    }

    /// Its own command, then each level that differs from that, then clang at each.
    fn trials(self: &Arc<Self>) -> impl Iterator<Item = Trial> {
        let own = self.compilation().flags.iter().rfind(|flag| flag.starts_with("-O"));
        let others = LEVELS.into_iter().filter(move |&it| it != own.map_or("-O0", String::as_str));
        let own = [None].into_iter().chain(others.map(Some)).map(|level| (level, false));
        let clang =
            LEVELS.into_iter().filter(|_| self.by_clang.is_some()).map(|it| (Some(it), true));
        own.chain(clang).map(|(level, is_by_clang)| Trial {
            build: self.clone(),
            level,
            is_by_clang,
        })
    }
}

/// Why a statement's fix is not backed by a compile.
pub(super) struct Objection {
    pub(super) statement: SourceRange,
    pub(super) why: String,
    /// Whether the fix is known to do harm, or to do nothing. If not, it is only unverified.
    pub(super) is_proven: bool,
}

/// One way to compile a translation unit.
#[derive(Clone)]
struct Trial {
    build: Arc<Build>,
    level: Option<&'static str>,
    is_by_clang: bool,
}

/// The edits that have unused functions generated.
type Forced<'a> = [&'a (SourceRange, String)];

/// A trial that passes only without the fixes.
struct Regression {
    trial: Trial,
    forced: Vec<(SourceRange, String)>,
}

/// Removes the changes that break a compile and, unless `keeps_unverified`, those that no compile
/// bears out. Each of either kind has an objection.
pub(super) fn verify(
    changes: &mut Vec<Change>,
    builds: &[Arc<Build>],
    workers: &Workers,
    keeps_unverified: bool,
) -> Vec<Objection> {
    let mut objections = unread(changes, builds, workers);
    loop {
        let objected: Vec<_> = objections.iter().map(|it| it.statement.position()).collect();
        changes.retain(|change| !objected.contains(&change.statement.position()));
        let verifier = Verifier { changes, builds, workers };
        let (new, is_settled) = match verifier.unverified() {
            Ok(new) => (new, keeps_unverified),
            Err(regression) => (verifier.culprits(&regression), false),
        };
        let is_settled = is_settled || new.is_empty();
        objections.extend(new);
        if is_settled {
            return objections;
        }
    }
}

/// The changes to files that the compiler does not read: only a `#line` names them. That can be told
/// only of saved text.
fn unread(changes: &[Change], builds: &[Arc<Build>], workers: &Workers) -> Vec<Objection> {
    let own = |build: &&Arc<Build>| changes.iter().any(|change| is_from(change, build));
    let builds: Vec<_> = builds.iter().filter(own).filter(|it| it.overlaid.is_empty()).collect();
    let read =
        workers.run("verifying", &builds, |build| build.compilation().files().unwrap_or_default());
    let mut objections = Vec::new();
    for (build, files) in builds.into_iter().zip(read) {
        let is_unread = |it: &&Change| !files.iter().flatten().any(|file| *file == it.file.path);
        for change in changes.iter().filter(|it| is_from(it, build)).filter(is_unread) {
            let why = format!("the compiler reads a copy of this text, in {}", build.name);
            objections.push(objection(change, why, true));
        }
    }
    objections
}

fn is_from(change: &Change, build: &Arc<Build>) -> bool {
    change.joint.build.as_ref().is_some_and(|own| Arc::ptr_eq(own, build))
}

fn objection(change: &Change, why: String, is_proven: bool) -> Objection {
    Objection { statement: change.statement.clone(), why, is_proven }
}

struct Verifier<'a> {
    changes: &'a [Change],
    builds: &'a [Arc<Build>],
    workers: &'a Workers,
}

impl Verifier<'_> {
    /// The changes that no trial bears out.
    fn unverified(&self) -> Result<Vec<Objection>, Regression> {
        let is_changed = |build: &&Arc<Build>| self.changes.iter().any(|it| build.has(&it.file));
        let trials: Vec<_> =
            self.builds.iter().filter(is_changed).flat_map(Build::trials).collect();
        let outcomes = self.run(&trials, &[])?;
        let (mut objections, mut in_doubt) = (Vec::new(), Vec::new());
        for change in self.changes {
            match first_error(change, &trials, &outcomes) {
                Some(error) => {
                    objections.push(objection(change, format!("even without it, {error}"), false))
                }
                None => in_doubt.extend(change.joint.force.is_some().then_some(change)),
            }
        }
        self.generate(&in_doubt, &mut objections)?;
        Ok(objections)
    }

    /// Compiles again with the functions of `changes` generated, whether or not anything calls them.
    fn generate(
        &self,
        changes: &[&Change],
        objections: &mut Vec<Objection>,
    ) -> Result<(), Regression> {
        let mut forced: Vec<_> = changes.iter().flat_map(|change| &change.joint.force).collect();
        forced.sort_by_key(|(site, _)| site.position());
        forced.dedup_by_key(|(site, _)| site.position());
        let is_own = |build: &&Arc<Build>| changes.iter().any(|change| is_from(change, build));
        let trials: Vec<_> = self.builds.iter().filter(is_own).flat_map(Build::trials).collect();
        let outcomes = self.run(&trials, &forced)?;
        let failed = |change: &&Change| first_error(change, &trials, &outcomes);
        if forced.len() > 1 {
            // A function that needs inlining, for an "i" operand, spoils the trial for the others.
            let failed: Vec<_> =
                changes.iter().copied().filter(|it| failed(it).is_some()).collect();
            let mut halves = failed.chunks(failed.len().div_ceil(2).max(1));
            return halves.try_for_each(|half| self.generate(half, objections));
        }
        for change in changes.iter().filter(|change| change.joint.is_unused) {
            let why =
                |error| format!("nothing calls its function, and with that generated, {error}");
            objections.extend(failed(change).map(|error| objection(change, why(error), false)));
        }
        Ok(())
    }

    /// The error of each trial that fails with and without the changes.
    fn run(
        &self,
        trials: &[Trial],
        forced: &Forced<'_>,
    ) -> Result<Vec<Option<String>>, Regression> {
        let outcomes = self.workers.run("verifying", trials, |trial| {
            let error = trial.error(self.changes, forced)?;
            Some(trial.error(&[], forced).ok_or(error))
        });
        let settle = |(trial, outcome): (&Trial, Option<Option<Result<_, _>>>)| match outcome {
            Some(None) => Ok(None),
            Some(Some(Ok(old_error))) => Ok(Some(old_error)),
            _ => Err(Regression {
                trial: trial.clone(),
                forced: forced.iter().copied().cloned().collect(),
            }),
        };
        trials.iter().zip(outcomes).map(settle).collect()
    }

    /// The changes that make a trial fail. There is at least one.
    fn culprits(&self, Regression { trial, forced }: &Regression) -> Vec<Objection> {
        let forced: Vec<_> = forced.iter().collect();
        let all: Vec<_> =
            self.changes.iter().filter(|it| trial.build.has(&it.file)).cloned().collect();
        let (mut accepted, mut culprits, mut pending) = (Vec::new(), Vec::new(), vec![&all[..]]);
        while let Some(group) = pending.pop() {
            match (trial.error(&[&accepted, group].concat(), &forced), group) {
                (None, _) | (_, []) => accepted.extend_from_slice(group),
                (Some(error), [only]) => {
                    culprits.push(objection(only, format!("with the fix, {error}"), true))
                }
                _ => pending.extend(group.chunks(group.len().div_ceil(2)).rev()),
            }
        }
        if culprits.is_empty() {
            let why = format!("{} compiles only some of the time", trial.build.name);
            culprits.extend(all.iter().map(|change| objection(change, why.clone(), true)));
        }
        culprits
    }
}

/// The first error in the unit that `change` was found in, if no trial of that unit passes.
fn first_error(change: &Change, trials: &[Trial], outcomes: &[Option<String>]) -> Option<String> {
    let own = trials.iter().zip(outcomes).filter(|(trial, _)| is_from(change, &trial.build));
    own.map(|(_, error)| error.as_ref()).reduce(|first, next| next.and(first))?.cloned()
}

impl Trial {
    /// What goes wrong with these changes, as a phrase.
    fn error(&self, changes: &[Change], forced: &Forced<'_>) -> Option<String> {
        let (build, by_clang) = (&self.build, self.build.by_clang.as_ref());
        let compilation = by_clang.filter(|_| self.is_by_clang).unwrap_or(build.compilation());
        let patches = Patch::of(changes, forced).into_iter().filter(|patch| build.has(&patch.file));
        let texts: Vec<_> = patches.map(|patch| (patch.text(), patch.file)).collect();
        let texts = texts.iter().map(|(text, file)| (&*file.path, &text[..]));
        // Of two texts for one file, the first counts.
        let unsaved = build.overlaid.iter().filter_map(|file| Some((&*file.path, file.bytes()?)));
        let texts: Vec<_> = texts.chain(unsaved).collect();
        let cause = match compilation.compile(&texts, self.level.as_slice()) {
            Err(error) => error.to_string(),
            Ok(output) if output.status.success() => {
                let own = changes.iter().filter(|change| build.has(&change.file));
                let labels: Vec<_> = own.flat_map(|change| &change.joint.labels).collect();
                let object = object::File::parse(&output.stdout[..]).ok()?;
                let mut undefined =
                    object.symbols().filter(|it| it.is_undefined()).flat_map(|it| it.name());
                let label = undefined.find(|name| labels.iter().any(|label| label == name))?;
                format!("something else refers to the label `{label}`")
            }
            Ok(output) => {
                let message = String::from_utf8_lossy(&output.stderr);
                let errors = message.lines().filter_map(|line| line.split_once("rror: "));
                { errors }
                    .next()
                    .map_or_else(|| output.status.to_string(), |(_, words)| words.into())
            }
        };
        let compiler = compilation.program.file_name().unwrap_or_default().to_string_lossy();
        let level = self.level.map(|level| format!(" {level}")).unwrap_or_default();
        Some(format!("`{compiler}{level}` fails on {}: {cause}", build.name))
    }
}
