//! Counts each instruction after macros and repeats, by iterating instead of implementing a trait.
//!
//! `cargo run -p asmlens-targets --example histogram -- FILE.s [TRIPLE]`

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::error::Error;

use asmlens_targets::mc::{Event, Statements};
use asmlens_targets::{Assembler, Triple};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: histogram FILE.s [TRIPLE]")?;
    let triple = arguments.next().map_or_else(Triple::host, |it| it.parse())?;

    let (mut assembler, mut statements) = (Assembler::new(&triple), Statements::default());
    assembler.feed(&path, std::fs::read(&path)?, &mut statements);
    assembler.finish();
    assembler.check()?;

    let mut counts = BTreeMap::<_, usize>::new();
    for event in statements.into_vec().into_iter().flat_map(|statement| statement.events) {
        if let Event::Instruction(instruction) = event {
            *counts.entry(instruction.mnemonic).or_default() += 1;
        }
    }
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|&(_, count)| Reverse(count));
    for (mnemonic, count) in rows {
        println!("{count:8} {mnemonic}");
    }
    Ok(())
}
