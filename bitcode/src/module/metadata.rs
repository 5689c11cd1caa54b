//! Looking metadata up by id, in the module and in one function.

use super::body::FunctionBody;
use super::{GlobalId, Module, SummaryKind, bytes, cached, text};
use crate::codes::{block, metadata as code};
use crate::error::Result;
use crate::tree::{Decoder, Record};
use std::collections::HashMap;

/// The module's own metadata.
#[derive(Debug, Default)]
pub(super) struct Table<'a> {
    nodes: Vec<Record<'a>>,
    named: HashMap<Vec<u8>, Box<[u64]>>,
}

/// The metadata that one function, or the module alone, can refer to.
pub(super) struct Metadata<'m, 'a> {
    module: &'m Table<'a>,
    local: Vec<&'m Record<'a>>,
}

impl<'m, 'a> Metadata<'m, 'a> {
    pub(super) fn get(&self, id: u32) -> Option<&'m Record<'a>> {
        let (id, nodes) = (id as usize, &self.module.nodes);
        nodes.get(id).or_else(|| self.local.get(id - nodes.len()).copied())
    }

    /// The node in one of a node's fields.
    pub(super) fn field(&self, node: &Record<'_>, position: usize) -> Option<&'m Record<'a>> {
        self.get(node.optional(position)?)
    }

    /// The string in one of a node's fields, or nothing.
    pub(super) fn string(&self, node: &Record<'_>, position: usize) -> String {
        match self.field(node, position).filter(|string| string.code == code::STRING) {
            Some(Record { blob: Some(bytes), .. }) => String::from_utf8_lossy(bytes).into_owned(),
            Some(string) => text(&string.operands),
            None => String::new(),
        }
    }

    /// The members of a tuple.
    pub(super) fn members(
        &self,
        tuple: Option<&'m Record<'a>>,
    ) -> impl Iterator<Item = &'m Record<'a>> {
        let tuple = tuple.filter(|tuple| matches!(tuple.code, code::NODE | code::DISTINCT_NODE));
        (tuple.into_iter()).flat_map(move |tuple| {
            (0..tuple.operands.len()).filter_map(move |i| self.field(tuple, i))
        })
    }

    /// The nodes of a named list, such as `llvm.dbg.cu`.
    pub(super) fn named(
        &self,
        name: &[u8],
    ) -> impl Iterator<Item = &'m Record<'a>> + use<'_, 'm, 'a> {
        self.module.named.get(name).into_iter().flatten().filter_map(|&id| self.get(id as u32))
    }
}

impl<'a> FunctionBody<'_, 'a> {
    pub(super) fn metadata(&self) -> Result<Metadata<'_, 'a>> {
        let local = self.tree.records_in(block::METADATA).collect();
        Ok(Metadata { local, ..self.module.metadata()? })
    }

    /// The node of this kind that is attached to the function itself.
    pub(super) fn attachment(&self, kind: Option<u64>) -> Option<u32> {
        // An instruction's record starts with its number, and so has an odd length.
        let own = self.tree.records_in(block::ATTACHMENTS).filter(|it| it.operands.len() % 2 == 0);
        let mut pairs = own.flat_map(|record| record.operands.as_chunks().0);
        pairs.find(|[found, _]| Some(*found) == kind).map(|[_, node]| *node as u32)
    }
}

impl<'a> Module<'a> {
    pub(super) fn metadata(&self) -> Result<Metadata<'_, 'a>> {
        Ok(Metadata { module: cached(&self.metadata, || self.read_metadata())?, local: Vec::new() })
    }

    /// Decodes a function so that its metadata can be looked up.
    pub(super) fn body_with_metadata(&self, id: GlobalId) -> Result<Option<FunctionBody<'_, 'a>>> {
        self.body(id, self.metadata()?.module.nodes.len() as u32)
    }

    /// The IR names of the functions that control-flow integrity will look up during the link.
    ///
    /// The second module of a split ThinLTO unit has these, for the functions of the first.
    pub fn cfi_names(&self) -> Result<Vec<&'a [u8]>> {
        if self.summary_kind() != Some(SummaryKind::Full) {
            return Ok(Vec::new());
        }
        let metadata = self.metadata()?;
        let entries = metadata.named(b"cfi.functions").chain(metadata.named(b"aliases"));
        let fields = entries.flat_map(|entry| [0, 1].map(|field| metadata.field(entry, field)));
        Ok(fields.filter_map(|field| field?.blob).collect())
    }

    /// The number that this module gives to a kind of attachment, such as `dbg`.
    pub(crate) fn metadata_kind(&self, name: &str) -> Result<Option<u64>> {
        let mut kind = None;
        self.records(block::METADATA_KINDS, |record| {
            if let (code::KIND, [id, found @ ..]) = (record.code, record.operands.as_slice())
                && bytes(found) == name.as_bytes()
            {
                kind = Some(*id);
            }
            Ok(())
        })?;
        Ok(kind)
    }

    fn read_metadata(&self) -> Result<Table<'a>> {
        let mut table = Table::default();
        let mut decoder = Decoder::new(self)?;
        for &found in self.blocks.iter().filter(|found| found.id == block::METADATA) {
            let tree = decoder.decode(found)?;
            let mut name = Vec::new();
            for record in tree.into_records() {
                match record.code {
                    code::NAME => name = bytes(&record.operands),
                    code::NAMED_NODE => {
                        table.named.insert(std::mem::take(&mut name), record.operands);
                    }
                    _ if record.defines.is_some() => table.nodes.push(record),
                    _ => {}
                }
            }
        }
        Ok(table)
    }
}
