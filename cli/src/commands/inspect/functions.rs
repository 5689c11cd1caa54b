//! What `inspect` says of each function in assembly or machine code.

use std::collections::BTreeSet;
use std::io::{self, Write};

use asmlens_disassembler::Listing;
use asmlens_flow::{Code, CodeBuilder, Functions};
use asmlens_targets::effects::{Machine, Reg, TargetMachine};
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
    extensions: BTreeSet<String>,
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
    let machine = TargetMachine::new(target);
    let register = |&reg: &Reg| machine.clobber_name(reg.low(machine.width(reg.bank)));
    let describe = |function: &asmlens_flow::Function| {
        let name = context.name(function.symbol?).as_bytes();
        selection.has(Some(name)).then_some(())?;
        let nodes = function.nodes.iter().map(|&id| &code[id]).filter(|node| node.is_instruction());
        let extensions = nodes.clone().flat_map(|node| {
            let statement = text(context.sources().text(node.span));
            machine.extensions(&node.mnemonic, &statement, &node.effects)
        });
        Some(Function {
            name: text(name),
            global: function.is_global,
            instructions: nodes.count(),
            stack: function.stack_use,
            changes: function.changed.iter().map(register).collect(),
            calls: function.callees.iter().map(|&it| text(context.name(it).as_bytes())).collect(),
            extensions: extensions.collect(),
            unfollowed: function.facts.obstacle.as_ref().map(|(_, why)| why.clone()),
        })
    };
    Functions::analyse(code, target, context).iter().filter_map(describe).collect()
}

pub(super) fn write(out: &mut impl Write, functions: &[Function]) -> io::Result<()> {
    let mut table = Table::new(["NAME", "STACK", "EXTENSIONS", "CALLS", "CHANGES", "NOT FOLLOWED"]);
    for function in functions {
        table.row([
            &function.name,
            &function.stack.map_or("varies".into(), |bytes| bytes.to_string()),
            &Vec::from_iter(function.extensions.iter().cloned()).join(" "),
            &function.calls.join(" "),
            &abridge(&function.changes),
            function.unfollowed.as_deref().unwrap_or_default(),
        ]);
    }
    write_titled(out, "Functions", &table)
}

/// The names, with each run such as `r8 r9 r10` as `r8-r10`.
fn abridge(names: &[String]) -> String {
    let split = |name: &str| {
        let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
        Some((stem.to_owned(), name[stem.len()..].parse::<u8>().ok()?))
    };
    let follows =
        |a: &String, b: &String| split(a).is_some_and(|(stem, n)| split(b) == Some((stem, n + 1)));
    let runs = names.chunk_by(follows).map(|run| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => run.join(" "),
    });
    runs.collect::<Vec<_>>().join(" ")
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
