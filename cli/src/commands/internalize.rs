//! `asmlens internalize`: makes internal what nothing outside needs.

use std::path::{Path, PathBuf};

use asmlens_lto::{Module, Name};
use asmlens_project::input::{self, Input};
use asmlens_targets::mc::without_byte_order_mark;
use rustc_hash::FxHashSet;

use crate::assembly::AssemblyOptions;
use crate::rewrite::Job;
use crate::status::{Failure, Result, Status};
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Bitcode files; what one needs of another stays visible
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Keep this symbol visible, by the linker's name for it
    #[arg(long, value_name = "SYMBOL")]
    keep: Vec<String>,

    /// Keep the symbols in this file: one on each line, and `#` starts a line of comment
    #[arg(long, value_name = "FILE")]
    keep_file: Vec<PathBuf>,

    /// The file to write, or for several inputs a folder
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,

    #[command(flatten)]
    assembly: AssemblyOptions,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { inputs, keep, keep_file, output, assembly } = arguments;
    let mut kept: Vec<Name> = keep.iter().map(|name| name.as_str().into()).collect();
    let named_here = kept.len();
    for path in &keep_file {
        kept.extend(read_list(path)?);
    }
    let job = Job { inputs: &inputs, output: &output, assembly: &assembly, reads_asm: true };
    job.run(|set| {
        kept.iter().for_each(|name| set.must_preserve(name.clone()));
        set.internalize()?;
        warn_of_unknown(&kept, named_here, set.modules()?);
        Ok(())
    })
}

fn read_list(path: &Path) -> Result<Vec<Name>> {
    let Input { name, bytes, .. } = Input::read(path)?;
    input::refuse_wide_text(name.as_ref(), &bytes)?;
    if bytes.contains(&0) {
        return Err(Failure::at(name, "the list is not text"));
    }
    let text = without_byte_order_mark(&bytes);
    let lines = text.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")).map(Name::from).collect())
}

/// A misspelt name hides the symbol that was meant. A list may well serve other modules too, so
/// its names are only suspect if none is known.
fn warn_of_unknown(kept: &[Name], named_here: usize, modules: &[Module]) {
    let underscored: Vec<_> = kept.iter().map(|name| [b"_", &**name].concat()).collect();
    let wanted = kept.iter().map(|name| &**name).chain(underscored.iter().map(Vec::as_slice));
    let mut missing: FxHashSet<&[u8]> = wanted.collect();
    for symbol in modules.iter().flat_map(|module| &module.symbols) {
        missing.remove(&*symbol.name);
        missing.remove(symbol.name.unversioned());
    }
    let is_known = |name: &[u8]| !missing.contains(name);
    let (named, listed) = kept.split_at(named_here);
    let suspect = listed.first().filter(|_| !listed.iter().any(|name| is_known(name)));
    for name in named.iter().chain(suspect).filter(|name| !is_known(name)) {
        terminal::warning(format!("`{name}` is to be kept, but no input has it"));
        if is_known(&[b"_", &**name].concat()) {
            terminal::help(format!("on this target the linker calls it `_{name}`"));
        }
    }
}
