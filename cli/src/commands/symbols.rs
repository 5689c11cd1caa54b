//! `asmlens symbols`: what the inputs define and need.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroU64;
use std::path::PathBuf;

use asmlens_lto::{Module, ModuleKind, Symbol};
use serde::{Serialize, Serializer};

use crate::assembly::AssemblyOptions;
use crate::status::{Result, Status};
use crate::table::Table;
use crate::{modules, output, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Assembly, bitcode, objects or archives; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// How to print the symbols
    #[arg(long, default_value = "table")]
    format: Format,

    /// Of an object that has intermediate code too, read the machine code
    #[arg(long)]
    machine_code: bool,

    #[command(flatten)]
    assembly: AssemblyOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Every attribute, for people
    Table,
    /// `LETTER NAME`, with the letters of llvm-nm
    Nm,
    /// Every attribute, for programs
    Json,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { inputs, format, machine_code, assembly } = arguments;
    let mut out = output::stdout();
    let mut kept = Vec::new();
    let mut separator = "";
    let status = modules::for_each(&inputs, &assembly, machine_code, |module| {
        // As with nm, a file on its own needs no heading, but an archive's member does.
        let is_alone = matches!(&inputs[..], [path] if path == "-" || *path == *module.name);
        let name = terminal::printable(module.name.as_bytes());
        if module.is_approximate() {
            terminal::note(format!(
                "{name}: the undefined names are approximate: for this CPU, any name in an instruction counts"
            ));
        }
        match format {
            Format::Json => {}
            Format::Nm if is_alone => write_nm(&mut out, &module)?,
            Format::Nm => {
                writeln!(out, "\n{name}:")?;
                write_nm(&mut out, &module)?;
            }
            Format::Table => {
                let state = if module.is_complete() { "" } else { ", INCOMPLETE" };
                let triple = terminal::printable(module.triple.as_bytes());
                writeln!(out, "{separator}{name}: {}, {triple}{state}", module.kind.as_str())?;
                write_table(&mut out, &module)?;
                separator = "\n";
            }
        }
        if is_alone || matches!(format, Format::Json) {
            kept.push(module);
        }
        Ok(())
    })?;
    if let Format::Json = format {
        let modules = kept.iter().map(ModuleJson::of).collect();
        output::write_json(&mut out, &Json { complete: status == Status::Clean, modules })?;
    }
    out.flush()?;
    // The process is about to end, which frees a million names faster than we can.
    std::mem::forget(kept);
    Ok(status)
}

fn write_nm(out: &mut impl Write, module: &Module) -> io::Result<()> {
    let is_shown = io::stdout().is_terminal();
    for symbol in &module.symbols {
        out.write_all(&[symbol.letter as u8, b' '])?;
        // A program gets the name as it is, unless that would break the line.
        if is_shown || memchr::memchr(b'\n', &symbol.name).is_some() {
            out.write_all(terminal::printable(&symbol.name).as_bytes())?;
        } else {
            out.write_all(&symbol.name)?;
        }
        out.write_all(b"\n")?;
    }
    Ok(())
}

fn write_table(out: &mut impl Write, module: &Module) -> io::Result<()> {
    // Only in these can symbols come from either side.
    let is_mixed = matches!(module.kind, ModuleKind::Bitcode | ModuleKind::GccLto);
    let asm_undefined = if is_mixed { module.asm_undefined() } else { Vec::new() };
    let mut table =
        Table::new(["NAME", "DEFINITION", "SCOPE", "CONTENT", "ALIGN", "SECTION", "FROM", "NOTES"]);
    for symbol in &module.symbols {
        let attributes = symbol.attributes;
        let alias = match symbol.alias_of() {
            Some(original) => Some(format!("alias of {original}")),
            None => attributes.alias.then(|| "alias".into()),
        };
        let notes = [
            alias,
            symbol.common_size().map(|size| format!("{size} bytes")),
            attributes.comdat.then(|| "comdat".into()),
            symbol.marked_used.then(|| "marked used".into()),
            asm_undefined.binary_search(&&symbol.name).is_ok().then(|| "needed by asm".into()),
        ];
        table.row([
            &terminal::printable(&symbol.name),
            attributes.definition.as_str(),
            attributes.scope.as_str(),
            attributes.permissions.map_or("", |permissions| permissions.as_str()),
            &attributes.alignment.map(|bytes| bytes.to_string()).unwrap_or_default(),
            &String::from_utf8_lossy(symbol.section.as_deref().unwrap_or_default()),
            if is_mixed { symbol.origin.as_str() } else { "" },
            &notes.into_iter().flatten().collect::<Vec<_>>().join(", "),
        ]);
    }
    table.write(out, "  ")
}

#[derive(Serialize)]
struct Json<'a> {
    complete: bool,
    modules: Vec<ModuleJson<'a>>,
}

#[derive(Serialize)]
struct ModuleJson<'a> {
    name: &'a str,
    kind: &'a str,
    target: &'a str,
    complete: bool,
    approximate: bool,
    #[serde(serialize_with = "each_symbol")]
    symbols: &'a [Symbol],
    asm_undefined: Vec<String>,
}

impl<'a> ModuleJson<'a> {
    fn of(module: &'a Module) -> Self {
        Self {
            name: &module.name,
            kind: module.kind.as_str(),
            target: &module.triple,
            complete: module.is_complete(),
            approximate: module.is_approximate(),
            symbols: &module.symbols,
            asm_undefined: module.asm_undefined().into_iter().map(|it| output::text(it)).collect(),
        }
    }
}

#[derive(Serialize)]
struct SymbolJson {
    name: String,
    letter: char,
    definition: &'static str,
    scope: &'static str,
    permissions: Option<&'static str>,
    alignment: Option<NonZeroU64>,
    comdat: bool,
    alias: bool,
    alias_of: Option<String>,
    section: Option<String>,
    common_size: Option<u64>,
    marked_used: bool,
    origin: &'static str,
}

fn each_symbol<S: Serializer>(symbols: &[Symbol], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(symbols.iter().map(|symbol| SymbolJson {
        name: output::text(&symbol.name),
        letter: symbol.letter,
        definition: symbol.attributes.definition.as_str(),
        scope: symbol.attributes.scope.as_str(),
        permissions: symbol.attributes.permissions.map(|permissions| permissions.as_str()),
        alignment: symbol.attributes.alignment,
        comdat: symbol.attributes.comdat,
        alias: symbol.attributes.alias,
        alias_of: symbol.alias_of().map(|name| output::text(name)),
        section: symbol.section.as_deref().map(output::text),
        common_size: symbol.common_size(),
        marked_used: symbol.marked_used,
        origin: symbol.origin.as_str(),
    }))
}
