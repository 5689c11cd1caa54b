//! The helper commands: compiling a source to look at it, and taking an input out of LTO.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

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

/// The driver, set to read one source and to write nothing beside its output.
fn for_source(command: &Command, source: &Path, language: Option<&[u8]>) -> Vec<OsString> {
    let own: Vec<_> = command.own_options().flatten().map(|word| word.text.clone()).collect();
    let mut words = command.program.clone();
    words.extend(flags::without_outputs(&own).iter().map(|word| host::word(word)));
    words.push("-Wno-unused-command-line-argument".into());
    words.extend(language.into_iter().flat_map(|language| ["-x".into(), host::word(language)]));
    words.push(source.into());
    words
}

pub(super) fn compile_source(
    command: &Command,
    host: &dyn Host,
    source: &Path,
    language: Option<&[u8]>,
) -> io::Result<PathBuf> {
    let stem = source.file_stem().filter(|stem| *stem != "-").unwrap_or("stdin".as_ref());
    let object = host.temporary_folder()?.join(host::path(&[host::bytes(stem), b".o"].concat()));
    let mut words = for_source(command, source, language);
    words.extend(["-c".into(), "-o".into(), object.clone().into()]);
    host::run(host, &words, None).map(|_| object)
}

/// Whether a source could put asm that matters into LTO code. Preprocessing costs far less than
/// compiling it twice.
pub(super) fn may_have_asm(
    command: &Command,
    host: &dyn Host,
    source: &Path,
    language: Option<&[u8]>,
) -> bool {
    let kind = language.or(source.extension().map(host::bytes)).unwrap_or_default();
    match kind {
        b"s" | b"S" | b"sx" | b"assembler" | b"assembler-with-cpp" => false,
        b"i" | b"ii" | b"ll" | b"bc" | b"ir" | b"d" | b"cpp-output" | b"c++-cpp-output" => true,
        _ => {
            let words = [for_source(command, source, language), vec!["-E".into(), "-P".into()]];
            host::run(host, &words.concat(), None).map_or(true, |output| has_asm(&output.stdout))
        }
    }
}

/// Whether preprocessed C has `asm` with more than one plain word in it. That leaves out the labels
/// of declarations, of which system headers are full.
fn has_asm(text: &[u8]) -> bool {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    memchr::memmem::find_iter(text, b"asm").any(|at| {
        let start = text[..at].iter().rposition(|byte| !is_name(byte)).map_or(0, |it| it + 1);
        let end =
            text[at..].iter().position(|byte| !is_name(byte)).map_or(text.len(), |it| at + it);
        let mut operands = text[end..].iter().take_while(|&&byte| byte != b')' && byte != b';');
        matches!(&text[start..end], b"asm" | b"__asm" | b"__asm__") && {
            let mut in_string = false;
            operands.any(|byte| {
                in_string ^= *byte == b'"';
                if in_string {
                    *byte != b'"' && !is_name(byte)
                } else {
                    !b"\"( \t\r\n".contains(byte)
                }
            })
        }
    })
}

/// Compiles LTO code by itself.
pub(super) fn machine_code(
    command: &Command,
    host: &dyn Host,
    unit: &Unit<'_>,
    code: &[u8],
    native: &Native,
) -> io::Result<Vec<u8>> {
    let input = host::stash(host, "input.o".as_ref(), code)?;
    let output = input.with_file_name("output.o");
    let mut words = match (unit.engine, command.tool) {
        (Engine::Gcc, _) => gcc(command, host, native),
        (_, Tool::Linker(linker)) if linker != Linker::Darwin => relocatable_link(command, native),
        _ => clang(command, host, unit, native)?,
    };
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
        -fprofile -fcs-profile -fcoverage -funified-lto -fsplit-lto -fvirtual-function -mwindows -municode";
    starts_with_any(
        option,
        "-O -m -f -g -B -Wa, -Xassembler -target --target -arch -isysroot --sysroot --param -no-integrated-as",
    ) && !starts_with_any(option, not_these)
}

fn gcc(command: &Command, host: &dyn Host, native: &Native) -> Vec<OsString> {
    let mut words = match command.tool {
        // GCC instruments for sanitizers after it has linked.
        Tool::Driver(_) => driver(command, |it| shapes_code(it) || it.starts_with(b"-fsanitize")),
        _ => vec![host.variable("COLLECT_GCC").unwrap_or("gcc".into())],
    };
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
    let has = |words: &[OsString], starts| {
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

#[cfg(test)]
mod tests {
    use super::has_asm;

    #[test]
    fn labels_of_declarations_are_not_asm() {
        assert!(!has_asm(
            br#"int scanf(char *) __asm__ ("" "__isoc99_scanf"); int plasma(int asm_x);"#
        ));
        assert!(has_asm(br#"void f(void) { __asm__("jmp g"); }"#));
        assert!(has_asm(br#"asm(".end");"#));
        assert!(has_asm(br#"asm volatile("twice" : "=a"(x));"#));
    }
}
