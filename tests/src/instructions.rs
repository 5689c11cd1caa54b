//! Long lists of instructions to try.

use std::collections::{BTreeMap, BTreeSet};

use crate::Scratch;

/// The lines of `list`, where `#` starts a line of comment, and `<a|b>` stands for both.
pub fn alternatives(list: &str) -> Vec<String> {
    let lines = list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.flat_map(expand).collect()
}

fn expand(line: &str) -> Vec<String> {
    let Some((head, rest)) = line.split_once('<') else { return vec![line.into()] };
    let (choices, tail) = rest.split_once('>').expect("a closing `>`");
    choices.split('|').flat_map(|choice| expand(&format!("{head}{choice}{tail}"))).collect()
}

/// One of Arm's three encodings.
#[derive(Clone, Copy, Debug)]
pub enum InstructionSet {
    /// AArch64.
    A64,
    /// 32-bit Arm.
    A32,
    /// The wide instructions of Thumb.
    T32,
}

impl InstructionSet {
    /// What `llvm-mc-22`, given `options`, prints for `count` seeded words: a line of each form.
    pub fn random_instructions(self, options: &str, count: usize) -> Vec<String> {
        let mut random = fastrand::Rng::with_seed(1);
        let words =
            (0..count).map(|_| format!("{:?}\n", self.random_word(&mut random).to_le_bytes()));
        let scratch = Scratch::default();
        scratch.write("words", words.collect::<String>());
        let listing =
            scratch.shell(&format!("llvm-mc-22 --disassemble {options} words 2> warnings"));
        let lines = listing
            .stdout
            .lines()
            .filter_map(|line| line.split(['@', ';']).next()?.split("//").next());
        let lines = lines.map(|line| line.trim().replace('\t', " "));
        let by_form = lines
            // A list that runs off the end of the registers is printed with whatever names come next.
            .filter(|line| line.starts_with(char::is_alphabetic) && !line.contains(", fpinst2"))
            .map(|line| (form(&line), line));
        let lines = by_form.collect::<BTreeMap<_, _>>().into_values().collect();
        // Some encodings have no meaning, and are printed as text that does not assemble.
        accepted_by(&format!("llvm-mc-22 -filetype=null {options}"), "", lines)
    }

    fn random_word(self, random: &mut fastrand::Rng) -> u32 {
        // Rare instructions have fields of all ones or all zeros.
        let fields = [0, 0, 0, 0, 0, 0x1f, 0x3e0, 0xf00, 0x7c00, 0xf000, 0x1f_0000, 0x1f_0f00];
        let [ones, zeros] = [(); 2].map(|()| fields[random.usize(..fields.len())]);
        let word = (random.u32(..) | ones) & !zeros;
        match self {
            Self::A64 if random.u8(..20) == 0 => word & 0x3f_ffff | 0xd500_0000,
            Self::A64 => word,
            Self::A32 if random.u8(..4) == 0 => word,
            Self::A32 => word | 0xe000_0000,
            Self::T32 => (word | 0xe800_0000 ^ (random.u32(..2) * 0x1800_0000)).rotate_left(16),
        }
    }
}

/// The mnemonic, and the operands without their numbers.
fn form(line: &str) -> (String, String) {
    let (mnemonic, operands) = line.split_once(' ').unwrap_or((line, ""));
    let pieces = operands.split_inclusive([' ', '.', '[', '{']).map(|piece| match piece {
        _ if piece.starts_with('#') => piece.replace(char::is_alphanumeric, ""),
        _ if piece.starts_with(char::is_alphabetic) => piece.replace(char::is_numeric, ""),
        _ => piece.into(),
    });
    let mut pieces: Vec<_> = pieces.collect();
    pieces.dedup_by(|next, last| next == last && line.contains('{'));
    (mnemonic.into(), pieces.concat())
}

/// Those of `lines` that the command `assembler` takes, after the line `preamble`.
pub fn accepted_by(assembler: &str, preamble: &str, mut lines: Vec<String>) -> Vec<String> {
    let scratch = Scratch::default();
    scratch.write("forms", format!("{preamble}\n{}\n", lines.join("\n")));
    let errors = scratch.shell(&format!("{assembler} forms -o forms.o")).stderr;
    let numbers = errors.lines().filter_map(|line| line.strip_prefix("forms:")?.split(':').next());
    let refused: BTreeSet<usize> = numbers.filter_map(|number| number.parse().ok()).collect();
    // A fatal error ends the reading.
    let end = refused.last().filter(|_| errors.contains("Fatal error"));
    let unread = end.map(|line| accepted_by(assembler, preamble, lines.split_off(line - 1)));
    let taken = (2..).zip(lines).filter(|(number, _)| !refused.contains(number));
    taken.map(|it| it.1).chain(unread.into_iter().flatten()).collect()
}
