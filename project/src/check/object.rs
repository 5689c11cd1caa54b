//! Checking machine code, as the assembly that it disassembles to.

use std::path::{Path, PathBuf};

use asmlens_disassembler::{Error, Listing, Place, disassemble};
use asmlens_inline::block::{Location, SkipReason, Skipped};
use asmlens_inline::c::settings;
use asmlens_lint::{Finding, Report, Rule, Severity};
use asmlens_targets::{Assembler, Triple};

use super::assembly;
use crate::discovery::Task;
use crate::results::Results;
use crate::{Failure, Result, Session};

/// Checks the object in `bytes`, and tells whether it has any machine code.
pub(super) fn check(
    session: &Session<'_>,
    task: &Task,
    name: &str,
    bytes: &[u8],
    results: &mut Results,
) -> Result<bool> {
    let whole = Location::new(task.source_of_object().unwrap_or(Path::new(name)), 0, 0);
    let report = match disassemble(bytes) {
        Ok(None) => return Ok(false),
        Ok(Some(listing)) => {
            let mut report = lint(session, task, name, &listing);
            let folders = [task.folder(), task.path.parent().unwrap_or(Path::new(""))];
            Locator { listing: &listing, listed_as: name, whole, folders }.relocate(&mut report);
            results.files.extend(task.source_of_object().map(|it| session.sources.get(it)));
            report
        }
        Err(why @ Error::OtherCpu(_)) => {
            let mut report = Report::default();
            report.skipped.push(Skipped::because(whole, SkipReason::Unanalysable(why.to_string())));
            report
        }
        Err(why @ Error::Linked) => {
            return Err(Failure::at(name, why).with_help("lint the objects that it is linked from"));
        }
        Err(why) => return Err(Failure::at(name, why)),
    };
    results.has_assembly = true;
    session.take(task, report, &[], results);
    Ok(true)
}

fn lint(session: &Session<'_>, task: &Task, name: &str, listing: &Listing) -> Report {
    // An ELF object does not say which system it is for.
    let kind = |target: &Triple| (target.arch(), target.format());
    let asked = task.target.as_ref().and_then(|target| target.parse().ok());
    let target = asked.filter(|it| kind(it) == kind(&listing.target));
    let mut settings = settings(listing.target.clone(), &task.flags, task.folder());
    settings.target = target.unwrap_or_else(|| listing.target.clone());
    let source = session.sources.get(task.source_of_object().unwrap_or(&task.path));
    session.config.state_conventions(&source.path, &mut settings);

    let mut assembler = Assembler::new(&settings.target);
    let mut check = assembly::file_check(session, settings.clone(), Path::new(name));
    assembler.feed(name, listing.text.clone(), &mut check);
    assembler.finish();
    let mut report = check.finish(assembler.context(), assembler.diagnostics());

    // An assembler has taken it, so a refusal is a gap in what we can read.
    report.findings.retain(|it| it.rule != Rule::UnportableAsm);
    if listing.omits_unwind_info {
        report.findings.retain(|it| it.rule != Rule::MissingUnwindInfo);
    }
    for refusal in report.findings.extract_if(.., |it| it.severity == Severity::Error) {
        let reason = SkipReason::Unanalysable(format!(
            "its disassembly is not understood: {}",
            refusal.message
        ));
        report.skipped.push(Skipped::because(refusal.primary.location, reason));
        report.analysed = 0;
    }
    report
}

/// Turns places in a listing into places in its source, or else in its object.
struct Locator<'a> {
    listing: &'a Listing,
    /// The listing's name in the findings.
    listed_as: &'a str,
    /// For what has no line.
    whole: Location,
    /// Where a source with a relative path may be.
    folders: [&'a Path; 2],
}

impl Locator<'_> {
    fn relocate(&self, report: &mut Report) {
        report.findings.iter_mut().for_each(|finding| self.relocate_finding(finding));
        for skipped in &mut report.skipped {
            if let Some(place) = self.move_out(&mut skipped.location) {
                skipped.reason += &format!(", {}", describe(&place));
            }
        }
    }

    fn relocate_finding(&self, finding: &mut Finding) {
        finding.fix = None;
        // One line of a macro assembler often stands for many instructions, so a line is not enough.
        match self.move_out(&mut finding.primary.location) {
            Some(place)
                if finding.primary.location.line > 0 && finding.primary.message.is_empty() =>
            {
                finding.primary.message = describe(&place);
            }
            Some(place) => finding.message += &format!(", {}", describe(&place)),
            None => {}
        }
        for label in &mut finding.secondary {
            if let Some(place) = self.move_out(&mut label.location) {
                let separator = if label.message.is_empty() { "" } else { ", " };
                label.message += &format!("{separator}{}", describe(&place));
            }
        }
    }

    /// Moves a location out of the listing, and returns what it stood for.
    fn move_out(&self, location: &mut Location) -> Option<Place<'_>> {
        if *location.path != *self.listed_as {
            return None;
        }
        let place = self.listing.place(location.line as usize);
        let in_source = place.as_ref().and_then(|place| place.source).and_then(|source| {
            let recorded = source.folder.iter().flat_map(|folder| folder.ancestors());
            let mut paths = recorded.chain(self.folders).map(|folder| folder.join(&source.path));
            let path: PathBuf = paths.find(|path| path.is_file())?;
            Some(Location::new(path, source.line, 0))
        });
        *location = in_source.unwrap_or_else(|| self.whole.clone());
        place
    }
}

fn describe(Place { symbol, offset, statement, .. }: &Place<'_>) -> String {
    match statement.starts_with('.') || statement.contains(';') || statement.ends_with(':') {
        true => format!("at {symbol}+{offset:#x}"),
        false => format!("at {symbol}+{offset:#x} ({statement})"),
    }
}
