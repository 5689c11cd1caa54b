//! Options, their values and their effects.
//!
//! An *option* here is a slice of words: the flag, then its separate values. An input file is an
//! option of one word. An option that is not known is passed through.

mod outputs;
pub(crate) mod table;

use std::path::Path;

use bstr::ByteSlice;

pub use self::outputs::without_outputs;

/// Whether `word` is in a list that spaces separate.
pub fn listed(list: &str, word: impl AsRef<[u8]>) -> bool {
    let (list, word) = (list.as_bytes(), word.as_ref());
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|&byte| byte == b' ');
    !word.is_empty()
        && !word.contains(&b' ')
        && (list.find_iter(word))
            .any(|at| is_edge(list[..at].last()) && is_edge(list.get(at + word.len())))
}

/// Whether `word` starts with an item of a list that spaces separate.
pub fn has_prefix(list: &str, word: impl AsRef<[u8]>) -> bool {
    list.split(' ').any(|prefix| word.as_ref().starts_with(prefix.as_bytes()))
}

/// How many of the words after `flag` are its values.
pub fn value_count(flag: impl AsRef<[u8]>) -> usize {
    match flag.as_ref() {
        flag if !flag.starts_with(b"-") => 0,
        flag if listed(table::ONE_VALUE, flag) || has_prefix(table::JOINED_AND_SEPARATE, flag) => 1,
        flag if listed(table::TWO_VALUES, flag) => 2,
        flag if listed(table::THREE_VALUES, flag) => 3,
        _ => 0,
    }
}

/// Splits arguments into options.
///
/// ```
/// let words = ["-meabi", "gnu", "-DON", "a.c"];
/// let lengths: Vec<_> = asmlens_driver::flags::options(&words).map(<[_]>::len).collect();
/// assert_eq!(lengths, [2, 1, 1]);
/// ```
pub fn options<W: AsRef<[u8]>>(mut words: &[W]) -> impl Iterator<Item = &[W]> {
    std::iter::from_fn(move || {
        let length = (1 + value_count(words.first()?)).min(words.len());
        words.split_off(..length)
    })
}

/// Whether the extension of `path` makes a driver compile the file.
pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|it| listed(table::SOURCES, it.as_encoded_bytes()))
}

/// Whether the extension of `path` is that of a header.
pub fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|it| listed(table::HEADERS, it.as_encoded_bytes()))
}

/// Separates the arguments of a compile into its flags and its input files.
///
/// A word after a flag that may take a value stays with that flag, unless it is a source file or
/// `is_input` says so. The flag then cannot take the next flag for its value.
pub fn split_inputs(words: &[String], is_input: impl Fn(&str) -> bool) -> (Vec<String>, Vec<&str>) {
    let (mut flags, mut inputs, mut may_be_value) = (Vec::new(), Vec::new(), false);
    for option in options(words) {
        let word = option[0].as_str();
        let is_flag = word.starts_with('-') && word != "-";
        if word == "--" {
            may_be_value = false;
        } else if is_flag || may_be_value && !is_input(word) && !is_source(word.as_ref()) {
            flags.extend_from_slice(option);
            let is_complete = option.len() > 1
                || word.contains('=')
                || has_prefix("-D -U -I -L -O -W", word)
                || outputs::is_output(word.as_bytes());
            may_be_value = is_flag && !is_complete;
        } else {
            inputs.push(word);
            may_be_value = false;
        }
    }
    (flags, inputs)
}

/// The name and the value of `option`, if `names` lists it. A value is the next word, or is joined
/// to the name: directly, or by `=` after a name with two dashes.
fn name_and_value<'a>(option: &'a [String], names: &'a str) -> Option<(&'a str, &'a str)> {
    names.split(' ').find_map(|name| match option[0].strip_prefix(name)? {
        "" => Some((name, option.get(1)?.as_str())),
        joined if name.starts_with("--") => Some((name, joined.strip_prefix('=')?)),
        joined => Some((name, joined)),
    })
}

/// The target that clang's options select.
pub fn target(flags: &[String]) -> Option<String> {
    let named = options(flags).filter_map(|option| match option {
        [flag, cpu] if flag == "-arch" => Some(format!("{cpu}-apple-darwin")),
        [flag, triple] if flag == "-target" => Some(triple.clone()),
        _ => option[0].strip_prefix("--target=").map(String::from),
    });
    named.last()
}

