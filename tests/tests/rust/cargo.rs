//! Finding the crates of a package or workspace.

use std::path::Path;

use asmlens_tests::{Outcome, Scratch, asmlens_path, require};
use serde_json::Value;

use crate::{FAULTY, Linted};

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"1.2.3\"\nedition = \"2024\"\n{rest}")
}

/// Every Rust file has one fault, so the findings tell which were read.
fn workspace() -> Scratch {
    let scratch = Scratch::default();
    let root = r#"
        [workspace]
        members = ["crates/*", "odd näme"]
        exclude = ["crates/excluded"]
        dependencies.inherited.path = "inherited"
        [dependencies]
        inherited.workspace = true
        [target.'cfg(windows)'.dev-dependencies]
        helper.path = "helper"
    "#;
    let listed = r#"
        autobins = false
        build = "make.rs"
        [lib]
        path = "code.rs"
        [[bin]]
        name = "wanted"
        [[test]]
        name = "moved"
        path = "elsewhere/moved.rs"
    "#;
    for (folder, name, rest, files) in [
        ("", "top", root, "src/lib.rs src/main.rs build.rs examples/a.rs benches/b/main.rs"),
        ("crates/a", "a", "", "src/lib.rs src/orphan.rs src/bin/x.rs tests/t.rs"),
        (
            "crates/b",
            "b",
            listed,
            "code.rs make.rs build.rs src/lib.rs src/bin/wanted.rs src/bin/other.rs elsewhere/moved.rs tests/moved.rs",
        ),
        ("crates/excluded", "excluded", "", "src/lib.rs"),
        ("odd näme", "odd", "", "src/lib.rs"),
        ("inherited", "inherited", "", "src/lib.rs"),
        ("helper", "helper", "", "src/lib.rs"),
        ("stranger", "stranger", "", "src/lib.rs"),
    ] {
        scratch.write(Path::new(folder).join("Cargo.toml"), manifest(name, rest));
        for file in files.split(' ') {
            scratch.write(Path::new(folder).join(file), FAULTY);
        }
    }
    scratch.write("crates/README.md", "");
    scratch
}

#[test]
fn the_crates_are_those_that_cargo_builds() {
    require!("cargo");
    let scratch = workspace();
    let metadata = scratch.shell("cargo metadata --no-deps --format-version 1").success();
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let targets = packages.iter().flat_map(|package| package["targets"].as_array().unwrap());
    let top = format!("{}/", metadata["workspace_root"].as_str().unwrap());
    let mut expected: Vec<_> =
        targets.map(|target| target["src_path"].as_str().unwrap().replace(&top, "")).collect();
    // Packages that are no members are in the folder all the same.
    expected.extend(["crates/excluded/src/lib.rs".into(), "stranger/src/lib.rs".into()]);
    expected.sort();

    let linted = Linted::new(&scratch, &[]);
    let mut found = linted.each("file");
    found.sort();
    assert_eq!(found, expected);
}

#[test]
fn packages_are_chosen_as_in_cargo() {
    let scratch = workspace();
    let files =
        |line: &str| Linted::of(scratch.shell(&format!("{line} --format json"))).each("file").len();
    assert_eq!(files("$ASMLENS lint crates/a"), 3);
    assert_eq!(files("$ASMLENS lint --manifest-path crates/a/Cargo.toml"), 3);
    assert_eq!(files("$ASMLENS lint crates/a/Cargo.toml"), 3);
    assert_eq!(files("$ASMLENS lint --package a --package odd"), 4);
    assert_eq!(files("cd crates/a/src && $ASMLENS lint --cargo"), 3);
    assert_eq!(files("cd crates/a && $ASMLENS lint --workspace"), files("$ASMLENS lint"));
    assert_eq!(files("cd stranger && $ASMLENS lint --workspace"), 1);
    let unknown = scratch.asmlens(&["lint", "--package", "c"]);
    assert!(unknown.status == 2 && unknown.stderr.contains("no package `c`"), "{unknown:?}");
}

#[test]
fn cargo_runs_it_as_a_subcommand() {
    require!("cargo");
    let folder = asmlens_path().with_file_name("");
    let line = format!(
        "cd crates/a/src; PATH='{}':$PATH cargo asmlens -p odd --format json",
        folder.display()
    );
    assert_eq!(Linted::of(workspace().shell(&line)).each("rule"), ["missing-clobber"]);
}

