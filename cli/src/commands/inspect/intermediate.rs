//! What `inspect` says of a compiler's intermediate code: LLVM's bitcode, or GCC's.

use std::collections::BTreeMap;

use asmlens_bitcode::{self as ir, AsmDialect, BitcodeFile, GlobalId, SummaryKind};
use asmlens_lto::file::{self, FileKind};
use asmlens_lto::gcc::{GccObject, Unit};
use asmlens_lto::{Error, ModuleKind, Reader};
use serde::Serialize;

use super::Selection;
use crate::output::text;

#[derive(Default, Serialize)]
pub(super) struct Module {
    pub(super) name: String,
    pub(super) kind: &'static str,
    pub(super) producer: String,
    pub(super) target: String,
    pub(super) data_layout: Option<String>,
    pub(super) source_file: Option<String>,
    pub(super) summary: Option<&'static str>,
    pub(super) options: Vec<String>,
    pub(super) asm: Vec<Asm>,
    pub(super) used: Vec<String>,
    pub(super) compiler_used: Vec<String>,
    pub(super) personalities: Vec<Personality>,
    pub(super) compile_units: Vec<CompileUnit>,
}

#[derive(Default, Serialize)]
pub(super) struct Asm {
    pub(super) function: Option<String>,
    pub(super) text: String,
    pub(super) constraints: Option<String>,
    pub(super) flags: Vec<&'static str>,
    pub(super) source: Option<Source>,
}

#[derive(Serialize)]
pub(super) struct Source {
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) column: u32,
}

#[derive(Serialize)]
pub(super) struct Personality {
    pub(super) routine: String,
    pub(super) functions: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct CompileUnit {
    pub(super) directory: String,
    pub(super) file: String,
    pub(super) producer: String,
    language: u32,
    pub(super) optimized: bool,
    pub(super) variables: Vec<Variable>,
    pub(super) functions: Vec<Function>,
}

#[derive(Serialize)]
pub(super) struct Function {
    pub(super) name: String,
    pub(super) symbol: String,
    pub(super) file: String,
    pub(super) scopes: Vec<Scope>,
}

#[derive(Serialize)]
pub(super) struct Scope {
    pub(super) parent: Option<usize>,
    pub(super) line: u32,
    pub(super) column: u32,
    pub(super) variables: Vec<Variable>,
}

#[derive(Serialize)]
pub(super) struct Variable {
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) type_name: String,
    pub(super) line: u32,
    pub(super) argument: Option<u32>,
}

/// The modules of intermediate code in bitcode or an object; none, if it has only machine code.
pub(super) fn describe(
    reader: &Reader<'_>,
    name: &str,
    bytes: &[u8],
    selection: Selection<'_>,
) -> Result<Vec<Module>, Error> {
    if FileKind::of(bytes) == Some(FileKind::GccLto) {
        let object = reader.gcc_object(bytes)?;
        return object.units.iter().map(|unit| gcc_unit(name, &object, unit, selection)).collect();
    }
    let Some(bitcode) = file::bitcode(bytes) else { return Ok(Vec::new()) };
    let file = BitcodeFile::parse(bitcode)?;
    file.modules.iter().map(|ir| Ok(Describer { ir, selection }.module(name)?)).collect()
}

fn gcc_unit(
    name: &str,
    object: &GccObject<'_>,
    unit: &Unit<'_>,
    selection: Selection<'_>,
) -> Result<Module, Error> {
    let file_scope = unit.file_scope_asm()?.into_iter().filter(|_| selection.has(None));
    let mut asm: Vec<_> = file_scope.map(|it| Asm { text: text(&it), ..Asm::default() }).collect();
    for body in unit.bodies().iter().filter(|body| selection.has(Some(body.name()))) {
        asm.extend(body.contents()?.candidates.iter().map(|candidate| Asm {
            function: Some(text(body.name())),
            text: text(&candidate.text),
            flags: vec!["unconfirmed"],
            ..Asm::default()
        }));
    }
    Ok(Module {
        name: name.into(),
        kind: ModuleKind::GccLto.as_str(),
        producer: format!("GCC {}", unit.version()),
        target: object.triple.clone(),
        options: object.options.clone(),
        asm,
        ..Module::default()
    })
}

