//! `asmlens inspect`: what assembly, machine code or bitcode says about its functions.
//!
//! Each kind of input has a module that describes it for JSON, and one that draws that as tables.

mod assembly;
mod assembly_tables;
mod expression;
mod functions;
mod intermediate;
mod intermediate_tables;
mod rules;

use std::cell::Cell;
use std::io::{self, Write};
use std::path::PathBuf;

use asmlens_disassembler::disassemble;
use asmlens_flow::CodeBuilder;
use asmlens_lto::Reader;
use asmlens_lto::file::FileKind;
use asmlens_project::At;
use asmlens_project::input::{Input, Kind};
use asmlens_targets::mc::module_info::ModuleInfo;
use serde::Serialize;

use crate::assembly::AssemblyOptions;
use crate::status::{Failure, Result, Status};
use crate::table::Table;
use crate::{output, render, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Assembly, bitcode, an object or an archive; `-` is standard input
    file: PathBuf,

    /// How to print it
    #[arg(long, default_value = "table")]
    format: Format,

    /// Leave out the lines, frames, asm and scopes of other functions
    #[arg(long, value_name = "SYMBOL")]
    function: Vec<String>,

    #[command(flatten)]
    assembly: AssemblyOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For people
    Table,
    /// For programs
    Json,
}

/// The functions to describe, each with whether it was met; all, if there are none.
#[derive(Clone, Copy)]
struct Selection<'a>(&'a [(&'a str, Cell<bool>)]);

impl Selection<'_> {
    fn has(self, function: Option<&[u8]>) -> bool {
        let named = self.0.iter().filter(|(name, _)| function == Some(name.as_bytes()));
        named.inspect(|(_, is_met)| is_met.set(true)).count() > 0 || self.0.is_empty()
    }
}

#[derive(Serialize)]
struct Json<'a, M> {
    complete: bool,
    modules: &'a [M],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Binary<'a, M> {
    Intermediate(&'a M),
    MachineCode(&'a functions::MachineCode),
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let input = Input::read(&arguments.file)?;
    let mut out = output::stdout();
    let asked: Vec<_> = arguments.function.iter().map(|name| (&**name, Cell::new(false))).collect();
    let status = match input.kind()? {
        Kind::Binary => inspect_binary(&arguments, Selection(&asked), &input, &mut out)?,
        _ => inspect_text(&arguments, Selection(&asked), input, &mut out)?,
    };
    out.flush()?;
    for (name, _) in asked.iter().filter(|(_, is_met)| !is_met.get()) {
        terminal::warning(format!(
            "nothing is said of `{name}`; spell it as `asmlens symbols` does"
        ));
    }
    Ok(status)
}

fn inspect_text(
    arguments: &Arguments,
    selection: Selection<'_>,
    input: Input,
    out: &mut impl Write,
) -> Result<Status> {
    let text = arguments.assembly.text(input)?;
    let mut assembler = arguments.assembly.assembler(&text.triple, &text.name);
    let mut info = ModuleInfo::new(text.triple.frame_convention());
    let mut builder = CodeBuilder::new(&text.triple);
    assembler.feed(&text.name, text.bytes, &mut (&mut info, &mut builder));
    assembler.finish();

    let context = assembler.context();
    let summary = info.finish(context);
    let diagnostics = [assembler.diagnostics(), &summary.diagnostics].concat();
    let status = render::assembly::print(context.sources(), &diagnostics);
    let complete = status == Status::Clean;
    if !complete {
        terminal::incomplete(&text.name);
    }
    let describer = assembly::Describer { context, triple: &text.triple, selection };
    let module = describer.module(&text.name, &summary, &builder.finish());
    match arguments.format {
        Format::Table => assembly_tables::write(out, &module)?,
        Format::Json => output::write_json(out, &Json { complete, modules: &[module] })?,
    }
    Ok(status)
}

fn inspect_binary(
    arguments: &Arguments,
    selection: Selection<'_>,
    input: &Input,
    out: &mut impl Write,
) -> Result<Status> {
    let (mut modules, mut status) = (Vec::new(), Status::Clean);
    let system = crate::system::System::with(&arguments.assembly);
    let reader = Reader::new(&system);
    let mut objects = Vec::new();
    let mut add = |name: &str, bytes: &[u8]| {
        let found = intermediate::describe(&reader, name, bytes, selection).at(name)?;
        if found.is_empty() && FileKind::of(bytes) == Some(FileKind::Object) {
            let listing = disassemble(bytes).at(name)?;
            objects.extend(listing.map(|it| functions::MachineCode::new(name, it, selection)));
        }
        modules.extend(found);
        Ok(())
    };
    reader.each_object(input.shown_path(), &input.bytes, &mut |name, bytes| {
        if let Err(failure) = bytes.at(name).and_then(|bytes| add(name, bytes)) {
            status = crate::status::report(&failure);
        }
    });
    let complete = status == Status::Clean;
    if complete && modules.is_empty() && objects.is_empty() {
        return Err(Failure::at(
            &input.name,
            "it has no bitcode, GCC intermediate code or machine code",
        )
        .with_help("inspect the assembly that the compiler writes with `-S`"));
    }
    match arguments.format {
        Format::Table => {
            intermediate_tables::write(out, &modules)?;
            objects.iter().try_for_each(|object| object.write(out))?;
        }
        Format::Json => {
            let modules = modules.iter().map(Binary::Intermediate);
            let modules = Vec::from_iter(modules.chain(objects.iter().map(Binary::MachineCode)));
            output::write_json(out, &Json { complete, modules: &modules })?;
        }
    }
    Ok(status)
}

/// Writes a table under a title; nothing, if it has no rows.
fn write_titled<const N: usize>(
    out: &mut impl Write,
    title: &str,
    table: &Table<N>,
) -> io::Result<()> {
    if !table.is_empty() {
        writeln!(out, "\n{}", terminal::printable(title.as_bytes()))?;
    }
    table.write(out, "  ")
}

/// A number, or nothing for zero.
fn unless_zero<T: Default + PartialEq + ToString>(number: T) -> String {
    if number == T::default() { String::new() } else { number.to_string() }
}
