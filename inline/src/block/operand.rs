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
}

/// A type, as far as asm cares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Type {
    /// What sort of type it is.
    pub kind: TypeKind,
    /// Its size in bytes; `None` if unknown, as for `char[]` and `char[n]`. Never a guess.
    pub size: Option<u64>,
}

/// A sort of type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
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
