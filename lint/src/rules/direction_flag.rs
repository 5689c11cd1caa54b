//! The x86 direction flag is set on exit.

use asmlens_flow::NodeId;
use asmlens_flow::values::ExitKind;
use asmlens_inline::block::Edit;
use asmlens_targets::effects::Flags;

use crate::analysis::Analysis;
use crate::draft::{Draft, Reporter, Violation};
use crate::{Documentation, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "direction-flag",
    severity: Severity::Warning,
    summary: "The x86 direction flag is set on exit",
    explanation: "Every x86 calling convention, and the Rust Reference, requires the direction flag to be clear.
Compilers and C libraries use string instructions without clearing it first, so the next `memcpy`
runs backwards. No clobber excuses it. A function must also clear it before a call.",
    language: "c",
    bad: r#"void copy_down(char *to, const char *from, unsigned long n) {
    __asm__ volatile("std; rep movsb" : "+D"(to), "+S"(from), "+c"(n) : : "memory");
}"#,
    good: r#"void copy_down(char *to, const char *from, unsigned long n) {
    __asm__ volatile("std; rep movsb; cld" : "+D"(to), "+S"(from), "+c"(n) : : "memory");
}"#,
};

struct DirectionLeftSet {
    set_at: NodeId,
    exit: ExitKind,
}

impl Violation for DirectionLeftSet {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        Draft::new(["direction"], "the direction flag may still be set when the block ends")
            .labels(block.at(self.set_at, "set here"))
            .consequence(
                "String instructions in the code that follows, as in `memcpy`, run backwards.",
            )
            .repair("clear it with `cld` on every path")
            .fix(Safety::Safe, (self.exit == ExitKind::End).then(|| Edit::AppendLine("cld".into())))
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    for exit in block.resumptions() {
        if let Some(change) = exit.state.flag(Flags::DIRECTION).change {
            report.add(DirectionLeftSet { set_at: change.node, exit: exit.kind });
        }
    }
}
