//! Prints an object's code as assembly, and leads from a line of that back to the object.

mod instruction;
mod names;

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use asmlens_targets::Triple;
use object::BinaryFormat;

use self::instruction::Formatter;
use self::names::Names;
use crate::explore::{Program, is_padding};
use crate::image::{Image, Role, Section, Symbol, number};
use crate::lines::{Lines, SourceLine};
use crate::unwind::{Style, Unwind};

/// The assembly of one object.
#[derive(Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The CPU and the format. An ELF object does not name its system, and counts as Linux's.
    pub target: Triple,
    /// One statement to a line. `.reloc ., BFD_RELOC_NONE, label` before an indirect jump or call
    /// names one of its destinations.
    pub text: String,
    /// Whether some unwind tables are in a form that is not read, and so have no directives.
    pub omits_unwind_info: bool,
    /// For each line, its address if it is in code, and its offset in the text.
    rows: Vec<(Option<u64>, usize)>,
    /// The name of the function or section that starts at each address.
    landmarks: BTreeMap<u64, String>,
    lines: Lines,
}

/// What a line of a [`Listing`] stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place<'a> {
    /// The function, or else the section, that it is in.
    pub symbol: &'a str,
    /// Bytes from the start of that.
    pub offset: u64,
    /// The line itself.
    pub statement: &'a str,
    /// Its source, if the object has a line table.
    pub source: Option<&'a SourceLine>,
}

impl Listing {
    /// The place of a line, counted from 1; `None` outside code.
    pub fn place(&self, line: usize) -> Option<Place<'_>> {
        let &(address, start) = self.rows.get(line.checked_sub(1)?)?;
        let (address, statement) = (address?, self.text[start..].lines().next()?);
        let (from, symbol) = self.landmarks.range(..=address).next_back()?;
        let source = self.lines.range(..=address).next_back().and_then(|(_, it)| it.as_ref());
        Some(Place { symbol, offset: address - from, statement, source })
    }
}

/// The order of the lines that stand at one address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    /// It ends what comes before.
    End,
    Label,
    Unwind,
    Contents,
}

struct Printer<'a> {
    image: &'a Image,
    program: &'a Program,
    names: Names<'a>,
    /// The statements in any order, each with its address.
    statements: Vec<(u64, Order, String)>,
}

pub(crate) fn print(image: &Image, program: &Program, unwind: &Unwind, lines: Lines) -> Listing {
    let mut printer =
        Printer { image, program, names: Names::new(image, program), statements: Vec::new() };
    printer.add_instructions();
    printer.add_pointers();
    printer.add_frames(unwind);
    printer.add_labels();
    printer.add_data_in_code();
    printer.statements.sort_by_key(|&(address, order, _)| (address, order));

    let mut listing = Listing {
        target: image.target.clone(),
        text: String::new(),
        omits_unwind_info: unwind.is_partial,
        rows: Vec::new(),
        landmarks: printer.landmarks(),
        lines,
    };
    let mut add = |address, statement: &dyn Display| {
        listing.rows.push((address, listing.text.len()));
        _ = writeln!(listing.text, "{statement}");
    };
    // A finding about the whole file points at the first line.
    add(None, &if image.is_compiled { ".ident \"a compiler\"" } else { "" });
    let mut statements = printer.statements.iter().peekable();
    for (index, section) in image.sections.iter().enumerate().filter(|it| it.1.role != Role::Debug)
    {
        printer.heading(index, section).iter().for_each(|line| add(None, line));
        let next = image.sections.get(index + 1).map_or(u64::MAX, |it| it.addresses.start);
        while let Some((address, _, text)) =
            statements.next_if(|it| (it.0, it.1) < (next, Order::Label))
        {
            add((section.role == Role::Code).then_some(*address), text);
        }
    }
    listing
}

