//! Variables, functions, aliases and ifuncs.

use super::{AttributesId, TypeId, ValueId};
use crate::codes::module as code;
use crate::error::{Error, Result};

/// An index into [`Module::globals`](super::Module::globals). Globals are a module's first values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(pub u32);

impl From<GlobalId> for ValueId {
    fn from(global: GlobalId) -> Self {
        Self(global.0)
    }
}

/// How the linker combines a global with others of its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Linkage {
    /// One definition in the whole link, or a plain declaration.
    External,
    /// A body for the optimiser only; the linker sees a declaration.
    AvailableExternally,
    /// Merged with others, and dropped if unused.
    LinkOnceAny,
    /// The same, and all definitions are equivalent.
    LinkOnceOdr,
    /// Merged with others.
    WeakAny,
    /// The same, and all definitions are equivalent.
    WeakOdr,
    /// Arrays that are joined.
    Appending,
    /// A local symbol.
    Internal,
    /// Local, and absent from the symbol table.
    Private,
    /// A reference that may be null.
    ExternalWeak,
    /// A tentative definition.
    Common,
}

impl Linkage {
    /// Whether other modules cannot see the global.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    /// Whether this is one of the weak or link-once kinds of definition.
    pub fn is_weak_definition(self) -> bool {
        matches!(self, Self::LinkOnceAny | Self::LinkOnceOdr | Self::WeakAny | Self::WeakOdr)
    }

    fn decode(raw: u64) -> Self {
        match raw {
            2 => Self::Appending,
            3 => Self::Internal,
            7 => Self::ExternalWeak,
            8 => Self::Common,
            9 | 13 | 14 => Self::Private,
            12 => Self::AvailableExternally,
            1 | 16 => Self::WeakAny,
            10 | 17 => Self::WeakOdr,
            4 | 18 => Self::LinkOnceAny,
            11 | 19 => Self::LinkOnceOdr,
            _ => Self::External,
        }
    }
}

/// Whether a global is seen outside its shared object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Visibility {
    /// Seen, and may be overridden.
    Default,
    /// Not seen.
    Hidden,
    /// Seen, but not overridden.
    Protected,
}

/// Whether a global's address matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UnnamedAddr {
    /// It does.
    None,
    /// `unnamed_addr`: it matters nowhere.
    Global,
    /// `local_unnamed_addr`: it does not matter to this module.
    Local,
}

/// Whether a global crosses the boundary of a Windows DLL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DllStorage {
    /// It does not.
    Default,
    /// `dllimport`.
    Import,
    /// `dllexport`.
    Export,
}

/// A calling convention, by LLVM's number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallingConvention(pub u32);

impl CallingConvention {
    /// `__stdcall`.
    pub(crate) const X86_STDCALL: Self = Self(64);
    /// `__fastcall`.
    pub(crate) const X86_FASTCALL: Self = Self(65);
    /// `__vectorcall`.
    pub(crate) const X86_VECTORCALL: Self = Self(80);
}

/// What only a variable has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Whether it is never written.
    pub is_constant: bool,
    /// Its first value; `None` in a declaration.
    pub initializer: Option<ValueId>,
    /// Whether something outside the program may set it before the program starts.
    pub externally_initialized: bool,
}

/// What only a function has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// How it is called.
    pub calling_convention: CallingConvention,
    /// Whether it is defined here.
    pub has_body: bool,
    /// Its attributes and those of its parameters.
    pub attributes: Option<AttributesId>,
    /// The routine that unwinds its frames.
    pub personality: Option<ValueId>,
}

/// The four kinds of global.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum GlobalKind {
    /// Data.
    Variable(Variable),
    /// Code.
    Function(Function),
    /// Another name for this constant address.
    Alias(ValueId),
    /// A function that this resolver chooses at load time.
    IFunc(ValueId),
}

/// A variable, function, alias or ifunc.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Global<'a> {
    /// The name in the IR, empty if it has none. See [`symbol_name`](super::Module::symbol_name).
    pub name: &'a [u8],
    /// What it is.
    pub kind: GlobalKind,
    /// The type of its contents, or of the function.
    pub value_type: TypeId,
    /// Where its address points.
    pub address_space: u32,
    /// Its linkage.
    pub linkage: Linkage,
    /// Its visibility.
    pub visibility: Visibility,
    /// Whether its address matters.
    pub unnamed_addr: UnnamedAddr,
    /// Whether it is imported or exported.
    pub dll_storage: DllStorage,
    /// The base-2 logarithm of its stated alignment.
    pub alignment_log2: Option<u8>,
    /// An index into [`Module::sections`](super::Module::sections).
    pub section: Option<u32>,
    /// An index into [`Module::comdats`](super::Module::comdats). An alias has none of its own.
    pub comdat: Option<u32>,
}

/// The positions of the operands in one kind of global's record. A record may end early: the
/// operands that it lacks are zero.
#[derive(Debug)]
pub(crate) struct Fields {
    pub(crate) visibility: usize,
    pub(crate) dso_local: usize,
    pub(crate) unnamed_addr: Option<usize>,
    pub(crate) dll_storage: Option<usize>,
    pub(crate) alignment: Option<usize>,
    pub(crate) section: Option<usize>,
    pub(crate) comdat: Option<usize>,
}

