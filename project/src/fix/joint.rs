//! The fixes of one block, as one change.
//!
//! Spelled apart, each might add the clobber list's colon, or renumber the operands under another.
//! And any fix may change the compiler's choice of registers, which a fault that is left in the
//! block may not survive. So its safe fixes are made together or not at all.

use std::sync::Arc;

use asmlens_inline::block::{Block, Edit, Language, Promise};
use asmlens_lint::{Rule, Safety};

use super::patch::{Change, Replacement};
use super::verify::Build;
use crate::Session;
use crate::problem::{Fix, Problem, SourceRange};

/// A block's fixes, and what it takes to verify them.
pub(crate) struct JointFix {
    /// The problems that it mends.
    problems: Vec<(Rule, String)>,
    edits: Vec<(SourceRange, String)>,
    /// The translation unit in which the block was found; `None` in Rust.
    pub(super) build: Option<Arc<Build>>,
    /// The edit that has the block's function generated, if that matters and is in doubt.
    pub(super) force: Option<(SourceRange, String)>,
    /// Whether that unit never calls the function.
    pub(super) is_unused: bool,
    /// The labels that it renames.
    pub(super) labels: Vec<String>,
}

/// Settles the fixes of each block. That is done while the block is at hand, since keeping it would
/// keep its whole translation unit. A fix that could not be spelled comes in with no edits.
pub(crate) fn join(
    session: &Session<'_>,
    build: Option<&Arc<Build>>,
    problems: &mut [(Option<&Block>, Problem)],
) {
    let identity = |block: Option<&Block>| block.map(std::ptr::from_ref);
    for problems in problems.chunk_by_mut(|(one, _), (next, _)| identity(*one) == identity(*next)) {
        if let Some(block) = problems[0].0 {
            let mut problems: Vec<_> = problems.iter_mut().map(|(_, problem)| problem).collect();
            grade_together(block, build, &mut problems);
            join_in_block(session, block, build, problems);
        } else {
            problems.iter_mut().for_each(|(_, problem)| stand_alone(build, problem));
        }
    }
}

/// In an assembly file each fix is one insertion, which no other depends on.
fn stand_alone(build: Option<&Arc<Build>>, problem: &mut Problem) {
    problem.fix.take_if(|fix| fix.edits.is_empty());
    if let Some(fix) = &mut problem.fix {
        fix.joint = Some(Arc::new(JointFix {
            problems: vec![(problem.rule, problem.message.clone())],
            edits: fix.edits.clone(),
            build: build.cloned(),
            force: None,
            is_unused: false,
            labels: Vec::new(),
        }));
    }
}

/// Drops the fixes that cannot be made, and makes the safe ones unsafe unless all of them can.
fn grade_together(block: &Block, build: Option<&Arc<Build>>, problems: &mut [&mut Problem]) {
    let fixes = problems.iter().filter_map(|problem| problem.fix.as_ref());
    let safe: Vec<_> = fixes.filter(|fix| fix.safety == Safety::Safe).collect();
    let request = safe.iter().fold(Vec::new(), |all, fix| merged(&all, &fix.request));
    let is_whole = safe.len() < 2 || block.origin.rewrite(&request).is_some();
    // Without a build, the input was preprocessed: its line markers say nothing of today's files.
    let is_editable = build.is_some() || block.asm.language != Language::C;
    for problem in problems {
        problem.fix.take_if(|fix| fix.edits.is_empty() || !is_editable);
        problem.fix.iter_mut().filter(|_| !is_whole).for_each(|fix| fix.safety = Safety::Unsafe);
    }
}

fn merged(edits: &[Edit], more: &[Edit]) -> Vec<Edit> {
    edits.iter().chain(more.iter().filter(|edit| !edits.contains(edit))).cloned().collect()
}

fn join_in_block(
    session: &Session<'_>,
    block: &Block,
    build: Option<&Arc<Build>>,
    mut problems: Vec<&mut Problem>,
) {
    let (mut request, mut members, mut edits) = (Vec::new(), Vec::new(), Vec::new());
    problems.sort_by_key(|it| it.fix.as_ref().is_none_or(|fix| fix.safety != Safety::Safe));
    for problem in problems {
        let is_wanted = |fix: &&Fix| session.options.allows_fix(fix.safety);
        let Some(fix) = problem.fix.as_ref().filter(is_wanted) else { continue };
        let more = merged(&request, &fix.request);
        let spelled = Fix::spell(&session.sources, block, &more);
        if let Some(spelled) = spelled.filter(|edits| in_order(edits).is_some()) {
            (request, edits) = (more, spelled);
            members.push(problem);
        }
    }
    if members.is_empty() {
        return;
    }
    let force = request.iter().any(may_fail_in_code_generation).then(|| {
        let edit = block.origin.force_code_generation()?;
        Some((SourceRange::of_bytes(session.sources.get(&edit.path), edit.bytes), edit.text))
    });
    let joint = Arc::new(JointFix {
        problems: members.iter().map(|it| (it.rule, it.message.clone())).collect(),
        edits,
        build: build.cloned(),
        force: force.flatten(),
        is_unused: block.origin.is_in_unused_function(),
        labels: request.iter().filter_map(|edit| renamed_label(block, edit)).collect(),
    });
    for fix in members.into_iter().filter_map(|problem| problem.fix.as_mut()) {
        fix.joint = Some(joint.clone());
    }
}

fn may_fail_in_code_generation(edit: &Edit) -> bool {
    match edit {
        Edit::AddClobber(name) => name != "memory" && name != "cc",
        edit => *edit != Edit::AddPromise(Promise::Volatile),
    }
}

fn renamed_label(block: &Block, edit: &Edit) -> Option<String> {
    let Edit::ReplaceTemplate { range, .. } = edit else { return None };
    let before = block.asm.template.text.get(..range.end)?;
    before.rsplit(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).next().map(String::from)
}

/// The edits in order, if they are all within one file and none overlap.
fn in_order(edits: &[(SourceRange, String)]) -> Option<Vec<Replacement>> {
    let file = &edits.first()?.0.file;
    let replacement = |(site, text): &(SourceRange, String)| {
        site.end().filter(|_| Arc::ptr_eq(&site.file, file))?;
        Some((site.bytes.clone()?, text.clone()))
    };
    let mut all = edits.iter().map(replacement).collect::<Option<Vec<Replacement>>>()?;
    all.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    all.is_sorted_by(|(one, _), (next, _)| one.end <= next.start).then_some(all)
}

/// The change for the fixable problems of one statement, which a macro may have given many blocks.
pub(super) fn choose(problems: &[(&Problem, &Fix)]) -> Option<Change> {
    // A baseline may have taken away some of those that a joint fix mends.
    let is_reported = |(code, message): &(Rule, String)| {
        problems.iter().any(|(problem, _)| problem.rule == *code && problem.message == *message)
    };
    let joints = problems.iter().filter_map(|(_, fix)| Some((fix.joint.as_ref()?, *fix)));
    let whole = joints.clone().filter(|(joint, _)| joint.problems.iter().all(is_reported));
    let (joint, edits, count) = match whole.max_by_key(|(joint, _)| joint.problems.len()) {
        Some((joint, _)) => (joint, &joint.edits, joint.problems.len()),
        None => { joints }.next().map(|(joint, fix)| (joint, &fix.edits, 1))?,
    };
    Some(Change {
        statement: problems[0].0.statement.clone(),
        edits: in_order(edits)?,
        file: edits[0].0.file.clone(),
        problems: count,
        joint: joint.clone(),
    })
}
