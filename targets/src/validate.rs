//! Predicts what GNU as and LLVM will refuse, whether or not an instruction's effects are known.
//!
//! Each CPU has a table of what the real assemblers accept, and a few rules of its own for
//! what a table cannot say. A complaint is made only where the assemblers were seen to refuse.

mod form;
mod isa;
mod signature;
mod table;

use asmlens_asmparser::Limits;
use asmlens_mc::{Context, Flavor, Instruction, Mode, ObjectFormat, Span, Streamer, Word};
use rustc_hash::FxHashMap;

use self::form::Verdict;
pub(crate) use self::isa::Change;
use self::isa::Isa;
pub(crate) use self::signature::{Numbered, Signature};
pub(crate) use self::table::Table;
use crate::Triple;
use crate::cpu::AssemblerOptions;

/// How one CPU's statements are validated.
#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) table: Table,
    /// Checks one instruction.
    pub(crate) instruction: fn(&mut Validator, &Instruction, &Context) -> Result<(), Refusal>,
    /// What a directive, given by its name and its operands, does to the instruction set.
    pub(crate) directive: for<'a> fn(&str, &'a str) -> Option<Change<'a>>,
    /// The table's keys for the base and the extensions in a name such as `armv8-a+crc`.
    pub(crate) isa_keys: fn(&str) -> Option<Vec<String>>,
    /// How a message words a token of a signature.
    pub(crate) describe: fn(&str) -> String,
    /// Whether GCC starts inline asm in this mode in Arm's old, divided syntax.
    pub(crate) starts_divided: fn(&Validator, Mode) -> bool,
}

impl Rules {
    /// Rules that know only the mnemonics in `table`. The CPU's effects check the operands.
    pub(crate) const fn of_names(table: &'static str) -> Self {
        Self {
            table: Table(table),
            instruction: |validator, it, _| match it.mnemonic.as_str() {
                ".insn" => Ok(()),
                name => validator.mnemonic(name),
            },
            directive: |_, _| None,
            isa_keys: |_| None,
            describe: str::to_owned,
            starts_divided: |_, _| false,
        }
    }
}

/// A statement that at least one assembler refuses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// Why, as a clause.
    pub message: String,
    /// The assembler that takes it nevertheless.
    pub accepted_by: Option<Flavor>,
    /// Whether a name is at fault, whatever the operands are.
    pub is_about_name: bool,
}

impl Refusal {
    pub(crate) fn by_both(message: impl Into<String>) -> Self {
        Self { message: message.into(), accepted_by: None, is_about_name: false }
    }

    /// `what` is a noun phrase.
    pub(crate) fn unless(assembler: Flavor, what: &str) -> Self {
        let other = if assembler == Flavor::Gnu { "LLVM's assembler" } else { "GNU as" };
        Self {
            message: format!("{other} does not accept {what}"),
            accepted_by: Some(assembler),
            is_about_name: false,
        }
    }
}

/// How a mnemonic gives the size of a memory operand.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sizing {
    Suffix,
    /// All its forms have the same.
    Fixed,
    /// It leaves that to the operands.
    Open,
}

/// A [`Streamer`] that collects the statements which an assembler will refuse.
#[derive(Debug)]
pub struct Validator {
    rules: &'static Rules,
    pub(crate) options: AssemblerOptions,
    /// What the CPU has, if the build or the text says.
    isa: Option<Isa>,
    /// What each `.option push` saved.
    saved: Vec<Option<Isa>>,
    /// The conditions that an `it` or a `vpt` has given to those after it, the last first.
    pub(crate) conditions: Vec<u8>,
    /// A prefix that stood alone, and awaits its instruction.
    pub(crate) prefix: Option<Span>,
    /// Whether the text has changed the instruction set.
    selects_isa: bool,
    verdicts: FxHashMap<String, Verdict>,
    /// On x86, the mnemonics that both assemblers know, each with how it gives the operand size.
    pub(crate) sizings: FxHashMap<Word, Sizing>,
    refusals: Vec<(Span, Refusal)>,
    /// How many of them no assembler takes, and how many each does.
    counts: [usize; 3],
}

/// The most refusals of each kind that are kept: enough to show that the limit on errors is passed.
const MAX_REFUSALS: usize = Limits::ERRORS + 1;

/// The most refusals that get a suggestion, which takes a search of the whole table.
const MAX_SUGGESTIONS: usize = 50;

