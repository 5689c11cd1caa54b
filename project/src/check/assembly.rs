//! Checking a whole `.s` or `.S` file.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use asmlens_driver::flags;
use asmlens_inline::block::Settings;
use asmlens_lint::{FileCheck, Rule};
use asmlens_targets::asmparser::{File, Limits, Loader, SearchPath};
use asmlens_targets::{Assembler, Triple};

use super::{Checked, c, whole_file};
use crate::coverage::{Coverage, is_assembly};
use crate::discovery::Task;
use crate::fix::Build;
use crate::input::{Input, Kind};
use crate::preprocess::Language;
use crate::results::Results;
use crate::sources::Sources;
use crate::{Failure, FileId, Result, Session};

pub(crate) fn check(
    session: &Session<'_>,
    task: &Task,
    kind: Kind,
    input: Input,
    results: &mut Results,
) -> Result<Checked> {
    let mut lines = BTreeSet::new();
    let (text, target) = if kind == Kind::AssemblyWithCpp {
        let mut job = task.preprocessing(session, &input);
        job.language = Language::Assembly;
        let has_compiler = !job.compiler.is_empty();
        let mut output = job.run(session.preprocessor)?;
        results.notes.append(&mut output.notes);
        if !session.coverage.is_idle() {
            lines = surviving_lines(session, &output.text, task.folder(), results);
        }
        let found = (std::mem::take(&mut output.text).into(), Some(output.target.clone()));
        results.builds.push(Build::new(session, &input.name, has_compiler, output, [&*input.path]));
        found
    } else {
        input.refuse_lone_carriage_returns()?;
        (input.bytes, task.target.clone().or(flags::target(&task.flags)))
    };
    let target = target.map_or_else(Triple::host, |target| target.parse());
    let settings = task.settings(session, target.map_err(|error| Failure::at(&input.name, error))?);

    let mut assembler = Assembler::new(&settings.target);
    assembler.set_limits(limits_for_matching());
    assembler.set_loader(Includes {
        search: SearchPath::new(&settings.include_folders),
        sources: session.sources.clone(),
        coverage: session.coverage.clone(),
    });
    let (folder, sources) = (task.folder().to_owned(), session.sources.clone());
    assembler.set_originals(move |name| sources.get(&folder.join(name)).peek().ok());
    for (name, value) in &settings.defined_symbols {
        assembler.define(name, *value);
    }
    if let Some(flavor) = settings.assembler {
        assembler.set_flavor(flavor);
    }
    if settings.target.cpu().assembly.has_thumb {
        let mut mode = assembler.context().mode();
        mode.thumb = settings.target.is_thumb() || settings.assembler_options.thumb;
        assembler.set_mode(mode);
    }
    let path = if input.name == c::STDIN { Path::new(c::STDIN) } else { &input.path };
    if let Some(observe) = session.observer {
        observe(session, whole_file::block(path, task.folder(), &text, &settings).as_slice());
        return Ok(Checked::default());
    }
    let mut check = file_check(session, settings.clone(), path).preprocessed_in(task.folder());
    assembler.feed(&path.to_string_lossy(), text, &mut check);
    assembler.finish();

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

/// Looking up every instruction is slower than reading it, so a runaway repeat is stopped sooner.
pub fn limits_for_matching() -> Limits {
    let mut limits = Limits::default();
    limits.expanded_bytes /= 8;
    limits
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
fn line_marker(line: &[u8]) -> Option<(u32, &str)> {
    let (number, rest) = str::from_utf8(line.strip_prefix(b"# ")?).ok()?.split_once(" \"")?;
    Some((number.parse().ok()?, rest.rsplit_once('"')?.0))
}

/// Reads the files of `.include`, and marks them as checked.
struct Includes {
    search: SearchPath,
    sources: Arc<Sources>,
    coverage: Arc<Coverage>,
}

impl Loader for Includes {
    fn load(&mut self, path: &Path) -> io::Result<File> {
        let file = self.search.load(path)?;
        self.coverage.mark_read(&self.sources.get(file.name.as_ref()));
        let overlay = self.sources.overlay(file.name.as_ref());
        Ok(overlay.map(|text| File::new(file.name.clone(), text.to_vec())).unwrap_or(file))
    }

    fn size(&mut self, path: &Path) -> io::Result<u64> {
        self.search.size(path)
    }
}
