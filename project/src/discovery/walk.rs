//! The source files under a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::is_foreign_assembly;
use crate::coverage::is_assembly;
use crate::input::{self, Kind, read_file, real_path};
use crate::results::Results;
use crate::survey::Survey;
use crate::{Config, Failure};

/// Folders in which CMake, Meson, vcpkg and npm put other people's code.
pub(super) const DEPENDENCY_FOLDERS: [&str; 4] =
    ["_deps", "subprojects", "vcpkg_installed", "node_modules"];

/// The project's source files under `folder`, in order.
pub(super) fn files(folder: &Path, config: &Config, results: &mut Results) -> Vec<PathBuf> {
    let with_dependencies = config.dependencies;
    let mut own = WalkBuilder::new(folder);
    own.require_git(false).sort_by_file_name(Ord::cmp).filter_entry(move |entry| {
        !is_bookkeeping(entry) && (with_dependencies || !is_dependency(entry.path()))
    });
    let is_wanted = |path: &Path| is_source(path) && !config.excludes(&real_path(path));
    let mut files = Vec::new();
    for entry in own.build() {
        match entry.as_ref().map(path_of) {
            Ok(path) if is_wanted(path) && path.is_file() => files.push(path.to_owned()),
            Ok(path) if is_link_out_of(folder, path) && !config.excludes_link(path) => {
                let cause = "it is a link to a folder elsewhere; name it to have it checked";
                results.left_out.push(Failure::at(path, cause));
            }
            Ok(_) => {}
            Err(error) if error.is_io() => results.failures.push(Failure::new(error)),
            Err(error) => results.warnings.push(error.to_string()),
        }
    }
    files
}

/// The files under `folder` that have asm, and that [`files`] passed over, each with the reason.
pub(super) fn passed_over<'a>(
    folder: &'a Path,
    own: &'a HashSet<&Path>,
    is_unaccounted: impl Fn(&Path) -> bool + 'a,
) -> impl Iterator<Item = Failure> + 'a {
    let mut all = WalkBuilder::new(folder);
    all.standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(|it| !is_bookkeeping(it));
    all.build().flatten().filter_map(move |entry| {
        let path = path_of(&entry);
        let has_asm = |text: Vec<u8>| Survey::of(path, &text).may_have_asm();
        if !is_source(path) || own.contains(path) || !is_unaccounted(path) {
            return None;
        }
        let mut inside = entry.path().ancestors().take(entry.depth());
        let cause = match inside.any(is_dependency) {
            true => "it is in a dependency, which `--dependencies` checks",
            false => "it is hidden, or git ignores it; name it to have it checked",
        };
        (is_assembly(path) || read_file(path).is_ok_and(has_asm)).then(|| Failure::at(path, cause))
    })
}

fn path_of(entry: &DirEntry) -> &Path {
    entry.path().strip_prefix(".").unwrap_or(entry.path())
}

fn is_source(path: &Path) -> bool {
    Kind::from_extension(path).is_some() || is_foreign_assembly(path) || is_fragment(path)
}

/// Whether it may hold C, and makes sense only where it is included, or to another tool.
pub(super) fn is_fragment(path: &Path) -> bool {
    match path.extension().and_then(|end| end.to_str()) {
        Some("inc" | "def" | "cu" | "cuh" | "hip" | "cl" | "y" | "l") => true,
        Some("in") => Kind::from_extension(&path.with_extension("")) == Some(Kind::C),
        _ => input::is_header(path),
    }
}

/// Whether it is a folder of version control, or one that a build tool keeps for itself.
fn is_bookkeeping(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && ([".git", ".hg", ".svn", "CMakeFiles"].iter().any(|name| entry.file_name() == *name)
            || entry.path().join("CACHEDIR.TAG").exists())
}

pub(crate) fn is_dependency(path: &Path) -> bool {
    // `cargo vendor` leaves the checksums.
    DEPENDENCY_FOLDERS.iter().any(|name| path.ends_with(name))
        || !is_source(path) && path.join(".cargo-checksum.json").exists()
}

fn is_link_out_of(folder: &Path, path: &Path) -> bool {
    path.is_symlink() && path.is_dir() && !real_path(path).starts_with(real_path(folder))
}

/// Where a project most likely keeps its headers.
pub(super) fn guessed_flags(folder: &Path) -> Vec<String> {
    let guesses = [("-iquote", "."), ("-iquote", "src"), ("-I", "include")];
    let guesses = guesses.into_iter().map(|(option, name)| (option, folder.join(name)));
    let existing = guesses.filter(|(_, folder)| folder.is_dir());
    existing.map(|(option, folder)| format!("{option}{}", folder.display())).collect()
}
