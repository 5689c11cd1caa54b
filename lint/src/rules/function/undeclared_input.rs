//! A function uses a value that its caller did not give it, or that a callee was free to change.

use asmlens_flow::NodeId;
use asmlens_flow::function::facts::{Depth, ExitKind, Input, StaleRead};
use asmlens_targets::convention::CallingConvention;
use asmlens_targets::effects::{Bank, Machine, Reg};

use crate::Doubt;
use crate::draft::{Draft, list};
use crate::function::{Arguments, Reporter, Slot, Subject, Text, Violation};

/// The most instructions that one finding points at.
const MAX_LABELS: usize = 4;

/// How many scratch registers a function keeps across calls, if it knows their callees better.
const MIN_PRIVATE_REGISTERS: usize = 4;

enum UndefinedRead {
    /// Registers that carry no argument.
    Registers(Vec<(Reg, NodeId)>),
    /// The bits of a register above the parameter with this index and size.
    UpperBits(Reg, NodeId, usize, u64),
    /// The stack beyond the arguments.
    Stack(NodeId),
}

impl Violation for UndefinedRead {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let draft = match *self {
            Self::Registers(ref reads) => {
                let names = Vec::from_iter(reads.iter().map(|it| text.register_name(it.0)));
                let labels = reads.iter().zip(&names).map(|(it, name)| {
                    (text.at(it.1), format!("uses what the caller had in `{name}`"))
                });
                let verb = if names.len() == 1 { "carries" } else { "carry" };
                Draft::new(
                    &names,
                    format!("{function} reads {}, which {verb} no argument", list(&names)),
                )
                .labels(labels.take(MAX_LABELS))
                .repair("take each argument from where the convention and the declaration put it")
            }
            Self::UpperBits(reg, node, index, size) => {
                let (name, number, bits) = (text.register_name(reg), index + 1, 8 * size);
                Draft::new([&name], format!("argument {number} of {function} has only {bits} bits, but all of `{name}` is read"))
                    .label(text.at(node), "read here")
                    .repair("extend the argument first, or declare it as wide as the register")
            }
            Self::Stack(node) => {
                Draft::new(["stack"], format!("{function} reads the stack beyond its arguments"))
                    .label(text.at(node), "read here")
                    .repair("count the pushes in the offset, or declare the missing argument")
            }
        };
        draft.labels(text.declaration_of(function)).consequence(
            "It holds whatever the caller left there, which changes with optimisation.",
        )
    }
}

/// Registers that are read after one call.
struct ReadAfterCall<'a>(&'a [StaleRead]);

impl Violation for ReadAfterCall<'_> {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let names = Vec::from_iter(self.0.iter().map(|it| text.register_name(it.reg)));
        let labels = self
            .0
            .iter()
            .zip(&names)
            .map(|(it, name)| (text.at(it.node), format!("reads `{name}`")));
        let it = if names.len() == 1 { "it" } else { "them" };
        Draft::new(&names, format!("{function} reads {} after a call that may change {it}", list(&names)))
            .labels(labels.take(MAX_LABELS))
            .labels(self.0[0].call.map(|call| (text.at(call), format!("the callee need not preserve {it}"))))
            .consequence("It holds whatever the callee left there, which changes with optimisation.")
            .repair("keep the value in a callee-saved register or on the stack, or state the callee's convention")
    }
}

