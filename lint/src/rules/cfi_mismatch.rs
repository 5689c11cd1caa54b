//! The frame that unwind directives state differs from what the instructions do.

mod prologue;

use std::collections::BTreeMap;

use asmlens_flow::NodeId;
use asmlens_flow::frame::{Edge, Exit, FrameValues, Frames, Held, Row, UnwindTable};
use asmlens_targets::effects::{Bank, Machine, Operation, Reg, Source, TargetMachine};
use asmlens_targets::mc::module_info::RegisterRule;
use asmlens_targets::mc::{ObjectFormat, Span};
use rustc_hash::FxHashMap;

use crate::draft::{Anchor, Draft};
use crate::function::{Reporter, Text};
use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "cfi-mismatch",
    severity: Severity::Warning,
    summary: "The frame that unwind directives state differs from what the instructions do",
    explanation: "Debuggers, profilers and exceptions unwind the stack by these directives. Where they are wrong, a
backtrace is lost or an exception ends the program.

The rule follows the stack pointer and the integer registers along every path, and reports one
fault in a function: a wrong frame address, else a wrong or missing register. The frame must be right
at every call and after every directive. On x86 ELF it must also be right between them. Elsewhere
compilers may describe a prologue late and an epilogue not at all, so a file is held to that only if
it describes most of its own at once. A global function must start with the frame that a call makes.
Windows' `.seh_*` and Arm's `.save`, `.vsave`, `.pad` and `.setfp` are held to the frame's size and to
each saved register's place, after the prologue and at every call.",
    language: "asm",
    bad: r#"f:  .cfi_startproc
    pushq %rbx
    call g
    popq %rbx
    ret
    .cfi_endproc
    .section .note.GNU-stack, "", @progbits"#,
    good: r#"f:  .cfi_startproc
    pushq %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    call g
    popq %rbx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .section .note.GNU-stack, "", @progbits"#,
};

/// How many instructions may stand between a change of the frame and its directive.
const MAX_DELAY: usize = 4;
/// How many may stand between a directive and the store that makes its frame.
const MAX_PROLOGUE: usize = 64;
/// The largest frame that every CPU can make in one instruction.
const MAX_STEP: u64 = 508;

/// When a wrong frame address matters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Always,
    /// If the file describes at once how its frames grow.
    Prologue,
    /// If it describes how they shrink.
    Epilogue,
    /// On x86 ELF only: elsewhere compilers forget an early exit that calls nothing.
    Branch,
    Register,
}

struct Mismatch {
    at: Span,
    message: String,
    /// The directive that is in force.
    stated: Option<(Span, String)>,
    repair: String,
}

struct Check<'a> {
    table: &'a UnwindTable<'a>,
    frames: &'a Frames<'a>,
    machine: &'a TargetMachine,
    /// A mask of the registers that an unwinder has to restore.
    preserved: u128,
    /// For each frame, a mask of the registers that have a rule anywhere in it.
    described: FxHashMap<NodeId, u128>,
    /// For each frame, the last instruction that put its address out of step with the rules.
    origins: FxHashMap<NodeId, NodeId>,
    /// The first of each class in each frame.
    found: BTreeMap<(NodeId, Class), Mismatch>,
    /// For each class, how many more changes were described at once than were not.
    habit: [i64; 5],
}

pub(super) fn check_functions(text: &Text<'_>, report: &mut Reporter<'_>) {
    if !text.unwind.rows.is_empty() {
        check_rows(&Frames::solve(text.unwind, text.machine, text.context), text.machine, report);
    }
    for function in &text.functions {
        function.facts.unwind_mismatch.into_iter().for_each(|it| _ = report.add(function, it));
    }
}

