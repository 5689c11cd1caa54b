//! The command line of gcc and clang.

use asmlens_driver::flags::{self, listed};
use asmlens_driver::response;

use super::{InputKind, Linker, OutputKind, Parser, Role, Word};
use crate::link::host;

/// Options that stop the driver before the link.
const NO_LINK: &str = "-c -S -E -M -MM -### -fsyntax-only -emit-ast --analyze --assemble \
    --compile --precompile --preprocess --help --version -dumpmachine -dumpspecs -dumpversion \
    -dumpfullversion -cc1 -cc1as --emit-static-lib";

/// Options that the driver hands to a linker under the same name.
const FOR_THE_LINKER: &str = "-e -u -z -r -rpath -shared -pie -no-pie -all_load -bundle \
    -bundle_loader -compatibility_version -current_version -exported_symbols_list -filelist \
    -force_load -framework -init -install_name -sectcreate -umbrella -undefined \
    -unexported_symbols_list -weak_framework -weak_library";

/// How many words after an option belong to the driver. The rest are read with the linker's.
pub(super) fn value_count(option: &[u8]) -> usize {
    let is_for_linker =
        listed(FOR_THE_LINKER, option) || listed("-l -L -T -F -o -x --output --entry", option);
    if is_for_linker { 0 } else { flags::value_count(option) }
}

