//! The tasks for the files of a folder that no build description lists.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_lint::Severity;

use super::database::Database;
use super::includes::Includes;
use super::port::{self, Port};
use super::{Planner, Recipe, Standing, Task, is_foreign_assembly, walk};
use crate::cargo;
use crate::coverage::is_assembly;
use crate::input::{self, Kind};
use crate::sources::Source;

const FOREIGN_SYNTAX: &str =
    "NASM and MASM are checked through their objects, and no build names its one";

/// A folder whose asm must all be accounted for.
pub(super) struct Tree {
    root: PathBuf,
    build: BuildSystem,
    /// Where its headers most likely are.
    flags: Vec<String>,
    files: Vec<File>,
}

/// What describes how a folder is built.
#[derive(Clone)]
pub(super) enum BuildSystem {
    None,
    Database(Arc<Database>),
    Cargo,
    /// One member of a workspace, without the members inside its folder.
    CargoPackage,
}

struct File {
    /// As the walk spelled it.
    path: PathBuf,
    source: Arc<Source>,
    /// Whether it is meant to be included: a header, or a file that another names.
    is_fragment: bool,
}

impl Planner<'_> {
    /// Walks `root`. If nothing describes its build, all its files are taken to be built.
    pub(super) fn tree(&mut self, root: &Path, build: BuildSystem) {
        let session = self.session;
        let root = if root == "" { Path::new(".") } else { root };
        let mut paths = walk::files(root, session.config, &mut self.results);
        if let BuildSystem::CargoPackage = build {
            let own = cargo::folder_around(root);
            paths.retain(|path| path.parent().and_then(cargo::folder_around) == own);
        }
        let sources: Vec<_> = paths.iter().map(|path| session.sources.get(path)).collect();
        session.workers.run("reading", &sources, |source| _ = source.survey());
        let Includes { fragments, folders } = Includes::among(&sources);
        let file = |(path, source): (PathBuf, &Arc<Source>)| File {
            is_fragment: walk::is_fragment(&path) || fragments.contains(&*source.path),
            source: source.clone(),
            path,
        };
        let files = paths.into_iter().zip(&sources).map(file).collect();
        let mut flags = walk::guessed_flags(root);
        flags.extend(folders.iter().map(|folder| format!("-idirafter{}", folder.display())));
        let tree = Tree { root: root.into(), build, flags, files };
        session.coverage.account_for(sources.iter().cloned());
        if let BuildSystem::None = tree.build {
            for file in tree.files.iter().filter(|file| !file.is_fragment) {
                self.add_from(&tree, file, &[]);
            }
        }
        self.trees.push(tree);
    }

    /// A later round: the files with asm that no check has read so far, either the fragments or
    /// the others. `built` are the targets that the first round was checked for.
    pub(crate) fn remaining(&mut self, are_fragments: bool, built: &[String]) -> Vec<Task> {
        let trees = std::mem::take(&mut self.trees);
        let macros = self.macros_worth_following(&trees);
        for tree in &trees {
            let is_left = |File { path, source, is_fragment }: &&File| {
                *is_fragment == are_fragments
                    && (Kind::from_extension(path).is_some() || is_foreign_assembly(path))
                    && !input::is_preprocessed(path)
                    && !self.planned.contains_key(&source.path)
                    && !self.session.coverage.has_read(source)
                    && (is_assembly(path)
                        || source.survey().may_have_asm()
                        || mentions_any(source, &macros))
            };
            for file in tree.files.iter().filter(is_left).collect::<Vec<_>>() {
                self.add_from(tree, file, built);
            }
        }
        self.trees = trees;
        self.end_round()
    }

    /// Lists the files with asm that the walks passed over, and that no check has read.
    pub(crate) fn list_passed_over(&mut self) {
        let session = self.session;
        let is_unaccounted = |path: &Path| {
            let file = session.sources.get(path);
            !self.planned.contains_key(&file.path)
                && !session.coverage.has_read(&file)
                && !session.config.excludes(&file.path)
        };
        for tree in self.trees.iter().filter(|it| !matches!(it.build, BuildSystem::CargoPackage)) {
            let own = tree.files.iter().map(|file| &*file.path).collect();
            self.results.left_out.extend(walk::passed_over(&tree.root, &own, is_unaccounted));
        }
    }

    /// The macros of the build's headers of which another use would be asm that has not been seen.
    fn macros_worth_following<'t>(&self, trees: &'t [Tree]) -> HashSet<&'t [u8]> {
        let coverage = &self.session.coverage;
        let (mut worth, mut seen) = (HashSet::new(), HashSet::new());
        let files = trees.iter().flat_map(|tree| tree.files.iter().map(move |file| (tree, file)));
        for (tree, File { path, source: file, .. }) in files.filter(|(_, file)| file.is_fragment) {
            for occurrence in &file.survey().occurrences {
                let Some(definition) = &occurrence.definition else { continue };
                if coverage.has_reached(file, occurrence) && !definition.takes_template {
                    seen.insert(definition.name.as_bytes());
                } else if coverage.has_read(file) || !port::names_cpu(&tree.root, path) {
                    worth.insert(definition.name.as_bytes());
                }
            }
        }
        &worth - &seen
    }

    fn add_from(&mut self, tree: &Tree, file: &File, built: &[String]) {
        let File { path, source, is_fragment } = file;
        let standing = match tree.build {
            BuildSystem::Database(_) => Standing::Outside,
            _ if *is_fragment => Standing::Fragment,
            BuildSystem::None => Standing::Built,
            BuildSystem::Cargo | BuildSystem::CargoPackage => Standing::Presumed,
        };
        if is_foreign_assembly(path) {
            return self.omit(path, FOREIGN_SYNTAX, Severity::Note);
        }
        if Kind::from_extension(path) == Some(Kind::Rust) {
            let standing = if standing == Standing::Built { standing } else { Standing::Presumed };
            return self.add(Task::new(path, Recipe::File, standing));
        }
        let mut task = Task::new(path, Recipe::File, standing);
        let mut targets = self.session.config.targets(&source.path);
        match &tree.build {
            BuildSystem::Database(database)
                if let Some(entry) = database.borrow_for(&source.path) =>
            {
                (task.recipe, targets) = (Recipe::Compile(entry), built);
            }
            _ => task.flags.clone_from(&tree.flags),
        }
        let mut port = port::of(&tree.root, path, targets);
        if matches!(port, Port::Other(_)) && self.session.options.all_configurations {
            (task.recipe, task.flags) = (Recipe::File, tree.flags.clone());
            port = port::of(&tree.root, path, self.session.config.targets(&source.path));
        }
        task.may_not_fit = match port {
            _ if is_assembly(path) && *is_fragment => true,
            _ if standing == Standing::Outside => true,
            Port::Any => is_assembly(path) && standing != Standing::Built,
            _ => false,
        };
        match port {
            Port::Other(cpu) => {
                self.omit(path, &format!("its path names another CPU, `{cpu}`"), Severity::Note);
            }
            Port::Guessed(target) => {
                self.add_for(&[target], Task { standing: Standing::Outside, ..task });
            }
            Port::Asked(targets) if matches!(task.recipe, Recipe::File) => {
                self.add_for(&targets, task);
            }
            Port::Any | Port::Asked(_) => self.add(task),
        }
    }
}

fn mentions_any(file: &Source, names: &HashSet<&[u8]>) -> bool {
    let mentions = |text: Vec<u8>| {
        let mut words = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        words.any(|word| !word.is_empty() && names.contains(word))
    };
    !names.is_empty()
        && Kind::from_extension(&file.path) == Some(Kind::C)
        && file.peek().is_ok_and(mentions)
}
