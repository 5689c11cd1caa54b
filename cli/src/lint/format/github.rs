//! Problems as workflow commands, which GitHub Actions shows on the lines of a pull request.

use std::io::{self, Write};
use std::path::PathBuf;

use asmlens_lint::Severity;
use asmlens_project::input::real_path;
use asmlens_project::{Problem, Results};

use crate::terminal;

pub(super) fn write(out: &mut impl Write, results: &Results) -> io::Result<()> {
    // GitHub wants paths from the top of the checkout, wherever the step runs.
    let top = real_path(&std::env::var_os("GITHUB_WORKSPACE").map_or(".".into(), PathBuf::from));
    for problem in &results.problems {
        let site = &problem.primary.site;
        let site = site.outwards().find(|site| site.file.path.starts_with(&top)).unwrap_or(site);
        let file = site.file.path.strip_prefix(&top).unwrap_or(&site.file.path).to_string_lossy();
        let command = match problem.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        write!(
            out,
            "::{command} title=asmlens ({}),file={}",
            problem.rule.name(),
            property(&file)
        )?;
        if site.line > 0 {
            write!(out, ",line={}", site.line)?;
        }
        match site.end() {
            // Columns are refused on a range of several lines.
            Some((line, _)) if line > site.line => write!(out, ",endLine={line}")?,
            Some((_, column)) => write!(out, ",col={},endColumn={column}", site.column)?,
            None => {}
        }
        // The log shows only the message, so that repeats the place.
        writeln!(out, "::{}", data(&format!("{site}: {}", message(problem))))?;
    }
    for failure in &results.failures {
        writeln!(out, "::error title=asmlens::{}", data(&failure.to_string()))?;
    }
    Ok(())
}

fn message(problem: &Problem) -> String {
    let help = (!problem.repair.is_empty()).then(|| format!("help: {}", problem.repair));
    let lines = [problem.headline(), problem.consequence.clone()].into_iter().chain(help);
    let lines = lines.chain(super::evidence(problem));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

fn data(text: &str) -> String {
    terminal::printable_lines(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