pub(crate) fn check(text: &Text<'_>, report: &mut Reporter<'_>) {
    if text.is_compiled() {
        return;
    }
    for function in &text.functions {
        let mut reads = function.facts.stale_reads.clone();
        reads.sort_by_key(|it| it.call);
        // One register is an oversight. So many show that the callee is written in assembly too.
        let is_private = reads.len() >= MIN_PRIVATE_REGISTERS;
        for reads in reads.chunk_by(|a, b| a.call == b.call || is_private) {
            report
                .add(function, ReadAfterCall(reads))
                .doubt(Doubt::CalleeConvention.when(is_private));
        }
    }
    for (function, convention) in text.bound().filter(|it| !it.1.is_private) {
        let arguments =
            function.signature.as_ref().map(|it| Arguments::new(text.machine, convention, it));
        let passing = &convention.passing;
        let slot = |register: u8| match &arguments {
            Some(arguments) => arguments.registers[usize::from(register)],
            None if passing
                .integer_arguments
                .iter()
                .chain(passing.hidden_arguments)
                .any(|&it| it == register) =>
            {
                Slot::Full
            }
            None => Slot::Empty,
        };
        // What is copied to the result is used. What merely stays there is for `unwritten-output`.
        let returns = function.balanced_exits().filter(|it| it.kind == ExitKind::Return);
        let returned = returns.flat_map(|exit| {
            arguments.iter().flat_map(|it| it.results).filter_map(|&result| {
                let register = exit.origins[usize::from(result)]
                    .filter(|&it| it != result || slot(it) != Slot::Empty)?;
                Some(Input {
                    register,
                    node: exit.node,
                    is_wide: arguments.as_ref().is_some_and(|it| it.result_size > 4),
                    is_stored: !passing.integer_arguments.contains(&register),
                })
            })
        });
        // Its callers here may set the registers, and be its only ones.
        let is_shared = function.facts.is_called || function.facts.is_tail_called;
        let (mut seen, mut sure, mut doubtful) = (Vec::new(), Vec::new(), Vec::new());
        for input in function.facts.inputs.iter().copied().chain(returned) {
            let reg = Reg::new(Bank::General, input.register);
            match slot(input.register) {
                _ if seen.contains(&reg) => continue,
                Slot::Narrow(index, size) if input.is_wide && !input.is_stored => {
                    report.add(function, UndefinedRead::UpperBits(reg, input.node, index, size));
                }
                Slot::Empty if !is_excused(text, function, convention, input) => {
                    let may_be_argument = arguments.is_none()
                        && (is_shared || passing.regparm_arguments.contains(&input.register));
                    if may_be_argument { &mut doubtful } else { &mut sure }.push((reg, input.node));
                }
                _ => continue,
            }
            seen.push(reg);
        }
        for (reads, doubt) in [(sure, None), (doubtful, Some(Doubt::OwnConvention))] {
            if !reads.is_empty() {
                report.add(function, UndefinedRead::Registers(reads)).doubt(doubt);
            }
        }
        if let (Some((node, end)), Some(size)) =
            (function.facts.stack_input, arguments.and_then(|it| it.stack_size))
            && end as u64 > size
            && function.facts.exits.iter().all(|it| it.depth == Depth::Exact(0))
        {
            report.add(function, UndefinedRead::Stack(node));
        }
    }
}

/// Whether there is reason to read a register that carries no argument.
fn is_excused(
    text: &Text<'_>,
    function: &Subject<'_>,
    convention: &CallingConvention,
    input: Input,
) -> bool {
    let (machine, registers, reg) =
        (text.machine, text.machine.registers(), Reg::new(Bank::General, input.register));
    let frame_pointers =
        [false, true].map(|thumb| (registers.frame_pointer)(machine.target(), thumb));
    let is_ambient = (registers.reserved)(machine.target()).contains(&input.register)
        || text
            .settings
            .fixed_registers
            .iter()
            .any(|it| machine.register(it).is_some_and(|it| it.reg == reg))
        || frame_pointers.contains(&input.register)
            && !text.code[input.node].effects.writes.iter().any(|it| it.slice.reg == reg)
        || Some(reg) == machine.link_register();
    // Saving a context stores every register, whatever it holds.
    let is_saved = input.is_stored
        && (function.signature.is_none()
            || !convention.passing.integer_arguments.contains(&input.register)
            || function.facts.inputs.iter().filter(|it| it.is_stored).count()
                > convention.passing.integer_arguments.len());
    // Counting in a callee-saved register is one fault, unless it shows another convention.
    let is_clobber = function.facts.exits.iter().flat_map(|it| &it.lost).any(|it| it.0.reg == reg)
        && !machine.abi("sysv64").is_some_and(|it| it.arguments.contains(&reg));
    is_ambient || is_saved || is_clobber
}
