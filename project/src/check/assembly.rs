//! Checking a whole `.s` or `.S` file.

use std::io;
use std::path::Path;
use std::sync::Arc;

use asmlens_driver::flags;
use asmlens_inline::c::settings;
use asmlens_lint::{FileCheck, Rule};
use asmlens_targets::asmparser::{File, Limits, Loader, SearchPath};
use asmlens_targets::{Assembler, Triple};

use super::{c, whole_file};
use crate::coverage::Coverage;
use crate::discovery::Task;
use crate::input::{Input, Kind};
use crate::preprocess::Language;
use crate::results::Results;
use crate::sources::Sources;
use crate::{Failure, Result, Session};

pub(crate) fn check(
    session: &Session<'_>,
    task: &Task,
    kind: Kind,
    input: Input,
    results: &mut Results,
) -> Result<()> {
    let (text, target) = if kind == Kind::AssemblyWithCpp {
        let mut job = task.preprocessing(session, &input);
        job.language = Language::Assembly;
        let output = job.run(session.preprocessor)?;
        results.notes.extend(output.notes);
        session.coverage.reach_assembly(&session.sources, &output.text, task.folder());
        (output.text.into(), Some(output.target))
    } else {
        input.refuse_lone_carriage_returns()?;
        (input.bytes, task.target.clone().or(flags::target(&task.flags)))
    };
    let target = target.map_or_else(Triple::host, |target| target.parse());
    let settings = settings(
        target.map_err(|error| Failure::at(&input.name, error))?,
        &task.flags,
        task.folder(),
    );

    let mut assembler = Assembler::new(&settings.target);
    // Looking up every instruction is slower than reading it, so a runaway repeat is stopped sooner.
    let mut limits = Limits::default();
    limits.expanded_bytes /= 8;
    assembler.set_limits(limits);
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
    if settings.target.cpu().assembly.has_thumb {
        let mut mode = assembler.context().mode();
        mode.thumb = settings.thumb;
        assembler.set_mode(mode);
    }
    let path = if input.name == c::STDIN { Path::new(c::STDIN) } else { &input.path };
    if let Some(observe) = session.observer {
        observe(session, whole_file::block(path, task.folder(), &text, &settings).as_slice());
        return Ok(());
    }
    let mut check = FileCheck::new(&settings.target, path).preprocessed_in(task.folder());
    assembler.feed(&path.to_string_lossy(), text, &mut check);
    assembler.finish();

    let mut report = check.finish(assembler.context(), assembler.diagnostics());
    // With this option the assembler adds the note itself.
    if task.flags.iter().any(|flag| flag.split(',').any(|part| part == "--noexecstack")) {
        report.findings.retain(|finding| finding.rule != Rule::ExecutableStack);
    }
    results.has_assembly = true;
    results.targets.insert(settings.target.as_str().into());
    session.take(task, report, &[], results);
    Ok(())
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
