//! Turns the template of asm inside a function into text that can be parsed.
//!
//! Before code generation nobody knows which register an operand gets. Symbols seldom depend on
//! that, so each operand is filled with a stand-in of the right kind.

use std::ops::Range;

use asmlens_inline::template::{self, Reference, Token};
use asmlens_targets::Triple;
use asmlens_targets::cpu::{OperandClass, StandIn};

use crate::Name;

/// The text of an asm statement, with placeholders for its operands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Template<'a> {
    text: &'a [u8],
    language: Language<'a>,
    intel: bool,
    values: &'a [Option<Value>],
}

/// What an operand is known to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    /// A number.
    Integer(i64),
    /// The address of this symbol.
    Symbol(Name),
}

#[derive(Clone, Copy, Debug)]
enum Language<'a> {
    Llvm { constraints: &'a [u8] },
    Gcc { extended: bool },
}

/// A [`Template`] with its operands filled in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Filled {
    /// What the assembler might be given. The caller switches to Intel syntax if it is needed.
    pub(crate) text: Vec<u8>,
    /// The parts of the text that the compiler will write differently, in order, each with the
    /// number of its operand. A symbol or an error there is not the user's.
    pub(crate) stand_ins: Vec<(Range<usize>, usize)>,
    /// Where the number that differs in each copy of the statement stands.
    pub(crate) unique: Vec<Range<usize>>,
}

impl<'a> Template<'a> {
    /// LLVM's form: `$0`, `${0:c}`, `${:uid}` and `$$`, with constraints such as `=r,*m,~{memory}`.
    pub(crate) fn llvm(text: &'a [u8], constraints: &'a [u8]) -> Self {
        Self { text, language: Language::Llvm { constraints }, intel: false, values: &[] }
    }

    /// GCC's form: `%0`, `%c0`, `%=` and `%%`. Its LTO objects give only the number of operands,
    /// clobbers and labels.
    pub(crate) fn gcc(text: &'a [u8], operands: usize) -> Self {
        // Without operands it is basic asm, where `%` is itself, unless it has an escape.
        let escapes = text.windows(2).any(|pair| matches!(pair, b"%%" | b"%="));
        let language = Language::Gcc { extended: operands > 0 || escapes };
        Self { text, language, intel: false, values: &[] }
    }

    /// Text without placeholders, as at file scope.
    pub(crate) fn verbatim(text: &'a [u8]) -> Self {
        Self { text, language: Language::Gcc { extended: false }, intel: false, values: &[] }
    }

    /// Whether there is nothing to assemble, as in a compiler barrier.
    pub(crate) fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    /// Says whether the text is in Intel syntax.
    #[must_use]
    pub(crate) fn intel(self, intel: bool) -> Self {
        Self { intel, ..self }
    }

    /// Gives the values of the operands that are constants, by operand number.
    #[must_use]
    pub(crate) fn with_values(self, values: &'a [Option<Value>]) -> Self {
        Self { values, ..self }
    }

    /// Fills in the operands. `unique` is what `%=` and `${:uid}` become.
    pub(crate) fn fill(&self, triple: &Triple, unique: usize) -> Filled {
        let (tokens, classes) = match self.language {
            Language::Llvm { constraints } => {
                (template::llvm(self.text, triple, self.intel), classes(constraints, triple))
            }
            Language::Gcc { extended: true } => {
                (template::gcc(self.text, triple, self.intel), vec![])
            }
            Language::Gcc { extended: false } => (vec![(0..self.text.len(), Token::Text)], vec![]),
        };
        let mut filled = Filled::default();
        for (range, token) in tokens {
            let (start, written) = (filled.text.len(), &self.text[range.clone()]);
            match (token, written) {
                (Token::Replaced(text), _) => filled.text.extend(text.bytes()),
                (Token::UniqueNumber, _) => {
                    filled.text.extend(unique.to_string().bytes());
                    filled.unique.push(start..filled.text.len());
                }
                (Token::Operand(Reference::Number(number), modifier), _) => {
                    let value = self.values.get(number).and_then(Option::as_ref);
                    let constant = value.map(Value::to_string);
                    let stand_in = StandIn {
                        target: triple,
                        intel_syntax: self.intel,
                        number,
                        modifier,
                        constant: constant.as_deref(),
                        before: &filled.text,
                        after: &self.text[range.end..],
                    };
                    let class = classes.get(number).copied();
                    let class = class.unwrap_or_else(|| stand_in.class_by_context());
                    let is_bare = matches!(modifier, Some(b'c' | b'n' | b'P'));
                    let is_exact = (class == OperandClass::Immediate || is_bare)
                        && matches!(value, Some(Value::Integer(_)));
                    filled.text.extend(stand_in.text(class).bytes());
                    if !is_exact && filled.text.len() > start {
                        filled.stand_ins.push((start..filled.text.len(), number));
                    }
                }
                // These print an AVX prefix, another prefix or a condition, or else nothing.
                (Token::Unknown, [b'%', mark]) if *mark == b'v' || mark.is_ascii_punctuation() => {}
                _ => filled.text.extend_from_slice(written),
            }
        }
        filled
    }
}