fn check_rows(frames: &Frames<'_>, machine: &TargetMachine, report: &mut Reporter<'_>) {
    let (table, target) = (frames.table, machine.target());
    let preserved = machine.abi("C").unwrap_or_default().preserved;
    let preserved = preserved.iter().map(|slice| slice.reg).chain(machine.link_register());
    let mut check = Check {
        table,
        frames,
        machine,
        preserved: preserved
            .filter(|reg| Some(*reg) != machine.registers().quirks.toc_pointer.map(Reg::general))
            .filter_map(|reg| frames.cell(reg))
            .fold(0, |mask, cell| mask | 1 << cell),
        described: FxHashMap::default(),
        origins: FxHashMap::default(),
        found: BTreeMap::new(),
        habit: [0; 5],
    };
    for row in &table.rows {
        *check.described.entry(row.frame).or_default() |= check.with_rules(row);
    }
    frames.for_each_edge(|edge| {
        // The outermost frame is never unwound.
        let return_address = table.row(edge.to).rules.register(table.convention.return_address);
        if return_address != Some(&RegisterRule::Undefined) {
            check.frame_address(&edge);
            check.new_saves(&edge);
            check.missing_saves(&edge);
        }
    });

    let is_exact = target.cpu().dwarf.is_asynchronous && target.format() == ObjectFormat::Elf;
    let mut last = None;
    for ((frame, class), mismatch) in check.found {
        let matters = matches!(class, Class::Always | Class::Register)
            || is_exact
            || check.habit[class as usize] > 0;
        // A wrong frame address puts everything after it wrong.
        if !matters || last.replace(frame) == Some(frame) {
            continue;
        }
        let consequence = match class {
            Class::Register => {
                "An exception or a debugger will give the caller a wrong value in this register."
            }
            _ => "An exception, a debugger or a profiler that unwinds from here will lose its way.",
        };
        let draft = Draft::new([&mismatch.message], &mismatch.message)
            .consequence(consequence)
            .repair(mismatch.repair);
        let labels = [(mismatch.at, String::new())].into_iter().chain(mismatch.stated);
        report.add_draft(draft.labels(labels.map(|(span, message)| (Anchor::Span(span), message))));
    }
}

