//! Unwind directives differ from a function's entry, from its vector saves, or from its prologue.

use asmlens_flow::function::facts::{UnwindFault, UnwindMismatch};

use crate::draft::{Anchor, Draft};
use crate::function::{Subject, Text, Violation};

impl Violation for UnwindMismatch {
    fn describe(&self, text: &Text<'_>, _: &Subject<'_>) -> Draft {
        let (subject, message) = match self.kind {
            UnwindFault::Frame { register, real, stated } => {
                let name = text.register_name(register);
                let address = |offset: i64| {
                    format!(
                        "`{name} {} {}`",
                        if offset > 0 { '-' } else { '+' },
                        offset.unsigned_abs()
                    )
                };
                let message = format!(
                    "the frame address is {}, but is stated to be {}",
                    address(real),
                    address(stated)
                );
                (name, message)
            }
            UnwindFault::Slot { register, real, stated } => {
                let name = text.slice_name(register);
                let message = match real {
                    Some(real) => format!(
                        "`{name}` is saved at offset {real} from the frame address, not at {stated}"
                    ),
                    None => {
                        format!("offset {stated} from the frame address does not hold `{name}`")
                    }
                };
                (name, message)
            }
            UnwindFault::Undescribed { register } => {
                let name = text.register_name(register.reg);
                let message = format!("`{name}` is saved, and no directive says where");
                (name, message)
            }
        };
        Draft::new([subject], message)
            .label(Anchor::Span(self.directive), "stated here")
            .label(text.at(self.node), "by the time that this runs")
            .consequence(
                "An exception, a debugger or a profiler that unwinds from here will lose its way.",
            )
            .repair("make the directives say what the prologue does")
    }
}
