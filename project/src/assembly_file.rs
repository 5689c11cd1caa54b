//! An assembly file, with an assembler that is set up as its build's is.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_driver::flags;
use asmlens_inline::block::Settings;
use asmlens_targets::asmparser::{File, Limits, Loader, SearchPath};
use asmlens_targets::mc::{Contents, without_byte_order_mark};
use asmlens_targets::{Assembler, Triple};

use crate::check::c;
use crate::coverage::{Coverage, is_assembly};
use crate::discovery::{Planner, Recipe, Standing, Task};
use crate::fix::Build;
use crate::input::{Input, Kind};
use crate::preprocess::Language;
use crate::scan::line_end;
use crate::sources::Sources;
use crate::{At, Project, Result, Results, Session};

/// The most headers that one file is read with, as typed.
const MAX_HEADERS: usize = 1_000;

/// An assembly file as its assembler gets it.
pub struct AssemblyFile {
    /// What the assembler is to call it.
    pub path: PathBuf,
    /// Its text.
    pub text: Contents,
    /// Whether its build runs the preprocessor on it.
    pub needs_preprocessor: bool,
    /// If the text has been through the preprocessor, where that ran. The paths in its line markers
    /// start from there.
    pub preprocessed_in: Option<PathBuf>,
    /// Its target, and what its build's flags say.
    pub settings: Settings,
    includes: Includes,
}

impl Project {
    /// The file at `path`, which is the project's only one, read as assembly in its first build.
    pub fn assembly(&self, path: &Path) -> Result<AssemblyFile> {
        let session = Session::new(self);
        let (task, kind, input) = session.first_build(path)?;
        AssemblyFile::read(&session, &task, kind, input, &mut Results::default())
    }

    /// The same without the preprocessor, so that offsets are those of the files. Each `#include`
    /// of more assembly is spelled `.include` instead.
    pub fn assembly_as_typed(&self, path: &Path) -> Result<AssemblyFile> {
        let session = Session::new(self);
        let (mut task, kind, input) = session.first_build(path)?;
        if kind == Kind::AssemblyWithCpp && task.target.is_none() {
            task.target = task.preprocessing(&session, &input).target(session.preprocessor);
        }
        let mut file =
            AssemblyFile::read(&session, &task, Kind::Assembly, input, &mut Results::default())?;
        file.needs_preprocessor = kind == Kind::AssemblyWithCpp;
        if file.needs_preprocessor {
            let folders = flags::header_folders(&task.flags).map(|it| task.folder().join(it));
            file.includes.folders.extend(folders);
            file.text = file.includes.follow(path, file.text.to_vec()).into();
        }
        Ok(file)
    }
}

impl Session<'_> {
    fn first_build(&self, path: &Path) -> Result<(Task, Kind, Input)> {
        let planned = Planner::new(self).built()?.into_iter().find(|task| task.path == path);
        let task = planned.unwrap_or_else(|| Task::new(path, Recipe::File, Standing::Built));
        let (_, input) = self.read(&task)?;
        let kind = task.kind(input.kind()?);
        Ok((task, kind, input))
    }
}

impl AssemblyFile {
    pub(crate) fn read(
        session: &Session<'_>,
        task: &Task,
        kind: Kind,
        input: Input,
        results: &mut Results,
    ) -> Result<Self> {
        let needs_cpp = kind == Kind::AssemblyWithCpp;
        let (text, target) = if needs_cpp {
            let mut job = task.preprocessing(session, &input);
            job.language = Language::Assembly;
            let has_compiler = !job.compiler.is_empty();
            let mut output = job.run(session.preprocessor)?;
            results.notes.append(&mut output.notes);
            let found = (std::mem::take(&mut output.text).into(), Some(output.target.clone()));
            let build = Build::new(session, &input.name, has_compiler, output, [&*input.path]);
            results.builds.push(build);
            found
        } else {
            input.refuse_lone_carriage_returns()?;
            (input.bytes, task.target.clone().or(flags::target(&task.flags)))
        };
        let target = target.map_or_else(Triple::host, |target| target.parse());
        let settings = task.settings(session, target.at(&input.name)?);
        Ok(Self {
            needs_preprocessor: needs_cpp,
            path: if input.name == c::STDIN { c::STDIN.into() } else { input.path },
            text,
            preprocessed_in: needs_cpp.then(|| task.folder().into()),
            includes: Includes {
                folders: settings.include_folders.clone(),
                headers: HashMap::new(),
                sources: session.sources.clone(),
                coverage: session.coverage.clone(),
            },
            settings,
        })
    }

