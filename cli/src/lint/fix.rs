//! `--fix` and `--diff`: choosing the fixes to make, and making them.

mod diff;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use asmlens_inline::block::Block;
use asmlens_lint::Safety;

use super::code::Code;
use super::problem::{Fix, Problem, Site};
use super::results::Results;
use super::sources::{Source, real_path};
use super::summary::counted;
use super::{Config, Options, Session};
use crate::status::{At, Failure, Result, Status};
use crate::{output, terminal};

/// One fix may uncover another fault. Real code needs two rounds or three.
const MAX_ROUNDS: usize = 10;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Fixes")]
#[group(id = "fixes")]
pub(crate) struct Arguments {
    /// Mend what can be mended safely, then report the rest
    #[arg(long, conflicts_with = "write_baseline")]
    pub(crate) fix: bool,

    /// Print what --fix would change, as a patch, and change nothing
    #[arg(long, conflicts_with = "format")]
    pub(crate) diff: bool,

    /// Include the fixes that guess at what was meant
    #[arg(long)]
    unsafe_fixes: bool,
}

impl Arguments {
    fn allows(&self, safety: Safety) -> bool {
        (self.fix || self.diff) && (safety == Safety::Safe || self.unsafe_fixes)
    }
}

/// The fixes of one block as one change. Spelled apart, each might add the clobber list's colon,
/// or renumber the operands under another.
pub(crate) struct JointFix {
    /// The problems that it mends.
    problems: Vec<(Code, String)>,
    edits: Vec<(Site, String)>,
}

/// Gives the problems of each block their joint fix. That is done while the block is at hand,
/// since keeping it would keep its whole translation unit.
pub(super) fn join(session: &Session<'_>, problems: &mut [(Option<&Block>, Problem)]) {
    let identity = |block: Option<&Block>| block.map(std::ptr::from_ref);
    for problems in problems.chunk_by_mut(|(one, _), (next, _)| identity(*one) == identity(*next)) {
        if let [(Some(block), _), _, ..] = *problems {
            join_in_block(session, block, problems.iter_mut().map(|(_, problem)| problem));
        }
    }
}

fn join_in_block<'a>(
    session: &Session<'_>,
    block: &Block,
    problems: impl Iterator<Item = &'a mut Problem>,
) {
    let (mut all, mut members, mut text) = (Vec::new(), Vec::new(), None);
    for problem in problems {
        let is_wanted = |fix: &&Fix| session.options.fixes.allows(fix.safety);
        let Some(fix) = problem.fix.as_ref().filter(is_wanted) else { continue };
        let mut more = all.clone();
        more.extend(fix.request.iter().filter(|edit| !all.contains(*edit)).cloned());
        let spelled =
            Fix::spell(&session.sources, block, &more).filter(|edits| are_disjoint(edits));
        if spelled.is_some() {
            (all, text) = (more, spelled);
            members.push(problem);
        }
    }
    let problems = members.iter().map(|it| (it.code, it.message.clone())).collect();
    let joint = text.map(|edits| Arc::new(JointFix { problems, edits }));
    for fix in members.into_iter().filter_map(|problem| problem.fix.as_mut()) {
        fix.joint.clone_from(&joint);
    }
}

fn are_disjoint(edits: &[(Site, String)]) -> bool {
    let mut places: Vec<_> = edits.iter().map(|(site, _)| (&site.file.path, span(site))).collect();
    places.sort();
    places
        .is_sorted_by(|(path, (_, end)), (next_path, (start, _))| path != next_path || end <= start)
}

fn span(site: &Site) -> (usize, usize) {
    site.bytes.as_ref().map_or((0, 0), |bytes| (bytes.start, bytes.end))
}

/// The edits to make in one file.
struct Patch {
    file: Arc<Source>,
    /// By the start and end of what they replace.
    edits: BTreeMap<(usize, usize), String>,
    /// How many problems they mend.
    problems: usize,
}

impl Patch {
    /// Whether an edit overlaps or borders on these bytes.
    fn touches(&self, (start, end): (usize, usize)) -> bool {
        self.edits
            .range(..=(end, usize::MAX))
            .next_back()
            .is_some_and(|((_, last), _)| *last >= start)
    }

    fn edits(&self) -> impl Iterator<Item = (Range<usize>, &str)> {
        self.edits.iter().map(|(&(start, end), text)| (start..end, text.as_str()))
    }

    /// Replaces the file, unless someone else has changed it since `started`.
    fn write(&self, started: SystemTime) -> Result<()> {
        let Source { path, name, .. } = &*self.file;
        let saved = fs::metadata(path).and_then(|file| file.modified()).at(name)?;
        let old = fs::read(path).at(name)?;
        // The bytes tell nothing of a change between the compiler's reading and ours.
        if self.file.bytes() != Some(&old) || (started < saved && saved <= SystemTime::now()) {
            return Err(Failure::at(name, "not fixed, because it changed during the run"));
        }
        output::write_file(path, &edited(&old, 0..old.len(), self.edits()))
    }
}

