//! What cannot be read is named, and is never an all-clear.

use asmlens_tests::{Scratch, require};

use crate::{OBJECTS, compiled, project, report};

#[track_caller]
fn is_named(scratch: &Scratch, command: &str, expected: &str) {
    let checked = scratch.shell(&format!("$ASMLENS link --check -- {command}"));
    assert!(checked.status == 2 && checked.stderr.contains(expected), "{checked:?}");
}

#[test]
fn damaged_and_missing_inputs() {
    require!("clang-22", "llvm-ar-22");
    let scratch = compiled("clang-22 -flto");
    scratch.write("cut.o", &scratch.read("entry.o")[..300]);
    scratch.shell("llvm-ar-22 rcs whole.a entry.o").success();
    scratch.write("cut.a", &scratch.read("whole.a")[..400]);
    scratch.write("junk.o", b"\x01\x00\x1b[2J");
    for input in ["cut.o", "cut.a", "junk.o", "missing.o", "-lmissing"] {
        is_named(&scratch, &format!("clang-22 -flto main.o {input}"), &format!("{input}: "));
    }
    is_named(&scratch, "link.exe main.o", "its command line is not understood");
}

#[test]
fn files_that_name_one_another_without_end() {
    let scratch = Scratch::default();
    scratch.write("ping", "@./pong @pong a.o");
    scratch.write("pong", "@ping ".repeat(10_000));
    is_named(&scratch, "cc a.o @ping @pong", "ping: it names itself");
    is_named(&scratch, "cc a.o -Wl,@ping,@pong", "ping: it names itself");
    scratch.write("loop.ld", "INPUT(./loop.ld ././loop.ld)");
    is_named(&scratch, "ld loop.ld", "loop.ld: it names itself");
    scratch.write("list", "-filelist\nlist\n");
    is_named(&scratch, "ld64.lld -filelist list", "./-filelist: No such file");

    for level in 0..100 {
        let next = level + 1;
        scratch.write(level.to_string(), format!("@{next} @{next}"));
        scratch.write(format!("{level}.ld"), format!("INPUT({next}.ld {next}.ld)"));
    }
    for command in ["cc a.o @0", "ld 0.ld"] {
        is_named(&scratch, command, "past the limit of 64 deep");
    }
    for command in ["cc a.o @50", "ld 50.ld"] {
        is_named(&scratch, command, "named again past the limit of 2 MiB");
    }
}

#[test]
fn junk_in_a_list_gives_few_warnings() {
    let scratch = Scratch::default();
    scratch.write("junk", (0..1000).map(|number| format!("{number} ")).collect::<String>());
    let checked = scratch.shell("$ASMLENS link --check -- ld @junk");
    assert!(checked.stderr.lines().count() == 51 && checked.stderr.contains("950 more"));
}

#[test]
fn asm_for_another_cpu_keeps_what_it_names() {
    require!("clang-22", "ld.lld-22");
    let scratch = Scratch::default();
    scratch.write(
        "a.c",
        r###"int counter = 1; void f(void) { __asm__("r0 = ##counter" ::: "r0"); }"###,
    );
    scratch.shell("clang-22 --target=hexagon-unknown-elf -O2 -flto -c a.c").success();
    assert_ne!(scratch.shell("ld.lld-22 -e f a.o -o a").status, 0);
    let linked = scratch.shell("$ASMLENS link -- ld.lld-22 -e f a.o -o a");
    assert!(linked.status == 0 && !linked.stderr.contains("native"), "{linked:?}");
}

#[test]
fn a_gcc_release_that_is_not_known() {
    require!("gcc", "objcopy");
    let scratch = compiled("gcc -flto");
    scratch.write("version", [99, 0, 0, 0, 1, 0, 1, 0]);
    let section = r"$(grep -ao '\.gnu\.lto_\.lto\.[0-9a-f]*' entry.o)";
    scratch.shell(&format!("objcopy --update-section {section}=version entry.o")).success();
    is_named(&scratch, "gcc -flto main.o entry.o", "entry.o: the LTO format of GCC 99 is not read");
}

/// Two files have a static of one name, which only `lto-dump` or GCC itself can tell.
fn clashing_statics() -> Scratch {
    let scratch = project();
    scratch.write(
        "other.c",
        "static volatile int level; __attribute__((constructor)) void c(void) { level++; }",
    );
    scratch.shell("gcc -O2 -flto -c *.c; mkdir bin").success();
    scratch
}

#[test]
fn without_lto_dump_the_compiler_is_asked_or_the_asm_leaves_lto() {
    require!("gcc");
    let scratch = clashing_statics();
    let failing = "for name in lto-dump x86_64-linux-gnu-lto-dump; do for end in '' -$(gcc -dumpversion); \
        do ln -s /bin/false bin/$name$end; done; done; PATH=$PWD/bin:$PATH";
    let link =
        format!("$ASMLENS link --report report.json -- gcc -O2 -flto other.o {OBJECTS} -o prog");
    assert_eq!(scratch.shell(&format!("{failing}; {link} && ./prog")).success(), "42\n");
    assert_eq!(report(&scratch)["warnings"], serde_json::json!([]));

    scratch.write(
        "bin/gcc",
        "#!/bin/sh\ncase $* in *-fdump-*) exit 1;; esac\nexec /usr/bin/gcc \"$@\"",
    );
    let run =
        |command: &str| scratch.shell(&format!("chmod +x bin/gcc; PATH=$PWD/bin:$PATH; {command}"));
    assert_eq!(run(&format!("{link} && ./prog")).success(), "42\n");
    assert_eq!(run(&link.replace("link --", "link --check --")).status, 2);
}

#[test]
fn without_a_temporary_folder_nothing_passes() {
    require!("gcc");
    let scratch = clashing_statics();
    for option in ["", "--check"] {
        let link =
            format!("TMPDIR=/none $ASMLENS link {option} -- gcc -O2 -flto other.o {OBJECTS}");
        let outcome = scratch.shell(&link);
        assert!(outcome.status == 2 && outcome.stderr.contains("temporary folder"), "{outcome:?}");
    }
}

#[test]
fn an_archive_that_ends_between_members() {
    require!("clang-22", "llvm-ar-22");
    let scratch = compiled("clang-22 -flto");
    scratch.shell("llvm-ar-22 rcs whole.a main.o entry.o").success();
    let whole = scratch.read("whole.a");
    let last_header = whole.windows(8).position(|name| name == b"entry.o/").unwrap();
    scratch.write("cut.a", &whole[..last_header]);
    is_named(&scratch, "clang-22 -flto main.o cut.a", "it ends before the member that defines");
    assert_eq!(scratch.asmlens(&["preserve", "cut.a"]).status, 2);
}

#[test]
fn utf_16_is_read_in_response_files_and_named_in_scripts() {
    require!("clang-22");
    let scratch = compiled("clang-22 -flto");
    let write = |name, text: &str| {
        let text = format!("\u{feff}{text}\r\n");
        scratch.write(name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    };
    write("objects", OBJECTS);
    let check =
        |inputs| scratch.shell(&format!("$ASMLENS link --check -- clang-22 -flto {inputs}"));
    let (wide, plain) = (check("@objects"), check(OBJECTS));
    assert_eq!((wide.status, wide.stdout), (1, plain.stdout));

    write("script", "{ local: *; };");
    for option in ["script", "-Wl,--version-script=script"] {
        let command = format!("clang-22 -flto -shared main.o entry.o {option}");
        is_named(&scratch, &command, "script: the file is in UTF-16");
    }
}
