//! Checks the asm of a whole project, as `asmlens lint` does.
//!
//! ```
//! use asmlens_project::{Options, Project};
//!
//! let mut options = Options::default();
//! let path = std::env::temp_dir().join("unsaved.rs");
//! options.paths.push(path.clone());
//! options.targets.push("x86_64-linux-gnu".into());
//! options.no_config = true;
//! let text = r#"fn f() { unsafe { core::arch::asm!("xor ecx, ecx") } }"#;
//! options.overlays.insert(path, text.into());
//!
//! let results = Project::open(options)?.check(None)?;
//! assert_eq!(results.problems[0].message, "`rcx` is overwritten but not declared");
//! # Ok::<(), asmlens_project::Failure>(())
//! ```
//!
//! | Step | Modules |
//! | --- | --- |
//! | Read `asmlens.toml` | `config`, `trust` |
//! | List the files to check, and how each is compiled | `discovery`, `cargo` |
//! | Check them side by side, each by its language's module | `session`, `jobs`, `check`, `preprocess`, `cache`, `declarations` |
//! | Find the asm that no check has reached, and try to reach it | `survey`, `coverage`, `configurations` |
//! | Drop what is allowed, repeated or known already | `intake`, `allow`, `results`, `baseline` |
//! | Compile, to see which faults do harm, if asked to | `confirm` |
//! | Mend, if asked to | `fix`, `replace` |
//! | Do it again after each edit, for an editor | `workspace`, `monitor`, `assembly_file` |

mod allow;
mod assembly_file;
mod baseline;
mod cache;
mod cargo;
mod check;
mod config;
mod configurations;
mod confirm;
mod coverage;
mod declarations;
mod describe;
mod discovery;
mod failure;
mod fix;
pub mod input;
mod intake;
mod jobs;
mod monitor;
mod options;
mod preprocess;
mod problem;
mod replace;
mod results;
mod scan;
mod session;
mod sources;
mod survey;
mod trust;
mod workspace;

use std::path::Path;
use std::sync::Arc;

pub use self::assembly_file::{AssemblyFile, limits_for_matching};
pub use self::baseline::Baseline;
pub use self::cargo::CargoOptions;
use self::config::Config;
pub use self::config::{Level, rule_named};
pub use self::configurations::Configuration;
pub use self::describe::DescribedBlock;
pub use self::failure::{At, Failure, Result};
pub use self::fix::Patch;
use self::jobs::Workers;
pub use self::monitor::{Dependencies, Monitor, Stamp};
pub use self::options::Options;
pub use self::preprocess::{Preprocessed, Preprocessor};
pub use self::problem::{Fix, Label, Problem, SourceRange};
pub use self::replace::replace_files;
pub use self::results::{Results, Unchecked, counted};
use self::session::Session;
pub use self::sources::{FileId, Source};
use self::workspace::Toolbox;
pub use self::workspace::Workspace;

/// Files to check, with their configuration.
pub struct Project {
    options: Options,
    config: Config,
    workers: Workers,
    toolbox: Arc<Toolbox>,
}

impl Project {
    /// Reads the configuration. Each check reads the source files anew.
    pub fn open(options: Options) -> Result<Self> {
        Self::with_toolbox(options, Arc::default())
    }

    fn with_toolbox(options: Options, toolbox: Arc<Toolbox>) -> Result<Self> {
        let (config, workers) = (Config::for_run(&options)?, Workers::new(options.jobs));
        Ok(Self { options, config, workers, toolbox })
    }

    /// Has `report` called after each step, with the activity, the steps done and their total.
    pub fn on_progress(&mut self, report: impl Fn(&str, usize, usize) + Send + Sync + 'static) {
        self.workers.progress = Box::new(report);
    }

    /// The baseline that `asmlens.toml` names.
    pub fn configured_baseline(&self) -> Option<&Path> {
        self.config.baseline.as_deref()
    }

    /// Checks the files, and hides what `baseline` records. An input that cannot be checked is one
    /// of the results' failures, and does not stop the others.
    pub fn check(&self, baseline: Option<&Baseline>) -> Result<Results> {
        let session = Session::new(self);
        let mut results = session.run()?;
        baseline.inspect(|baseline| baseline.apply(&mut results));
        if self.options.confirm {
            confirm::confirm(&session, &mut results);
        }
        Ok(results)
    }
}
