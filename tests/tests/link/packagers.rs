//! `--verify`, `--native`, and the variables that reach every link of a build.

use asmlens_tests::{Scratch, require};

use crate::{OBJECTS, compiled, repairs, report};

#[test]
fn verify_passes_a_right_link() {
    require!("gcc", "clang-22", "ld.lld-22");
    for cc in ["gcc -O2 -fPIC -flto", "clang-22 -O2 -fPIC -flto=thin -fuse-ld=lld-22"] {
        let scratch = compiled(cc);
        let link = format!("$ASMLENS link --verify -- {cc} -rdynamic {OBJECTS} -o prog && ./prog");
        assert_eq!(scratch.shell(&link).success(), "42\n");
    }
}

#[test]
fn verify_names_each_difference() {
    require!("clang-22", "ld.lld-22");
    let scratch = Scratch::default();
    let constructor = |name| {
        format!("void hook(void); __attribute__((constructor)) void {name}(void) {{ hook(); }}")
    };
    scratch.write("first.c", constructor("first"));
    scratch.write("second.c", constructor("second"));
    scratch.write("third.c", constructor("third"));
    scratch.write("fast.ld", "SECTIONS { .fast : { *first.o(.text*) } } INSERT BEFORE .text;");
    let cc = "clang-22 -O2 -fPIC -flto -fuse-ld=lld-22";
    let link = format!(
        "{cc} -c *.c; $ASMLENS link --verify --native 'sec*' -- {cc} -shared *.o -Wl,-T,fast.ld"
    );
    let linked = scratch.shell(&link);
    assert_eq!(linked.status, 1, "{linked:?}");
    for difference in ["`first` is in `.text`, and without LTO in `.fast`", "in `.init_array`"] {
        assert!(linked.stderr.contains(difference), "{linked:?}");
    }

    // This driver exports another version when it links bitcode.
    scratch.write("cc", format!("#!/bin/sh\ncase $* in *' first.o '*) V=--default-symver;; *) V=-O1;; esac\nexec {cc} -fuse-ld=bfd -Wl,$V \"$@\""));
    let linked =
        scratch.shell("chmod +x cc; $ASMLENS link --verify -- ./cc -shared first.o -o l.so");
    assert!(
        linked.status == 1 && linked.stderr.contains("`first@@l.so` is exported only with LTO"),
        "{linked:?}"
    );
}

#[test]
fn a_build_gives_options_to_every_link_and_gathers_their_reports() {
    require!("gcc", "gcc-ar");
    let scratch = compiled("gcc -flto");
    let variables = "export ASMLENS_LINK_OPTIONS='--native \"*.a(work.o)\" --report report.json' ASMLENS_LINK_REPORTS=all";
    let link =
        |output| format!("$ASMLENS link -- gcc -O2 -flto main.o entry.o libpart.a -o {output}");
    let (one, two) = (link("one"), link("two"));
    let build = format!(
        "gcc-ar rcs libpart.a work.o count.o; {variables}; {one} && {one} && {two} && ./two"
    );
    assert_eq!(scratch.shell(&build).success(), "42\n");
    assert_eq!(
        (&*repairs(&scratch), &report(&scratch)["out_of_lto"]["inputs"]),
        ("native", &2.into())
    );
    let summary = scratch.asmlens(&["link", "--summary", "all"]).success();
    assert!(
        summary.contains("links: 2, repaired: 2; repairs: 4 native\nstayed in LTO: 4 of 8 inputs"),
        "{summary}"
    );
    let refused = scratch.shell("ASMLENS_LINK_OPTIONS=--nativ $ASMLENS link -- true");
    assert!(
        refused.status == 2 && refused.stderr.contains("ASMLENS_LINK_OPTIONS: "),
        "{refused:?}"
    );
}
