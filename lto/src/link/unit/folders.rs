//! Where a unit was compiled, and so what the relative paths in its asm meant.

use std::path::{Path, PathBuf};

use super::Unit;
use crate::link::host;

/// The folders in which a unit's `.incbin` and `.include` files may lie. The empty path is the
/// link's own folder.
#[derive(Debug, Default)]
pub(in crate::link) struct Folders {
    /// Where the compiler ran. There are several if that cannot be told.
    pub(in crate::link) compile: Vec<PathBuf>,
    /// `-I`, and beside the source.
    pub(in crate::link) include: Vec<PathBuf>,
}

impl Folders {
    pub(in crate::link) fn all(&self) -> Vec<PathBuf> {
        [&self.compile[..], &self.include].concat()
    }
}

impl Unit<'_> {
    pub(super) fn folders(&self) -> Folders {
        let source = self.bitcode().map(|module| Path::new(&module.source_filename));
        let compile = self.compile_folders(source);
        let recorded: Vec<_> = self.assembler_folders().collect();
        let recorded = compile.iter().flat_map(|base| recorded.iter().map(|it| base.join(it)));
        let mut include: Vec<_> = recorded.collect();
        include.extend(self.command.options.include_folders.iter().cloned());
        let beside_source = source.and_then(Path::parent);
        include.extend(compile.iter().filter_map(|base| Some(base.join(beside_source?))));
        Folders { compile, include }
    }

    fn compile_folders(&self, source: Option<&Path>) -> Vec<PathBuf> {
        let Some(path) = &self.path else { return vec![PathBuf::new()] };
        let units = self.bitcode().and_then(|module| module.compile_units().ok());
        let stated = units.into_iter().flatten().next().map(|unit| unit.file.directory);
        let stated = stated.map(PathBuf::from).filter(|folder| folder.is_absolute());
        if let Some(folder) = stated.filter(|folder| self.host.canonical(folder).is_some()) {
            return vec![folder];
        }
        // A build puts an object in or below the folder that it runs the compiler in.
        let above = path.ancestors().skip(1).take(if path.is_absolute() { 1 } else { usize::MAX });
        let mut folders: Vec<PathBuf> = above.chain([Path::new("")]).map(Into::into).collect();
        folders.dedup();
        let finds_source =
            |folder: &PathBuf| source.is_some_and(|it| self.host.is_file(&folder.join(it)));
        if folders.iter().any(finds_source) {
            folders.retain(finds_source);
        }
        folders
    }

    /// The `-Wa,-I` options that GCC keeps, and passes on when it links.
    pub(in crate::link) fn assembler_folders(&self) -> impl Iterator<Item = PathBuf> {
        let passed = self.gcc_options().windows(2).filter(|pair| pair[0] == "-Xassembler");
        let mut passed = passed.map(|pair| pair[1].as_str());
        std::iter::from_fn(move || {
            let joined = passed.find_map(|option| option.strip_prefix("-I"))?;
            Some(host::path(if joined.is_empty() { passed.next()? } else { joined }.as_bytes()))
        })
    }
}
