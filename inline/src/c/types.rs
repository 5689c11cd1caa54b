//! Types and values, worked out on demand from the declarations that an operand leads to.
//!
//! Each parser here starts at an offset that the outline noted. One that meets something it does
//! not know answers "unknown", and never guesses.

mod declarator;
mod expression;
mod facts;
mod layout;

mod operators;
mod primary;
mod prototype;
mod specifiers;
mod templates;
mod value;

use std::rc::Rc;

use asmlens_targets::{Os, Triple};
use rustc_hash::FxHashMap;

pub(super) use self::facts::OperandFacts;
use self::layout::{Enumeration, Layout};
pub(super) use self::specifiers::{attribute_name, convention};
use self::templates::{Bindings, MAX_INSTANTIATIONS};
pub(super) use self::value::{AddressBase, Expr, SymbolicAddress};
use super::lexer::{Cursor, Kind};
use super::outline::{EntryId, EntryKind, NameSpace, Outline, Path, ScopeId};
use crate::block::{Type, TypeKind};

/// Bounds the stack that nested expressions and chains of declarations take.
const MAX_DEPTH: u32 = 100;

/// A type.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Ty {
    #[default]
    Unknown,
    Void,
    Bool,
    Integer(Integer),
    Float(u8),
    Pointer(Rc<Ty>),
    /// With its length.
    Array(Rc<Ty>, Option<u64>),
    /// With its result and its calling convention.
    Function(Rc<Ty>, &'static str),
    /// With its size in bytes.
    Vector(Rc<Ty>, u64),
    /// A struct, union or class, by the keyword of its definition.
    Record(Position),
    /// A typedef with an `aligned` attribute.
    Aligned(Rc<Ty>, Option<u64>),
    /// What a pointer to `volatile` points to.
    Volatile(Rc<Ty>),
    /// Always innermost: an array is `const` by its elements.
    Const(Rc<Ty>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Integer {
    size: u8,
    is_signed: bool,
}

/// Where to start reading, and where to look names up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position {
    pub(super) offset: u32,
    pub(super) scope: ScopeId,
}

impl Ty {
    const INT: Self = Self::integer(4, true);

    const fn integer(size: u8, is_signed: bool) -> Self {
        Self::Integer(Integer { size, is_signed })
    }

    fn pointer(self) -> Self {
        Self::Pointer(Rc::new(self))
    }

    /// With `const`, if `is_const`.
    fn const_if(self, is_const: bool) -> Self {
        let within = |inner: &Self| Rc::new(inner.clone().const_if(true));
        match self {
            _ if !is_const => self,
            Self::Unknown | Self::Function(..) | Self::Const(_) => self,
            Self::Array(element, length) => Self::Array(within(&element), length),
            Self::Aligned(inner, alignment) => Self::Aligned(within(&inner), alignment),
            Self::Volatile(inner) => Self::Volatile(within(&inner)),
            _ => Self::Const(Rc::new(self)),
        }
    }

    fn is_const(&self) -> bool {
        match self {
            Self::Array(inner, _) | Self::Aligned(inner, _) | Self::Volatile(inner) => {
                inner.is_const()
            }
            _ => matches!(self, Self::Const(_)),
        }
    }

    /// Without its alignment and qualifiers.
    fn plain(&self) -> &Self {
        match self {
            Self::Aligned(inner, _) | Self::Volatile(inner) | Self::Const(inner) => inner.plain(),
            _ => self,
        }
    }

    /// Whether it is `volatile`, or points to what is.
    pub(super) fn is_volatile(&self) -> bool {
        matches!(self, Self::Volatile(_))
            || matches!(self.plain(), Self::Pointer(to) if matches!(**to, Self::Volatile(_)))
    }

    /// The calling convention of a function, or of a pointer to one.
    pub(super) fn convention(&self) -> Option<&'static str> {
        let Self::Pointer(to) = self.decayed() else { return None };
        if let Self::Function(_, convention) = to.plain() { Some(convention) } else { None }
    }

    /// The type of an expression's value, in which arrays and functions are pointers.
    fn decayed(&self) -> Self {
        match self.plain() {
            Self::Array(element, _) => Self::Pointer(element.clone()),
            function @ Self::Function(..) => function.clone().pointer(),
            other => other.clone(),
        }
    }
}

/// The sizes that differ between targets.
#[derive(Clone, Copy)]
struct DataModel {
    pointer: u8,
    long: u8,
    long_double: u8,
    /// No number is aligned to more than this in a struct.
    max_alignment: u8,
    char_is_signed: bool,
    has_short_enums: bool,
    is_windows: bool,
}

impl DataModel {
    fn new(target: &Triple) -> Self {
        let (c, pointer) = (&target.cpu().c, target.pointer_size());
        let is_windows = target.os() == Os::Windows;
        Self {
            pointer,
            long: if is_windows && !target.as_str().contains("cygwin") { 4 } else { pointer },
            long_double: (c.long_double_size)(target),
            max_alignment: (c.max_field_alignment)(target),
            char_is_signed: (c.char_is_signed)(target),
            has_short_enums: (c.has_short_enums)(target),
            is_windows,
        }
    }
}

