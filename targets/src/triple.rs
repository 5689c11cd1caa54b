//! Target triples, in their GNU, LLVM and Rust spellings.

use std::fmt;
use std::str::FromStr;

use asmlens_mc::ObjectFormat;

/// A CPU family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Arch {
    /// 32-bit x86.
    X86,
    /// x86-64.
    X86_64,
    /// 64-bit Arm.
    AArch64,
    /// 32-bit Arm, in either instruction set: see [`Triple::is_thumb`].
    Arm,
    /// 32-bit RISC-V.
    RiscV32,
    /// 64-bit RISC-V.
    RiscV64,
}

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
        write!(
            f,
            "unsupported CPU `{}` in target `{}`: expected x86_64, i686, aarch64, arm, thumb, \
             riscv32 or riscv64",
            self.cpu.escape_debug(),
            self.triple.escape_debug()
        )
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
        let cpu = if ARCH == "x86" { "i686" } else { ARCH };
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

    /// The operating system.
    pub fn os(&self) -> Os {
        self.os
    }

    /// The object format that the platform's assembler writes.
    pub fn format(&self) -> ObjectFormat {
        self.format
    }

    /// Whether code starts out in the Thumb instruction set.
    pub fn is_thumb(&self) -> bool {
        let cpu = self.cpu();
        let microcontroller = cpu.contains("v6m") || cpu.contains("v7m") || cpu.contains("v7em");
        self.arch == Arch::Arm
            && (cpu.starts_with("thumb")
                || microcontroller
                || cpu.contains("m.")
                || self.os == Os::Windows)
    }

    /// The size of a pointer, in bytes.
    pub fn pointer_size(&self) -> u8 {
        let narrow = self.cpu().ends_with("_32")
            || self.text.ends_with("x32")
            || self.text.ends_with("ilp32");
        match self.arch {
            Arch::X86_64 | Arch::AArch64 | Arch::RiscV64 if !narrow => 8,
            _ => 4,
        }
    }

    /// The same system on another CPU, as `-m32` and `-m64` choose.
    #[must_use]
    pub fn with_arch(&self, arch: Arch) -> Self {
        if arch == self.arch {
            return self.clone();
        }
        let cpu = match arch {
            Arch::X86 => "i686",
            Arch::X86_64 => "x86_64",
            Arch::AArch64 => "aarch64",
            Arch::Arm => "armv7",
            Arch::RiscV32 => "riscv32",
            Arch::RiscV64 => "riscv64",
        };
        let text = format!("{cpu}{}", &self.text[self.cpu().len()..]).into();
        Self { text, arch, ..*self }
    }

    fn cpu(&self) -> &str {
        self.text.split('-').next().unwrap_or_default()
    }
}

impl FromStr for Triple {
    type Err = UnknownTarget;

    fn from_str(text: &str) -> Result<Self, UnknownTarget> {
        let text = text.strip_prefix("x86-64").map_or(text.into(), |rest| format!("x86_64{rest}"));
        let (cpu, system) = text.split_once('-').unwrap_or((&text, ""));
        let arch = match cpu {
            "x86_64" | "x86_64h" | "amd64" => Arch::X86_64,
            "x86" | "i386" | "i486" | "i586" | "i686" => Arch::X86,
            "aarch64" | "aarch64_be" | "aarch64_32" | "arm64" | "arm64e" | "arm64ec"
            | "arm64_32" => Arch::AArch64,
            "arm" | "armeb" | "armel" | "armhf" | "thumb" | "thumbeb" => Arch::Arm,
            _ if ["armv", "armebv", "thumbv", "thumbebv"].iter().any(|p| cpu.starts_with(p)) => {
                Arch::Arm
            }
            _ if cpu.starts_with("riscv32") => Arch::RiscV32,
            _ if cpu.starts_with("riscv64") => Arch::RiscV64,
            _ => return Err(UnknownTarget { cpu: cpu.into(), triple: text }),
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
        ] {
            let triple: Triple = text.parse().unwrap();
            let got = (triple.arch(), triple.format(), triple.pointer_size(), triple.is_thumb());
            assert_eq!(got, (arch, format, pointer_size, thumb), "{text}");
        }
    }

    #[test]
    fn an_unknown_cpu_is_named() {
        assert_eq!("mips64-linux-gnu".parse::<Triple>().unwrap_err().cpu, "mips64");
    }
}
