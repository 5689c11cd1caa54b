//! Runs a block's template through the assembler.

mod acceptance;
mod questions;
mod risk;
mod trial;

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use asmlens_flow::{Code, CodeBuilder};
use asmlens_inline::block::{Asm, Kind, Language, PieceKind, Place, SystemCallRegisters};
use asmlens_targets::Assembler;
use asmlens_targets::asmparser::Limits;
use asmlens_targets::effects::{Clobber, Flags, Machine, SystemCalls, TargetMachine, Unmatched};
use asmlens_targets::mc::{Cause, Context, Diagnostic, FileId, Flavor, Span, Streamer, Symbol};
use asmlens_targets::validate::{Refusal, Validator};
use rustc_hash::FxHashSet;

pub(crate) use self::acceptance::Acceptance;
pub(crate) use self::risk::Risk;
pub(crate) use self::trial::assemble;
use crate::draft::Anchor;
use crate::listing::{Listing, MAX_NODES};
use crate::operands::{self, Choices, Declarations, Substituted};

/// The most text that the macros, repeats and includes of a block may give.
const MAX_EXPANDED_BYTES: usize = 8 << 20;

pub(crate) type Loader = dyn Fn(&Path) -> io::Result<Vec<u8>> + Send + Sync;

/// A block whose macros or symbols another block uses.
#[derive(Debug)]
pub(crate) struct Provider {
    pub asm: Arc<Asm>,
    pub text: Substituted,
}

/// What the assembler has besides the block itself.
#[derive(Clone, Copy)]
pub(crate) struct Environment<'a> {
    pub providers: &'a [Arc<Provider>],
    pub loader: Option<&'a Arc<Loader>>,
}

/// A statement that the assembler refuses, or that we cannot follow.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    pub message: String,
    pub span: Span,
    /// Its line of the template.
    pub line: Range<usize>,
    /// Whether a name is at fault, whatever the operands are.
    pub is_about_name: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FaultKind {
    Invalid,
    UndefinedLabel,
    Unknown,
}

/// A block, read with one register for each operand.
pub(crate) struct Assembled<'a> {
    pub asm: &'a Asm,
    pub machine: TargetMachine,
    pub declared: Declarations,
    pub text: Substituted,
    pub code: Code,
    pub listing: Listing,
    pub faults: Vec<Fault>,
    /// What only another assembler refuses.
    pub unportable: Vec<Fault>,
    pub risk: Option<Risk>,
    /// The prefix with which it ends.
    pub dangling_prefix: Option<Span>,
    assembler: Assembler,
    providers: &'a [Arc<Provider>],
    /// The file of each provider, then the block's own.
    files: Vec<Option<FileId>>,
}

/// Sets the assembler up for a block, as the compiler does.
fn prepare(assembler: &mut Assembler, validator: &Validator, asm: &Asm) {
    let (settings, now) = (&asm.settings, assembler.context().mode());
    let mut wanted = now;
    (wanted.intel_syntax, wanted.bare_registers) = (settings.intel_syntax, settings.intel_syntax);
    let is_named = |name| asm.function.features.iter().any(|feature| feature == name);
    wanted.thumb = is_named("thumb") || settings.thumb && !is_named("arm");
    wanted.unified_syntax =
        assembler.context().flavor() == Flavor::Llvm || !validator.starts_divided(wanted);
    if settings.code16 {
        (wanted.bits, wanted.wide_stack) = (16, true);
    }
    let directives = (settings.target.cpu().assembly.mode_directives)(now, wanted);
    assembler.feed("", directives + ".text", &mut ());
    assembler.set_in_function(asm.kind != Kind::FileScope);
}

fn feed(assembler: &mut Assembler, text: &Substituted, out: &mut dyn Streamer) -> Option<FileId> {
    let span = assembler.feed("", text.text.as_str(), out);
    Some(assembler.context().sources().locate(span)?.file)
}

fn assembler_for(asm: &Asm, loader: Option<&Arc<Loader>>) -> Assembler {
    let mut assembler = Assembler::new(&asm.settings.target);
    let mut limits = Limits::default();
    limits.expanded_bytes = MAX_EXPANDED_BYTES;
    assembler.set_limits(limits);
    let of_rustc = (asm.language == Language::Rust).then_some(Flavor::Llvm);
    if let Some(flavor) = of_rustc.or(asm.settings.assembler) {
        assembler.set_flavor(flavor);
    }
    for (name, value) in &asm.settings.defined_symbols {
        assembler.define(name, *value);
    }
    if let Some(loader) = loader.cloned() {
        let settings = asm.settings.clone();
        assembler.set_loader(move |path: &Path| {
            let mut folders = settings.include_folders.iter();
            folders
                .find_map(|folder| loader(&folder.join(path)).ok())
                .map_or_else(|| loader(path), Ok)
        });
    }
    assembler
}