    /// An assembler that is set up as the build's is, and has read nothing yet.
    pub fn assembler(&self) -> Assembler {
        let settings = &self.settings;
        let mut assembler = Assembler::new(&settings.target);
        assembler.set_limits(limits_for_matching());
        assembler.set_loader(self.includes.clone());
        let folder = self.preprocessed_in.as_ref().or(settings.include_folders.first());
        let (folder, sources) =
            (folder.cloned().unwrap_or_default(), self.includes.sources.clone());
        assembler.set_originals(move |name| sources.get(&folder.join(name)).peek().ok());
        for (name, value) in &settings.defined_symbols {
            assembler.define(name, *value);
        }
        if let Some(flavor) = settings.assembler {
            assembler.set_flavor(flavor);
        }
        if settings.target.cpu().assembly.has_thumb {
            let mut mode = assembler.context().mode();
            mode.thumb = settings.target.is_thumb() || settings.assembler_options.thumb;
            assembler.set_mode(mode);
        }
        assembler
    }
}

/// Looking up every instruction is slower than reading it, so a runaway repeat is stopped sooner.
pub fn limits_for_matching() -> Limits {
    let mut limits = Limits::default();
    limits.expanded_bytes /= 8;
    limits
}

/// Reads the files of `.include`, and marks them as checked.
#[derive(Clone)]
struct Includes {
    folders: Vec<PathBuf>,
    /// The files of `#include` that are read as typed, by how they are named.
    headers: HashMap<PathBuf, File>,
    sources: Arc<Sources>,
    coverage: Arc<Coverage>,
}

impl Includes {
    /// `text`, which is that of `path`, with `.include` for each `#include` of assembly.
    fn follow(&mut self, path: &Path, mut text: Vec<u8>) -> Vec<u8> {
        let mut start = 0;
        while start < text.len() && self.headers.len() < MAX_HEADERS {
            let line = start..line_end(&text, start);
            start = line.end + 1;
            let Some(name) = included_name(&text[line.clone()]) else { continue };
            let folders = path.parent().into_iter().chain(self.folders.iter().map(AsRef::as_ref));
            let files = folders.map(|folder| self.sources.get(&folder.join(&name)));
            let Some(header) = { files }.find(|it| it.bytes().is_some()) else { continue };
            let (shown, bytes) =
                (header.path.to_string_lossy(), header.bytes().unwrap_or_default());
            let directive = if self.headers.values().any(|it| it.name == shown) {
                // It is taken to have a guard.
                String::new()
            } else if holds_assembly(&header.path, bytes)
                && !self.headers.contains_key(Path::new(&name))
            {
                self.headers.insert(name.clone().into(), File::new(shown.clone(), []));
                let file = File::new(shown, self.follow(&header.path, bytes.into()));
                self.headers.insert(name.clone().into(), file);
                format!(".include\"{name}\"")
            } else {
                continue;
            };
            // The rest of the line can only be a comment, which may go on.
            let end =
                line.start + memchr::memmem::find(&text[line.clone()], b"/*").unwrap_or(line.len());
            if let Some(room) = text[line.start..end].get_mut(directive.len()..) {
                room.fill(b' ');
                text[line.start..][..directive.len()].copy_from_slice(directive.as_bytes());
            }
        }
        text
    }
}

/// The name in `#include "name"` or `#include <name>`.
fn included_name(line: &[u8]) -> Option<String> {
    let directive = without_byte_order_mark(line).trim_ascii_start().strip_prefix(b"#")?;
    let operand = directive.trim_ascii_start().strip_prefix(b"include")?.trim_ascii_start();
    let (name, _) =
        str::from_utf8(operand).ok()?.strip_prefix(['"', '<'])?.split_once(['"', '>'])?;
    Some(name.into())
}

/// Most headers of a `.S` file hold only `#define`s, and C that the assembler never sees.
fn holds_assembly(path: &Path, text: &[u8]) -> bool {
    let first_word = |line| <[u8]>::trim_ascii_start(line).split(u8::is_ascii_whitespace).next();
    let mut words = text.split(|&byte| byte == b'\n').filter_map(first_word);
    is_assembly(path) || words.any(|it| flags::listed(".macro .set .equ .equiv .include", it))
}

impl Loader for Includes {
    fn load(&mut self, path: &Path) -> io::Result<File> {
        if let Some(header) = self.headers.get(path) {
            return Ok(header.clone());
        }
        // A file that appears in any of these places changes the outcome.
        self.folders.iter().for_each(|folder| self.sources.depend_on(&folder.join(path)));
        let file = SearchPath::new(&self.folders).load(path)?;
        self.coverage.mark_read(&self.sources.get(file.name.as_ref()));
        let overlay = self.sources.overlay(file.name.as_ref());
        Ok(overlay.map(|text| File::new(file.name.clone(), text.to_vec())).unwrap_or(file))
    }

    fn size(&mut self, path: &Path) -> io::Result<u64> {
        SearchPath::new(&self.folders).size(path)
    }
}
