//! The options of Apple's linker and of `ld64.lld`.

use asmlens_driver::flags::listed;
use asmlens_driver::response;
use bstr::ByteSlice;

use super::{InputFlags, InputKind, OutputKind, Parser, Word};
use crate::link::{Warning, host};

/// Options that do not matter here, by how many values they take.
const IGNORED: [(usize, &str); 4] = [
    (
        1,
        "-add_ast_path -alias_list -allowable_client -bundle_loader \
        -client_name -compatibility_version -current_version -dylib_file \
        -dylib_compatibility_version -dylib_current_version -dylib_install_name -final_output \
        -headerpad -image_base -install_name -ios_version_min -lto_library -macos_version_min \
        -macosx_version_min -max_relative_cache_size_lto -mcpu -multiply_defined \
        -object_path_lto -order_file -oso_prefix -pagezero_size -prune_after_lto \
        -prune_interval_lto -reexported_symbols_list -rpath -sdk_version -seg1addr -segalign \
        -stack_size -sub_library -U -umbrella -undefined -why_live --error-limit --reproduce",
    ),
    (2, "-add_empty_section -rename_segment -seg_page_size -segaddr"),
    (3, "-platform_version -sectalign -sectcreate -sectorder -segprot"),
    (4, "-rename_section"),
];

impl Parser<'_> {
    pub(super) fn darwin_option(&mut self, word: &[u8]) {
        if let Some((count, _)) = IGNORED.iter().find(|(_, names)| listed(names, word)) {
            (0..*count).for_each(|_| drop(self.value()));
            return;
        }
        let hidden = InputFlags { unexported: true, only_static: true, ..self.state };
        match word {
            b"-dylib" | b"-bundle" | b"-shared" => self.options().output = OutputKind::Shared,
            b"-r" => self.options().output = OutputKind::Relocatable,
            b"-all_load" => self.options().load_all = true,
            b"-export_dynamic" => self.options().export_all = true,
            b"--start-lib" | b"--end-lib" => self.state.lazy = word == b"--start-lib",
            b"--version" | b"--help" => self.only_prints = true,
            b"-filelist" => self.file_list(),
            b"-force_load" => self.file_with(InputFlags { whole_archive: true, ..self.state }),
            b"-load_hidden" => self.file_with(hidden),
            _ if word.ends_with(b"_library") => self.file_with(self.state),
            _ if word.ends_with(b"framework") => {
                let name = self.value();
                self.input(InputKind::Framework(name));
            }
            [b'-', letter @ (b'L' | b'F'), joined @ ..] => {
                let folder = host::path(&self.joined_or_next(joined));
                match letter {
                    b'L' => self.options().library_folders.push(folder),
                    _ => self.options().framework_folders.push(folder),
                }
            }
            _ => {
                let starts = ["-l", "-weak-l", "-needed-l", "-reexport-l", "-hidden-l"];
                match starts.iter().find_map(|start| word.strip_prefix(start.as_bytes())) {
                    Some(joined) => {
                        let name = self.joined_or_next(joined);
                        let state = if word.starts_with(b"-hidden") { hidden } else { self.state };
                        self.input_with(InputKind::Library(name), state);
                    }
                    None => self.darwin_value(word),
                }
            }
        }
    }

    fn darwin_value(&mut self, name: &[u8]) {
        let names = "-o -map -dependency_info -cache_path_lto -u -e -init -alias -arch -syslibroot -mllvm -exported_symbol \
            -unexported_symbol -exported_symbols_list -unexported_symbols_list";
        if !listed(names, name) {
            return;
        }
        let value = self.value();
        let (options, path) = (&mut self.command.options, host::path(&value));
        match name {
            b"-arch" => options.cpu = Some(String::from_utf8_lossy(&value).into_owned()),
            b"-syslibroot" => options.sysroot = Some(path),
            b"-mllvm" => self.code_generator_option(&value),
            b"-o" => options.output_path = Some(path),
            b"-map" | b"-dependency_info" => options.listings.push(path),
            b"-cache_path_lto" => options.has_cache = true,
            _ if name.contains_str("exported_symbol") => options.selects_exports = true,
            _ => options.roots.push(value),
        }
        if name == b"-alias" {
            self.value();
        }
    }

    fn file_with(&mut self, state: InputFlags) {
        let path = host::path(&self.value());
        self.input_with(InputKind::File(path), state);
    }

    /// `-filelist FILE[,FOLDER]`. The files take the option's place among the words, so that one
    /// of them can be replaced.
    fn file_list(&mut self) {
        let value = self.value();
        let mut parts = value.splitn(2, |&byte| byte == b',').map(host::path);
        let (list, folder) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        if self.command.lists.has_failed() {
            return;
        }
        match host::read_text(self.host, &list) {
            Ok(text) => {
                if let Err(error) =
                    self.command.lists.enter(host::identity(self.host, &list), text.len())
                {
                    return self.command.warnings.push(Warning::io(&list, &error));
                }
                self.command.lists.leave();
                let role = self.command.words[self.start].role;
                // Each line is a file, even if it looks like an option.
                let file = |line: Vec<u8>| {
                    let path = folder.join(host::path(&line));
                    let dot = if host::bytes(&path).starts_with(b"-") { "./" } else { "" };
                    Word::new([dot.as_bytes(), host::bytes(&path)].concat(), role)
                };
                let files = response::lines(text).into_iter().map(file);
                self.command.words.splice(self.start..self.next, files);
                self.next = self.start;
            }
            Err(error) => self.command.warnings.push(Warning::io(&list, &error)),
        }
    }
}
