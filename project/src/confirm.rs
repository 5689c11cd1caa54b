//! Compiling the files that have findings, to see which faults do harm in this build.
//!
//! | Step | Modules |
//! | --- | --- |
//! | Note, for each finding, which compile has its block | `leads` |
//! | Run the build's compiler, or Cargo | `maker`, `cargo`, `mirror` |
//! | Run it again with the faults mended | `trial` |
//! | Learn from its bitcode what the source does not show | `emitted` |

mod cargo;
mod emitted;
mod leads;
mod maker;
mod mirror;
mod trial;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use asmlens_lint::confirm::{Answer, Compiled, Examination};
use asmlens_lint::{InBuild, Rule, Severity, Status};

pub(crate) use self::cargo::CargoBuilds;
pub(crate) use self::emitted::Emitted;
use self::leads::Suspect;
pub(crate) use self::leads::{Lead, leads};
use self::maker::Compiler;
pub(crate) use self::maker::{Maker, names_convention};
use self::trial::Trial;
use crate::{Problem, Results, Session};

/// Gives each problem its status in the build. The live ones become errors, and come first.
pub(crate) fn confirm(session: &Session<'_>, results: &mut Results) {
    let (mut jobs, mut of_maker, mut seen) = (Vec::<Vec<_>>::new(), HashMap::new(), HashSet::new());
    for lead in results.problems.iter().flat_map(|it| &it.leads) {
        if let Lead::Suspect(suspect) = lead
            && seen.insert(Arc::as_ptr(suspect))
        {
            let job = *of_maker.entry(Arc::as_ptr(&suspect.unit.maker)).or_insert(jobs.len());
            jobs.resize_with(jobs.len().max(job + 1), Vec::new);
            jobs[job].push(suspect.clone());
        }
    }
    (session.workers.progress)("confirming", 0, jobs.len());
    let outcomes = session.workers.run("confirming", &jobs, |suspects| {
        examine(session, suspects).unwrap_or_else(|why| vec![InBuild::unknown(why); suspects.len()])
    });
    let mut answers = HashMap::new();
    for (suspects, outcome) in jobs.iter().zip(outcomes) {
        let crash = || {
            vec![
                InBuild::unknown("asmlens crashed on the output: please report it");
                suspects.len()
            ]
        };
        answers.extend(suspects.iter().map(Arc::as_ptr).zip(outcome.unwrap_or_else(crash)));
    }

    let lacks_files = !results.failures.is_empty();
    for problem in &mut results.problems {
        let leads = std::mem::take(&mut problem.leads);
        let found = leads.iter().filter_map(|lead| match lead {
            Lead::Suspect(suspect) => answers.get(&Arc::as_ptr(suspect)).cloned(),
            Lead::Unknown(why) => Some(InBuild::unknown(why)),
            Lead::Elsewhere(_) => None,
        });
        let in_build = match (found.reduce(InBuild::or_graver), leads.first()) {
            (Some(it), _)
                if it.status == Status::Latent && lacks_files && may_be_included(problem) =>
            {
                InBuild::unknown("a file that could not be checked may have a copy of the block")
            }
            (Some(it), _) => it,
            (None, Some(Lead::Elsewhere(why))) => InBuild::unknown(why),
            (None, _) if problem.rule == Rule::UncheckedAsm => {
                InBuild::unknown("the asm was not analysed")
            }
            (None, _) => InBuild::unknown(leads::NOT_PLACED),
        };
        if in_build.status == Status::Live {
            (problem.severity, problem.doubt) = (Severity::Error, None);
        }
        problem.in_build = Some(in_build);
    }
    results
        .problems
        .sort_by_key(|it| it.in_build.as_ref().is_none_or(|it| it.status != Status::Live));
    results.is_confirmed = true;
}

fn may_be_included(problem: &Problem) -> bool {
    !asmlens_driver::flags::is_source(&problem.statement.file.path)
}

/// The answers for the suspects of one maker, or why there are none.
fn examine(session: &Session<'_>, suspects: &[Arc<Suspect>]) -> Result<Vec<InBuild>, String> {
    let unit = &suspects[0].unit;
    let compiler = unit.maker.compiler.as_ref()?;
    let mut built = compiler.compile(&unit.settings, None, false)?;
    if let Compiler::C(build) = compiler
        && (unit.has_errors || built.iter().any(|it| it.has_errors))
    {
        maker::assemble(build)?;
    }
    let all = Vec::from_iter(suspects.iter().map(|it| &**it));
    let mut answers = judge(session, &all, &built, None);

    let mut has_lines = false;
    if answers.iter().any(|it| it.wants_lines)
        && let Ok(again) = compiler.compile(&unit.settings, None, true)
        && again.iter().zip(&built).all(|(again, first)| again.has_same_code(first))
    {
        (built, has_lines) = (again, true);
        answers = judge(session, &all, &built, None);
    }

    let open = (0..all.len()).filter(|&index| answers[index].wants_fix);
    let mut trial = Trial::default();
    let mended: Vec<usize> = open.filter(|&index| trial.add(&all[index].edits)).collect();
    if !mended.is_empty() {
        match compiler.compile(&unit.settings, Some(&trial), has_lines) {
            Ok(outputs) => {
                let those = Vec::from_iter(mended.iter().map(|&index| all[index]));
                let new = judge(session, &those, &built, Some(&outputs));
                mended.into_iter().zip(new).for_each(|(index, answer)| answers[index] = answer);
            }
            Err(why) => {
                for index in mended {
                    let found = &mut answers[index].in_build;
                    if found.status == Status::Unknown {
                        found.reason += &format!("; with the fix, {why}");
                    }
                }
            }
        }
    }
    Ok(answers.into_iter().map(|it| compiler.qualify(it)).collect())
}

fn judge(
    session: &Session<'_>,
    suspects: &[&Suspect],
    built: &[Compiled],
    mended: Option<&[Compiled]>,
) -> Vec<Answer> {
    let mut examinations = HashMap::new();
    let answers = suspects.iter().map(|suspect| {
        let examine =
            |outputs| Examination::new(&session.linter, &suspect.unit.statements, outputs);
        let new = || (examine(built), mended.map(examine));
        let (built, mended) = examinations.entry(Arc::as_ptr(&suspect.unit)).or_insert_with(new);
        built.judge(&suspect.fault, mended.as_ref())
    });
    answers.collect()
}
