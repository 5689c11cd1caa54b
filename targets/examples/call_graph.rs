//! Prints who calls whom, in Graphviz's DOT.
//!
//! `cargo run -p asmlens-targets --example call_graph -- FILE.s [TRIPLE] | dot -Tsvg`

use std::collections::BTreeSet;
use std::error::Error;

use asmlens_targets::mc::{Context, Instruction, OperandKind, Span, Streamer, Symbol};
use asmlens_targets::{Assembler, Triple};

/// Calls and tail calls, on every target.
const CALLS: [&str; 9] = ["call", "callq", "calll", "jmp", "b", "bl", "blx", "jal", "tail"];

#[derive(Default)]
struct CallGraph {
    function: Option<Symbol>,
    edges: BTreeSet<(Symbol, Symbol)>,
}

impl Streamer for CallGraph {
    fn label(&mut self, context: &Context, symbol: Symbol, _: Span) {
        if !context.is_temporary(symbol) {
            self.function = Some(symbol);
        }
    }

    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        if CALLS.contains(&instruction.mnemonic.as_str())
            && let Some(OperandKind::Address(target)) =
                instruction.operands.last().map(|it| &it.kind)
            && let Some(callee) = target.as_symbol().filter(|&it| !context.is_temporary(it))
        {
            self.edges.extend(self.function.map(|caller| (caller, callee)));
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: call_graph FILE.s [TRIPLE]")?;
    let triple = arguments.next().map_or_else(Triple::host, |it| it.parse())?;

    let (mut assembler, mut graph) = (Assembler::new(&triple), CallGraph::default());
    assembler.feed(&path, std::fs::read(&path)?, &mut graph);
    assembler.finish();
    assembler.check()?;

    let name = |symbol| assembler.context().name(symbol);
    println!("digraph calls {{");
    for (caller, callee) in graph.edges {
        println!("  {:?} -> {:?};", name(caller), name(callee));
    }
    println!("}}");
    Ok(())
}
