//! The symbol table that GCC writes for its linker plugin.

use super::Fault;
use crate::{Attributes, Definition, Origin, Permissions, Scope, Symbol};

/// Each row is `name\0 comdat\0 kind:u8 visibility:u8 size:u64 slot:u32`. The extension has a version
/// byte, then `type:u8 section:u8` for each row.
pub(super) fn parse(mut table: &[u8], extension: &[u8]) -> Result<Vec<Symbol>, Fault> {
    const CUT_SHORT: Fault = "a symbol is cut short";
    let mut types = extension.strip_prefix(&[1]).unwrap_or_default().chunks_exact(2);
    let mut symbols = Vec::new();
    while !table.is_empty() {
        let mut parts = table.splitn(3, |&byte| byte == 0);
        let (Some(name), Some(comdat), Some(rest)) = (parts.next(), parts.next(), parts.next())
        else {
            return Err(CUT_SHORT);
        };
        let (&[kind, visibility, size @ .., _, _, _, _], rest) =
            rest.split_first_chunk::<14>().ok_or(CUT_SHORT)?;
        table = rest;

        let mut attributes = Attributes::new(definition(kind)?, scope(visibility)?);
        let (permissions, letter) = match types.next() {
            Some([2, 1]) => (Permissions::Data, 'B'),
            // The table does not tell read-only data from other data.
            Some([2, _]) => (Permissions::Data, 'D'),
            _ => (Permissions::Code, 'T'),
        };
        let letter = match attributes.definition {
            Definition::Regular => letter,
            Definition::Weak => 'W',
            Definition::Tentative => 'C',
            Definition::Undefined => 'U',
            Definition::WeakUndefined => 'w',
        };
        attributes.permissions = attributes.definition.is_defined().then_some(permissions);
        attributes.comdat = !comdat.is_empty();
        let mut symbol = Symbol::new(name.into(), attributes, letter, Origin::Ir);
        if letter == 'C' {
            symbol.set_common_size(u64::from_le_bytes(size));
        }
        symbols.push(symbol);
    }
    Ok(symbols)
}

fn definition(kind: u8) -> Result<Definition, Fault> {
    use Definition::{Regular, Tentative, Undefined, Weak, WeakUndefined};
    let kinds = [Regular, Weak, Undefined, WeakUndefined, Tentative];
    kinds.get(usize::from(kind)).copied().ok_or("a symbol is of an unknown kind")
}

fn scope(visibility: u8) -> Result<Scope, Fault> {
    let scopes = [Scope::Default, Scope::Protected, Scope::Hidden, Scope::Hidden];
    scopes.get(usize::from(visibility)).copied().ok_or("a symbol has an unknown visibility")
}
