//! The helper commands: taking an input out of LTO, and having GCC print one.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use asmlens_driver::flags;

use super::command::{Command, Family, Linker, Tool, Word};
use super::plan::Native;
use super::unit::{Engine, Unit};
use super::{Host, host};

fn starts_with_any(word: &[u8], starts: &str) -> bool {
    flags::has_prefix(starts, word)
}

/// The driver with those of its options that `keep` accepts.
fn driver(command: &Command, keep: impl Fn(&[u8]) -> bool) -> Vec<OsString> {
    let options = command.own_options().filter(|option| keep(&option[0].text)).flatten();
    command.program.iter().cloned().chain(options.map(|word| host::word(&word.text))).collect()
}

/// Compiles LTO code by itself.
pub(super) fn machine_code(
    command: &Command,
    host: &dyn Host,
    unit: &Unit<'_>,
    code: &[u8],
    native: &Native,
    debug_name: Option<PathBuf>,
) -> io::Result<Vec<u8>> {
    let input = host::stash(host, "input.o".as_ref(), code)?;
    let output = input.with_file_name("output.o");
    let mut words = match (unit.engine, command.tool) {
        (Engine::Gcc, _) => gcc_relocatable(command, host, native),
        (_, Tool::Linker(linker)) if !matches!(linker, Linker::Darwin | Linker::Coff) => {
            relocatable_link(command, native)
        }
        _ => clang(command, host, unit, native)?,
    };
    let splits = |option: &String| option.starts_with("-gsplit-dwarf");
    if let Some(name) = debug_name
        && command.is_driver()
        && (command.has_option("-gsplit-dwarf") || unit.gcc_options().iter().any(splits))
    {
        // A `.dwo` file must outlast the temporary object, which it would be named after.
        let here = host.canonical(".".as_ref()).filter(|_| !native.folders.is_empty());
        let name = here.unwrap_or_default().join(name);
        words.extend(match unit.engine {
            Engine::Gcc => {
                vec!["-dumpdir".into(), host::word(&[host::bytes(&name), b"."].concat())]
            }
            _ => ["-split-dwarf-file", "-split-dwarf-output"]
                .into_iter()
                .flat_map(|option| [option.into(), name.with_added_extension("dwo").into()])
                .flat_map(|word| ["-Xclang".into(), word])
                .collect(),
        });
    }
    words.extend([input.into(), "-o".into(), output.clone().into()]);
    // The assembler looks in its own folder before any that it is told of.
    let folder = native.folders.first();
    if folder.is_some()
        && let Some(program) = host::locate(host, &words[0])
    {
        words[0] = program.into();
    }
    host::run(host, &words, folder.map(PathBuf::as_path))?;
    Ok(host.read(&output)?.to_vec())
}

/// Whether an option of a link's driver also bears on the code that is made.
fn shapes_code(option: &[u8]) -> bool {
    let not_these = "-flto -fno-lto -fuse-l -fwhole-program -ffat-lto -fthin -flinker-output -fsanitize \
        -fprofile -fcs-profile -fcoverage -funified-lto -fsplit-lto -fvirtual-function -mwindows -municode -masm= -fdump -ftest-coverage -ftime-";
    starts_with_any(
        option,
        "-O -m -f -g -B -Wa, -Xassembler -target --target -arch -isysroot --sysroot --param -no-integrated-as",
    ) && !starts_with_any(option, not_these)
}

/// What GCC prints of an LTO object as it compiles it: its symbol table, and all its functions.
pub(super) fn gcc_dumps(
    command: &Command,
    host: &dyn Host,
    object: &[u8],
) -> io::Result<[Vec<u8>; 2]> {
    let input = host::stash(host, "input.o".as_ref(), object)?;
    let mut words = gcc(command, host);
    // These passes would merge, rename or remove functions before they are printed.
    let own = "-w -g0 -S -o output.s -fdump-ipa-lto-link=symbols -fdump-tree-fixup_cfg=functions \
        -fdisable-ipa-inline -fdisable-ipa-icf -fdisable-ipa-cp -fdisable-ipa-sra -x lto input.o";
    words.extend(own.split(' ').map(OsString::from));
    words[0] = host::locate(host, &words[0]).map_or(words[0].clone(), Into::into);
    let outcome = host::run(host, &words, input.parent());
    let read = |name| host.read(&input.with_file_name(name)).map(<[u8]>::to_vec);
    outcome.and_then(|_| Ok([read("symbols")?, read("functions").unwrap_or_default()]))
}

