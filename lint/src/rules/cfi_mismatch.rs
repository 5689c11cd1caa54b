//! In a function with `.cfi_*` directives, the stated frame differs from what the instructions do.

use std::collections::{BTreeMap, HashMap};

use asmlens_targets::Triple;
use asmlens_targets::effects::{Bank, Machine, Reg, TargetMachine};
use asmlens_targets::mc::module_info::RegisterRule;
use asmlens_targets::mc::{ObjectFormat, Span};

use crate::file::FileReport;
use crate::file::frames::{Frames, Kind, Row};
use crate::file::values::{Edge, State, Value, Values};
use crate::{Documentation, Rule, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "cfi-mismatch",
    severity: Severity::Warning,
    summary: "In a function with `.cfi_*` directives, the stated frame differs from what the instructions do",
    explanation: "Debuggers, profilers and exceptions unwind the stack by these directives. Where they are wrong, a
backtrace is lost or an exception ends the program.

The rule follows the stack pointer and the integer registers along every path, and reports one
fault in a function: a wrong frame address, else a wrong or missing register. The frame must be right
at every call and after every directive. On x86 ELF it must also be right between them. Elsewhere
compilers may describe a prologue late and an epilogue not at all, so a file is held to that only if
it describes most of its own at once.",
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
    frames: &'a Frames,
    values: &'a Values<'a>,
    machine: &'a TargetMachine,
    /// A mask of the registers that an unwinder has to restore.
    preserved: u32,
    /// For each frame, a mask of the registers that have a rule anywhere in it.
    described: HashMap<u32, u32>,
    /// For each frame, the last instruction that put its address out of step with the rules.
    origins: HashMap<u32, u32>,
    /// The first of each class in each frame.
    found: BTreeMap<(u32, Class), Mismatch>,
    /// For each class, how many more changes were described at once than were not.
    habit: [i64; 5],
}

