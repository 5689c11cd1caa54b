//! The tables that `inspect` draws for assembly.

use std::io::{self, Write};

use super::assembly::{Action, ExceptionTable, Frame, Line, Module, Section};
use super::{unless_zero, write_titled};
use crate::place::Place;
use crate::table::Table;
use crate::terminal::printable;

pub(super) fn write(out: &mut impl Write, module: &Module<'_>) -> io::Result<()> {
    writeln!(out, "{}: assembly, {}", printable(module.name.as_bytes()), module.target)?;
    write_titled(out, "Sections", &sections(&module.sections))?;
    super::functions::write(out, &module.functions)?;

    let mut files = Table::new(["NUMBER", "DIRECTORY", "NAME"]);
    for file in &module.files {
        files.row([&file.number.to_string(), &file.directory, &file.name]);
    }
    write_titled(out, "Source files", &files)?;

    for rows in module.lines.chunk_by(|a, b| a.function == b.function && a.section == b.section) {
        let owner = rows[0].function.as_ref().unwrap_or(&rows[0].section);
        write_titled(out, &format!("Lines of {owner}"), &lines(rows))?;
    }
    module.frames.iter().try_for_each(|frame| write_frame(out, frame))
}

fn sections(sections: &[Section]) -> Table<7> {
    let mut table =
        Table::new(["NAME", "KIND", "FLAGS", "LABELS", "INSTRUCTIONS", "DATA BYTES", "GROUP"]);
    for section in sections {
        table.row([
            &section.name,
            section.kind,
            &section.flags.join(","),
            &unless_zero(section.labels),
            &unless_zero(section.instructions),
            &unless_zero(section.data_bytes),
            section.group.as_deref().unwrap_or_default(),
        ]);
    }
    table
}

fn lines(rows: &[Line<'_>]) -> Table<6> {
    let mut table = Table::new(["AFTER", "AT", "FILE", "LINE", "COLUMN", "NOTES"]);
    for row in rows {
        let notes = [
            row.is_statement.then(|| "statement".into()),
            row.prologue_end.then(|| "prologue end".into()),
            (row.discriminator != 0).then(|| format!("discriminator {}", row.discriminator)),
        ];
        table.row([
            &row.instruction.to_string(),
            &line_number(row.directive.as_ref()),
            row.file.as_deref().unwrap_or("?"),
            &row.line.to_string(),
            &unless_zero(row.column),
            &notes.into_iter().flatten().collect::<Vec<_>>().join(", "),
        ]);
    }
    table
}

fn line_number(place: Option<&Place<'_>>) -> String {
    place.map(|place| format!(":{}", place.line)).unwrap_or_default()
}

fn write_frame(out: &mut impl Write, frame: &Frame<'_>) -> io::Result<()> {
    let function = frame.function.as_deref().unwrap_or("unnamed code");
    let mut title = format!("Frame of {function}, in {}", frame.section);
    title.extend(frame.personality.iter().map(|routine| format!(", with personality {routine}")));
    writeln!(out, "\n{}", printable(title.as_bytes()))?;

    let mut table = Table::new(["AFTER", "AT", "CFA", "SAVED"]);
    for row in &frame.rows {
        let saved = row.rules.registers.iter().map(|it| format!("{}={}", it.name, it.rule));
        let signed = row.rules.signed_return_address.then(|| "(return address signed)".into());
        table.row([
            &row.instruction.to_string(),
            &line_number(row.directive.as_ref()),
            &row.rules.cfa.to_string(),
            &saved.chain(signed).collect::<Vec<_>>().join(" "),
        ]);
    }
    table.write(out, "  ")?;
    frame.exception_table.as_ref().map_or(Ok(()), |table| write_call_sites(out, function, table))
}

fn write_call_sites(
    out: &mut impl Write,
    function: &str,
    table: &ExceptionTable,
) -> io::Result<()> {
    let title = format!("Call sites of {function}, in {}", table.label);
    writeln!(out, "\n{}", printable(title.as_bytes()))?;
    if table.call_sites.is_empty() {
        return writeln!(out, "  none: an exception that gets here ends the program");
    }
    let mut rows = Table::new(["FROM", "TO", "LANDING PAD", "ACTIONS"]);
    for site in &table.call_sites {
        let pad = site.landing_pad.map(|index| &table.landing_pads[index]);
        let actions: Vec<_> = pad.iter().flat_map(|pad| &pad.actions).map(action).collect();
        rows.row([
            &site.start,
            &site.end,
            pad.map_or("none", |pad| &pad.label),
            &actions.join("; "),
        ]);
    }
    rows.write(out, "  ")
}

fn action(action: &Action) -> String {
    match action {
        Action::Catch { type_info: None } => "catch (...)".into(),
        Action::Catch { type_info: Some(name) } => format!("catch ({})", type_name(name)),
        Action::Filter { type_infos } => {
            let types: Vec<_> = type_infos.iter().map(|name| type_name(name)).collect();
            format!("filter ({})", types.join(", "))
        }
        Action::Cleanup => "cleanup".into(),
    }
}

/// `int: _ZTIi`, or the symbol alone if it is not C++'s.
fn type_name(type_info: &str) -> String {
    let demangled = cpp_demangle::Symbol::new(type_info).ok().and_then(|it| it.demangle().ok());
    match demangled.as_deref().and_then(|name| name.strip_prefix("typeinfo for ")) {
        Some(name) => format!("{name}: {type_info}"),
        None => type_info.into(),
    }
}
