//! Programs that run the rest of their command line.

use bstr::ByteSlice;

use crate::flags::listed;

/// These have no options of their own. If one is followed by an option, it acts as the compiler.
const CACHES: &str = "buildcache ccache clippy-driver distcc gomacc icecc sccache";

/// Each with those of its options whose value is the next word.
const UTILITIES: [(&str, &str); 9] = [
    ("asmlens", "--report --native --color"),
    ("env", "-u --unset"),
    ("ionice", "-c -n --class --classdata"),
    ("nice", "-n --adjustment"),
    ("nohup", ""),
    ("stdbuf", "-i -o -e"),
    ("time", "-f -o --format --output"),
    ("timeout", "-k -s --kill-after --signal"),
    ("xcrun", "-sdk --sdk -toolchain --toolchain"),
];

/// The file name of a program, without `.exe`.
fn program_name(word: &[u8]) -> &[u8] {
    let name = word.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or(word);
    name.strip_suffix(b".exe").unwrap_or(name)
}

pub(crate) fn is_cache(program: &[u8]) -> bool {
    listed(CACHES, program_name(program))
}

/// A command without the launchers and the `NAME=VALUE` words before its compiler.
pub fn skip<W: AsRef<[u8]>>(mut words: &[W]) -> &[W] {
    while let [first, rest @ ..] = words
        && let Some(next) = rest.first()
    {
        let (first, is_option) = (first.as_ref(), |word: &W| word.as_ref().starts_with(b"-"));
        let name = program_name(first);
        if is_assignment(first) || is_cache(first) && !is_option(next) {
            words = rest;
        } else if let Some((_, with_value)) = UTILITIES.iter().find(|it| it.0.as_bytes() == name) {
            let mut at = usize::from(name == b"asmlens" && next.as_ref() == b"link");
            while let Some(option) = rest.get(at).filter(|word| is_option(word)) {
                at += 1 + usize::from(listed(with_value, option));
            }
            match rest.get(at + usize::from(name == b"timeout")..) {
                Some(command @ [_, ..]) => words = command,
                _ => break,
            }
        } else {
            break;
        }
    }
    words
}

fn is_assignment(word: &[u8]) -> bool {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    word.split_once_str("=").is_some_and(|(name, _)| !name.is_empty() && name.iter().all(is_name))
}

/// Splits a command into its compiler and the compiler's arguments. The compiler may be two words,
/// as in `zig cc`. Launchers are left out.
pub fn split<W: AsRef<[u8]>>(words: &[W]) -> (&[W], &[W]) {
    let words = skip(words);
    let has_subcommand = words.get(1).is_some_and(|word| listed("cc c++", word));
    words.split_at((1 + usize::from(has_subcommand)).min(words.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flags::tests::words;

    #[test]
    fn launchers_and_their_options_are_skipped() {
        for launchers in [
            "env -i -u B A=1 /bin/ccache",
            "asmlens link",
            "asmlens link --report r.json -- sccache.exe",
            "nice -n 5 timeout -s KILL 60 xcrun -sdk macosx",
        ] {
            assert_eq!(skip(&words(&format!("{launchers} gcc -c"))), words("gcc -c"));
        }
        assert_eq!(skip(&words("distcc -c a.c")), words("distcc -c a.c"));
        assert_eq!(split(&words("ccache zig cc -c")).0, words("zig cc"));
    }
}
