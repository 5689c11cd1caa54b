//! Operands, and what is known of their values.

/// An operand of a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Operand {
    /// `[name]` in C, `name =` in Rust; for a C label, the label.
    pub name: Option<String>,
    /// Where it may live, and which way it goes.
    pub kind: OperandKind,
    /// The expression; for Rust's `in => out`, the input.
    pub value: Value,
    /// The type after Rust's `=>`, where there is one.
    pub output_type: Option<Type>,
}

impl Operand {
    /// An operand without a name.
    pub fn new(kind: OperandKind, value: Value) -> Self {
        Self { name: None, kind, value, output_type: None }
    }
}

/// How an operand is declared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OperandKind {
    /// By a GCC constraint. Its template modifiers are GCC's too.
    Constrained {
        /// The whole string: `"=&r"`, `"+r,m"`, `"0"`, `"[name]"`, `"=@ccz"`.
        constraint: String,
        /// The register of a `register ... asm("r10")` variable, or of LLVM's `{r10}`.
        register: Option<String>,
    },
    /// By Rust's `in`, `out` and the like.
    Register {
        /// The keyword.
        direction: Direction,
        /// What stands in the parentheses.
        register: RegisterSpec,
        /// Whether the output goes to `_`.
        discarded: bool,
    },
    /// Rust's `const`.
    Const,
    /// Rust's `sym`.
    Sym,
    /// A label of `asm goto`, or Rust's `label`.
    Label,
}

/// The keyword of a Rust register operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// `in`.
    In,
    /// `out`.
    Out,
    /// `lateout`.
    LateOut,
    /// `inout`.
    InOut,
    /// `inlateout`.
    InLateOut,
}

/// Where a Rust operand lives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RegisterSpec {
    /// In any register of a class: `reg`, `xmm_reg`.
    Class(String),
    /// In one register: `"eax"`.
    Explicit(String),
}

/// What is known of an operand's expression. The default knows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Value {
    /// Its type.
    pub ty: Type,
    /// Its value, if the compiler will know it.
    pub constant: Option<Constant>,
    /// For an lvalue, where it lives: `p[1]` is `p` plus 8. Memory operands need it.
    pub lives_at: Option<Address>,
    /// For a pointer or an array, where it points: `(char *)p + 4` is `p` plus 4. With
    /// [`lives_at`](Self::lives_at), it tells that `"m"(*p)` covers an access through `"r"(p)`.
    pub points_to: Option<Address>,
    /// Whether it is a pointer to `volatile` memory, or the memory that such a pointer leads to.
    pub is_volatile: bool,
    /// For a variable, whether the program may read it afterwards: `Some(false)` for a local
    /// variable that is only scratch space, and for Rust's `MaybeUninit`, which may hold anything.
    pub read_later: Option<bool>,
    /// For a function or a pointer to one, its declared [convention](super::Item::convention).
    pub convention: Option<String>,
    /// For a pointer, the variable, constant or referent that it is derived from.
    pub object: Option<Object>,
    /// Whether no other expression can be known to have this value. It has just come from a
    /// `volatile` read, or is the address of a variable that only asm sees.
    pub is_isolated: bool,
    /// Whether the pointer that it is measured from (for a memory operand, that its address is) is
    /// as the caller gave it: a parameter that only asm ever changes, or a member or element of one.
    pub is_parameter: bool,
    /// For a local register variable, a function that is called after its last assignment.
    pub intervening_call: Option<String>,
}

impl Value {
    /// Whether the compiler could know two operands to be equal on entry, here or after inlining,
    /// and so keep both in one register.
    pub fn may_be_known_equal(&self, other: &Self) -> bool {
        let number = |value: &Self| match value.constant {
            Some(Constant::Integer(number)) => Some(number),
            _ => None,
        };
        if let (Some(one), Some(another)) = (number(self), number(other)) {
            let bytes = self.ty.size.min(other.ty.size).unwrap_or(1).clamp(1, 8);
            return (one ^ another) << (64 - 8 * bytes) == 0;
        }
        if let (Some(one), Some(another)) = (&self.points_to, &other.points_to)
            && one.base == another.base
        {
            return one.offset.zip(another.offset).is_none_or(|(one, another)| one == another);
        }
        let is_fixed = |value: &Self| {
            let is_variable = |it: &Address| !matches!(it.base, Base::Pointer(_));
            number(value).is_some() || value.points_to.as_ref().is_some_and(is_variable)
        };
        let is_too_narrow = |integer: &Self, pointer: &Self| {
            (integer.ty.kind, pointer.ty.kind) == (TypeKind::Integer, TypeKind::Pointer)
                && integer.ty.size.is_some_and(|size| Some(size) < pointer.ty.size)
        };
        !(self.is_isolated
            || other.is_isolated
            || is_fixed(self) && is_fixed(other)
            || is_too_narrow(self, other)
            || is_too_narrow(other, self))
    }

    /// The address of an lvalue, which a register holds for a memory operand.
    #[must_use]
    pub fn address(&self) -> Self {
        Self { points_to: self.lives_at.clone(), ..Self::default() }
    }
}

/// What a pointer may be used to access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Object {
    /// Its size in bytes.
    pub size: Option<u64>,
    /// How far into it the pointer points.
    pub offset: Option<i64>,
    /// Whether it is a constant, or is reached through a shared reference and holds no `UnsafeCell`.
    pub is_read_only: bool,
}

/// A type, as far as asm cares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Type {
    /// What sort of type it is.
    pub kind: TypeKind,
    /// Its size in bytes; `None` if unknown, as for `char[]` and `char[n]`. Never a guess.
    pub size: Option<u64>,
}

/// A sort of type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum TypeKind {
    /// Not worked out.
    #[default]
    Unknown,
    /// An integer, `bool` or enumeration.
    Integer,
    /// A pointer to data.
    Pointer,
    /// A function, or a pointer to one.
    Function,
    /// A floating-point number.
    Float,
    /// A SIMD vector.
    Vector,
    /// An array, struct or union.
    Aggregate,
}

/// A value known at compile or link time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constant {
    /// A number.
    Integer(i64),
    /// The address of a function, static or string literal, by its name in the source.
    Symbol(String),
}

/// A place in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// What it is measured from.
    pub base: Base,
    /// How many bytes further on; `None` if that varies, as in `p[i]`.
    pub offset: Option<i64>,
}

/// What an [`Address`] is measured from. Equal bases in one block are the same place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Base {
    /// A local variable or parameter, which the compiler reaches through the stack or frame pointer.
    Local(String),
    /// A variable with static storage.
    Static(String),
    /// The value of a pointer expression, spelled without casts, blanks or outer parentheses.
    Pointer(String),
}
