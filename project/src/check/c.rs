//! Checking a C or C++ file.

use std::path::Path;

use asmlens_driver::flags;
use asmlens_inline::c;
use asmlens_targets::Triple;

use super::Checked;
use crate::cache::summary::Extracted;
use crate::confirm::{self, Maker};
use crate::discovery::{Recipe, Task};
use crate::fix::Build;
use crate::input::{self, Input};
use crate::preprocess::Language;
use crate::results::Results;
use crate::{Result, Session};

/// What compilers call their standard input.
pub(crate) const STDIN: &str = "<stdin>";

pub(crate) fn check(
    session: &Session<'_>,
    task: &Task,
    input: Input,
    results: &mut Results,
) -> Result<Checked> {
    let mut job = task.preprocessing(session, &input);
    job.keep_definitions = true;
    let is_cxx = job.language == Language::Cxx;
    let is_preprocessed = match flags::language(&task.flags) {
        Some(language) => language.ends_with("cpp-output"),
        None => input::is_preprocessed(&input.path),
    };
    let (mut preprocessed, has_compiler) = (None, !job.compiler.is_empty());
    let (mut text, target) = if is_preprocessed {
        let path = if input.name == STDIN { Path::new(STDIN) } else { &input.path };
        (
            c::Preprocessed::new(path, input.bytes),
            task.target.clone().or(flags::target(&task.flags)),
        )
    } else {
        let output = preprocessed.insert(job.run(session.preprocessor)?);
        results.notes.append(&mut output.notes);
        let text = std::mem::take(&mut output.text);
        (
            c::Preprocessed::new(format!("{} (preprocessed)", input.name), text),
            Some(output.target.clone()),
        )
    };
    text.is_cxx = is_cxx;
    text.folder = task.folder().into();
    text.with_system_headers = session.config.system_headers;
    text.with_signatures = session.declarations.are_wanted();

    let target = target.map_or_else(Triple::host, |target| target.parse());
    let settings = target.map(|target| task.settings(session, target));
    results.targets.extend(settings.iter().map(|it| it.target.as_str().into()));
    let target = settings.as_ref().ok().map(|it| it.target.clone());
    let has_other_conventions =
        session.options.confirm && confirm::names_convention(text.text.as_ref(), &task.flags);
    let mut found = session.extractor.extract(text, settings.map_err(|error| error.to_string()));
    let provenance = preprocessed.as_mut().and_then(|it| it.provenance.take());
    let extracted = provenance.map(|provenance| Extracted {
        provenance,
        files: found.files.clone(),
        signatures: found.signatures.clone(),
    });
    if let Some(target) = target {
        session.declarations.add(&target, &task.flags, found.signatures);
    }
    if !is_preprocessed {
        let own = found.files.iter().filter(|file| !file.is_system);
        results.headers.extend(own.map(|file| session.sources.get(&file.path)));
    }
    results.builds.extend(preprocessed.map(|it| {
        Build::new(
            session,
            &input.name,
            has_compiler,
            it,
            found.files.iter().map(|file| &file.path),
        )
    }));
    if session.options.confirm {
        let build = results.builds.last().filter(|_| !is_preprocessed);
        let maker =
            Maker::of_c(session, task, build, found.system_templates, has_other_conventions);
        maker.settle_types(&mut found.unit);
        results.maker = Some(maker.into());
    }
    let report = session.linter.check(&found.unit);
    if session.options.confirm
        && matches!(task.recipe, Recipe::File)
        && !report.findings.is_empty()
        && !task.flags.iter().any(|it| it.starts_with("-O"))
    {
        let note = "confirming without optimisation; give the build's flags after `--`, or its database with `-p`";
        results.notes.push(note.into());
    }
    Ok(Checked { report, blocks: found.unit.blocks, extracted, ..Checked::default() })
}
