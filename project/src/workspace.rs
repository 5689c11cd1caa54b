//! Checking one file at a time, again and again, as an editor needs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::configurations::PredefinedMacros;
use crate::discovery::Databases;
use crate::input::real_path;
use crate::{Monitor, Options, Preprocessor, Project, Result, config};

/// What is slow to find out, and does not depend on the text of any source file.
#[derive(Default)]
pub(crate) struct Toolbox {
    pub(crate) preprocessor: Preprocessor,
    pub(crate) predefined: PredefinedMacros,
    pub(crate) databases: Arc<Databases>,
}

/// Opens projects of one file each, which share the compilers and databases that they find.
pub struct Workspace {
    options: Options,
    toolbox: Arc<Toolbox>,
}

impl Workspace {
    /// Each project will have these options, apart from their paths, overlays and monitor.
    pub fn new(options: Options) -> Self {
        Self { options, toolbox: Arc::default() }
    }

    /// A workspace that looks for its compilers again, since one may have been installed.
    #[must_use]
    pub fn with_compilers_forgotten(&self) -> Self {
        let toolbox = Toolbox { databases: self.toolbox.databases.clone(), ..Toolbox::default() };
        Self { options: self.options.clone(), toolbox: Arc::new(toolbox) }
    }

    /// The project of the file at `path`, with the configuration as it is now. `monitor` learns of
    /// each place where a configuration, a database or a manifest might appear.
    pub fn project(
        &self,
        path: &Path,
        overlays: BTreeMap<PathBuf, Vec<u8>>,
        monitor: &Monitor,
    ) -> Result<Project> {
        let (real, here) = (real_path(path), real_path(Path::new(".")));
        for folder in real.ancestors().skip(1).chain(here.ancestors()) {
            let files = [config::FILE_NAME, "Cargo.toml"].map(|name| folder.join(name));
            Databases::places_in(folder).chain(files).for_each(|it| monitor.depend_on(&it));
        }
        self.options.config.iter().for_each(|path| monitor.depend_on(path));
        let (paths, options) = (vec![path.into()], self.options.clone());
        let options = Options { paths, overlays, monitor: Some(monitor.clone()), ..options };
        let project = Project::with_toolbox(options, self.toolbox.clone())?;
        if let Some(named) = &project.config.database {
            Databases::places_in(named)
                .chain([named.clone()])
                .for_each(|it| monitor.depend_on(&it));
        }
        project.config.baseline.iter().for_each(|path| monitor.depend_on(path));
        Ok(project)
    }
}
