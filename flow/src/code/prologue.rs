//! The frames that Windows' `.seh_*` and Arm's `.save` and `.pad` describe. Both state the frame
//! once, as the prologue leaves it.

use std::ops::Range;

use asmlens_targets::Assembler;
use asmlens_targets::effects::{Bank, Machine, Reg, Slice, TargetMachine};
use asmlens_targets::mc::{Context, Expr, Span};

use super::NodeId;

/// The most registers that one frame is followed for.
const MAX_SAVES: usize = 64;

/// One function's frame. Offsets count from the stack pointer's value before the call.
#[derive(Debug)]
pub struct Prologue {
    pub nodes: Range<NodeId>,
    /// The first node after `.seh_endprologue`.
    pub(crate) body: Option<NodeId>,
    /// Where the stack pointer ends up.
    pub(crate) depth: i64,
    /// The frame pointer, and where it points.
    pub(crate) frame_pointer: Option<(Reg, i64)>,
    pub(crate) saves: Vec<(Slice, i64, Span)>,
    /// Whether `saves` is meant to list every register that is saved.
    pub(crate) lists_saves: bool,
    /// The last directive that moved the stack pointer, else the first of all.
    pub(crate) span: Span,
    /// Whether it can be unwound, by directives that are all understood.
    pub(crate) is_understood: bool,
    /// What `.seh_savereg` counts from, once `.seh_setframe` has fixed that.
    base: Option<i64>,
    /// The saves that count from there.
    relative: Vec<(Slice, i64, Span)>,
}

#[derive(Debug, Default)]
pub struct Prologues {
    closed: Vec<Prologue>,
    open: Option<Prologue>,
}

/// One directive, and what it takes to read its operands.
pub(super) struct Directive<'a> {
    pub context: &'a Context,
    pub machine: &'a TargetMachine,
    pub name: &'a str,
    pub operands: &'a str,
    pub span: Span,
    /// The node that will come next.
    pub next: NodeId,
}

impl Prologues {
    /// The frame that `id` lies in.
    pub fn at(&self, id: NodeId) -> Option<&Prologue> {
        let index = self.closed.partition_point(|it| it.nodes.end <= id);
        self.closed.get(index).filter(|it| it.nodes.contains(&id))
    }

    /// Whether a statement that starts so may describe a frame.
    pub(super) fn wants(&self, text: &[u8]) -> bool {
        let starts: &[&[u8]] = match self.open {
            Some(_) => &[
                b".seh_",
                b".fn",
                b".save",
                b".vsave",
                b".pad",
                b".setfp",
                b".movsp",
                b".cantunwind",
                b".unwind_raw",
            ],
            None => &[b".seh_proc", b".fnstart"],
        };
        starts.iter().any(|start| text.starts_with(start))
    }

    /// Applies a directive, and says whether it ends a function.
    pub(super) fn apply(&mut self, directive: &Directive<'_>) -> bool {
        let Directive { name, span, next, machine, .. } = *directive;
        if matches!(name, ".seh_proc" | ".fnstart") {
            let pushes = machine.link_register().is_none();
            self.open = Some(Prologue {
                nodes: next..next,
                body: None,
                depth: if pushes { -directive.word() } else { 0 },
                frame_pointer: None,
                saves: Vec::new(),
                lists_saves: pushes || name == ".fnstart",
                span,
                is_understood: true,
                base: None,
                relative: Vec::new(),
            });
        } else if let Some(mut frame) =
            self.open.take_if(|_| matches!(name, ".seh_endproc" | ".fnend"))
        {
            let base = frame.base.unwrap_or(frame.depth);
            let relative = frame.relative.drain(..);
            frame.saves.extend(relative.map(|(slice, at, span)| (slice, base + at, span)));
            frame.nodes.end = next;
            self.closed.push(frame);
            return true;
        } else if let Some(frame) = self.open.as_mut().filter(|it| it.is_understood) {
            frame.is_understood = frame.apply(directive).is_some()
                && frame.saves.len() + frame.relative.len() <= MAX_SAVES;
        }
        false
    }
}

