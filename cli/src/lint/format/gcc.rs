//! Problems as a compiler prints them, one to a line, for editors to jump to.

use std::io::{self, Write};

use asmlens_project::{Results, SourceRange};

use crate::terminal;

pub(super) fn write(out: &mut impl Write, results: &Results) -> io::Result<()> {
    for problem in &results.problems {
        let site = &problem.primary.site;
        let (severity, message, rule) = (problem.severity, problem.headline(), problem.rule.name());
        line(out, site, &format!("{severity}: {message} [{rule}]"))?;
        for outer in site.outwards().skip(1) {
            line(out, outer, "note: expanded from here")?;
        }
        for text in super::evidence(problem).iter().flat_map(|it| it.lines()) {
            line(out, site, &format!("note: {text}"))?;
        }
    }
    Ok(())
}

fn line(out: &mut impl Write, site: &SourceRange, text: &str) -> io::Result<()> {
    writeln!(out, "{}", terminal::printable(format!("{site}: {text}").as_bytes()))
}
