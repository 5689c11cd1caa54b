//! The options of `lld-link`.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::{InputFlags, InputKind, OutputKind, Parser};
use crate::link::host;

impl Parser<'_> {
    pub(super) fn coff_word(&mut self, word: &[u8]) {
        // On Unix, an absolute path looks like an option.
        let is_file = || self.host.is_file(&host::path(word));
        let Some(option) =
            word.strip_prefix(b"-").or(word.strip_prefix(b"/").filter(|_| !is_file()))
        else {
            return self.input(InputKind::File(self.coff_file(word)));
        };
        let (name, value) = option.split_once_str(":").unwrap_or((option, b""));
        let (options, path) = (&mut self.command.options, host::path(value));
        match &name.to_ascii_lowercase()[..] {
            b"out" => options.output_path = Some(path),
            b"dll" => options.output = OutputKind::Shared,
            b"libpath" => options.library_folders.push(path),
            b"include" | b"entry" => options.roots.push(value.into()),
            b"export" => options.roots.extend(value.split_str(",").take(1).map(Into::into)),
            b"wrap" => options.wrapped.push(value.into()),
            b"map" | b"lldmap" if !value.is_empty() => options.listings.push(path),
            b"lldltocache" => options.has_cache = true,
            b"start-lib" | b"end-lib" => self.state.lazy = name.len() == "start-lib".len(),
            b"wholearchive" if value.is_empty() => options.load_all = true,
            b"wholearchive" => {
                let state = InputFlags { whole_archive: true, ..self.state };
                self.input_with(InputKind::File(path), state);
            }
            b"mllvm" => self.code_generator_option(value),
            b"lib" | b"help" | b"?" | b"-version" => self.only_prints = true,
            _ => {}
        }
    }

    /// An input is sought in the current folder, in each `/libpath`, and in `%LIB%`.
    fn coff_file(&self, name: &[u8]) -> PathBuf {
        let given = self.command.words.iter().filter_map(|word| {
            let (option, folder) = word.text.get(1..)?.split_once_str(":")?;
            option.eq_ignore_ascii_case(b"libpath").then(|| host::path(folder))
        });
        let variable = self.host.variable("LIB").unwrap_or_default();
        let folders = given.chain(host::bytes(&variable).split_str(";").map(host::path));
        let mut paths =
            [PathBuf::new()].into_iter().chain(folders).map(|it| it.join(host::path(name)));
        paths.find(|path| self.host.is_file(path)).unwrap_or(host::path(name))
    }
}
