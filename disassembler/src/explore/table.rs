//! Reads jump tables. Nothing in an object says where one starts or ends.

use super::Explorer;
use super::registers::{Table, Value};
use crate::image::number;

/// Hand-written code indexes from a few entries before a table, where the lowest index is not 0.
const MAX_BIAS: u64 = 4;

impl Explorer<'_> {
    /// The places that a jump to `value` may go to; none, if that is not known.
    pub(super) fn destinations(&mut self, value: Value) -> Vec<u64> {
        match value {
            Value::Address(target) if self.image.is_code(target) => vec![target],
            Value::Entry(table) => self.read(self.unbiased(table)),
            _ => Vec::new(),
        }
    }

    fn entry(&self, table: &Table, index: u64) -> Option<u64> {
        let bytes =
            self.image.bytes_from(table.address.wrapping_add(index * u64::from(table.stride)));
        let target = number(bytes, table.size.into(), table.is_signed)?.wrapping_add(table.base);
        Some(if self.image.bits == 32 { target & 0xffff_ffff } else { target })
    }

    /// GNU as keeps a compiler's `.L` label only where a relocation needs it, so those do not count.
    fn is_labelled(&self, address: u64) -> bool {
        self.image.symbols_at(address).any(|symbol| !symbol.name.starts_with(".L"))
    }

    fn is_labelled_code(&self, address: u64) -> bool {
        self.is_labelled(address) && self.image.is_code(address)
    }

    /// The table that starts at a label just after `table`, if that is the one that is meant.
    fn unbiased(&self, table: Table) -> Table {
        let after = |skipped| Table {
            address: table.address.wrapping_add(skipped * u64::from(table.stride)),
            ..table
        };
        let is_meant = |it: &Table| {
            self.is_labelled(it.address)
                && self.entry(it, 0).is_some_and(|to| self.is_labelled_code(to))
        };
        (0..=MAX_BIAS)
            .map(after)
            .find(is_meant)
            .filter(|_| table.last_index.is_none())
            .unwrap_or(table)
    }

    fn read(&mut self, table: Table) -> Vec<u64> {
        let Some(section) = self.image.section_at(table.address) else { return Vec::new() };
        let count_to = |end: u64| (end - table.address).div_ceil(table.stride.into());
        let after = table.address + 1..section.addresses.end;
        let next_symbol = self.image.defined_at.range(after.clone()).next().map(|it| *it.0);
        let count = count_to(next_symbol.unwrap_or(after.end));
        let count = count.min(table.last_index.map_or(u64::MAX, |last| u64::from(last) + 1));
        let entries =
            (0..count).map_while(|index| self.entry(&table, index)).take(self.entries_left);

        // NASM keeps its local labels, and so tells the entries from what lies among them.
        let labelled = entries.clone().take(16).filter(|&it| self.is_labelled_code(it)).count();
        let (targets, cost): (Vec<_>, _) = if labelled as u64 * 4 >= count.clamp(1, 16) {
            (entries.clone().filter(|&it| self.is_labelled_code(it)).collect(), entries.count())
        } else {
            let next_table =
                self.referenced.range(after).next().filter(|_| table.last_index.is_none());
            let entries = entries.take(next_table.map_or(count, |&it| count_to(it)) as usize);
            let is_relocated = self.image.relocations.contains_key(&table.address);
            // A compiler sends the cases that cannot happen to the end of the function.
            let is_sure = is_relocated || table.last_index.is_some();
            let is_code =
                |&it: &u64| self.image.is_code(it) && (is_relocated || self.reads_as_code(it));
            let targets: Vec<_> = entries.take_while(|it| is_sure || is_code(it)).collect();
            (targets.iter().copied().filter(is_code).collect(), targets.len())
        };
        self.entries_left -= cost;
        targets
    }
}