/// Reads types and expressions in one translation unit, and remembers what it has worked out.
pub(super) struct Evaluator<'a> {
    text: &'a [u8],
    outline: &'a Outline,
    model: DataModel,
    cursor: Cursor<'a>,
    scope: ScopeId,
    depth: u32,
    declarations: FxHashMap<EntryId, Declaration>,
    layouts: FxHashMap<u32, Option<Rc<Layout<'a>>>>,
    enumerations: FxHashMap<u32, Enumeration>,
    /// The template arguments in force.
    bindings: Bindings,
    instantiations_left: u32,
    /// From each offset on, the alignment that `#pragma pack` sets.
    packing: Option<Vec<(u32, Option<u64>)>>,
}

/// What the declaration of a name says.
#[derive(Clone, Default)]
struct Declaration {
    ty: Ty,
    is_const: bool,
    is_volatile: bool,
    is_reference: bool,
    /// Where its initialiser starts.
    initialiser: Option<u32>,
    /// The initialiser's value, once asked for.
    initial: Rc<Expr>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(text: &'a [u8], outline: &'a Outline, is_cxx: bool, target: &Triple) -> Self {
        Self {
            text,
            outline,
            model: DataModel::new(target),
            cursor: Cursor::new(text, text.len() as u32, is_cxx),
            scope: ScopeId::FILE,
            depth: 0,
            declarations: FxHashMap::default(),
            layouts: FxHashMap::default(),
            enumerations: FxHashMap::default(),
            bindings: Bindings::new(),
            instantiations_left: 0,
            packing: None,
        }
    }

    /// The parenthesised expression at `position`.
    pub(super) fn operand(&mut self, position: Position) -> Expr {
        self.instantiations_left = MAX_INSTANTIATIONS;
        self.read_at(position, Self::parenthesised).unwrap_or_default()
    }

    /// The value of the `case` label at `position`, unless it is a range.
    pub(super) fn case(&mut self, position: Position) -> Option<u64> {
        self.read_at(position, |this| this.size().filter(|_| this.cursor.kind == Kind::Colon))
    }

    /// What the block model keeps of a type.
    pub(super) fn summary(&mut self, ty: &Ty) -> Type {
        let kind = match ty.plain() {
            Ty::Bool | Ty::Integer(_) => TypeKind::Integer,
            Ty::Float(_) => TypeKind::Float,
            Ty::Pointer(to) if matches!(to.plain(), Ty::Function(..)) => TypeKind::Function,
            Ty::Function(..) => TypeKind::Function,
            Ty::Pointer(_) => TypeKind::Pointer,
            Ty::Vector(..) => TypeKind::Vector,
            Ty::Array(..) | Ty::Record(_) => TypeKind::Aggregate,
            Ty::Unknown | Ty::Void | Ty::Aligned(..) | Ty::Volatile(_) | Ty::Const(_) => {
                TypeKind::Unknown
            }
        };
        Type { kind, size: self.size_of(ty) }
    }

    /// Reads with `read` elsewhere in the text, and comes back.
    fn read_at<T>(
        &mut self,
        position: Position,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let there = Cursor::new(self.text, position.offset, self.cursor.is_cxx);
        let here = (std::mem::replace(&mut self.cursor, there), self.scope);
        self.scope = position.scope;
        let result = self.nested(read);
        (self.cursor, self.scope) = here;
        result
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth <= MAX_DEPTH { read(self) } else { None };
        self.depth -= 1;
        result
    }

    fn here(&self) -> Position {
        Position { offset: self.cursor.span.start, scope: self.scope }
    }

    /// The entry that `path` names, through C++'s `using`.
    fn resolve(&self, path: &Path, space: NameSpace) -> Option<EntryId> {
        const MAX_IMPORTS: usize = 4;
        let names = &self.outline.names;
        let mut id = path.find(names, self.text, space)?;
        for _ in 0..MAX_IMPORTS {
            let entry = names.entry(id);
            let EntryKind::Import { path } = entry.kind else { return Some(id) };
            let mut cursor = Cursor::new(self.text, path, true);
            id = names.path(&mut cursor, entry.scope, true).find(names, self.text, space)?;
        }
        None
    }

    fn declaration(&mut self, id: EntryId) -> Declaration {
        if let Some(known) = self.declarations.get(&id) {
            return known.clone();
        }
        // A declaration that mentions itself finds this.
        self.declarations.insert(id, Declaration::default());
        let entry = self.outline.names.entry(id);
        let at = |offset| Position { offset, scope: entry.scope };
        let declaration = match entry.kind {
            EntryKind::Declared { specifiers, declarator } => {
                self.read_at(at(specifiers), |this| this.declared(entry, declarator))
            }
            EntryKind::Alias { ty } => self
                .read_at(at(ty), Self::type_name)
                .map(|ty| Declaration { ty, ..Default::default() }),
            _ => None,
        };
        let declaration = declaration.unwrap_or_default();
        self.declarations.insert(id, declaration.clone());
        declaration
    }

    /// Reads what stands in the parentheses that open here. If that fails, passes them all the same.
    fn in_parentheses<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<Option<T>> {
        let open = self.cursor.expect(Kind::OpenParen)?;
        let result = self.nested(read).filter(|_| self.cursor.eat(Kind::CloseParen));
        if result.is_none() {
            self.cursor.seek(open.start);
            self.cursor.skip_tree()?;
        }
        Some(result)
    }
}
