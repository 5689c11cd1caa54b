//! A build's command is read as its compiler reads it, and writes nothing when asmlens runs it.

use std::collections::HashSet;
use std::path::Path;

use asmlens_driver::{Compilation, flags};
use asmlens_tests::{Scratch, require};
use serde_json::json;

use crate::{FAULTY, Run, lint_as_built, project};

fn built_by(command: &str) -> Scratch {
    let scratch = project(&[
        ("a.c", &format!("#ifdef ON\n{FAULTY}#endif\n")),
        ("on.h", "#define ON"),
        ("quotes", r#"'-DNOTE="it\'s"' -DON"#),
        ("deps.cfg", "-MD -MF config.d"),
        ("writes.cfg", "-MJ config.json"),
    ]);
    let entry = json!([{"directory": scratch.path(""), "file": "a.c", "command": command}]);
    scratch.write("compile_commands.json", entry.to_string());
    scratch
}

fn lint_without_writing(scratch: &Scratch) -> Run {
    let before = scratch.shell("find . | sort").success();
    let variables = "DEPENDENCIES_OUTPUT=env.d CC_PRINT_HEADERS=1 CC_PRINT_HEADERS_FILE=env.txt";
    let run = Run::of(scratch.shell(&format!("{variables} \"$ASMLENS\" lint --format json")));
    assert_eq!(scratch.shell("find . | sort").success(), before);
    run
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "builds x86-64 code")]
fn options_keep_their_values_and_write_nothing() {
    require!("gcc", "clang-22");
    for command in [
        "clang-22 -meabi gnu -mthread-model posix -fdebug-compilation-dir . -DON -c a.c -o a.o",
        "clang-22 -DON -MJ a.json --serialize-diagnostics a.dia -ftime-trace -save-stats -c a.c",
        "clang-22 -DON -fmodules -fmodules-cache-path=cache -gen-cdb-fragment-path db -c a.c",
        "clang-22 -DON --config ./deps.cfg -Xclang -dependency-dot -Xclang a.dot -c a.c",
        "nice -n 5 gcc --include on.h --write-dependencies -save-temps --output a.o a.c",
        "gcc @quotes -Wp,-MD -Wp,a.d -fdump-go-spec=a.go -c a.c",
    ] {
        assert_eq!(lint_without_writing(&built_by(command)).places(), ["a.c:2"], "{command}");
    }
}

#[test]
fn an_output_that_no_option_shows_is_not_written() {
    require!("clang-22");
    let scratch = built_by("clang-22 --config ./writes.cfg -c a.c");
    // Only Landlock can prevent it.
    if scratch.shell("grep -q landlock_restrict_self /proc/kallsyms").status == 0 {
        lint_without_writing(&scratch);
    }
}

#[test]
fn a_precompiled_header_is_read_and_cl_is_refused() {
    require!("clang-22");
    let clang = "clang-22 --target=x86_64-linux-gnu";
    let scratch = built_by(&format!("{clang} -include-pch on.pch -c a.c"));
    scratch.shell(&format!("{clang} -x c-header on.h -o on.pch")).success();
    assert_eq!(lint_as_built(&scratch, "").places(), ["a.c:2"]);
    for compiler in ["cl.exe", "clang-22 --driver-mode=cl"] {
        lint_as_built(&built_by(&format!("{compiler} /DON /c a.c")), "")
            .says(2, "Microsoft's `cl`");
    }
}

#[test]
#[cfg(unix)]
fn a_signal_ends_the_compilers_too() {
    let scratch = built_by("./slow -c a.c");
    // The compiler's own child holds a pipe open, so `cat` ends only when that child does.
    let slow = "#!/bin/sh\n[ $1 = -v ] && { echo 'Target: x86_64-linux-gnu' >&2; exit; }\n\
        sh -c 'echo > started; exec sleep 600' > held\n";
    scratch.write("slow", slow);
    let script = "chmod +x slow; mkdir tmp; mkfifo started held; cat held & reader=$!\n\
        TMPDIR=$PWD/tmp \"$ASMLENS\" lint & lint=$!\n\
        cat started; kill $lint; wait $lint; echo $?; wait $reader; ls tmp";
    assert_eq!(scratch.shell(script).success().trim(), "143");
}

