//! What assembly says about its functions: sections, line table, frames and exception handlers.
//!
//! Nothing is encoded or laid out, so a place in the code is a count of instructions, not an address.

mod budget;
mod escape;
mod exceptions;
mod frame;
mod lines;
mod table;

use rustc_hash::{FxHashMap, FxHashSet};

use self::budget::Budget;
pub use self::exceptions::{Action, CallSite, CodePlace, ExceptionTable, LandingPad};
pub use self::frame::{CfaRule, FrameConvention, FrameRules, FrameState, RegisterRule};
pub use self::lines::{LineRow, LineTable, SourceFile};
use self::table::Tables;
pub use self::table::read_leb128;
use crate::{
    Cause, Cfi, Context, Data, Diagnostic, Expr, FileEntry, Instruction, LineEntry, SectionId,
    SectionKind, Span, Streamer, Symbol,
};

/// `DW_EH_PE_indirect`: the symbol is not the thing itself, but a pointer to it.
const INDIRECT: u8 = 0x80;

/// More than anyone reads.
const MAX_WARNINGS: usize = 500;
/// How many entries a frame counts as.
const FRAME_COST: usize = 4;

/// What a [`ModuleInfo`] has collected.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ModuleSummary {
    /// The sections that hold anything, in order of first mention.
    pub sections: Vec<SectionSummary>,
    /// The line table.
    pub lines: LineTable,
    /// The frames, in order.
    pub frames: Vec<Frame>,
    /// Warnings about frames and exception tables that make no sense, and an error if there was
    /// too much to keep.
    pub diagnostics: Vec<Diagnostic>,
}

/// What one section holds.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SectionSummary {
    /// The section.
    pub section: SectionId,
    /// How many labels it has, without the assembler's private ones.
    pub labels: usize,
    /// How many instructions.
    pub instructions: usize,
    /// How many bytes of data, without padding, and without values whose size depends on layout.
    pub data_bytes: u64,
}

/// The unwind information of a function, or of the part of one that lies in another section.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// The label at its start, or else the last one before.
    pub function: Option<Symbol>,
    /// Where its code is.
    pub section: SectionId,
    /// The directive that starts it.
    pub span: Span,
    /// The rules, each in force until the next. Arm's and Windows's own unwind directives give none.
    pub rows: Vec<FrameRow>,
    /// The routine that the unwinder calls for it.
    pub personality: Option<Symbol>,
    /// Its call sites and their handlers.
    pub exception_table: Option<ExceptionTable>,
}

/// How to unwind from one point of a [`Frame`] on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrameRow {
    /// How many of the frame's instructions come before it.
    pub instruction: usize,
    /// The last directive that shaped it.
    pub span: Span,
    /// The frame address and the saved registers.
    pub rules: FrameRules,
}

/// A streamer that collects a [`ModuleSummary`].
///
/// ```
/// use asmlens_mc::module_info::{CfaRule, FrameConvention, ModuleInfo};
/// use asmlens_mc::{Cfi, Context, ObjectFormat, Span, Streamer};
///
/// // The stack pointer is register 31, and a call leaves the return address in register 30.
/// let mut info = ModuleInfo::new(FrameConvention::link_register(31, 30, 8));
/// let context = Context::new(ObjectFormat::Elf);
/// for cfi in [Cfi::Start { simple: false }, Cfi::AdjustCfaOffset(16), Cfi::End] {
///     info.cfi(&context, &cfi, Span::NONE);
/// }
///
/// let frame = &info.finish(&context).frames[0];
/// assert_eq!(frame.rows[0].rules.cfa, CfaRule::Register { register: 31, offset: 16 });
/// ```
#[derive(Debug)]
pub struct ModuleInfo {
    convention: FrameConvention,
    summary: ModuleSummary,
    /// By section.
    progress: Vec<Progress>,
    frames: Vec<PendingFrame>,
    /// The frame that each section's directives go to.
    open: FxHashMap<SectionId, usize>,
    pending_line: Option<(LineEntry, Span)>,
    tables: Tables,
    table_labels: FxHashSet<Symbol>,
    /// A frame whose table is the next labelled data, as after `.handlerdata`.
    awaits_table: Option<usize>,
    /// The last label, while nothing has followed it.
    fresh_label: Option<Symbol>,
    /// Labels whose data starts with a symbol's address.
    pointers: FxHashMap<Symbol, Symbol>,
    last_reference: Option<Symbol>,
    budget: Budget,
}

#[derive(Clone, Copy, Debug, Default)]
struct Progress {
    labels: usize,
    instructions: usize,
    /// Instructions and data items: the place has moved if this has.
    items: usize,
    data_bytes: u64,
    /// The last label that is not private, and how many instructions came before it.
    function: Option<(Symbol, usize)>,
}

#[derive(Debug)]
struct PendingFrame {
    frame: Frame,
    state: Option<FrameState>,
    start: Progress,
    items_at_last_row: usize,
    personality_is_indirect: bool,
    table: Option<Symbol>,
    is_arm: bool,
}