struct Describer<'a> {
    ir: &'a ir::Module<'a>,
    selection: Selection<'a>,
}

impl Describer<'_> {
    fn module(&self, name: &str) -> ir::Result<Module> {
        let ir = self.ir;
        let names =
            |ids: Vec<_>| ids.into_iter().map(|id| self.name(id)).collect::<ir::Result<_>>();
        Ok(Module {
            name: name.into(),
            kind: ModuleKind::Bitcode.as_str(),
            producer: ir.producer.clone(),
            target: ir.triple.clone(),
            data_layout: Some(ir.data_layout.as_str().into()),
            source_file: Some(ir.source_filename.clone()),
            summary: ir
                .summary_kind()
                .map(|it| if it == SummaryKind::Thin { "thin" } else { "full" }),
            options: Vec::new(),
            asm: self.asm()?,
            used: names(ir.used()?)?,
            compiler_used: names(ir.compiler_used()?)?,
            personalities: self.personalities()?,
            compile_units: self.compile_units()?,
        })
    }

    fn name(&self, id: GlobalId) -> ir::Result<String> {
        Ok(text(&self.ir.symbol_name(id)?))
    }

    fn selected(&self, function: GlobalId) -> ir::Result<Option<String>> {
        let name = self.ir.symbol_name(function)?;
        Ok(self.selection.has(Some(&name)).then(|| text(&name)))
    }

    fn asm(&self) -> ir::Result<Vec<Asm>> {
        let file_scope =
            self.ir.asm.iter().filter(|it| !it.text.is_empty() && self.selection.has(None));
        let mut all: Vec<_> =
            file_scope.map(|it| Asm { text: text(&it.text), ..Asm::default() }).collect();
        for call in self.ir.asm_calls()? {
            let Some(function) = self.selected(call.function)? else { continue };
            let flags = [
                (call.asm.side_effects, "sideeffect"),
                (call.asm.align_stack, "alignstack"),
                (call.asm.dialect == AsmDialect::Intel, "inteldialect"),
                (call.asm.can_unwind, "unwind"),
            ];
            all.push(Asm {
                function: Some(function),
                text: text(&call.asm.text),
                constraints: Some(call.asm.constraints),
                flags: flags.iter().filter(|(is_set, _)| *is_set).map(|&(_, name)| name).collect(),
                source: call.locations.first().map(|place| Source {
                    file: place.file.name.clone(),
                    line: place.line,
                    column: place.column,
                }),
            });
        }
        Ok(all)
    }

    fn personalities(&self) -> ir::Result<Vec<Personality>> {
        let mut users: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, global) in self.ir.iter_globals() {
            if let Some(value) = global.function().and_then(|function| function.personality)
                && let Some(routine) = self.ir.global_behind(value)?
                && let Some(function) = self.selected(id)?
            {
                users.entry(self.name(routine)?).or_default().push(function);
            }
        }
        Ok(users
            .into_iter()
            .map(|(routine, functions)| Personality { routine, functions })
            .collect())
    }

    fn compile_units(&self) -> ir::Result<Vec<CompileUnit>> {
        let unit = |unit: ir::CompileUnit| CompileUnit {
            directory: unit.file.directory,
            file: unit.file.name,
            producer: unit.producer,
            language: unit.language,
            optimized: unit.optimized,
            variables: variables(unit.variables),
            functions: Vec::new(),
        };
        let scope = |scope: ir::SourceScope| Scope {
            parent: scope.parent,
            line: scope.line,
            column: scope.column,
            variables: variables(scope.variables),
        };
        let mut units: Vec<_> = self.ir.compile_units()?.into_iter().map(unit).collect();
        for function in self.ir.source_functions()? {
            if let Some(symbol) = self.selected(function.function)?
                && let Some(unit) = units.get_mut(function.unit.unwrap_or(0))
            {
                let scopes = function.scopes.into_iter().map(scope).collect();
                let (name, file) = (function.name, function.file.name);
                unit.functions.push(Function { name, symbol, file, scopes });
            }
        }
        Ok(units)
    }
}

fn variables(variables: Vec<ir::SourceVariable>) -> Vec<Variable> {
    let variable = |ir::SourceVariable { name, type_name, line, argument, .. }| Variable {
        name,
        type_name,
        line,
        argument,
    };
    variables.into_iter().map(variable).collect()
}
