//! Reading a compiler's command line.

use std::path::Path;

/// Options whose value is the next word.
const WITH_VALUE: &str = "-o -x -MF -MT -MQ -MJ -I -D -U -L -l -B -F -T -u -z -include -imacros \
    -isystem -iquote -idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore -imultilib \
    -iframework -include-pch --sysroot -target -arch -Xclang -Xassembler -Xlinker -Xpreprocessor \
    -mllvm --param -aux-info -dumpbase -dumpbase-ext -dumpdir --serialize-diagnostics --output \
    -dependency-file -gcc-toolchain -framework -index-store-path -wrapper";

/// Options that write a file, or change what `-E` prints.
const UNWANTED: &str = "-c -S -E -P -C -CC -H -v -x -dM -dD -dN -dI -dU -pipe -fsyntax-only \
    -fdirectives-only -fpch-preprocess -frewrite-includes -include-pch -aux-info -emit-llvm \
    -dependency-file -index-store-path -fmodules-ts -wrapper -g3 -ggdb3 --write-dependencies \
    --write-user-dependencies";

/// The same, by their beginnings.
const UNWANTED_PREFIXES: &str = "-o --output -M -x -save-temps --save-temps -dump -fdump- \
    -fopt-info -ftime- -fplugin -fdeps- -fmodule-mapper -fmodule-output -fdiagnostics- \
    -fcolor-diagnostics --serialize-diagnostics -fsave-optimization-record -fproc-stat-report \
    -save-stats -time -fstack-usage -fcallgraph-info -ftest-coverage --coverage";

/// Options that GCC and clang take for every target, by their beginnings.
const PORTABLE_PREFIXES: &str = "-I -D -U -O -include -imacros -isystem -iquote -idirafter -std= \
    -ansi -nostdinc -ffreestanding -fPIC -fpic -fPIE -fpie -fno-pic -fno-PIE -fno-pie -m32 -m64 \
    -mthumb -march= -mcpu= -mfpu= -mfloat-abi= -mabi= -pthread";

/// Programs that run the compiler which follows them.
const LAUNCHERS: [&str; 6] = ["ccache", "sccache", "distcc", "icecc", "buildcache", "gomacc"];

fn listed(list: &str, flag: &str) -> bool {
    list.split_whitespace().any(|name| name == flag)
}

fn has_prefix(list: &str, flag: &str) -> bool {
    list.split_whitespace().any(|prefix| flag.starts_with(prefix))
}

/// Splits a command line into options, each with its value, and file names.
pub(crate) fn options(mut words: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let length = match words {
            [] => return None,
            [a, b, c, _, ..] if a == c && a.starts_with("-X") && listed(WITH_VALUE, b) => 4,
            [a, b, c, _, ..] if a == c && a == "-Xpreprocessor" && is_dependency_flag(b) => 4,
            [option, _, ..] if listed(WITH_VALUE, option) => 2,
            _ => 1,
        };
        words.split_off(..length)
    })
}

fn is_dependency_flag(flag: &str) -> bool {
    matches!(flag, "-MD" | "-MMD" | "-MF" | "-MT" | "-MQ")
}

/// `flags` without those that would write one of the build's files.
pub(crate) fn without_outputs(flags: &[String]) -> Vec<String> {
    let unwanted = |flag: &str| listed(UNWANTED, flag) || has_prefix(UNWANTED_PREFIXES, flag);
    let mut kept = Vec::new();
    for option in options(flags) {
        if let Some(list) = option[0].strip_prefix("-Wp,") {
            let mut parts = list.split(',');
            while let Some(part) = parts.next() {
                if is_dependency_flag(part) {
                    parts.next();
                } else if !unwanted(part) {
                    kept.extend(["-Xpreprocessor".into(), part.into()]);
                }
            }
            continue;
        }
        let flag = match option {
            [pass_on, flag, ..] if pass_on == "-Xclang" || pass_on == "-Xpreprocessor" => flag,
            _ => &option[0],
        };
        if !unwanted(flag) && flag != "-emit-pch" {
            kept.extend_from_slice(option);
        }
    }
    kept
}

