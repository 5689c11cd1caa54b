//! The cache of preprocessed text saves runs of the compiler, and never changes an answer.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use asmlens_tests::{Scratch, have_tools};

const FAULTY: &str = "static long f(long a) { __asm__(\"mulq %0\" : \"+a\"(a)); return a; }\n";
const SOUND: &str = "static void f(void) { __asm__(\"nop\"); }\n";

/// A project whose compiler notes each file that it is given.
struct Project(Scratch);

impl Project {
    fn new(compiler: &str, files: &[(&str, &str)]) -> Option<Self> {
        let scratch = have_tools(&[compiler]).then(Scratch::default)?;
        let script =
            "#!/bin/sh\nfor last; do :; done\necho \"$last\" >> log\nexec COMPILER $MORE \"$@\"\n";
        scratch.write("cc", script.replace("COMPILER", compiler));
        files.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
        scratch.shell("chmod +x cc; mkdir -p early");
        Some(Self(scratch))
    }

    /// Whether the file has a fault, and whether the compiler read it.
    fn lint(&self, variables: &str, options: &str) -> (bool, bool) {
        // A file that changed within a tick of the clock is not trusted.
        sleep(Duration::from_millis(15));
        self.0.write("log", "");
        let outcome = self.0.shell(&format!(
            "XDG_CACHE_HOME=$PWD/cache CC=./cc {variables} \"$ASMLENS\" lint src/a.c \
             --target x86_64-linux-gnu -I early -I unmade -I late {options}"
        ));
        assert!(outcome.status < 2, "{}", outcome.stderr);
        (outcome.status == 1, String::from_utf8(self.0.read("log")).unwrap().contains("a.c"))
    }

    /// The file is sound, the second time from the cache, until the shell command `change` has run.
    fn notices(&self, change: &str) {
        self.0.write("faulty", FAULTY);
        assert_eq!(
            [self.lint("", ""), self.lint("", "")],
            [(false, true), (false, false)],
            "{change}"
        );
        self.0.shell(change);
        assert_eq!(
            [self.lint("", ""), self.lint("", "")],
            [(true, true), (true, false)],
            "{change}"
        );
    }
}

#[test]
fn a_header_that_changes_or_is_shadowed_is_noticed() {
    for (compiler, main, change) in [
        ("gcc", "#include <x.h>", "touch -r late/x.h faulty; cp -p faulty late/x.h"),
        ("gcc", "#include <x.h>", "cp faulty early/x.h"),
        ("clang-22", "#include <x.h>", "mkdir unmade; cp faulty unmade/x.h"),
        ("gcc", "#include \"x.h\"", "cp faulty src/x.h"),
        ("gcc", "#include <sub/../x.h>", "mkdir early/sub; cp faulty early/x.h"),
        ("gcc", "#define S(x) #x\n#include S(x.h)", "cp faulty src/x.h"),
        ("gcc", "#include <x.h>", "ln -sf ../faulty late/x.h"),
    ] {
        let files = [("src/a.c", main), ("late/x.h", SOUND), ("late/sub/y.h", "")];
        Project::new(compiler, &files).inspect(|project| project.notices(change));
    }
}

#[test]
fn a_header_that_was_only_asked_for_is_noticed() {
    let wrappers = "#define HAS(x) __has_include(x)\n#define FINDS(x) HAS(x)\n";
    for test in ["__has_include(<sub/new.h>)", "FINDS(<sub/new.h>)"] {
        let main = format!("#include <has.h>\n#if {test}\n{FAULTY}#else\n{SOUND}#endif\n");
        let project = Project::new("gcc", &[("src/a.c", &main), ("late/has.h", wrappers)]);
        project.inspect(|project| project.notices("mkdir late/sub; touch late/sub/new.h"));
    }
}

#[test]
fn a_name_that_cannot_be_listed_is_never_cached() {
    let main = format!("#define NAME <new.h>\n#if !__has_include(NAME)\n{SOUND}#endif\n");
    let Some(project) = Project::new("gcc", &[("src/a.c", &main)]) else { return };
    assert_eq!([project.lint("", ""), project.lint("", "")], [(false, true); 2]);
}

#[test]
fn the_command_the_environment_and_the_compiler_are_in_the_key() {
    let main = format!("#include <x.h>\n#ifdef WRONG\n{FAULTY}#else\n{SOUND}#endif\n");
    let files = [("src/a.c", &*main), ("other/x.h", "#define WRONG"), ("last/x.h", "")];
    let Some(project) = Project::new("gcc", &files) else { return };
    assert_eq!(project.lint("CPATH=last", ""), (false, true));
    assert_eq!(project.lint("CPATH=last", "--no-cache"), (false, true));
    assert_eq!(project.lint("CPATH=last", "-DWRONG"), (true, true));
    assert_eq!(project.lint("CPATH=other", ""), (true, true));
    assert_eq!(project.lint("CPATH=last MORE=-DWRONG", ""), (true, true));
    assert_eq!(project.lint("CPATH=last", ""), (false, false));
    project.0.shell("sed -i 's/$MORE/-DWRONG/' cc");
    assert_eq!(project.lint("CPATH=last", ""), (true, true));
}

#[test]
fn a_damaged_or_unusable_cache_costs_only_time() {
    let Some(project) = Project::new("gcc", &[("src/a.c", FAULTY)]) else { return };
    assert_eq!(project.lint("", "--no-cache"), (true, true));
    assert!(!project.0.path("cache").exists());
    for damage in
        ["truncate -s 40 $f", "rm $f; mkfifo $f", "rm $f; mkdir $f", "rm -r cache; touch cache"]
    {
        _ = fs::remove_dir_all(project.0.path("cache"));
        project.lint("", "");
        project.0.shell(&format!("f=$(ls cache/asmlens/*); {damage}"));
        assert_eq!(project.lint("", ""), (true, true), "{damage}");
    }
}
