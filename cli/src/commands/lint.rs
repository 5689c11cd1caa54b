//! `asmlens lint`: check the asm of some files, or of a whole project.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use asmlens_lint::Severity;
use asmlens_project::{Baseline, Project, Results, counted};

use crate::lint::format::{self, Format};
use crate::lint::options::Selection;
use crate::lint::{diff, statistics, summary};
use crate::status::{Result, Status};
use crate::{output, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,

    /// How to print the findings
    #[arg(long, value_enum, default_value = "human", help_heading = "Output")]
    format: Format,

    /// Print the notes too, which the `human` format only counts
    #[arg(long, help_heading = "Output")]
    notes: bool,

    /// Count the findings by rule and by file; in the `human` format, in place of them
    #[arg(long, help_heading = "Output")]
    statistics: bool,

    /// List the asm that was not checked, and the configurations that were
    #[arg(short, long, help_heading = "Output")]
    verbose: bool,

    /// Hide the findings that FILE records
    #[arg(long, value_name = "FILE", help_heading = "Baseline")]
    baseline: Option<PathBuf>,

    /// Hide nothing, whatever baseline asmlens.toml names
    #[arg(long, conflicts_with = "baseline", help_heading = "Baseline")]
    no_baseline: bool,

    /// Record today's findings in FILE
    #[arg(long, value_name = "FILE", conflicts_with = "baseline", help_heading = "Baseline")]
    write_baseline: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let (fixes, shows_diff) = (arguments.selection.fixes.fix, arguments.selection.fixes.diff);
    let options = arguments.selection.into_options();
    if let Some(path) = &arguments.write_baseline {
        output::Product::Baseline.check_destination(path, &options.paths)?;
    }
    let paths = options.paths.clone();
    let mut project = Project::open(options)?;
    project.on_progress(terminal::progress);
    let uses_own = !arguments.no_baseline && arguments.write_baseline.is_none();
    let own = project.configured_baseline().filter(|_| uses_own);
    let baseline = arguments.baseline.as_deref().or(own).map(Baseline::read).transpose()?;

    let mut results = match fixes && !shows_diff {
        true => project.fix(baseline.as_ref())?,
        false => project.check(baseline.as_ref())?,
    };
    if let Some(path) = &arguments.write_baseline {
        record(path, &paths, &mut results)?;
    }
    let mut has_findings = results.problems.iter().any(|it| it.severity > Severity::Note);
    let (mut out, is_human) = (output::stdout(), arguments.format == Format::Human);
    if shows_diff {
        for patch in project.preview_fixes(&mut results)? {
            let mut buffer = terminal::buffer_for(&io::stdout());
            diff::write(&mut buffer, &patch)?;
            out.write_all(buffer.as_slice())?;
            has_findings = true;
        }
    } else if !(is_human && arguments.statistics) {
        format::write(&mut out, arguments.format, &results, arguments.notes)?;
    }
    match arguments.statistics {
        true if is_human && !shows_diff => statistics::write(&mut out, &results)?,
        true => statistics::write(&mut io::stderr(), &results)?,
        false => {}
    }
    out.flush()?;
    let hides_notes = is_human && !(arguments.notes || arguments.statistics || shows_diff);
    summary::print(&results, arguments.verbose, hides_notes);
    Ok(match has_findings {
        _ if !results.failures.is_empty() => Status::Failed,
        true => Status::Findings,
        false => Status::Clean,
    })
}

/// Writes the problems to `path` and hides them, unless some could not be looked for.
fn record(path: &Path, checked: &[PathBuf], results: &mut Results) -> Result<()> {
    if !results.failures.is_empty() {
        terminal::warning(format!("{}: not written, as the run is incomplete", path.display()));
        return Ok(());
    }
    let (mut baseline, mut text) = (Baseline::record(path, results), Vec::new());
    if !checked.is_empty()
        && path.is_file()
        && let Ok(old) = Baseline::read(path)
    {
        baseline.keep_others(old, results, checked)?;
    }
    output::write_json(&mut text, &baseline.contents())?;
    output::write_file(path, &text)?;
    baseline.apply(results);
    let findings = counted(results.baselined, "finding");
    terminal::note(format!("recorded {findings} in {}", path.display()));
    Ok(())
}
