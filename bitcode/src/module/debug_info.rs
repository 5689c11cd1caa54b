//! Debug info: compile units, each function's scopes and variables, and source locations.

use super::body::FunctionBody;
use super::metadata::Metadata;
use super::{GlobalId, Module};
use crate::codes::{function, metadata as code};
use crate::error::Result;
use crate::operands::{Space, is_debug_note};
use crate::tree::Record;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

/// The longest chain of scopes, inlined calls or derived types that is followed.
const MAX_CHAIN: usize = 1000;

/// A file as the compiler named it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its path, which may be relative.
    pub name: String,
    /// The folder that a relative path starts from.
    pub directory: String,
}

impl SourceFile {
    /// The two parts joined.
    pub fn path(&self) -> PathBuf {
        [&self.directory, &self.name].iter().collect()
    }
}

/// A place in the source.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The file.
    pub file: SourceFile,
    /// From 1; 0 if it is unknown.
    pub line: u32,
    /// From 1; 0 if it is unknown.
    pub column: u32,
}

/// One run of a compiler's front end.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompileUnit {
    /// The main source file, and the folder that the compiler ran in.
    pub file: SourceFile,
    /// The compiler and its version.
    pub producer: String,
    /// A `DW_LANG_*` number, or under DWARF 6 a `DW_LNAME_*` one.
    pub language: u32,
    /// Whether optimisation was on.
    pub optimized: bool,
    /// The variables with static storage.
    pub variables: Vec<SourceVariable>,
}

/// A function as the source has it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFunction {
    /// The function in the IR.
    pub function: GlobalId,
    /// An index into [`Module::compile_units`].
    pub unit: Option<usize>,
    /// Its name, without the namespace.
    pub name: String,
    /// Where it is defined.
    pub file: SourceFile,
    /// The function's own scope, then its blocks, each after its parent. Inlined callees are
    /// left out.
    pub scopes: Vec<SourceScope>,
}

/// A function's body, or a block in it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceScope {
    /// An index into [`SourceFunction::scopes`].
    pub parent: Option<usize>,
    /// Where it starts.
    pub line: u32,
    /// Where it starts; 0 for the function itself.
    pub column: u32,
    /// What is declared directly in it.
    pub variables: Vec<SourceVariable>,
}

/// A variable or parameter.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceVariable {
    /// Its name.
    pub name: String,
    /// Where it is declared.
    pub line: u32,
    /// For a parameter, its position from 1.
    pub argument: Option<u32>,
    /// Its type, spelled roughly as in C.
    pub type_name: String,
}

impl Module<'_> {
    /// The compile units; none if there is no debug info.
    pub fn compile_units(&self) -> Result<Vec<CompileUnit>> {
        let metadata = self.metadata()?;
        let unit = |unit: &Record<'_>| CompileUnit {
            file: metadata.file(unit, 2),
            producer: metadata.string(unit, 3),
            language: unit.get(1) as u32,
            optimized: unit.get(4) != 0,
            variables: (metadata.members(metadata.field(unit, 12)))
                .filter_map(|expression| metadata.field(expression, 1))
                .map(|variable| metadata.variable(variable, 5, None))
                .collect(),
        };
        Ok(metadata.named(b"llvm.dbg.cu").map(unit).collect())
    }

    /// The functions that have debug info. This decodes every body.
    pub fn source_functions(&self) -> Result<Vec<SourceFunction>> {
        let metadata = self.metadata()?;
        let units: HashMap<_, _> =
            metadata.named(b"llvm.dbg.cu").map(|unit| unit.id).zip(0..).collect();
        if units.is_empty() {
            return Ok(Vec::new());
        }
        let kind = self.metadata_kind("dbg")?;
        let mut functions = Vec::new();
        for &(function, _) in &self.bodies {
            let Some(body) = self.body_with_metadata(function)? else { continue };
            let metadata = body.metadata()?;
            let subprogram = body.attachment(kind).and_then(|id| metadata.get(id));
            functions.extend(subprogram.map(|subprogram| SourceFunction {
                function,
                unit: subprogram.optional(12).and_then(|id| units.get(&id).copied()),
                name: metadata.string(subprogram, 2),
                file: metadata.file(subprogram, 4),
                scopes: Scopes::collect(&body, &metadata, subprogram),
            }));
        }
        Ok(functions)
    }
}

