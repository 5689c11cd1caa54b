//! The options that a module asks its linker for.

use asmlens_bitcode::{self as ir, DllStorage, Global, GlobalKind, Mangling, Visibility};

/// Each option after a space. On Windows, `dllexport` and hidden visibility are options too.
pub(crate) fn of(ir: &ir::Module<'_>) -> ir::Result<Vec<u8>> {
    let mut text: Vec<u8> =
        ir.linker_options()?.iter().flat_map(|it| format!(" {it}").into_bytes()).collect();
    let mangling = ir.data_layout.mangling();
    if !matches!(mangling, Mangling::Coff | Mangling::CoffX86) {
        return Ok(text);
    }
    let is_gnu = ["gnu", "mingw", "cyg"].iter().any(|name| ir.triple.contains(name));
    let (export, data) = if is_gnu { (" -export:", ",data") } else { (" /EXPORT:", ",DATA") };
    let mut defined: Vec<_> = ir.iter_globals().filter(|(_, it)| !it.is_undefined()).collect();
    defined.sort_by_key(|(_, global)| rank(global));
    for (id, global) in defined {
        let name = ir.symbol_name(id)?;
        let prefix = if is_gnu { mangling.global_prefix() } else { "" };
        let name = name.strip_prefix(prefix.as_bytes()).unwrap_or(&name);
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_@#".contains(byte);
        let quote = if global.name.iter().all(is_plain) { "" } else { "\"" }.as_bytes();
        if global.dll_storage == DllStorage::Export {
            let is_code = ir.base_object(id)?.is_some_and(|base| ir[base].function().is_some());
            let kind = if is_code { "" } else { data };
            text.extend([export.as_bytes(), quote, name, quote, kind.as_bytes()].concat());
        }
        if is_gnu && global.visibility == Visibility::Hidden {
            text.extend([b" -exclude-symbols:", quote, name, quote].concat());
        }
    }
    Ok(text)
}

/// The order in which LLVM lists the kinds.
fn rank(global: &Global<'_>) -> u8 {
    match global.kind {
        GlobalKind::Function(_) => 0,
        GlobalKind::Variable(_) => 1,
        _ => 2,
    }
}
