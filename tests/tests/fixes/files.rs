//! What `--fix` and `--diff` do to the user's files.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use asmlens_tests::{Scratch, require};

use crate::{FAULTY, FIXED, LINT};

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

#[test]
fn the_diff_changes_nothing_and_applies_as_the_fix() {
    require!("cc", "git");
    let as_saved: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', " ").into(),
        |text| [b"/* gr\xf6\xdfe */\n", text.as_bytes()].concat(),
    ];
    for (save, name) in as_saved.into_iter().zip(["a.c", "sub/a b.c", "ä\t.c", "-a.c"]) {
        let scratch = Scratch::default();
        scratch.write(name, save(FAULTY));
        assert_eq!(scratch.shell(&format!("{LINT} --diff > fix.patch")).status, 1);
        assert_eq!(scratch.read(name), save(FAULTY));
        scratch.shell("git apply fix.patch").success();
        assert_eq!(scratch.read(name), save(FIXED));
        assert_eq!(scratch.shell(&format!("{LINT} --diff")).success(), "");

        scratch.write(name, save(FAULTY));
        scratch.shell(&format!("{LINT} --fix")).success();
        assert_eq!(scratch.read(name), save(FIXED));
    }
}

#[test]
fn a_fixed_file_keeps_its_permissions_and_its_links() {
    require!("cc");
    let scratch = Scratch::default();
    let file = scratch.write("real/a.c", FAULTY);
    scratch
        .shell(&format!(
            "chmod 750 real/a.c && ln -s real/a.c link.c && {LINT} --fix link.c real/a.c"
        ))
        .success();
    assert!(scratch.path("link.c").is_symlink());
    assert_eq!(text(&scratch, "real/a.c"), FIXED);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(std::fs::read_dir(scratch.path("real")).unwrap().count(), 1);
}

#[test]
fn a_file_that_changes_during_the_run_is_left_alone() {
    require!("cc");
    let scratch = Scratch::default();
    scratch.write("a.c", FAULTY);
    // A compiler that saves the file, as an editor might, once it has read it.
    let compiler =
        "#!/bin/sh\ncc \"$@\" || exit\ncase \"$*\" in *-dD*) echo '/* new */' >> a.c; esac";
    scratch.write("slow-cc", compiler);
    let outcome = scratch.shell("chmod +x slow-cc && CC=$PWD/slow-cc $ASMLENS lint --fix a.c");
    assert_eq!(text(&scratch, "a.c"), format!("{FAULTY}/* new */\n"));
    assert!(
        outcome.status != 0 && outcome.stderr.contains("changed during the run"),
        "{outcome:?}"
    );
}

#[test]
fn a_header_is_fixed_once_for_all_that_include_it() {
    require!("cc");
    let scratch = Scratch::default();
    scratch.write("product.h", FAULTY);
    scratch.write("a.c", "#include \"product.h\"\n");
    scratch.write("sub/b.c", "#include \"../product.h\"\n");
    scratch.shell(&format!("{LINT} --fix a.c sub/b.c")).success();
    assert_eq!(text(&scratch, "product.h"), FIXED);
}

#[test]
fn an_unsafe_fix_waits_to_be_asked_for() {
    require!("cc");
    let scratch = Scratch::default();
    let source = r#"long f(long n) { long sum = 1; __asm__("addq %1, %0" : "=&r"(sum) : "r"(n)); return sum; }"#;
    scratch.write("a.c", source);
    let outcome = scratch.shell(&format!("{LINT} --fix a.c"));
    assert!(outcome.status == 1 && outcome.stderr.contains("--unsafe-fixes"), "{outcome:?}");
    assert_eq!(text(&scratch, "a.c"), source);
    scratch.shell(&format!("{LINT} --fix --unsafe-fixes a.c")).success();
    assert_eq!(text(&scratch, "a.c"), source.replace('=', "+").replacen('+', "=", 1));
}

#[test]
fn what_is_silenced_is_not_fixed() {
    require!("cc");
    let scratch = Scratch::default();
    let allowed =
        FAULTY.replace("    __asm__", "    /* asmlens: allow(missing-clobber) */\n    __asm__");
    scratch.write("allowed.c", &allowed);
    scratch.write("old.c", FAULTY);
    scratch.shell(&format!("{LINT} --write-baseline known.json"));
    scratch.shell(&format!("{LINT} --baseline known.json --fix")).success();
    assert_eq!((text(&scratch, "allowed.c"), text(&scratch, "old.c")), (allowed, FAULTY.into()));
}

