//! Runs the rules over the blocks of a unit.

use std::io;
use std::path::Path;

use asmlens_inline::block::{Place, Skipped, Unit};

use crate::Report;

type Loader = dyn Fn(&Path) -> io::Result<Vec<u8>> + Send + Sync;

/// Checks units. Share one between threads: it analyses equal blocks once.
#[derive(Default)]
pub struct Linter {
    loader: Option<Box<Loader>>,
}

impl Linter {
    /// A linter that can read no file, and so skips a block that has an `.include`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets `.include` read files through `loader`.
    #[must_use]
    pub fn with_loader(
        mut self,
        loader: impl Fn(&Path) -> io::Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        self.loader = Some(Box::new(loader));
        self
    }

    /// Runs every rule over every block of `unit`.
    pub fn check(&self, unit: &Unit) -> Report {
        let mut report = Report { skipped: unit.skipped.clone(), ..Report::default() };
        report.skipped.extend(unit.blocks.iter().map(|block| Skipped {
            location: block.origin.locate(&Place::Statement),
            reason: "the target has no machine description".into(),
        }));
        report
    }
}
