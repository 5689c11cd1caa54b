//! `asmlens.toml`, and the options that override it.

use asmlens_tests::require;

use crate::{FAULTY, Run, lint, lint_as_built, project};

/// As the first release documented it. It must stay readable.
const EVERY_KEY: &str = r#"
targets = ["x86_64-linux-gnu"]
compiler = "cc"
flags = ["-Iinc", "-DWANTED"]
exclude = ["vendor/"]
system-headers = false
dependencies = false

[rules]
missing-clobber = "error"
red-zone = "off"

[[overrides]]
paths = ["old/**"]
rules = { missing-clobber = "note" }

[[overrides]]
paths = ["old/worst.c"]
rules.missing-clobber = "off"
"#;

#[test]
fn rules_paths_and_flags_are_configured_from_above() {
    require!("cc");
    let scratch = project(&[
        ("asmlens.toml", EVERY_KEY),
        ("inc/deep.h", &format!("#ifdef WANTED\n{FAULTY}#endif\n")),
        ("vendor/v.h", &FAULTY.replace("bad", "theirs")),
        ("vendor/v.c", "#error not ours"),
        ("src/a.c", "#include <deep.h>\n#include \"../vendor/v.h\""),
        ("old/a.c", FAULTY),
        ("old/worst.c", FAULTY),
    ]);
    let all = ["inc/deep.h:2 error missing-clobber", "old/a.c:1 note missing-clobber"];
    assert_eq!(lint_as_built(&scratch, "").findings(), all);
    let below = Run::of(scratch.shell("cd src && \"$ASMLENS\" lint --format json a.c"));
    assert!(below.findings()[0].ends_with("/inc/deep.h:2 error missing-clobber"));

    assert_eq!(lint(&scratch, "old").status, 0);
    assert_eq!(lint(&scratch, "src -- -UWANTED").findings(), [""; 0]);
    assert_eq!(lint(&scratch, "--allow missing-clobber").findings(), [""; 0]);
    assert_eq!(lint(&scratch, "--select named-label").findings(), [""; 0]);
    let flagged = ["old/worst.c:1 warning missing-clobber"];
    assert_eq!(lint(&scratch, "old/worst.c --warn missing-clobber").findings(), flagged);
    assert_eq!(lint(&scratch, "old/worst.c --no-config").findings(), flagged);
    lint(&scratch, "vendor/v.c").says(0, "every file is excluded");
}

#[test]
fn each_configured_target_is_checked() {
    require!("cc");
    let scratch = project(&[
        ("asmlens.toml", "targets = [\"x86_64-linux-gnu\", \"i686-linux-gnu\"]"),
        ("a.c", &format!("#ifdef __x86_64__\n{FAULTY}#elif __i386__\n{FAULTY}#endif")),
    ]);
    assert_eq!(lint_as_built(&scratch, "").places(), ["a.c:2", "a.c:4"]);
    assert_eq!(lint(&scratch, "").places(), ["a.c:2"]);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, message) in [
        ("\nexlude = []", "asmlens.toml:2:1: unknown key `exlude`; did you mean `exclude`?"),
        (
            "[rules]\nmissing_clober = \"off\"",
            ":2:1: unknown rule `missing_clober`; did you mean `missing-clobber`?",
        ),
        ("[rules]\nred-zone = \"warn\"", ":2:12: unknown level `warn`; did you mean `warning`?"),
        ("[[overrides]]\npath = []", ":2:1: unknown key `path`; did you mean `paths`?"),
        ("\n[[overrides]]\nflags = []", ":2:1: an override needs `paths`"),
        ("flags = \"-O2\"", ":1:9: expected a list of strings"),
        ("exclude = [\"a{\"]", "asmlens.toml:1:11: "),
        ("# a\n\nflags = [", "asmlens.toml:3:"),
    ] {
        lint(&project(&[("asmlens.toml", text)]), "").says(2, message);
    }
    lint(&project(&[]), "--allow foo").says(2, "unknown rule `foo`; the known ones are ");
    lint(&project(&[]), "--allow red-zon").says(2, "did you mean `red-zone`?");
}

#[test]
fn it_may_be_saved_by_any_editor() {
    require!("cc");
    let scratch = project(&[("a.c", FAULTY)]);
    scratch
        .write("asmlens.toml", b"\xef\xbb\xbf# caf\xe9\r\n[rules]\t\r\nmissing-clobber = \"off\" ");
    assert_eq!(lint(&scratch, "").status, 0);
    scratch.write("asmlens.toml", b"");
    assert_eq!(lint(&scratch, "").status, 1);
    scratch.write("asmlens.toml", b"\xff\xfe#\0");
    lint(&scratch, "").says(2, "UTF-16");
}

#[test]
fn another_cpu_is_skipped_and_a_misspelt_one_is_refused() {
    let scratch = project(&[("a.rs", "fn f() { unsafe { core::arch::asm!(\"nop\") } }\n")]);
    for cpu in ["sparc64", "m68k", "hexagon"] {
        let run = lint(&scratch, &format!("a.rs --target {cpu}-linux-gnu"));
        assert_eq!((run.status, run.count("skipped")), (1, 1));
    }
    lint(&scratch, "a.rs --target aarch46-linux-gnu").says(2, "did you mean `aarch64`?");
    scratch.write("asmlens.toml", "targets = [\"misp-linux-gnu\"]\n");
    lint(&scratch, "a.rs").says(2, "unknown CPU `misp`");
}