#[test]
fn a_read_only_or_hard_linked_file_is_left_alone() {
    require!("cc");
    for (prepare, why) in [("chmod a-w a.c", "read-only"), ("ln a.c twin", "hard links")] {
        let scratch = Scratch::default();
        scratch.write("a.c", FAULTY);
        assert_eq!(scratch.shell(&format!("{prepare} && {LINT} --diff a.c")).stdout, "");
        let outcome = scratch.shell(&format!("{LINT} --fix a.c"));
        assert!(outcome.status == 1 && outcome.stderr.contains(why), "{outcome:?}");
        assert!(!outcome.stdout.contains("--fix does this"), "{outcome:?}");
        assert_eq!(text(&scratch, "a.c"), FAULTY);
    }
}

#[test]
fn a_fixed_file_keeps_its_owner() {
    require!("cc");
    let scratch = Scratch::default();
    let file = scratch.write("a.c", FAULTY);
    // Only root can give it away; for anyone else, this checks their own.
    let _ = std::os::unix::fs::chown(&file, Some(12345), Some(23456));
    let owner = || file.metadata().map(|it| (it.uid(), it.gid())).unwrap();
    let before = owner();
    scratch.shell(&format!("{LINT} --fix a.c")).success();
    assert_eq!((text(&scratch, "a.c"), owner()), (FIXED.into(), before));
}

#[test]
fn a_header_outside_the_project_is_fixed_only_if_its_folder_is_named() {
    require!("cc");
    for (folder, why) in [("../other", "outside the project"), ("vendor", "a dependency")] {
        let (scratch, header) = (Scratch::default(), format!("own/{folder}/product.h"));
        scratch.write("own/a.c", "#include <product.h>\n");
        scratch.write("own/vendor/.git", "");
        scratch.write(&header, FAULTY);
        let fix = format!("cd own && {LINT} --fix --unsafe-fixes -I {folder} a.c");
        let outcome = scratch.shell(&fix);
        assert!(outcome.status == 1 && outcome.stderr.contains(why), "{outcome:?}");
        assert_eq!(text(&scratch, &header), FAULTY);
        scratch.shell(&format!("{fix} {folder}")).success();
        assert_eq!(text(&scratch, &header), FIXED);
    }
}

#[test]
fn no_file_is_changed_through_a_line_marker() {
    require!("cc");
    for (name, make) in [
        ("a.i", "cc -E a.c -o a.i"),
        ("out.c", "cc -E a.c -o out.c"),
        ("parser.c", r#"(echo '#line 1 "a.c"'; cat a.c) > parser.c"#),
    ] {
        let scratch = Scratch::default();
        scratch.write("a.c", FAULTY);
        let outcome = scratch.shell(&format!("{make} && {LINT} --fix --unsafe-fixes {name}"));
        assert_eq!((outcome.status, text(&scratch, "a.c")), (1, FAULTY.into()), "{outcome:?}");
    }
}

#[test]
fn cargos_options_fix_the_package_or_workspace_and_nothing_outside() {
    let faulty = "pub fn f() { unsafe { core::arch::asm!(\"xor ecx, ecx\") } }\n";
    for (folder, options, has_git, expected) in [
        ("w/a", "--cargo", true, [true, false]),
        ("w/a", "--manifest-path Cargo.toml", false, [true, false]),
        ("w", "--workspace", true, [true, true]),
        ("w/a/src", "--workspace", false, [true, true]),
        ("w/a", "--package b", false, [false, true]),
    ] {
        let scratch = Scratch::default();
        scratch.write("w/Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\n");
        scratch.write("outside.rs", faulty);
        for name in ["a", "b"] {
            let root = format!("#[path = \"../../../outside.rs\"]\nmod outside;\n{faulty}");
            scratch
                .write(format!("w/{name}/Cargo.toml"), format!("[package]\nname = \"{name}\"\n"));
            scratch.write(format!("w/{name}/src/lib.rs"), root);
        }
        has_git.then(|| scratch.write("w/.git/HEAD", ""));
        let outcome =
            scratch.shell(&format!("cd {folder} && {LINT} --fix --unsafe-fixes {options}"));
        let is_fixed = |name| !text(&scratch, &format!("w/{name}/src/lib.rs")).ends_with(faulty);
        assert_eq!(["a", "b"].map(is_fixed), expected, "{options}: {outcome:?}");
        assert_eq!(text(&scratch, "outside.rs"), faulty, "{options}");
    }
}
