//! The symbols and the asm of a GCC LTO object.

use std::cell::OnceCell;

use asmlens_targets::mc::{Cause, Diagnostic, Flavor, ObjectFormat};
use rustc_hash::{FxHashMap, FxHashSet};

use super::asm::{AsmText, Assembled};
use super::{Module, ModuleKind, Reader};
use crate::gcc::{
    AsmCandidate, AsmStatement, GccObject, Node, Unit, asm_statements, defined_nodes,
};
use crate::template::{Template, Value};
use crate::{Attributes, Definition, Error, Name, Origin, Permissions, Scope, Symbol};

/// A question for `lto-dump`, which ships with GCC and reads what we cannot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpRequest<'a> {
    /// The object file's contents.
    pub object: &'a [u8],
    /// Its CPU and format.
    pub triple: &'a str,
    /// The major release of GCC that wrote it. No other release's `lto-dump` reads it.
    pub version: u16,
    /// The arguments, less the file's name.
    pub arguments: Vec<String>,
    /// The GCC that the link runs, if any.
    pub(crate) compiler: Option<String>,
}

impl DumpRequest<'_> {
    /// The names that the right program may have, best first.
    pub fn programs(&self) -> Vec<String> {
        let cpu = self.triple.split('-').next().unwrap_or_default();
        let system = match cpu {
            _ if self.triple.contains("windows") => "w64-mingw32",
            "arm" => "linux-gnueabihf",
            _ => "linux-gnu",
        };
        let names = [format!("{cpu}-{system}-lto-dump"), "lto-dump".into()];
        let compiler = self.compiler.as_deref().unwrap_or_default();
        let sibling = compiler.rsplit_once("gcc").or(compiler.rsplit_once("g++"));
        let sibling = sibling.map(|(before, after)| format!("{before}lto-dump{after}"));
        let versioned = |name| [format!("{name}-{}", self.version), name];
        // Debian's MinGW has one for each threading model.
        let mingw = ["win32", "posix"].map(|threads| format!("{}-{threads}", names[0]));
        let mingw = mingw.into_iter().filter(|_| system == "w64-mingw32");
        sibling.into_iter().chain(mingw).chain(names.into_iter().flat_map(versioned)).collect()
    }
}

#[derive(Clone)]
struct Candidate {
    function: Name,
    asm: AsmCandidate,
    confirmed: bool,
    /// By operand number.
    values: Vec<Option<Value>>,
}

/// A unit, with all that it takes to read it.
struct UnitReader<'a> {
    reader: &'a Reader<'a>,
    bytes: &'a [u8],
    object: &'a GccObject<'a>,
    unit: &'a Unit<'a>,
    /// By linker name. Empty without `lto-dump`.
    nodes: OnceCell<FxHashMap<Name, Node>>,
}

impl Reader<'_> {
    pub(super) fn gcc(&self, name: &str, bytes: &[u8]) -> Result<Vec<Module>, Error> {
        let object = &self.gcc_object(bytes)?;
        object.units.iter().map(|unit| self.gcc_unit(name, bytes, object, unit)).collect()
    }

    pub(crate) fn gcc_unit(
        &self,
        name: &str,
        bytes: &[u8],
        object: &GccObject<'_>,
        unit: &Unit<'_>,
    ) -> Result<Module, Error> {
        UnitReader { reader: self, bytes, object, unit, nodes: OnceCell::new() }.read(name)
    }
}