pub(crate) fn check(
    frames: &Frames,
    machine: &TargetMachine,
    target: &Triple,
    report: &mut FileReport<'_>,
) {
    let values = Values::solve(frames, machine, report.context);
    let preserved = machine.abi("C").unwrap_or_default().preserved;
    let preserved = preserved.iter().map(|slice| slice.reg).chain(machine.link_register());
    let mut check = Check {
        frames,
        values: &values,
        machine,
        preserved: preserved
            .filter(|reg| reg.bank == Bank::General)
            .fold(0, |mask, reg| mask | 1 << reg.number),
        described: HashMap::new(),
        origins: HashMap::new(),
        found: BTreeMap::new(),
        habit: [0; 5],
    };
    for row in &frames.rows {
        *check.described.entry(row.frame).or_default() |= check.with_rules(row);
    }
    values.for_each_edge(|edge| {
        // The outermost frame is never unwound.
        let return_address = frames.row(edge.to).rules.register(frames.convention.return_address);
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
        let stated = mismatch.stated.map(|(span, text)| report.label(span, text));
        let finding = report.finding(Rule::CfiMismatch, mismatch.at, mismatch.message);
        finding.secondary.extend(stated);
        finding.consequence = match class {
            Class::Register => {
                "An exception or a debugger will give the caller a wrong value in this register."
            }
            _ => "An exception, a debugger or a profiler that unwinds from here will lose its way.",
        }
        .into();
        finding.repair = mismatch.repair;
    }
}

impl Check<'_> {
    fn name(&self, register: u8) -> String {
        let bits = self.machine.stack_pointer().bits;
        self.machine.name(Reg::new(Bank::General, register).low(bits))
    }

    fn span(&self, node: u32) -> Span {
        self.frames.nodes[node as usize].span
    }

    fn with_rules(&self, row: &Row) -> u32 {
        let numbers =
            row.rules.registers.iter().filter_map(|(dwarf, _)| self.values.register(*dwarf));
        numbers.fold(0, |mask, number| mask | 1 << number)
    }

    /// Whether `state` is what `row` says of the frame address, if that can be told.
    fn agrees(&self, row: &Row, state: &State) -> Option<bool> {
        let (register, offset) = self.values.anchor(row)?;
        let value = state.registers[usize::from(register)];
        (value != Value::Unknown).then_some(value == Value::Frame(offset))
    }

    fn frame_address(&mut self, edge: &Edge<'_>) {
        let (old, row) = (self.frames.row(edge.from), self.frames.row(edge.to));
        let Some((register, stated)) = self.values.anchor(row) else { return };
        let Some(agrees) = self.agrees(row, edge.after) else { return };
        let value = edge.after.registers[usize::from(register)];
        let is_restated = old.rules.cfa != row.rules.cfa;
        let is_jump = edge.to != edge.from + 1;
        let was_right = self.agrees(old, edge.before) != Some(false);
        let stack = usize::from(self.machine.stack_pointer().reg.number);
        let drops_frame_pointer = usize::from(register) == stack
            && self.values.anchor(old).is_some_and(|(old, _)| old != register);
        let class = match (edge.before.registers[stack], edge.after.registers[stack]) {
            _ if is_jump => Class::Branch,
            (Value::Frame(before), Value::Frame(after)) if after > before => Class::Epilogue,
            _ if matches!(value, Value::Caller(_)) || drops_frame_pointer => Class::Epilogue,
            _ => Class::Prologue,
        };
        if agrees || is_restated && (value == Value::Other || value.is_argument_in(register)) {
            self.habit[class as usize] += i64::from(was_right && is_restated && !is_jump);
            return;
        }
        if was_right {
            self.habit[class as usize] -= i64::from(!is_restated || is_jump);
            self.origins.insert(row.frame, edge.from);
        }
        let class = match self.frames.nodes[edge.to as usize].kind {
            Kind::Call => Class::Always,
            _ if is_restated && !is_jump => Class::Always,
            _ if !was_right || self.is_only_late(edge.to, register, value) => return,
            _ if self.is_split(edge.from, register, stated) => return,
            _ => class,
        };
        if self.found.contains_key(&(row.frame, class)) {
            return;
        }
        let name = self.name(register);
        let address = |offset: i32| {
            format!("`{name} {} {}`", if offset > 0 { '-' } else { '+' }, offset.unsigned_abs())
        };
        let origin = self.origins.get(&row.frame).copied().unwrap_or(edge.from);
        let (message, repair) = match value {
            Value::Frame(real) => (
                format!(
                    "the frame address is {} after this, but is stated to be {}",
                    address(real),
                    address(stated)
                ),
                format!(
                    "State the offset {} with `.cfi_def_cfa_offset` where it comes to hold.",
                    -i64::from(real)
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
    fn is_only_late(&self, first: u32, register: u8, value: Value) -> bool {
        let nodes = first..self.frames.nodes.len() as u32 - 1;
        let is_idle = |node: &u32| self.frames.leaves_alone(*node, register);
        nodes.take(MAX_DELAY).take_while(is_idle).any(|node| {
            let anchor = self.values.anchor(self.frames.row(node + 1));
            anchor.is_some_and(|(other, offset)| other == register && value == Value::Frame(offset))
        })
    }

    /// Whether `first` starts a large change that is made in steps, and described after the last.
    fn is_split(&self, first: u32, register: u8, start: i32) -> bool {
        let mut total = 0;
        for node in (first..self.frames.nodes.len() as u32 - 1).take(MAX_DELAY) {
            let Some(step) = self.frames.adjustment(node, register) else { break };
            total += i64::from(step);
            let Some((_, offset)) = self.values.anchor(self.frames.row(node + 1)) else { break };
            if offset != start {
                return i64::from(offset) - i64::from(start) == total
                    && total.unsigned_abs() > MAX_STEP;
            }
        }
        false
    }

    /// Checks each `.cfi_offset` where it comes into force.
    fn new_saves(&mut self, edge: &Edge<'_>) {
        let row = self.frames.row(edge.to);
        let is_new = edge.to == edge.from + 1 && !std::ptr::eq(row, self.frames.row(edge.from));
        if !is_new || self.agrees(row, edge.after) == Some(false) {
            return;
        }
        for &(dwarf, span) in &row.saves {
            let (Some(register), Some(&RegisterRule::Offset(stated))) =
                (self.values.register(dwarf), row.rules.register(dwarf))
            else {
                continue;
            };
            let (name, there) = (self.name(register), edge.after.slot(stated as i32));
            let real = edge.after.slots.iter().find(|slot| slot.1 == Value::Caller(register));
            let (message, repair) = match (there, real) {
                (Some(Value::Caller(other)), _) if other == register => continue,
                (_, Some((real, _))) => (
                    format!(
                        "`{name}` is saved at offset {real} from the frame address, not at {stated}"
                    ),
                    format!("State the offset {real} with `.cfi_offset`."),
                ),
                (Some(Value::Caller(other)), None) if self.preserved >> other & 1 != 0 => {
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
        let row = self.frames.row(edge.from);
        let is_call = self.frames.nodes[edge.from as usize].kind == Kind::Call;
        for &(offset, value) in &edge.before.slots {
            let Value::Caller(register) = value else { continue };
            let is_link = self.machine.link_register().is_some_and(|link| link.number == register);
            let now = edge.after.registers[usize::from(register)];
            let is_changed = match now {
                _ if is_call && is_link => true,
                Value::Unknown => edge.before.registers[usize::from(register)] == value,
                _ => now != value,
            };
            if !is_changed || self.preserved >> register & 1 == 0 {
                continue;
            }
            let described = if is_call { self.with_rules(row) } else { self.described[&row.frame] };
            if described >> register & 1 == 0
                && !self.found.contains_key(&(row.frame, Class::Register))
            {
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
