//! The text that stands in for an operand.

use asmlens_targets::Arch;

use super::Value;

/// What an operand will be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind<'a> {
    Register,
    /// A floating-point or vector register.
    Vector,
    /// An AVX-512 mask, an SVE predicate or a RISC-V vector register.
    Special,
    /// The register that the constraint names.
    Named(&'a str),
    Memory,
    Immediate,
    Label,
}

impl<'a> Kind<'a> {
    /// The kind of each operand in an LLVM constraint string.
    pub(super) fn of_constraints(constraints: &'a [u8], arch: Arch) -> Vec<Self> {
        let mut kinds: Vec<Self> = Vec::new();
        let constraints = str::from_utf8(constraints).unwrap_or_default().split(',');
        for constraint in constraints.filter(|text| !text.is_empty() && !text.starts_with('~')) {
            let first = constraint.split('|').next().unwrap_or_default();
            let code = first.trim_start_matches(['=', '&', '*', '%']);
            let tied = code.parse().ok().and_then(|output: usize| kinds.get(output).copied());
            kinds.push(tied.unwrap_or_else(|| Self::of_code(code, first.contains('*'), arch)));
        }
        kinds
    }

    fn of_code(code: &'a str, indirect: bool, arch: Arch) -> Self {
        let (registers, vectors) = match arch {
            Arch::X86 | Arch::X86_64 => ("rqQRlabcdSDApftuyj", "xv"),
            Arch::AArch64 => ("rz", "wxy"),
            Arch::Arm => ("rlh", "wtx"),
            _ => ("rR", "f"),
        };
        let is_x86 = matches!(arch, Arch::X86 | Arch::X86_64);
        match code {
            "!i" => Self::Label,
            "k" | "^Yk" | "@3Upa" | "@3Upl" | "@3Uph" | "^vr" | "^vd" | "^vm" => Self::Special,
            "^Yz" | "^Yi" | "^Yt" | "^Y2" | "^cf" => Self::Vector,
            "^Ws" => Self::Immediate,
            _ if code.starts_with("{k") && is_x86 => Self::Special,
            // x86 names a register at any width, so that its name here says little.
            _ if code.starts_with('{') && is_x86 => {
                if code.contains("mm") {
                    Self::Vector
                } else {
                    Self::Register
                }
            }
            _ if code.starts_with('{') => Self::Named(code.trim_matches(['{', '}'])),
            _ if indirect => Self::Memory,
            _ if code.starts_with(['^', '@']) => Self::Register,
            _ if code.contains(|letter| registers.contains(letter)) => Self::Register,
            _ if code.contains(|letter| vectors.contains(letter)) => Self::Vector,
            _ if code.contains(['m', 'o']) => Self::Memory,
            _ => Self::Immediate,
        }
    }
}

/// One place where an operand is used.
pub(super) struct StandIn<'a> {
    pub(super) arch: Arch,
    pub(super) intel: bool,
    /// Different operands get different registers, since asm compares them with `.ifc`.
    pub(super) number: usize,
    pub(super) modifier: Option<u8>,
    pub(super) value: Option<&'a Value>,
    /// The filled text so far.
    pub(super) before: &'a [u8],
    /// The rest of the template.
    pub(super) after: &'a [u8],
}

