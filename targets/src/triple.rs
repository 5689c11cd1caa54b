//! Target triples, in their GNU, LLVM and Rust spellings.

use std::fmt;
use std::str::FromStr;

use asmlens_mc::{ByteOrder, ObjectFormat, Register};

use crate::Arch;
use crate::cpu::Cpu;

/// An operating system, as far as it matters to assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Os {
    /// Linux, with Android.
    Linux,
    /// macOS, iOS and Apple's other systems.
    Darwin,
    /// Windows, with MinGW, Cygwin and UEFI.
    Windows,
    /// Bare metal, or any other ELF system.
    Other,
}

/// Why a triple was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownTarget {
    /// The triple as it was spelled.
    pub triple: String,
    /// Its first part, which names the CPU.
    pub cpu: String,
}

impl fmt::Display for UnknownTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cpu, triple) = (self.cpu.escape_debug(), self.triple.escape_debug());
        write!(f, "unknown CPU `{cpu}` in target `{triple}`")?;
        let usual = Arch::ALL.iter().map(|arch| arch.cpu().names.canonical);
        let distance = |name: &&str| strsim::osa_distance(name, &self.cpu);
        match usual.clone().chain(crate::generic::names()).min_by_key(distance) {
            Some(nearest) if distance(&nearest) <= 2 => write!(f, "; did you mean `{nearest}`?"),
            _ => write!(f, "; the usual ones are {}", Vec::from_iter(usual).join(", ")),
        }
    }
}

impl std::error::Error for UnknownTarget {}

/// The platform that assembly is written for.
///
/// ```
/// use asmlens_targets::{Arch, Triple, mc::ObjectFormat};
///
/// let triple: Triple = "arm64-apple-macosx14.0".parse()?;
/// assert_eq!((triple.arch(), triple.format()), (Arch::AArch64, ObjectFormat::MachO));
/// # Ok::<(), asmlens_targets::UnknownTarget>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Triple {
    text: Box<str>,
    arch: Arch,
    os: Os,
    format: ObjectFormat,
}

impl Triple {
    /// The machine that this program runs on, if its CPU is supported.
    pub fn host() -> Result<Self, UnknownTarget> {
        use std::env::consts::{ARCH, OS};
        let cpu = match (ARCH, cfg!(target_endian = "little")) {
            ("x86", _) => "i686",
            ("powerpc64", true) => "powerpc64le",
            ("mips", true) => "mipsel",
            ("mips64", true) => "mips64el",
            _ => ARCH,
        };
        match OS {
            "linux" if ARCH == "arm" => format!("{cpu}-linux-gnueabihf"),
            "linux" | "windows" => format!("{cpu}-{OS}-gnu"),
            "macos" => format!("{cpu}-apple-darwin"),
            _ => format!("{cpu}-unknown-{OS}"),
        }
        .parse()
    }

    /// The triple as it was spelled.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The CPU family.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// Whether the CPU is one whose instructions are not known, such as SPARC or Xtensa.
    ///
    /// Its macros, labels and directives are read as usual. An instruction is a mnemonic with
    /// uninterpreted operands, in which every name counts as a possible use of a symbol.
    pub fn is_generic(&self) -> bool {
        self.arch == Arch::Other
    }

    /// The name of a register in an operand, without a sigil: `rax`, `w3`, `vs34`.
    ///
    /// With the feature `effects`, `Machine::register` turns the name into the bits that it stands for.
    pub fn register_name(&self, register: Register) -> Option<String> {
        (self.cpu().assembly.register_name)(register)
    }

    /// The operating system.
    pub fn os(&self) -> Os {
        self.os
    }

    /// The object format that the platform's assembler writes.
    pub fn format(&self) -> ObjectFormat {
        self.format
    }

    /// The name of the platform's object format, if its own directives are not read. [`format`](Self::format)
    /// then gives the nearest that is.
    #[doc(hidden)]
    pub fn unsupported_format(&self) -> Option<&'static str> {
        let formats = [("aix", "XCOFF"), ("zos", "GOFF")];
        formats.into_iter().find(|(system, _)| self.mentions(system)).map(|it| it.1)
    }

    /// The facts about the CPU.
    #[doc(hidden)]
    pub fn cpu(&self) -> &'static Cpu {
        self.arch.cpu()
    }

    /// The byte order of data.
    pub fn byte_order(&self) -> ByteOrder {
        (self.cpu().byte_order)(self)
    }

    /// Whether code starts out in the Thumb instruction set.
    pub fn is_thumb(&self) -> bool {
        (self.cpu().assembly.starts_in_thumb)(self)
    }

    /// Whether the system is one of the BSDs.
    #[cfg(feature = "effects")]
    pub(crate) fn is_bsd(&self) -> bool {
        ["freebsd", "netbsd", "openbsd", "dragonfly"].iter().any(|name| self.mentions(name))
    }

    /// Whether there is no operating system.
    #[doc(hidden)]
    pub fn is_bare_metal(&self) -> bool {
        // As in `arm-none-eabi`, `riscv32-elf` and `riscv32-esp-elf`, but not `arm-rtems-eabi`.
        let is_format = |part: &str| part == "elf" || part.starts_with("eabi");
        let parts: Vec<&str> = self.system().split('-').skip(1).collect();
        self.os == Os::Other
            && match parts[..] {
                _ if parts.contains(&"none") => true,
                [only] | ["unknown", only] => is_format(only),
                [_, last] => last == "elf",
                _ => false,
            }
    }

    /// What the compiler puts before the name of a C function or variable.
    #[doc(hidden)]
    pub fn symbol_prefix(&self) -> &'static str {
        match self.format {
            ObjectFormat::MachO => "_",
            ObjectFormat::Coff if self.cpu().assembly.has_coff_underscore => "_",
            _ => "",
        }
    }

    /// What starts the name of a label that stays out of the symbol table.
    #[doc(hidden)]
    pub fn private_prefix(&self) -> &'static str {
        if self.symbol_prefix().is_empty() { (self.cpu().elf.private_prefix)(self) } else { "L" }
    }

    /// The triple as clang takes it.
    #[doc(hidden)]
    pub fn llvm_spelling(&self) -> String {
        format!("{}{}", (self.cpu().names.for_llvm)(self.cpu_name()), self.system())
    }

    /// The size of a pointer, in bytes.
    pub fn pointer_size(&self) -> u8 {
        let is_narrow = self.cpu_name().ends_with("_32")
            || self.text.ends_with("x32")
            || self.text.ends_with("ilp32");
        if is_narrow { 4 } else { (self.cpu().pointer_size)(self) }
    }

    /// The same system on another CPU, as `-m32` and `-m64` choose.
    #[must_use]
    pub fn with_arch(&self, arch: Arch) -> Self {
        if arch == self.arch {
            return self.clone();
        }
        let text = format!("{}{}", arch.cpu().names.canonical, self.system()).into();
        Self { text, arch, ..*self }
    }

    /// The same system with another first part.
    pub(crate) fn with_cpu_name(&self, name: &str) -> Option<Self> {
        format!("{name}{}", self.system()).parse().ok()
    }

    /// Whether a part after the first starts with `name`.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.system().split('-').any(|part| part.starts_with(name))
    }

    fn system(&self) -> &str {
        &self.text[self.cpu_name().len()..]
    }

    /// The first part, such as `thumbv7em`.
    #[doc(hidden)]
    pub fn cpu_name(&self) -> &str {
        self.text.split('-').next().unwrap_or_default()
    }
}