#[test]
fn features_are_open_until_they_are_named() {
    let scratch = Scratch::default();
    let features =
        "[features]\ndefault = [\"usual\"]\nusual = []\nrare = [\"implied\"]\nimplied = []";
    scratch.write("Cargo.toml", manifest("p", features));
    let mut root = String::from("#[cfg(not(feature = \"usual\"))] mod bare;");
    for name in ["bare", "implied", "rare", "usual"] {
        scratch.write(format!("src/{name}.rs"), FAULTY);
        root.extend((name != "bare").then(|| format!("#[cfg(feature = \"{name}\")] mod {name};")));
    }
    scratch.write("src/lib.rs", root);
    let modules = |arguments: &[&str]| {
        Linted::new(&scratch, arguments)
            .each("file")
            .join(" ")
            .replace("src/", "")
            .replace(".rs", "")
    };
    assert_eq!(modules(&[]), "bare implied rare usual");
    assert_eq!(modules(&["--no-default-features"]), "bare");
    assert_eq!(modules(&["--features", "p/implied"]), "implied usual");
    assert_eq!(modules(&["--no-default-features", "-F", "rare"]), "bare implied rare");
    assert_eq!(modules(&["--all-features"]), "implied rare usual");
    assert_eq!(scratch.asmlens(&["lint", "--features", "rear"]).status, 2);
}

#[test]
fn a_file_is_read_as_part_of_its_crate() {
    let scratch = Scratch::default();
    scratch.write("Cargo.toml", manifest("p", ""));
    let root = r#"macro_rules! widen { () => { "cqo" } } mod port; mod other;"#;
    scratch.write("src/lib.rs", root);
    scratch.write("src/port.rs", FAULTY.replace("\"cqo\"", "widen!()"));
    scratch.write("src/other.rs", FAULTY);
    scratch.write("src/orphan.rs", FAULTY);
    let linted = Linted::new(&scratch, &["src/port.rs", "src/orphan.rs"]);
    assert_eq!(linted.each("file"), ["src/lib.rs", "src/orphan.rs"]);
    assert_eq!((linted.count("analysed"), linted.count("skipped")), (2, 0));
}

#[test]
fn the_configured_target_tells_the_cpu_of_code_that_names_none() {
    let scratch = Scratch::default();
    scratch.write("Cargo.toml", manifest("p", ""));
    // Sets the flags in Thumb, and is as valid in AArch64.
    scratch.write(
        "src/lib.rs",
        r#"fn f() { asm!("cmp {0}, {0}", "nop", in(reg) 1u32, options(preserves_flags)) }"#,
    );
    let messages = |target: &str| {
        scratch.write(".cargo/config.toml", format!("build.target = \"{target}\""));
        scratch.asmlens(&["effects", "src/lib.rs"]).stdout
    };
    assert!(messages("thumbv7em-none-eabi").contains("thumbv7em"));
    assert!(messages("targets/aarch64-kernel.json").contains("aarch64"));
}

#[test]
fn dependencies_are_left_out_unless_asked_for() {
    require!("cargo");
    let scratch = Scratch::default();
    scratch.write("app/Cargo.toml", manifest("app", "[dependencies]\nbelow.path = \"../below\""));
    scratch.write("app/src/lib.rs", FAULTY);
    scratch.write("below/Cargo.toml", manifest("below", ""));
    scratch.write("below/src/lib.rs", FAULTY);
    assert_eq!(Linted::new(&scratch, &["app"]).each("file").len(), 1);
    assert_eq!(Linted::new(&scratch, &["app", "--dependencies"]).each("file").len(), 2);
}

#[test]
fn a_broken_manifest_is_named_with_its_line_and_hides_no_other() {
    let scratch = workspace();
    scratch.write("crates/a/Cargo.toml", "[package]\r\nname = \"a\"\r\nversion = \r\n");
    let Linted { outcome: Outcome { status, stdout, stderr }, .. } = Linted::new(&scratch, &[]);
    assert_eq!(status, 2);
    assert!(stderr.contains("crates/a/Cargo.toml:3: "), "{stderr}");
    assert!(stdout.contains("crates/b/code.rs"), "{stdout}");
}

#[test]
fn a_manifest_is_read_by_cargo_s_rules() {
    let source = r#"fn f() { asm!(concat!("mov e", env!("CARGO_PKG_NAME"), ", ", env!("CARGO_PKG_VERSION_MINOR"))) }"#;
    for manifest in [
        "[project]\nname = \"cx\"\nversion = \"0.1.0\"",
        "[package]\nname = \"cx\"",
        "[workspace.package]\nversion = \"1.2.3\"\n[package]\nname = \"cx\"\nversion.workspace = true",
    ] {
        let scratch = Scratch::default();
        scratch.write("Cargo.toml", manifest);
        scratch.write("src/lib.rs", source);
        assert_eq!(Linted::new(&scratch, &[]).each("rule"), ["missing-clobber"], "{manifest}");
    }
}
