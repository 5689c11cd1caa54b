//! Checking a whole `.s` or `.S` file.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use asmlens_inline::block::Settings;
use asmlens_lint::{FileCheck, Rule};

use super::{Checked, whole_file};
use crate::coverage::is_assembly;
use crate::discovery::Task;
use crate::input::{Input, Kind};
use crate::results::Results;
use crate::{AssemblyFile, Failure, FileId, Result, Session};

pub(crate) fn check(
    session: &Session<'_>,
    task: &Task,
    kind: Kind,
    input: Input,
    results: &mut Results,
) -> Result<Checked> {
    let file = AssemblyFile::read(session, task, kind, input, results)?;
    let mut assembler = file.assembler();
    let AssemblyFile { path, text, settings, .. } = file;
    let mut lines = BTreeSet::new();
    if kind == Kind::AssemblyWithCpp && !session.coverage.is_idle() {
        lines = surviving_lines(session, &text, task.folder(), results);
    }
    if let Some(observe) = session.observer {
        observe(session, whole_file::block(&path, task.folder(), &text, &settings).as_slice());
        return Ok(Checked::default());
    }
    let mut check = file_check(session, settings.clone(), &path).preprocessed_in(task.folder());
    assembler.feed(&path.to_string_lossy(), text, &mut check);
    assembler.finish();
    if session.options.is_cancelled() {
        return Err(Failure::cancelled());
    }

    let mut report = check.finish(assembler.context(), assembler.diagnostics());
    // With this option the assembler adds the note itself.
    if task.flags.iter().any(|flag| flag.split(',').any(|part| part == "--noexecstack")) {
        report.findings.retain(|finding| finding.rule != Rule::ExecutableStack);
    }
    results.has_assembly = true;
    results.targets.insert(settings.target.as_str().into());
    Ok(Checked { report, lines, ..Checked::default() })
}

/// A check that knows what the run's other files declare.
pub(super) fn file_check(session: &Session<'_>, settings: Settings, path: &Path) -> FileCheck {
    let (declarations, target) = (session.declarations.clone(), settings.target.clone());
    let signature = move |name: &str| declarations.get(&target, name);
    FileCheck::with_settings(settings, path).with_signatures(Arc::new(signature))
}

/// The lines of `.S` files that gave preprocessed `text`. The files that it came from are added to
/// the headers of `results`. `folder` is the preprocessor's.
fn surviving_lines(
    session: &Session<'_>,
    text: &[u8],
    folder: &Path,
    results: &mut Results,
) -> BTreeSet<(FileId, u32)> {
    let (mut file, mut number, mut lines) = (None, 0u32, Vec::new());
    for line in text.split(|&byte| byte == b'\n') {
        if let Some((first, name)) = line_marker(line) {
            let source = session.sources.get(&folder.join(name));
            let is_own = session.coverage.is_own(&source);
            let has_branches =
                is_own && is_assembly(&source.path) && !source.survey().occurrences.is_empty();
            (file, number) = (has_branches.then_some(source.id), first);
            results.headers.extend(is_own.then_some(source));
            continue;
        }
        lines.extend(file.filter(|_| !line.trim_ascii().is_empty()).map(|it| (it, number)));
        number = number.saturating_add(1);
    }
    lines.into_iter().collect()
}

/// The line number and the file name of `# 12 "file.S" 1`.
pub(crate) fn line_marker(line: &[u8]) -> Option<(u32, &str)> {
    let (number, rest) = str::from_utf8(line.strip_prefix(b"# ")?).ok()?.split_once(" \"")?;
    Some((number.parse().ok()?, rest.rsplit_once('"')?.0))
}
