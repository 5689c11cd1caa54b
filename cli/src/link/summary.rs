//! What the reports of a whole build add up to.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use super::Report;
use crate::output;
use crate::status::{At, Failure, Result, Status};
use crate::table::Table;

/// Prints a row for each link that was not plain, then the totals.
pub(crate) fn summarise(folder: &Path) -> Result<Status> {
    let mut reports = Vec::new();
    for entry in fs::read_dir(folder).at(folder)? {
        let path = entry.at(folder)?.path();
        if path.extension().is_some_and(|it| it == "json") {
            reports.push(serde_json::from_slice::<Report>(&fs::read(&path).at(&path)?).at(&path)?);
        }
    }
    if reports.is_empty() {
        return Err(Failure::at(folder, "it holds no reports")
            .with_help("set ASMLENS_LINK_REPORTS to it for the build"));
    }
    reports.sort_by(|a, b| a.output.cmp(&b.output));
    let unrepaired =
        |report: &Report| report.hazards.iter().filter(|it| it["repaired"] != true).count();
    let is_faulty = |report: &Report| {
        unrepaired(report) + report.differences.len() > 0
            || report.fallback.as_deref() == Some("as-given")
    };

    let mut table = Table::new(["OUTPUT", "REPAIRS", "IN LTO", "NOTES"]);
    let mut out = output::stdout();
    for report in reports
        .iter()
        .filter(|it| is_faulty(it) || !it.repairs.is_empty() || !it.warnings.is_empty())
    {
        let counts = [
            (unrepaired(report), "unrepaired"),
            (report.differences.len(), "different"),
            (report.warnings.len(), "unread"),
        ];
        let counts =
            counts.iter().filter(|it| it.0 > 0).map(|(count, what)| format!("{count} {what}"));
        let notes: Vec<_> =
            report.fallback.iter().map(|it| format!("fallback: {it}")).chain(counts).collect();
        let one = std::slice::from_ref(report);
        table.row([&report.output, &repairs(one), &share(one), &notes.join(", ")]);
    }
    table.write(&mut out, "")?;
    let repaired = reports.iter().filter(|report| !report.repairs.is_empty()).count();
    writeln!(
        out,
        "links: {}, repaired: {repaired}; repairs: {}",
        reports.len(),
        repairs(&reports)
    )?;
    writeln!(out, "stayed in LTO: {}", share(&reports))?;
    out.flush()?;
    Ok(if reports.iter().any(is_faulty) { Status::Findings } else { Status::Clean })
}

fn repairs(reports: &[Report]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for repair in reports.iter().flat_map(|report| &report.repairs) {
        *counts.entry(repair["kind"].as_str().unwrap_or_default()).or_default() += 1;
    }
    let counts: Vec<_> = counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    if counts.is_empty() { "none".into() } else { counts.join(", ") }
}

fn share(reports: &[Report]) -> String {
    let sum = |part: fn(&Report) -> usize| reports.iter().map(part).fold(0, usize::saturating_add);
    let (inputs, bytes) = (sum(|it| it.in_lto.inputs), sum(|it| it.in_lto.bytes) as f64);
    let all_inputs = inputs.saturating_add(sum(|it| it.out_of_lto.inputs));
    let all_bytes = bytes + sum(|it| it.out_of_lto.bytes) as f64;
    format!("{inputs} of {all_inputs} inputs, {:.1}% by size", 100.0 * bytes / all_bytes.max(1.0))
}
