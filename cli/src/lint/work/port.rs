//! Telling from a path which CPU a file is for, when no build says so.
//!
//! A portable project keeps the asm of each port in a folder or file that is named after the CPU,
//! and relies on its build to leave the others out.

use std::path::Path;

use asmlens_targets::{Arch, Triple};

use crate::input::Kind;

/// How a file that a walk found is to be checked.
pub(super) enum Port {
    /// For these targets, or for the default one if there are none.
    AsConfigured(Vec<String>),
    /// For a target that nobody asked for, and whose headers may be missing.
    Guessed(String),
    /// Not at all, as its path names this CPU.
    Other(String),
}

/// What to do with `path`, which is under `root`, given the targets that were asked for.
pub(super) fn of(root: &Path, path: &Path, configured: &[String]) -> Port {
    let Some((name, cpus)) = named_cpus(root, path) else {
        return Port::AsConfigured(configured.into());
    };
    let fits = |triple: Option<Triple>| triple.is_some_and(|it| cpus.contains(&it.arch()));
    let fitting: Vec<_> = configured.iter().filter(|it| fits(it.parse().ok())).cloned().collect();
    match cpus.first() {
        _ if !fitting.is_empty() => Port::AsConfigured(fitting),
        _ if !configured.is_empty() => Port::Other(name),
        _ if fits(Triple::host().ok()) => Port::AsConfigured(Vec::new()),
        Some(Arch::X86) => Port::Guessed("i686-linux-gnu".into()),
        Some(Arch::X86_64) => Port::Guessed("x86_64-linux-gnu".into()),
        Some(Arch::AArch64) => Port::Guessed("aarch64-linux-gnu".into()),
        Some(Arch::Arm) => Port::Guessed("armv7-linux-gnueabihf".into()),
        Some(Arch::RiscV32) => Port::Guessed("riscv32-linux-gnu".into()),
        Some(Arch::RiscV64) => Port::Guessed("riscv64-linux-gnu".into()),
        _ => Port::Other(name),
    }
}

/// The last word of the path that names a CPU, and the supported ones that it can mean.
fn named_cpus(root: &Path, path: &Path) -> Option<(String, &'static [Arch])> {
    let mut parts = path.strip_prefix(root).unwrap_or(path).with_extension("");
    // The likes of `cpu_arm.c` are built everywhere, and guard themselves.
    if Kind::from_extension(path) == Some(Kind::C) && !super::is_header(path) {
        parts.pop();
    }
    let (mut folder, mut found) = (root.to_owned(), None::<(String, &[Arch])>);
    for part in &parts {
        let text = part.to_string_lossy().to_lowercase();
        for word in text.split(|c: char| !c.is_ascii_alphanumeric()) {
            let has_wide_twin =
                || ["x86_64", "x86-64", "amd64"].iter().any(|it| folder.join(it).is_dir());
            let cpus: &[Arch] = match (word, found.as_ref().map(|(name, _)| name.as_str())) {
                ("x86", _) if text == "x86" && has_wide_twin() => &[Arch::X86],
                ("x86", _) => &[Arch::X86_64, Arch::X86],
                ("amd64" | "x64" | "x32", _) | ("64", Some("x86")) => &[Arch::X86_64],
                ("i386" | "i486" | "i586" | "i686" | "ia32", _) | ("32", Some("x86")) => {
                    &[Arch::X86]
                }
                ("aarch64" | "arm64" | "armv8", _) | ("64", Some("arm")) => &[Arch::AArch64],
                ("arm", _) => &[Arch::Arm, Arch::AArch64],
                ("aarch32" | "arm32" | "armv4" | "armv5" | "armv6" | "armv7" | "thumb", _) => {
                    &[Arch::Arm]
                }
                ("riscv", _) => &[Arch::RiscV64, Arch::RiscV32],
                ("riscv64" | "rv64", _) => &[Arch::RiscV64],
                ("riscv32" | "rv32", _) => &[Arch::RiscV32],
                _ if is_other_cpu(word, text == word && folder.join(part).is_dir()) => &[],
                _ => continue,
            };
            found = Some((word.into(), cpus));
        }
        folder.push(part);
    }
    found
}

/// A name that is also an ordinary word counts only as that of a whole folder.
fn is_other_cpu(word: &str, is_folder: bool) -> bool {
    const UNMISTAKABLE: [&str; 8] =
        ["ia64", "loongarch", "m68k", "mips", "powerpc", "ppc", "s390", "sparc"];
    const ORDINARY: [&str; 9] =
        ["alpha", "avr", "hppa", "microblaze", "or1k", "parisc", "sh", "wasm", "xtensa"];
    UNMISTAKABLE.iter().any(|name| word.starts_with(name)) || is_folder && ORDINARY.contains(&word)
}