impl<'a> Assembled<'a> {
    fn new(
        asm: &'a Asm,
        alternative: usize,
        Environment { providers, loader }: Environment<'a>,
        choices: &Choices,
    ) -> Result<Self, String> {
        let features = asm.settings.features.iter().chain(&asm.function.features).cloned();
        let mut machine = TargetMachine::new(&asm.settings.target).with_features(features);
        if let Some(stated) = &asm.settings.system_calls {
            machine.set_system_calls(system_calls(stated, &machine));
        }
        let mut declared = Declarations::read(asm, &machine, alternative)?;
        operands::assign(asm, providers, &machine, &mut declared, choices)?;
        let (text, unprintable) = match operands::substitute(asm, &machine, &declared, choices) {
            Ok(text) => (text, None),
            Err(fault) => (Substituted::default(), Some(fault)),
        };

        let mut assembler = assembler_for(asm, loader);
        let mut files = Vec::new();
        let mut validator = Validator::new(&asm.settings.target, &asm.settings.assembler_options);
        let mut earlier = Validator::new(&asm.settings.target, &Default::default());
        for provider in providers {
            prepare(&mut assembler, &validator, &provider.asm);
            files.push(feed(&mut assembler, &provider.text, &mut earlier));
        }
        prepare(&mut assembler, &validator, asm);
        // A `target` attribute, or an `.arch` at file scope, may give the CPU more than its flags do.
        if earlier.selects_isa() || !asm.function.features.is_empty() {
            validator.forget_isa();
        }
        let mut builder = CodeBuilder::with_machine(machine, MAX_NODES);
        builder.start(assembler.context());
        let mut listing = Listing::new(assembler.context());
        files.push(feed(
            &mut assembler,
            &text,
            &mut (&mut builder, (&mut listing, &mut validator)),
        ));
        assembler.finish();
        listing.assigned.extend(validator.selects_isa().then(|| ".arch".into()));
        let (code, machine) = builder.into_parts();

        let faults = Vec::new();
        let mut this = Self {
            asm,
            machine,
            declared,
            text,
            code,
            listing,
            faults,
            unportable: Vec::new(),
            risk: None,
            dangling_prefix: validator.dangling_prefix(),
            assembler,
            providers,
            files,
        };
        this.collect_faults(&mut validator);
        if let Some((line, why)) = unprintable {
            let (kind, message) = explain(why);
            this.faults.push(Fault { kind, message, span: Span::NONE, line, is_about_name: false });
        }
        this.faults.sort_by_key(|fault| fault.line.start);
        Ok(this)
    }

    /// Gathers what the parser, the machine and the validator refused.
    fn collect_faults(&mut self, validator: &mut Validator) {
        let place = |span, kind, message, is_about_name| {
            let line = self.line(self.template_range(span)?);
            Some(Fault { kind, message, span, line, is_about_name })
        };
        let diagnosed = self.assembler.diagnostics().iter().filter_map(classify);
        let refused = self.code.refusals().iter().map(|(span, why)| (*span, explain(why.clone())));
        let placed =
            diagnosed.chain(refused).map(|(span, (kind, why))| place(span, kind, why, false));
        let mut faults: Vec<Fault> = placed.flatten().collect();

        let spans = |faults: &[Fault]| {
            let invalid = faults.iter().filter(|fault| fault.kind == FaultKind::Invalid);
            invalid.map(|fault| fault.span.start).collect::<FxHashSet<_>>()
        };
        let reported = spans(&faults);
        let found =
            Acceptance::new(validator, &self.asm.settings, |it| reported.contains(&it.start));
        let fault = |(span, it): (Span, Refusal)| {
            place(span, FaultKind::Invalid, it.message, it.is_about_name)
        };
        faults.extend(found.invalid.into_iter().filter_map(fault));
        let invalid = spans(&faults);
        faults.retain(|fault| {
            fault.kind != FaultKind::Unknown || !invalid.contains(&fault.span.start)
        });
        // rustc has only one assembler.
        let unportable =
            found.unportable.into_iter().filter(|_| self.asm.language != Language::Rust);
        (self.unportable, self.faults) = (unportable.filter_map(fault).collect(), faults);
    }

