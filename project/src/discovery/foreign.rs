//! A build's NASM, YASM and MASM files, which are checked through the objects that it has made.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_lint::Severity;

use super::database::Entry;
use super::{Planner, Recipe, Standing, Task};

/// The object that an assembler's `arguments` name, or else the one that it has made of `file`.
pub(super) fn object_of(arguments: &[String], file: &Path, folder: &Path) -> PathBuf {
    let named = arguments.iter().enumerate().rev().find_map(|(index, argument)| {
        let mut options = ["--objfile=", "/Fo", "-Fo", "-o"].into_iter();
        match options.find_map(|option| argument.strip_prefix(option))? {
            "" => arguments.get(index + 1).map(String::as_str),
            attached => Some(attached),
        }
    });
    // NASM puts it beside the source, and the others where they run.
    let places = [file, file.file_name().map_or(file, Path::new)];
    let mut usual =
        places.iter().flat_map(|it| ["o", "obj"].map(|end| folder.join(it).with_extension(end)));
    match named {
        Some(named) => folder.join(named),
        None => usual.find(|it| it.is_file()).unwrap_or(folder.join(file).with_extension("o")),
    }
}

impl Planner<'_> {
    /// Plans the check of `object`, which `entry` makes, unless it is not that of today's source.
    pub(super) fn foreign_entry(&mut self, entry: &Arc<Entry>, object: &Path) {
        let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        let fault = match modified(object) {
            None => "has not been built",
            built if built < modified(&entry.path) => "is older than it",
            Some(_) => {
                let is_new =
                    self.planned.entry(object.into()).or_default().insert(Default::default());
                self.planned.entry(entry.path.clone()).or_default();
                let mut task = Task::new(object, Recipe::Compile(entry.clone()), Standing::Built);
                task.target = self.session.options.targets.first().cloned();
                task.flags = self.session.config.flags(&entry.path).cloned().collect();
                return self.tasks.extend(is_new.then_some(task));
            }
        };
        let name = &self.session.sources.get(object).name;
        let cause =
            format!("NASM and MASM are checked through their objects, and `{name}` {fault}");
        self.omit(&entry.path, &cause, Severity::Warning);
    }
}
