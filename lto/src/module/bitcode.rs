//! The symbols and the asm of an LLVM module.

use std::num::NonZeroU64;

use asmlens_bitcode::{
    self as ir, ArgumentValue, AsmCall, AsmDialect, Global, GlobalId, GlobalKind, InlineAsm,
    Linkage, Mangling, UnnamedAddr, Visibility,
};
use asmlens_targets::mc::{Flavor, ObjectFormat};
use rustc_hash::FxHashSet;

use super::asm::AsmText;
use super::{Module, ModuleKind, Reader, objective_c};
use crate::symbol::MAX_NAME_BYTES;
use crate::template::{Template, Value};
use crate::{Attributes, Definition, Error, Origin, Permissions, Scope, Symbol};

impl Reader<'_> {
    /// Reads a module of bitcode that is parsed already.
    pub fn bitcode(&self, name: &str, ir: &ir::Module<'_>) -> Result<Module, Error> {
        let format = match ir.data_layout.mangling() {
            Mangling::MachO => ObjectFormat::MachO,
            Mangling::Coff | Mangling::CoffX86 => ObjectFormat::Coff,
            _ => ObjectFormat::Elf,
        };
        let mut module = Module::new(name, ModuleKind::Bitcode, ir.triple.clone(), format);
        let used: FxHashSet<_> = ir.used()?.into_iter().chain(ir.compiler_used()?).collect();
        let (mut private, mut room) = (Vec::new(), MAX_NAME_BYTES);
        module.symbols.reserve(ir.globals.len());
        for (id, global) in ir.iter_globals() {
            if global.linkage == Linkage::Private {
                private.push(id);
            } else if is_listed(ir, global) {
                let mut symbol = symbol(ir, id, format)?.within(&mut room)?;
                symbol.marked_used = used.contains(&id);
                module.symbols.push(symbol);
            }
        }

        let statements = statements(ir)?;
        let mut sources: Vec<_> = ir.asm.iter().map(|asm| AsmText::file_scope(&asm.text)).collect();
        for Statement { function, asm, values } in &statements {
            sources.push(AsmText {
                function: Some((*ir.symbol_name(*function)?).into()),
                template: Template::llvm(&asm.text, asm.constraints.as_bytes()).with_values(values),
                intel: asm.dialect == AsmDialect::Intel,
                unconfirmed: false,
            });
        }
        if let Some(asm) = self.assemble(&module, sources, Flavor::Llvm)? {
            let private = private.into_iter().map(|id| ir.symbol_name(id));
            let private: FxHashSet<_> = private.collect::<Result<_, _>>()?;
            module.merge(asm);
            if !private.is_empty() {
                module.symbols.retain(|it| it.is_defined() || !private.contains(&*it.name));
            }
        }
        objective_c::add_class_symbols(ir, &mut module.symbols)?;
        Ok(module.sorted())
    }
}

/// An asm statement in a function.
struct Statement {
    function: GlobalId,
    asm: InlineAsm,
    /// By operand number.
    values: Vec<Option<Value>>,
}

/// Bodies are decoded only if the order of the statements, or an operand's value, can matter.
fn statements(ir: &ir::Module<'_>) -> Result<Vec<Statement>, Error> {
    let distinct = ir.inline_asm()?;
    if distinct.iter().all(|found| is_self_contained(&found.asm.text)) {
        let statement = |found: ir::FunctionAsm| Statement {
            function: found.function,
            asm: found.asm,
            values: Vec::new(),
        };
        return Ok(distinct.into_iter().map(statement).collect());
    }
    let statement = |call: AsmCall| {
        Ok(Statement { function: call.function, values: values(ir, &call)?, asm: call.asm })
    };
    ir.asm_calls()?.into_iter().map(statement).collect()
}

/// Whether a template has only instructions: no directive, no label, and no bare constant.
fn is_self_contained(template: &[u8]) -> bool {
    let is_directive = |word: &[u8]| word.starts_with(b".");
    let is_bare = |pair: &[u8]| matches!(pair, b":c" | b":P" | b":n" | b"_$");
    let is_label = |word: &[u8]| word.ends_with(b":");
    !template.split(|byte| b" \t\n;".contains(byte)).any(|it| is_directive(it) || is_label(it))
        && !template.windows(2).any(is_bare)
}