impl Parser<'_> {
    pub(super) fn driver(&mut self, arguments: Vec<Vec<u8>>) {
        self.open_forwarded(arguments);
        if !self.command.links {
            return;
        }
        // The target decides how the linker's options are spelled, wherever it stands.
        let options: Vec<_> = self.command.own_options().map(<[Word]>::to_vec).collect();
        for option in options {
            self.own_option(&option[0].text, option.get(1).map_or(&[], |value| &value.text));
        }
        let options = self.options();
        let is_apple = |target: &String| target.contains("-apple") || target.contains("-darwin");
        if options.target.as_ref().map_or(cfg!(target_os = "macos"), is_apple) {
            options.linker = Linker::Darwin;
        } else if options.target.as_ref().is_some_and(|target| target.contains("-msvc")) {
            options.linker = Linker::Coff;
        }
        let mut language = None;
        while let Some(word) = self.advance() {
            if self.command.words[self.start].role == Role::Forwarded {
                self.linker_word(&word);
            } else {
                self.command.words[self.start].role = Role::Link;
                self.driver_word(&word, &mut language);
            }
        }
        self.command.links = !self.only_prints && !self.command.inputs.is_empty();
    }

    /// Makes the words, unless the command turns out not to link.
    fn open_forwarded(&mut self, arguments: Vec<Vec<u8>>) {
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let forwarded: Vec<_> = if let Some(list) = argument.strip_prefix(b"-Wl,") {
                list.split(|&byte| byte == b',').map(<[u8]>::to_vec).collect()
            } else if let Some(word) = argument.strip_prefix(b"--for-linker=") {
                vec![word.to_vec()]
            } else if argument == b"-Xlinker" || argument == b"--for-linker" {
                arguments.next().into_iter().collect()
            } else if argument == b"--" {
                // The rest are files. Without the `--`, options can be added after them.
                let dot = |file: &[u8]| if file.starts_with(b"-") { &b"./"[..] } else { b"" };
                let file = |file: Vec<u8>| Word::new([dot(&file), &file].concat(), Role::Link);
                return self.command.words.extend(arguments.map(file));
            } else if listed(NO_LINK, &argument) || argument.starts_with(b"-print-") {
                self.command.links = false;
                return;
            } else {
                let values = arguments.by_ref().take(value_count(&argument));
                let words = std::iter::once(argument).chain(values);
                self.command.words.extend(words.map(|text| Word::new(text, Role::Option)));
                continue;
            };
            let mut words = Vec::new();
            for word in forwarded {
                self.command.expand(word, response::split, self.host, &mut words);
            }
            self.command.words.extend(words.into_iter().map(|w| Word::new(w, Role::Forwarded)));
        }
    }

    /// Notes what matters among the options that hold wherever they stand.
    fn own_option(&mut self, option: &[u8], next: &[u8]) {
        let (name, value) = match memchr::memchr(b'=', option) {
            Some(at) => (&option[..at], &option[at + 1..]),
            None => (option, next),
        };
        let text = || Some(String::from_utf8_lossy(value).into_owned());
        match name {
            b"-flto" => self.options().lto = Some(true),
            b"-fno-lto" => self.options().lto = Some(false),
            b"-flto-partition" | b"-flto-incremental" => self.code_generator_option(option),
            b"--param" | b"-mllvm" => self.code_generator_option(value),
            b"-ffat-lto-objects" => self.options().fat_objects = true,
            b"-fuse-ld" | b"--ld-path" => self.options().linker = Linker::named(value),
            b"-target" | b"--target" => self.options().target = text(),
            b"-arch" => self.options().cpu = text(),
            b"--sysroot" | b"-isysroot" => self.options().sysroot = Some(host::path(value)),
            b"-static" | b"-static-pie" => {
                self.state.only_static = true;
                self.options().pie = Some(name == b"-static-pie");
            }
            b"-nostdlib" | b"-nostartfiles" => self.options().is_freestanding = true,
            [b'-', b'B', joined @ ..] => {
                let folder = host::path(if joined.is_empty() { next } else { joined });
                if let Some(linker) = self.host.canonical(&folder.join("ld"))
                    && !self.command.has_option("-fuse-ld --ld-path")
                {
                    self.options().linker = Linker::named(host::bytes(&linker));
                }
            }
            b"-I" => self.options().include_folders.push(host::path(value)),
            _ => {
                let passed =
                    option.strip_prefix(b"-Wa,").or((option == b"-Xassembler").then_some(next));
                let Some(folder) = passed.unwrap_or(option).strip_prefix(b"-I") else { return };
                let folder = host::path(folder.strip_prefix(b",").unwrap_or(folder));
                self.options().assembler_folders.extend(passed.map(|_| folder.clone()));
                self.options().include_folders.push(folder);
            }
        }
    }

    fn driver_word(&mut self, word: &[u8], language: &mut Option<Vec<u8>>) {
        match word {
            b"-rdynamic" => self.options().export_all = true,
            b"-dynamiclib" | b"--shared" => self.options().output = OutputKind::Shared,
            b"--output" | b"--entry" => self.gnu_option(word),
            _ if flags::has_prefix("--output= --entry=", word) => self.gnu_option(word),
            [b'-', b'e', joined @ ..] if !flags::has_prefix("-emit -export", word) => {
                let entry = self.joined_or_next(joined);
                self.options().roots.push(entry);
            }
            _ if listed(FOR_THE_LINKER, word) => self.linker_word(word),
            [b'-', b'l' | b'L' | b'T' | b'F', ..] => self.linker_word(word),
            [b'-', b'o', joined @ ..] => {
                self.options().output_path = Some(host::path(&self.joined_or_next(joined)));
            }
            [b'-', b'u', joined @ ..] if !word.starts_with(b"-un") => {
                self.options().roots.push(joined.to_vec());
            }
            [b'-', b'x', joined @ ..] => {
                self.command.words[self.start].role = Role::Language;
                *language = Some(self.joined_or_next(joined)).filter(|name| name != b"none");
            }
            [b'-', _, ..] => {
                self.command.words[self.start].role = Role::Option;
                self.next += value_count(word);
            }
            _ => self.driver_input(word, language.clone()),
        }
    }

    fn driver_input(&mut self, word: &[u8], language: Option<Vec<u8>>) {
        let path = host::path(word);
        let extension = path.extension().map_or(&[][..], host::bytes);
        let is_header = match &language {
            Some(language) => language.ends_with(b"-header"),
            None => flags::is_header(&path),
        };
        if is_header {
            return;
        }
        // Without `-flto`, clang compiles a `.bc` file by itself.
        let compiled_alone = extension == b"bc" && self.command.options.lto != Some(true);
        if language.is_some() || flags::is_source(&path) || compiled_alone {
            self.input(InputKind::Code(path, language));
        } else {
            self.input(InputKind::File(path));
        }
    }
}
