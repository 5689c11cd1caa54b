//! The command as a wrapper: what it prints, how it ends, and what it leaves behind.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use asmlens_tests::{Scratch, asmlens, require};

use crate::{MAIN, OBJECTS, compiled, project, repairs, report};

const CLANG: &str = "clang-22 -O2 -flto -fuse-ld=lld-22";

/// Writes a `cc` that runs `script`.
fn fake_driver(scratch: &Scratch, script: &str) {
    scratch
        .shell(&format!("cat > cc <<'END'\n#!/bin/sh\n{script}\nEND\nchmod +x cc; mkdir -p tmp"))
        .success();
}

fn temporary_files(scratch: &Scratch) -> usize {
    scratch.path("tmp").read_dir().unwrap().count()
}

#[test]
fn check_reports_and_links_nothing() {
    require!("clang-22");
    let scratch = compiled(CLANG);
    let checked = scratch
        .shell(&format!("$ASMLENS link --check --report report.json -- {CLANG} {OBJECTS} -o prog"));
    assert_eq!((checked.status, &*checked.stderr), (1, ""));
    assert!(!scratch.path("prog").exists());
    insta::assert_snapshot!("check", checked.stdout);
    insta::assert_snapshot!("report", format!("{:#}", report(&scratch)));

    let clean = scratch.shell(&format!("$ASMLENS link --check -- {CLANG} main.o work.o"));
    assert_eq!((clean.status, &*clean.stdout, &*clean.stderr), (0, "", ""));
}

#[test]
fn a_link_prints_one_line_or_each_repair() {
    require!("clang-22", "ld.lld-22");
    let scratch = compiled(CLANG);
    let link = format!("$ASMLENS link --report report.json -- {CLANG} {OBJECTS} -o prog && ./prog");
    assert_eq!(scratch.shell(&link).stderr, "asmlens: keep work; rewrite count.o\n");
    assert_eq!(report(&scratch)["hazards"][0]["repaired"], true);
    let linked = scratch.shell(&format!("ASMLENS_LINK_OPTIONS=--verbose {link}"));
    let starts: Vec<_> =
        linked.stderr.lines().map(|line| line.split(": ").take(2).collect::<Vec<_>>()).collect();
    assert_eq!(starts, [["asmlens", "keep work"], ["asmlens", "rewrite count.o"]]);
    assert_eq!(linked.stdout, "42\n");
}

#[test]
fn a_clean_link_and_a_compile_run_as_given() {
    require!("clang-22");
    let scratch = compiled(CLANG);
    fake_driver(&scratch, r#"printf '<%s>' "$@"; cat; echo said >&2; exit 7"#);
    scratch.write("list", "work.o");
    for (arguments, expected) in [
        ("main.o @list -Wl,-z,now '' -o 'a $b'", "<main.o><@list><-Wl,-z,now><><-o><a $b>in"),
        ("-c entry.c --help", "<-c><entry.c><--help>in"),
    ] {
        let ran = scratch.shell(&format!("printf in | $ASMLENS link -- ./cc {arguments}"));
        assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (7, expected, "said\n"));
    }
    assert_eq!(scratch.asmlens(&["link", "--", "./missing-cc", "-c", "a.c"]).status, 127);
}

#[test]
fn a_failed_link_gives_its_status_or_signal_and_leaves_nothing() {
    require!("clang-22");
    let scratch = compiled(CLANG);
    for (script, code, signal) in [("exit 9", Some(9), None), ("kill -USR1 $$", None, Some(10))] {
        fake_driver(&scratch, script);
        let mut link = asmlens();
        link.args(["link", "--", "./cc"]).args(OBJECTS.split(' '));
        let status =
            link.env("TMPDIR", "tmp").current_dir(scratch.path("")).output().unwrap().status;
        assert_eq!((status.code(), status.signal(), temporary_files(&scratch)), (code, signal, 0));
    }
}

#[test]
fn an_interrupt_reaches_the_child_and_leaves_nothing() {
    require!("clang-22");
    let scratch = compiled(CLANG);
    fake_driver(&scratch, "touch started; exec sleep 60");
    let mut link = asmlens();
    link.args(["link", "--", "./cc"]).args(OBJECTS.split(' ')).stderr(std::process::Stdio::null());
    let mut child = link.env("TMPDIR", "tmp").current_dir(scratch.path("")).spawn().unwrap();
    while !scratch.path("started").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(temporary_files(&scratch), 1);
    scratch.shell(&format!("kill -TERM {}", child.id())).success();
    assert_eq!((child.wait().unwrap().signal(), temporary_files(&scratch)), (Some(15), 0));
}

#[test]
fn parallel_links_do_not_collide() {
    require!("gcc", "lto-dump");
    let scratch = compiled("gcc -flto");
    let links = format!(
        "for n in 1 2 3; do $ASMLENS link -- gcc -O2 -flto {OBJECTS} -o prog$n & done; wait"
    );
    assert_eq!(
        scratch.shell(&format!("{links}; ./prog1; ./prog2; ./prog3")).success(),
        "42\n".repeat(3)
    );
}

#[test]
fn odd_paths_and_response_files_stay_intact() {
    require!("clang-22", "ld.lld-22", "llvm-ar-22");
    let scratch = compiled(CLANG);
    scratch.shell(r#"mkdir 'é "a",$b' && llvm-ar-22 rcs 'é "a",$b/lib p.a' count.o work.o && mv entry.o ./-e.o"#).success();
    // It is too long to be written out again on the command line.
    let padding = "-Wl,--gc-sections ".repeat(2000);
    scratch.write("outer", format!("\u{feff}main.o\r\n./-e.o {padding}@inner"));
    scratch.write("inner", r#"-L 'é "a",$b' -Xlinker -l\ p"#);
    let link = format!(
        r#"TMPDIR='é "a",$b' $ASMLENS link --report report.json -- {CLANG} @outer -o prog && ./prog"#
    );
    assert_eq!(scratch.shell(&link).success(), "42\n");
    assert_eq!(repairs(&scratch), "keep,rewrite");
}

#[test]
fn a_source_on_standard_input_is_read_once() {
    require!("gcc", "lto-dump");
    let scratch = project();
    let link =
        "$ASMLENS link -- gcc -O2 -flto main.c work.c count.c -xc - -o prog < entry.c && ./prog";
    assert_eq!(scratch.shell(link).success(), "42\n");
    scratch.write("clean.c", format!("{MAIN} int answer(void) {{ return 42; }}"));
    let clean = scratch.shell("cat clean.c | $ASMLENS link -- gcc -flto -xc - -o prog && ./prog");
    assert_eq!((&*clean.stdout, &*clean.stderr), ("42\n", ""));
}

#[test]
fn a_path_found_twice_is_reported_and_not_repaired() {
    require!("clang-22");
    let scratch = Scratch::default();
    scratch.write("part/blob.c", r#"__asm__(".incbin \"data\"");"#);
    scratch.write("part/data", "one");
    scratch.write("data", "two");
    scratch.shell(&format!("cd part && {CLANG} -c blob.c && cp blob.c ..")).success();
    let linked = scratch
        .shell(&format!("$ASMLENS link --report report.json -- {CLANG} -shared part/blob.o"));
    assert!(linked.stderr.contains("could mean the one in `part` or the one in `.`"), "{linked:?}");
    assert_eq!(
        (&report(&scratch)["hazards"][0]["repaired"], &*repairs(&scratch)),
        (&false.into(), "")
    );
}
