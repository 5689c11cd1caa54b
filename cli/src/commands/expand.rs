//! `asmlens expand`: the assembly after macros, repeats and conditionals.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use asmlens_project::input::Input;
use asmlens_targets::effects::Unmatched;
use asmlens_targets::mc::{Context, Instruction, Printer, Span, Streamer, Symbol};
use asmlens_targets::{Assembler, x86};

use crate::assembly::{AssemblyOptions, Text};
use crate::output::{self, Product};
use crate::status::{Failure, Result, Status};
use crate::{render, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A `.s` or `.S` file, or an x86 object; `-` is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// Add each x86 instruction's bytes, as a comment
    #[arg(long)]
    show_encoding: bool,

    /// Write to this file, unless the input has errors
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    assembly: AssemblyOptions,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { input, show_encoding, output, assembly } = arguments;
    let text = assembly.text(Input::read(&input)?)?;
    if let Some(path) = &output {
        let included = is_included(path, &text.bytes).then_some(path);
        Product::Expansion
            .check_destination(path, &Vec::from_iter([&input].into_iter().chain(included)))?;
    }
    if show_encoding && !text.triple.cpu().assembly.has_encoder {
        let message = format!("`--show-encoding` is for x86, but the target is `{}`", text.triple);
        return Err(Failure::new(message));
    }
    let mut assembler = assembly.assembler(&text.triple, &text.name);
    if show_encoding {
        assembler.set_limits(asmlens_project::limits_for_matching());
    }
    let (name, mut kept) = (text.name.clone(), Vec::new());
    let is_terminal = io::stdout().is_terminal();
    let output = output.filter(|path| path != "-" || !is_terminal);
    match output {
        Some(_) => print(&mut assembler, text, show_encoding, &mut kept)?,
        None if is_terminal => {
            print(&mut assembler, text, show_encoding, terminal::Escaping(output::stdout()))?;
        }
        None => print(&mut assembler, text, show_encoding, output::stdout())?,
    }
    let status = render::assembly::print(assembler.context().sources(), assembler.diagnostics());
    match output {
        _ if assembler.has_errors() => terminal::incomplete(&name),
        Some(path) => output::write_file(&path, &kept)?,
        None => {}
    }
    Ok(status)
}

/// Whether a line marker, an `.include` or an `.incbin` names a file of this name.
fn is_included(path: &Path, text: &[u8]) -> bool {
    let name = path.file_name().unwrap_or_default().display();
    let has = |line: &[u8], part: &str| memchr::memmem::find(line, part.as_bytes()).is_some();
    let spellings = [format!("\"{name}\""), format!("/{name}\"")];
    let mut lines = text.split(|&byte| byte == b'\n');
    lines.any(|line| {
        (line.starts_with(b"# ") || has(line, ".inc")) && spellings.iter().any(|it| has(line, it))
    })
}

fn print(
    assembler: &mut Assembler,
    text: Text,
    show_encoding: bool,
    out: impl Write,
) -> Result<()> {
    let mut listing = Listing { printer: Printer::new(out), show_encoding };
    assembler.feed(&text.name, text.bytes, &mut listing);
    assembler.finish();
    listing.printer.finish()?;
    Ok(())
}

struct Listing<W> {
    printer: Printer<W>,
    show_encoding: bool,
}

impl<W: Write> Streamer for Listing<W> {
    fn label(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.printer.label(context, symbol, span);
    }

    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        if self.show_encoding {
            self.printer.comment(&encoding(instruction, context));
        }
    }

    fn statement(&mut self, context: &Context, text: &[u8], span: Span) {
        self.printer.statement(context, text, span);
    }
}

fn encoding(instruction: &Instruction, context: &Context) -> String {
    match x86::encode(instruction, context) {
        Ok(bytes) if bytes.may_shrink => format!("encoding: {bytes}, or shorter after layout"),
        Ok(bytes) => format!("encoding: {bytes}"),
        Err(Unmatched::Unknown(what)) => format!("no encoding: unknown {what}"),
        Err(Unmatched::Invalid(reason)) => format!("no encoding: {reason}"),
    }
}
