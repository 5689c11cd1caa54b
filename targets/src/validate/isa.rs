//! The instructions that the CPU of a build has.

use super::{Refusal, Rules, Validator};

/// What a directive does to the instruction set.
#[derive(Debug)]
pub(crate) enum Change<'a> {
    /// `.arch armv8-a+crc`
    Select(&'a str),
    /// `.arch_extension crc`, with the name of each extension.
    Extend(Vec<&'a str>),
    Push,
    Pop,
}

/// An architecture or CPU, with its extensions. One that is turned off counts as still on.
#[derive(Clone, Debug)]
pub(super) struct Isa {
    name: String,
    /// Rows of the table: numbers of capabilities, with spaces between.
    providers: Vec<&'static str>,
}

impl Isa {
    /// `None` unless the table knows every part of `name`.
    pub(super) fn named(name: &str, rules: &Rules) -> Option<Self> {
        let keys = (rules.isa_keys)(&name.to_ascii_lowercase())?;
        let providers = keys.iter().map(|key| rules.table.get("", key)).collect::<Option<_>>()?;
        Some(Self { name: name.into(), providers })
    }

    pub(super) fn union(mut self, other: Self) -> Self {
        self.providers.extend(other.providers);
        self
    }
}

fn provides(row: &str, capability: &str) -> bool {
    row.split(' ').any(|it| it == capability)
}

impl Validator {
    pub(super) fn change_isa(&mut self, change: Change<'_>) {
        match change {
            Change::Select(name) => self.isa = Isa::named(name, self.rules),
            Change::Extend(names) => {
                let rows: Option<Vec<_>> =
                    names.iter().map(|name| self.table().get("+", name)).collect();
                self.isa = self.isa.take().zip(rows).map(|(mut isa, rows)| {
                    isa.providers.retain(|row| !rows.contains(row));
                    isa.providers.extend(rows);
                    isa
                });
            }
            Change::Push => self.saved.push(self.isa.clone()),
            Change::Pop => self.isa = self.saved.pop().flatten(),
        }
    }

    /// Whether nothing has named the CPU, and `base` does not have any form of `name` in `mode`.
    pub(crate) fn may_be_other_than(&self, base: &str, name: &str, mode: &str) -> bool {
        let row = self.table().get("=", base).unwrap_or_default();
        self.isa.is_none() && self.capabilities(name, mode).all(|it| !provides(row, it))
    }

    /// Whether the CPU is known to lack the capability with this number.
    pub(super) fn lacks(&self, capability: &str) -> bool {
        let is_missing = |isa: &Isa| !isa.providers.iter().any(|row| provides(row, capability));
        !capability.is_empty() && self.isa.as_ref().is_some_and(is_missing)
    }

    /// Checks that the CPU has the capability which `mnemonic` needs.
    pub(super) fn require(&self, capability: &str, mnemonic: &str) -> Result<(), Refusal> {
        let Some(isa) = self.isa.as_ref().filter(|_| self.lacks(capability)) else { return Ok(()) };
        let extensions = self.table().rows("+").filter(|(_, row)| provides(row, capability));
        // RISC-V's `zfinx` and its kin are the rare alternatives to `f` and its kin.
        let smallest = extensions
            .min_by_key(|(name, row)| (name.contains("inx"), row.split(' ').count(), name.len()));
        Err(Refusal::by_both(match smallest {
            Some((extension, _)) => format!(
                "`{mnemonic}` needs the extension `{extension}`, which `{}` lacks",
                isa.name
            ),
            None => format!("`{}` does not have this `{mnemonic}`", isa.name),
        }))
    }
}