impl StandIn<'_> {
    /// The directive that the operand belongs to, if the statement is one.
    fn directive(&self) -> Option<&[u8]> {
        // Bounded, so that a long statement full of operands does not take quadratic time.
        let recent = &self.before[self.before.len().saturating_sub(256)..];
        let statement = recent.rsplit(|byte| b"\n;".contains(byte)).next()?;
        let mut words = statement.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let first = words.find(|word| !word.ends_with(b":"))?.rsplit(|&b| b == b':').next()?;
        first.starts_with(b".").then_some(first)
    }

    /// A kind that makes sense here, for an operand whose constraint is not known.
    pub(super) fn kind_by_context(&self) -> Kind<'static> {
        let takes_registers = |name: &[u8]| {
            matches!(name, b".ifc" | b".ifnc" | b".irp" | b".insn") || name.starts_with(b".cfi_")
        };
        let previous = self.before.last().copied().unwrap_or(b' ');
        match self.arch {
            _ if self.directive().is_some_and(|name| !takes_registers(name)) => Kind::Immediate,
            _ if self.after.starts_with(b"(") || previous == b'#' => Kind::Immediate,
            Arch::X86 | Arch::X86_64 if self.intel => Kind::Register,
            Arch::X86 | Arch::X86_64 if previous.is_ascii_digit() || b"+:".contains(&previous) => {
                Kind::Memory
            }
            Arch::AArch64 if self.after.starts_with(b".") => Kind::Vector,
            Arch::AArch64 if self.after.starts_with(b"/") => Kind::Special,
            _ => Kind::Register,
        }
    }

    pub(super) fn text(&self, kind: Kind<'_>) -> String {
        match (kind, self.modifier) {
            (Kind::Label, _) | (_, Some(b'l')) => ".".into(),
            (_, Some(b'c')) => self.value(),
            (_, Some(b'n')) => format!("-{}", self.value()).replace("--", ""),
            _ => match self.arch {
                Arch::X86 | Arch::X86_64 => self.x86(kind),
                Arch::AArch64 => self.aarch64(kind),
                Arch::Arm => self.arm(kind),
                _ => self.riscv(kind),
            },
        }
    }

    /// An unknown constant is 1, so that what it guards or repeats is read. `.org` must not go back.
    fn value(&self) -> String {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
        match self.value {
            Some(Value::Integer(value)) => value.to_string(),
            Some(Value::Symbol(name)) if name.is_empty() => ".".into(),
            Some(Value::Symbol(name)) if name.iter().all(is_plain) => name.to_string(),
            Some(Value::Symbol(name)) => format!("\"{name}\""),
            None if self.directive() == Some(b".org") => "4096".into(),
            None => "1".into(),
        }
    }

    fn x86(&self, kind: Kind<'_>) -> String {
        let stem = ["ax", "cx", "dx", "bx", "si", "di"][self.number % 6];
        let name = format!("{}{stem}", if self.arch == Arch::X86 { 'e' } else { 'r' });
        let percent = if self.intel { "" } else { "%" };
        match (kind, self.modifier) {
            (_, Some(b'z')) => if self.intel { "" } else { "l" }.into(),
            (_, Some(b'V')) => name,
            (Kind::Memory, _) | (Kind::Register, Some(b'a' | b'H')) if self.intel => {
                format!("[{name}]")
            }
            (Kind::Memory, _) | (Kind::Register, Some(b'a' | b'H')) => format!("0(%{name})"),
            (_, Some(b'P' | b'p' | b'a')) => self.value(),
            (Kind::Immediate, _) if self.intel || self.directive().is_some() => self.value(),
            (Kind::Immediate, _) => format!("${}", self.value()),
            (Kind::Special, _) => format!("{percent}k{}", 1 + self.number % 7),
            (Kind::Vector, _) | (_, Some(b'x' | b't' | b'g')) => {
                format!("{percent}xmm{}", self.number % 8)
            }
            (_, Some(b'A')) if !self.intel => format!("*%{name}"),
            _ => format!("{percent}{name}"),
        }
    }

    fn aarch64(&self, kind: Kind<'_>) -> String {
        let number = self.number % 29;
        let scalable = matches!(self.after, [b'.', b'b' | b'h' | b's' | b'd' | b'q', next, ..] if *next != b'[');
        match (kind, self.modifier) {
            (Kind::Memory, _) | (_, Some(b'a')) => format!("[x{number}]"),
            (Kind::Immediate, Some(width @ (b'w' | b'x'))) => format!("{}zr", char::from(width)),
            (Kind::Immediate, _) => self.value(),
            (Kind::Named(name), None) => name.into(),
            (Kind::Special, _) => format!("p{}", number % 8),
            (_, Some(width @ (b'w' | b'x' | b'b' | b'h' | b's' | b'd' | b'q' | b'z'))) => {
                format!("{}{number}", char::from(width))
            }
            (Kind::Vector, _) => format!("{}{number}", if scalable { 'z' } else { 'v' }),
            _ => format!("x{number}"),
        }
    }

    fn arm(&self, kind: Kind<'_>) -> String {
        let number = self.number % 12;
        match (kind, self.modifier) {
            (_, Some(b'm')) => format!("r{number}"),
            (Kind::Memory, _) | (_, Some(b'a')) => format!("[r{number}]"),
            (_, Some(b'B' | b'L')) => self.value(),
            (Kind::Immediate, _) if self.before.ends_with(b"#") || self.directive().is_some() => {
                self.value()
            }
            (Kind::Immediate, _) => format!("#{}", self.value()),
            (Kind::Named(name), None) => name.into(),
            (_, Some(b'M')) => format!("{{r{number}}}"),
            (_, Some(b'H' | b'R')) => format!("r{}", number + 1),
            (_, Some(b'q')) => format!("q{number}"),
            (_, Some(b'y')) => format!("d{number}[0]"),
            (Kind::Vector, _) | (_, Some(b'P' | b'e' | b'f')) => format!("d{number}"),
            _ => format!("r{number}"),
        }
    }

    fn riscv(&self, kind: Kind<'_>) -> String {
        let number = 10 + self.number % 22;
        match (kind, self.modifier) {
            (Kind::Immediate, Some(b'i')) => "i".into(),
            (_, Some(b'i')) => String::new(),
            (_, Some(b'N')) => number.to_string(),
            (Kind::Memory, _) => format!("0(x{number})"),
            (Kind::Immediate, Some(b'z')) if self.value == Some(&Value::Integer(0)) => {
                "zero".into()
            }
            (Kind::Immediate, _) => self.value(),
            (Kind::Named(name), _) => name.into(),
            (Kind::Vector, _) => format!("f{number}"),
            (Kind::Special, _) => format!("v{number}"),
            _ => format!("x{number}"),
        }
    }
}
