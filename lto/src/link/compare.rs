//! What a user of a linked file could tell apart, between its builds with and without LTO.

use std::collections::BTreeMap;

use asmlens_driver::flags::{has_prefix, listed};
use object::read::elf::{ElfFile, FileHeader};
use object::{
    File, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SymbolKind,
};

/// The optimiser may move a symbol among these, as when it finds that a variable is constant.
const ORDINARY_SECTIONS: &str = ".text .text.hot .text.unlikely .text.startup .text.exit .data \
    .rodata .rdata .bss .data.rel.ro .sdata .sbss .srodata .tdata .tbss __text __data __const \
    __bss __common";

pub(super) fn differences(reference: &[u8], output: &[u8]) -> object::Result<Vec<String>> {
    let (reference, output) = (File::parse(reference)?, File::parse(output)?);
    let mut found = Vec::new();

    let (expected, actual) = (exports(&reference)?, exports(&output)?);
    for (name, form) in &expected {
        match actual.get(name) {
            // Each user of an inline function has a copy, so LTO may drop this one.
            None if form.starts_with("weak") && has_prefix("_Z __Z", name) => {}
            None => found.push(format!("`{name}` is exported only without LTO")),
            Some(new) if new != form => {
                found.push(format!("`{name}` is exported as {new}, and without LTO as {form}"));
            }
            Some(_) => {}
        }
    }
    let added = actual.keys().filter(|name| !expected.contains_key(*name));
    found.extend(added.map(|name| format!("`{name}` is exported only with LTO")));

    let actual = placement(&output);
    let size = |file: &File<'_>, name| file.section_by_name(name).map_or(0, |it| it.size());
    for (name, section) in placement(&reference) {
        let is_ordinary = |section| listed(ORDINARY_SECTIONS, section);
        match (section, actual.get(name).copied().flatten()) {
            (Some(old), Some(new)) if old != new && !(is_ordinary(old) && is_ordinary(new)) => {
                found.push(format!("`{name}` is in `{new}`, and without LTO in `{old}`"));
            }
            (Some(old), None) if !is_ordinary(old) && size(&output, old) == 0 => {
                found.push(format!("`{name}` is gone, and `{old}` is empty"));
            }
            _ => {}
        }
    }

    for section in [".preinit_array", ".init_array", ".fini_array", ".ctors", ".dtors"] {
        found.extend(reordering(&table(&reference, section), &table(&output, section), section));
    }
    Ok(found)
}

/// Each export, with its version, and its binding and type in words.
fn exports(file: &File<'_>) -> object::Result<BTreeMap<String, String>> {
    match file {
        File::Elf32(elf) => elf_exports(elf),
        File::Elf64(elf) => elf_exports(elf),
        _ => Ok(file
            .exports()?
            .iter()
            .map(|it| (it.name().escape_ascii().to_string(), String::new()))
            .collect()),
    }
}

fn elf_exports<Header: FileHeader>(
    file: &ElfFile<'_, Header>,
) -> object::Result<BTreeMap<String, String>> {
    let endian = file.endian();
    let versions = file.elf_section_table().versions(endian, file.data())?.unwrap_or_default();
    let mut exports = BTreeMap::new();
    for symbol in file.dynamic_symbols().filter(|it| !it.is_undefined() && it.is_global()) {
        let index = versions.version_index(endian, symbol.index());
        let marker = if index.is_hidden() { "@" } else { "@@" };
        let version =
            versions.version(index)?.map(|it| format!("{marker}{}", it.name().escape_ascii()));
        let binding = if symbol.is_weak() { "weak" } else { "global" };
        let form = match symbol.kind() {
            SymbolKind::Text => format!("{binding} code"),
            SymbolKind::Data | SymbolKind::Tls => {
                format!("{binding} data of {} bytes", symbol.size())
            }
            _ => format!("{binding} and untyped"),
        };
        exports.insert(
            format!("{}{}", symbol.name_bytes()?.escape_ascii(), version.unwrap_or_default()),
            form,
        );
    }
    Ok(exports)
}

/// A name without the suffix that LTO gives a static, as in `init.lto_priv.0`.
fn source_name<'d>(symbol: &impl ObjectSymbol<'d>) -> Option<&'d str> {
    let is_named =
        matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data) && symbol.is_definition();
    symbol.name().ok()?.split('.').next().filter(|name| is_named && !name.is_empty())
}

/// The section of each function and variable; `None` for a name that is in several.
fn placement<'f>(file: &'f File<'_>) -> BTreeMap<&'f str, Option<&'f str>> {
    let mut sections = BTreeMap::new();
    for symbol in file.symbols() {
        let Some(name) = source_name(&symbol) else { continue };
        let section =
            symbol.section_index().and_then(|it| file.section_by_index(it).ok()?.name().ok());
        sections
            .entry(name)
            .and_modify(|known: &mut Option<_>| *known = known.filter(|it| Some(*it) == section))
            .or_insert(section);
    }
    sections
}

/// The functions that a table of constructors or destructors points at, in order.
fn table<'f>(file: &'f File<'_>, section: &str) -> Vec<&'f str> {
    let Some(section) = file.section_by_name(section) else { return Vec::new() };
    let names: BTreeMap<_, _> =
        file.symbols().filter_map(|it| Some((it.address(), source_name(&it)?))).collect();
    let relocations: BTreeMap<_, _> = file.dynamic_relocations().into_iter().flatten().collect();
    let width = if file.is_64() { 8 } else { 4 };
    let entry = |(index, bytes): (usize, &[u8])| {
        let add = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        let stored = if file.is_little_endian() {
            bytes.iter().rfold(0, add)
        } else {
            bytes.iter().fold(0, add)
        };
        let relocation = relocations.get(&(section.address() + (index * width) as u64));
        let address = match relocation.map(|it| (it.target(), it)) {
            Some((RelocationTarget::Symbol(at), _)) => {
                file.dynamic_symbol_table()?.symbol_by_index(at).ok()?.address()
            }
            Some((_, relocation)) if !relocation.has_implicit_addend() => {
                relocation.addend() as u64
            }
            _ => stored,
        };
        names.get(&address).copied()
    };
    section.data().unwrap_or_default().chunks(width).enumerate().filter_map(entry).collect()
}

/// GCC's LTO makes one function of all the constructors of a priority. It counts as those of the
/// reference that are not in `actual`; their order within it cannot be seen.
fn reordering<'n>(expected: &'n [&'n str], actual: &'n [&'n str], section: &str) -> Option<String> {
    let merged: Vec<_> = expected.iter().filter(|name| !actual.contains(name)).collect();
    let is_merged = |name: &str| has_prefix("_sub_I_65535 _sub_D_65535", name);
    let expand = |name: &'n &'n str| if is_merged(name) { merged.clone() } else { vec![name] };
    let actual: Vec<_> =
        actual.iter().flat_map(expand).filter(|name| expected.contains(name)).collect();
    let expected = expected.iter().filter(|name| actual.contains(name));
    let (old, new) = expected.zip(&actual).find(|(old, new)| old != *new)?;
    Some(format!("in `{section}`, `{new}` comes before `{old}`, and without LTO after it"))
}
