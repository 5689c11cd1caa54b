//! Hazards and repairs, for people and as JSON.

use std::io::{self, Write};

use asmlens_lto::Name;
use asmlens_lto::link::{Hazard, Link, Repair, RepairKind};
use codespan_reporting::term::termcolor::Color;
use serde_json::json;

use crate::output;
use crate::terminal::{self, printable};

/// When the command is run, it explains its own failures.
pub(crate) fn print_warnings(link: &Link<'_>, is_check: bool) {
    for warning in link.warnings().iter().filter(|it| is_check || !it.fails_anyway) {
        let outcome = if is_check { "" } else { "; asmlens links it as it is" };
        terminal::warning(format!("{warning}{outcome}"));
    }
}

/// One line for each repair, and a warning for each hazard that has none.
pub(crate) fn print_repairs(link: &Link<'_>) {
    for repair in link.repairs() {
        let line = format!("{}: {}", action(repair), repair.reason);
        terminal::message("asmlens", Color::Green, printable(line.as_bytes()));
    }
    for hazard in link.hazards().iter().filter(|hazard| !hazard.repaired) {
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
        line(format!("    asm: {}", hazard.asm))?;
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
        None => format!("{}, file-scope asm", hazard.input),
    }
}

fn action(repair: &Repair) -> String {
    let object = match (repair.kind, &repair.symbol, &repair.flag) {
        (RepairKind::Keep, Some(symbol), _) => symbol.to_string(),
        (_, _, Some(flag)) => flag.clone(),
        _ => repair.input.clone(),
    };
    format!("{} {object}", repair.kind.as_str())
}

pub(crate) fn json(link: &Link<'_>) -> io::Result<Vec<u8>> {
    let text = |name: &Option<Name>| name.as_ref().map(Name::to_string);
    let hazards = link.hazards().iter().map(|it| {
        json!({
            "kind": it.kind.as_str(),
            "input": it.input,
            "function": text(&it.function),
            "asm": it.asm,
            "symbol": text(&it.symbol),
            "problem": it.problem,
            "advice": it.advice,
            "repaired": it.repaired,
        })
    });
    let repairs = link.repairs().iter().map(|it| {
        json!({
            "kind": it.kind.as_str(),
            "input": it.input,
            "symbol": text(&it.symbol),
            "flag": it.flag,
            "reason": it.reason,
        })
    });
    let warnings = link.warnings().iter().map(|it| json!({ "input": it.input, "cause": it.cause }));
    let report = json!({
        "hazards": hazards.collect::<Vec<_>>(),
        "repairs": repairs.collect::<Vec<_>>(),
        "warnings": warnings.collect::<Vec<_>>(),
    });
    let mut bytes = Vec::new();
    output::write_json(&mut bytes, &report).map(|()| bytes)
}
