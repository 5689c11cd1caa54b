//! Checks a whole `.s` or `.S` file.
//!
//! The file's frames become a graph of `steps` (`frames`), over which `values` follows the stack
//! pointer and the saved registers.

pub(crate) mod frames;
mod steps;
pub(crate) mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_inline::block::{Location, Skipped};
use asmlens_targets::Triple;
use asmlens_targets::effects::{Flow, Machine, TargetMachine, Unmatched};
use asmlens_targets::mc::{
    Attribute, Cause, Cfi, Context, Data, Definition, Diagnostic, Instruction, Span, Streamer,
    Symbol,
};

use self::frames::Frames;
use crate::rules::{cfi_mismatch, executable_stack};
use crate::{Finding, Label, Report, Rule};

/// The most refused instructions that are reported: more mean a file for another CPU.
const MAX_INVALID: usize = 20;

/// A [`Streamer`] that runs the rules for whole files.
///
/// Give it every event of one file, then call [`finish`](Self::finish). The file counts as one
/// block, which is skipped if a part of it could not be understood.
pub struct FileCheck {
    target: Triple,
    path: Arc<Path>,
    folder: PathBuf,
    machine: TargetMachine,
    frames: Frames,
    /// The instructions that the assembler will refuse, and why.
    invalid: Vec<(Span, String)>,
    /// The first instruction that is beyond our tables.
    unknown: Option<(Span, String)>,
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
        let machine = TargetMachine::new(target);
        let word = machine.stack_pointer().bits;
        Self {
            target: target.clone(),
            path: path.into(),
            folder: PathBuf::new(),
            machine,
            frames: Frames::new(target.frame_convention(), word),
            invalid: Vec::new(),
            unknown: None,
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
        for diagnostic in diagnostics.iter().filter(|diagnostic| diagnostic.is_error()) {
            if diagnostic.cause == Cause::UnknownDistance {
                self.unknown.get_or_insert((diagnostic.span, diagnostic.message.clone()));
            } else {
                report.refusal(diagnostic);
            }
        }
        // A lost statement may have held a label, a section or a directive of a frame.
        let is_whole = !diagnostics.iter().any(Diagnostic::is_error);
        if !diagnostics.iter().any(|diagnostic| diagnostic.cause == Cause::Foreign) {
            for (span, reason) in self.invalid {
                report.refusal(&Diagnostic::error(Cause::Invalid, span, reason));
            }
        }
        if is_whole {
            let is_needed =
                |symbol: &Symbol| self.needs.get(symbol.index()) == Some(&Need::Definition);
            for symbol in context.symbols().filter(is_needed) {
                if context.definition(symbol) == Definition::Undefined {
                    let message =
                        format!("local label `{}` is never defined", context.name(symbol));
                    let span = context.symbol_span(symbol);
                    report.refusal(&Diagnostic::error(Cause::UndefinedLabel, span, message));
                }
            }
            cfi_mismatch::check(&self.frames, &self.machine, &self.target, &mut report);
            executable_stack::check(&self.target, &mut report);
        }
        let overflow =
            |span| (span, "its frames go past the limit of a million saved registers".into());
        match self.unknown.or(self.frames.overflow.map(overflow)) {
            Some((span, reason)) => {
                let location = report.locate(span);
                report.report.skipped.push(Skipped::new(location, reason));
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

    fn flush_bytes(&mut self) {
        self.frames.flush_bytes(&mut self.machine);
    }
}

impl Streamer for FileCheck {
    fn label(&mut self, context: &Context, symbol: Symbol, _: Span) {
        self.flush_bytes();
        self.frames.label(context, symbol);
    }

    fn reference(&mut self, context: &Context, symbol: Symbol, _: Span) {
        self.need(context, symbol, Need::Definition);
    }

    fn attribute(&mut self, context: &Context, symbol: Symbol, attribute: Attribute, _: Span) {
        if matches!(attribute, Attribute::Global | Attribute::Weak) {
            self.need(context, symbol, Need::Exported);
        }
    }

    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        self.flush_bytes();
        let effects = self.machine.effects(instruction, context);
        self.frames.instruction(context, effects.as_ref().ok(), instruction.span);
        if !effects.as_ref().is_ok_and(|it| matches!(it.flow, Flow::Jump(_) | Flow::Branch(_))) {
            instruction.for_each_symbol(&mut |it| self.frames.take_address(context, it.symbol));
        }
        match effects {
            Err(Unmatched::Invalid(reason)) if self.invalid.len() < MAX_INVALID => {
                self.invalid.push((instruction.span, reason));
            }
            Err(Unmatched::Unknown(what)) if self.unknown.is_none() => {
                self.unknown = Some((instruction.span, format!("{what} is not known")));
            }
            _ => {}
        }
    }

    fn data(&mut self, context: &Context, data: &Data<'_>, span: Span) {
        if let Data::Integer { value, .. } | Data::Leb128 { value, .. } = data {
            value.for_each_symbol(&mut |it| self.frames.take_address(context, it.symbol));
        }
        if !self.frames.add_bytes(&self.machine, context, data, span) {
            self.flush_bytes();
            self.frames.other_data(context, data, span);
        }
    }

    fn cfi(&mut self, context: &Context, cfi: &Cfi, span: Span) {
        self.flush_bytes();
        self.frames.directive(context, cfi, span);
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
    /// Adds a finding of the rule's usual severity, for the caller to explain.
    pub(crate) fn finding(&mut self, rule: Rule, span: Span, message: String) -> &mut Finding {
        let primary = self.label(span, "");
        self.report.findings.push_mut(Finding {
            rule,
            severity: rule.documentation().severity,
            block: None,
            message,
            primary,
            secondary: Vec::new(),
            consequence: String::new(),
            repair: String::new(),
            fix: None,
        })
    }

    pub(crate) fn label(&self, span: Span, message: impl Into<String>) -> Label {
        Label { location: self.locate(span), message: message.into() }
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
        let related = diagnostic.related.as_ref().map(|(span, text)| self.label(*span, text));
        let finding = self.finding(rule, diagnostic.span, diagnostic.message.clone());
        finding.secondary.extend(related);
        finding.consequence = consequence.into();
        finding.repair = diagnostic.help.as_deref().unwrap_or(repair).into();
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
