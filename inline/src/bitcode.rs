//! Finds the asm that a compiler emitted into LLVM bitcode.
//!
//! What is seen here has been through templates and procedural macros, and its types are exact. In
//! return, asm that was never instantiated is missing, and only debug info tells where a block was
//! written. rustc's blocks are turned back into Rust's terms, and all others into C's.

mod constraint;
mod gnu;
mod rustc;

use std::path::Path;
use std::sync::Arc;

use asmlens_bitcode::{
    self as llvm, ArgumentValue, AsmCall, AsmDialect, AttributeKind, GlobalId, Module, TypeId,
};
use asmlens_targets::Triple;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::block::{
    Asm, Block, Constant, Item, ItemKind, Kind, Language, Linkage, Location, Origin, Place,
    Promise, Settings, SkipReason, Skipped, Template, Type, TypeKind, Unit, Value,
};
use crate::template::{self, Reference};
use constraint::Constraints;

/// The asm of `module`, which was read from `path`. `target` overrides the module's own.
pub fn read(module: &Module<'_>, path: &Path, target: Option<&Triple>) -> llvm::Result<Unit> {
    let calls = module.asm_calls()?;
    let path = Arc::<Path>::from(path);
    let target = match target {
        Some(target) => Ok(target.clone()),
        None if module.triple.is_empty() => Triple::host(),
        None => module.triple.parse(),
    };
    let mut unit = Unit::default();
    let target = match target {
        Ok(target) => target,
        Err(unknown) => {
            let reason = SkipReason::UnsupportedCpu(unknown.cpu);
            let file_scope = module.asm.iter().map(|_| Location::new(path.clone(), 0, 0));
            let locations = file_scope.chain(calls.iter().map(|call| locate(call, &path)));
            unit.skipped
                .extend(locations.map(|location| Skipped::because(location, reason.clone())));
            return Ok(unit);
        }
    };
    let is_rust = module.producer.contains("rust") || module.source_filename.contains("-cgu.");
    let language = if is_rust { Language::Rust } else { Language::C };
    let reader = Reader { module, target, language };
    let items = Arc::new(reader.items(&path)?);
    let block = |asm: Arc<Asm>, location, function| {
        let origin = BitcodeOrigin { asm: asm.clone(), location, function, items: items.clone() };
        Block::new(asm, origin)
    };

    for piece in &module.asm {
        let template = Template::verbatim(String::from_utf8_lossy(&piece.text));
        let settings = Settings::new(reader.target.clone()).into();
        let asm = Asm::new(settings, language, Kind::FileScope, template);
        unit.blocks.push(block(asm.into(), Location::new(path.clone(), 0, 0), None));
    }
    // Inlining copies a statement.
    let mut seen = FxHashSet::default();
    for in_function in calls.chunk_by(|one, next| one.function == next.function) {
        let function = reader.name(in_function[0].function)?;
        let mut statements: Vec<(Asm, Location)> = Vec::new();
        for call in in_function {
            match (reader.call(call)?, statements.last_mut()) {
                (Ok(asm), Some((body, _))) if asm.kind == Kind::Naked => body.append(asm),
                (Ok(asm), _) => statements.push((asm, locate(call, &path))),
                (Err(reason), _) => unit
                    .skipped
                    .push(Skipped::because(locate(call, &path), SkipReason::Malformed(reason))),
            }
        }
        for (asm, location) in statements {
            let asm = Arc::new(asm);
            if seen.insert((asm.clone(), location.clone())) {
                unit.blocks.push(block(asm, location, Some(function.clone())));
            }
        }
    }
    Ok(unit)
}

fn locate(call: &AsmCall, input: &Arc<Path>) -> Location {
    match call.locations.first().filter(|source| source.line > 0) {
        Some(source) => Location::new(source.file.path(), source.line, source.column),
        None => Location::new(input.clone(), 0, 0),
    }
}

fn convention_name(number: impl Into<u64>) -> Option<&'static str> {
    match number.into() {
        0 => Some("C"),
        78 => Some("sysv64"),
        79 => Some("win64"),
        _ => None,
    }
}

struct Reader<'m, 'a> {
    module: &'m Module<'a>,
    target: Triple,
    language: Language,
}