impl UnitReader<'_> {
    fn read(&self, name: &str) -> Result<Module, Error> {
        let (triple, format) = (self.object.triple.clone(), self.object.format);
        let mut module = Module::new(name, ModuleKind::GccLto, triple, format);
        module.symbols = self.unit.symbols()?;
        let mut listed: FxHashSet<Name> = module.symbols.iter().map(|it| it.name.clone()).collect();

        let mut candidates = Vec::new();
        for body in self.unit.bodies() {
            let (contents, function) = (body.contents()?, self.linker_name(body.name()));
            if !listed.contains(body.name()) && listed.insert(function.clone()) {
                let permissions =
                    if contents.is_function { Permissions::Code } else { Permissions::Data };
                module.symbols.push(local(function.clone(), permissions));
            }
            let candidate = |asm| Candidate {
                function: function.clone(),
                asm,
                confirmed: false,
                values: Vec::new(),
            };
            candidates.extend(contents.candidates.into_iter().map(candidate));
        }

        let mut asm = self.assemble(&module, &candidates)?;
        if asm.as_ref().is_some_and(|asm| self.confirm(&mut candidates, asm)) {
            asm = self.assemble(&module, &candidates)?;
        }
        if let Some(mut asm) = asm {
            module.symbols.extend(self.static_variables(&mut asm, &listed)?);
            module.merge(asm);
        }
        Ok(module.sorted())
    }

    fn linker_name(&self, name: &[u8]) -> Name {
        [self.prefix(), name].concat().into()
    }

    /// What the platform puts before a name.
    fn prefix(&self) -> &'static [u8] {
        let underscored = match self.object.format {
            ObjectFormat::Coff => self.object.triple.starts_with("i686"),
            format => format == ObjectFormat::MachO,
        };
        if underscored { b"_" } else { b"" }
    }

    fn assemble(
        &self,
        module: &Module,
        candidates: &[Candidate],
    ) -> Result<Option<Assembled>, Error> {
        let intel = self.object.is_intel_syntax();
        // A macro or a conditional may span several statements.
        let file_scope = self.unit.file_scope_asm()?.join(&b'\n');
        let in_functions = candidates.iter().map(|candidate| AsmText {
            function: Some(candidate.function.clone()),
            template: Template::gcc(&candidate.asm.text, candidate.asm.operands)
                .with_values(&candidate.values),
            intel,
            unconfirmed: !candidate.confirmed,
        });
        let sources =
            [AsmText { intel, ..AsmText::file_scope(&file_scope) }].into_iter().chain(in_functions);
        self.reader.assemble(module, sources.collect(), Flavor::Gnu)
    }

    /// Asks about the candidates that name a symbol, and drops those that are not asm. Where an
    /// operand is part of a name, each set of values gives a candidate. Says whether there was any answer.
    fn confirm(&self, candidates: &mut Vec<Candidate>, asm: &Assembled) -> bool {
        let globals = asm.symbols.iter().map(|row| &row.symbol).filter(|it| it.is_external());
        let globals: FxHashSet<_> = globals.map(|symbol| &symbol.name).collect();
        let mut needs_values: FxHashMap<_, bool> = FxHashMap::default();
        for piece in &asm.pieces {
            let needs_confirming = match self.reader.confirms_little {
                true => piece.defines.iter().any(|it| globals.contains(&it.name)),
                false => !piece.defines.is_empty() || !piece.uses.is_empty(),
            };
            if piece.pastes_operand || needs_confirming {
                *needs_values.entry(piece.function.as_ref()).or_default() |= piece.pastes_operand;
            }
        }
        let mut bodies = FxHashMap::default();
        for mut candidate in std::mem::take(candidates) {
            let needs_values = needs_values.get(&Some(&candidate.function)).copied();
            let node = needs_values.and_then(|_| self.nodes().get(&candidate.function));
            let body = node.and_then(|Node { source_name, .. }| {
                bodies.entry(source_name).or_insert_with(|| self.body(source_name)).as_ref()
            });
            let Some(body) = body else {
                candidates.push(candidate);
                continue;
            };
            candidate.confirmed = true;
            let statements = asm_statements(body, &candidate.asm.text);
            let mut statements: Vec<_> = statements.iter().map(AsmStatement::values).collect();
            statements.sort();
            statements.dedup();
            if needs_values == Some(false) {
                candidates.extend(statements.first().map(|_| candidate));
                continue;
            }
            candidates.extend(statements.into_iter().map(|numbers| {
                let values = numbers.into_iter().map(|number| number.map(Value::Integer)).collect();
                Candidate { values, ..candidate.clone() }
            }));
        }
        bodies.values().any(Option::is_some)
    }

    /// Every function of this name in the source, as `lto-dump` prints them.
    fn body(&self, source_name: &str) -> Option<Vec<u8>> {
        let dump = self.dump(&format!("-dump-body={source_name}"));
        dump.filter(|dump| memchr::memmem::find(dump, b"<bb ").is_some())
    }

    /// The static variables that the asm names. Only the trees tell them from other names.
    fn static_variables(
        &self,
        asm: &mut Assembled,
        listed: &FxHashSet<Name>,
    ) -> Result<Vec<Symbol>, Error> {
        let undefined = asm.symbols.iter().map(|row| &row.symbol).filter(|it| !it.is_defined());
        let unknown: FxHashSet<_> =
            undefined.map(|symbol| &symbol.name).filter(|name| !listed.contains(*name)).collect();
        let mut declared = None;
        if !unknown.is_empty() {
            let bare = unknown.iter().filter_map(|name| name.strip_prefix(self.prefix()));
            let bare: FxHashSet<_> = bare.collect();
            self.unit
                .each_declaration_string(|it| declared = declared.or(bare.get(it).copied()))?;
        }
        let Some(declared) = declared else { return Ok(Vec::new()) };
        let mut mentions = asm.pieces.iter().flat_map(|piece| &piece.uses);
        if self.nodes().is_empty()
            && let Some(mention) = mentions.find(|it| it.name == self.linker_name(declared))
        {
            let message = "this may be a static variable, which only `lto-dump` can tell";
            asm.diagnostics.push(*Diagnostic::warning(Cause::Invalid, mention.span, message));
        }
        let nodes = unknown.into_iter().filter_map(|name| self.nodes().get_key_value(name));
        let permissions = |node: &Node| match node {
            Node { is_function: true, .. } => Permissions::Code,
            Node { is_read_only: true, .. } => Permissions::ReadOnly,
            _ => Permissions::Data,
        };
        Ok(nodes.map(|(name, node)| local(name.clone(), permissions(node))).collect())
    }

    fn nodes(&self) -> &FxHashMap<Name, Node> {
        self.nodes.get_or_init(|| {
            let dump = self.dump("-fdump-ipa-lto-link=stdout").unwrap_or_default();
            defined_nodes(&dump).into_iter().map(|it| (self.linker_name(&it.name), it)).collect()
        })
    }

    fn dump(&self, question: &str) -> Option<Vec<u8>> {
        // Some code models refuse the position-independent code that it assumes.
        let arguments = vec![question.into(), "-fno-pie".into()];
        let (object, triple, version) = (self.bytes, &*self.object.triple, self.unit.version());
        self.reader.host.lto_dump(&DumpRequest {
            object,
            triple,
            version,
            arguments,
            compiler: None,
        })
    }
}

fn local(name: Name, permissions: Permissions) -> Symbol {
    let mut attributes = Attributes::new(Definition::Regular, Scope::Internal);
    attributes.permissions = Some(permissions);
    Symbol::new(
        name,
        attributes,
        if permissions == Permissions::Code { 't' } else { 'd' },
        Origin::Ir,
    )
}
