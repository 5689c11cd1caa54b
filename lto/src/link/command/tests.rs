use std::io;
use std::path::Path;

use super::*;

/// A machine that has nothing but a few lists.
struct Lists;

impl Host for Lists {
    fn read(&self, path: &Path) -> io::Result<&[u8]> {
        match path.to_str() {
            Some("args") => Ok(b"'a b.o' c\\\"d.o\r\n-lz"),
            Some("files") => Ok(b"a.o\nb c.o\n"),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

fn parse(line: &str) -> Command {
    Command::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>(), &Lists)
}

#[track_caller]
fn check(line: &str, expected: &str) {
    let describe = |input: &Input| {
        let name = match &input.source {
            InputKind::File(path) => path.display().to_string(),
            InputKind::Library(name) | InputKind::Framework(name) => {
                format!("<{}>", name.escape_ascii())
            }
            InputKind::Script(path) => format!("script {}", path.display()),
            InputKind::Code(path, _) => format!("source {}", path.display()),
        };
        let InputFlags { whole_archive, only_static, group, .. } = input.state;
        let marks =
            [(whole_archive, " whole"), (only_static, " static"), (group.is_some(), " grouped")];
        marks.iter().filter(|mark| mark.0).fold(name, |name, mark| name + mark.1)
    };
    assert_eq!(parse(line).inputs.iter().map(describe).collect::<Vec<_>>().join(", "), expected);
}

#[test]
fn only_some_commands_link() {
    let linking =
        ["gcc a.o", "ccache arm-none-eabi-g++-12 a.cc -o a", "ld.lld -r a.o", "rustc -Clto a.rs"];
    let others = [
        "gcc -c a.c",
        "cc --version",
        "clang -E -",
        "gcc -v",
        "gcc-ar rcs a.a a.o",
        "ld --version",
        "cc -Wl,--version a.o",
        "gcc a.h",
        "rustc a.rs",
        "rustc -C lto --crate-type=lib a.rs",
        "rustc -vV",
    ];
    assert_eq!(linking.iter().find(|line| !parse(line).links()), None);
    assert_eq!(others.iter().find(|line| parse(line).links()), None);
}

#[test]
fn values_of_options_are_not_inputs() {
    check(
        "gcc -o out -MF dep -isystem inc -u sym -Wl,-soname,so -Xlinker -Map -Xlinker map a.o",
        "a.o",
    );
    check(
        "gcc -Wl,-rpath -Wl,dir -T s.ld -x c main -x none b.o c.S",
        "script s.ld, source main, b.o, source c.S",
    );
    check("ld -m elf_x86_64 -z now -export-dynamic -e go -b binary logo -b default a.o", "a.o");
    check(
        "ld64.lld -platform_version macos 11 11 -lto_library x -framework F -weak-lz",
        "<F>, <z>",
    );
}

#[test]
fn state_holds_until_it_is_changed() {
    check(
        "cc -Wl,--push-state,--whole-archive,-Bstatic -la -Wl,--pop-state,-( b.a -Wl,-) -l:c.a",
        "<a> whole static, b.a grouped, <:c.a>",
    );
    check("ld64.lld -force_load a.a b.a", "a.a whole, b.a");
}

#[test]
fn lists_are_opened() {
    check("cc @args", "a b.o, c\"d.o, <z>");
    check("cc -Wl,@args", "a b.o, c\"d.o, <z>");
    check("ld64.lld -filelist files,dir z.o", "dir/a.o, dir/b c.o, z.o");
}
