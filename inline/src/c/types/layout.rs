//! Sizes and alignments: of structs, by laying out their members, and of enumerations.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::specifiers::TypeAttributes;
use super::{Evaluator, Position, Ty};
use crate::c::lexer::{Cursor, Kind};

/// A struct, union or class. Its members' types may be known where their places are not.
#[derive(Default)]
pub(super) struct Layout<'a> {
    size: Option<u64>,
    alignment: Option<u64>,
    pub(super) fields: FxHashMap<&'a [u8], Field>,
}

#[derive(Clone)]
pub(super) struct Field {
    pub(super) ty: Ty,
    pub(super) offset: Option<u64>,
}

/// A member as it is declared.
struct Member<'a> {
    name: Option<&'a [u8]>,
    ty: Ty,
    is_reference: bool,
    /// Whether it ends in `[]`.
    is_flexible: bool,
    /// For a bit-field, its width.
    width: Option<Option<u64>>,
    attributes: TypeAttributes,
}

#[derive(Default)]
pub(super) struct Enumeration {
    pub(super) ty: Ty,
    /// By the offset of each enumerator's name.
    pub(super) values: FxHashMap<u32, i128>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn size_of(&mut self, ty: &Ty) -> Option<u64> {
        match ty.plain() {
            Ty::Bool => Some(1),
            Ty::Integer(integer) => Some(integer.size.into()),
            Ty::Float(size) => Some((*size).into()),
            Ty::Pointer(_) => Some(self.model.pointer.into()),
            Ty::Array(element, length) => {
                (*length)?.checked_mul(self.nested(|this| this.size_of(element))?)
            }
            Ty::Vector(_, size) => Some(*size),
            Ty::Record(keyword) => self.layout(*keyword)?.size,
            Ty::Unknown
            | Ty::Void
            | Ty::Function(..)
            | Ty::Aligned(..)
            | Ty::Volatile(_)
            | Ty::Const(_) => None,
        }
    }

    /// The alignment that `ty` has as a member.
    pub(super) fn alignment_of(&mut self, ty: &Ty) -> Option<u64> {
        match ty {
            Ty::Aligned(_, alignment) => *alignment,
            Ty::Array(element, _) | Ty::Volatile(element) | Ty::Const(element) => {
                self.nested(|this| this.alignment_of(element))
            }
            // That of a wider one depends on the compiler and its flags.
            Ty::Vector(_, size) => Some(*size).filter(|size| (1..=16).contains(size)),
            Ty::Record(keyword) => self.layout(*keyword)?.alignment,
            _ => Some(self.size_of(ty)?.min(self.model.max_alignment.into())),
        }
    }

