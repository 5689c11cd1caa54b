//! Checks a whole `.s` or `.S` file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_flow::CodeBuilder;
use asmlens_flow::frame::{Frames, UnwindTable};
use asmlens_inline::block::{Location, Settings, SkipReason, Skipped};
use asmlens_targets::Triple;
use asmlens_targets::cpu::AssemblerOptions;
use asmlens_targets::effects::Unmatched;
use asmlens_targets::mc::{
    Attribute, Cause, Cfi, Context, Data, Definition, Diagnostic, Instruction, Mode, SectionChange,
    SectionId, Span, Streamer, Symbol,
};
use asmlens_targets::validate::Validator;
use rustc_hash::FxHashSet;

use crate::assemble::Acceptance;
use crate::draft::Draft;
use crate::rules::{cfi_mismatch, executable_stack, unportable_asm};
use crate::{Finding, Label, Report, Rule};

/// The most refused instructions that are reported: more mean a file for another CPU.
const MAX_INVALID: usize = 20;

/// The most reasons that are given for skipping a file.
const MAX_UNKNOWN: usize = 64;

/// A [`Streamer`] that runs the rules for whole files.
///
/// Give it every event of one file, then call [`finish`](Self::finish). The file counts as one
/// block, which is skipped if a part of it could not be understood.
pub struct FileCheck {
    settings: Settings,
    validator: Validator,
    path: Arc<Path>,
    folder: PathBuf,
    builder: CodeBuilder,
    /// For each temporary symbol, by index, whether it must be defined here.
    needs: Vec<Need>,
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    Unused,
    Definition,
    Exported,
}

impl FileCheck {
    /// A check of the file at `path`, which is written for `target`.
    pub fn new(target: &Triple, path: impl Into<Arc<Path>>) -> Self {
        let mut settings = Settings::new(target.clone());
        settings.assembler_options = AssemblerOptions::new(target);
        Self::with_settings(settings, path)
    }

    /// A check of the file at `path`, for a build that may name its assembler and its CPU.
    pub fn with_settings(settings: Settings, path: impl Into<Arc<Path>>) -> Self {
        Self {
            validator: Validator::new(&settings.target, &settings.assembler_options),
            builder: CodeBuilder::new(&settings.target),
            settings,
            path: path.into(),
            folder: PathBuf::new(),
            needs: Vec::new(),
        }
    }

    /// Says where the preprocessor ran: the paths in its line markers start from there.
    #[must_use]
    pub fn preprocessed_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// The findings, among which are the errors in the parser's `diagnostics`.
    pub fn finish(mut self, context: &Context, diagnostics: &[Diagnostic]) -> Report {
        let mut report =
            FileReport { context, path: self.path, folder: self.folder, report: Report::default() };
        let (code, machine) = self.builder.into_parts();
        let (mut unknown, mut invalid) = (Vec::new(), Vec::new());
        for (span, why) in code.refusals() {
            match why {
                Unmatched::Invalid(why) => {
                    invalid.push(Diagnostic::error(Cause::Invalid, *span, why))
                }
                Unmatched::Unknown(what) => unknown.push((*span, format!("{what} is not known"))),
            }
        }
        for diagnostic in diagnostics.iter().filter(|diagnostic| diagnostic.is_error()) {
            match diagnostic.cause {
                Cause::UnknownDistance => {
                    unknown.push((diagnostic.span, diagnostic.message.clone()))
                }
                _ => report.refusal(diagnostic),
            }
        }
        // A file that could not be read may define the macros that look like unknown instructions.
        let has = |cause| diagnostics.iter().any(|diagnostic| diagnostic.cause == cause);
        if !has(Cause::Foreign) && !has(Cause::MissingFile) {
            let mut reported: FxHashSet<_> = invalid.iter().map(|it| it.span.start).collect();
            let found = Acceptance::new(&mut self.validator, &self.settings, |it| {
                reported.contains(&it.start)
            });
            for (span, refusal) in found.invalid {
                reported.insert(span.start);
                invalid.push(Diagnostic::error(Cause::Invalid, span, refusal.message));
            }
            unknown.retain(|(span, _)| !reported.contains(&span.start));
            invalid.sort_by_key(|it| context.sources().outermost(it.span).start);
            // One note stands for all the statements with the same cause.
            let mut seen = FxHashSet::default();
            for (span, refusal) in found.unportable.iter().filter(|it| seen.insert(&it.1.message)) {
                report.add(
                    Rule::UnportableAsm,
                    unportable_asm::draft(&refusal.message, &refusal.message),
                    *span,
                    None,
                );
            }
        }
        if !has(Cause::Foreign) {
            invalid.iter().take(MAX_INVALID).for_each(|diagnostic| report.refusal(diagnostic));
        }
        // A lost statement may have held a label, a section or a directive of a frame.
        if !diagnostics.iter().any(Diagnostic::is_error) {
            let is_needed =
                |symbol: &Symbol| self.needs.get(symbol.index()) == Some(&Need::Definition);
            for symbol in context.symbols().filter(is_needed) {
                if context.definition(symbol) == Definition::Undefined {
                    let message =
                        format!("local label `{}` is never defined", context.name(symbol));
                    report.refusal(&Diagnostic::error(
                        Cause::UndefinedLabel,
                        context.symbol_span(symbol),
                        message,
                    ));
                }
            }
            let table = UnwindTable::new(&code, self.settings.target.frame_convention());
            cfi_mismatch::check(&Frames::solve(&table, &machine, context), &machine, &mut report);
            executable_stack::check(&self.settings.target, &mut report);
            let overflow = "its frames go past the limit of a million saved registers";
            unknown.extend(table.overflow.map(|span| (span, overflow.into())));
        }
        match unknown.first() {
            Some(&(span, _)) => {
                let mut seen = FxHashSet::default();
                let reasons: Vec<&str> =
                    unknown.iter().map(|it| it.1.as_str()).filter(|it| seen.insert(*it)).collect();
                let reason = reasons[..reasons.len().min(MAX_UNKNOWN)].join("; ");
                let skipped =
                    Skipped::because(report.locate(span), SkipReason::UnknownInstruction(reason));
                report.report.skipped.push(skipped);
            }
            None => report.report.analysed = 1,
        }
        report.report
    }

