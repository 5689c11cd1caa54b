//! What `inspect` says of assembly: a [`ModuleSummary`], with names in place of numbers.

use asmlens_flow::Code;
use asmlens_targets::Triple;
use asmlens_targets::mc::module_info::{self as info, CodePlace, ModuleSummary};
use asmlens_targets::mc::{Context, SectionFlags, SectionId, SectionKind, Span, Symbol};
use serde::Serialize;

use super::Selection;
use super::functions::{self, Function};
use super::rules::Rules;
use crate::output::text;
use crate::place::Place;

#[derive(Serialize)]
pub(super) struct Module<'a> {
    pub(super) name: &'a str,
    pub(super) kind: &'static str,
    pub(super) target: &'a str,
    pub(super) sections: Vec<Section>,
    pub(super) functions: Vec<Function>,
    pub(super) files: Vec<File>,
    pub(super) lines: Vec<Line<'a>>,
    pub(super) frames: Vec<Frame<'a>>,
}

#[derive(Serialize)]
pub(super) struct Section {
    pub(super) name: String,
    pub(super) kind: &'static str,
    pub(super) flags: Vec<&'static str>,
    pub(super) group: Option<String>,
    pub(super) labels: usize,
    pub(super) instructions: usize,
    pub(super) data_bytes: u64,
}

#[derive(Serialize)]
pub(super) struct File {
    pub(super) number: u32,
    pub(super) directory: String,
    pub(super) name: String,
}

#[derive(Serialize)]
pub(super) struct Line<'a> {
    pub(super) section: String,
    pub(super) function: Option<String>,
    pub(super) instruction: usize,
    pub(super) directory: Option<String>,
    pub(super) file: Option<String>,
    pub(super) line: u32,
    pub(super) column: u32,
    pub(super) is_statement: bool,
    pub(super) prologue_end: bool,
    pub(super) discriminator: u32,
    pub(super) directive: Option<Place<'a>>,
}

#[derive(Serialize)]
pub(super) struct Frame<'a> {
    pub(super) function: Option<String>,
    pub(super) section: String,
    pub(super) directive: Option<Place<'a>>,
    pub(super) rows: Vec<Row<'a>>,
    pub(super) personality: Option<String>,
    pub(super) exception_table: Option<ExceptionTable>,
}

#[derive(Serialize)]
pub(super) struct Row<'a> {
    pub(super) instruction: usize,
    pub(super) directive: Option<Place<'a>>,
    #[serde(flatten)]
    pub(super) rules: Rules,
}

#[derive(Serialize)]
pub(super) struct ExceptionTable {
    pub(super) label: String,
    pub(super) call_sites: Vec<CallSite>,
    pub(super) landing_pads: Vec<LandingPad>,
}

#[derive(Serialize)]
pub(super) struct CallSite {
    pub(super) start: String,
    pub(super) end: String,
    pub(super) landing_pad: Option<usize>,
}

#[derive(Serialize)]
pub(super) struct LandingPad {
    pub(super) label: String,
    pub(super) actions: Vec<Action>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(super) enum Action {
    Catch { type_info: Option<String> },
    Filter { type_infos: Vec<String> },
    Cleanup,
}

const FLAGS: [(SectionFlags, &str); 9] = [
    (SectionFlags::ALLOCATED, "alloc"),
    (SectionFlags::WRITABLE, "write"),
    (SectionFlags::EXECUTABLE, "exec"),
    (SectionFlags::THREAD_LOCAL, "tls"),
    (SectionFlags::MERGEABLE, "merge"),
    (SectionFlags::STRINGS, "strings"),
    (SectionFlags::RETAINED, "retain"),
    (SectionFlags::EXCLUDED, "exclude"),
    (SectionFlags::COMDAT, "comdat"),
];

pub(super) struct Describer<'a> {
    pub(super) context: &'a Context,
    pub(super) triple: &'a Triple,
    pub(super) selection: Selection<'a>,
}

