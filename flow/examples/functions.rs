//! Prints each function of an assembly file: its stack use, its callees, and the registers that it
//! reads before it writes them.
//!
//! `cargo run -p asmlens-flow --example functions -- FILE.s [TRIPLE]`

use std::{env, error::Error, fs};

use asmlens_flow::{CodeBuilder, ControlFlowGraph, Functions, Live, Liveness};
use asmlens_targets::{Assembler, Triple, effects};

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: functions FILE.s [TRIPLE]")?;
    let target = env::args().nth(2).map_or_else(Triple::host, |it| it.parse())?;
    let (mut assembler, mut builder) = (Assembler::new(&target), CodeBuilder::new(&target));
    assembler.feed(&path, fs::read(&path)?, &mut builder);
    assembler.finish();
    assembler.check()?;

    let (code, context) = (builder.finish(), assembler.context());
    let machine = effects::machine(&target).ok_or("the CPU's instructions are not known")?;
    let arguments = machine.abi("C").ok_or("the target has no C convention")?.arguments;
    let liveness = Liveness::new(&code, &ControlFlowGraph::new(&code), |_| Live::NONE);
    for function in Functions::analyse(&code, &target, context).iter() {
        let Some(symbol) = function.symbol else { continue };
        println!("{}", context.name(symbol));
        match function.stack_use {
            Some(bytes) => println!("  takes {bytes} bytes of stack"),
            None => println!("  takes a varying amount of stack"),
        }
        for reg in arguments.iter().filter(|&&reg| liveness.after(function.entry).contains(reg)) {
            println!("  reads {}", machine.clobber_name(reg.low(machine.width(reg.bank))));
        }
        function.callees.iter().for_each(|&callee| println!("  calls {}", context.name(callee)));
    }
    Ok(())
}
