//! The class symbols of Objective-C's fragile ABI.
//!
//! Its data names a class by a string, which the runtime resolves. So that a missing class still
//! fails the link, an object defines `.objc_class_name_C` for each class that it implements, and
//! refers to that symbol for each that it needs. No global in the IR has these names.

use asmlens_bitcode::{self as ir, ConstantKind, ValueId};
use rustc_hash::FxHashSet;

use crate::{Attributes, Definition, Error, Name, Origin, Permissions, Scope, Symbol};

const PREFIX: &[u8] = b".objc_class_name_";

pub(super) fn add_class_symbols(
    ir: &ir::Module<'_>,
    symbols: &mut Vec<Symbol>,
) -> Result<(), Error> {
    let (mut defined, mut needed) = (Vec::new(), Vec::new());
    for global in &ir.globals {
        let section = ir.section_of(global).and_then(|name| name.strip_prefix(b"__OBJC,"));
        let initializer = global.variable().and_then(|variable| variable.initializer);
        let (Some(section), Some(value)) = (section, initializer) else { continue };
        match section.split(|&byte| byte == b',').next().unwrap_or_default().trim_ascii() {
            // Its metaclass, its superclass's name, its own name.
            b"__class" => {
                needed.extend(class_in_field(ir, value, 1)?);
                defined.extend(class_in_field(ir, value, 2)?);
            }
            // Its own name, its class's name.
            b"__category" => needed.extend(class_in_field(ir, value, 1)?),
            b"__cls_refs" => needed.extend(class_symbol(ir, value)?),
            _ => {}
        }
    }
    // clang says the same in file-scope asm, and other front ends do not.
    let listed = symbols.iter().map(|it| &it.name).filter(|name| name.starts_with(PREFIX));
    let mut seen: FxHashSet<Name> = listed.cloned().collect();
    let defined = defined.into_iter().map(|name| (name, Definition::Regular, 'A'));
    let needed = needed.into_iter().map(|name| (name, Definition::Undefined, 'U'));
    for (name, definition, letter) in defined.chain(needed) {
        if seen.insert(name.clone()) {
            let mut attributes = Attributes::new(definition, Scope::Default);
            attributes.permissions = definition.is_defined().then_some(Permissions::Data);
            symbols.push(Symbol::new(name, attributes, letter, Origin::Ir));
        }
    }
    Ok(())
}

fn class_in_field(ir: &ir::Module<'_>, record: ValueId, index: usize) -> ir::Result<Option<Name>> {
    match ir.constant(record)?.map(|constant| &constant.kind) {
        Some(ConstantKind::Aggregate(fields)) if index < fields.len() => {
            class_symbol(ir, fields[index])
        }
        _ => Ok(None),
    }
}

/// The symbol for the class whose name `pointer` points at.
fn class_symbol(ir: &ir::Module<'_>, pointer: ValueId) -> ir::Result<Option<Name>> {
    let string = ir.global_behind(pointer)?.and_then(|id| ir[id].variable()?.initializer);
    let Some(string) = string else { return Ok(None) };
    Ok(match ir.constant(string)?.map(|constant| &constant.kind) {
        Some(ConstantKind::Bytes(bytes)) => {
            bytes.strip_suffix(b"\0").map(|class| [PREFIX, class].concat().into())
        }
        _ => None,
    })
}
