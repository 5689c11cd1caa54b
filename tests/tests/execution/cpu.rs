//! Builds and runs a program that tries one instruction after another.

use std::fmt::Write;

use asmlens_targets::effects::{
    Address, Bank, Effects, Flags, Flow, Machine, MemoryAccess, Unmatched, machine,
};
use asmlens_targets::mc::{Context, Instruction, Streamer};
use asmlens_targets::{Assembler, Triple};
use asmlens_tests::{Scratch, accepted_by};

use crate::judge::Trial;
use crate::state::{ADDRESS, SIZE, State, is_exact};

/// How many pairs of states each instruction is given.
const ROUNDS: usize = 6;

/// A CPU, and how to move its registers to and from a [`State`].
pub(crate) struct Cpu {
    pub(crate) target: &'static str,
    /// The commands, with their options.
    pub(crate) assembler: &'static str,
    pub(crate) linker: &'static str,
    pub(crate) emulator: &'static str,
    /// Directives that come before any instruction, for the assembler and for us.
    pub(crate) preamble: &'static str,
    /// Assembly that may use the numbers `STATE` (an address) and `SIZE`, and defines these macros:
    ///
    /// - `enter` reads a state from standard input, or exits with 0, and loads every register;
    /// - `leave` stores every register, and writes the state to standard output;
    /// - `again` jumps to `_start`.
    pub(crate) driver: &'static str,
    /// For each bank: where its first register is in the state, the bytes in each, and how many.
    pub(crate) banks: &'static [(Bank, usize, usize, u8)],
    /// For each flag: where its 32-bit word is in the state, and its bits there.
    pub(crate) flags: &'static [(Flags, usize, u32)],
    /// Clears the bits of a random state that the driver cannot load, or that are undefined.
    pub(crate) tidy: fn(&mut [u8]),
}

impl Cpu {
    /// The programs that [`Cpu::check`] runs.
    pub(crate) fn tools(&self) -> [&'static str; 3] {
        [self.assembler, self.linker, self.emulator].map(|line| line.split(' ').next().unwrap())
    }

    /// What we say that the instruction in `line` does.
    pub(crate) fn effects(&self, line: &str) -> Result<Effects, Unmatched> {
        struct Catcher(Box<dyn Machine>, Option<Result<Effects, Unmatched>>);

        impl Streamer for Catcher {
            fn instruction(&mut self, context: &Context, instruction: &Instruction) {
                self.1 = Some(self.0.effects(instruction, context));
            }
        }

        let target: Triple = self.target.parse().unwrap();
        let mut catcher = Catcher(machine(&target).unwrap(), None);
        let mut assembler = Assembler::new(&target);
        assembler.feed("case.s", format!("{}\n{line}\n", self.preamble), &mut catcher);
        let refusal = || Unmatched::Invalid(format!("{:?}", assembler.diagnostics()));
        catcher.1.unwrap_or_else(|| Err(refusal()))
    }

    /// Checks those of `lines` that we know, and that run straight through on any state.
    pub(crate) fn check_runnable(&self, mut lines: Vec<String>) {
        let is_aimed = |access: &MemoryAccess| {
            let Address { base, index, .. } = access.address;
            is_exact(&access.address) && base.map(|it| it.reg) != index.map(|it| it.0.reg)
        };
        // An access that names a register twice is often undefined.
        let repeats = |line: &str| {
            let words: Vec<_> = line
                .split([' ', ',', '[', ']', '{', '}', '!', '-'])
                .filter(|it| !it.is_empty())
                .collect();
            (1..words.len())
                .any(|index| words[..index].iter().any(|it| it[1..] == words[index][1..]))
        };
        let all = lines.len();
        lines.retain(|line| {
            self.effects(line).is_ok_and(|effects| {
                effects.flow == Flow::Next
                    && effects.side_effect.is_none()
                    && effects.memory.iter().all(|access| is_aimed(access) && !repeats(line))
            })
        });
        assert!(lines.len() * 2 > all, "only {} of {all} can be run", lines.len());
        self.check(&accepted_by(self.assembler, self.preamble, lines));
    }

    /// Panics unless our tables know each of these instructions, and agree with the CPU on it.
    pub(crate) fn check(&self, lines: &[String]) {
        let faults = self.faults(lines).unwrap_or_else(|at| panic!("stopped at `{}`", lines[at]));
        let (wrong, all) = (faults.len(), lines.len());
        assert!(
            faults.is_empty(),
            "{wrong} of {all} are wrong:
{}",
            faults.join(
                "
"
            )
        );
    }

    /// What is wrong with our tables for `lines`, or the index of the line at which the program stops.
    pub(crate) fn faults(&self, lines: &[String]) -> Result<Vec<String>, usize> {
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        let mut faults = Vec::new();
        let mut cases = Vec::new();
        for line in lines {
            match self.effects(line) {
                Ok(effects) => cases.push((line.as_str(), effects)),
                Err(reason) => faults.push(format!("{line}: {reason:?}")),
            }
        }
        let mut random = fastrand::Rng::with_seed(1);
        let (mut trials, mut inputs) = (Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            let new = |(_, effects)| Trial::new(self, effects, round, &mut random);
            let fresh: Vec<_> =
                cases.iter().map(|(line, effects)| (line, effects)).map(new).collect();
            // One pass of the program runs each instruction once.
            for pass in 0..2 {
                fresh.iter().for_each(|trial| inputs.extend(trial.before[pass].bytes()));
            }
            trials.push(fresh);
        }
        let outputs = self.run(&cases.iter().map(|case| case.0).collect::<Vec<_>>(), &inputs)?;
        let states: Vec<_> = outputs.chunks(SIZE).collect();
        for (index, (line, _)) in cases.iter().enumerate() {
            let fault = (0..ROUNDS).find_map(|round| {
                let after =
                    |pass| State::new(self, states[(round * 2 + pass) * cases.len() + index]);
                trials[round][index].judge([after(0), after(1)]).err()
            });
            faults.extend(fault.map(|fault| format!("{line}: {fault}")));
        }
        Ok(faults)
    }

    fn run(&self, lines: &[&str], inputs: &[u8]) -> Result<Vec<u8>, usize> {
        let Self { assembler, linker, emulator, preamble, driver, .. } = self;
        let mut program = format!(
            "STATE = {ADDRESS}\nSIZE = {SIZE}\n.section .state, \"aw\", %nobits\n.skip SIZE\n\
             .text\n{preamble}\n{driver}\n.globl _start\n.type _start, %function\n_start:\n"
        );
        for line in lines {
            writeln!(program, "enter\n{line}\nleave").unwrap();
        }
        let scratch = Scratch::default();
        scratch.write("cases.s", program + "again\n");
        scratch.write("before", inputs);
        let link = format!("{linker} --section-start=.state={ADDRESS:#x} cases.o -o cases");
        scratch.shell(&format!("{assembler} cases.s -o cases.o && {link}")).success();
        scratch.shell(&format!("ulimit -c 0; {emulator} cases < before > after"));
        let outputs = scratch.read("after");
        if outputs.len() == inputs.len() {
            Ok(outputs)
        } else {
            Err(outputs.len() / SIZE % lines.len())
        }
    }
}
