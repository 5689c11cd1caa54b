//! Asking a compiler what it would do with a build's flags.

use std::io;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::{Compilation, sandbox};
use crate::process::Scratch;

/// What a compiler says about itself when it preprocesses nothing.
#[derive(Debug)]
#[non_exhaustive]
pub struct Description {
    /// Its version, the commands that it runs and its macros. It is the same from run to run.
    pub text: Vec<u8>,
    /// Where it looks for headers, in order, as it spells them.
    pub search_path: Vec<PathBuf>,
    /// The driver, and the programs that it runs.
    pub programs: Vec<PathBuf>,
    /// Whether the driver is a script or a cache, and not GCC or clang itself.
    pub is_wrapper: bool,
}

impl Compilation {
    /// Runs `-E -v -dM` with the build's flags on an empty input.
    pub fn describe(&self) -> io::Result<Description> {
        let scratch = Scratch::new()?;
        let mut command = self.command("-E", &self.harmless_flags(), &["-v", "-dM"], &scratch);
        let output = self.run(command.arg("-"), &scratch, &[])?;
        let said = output.stderr.replace(scratch.path().as_os_str().as_encoded_bytes(), "");
        let (before, list) = (said.split_once_str("search starts here:"))
            .and_then(|(before, rest)| {
                Some((before, rest.split_once_str("End of search list.")?.0))
            })
            .filter(|_| output.status.success())
            .ok_or_else(|| io::Error::other("the compiler does not list its search path"))?;
        let indented = |text| <[u8]>::lines(text).filter_map(|line| line.strip_prefix(b" "));
        let path = |text: &[u8]| text.to_path_lossy().into_owned();
        let commands = indented(before).filter_map(|line| match line.strip_prefix(b"\"") {
            Some(quoted) => quoted.split_str("\"").next(),
            None => line.split_str(" ").next(),
        });
        // GCC prints its macros in the order of a hash table.
        let mut macros: Vec<_> = output.stdout.lines().collect();
        macros.sort_unstable();
        Ok(Description {
            text: [&said[..], &bstr::join("\n", macros)].concat(),
            search_path: indented(list).map(path).collect(),
            programs: commands.map(path).chain(sandbox::locate(&self.program)).collect(),
            is_wrapper: !sandbox::is_plain_compiler(&self.program),
        })
    }
}