/// The bytes of `text` in `range`, after these edits, which lie within it and in order.
fn edited<'a>(
    text: &[u8],
    range: Range<usize>,
    edits: impl Iterator<Item = (Range<usize>, &'a str)>,
) -> Vec<u8> {
    let (mut new, mut at) = (Vec::new(), range.start);
    for (bytes, replacement) in edits {
        new.extend(&text[at..bytes.start]);
        new.extend(replacement.as_bytes());
        at = bytes.end;
    }
    new.extend(&text[at..range.end]);
    new
}

/// Makes or shows the fixes of a run.
pub(crate) struct Fixer<'a> {
    pub(crate) options: &'a Options,
    pub(crate) config: &'a Config,
}

impl Fixer<'_> {
    /// Lints and fixes until nothing changes, and gives what is left.
    pub(crate) fn fix(&self, mut lint: impl FnMut() -> Result<Results>) -> Result<Results> {
        let (mut fixed, mut failures) = (HashMap::<_, usize>::new(), BTreeMap::new());
        let mut round = 0;
        let mut results = loop {
            let started = SystemTime::now();
            let mut results = lint()?;
            let mut patches = self.patches(&results);
            patches.retain(|patch| !failures.contains_key(&patch.file.path));
            if round == MAX_ROUNDS && !patches.is_empty() {
                results
                    .warnings
                    .push(format!("fixing stopped at the limit of {MAX_ROUNDS} rounds"));
                break results;
            }
            let mut has_written = false;
            for patch in patches {
                let path = patch.file.path.clone();
                match patch.write(started) {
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
        results.failures.extend(failures.into_values());
        if !fixed.is_empty() {
            let (problems, files) =
                (counted(fixed.values().sum(), "finding"), counted(fixed.len(), "file"));
            results.notes.push(format!("fixed {problems} in {files}"));
        }
        self.mention_unsafe_fixes(&mut results);
        Ok(results)
    }

    /// Prints the first round of fixes as a patch. Any change counts as a finding.
    pub(crate) fn diff(&self, out: &mut impl Write, results: &mut Results) -> Result<Status> {
        let patches = self.patches(results);
        let mut buffer = terminal::buffer_for(&std::io::stdout());
        for patch in &patches {
            diff::write(&mut buffer, patch)?;
        }
        out.write_all(buffer.as_slice())?;
        let problems = counted(patches.iter().map(|patch| patch.problems).sum(), "finding");
        results.notes.push(format!("would fix {problems} in {}", counted(patches.len(), "file")));
        self.mention_unsafe_fixes(results);
        Ok(if patches.is_empty() { Status::Clean } else { Status::Findings })
    }

    fn mention_unsafe_fixes(&self, results: &mut Results) {
        let fixes = results.problems.iter().filter_map(|problem| problem.fix.as_ref());
        let count = fixes.filter(|fix| !self.options.fixes.allows(fix.safety)).count();
        if count > 0 {
            results.notes.push(format!("--unsafe-fixes would mend {count} more"));
        }
    }

    /// One change for each statement. One that touches an earlier change waits for the next round.
    fn patches(&self, results: &Results) -> Vec<Patch> {
        let mut statements = BTreeMap::<_, Vec<(&Problem, &Fix)>>::new();
        for problem in &results.problems {
            let is_wanted = |fix: &&Fix| {
                self.options.fixes.allows(fix.safety)
                    && fix.edits.iter().all(|(site, _)| self.owns(&site.file.path))
            };
            if let Some(fix) = problem.fix.as_ref().filter(is_wanted) {
                statements.entry(problem.statement.position()).or_default().push((problem, fix));
            }
        }
        let mut patches = BTreeMap::<&Path, Patch>::new();
        for problems in statements.values() {
            // A baseline may have taken away some of those that a joint fix mends.
            let is_reported = |(code, message): &(Code, String)| {
                problems
                    .iter()
                    .any(|(problem, _)| problem.code == *code && problem.message == *message)
            };
            let joints = problems.iter().filter_map(|(_, fix)| fix.joint.as_deref());
            let (edits, count) = joints
                .filter(|joint| joint.problems.iter().all(is_reported))
                .max_by_key(|joint| joint.problems.len())
                .map_or((&problems[0].1.edits, 1), |joint| (&joint.edits, joint.problems.len()));
            let is_taken = |site: &Site| {
                patches.get(&*site.file.path).is_some_and(|patch| patch.touches(span(site)))
            };
            if !are_disjoint(edits)
                || edits.iter().any(|(site, _)| is_taken(site) || site.end().is_none())
            {
                continue;
            }
            for (index, (site, text)) in edits.iter().enumerate() {
                let new = || Patch { file: site.file.clone(), edits: BTreeMap::new(), problems: 0 };
                let patch = patches.entry(&site.file.path).or_insert_with(new);
                patch.edits.entry(span(site)).or_default().push_str(text);
                patch.problems += if index == 0 { count } else { 0 };
            }
        }
        patches.into_values().collect()
    }

    /// Whether the file at `path` is the user's to change: dependencies and system headers are not.
    fn owns(&self, path: &Path) -> bool {
        let Config { dependencies, system_headers, root, .. } = self.config;
        let is_named = || self.options.paths.iter().any(|named| path.starts_with(real_path(named)));
        path.is_file()
            && (!(*dependencies || *system_headers) || path.starts_with(root) || is_named())
    }
}
