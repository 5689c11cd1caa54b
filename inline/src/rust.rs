//! Finds `asm!`, `global_asm!` and `naked_asm!` in a Rust crate.
//!
//! | Step | Modules |
//! | --- | --- |
//! | Parse with syn; follow modules, expand the macros that lead to asm, note each `cfg` | `walk`, `macros`, `scope` |
//! | Choose the targets and configurations in which each call is checked | `variants`, `cfg` |
//! | Evaluate its template and its operands' types in each | `builder`, `template`, `types` |
//! | Point at the source, and edit it | `origin`, `rewrite` |
//!
//! ```
//! use asmlens_inline::rust::{self, Options};
//!
//! let source = r#"
//!     macro_rules! wait { ($what:tt) => { core::arch::asm!(concat!("wf", $what)) } }
//!     #[cfg(target_arch = "aarch64")]
//!     unsafe fn idle() { wait!("i") }
//! "#;
//! let read = |_: &std::path::Path| Ok(source.into());
//! let found = rust::read("lib.rs".as_ref(), &Options::new(&read));
//! let asm = &found.units[0].blocks[0].asm;
//! assert_eq!(asm.template.text, "wfi");
//! assert_eq!(asm.settings.target.as_str(), "aarch64-unknown-linux-gnu");
//! ```

mod arguments;
mod builder;
mod cfg;
mod format;
mod limits;
mod macros;
mod origin;
mod respell;
mod rewrite;
mod scope;
mod signatures;
mod source;
mod template;
#[cfg(test)]
mod tests;
mod text;
mod tokens;
mod types;
mod variants;
mod walk;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use asmlens_targets::Triple;

#[doc(hidden)]
pub use self::variants::is_other_port;
use crate::block::{Block, Location, Signatures, Unit};

/// Gives the contents of a file.
pub type ReadFile<'a> = dyn Fn(&Path) -> std::io::Result<Vec<u8>> + Sync + 'a;

/// How a crate is read. What is left open here, every value of is checked.
#[non_exhaustive]
pub struct Options<'a> {
    /// Where files come from.
    pub read: &'a ReadFile<'a>,
    /// The only target to check.
    pub target: Option<Triple>,
    /// The target that is tried first for code whose `cfg` names no CPU; by default, the host.
    pub likely_target: Option<Triple>,
    /// Whether a block is valid for its target. It tells which CPU code is for when no `cfg` does.
    pub assembles: Option<&'a (dyn Fn(&Block) -> bool + Sync)>,
    /// Settings that are on, as by `--cfg name` or `--cfg name="value"`.
    pub cfg: Vec<(String, Option<String>)>,
    /// The manifest's `[features]`: what each turns on.
    pub features: BTreeMap<String, Vec<String>>,
    /// The only features that are on, with those that they turn on.
    pub enabled_features: Option<Vec<String>>,
    /// The variables that `env!` can read.
    pub environment: BTreeMap<String, String>,
    /// The folder that rustc runs in, where `.include` looks.
    pub folder: Option<PathBuf>,
    /// The targets to give [`Crate::signatures`] for.
    pub signatures_for: Vec<Triple>,
}

impl<'a> Options<'a> {
    /// Options that check every target and every feature.
    pub fn new(read: &'a ReadFile<'a>) -> Self {
        Self {
            read,
            target: None,
            likely_target: None,
            assembles: None,
            cfg: Vec::new(),
            features: BTreeMap::new(),
            enabled_features: None,
            environment: BTreeMap::new(),
            folder: None,
            signatures_for: Vec::new(),
        }
    }
}

/// The asm of a crate.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Crate {
    /// One unit for each CPU. The first also holds what was skipped.
    pub units: Vec<Unit>,
    /// The files that were read.
    pub files: Vec<PathBuf>,
    /// At most one for each file. The other files were read all the same.
    pub errors: Vec<Error>,
    /// The functions of its `extern` blocks, for each of [`Options::signatures_for`].
    pub signatures: Vec<Signatures>,
}

/// Why a file could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// Where.
    pub location: Location,
    /// What is wrong.
    pub message: String,
}

/// Reads the crate whose root file is `root`.
pub fn read(root: &Path, options: &Options<'_>) -> Crate {
    // A thread of its own gives the parser a known stack, and frees the copy of every file that
    // proc-macro2 keeps for as long as a thread lives.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(limits::STACK_BYTES);
        match thread.spawn_scoped(scope, || read_here(root, options)) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => {
                let message = format!("cannot start a thread to read the crate: {error}");
                let errors = vec![Error { location: Location::new(root, 0, 0), message }];
                Crate { errors, ..Crate::default() }
            }
        }
    })
}

fn read_here<'a>(root: &Path, options: &'a Options<'a>) -> Crate {
    let solver = cfg::Solver::new(options);
    let (krate, sites) = walk::Walker::run(options, &solver, root);
    let mut selector = variants::VariantSelector {
        builder: builder::Builder::new(krate, &solver),
        solver: &solver,
        options,
    };
    let units = selector.units(&sites);
    let krate = selector.builder.krate;
    let targets = options.signatures_for.iter();
    let signatures = targets.map(|target| krate.signatures(&solver, target)).collect();
    Crate { units, files: krate.sources.paths(), errors: krate.errors, signatures }
}
