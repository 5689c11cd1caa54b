//! `asmlens effects`: what each instruction of a file's asm reads and writes, beside what is declared.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use asmlens_lint::Description;
use asmlens_project::{Options, Project};

use crate::lint::options::BuildArguments;
use crate::status::{self, Failure, Result, Status};
use crate::table::Table;
use crate::{output, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A C, C++, Rust, bitcode or assembly file; with a line, only the asm there
    #[arg(value_name = "FILE[:LINE]")]
    place: PathBuf,

    /// The target to read it for [default: the input's own, else this machine's]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,

    #[command(flatten)]
    build: BuildArguments,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let (path, line) = split_line(&arguments.place);
    let (paths, targets) = (vec![path.clone()], Vec::from_iter(arguments.target));
    let project = Project::open(Options { paths, targets, ..arguments.build.into_options() })?;
    let (blocks, failures) = project.describe(&path, line)?;
    let status = failures.iter().map(status::report).max().unwrap_or(Status::Clean);
    let mut shown = BTreeSet::new();
    for block in &blocks {
        let mut text = Vec::new();
        write(&mut text, &block.description)?;
        shown.insert((block.statement.position(), &block.target, text));
    }
    if shown.is_empty() && status == Status::Clean {
        let failure = Failure::at(&arguments.place, "no asm was found there");
        return Err(failure.with_help(
            "`asmlens lint --verbose` lists the blocks that cannot be read; machine code has none, \
             but `asmlens expand` prints its listing",
        ));
    }
    let mut out = output::stdout();
    for (index, ((name, line, column), target, text)) in shown.iter().enumerate() {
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