    pub(super) fn layout(&mut self, keyword: Position) -> Option<Rc<Layout<'a>>> {
        if let Some(known) = self.layouts.get(&keyword.offset) {
            return known.clone();
        }
        self.layouts.insert(keyword.offset, None);
        let layout = self.read_at(keyword, Self::record).map(Rc::new);
        self.layouts.insert(keyword.offset, layout.clone());
        layout
    }

    fn record(&mut self) -> Option<Layout<'a>> {
        let is_union = self.cursor.text() == b"union";
        let mut attributes = TypeAttributes::default();
        self.tag_head(&mut attributes)?;
        // Base classes, virtual functions and what cannot be parsed take room that is not known.
        let mut is_exact = self.cursor.kind != Kind::Colon;
        while self.cursor.kind != Kind::OpenBrace {
            self.cursor.skip_tree().filter(|_| !is_exact)?;
        }
        let open = self.cursor.bump().start;
        self.scope = self.outline.blocks.get(&open).map_or(self.scope, |block| block.scope);
        let mut members = Vec::new();
        while !self.cursor.eat(Kind::CloseBrace) {
            is_exact &= self.member_declaration(&mut members)?;
        }
        while self.attribute(&mut attributes)? {}
        let packing = self.packing_at(open);
        let mut state = LayoutState { is_union, packing, end: is_exact.then_some(0), alignment: 1 };
        let mut layout = Layout::default();
        for member in members {
            let offset = self.place(&mut state, &member, attributes.is_packed);
            state.end = state.end.filter(|_| offset.is_some());
            self.add_field(&mut layout, member, offset);
        }
        let asked = attributes.alignment.unwrap_or(Some(1));
        layout.alignment = state.end.and(asked).map(|asked| asked.max(state.alignment));
        layout.size = state.end.zip(layout.alignment).and_then(|(bits, alignment)| {
            bits.div_ceil(8).max(self.cursor.is_cxx.into()).checked_next_multiple_of(alignment)
        });
        Some(layout)
    }

    fn add_field(&mut self, layout: &mut Layout<'a>, member: Member<'a>, offset: Option<u64>) {
        let offset = offset.filter(|_| member.width.is_none() && !member.is_reference);
        if let Some(name) = member.name {
            layout.fields.insert(name, Field { ty: member.ty, offset });
        } else if let Ty::Record(keyword) = member.ty.plain() {
            for (name, field) in self.layout(*keyword).iter().flat_map(|inner| &inner.fields) {
                let offset = offset.zip(field.offset).and_then(|(a, b)| a.checked_add(b));
                layout.fields.insert(
                    name,
                    Field { ty: field.ty.clone().const_if(member.ty.is_const()), offset },
                );
            }
        }
    }

    /// Reads one declaration in a record's body. Returns whether the room it takes is known.
    fn member_declaration(&mut self, members: &mut Vec<Member<'a>>) -> Option<bool> {
        let start = self.cursor.clone();
        if start.is_cxx && start.kind == Kind::Name && start.peek().kind == Kind::Colon {
            self.cursor.seek(start.peek().span.end);
            return Some(true);
        }
        let takes_no_room = matches!(start.kind, Kind::Using | Kind::Jump | Kind::Template);
        let is_virtual = start.is_cxx && start.text() == b"virtual";
        if !takes_no_room && self.members(members).is_some() && self.cursor.eat(Kind::Semicolon) {
            return Some(!is_virtual);
        }
        // A C++ member function, or something that is not understood.
        self.cursor = start;
        let (mut is_empty, mut is_function, mut is_virtual) = (true, false, false);
        while !self.cursor.eat(Kind::Semicolon) && self.cursor.kind != Kind::CloseBrace {
            let kind = self.cursor.kind;
            is_virtual |= self.cursor.text() == b"virtual";
            is_function |= kind == Kind::OpenParen && self.cursor.is_cxx;
            is_empty = false;
            self.cursor.skip_tree()?;
            let goes_on = matches!(self.cursor.kind, Kind::Comma | Kind::OpenBrace);
            if kind == Kind::OpenBrace && is_function && !goes_on {
                break;
            }
        }
        Some(!is_virtual && (is_empty || is_function || takes_no_room))
    }

    fn members(&mut self, members: &mut Vec<Member<'a>>) -> Option<()> {
        let specifiers = self.specifiers()?;
        loop {
            let mut declarator = self.declarator(&specifiers)?;
            let width = self.cursor.eat(Kind::Colon).then(|| self.size());
            while self.attribute(&mut declarator.attributes)? {}
            if matches!(declarator.ty, Ty::Function(..)) {
                return None;
            }
            if matches!(self.cursor.kind, Kind::Assign | Kind::OpenBrace) {
                self.cursor.skip_item();
            }
            let is_member = declarator.name.is_some() || width.is_some() || specifiers.is_anonymous;
            if is_member && !specifiers.is_shared {
                members.push(Member {
                    name: declarator.name.map(|name| name.of(self.text)),
                    ty: declarator.ty,
                    is_reference: declarator.is_reference,
                    is_flexible: declarator.is_flexible,
                    width,
                    attributes: declarator.attributes,
                });
            }
            if !self.cursor.eat(Kind::Comma) {
                return Some(());
            }
        }
    }

    /// Gives `member` the next free place, and returns its offset in bytes.
    fn place(
        &mut self,
        state: &mut LayoutState,
        member: &Member<'_>,
        is_packed: bool,
    ) -> Option<u64> {
        let end = state.end?;
        let ty = if member.is_reference { &Ty::Void.pointer() } else { &member.ty };
        let size = match ty {
            Ty::Array(_, None) if member.is_flexible => 0,
            _ => self.size_of(ty)?.checked_mul(8)?,
        };
        let natural = self.alignment_of(ty)?;
        let is_packed = is_packed || member.attributes.is_packed;
        let asked = member.attributes.alignment.unwrap_or(Some(1))?;
        let alignment = asked.max(if is_packed { 1 } else { natural });
        let alignment = alignment.min(state.packing.unwrap_or(u64::MAX));
        let free = if state.is_union { 0 } else { end };
        let round_up = |bytes: u64| free.checked_next_multiple_of(bytes.checked_mul(8)?);
        let (start, bits) = match member.width {
            None => (round_up(alignment)?, size),
            // Windows, and Arm for a field without a name, have rules of their own.
            Some(_) if self.model.is_windows || asked > 1 => return None,
            Some(_) if member.name.is_none() && !self.model.char_is_signed => return None,
            Some(width) => {
                let width = width?;
                let may_straddle = is_packed || state.packing.is_some();
                let fits = (free % natural.checked_mul(8)?).checked_add(width)? <= size;
                (if width > 0 && (fits || may_straddle) { free } else { round_up(natural)? }, width)
            }
        };
        if member.name.is_some() || member.width.is_none() {
            state.alignment = state.alignment.max(alignment);
        }
        state.end = Some(end.max(start.checked_add(bits)?));
        Some(start / 8)
    }

    /// The greatest alignment that `#pragma pack` allows at `offset`.
    fn packing_at(&mut self, offset: u32) -> Option<u64> {
        let changes =
            self.packing.get_or_insert_with(|| packing_changes(self.text, &self.outline.pragmas));
        changes[..changes.partition_point(|&(at, _)| at < offset)].last()?.1
    }

    pub(super) fn enumeration(&mut self, keyword: Position) -> &Enumeration {
        if let Entry::Vacant(entry) = self.enumerations.entry(keyword.offset) {
            entry.insert(Enumeration::default());
            let ty = self.read_at(keyword, |this| this.enumerators(keyword.offset));
            self.enumerations.entry(keyword.offset).or_default().ty = ty.unwrap_or_default();
        }
        &self.enumerations[&keyword.offset]
    }

    /// Records each value as soon as it is known, since the next may use it. Returns the type.
    fn enumerators(&mut self, keyword: u32) -> Option<Ty> {
        let mut attributes = TypeAttributes::default();
        self.tag_head(&mut attributes)?;
        let underlying = self.cursor.eat(Kind::Colon).then(|| self.specifiers());
        let open = self.cursor.expect(Kind::OpenBrace)?.start;
        self.scope = self.outline.blocks.get(&open).map_or(self.scope, |block| block.scope);
        let (mut next, mut range) = (Some(0), Some((0, 0)));
        while let Some(name) = self.cursor.expect(Kind::Name) {
            while self.attribute(&mut TypeAttributes::default())? {}
            if self.cursor.eat(Kind::Assign) {
                next = self.list_item().number;
            }
            let values = &mut self.enumerations.get_mut(&keyword)?.values;
            values.extend(next.map(|value| (name.start, value)));
            range = range.zip(next).map(|((low, high), value)| (value.min(low), value.max(high)));
            next = next.and_then(|value| value.checked_add(1));
            self.cursor.eat(Kind::Comma);
        }
        self.cursor.expect(Kind::CloseBrace)?;
        while self.attribute(&mut attributes)? {}
        if let Some(underlying) = underlying {
            return Some(underlying?.ty);
        }
        let (low, high) = range?;
        let fits = |size: &u8| {
            let limit = 1i128 << (8 * size - u8::from(low < 0));
            -limit <= low && high < limit
        };
        let sizes: &[u8] = match (attributes.is_packed, self.model.has_short_enums) {
            (false, false) => &[4, 8],
            _ => &[1, 2, 4, 8],
        };
        Some(self.resized(Ty::integer(sizes.iter().copied().find(fits)?, low < 0), &attributes))
    }
}

