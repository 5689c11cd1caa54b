//! Declaration specifiers and attributes.

use std::rc::Rc;

use super::{Evaluator, Position, Ty};
use crate::c::lexer::{Cursor, Kind};
use crate::c::outline::{EntryKind, NameSpace, Path};

/// What comes before a declarator.
#[derive(Default)]
pub(super) struct Specifiers {
    pub(super) ty: Ty,
    /// Whether the type is to come from the initialiser.
    pub(super) is_auto: bool,
    pub(super) is_const: bool,
    pub(super) is_volatile: bool,
    /// `static` or `typedef`: in a class, such a member takes no storage.
    pub(super) is_shared: bool,
    /// Whether they define a struct or union that has no tag.
    pub(super) is_anonymous: bool,
    pub(super) attributes: TypeAttributes,
}

/// The attributes that change a type. `Some(None)` is a value that is not known.
#[derive(Clone, Copy, Default)]
pub(super) struct TypeAttributes {
    pub(super) is_packed: bool,
    pub(super) alignment: Option<Option<u64>>,
    pub(super) convention: Option<&'static str>,
    vector: Option<(VectorUnit, Option<u64>)>,
    mode: Option<Option<u8>>,
}

#[derive(Clone, Copy)]
enum VectorUnit {
    Bytes,
    Elements,
}

/// The keywords that spell a built-in type, counted.
#[derive(Default)]
struct Primitive<'a> {
    base: Option<&'a [u8]>,
    longs: u8,
    is_short: bool,
    is_signed: Option<bool>,
    is_complex: bool,
}

/// An attribute's name without the underscores that it may have on both sides.
pub(in crate::c) fn attribute_name(word: &[u8]) -> &[u8] {
    word.strip_prefix(b"__").and_then(|rest| rest.strip_suffix(b"__")).unwrap_or(word)
}

/// The calling convention that an attribute chooses, by Rust's name where it has one.
pub(in crate::c) fn convention(attribute: &[u8]) -> Option<&'static str> {
    const OTHERS: &str = "aarch64_sve_pcs aarch64_vector_pcs fastcall interrupt \
        no_caller_saved_registers preserve_all preserve_most preserve_none regcall regparm stdcall \
        swiftcall thiscall vectorcall";
    match attribute {
        b"ms_abi" => Some("win64"),
        b"sysv_abi" => Some("sysv64"),
        _ => OTHERS.split(' ').find(|name| name.as_bytes() == attribute),
    }
}

impl<'a> Evaluator<'a> {
    /// Whether a type starts at `cursor`.
    pub(super) fn starts_type(&mut self, cursor: &Cursor<'a>) -> bool {
        if !matches!(cursor.kind, Kind::Name | Kind::Scope) {
            return cursor.kind.is_specifier() || cursor.kind == Kind::Attribute;
        }
        let (names, mut ahead) = (&self.outline.names, cursor.clone());
        let path = names.path(&mut ahead, self.scope, true);
        if let Some(found) = self.instantiate(&path) {
            return found.is_type;
        }
        match self.resolve(&path, NameSpace::Ordinary).map(|id| names.entry(id)) {
            Some(entry) if entry.kind != EntryKind::Opaque => entry.flags.is_typedef,
            _ if self.built_in(path.name.of(self.text)).is_some() => true,
            _ if ahead.is_cxx && self.resolve(&path, NameSpace::Tags).is_some() => true,
            // Whatever `T` is, `T *)` is a type.
            _ => {
                ahead.eat(Kind::Star)
                    && matches!(ahead.kind, Kind::CloseParen | Kind::Greater | Kind::End)
            }
        }
    }

