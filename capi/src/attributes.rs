//! A symbol's attributes as the bits of `lto_symbol_attributes`.

use asmlens_lto::{Definition, Origin, Permissions, Scope, Symbol};

const ALIGNMENT_MASK: u32 = 0x1f;
const COMDAT: u32 = 0x4000;
const ALIAS: u32 = 0x8000;

pub(crate) fn bits(symbol: &Symbol) -> u32 {
    let attributes = symbol.attributes;
    let definition = match attributes.definition {
        Definition::Tentative => 0x200,
        Definition::Weak => 0x300,
        Definition::Undefined => 0x400,
        Definition::WeakUndefined => 0x500,
        _ => 0x100,
    };
    // libLTO gives an undefined symbol a scope only if it comes from asm.
    if !symbol.is_defined() && symbol.origin != Origin::Asm {
        return definition;
    }
    let scope = match attributes.scope {
        Scope::Internal => 0x800,
        Scope::Hidden => 0x1000,
        Scope::Protected => 0x2000,
        Scope::DefaultCanBeHidden => 0x2800,
        _ => 0x1800,
    };
    let permissions = match attributes.permissions {
        None if !symbol.is_defined() => 0,
        Some(Permissions::ReadOnly) => 0x80,
        Some(Permissions::Code) => 0xa0,
        _ => 0xc0,
    };
    let alignment = attributes.alignment.map_or(0, |bytes| bytes.ilog2());
    let comdat = if attributes.comdat { COMDAT } else { 0 };
    let alias = if attributes.alias { ALIAS } else { 0 };
    alignment.min(ALIGNMENT_MASK) | permissions | definition | scope | comdat | alias
}