impl ModuleInfo {
    /// A collector for a CPU whose frames start out as `convention` says.
    pub fn new(convention: FrameConvention) -> Self {
        Self {
            convention,
            summary: ModuleSummary::default(),
            progress: Vec::new(),
            frames: Vec::new(),
            open: FxHashMap::default(),
            pending_line: None,
            tables: Tables::default(),
            table_labels: FxHashSet::default(),
            awaits_table: None,
            fresh_label: None,
            pointers: FxHashMap::default(),
            last_reference: None,
            budget: Budget::default(),
        }
    }

    /// Decodes the exception tables, which come after the code that uses them.
    pub fn finish(mut self, context: &Context) -> ModuleSummary {
        for pending in std::mem::take(&mut self.frames) {
            let frame = self.finish_frame(context, pending);
            self.summary.frames.push(frame);
        }
        let used = context.sections().zip(&self.progress).filter(|(_, p)| p.items + p.labels > 0);
        self.summary.sections = used
            .map(|((section, _), &Progress { labels, instructions, data_bytes, .. })| {
                SectionSummary { section, labels, instructions, data_bytes }
            })
            .collect();
        self.summary.diagnostics.extend(self.budget.error(context));
        self.summary
    }

    fn finish_frame(&mut self, context: &Context, pending: PendingFrame) -> Frame {
        let mut frame = pending.frame;
        if pending.personality_is_indirect {
            frame.personality = frame.personality.map(|p| *self.pointers.get(&p).unwrap_or(&p));
        }
        let Some(label) = pending.table.filter(|_| self.budget.lasts(context)) else {
            return frame;
        };
        let decoder = exceptions::Decoder {
            tables: &self.tables,
            pointers: &self.pointers,
            pointer_size: self.convention.pointer_size,
            is_arm: pending.is_arm,
        };
        match decoder.decode(label) {
            Ok(table) => {
                self.budget.spend(table.entries(), frame.span);
                frame.exception_table = Some(table);
            }
            Err(cause) => {
                self.budget
                    .spend(self.tables.find(label).map_or(0, |(it, at)| it.len() - at), frame.span);
                let name = context.name(label);
                let message = format!("cannot read the exception table `{name}`: {cause}");
                self.warn(context.symbol_span(label), message);
            }
        }
        frame
    }

    fn warn(&mut self, span: Span, message: impl Into<String>) {
        if self.summary.diagnostics.len() < MAX_WARNINGS {
            self.summary.diagnostics.push(*Diagnostic::warning(Cause::Invalid, span, message));
        }
    }

    fn here(&mut self, context: &Context) -> &mut Progress {
        let index = context.current_section().index();
        if index >= self.progress.len() {
            self.progress.resize(index + 1, Progress::default());
        }
        &mut self.progress[index]
    }

    /// The frame that starts here. Two kinds of directive may describe the same one.
    fn start_frame(&mut self, context: &Context, span: Span) -> &mut PendingFrame {
        let (section, start) = (context.current_section(), *self.here(context));
        let same = self.open.get(&section).filter(|&&i| self.frames[i].start.items == start.items);
        let index = same.copied().unwrap_or_else(|| {
            let function = start.function.map(|(label, _)| label);
            self.budget.spend(FRAME_COST, span);
            let (rows, personality, exception_table) = (Vec::new(), None, None);
            self.frames.push(PendingFrame {
                frame: Frame { function, section, span, rows, personality, exception_table },
                state: None,
                start,
                items_at_last_row: start.items,
                personality_is_indirect: false,
                table: None,
                is_arm: false,
            });
            self.frames.len() - 1
        });
        self.open.insert(section, index);
        &mut self.frames[index]
    }

    fn flush_line(&mut self, context: &Context) {
        if let Some((entry, span)) = self.pending_line.take() {
            let here = *self.here(context);
            let (function, start) = here.function.unzip();
            let instruction = here.instructions - start.unwrap_or(0);
            self.budget.spend(1, span);
            self.summary.lines.push(&entry, context.current_section(), function, instruction, span);
        }
    }

    fn keep_table_data(&mut self, context: &Context, data: &Data<'_>, span: Span) {
        if self.budget.lasts(context) {
            self.budget.spend(self.tables.data(context.current_section(), data), span);
        }
    }

    fn count_instruction(&mut self, context: &Context) {
        self.flush_line(context);
        self.fresh_label = None;
        let here = self.here(context);
        here.instructions += 1;
        here.items += 1;
    }
}

impl Streamer for ModuleInfo {
    fn label(&mut self, context: &Context, symbol: Symbol, _: Span) {
        let section = context.current_section();
        self.fresh_label = Some(symbol);
        let name = &context.section(section).name;
        let starts_table = self.table_labels.contains(&symbol)
            || memchr::memmem::find(name, b"except_tab").is_some();
        self.tables.label(section, symbol, starts_table);
        if context.is_temporary(symbol) {
            return;
        }
        let here = self.here(context);
        here.labels += 1;
        here.function = Some((symbol, here.instructions));
        let items = here.items;
        // GCC puts the label of a function's cold part after `.cfi_startproc`.
        if let Some(&index) = self.open.get(&section)
            && self.frames[index].start.items == items
        {
            self.frames[index].frame.function = Some(symbol);
        }
    }

