//! Runs a block's template through the assembler.

mod questions;
mod trial;

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use asmlens_flow::{Code, CodeBuilder};
use asmlens_inline::block::{Asm, Kind, Language, PieceKind, Place};
use asmlens_targets::Assembler;
use asmlens_targets::asmparser::Limits;
use asmlens_targets::effects::{TargetMachine, Unmatched};
use asmlens_targets::mc::{Cause, Context, Diagnostic, FileId, Flavor, Span, Streamer, Symbol};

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
    /// What the assembler refuses if the compiler makes another choice that the constraints allow.
    pub risk: Option<Fault>,
    assembler: Assembler,
    providers: &'a [Arc<Provider>],
    /// The file of each provider, then the block's own.
    files: Vec<Option<FileId>>,
}

/// Sets the assembler up for a block, as the compiler does.
fn prepare(assembler: &mut Assembler, asm: &Asm) {
    let (settings, now) = (&asm.settings, assembler.context().mode());
    let mut wanted = now;
    (wanted.intel_syntax, wanted.bare_registers) = (settings.intel_syntax, settings.intel_syntax);
    (wanted.thumb, wanted.unified_syntax) = (settings.thumb, true);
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
    if asm.language == Language::Rust {
        assembler.set_flavor(Flavor::Llvm);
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
        let machine = TargetMachine::new(&asm.settings.target).with_features(features);
        let mut declared = Declarations::read(asm, &machine, alternative)?;
        operands::assign(asm, providers, &machine, &mut declared, choices)?;
        let (text, unprintable) = match operands::substitute(asm, &machine, &declared, choices) {
            Ok(text) => (text, None),
            Err(fault) => (Substituted::default(), Some(fault)),
        };

        let mut assembler = assembler_for(asm, loader);
        let mut files = Vec::new();
        for provider in providers {
            prepare(&mut assembler, &provider.asm);
            files.push(feed(&mut assembler, &provider.text, &mut ()));
        }
        prepare(&mut assembler, asm);
        let mut builder = CodeBuilder::with_machine(machine, MAX_NODES);
        builder.start(assembler.context());
        let mut listing = Listing::new(assembler.context());
        files.push(feed(&mut assembler, &text, &mut (&mut builder, &mut listing)));
        assembler.finish();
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
            risk: None,
            assembler,
            providers,
            files,
        };
        let diagnosed = this.assembler.diagnostics().iter().filter_map(classify);
        let refused = this.code.refusals().iter().map(|(span, why)| (*span, explain(why.clone())));
        let placed = diagnosed.chain(refused).filter_map(|(span, (kind, message))| {
            let line = this.line(this.template_range(span)?);
            Some(Fault { kind, message, span, line })
        });
        this.faults = placed.collect();
        if let Some((line, why)) = unprintable {
            let (kind, message) = explain(why);
            this.faults.push(Fault { kind, message, span: Span::NONE, line });
        }
        this.faults.sort_by_key(|fault| fault.line.start);
        Ok(this)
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
        Unmatched::Unknown(what) => (FaultKind::Unknown, format!("cannot analyse {what}")),
        Unmatched::Invalid(why) => (FaultKind::Invalid, why),
    }
}
