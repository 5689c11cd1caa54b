//! Assembles a file with GNU as, and compares each instruction's bytes with ours.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use asmlens_targets::effects::Unmatched;
use asmlens_targets::mc::{Context, Instruction, Mode, Span, Streamer};
use asmlens_targets::x86::{Encoding, encode};
use asmlens_targets::{Arch, Assembler, Triple};
use asmlens_tests::Scratch;
use iced_x86::{Decoder, DecoderOptions, OpKind};
use object::{Object, ObjectSection, ObjectSymbol};

/// How our answer for an instruction compares with the assembler's, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    SameBytes,
    /// The bytes differ, and decode to the same instruction.
    SameInstruction,
    BothRefuse,
    OnlyWeAccept,
    Unsupported,
    /// We promised a size that is not the assembler's.
    WrongSize,
    WronglyRefused,
    Different,
}

/// For each form, which is a spelling of a mnemonic with an encoding: its worst case.
#[derive(Default)]
pub(crate) struct Tally(BTreeMap<String, (Verdict, String)>);

/// Prints the input, with labels around the first of each distinct instruction.
#[derive(Default)]
struct Marker {
    text: Vec<u8>,
    pending: Option<(String, Mode, Result<Encoding, Unmatched>)>,
    seen: HashSet<(Vec<u8>, Mode)>,
    cases: Vec<(String, String, Mode, Result<Encoding, Unmatched>)>,
}

impl Streamer for Marker {
    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        let text = context.sources().text(instruction.span);
        if self.seen.insert((text.into(), instruction.mode)) {
            let mnemonic = instruction.mnemonic.to_string();
            self.pending = Some((mnemonic, instruction.mode, encode(instruction, context)));
        }
    }

    fn statement(&mut self, _: &Context, text: &[u8], _: Span) {
        let Some((mnemonic, mode, ours)) = self.pending.take() else {
            return self.text.extend(text.iter().chain(b"\n"));
        };
        let (index, text) = (self.cases.len(), String::from_utf8_lossy(text).into_owned());
        self.text.extend(format!("before.{index}: {text}\nafter.{index}:\n").bytes());
        self.cases.push((text, mnemonic, mode, ours));
    }
}

impl Tally {
    /// Adds the instructions of an ELF file, all of which must parse.
    pub(crate) fn add(&mut self, name: &str, source: Vec<u8>, target: &str) {
        let target: Triple = target.parse().unwrap();
        let (mut assembler, mut marker) = (Assembler::new(&target), Marker::default());
        assembler.feed(name, source, &mut marker);
        for error in assembler.diagnostics().iter().filter(|it| it.is_error()) {
            let place = assembler.context().sources().place(error.span);
            let detail = format!("{place:?}: {error}");
            self.0.insert(format!("unparsed: {error}"), (Verdict::WronglyRefused, detail));
        }

        let scratch = Scratch::default();
        scratch.write("marked.s", &marker.text);
        let width = if target.arch() == Arch::X86 { 32 } else { 64 };
        // `-Z` writes an object even if some lines are refused.
        let log = scratch.shell(&format!("as --{width} -W -Z marked.s -o marked.o")).stderr;
        assert!(scratch.path("marked.o").exists(), "{name}: {log}");
        let lines: Vec<_> = marker.text.split(|&byte| byte == b'\n').collect();
        let refused: HashSet<_> =
            log.lines().filter_map(|error| refused_case(error, &lines)).collect();
        let bytes = scratch.read("marked.o");
        let object = object::File::parse(&*bytes).unwrap();
        let symbols: HashMap<_, _> =
            object.symbols().map(|it| (it.name().unwrap_or(""), it)).collect();
        for (index, (text, mnemonic, mode, ours)) in marker.cases.iter().enumerate() {
            let [before, after] =
                ["before", "after"].map(|side| &symbols[&*format!("{side}.{index}")]);
            let section = object.section_by_index(before.section_index().unwrap()).unwrap();
            let theirs =
                &section.data().unwrap()[before.address() as usize..after.address() as usize];
            let theirs = if refused.contains(&index) { &[] } else { theirs };
            let verdict = judge(ours, theirs, mode.bits);
            let syntax = if mode.intel_syntax { "Intel" } else { "AT&T" };
            let form = format!(
                "{mnemonic}, {syntax}, {}, {:?}",
                mode.bits,
                decode(theirs, mode.bits).code()
            );
            let ours = ours.as_ref().map(Encoding::to_string);
            let case = (verdict, format!("`{text}` in {name}: GNU as {theirs:02x?}, we {ours:?}"));
            let worst = self.0.entry(form).or_insert_with(|| case.clone());
            if verdict > worst.0 {
                *worst = case;
            }
        }
    }