impl Fields {
    pub(crate) const TYPE: usize = 2;
    /// A variable's initialiser, an alias's target or an ifunc's resolver.
    pub(crate) const TARGET: usize = 4;
    /// In the same place, whether a function lacks a body.
    pub(crate) const IS_DECLARATION: usize = 4;
    pub(crate) const LINKAGE: usize = 5;

    const IFUNC: Self = Self {
        visibility: 6,
        dso_local: 7,
        unnamed_addr: None,
        dll_storage: None,
        alignment: None,
        section: None,
        comdat: None,
    };
    const ALIAS: Self =
        Self { dll_storage: Some(7), unnamed_addr: Some(9), dso_local: 10, ..Self::IFUNC };
    const VARIABLE: Self = Self {
        alignment: Some(6),
        section: Some(7),
        visibility: 8,
        unnamed_addr: Some(10),
        dll_storage: Some(12),
        comdat: Some(13),
        dso_local: 15,
    };
    const FUNCTION: Self = Self {
        alignment: Some(7),
        section: Some(8),
        visibility: 9,
        unnamed_addr: Some(11),
        dll_storage: Some(13),
        comdat: Some(14),
        dso_local: 17,
    };

    /// The layout of the module's records with this code, if they declare globals.
    pub(crate) fn of(code: u32) -> Option<&'static Self> {
        match code {
            code::VARIABLE => Some(&Self::VARIABLE),
            code::FUNCTION => Some(&Self::FUNCTION),
            code::ALIAS => Some(&Self::ALIAS),
            code::IFUNC => Some(&Self::IFUNC),
            _ => None,
        }
    }
}

impl<'a> Global<'a> {
    /// Whether this module has no body or initialiser for it.
    pub fn is_declaration(&self) -> bool {
        match self.kind {
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Function(function) => !function.has_body,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
        }
    }

    /// Whether the linker sees it as undefined, as it also does an `available_externally` body.
    pub fn is_undefined(&self) -> bool {
        self.is_declaration() || self.linkage == Linkage::AvailableExternally
    }

    /// Whether it is an intrinsic, or one of LLVM's own tables.
    pub fn is_intrinsic(&self) -> bool {
        self.name.starts_with(b"llvm.")
    }

    /// Its details, if it is a function.
    pub fn function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    /// Its details, if it is a variable.
    pub fn variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    pub(super) fn parse(code: u32, operands: &[u64], strings: &'a [u8]) -> Result<Self> {
        let fields = Fields::of(code).filter(|_| operands.len() > Fields::LINKAGE);
        let fields = fields.ok_or_else(|| Error::corrupt("a global's record is too short"))?;
        let get = |index: usize| operands.get(index).copied().unwrap_or(0);
        let field = |index: Option<usize>| index.map_or(0, get);
        let optional = |raw: u64| (raw as u32).checked_sub(1);
        let target = get(Fields::TARGET);
        let (kind, address_space) = match code {
            code::VARIABLE => {
                let variable = Variable {
                    is_constant: get(3) & 1 != 0,
                    initializer: optional(target).map(ValueId),
                    externally_initialized: get(11) != 0,
                };
                (GlobalKind::Variable(variable), get(3) >> 2)
            }
            code::FUNCTION => {
                let function = Function {
                    calling_convention: CallingConvention(get(3) as u32),
                    has_body: get(Fields::IS_DECLARATION) == 0,
                    attributes: optional(get(6)).map(AttributesId),
                    personality: optional(get(16)).map(ValueId),
                };
                (GlobalKind::Function(function), get(18))
            }
            code::ALIAS => (GlobalKind::Alias(ValueId(target as u32)), get(3)),
            _ => (GlobalKind::IFunc(ValueId(target as u32)), get(3)),
        };
        Ok(Self {
            name: name(operands, strings)?,
            kind,
            value_type: TypeId(get(Fields::TYPE) as u32),
            address_space: address_space as u32,
            linkage: Linkage::decode(get(Fields::LINKAGE)),
            visibility: match get(fields.visibility) {
                1 => Visibility::Hidden,
                2 => Visibility::Protected,
                _ => Visibility::Default,
            },
            unnamed_addr: match field(fields.unnamed_addr) {
                1 => UnnamedAddr::Global,
                2 => UnnamedAddr::Local,
                _ => UnnamedAddr::None,
            },
            dll_storage: match field(fields.dll_storage) {
                1 => DllStorage::Import,
                2 => DllStorage::Export,
                _ => DllStorage::Default,
            },
            alignment_log2: match field(fields.alignment) {
                raw @ 0..=33 => (raw as u8).checked_sub(1),
                _ => return Err(Error::corrupt("a global's alignment is too large")),
            },
            section: optional(field(fields.section)),
            comdat: optional(field(fields.comdat)),
        })
    }
}

/// The part of the string table that the first two operands select.
pub(crate) fn name<'a>(operands: &[u64], strings: &'a [u8]) -> Result<&'a [u8]> {
    let name = || {
        let &[offset, size] = operands.first_chunk()?;
        strings.get(offset.try_into().ok()?..)?.get(..size.try_into().ok()?)
    };
    name().ok_or_else(|| Error::corrupt("a name lies outside the string table"))
}
