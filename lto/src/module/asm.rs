//! Runs the parser over a module's asm, piece by piece, as its compiler would hand it over.

use std::path::Path;

use asmlens_targets::asmparser::Limits;
use asmlens_targets::mc::{
    Cause, Contents, Diagnostic, Flavor, Mode, Recorder, SectionId, Severity, SourceMap, Span,
};
use asmlens_targets::{Assembler, Triple};
use rustc_hash::FxHashMap;

use super::mentions::Mentions;
use super::merge::AsmSymbol;
use super::{AsmPiece, Mention, Module, ModuleKind, Reader};
use crate::template::Template;
use crate::{Error, Name};

/// How much text a module's macros may give once those of another have reached a limit. The answer
/// is incomplete by then, and every member of an archive may have the same fault.
const EXPANDED_BYTES_AFTER_RUNAWAY: usize = 32 << 10;

/// A piece of asm, before it is parsed.
pub(super) struct AsmText<'a> {
    pub(super) function: Option<Name>,
    pub(super) template: Template<'a>,
    pub(super) intel: bool,
    pub(super) unconfirmed: bool,
}

impl<'a> AsmText<'a> {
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
    pub fn assembly(&self, name: &str, text: impl Into<Contents>, triple: &Triple) -> Module {
        let mut assembler = self.assembler(triple, name);
        let mut recorder = Recorder::default();
        let span = assembler.feed(name, text, &mut recorder);
        assembler.finish();
        if assembler.has_given_up() {
            // Its symbols mean nothing, and a runaway macro may have made millions.
            recorder = Recorder::default();
        }

        let (mut context, diagnostics) = assembler.into_parts();
        let mut module =
            Module::new(name, ModuleKind::Assembly, triple.to_string(), triple.format());
        let mut piece = AsmPiece { span, ..AsmPiece::default() };
        for row in AsmSymbol::table(&recorder, &context).filter(|row| row.in_object) {
            let mention = |span| Mention { name: row.symbol.name.clone(), span };
            piece.defines.extend(row.definition.map(mention));
            piece.uses.extend(row.first_use.map(mention));
            module.symbols.push(row.symbol);
        }
        module.asm.push(piece);
        module.sources = std::mem::take(context.sources_mut());
        module.diagnostics = diagnostics;
        drop((recorder, context));
        module.sorted()
    }

    fn assembler(&self, triple: &Triple, name: &str) -> Assembler {
        let beside = || Path::new(name).parent().map(Into::into).into_iter().collect();
        self.host.assembler(triple, &self.folders.clone().unwrap_or_else(beside))
    }

    /// Parses the asm of a compiler's module. `None` if it has none.
    pub(super) fn assemble(
        &self,
        module: &Module,
        mut sources: Vec<AsmText<'_>>,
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
        let mut assembler = self.assembler(&triple, &module.name);
        assembler.set_flavor(flavor);
        if self.budget.has_seen_runaway_asm() {
            let mut limits = Limits::default();
            limits.expanded_bytes = EXPANDED_BYTES_AFTER_RUNAWAY;
            assembler.set_limits(limits);
        }
        let mut run = Run {
            mode: assembler.context().mode(),
            assembler,
            guessed: FxHashMap::default(),
            recorder: Recorder::default(),
            pieces: Vec::new(),
            diagnostics: Vec::new(),
        };
        for source in sources {
            run.feed(&module.name, &triple, source);
        }
        let assembled = run.finish();
        if assembled.diagnostics.iter().any(|it| it.cause == Cause::Limit) {
            self.budget.note_runaway_asm();
        }
        Ok(Some(assembled))
    }
}

struct Run {
    assembler: Assembler,
    /// That of the compiler's own code.
    mode: Mode,
    recorder: Recorder,
    pieces: Vec<AsmPiece>,
    diagnostics: Vec<Diagnostic>,
    /// The names that a stand-in is part of, each with its first use.
    guessed: FxHashMap<Name, Span>,
}