    pub(crate) fn context(&self) -> &Context {
        self.assembler.context()
    }

    /// The whole lines of the template around `range`.
    pub(crate) fn line(&self, range: Range<usize>) -> Range<usize> {
        let text = self.asm.template.text.as_bytes();
        let is_break = |byte: &u8| matches!(byte, b'\n' | b';');
        let (start, end) = (range.start.min(text.len()), range.end.min(text.len()));
        let start = text[..start].iter().rposition(is_break).map_or(0, |at| at + 1);
        let end = text[end..].iter().position(is_break).map_or(text.len(), |at| end + at);
        end - text[start..end].trim_ascii_start().len()..end
    }

    /// The operands that `range` of the template prints.
    pub(crate) fn operands_in(&self, range: &Range<usize>) -> impl Iterator<Item = usize> {
        let pieces = &self.asm.template.pieces;
        let first = pieces.partition_point(|piece| piece.range.end <= range.start);
        let within = pieces[first..].iter().take_while(|piece| piece.range.start < range.end);
        within.filter_map(|piece| match piece.kind {
            PieceKind::Operand { index, .. } if index < self.asm.operands.len() => Some(index),
            _ => None,
        })
    }

    /// The bytes of the template that led to `span`: the text itself, or the call of its macro.
    pub(crate) fn template_range(&self, span: Span) -> Option<Range<usize>> {
        match self.typed_at(self.context().sources().outermost(span))? {
            Anchor::Own(Place::Template(range)) => Some(range),
            _ => None,
        }
    }

    /// Where the text under `span` was typed, if that was in a block.
    pub(crate) fn typed_at(&self, span: Span) -> Option<Anchor> {
        let location = self.context().sources().locate(span)?;
        let index = self.files.iter().position(|&file| file == Some(location.file))?;
        Some(match self.providers.get(index) {
            Some(provider) => {
                let range = provider.text.origin(&provider.asm, location.range);
                Anchor::Provider(index, Place::Template(range))
            }
            None => Anchor::Own(Place::Template(self.text.origin(self.asm, location.range))),
        })
    }

    /// The operand that `symbol` stands in for.
    pub(crate) fn operand_of(&self, symbol: Symbol) -> Option<usize> {
        let index = operands::operand_of_symbol(self.context().name(symbol).as_bytes());
        index.filter(|&index| index < self.asm.operands.len())
    }

    /// Whether a number in the statement at `span` is made up.
    pub(crate) fn guesses_number(&self, span: Span) -> bool {
        self.text.has_guesses()
            && self.template_range(span).is_some_and(|at| self.text.guesses_number(&self.line(at)))
    }
}

/// The user's convention, in the machine's registers.
fn system_calls(stated: &SystemCallRegisters, machine: &TargetMachine) -> SystemCalls {
    let slices = |names: &[String]| {
        Vec::from_iter(names.iter().filter_map(|name| match machine.clobber(name)? {
            Clobber::Register(slice) => Some(slice),
            _ => None,
        }))
    };
    let mut convention = SystemCalls::default();
    convention.number = stated.number.as_ref().and_then(|name| machine.register(name));
    convention.arguments = slices(&stated.arguments).iter().map(|slice| slice.reg).collect();
    (convention.results, convention.clobbered) =
        (slices(&stated.results), slices(&stated.clobbers));
    if stated.clobbers.iter().any(|name| name == "cc") {
        convention.flags = Flags::STATUS;
    }
    convention
}

fn classify(diagnostic: &Diagnostic) -> Option<(Span, (FaultKind, String))> {
    let kind = match diagnostic.cause {
        _ if !diagnostic.is_error() => return None,
        Cause::UndefinedLabel => FaultKind::UndefinedLabel,
        Cause::Invalid | Cause::Redefinition | Cause::Requested => FaultKind::Invalid,
        // A later statement may close what this one opens.
        _ => FaultKind::Unknown,
    };
    Some((diagnostic.span, (kind, diagnostic.message.clone())))
}

fn explain(why: Unmatched) -> (FaultKind, String) {
    match why {
        Unmatched::Unknown(_) => (FaultKind::Unknown, why.to_string()),
        Unmatched::Invalid(why) => (FaultKind::Invalid, why),
    }
}