/// `flags` with their relative paths taken from `folder`, so that they hold wherever they are used.
pub(crate) fn with_paths_from(folder: &Path, flags: &[String]) -> Vec<String> {
    const WITH_PATH: [&str; 8] =
        ["-I", "-Wa,-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "--sysroot="];
    let rebase = |option: &[String]| {
        let name = WITH_PATH.iter().find(|name| option[0].starts_with(**name))?;
        let path = folder.join(option.get(1).map_or(&option[0][name.len()..], String::as_str));
        // What `-include` names may be on the search path instead.
        path.exists().then(|| vec![format!("{name}{}", path.display())])
    };
    options(flags).flat_map(|option| rebase(option).unwrap_or_else(|| option.to_vec())).collect()
}

/// The flags that a compiler other than the intended one will understand.
pub(super) fn portable(flags: &[String]) -> Vec<String> {
    let is_portable = |option: &&[String]| has_prefix(PORTABLE_PREFIXES, &option[0]);
    options(flags).filter(is_portable).flatten().cloned().collect()
}

/// The target that clang's options select.
pub(crate) fn target(flags: &[String]) -> Option<String> {
    let named = |option: &[String]| match option {
        [flag, triple] if flag == "-target" => Some(triple.clone()),
        [flag, cpu] if flag == "-arch" => Some(format!("{cpu}-apple-darwin")),
        _ => option[0].strip_prefix("--target=").map(String::from),
    };
    options(flags).filter_map(named).last()
}

/// The argument of the last `-x`.
pub(crate) fn language(flags: &[String]) -> Option<&str> {
    let named = options(flags).filter_map(|option| match option {
        [flag, name] if flag == "-x" => Some(name.as_str()),
        _ => option[0].strip_prefix("-x"),
    });
    named.last()
}

pub(super) fn changes_word_size(flag: &str) -> bool {
    matches!(flag, "-m16" | "-m32" | "-mx32" | "-m64")
}

/// A command without the `ccache`, `asmlens link --`, `env` and `NAME=VALUE` before its compiler.
pub(crate) fn without_launchers(mut words: &[String]) -> &[String] {
    while let [first, next, ..] = words {
        let name = Path::new(first).file_stem().and_then(|name| name.to_str()).unwrap_or("");
        let is_assignment = first.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
        if name == "asmlens" && next == "link" {
            words = &words[words.iter().position(|word| word == "--").unwrap_or(1) + 1..];
            continue;
        }
        if next.starts_with('-') || !(LAUNCHERS.contains(&name) || name == "env" || is_assignment) {
            break;
        }
        words = &words[1..];
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn nothing_that_writes_a_file_is_kept() {
        for (given, kept) in [
            ("-c -o a.o -O2 -MD -MF a.d -MT a.o -Iinc", "-O2 -Iinc"),
            ("-oa.o -MFa.d -save-temps=obj -include -o", "-include -o"),
            ("-Wp,-MMD,a.d,-DX -m32", "-Xpreprocessor -DX -m32"),
            ("-Xpreprocessor -MD -Xpreprocessor a.d -g", "-g"),
            ("-Xclang -include-pch -Xclang a.pch -Xclang -fno-x", "-Xclang -fno-x"),
        ] {
            assert_eq!(without_outputs(&words(given)), words(kept), "{given}");
        }
    }

    #[test]
    fn launchers_are_passed_over() {
        assert_eq!(without_launchers(&words("env A=1 /bin/ccache gcc -c")), words("gcc -c"));
        for line in [
            "asmlens link -- gcc -c",
            "asmlens link gcc -c",
            "asmlens link --check -- ccache gcc -c",
        ] {
            assert_eq!(without_launchers(&words(line)), words("gcc -c"));
        }
        assert_eq!(without_launchers(&words("ccache -c a.c")), words("ccache -c a.c"));
    }

    #[test]
    fn the_last_target_counts() {
        assert_eq!(target(&words("--target=a -D -target -target b")).as_deref(), Some("b"));
    }
}
