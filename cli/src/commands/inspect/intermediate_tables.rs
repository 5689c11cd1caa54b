//! The tables that `inspect` draws for intermediate code.

use std::io::{self, Write};

use super::intermediate::{Asm, CompileUnit, Function, Module, Variable};
use super::write_titled;
use crate::table::Table;
use crate::terminal::{printable, printable_lines};

/// Scopes that nest deeper are drawn at this depth.
const MAX_INDENT: usize = 20;

pub(super) fn write(out: &mut impl Write, modules: &[Module]) -> io::Result<()> {
    for (index, module) in modules.iter().enumerate() {
        let title = format!("{}: {}, {}", module.name, module.kind, module.target);
        writeln!(out, "{}{}", if index > 0 { "\n" } else { "" }, printable(title.as_bytes()))?;
        write_module(out, module)?;
    }
    Ok(())
}

fn write_module(out: &mut impl Write, module: &Module) -> io::Result<()> {
    let options = module.options.join(" ");
    let facts = [
        ("producer", Some(&*module.producer)),
        ("source", module.source_file.as_deref()),
        ("data layout", module.data_layout.as_deref()),
        ("LTO summary", module.summary),
        ("options", Some(&*options)),
    ];
    for (label, value) in facts {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            writeln!(out, "  {label:11}  {}", printable(value.as_bytes()))?;
        }
    }
    module.asm.iter().try_for_each(|asm| write_asm(out, asm))?;

    let mut used = Table::new(["LIST", "SYMBOL"]);
    module.used.iter().for_each(|name| used.row(["llvm.used", name]));
    module.compiler_used.iter().for_each(|name| used.row(["llvm.compiler.used", name]));
    write_titled(out, "Marked as used", &used)?;

    for personality in &module.personalities {
        let mut table = Table::new(["FUNCTION"]);
        personality.functions.iter().for_each(|function| table.row([function]));
        write_titled(out, &format!("Personality {}", personality.routine), &table)?;
    }
    module.compile_units.iter().try_for_each(|unit| write_unit(out, unit))
}

fn write_asm(out: &mut impl Write, asm: &Asm) -> io::Result<()> {
    let mut title =
        asm.function.as_ref().map_or("File-scope asm".into(), |it| format!("Asm in {it}"));
    title.extend(asm.source.iter().map(|at| format!(", at {}:{}:{}", at.file, at.line, at.column)));
    title.extend(asm.flags.iter().map(|flag| format!(", {flag}")));
    writeln!(out, "\n{}", printable(title.as_bytes()))?;
    if let Some(constraints) = asm.constraints.as_ref().filter(|it| !it.is_empty()) {
        writeln!(out, "  constraints: {}", printable(constraints.as_bytes()))?;
    }
    printable_lines(&asm.text).lines().try_for_each(|line| writeln!(out, "  | {}", line.trim()))
}

fn write_unit(out: &mut impl Write, unit: &CompileUnit) -> io::Result<()> {
    let optimized = if unit.optimized { ", optimised" } else { "" };
    let CompileUnit { file, directory, producer, .. } = unit;
    let title = format!("Compile unit {file}, in {directory}, by {producer}{optimized}");
    writeln!(out, "\n{}", printable(title.as_bytes()))?;
    let mut table = declarations();
    add_variables(&mut table, &unit.variables, "");
    table.write(out, "  ")?;
    for function in &unit.functions {
        let Function { name, symbol, file, .. } = function;
        let symbol = if name == symbol { String::new() } else { format!(" ({symbol})") };
        write_titled(out, &format!("Scopes of {name}{symbol}, in {file}"), &scopes(function))?;
    }
    Ok(())
}

fn declarations() -> Table<4> {
    Table::new(["NAME", "KIND", "LINE", "TYPE"])
}

/// The scopes as a tree, each followed by its variables and then by the blocks in it.
fn scopes(function: &Function) -> Table<4> {
    let mut children = vec![Vec::new(); function.scopes.len()];
    let mut pending = Vec::new();
    for (index, scope) in function.scopes.iter().enumerate().rev() {
        match scope.parent {
            Some(parent) => children[parent].push(index),
            None => pending.push((index, 0)),
        }
    }
    let mut table = declarations();
    while let Some((index, depth)) = pending.pop() {
        let (scope, indent) = (&function.scopes[index], "  ".repeat(MAX_INDENT.min(depth)));
        match scope.parent {
            None => table.row([&function.name, "function", &scope.line.to_string(), ""]),
            Some(_) => {
                let place = format!("{}:{}", scope.line, scope.column);
                table.row([&format!("{indent}{{}}"), "block", &place, ""]);
            }
        }
        add_variables(&mut table, &scope.variables, &(indent + "  "));
        pending.extend(children[index].iter().map(|&child| (child, depth + 1)));
    }
    table
}

fn add_variables(table: &mut Table<4>, variables: &[Variable], indent: &str) {
    for Variable { name, type_name, line, argument } in variables {
        let kind = argument.map_or("variable".into(), |position| format!("parameter {position}"));
        table.row([&format!("{indent}{name}"), &kind, &line.to_string(), type_name]);
    }
}
