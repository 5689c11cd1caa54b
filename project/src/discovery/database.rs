//! Reading `compile_commands.json`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use asmlens_driver::{flags, launcher, response};
use serde::Deserialize;

use super::foreign::object_of;
use super::walk::DEPENDENCY_FOLDERS;
use super::{is_foreign_assembly, kind_of_language, stale};
use crate::input::{self, Kind, real_path};
use crate::{At, Result, Stamp};

const FILE_NAME: &str = "compile_commands.json";

/// The databases that have been read, by their file and their project's folder.
#[derive(Default)]
pub(crate) struct Databases(Mutex<HashMap<[PathBuf; 2], Known>>);

/// A database, and the state of its file when it was read.
type Known = (Stamp, Arc<Database>);

impl Databases {
    /// Where one may be, given a project's folder or what was named.
    pub(crate) fn places_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
        Database::usual_names().map(|name| folder.join(name))
    }

    /// The file at `path`, or the one in that folder. It is read again only if it has changed.
    pub(super) fn get(&self, path: &Path, root: &Path) -> Result<Arc<Database>> {
        let path = if path.is_dir() { path.join(FILE_NAME) } else { path.to_owned() };
        let (key, stamp) = ([&*path, root].map(real_path), Stamp::of(&path));
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, database)) = known.get(&key).filter(|it| it.0 == stamp) {
            return Ok(database.clone());
        }
        let database = Arc::new(Database::read(path, root)?);
        stale::check(&database)?;
        known.insert(key, (stamp, database.clone()));
        Ok(database)
    }
}

/// A compilation database, less its entries in other languages.
pub(super) struct Database {
    pub(super) path: PathBuf,
    /// The folder of the project that it describes.
    pub(super) root: PathBuf,
    pub(super) entries: Vec<Arc<Entry>>,
    index: OnceLock<Index>,
}

/// Places in a database's entries, in order.
#[derive(Default)]
struct Index {
    /// By the file's name without its extension.
    by_stem: HashMap<OsString, Vec<usize>>,
    /// By a file, its entries. By a folder, the first entry under it with each extension.
    by_path: HashMap<PathBuf, Vec<usize>>,
}

/// How one file is compiled.
#[derive(Clone)]
pub(crate) struct Entry {
    /// Absolute, and without links.
    pub(super) path: PathBuf,
    pub(super) folder: PathBuf,
    /// If not, `folder` moves with the database.
    pub(super) has_absolute_folder: bool,
    /// The file as the command names it.
    pub(super) file: PathBuf,
    /// The program, and leading arguments such as the `cc` of `zig cc`.
    pub(super) compiler: Vec<String>,
    pub(super) flags: Vec<String>,
    /// For NASM and MASM, what the file is assembled to.
    pub(super) object: Option<PathBuf>,
}

/// An entry as it is written.
#[derive(Deserialize)]
#[serde(expecting = "an object with `directory`, `file`, and `command` or `arguments`")]
struct Written {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// An entry with its command split into words. Failing here gives the error a line.
#[derive(Deserialize)]
#[serde(try_from = "Written")]
struct Command {
    directory: PathBuf,
    file: PathBuf,
    words: Vec<String>,
}

impl TryFrom<Written> for Command {
    type Error = String;

    fn try_from(Written { directory, file, arguments, command }: Written) -> Result<Self, String> {
        let fault = |what| format!("the entry for `{}` {what}", file.display());
        let words = match (arguments, command) {
            (Some(words), _) => words,
            (None, Some(line)) => {
                shlex::split(&line).ok_or_else(|| fault("has an unclosed quote"))?
            }
            (None, None) => return Err(fault("has neither `command` nor `arguments`")),
        };
        if words.is_empty() {
            return Err(fault("has an empty command"));
        }
        Ok(Self { directory, file, words })
    }
}

impl Database {
    /// Where a project keeps it.
    pub(super) fn usual_names() -> impl Iterator<Item = PathBuf> {
        ["", "build"].into_iter().map(|folder| Path::new(folder).join(FILE_NAME))
    }