impl Check<'_> {
    fn name(&self, register: u8) -> String {
        let bits = self.machine.stack_pointer().bits;
        self.machine.name(self.frames.reg(register).low(bits))
    }

    fn span(&self, node: NodeId) -> Span {
        self.table.code[node].span
    }

    fn with_rules(&self, row: &Row) -> u128 {
        let numbers =
            row.rules.registers.iter().filter_map(|(dwarf, _)| self.frames.register(*dwarf));
        numbers.fold(0, |mask, number| mask | 1 << number)
    }

    /// Whether `state` is what `row` says of the frame address, if that can be told.
    fn agrees(&self, row: &Row, state: &FrameValues) -> Option<bool> {
        let (register, offset) = self.frames.anchor(row)?;
        let value = state.registers[usize::from(register)];
        (value != Held::Unknown).then_some(value == Held::Frame(offset))
    }

    fn frame_address(&mut self, edge: &Edge<'_>) {
        let (old, row) = (self.table.row(edge.from), self.table.row(edge.to));
        let Some((register, stated)) = self.frames.anchor(row) else { return };
        let Some(agrees) = self.agrees(row, edge.after) else { return };
        let value = edge.after.registers[usize::from(register)];
        let is_restated = old.rules.cfa != row.rules.cfa;
        let is_jump = Some(edge.to) != self.table.entry(edge.from).next;
        if agrees && !is_restated {
            return;
        }
        let was_right = self.agrees(old, edge.before) != Some(false);
        let stack = usize::from(self.machine.stack_pointer().reg.number);
        let drops_frame_pointer = usize::from(register) == stack
            && self.frames.anchor(old).is_some_and(|(old, _)| old != register);
        let class = match (edge.before.registers[stack], edge.after.registers[stack]) {
            _ if is_jump => Class::Branch,
            (Held::Frame(before), Held::Frame(after)) if after > before => Class::Epilogue,
            _ if matches!(value, Held::Caller(..)) || drops_frame_pointer => Class::Epilogue,
            _ => Class::Prologue,
        };
        if agrees || is_restated && (value == Held::Other || value.is_argument_in(register)) {
            self.habit[class as usize] += i64::from(was_right && is_restated && !is_jump);
            return;
        }
        if was_right {
            self.habit[class as usize] -= i64::from(!is_restated || is_jump);
            self.origins.insert(row.frame, edge.from);
        }
        let class = match self.table.entry(edge.to).exit {
            Exit::Call => Class::Always,
            _ if self.is_only_early(edge.to, register, value, stated) => return,
            _ if is_restated && !is_jump => Class::Always,
            _ if !was_right || self.is_only_late(edge.to, register, value) => return,
            _ if self.is_split(edge.from, register, stated) => return,
            _ => class,
        };
        if self.found.contains_key(&(row.frame, class)) {
            return;
        }
        let name = self.name(register);
        let bias = self.table.convention.cfa_bias;
        let address = |offset: i32| {
            let offset = i64::from(offset) - bias;
            format!("`{name} {} {}`", if offset > 0 { '-' } else { '+' }, offset.unsigned_abs())
        };
        let origin = self.origins.get(&row.frame).copied().unwrap_or(edge.from);
        let (message, repair) = match value {
            Held::Frame(real) => (
                format!(
                    "the frame address is {} after this, but is stated to be {}",
                    address(real),
                    address(stated)
                ),
                format!(
                    "State the offset {} with `.cfi_def_cfa_offset` where it comes to hold.",
                    bias - i64::from(real)
                ),
            ),
            _ => (
                format!(
                    "the frame address is stated to be {}, but `{name}` has lost track of it after this",
                    address(stated)
                ),
                "Keep the frame address in another register, and name that with `.cfi_def_cfa`."
                    .into(),
            ),
        };
        let stated = Some((row.cfa_span, format!("this makes it {}", address(stated))));
        self.found.insert(
            (row.frame, class),
            Mismatch { at: self.span(origin), message, stated, repair },
        );
    }

    /// Whether the right directive follows, after a few instructions that leave the frame alone.
    /// Compilers' schedulers move such instructions in between.
    fn is_only_late(&self, first: NodeId, register: u8, value: Held) -> bool {
        let is_idle = |&(node, _): &(NodeId, _)| {
            let mut writes = self.table.code[node].effects.writes.iter();
            self.table.entry(node).exit == Exit::Next
                && !writes.any(|it| it.slice.reg == Reg::new(Bank::General, register))
        };
        let mut anchors = self.anchors_after(first).take_while(is_idle).filter_map(|it| it.1);
        anchors.any(|(other, offset)| other == register && value == Held::Frame(offset))
    }

    /// Whether a store that makes the frame follows, before control goes anywhere. Where frames need
    /// be right only at calls, a compiler may state one before it exists.
    fn is_only_early(&self, first: NodeId, register: u8, value: Held, stated: i32) -> bool {
        let next = |&node: &NodeId| self.table.entry(node).next;
        let nodes = std::iter::successors(Some(first), next).take(MAX_PROLOGUE);
        let mut effects = nodes
            .take_while(|&it| self.table.entry(it).exit == Exit::Next)
            .map(|it| &self.table.code[it].effects);
        let own = self.frames.reg(register);
        let step = effects.find(|it| it.writes.iter().any(|it| it.slice.reg == own));
        let address =
            step.and_then(|it| it.memory.first()).filter(|it| it.writes).map(|it| it.address);
        !self.machine.target().cpu().dwarf.is_asynchronous
            && matches!((value, address), (Held::Frame(at), Some(it)) if i64::from(at) + it.offset == stated.into())
    }

    /// Whether `first` starts a large change that is made in steps, and described after the last.
    fn is_split(&self, first: NodeId, register: u8, start: i32) -> bool {
        let mut total = 0;
        for (node, anchor) in self.anchors_after(first) {
            let (Some(step), Some((_, offset))) = (self.adjustment(node, register), anchor) else {
                break;
            };
            total += i64::from(step);
            if offset != start {
                return i64::from(offset) - i64::from(start) == total
                    && total.unsigned_abs() > MAX_STEP;
            }
        }
        false
    }

    /// A few instructions from `first` on, each with what the frame is found by after it.
    fn anchors_after(&self, first: NodeId) -> impl Iterator<Item = (NodeId, Option<(u8, i32)>)> {
        let next = |&node: &NodeId| self.table.entry(node).next;
        let nodes = std::iter::successors(Some(first), next).take(MAX_DELAY);
        nodes.filter_map(move |node| Some((node, self.frames.anchor(self.table.row(next(&node)?)))))
    }

    /// What an instruction adds to `register`, if it is one piece of arithmetic.
    fn adjustment(&self, node: NodeId, register: u8) -> Option<i32> {
        let effects = &self.table.code[node].effects;
        let ([write], []) = (&effects.writes[..], &effects.memory[..]) else { return None };
        let own = Source::from(write.slice);
        match effects.transfers.first().map(|transfer| transfer.operation) {
            _ if write.slice.reg != Reg::new(Bank::General, register) => Some(0),
            Some(Operation::Add(from, Source::Constant(by))) if from == own => Some(by as i32),
            Some(Operation::Subtract(from, Source::Constant(by))) if from == own => {
                Some(by.wrapping_neg() as i32)
            }
            _ => None,
        }
    }

    /// Checks each `.cfi_offset` where it comes into force.
    fn new_saves(&mut self, edge: &Edge<'_>) {
        let row = self.table.row(edge.to);
        let is_new = Some(edge.to) == self.table.entry(edge.from).next
            && !std::ptr::eq(row, self.table.row(edge.from));
        if !is_new || self.agrees(row, edge.after) == Some(false) {
            return;
        }
        let bias = self.table.convention.cfa_bias;
        for &(dwarf, span) in &row.saves {
            let (Some(register), Some(&RegisterRule::Offset(stated))) =
                (self.frames.register(dwarf), row.rules.register(dwarf))
            else {
                continue;
            };
            let (name, there) =
                (self.name(register), edge.after.spill(stated.wrapping_add(bias) as i32));
            let real = edge.after.spills().find(|spill| spill.1 == Held::Caller(register, 0));
            let real = real.map(|(at, held)| (i64::from(at) - bias, held));
            let (message, repair) = match (there, real) {
                (Some(Held::Caller(other, _)), _) if other == register => continue,
                (_, Some((real, _))) => (
                    format!(
                        "`{name}` is saved at offset {real} from the frame address, not at {stated}"
                    ),
                    format!("State the offset {real} with `.cfi_offset`."),
                ),
                (Some(Held::Caller(other, _)), None) if self.preserved >> other & 1 != 0 => {
                    let other = self.name(other);
                    (
                        format!(
                            "offset {stated} from the frame address holds `{other}`, not `{name}`"
                        ),
                        format!("Name `{other}` here."),
                    )
                }
                _ => continue,
            };
            let mismatch = Mismatch { at: span, message, stated: None, repair };
            self.found.entry((row.frame, Class::Register)).or_insert(mismatch);
        }
    }

    /// Finds a register that is saved and then changed, with no directive to say where it is.
    fn missing_saves(&mut self, edge: &Edge<'_>) {
        let row = self.table.row(edge.from);
        let is_call = self.table.entry(edge.from).exit == Exit::Call;
        let described = if is_call { self.with_rules(row) } else { self.described[&row.frame] };
        let undescribed = self.preserved & !described;
        for (offset, value) in edge.before.spills() {
            let Held::Caller(register, _) = value else { continue };
            if undescribed >> register & 1 == 0 {
                continue;
            }
            let is_link = self.machine.link_register() == Some(self.frames.reg(register));
            let now = edge.after.registers[usize::from(register)];
            let is_changed = match now {
                _ if is_call && is_link => true,
                Held::Unknown => edge.before.registers[usize::from(register)] == value,
                _ => now != value,
            };
            if is_changed && !self.found.contains_key(&(row.frame, Class::Register)) {
                let name = self.name(register);
                let mismatch = Mismatch {
                    at: self.span(edge.from),
                    message: format!(
                        "`{name}` has changed, and no directive says where it is saved"
                    ),
                    stated: None,
                    repair: format!(
                        "Add `.cfi_offset {name}, {offset}` after the instruction that saves it."
                    ),
                };
                self.found.insert((row.frame, Class::Register), mismatch);
            }
        }
    }
}
