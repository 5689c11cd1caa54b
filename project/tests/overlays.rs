//! Unsaved text is checked in place of what the disk holds.

use std::fs;

use asmlens_project::{Options, Project};
use asmlens_tests::require;

/// Each problem as `FILE:LINE RULE`, where `saved` is on the disk and `unsaved` is not.
fn check(saved: &[(&str, &str)], unsaved: (&str, &str)) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    saved.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let options = Options {
        paths: vec![folder.path().join(saved[0].0)],
        overlays: [(folder.path().join(unsaved.0), unsaved.1.into())].into(),
        targets: vec!["x86_64-linux-gnu".into()],
        flags: vec!["-Wa,--noexecstack".into(), format!("-I{}", folder.path().display())],
        no_config: true,
        ..Options::default()
    };
    let results = Project::open(options).unwrap().check(None).unwrap();
    assert!(results.failures.is_empty(), "{:?}", results.failures);
    let show = |problem: &asmlens_project::Problem| {
        let site = &problem.primary.site;
        assert!(site.file.path.starts_with(folder.path().canonicalize().unwrap()), "{site}");
        let name = site.file.path.file_name().unwrap().display();
        format!("{name}:{} {}", site.line, problem.rule.name())
    };
    results.problems.iter().map(show).collect()
}

#[test]
fn c_files_and_their_headers() {
    require!("cc");
    let faulty = "\nvoid f(void) { __asm__ volatile(\"movl $1, %%ebx\" :); }\n";
    let saved = [("a.c", "#include \"a.h\"\n"), ("a.h", "")];
    assert_eq!(check(&saved, ("a.c", faulty)), ["a.c:2 missing-clobber"]);
    assert_eq!(check(&saved, ("a.h", faulty)), ["a.h:2 missing-clobber"]);
    let allowed = format!("// asmlens: allow(missing-clobber){faulty}");
    assert_eq!(check(&[("a.c", faulty)], ("a.c", &allowed)), [""; 0]);
}

#[test]
fn assembly_files_and_their_includes() {
    let saved = [("a.s", ".include \"b.s\"\n"), ("b.s", "nop\n")];
    assert_eq!(check(&saved, ("a.s", "\njmp 1f\n")), ["a.s:2 undefined-label"]);
    assert_eq!(check(&saved, ("b.s", "\njmp 1f\n")), ["b.s:2 undefined-label"]);
}

#[test]
fn rust_files() {
    let faulty = "\nfn f() { unsafe { core::arch::asm!(\"xor ecx, ecx\") } }\n";
    assert_eq!(check(&[("a.rs", "")], ("a.rs", faulty)), ["a.rs:2 missing-clobber"]);
}
