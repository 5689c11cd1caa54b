//! The files of the editor's folders, as far as their text tells: what each includes, and whether it
//! has a word.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use asmlens_project::input::{Kind, included_names, read_file, real_path};
use asmlens_project::{Failure, Result};
use ignore::WalkBuilder;

use super::find_word;
use crate::requests::Context;

/// The most files and folders that are listed. Linux has a fifth of this.
const MAX_ENTRIES: usize = 500_000;

/// The extensions of other files that name symbols: linker scripts, export lists, Go and templates.
const OTHER_SOURCES: [&str; 12] =
    ["ld", "lds", "x", "map", "def", "sym", "ver", "exp", "go", "zig", "in", "pl"];

/// Which files to read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Assembly,
    /// Also those in other languages, which cannot be edited but may stand in the way.
    AllSources,
}

pub(super) struct Neighbour {
    pub(super) has_word: bool,
    pub(super) is_assembly: bool,
    /// The last part of each path that it includes.
    includes: Vec<OsString>,
}

/// By real path. Files that neither have the word nor include anything are left out.
#[derive(Default)]
pub(super) struct Neighbours(pub(super) BTreeMap<PathBuf, Neighbour>);

impl Neighbours {
    /// `words` are in lower case if `ignores_case`.
    pub(super) fn read(
        context: &Context<'_>,
        scope: Scope,
        words: &[&str],
        ignores_case: bool,
    ) -> Result<Self> {
        let (documents, mut found) = (&context.snapshot.documents, Self::default());
        for path in list(context)?.into_iter().chain(documents.keys().cloned()) {
            let (open, end) = (documents.get(&path), path.extension().and_then(OsStr::to_str));
            let kind = open.and_then(|it| it.kind).or(Kind::from_extension(&path));
            let is_assembly = matches!(kind, Some(Kind::Assembly | Kind::AssemblyWithCpp))
                || matches!(end, Some("inc" | "mac"));
            let is_other = kind.is_some() || end.is_some_and(|it| OTHER_SOURCES.contains(&it));
            if context.monitor.is_cancelled() {
                return Err(Failure::new("cancelled"));
            } else if !(is_assembly || is_other && scope == Scope::AllSources) {
                continue;
            }
            let mut text = match open
                .map_or_else(|| read_file(&path), |it| Ok(it.text.bytes().into()))
            {
                Ok(text) => text,
                Err(error) if scope == Scope::AllSources => return Err(Failure::at(path, error)),
                Err(_) => continue,
            };
            let names = included_names(&text);
            let names = names.iter().filter_map(|it| Some(Path::new(it).file_name()?.to_owned()));
            let includes = Vec::from_iter(names);
            if ignores_case {
                text.make_ascii_lowercase();
            }
            let has_word = words.iter().any(|word| find_word(&text, word.as_bytes()).is_some());
            if has_word || !includes.is_empty() {
                found.0.insert(path, Neighbour { has_word, is_assembly, includes });
            }
        }
        Ok(found)
    }

    /// The files that may include one of `files`, directly or not.
    pub(super) fn includers<'a>(&'a self, files: Vec<&'a Path>) -> BTreeSet<&'a Path> {
        let mut by_included = HashMap::<&OsStr, Vec<&Path>>::new();
        for (path, file) in &self.0 {
            file.includes.iter().for_each(|it| by_included.entry(it).or_default().push(path));
        }
        closure(files, |path| {
            path.file_name().and_then(|it| by_included.remove(it)).unwrap_or_default()
        })
    }

    /// The files that one of `files` may include, directly or not.
    pub(super) fn included<'a>(&'a self, files: Vec<&'a Path>) -> BTreeSet<&'a Path> {
        let mut by_name = HashMap::<_, Vec<&Path>>::new();
        self.0.keys().for_each(|path| by_name.entry(path.file_name()).or_default().push(path));
        closure(files, |path| {
            let names = self.0.get(path).into_iter().flat_map(|it| &it.includes);
            names.filter_map(|name| by_name.remove(&Some(name))).flatten().collect()
        })
    }
}

fn closure<'a>(
    mut pending: Vec<&'a Path>,
    mut next: impl FnMut(&Path) -> Vec<&'a Path>,
) -> BTreeSet<&'a Path> {
    let mut found = BTreeSet::new();
    while let Some(path) = pending.pop() {
        pending.extend(next(path).into_iter().filter(|it| found.insert(*it)));
    }
    found
}

/// What git would track in the editor's folders. A file outside them has only its own folder.
fn list(context: &Context<'_>) -> Result<Vec<PathBuf>> {
    let own = &context.document.real;
    let roots = BTreeSet::from_iter(context.snapshot.client.folders.iter().map(|it| real_path(it)));
    let roots = match roots.iter().any(|root| own.starts_with(root)) {
        true => roots.into_iter().map(|root| (root, None)).collect(),
        false => vec![(own.with_file_name(""), Some(1))],
    };
    let walk = |(root, depth)| WalkBuilder::new(root).max_depth(depth).require_git(false).build();
    let entries = roots.into_iter().flat_map(walk).flatten();
    let mut files = Vec::new();
    for (count, entry) in entries.take_while(|_| !context.monitor.is_cancelled()).enumerate() {
        if count == MAX_ENTRIES {
            let cause = format!("the editor's folders have more than the limit of {count} files");
            return Err(Failure::new(cause));
        }
        files.extend(entry.file_type().filter(|it| it.is_file()).map(|_| entry.into_path()));
    }
    Ok(files)
}
