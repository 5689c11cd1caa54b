//! The letter that `llvm-nm` prints for a symbol.

use super::RecordedSymbol;
use crate::{Context, Flavor, ObjectFormat, Section, SectionFlags, SectionKind, SymbolType};

pub(super) fn of(row: &RecordedSymbol<'_>, context: &Context) -> char {
    let format = context.format();
    let is_elf = format == ObjectFormat::Elf;
    let shows_weak = row.state.is_weak() && format != ObjectFormat::MachO;
    let is_object =
        is_elf && matches!(row.symbol_type, SymbolType::Object | SymbolType::UniqueObject);
    let local = match (row.symbol_type, row.section.map(|section| context.section(section))) {
        // COFF has one kind of weak symbol, defined or not, and each assembler marks it its own way.
        _ if shows_weak && !is_elf => {
            return if context.flavor() == Flavor::Gnu { 'w' } else { 'W' };
        }
        _ if !row.state.is_defined() && !shows_weak => return 'U',
        _ if !row.state.is_defined() => return if is_object { 'v' } else { 'w' },
        (SymbolType::IndirectFunction, _) if is_elf => return 'i',
        (SymbolType::UniqueObject, Some(_)) if is_elf && row.common.is_none() => return 'u',
        _ if shows_weak => return if is_object { 'V' } else { 'W' },
        (_, None) if row.common.is_some() => return 'C',

        (_, None) => 'a',
        (_, Some(section)) => in_section(section, format),
    };
    if row.state.is_external() { local.to_ascii_uppercase() } else { local }
}

fn in_section(section: &Section, format: ObjectFormat) -> char {
    let named = |prefix: &str| section.name.starts_with(prefix.as_bytes());
    match (format, section.kind()) {
        (ObjectFormat::MachO, _) => match &section.name[..] {
            b"__TEXT,__text" => 't',
            b"__DATA,__data" => 'd',
            b"__DATA,__bss" => 'b',
            _ => 's',
        },
        (ObjectFormat::Coff, _) if named(".debug") || named(".sxdata") => 'N',
        (ObjectFormat::Coff, _) if named(".idata") => 'i',
        (_, SectionKind::Code) => 't',
        (_, SectionKind::Zeroed) => 'b',
        (_, SectionKind::Data) => 'd',
        (_, SectionKind::ReadOnly) => 'r',
        (_, SectionKind::Metadata) => {
            match (format, section.flags.contains(SectionFlags::WRITABLE)) {
                (ObjectFormat::Coff, true) => 'd',
                (ObjectFormat::Coff, false) => 'r',
                _ if named(".debug") => 'N',
                (_, true) => '?',
                (_, false) => 'n',
            }
        }
    }
}