impl<'a> Describer<'a> {
    pub(super) fn module(&self, name: &'a str, summary: &ModuleSummary, code: &Code) -> Module<'a> {
        let is_selected = |function: Option<Symbol>| {
            self.selection.has(function.map(|function| self.context.name(function).as_bytes()))
        };
        let file = |(&number, file): (&u32, &info::SourceFile)| File {
            number,
            directory: text(&file.directory),
            name: text(&file.name),
        };
        let lines = summary.lines.rows.iter().filter(|row| is_selected(row.function));
        let frames = summary.frames.iter().filter(|frame| is_selected(frame.function));
        Module {
            name,
            kind: "assembly",
            target: self.triple.as_str(),
            sections: summary.sections.iter().map(|section| self.section(section)).collect(),
            functions: functions::describe(code, self.triple, self.context, self.selection),
            files: summary.lines.files.iter().map(file).collect(),
            lines: lines.map(|row| self.line(row, &summary.lines)).collect(),
            frames: frames.map(|frame| self.frame(frame)).collect(),
        }
    }

    fn section(&self, summary: &info::SectionSummary) -> Section {
        let section = self.context.section(summary.section);
        let flags = FLAGS.iter().filter(|(flag, _)| section.flags.contains(*flag));
        Section {
            name: text(&section.name),
            kind: match section.kind() {
                SectionKind::Code => "code",
                SectionKind::Data => "data",
                SectionKind::ReadOnly => "read-only",
                SectionKind::Zeroed => "zeroed",
                _ => "metadata",
            },
            flags: flags.map(|&(_, name)| name).collect(),
            group: section.group.map(|group| self.name(group)),
            labels: summary.labels,
            instructions: summary.instructions,
            data_bytes: summary.data_bytes,
        }
    }

    fn line(&self, row: &info::LineRow, table: &info::LineTable) -> Line<'a> {
        let file = table.files.get(&row.file);
        Line {
            section: self.section_name(row.section),
            function: row.function.map(|function| self.name(function)),
            instruction: row.instruction,
            directory: file.map(|file| text(&file.directory)),
            file: file.map(|file| text(&file.name)),
            line: row.line,
            column: row.column,
            is_statement: row.is_statement,
            prologue_end: row.prologue_end,
            discriminator: row.discriminator,
            directive: self.place(row.span),
        }
    }

    fn frame(&self, frame: &info::Frame) -> Frame<'a> {
        let row = |row: &info::FrameRow| Row {
            instruction: row.instruction,
            directive: self.place(row.span),
            rules: Rules::of(&row.rules, self.triple),
        };
        Frame {
            function: frame.function.map(|function| self.name(function)),
            section: self.section_name(frame.section),
            directive: self.place(frame.span),
            rows: frame.rows.iter().map(row).collect(),
            personality: frame.personality.map(|routine| self.name(routine)),
            exception_table: frame.exception_table.as_ref().map(|it| self.exception_table(it)),
        }
    }

    fn exception_table(&self, table: &info::ExceptionTable) -> ExceptionTable {
        let call_site = |site: &info::CallSite| CallSite {
            start: self.code_place(site.start),
            end: self.code_place(site.end),
            landing_pad: site.landing_pad,
        };
        let action = |action: &info::Action| match action {
            info::Action::Catch(it) => Action::Catch { type_info: it.map(|it| self.name(it)) },
            info::Action::Filter(types) => {
                Action::Filter { type_infos: types.iter().map(|&it| self.name(it)).collect() }
            }
            info::Action::Cleanup => Action::Cleanup,
        };
        let landing_pad = |pad: &info::LandingPad| LandingPad {
            label: self.code_place(pad.place),
            actions: pad.actions.iter().map(action).collect(),
        };
        ExceptionTable {
            label: self.name(table.label),
            call_sites: table.call_sites.iter().map(call_site).collect(),
            landing_pads: table.landing_pads.iter().map(landing_pad).collect(),
        }
    }

    fn code_place(&self, place: CodePlace) -> String {
        match place {
            CodePlace::Label(label) => self.name(label),
            CodePlace::Offset(bytes) => format!("{bytes:+}"),
        }
    }

    fn name(&self, symbol: Symbol) -> String {
        text(self.context.name(symbol).as_bytes())
    }

    fn section_name(&self, section: SectionId) -> String {
        text(&self.context.section(section).name)
    }

    /// A directive in a macro stands for many rows, so the call tells them apart.
    fn place(&self, span: Span) -> Option<Place<'a>> {
        let sources = self.context.sources();
        Place::of(sources, sources.outermost(span))
    }
}
