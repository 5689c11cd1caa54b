//! `asmlens lint`: check the asm of some files, or of a whole project.

use std::io::Write;
use std::path::PathBuf;

use crate::lint::format::{self, Format};
use crate::lint::{self, Baseline, Config, Fixer, Session, summary};
use crate::output;
use crate::status::{Result, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    options: lint::Options,

    /// How to print the findings
    #[arg(long, value_enum, default_value = "human", help_heading = "Output")]
    format: Format,

    /// Say why each skipped block was skipped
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

pub(crate) fn run(mut arguments: Arguments) -> Result<Status> {
    arguments.options.take_paths_from_flags();
    if let Some(path) = &arguments.write_baseline {
        output::Product::Baseline.check_destination(path, &arguments.options.paths)?;
    }
    let config = Config::for_run(&arguments.options)?;
    let uses_own = !arguments.no_baseline && arguments.write_baseline.is_none();
    let baseline = arguments.baseline.as_ref().or(config.baseline.as_ref().filter(|_| uses_own));
    let baseline = baseline.map(|path| Baseline::read(path)).transpose()?;
    let options = &arguments.options;
    let lint = || {
        let mut results = Session::new(options, &config).run()?;
        let recorded =
            arguments.write_baseline.as_ref().map(|path| Baseline::record(path, &results));
        if let Some(baseline) = recorded.transpose()?.flatten().as_ref().or(baseline.as_ref()) {
            baseline.apply(&mut results);
        }
        Ok(results)
    };

    let fixer = Fixer { options, config: &config };
    let mut results =
        if options.fixes.fix && !options.fixes.diff { fixer.fix(lint)? } else { lint()? };
    let mut out = output::stdout();
    let mut status = results.status();
    if options.fixes.diff {
        status = status.max(fixer.diff(&mut out, &mut results)?);
    } else {
        format::write(&mut out, arguments.format, &results)?;
    }
    out.flush()?;
    summary::print(&results, arguments.verbose);
    Ok(status)
}
