//! Build systems, with nothing changed but the compiler's name.

use asmlens_tests::{Scratch, require};

use crate::project;

#[track_caller]
fn builds(scratch: &Scratch, commands: &str, program: &str) {
    let built = scratch.shell(&format!("({commands}) >&2 && {program}"));
    assert!(built.stdout == "42\n" && built.stderr.contains("asmlens: keep work"), "{built:?}");
}

#[test]
fn make() {
    require!("make", "gcc", "lto-dump");
    let scratch = project();
    scratch.write("Makefile", "main: main.c entry.o work.o count.o\n");
    builds(&scratch, r#"make -j2 CC="$ASMLENS link -- gcc" CFLAGS="-O2 -flto""#, "./main");
}

#[test]
fn cmake() {
    require!("cmake", "ninja", "gcc", "lto-dump");
    let scratch = project();
    scratch.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nadd_library(part STATIC work.c count.c)\n\
        add_executable(prog main.c entry.c)\ntarget_link_libraries(prog part)\n",
    );
    let configure =
        "cmake -GNinja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON";
    builds(
        &scratch,
        &format!(r#"CC="$ASMLENS link -- gcc" {configure} -B a && ninja -C a"#),
        "a/prog",
    );
    let launcher = r#"-DCMAKE_C_LINKER_LAUNCHER="$ASMLENS;link;--""#;
    builds(&scratch, &format!("CC=gcc {configure} {launcher} -B b && ninja -C b"), "b/prog");
}

#[test]
fn meson() {
    require!("meson", "ninja", "gcc", "lto-dump");
    let scratch = project();
    scratch.write(
        "meson.build",
        "project('p', 'c')\npart = static_library('part', 'work.c', 'count.c')\n\
        executable('prog', 'main.c', 'entry.c', link_with: part)\n",
    );
    let setup = r#"CC="$ASMLENS link -- gcc" meson setup --buildtype=release -Db_lto=true out"#;
    builds(&scratch, &format!("{setup} && ninja -C out"), "out/prog");
}

#[test]
fn autotools_with_libtool() {
    require!("autoreconf", "automake", "libtoolize", "make", "gcc", "lto-dump");
    let scratch = project();
    scratch.write(
        "configure.ac",
        "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\nLT_INIT([disable-static])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    );
    scratch.write(
        "Makefile.am",
        "lib_LTLIBRARIES = libpart.la\nlibpart_la_SOURCES = entry.c work.c count.c\n\
        bin_PROGRAMS = prog\nprog_SOURCES = main.c\nprog_LDADD = libpart.la\n",
    );
    let configure = r#"./configure CC="$ASMLENS link -- gcc" CFLAGS="-O2 -flto""#;
    builds(&scratch, &format!("autoreconf -i && {configure} && make"), "./prog");
}
