//! Prints one function of a compiler's output (`cc -S -g`), with the source line above the
//! instructions that came from it, and without directives or unused labels.
//!
//! `cargo run -p asmlens-targets --example function -- NAME FILE.s [TRIPLE]`

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::io::Write;
use std::path::PathBuf;

use asmlens_targets::mc::{Context, FileEntry, Instruction, LineEntry, SectionId};
use asmlens_targets::mc::{Span, Streamer, Symbol};
use asmlens_targets::{Assembler, Triple};

enum Row {
    Label(Symbol, Span),
    Instruction(Span),
    Source { file: u32, line: u32 },
}

/// Gathers the rows from the function's label to the next named label in its section.
#[derive(Default)]
struct Filter {
    name: String,
    /// The function's section, while it lasts.
    section: Option<SectionId>,
    rows: Vec<Row>,
    /// The labels that code or loaded data uses, as opposed to debug info.
    used: HashSet<Symbol>,
    /// The file and line that the next instruction comes from, and those last shown.
    next: Option<(u32, u32)>,
    shown: Option<(u32, u32)>,
    files: HashMap<u32, PathBuf>,
    /// The compiler's, which DWARF 5 gives as the folder of file 0.
    working_folder: PathBuf,
}

impl Streamer for Filter {
    fn label(&mut self, context: &Context, symbol: Symbol, span: Span) {
        let here = Some(context.current_section());
        if context.name(symbol) == self.name.as_str() {
            self.section = here;
            self.used.insert(symbol);
        } else if self.section == here && !context.is_temporary(symbol) {
            self.section = None;
        }
        if self.section == here {
            self.rows.push(Row::Label(symbol, span));
        }
    }

    fn reference(&mut self, context: &Context, symbol: Symbol, _: Span) {
        let section = context.section(context.current_section()).name().to_str_lossy();
        if !section.contains("debug") && !section.contains("DWARF") {
            self.used.insert(symbol);
        }
    }

    /// `.size` and its like use labels too, but no code does.
    fn resolved_reference(&mut self, _: &Context, _: Symbol, _: Span) {}

    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        if self.section == Some(context.current_section()) {
            if let Some((file, line)) = self.next.filter(|_| self.next != self.shown) {
                self.rows.push(Row::Source { file, line });
                self.shown = self.next;
            }
            self.rows.push(Row::Instruction(instruction.span));
        }
    }

    fn file(&mut self, _: &Context, entry: &FileEntry, _: Span) {
        let path = |bytes: &[u8]| PathBuf::from(&*String::from_utf8_lossy(bytes));
        let folder = entry.directory.as_deref().map(path).unwrap_or_default();
        if entry.number == Some(0) {
            self.working_folder.clone_from(&folder);
        }
        let full = self.working_folder.join(folder).join(path(&entry.name));
        self.files.extend(entry.number.map(|number| (number, full)));
    }

    fn line(&mut self, _: &Context, entry: &LineEntry, _: Span) {
        self.next = (entry.line > 0).then_some((entry.file, entry.line));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let mut next = || arguments.next().ok_or("usage: function NAME FILE.s [TRIPLE]");
    let (name, path) = (next()?, next()?);
    let triple = next().map_or_else(|_| Triple::host(), |it| it.parse())?;

    let mut filter = Filter { name, ..Filter::default() };
    let mut assembler = Assembler::new(&triple);
    assembler.feed(&path, std::fs::read(&path)?, &mut filter);
    assembler.finish();
    assembler.check()?;
    if filter.rows.is_empty() {
        return Err(format!("{path} has no label `{}`", filter.name).into());
    }

    let text = |span| String::from_utf8_lossy(assembler.context().sources().text(span));
    let (mut out, mut sources) = (std::io::stdout().lock(), HashMap::new());
    for row in filter.rows {
        match row {
            Row::Label(symbol, span) if filter.used.contains(&symbol) => {
                writeln!(out, "{}:", text(span))?
            }
            Row::Label(..) => {}
            Row::Instruction(span) => writeln!(out, "\t{}", text(span))?,
            Row::Source { file, line } => {
                let Some(path) = filter.files.get(&file) else { continue };
                let source =
                    sources.entry(file).or_insert_with(|| std::fs::read(path).unwrap_or_default());
                let code = source.split(|&byte| byte == b'\n').nth(line as usize - 1);
                let code = String::from_utf8_lossy(code.unwrap_or_default().trim_ascii());
                let name = path.file_name().unwrap_or_default().display();
                writeln!(out, "// {name}:{line}: {code}")?;
            }
        }
    }
    Ok(())
}
