//! Which program a command runs.

use std::ffi::{OsStr, OsString};
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::link) enum Tool {
    Driver(Family),
    Linker(Linker),
    Rustc,
    /// It may link, but its options are of another tradition, such as Microsoft's.
    Unsupported,
    /// It never links.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::link) enum Family {
    Clang,
    Gcc,
    /// `cc`, or a wrapper.
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::link) enum Linker {
    /// GNU ld and gold: an archive serves only the references that came before it.
    #[default]
    Gnu,
    /// An archive serves every reference. It cannot run GCC's plugin.
    Lld,
    Mold,
    Darwin,
    /// `lld-link`.
    Coff,
}

/// Programs that take objects and `-o`, or have a compiler's name in theirs, and do not link.
const BYSTANDERS: [&str; 16] = [
    "ar", "as", "cmake", "cpp", "deps", "dsymutil", "libtool", "llc", "llvm", "nm", "objcopy",
    "objdump", "opt", "ranlib", "strip", "tidy",
];

impl Tool {
    /// The tool, and how many words name it and its launchers.
    pub(super) fn find(words: &[OsString]) -> (usize, Self) {
        let position = position_in(words);
        if words.is_empty() {
            return (0, Self::Other);
        }
        // Cargo puts any wrappers first, then rustc under any name, then this option.
        let first_option = words.iter().position(|word| word.as_encoded_bytes().starts_with(b"-"));
        if let Some(length) = first_option.filter(|&at| {
            words[at] == "--crate-name" && !is_source(&words[at - usize::from(at > 0)])
        }) {
            return (length, Self::Rustc);
        }
        let after = |offset: usize| words.get(position + offset).and_then(|word| word.to_str());
        let (extra, tool) = match (&*stem(&words[position]), after(1), after(2)) {
            ("zig", Some("cc" | "c++"), _) => (1, Self::Driver(Family::Clang)),
            (_, Some("-flavor"), Some("gnu")) => (2, Self::Linker(Linker::Lld)),
            (_, Some("-flavor"), Some("darwin")) => (2, Self::Linker(Linker::Darwin)),
            (_, Some("-flavor"), Some("link")) => (2, Self::Linker(Linker::Coff)),
            (_, Some("-flavor"), Some(_)) => (2, Self::Unsupported),
            (name, ..) => (0, Self::named(name, words.iter().any(|word| word == "-o"))),
        };
        (position + 1 + extra, tool)
    }

    /// Goes by the parts between dashes, as in `aarch64-linux-gnu-gcc-12`.
    fn named(name: &str, has_output: bool) -> Self {
        let has = |names: &[&str]| name.split('-').any(|part| names.contains(&part));
        if name.starts_with("lld-link") {
            Self::Linker(Linker::Coff)
        } else if has(&["cl", "wasm"]) || name == "link" {
            Self::Unsupported
        } else if has(&BYSTANDERS) {
            Self::Other
        } else if has(&["rustc"]) {
            Self::Rustc
        } else if has(&["clang", "clang++", "flang"]) {
            Self::Driver(Family::Clang)
        } else if has(&["gcc", "g++", "gfortran", "gdc"]) {
            Self::Driver(Family::Gcc)
        } else if has(&["ld64", "ld64.lld"]) || (name == "ld" && cfg!(target_os = "macos")) {
            Self::Linker(Linker::Darwin)
        } else if has(&["ld", "ld.bfd", "ld.gold", "gold", "ld.lld", "lld", "ld.mold", "mold"]) {
            Self::Linker(Linker::named(name.as_bytes()))
        } else if has_output || name.ends_with("cc") || name.ends_with("++") {
            Self::Driver(Family::Unknown)
        } else {
            Self::Other
        }
    }
}

impl Linker {
    /// The linker that `-fuse-ld=NAME` selects for ELF.
    pub(super) fn named(name: &[u8]) -> Self {
        let name = name.rsplit(|&byte| byte == b'/').next().unwrap_or(name);
        let has = |part: &[u8]| memchr::memmem::find(name, part).is_some();
        if has(b"lld") {
            Self::Lld
        } else if has(b"mold") {
            Self::Mold
        } else {
            Self::Gnu
        }
    }
}

/// The first word that is not a launcher.
pub(super) fn name_in(program: &[OsString]) -> &OsStr {
    program.get(position_in(program)).map_or(OsStr::new(""), |word| word)
}

fn position_in(words: &[OsString]) -> usize {
    let words: Vec<_> = words.iter().map(|word| word.as_encoded_bytes()).collect();
    words.len() - asmlens_driver::launcher::skip(&words).len()
}

fn is_source(word: &OsStr) -> bool {
    word.as_encoded_bytes().ends_with(b".rs")
}

fn stem(word: &OsStr) -> String {
    let name = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}
