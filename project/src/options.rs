//! What to check, and against which rules.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use asmlens_lint::{Rule, Safety};
use asmlens_targets::mc::Flavor;

use crate::{CargoOptions, Level, Monitor};

/// What to check. These settings come after those of `asmlens.toml`, and win.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Files and folders; if there are none, the project in the current folder.
    pub paths: Vec<PathBuf>,
    /// Text to read in place of what these files hold, such as an editor's unsaved buffers.
    pub overlays: BTreeMap<PathBuf, Vec<u8>>,
    /// A `compile_commands.json` or its folder, in place of the nearest.
    pub database: Option<PathBuf>,
    /// The triples to check for, in place of each input's own.
    pub targets: Vec<String>,
    /// Whether to look for configurations that reach all C asm even beside a database or `targets`.
    pub all_configurations: bool,
    /// The assembler that C and assembly files go through, in place of their compiler's.
    pub assembler: Option<Flavor>,
    /// Flags for the C compiler.
    pub flags: Vec<String>,
    /// Patterns of files to leave out, as in `.gitignore`.
    pub exclude: Vec<String>,
    /// Whether to check the asm in system headers.
    pub system_headers: bool,
    /// Whether to check the project's dependencies.
    pub dependencies: bool,
    /// How many files to check at once; by default, one for each core.
    pub jobs: Option<NonZero<usize>>,
    /// The folder in which to keep preprocessed text and its findings for later runs. Without one, none is kept.
    pub cache: Option<PathBuf>,
    /// The configuration to use, in place of the nearest `asmlens.toml`.
    pub config: Option<PathBuf>,
    /// Whether to use no `asmlens.toml`.
    pub no_config: bool,
    /// The levels of rules. A later entry wins.
    pub rules: Vec<(Rule, Level)>,
    /// Which Cargo packages and features are meant.
    pub cargo: CargoOptions,
    /// The least safe grade of fix to make. Without one, fixes are only described.
    pub fixes: Option<Safety>,
    /// Whether to compile the files that have findings, and give each [`in_build`](crate::Problem::in_build).
    pub confirm: bool,
    /// Lets another thread cancel the run, and lists the files that it depends on.
    pub monitor: Option<Monitor>,
}

impl Options {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.monitor.as_ref().is_some_and(Monitor::is_cancelled)
    }

    pub(crate) fn allows_fix(&self, safety: Safety) -> bool {
        Some(safety) <= self.fixes
    }
}
