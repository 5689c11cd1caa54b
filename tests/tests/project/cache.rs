//! The cache saves runs of the compiler, and never changes an answer.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use asmlens_tests::{Scratch, have_tools, require};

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
        ["truncate -s 40 $f", "rm $f; mkfifo $f", "rm $f; mkdir $f", "rm -rf cache; touch cache"]
    {
        _ = fs::remove_dir_all(project.0.path("cache"));
        project.lint("", "");
        project.0.shell(&format!("for f in cache/asmlens/*; do {damage}; done"));
        assert_eq!(project.lint("", ""), (true, true), "{damage}");
    }
}

/// Runs each shell command of `steps`. After each, two runs with the cache must say what one
/// without it does, which must differ from what was said before.
fn follows(files: &[(&str, &str)], steps: &[&str]) {
    require!("gcc");
    let scratch = Scratch::default();
    files.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
    let lint = |options: &str| {
        let line = "XDG_CACHE_HOME=$PWD/.cache CC=gcc \"$ASMLENS\" lint --notes --format json";
        scratch.shell(&format!("{line} {options} $(cat options) 2>&1")).stdout
    };
    let mut before = String::new();
    for step in ["touch options"].iter().chain(steps) {
        scratch.shell(step).success();
        sleep(Duration::from_millis(15));
        let fresh = lint("--no-cache");
        assert_eq!([lint(""), lint("")], [fresh.as_str(); 2], "{step}");
        assert_ne!(fresh, before, "{step}");
        before = fresh;
    }
}

const MACROS: &str = r#"#define MULTIPLY(a) __asm__("mulq %0; movq %0, (%0)" : "+a"(a))
#define UNUSED __asm__("cpuid")
#define UNKNOWN __asm__(".byte 0x0f, 0x04")
"#;

#[test]
fn findings_follow_the_configuration_and_the_comments() {
    let main = "#include \"m.h\"\nvoid f(long a) {\nMULTIPLY(a);\nMULTIPLY(a); UNKNOWN; }\n";
    follows(
        &[("a.c", main), ("m.h", MACROS)],
        &[
            "printf '[rules]\\nmissing-clobber = \"off\"\\n' > asmlens.toml",
            "sed -i s/off/error/ asmlens.toml",
            "sed -i '3s|$| // asmlens: allow(missing-clobber, red-zone)|' a.c",
            "mkdir real; mv m.h real; ln -s real/m.h m.h",
            "mv real other; ln -sf other/m.h m.h",
            "echo --exclude other > options",
        ],
    );
}

#[test]
fn findings_follow_what_the_preprocessor_does_not_read() {
    let including = "void f(void) { __asm__ volatile(\".include \\\"body.inc\\\"\"); }\n";
    let defining = "__asm__(\".text; .globl g; .type g, @function; g: mov %rsi, %rax; ret\");\n";
    follows(
        &[
            ("a.c", including),
            ("body.inc", "nop\n"),
            ("b.c", defining),
            ("c.c", "long g(long, long);"),
        ],
        &["echo 'xor %ebx, %ebx' > body.inc", "echo 'long g(long);' > c.c"],
    );
    let generated = format!("#line 1 \"grammar.y\"\n{FAULTY}");
    follows(&[("a.c", &generated), ("grammar.y", FAULTY)], &["sed -i 's/^/   /' grammar.y"]);
}

#[test]
fn a_second_run_needs_neither_the_text_nor_a_probe_for_each_file() {
    let entry = |name| {
        format!(
            r#"{{"directory": ".", "file": "{name}.c", "command": "./cc -c {name}.c -o {name}.o"}}"#
        )
    };
    let database = format!("[{}, {}]", entry("a"), entry("b"));
    let main = format!("#include <stdlib.h>\n{FAULTY}");
    let files = [("a.c", &*main), ("b.c", &*main), ("compile_commands.json", &*database)];
    let Some(Project(scratch)) = Project::new("gcc", &files) else { return };
    sleep(Duration::from_millis(15));
    let lint = || scratch.shell("rm -f log; XDG_CACHE_HOME=$PWD/.cache \"$ASMLENS\" lint").stdout;
    let first = lint();
    // The texts are the two largest entries.
    scratch.shell("rm $(ls -S .cache/asmlens/* | head -2)").success();
    assert_eq!(lint(), first);
    assert!(first.contains("missing-clobber"));
    assert_eq!(scratch.read("log"), b"-v\n-\n");
}
