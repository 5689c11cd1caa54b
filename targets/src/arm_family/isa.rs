//! How both CPUs name an instruction set.

use crate::validate::Change;

/// `.arch`, `.cpu` and `.arch_extension`.
pub(crate) fn directive<'a>(name: &str, operands: &'a str) -> Option<Change<'a>> {
    Some(match name.to_ascii_lowercase().as_str() {
        ".arch" | ".cpu" => Change::Select(operands),
        ".arch_extension" => {
            let names = operands.split(',').map(str::trim);
            Change::Extend(names.filter(|name| !name.starts_with("no")).collect())
        }
        _ => return None,
    })
}

/// The keys of `armv8-a+crc+nofp`.
pub(crate) fn keys(name: &str) -> Option<Vec<String>> {
    let mut parts = name.split('+');
    let base = format!("={}", parts.next()?);
    let extensions = parts.filter(|part| !part.starts_with("no")).map(|part| format!("+{part}"));
    Some([base].into_iter().chain(extensions).collect())
}