    /// How many forms have a verdict that passes `test`.
    pub(crate) fn count(&self, test: impl Fn(Verdict) -> bool) -> usize {
        self.0.values().filter(|(verdict, _)| test(*verdict)).count()
    }

    /// Panics if any form's verdict is `from` or worse.
    #[track_caller]
    pub(crate) fn assert_none(&self, from: Verdict) {
        assert_eq!(self.count(|verdict| verdict >= from), 0, "\n{}", self.list(from));
    }

    /// A line for each form whose verdict is `from` or worse.
    pub(crate) fn list(&self, from: Verdict) -> String {
        let mut list = String::new();
        for (form, (verdict, detail)) in self.0.iter().filter(|(_, case)| case.0 >= from) {
            writeln!(list, "{verdict:?}: {form}: {detail}").unwrap();
        }
        list
    }
}

/// The number of the instruction that a line of the assembler's log complains of.
fn refused_case(error: &str, lines: &[&[u8]]) -> Option<usize> {
    let number: usize = error.strip_prefix("marked.s:")?.split_once(": Error")?.0.parse().ok()?;
    str::from_utf8(lines[number - 1]).ok()?.strip_prefix("before.")?.split_once(':')?.0.parse().ok()
}

fn judge(ours: &Result<Encoding, Unmatched>, theirs: &[u8], bits: u8) -> Verdict {
    let ours = match (ours, theirs) {
        (Ok(_), []) => return Verdict::OnlyWeAccept,
        (Err(_), []) => return Verdict::BothRefuse,
        (Err(Unmatched::Unknown(_)), _) => return Verdict::Unsupported,
        (Err(Unmatched::Invalid(_)), _) => return Verdict::WronglyRefused,
        (Ok(ours), _) => ours,
    };
    let is_open = |index: usize| ours.unresolved.iter().any(|field| field.contains(&index));
    let is_as_long = ours.bytes.len() == theirs.len();
    if is_as_long
        && (0..theirs.len()).all(|index| is_open(index) || ours.bytes[index] == theirs[index])
    {
        return Verdict::SameBytes;
    }
    let has_values = ours.unresolved.is_empty();
    let [mine, other] =
        [&ours.bytes[..], theirs].map(|bytes| meaning(&decode(bytes, bits), has_values));
    match mine == other && mine.is_some() {
        true if is_as_long || ours.may_shrink => Verdict::SameInstruction,
        true => Verdict::WrongSize,
        false => Verdict::Different,
    }
}

fn decode(bytes: &[u8], bits: u8) -> iced_x86::Instruction {
    Decoder::new(bits.into(), bytes, DecoderOptions::MPX).decode()
}

/// What an instruction is, whichever way it is encoded.
fn meaning(it: &iced_x86::Instruction, has_values: bool) -> Option<String> {
    let value = |value: u64| if has_values { value } else { 0 };
    let operand = |index| match (it.op_kind(index), it.try_immediate(index)) {
        (OpKind::Register, _) => format!("{:?}", it.op_register(index)),
        (OpKind::Memory, _) => format!(
            "{:?}",
            (
                it.memory_segment(),
                it.memory_base(),
                it.memory_index(),
                it.memory_index_scale(),
                it.memory_size(),
                value(it.memory_displacement64())
            )
        ),
        (_, Ok(number)) => format!("{:#x}", value(number)),
        (kind, _) => format!("{kind:?} {:#x}", value(it.near_branch_target())),
    };
    let operands: Vec<_> = (0..it.op_count()).map(operand).collect();
    let prefixes = (it.has_lock_prefix(), it.has_rep_prefix(), it.has_repne_prefix());
    let masking =
        (it.op_mask(), it.zeroing_masking(), it.rounding_control(), it.suppress_all_exceptions());
    let whole = (it.mnemonic(), it.stack_pointer_increment(), operands, prefixes, masking);
    (!it.is_invalid()).then(|| format!("{whole:?}"))
}
