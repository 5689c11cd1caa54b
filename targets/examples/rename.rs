//! Renames a symbol or macro in the source as typed, so comments, layout and macros all stay. It
//! follows the name into macros' arguments, untaken `.if` arms and includes, and refuses a rename
//! that cannot be complete.
//!
//! `cargo run -p asmlens-targets --example rename -- [--write] OLD NEW FILE.s [TRIPLE]`

use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use asmlens_targets::asmparser::SearchPath;
use asmlens_targets::index::Index;
use asmlens_targets::{Assembler, Triple};

fn rename() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).peekable();
    let writes = arguments.next_if_eq("--write").is_some();
    let mut next = || arguments.next().ok_or("usage: rename [--write] OLD NEW FILE.s [TRIPLE]");
    let (old, new, path) = (next()?, next()?, next()?);
    let triple = next().map_or_else(|_| Triple::host(), |it| it.parse())?;

    let assembler = || {
        let mut assembler = Assembler::new(&triple);
        assembler.set_loader(SearchPath::new(Path::new(&path).parent()));
        assembler
    };
    let text = std::fs::read(&path).map_err(|error| format!("{path}: {error}"))?;
    let index = Index::new(assembler(), &path, text);
    let sources = index.context().sources();
    let name = index.symbol(&old).or_else(|| index.macro_named(&old));
    let name = name.ok_or_else(|| format!("{path}: nothing is called `{old}`"))?;
    let edits = index.rename(name, &new, assembler()).map_err(|error| match &error.location {
        Some(place) => {
            let before = &sources.file_text(place.file)[..place.range.start];
            let line = before.split(|&byte| byte == b'\n').count();
            format!("{}:{line}: {error}", sources.file_name(place.file))
        }
        None => format!("{path}: {error}"),
    })?;

    let root = index.files()[0];
    for &file in
        index.files().iter().filter(|&&it| edits.iter().any(|edit| edit.location.file == it))
    {
        if writes {
            std::fs::write(sources.file_name(file), index.edited(file, &edits))?;
        } else if file != root {
            return Err(format!("{} must change too: pass --write", sources.file_name(file)).into());
        }
    }
    if !writes {
        std::io::stdout().write_all(&index.edited(root, &edits))?;
    }
    Ok(())
}

fn main() -> ExitCode {
    rename()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
