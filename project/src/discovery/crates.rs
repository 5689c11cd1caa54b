//! Rust is checked a crate at a time: a file means little without the macros, types and `cfg`s
//! that reach it from the others.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::tree::BuildSystem;
use super::{Planner, Recipe, Standing, Task};
use crate::cargo::{self, Package};
use crate::input::{Kind, real_path};
use crate::{Result, Session};

/// The crates of one package.
pub(crate) struct Crates {
    pub(crate) package: Package,
    /// Files that are crates of their own, unless they turn out to be part of another.
    pub(crate) strays: Vec<PathBuf>,
    /// The files to report on, if not all.
    pub(crate) only: Option<Vec<PathBuf>>,
}

impl Planner<'_> {
    /// Adds the packages of the manifest in `folder`, and the rest of their folders.
    pub(super) fn workspace(&mut self, folder: &Path, build: BuildSystem) -> Result<()> {
        let Session { options, config, .. } = self.session;
        for package in options.cargo.packages(folder, config.dependencies)? {
            match package {
                Ok(package) => {
                    let manifest = package.manifest.clone();
                    if options.cargo.is_chosen(&package) {
                        self.tree(manifest.parent().unwrap_or(folder), BuildSystem::CargoPackage);
                    }
                    let crates = Crates { package, strays: Vec::new(), only: None };
                    self.add(Task::new(
                        &manifest,
                        Recipe::Crates(Arc::new(crates)),
                        Standing::Built,
                    ));
                }
                Err(failure) => self.results.failures.push(failure),
            }
        }
        if let Some(top) = options.cargo.whole_folder(folder) {
            self.tree(&top, build);
        }
        Ok(())
    }

    /// Replaces the tasks for single Rust files by one for each package that they are in.
    pub(super) fn gather_rust_files(&mut self) {
        let is_rust_file = |task: &mut Task| {
            matches!(task.recipe, Recipe::File)
                && Kind::from_extension(&task.path) == Some(Kind::Rust)
        };
        let mut groups = BTreeMap::<_, Vec<Task>>::new();
        for task in self.tasks.extract_if(.., is_rust_file) {
            let folder = cargo::folder_around(real_path(&task.path).parent().unwrap_or(&task.path));
            groups.entry((folder, task.target.clone())).or_default().push(task);
        }
        let named: HashSet<_> = self.session.options.paths.iter().collect();
        for ((folder, _), mut tasks) in groups {
            let manifest = folder.as_ref().map(|folder| real_path(&folder.join("Cargo.toml")));
            let is_built = tasks.iter().any(|task| task.standing == Standing::Built);
            // These are the files that none of a checked package's crates has reached.
            if !is_built && manifest.is_some_and(|it| self.planned.contains_key(&it)) {
                continue;
            }
            let arguments = &self.session.options.cargo;
            let package = match folder.map(|folder| arguments.package(&folder)) {
                Some(Ok(package)) => package,
                Some(Err(failure)) => {
                    self.results.failures.extend(is_built.then_some(failure));
                    arguments.no_package()
                }
                None => arguments.no_package(),
            };
            let files: Vec<_> = tasks.iter().map(|task| task.path.clone()).collect();
            // What Cargo does not build is often a template, or a test of an error message.
            let is_wanted = |path: &&PathBuf| package.roots.is_empty() || named.contains(path);
            let mut strays: Vec<_> = files.iter().filter(is_wanted).cloned().collect();
            strays.sort_by_key(|path| {
                let is_root =
                    ["lib.rs", "main.rs", "mod.rs"].iter().any(|name| path.ends_with(name));
                (path.iter().count(), !is_root)
            });
            let recipe = Recipe::Crates(Arc::new(Crates { package, strays, only: Some(files) }));
            self.tasks.push(Task { recipe, ..tasks.swap_remove(0) });
        }
    }
}
