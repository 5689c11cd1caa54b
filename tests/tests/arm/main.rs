//! AArch64, Arm and Thumb: their syntax, against the real assemblers and disassembler.

mod encodings;
mod errors;
mod forms;
mod mve;
mod symbols;
mod unwind;
mod widths;

use asmlens_targets::effects::{Effects, Machine, Unmatched, machine};
use asmlens_targets::mc::{Context, Instruction, Span, Streamer, Symbol};
use asmlens_targets::{Assembler, Triple};

const AARCH64: &str = "aarch64-linux-gnu";
const ARM: &str = "armv7-linux-gnueabihf";
const THUMB: &str = "thumbv7-linux-gnueabihf";

/// What we make of some assembly.
struct Reading {
    machine: Box<dyn Machine>,
    /// Each instruction's text, size and effects.
    instructions: Vec<(String, Option<u8>, Result<Effects, Unmatched>)>,
    references: Vec<String>,
    /// Each message, after the text that it points at.
    diagnostics: Vec<String>,
}

fn text_at(context: &Context, span: Span) -> String {
    String::from_utf8_lossy(context.sources().text(span)).into_owned()
}

impl Streamer for Reading {
    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        let effects = self.machine.effects(instruction, context);
        self.instructions.push((text_at(context, instruction.span), instruction.size, effects));
    }

    fn reference(&mut self, context: &Context, symbol: Symbol, _: Span) {
        self.references.push(context.name(symbol).to_string());
    }
}

fn read(target: &str, text: &str) -> Reading {
    let target: Triple = target.parse().unwrap();
    let mut reading = Reading {
        machine: machine(&target).unwrap(),
        instructions: Vec::new(),
        references: Vec::new(),
        diagnostics: Vec::new(),
    };
    let mut assembler = Assembler::new(&target);
    assembler.feed("case.s", text, &mut reading);
    assembler.finish();
    let place = |span| text_at(assembler.context(), span);
    let messages = assembler.diagnostics().iter().map(|it| format!("{}: {it}", place(it.span)));
    reading.diagnostics = messages.collect();
    reading
}

/// Fails with the first few of `faults`, if there are any.
#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<_> = faults.into_iter().collect();
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults[..faults.len().min(80)].join("\n")
    );
}
