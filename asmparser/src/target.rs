//! What a CPU tells the parser.

use asmlens_mc::{BinaryOp, ByteOrder, Context, Expr, Instruction, Mode};

use crate::{Cursor, Overrides, Result};

/// Reads what is particular to one CPU.
pub trait TargetParser {
    /// Reads a statement that is no label, assignment, directive or macro call.
    ///
    /// The cursor is at its first token. An instruction goes to [`Cursor::emit_instruction`].
    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()>;

    /// Reads the operands of a directive that the object format lacks; `None` if the CPU does too.
    ///
    /// `name` is in lower case, with its dot.
    #[allow(unused_variables)]
    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        None
    }

    /// Reads the register that a `.cfi_*` directive names, and gives its DWARF number.
    ///
    /// `None`, with the cursor unmoved, leaves the operand to be read as a number.
    #[allow(unused_variables)]
    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        None
    }
}

/// Reads an operand of an expression, or declines with the cursor unmoved.
type OperandHook = fn(&mut Cursor<'_>) -> Option<Result<Expr>>;

/// How one CPU and object format vary the language.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Dialect {
    /// Which of `#`, `@`, `;`, `!` and `|` starts a comment anywhere, if any does.
    ///
    /// `/* */` and `//` always do, and so does `#` at the start of a statement. Where `;` does,
    /// `%%` separates statements.
    pub comment: Option<u8>,
    /// Whether `/` starts a comment at the start of a statement.
    pub slash_comments: bool,
    /// The punctuation that GNU as treats like letters when it decides which blanks separate macro
    /// arguments.
    pub word_punctuation: &'static [u8],
    /// The size of an address, in bytes.
    pub pointer_size: u8,
    /// The byte order of data.
    pub byte_order: ByteOrder,
    /// The size of `.word`, in bytes.
    pub word_size: u8,
    /// Whether `.align` takes a power of two, rather than a number of bytes.
    pub align_is_power: bool,
    /// The relocation modifiers that may follow `@`, in lower case.
    pub modifiers: &'static [&'static str],
    /// Those of `modifiers` that have options in parentheses, as `@AUTH(ia, 0)` does.
    pub modifiers_with_options: &'static [&'static str],
    /// The relocation modifiers that may follow a symbol in parentheses, in lower case.
    pub parenthesised_modifiers: &'static [&'static str],
    /// The operators that Intel syntax spells as words, in lower case.
    pub word_operators: &'static [(&'static str, BinaryOp)],
    /// How the part of an address after its displacement starts, if like a parenthesised value.
    pub address_start: Option<&'static [u8]>,
    /// The prefix that makes a name temporary, if not the object format's usual one.
    pub private_prefix: Option<&'static str>,
    /// The common directives that the CPU varies.
    pub overrides: Option<&'static Overrides>,
    /// Whether a name starts an instruction though `=` or `:` follows it, as in Hexagon's `r0 = r1`.
    pub starts_instruction: fn(&[u8]) -> bool,
    /// The mode in which a file starts.
    pub mode: Mode,
    /// Reads an operand such as `%rax` or `%hi(x)` inside an expression.
    ///
    /// It is asked about tokens that start no ordinary operand, and about every name while the
    /// mode has bare registers or Intel syntax.
    pub operand: Option<OperandHook>,
    /// Works out the size of an instruction that came without one, if layout cannot change it.
    ///
    /// It is asked only when a value depends on the answer.
    pub measure: Option<fn(&Instruction, &Context) -> Option<u8>>,
    /// Whether an instruction's size depends on layout. It must be cheap: it saves measuring the
    /// instructions around one that does.
    pub is_relaxable: fn(&Instruction) -> bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            comment: None,
            slash_comments: false,
            word_punctuation: b"",
            pointer_size: 8,
            byte_order: ByteOrder::Little,
            word_size: 4,
            align_is_power: true,
            modifiers: &[],
            modifiers_with_options: &[],
            parenthesised_modifiers: &[],
            word_operators: &[],
            address_start: None,
            private_prefix: None,
            overrides: None,
            starts_instruction: |_| false,
            mode: Mode::default(),
            operand: None,
            measure: None,
            is_relaxable: |_| false,
        }
    }
}