impl Validator {
    /// A validator at the start of a file.
    pub fn new(target: &Triple, options: &AssemblerOptions) -> Self {
        let rules = &target.cpu().validation;
        let mut each = options.isa.iter().map(|name| Isa::named(name, rules));
        let first = each.next().flatten();
        Self {
            rules,
            options: options.clone(),
            isa: each.fold(first, |all, next| Some(all?.union(next?))),
            saved: Vec::new(),
            conditions: Vec::new(),
            prefix: None,
            selects_isa: false,
            verdicts: FxHashMap::default(),
            sizings: FxHashMap::default(),
            refusals: Vec::new(),
            counts: [0; 3],
        }
    }

    /// Whether GCC starts inline asm in `mode` in Arm's old, divided syntax.
    pub fn starts_divided(&self, mode: Mode) -> bool {
        !self.options.unified_syntax && (self.rules.starts_divided)(self, mode)
    }

    /// Whether the text so far has a directive such as `.arch`, which GNU as keeps in force.
    pub fn selects_isa(&self) -> bool {
        self.selects_isa
    }

    /// Lets the CPU have any instruction, until a directive says otherwise.
    pub fn forget_isa(&mut self) {
        self.isa = None;
    }

    /// The prefix with which the text so far ends, if it does.
    pub fn dangling_prefix(&self) -> Option<Span> {
        self.prefix
    }

    /// Hands over the refusals so far.
    pub fn take_refusals(&mut self) -> Vec<(Span, Refusal)> {
        self.counts = [0; 3];
        std::mem::take(&mut self.refusals)
    }

    fn refuse(&mut self, span: Span, refusal: Refusal) {
        // Each kind has its own limit, so that unportable lines do not hide an invalid one.
        let count = &mut self.counts[refusal.accepted_by.map_or(0, |it| 1 + it as usize)];
        if *count < MAX_REFUSALS {
            *count += 1;
            self.refusals.push((span, refusal));
        }
    }

    pub(crate) fn table(&self) -> Table {
        self.rules.table
    }

    /// Checks that an assembler knows `name` as a mnemonic.
    pub(crate) fn mnemonic(&self, name: &str) -> Result<(), Refusal> {
        self.name("", name, "an instruction")
    }

    /// Checks that an assembler knows `name` as `what`. Its row in the table starts with `prefix`.
    pub(crate) fn name(&self, prefix: &str, name: &str, what: &str) -> Result<(), Refusal> {
        match self.table().get(prefix, name) {
            Some("g") => Err(Refusal::unless(Flavor::Gnu, &format!("`{name}` as {what}"))),
            Some(_) => Ok(()),
            None => {
                let is_wanted = self.refusals.len() < MAX_SUGGESTIONS;
                let nearest = is_wanted.then(|| self.table().nearest(prefix, name)).flatten();
                let suggestion = nearest.map(|it| format!("; did you mean `{it}`?"));
                let message = format!("`{name}` is not {what}{}", suggestion.unwrap_or_default());
                Err(Refusal { message, accepted_by: None, is_about_name: true })
            }
        }
    }
}

impl Streamer for Validator {
    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        if let Err(refusal) = (self.rules.instruction)(self, instruction, context) {
            self.refuse(instruction.span, refusal);
        }
    }

    fn data(&mut self, _: &Context, data: &asmlens_mc::Data<'_>, _: Span) {
        // An instruction written as a number follows a prefix, or takes its place in an `it` block.
        self.prefix = None;
        match data {
            asmlens_mc::Data::Instruction { .. } => _ = self.conditions.pop(),
            _ => self.conditions.clear(),
        }
    }

    fn statement(&mut self, context: &Context, text: &[u8], span: Span) {
        let Some(Ok(text)) = text.starts_with(b".").then(|| str::from_utf8(text)) else { return };
        let (name, operands) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        if let Some(change) = (self.rules.directive)(name, operands.trim()) {
            self.selects_isa |= !matches!(change, Change::Push | Change::Pop);
            self.change_isa(change);
        }
        let is_gnu_only = match name {
            ".syntax" => operands.trim().eq_ignore_ascii_case("divided"),
            // `.name = 1` and `.name .req r0` are no directives.
            _ if operands.trim_start().starts_with(['=', '.']) => false,
            _ => context.format() == ObjectFormat::Elf && self.table().get("", name).is_some(),
        };
        let shown = if name == ".syntax" { ".syntax divided" } else { name };
        if is_gnu_only {
            self.refuse(span, Refusal::unless(Flavor::Gnu, &format!("`{shown}`")));
        } else if LLVM_DIRECTIVES.contains(&name) {
            self.refuse(span, Refusal::unless(Flavor::Llvm, &format!("`{name}`")));
        }
    }
}

/// The directives that serve features of LLVM itself, and so will not come to GNU as.
const LLVM_DIRECTIVES: [&str; 6] = [
    ".addrsig",
    ".addrsig_sym",
    ".cg_profile",
    ".lto_discard",
    ".lto_set_conditional",
    ".pseudoprobe",
];