impl Reader<'_, '_> {
    /// The block that a call is, or why it is skipped.
    fn call(&self, call: &AsmCall) -> llvm::Result<Result<Asm, String>> {
        let Some(constraints) = Constraints::parse(call) else {
            let text = call.asm.constraints.escape_debug();
            return Ok(Err(format!("the constraints `{text}` do not match the operands")));
        };
        let mut asm = self.surroundings(call)?;
        let operand_indices = match self.language {
            Language::C => gnu::declare(self, call, &constraints, &mut asm)?,
            Language::Rust => rustc::declare(self, call, &constraints, &mut asm)?,
        };
        if call.never_returns && asm.kind != Kind::Naked {
            asm.promises.push(Promise::NoReturn);
        }
        let text = String::from_utf8_lossy(&call.asm.text).into_owned();
        let tokens =
            template::llvm(text.as_bytes(), &asm.settings.target, asm.settings.intel_syntax);
        let index = |reference: Reference<'_>| match reference {
            Reference::Number(number) => operand_indices.get(number).copied(),
            Reference::Name(_) => None,
        };
        Ok(template::pieces(&text, tokens, index).map(|pieces| {
            asm.template = Template { text, pieces };
            if self.language == Language::Rust {
                rustc::restore_modifiers(&mut asm);
            }
            asm
        }))
    }

    /// An empty block, with what the function around `call` decides.
    fn surroundings(&self, call: &AsmCall) -> llvm::Result<Asm> {
        let function = self.module[call.function].function();
        let attributes =
            self.module.attributes(function.and_then(|function| function.attributes))?.function();
        let features = attributes.string("target-features").unwrap_or_default();
        let has = |feature: &str| features.split(',').any(|listed| listed == feature);
        let enabled = || features.split(',').filter_map(|feature| feature.strip_prefix('+'));

        let mut settings = Settings::new(self.target.clone());
        settings.assembler = Some(asmlens_targets::mc::Flavor::Llvm);
        settings.intel_syntax = call.asm.dialect == AsmDialect::Intel;
        settings.thumb = has("+thumb-mode") || (settings.thumb && !has("-thumb-mode"));
        settings.no_red_zone = attributes.has(AttributeKind::NO_RED_ZONE);
        settings.general_registers_only =
            self.target.cpu().rust.float_feature.is_some_and(|it| has(&format!("-{it}")));
        settings.fixed_registers = enabled()
            .filter_map(|feature| feature.strip_prefix("reserve-"))
            .map(Into::into)
            .collect();
        settings.features = enabled().map(Into::into).collect();

        let kind = if attributes.has(AttributeKind::NAKED) { Kind::Naked } else { Kind::Extended };
        let mut asm = Asm::new(settings.into(), self.language, kind, Template::default());
        asm.function.never_returns = attributes.has(AttributeKind::NO_RETURN);
        // Without optimisation, every function is marked `noinline`.
        asm.function.never_inlined = self.module[call.function].name == b"main"
            || (attributes.has(AttributeKind::NO_INLINE)
                && !attributes.has(AttributeKind::OPTIMIZE_NONE));
        let abi = function.and_then(|function| convention_name(function.calling_convention.0));
        asm.function.abi = abi.filter(|&abi| abi != "C").map(String::from);
        Ok(asm)
    }

    fn convention(&self, global: GlobalId) -> llvm::Result<Option<String>> {
        let Some(function) = self.module[global].function() else { return Ok(None) };
        let is_naked =
            self.module.attributes(function.attributes)?.function().has(AttributeKind::NAKED);
        Ok(convention_name(function.calling_convention.0).filter(|_| !is_naked).map(String::from))
    }

    fn name(&self, global: GlobalId) -> llvm::Result<String> {
        Ok(String::from_utf8_lossy(&self.module.symbol_name(global)?).into_owned())
    }

    fn ty(&self, id: TypeId) -> llvm::Result<Type> {
        let kind = match self.module.types()?.get(id)? {
            llvm::Type::Integer(_) => TypeKind::Integer,
            llvm::Type::Float(_) => TypeKind::Float,
            llvm::Type::Pointer { .. } => TypeKind::Pointer,
            llvm::Type::Vector { .. } | llvm::Type::X86Mmx => TypeKind::Vector,
            llvm::Type::Array { .. } | llvm::Type::Struct { .. } => TypeKind::Aggregate,
            _ => TypeKind::Unknown,
        };
        // An array of unknown length is one of none.
        Ok(Type { kind, size: self.module.size_of(id)?.filter(|&size| size > 0) })
    }

    fn argument(&self, argument: &llvm::AsmArgument) -> llvm::Result<Value> {
        let mut ty = self.ty(argument.type_id)?;
        let mut convention = None;
        let constant = match argument.value {
            ArgumentValue::Integer(number) => Some(Constant::Integer(number)),
            ArgumentValue::Global(global) => {
                if self.module[global].function().is_some() {
                    (ty.kind, convention) = (TypeKind::Function, self.convention(global)?);
                }
                Some(Constant::Symbol(self.name(global)?))
            }
            _ => None,
        };
        Ok(Value { ty, constant, convention, ..Value::default() })
    }

    fn items(&self, path: &Arc<Path>) -> llvm::Result<FxHashMap<String, Item>> {
        let mut kept = FxHashSet::from_iter(self.module.used()?);
        kept.extend(self.module.compiler_used()?);
        let mut items = FxHashMap::default();
        for (id, global) in self.module.iter_globals() {
            let kind = match global.function() {
                Some(function) if function.has_body => ItemKind::Function,
                Some(_) => ItemKind::ForeignFunction,
                None if global.variable().is_some_and(|variable| variable.is_constant) => {
                    ItemKind::Constant
                }
                None => ItemKind::Variable,
            };
            // The compiler has already dropped the statics that nothing refers to.
            let is_private = global.linkage.is_local() && !kept.contains(&id);
            let linkage =
                if is_private { Linkage::Private { referenced: true } } else { Linkage::Stable };
            let (convention, location) = (self.convention(id)?, Location::new(path.clone(), 0, 0));
            items.insert(self.name(id)?, Item { kind, linkage, convention, location });
        }
        Ok(items)
    }
}

#[derive(Debug)]
struct BitcodeOrigin {
    asm: Arc<Asm>,
    location: Location,
    function: Option<String>,
    items: Arc<FxHashMap<String, Item>>,
}

impl Origin for BitcodeOrigin {
    fn locate(&self, _: &Place) -> Location {
        self.location.clone()
    }

    fn item(&self, name: &str) -> Option<Item> {
        self.items.get(name).cloned()
    }

    fn context(&self) -> Option<String> {
        let lines = self.asm.template.text.lines().map(str::trim).filter(|line| !line.is_empty());
        let text: String =
            lines.collect::<Vec<_>>().join("; ").replace('\t', " ").chars().take(160).collect();
        Some(match &self.function {
            Some(function) => format!("in the asm `{text}`, emitted in `{function}`"),
            None => "in the module's file-scope asm".to_owned(),
        })
    }
}