/// Each flag is given four words that name no file. The compiler complains of those it did not take.
#[test]
fn values_are_counted_as_clang_counts_them() {
    require!("clang-22");
    let scratch = Scratch::default();
    let listing = scratch.shell("clang-22 --autocomplete=-").success();
    let ends_early =
        "-help --help --version -print- --print- -dumpm -dumpv -cc1 --driver --config --rsp";
    let names = listing.lines().filter_map(|line| line.split('\t').next());
    let names: Vec<_> = names
        .filter(|name| !flags::has_prefix(ends_early, name) && !name.ends_with('='))
        .filter(|name| !name.starts_with("-W"))
        .collect();
    let words = |(at, name)| format!("{name} v{at}.0 v{at}.1 v{at}.2 v{at}.3\n");
    scratch.write("flags", names.iter().enumerate().map(words).collect::<String>());
    let messages = scratch.shell("clang-22 -### @flags").stderr;
    let free: HashSet<_> =
        messages.lines().filter_map(|it| it.split_once("directory: '")).map(|it| it.1).collect();
    let taken = |at| (0..4).filter(|word| !free.contains(&*format!("v{at}.{word}'"))).count();
    let wrong =
        names.iter().enumerate().filter(|(at, name)| taken(*at) != flags::value_count(name));
    assert!(names.len() > 1000);
    assert_eq!(wrong.map(|(_, name)| *name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn values_are_counted_as_gcc_counts_them() {
    require!("gcc");
    let scratch = Scratch::default();
    let help = scratch.shell("gcc --help=separate; gcc --help").success();
    let names = help.lines().filter(|line| line.starts_with("  -"));
    let names = names
        .filter_map(|line| line.split([' ', '<']).nth(2))
        .filter(|it| !it.contains(['=', ',']));
    let mut with_value = 0;
    for name in names {
        let takes_value =
            scratch.shell(&format!("LC_ALL=C gcc -### '{name}'")).stderr.contains("missing");
        assert_eq!(flags::value_count(name), usize::from(takes_value), "{name}");
        with_value += usize::from(takes_value);
    }
    assert!(with_value > 40);
}

#[test]
fn a_compile_reads_other_text_for_the_source_or_any_header() {
    require!("gcc", "clang-22");
    let scratch = project(&[
        ("src/a.c", "#include \"near.h\"\n#include <far.h>\n__asm__(\".incbin \\\"blob\\\"\");"),
        ("src/near.h", "#pragma once\n#include \"../up/up.h\""),
        ("up/up.h", ""),
        ("my inc/far.h", ""),
        ("my inc/blob", "x"),
        ("forced.h", ""),
        ("build/stamp", ""),
    ]);
    let before = scratch.shell("find . | sort").success();
    for program in ["gcc", "clang-22"] {
        let flags =
            ["-I../my inc", "-include", "../forced.h", "-flto", "-MMD", "-save-temps", "-o", "a.o"];
        let compilation = Compilation {
            program: program.into(),
            flags: flags.map(String::from).into(),
            folder: scratch.path("build"),
            source: "../src/a.c".into(),
            language: "c".into(),
            ..Compilation::default()
        };
        let compile = |texts: &[(&Path, &[u8])]| compilation.compile(texts, &["-O2"]).unwrap();
        assert!(object::File::parse(&*compile(&[]).stdout).is_ok());
        for file in ["src/a.c", "src/near.h", "up/up.h", "my inc/far.h", "forced.h"] {
            let path = scratch.path(file);
            let good = compile(&[(&path, b"int fine;")]);
            assert!(good.status.success(), "{program} {file}: {good:?}");
            let bad = compile(&[(&path, b"__asm__(\".error \\\"replaced\\\"\");")]);
            assert!(String::from_utf8_lossy(&bad.stderr).contains("replaced"), "{program} {file}");
        }
    }
    assert_eq!(scratch.shell("find . | sort").success(), before);
}