impl FromStr for Triple {
    type Err = UnknownTarget;

    fn from_str(text: &str) -> Result<Self, UnknownTarget> {
        let text = text.strip_prefix("x86-64").map_or(text.into(), |rest| format!("x86_64{rest}"));
        let (cpu, system) = text.split_once('-').unwrap_or((&text, ""));
        let Some(&arch) = Arch::VARIANTS.iter().find(|arch| (arch.cpu().names.matches)(cpu)) else {
            return Err(UnknownTarget { cpu: cpu.into(), triple: text });
        };
        let names = |prefixes: &[&str]| {
            system.split('-').any(|part| prefixes.iter().any(|prefix| part.starts_with(prefix)))
        };
        let os = if names(&["apple", "darwin", "macos", "ios", "tvos", "watchos", "visionos"]) {
            Os::Darwin
        } else if names(&["windows", "win32", "mingw", "cygwin", "msys", "uefi"]) {
            Os::Windows
        } else if names(&["linux", "android"]) {
            Os::Linux
        } else {
            Os::Other
        };
        let format = match os {
            _ if names(&["elf"]) => ObjectFormat::Elf,
            _ if names(&["macho"]) => ObjectFormat::MachO,
            _ if names(&["coff"]) => ObjectFormat::Coff,
            Os::Darwin => ObjectFormat::MachO,
            Os::Windows => ObjectFormat::Coff,
            Os::Linux | Os::Other => ObjectFormat::Elf,
        };
        Ok(Self { text: text.into(), arch, os, format })
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ObjectFormat::{Coff, Elf, MachO};

    #[test]
    fn spellings() {
        for (text, arch, format, pointer_size, thumb) in [
            ("x86_64-unknown-linux-gnu", Arch::X86_64, Elf, 8, false),
            ("x86_64-linux-gnux32", Arch::X86_64, Elf, 4, false),
            ("x86-64", Arch::X86_64, Elf, 8, false),
            ("i686-w64-mingw32", Arch::X86, Coff, 4, false),
            ("x86_64-unknown-uefi", Arch::X86_64, Coff, 8, false),
            ("i686-pc-windows-elf", Arch::X86, Elf, 4, false),
            ("arm64-apple-ios17.0", Arch::AArch64, MachO, 8, false),
            ("armv7-linux-gnueabihf", Arch::Arm, Elf, 4, false),
            ("thumbv8m.main-none-eabi", Arch::Arm, Elf, 4, true),
            ("armv7em-none-eabi", Arch::Arm, Elf, 4, true),
            ("riscv64gc-unknown-none-elf", Arch::RiscV64, Elf, 8, false),
            ("ppc64le-redhat-linux", Arch::PowerPc64, Elf, 8, false),
            ("mipsisa64r6el-linux-gnuabin32", Arch::Mips64, Elf, 4, false),
            ("sparc64-linux-gnu", Arch::Other, Elf, 8, false),
            ("avr-none", Arch::Other, Elf, 2, false),
        ] {
            let triple: Triple = text.parse().unwrap();
            let got = (triple.arch(), triple.format(), triple.pointer_size(), triple.is_thumb());
            assert_eq!(got, (arch, format, pointer_size, thumb), "{text}");
        }
    }

    #[test]
    fn byte_orders() {
        let order = |text: &str| text.parse::<Triple>().unwrap().byte_order();
        for text in ["aarch64_be-linux", "armeb-linux", "armebv7r-none-eabi", "armv7eb-netbsd"] {
            assert_eq!(order(text), ByteOrder::Big, "{text}");
        }
        for text in ["aarch64-linux", "thumbv8m.base-none-eabi", "armv5te-linux", "i686-linux"] {
            assert_eq!(order(text), ByteOrder::Little, "{text}");
        }
    }

    #[test]
    fn an_unknown_cpu_is_named() {
        let error = "aarhc64-linux".parse::<Triple>().unwrap_err();
        assert_eq!(error.cpu, "aarhc64");
        assert!(error.to_string().ends_with("did you mean `aarch64`?"));
    }
}
