//! What `protect`, `internalize` and `strip` share: bitcode in, bitcode out.

use std::collections::HashMap;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf, is_separator};

use asmlens_bitcode::is_bitcode;
use asmlens_lto::file::FileKind;
use asmlens_lto::{ModuleSet, Reader, RestrictError};
use asmlens_project::input::Input;

use crate::assembly::AssemblyOptions;
use crate::output::{self, Product};
use crate::status::{At, Failure, Result, Status};
use crate::system::System;
use crate::{render, terminal};

/// Files to rewrite, and where to.
pub(crate) struct Job<'a> {
    pub(crate) inputs: &'a [PathBuf],
    pub(crate) output: &'a Path,
    pub(crate) assembly: &'a AssemblyOptions,
    /// Whether the change depends on what the asm names.
    pub(crate) reads_asm: bool,
}

impl Job<'_> {
    /// Reads the inputs, lets `change` say what to do, and writes all the outputs or none.
    pub(crate) fn run(
        self,
        change: impl FnOnce(&mut ModuleSet<'_>) -> Result<(), RestrictError>,
    ) -> Result<Status> {
        let outputs = self.outputs()?;
        for (output, input) in outputs.iter().zip(self.inputs) {
            // A file may be rewritten in place.
            if !same_file::is_same_file(input, output).unwrap_or(false) {
                Product::Bitcode.check_destination(output, self.inputs)?;
            }
        }
        let inputs = self.inputs.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
        let target = self.assembly.triple()?;
        let system = System::with(self.assembly);
        let mut set = ModuleSet::new(Reader::new(&system).with_target(target.as_ref()));
        for input in &inputs {
            set.add(&input.name, &input.bytes).map_err(Failure::new)?;
        }
        if self.reads_asm {
            for module in set.modules().map_err(Failure::new)? {
                render::assembly::print(&module.sources, &module.diagnostics);
            }
        }
        match change(&mut set) {
            Err(error @ RestrictError::Asm(_)) => {
                terminal::note(format!("{error}; nothing was written"));
                return Ok(Status::Findings);
            }
            result => result.map_err(Failure::new)?,
        }
        if self.reads_asm && self.inputs.len() > 1 {
            for (module, name) in set.clashing_statics().map_err(Failure::new)? {
                terminal::warning(format!(
                    "{module}: asm names the static `{name}`, which full LTO may rename because another input has that name"
                ));
                terminal::help("rename it, or link with `asmlens link`");
            }
        }
        let contents = set.write().map_err(Failure::new)?;
        // The process is about to end, which frees it faster than we can.
        std::mem::forget(set);

        if self.output == "-" {
            output::write_file(self.output, &contents[0])?;
        } else {
            if self.is_folder() {
                fs::create_dir_all(self.output).at(self.output)?;
            }
            let paths = outputs.iter().map(PathBuf::as_path);
            asmlens_project::replace_files(paths.zip(contents.iter().map(Vec::as_slice)))?;
        }
        Ok(Status::Clean)
    }

    fn is_folder(&self) -> bool {
        let ends_like_one = self.output.to_string_lossy().ends_with(is_separator);
        self.inputs.len() > 1 || ends_like_one || self.output.is_dir()
    }

    /// The path for each input.
    fn outputs(&self) -> Result<Vec<PathBuf>> {
        if self.output == "-" && self.inputs.len() > 1 {
            return Err(Failure::new("several files cannot go to standard output")
                .with_help("give `-o` a folder"));
        }
        if self.output == "-" && io::stdout().is_terminal() {
            return Err(Failure::new("bitcode is binary, and standard output is a terminal"));
        }
        if self.output == "-" || !self.is_folder() {
            return Ok(vec![self.output.into()]);
        }
        if self.output.exists() && !self.output.is_dir() {
            return Err(Failure::at(self.output, "with several inputs, `-o` must be a folder"));
        }
        let mut taken = HashMap::new();
        let place = |input: &PathBuf| {
            let name = input.file_name().filter(|_| input != "-");
            let name =
                name.ok_or_else(|| Failure::at(input, "it has no name to take in a folder"))?;
            let path = self.output.join(name);
            match taken.insert(name.to_owned(), input.clone()) {
                None => Ok(path),
                Some(other) => {
                    let (first, second) = (other.display(), input.display());
                    Err(Failure::at(path, format!("both {first} and {second} would go here")))
                }
            }
        };
        self.inputs.iter().map(place).collect()
    }
}

fn read(path: &Path) -> Result<Input> {
    let input = Input::read(path)?;
    if is_bitcode(&input.bytes) {
        return Ok(input);
    }
    input.kind()?;
    let help = match FileKind::of(&input.bytes) {
        Some(FileKind::GccLto) => "GCC's LTO objects cannot be rewritten: use `asmlens link`",
        Some(FileKind::Object) => "compile with `clang -flto` or `rustc --emit=llvm-bc`",
        Some(_) => "take the members out of the archive first, with `llvm-ar x`",
        None => "make bitcode with `clang -flto -c` or `rustc --emit=llvm-bc`",
    };
    Err(Failure::at(&input.name, "not LLVM bitcode").with_help(help))
}