/// The argument of the last `-x`.
pub fn language(flags: &[String]) -> Option<&str> {
    options(flags).filter_map(|option| Some(name_and_value(option, "-x --language")?.1)).last()
}

/// The flags that a compiler other than the intended one will understand.
pub fn portable(flags: &[String]) -> Vec<String> {
    let is_portable = |option: &&[String]| has_prefix(table::PORTABLE_PREFIXES, &option[0]);
    options(flags).filter(is_portable).flatten().cloned().collect()
}

/// Whether the command has the syntax of Microsoft's `cl`, which this crate does not read.
pub fn is_cl_style(program: &[String], flags: &[String]) -> bool {
    let name = program.first().and_then(|path| path.rsplit(['/', '\\']).next());
    let name = name.unwrap_or_default().to_ascii_lowercase();
    let mode = options(flags).filter_map(|it| it[0].strip_prefix("--driver-mode=")).last();
    let is_named_so = || name.split(['-', '.']).any(|part| part == "cl" || part == "icl");
    mode.map_or_else(is_named_so, |mode| mode == "cl")
}

/// The folders that `flags` add to the search for headers.
pub fn header_folders(flags: &[String]) -> impl Iterator<Item = &str> {
    options(flags).filter_map(|it| Some(name_and_value(it, "-I -iquote -isystem -idirafter")?.1))
}

/// `flags` with their relative paths taken from `folder`, so that they hold in any folder.
pub fn with_paths_from(folder: &Path, flags: &[String]) -> Vec<String> {
    let names = format!("{} -Wa,-I --sysroot -isysroot", table::HEADER_PATHS);
    // What `-include` names may be on the search path instead.
    let rebase = |path: &str| Some(folder.join(path)).filter(|path| path.exists());
    replace_paths(flags, &names, |path| Some(rebase(path)?.display().to_string()))
}

/// `flags` with the paths of headers and of their folders replaced, where `replace` gives one.
pub(crate) fn replace_header_paths(
    flags: &[String],
    replace: impl FnMut(&str) -> Option<String>,
) -> Vec<String> {
    replace_paths(flags, table::HEADER_PATHS, replace)
}

fn replace_paths(
    flags: &[String],
    names: &str,
    mut replace: impl FnMut(&str) -> Option<String>,
) -> Vec<String> {
    let mut replaced = |option: &[String]| {
        let (name, path) = name_and_value(option, names)?;
        let joint = if name.starts_with("--") { "=" } else { "" };
        Some(match (option.len(), replace(path)?) {
            (1, path) => vec![format!("{name}{joint}{path}")],
            (_, path) => vec![name.into(), path],
        })
    };
    options(flags).flat_map(|option| replaced(option).unwrap_or_else(|| option.into())).collect()
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn words(line: &str) -> Vec<String> {
        line.split_whitespace().map(String::from).collect()
    }

    #[test]
    fn an_unknown_option_keeps_its_value() {
        let given = words("-fnew list.txt -DA -fPIC a.c -c b.o -O2 main -- -x c other.c");
        let (flags, inputs) = split_inputs(&given, |word| word == "main");
        assert_eq!(flags, words("-fnew list.txt -DA -fPIC -c -O2 -x c"));
        assert_eq!(inputs, ["a.c", "b.o", "main", "other.c"]);
    }

    #[test]
    fn the_last_target_and_language_count() {
        assert_eq!(target(&words("--target=a -D -target -target b")).as_deref(), Some("b"));
        assert_eq!(language(&words("-xc --language=c++ -I -xnone")), Some("c++"));
    }

    #[test]
    fn cl_is_known_by_its_name_or_mode() {
        let is_cl = |program: &str, flags| is_cl_style(&[program.into()], &words(flags));
        assert!(is_cl(r"C:\VC\CL.EXE", "") && is_cl("clang-cl-22", ""));
        assert!(is_cl("clang", "--driver-mode=cl") && !is_cl("clang-cl", "--driver-mode=gcc"));
        assert!(!is_cl("/opt/cl/clang", ""));
    }
}
