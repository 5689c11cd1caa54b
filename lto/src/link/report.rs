//! What the analysis tells its caller.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use crate::Name;

/// Something that link-time optimisation will get wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hazard {
    /// Its cause.
    pub kind: HazardKind,
    /// The input that holds the asm.
    pub input: String,
    /// The function that holds the asm. File-scope asm has none.
    pub function: Option<Name>,
    /// The line of asm. Empty if the hazard lies in none.
    pub asm: String,
    /// The symbol, macro or file concerned.
    pub symbol: Option<Name>,
    /// What will go wrong.
    pub problem: String,
    /// How to mend the source for good.
    pub advice: String,
    /// Whether one of the repairs is meant to mend it. See [`Outcome::is_verified`](super::Outcome).
    pub repaired: bool,
}

/// The causes of hazards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HazardKind {
    /// Asm uses a global definition, unseen by the optimiser.
    UnseenReference,
    /// Asm makes a weak reference to a definition that the optimiser holds.
    WeakReference,
    /// Asm defines a symbol that the archive index or the symbol table lacks.
    UnseenDefinition,
    /// Asm defines a symbol that another input defines too.
    RivalDefinition,
    /// Asm names a static that the optimiser is free to rename, specialise or drop.
    UnprotectedStatic,
    /// A name that is private to one file means something else once files are merged.
    NameClash,
    /// Inlining copies a named label or a macro's definition.
    DuplicatedLabel,
    /// Asm and what it depends on may be assembled in different partitions.
    SplitPartition,
    /// `.symver` loses its target, or reaches other files.
    SymbolVersion,
    /// One file's asm changes how the next one's is read.
    StateLeak,
    /// ThinLTO copies asm into a file where it means something else.
    LostOnImport,
    /// `.incbin` or `.include` has a path that is relative to the compile folder.
    RelativePath,
    /// The LTO cache does not notice a change in the file behind `.incbin` or `.include`.
    StaleCache,
    /// A file has assembler options, a syntax or a CPU that LTO does not apply to its asm.
    AssemblerOptions,
    /// Other files' code comes between `ldr r0, =VALUE` and its literal pool.
    LiteralPool,
    /// `--wrap` misses a reference in asm.
    WrappedSymbol,
    /// Asm has a fault that the linter warns of, and that only a call to another file hides.
    BrokenContract,
    /// The program defines a routine, such as `memcpy`, that only code generation calls.
    RuntimeRoutine,
    /// Only the linker wants the members of a section.
    KeptSection,
}

impl HazardKind {
    /// The name that output uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnseenReference => "unseen-reference",
            Self::WeakReference => "weak-reference",
            Self::UnseenDefinition => "unseen-definition",
            Self::RivalDefinition => "rival-definition",
            Self::UnprotectedStatic => "unprotected-static",
            Self::NameClash => "name-clash",
            Self::DuplicatedLabel => "duplicated-label",
            Self::SplitPartition => "split-partition",
            Self::SymbolVersion => "symbol-version",
            Self::StateLeak => "state-leak",
            Self::LostOnImport => "lost-on-import",
            Self::RelativePath => "relative-path",
            Self::StaleCache => "stale-cache",
            Self::AssemblerOptions => "assembler-options",
            Self::LiteralPool => "literal-pool",
            Self::WrappedSymbol => "wrapped-symbol",
            Self::BrokenContract => "broken-contract",
            Self::RuntimeRoutine => "runtime-routine",
            Self::KeptSection => "kept-section",
        }
    }
}

/// One change to a link.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repair {
    /// What is done.
    pub kind: RepairKind,
    /// The input that it is done to, or for.
    pub input: String,
    /// The symbol, macro or file of the first hazard that it mends.
    pub symbol: Option<Name>,
    /// The option that a [`RepairKind::Flag`] adds.
    pub flag: Option<String>,
    /// What would have gone wrong.
    pub reason: String,
}

/// The kinds of repair, narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum RepairKind {
    /// Adds an object that refers to the symbol.
    Keep,
    /// Links a copy of an archive with a complete index, and asks for the member.
    Extract,
    /// Adds or changes a compiler option.
    Flag,
    /// Links an edited copy of the bitcode.
    Rewrite,
    /// Compiles one input to machine code first, so that it leaves LTO.
    Native,
}

impl RepairKind {
    /// The name that output uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Keep => "keep",
            Self::Extract => "extract",
            Self::Flag => "flag",
            Self::Rewrite => "rewrite",
            Self::Native => "native",
        }
    }
}

/// An input that could not be read, or not all of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The input.
    pub input: String,
    /// Why not.
    pub cause: String,
    /// Whether the command will fail, and say as much itself.
    pub fails_anyway: bool,
}

impl Warning {
    pub(super) fn new(input: impl Display, cause: impl Display) -> Self {
        Self { input: input.to_string(), cause: cause.to_string(), fails_anyway: false }
    }

    pub(super) fn io(path: &Path, error: &io::Error) -> Self {
        let cause = error.to_string();
        let words = cause.rsplit_once(" (os error ").map_or(&*cause, |(words, _)| words);
        let fails_anyway = error.kind() == io::ErrorKind::NotFound;
        Self { fails_anyway, ..Self::new(path.display(), words) }
    }
}

/// The first warnings, each once, and a count of the rest: junk in a list names thousands of inputs.
pub(super) fn few_of(mut warnings: Vec<Warning>) -> Vec<Warning> {
    const MAX_WARNINGS: usize = 50;
    let mut seen = rustc_hash::FxHashSet::default();
    warnings.retain(|it| seen.insert((it.input.clone(), it.cause.clone())));
    if warnings.len() > MAX_WARNINGS + 1 {
        let rest = warnings.split_off(MAX_WARNINGS);
        let cause = format!("not listed, past the limit of {MAX_WARNINGS} warnings");
        let summary = Warning::new(format!("{} more", rest.len()), cause);
        warnings.push(Warning { fails_anyway: rest.iter().all(|it| it.fails_anyway), ..summary });
    }
    warnings
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.input, self.cause)
    }
}
