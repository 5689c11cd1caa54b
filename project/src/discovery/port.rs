//! Telling from a path which CPU a file is for, when no build says so.
//!
//! A portable project keeps the asm of each port in a folder or file that is named after the CPU,
//! and relies on its build to leave the others out.

use std::path::Path;

use asmlens_targets::{Arch, Triple};

use crate::input::{self, Kind};

/// How a file that a walk found is to be checked.
pub(super) enum Port {
    /// For whatever was asked for, as its path names no CPU.
    Any,
    /// For these of the targets that were asked for, or for the default one if none were.
    Asked(Vec<String>),
    /// For a target that nobody asked for, and whose headers may be missing.
    Guessed(String),
    /// Not at all, as its path names this CPU.
    Other(String),
}

/// What to do with `path`, which is under `root`, given the targets that were asked for.
pub(super) fn of(root: &Path, path: &Path, configured: &[String]) -> Port {
    let Some((name, cpus)) = named_cpus(root, path) else {
        return Port::Any;
    };
    let fits = |triple: Option<Triple>| triple.is_some_and(|it| cpus.contains(&it.arch()));
    let fitting: Vec<_> = configured.iter().filter(|it| fits(it.parse().ok())).cloned().collect();
    match cpus.first() {
        _ if !fitting.is_empty() => Port::Asked(fitting),
        _ if !configured.is_empty() => Port::Other(name),
        _ if fits(Triple::host().ok()) => Port::Asked(Vec::new()),
        Some(arch) => Port::Guessed(arch.cpu().names.linux_triple.into()),
        None => Port::Other(name),
    }
}

/// The supported CPUs that a macro's name can mean, if it names a CPU at all.
pub(crate) fn cpus_in_name(name: &str) -> Option<Vec<Arch>> {
    named_cpus(Path::new(""), Path::new(name)).map(|(_, cpus)| cpus)
}

pub(super) fn names_cpu(root: &Path, path: &Path) -> bool {
    named_cpus(root, path).is_some()
}

/// The last word of the path that names a CPU, and the supported ones that it can mean.
fn named_cpus(root: &Path, path: &Path) -> Option<(String, Vec<Arch>)> {
    let mut parts = path.strip_prefix(root).unwrap_or(path).with_extension("");
    // The likes of `cpu_arm.c` are built everywhere, and guard themselves.
    if Kind::from_extension(path) == Some(Kind::C) && !input::is_header(path) {
        parts.pop();
    }
    let (mut folder, mut found) = (root.to_owned(), None::<(String, Vec<Arch>)>);
    for part in &parts {
        let text = part.to_string_lossy().to_lowercase();
        for word in text.split(|c: char| !c.is_ascii_alphanumeric()) {
            // `x86_64` is two words.
            let joined = found.as_ref().map(|(name, _)| format!("{name}_{word}"));
            let mut cpus = joined.map(|it| meant_by(&it)).unwrap_or_default();
            if cpus.is_empty() {
                cpus = meant_by(word);
            }
            // Beside a folder `x86_64`, the folder `x86` is for 32 bits.
            let has_own_folder = |twin: &Arch| {
                let names = twin
                    .cpu()
                    .names
                    .in_paths
                    .iter()
                    .filter(|it| **it != word && it.ends_with("64"));
                names
                    .flat_map(|it| [it.to_string(), it.replace('_', "-")])
                    .any(|it| folder.join(it).is_dir())
            };
            let twin = cpus.iter().find_map(|arch| arch.cpu().wide_twin);
            if let Some(twin) = twin.filter(|twin| text == word && has_own_folder(twin)) {
                cpus.retain(|&arch| arch != twin);
            }
            if cpus.is_empty() && !is_other_cpu(word, text == word && folder.join(part).is_dir()) {
                continue;
            }
            found = Some((word.into(), cpus));
        }
        folder.push(part);
    }
    found
}

/// The supported CPUs that a word of a path can mean, the likeliest first.
fn meant_by(word: &str) -> Vec<Arch> {
    let first = Arch::ALL.iter().filter(|arch| arch.cpu().names.in_paths.contains(&word));
    let others = Arch::ALL.iter().filter(|arch| arch.cpu().names.also_in_paths.contains(&word));
    first.chain(others).copied().collect()
}

/// A name that is also an ordinary word counts only as that of a whole folder.
fn is_other_cpu(word: &str, is_folder: bool) -> bool {
    const UNMISTAKABLE: [&str; 4] = ["ia64", "loongarch32", "m68k", "sparc"];
    const ORDINARY: [&str; 9] =
        ["alpha", "avr", "hppa", "microblaze", "or1k", "parisc", "sh", "wasm", "xtensa"];
    UNMISTAKABLE.iter().any(|name| word.starts_with(name)) || is_folder && ORDINARY.contains(&word)
}