impl Metadata<'_, '_> {
    /// The place of a function's location record, then the calls that it was inlined into.
    pub(super) fn locations(&self, record: &Record<'_>) -> Vec<SourceLocation> {
        let location = |line: u64, column: u64, scope: Option<&Record<'_>>| {
            let scope = scope?;
            let file = self.file(scope, if scope.code == code::SUBPROGRAM { 4 } else { 2 });
            Some(SourceLocation { file, line: line as u32, column: column as u32 })
        };
        let calls = std::iter::successors(self.field(record, 3), |call| self.field(call, 4))
            .take(MAX_CHAIN)
            .map(|call| location(call.get(1), call.get(2), self.get(call.get(3) as u32)));
        let own = location(record.get(0), record.get(1), self.field(record, 2));
        std::iter::once(own).chain(calls).flatten().collect()
    }

    fn file(&self, node: &Record<'_>, position: usize) -> SourceFile {
        self.field(node, position).map_or_else(SourceFile::default, |file| SourceFile {
            name: self.string(file, 1),
            directory: self.string(file, 2),
        })
    }

    /// Both kinds of variable keep their type right after their line.
    fn variable(&self, node: &Record<'_>, line: usize, argument: Option<u32>) -> SourceVariable {
        SourceVariable {
            name: self.string(node, 2),
            line: node.get(line) as u32,
            argument,
            type_name: self.type_name(self.field(node, line + 1)),
        }
    }

    fn type_name(&self, node: Option<&Record<'_>>) -> String {
        let (mut node, mut suffixes) = (node, Vec::new());
        let base = loop {
            let Some(current) = node else { break "void".into() };
            if current.code == code::SUBROUTINE_TYPE {
                break "function".into();
            }
            let name = self.string(current, 2);
            // By `DW_TAG_*` number.
            suffixes.push(match current.get(1) {
                _ if !name.is_empty() => break name,
                _ if suffixes.len() == MAX_CHAIN => break "...".into(),
                0x01 => "[]",
                0x0f | 0x1f => " *",
                0x10 => " &",
                0x26 => " const",
                0x35 => " volatile",
                0x37 => " restrict",
                0x42 => " &&",
                0x47 => " _Atomic",
                _ => break "(anonymous)".into(),
            });
            node = self.field(current, 6);
        };
        suffixes.into_iter().rev().fold(base, |name, suffix| name + suffix)
    }
}

/// Builds one function's tree of scopes from the nodes that its instructions mention.
struct Scopes<'s, 'm, 'a> {
    metadata: &'s Metadata<'m, 'a>,
    scopes: Vec<SourceScope>,
    /// For each scope node met, its index; `None` if it is another function's.
    indices: HashMap<u32, Option<usize>>,
    variables: HashSet<u32>,
}

impl<'s, 'm, 'a> Scopes<'s, 'm, 'a> {
    fn collect(
        body: &FunctionBody<'_, 'a>,
        metadata: &'s Metadata<'m, 'a>,
        subprogram: &'m Record<'a>,
    ) -> Vec<SourceScope> {
        let line = subprogram.get(5) as u32;
        let mut this = Self {
            metadata,
            scopes: vec![SourceScope { parent: None, line, column: 0, variables: Vec::new() }],
            indices: HashMap::from([(subprogram.id, Some(0))]),
            variables: HashSet::new(),
        };
        metadata.members(metadata.field(subprogram, 15)).for_each(|node| this.add(node));
        let mentions_nodes = |code| is_debug_note(code) || code == function::CALL;
        for record in body.tree.records().filter(|record| mentions_nodes(record.code)) {
            record.uses(body.context, |found| {
                if found.space == Space::Metadata
                    && let Some(node) = metadata.get(found.id)
                {
                    this.add(node);
                }
            });
        }
        this.scopes
    }

    fn add(&mut self, node: &'m Record<'a>) {
        match node.code {
            code::LEXICAL_BLOCK | code::LEXICAL_BLOCK_FILE => _ = self.index(node),
            code::LOCAL_VARIABLE if self.variables.insert(node.id) => {
                if let Some(index) =
                    self.metadata.field(node, 1).and_then(|scope| self.index(scope))
                {
                    let argument = Some(node.get(6) as u32).filter(|&position| position != 0);
                    self.scopes[index].variables.push(self.metadata.variable(node, 4, argument));
                }
            }
            _ => {}
        }
    }

    fn index(&mut self, mut scope: &'m Record<'a>) -> Option<usize> {
        let mut unseen = Vec::new();
        let mut index = loop {
            if let Some(&known) = self.indices.get(&scope.id) {
                break known;
            }
            self.indices.insert(scope.id, None);
            if !matches!(scope.code, code::LEXICAL_BLOCK | code::LEXICAL_BLOCK_FILE) {
                break None;
            }
            unseen.push(scope);
            scope = self.metadata.field(scope, 1)?;
        }?;
        for scope in unseen.into_iter().rev() {
            // A "block file" only changes the file or the discriminator of its parent.
            if scope.code == code::LEXICAL_BLOCK {
                let (line, column) = (scope.get(3) as u32, scope.get(4) as u32);
                let parent = Some(std::mem::replace(&mut index, self.scopes.len()));
                self.scopes.push(SourceScope { parent, line, column, variables: Vec::new() });
            }
            self.indices.insert(scope.id, Some(index));
        }
        Some(index)
    }
}
