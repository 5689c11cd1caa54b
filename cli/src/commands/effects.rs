//! `asmlens effects`: what each instruction of a file's asm reads and writes, beside what is declared.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use asmlens_inline::block::{Block, Location, Place};
use asmlens_lint::Description;

use crate::input::Kind;
use crate::lint::{Config, Options, Session};
use crate::status::{Failure, Result, Status};
use crate::table::Table;
use crate::{output, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A C, C++, Rust, bitcode or assembly file; with a line, only the asm there
    #[arg(value_name = "FILE[:LINE]")]
    place: PathBuf,

    /// A compile_commands.json, or its folder [default: the nearest, also in a build/]
    #[arg(short = 'p', long = "compile-commands", value_name = "DB")]
    database: Option<PathBuf>,

    /// The target to read it for [default: the input's own, else this machine's]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,

    /// Look for headers and `.include` files in FOLDER
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<String>,

    /// Define a preprocessor macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    macros: Vec<String>,

    /// Flags for the C compiler, such as -m32
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    flags: Vec<String>,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let (path, line) = split_line(&arguments.place);
    let options = Options {
        paths: vec![path.clone()],
        database: arguments.database,
        targets: Vec::from_iter(arguments.target),
        include_folders: arguments.include_folders,
        macros: arguments.macros,
        flags: arguments.flags,
        ..Options::default()
    };
    let config = Config::for_run(&options)?;
    // The blocks of these come from the files that they name.
    let is_derived = path.extension().is_none_or(|end| {
        ["i", "ii", "bc", "o", "a", "rlib"].iter().any(|derived| end == *derived)
    });
    let is_assembly =
        matches!(Kind::from_extension(&path), Some(Kind::Assembly | Kind::AssemblyWithCpp));
    let shown = Mutex::new(BTreeSet::new());
    let observe = |session: &Session<'_>, blocks: &[Block]| {
        let file = session.sources.get(&path);
        let is_own =
            |at: &Location| is_derived || Arc::ptr_eq(&session.sources.get(&at.path), &file);
        let is_wanted = |block: &Block| is_assembly || covers(block, line, is_own);
        for mut description in session.linter.describe(blocks, is_wanted) {
            if let Some(line) = line.filter(|_| is_assembly) {
                description
                    .instructions
                    .retain(|it| it.location.line == line && is_own(&it.location));
                description.problems.clear();
                if description.instructions.is_empty() {
                    continue;
                }
            }
            let block = &blocks[description.block];
            let at = block.origin.locate(&Place::Statement);
            let name = session.sources.get(&at.path).name.clone();
            let mut text = Vec::new();
            write(&mut text, &description).expect("a vector takes every write");
            let target = block.asm.settings.target.as_str().to_owned();
            let entry = (name, at.line, at.column, target, text);
            shown.lock().unwrap_or_else(PoisonError::into_inner).insert(entry);
        }
    };
    let results = Session::new(&options, &config).observed_by(&observe).run()?;
    let status = results.failures.iter().map(Failure::report).max().unwrap_or(Status::Clean);

    let shown = shown.into_inner().unwrap_or_else(PoisonError::into_inner);
    if shown.is_empty() && status == Status::Clean {
        let failure = Failure::at(&arguments.place, "no asm was found there");
        return Err(
            failure.with_help("`asmlens lint --verbose` lists the blocks that cannot be read")
        );
    }
    let mut out = output::stdout();
    for (index, (name, line, column, target, text)) in shown.iter().enumerate() {
        let (gap, name) =
            (if index == 0 { "" } else { "\n" }, terminal::printable(name.as_bytes()));
        writeln!(out, "{gap}{name}:{line}:{column} ({target})")?;
        out.write_all(text)?;
    }
    out.flush()?;
    Ok(status)
}

/// Takes `:LINE` off a path, unless a file has that whole name.
fn split_line(place: &Path) -> (PathBuf, Option<u32>) {
    let parts = place.to_str().and_then(|text| text.rsplit_once(':')).filter(|_| !place.exists());
    let split = parts.and_then(|(path, line)| Some((path.into(), Some(line.parse().ok()?))));
    split.unwrap_or_else(|| (place.into(), None))
}

/// Whether a block stands in the file and on `line`, or comes from a macro that is used there.
fn covers(block: &Block, line: Option<u32>, is_own: impl Fn(&Location) -> bool) -> bool {
    let first = block.origin.locate(&Place::Statement);
    let mut uses = std::iter::successors(Some(&first), |at| at.expanded_at.as_deref());
    let Some(line) = line else { return uses.any(is_own) };
    let end = block.asm.template.text.len();
    let places = (0..block.asm.operands.len()).map(Place::Operand);
    let places = places.chain([Place::Template(end.saturating_sub(1)..end), Place::Clobbers]);
    let mut parts = places.map(|place| block.origin.locate(&place));
    uses.any(|at| at.line == line && is_own(at))
        || first.line < line
            && is_own(&first)
            && parts.any(|at| at.path == first.path && at.line >= line)
}

fn write(out: &mut impl Write, description: &Description) -> io::Result<()> {
    let mut operands = Table::new(["OPERAND", "DECLARED", "AS", "IN", "BYTES"]);
    for operand in &description.operands {
        let size = operand.size.map_or(String::new(), |size| size.to_string());
        operands.row([&operand.name, &operand.declaration, operand.role, &operand.place, &size]);
    }
    operands.write(out, "  ")?;
    let printable = |text: &str| terminal::printable(text.as_bytes()).into_owned();
    if !description.declarations.is_empty() {
        writeln!(out, "  declares {}", printable(&description.declarations.join(", ")))?;
    }
    let mut instructions = Table::new(["LINE", "INSTRUCTION", "READS", "WRITES", "ALSO"]);
    for it in &description.instructions {
        let (reads, writes, remarks) =
            (it.reads.join(", "), it.writes.join(", "), it.remarks.join(", "));
        instructions.row([&it.location.line.to_string(), &it.text, &reads, &writes, &remarks]);
    }
    instructions.write(out, "  ")?;
    description
        .problems
        .iter()
        .try_for_each(|text| writeln!(out, "  not shown: {}", printable(text)))
}