impl Printer<'_> {
    fn add(&mut self, address: u64, order: Order, text: impl Into<String>) {
        self.statements.push((address, order, text.into()));
    }

    /// The directive that starts a section, and all of a note.
    fn heading(&self, index: usize, section: &Section) -> Vec<String> {
        let is_code = section.role == Role::Code;
        let directive = match (self.image.format, &*section.name) {
            (_, ".note.GNU-stack") => ".section .note.GNU-stack, \"\", @progbits".into(),
            (_, ".note.gnu.property") => {
                let word = |it: &[u8]| match it {
                    b"GNU\0" => Some(".asciz \"GNU\"".into()),
                    _ => number(it, 4, false).map(|it| format!(".long {it:#x}")),
                };
                let words = section.bytes.chunks(4).filter_map(word);
                return [".section .note.gnu.property, \"a\", @note".into()]
                    .into_iter()
                    .chain(words)
                    .collect();
            }
            (BinaryFormat::MachO, _) if is_code => {
                format!(".section __TEXT, __text{index}, regular, pure_instructions")
            }
            (BinaryFormat::MachO, _) => ".const".into(),
            (BinaryFormat::Coff, _) if is_code => format!(".section .text${index}, \"xr\""),
            (BinaryFormat::Coff, _) => ".section .rdata, \"dr\"".into(),
            _ if is_code => format!(".section .text.{index}, \"ax\", @progbits"),
            _ => ".section .rodata".into(),
        };
        vec![directive]
    }

    fn add_instructions(&mut self) {
        let mut formatter = Formatter::new();
        for (&address, decoded) in &self.program.instructions {
            for &target in self.program.destinations.get(&address).into_iter().flatten() {
                let text = format!(".reloc ., BFD_RELOC_NONE, {}", self.names.of_address(target));
                self.add(address, Order::Contents, text);
            }
            let text = match is_padding(&decoded.instruction, self.image.bits) {
                true => format!(".nops {}", decoded.instruction.len()),
                false => formatter.format(self.image, decoded, &mut self.names),
            };
            self.add(address, Order::Contents, text);
        }
    }

    /// The addresses of functions that data holds.
    fn add_pointers(&mut self) {
        for (&field, relocation) in &self.image.relocations {
            let directive = if relocation.kind.size == 8 { ".quad" } else { ".long" };
            let is_pointer = !relocation.kind.is_relative && relocation.kind.modifier.is_empty();
            let is_function = self.image.symbols_at(relocation.target).any(|it| it.is_function);
            if is_pointer && is_function && !self.image.is_code(field) {
                let text = format!("{directive} {}", self.names.of_address(relocation.target));
                self.add(field, Order::Contents, text);
            }
        }
    }

    fn add_frames(&mut self, unwind: &Unwind) {
        for (&start, frame) in &unwind.frames {
            let (first, last) = match frame.style {
                Style::Dwarf => (".cfi_startproc".into(), ".cfi_endproc"),
                Style::Windows => {
                    (format!(".seh_proc {}", self.names.of_address(start)), ".seh_endproc")
                }
            };
            self.add(start, Order::Unwind, first);
            for (address, text) in &frame.directives {
                match *address < frame.end {
                    true => self.add(*address, Order::Unwind, text),
                    false => self.add(frame.end, Order::End, text),
                }
            }
            self.add(frame.end, Order::End, last);
        }
    }

    fn add_labels(&mut self) {
        for (address, name, symbol) in self.names.labels() {
            if let Some(symbol) = symbol {
                self.describe(&name, symbol);
            }
            self.add(address, Order::Label, format!("{name}:"));
        }
    }

    /// The binding, type and size of a symbol.
    fn describe(&mut self, name: &str, symbol: &Symbol) {
        let (is_elf, address) = (self.image.format == BinaryFormat::Elf, symbol.address);
        let class = if symbol.is_global { 2 } else { 3 };
        let directives = [
            (symbol.is_global && !(symbol.is_weak && is_elf), format!(".globl {name}")),
            (symbol.is_weak && is_elf, format!(".weak {name}")),
            (symbol.is_hidden, format!(".hidden {name}")),
            (symbol.is_function && is_elf, format!(".type {name}, @function")),
            (symbol.is_function && !is_elf, format!(".def {name}; .scl {class}; .type 32; .endef")),
            (symbol.is_object, format!(".type {name}, @object")),
        ];
        for (_, text) in directives.into_iter().filter(|it| it.0) {
            self.add(address, Order::Label, text);
        }
        let fits = symbol.size <= self.image.bytes_from(address).len() as u64;
        if symbol.is_function && symbol.size > 0 && fits {
            self.add(address + symbol.size, Order::End, format!(".size {name}, . - {name}"));
        }
    }

    /// Marks the bytes that are no instruction, wherever control or a label leads to them.
    fn add_data_in_code(&mut self) {
        let labels = self.statements.iter().filter(|it| it.1 == Order::Label).map(|it| it.0);
        let reached = self.program.undecodable.iter().copied();
        let is_data = |&it: &u64| self.image.is_code(it) && self.program.covering(it).is_none();
        let mut starts: Vec<_> = labels.chain(reached).filter(is_data).collect();
        starts.sort_unstable();
        starts.dedup();
        for address in starts {
            let bytes = self.image.bytes_from(address);
            let text = if self.program.undecodable.contains(&address) {
                let bytes: Vec<_> = bytes.iter().take(15).map(|it| format!("{it:#04x}")).collect();
                // Without the no-op, a function that starts so would pass for data.
                format!("nop; .byte {}; .uleb128 0", bytes.join(", "))
            } else {
                // Unlike `.byte`, it cannot be taken for an instruction.
                ".uleb128 0".into()
            };
            self.add(address, Order::Contents, text);
        }
    }

    fn landmarks(&self) -> BTreeMap<u64, String> {
        let sections = self.image.sections.iter().filter(|it| it.role == Role::Code);
        let mut landmarks: BTreeMap<_, _> =
            sections.map(|it| (it.addresses.start, it.name.clone())).collect();
        let symbols = self
            .image
            .symbols
            .iter()
            .filter(|it| it.is_defined && (it.is_global || it.is_function));
        landmarks.extend(symbols.map(|it| (it.address, it.name.clone())));
        landmarks
    }
}
