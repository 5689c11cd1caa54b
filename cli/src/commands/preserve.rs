//! `asmlens preserve`: what asm names and link-time optimisation would lose.

mod options;

use std::io::{self, Write};
use std::path::PathBuf;

use asmlens_lto::{AsmUse, Preserved, preserve_list};
use serde::Serialize;

use self::options::Spelling;
use crate::assembly::AssemblyOptions;
use crate::place::Place;
use crate::status::{Result, Status};
use crate::table::Table;
use crate::{modules, output, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The inputs of a link: bitcode, objects, archives or assembly
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// How to print the list
    #[arg(long, default_value = "list")]
    format: Format,

    #[command(flatten)]
    assembly: AssemblyOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One name on each line
    List,
    /// Each name with the asm that names it, for people
    Table,
    /// `-u NAME`, for gcc, clang and ELF linkers; also a response file
    Gnu,
    /// `-u _NAME`, for Apple's linker and ld64.lld
    Ld64,
    /// `/INCLUDE:NAME`, for link.exe and lld-link
    Msvc,
    /// A linker script of `EXTERN` commands
    Script,
    /// Each name with its definitions and uses, for programs
    Json,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let mut modules = Vec::new();
    let mut status = modules::for_each(&arguments.inputs, &arguments.assembly, false, |module| {
        modules.push(module);
        Ok(())
    })?;
    let list = preserve_list(&modules);
    let complete = status == Status::Clean;
    let mut out = output::stdout();
    let mut names =
        |spelling| write_names(&mut out, &list, spelling).map(|it| status = status.max(it));
    match arguments.format {
        Format::List => names(Spelling::Bare)?,
        Format::Gnu | Format::Ld64 => names(Spelling::Undefined)?,
        Format::Msvc => names(Spelling::Include)?,
        Format::Script => names(Spelling::Extern)?,
        Format::Table => write_table(&mut out, &list)?,
        Format::Json => {
            let preserve = list.iter().map(EntryJson::of).collect();
            output::write_json(&mut out, &Json { complete, preserve })?;
        }
    }
    out.flush()?;
    if !complete {
        terminal::warning("not every input was read in full, so the list may lack names");
    }
    Ok(status)
}

fn write_names(
    out: &mut impl Write,
    list: &[Preserved<'_>],
    spelling: Spelling,
) -> io::Result<Status> {
    let mut status = Status::Clean;
    let mut last = None;
    for entry in list {
        let name = entry.name;
        if entry.is_internal() {
            if let Some((module, _)) = entry.definitions.iter().find(|(_, it)| !it.marked_used) {
                let module = &module.name;
                terminal::warning(format!(
                    "`{name}` is static in {module}: no linker option keeps it"
                ));
                terminal::help("mark it `__attribute__((used))`, or link with `asmlens link`");
            }
            if spelling != Spelling::Bare {
                continue;
            }
        }
        if last.replace(name) == Some(name) {
            continue;
        }
        match spelling.line(name) {
            Some(line) => out.write_all(&line)?,
            None => {
                terminal::error(format!("this format cannot spell {name:?}; `--format json` can"));
                status = Status::Failed;
            }
        }
    }
    Ok(status)
}

fn write_table(out: &mut impl Write, list: &[Preserved<'_>]) -> io::Result<()> {
    let mut table = Table::new(["KEEP", "DEFINED IN", "NAMED AT", "ASM"]);
    for entry in list {
        let mut name = terminal::printable(entry.name).into_owned();
        let mut definers = match &entry.definitions[..] {
            [(module, _)] if entry.is_internal() => format!("{} (static)", module.name),
            [(module, _)] => module.name.clone(),
            [(module, _), others @ ..] => format!("{} and {} more", module.name, others.len()),
            [] => String::new(),
        };
        for AsmUse { module, piece, mention, .. } in &entry.uses {
            let place = Place::of(&module.sources, mention.span);
            let place = place.map_or(module.name.clone(), |place| place.to_string());
            table.row([&name, &definers, &place, &module.quote(piece, mention)]);
            name.clear();
            definers.clear();
        }
    }
    table.write(out, "")
}

#[derive(Serialize)]
struct Json<'a> {
    complete: bool,
    preserve: Vec<EntryJson<'a>>,
}

#[derive(Serialize)]
struct EntryJson<'a> {
    name: String,
    internal: bool,
    defined_in: Vec<&'a str>,
    uses: Vec<UseJson<'a>>,
}

#[derive(Serialize)]
struct UseJson<'a> {
    reason: &'static str,
    module: &'a str,
    function: Option<String>,
    #[serde(flatten)]
    place: Option<Place<'a>>,
    text: String,
    confirmed: bool,
}

impl<'a> EntryJson<'a> {
    fn of(entry: &Preserved<'a>) -> Self {
        let describe = |&AsmUse { module, piece, mention, reason, .. }: &AsmUse<'a>| UseJson {
            reason: reason.as_str(),
            module: &module.name,
            function: piece.function.as_deref().map(output::text),
            place: Place::of(&module.sources, mention.span),
            text: module.quote(piece, mention),
            confirmed: !piece.unconfirmed,
        };
        Self {
            name: output::text(entry.name),
            internal: entry.is_internal(),
            defined_in: entry.definitions.iter().map(|(module, _)| &*module.name).collect(),
            uses: entry.uses.iter().map(describe).collect(),
        }
    }
}
