//! The options of GNU ld, gold, lld and mold.

use asmlens_driver::flags::listed;

use super::{InputKind, OutputKind, Parser, Word};
use crate::link::host;

/// Long options whose value follows an `=` or is the next word. One dash or two may lead.
const WITH_VALUE: &str = "Map Tbss Tdata Tldata-segment Trodata-segment Ttext Ttext-segment \
    architecture assert audit auxiliary call-graph-ordering-file chroot compress-debug-sections \
    default-script defsym depaudit dependency-file dT dynamic-linker dynamic-list entry \
    error-handling-script error-limit exclude-libs exclude-symbols export-dynamic-symbol \
    export-dynamic-symbol-list filter fini format gpsize hash-style heap icf \
    ignore-unresolved-symbol image-base init just-symbols keep-unique library library-path \
    lto-partitions major-image-version minor-image-version mllvm mri-script oformat \
    orphan-handling out-implib output output-def pack-dyn-relocs plugin plugin-opt print-archive-stats reproduce \
    require-defined retain-symbols-file rpath rpath-link script section-ordering-file \
    section-start soname sort-section spare-dynamic-tags stack subsystem symbol-ordering-file \
    sysroot task-link thinlto-cache-dir thinlto-cache-policy thread-count trace-symbol undefined \
    undefined-glob unresolved-symbols version-script why-extract wrap";

/// Letters whose value is joined to them or is the next word.
const SHORT_WITH_VALUE: &[u8] = b"AFGILOPRTYabcefhlmouyz";

/// Long options that a single dash would make look like a letter with its value.
const LOOK_SHORT: &str = "allow- apply- as-needed build-id call_shared check- color- cref eh-frame \
    emit- enable- end- error- execute- export- fat fix- force- help lto- omagic opt- undefined- \
    unique use-";

impl Parser<'_> {
    pub(super) fn gnu_option(&mut self, word: &[u8]) {
        let long = word.strip_prefix(b"--").unwrap_or(&word[1..]);
        let (name, joined) = match memchr::memchr(b'=', long) {
            Some(at) => (&long[..at], Some(&long[at + 1..])),
            None => (long, None),
        };
        let is_long = || LOOK_SHORT.split(' ').any(|start| name.starts_with(start.as_bytes()));
        // lld's `--threads` takes a count, and mold's takes none.
        let is_count = |word: &Word| word.text.iter().all(u8::is_ascii_digit);
        let has_count =
            name == b"threads" && self.command.words.get(self.next).is_some_and(is_count);
        if has_count || listed(WITH_VALUE, name) {
            let value = joined.map_or_else(|| self.value(), <[u8]>::to_vec);
            self.gnu_value(name, value);
        } else if let [b'-', letter, joined @ ..] = word
            && SHORT_WITH_VALUE.contains(letter)
            && !is_long()
        {
            let value = self.joined_or_next(joined);
            self.gnu_value(&[*letter], value);
        } else {
            self.gnu_switch(name);
        }
    }

    fn gnu_value(&mut self, name: &[u8], value: Vec<u8>) {
        let options = &mut self.command.options;
        let path = host::path(&value);
        match name {
            b"l" | b"library" => self.input(InputKind::Library(value)),
            b"T" | b"script" | b"dT" | b"default-script" => self.input(InputKind::Script(path)),
            b"L" | b"library-path" => options.library_folders.push(path),
            b"b" | b"format" => self.state.raw_data = value == b"binary",
            b"sysroot" => options.sysroot = Some(path),
            b"u" | b"undefined" | b"undefined-glob" | b"require-defined" | b"e" | b"entry" => {
                options.roots.push(value);
            }
            b"defsym" => options.assignments.push(value),
            b"wrap" => options.wrapped.push(value),
            b"o" | b"output" => options.output_path = Some(path),
            b"Map" | b"dependency-file" | b"why-extract" | b"print-archive-stats" => {
                options.listings.push(path);
            }
            b"thinlto-cache-dir" => options.has_cache = true,
            b"version-script" => options.version_scripts.push(path),
            b"dynamic-list" | b"export-dynamic-symbol-list" | b"export-dynamic-symbol" => {
                options.selects_exports = true;
            }
            b"exclude-libs" => {
                let names = value.split(|byte| b",:".contains(byte));
                options.excluded_libraries.extend(names.map(<[u8]>::to_vec));
            }
            b"plugin" => options.plugin = Some(path),
            b"plugin-opt" | b"mllvm" => self.code_generator_option(&value),
            b"lto-partitions" => self.code_generator_option(&[name, b"=", &value].concat()),
            _ => {}
        }
    }

    fn gnu_switch(&mut self, name: &[u8]) {
        let (options, state) = (&mut self.command.options, &mut self.state);
        match name {
            b"shared" | b"Bshareable" => options.output = OutputKind::Shared,
            b"r" | b"i" | b"Ur" | b"relocatable" => options.output = OutputKind::Relocatable,
            b"pie" | b"pic-executable" => options.pie = Some(true),
            b"no-pie" => options.pie = Some(false),
            b"E" | b"export-dynamic" => options.export_all = true,
            b"no-export-dynamic" => options.export_all = false,
            b"undefined-version" => options.allows_undefined_versions = true,
            b"fat-lto-objects" => options.fat_objects = true,
            b"whole-archive" => state.whole_archive = true,
            b"no-whole-archive" => state.whole_archive = false,
            b"Bstatic" | b"static" | b"dn" | b"non_shared" => state.only_static = true,
            b"Bdynamic" | b"dy" | b"call_shared" => state.only_static = false,
            b"(" | b"start-group" => state.group = Some(self.start),
            b")" | b"end-group" => state.group = None,
            b"start-lib" => state.lazy = true,
            b"end-lib" => state.lazy = false,
            b"push-state" => self.saved_states.push(*state),
            b"pop-state" => {
                let saved = self.saved_states.pop().unwrap_or(*state);
                (state.whole_archive, state.only_static) = (saved.whole_archive, saved.only_static);
            }
            // The first step of a distributed ThinLTO build writes an index beside each input.
            b"version" | b"help" | b"thinlto-index-only" => self.only_prints = true,
            _ => {}
        }
    }
}