fn gcc(command: &Command, host: &dyn Host) -> Vec<OsString> {
    match command.tool {
        // GCC instruments for sanitizers after it has linked.
        Tool::Driver(_) => driver(command, |it| shapes_code(it) || it.starts_with(b"-fsanitize")),
        _ => vec![host.variable("COLLECT_GCC").unwrap_or("gcc".into())],
    }
}

fn gcc_relocatable(command: &Command, host: &dyn Host, native: &Native) -> Vec<OsString> {
    let mut words = gcc(command, host);
    let own = "-r -nostdlib -flto -flto-partition=one -flinker-output=nolto-rel -ffunction-sections -fdata-sections";
    words.extend(own.split(' ').map(OsString::from));
    for folder in native.folders.iter().skip(1) {
        words.extend(["-Xassembler".into(), host::word(&[b"-I", host::bytes(folder)].concat())]);
    }
    words
}

fn clang(
    command: &Command,
    host: &dyn Host,
    unit: &Unit<'_>,
    native: &Native,
) -> io::Result<Vec<OsString>> {
    let mut words = match command.tool {
        Tool::Driver(Family::Clang | Family::Unknown) => driver(command, shapes_code),
        _ => vec![find_clang(command, host)?],
    };
    let has = |words: &[OsString], starts: &str| {
        words.iter().any(|word| starts_with_any(host::bytes(word), starts))
    };
    if !has(&words, "-O") {
        words.push("-O2".into());
    }
    if !has(&words, "-target --target")
        && let Some(module) = unit.bitcode().filter(|it| !it.triple.is_empty())
    {
        words.push(format!("--target={}", module.triple).into());
    }
    let is_for_windows = unit.bitcode().is_some_and(|module| module.triple.contains("windows"));
    if !has(&words, "-fpic -fPIC -fpie -fPIE -fno-pic -fno-PIC -fno-pie -fno-PIE")
        && !is_for_windows
    {
        words.push(if command.is_position_dependent() { "-fno-pic" } else { "-fPIC" }.into());
    }
    if native.as_it_is {
        words.extend(["-Xclang".into(), "-disable-llvm-passes".into()]);
    }
    words.extend(native.folders.iter().flat_map(|folder| ["-I".into(), folder.into()]));
    words.extend(
        "-w -fno-lto -ffunction-sections -fdata-sections -c -x ir".split(' ').map(OsString::from),
    );
    Ok(words)
}

/// The clang of the same release as the linker: beside it, or with the same suffix.
fn find_clang(command: &Command, host: &dyn Host) -> io::Result<OsString> {
    let tool = command.tool_word().to_string_lossy();
    let version = tool.rsplit_once('-').map(|it| it.1).filter(|it| it.parse::<u32>().is_ok());
    let suffixed = version.and_then(|it| host::locate(host, format!("clang-{it}").as_ref()));
    let beside = || {
        let linker = host::locate(host, command.tool_word())?;
        let places = [host.canonical(&linker)?, linker].map(|it| it.with_file_name("clang"));
        places.into_iter().find(|path| host.is_file(path))
    };
    let found = suffixed.or_else(beside).or_else(|| host::locate(host, "clang".as_ref()));
    found.map(Into::into).ok_or_else(|| io::Error::other("no `clang` was found to compile it"))
}

/// A linker that can optimise bitcode can also do so for one file.
fn relocatable_link(command: &Command, native: &Native) -> Vec<OsString> {
    let mut words = command.program.clone();
    let mut rest = command.words.iter().map(|Word { text, .. }| &text[..]);
    while let Some(word) = rest.next() {
        let name = word
            .strip_prefix(b"-")
            .map(|it| it.strip_prefix(b"-").unwrap_or(it))
            .unwrap_or_default();
        if matches!(name, b"m" | b"mllvm" | b"plugin" | b"plugin-opt") {
            words.extend([word].into_iter().chain(rest.next()).map(host::word));
        } else if starts_with_any(
            name,
            "plugin= plugin-opt=m plugin-opt=O plugin-opt=- mllvm= lto-O lto-CGO melf EL EB",
        ) {
            words.push(host::word(word));
        }
    }
    words.extend(native.as_it_is.then(|| "-plugin-opt=O0".into()));
    words.push("-r".into());
    words
}