    fn read(path: PathBuf, root: &Path) -> Result<Self> {
        let bytes = fs::read(&path).at(&path).map_err(|failure| {
            failure.with_help(
                "CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and `bear -- make` too",
            )
        })?;
        let commands: Vec<Command> = input::parse_json(&path, &bytes)?;
        let home = real_path(&path).with_file_name("");
        let entries = commands.into_iter().map(|command| Entry::new(command, &home));
        let entries = entries.collect::<Result<Vec<_>>>()?.into_iter();
        Ok(Self {
            entries: entries.filter(Entry::is_readable).map(Arc::new).collect(),
            path,
            root: real_path(root),
            index: OnceLock::new(),
        })
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (place, entry) in self.entries.iter().enumerate() {
                let stem = entry.path.file_stem().unwrap_or_default();
                index.by_stem.entry(stem.into()).or_default().push(place);
                index.by_path.entry(entry.path.clone()).or_default().push(place);
                let is_alike =
                    |&other: &usize| self.entries[other].path.extension() == entry.path.extension();
                for folder in
                    entry.path.ancestors().skip(1).filter(|_| !entry.is_foreign_assembly())
                {
                    match index.by_path.entry(folder.into()).or_default() {
                        firsts if firsts.iter().any(is_alike) => break,
                        firsts => firsts.push(place),
                    }
                }
            }
            index
        })
    }

    /// The entries for `path`. A file of the project that has none borrows one.
    pub(super) fn entries_for(&self, path: &Path) -> Vec<Arc<Entry>> {
        let places = self.index().by_path.get(path).into_iter().flatten();
        let own: Vec<_> = places.map(|&place| self.entries[place].clone()).collect();
        if own.is_empty() && input::is_header(path) && path.starts_with(&self.root) {
            return Vec::from_iter(self.borrow_for(path));
        }
        own
    }

    /// An entry for `path`, with the command of the nearest file in its language.
    pub(super) fn borrow_for(&self, path: &Path) -> Option<Arc<Entry>> {
        let (is_header, kind) = (input::is_header(path), Kind::from_extension(path));
        let is_fit = |entry: &&Arc<Entry>| {
            let own = Kind::from_extension(&entry.path);
            !entry.is_foreign_assembly() && (own == Some(Kind::C) || own == kind)
        };
        let Index { by_stem, by_path } = self.index();
        let lists = path.ancestors().filter_map(|it| by_path.get(it));
        let mut places: Vec<_> =
            lists.chain(path.file_stem().and_then(|it| by_stem.get(it))).flatten().collect();
        places.sort_unstable();
        let nearest =
            places.into_iter().map(|&place| &self.entries[place]).filter(is_fit).rev().max_by_key(
                |entry| {
                    let shared = entry.path.iter().zip(path).take_while(|(a, b)| a == b).count();
                    match is_header {
                        true => (entry.path.file_stem() == path.file_stem(), shared),
                        false => (entry.path.extension() == path.extension(), shared),
                    }
                },
            )?;
        let mut entry = Entry { path: path.into(), file: path.into(), ..Entry::clone(nearest) };
        if !is_header && nearest.path.extension() != path.extension() {
            let is_about_language =
                |it: &&[String]| it[0].starts_with("-std=") || it[0].starts_with("-x");
            let others = flags::options(&nearest.flags).filter(|it| !is_about_language(it));
            entry.flags = others.flatten().cloned().collect();
        }
        Some(Arc::new(entry))
    }

    /// The innermost folder that holds the database and all its files.
    pub(super) fn common_folder(&self) -> PathBuf {
        let own = real_path(&self.path);
        let holds_all = |top: &&Path| self.entries.iter().all(|it| it.path.starts_with(top));
        own.ancestors().skip(1).find(holds_all).unwrap_or(&self.root).to_owned()
    }
}

impl Entry {
    fn new(Command { directory, file, words }: Command, home: &Path) -> Result<Self> {
        let (has_absolute_folder, folder) = (directory.is_absolute(), home.join(directory));
        let words = response::expand(words, &folder)?;
        // Some generators record a whole shell line.
        let mut commands =
            words.split(|word| matches!(word.as_str(), "&&" | "||" | ";" | "|" | ">" | "2>"));
        let names_file = |word: &str| Path::new(word).file_name() == file.file_name();
        let first = commands.clone().next().unwrap_or_default();
        let command =
            commands.find(|command| command.iter().any(|word| names_file(word))).unwrap_or(first);
        let (compiler, rest) = launcher::split(command);
        let path = real_path(&folder.join(&file));
        let is_it = |word: &str| names_file(word) && real_path(&folder.join(word)) == path;
        let (options, inputs) = flags::split_inputs(rest, is_it);
        // `__FILE__` and the search for headers follow the command's own spelling.
        let file = inputs.into_iter().find(|word| is_it(word)).map_or(file.clone(), PathBuf::from);
        let spell = |option: &[String]| {
            precompiled_headers(option, &folder).unwrap_or_else(|| option.into())
        };
        let flags = flags::options(&options).flat_map(spell).collect();
        let compiler = compiler.to_vec();
        let mut entry =
            Self { path, file, compiler, flags, folder, has_absolute_folder, object: None };
        entry.object =
            entry.is_foreign_assembly().then(|| object_of(rest, &entry.file, &entry.folder));
        Ok(entry)
    }

    fn is_readable(&self) -> bool {
        match flags::language(&self.flags) {
            _ if is_cmake_header_list(&self.path) => false,
            Some(language) => kind_of_language(language).is_some(),
            None => Kind::from_extension(&self.path).is_some() || is_foreign_assembly(&self.path),
        }
    }

    fn is_foreign_assembly(&self) -> bool {
        is_foreign_assembly(&self.path) && flags::language(&self.flags).is_none()
    }

    /// Whether the build fetched this file for the project in `root`.
    pub(super) fn is_dependency(&self, root: &Path) -> bool {
        let inside = self.path.strip_prefix(root).unwrap_or(&self.path);
        inside.iter().any(|part| DEPENDENCY_FOLDERS.iter().any(|name| part == *name))
    }
}

fn is_cmake_header_list(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"cmake_pch"))
}

/// CMake lists the headers to precompile in a file that makes system headers of them all. If
/// `option` includes that file, these options include them directly.
fn precompiled_headers(option: &[String], folder: &Path) -> Option<Vec<String>> {
    let list = folder.join(option.last()?);
    if !option.iter().any(|word| word == "-include") || !is_cmake_header_list(&list) {
        return None;
    }
    let text = fs::read_to_string(list).ok()?;
    let names = text.lines().filter_map(|line| line.strip_prefix("#include "));
    Some(
        names
            .flat_map(|name| ["-include".into(), name.trim_matches(['"', '<', '>']).into()])
            .collect(),
    )
}
