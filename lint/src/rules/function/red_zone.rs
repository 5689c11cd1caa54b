//! A function counts on what it left below the stack pointer.

use asmlens_flow::NodeId;
use asmlens_flow::function::facts::Exposure;

use crate::draft::Draft;
use crate::function::{Reporter, Subject, Text, Violation};

struct ExposedLoad {
    load: NodeId,
    exposure: Exposure,
}

impl Violation for ExposedLoad {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let Exposure { store, call } = self.exposure;
        let (place, consequence) = match call {
            Some(_) => {
                ("below the stack pointer across a call", "The callee builds its own frame there.")
            }
            None => (
                "below the stack pointer, outside any red zone",
                "A signal or an interrupt may overwrite it at any moment.",
            ),
        };
        Draft::new(["below"], format!("{function} keeps a value {place}"))
            .labels(store.map(|it| (text.at(it), "stored here".into())))
            .labels(call.map(|it| (text.at(it), "this call may overwrite it".into())))
            .label(text.at(self.load), "loaded here")
            .consequence(consequence)
            .repair(
                "move the stack pointer below the value first, and back only after its last use",
            )
    }
}

pub(crate) fn check(text: &Text<'_>, report: &mut Reporter<'_>) {
    // A compiler knows what its callees pop, and whether it has been given a red zone.
    for function in text.functions.iter().filter(|_| !text.is_compiled()) {
        if let Some(&(load, exposure)) = function.facts.exposed_loads.first() {
            report.add(function, ExposedLoad { load, exposure });
        }
    }
}
