//! The module model. Globals are read at once; everything else when it is first asked for.

mod asm_call;
mod attributes;
mod body;
mod comdat;
mod constants;
mod data_layout;
mod debug_info;
mod global;
mod inline_asm;
mod linker_options;
mod loops;
mod mangle;
mod metadata;
mod parse;
pub(crate) mod summary;
mod types;

pub use asm_call::{ArgumentValue, AsmArgument, AsmCall, AsmResult, MemoryAccess};
pub(crate) use attributes::{Attribute, range_length, take_attribute};
pub use attributes::{AttributeKind, AttributeSet, Attributes, AttributesId};
pub use body::Reference;
pub use comdat::{Comdat, ComdatSelection};
pub use constants::{Constant, ConstantKind, ValueId};
pub use data_layout::{DataLayout, Mangling};
pub use debug_info::{
    CompileUnit, SourceFile, SourceFunction, SourceLocation, SourceScope, SourceVariable,
};
pub(crate) use global::Fields;
pub use global::{
    CallingConvention, DllStorage, Function, Global, GlobalId, GlobalKind, Linkage, UnnamedAddr,
    Variable, Visibility,
};
pub use inline_asm::{AsmDialect, FunctionAsm, InlineAsm};
pub use loops::CallPlace;
pub use summary::{GlobalSummary, SummaryKind};
pub use types::{Type, TypeId, Types};

use crate::bitstream::{Block, BlockInfo, Cursor, Record};
use crate::error::{Error, Result};
use std::sync::OnceLock;

pub(crate) const COMPILER_USED: &[u8] = b"llvm.compiler.used";

/// One piece of file-scope asm. Up to LLVM 22 a module has at most one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModuleAsm {
    /// The assembly.
    pub text: Vec<u8>,
}

/// One translation unit of LLVM IR. Indexing it with a [`GlobalId`] gives the [`Global`].
#[derive(Debug, Default)]
pub struct Module<'a> {
    /// Who wrote it, such as `LLVM22.1.2-rust-1.95.0-stable`.
    pub producer: String,
    /// The target, or nothing.
    pub triple: String,
    /// The target's sizes and symbol prefixes.
    pub data_layout: DataLayout,
    /// The file that it was compiled from.
    pub source_filename: String,
    /// Its file-scope asm.
    pub asm: Vec<ModuleAsm>,
    /// Its variables, functions, aliases and ifuncs, in the file's order.
    pub globals: Vec<Global<'a>>,
    /// Its comdats.
    pub comdats: Vec<Comdat<'a>>,
    /// The sections that its globals name.
    pub sections: Vec<Vec<u8>>,
    /// What the ThinLTO cache knows it by.
    pub hash: Option<[u32; 5]>,

    pub(crate) stream: &'a [u8],
    pub(crate) block_info: BlockInfo,
    /// The nested blocks other than function bodies.
    blocks: Vec<Block>,
    /// Sorted by function.
    bodies: Vec<(GlobalId, Block)>,
    types: OnceLock<Result<Types>>,
    constants: OnceLock<Result<Vec<Constant>>>,
    attributes: OnceLock<Result<attributes::Table>>,
    metadata: OnceLock<Result<metadata::Table<'a>>>,
}

impl<'a> std::ops::Index<GlobalId> for Module<'a> {
    type Output = Global<'a>;

    fn index(&self, id: GlobalId) -> &Global<'a> {
        &self.globals[id.0 as usize]
    }
}

impl<'a> Module<'a> {
    /// The globals with their ids.
    pub fn iter_globals(&self) -> impl Iterator<Item = (GlobalId, &Global<'a>)> {
        (0..).map(GlobalId).zip(&self.globals)
    }

    /// The global with this name in the IR. It takes a linear search.
    pub fn find_global(&self, name: &[u8]) -> Option<GlobalId> {
        self.iter_globals().find(|(_, global)| global.name == name).map(|(id, _)| id)
    }

    pub(crate) fn has_global(&self, id: GlobalId) -> bool {
        (id.0 as usize) < self.globals.len()
    }

    /// The section that a global asks for.
    pub fn section_of(&self, global: &Global<'_>) -> Option<&[u8]> {
        self.sections.get(global.section? as usize).map(Vec::as_slice)
    }

    /// The members of `llvm.used`, which the compiler and the linker must both keep.
    pub fn used(&self) -> Result<Vec<GlobalId>> {
        self.members_of(b"llvm.used")
    }

    /// The members of `llvm.compiler.used`, which the compiler must keep.
    pub fn compiler_used(&self) -> Result<Vec<GlobalId>> {
        self.members_of(COMPILER_USED)
    }

    fn members_of(&self, list: &[u8]) -> Result<Vec<GlobalId>> {
        let array = self.find_global(list).and_then(|id| self[id].variable()?.initializer);
        let Some(array) = array else { return Ok(Vec::new()) };
        let Some(Constant { kind: ConstantKind::Aggregate(items), .. }) = self.constant(array)?
        else {
            return Ok(Vec::new());
        };
        items.iter().filter_map(|&item| self.global_behind(item).transpose()).collect()
    }

    pub(crate) fn enter(&self, block: Block) -> Cursor<'a, '_> {
        Cursor::new(self.stream, block, &self.block_info)
    }

    /// Visits the records of the module's blocks of kind `id`.
    fn records(&self, id: u32, mut visit: impl FnMut(&Record<'a>) -> Result<()>) -> Result<()> {
        let mut blocks = self.blocks.iter().filter(|block| block.id == id);
        blocks.try_for_each(|&block| self.enter(block).for_each(&mut visit))
    }
}

fn cached<T>(cell: &OnceLock<Result<T>>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(read).as_ref().map_err(Error::clone)
}

/// Operands that hold one byte each.
pub(crate) fn bytes(operands: &[u64]) -> Vec<u8> {
    operands.iter().map(|&byte| byte as u8).collect()
}

pub(crate) fn text(operands: &[u64]) -> String {
    String::from_utf8_lossy(&bytes(operands)).into_owned()
}

/// The first `N` operands.
pub(crate) fn leading<const N: usize>(operands: &[u64]) -> Result<[u64; N]> {
    operands.first_chunk().copied().ok_or_else(|| Error::corrupt("a record has too few operands"))
}