    fn need(&mut self, context: &Context, symbol: Symbol, need: Need) {
        if !context.is_temporary(symbol) {
            return;
        }
        if self.needs.len() <= symbol.index() {
            self.needs.resize(symbol.index() + 1, Need::Unused);
        }
        if self.needs[symbol.index()] != Need::Exported {
            self.needs[symbol.index()] = need;
        }
    }
}

impl Streamer for FileCheck {
    fn label(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.builder.label(context, symbol, span);
    }

    fn reference(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.need(context, symbol, Need::Definition);
        self.builder.reference(context, symbol, span);
    }

    fn attribute(&mut self, context: &Context, symbol: Symbol, attribute: Attribute, _: Span) {
        if matches!(attribute, Attribute::Global | Attribute::Weak) {
            self.need(context, symbol, Need::Exported);
        }
    }

    fn section(
        &mut self,
        context: &Context,
        section: SectionId,
        change: SectionChange,
        span: Span,
    ) {
        self.builder.section(context, section, change, span);
    }

    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        (&mut self.builder, &mut self.validator).instruction(context, instruction);
    }

    fn data(&mut self, context: &Context, data: &Data<'_>, span: Span) {
        (&mut self.builder, &mut self.validator).data(context, data, span);
    }

    fn cfi(&mut self, context: &Context, cfi: &Cfi, span: Span) {
        self.builder.cfi(context, cfi, span);
    }

    fn mode(&mut self, context: &Context, mode: Mode, span: Span) {
        self.builder.mode(context, mode, span);
    }

    fn statement(&mut self, context: &Context, text: &[u8], span: Span) {
        (&mut self.builder, &mut self.validator).statement(context, text, span);
    }
}

/// Collects the findings of a whole file.
pub(crate) struct FileReport<'a> {
    pub(crate) context: &'a Context,
    path: Arc<Path>,
    folder: PathBuf,
    report: Report,
}

impl FileReport<'_> {
    /// Adds a finding at `span`, with a remark elsewhere if there is one.
    pub(crate) fn add(
        &mut self,
        rule: Rule,
        draft: Draft,
        span: Span,
        remark: Option<(Span, String)>,
    ) {
        let labels = [(span, String::new())].into_iter().chain(remark);
        let labels = labels.map(|(span, message)| Label { location: self.locate(span), message });
        self.report.findings.extend(Finding::new(rule, draft, None, labels));
    }

    fn refusal(&mut self, diagnostic: &Diagnostic) {
        let (rule, consequence, repair) = match diagnostic.cause {
            Cause::UndefinedLabel => (
                Rule::UndefinedLabel,
                "The file will not assemble, or will not link.",
                "Define the label, or mend the name that refers to it.",
            ),
            Cause::Limit | Cause::MissingFile | Cause::Foreign => {
                (Rule::InvalidAsm, "The file cannot be checked in full.", "")
            }
            _ => (Rule::InvalidAsm, "The file will not assemble.", ""),
        };
        let draft = Draft::new([&diagnostic.message], &diagnostic.message)
            .consequence(consequence)
            .repair(diagnostic.help.as_deref().unwrap_or(repair));
        self.add(rule, draft, diagnostic.span, diagnostic.related.clone());
    }

    /// Where the user typed `span`; for no span, the start of the file.
    fn locate(&self, span: Span) -> Location {
        let sources = self.context.sources();
        let at = |span| {
            let (place, typed) = (sources.place(span)?, sources.locate(span)?);
            // After a line marker, the text that was read is not the file that is named.
            let (path, bytes) = match std::ptr::eq(place.file, sources.file_name(typed.file)) {
                true => (place.file.into(), Some(typed.range)),
                false => (self.folder.join(place.file), sources.in_original(span).map(|it| it.1)),
            };
            let mut location = Location::new(path, place.line as u32, place.column as u32);
            location.bytes = bytes;
            Some(location)
        };
        let Some(mut location) = at(span) else { return Location::new(self.path.clone(), 1, 1) };
        let outermost = sources.outermost(span);
        location.expanded_at = at(outermost).filter(|_| outermost != span).map(Box::new);
        location
    }
}
