//! What the listing calls each symbol and address.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use crate::explore::Program;
use crate::image::{Image, Symbol};
use crate::relocation::Relocation;

pub(super) struct Names<'a> {
    image: &'a Image,
    program: &'a Program,
    /// By symbol, as it is written; `None` for one that the listing leaves out.
    spellings: Vec<Option<String>>,
    /// For each address with a symbol, the one that stands for it.
    preferred: BTreeMap<u64, usize>,
    /// The other addresses that have been named.
    temporaries: BTreeSet<u64>,
}

impl<'a> Names<'a> {
    pub(super) fn new(image: &'a Image, program: &'a Program) -> Self {
        let mut order: Vec<_> = image.symbols.iter().enumerate().collect();
        order.sort_by_key(|(_, it)| (!it.is_global, !it.is_function));
        let mut spellings = vec![None; order.len()];
        let (mut taken, mut preferred) = (FxHashSet::default(), BTreeMap::new());
        for (index, symbol) in order.into_iter().filter(|(_, it)| !it.name.is_empty()) {
            let address = symbol.address;
            // NASM keeps every local label, which would pass for a function.
            let is_plain_label = image.is_code(address) && !program.called.contains(&address);
            let is_needless = symbol.is_defined
                && !(symbol.is_global || symbol.is_function || symbol.is_object)
                && (is_plain_label || preferred.contains_key(&address));
            if is_needless {
                continue;
            }
            let mut name = spell(&symbol.name);
            if !taken.insert(name.clone()) || is_temporary(image, &symbol.name) {
                name = spell(&format!("_{}.{index}", symbol.name));
            }
            spellings[index] = Some(name);
            if symbol.is_defined && program.covering(address).is_none_or(|it| it.ip() == address) {
                preferred.entry(address).or_insert(index);
            }
        }
        Self { image, program, spellings, preferred, temporaries: BTreeSet::new() }
    }

    /// A label made of the offset in its section, as `objdump` shows it, and the section's number.
    fn temporary(&self, address: u64) -> String {
        let section = self.image.section_at(address);
        let (start, number) = section.map_or((0, 0), |it| (it.addresses.start, it.index.0));
        format!("{}at_{:x}.{number}", self.image.target.private_prefix(), address - start)
    }

    /// An expression for `address`. Within an instruction, it counts from the start of that.
    pub(super) fn of_address(&mut self, address: u64) -> String {
        // A jump over a `lock` prefix does what a jump to it would, as far as registers go.
        let locked = self
            .program
            .covering(address)
            .filter(|it| it.has_lock_prefix() && it.ip() + 1 == address);
        let address = locked.map_or(address, |it| it.ip());
        self.counting_from(address, address, "")
    }

    /// `address`, as an offset from the label at `anchor`.
    fn counting_from(&mut self, anchor: u64, address: u64, modifier: &str) -> String {
        let anchor = self.program.covering(anchor).map_or(anchor, |it| it.ip());
        let name = match self.preferred.get(&anchor).and_then(|&it| self.spellings[it].clone()) {
            Some(name) => name,
            None if self.image.section_at(anchor).is_some() => {
                self.temporaries.insert(anchor);
                self.temporary(anchor)
            }
            None => return format!("{address:#x}"),
        };
        expression(&name, modifier, address.wrapping_sub(anchor))
    }

    /// An expression for `address`, which a relocation leads to.
    pub(super) fn of_relocation(&mut self, relocation: &Relocation, address: u64) -> String {
        let modifier = relocation.kind.modifier;
        let symbol = relocation.symbol.map(|it| (&self.image.symbols[it], &self.spellings[it]));
        let is_elsewhere = |it: &Symbol| !it.is_defined || it.address == address;
        match symbol {
            Some((symbol, Some(name))) if is_elsewhere(symbol) || !self.image.is_code(address) => {
                expression(name, modifier, address.wrapping_sub(symbol.address))
            }
            // It may count from before the start of its section.
            Some((symbol, _)) if self.image.section_at(address).is_none() => {
                self.counting_from(symbol.address, address, modifier)
            }
            _ => self.counting_from(address, address, modifier),
        }
    }

    /// Each label to define: its address, its name, and its symbol if it has one.
    pub(super) fn labels(&self) -> Vec<(u64, String, Option<&'a Symbol>)> {
        let symbols =
            self.image.symbols.iter().zip(&self.spellings).filter(|(it, _)| it.is_defined);
        let named = symbols.filter_map(|(it, name)| Some((it.address, name.clone()?, Some(it))));
        named.chain(self.temporaries.iter().map(|&it| (it, self.temporary(it), None))).collect()
    }
}

/// Whether the name could be that of one of our own labels.
fn is_temporary(image: &Image, name: &str) -> bool {
    name.strip_prefix(image.target.private_prefix()).is_some_and(|rest| rest.starts_with("at_"))
}

fn expression(name: &str, modifier: &str, offset: u64) -> String {
    let at = if modifier.is_empty() { "" } else { "@" };
    match offset as i64 {
        0 => format!("{name}{at}{modifier}"),
        offset => format!("{name}{at}{modifier}{offset:+}"),
    }
}

/// `name` as the assembler takes it.
fn spell(name: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '.' | '$');
    if name.chars().all(is_plain)
        && name != "."
        && !name.starts_with(|it: char| it.is_ascii_digit() || it == '$')
    {
        return name.into();
    }
    format!("\"{}\"", name.replace(|it: char| it.is_control() || matches!(it, '"' | '\\'), "_"))
}