fn values(ir: &ir::Module<'_>, call: &AsmCall) -> Result<Vec<Option<Value>>, Error> {
    let mut arguments = call.arguments.iter();
    let operands = call.asm.constraints.split(',').filter(|code| !code.starts_with('~'));
    let value = |code: &str| {
        let is_result = code.starts_with('=') && !code.contains('*');
        Ok(match if is_result { None } else { arguments.next() }.map(|it| it.value) {
            Some(ArgumentValue::Integer(value)) => Some(Value::Integer(value)),
            Some(ArgumentValue::Global(id)) => Some(Value::Symbol((*ir.symbol_name(id)?).into())),
            _ => None,
        })
    };
    operands.map(value).collect()
}

/// LLVM's own functions and tables never reach the linker.
fn is_listed(ir: &ir::Module<'_>, global: &Global<'_>) -> bool {
    !global.name.is_empty()
        && !global.is_intrinsic()
        && ir.section_of(global) != Some(b"llvm.metadata")
}

fn symbol(ir: &ir::Module<'_>, id: GlobalId, format: ObjectFormat) -> Result<Symbol, Error> {
    let global = &ir[id];
    let base = ir.base_object(id)?.map(|base| &ir[base]);
    let mut attributes = Attributes::new(definition(global), scope(global));
    if attributes.definition.is_defined() {
        attributes.permissions = Some(match (global.kind, base.map(|base| base.kind)) {
            (_, Some(GlobalKind::Function(_) | GlobalKind::IFunc(_))) => Permissions::Code,
            (GlobalKind::Variable(variable), _) if variable.is_constant => Permissions::ReadOnly,
            _ => Permissions::Data,
        });
        attributes.alignment = global.alignment_log2.and_then(|log| NonZeroU64::new(1 << log));
        attributes.comdat = base.is_some_and(|base| base.comdat.is_some());
        attributes.alias = matches!(global.kind, GlobalKind::Alias(_));
    }
    let name = ir.symbol_name(id)?;
    // What comes from a DLL is reached through a pointer, and that is what the linker must find.
    let is_imported = global.dll_storage == ir::DllStorage::Import;
    let name = if is_imported { [b"__imp_", &*name].concat().into() } else { (*name).into() };
    let letter = letter(attributes, base.is_some_and(|base| base.function().is_some()), format);
    let mut symbol = Symbol::new(name, attributes, letter, Origin::Ir);
    symbol.section = ir.section_of(global).map(Into::into);
    if let GlobalKind::Alias(aliasee) = global.kind
        && let Some(target) = ir.global_behind(aliasee)?
    {
        symbol.set_alias_of((*ir.symbol_name(target)?).into());
    }
    if global.linkage == Linkage::Common
        && let Some(size) = ir.size_of(global.value_type)?
    {
        symbol.set_common_size(size);
    }
    Ok(symbol)
}

pub(crate) fn definition(global: &Global<'_>) -> Definition {
    match global.linkage {
        Linkage::ExternalWeak => Definition::WeakUndefined,
        _ if global.is_undefined() => Definition::Undefined,
        Linkage::Common => Definition::Tentative,
        linkage if linkage.is_weak_definition() => Definition::Weak,
        _ => Definition::Regular,
    }
}

pub(crate) fn scope(global: &Global<'_>) -> Scope {
    let address_is_free = match global.unnamed_addr {
        UnnamedAddr::Global => true,
        // Copies of a variable that is written to would come apart.
        UnnamedAddr::Local => global.variable().is_none_or(|variable| variable.is_constant),
        _ => false,
    };
    match global.visibility {
        _ if global.linkage.is_local() => Scope::Internal,
        Visibility::Hidden => Scope::Hidden,
        Visibility::Protected => Scope::Protected,
        _ if global.linkage == Linkage::LinkOnceOdr && address_is_free => Scope::DefaultCanBeHidden,
        _ => Scope::Default,
    }
}

/// `llvm-nm` knows no sections in bitcode, so most data is `D`.
fn letter(attributes: Attributes, is_function: bool, format: ObjectFormat) -> char {
    let is_constant = attributes.permissions == Some(Permissions::ReadOnly);
    let local = match attributes.definition {
        Definition::Undefined => return 'U',
        Definition::WeakUndefined => return 'w',
        Definition::Weak => return 'W',
        Definition::Tentative => return 'C',
        Definition::Regular if is_function => 't',
        Definition::Regular if is_constant && format == ObjectFormat::MachO => 's',
        Definition::Regular => 'd',
    };
    if attributes.scope == Scope::Internal { local } else { local.to_ascii_uppercase() }
}
