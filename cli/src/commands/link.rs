//! `asmlens link`: runs a link, with the repairs that its asm needs under LTO.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use asmlens_lto::link::{Command, Link, Outcome, Settings};
use clap::{Parser, Subcommand};

use crate::link::{self, Report};
use crate::output::{self, Product};
use crate::status::{At, Failure, Result, Status};
use crate::system::System;
use crate::{signals, terminal};

const OPTIONS_VARIABLE: &str = "ASMLENS_LINK_OPTIONS";
const REPORTS_VARIABLE: &str = "ASMLENS_LINK_REPORTS";

#[derive(clap::Args, Default)]
#[command(after_help = "Environment:
  ASMLENS_LINK_OPTIONS  Options for every link of a build
  ASMLENS_LINK_REPORTS  A folder in which every link leaves its report, for --summary

Examples:
  asmlens link -- clang -flto main.o libpart.a -o prog
  make CC=\"asmlens link -- gcc\"
  RUSTC_WRAPPER=asmlens cargo build --release")]
pub(crate) struct Arguments {
    #[command(flatten)]
    options: Options,

    /// Sum up the reports in FOLDER, and run nothing
    #[arg(long, value_name = "FOLDER", exclusive = true)]
    summary: Option<PathBuf>,

    /// A compiler driver, a linker or rustc, and its arguments
    #[arg(required_unless_present = "summary", trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

#[derive(clap::Args, Default)]
struct Options {
    /// Report the hazards and link nothing; exit 1 if there are any, and 2 if that cannot be told
    #[arg(long)]
    check: bool,

    /// Link once more with each input out of LTO; exit 1 if exports, sections or constructors differ
    #[arg(long, conflicts_with = "check")]
    verify: bool,

    /// Keep out of LTO the objects, archives and members that match a shell pattern
    #[arg(long, value_name = "PATTERN")]
    native: Vec<String>,

    /// Write the hazards and repairs to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Print each repair and its reason
    #[arg(short, long)]
    verbose: bool,
}

impl Options {
    fn with_environment(mut self) -> Result<Self> {
        #[derive(Parser)]
        #[command(no_binary_name = true, disable_help_flag = true)]
        struct Variable {
            #[command(flatten)]
            options: Options,
        }
        let Some(text) = std::env::var_os(OPTIONS_VARIABLE) else { return Ok(self) };
        let words = shlex::split(&text.to_string_lossy()).ok_or("a quote is not closed");
        let first_line = |error: clap::Error| {
            error.to_string().lines().next().unwrap_or_default().replace("error: ", "")
        };
        let parsed = Variable::try_parse_from(words.at(OPTIONS_VARIABLE)?).map_err(first_line);
        let Self { check, verify, native, report, verbose } = parsed.at(OPTIONS_VARIABLE)?.options;
        self.native.extend(native);
        Ok(Self {
            check: self.check || check,
            verify: self.verify || verify,
            report: self.report.or(report),
            verbose: self.verbose || verbose,
            native: self.native,
        })
    }
}

impl Arguments {
    /// Cargo's `RUSTC_WRAPPER` takes no arguments of its own, so `asmlens rustc ...` is a link too.
    /// rustc may have any name, and another wrapper may come before it.
    pub(crate) fn of_rustc_wrapper() -> Option<Self> {
        let command: Vec<_> = std::env::args_os().skip(1).collect();
        let first = command.first()?.to_string_lossy();
        if first.starts_with('-') || first == "help" || super::Command::has_subcommand(&first) {
            return None;
        }
        let names_rustc = |word: &OsString| {
            Path::new(word).file_name().is_some_and(|it| it.to_string_lossy().contains("rustc"))
        };
        let is_rustcs = |word: &OsString| word == "-vV" || word == "--crate-name";
        let is_wrapper = command.iter().take(2).any(names_rustc)
            || command.iter().any(is_rustcs)
            || command.len() > 1
                && ["RUSTC", "RUSTC_WRAPPER"].iter().all(|it| std::env::var_os(it).is_some());
        is_wrapper.then(|| Self { command, ..Self::default() })
    }
}

pub(crate) fn run(Arguments { options, summary, command: words }: Arguments) -> Result<Status> {
    if let Some(folder) = summary {
        return link::summarise(&folder);
    }
    let options = options.with_environment()?;
    if let Some(path) = &options.report {
        Product::LinkReport.check_destination(path, &words)?;
    }
    let system = System::default();
    let command = Command::parse(&words, &system);
    if command.links() && command.reads_standard_input() {
        system.save_standard_input().at("<stdin>")?;
    }
    let mut settings = Settings::default();
    (settings.native, settings.will_run) = (options.native.clone(), !options.check);
    settings.reads_every_source = options.verify;
    let mut link = Link::analyse_with(&command, &system, &settings);

    if options.check {
        write_reports(&options, &command, &link, None, &[])?;
        link::print_warnings(&link, true);
        let mut out = output::stdout();
        link::write_hazards(&mut out, &link)?;
        out.flush()?;
        return Ok(match (link.warnings(), link.hazards()) {
            ([], []) => Status::Clean,
            ([], _) => Status::Findings,
            _ => Status::Failed,
        });
    }
    let verifies = options.verify && link.amounts().iter().any(|amount| amount.inputs > 0);
    if !link.needs_watching() && !verifies {
        write_reports(&options, &command, &link, None, &[])?;
        link::print_warnings(&link, false);
        link::print_repairs(&link, None, options.verbose);
        return Ok(system.replace_process(&words));
    }

    let mut runner = |words: &[OsString]| Ok(system.run_link(words));
    let reference = verifies.then(|| link.link_without_lto(&mut runner));
    let outcome = link.run(&mut runner).at("cannot repair the link")?;
    let succeeded = outcome.output.status.success();
    let reference = reference.filter(|_| succeeded);
    let differences = reference.map_or(Ok(Vec::new()), |it| link.differences_from(&it?));
    write_reports(
        &options,
        &command,
        &link,
        Some(&outcome),
        differences.as_deref().unwrap_or_default(),
    )?;
    link::print_warnings(&link, succeeded);
    link::print_repairs(&link, Some(&outcome), options.verbose);
    crate::system::replay(&outcome.output);
    let differences = differences.at("cannot verify the link")?;
    for difference in &differences {
        terminal::error(format!("{}: {difference}", command.output().display()));
    }
    Ok(match differences.is_empty() {
        true => Status::Child(signals::end_like(outcome.output.status)),
        false => Status::Findings,
    })
}

fn write_reports(
    options: &Options,
    command: &Command,
    link: &Link<'_>,
    outcome: Option<&Outcome>,
    differences: &[String],
) -> Result<()> {
    // A build's compiles go through here too, and must not wipe out the report of its link.
    let named = options.report.clone().filter(|path| command.links() || !path.exists());
    let folder = std::env::var_os(REPORTS_VARIABLE).filter(|it| !it.is_empty() && command.links());
    if named.is_none() && folder.is_none() {
        return Ok(());
    }
    let mut text = Vec::new();
    output::write_json(&mut text, &Report::new(command, link, outcome, differences))?;
    let gathered = folder.map(|folder| -> io::Result<_> {
        std::fs::create_dir_all(&folder)?;
        Ok(Path::new(&folder).join(link::report_name(command)?))
    });
    let gathered = gathered.transpose().map_err(|error| Failure::at(REPORTS_VARIABLE, error))?;
    named.iter().chain(&gathered).try_for_each(|path| output::write_file(path, &text))
}