/// How far a record is filled.
struct LayoutState {
    is_union: bool,
    packing: Option<u64>,
    /// In bits; `None` once a member's size is not known.
    end: Option<u64>,
    alignment: u64,
}

/// `#pragma pack(n)`, `pack()`, `pack(push, n)` and `pack(pop)`
fn packing_changes(text: &[u8], pragmas: &[usize]) -> Vec<(u32, Option<u64>)> {
    const PRAGMA: &[u8] = b"#pragma pack";
    let (mut current, mut stack) = (None, Vec::new());
    let change = |at: usize| {
        let mut cursor = Cursor::new(text, (at + PRAGMA.len()) as u32, false);
        if cursor.eat(Kind::OpenParen) && cursor.kind == Kind::CloseParen {
            current = None;
        }
        while matches!(cursor.kind, Kind::Name | Kind::Number | Kind::Comma) {
            match cursor.bump().of(text) {
                b"push" => stack.push(current),
                b"pop" => current = stack.pop().flatten(),
                &[digit @ b'1'..=b'8'] => current = Some(u64::from(digit - b'0')),
                b"16" => current = Some(16),
                _ => {}
            }
        }
        (at as u32, current)
    };
    pragmas.iter().copied().filter(|&at| text[at..].starts_with(PRAGMA)).map(change).collect()
}
