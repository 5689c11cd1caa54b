//! A function writes a register that belongs to the platform.

use asmlens_flow::NodeId;
use asmlens_targets::effects::{Access, Bank, Effects, Machine, Reg};

use crate::draft::Draft;
use crate::function::{Reporter, Subject, Text, Violation};
use crate::{Documentation, Doubt, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "reserved-register",
    severity: Severity::Warning,
    summary: "A function writes a register that belongs to the platform",
    explanation: "`x18` is the system's on Darwin, Windows, Android and Fuchsia; RISC-V's `tp` and `gp` are the
thread's and the program's; and `-ffixed-REG` reserves any other. Putting the value back is not
enough: a signal handler may need it meanwhile, and Darwin may clear `x18` at any moment. A function
that only sets such a register, or that loads it with a whole context, gets a note.",
    language: "asm",
    bad: r#"# With --target aarch64-apple-darwin
    .globl _triple
_triple:
    lsl x18, x0, #1
    add x0, x0, x18
    ret"#,
    good: r#"# With --target aarch64-apple-darwin
    .globl _triple
_triple:
    lsl x9, x0, #1
    add x0, x0, x9
    ret"#,
};

struct Written {
    reg: Reg,
    node: NodeId,
}

impl Violation for Written {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let name = text.register_name(self.reg);
        Draft::new(
            [&name],
            format!("{function} writes `{name}`, which is reserved on {}", text.machine.target()),
        )
        .label(text.at(self.node), format!("writes `{name}`"))
        .consequence("The system, or a signal handler, may use or change it at any moment.")
        .repair("use a scratch register")
    }
}

pub(super) fn check_functions(text: &Text<'_>, report: &mut Reporter<'_>) {
    let platform = (text.machine.registers().reserved)(text.machine.target())
        .iter()
        .map(|&it| Reg::new(Bank::General, it));
    let fixed =
        text.settings.fixed_registers.iter().filter_map(|it| Some(text.machine.register(it)?.reg));
    for (reg, is_platforms) in platform.map(|it| (it, true)).chain(fixed.map(|it| (it, false))) {
        let has = |accesses: &[Access]| accesses.iter().any(|it| it.slice.reg == reg);
        // A shadow call stack is pushed and popped through it.
        let is_stack = |effects: &Effects| {
            effects.memory.iter().any(|it| it.address.base.is_some_and(|it| it.reg == reg))
                && effects.writes.len() <= 2
                && text.machine.link_register().is_some_and(|link| {
                    effects.reads.iter().chain(&effects.writes).any(|it| it.slice.reg == link)
                })
        };
        for function in text.functions.iter().filter(|_| !text.is_compiled()) {
            let nodes = || function.function.nodes.iter().map(|&id| (id, &*text.code[id].effects));
            let Some((node, _)) = nodes().find(|it| has(&it.1.writes) && !is_stack(it.1)) else {
                continue;
            };
            let is_used = nodes().any(|it| it.0 > node && has(&it.1.reads) && !has(&it.1.writes));
            let is_set_once =
                nodes().filter(|it| has(&it.1.writes) && !has(&it.1.reads)).count() == 1;
            let is_meant =
                !is_platforms || function.facts.exits.is_empty() || !is_used && is_set_once;
            report
                .add(function, Written { reg, node })
                .doubt(Doubt::SetsPlatformRegister.when(is_meant));
        }
    }
}