/// The class of each operand in an LLVM constraint string.
fn classes<'a>(constraints: &'a [u8], triple: &Triple) -> Vec<OperandClass<'a>> {
    let mut classes = Vec::new();
    let constraints = str::from_utf8(constraints).unwrap_or_default().split(',');
    for constraint in constraints.filter(|text| !text.is_empty() && !text.starts_with('~')) {
        let first = constraint.split('|').next().unwrap_or_default();
        let code = first.trim_start_matches(['=', '&', '*', '%']);
        let tied = code.parse().ok().and_then(|output: usize| classes.get(output).copied());
        classes.push(tied.unwrap_or(OperandClass::of_code(code, first.contains('*'), triple)));
    }
    classes
}

/// As the assembler spells it.
impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Symbol(name) if name.is_empty() => f.write_str("."),
            Self::Symbol(name) if name.iter().all(is_plain) => write!(f, "{name}"),
            Self::Symbol(name) => write!(f, "\"{name}\""),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(triple: &str, template: Template<'_>, expected: &str) {
        let filled = template.fill(&triple.parse().unwrap(), 7);
        assert_eq!(String::from_utf8(filled.text).unwrap(), expected);
    }

    #[test]
    fn llvm_templates() {
        let symbols = ["f", "a b"].map(|name| Some(Value::Symbol(name.into())));
        let x64 = |template, expected| check("x86_64-linux-gnu", template, expected);
        let llvm = Template::llvm;
        x64(llvm(b"add $$4, $0; add $1, ${0:k}", b"=r,i,0"), "add $4, %rax; add $1, %rax");
        x64(llvm(b"$(movl $1, $0$|mov $0, $1$)", b"=r,*m").intel(true), "mov rax, [rcx]");
        x64(llvm(b"${:private}a${:uid}: jmp ${0:l}", b"!i"), ".La7: jmp .");
        x64(llvm(b"call get_${0:c}", b"i").with_values(&[Some(Value::Integer(8))]), "call get_8");
        x64(llvm(b".set ${0:c}, ${1:c}", b"i,i").with_values(&symbols), ".set f, \"a b\"");
        x64(llvm(b"vmovaps $0, $2 {$1}", b"=x,^Yk,0"), "vmovaps %xmm0, %xmm2 {%k2}");
        check("aarch64-linux", llvm(b"ldr ${0:w}, $1", b"=r,*Q"), "ldr w0, [x1]");
        check("aarch64-linux", llvm(b"not $0.16b, $0.16b", b"=w"), "not v0.16b, v0.16b");
        check("armv7-linux", llvm(b"add $0, $1", b"={r7},I"), "add r7, #1");
        check("riscv64-linux", llvm(b"lw $0, $1", b"=r,*m"), "lw x10, 0(x11)");
    }

    #[test]
    fn gcc_templates() {
        let x64 = |template, expected| check("x86_64-linux-gnu", template, expected);
        let gcc = Template::gcc;
        x64(gcc(b"{movl n(%%rip), %0|mov %0, n}; l%=:", 1), "movl n(%rip), %rax; l7:");
        x64(gcc(b"mov %eax, %ebx {x}", 0), "mov %eax, %ebx {x}");
        x64(gcc(b"incl 4+%0; .long %1; call %P2", 3), "incl 4+0(%rax); .long 1; call 1");
        check("armv7-linux", gcc(b"push {%0, %1}", 2), "push {r0, r1}");
    }

    #[test]
    fn a_template_that_is_cut_short_ends() {
        for text in ["$", "${", "${0", "${0:", "$(a", "%", "%c", "$99999999999999999999999"] {
            let triple = "x86_64-linux-gnu".parse().unwrap();
            for template in
                [Template::llvm(text.as_bytes(), b"0"), Template::gcc(text.as_bytes(), 1)]
            {
                assert!(template.fill(&triple, 0).text.len() <= text.len() + 4);
            }
        }
    }
}