    pub(super) fn specifiers(&mut self) -> Option<Specifiers> {
        let mut found = Specifiers::default();
        let (mut primitive, mut named) = (None::<Primitive<'_>>, None);
        loop {
            match self.cursor.kind {
                Kind::Const => found.is_const = true,
                Kind::Static | Kind::Typedef => found.is_shared = true,
                Kind::Qualifier => {
                    found.is_volatile |= self.cursor.text().windows(8).any(|w| w == b"volatile");
                    found.is_shared |= self.cursor.text() == b"friend";
                }
                Kind::Extern | Kind::Register | Kind::Prefix => {}
                Kind::Atomic if self.cursor.peek().kind != Kind::OpenParen => {}
                Kind::Auto => found.is_auto = true,
                Kind::Primitive => primitive.get_or_insert_default().add(self.cursor.text()),
                Kind::Typeof | Kind::Atomic => {
                    self.cursor.bump();
                    named =
                        Some(self.in_parentheses(Self::type_or_expression)?.unwrap_or_default());
                    continue;
                }
                Kind::Record | Kind::Enum => {
                    named = Some(self.tagged(&mut found)?);
                    continue;
                }
                Kind::Name | Kind::Scope
                    if named.is_none() && primitive.is_none() && !found.is_auto =>
                {
                    let path = self.outline.names.path(&mut self.cursor, self.scope, true);
                    named = Some(self.named_type(&path, &mut found));
                    continue;
                }
                _ => match self.attribute(&mut found.attributes)? {
                    true => continue,
                    false => break,
                },
            }
            self.cursor.bump();
        }
        found.is_auto &= named.is_none() && primitive.is_none();
        found.ty = match (named, primitive) {
            (Some(ty), None) => ty,
            (None, Some(primitive)) => self.primitive(&primitive),
            (None, None) if !found.is_auto => return None,
            _ => Ty::Unknown,
        };
        Some(found)
    }

    pub(super) fn type_or_expression(&mut self) -> Option<Ty> {
        if self.starts_type(&self.cursor.clone()) {
            self.type_name()
        } else {
            Some(self.expression()?.ty)
        }
    }

    fn primitive(&self, words: &Primitive<'_>) -> Ty {
        let integer = |size| Ty::integer(size, words.is_signed.unwrap_or(true));
        let ty = match (words.base, words.longs) {
            (Some(b"void"), _) => Ty::Void,
            (Some(b"_Bool"), _) => Ty::Bool,
            (Some(b"char"), _) => {
                Ty::integer(1, words.is_signed.unwrap_or(self.model.char_is_signed))
            }
            (Some(b"float"), _) => Ty::Float(4),
            (Some(b"double"), 0) => Ty::Float(8),
            (Some(b"double"), _) => Ty::Float(self.model.long_double),
            (Some(b"__int128"), _) => integer(16),
            _ if words.is_short => integer(2),
            (_, 0) => integer(4),
            (_, 1) => integer(self.model.long),
            _ => integer(8),
        };
        if words.is_complex { Ty::Unknown } else { ty }
    }

    /// The types that a compiler knows by name.
    fn built_in(&self, name: &[u8]) -> Option<Ty> {
        Some(match name {
            b"bool" => Ty::Bool,
            b"char8_t" => Ty::integer(1, false),
            b"char16_t" => Ty::integer(2, false),
            b"char32_t" => Ty::integer(4, false),
            b"__int128_t" => Ty::integer(16, true),
            b"__uint128_t" => Ty::integer(16, false),
            b"_Float16" | b"__fp16" | b"__bf16" => Ty::Float(2),
            b"_Float32" => Ty::Float(4),
            b"_Float64" => Ty::Float(8),
            b"_Float128" | b"__float128" => Ty::Float(16),
            _ => return neon_vector(name),
        })
    }

    fn named_type(&mut self, path: &Path, specifiers: &mut Specifiers) -> Ty {
        if let Some(found) = self.instantiate(path).filter(|found| found.is_type) {
            return found.expr.ty;
        }
        match self.resolve(path, NameSpace::Ordinary) {
            Some(id) if self.outline.names.entry(id).flags.is_typedef => {
                let declaration = self.declaration(id);
                specifiers.is_volatile |= declaration.is_volatile;
                declaration.ty
            }
            Some(_) => Ty::Unknown,
            None => self
                .built_in(path.name.of(self.text))
                .or_else(|| self.tag(path))
                .unwrap_or_default(),
        }
    }

    fn tag(&mut self, path: &Path) -> Option<Ty> {
        let entry = self.outline.names.entry(self.resolve(path, NameSpace::Tags)?);
        let EntryKind::Tag { keyword } = entry.kind else { return None };
        Some(self.defined_type(Position { offset: keyword, scope: entry.scope }))
    }

    fn defined_type(&mut self, keyword: Position) -> Ty {
        match self.text[keyword.offset as usize] {
            b'e' => self.enumeration(keyword).ty.clone(),
            _ => Ty::Record(keyword),
        }
    }

    /// `struct name`, `struct name { ... }`, and the same for `union`, `class` and `enum`.
    fn tagged(&mut self, specifiers: &mut Specifiers) -> Option<Ty> {
        let keyword = self.here();
        let is_record = self.cursor.kind == Kind::Record;
        let path = self.tag_head(&mut TypeAttributes::default())?;
        let mut ahead = self.cursor.clone();
        if ahead.kind == Kind::Colon {
            while !matches!(ahead.kind, Kind::OpenBrace) && ahead.skip_tree().is_some() {}
        }
        if ahead.kind != Kind::OpenBrace {
            let incomplete = if is_record { Ty::Record(keyword) } else { Ty::Unknown };
            return Some(self.tag(&path?).unwrap_or(incomplete));
        }
        let end =
            crate::c::lexer::end_of_braces(self.text, ahead.span.start, self.text.len() as u32);
        self.cursor.seek(end?);
        // These belong to the definition, and are read with it.
        while self.attribute(&mut TypeAttributes::default())? {}
        specifiers.is_anonymous = is_record && path.is_none();
        Some(self.defined_type(keyword))
    }

    /// From the keyword to after the tag, which it returns.
    pub(super) fn tag_head(&mut self, attributes: &mut TypeAttributes) -> Option<Option<Path>> {
        self.cursor.bump();
        self.cursor.eat(Kind::Record);
        while self.attribute(attributes)? {}
        let has_name = matches!(self.cursor.kind, Kind::Name | Kind::Scope);
        let path = has_name.then(|| self.outline.names.path(&mut self.cursor, self.scope, true));
        if self.cursor.is_cxx {
            self.cursor.eat_text("final");
        }
        Some(path)
    }

    /// Reads one attribute specifier, if one is next.
    pub(super) fn attribute(&mut self, found: &mut TypeAttributes) -> Option<bool> {
        let is_standard = self.cursor.at_standard_attribute();
        if !is_standard && self.cursor.kind != Kind::Attribute {
            return Some(false);
        }
        if !is_standard && self.cursor.bump().of(self.text).ends_with(b"lignas") {
            let alignment =
                self.in_parentheses(|this| match this.starts_type(&this.cursor.clone()) {
                    true => this.type_name().and_then(|ty| this.alignment_of(&ty)),
                    false => this.size(),
                });
            found.align_to(alignment?);
            return Some(true);
        }
        let end = self.cursor.clone().skip_tree()?.end;
        while self.cursor.span.start < end {
            if self.cursor.kind != Kind::Name {
                self.cursor.bump();
                continue;
            }
            let name = attribute_name(self.cursor.bump().of(self.text));
            let has_value = self.cursor.kind == Kind::OpenParen;
            found.convention = convention(name).or(found.convention);
            match name {
                b"packed" => found.is_packed = true,
                b"aligned" | b"align" if has_value => {
                    found.align_to(self.in_parentheses(Self::size)?)
                }
                b"aligned" | b"no_unique_address" => found.align_to(None),
                b"vector_size" => {
                    found.vector = Some((VectorUnit::Bytes, self.in_parentheses(Self::size)?));
                }
                b"ext_vector_type" | b"neon_vector_type" | b"neon_polyvector_type" => {
                    found.vector = Some((VectorUnit::Elements, self.in_parentheses(Self::size)?));
                }
                b"mode" => found.mode = Some(self.in_parentheses(Self::mode)?),
                _ if has_value => _ = self.cursor.skip_tree()?,
                _ => {}
            }
        }
        Some(true)
    }

    /// The size of an integer mode.
    fn mode(&mut self) -> Option<u8> {
        Some(match attribute_name(self.cursor.bump().of(self.text)) {
            b"QI" | b"byte" => 1,
            b"HI" => 2,
            b"SI" => 4,
            b"DI" => 8,
            b"TI" => 16,
            b"pointer" => self.model.pointer,
            _ => return None,
        })
    }

    /// `ty`, as `mode` and the vector attributes change it.
    pub(super) fn resized(&mut self, ty: Ty, attributes: &TypeAttributes) -> Ty {
        let ty = match (attributes.mode, ty.plain()) {
            (None, _) => ty,
            (Some(Some(size)), Ty::Integer(integer)) => Ty::integer(size, integer.is_signed),
            _ => Ty::Unknown,
        };
        let size = match attributes.vector {
            None => return ty,
            Some((VectorUnit::Bytes, size)) => size,
            Some((VectorUnit::Elements, count)) => count
                .and_then(u64::checked_next_power_of_two)
                .and_then(|count| count.checked_mul(self.size_of(&ty)?)),
        };
        size.map_or(Ty::Unknown, |size| Ty::Vector(Rc::new(ty), size))
    }
}

impl TypeAttributes {
    fn align_to(&mut self, alignment: Option<u64>) {
        let alignment = alignment.filter(|alignment| alignment.is_power_of_two());
        let before = self.alignment.unwrap_or(Some(1));
        self.alignment = Some(before.zip(alignment).map(|(a, b)| a.max(b)));
    }
}

impl<'a> Primitive<'a> {
    fn add(&mut self, word: &'a [u8]) {
        match word {
            b"long" => self.longs = self.longs.saturating_add(1),
            b"short" => self.is_short = true,
            b"unsigned" => self.is_signed = Some(false),
            b"signed" | b"__signed" | b"__signed__" => self.is_signed = Some(true),
            b"_Complex" | b"__complex__" => self.is_complex = true,
            _ => self.base = Some(word),
        }
    }
}

/// GCC's `<arm_neon.h>` rests on built-in names: `__Uint32x4_t`, `__simd128_uint32_t`.
fn neon_vector(name: &[u8]) -> Option<Ty> {
    let name = str::from_utf8(name.strip_prefix(b"__")?.strip_suffix(b"_t")?).ok()?;
    let bits: u64 = match name.strip_prefix("simd") {
        Some(rest) => rest.split('_').next()?.parse().ok()?,
        None => {
            let (lane, count) = name.trim_start_matches(char::is_alphabetic).split_once('x')?;
            u64::from(lane.parse::<u8>().ok()?) * u64::from(count.parse::<u8>().ok()?)
        }
    };
    Some(Ty::Vector(Rc::new(Ty::Unknown), bits / 8))
}
