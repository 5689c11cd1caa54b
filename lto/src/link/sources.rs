//! Source files in a command that also links.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use asmlens_driver::flags;

use super::command::{Command, InputKind};
use super::{Host, host};

/// Options whose files are named after the source and the link's output.
const AUXILIARY_OUTPUTS: &str = "--coverage -coverage -fprofile- -ftest-coverage -gsplit-dwarf \
    -save-temps -fstack-usage -fdump- -fcallgraph-info -ftime-trace";

/// The driver with its options and one source. `has_outputs` keeps the options that write files.
fn driver(command: &Command, input: usize, has_outputs: bool) -> (Vec<OsString>, &Path, &[u8]) {
    let (path, language) = match &command.inputs[input].source {
        InputKind::Code(path, language) => (path.as_path(), language.as_deref()),
        _ => (Path::new(""), None),
    };
    let own: Vec<_> = command.own_options().flatten().map(|word| word.text.clone()).collect();
    let own = if has_outputs { own } else { flags::without_outputs(&own) };
    let mut words = command.program.clone();
    words.extend(own.iter().map(|word| host::word(word)));
    words.extend(language.into_iter().flat_map(|language| ["-x".into(), host::word(language)]));
    words.push(path.into());
    (words, path, language.or(path.extension().map(host::bytes)).unwrap_or_default())
}

/// Compiles one source to a temporary object, and gives the compiler's messages too. With
/// `has_outputs`, its dependency file and the like go where the whole command would put them.
pub(super) fn compile(
    command: &Command,
    host: &dyn Host,
    input: usize,
    has_outputs: bool,
) -> io::Result<(PathBuf, Vec<u8>)> {
    let (mut words, source, _) = driver(command, input, has_outputs);
    let object = host.temporary_folder()?.join("source.o");
    let is_clang = command.is_clang(host);
    words.extend(is_clang.then(|| "-Wno-unused-command-line-argument".into()));
    if has_outputs {
        words.extend(output_names(command, source, is_clang));
    }
    words.extend(["-c".into(), "-o".into(), object.clone().into()]);
    host::run(host, &words, None).map(|output| (object, output.stderr))
}

/// The options that give a separate compile the file names that it has as part of a link.
fn output_names(command: &Command, source: &Path, is_clang: bool) -> Vec<OsString> {
    let (mut words, output) = (Vec::<OsString>::new(), command.options.output_path.as_deref());
    let stem = Path::new(source.file_stem().unwrap_or_default());
    let is_source = |source: &InputKind| matches!(source, InputKind::Code(..));
    let is_alone = command.inputs.iter().filter(|input| is_source(&input.source)).count() == 1;
    let base = output.filter(|it| *it != "a.out").unwrap_or("a".as_ref());
    let base = host::bytes(base).strip_suffix(b".exe").map_or(base.into(), host::path);
    let prefix = match !is_clang && is_alone && base.file_name() == Some(stem.as_os_str()) {
        true => base.with_file_name("").into_os_string(),
        false => host::word(&[host::bytes(&base), b"-"].concat()),
    };
    if command.has_option("-MD -MMD") {
        let prefix = if is_clang { &[][..] } else { host::bytes(&prefix) };
        let unnamed = host::path(&[prefix, host::bytes(stem), b".d"].concat());
        if !command.has_option("-MF") {
            words
                .extend(["-MF".into(), output.map_or(unnamed, |it| it.with_extension("d")).into()]);
        }
        if !command.has_option("-MT -MQ") {
            let target = output.map_or(stem.with_added_extension("o"), Into::into);
            words.extend(["-MQ".into(), target.into()]);
        }
    }
    if command.has_option(AUXILIARY_OUTPUTS) {
        if !command.has_option("-dumpdir") {
            words.extend(["-dumpdir".into(), prefix]);
        }
        if !is_clang && !command.has_option("-dumpbase") {
            words.extend(["-dumpbase".into(), stem.into()]);
        }
    }
    words
}

/// Whether a source could put asm into LTO code. Preprocessing costs far less than compiling twice.
pub(super) fn may_have_asm(command: &Command, host: &dyn Host, input: usize) -> bool {
    match driver(command, input, false) {
        (.., b"s" | b"S" | b"sx" | b"assembler" | b"assembler-with-cpp") => false,
        (.., b"i" | b"ii" | b"ll" | b"bc" | b"ir" | b"d" | b"cpp-output" | b"c++-cpp-output") => {
            true
        }
        (words, ..) => {
            let words = [words, ["-E", "-P", "-w"].map(OsString::from).into()].concat();
            host::run(host, &words, None).map_or(true, |output| has_asm(&output.stdout))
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
