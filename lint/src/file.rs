//! Checks a whole `.s` or `.S` file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_flow::CodeBuilder;
use asmlens_flow::frame::UnwindTable;
use asmlens_inline::block::{Location, Settings, Signature, SkipReason, Skipped, TextEdit};
use asmlens_targets::Triple;
use asmlens_targets::asmparser::Limits;
use asmlens_targets::cpu::AssemblerOptions;
use asmlens_targets::effects::Unmatched;
use asmlens_targets::mc::{
    Attribute, Cause, Cfi, Context, Data, Definition, Diagnostic, Expr, Instruction, Mode,
    SectionChange, SectionId, Span, Streamer, Symbol,
};
use asmlens_targets::validate::Validator;
use rustc_hash::FxHashSet;

use crate::assemble::Acceptance;
use crate::draft::{Anchor, Draft, Insertion};
use crate::function::{self, Container, Input};
use crate::rules::{executable_stack, unportable_asm};
use crate::{Finding, Fix, Label, Report, Rule};

/// The most reasons that are given for skipping a file.
const MAX_UNKNOWN: usize = 64;

type Signatures = dyn Fn(&str) -> Option<Signature> + Send + Sync;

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
    signatures: Arc<Signatures>,
    last_statement: Option<Span>,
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
            signatures: Arc::new(|_| None),
            last_statement: None,
            needs: Vec::new(),
        }
    }

    /// Says where the preprocessor ran: the paths in its line markers start from there.
    #[must_use]
    pub fn preprocessed_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Says how the program declares each function, by its name without the target's prefix.
    #[must_use]
    pub fn with_signatures(self, signatures: Arc<Signatures>) -> Self {
        Self { signatures, ..self }
    }

    /// The findings, among which are the errors in the parser's `diagnostics`.
    pub fn finish(mut self, context: &Context, diagnostics: &[Diagnostic]) -> Report {
        let mut report = FileReport {
            context,
            path: self.path,
            folder: self.folder,
            last_statement: self.last_statement.map(|it| context.sources().outermost(it)),
            report: Report::default(),
        };
        let (code, machine) = self.builder.into_parts();
        let target = machine.target();
        let cpu = target.is_generic().then(|| SkipReason::UnsupportedCpu(target.cpu_name().into()));
        let format =
            target.unsupported_format().map(|it| format!("{it} is not a supported object format"));
        if let Some(reason) = cpu.or(format.map(SkipReason::Other)) {
            let first = code.nodes().next().map_or(Span::NONE, |it| it.1.span);
            report.report.skipped.push(Skipped::because(report.locate(first), reason));
            return report.report;
        }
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
            if diagnostic.cause == Cause::UnknownDistance || diagnostic.is_own_limit {
                unknown.push((diagnostic.span, diagnostic.message.clone()));
            } else {
                report.refusal(diagnostic);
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
        if has(Cause::Foreign) {
            // The one error says why nothing is understood.
            unknown.clear();
        } else {
            // The parser's errors count towards the limit, and it says so itself if they pass it.
            let room =
                Limits::ERRORS.checked_sub(diagnostics.iter().filter(|it| it.is_error()).count());
            if let Some(first) = room.and_then(|room| invalid.get_mut(room)) {
                let message = format!("giving up at the limit of {} errors", Limits::ERRORS);
                *first = Diagnostic::error(Cause::Limit, first.span, message);
            }
            invalid.iter().take(room.map_or(0, |it| it + 1)).for_each(|it| report.refusal(it));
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
            let prefix = self.settings.target.symbol_prefix();
            let outcome = function::check(Input {
                container: Container::File,
                unwind: &table,
                machine: &machine,
                context,
                settings: &self.settings,
                source_name: &|it| {
                    context.name(it).to_str_lossy().strip_prefix(prefix).map(String::from)
                },
                signature: &*self.signatures,
            });
            outcome.drafts.into_iter().for_each(|(rule, draft)| report.place(rule, draft));
            for (span, why) in outcome.unchecked.into_iter().take(MAX_UNKNOWN) {
                let skipped = Skipped::because(report.locate(span), SkipReason::Unanalysable(why));
                report.report.skipped.push(skipped);
            }
            executable_stack::check(&self.settings.target, &mut report);
            let overflow = "its frames go past the limit on saved registers";
            unknown.extend(table.overflow.get().map(|span| (span, overflow.into())));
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
            None => report.report.analysed = report.report.skipped.is_empty().into(),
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

    fn resolved_reference(&mut self, _: &Context, _: Symbol, _: Span) {}

    fn attribute(&mut self, context: &Context, symbol: Symbol, attribute: Attribute, span: Span) {
        self.builder.attribute(context, symbol, attribute, span);
        if matches!(attribute, Attribute::Global | Attribute::Weak) {
            self.need(context, symbol, Need::Exported);
        }
    }

    fn symbol_size(&mut self, context: &Context, symbol: Symbol, size: &Expr, span: Span) {
        self.builder.symbol_size(context, symbol, size, span);
    }

    fn relocation(
        &mut self,
        context: &Context,
        at: &Expr,
        kind: &str,
        value: Option<&Expr>,
        span: Span,
    ) {
        self.builder.relocation(context, at, kind, value, span);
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
        self.last_statement = Some(span);
        (&mut self.builder, &mut self.validator).statement(context, text, span);
    }
}

/// Collects the findings of a whole file.
pub(crate) struct FileReport<'a> {
    pub(crate) context: &'a Context,
    path: Arc<Path>,
    folder: PathBuf,
    last_statement: Option<Span>,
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
        self.place(rule, draft.labels(labels.map(|(span, message)| (Anchor::Span(span), message))));
    }

    /// Adds a finding whose labels are spans.
    fn place(&mut self, rule: Rule, mut draft: Draft) {
        let edit = draft.insertion.take().and_then(|(safety, insertion)| {
            let edit = self.spell(&insertion)?;
            draft.fix = Some(Fix { safety, edits: Vec::new() });
            Some(edit)
        });
        let labels = std::mem::take(&mut draft.labels).into_iter().map(|(anchor, message)| {
            let location = match anchor {
                Anchor::Elsewhere(location) => location,
                _ => self.locate(anchor.span().unwrap_or(Span::NONE)),
            };
            Label { location, message }
        });
        let finding = Finding::new(rule, draft, None, labels);
        self.report.findings.extend(finding.map(|it| Finding { text_edit: edit, ..it }));
    }

    /// The edit for an insertion beside a statement that the user wrote out, and no macro made.
    fn spell(&self, insertion: &Insertion) -> Option<TextEdit> {
        let sources = self.context.sources();
        let (span, lines) = match insertion {
            Insertion::Before(span, lines) | Insertion::After(span, lines) => (*span, lines),
            Insertion::AtEnd(lines) => (self.last_statement?, lines),
        };
        let (typed, location) = (sources.locate(span)?, self.locate(span));
        let source =
            sources.line_in_original(span).map_or(sources.file_text(typed.file), |it| &it.0.text);
        let beside = match insertion {
            Insertion::AtEnd(_) => (location.path == self.path).then_some(0..0)?,
            _ => location.bytes.filter(|_| sources.outermost(span) == span)?,
        };
        // The argument of a preprocessor macro, as in `ENTRY(f)`, is no statement.
        let before = source.get(..beside.start)?.rsplit(|&it| it == b'\n').next()?.trim_ascii();
        if !matches!(before.last(), None | Some(b':' | b';'))
            || source.get(beside.clone()).is_none()
        {
            return None;
        }
        let (at, text) = insertion.spell(source, beside, lines);
        Some(TextEdit { path: location.path, bytes: at..at, text })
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
