//! Runs the parser over a module's asm, piece by piece, as its compiler would hand it over.

use std::ops::Range;

use asmlens_targets::Triple;
use asmlens_targets::mc::{Cause, Diagnostic, Flavor, Recorder, Severity, SourceMap, Span};

use super::mentions::Mentions;
use super::merge::AsmSymbol;
use super::{AsmPiece, Mention, Module, ModuleKind, Reader};
use crate::template::Template;
use crate::{Error, Name};
use asmlens_targets::Assembler;

/// A piece of asm, before it is parsed.
pub(super) struct Source<'a> {
    pub(super) function: Option<Name>,
    pub(super) template: Template<'a>,
    pub(super) intel: bool,
    pub(super) unconfirmed: bool,
}

impl<'a> Source<'a> {
    pub(super) fn file_scope(text: &'a [u8]) -> Self {
        let template = Template::verbatim(text);
        Self { function: None, template, intel: false, unconfirmed: false }
    }
}

/// All that the parser made of a module's asm.
pub(super) struct Assembled {
    pub(super) symbols: Vec<AsmSymbol>,
    pub(super) pieces: Vec<AsmPiece>,
    pub(super) sources: SourceMap,
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl Reader<'_> {
    /// Reads a file of assembly. Errors in it become the module's diagnostics.
    pub fn assembly(&self, name: &str, text: Vec<u8>, triple: &Triple) -> Module {
        let mut assembler = self.host.assembler(triple, name);
        let mut recorder = Recorder::default();
        let span = assembler.feed(name, text, &mut recorder);
        assembler.finish();

        let context = assembler.context();
        let mut module =
            Module::new(name, ModuleKind::Assembly, triple.to_string(), triple.format());
        let mut piece = AsmPiece { span, ..AsmPiece::default() };
        for row in AsmSymbol::table(&recorder, context).filter(|row| row.in_object) {
            let mention = |span| Mention { name: row.symbol.name.clone(), span };
            piece.defines.extend(row.definition.map(mention));
            piece.uses.extend(row.first_use.map(mention));
            module.symbols.push(row.symbol);
        }
        module.asm.push(piece);
        module.sources = context.sources().clone();
        module.diagnostics = assembler.diagnostics().to_vec();
        module.sorted()
    }

    /// Parses the asm of a compiler's module. `None` if it has none.
    pub(super) fn assemble(
        &self,
        module: &Module,
        mut sources: Vec<Source<'_>>,
        flavor: Flavor,
    ) -> Result<Option<Assembled>, Error> {
        sources.retain(|source| !source.template.is_blank());
        if sources.is_empty() {
            return Ok(None);
        }
        let triple = match self.target {
            Some(triple) => triple.clone(),
            None if module.triple.is_empty() => Triple::host()?,
            None => module.triple.parse()?,
        };
        let mut assembler = self.host.assembler(&triple, &module.name);
        assembler.set_flavor(flavor);
        let mut run = Run {
            assembler,
            recorder: Recorder::default(),
            pieces: Vec::new(),
            diagnostics: Vec::new(),
        };
        for source in sources {
            run.feed(&module.name, &triple, source);
        }
        Ok(Some(run.finish()))
    }
}

struct Run {
    assembler: Assembler,
    recorder: Recorder,
    pieces: Vec<AsmPiece>,
    diagnostics: Vec<Diagnostic>,
}

impl Run {
    fn feed(&mut self, module: &str, triple: &Triple, source: Source<'_>) {
        let Source { function, template, intel, unconfirmed } = source;
        let filled = template.intel(intel).fill(triple, self.pieces.len());
        let name = match &function {
            Some(function) => format!("{module}: asm in {function}"),
            None => format!("{module}: file-scope asm"),
        };
        let earlier = self.assembler.diagnostics().len();
        let mut mentions = Mentions::default();
        let span =
            self.assembler.feed(&name, filled.text, &mut (&mut self.recorder, &mut mentions));

        let Mentions { defines, mut uses, .. } = mentions;
        uses.retain(|mention| !lies_in(&filled.stand_ins, span, mention.span));
        let unique = filled.unique;
        let piece = AsmPiece { function, span, intel, unconfirmed, defines, uses, unique };
        let found = self.assembler.diagnostics()[earlier..].iter().cloned();
        let is_guess = !filled.stand_ins.is_empty();
        self.diagnostics.extend(found.filter_map(|found| weigh(found, &piece, is_guess)));
        self.pieces.push(piece);
    }

    fn finish(mut self) -> Assembled {
        let earlier = self.assembler.diagnostics().len();
        self.assembler.finish();
        self.diagnostics.extend_from_slice(&self.assembler.diagnostics()[earlier..]);
        let context = self.assembler.context();
        Assembled {
            symbols: AsmSymbol::table(&self.recorder, context).collect(),
            pieces: self.pieces,
            sources: context.sources().clone(),
            diagnostics: self.diagnostics,
        }
    }
}

/// Whether one of `ranges`, which are offsets in `text`, holds all of `span`.
fn lies_in(ranges: &[Range<usize>], text: Span, span: Span) -> bool {
    let Some(start) = span.start.checked_sub(text.start) else { return false };
    let next = ranges.partition_point(|range| range.start <= start as usize);
    ranges[..next].last().is_some_and(|range| (span.end - text.start) as usize <= range.end)
}

/// What a diagnostic means, given that the compiler will not emit quite the text that we read.
fn weigh(mut diagnostic: Diagnostic, piece: &AsmPiece, is_guess: bool) -> Option<Diagnostic> {
    match diagnostic.cause {
        _ if piece.unconfirmed => return None,
        // A check of the operands says nothing about our stand-ins.
        Cause::Requested if is_guess => return None,
        // Only one of the functions may be emitted, and no symbol is lost.
        Cause::Redefinition if piece.function.is_some() => diagnostic.severity = Severity::Warning,
        _ => {}
    }
    Some(diagnostic)
}
