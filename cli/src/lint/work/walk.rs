//! The source files of a folder that has no build description.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::input::Kind;
use crate::lint::Config;
use crate::lint::results::Outcome;
use crate::lint::sources::real_path;
use crate::status::Failure;

/// Folders in which CMake, Meson and npm put other people's code.
pub(super) const DEPENDENCY_FOLDERS: [&str; 3] = ["_deps", "subprojects", "node_modules"];

/// The files under `folder` that git would not ignore, in order.
pub(super) fn files(folder: &Path, config: &Config, outcome: &mut Outcome) -> Vec<PathBuf> {
    let with_dependencies = config.dependencies;
    let mut walk = WalkBuilder::new(folder);
    walk.require_git(false).sort_by_file_name(Ord::cmp).filter_entry(move |entry| {
        let is_dependency = DEPENDENCY_FOLDERS.iter().any(|name| entry.file_name() == *name);
        entry.file_name() != "CMakeFiles" && (with_dependencies || !is_dependency)
    });
    let mut files = Vec::new();
    for entry in walk.build() {
        match entry {
            Ok(entry) if entry.path().is_file() => {
                let path = entry.path().strip_prefix(".").unwrap_or(entry.path());
                files.extend(is_wanted(path, config).then(|| path.into()));
            }
            Ok(_) => {}
            Err(error) if error.is_io() => outcome.failures.push(Failure::new(error)),
            Err(error) => outcome.warnings.push(error.to_string()),
        }
    }
    files
}

fn is_wanted(path: &Path, config: &Config) -> bool {
    let may_have_asm = |text: Vec<u8>| memchr::memmem::find(&text, b"asm").is_some();
    // `.asm` is most likely NASM or MASM.
    Kind::from_extension(path).is_some()
        && path.extension().is_some_and(|extension| extension != "asm")
        && !config.excludes(&real_path(path))
        && (!super::is_header(path) || std::fs::read(path).map_or(true, may_have_asm))
}

/// Where a project most likely keeps its headers.
pub(super) fn guessed_flags(folder: &Path) -> Vec<String> {
    let guesses = [("-iquote", "."), ("-iquote", "src"), ("-I", "include")];
    let guesses = guesses.into_iter().map(|(option, name)| (option, folder.join(name)));
    let existing = guesses.filter(|(_, folder)| folder.is_dir());
    existing.map(|(option, folder)| format!("{option}{}", folder.display())).collect()
}
