//! A function returns without setting the result that it is declared to have.

use asmlens_flow::NodeId;
use asmlens_flow::function::facts::ExitKind;
use asmlens_targets::effects::{Bank, Reg};

use crate::draft::Draft;
use crate::function::{Arguments, Reporter, Slot, Subject, Text, Violation};

struct ResultNotSet {
    reg: Reg,
    returns_at: NodeId,
}

impl Violation for ResultNotSet {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let name = text.register_name(self.reg);
        Draft::new(
            [&name],
            format!("{function} may return without putting all of its result in `{name}`"),
        )
        .label(text.at(self.returns_at), "returns here")
        .labels(text.declaration_of(function))
        .consequence("The caller then reads whatever it had left there itself.")
        .repair(format!("set `{name}` on every path, or declare no result"))
    }
}

pub(crate) fn check(text: &Text<'_>, report: &mut Reporter<'_>) {
    for (function, convention) in text.bound().filter(|it| !text.is_compiled() && !it.1.is_private)
    {
        let Some(signature) = &function.signature else { continue };
        let arguments = Arguments::new(text.machine, convention, signature);
        let unset =
            function.balanced_exits().filter(|it| it.kind == ExitKind::Return).find_map(|exit| {
                let is_unset = |&&it: &&u8| {
                    (exit.origins[usize::from(it)] == Some(it)
                        || exit.partly_written >> it & 1 != 0 && arguments.result_size >= 4)
                        && arguments.registers[usize::from(it)] == Slot::Empty
                };
                let integer =
                    arguments.results.iter().find(is_unset).map(|&it| Reg::new(Bank::General, it));
                let float = convention
                    .passing
                    .float_result
                    .filter(|_| arguments.has_fresh_float_result && exit.keeps_float_result);
                Some(ResultNotSet { reg: integer.or(float)?, returns_at: exit.node })
            });
        unset.into_iter().for_each(|it| _ = report.add(function, it));
    }
}
