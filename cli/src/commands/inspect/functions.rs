//! What `inspect` says of each function in assembly or machine code.

use std::io::{self, Write};

use asmlens_disassembler::Listing;
use asmlens_flow::{Code, CodeBuilder};
use asmlens_lint::{FunctionDescription, abridge};
use asmlens_targets::mc::Context;
use asmlens_targets::{Assembler, Triple};
use serde::Serialize;

use super::{Selection, write_titled};
use crate::output::text;
use crate::table::Table;
use crate::terminal::printable;

#[derive(Serialize)]
pub(super) struct Function {
    name: String,
    global: bool,
    instructions: usize,
    stack: Option<u64>,
    changes: Vec<String>,
    calls: Vec<String>,
    extensions: Vec<String>,
    /// Why some of its paths were not followed, so that the rest may be incomplete.
    unfollowed: Option<String>,
}

/// An object without intermediate code.
#[derive(Serialize)]
pub(super) struct MachineCode {
    name: String,
    kind: &'static str,
    target: String,
    functions: Vec<Function>,
}

pub(super) fn describe(
    code: &Code,
    target: &Triple,
    context: &Context,
    selection: Selection<'_>,
) -> Vec<Function> {
    let all = FunctionDescription::all(code, target, context).into_iter();
    let name = |symbol| context.name(symbol).as_bytes();
    let describe = |it: FunctionDescription| Function {
        name: text(name(it.symbol)),
        global: it.is_global,
        instructions: it.instructions,
        stack: it.stack,
        changes: it.changes,
        calls: it.calls.into_iter().map(name).map(text).collect(),
        extensions: it.extensions,
        unfollowed: it.unfollowed,
    };
    all.filter(|it| selection.has(Some(name(it.symbol)))).map(describe).collect()
}

pub(super) fn write(out: &mut impl Write, functions: &[Function]) -> io::Result<()> {
    let mut table = Table::new(["NAME", "STACK", "EXTENSIONS", "CALLS", "CHANGES", "NOT FOLLOWED"]);
    for function in functions {
        table.row([
            &function.name,
            &function.stack.map_or("varies".into(), |bytes| bytes.to_string()),
            &function.extensions.join(" "),
            &function.calls.join(" "),
            &abridge(&function.changes),
            function.unfollowed.as_deref().unwrap_or_default(),
        ]);
    }
    write_titled(out, "Functions", &table)
}

impl MachineCode {
    pub(super) fn new(name: &str, listing: Listing, selection: Selection<'_>) -> Self {
        let Listing { target, text, .. } = listing;
        let (mut assembler, mut builder) = (Assembler::new(&target), CodeBuilder::new(&target));
        assembler.feed(name, text, &mut builder);
        assembler.finish();
        let functions = describe(&builder.finish(), &target, assembler.context(), selection);
        Self { name: name.into(), kind: "machine-code", target: target.as_str().into(), functions }
    }

    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}: machine code, {}", printable(self.name.as_bytes()), self.target)?;
        write(out, &self.functions)
    }
}
