//! The way back from a Rust block to its source.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::source::{Expansion, Extent};
use super::text::{Segment, Spelling};
use crate::block::{
    Asm, Edit, Item, ItemKind, Linkage, Location, Origin, Place, Promise, Signature, Signatures,
    TextEdit,
};

/// A crate's functions and statics, by the name that asm would use.
#[derive(Debug, Default)]
pub(super) struct Symbols(FxHashMap<String, Vec<Item>>);

impl Symbols {
    pub(super) fn add(&mut self, name: String, item: Item) {
        self.0.entry(name).or_default().push(item);
    }
}

/// Where an argument is.
#[derive(Clone, Debug)]
pub(super) struct ArgumentSource {
    pub(super) first: Extent,
    /// The comma after it, or the closing bracket.
    pub(super) end: Extent,
}

/// Where an operand is.
#[derive(Debug)]
pub(super) struct OperandSource {
    pub(super) argument: ArgumentSource,
    /// `in`, `const` and so on.
    pub(super) keyword: Extent,
    /// Whether it is a variable that already has a value, and may be given another.
    pub(super) can_be_updated: bool,
}

/// What all the blocks made from one piece of source have in common.
#[derive(Clone, Copy, Debug)]
pub(super) struct SharedParts {
    pub(super) same_operands: bool,
    pub(super) same_template: bool,
}

#[derive(Debug)]
pub(super) struct RustOrigin {
    pub(super) asm: Arc<Asm>,
    pub(super) name: Extent,
    /// The arguments with their brackets.
    pub(super) written: Extent,
    pub(super) call: Option<Arc<Expansion>>,
    pub(super) function: usize,
    /// Whether other crates can expand it, with arguments that we never see.
    pub(super) is_in_exported_macro: bool,
    /// Whether a `cfg` leaves out one of its template strings.
    pub(super) has_hidden_template: bool,
    /// Whether a `cfg` leaves out one of its other arguments.
    pub(super) has_hidden_operand: bool,
    pub(super) segments: Vec<Segment>,
    pub(super) last_template: Option<ArgumentSource>,
    pub(super) operands: Vec<OperandSource>,
    pub(super) clobber_abis: Vec<Extent>,
    pub(super) promises: Vec<(Promise, Extent)>,
    pub(super) symbols: Arc<Symbols>,
    /// For `global_asm!`, the functions that the crate declares.
    pub(super) signatures: Option<Arc<Signatures>>,
    /// Set once all the crate's blocks are known.
    pub(super) shared: OnceLock<SharedParts>,
}

impl RustOrigin {
    /// The first and last runs that hold these bytes of the template.
    pub(super) fn segments_of(&self, bytes: &Range<usize>) -> Option<(&Segment, &Segment)> {
        let first = self.segments.partition_point(|segment| segment.bytes.end <= bytes.start);
        let last =
            self.segments.partition_point(|segment| segment.bytes.start < bytes.end).max(first + 1)
                - 1;
        Some((
            self.segments.get(first).or(self.segments.last())?,
            self.segments.get(last).or(self.segments.last())?,
        ))
    }

    fn locate_text(&self, bytes: &Range<usize>) -> Option<Location> {
        let (first, last) = self.segments_of(bytes)?;
        let offset = |segment: &Segment, at: usize| {
            segment.source.bytes.start + at.clamp(segment.bytes.start, segment.bytes.end)
                - segment.bytes.start
        };
        let start = match first.spelling {
            Spelling::Other => first.source.bytes.start,
            _ => offset(first, bytes.start),
        };
        // Text that a macro assembles from far apart is shown where it starts.
        let holder = first.call.as_ref().map_or(&self.written, |call| &call.definition);
        let is_together = |segment: &&Segment| {
            first.whole.contains(&segment.whole)
                || (holder.contains(&first.source)
                    && holder.contains(&segment.source)
                    && start <= segment.source.bytes.start)
        };
        let last = Some(last).filter(is_together).unwrap_or(first);
        let end = match last.spelling {
            Spelling::Other => last.source.bytes.end,
            _ => offset(last, bytes.end),
        };
        Some(Expansion::locate(
            first.call.as_deref(),
            &first.source.with_bytes(start..end.max(start)),
        ))
    }

    /// From the first token of `first` to the last of `last`, if all that is in the call.
    fn between(&self, first: &ArgumentSource, last: &ArgumentSource) -> Extent {
        let bytes = first.first.bytes.start..last.end.bytes.start;
        if !self.written.contains(&first.first)
            || !self.written.contains(&last.end)
            || bytes.is_empty()
        {
            return first.first.clone();
        }
        let whole = first.first.with_bytes(bytes.clone());
        whole.with_bytes(bytes.start..bytes.start + whole.text().trim_end().len())
    }
}

impl Origin for RustOrigin {
    fn locate(&self, place: &Place) -> Location {
        let operands = |first: &OperandSource, last: &OperandSource| {
            self.between(&first.argument, &last.argument)
        };
        let extent = match place {
            Place::Template(bytes) if let Some(location) = self.locate_text(bytes) => {
                return location;
            }
            Place::Operand(index) => self.operands.get(*index).map(|only| operands(only, only)),
            Place::Clobbers => self
                .operands
                .first()
                .zip(self.operands.last())
                .map(|(first, last)| operands(first, last)),
            Place::ClobberAbi(index) => self.clobber_abis.get(*index).cloned(),
            Place::Promise(wanted) => self
                .promises
                .iter()
                .find(|(promise, _)| promise == wanted)
                .map(|(_, extent)| extent.clone()),
            _ => None,
        };
        Expansion::locate(self.call.as_deref(), extent.as_ref().unwrap_or(&self.name))
    }

    fn function(&self) -> Option<usize> {
        Some(self.function)
    }

    fn signature(&self, name: &str) -> Option<Signature> {
        self.signatures.as_ref()?.get(name).cloned()
    }

    fn item(&self, name: &str) -> Option<Item> {
        let items = self.symbols.0.get(name)?;
        // A function elsewhere in the crate may well share its name with a C library's.
        let is_meant = |item: &&Item| {
            item.kind == ItemKind::Variable || item.location.path == self.name.file.path
        };
        let stable = items.iter().find(|item| item.linkage == Linkage::Stable);
        stable.or_else(|| items.iter().find(is_meant)).cloned()
    }

    fn rewrite(&self, edits: &[Edit]) -> Option<Vec<TextEdit>> {
        super::rewrite::rewrite(self, edits)
    }
}
