//! Hazards and repairs, for people.

use std::io::{self, Write};

use asmlens_lto::link::{Fallback, Hazard, Link, Outcome, Repair, RepairKind};
use codespan_reporting::term::termcolor::Color;

use crate::terminal::{self, printable};

/// How many repairs of each kind, and how many unrepaired hazards, are named without `--verbose`.
const MAX_NAMED: usize = 3;

/// Unless `all` is set, this leaves out what the command will say itself when it fails.
pub(crate) fn print_warnings(link: &Link<'_>, all: bool) {
    link.warnings().iter().filter(|it| all || !it.fails_anyway).for_each(terminal::warning);
}

/// One line, or one for each repair; and a warning for each hazard that has none.
pub(crate) fn print_repairs(link: &Link<'_>, outcome: Option<&Outcome>, verbose: bool) {
    let say = |line: String| terminal::message("asmlens", Color::Green, printable(line.as_bytes()));
    let fallback = outcome.and_then(|outcome| outcome.fallback.as_ref());
    let mut parts = Vec::from_iter(fallback.map(|(fallback, cause)| match fallback {
        Fallback::AsGiven => format!("no repair helped ({cause}), so this is the command as given"),
        _ => format!("the first attempt failed ({cause}), so all asm left LTO"),
    }));
    for repairs in link.repairs().chunk_by(|a, b| a.kind == b.kind).filter(|_| !verbose) {
        let named: Vec<_> = repairs.iter().take(MAX_NAMED).map(subject).collect();
        let more = repairs.len() - named.len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        parts.push(format!("{} {}{more}", repairs[0].kind.as_str(), named.join(", ")));
    }
    if !parts.is_empty() {
        say(parts.join("; "));
    }
    for repair in link.repairs().iter().filter(|_| verbose) {
        say(format!("{}: {}", action(repair), repair.reason));
    }
    for hazard in link.hazards().iter().filter(|hazard| !hazard.repaired).take(if verbose {
        usize::MAX
    } else {
        MAX_NAMED
    }) {
        terminal::warning(format!(
            "asmlens has no sure repair for {}: {}",
            place(hazard),
            hazard.problem
        ));
        terminal::help(&hazard.advice);
    }
}

pub(crate) fn write_hazards(out: &mut impl Write, link: &Link<'_>) -> io::Result<()> {
    let mut line = |text: String| writeln!(out, "{}", printable(text.as_bytes()));
    for hazard in link.hazards() {
        line(format!("{}: {} [{}]", place(hazard), hazard.problem, hazard.kind.as_str()))?;
        if !hazard.asm.is_empty() {
            line(format!("    asm: {}", hazard.asm))?;
        }
        line(format!("    fix: {}", hazard.advice))?;
        if !hazard.repaired {
            line("    no repair of the link is sure to mend this".into())?;
        }
    }
    link.repairs().iter().try_for_each(|repair| line(format!("repair: {}", action(repair))))
}

fn place(hazard: &Hazard) -> String {
    match &hazard.function {
        Some(function) => format!("{}, asm in `{function}`", hazard.input),
        None if hazard.asm.is_empty() => hazard.input.clone(),
        None => format!("{}, file-scope asm", hazard.input),
    }
}

fn action(repair: &Repair) -> String {
    format!("{} {}", repair.kind.as_str(), subject(repair))
}

fn subject(repair: &Repair) -> String {
    match (repair.kind, &repair.symbol, &repair.flag) {
        (RepairKind::Keep, Some(symbol), _) => symbol.to_string(),
        (_, _, Some(flag)) => flag.clone(),
        _ => repair.input.clone(),
    }
}
