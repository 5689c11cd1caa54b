//! Link lines. An input is a command, then the contents of the files `list` and `script.ld`, with
//! form feeds between. The example objects are there too.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use asmlens_lto::link::{Command, Host, Link};

use crate::{Harness, fixtures};

pub(crate) const LINK: Harness = Harness { name: "link", seeds, run };

const OBJECTS: [(&str, &[u8]); 2] = [
    ("main.o", include_bytes!("../../examples/main.o")),
    ("counter.o", include_bytes!("../../examples/counter.o")),
];

fn seeds() -> Vec<Vec<u8>> {
    let lines = [
        "clang -shared @list -Wl,--version-script=script.ld\x0cmain.o 'counter.o'\x0cV1 { global: [a-c]*; extern \"C++\" { a::*; }; local: *; };",
        "ld.lld -T script.ld --wrap=counter --defsym a=b+1 -L=/lib\x0c\x0cENTRY(main) GROUP(main.o AS_NEEDED(-l:counter.o)) INCLUDE list",
        "ld64.lld -arch arm64 -filelist list -force_load counter.o -exported_symbols_list script.ld\x0cmain.o\x0c_a*",
        "ccache gcc -x c - -x none -Xlinker --start-lib counter.o -Wl,--end-lib,-u,main main.o -Wa,-Idir",
    ];
    let programs = fixtures("tests/fixtures/link/programs", "case.json").concat();
    let programs = String::from_utf8_lossy(&programs);
    let links = programs.split("\"link\": \"").skip(1).filter_map(|rest| rest.split('"').next());
    lines.into_iter().chain(links).map(|line| line.as_bytes().to_vec()).collect()
}

fn run(input: &[u8]) {
    let mut parts = input.split(|&byte| byte == b'\x0c');
    let line = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let files = Files(["list", "script.ld"].into_iter().zip(parts).chain(OBJECTS).collect());
    let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
    let command = Command::parse(&words, &files);
    let link = Link::analyse(&command, &files);
    let prepared = link.prepare();
    if link.repairs().is_empty() {
        assert_eq!(prepared.ok(), Some(words), "a clean link is run as it was given");
    }
}

struct Files<'a>(Vec<(&'a str, &'a [u8])>);

impl Host for Files<'_> {
    fn read(&self, path: &Path) -> io::Result<&[u8]> {
        let found = self.0.iter().find(|(name, _)| path.ends_with(name));
        found.map(|(_, contents)| *contents).ok_or(io::ErrorKind::NotFound.into())
    }

    fn temporary_folder(&self) -> io::Result<PathBuf> {
        Ok("/scratch".into())
    }

    fn write(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Ok(())
    }
}