impl Run {
    fn feed(&mut self, module: &str, triple: &Triple, source: AsmText<'_>) {
        if self.diagnostics.last().is_some_and(|it| it.cause == Cause::Limit) {
            return;
        }
        let AsmText { function, template, intel, unconfirmed } = source;
        let filled = template.intel(intel).fill(triple, self.pieces.len());
        let name = match &function {
            Some(function) => format!("{module}: asm in {function}"),
            None => format!("{module}: file-scope asm"),
        };
        self.enter(function.is_some(), intel);
        let mut mentions = Mentions::default();
        let span =
            self.assembler.feed(&name, filled.text, &mut (&mut self.recorder, &mut mentions));
        if self.assembler.has_given_up() {
            // As for a file: the symbols mean nothing, and there may be millions.
            (self.recorder, mentions) = Default::default();
            for piece in &mut self.pieces {
                (piece.defines, piece.uses) = Default::default();
            }
        }

        let (defines, unique, stand_ins) = (mentions.defines, filled.unique, filled.stand_ins);
        let mut piece = AsmPiece {
            function,
            span,
            intel,
            unconfirmed,
            defines,
            unique,
            stand_ins,
            ..AsmPiece::default()
        };
        mentions.uses.into_iter().for_each(|mention| self.add_use(&mut piece, mention));
        for found in self.assembler.take_diagnostics() {
            self.report(weigh(found, &piece));
        }
        self.pieces.push(piece);
    }

    /// Undoes what earlier pieces left behind, as the code that the compiler puts between them does.
    fn enter(&mut self, is_in_function: bool, intel: bool) {
        let mut mode = self.mode;
        mode.intel_syntax |= intel;
        mode.bare_registers |= intel;
        self.assembler.set_mode(mode);
        self.assembler.set_in_function(is_in_function);
        if is_in_function && self.assembler.context().current_section() != SectionId::TEXT {
            self.assembler.feed("<compiler>", ".text", &mut ());
        }
    }

    /// A name that a stand-in makes up, or is part of, is not the one that will be used.
    fn add_use(&mut self, piece: &mut AsmPiece, mention: Mention) {
        let sources = self.assembler.context().sources();
        let at = sources.locate(mention.span);
        match at
            .and_then(|at| Some((piece.stand_ins_in(sources, &at).first()?.0.clone(), at.range)))
        {
            None => piece.uses.push(mention),
            Some((stand_in, name)) if name.start < stand_in.start || stand_in.end < name.end => {
                piece.pastes_operand = true;
                let prefix = mention.name.get(..stand_in.start.saturating_sub(name.start));
                piece.pasted_prefixes.extend(prefix.filter(|it| !it.is_empty()).map(Name::from));
                self.guessed.entry(mention.name).or_insert(mention.span);
            }
            Some(_) => {}
        }
    }

    fn report(&mut self, diagnostic: Option<Diagnostic>) {
        let Some(diagnostic) = diagnostic else { return };
        match self.diagnostics.len() {
            ..Limits::ERRORS => self.diagnostics.push(diagnostic),
            Limits::ERRORS if diagnostic.is_error() => {
                let message = format!("giving up at the limit of {} messages", Limits::ERRORS);
                self.diagnostics.push(*Diagnostic::error(Cause::Limit, diagnostic.span, message));
            }
            _ => {}
        }
    }

    fn finish(mut self) -> Assembled {
        self.assembler.finish();
        for found in self.assembler.take_diagnostics() {
            self.report(Some(found));
        }
        let mut symbols: Vec<_> =
            AsmSymbol::table(&self.recorder, self.assembler.context()).collect();
        for mention in self.pieces.iter().flat_map(|piece| &piece.uses) {
            self.guessed.remove(&mention.name);
        }
        symbols.retain(|row| {
            let guess = self.guessed.get(&row.symbol.name).filter(|_| !row.symbol.is_defined());
            let Some(&span) = guess else { return true };
            let message = "this name is left out: it depends on an operand that is not known yet";
            self.report(Some(*Diagnostic::warning(Cause::Invalid, span, message)));
            false
        });
        let sources = std::mem::take(self.assembler.into_parts().0.sources_mut());
        Assembled { symbols, pieces: self.pieces, sources, diagnostics: self.diagnostics }
    }
}

/// What a diagnostic means, given that the compiler will not emit quite the text that we read.
fn weigh(mut diagnostic: Diagnostic, piece: &AsmPiece) -> Option<Diagnostic> {
    match diagnostic.cause {
        Cause::Limit => {}
        _ if piece.unconfirmed => return None,
        // A check of the operands says nothing about our stand-ins.
        Cause::Requested if !piece.stand_ins.is_empty() => return None,
        // Only one of the functions may be emitted, and no symbol is lost.
        Cause::Redefinition if piece.function.is_some() => diagnostic.severity = Severity::Warning,
        _ => {}
    }
    Some(diagnostic)
}