    fn reference(&mut self, _: &Context, symbol: Symbol, _: Span) {
        self.last_reference = Some(symbol);
    }

    fn resolved_reference(&mut self, _: &Context, _: Symbol, _: Span) {}

    fn instruction(&mut self, context: &Context, _: &Instruction) {
        self.count_instruction(context);
    }

    fn data(&mut self, context: &Context, data: &Data<'_>, span: Span) {
        let section = context.current_section();
        match data {
            Data::Instruction { .. } => return self.count_instruction(context),
            Data::Align { .. } => return self.keep_table_data(context, data, span),
            _ => {}
        }
        if let Some(label) = self.fresh_label.take() {
            if let Some(frame) = self.awaits_table.take() {
                self.frames[frame].table = Some(label);
                self.tables.label(section, label, true);
            }
            if let Data::Integer { value: Expr::Symbol(target), .. } = data
                && context.section(section).kind() != SectionKind::Metadata
            {
                self.pointers.insert(label, target.symbol);
            }
        }
        self.keep_table_data(context, data, span);
        let here = self.here(context);
        here.items += 1;
        here.data_bytes = here.data_bytes.saturating_add(table::known_size(data).unwrap_or(0));
    }

    fn cfi(&mut self, context: &Context, cfi: &Cfi, span: Span) {
        if !self.budget.lasts(context) {
            return;
        }
        let (section, here) = (context.current_section(), *self.here(context));
        if let Cfi::Start { simple } = *cfi {
            let state = FrameState::new(self.convention, simple);
            self.start_frame(context, span).state = Some(state);
        }
        let Some(&index) = self.open.get(&section) else { return };
        let pending = &mut self.frames[index];
        match cfi {
            Cfi::End if pending.is_arm => {}
            Cfi::End => drop(self.open.remove(&section)),
            Cfi::Personality(encoding, routine) => {
                pending.frame.personality = routine.as_ref().and_then(Expr::as_symbol);
                pending.personality_is_indirect = encoding & INDIRECT != 0;
            }
            Cfi::Lsda(_, table) => {
                pending.table = table.as_ref().and_then(Expr::as_symbol);
                self.table_labels.extend(pending.table);
            }
            _ => {
                let Some(state) = &mut pending.state else { return };
                let applied = state.apply(cfi);
                self.budget.spend(1 + state.rules().registers.len(), span);
                let rows = &mut pending.frame.rows;
                if std::mem::replace(&mut pending.items_at_last_row, here.items) == here.items {
                    // The last row covers no code.
                    rows.pop_if(|row| {
                        row.instruction == here.instructions - pending.start.instructions
                    });
                }
                if rows.last().is_none_or(|row| row.rules != *state.rules()) {
                    let instruction = here.instructions - pending.start.instructions;
                    rows.push(FrameRow { instruction, span, rules: state.rules().clone() });
                }
                if let Err(cause) = applied {
                    self.warn(span, cause);
                }
            }
        }
    }

    fn file(&mut self, context: &Context, entry: &FileEntry, span: Span) {
        if self.budget.lasts(context) {
            self.budget.spend(1, span);
            self.summary.lines.add_file(entry);
        }
    }

    fn line(&mut self, context: &Context, entry: &LineEntry, span: Span) {
        self.flush_line(context);
        self.pending_line = Some((*entry, span)).filter(|_| self.budget.lasts(context));
        if entry.has_view {
            self.flush_line(context);
        }
    }

    /// Arm and Windows have unwind directives of their own, which have no events.
    fn statement(&mut self, context: &Context, text: &[u8], span: Span) {
        let named = self.last_reference.take();
        if !self.budget.lasts(context) {
            return;
        }
        let last = self.frames.len().checked_sub(1);
        match (text.split(u8::is_ascii_whitespace).next().unwrap_or_default(), last) {
            (b".fnstart", _) => self.start_frame(context, span).is_arm = true,
            (b".seh_proc", _) => {
                let frame = &mut self.start_frame(context, span).frame;
                frame.function = named.or(frame.function);
            }
            (b".personality" | b".seh_handler", Some(last)) => {
                self.frames[last].frame.personality = named;
            }
            (b".handlerdata" | b".seh_handlerdata", Some(last)) => {
                // Microsoft's routines have tables of other layouts.
                let is_gnu = |routine| {
                    memchr::memmem::find(context.name(routine).0, b"personality").is_some()
                };
                self.awaits_table =
                    self.frames[last].frame.personality.is_some_and(is_gnu).then_some(last);
                self.fresh_label = None;
            }
            (b".fnend" | b".seh_endproc", Some(last)) => {
                self.open.remove(&self.frames[last].frame.section);
            }
            _ => {}
        }
    }
}
