//! Turns the template of asm inside a function into text that can be parsed.
//!
//! Before code generation nobody knows which register an operand gets. Symbols seldom depend on
//! that, so each operand is filled with a stand-in of the right kind.

mod stand_in;

use std::ops::Range;

use asmlens_targets::mc::ObjectFormat;
use asmlens_targets::{Arch, Triple};

use self::stand_in::{Kind, StandIn};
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
        let mut filler = Filler {
            template: self,
            triple,
            unique,
            rest: self.text,
            alternative: None,
            kinds: Vec::new(),
            filled: Filled::default(),
        };
        match self.language {
            Language::Llvm { constraints } => {
                filler.kinds = Kind::of_constraints(constraints, triple.arch());
                filler.llvm();
            }
            Language::Gcc { extended: true } => filler.gcc(),
            Language::Gcc { extended: false } => filler.write(self.text),
        }
        filler.filled
    }
}

struct Filler<'a> {
    template: &'a Template<'a>,
    triple: &'a Triple,
    unique: usize,
    rest: &'a [u8],
    /// Inside `{att|intel}`, which alternative is being read.
    alternative: Option<usize>,
    kinds: Vec<Kind<'a>>,
    filled: Filled,
}

impl Filler<'_> {
    fn llvm(&mut self) {
        while let Some(&byte) = self.rest.split_off_first() {
            if byte != b'$' {
                self.write(&[byte]);
            } else if let Some(number) = self.number() {
                self.operand(number, None);
            } else {
                match self.rest.split_off_first() {
                    Some(b'$') if self.template.intel => {}
                    Some(b'(') => self.alternative_mark(b'{'),
                    Some(b'|') => self.alternative_mark(b'|'),
                    Some(b')') => self.alternative_mark(b'}'),
                    Some(b'{') => self.llvm_braced(),
                    Some(b'$') | None => self.write(b"$"),
                    Some(&other) => self.write(&[b'$', other]),
                }
            }
        }
    }

    /// `${0}`, `${0:modifier}` or `${:special}`, after the brace.
    fn llvm_braced(&mut self) {
        let number = self.number();
        let end = memchr::memchr(b'}', self.rest).unwrap_or(self.rest.len());
        let modifier = self.rest[..end].strip_prefix(b":").unwrap_or_default();
        self.rest = self.rest.get(end + 1..).unwrap_or_default();
        let (arch, macho) = (self.triple.arch(), self.triple.format() == ObjectFormat::MachO);
        match (number, modifier) {
            (Some(number), _) => self.operand(number, modifier.first().copied()),
            (None, b"uid") => self.unique_number(),
            (None, b"private") => {
                let coff32 = arch == Arch::X86 && self.triple.format() == ObjectFormat::Coff;
                self.write(if macho || coff32 { b"L" } else { b".L" });
            }
            (None, b"comment") => self.write(match arch {
                Arch::Arm => b"@",
                Arch::AArch64 if macho => b";",
                Arch::AArch64 => b"//",
                _ => b"#",
            }),
            (None, _) => {}
        }
    }

    fn gcc(&mut self) {
        let has_dialects = matches!(self.triple.arch(), Arch::X86 | Arch::X86_64);
        while let Some(&byte) = self.rest.split_off_first() {
            match byte {
                b'%' => self.gcc_escape(),
                b'{' | b'|' | b'}' if has_dialects => self.alternative_mark(byte),
                _ => self.write(&[byte]),
            }
        }
    }

    fn gcc_escape(&mut self) {
        if let Some(number) = self.number() {
            return self.operand(number, None);
        }
        match self.rest.split_off_first().copied() {
            Some(b'=') => self.unique_number(),
            Some(b'|') if self.triple.arch() == Arch::Arm => {}
            Some(byte @ (b'%' | b'{' | b'|' | b'}' | b'@')) => self.write(&[byte]),
            Some(letter) if letter.is_ascii_alphabetic() => match self.number() {
                Some(number) => self.operand(number, Some(letter)),
                // `%v` is the prefix of an AVX mnemonic, or nothing.
                None if letter == b'v' => {}
                None => self.write(&[b'%', letter]),
            },
            // Other punctuation prints a prefix or a condition, or nothing.
            _ => {}
        }
    }

    fn alternative_mark(&mut self, mark: u8) {
        match (mark, self.alternative) {
            (b'{', _) => self.alternative = Some(0),
            (b'|', Some(current)) => self.alternative = Some(current + 1),
            (b'}', Some(_)) => self.alternative = None,
            _ => self.write(&[mark]),
        }
    }

    fn number(&mut self) -> Option<usize> {
        let count = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let number = str::from_utf8(&self.rest[..count]).ok()?.parse().ok()?;
        self.rest = &self.rest[count..];
        Some(number)
    }

    fn write(&mut self, text: &[u8]) {
        if self.alternative.is_none_or(|current| current == usize::from(self.template.intel)) {
            self.filled.text.extend_from_slice(text);
        }
    }

    fn unique_number(&mut self) {
        let start = self.filled.text.len();
        self.write(self.unique.to_string().as_bytes());
        if self.filled.text.len() > start {
            self.filled.unique.push(start..self.filled.text.len());
        }
    }

    fn operand(&mut self, number: usize, modifier: Option<u8>) {
        let start = self.filled.text.len();
        let stand_in = StandIn {
            arch: self.triple.arch(),
            intel: self.template.intel,
            number,
            modifier,
            value: self.template.values.get(number).and_then(Option::as_ref),
            before: &self.filled.text,
            after: self.rest,
        };
        let kind = self.kinds.get(number).copied().unwrap_or_else(|| stand_in.kind_by_context());
        let is_number = kind == Kind::Immediate || matches!(modifier, Some(b'c' | b'n' | b'P'));
        let exact = is_number && matches!(stand_in.value, Some(Value::Integer(_)));
        let text = stand_in.text(kind);
        self.write(text.as_bytes());
        if !exact && self.filled.text.len() > start {
            self.filled.stand_ins.push((start..self.filled.text.len(), number));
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
