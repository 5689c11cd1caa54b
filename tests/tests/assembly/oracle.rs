//! Compares what asmlens reads with what an assembler makes of the same text.

use std::collections::BTreeSet;

use asmlens_targets::Assembler;
use asmlens_targets::mc::{Context, Data, Expr, Flavor, Printer, Recorder, Span, Streamer};
use asmlens_tests::Scratch;
use object::{Object, ObjectSection};

/// An assembler for one target.
#[derive(Clone, Copy)]
pub(crate) struct Oracle {
    pub(crate) triple: &'static str,
    pub(crate) flavor: Flavor,
}

pub(crate) const GNU: Oracle = Oracle { triple: "x86_64-linux-gnu", flavor: Flavor::Gnu };

pub(crate) const fn llvm(triple: &'static str) -> Oracle {
    Oracle { triple, flavor: Flavor::Llvm }
}

/// What asmlens makes of a text.
pub(crate) struct Reading {
    pub(crate) errors: Vec<String>,
    pub(crate) symbols: BTreeSet<String>,
    pub(crate) expanded: Vec<u8>,
    data: Option<Vec<u8>>,
}

impl Oracle {
    pub(crate) fn tools(self) -> [&'static str; 2] {
        [
            if self.flavor == Flavor::Gnu { "x86_64-linux-gnu-as" } else { "llvm-mc-22" },
            "llvm-nm-22",
        ]
    }

    pub(crate) fn read(self, text: &[u8]) -> Reading {
        let mut assembler = Assembler::new(&self.triple.parse().unwrap());
        assembler.set_flavor(self.flavor);
        let mut out =
            (Recorder::default(), (Printer::new(Vec::new()), DataSection(Some(Vec::new()))));
        assembler.feed("case.s", text, &mut out);
        assembler.finish();
        let (recorder, (printer, DataSection(data))) = out;
        let rows = recorder.symbols(assembler.context()).filter_map(|row| {
            Some(format!("{} {}", row.letter?, String::from_utf8_lossy(&row.name)))
        });
        let errors = assembler.diagnostics().iter().filter(|it| it.is_error());
        Reading {
            errors: errors.map(ToString::to_string).collect(),
            symbols: rows.collect(),
            expanded: printer.finish().unwrap(),
            data,
        }
    }

    /// The object, or the assembler's complaint.
    fn assemble(self, scratch: &Scratch, text: &[u8]) -> Result<Vec<u8>, String> {
        scratch.write("case.s", text);
        let [tool, _] = self.tools();
        let flags = format!("-filetype=obj -triple={}", self.triple);
        let flags = if self.flavor == Flavor::Gnu { "" } else { &flags };
        let outcome = scratch.shell(&format!("{tool} {flags} case.s -o case.o"));
        if outcome.status == 0 { Ok(scratch.read("case.o")) } else { Err(outcome.stderr) }
    }

    fn symbols(self, scratch: &Scratch) -> BTreeSet<String> {
        // The assembler adds these itself.
        let is_own = |name: &str| {
            name == "_GLOBAL_OFFSET_TABLE_"
                || self.triple.contains("windows") && name.starts_with(['.', '@'])
                || self.triple.contains("apple") && name.starts_with('L')
        };
        let table = scratch.shell("llvm-nm-22 case.o").success();
        let rows = table.lines().map(|row| match row.strip_prefix(' ') {
            Some(undefined) => undefined.trim_start().to_owned(),
            None => row.split_once(' ').unwrap().1.to_owned(),
        });
        rows.filter(|row| !is_own(&row[2..])).collect()
    }

    /// Checks symbols, data and expanded text. Gives whether the assembler takes the text.
    pub(crate) fn compare(self, text: &[u8]) -> Result<bool, String> {
        let (scratch, ours) = (Scratch::default(), self.read(text));
        let object = match (self.assemble(&scratch, text), ours.errors.first()) {
            (Ok(object), None) => object,
            (Err(_), Some(_)) => return Ok(false),
            (Ok(_), Some(error)) => return Err(format!("only asmlens refuses it: {error}")),
            (Err(error), None) => return Err(format!("only the assembler refuses it: {error}")),
        };
        let theirs = self.symbols(&scratch);
        if ours.symbols != theirs {
            let (extra, missing) = (&ours.symbols - &theirs, &theirs - &ours.symbols);
            return Err(format!("extra symbols {extra:?}, missing {missing:?}"));
        }
        let file = object::File::parse(&*object).unwrap();
        let data = file.section_by_name(".data").map(|section| section.data().unwrap());
        if let (Some(ours), Some(theirs)) = (&ours.data, data)
            && ours != theirs
        {
            return Err(format!(
                "data differs:\n{}\n{}",
                ours.escape_ascii(),
                theirs.escape_ascii()
            ));
        }
        let expanded = String::from_utf8_lossy(&ours.expanded);
        if self.assemble(&scratch, &ours.expanded)? != object {
            return Err(format!("the expanded text gives another object:\n{expanded}"));
        }
        if self.read(&ours.expanded).expanded != ours.expanded {
            return Err(format!("expanding again changes this:\n{expanded}"));
        }
        Ok(true)
    }
}

/// The bytes of `.data`, until one comes that only layout or the linker can give.
struct DataSection(Option<Vec<u8>>);

impl Streamer for DataSection {
    fn data(&mut self, context: &Context, data: &Data<'_>, _: Span) {
        let name = context.section(context.current_section()).name();
        if name == ".data" || name == "__DATA,__data" {
            self.0 = self.0.take().and_then(|bytes| append(bytes, data, context));
        }
    }
}

fn append(mut bytes: Vec<u8>, data: &Data<'_>, context: &Context) -> Option<Vec<u8>> {
    let number = |expr: &Expr| context.evaluate(expr).ok()?.as_constant();
    let cut = |value: i64, size: u8| i128::from(value).to_le_bytes()[..size.into()].to_vec();
    match data {
        Data::Bytes(more) => bytes.extend_from_slice(more),
        Data::Integer { size, value } => bytes.extend(cut(number(value)?, *size)),
        Data::Fill { count, size, value } => {
            bytes.extend(cut(number(value)?, *size).repeat(number(count)? as usize));
        }
        Data::Align { alignment, fill, limit } => {
            let end = bytes.len().next_multiple_of(*alignment as usize);
            if limit.is_none_or(|limit| end - bytes.len() <= limit as usize) {
                bytes.resize(end, fill.unwrap_or(0) as u8);
            }
        }
        _ => return None,
    }
    Some(bytes)
}
