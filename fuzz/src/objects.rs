//! Archives, machine-code objects, and the sections of GCC's LTO objects.

use std::io::Read;
use std::path::Path;
use std::process::Command;

use asmlens_lto::{DumpRequest, Host, Reader, preserve_list};
use object::{Object, ObjectSection};

use crate::{Harness, fixtures};

pub(crate) const OBJECTS: Harness =
    Harness { name: "objects", seeds: object_seeds, run: |input| read(&(), input) };

/// A fuzzer gets nowhere through compression. So an input is one section's plain contents, after a
/// byte that says which section it is, and from which release.
pub(crate) const GCC: Harness = Harness { name: "gcc", seeds: section_seeds, run: read_section };

/// Each with contents that are valid, and whether GCC compresses it.
const SECTIONS: [(&str, &[u8], bool); 4] = [
    (".symtab", b"", false),
    (".asm", b"\x02\0\0\0\0\0\0\0\0\0", true),
    (".decls", &[0; 8], true),
    ("main.1", &[0; 12], true),
];

fn read(host: &dyn Host, input: &[u8]) {
    let mut modules = Vec::new();
    Reader::new(host).each_module(Path::new("fuzz.a"), input, &mut |module| modules.extend(module));
    for found in preserve_list(&modules).iter().flat_map(|entry| &entry.uses) {
        found.module.quote(found.piece, found.mention);
    }
}

fn read_section(input: &[u8]) {
    /// Answers with the input, so that the reading of `lto-dump`'s output is tried too.
    struct Echo<'a>(&'a [u8]);
    impl Host for Echo<'_> {
        fn lto_dump(&self, _: &DumpRequest<'_>) -> Option<Vec<u8>> {
            Some([b"main/1 (main)\n  Type: function definition\n<bb 2>\n", self.0].concat())
        }
    }

    let Some((&choice, chosen)) = input.split_first() else { return };
    let mut sections = vec![(".lto", vec![if choice & 4 == 0 { 12 } else { 16 }, 0])];
    for (index, (name, valid, is_compressed)) in SECTIONS.into_iter().enumerate() {
        let plain = if index == usize::from(choice & 3) { chosen } else { valid };
        let stored = is_compressed.then(|| miniz_oxide::deflate::compress_to_vec_zlib(plain, 0));
        sections.push((name, stored.unwrap_or(plain.to_vec())));
    }
    read(&Echo(chosen), &elf(&sections));
}

/// An x86-64 object with these LTO sections.
fn elf(sections: &[(&str, Vec<u8>)]) -> Vec<u8> {
    const HEADER_SIZE: usize = 64;
    let (mut names, mut contents) = (vec![0], Vec::new());
    let mut headers = vec![0; HEADER_SIZE];
    let mut add = |name: usize, kind: u64, bytes: &[u8]| {
        let (offset, size) = ((HEADER_SIZE + contents.len()) as u64, bytes.len() as u64);
        let words = [name as u64 | kind << 32, 0, 0, offset, size, 0, 1, 0];
        headers.extend(words.map(u64::to_le_bytes).as_flattened());
        contents.extend_from_slice(bytes);
    };
    for (name, bytes) in sections {
        add(names.len(), object::elf::SHT_PROGBITS.into(), bytes);
        names.extend(format!(".gnu.lto_{name}.1d\0").bytes());
    }
    add(0, object::elf::SHT_STRTAB.into(), &names);

    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x01\0\x3e\0\x01\0\0\0".to_vec();
    file.extend([0, 0, (HEADER_SIZE + contents.len()) as u64].map(u64::to_le_bytes).as_flattened());
    let count = sections.len() as u16 + 2;
    file.extend([0, 0, 64, 0, 0, 64, count, count - 1].map(u16::to_le_bytes).as_flattened());
    [file, contents, headers].concat()
}

/// What the installed compilers make of a fixture.
fn compiled(commands: &[&str]) -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let source = [fixtures("examples", "main.c").concat(), b"asm(\".weak f; f: call g\");".into()];
    std::fs::write(folder.path().join("a.c"), source.concat()).expect("a writable folder");
    let compile = |command: &&str| {
        let line = format!("rm -f out; {command} -o out 2> /dev/null");
        Command::new("sh").args(["-c", &line]).current_dir(&folder).status().ok()?;
        std::fs::read(folder.path().join("out")).ok()
    };
    commands.iter().filter_map(compile).collect()
}

fn object_seeds() -> Vec<Vec<u8>> {
    let mut objects = fixtures("examples", ".o");
    objects.extend(compiled(&["gcc -c a.c", "gcc -O2 -flto -c a.c"]));
    objects.extend(compiled(&[
        "echo 'int a; extern int b; int *c = &b;' | clang-22 --target=arm64-apple-macos -c -xc -",
        "echo 'int a; extern int b; int *c = &b;' | clang-22 --target=i686-windows-gnu -c -xc -",
    ]));
    let archive = |object: &Vec<u8>| {
        let header = format!("!<arch>\n{:48}{:<10}`\n", "a.o/", object.len());
        [header.as_bytes(), object].concat()
    };
    let archives: Vec<_> = objects.iter().map(archive).collect();
    [objects, archives].concat()
}

fn section_seeds() -> Vec<Vec<u8>> {
    let mut seeds: Vec<_> =
        (0..).zip(SECTIONS).map(|(index, it)| [&[index], it.1].concat()).collect();
    for bytes in compiled(&["gcc -O2 -flto -c a.c", "gcc -g -flto -c a.c"]) {
        for section in object::File::parse(&*bytes).expect("an object").sections() {
            let name = section.name().unwrap_or_default().trim_start_matches(".gnu.lto_");
            let is_named =
                |(known, ..): &(&str, _, _)| name.starts_with(known.trim_end_matches('1'));
            let Some(index) = SECTIONS.iter().position(is_named) else { continue };
            let (mut seed, stored) = (vec![index as u8], section.data().unwrap_or_default());
            match ruzstd::decoding::StreamingDecoder::new(stored) {
                Ok(mut decoder) => drop(decoder.read_to_end(&mut seed)),
                Err(_) => seed.extend(stored),
            }
            seeds.push(seed);
        }
    }
    seeds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_object_that_is_built_around_a_section_is_read() {
        let asm = b"\x03\0\0\0\x04\0\0\0\x01\x01\0\x03f:\0";
        let stored = miniz_oxide::deflate::compress_to_vec_zlib(asm, 0);
        let object = elf(&[(".lto", vec![12, 0]), (".symtab", Vec::new()), (".asm", stored)]);
        assert!(Reader::default().object("a.o", &object).unwrap()[0].symbol(b"f").is_some());
    }
}
