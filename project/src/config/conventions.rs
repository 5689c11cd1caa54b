//! The keys of `asmlens.toml` that say what a callee and a system call do to registers.

use asmlens_inline::block::{Convention, SystemCallRegisters};
use asmlens_targets::Arch;
use asmlens_targets::effects::{Machine, TargetMachine};
use toml::de::DeValue;

use super::file::{Reader, Value};
use super::unknown;
use crate::Result;

const SYSTEM_CALL_KEYS: [&str; 4] = ["number", "arguments", "results", "clobbers"];
/// The conventions to suggest.
const USUAL_CONVENTIONS: [&str; 4] = ["C", "sysv64", "win64", "none"];

/// Whether `knows` holds for any supported CPU: one file may serve several ports.
fn for_any_cpu(knows: impl Fn(&TargetMachine) -> bool) -> bool {
    let triples = Arch::ALL.iter().flat_map(|arch| arch.cpu().names.linux_triple.parse());
    triples.map(|triple| TargetMachine::new(&triple)).any(|machine| knows(&machine))
}

impl Reader<'_> {
    pub(super) fn conventions(&self, table: &Value<'_>) -> Result<Vec<(String, Convention)>> {
        let table = self.typed(table, DeValue::as_table, "a table of functions")?;
        let convention = |value: &Value<'_>| match value.get_ref().as_str() {
            Some("none") => Ok(Convention::None),
            Some(name) if for_any_cpu(|it| it.abi(name).is_some()) => {
                Ok(Convention::Named(name.into()))
            }
            Some(name) => {
                let message = unknown("convention", name, USUAL_CONVENTIONS.into_iter());
                Err(self
                    .error(value.span(), message)
                    .with_help("or list the registers that it changes"))
            }
            None => self.registers(value).map(Convention::Clobbers),
        };
        table
            .iter()
            .map(|(name, value)| Ok((name.get_ref().to_string(), convention(value)?)))
            .collect()
    }

    pub(super) fn system_calls(&self, table: &Value<'_>) -> Result<SystemCallRegisters> {
        let mut calls = SystemCallRegisters::default();
        for (key, value) in self.typed(table, DeValue::as_table, "a table")? {
            match key.get_ref().as_ref() {
                "number" => calls.number = Some(self.register(value)?),
                "arguments" => calls.arguments = self.registers(value)?,
                "results" => calls.results = self.registers(value)?,
                "clobbers" => calls.clobbers = self.registers(value)?,
                name => {
                    return Err(
                        self.error(key.span(), unknown("key", name, SYSTEM_CALL_KEYS.into_iter()))
                    );
                }
            }
        }
        Ok(calls)
    }

    fn registers(&self, list: &Value<'_>) -> Result<Vec<String>> {
        let items = self.typed(list, DeValue::as_array, "a list of registers")?;
        items.iter().map(|item| self.register(item)).collect()
    }

    fn register(&self, value: &Value<'_>) -> Result<String> {
        let name = self.string(value)?.trim_start_matches('%').to_lowercase();
        if name != "cc" && name != "memory" && !for_any_cpu(|it| it.clobber(&name).is_some()) {
            return Err(self.error(value.span(), format!("no CPU has the register `{name}`")));
        }
        Ok(name)
    }
}
