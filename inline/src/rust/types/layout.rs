//! Sizes, alignments and offsets, where the language fixes them.

use super::resolve::Resolved;
use super::{Length, Record, Resolver, TypeExpr};

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) size: u64,
    pub(super) align: u64,
}

/// What a `#[repr]` says.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::rust) struct Repr {
    /// Whether it is the same in every configuration.
    pub(in crate::rust) is_known: bool,
    /// Whether it is `C` or `transparent`. Otherwise the compiler chooses the order.
    pub(in crate::rust) is_fixed: bool,
    pub(in crate::rust) packed: Option<u64>,
    pub(in crate::rust) align: Option<u64>,
}

impl<'a> Resolver<'a> {
    pub(super) fn layout(&self, ty: &TypeExpr) -> Option<Layout> {
        let word = u64::from(self.target.pointer_size());
        let most = u64::from((self.target.cpu().c.max_field_alignment)(self.target));
        let scalar = |size: u64| Some(Layout { size, align: size.min(most) });
        match self.resolve(ty)? {
            // On 32-bit CPUs, that of `u128` has changed between releases.
            Resolved::Integer { size: 16, .. } | Resolved::Float(16) if word < 8 => None,
            Resolved::Integer { size, .. } | Resolved::Float(size) => scalar(size),
            Resolved::Vector(size) => Some(Layout { size, align: size }).filter(|_| word == 8),
            Resolved::Atomic(size) => Some(Layout { size, align: size }),
            Resolved::Function(_) => scalar(word),
            Resolved::Pointer(pointee) => self.is_sized(&pointee).then(|| scalar(word))?,
            Resolved::Cell(inner) => self.layout(&inner),
            Resolved::Sequence(element, length) => {
                let Layout { size, align } = self.layout(&element)?;
                Some(Layout { size: size.checked_mul(self.length(&length)?)?, align })
            }
            Resolved::Tuple(parts) => self.reordered(parts.iter(), Repr::default()),
            Resolved::Record(_, record) if record.repr.is_fixed => Some(self.lay_out(record)?.0),
            Resolved::Record(_, record) if record.is_union || !record.repr.is_known => None,
            Resolved::Record(_, record) => {
                self.reordered(self.fields(record).map(|it| it.1), record.repr)
            }
            Resolved::Number => None,
        }
    }

    /// Without a `repr`, rustc orders the fields so that no padding is left between them.
    fn reordered<'t>(
        &self,
        fields: impl Iterator<Item = &'t TypeExpr>,
        repr: Repr,
    ) -> Option<Layout> {
        let (mut size, mut align) = (0u64, repr.align.unwrap_or(1));
        for field in fields {
            let own = self.layout(field)?;
            size = size.checked_add(own.size)?;
            align = align.max(own.align.min(repr.packed.unwrap_or(own.align)));
        }
        Some(Layout { size: size.checked_next_multiple_of(align)?, align })
    }

    fn is_sized(&self, ty: &TypeExpr) -> bool {
        match (ty, self.resolve(ty)) {
            (_, Some(Resolved::Sequence(_, Length::Slice))) | (TypeExpr::Unknown, _) => false,
            (TypeExpr::Named(name), None) => &*name.last == "c_void",
            _ => true,
        }
    }

    pub(super) fn length(&self, length: &Length) -> Option<u64> {
        match length {
            Length::Slice => None,
            Length::Counted(count) => Some(*count),
            Length::Written(written) => self.integer(&written.0, &written.1)?.try_into().ok(),
        }
    }

    /// The layout of a struct or union, and the offset of each of its [fields](Self::fields).
    fn lay_out(&self, record: &'a Record) -> Option<(Layout, Vec<u64>)> {
        let Repr { is_fixed, packed, align, .. } = record.repr;
        let (mut whole, mut offsets) = (Layout { size: 0, align: align.unwrap_or(1) }, Vec::new());
        is_fixed.then_some(())?;
        for (_, ty) in self.fields(record) {
            let Layout { size, align } = self.layout(ty)?;
            let align = align.min(packed.unwrap_or(align));
            let offset =
                if record.is_union { 0 } else { whole.size.checked_next_multiple_of(align)? };
            whole = Layout {
                size: whole.size.max(offset.checked_add(size)?),
                align: whole.align.max(align),
            };
            offsets.push(offset);
        }
        Some((Layout { size: whole.size.checked_next_multiple_of(whole.align)?, ..whole }, offsets))
    }

    /// The offset in `ty` of the field that a path such as `a.b` leads to.
    pub(super) fn offset_of(&self, ty: &TypeExpr, path: &[&str]) -> Option<u64> {
        let Some((first, rest)) = path.split_first() else { return Some(0) };
        let Resolved::Record(_, record) = self.resolve(ty)? else { return None };
        let mut fields = self.fields(record).zip(self.lay_out(record)?.1);
        let ((_, field), offset) = fields.find(|((name, _), _)| name == first)?;
        offset.checked_add(self.offset_of(field, rest)?)
    }
}