impl Prologue {
    fn apply(&mut self, directive: &Directive<'_>) -> Option<()> {
        let (span, operands) = (directive.span, directive.operands);
        let operand = |index| operands.split(',').nth(index);
        let number = |index| directive.number(operand(index)?);
        let register = |bank| directive.register(operand(0)?, bank);
        let depth = self.depth;
        match directive.name {
            ".seh_startchained" | ".seh_splitchained" => return None,
            // Epilogues repeat the prologue's directives.
            _ if self.body.is_some() => {}
            ".seh_endprologue" => self.body = Some(directive.next),
            ".seh_stackalloc" | ".pad" => self.depth -= number(0)?,
            ".seh_pushreg" => {
                self.depth -= directive.word();
                self.saves.push((register(Bank::General)?, self.depth, span));
            }
            ".seh_setframe" => {
                self.frame_pointer = Some((register(Bank::General)?.reg, depth + number(1)?));
                self.base = Some(depth);
            }
            ".seh_savereg" => self.relative.push((register(Bank::General)?, number(1)?, span)),
            ".seh_savexmm" => self.relative.push((register(Bank::Vector)?, number(1)?, span)),
            ".seh_set_fp" | ".seh_add_fp" => {
                let offset = if operands.is_empty() { 0 } else { number(0)? };
                self.frame_pointer = Some((directive.machine.register("x29")?.reg, depth + offset));
            }
            name if name.starts_with(".seh_save_") && !name.ends_with("regs") => {
                if name.ends_with("_x") || name.ends_with("_px") {
                    self.depth -= directive.number(operands.rsplit(',').next()?)?;
                }
            }
            ".seh_nop" | ".seh_handler" | ".seh_handlerdata" | ".seh_pac_sign_lr"
            | ".seh_unwindversion" => {}
            ".save" | ".vsave" => {
                for slice in directive.list()?.into_iter().rev() {
                    self.depth -= i64::from(slice.bits / 8);
                    self.saves.push((slice, self.depth, span));
                }
            }
            ".setfp"
                if directive.register(operand(1)?, Bank::General)?
                    == directive.machine.stack_pointer() =>
            {
                let offset = if operand(2).is_some() { number(2)? } else { 0 };
                self.frame_pointer = Some((register(Bank::General)?.reg, depth + offset));
            }
            _ => return None,
        }
        if self.depth != depth {
            self.span = span;
        }
        i32::try_from(self.depth).ok().map(drop)
    }
}

impl Directive<'_> {
    fn word(&self) -> i64 {
        (self.machine.stack_pointer().bits / 8).into()
    }

    fn register(&self, text: &str, bank: Bank) -> Option<Slice> {
        let name = text.trim().trim_start_matches('%').to_ascii_lowercase();
        match name.parse() {
            Ok(number @ 0..16) => {
                Some(Reg::new(bank, number).low(if bank == Bank::General { 64 } else { 128 }))
            }
            _ => self.machine.register(&name),
        }
    }

    /// The registers of `{r4-r7, lr}`, from the lowest address up.
    fn list(&self) -> Option<Vec<Slice>> {
        let mut all = Vec::new();
        for item in self.operands.strip_prefix('{')?.strip_suffix('}')?.split(',') {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let [first, last] = [first, last].map(|it| self.register(it, Bank::General));
            let (mut slice, last) = (first?, last?);
            while slice <= last && slice.reg.bank == last.reg.bank {
                all.push(slice);
                slice.start += slice.bits;
                if slice.start >= self.machine.width(slice.reg.bank) {
                    slice = Reg::new(slice.reg.bank, slice.reg.number + 1).low(slice.bits);
                }
            }
        }
        all.sort_unstable();
        Some(all)
    }

    /// The value of an operand. The parser keeps none of these, so a rare expression is read again.
    fn number(&self, text: &str) -> Option<i64> {
        let text = text.trim().trim_start_matches(['#', '$']);
        if let Some(number) = text.parse::<i32>().ok().filter(|_| !text.starts_with('0')) {
            return Some(number.into());
        }
        if text == "0" {
            return Some(0);
        }
        let value = |context: &Context, name: &str| {
            context.evaluate(&Expr::symbol(context.find(name)?, Span::NONE)).ok()?.as_constant()
        };
        let mut assembler = Assembler::new(self.machine.target());
        for name in text.split(|it: char| !it.is_alphanumeric() && !"_.$".contains(it)) {
            if let Some(number) = value(self.context, name) {
                assembler.define(name, number);
            }
        }
        assembler.feed("", format!(".set \"the value\", {text}"), &mut ());
        value(assembler.context(), "the value").filter(|&it| i32::try_from(it).is_ok())
    }
}
