//! Each file in `fixtures/asm` names its target on its first line, with any options, and marks the line of each
//! finding with `expect: RULE`.

use asmlens_tests::{Outcome, Scratch, asmlens, repository, require};
use serde_json::Value;

fn findings(report: &Value) -> Vec<(u64, String)> {
    let each = report["findings"].as_array().unwrap().iter();
    each.map(|it| (it["line"].as_u64().unwrap(), it["rule"].as_str().unwrap().into())).collect()
}

fn lint(scratch: &Scratch, arguments: &[&str]) -> Value {
    let outcome = scratch.asmlens(&[&["lint", "--format", "json"], arguments].concat());
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"))
}

#[test]
fn each_fixture_gives_the_findings_that_it_states() {
    for entry in repository("tests/fixtures/asm").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let marked =
            |line: &str, mark| Some(line.split_once(mark)?.1.split(' ').next()?.to_owned());
        let target = marked(&text, "target: ").unwrap();
        let options =
            text.lines().next().and_then(|it| it.split_once("options: ")).map_or("", |it| it.1);
        let expected: Vec<_> = (1..)
            .zip(text.lines())
            .filter_map(|(at, line)| Some((at, marked(line, "expect: ")?)))
            .collect();
        let scratch = Scratch::default();
        for (name, text) in [
            ("plain.s", text.clone()),
            ("windows.s", format!("\u{feff}{}", text.replace('\n', "\r\n"))),
        ] {
            scratch.write(name, text);
            let report = lint(
                &scratch,
                &Vec::from_iter(
                    [name, "--target", &target].into_iter().chain(options.split_whitespace()),
                ),
            );
            assert_eq!(findings(&report), expected, "{} as {name}: {report:#}", path.display());
            assert_eq!(report["summary"]["skipped"], 0, "{}", path.display());
        }
    }
}

#[test]
fn a_wrong_frame_is_explained() {
    let mut command = asmlens();
    command.args(["lint", "x86_64-frames.s", "--target", "x86_64-linux-gnu"]);
    let outcome = Outcome::of(command.current_dir(repository("tests/fixtures/asm")));
    assert_eq!(outcome.status, 1);
    insta::assert_snapshot!(outcome.stdout);
}

#[test]
fn a_preprocessed_file_is_reported_at_its_own_lines() {
    require!("gcc");
    let scratch = Scratch::default();
    scratch.write("entry.h", "#define ENTRY(name) name: .cfi_startproc\n\n\n");
    scratch.write("a.S", "#include \"entry.h\"\nENTRY(f)\n#ifdef SAVE\n  push %rbx\n#endif\n  call g\n  .cfi_endproc\n");
    let rules = |flags: &[&str]| {
        findings(&lint(&scratch, &[&["a.S", "--target", "x86_64-linux-gnu"], flags].concat()))
    };
    assert_eq!(rules(&["-DSAVE"]), [(1, "executable-stack".into()), (4, "cfi-mismatch".into())]);
    assert_eq!(rules(&["--", "-Wa,--noexecstack"]), [(4, "unchecked-asm".into())]);
}

#[test]
fn an_unknown_instruction_makes_the_file_skipped() {
    let scratch = Scratch::default();
    scratch.write("a.s", "th.mveqz a0, a1, a2\nj .Lnowhere\n");
    let report = lint(&scratch, &["a.s", "--target", "riscv32imac-unknown-none-elf"]);
    assert_eq!(findings(&report), [(1, "unchecked-asm".into()), (2, "undefined-label".into())]);
    assert_eq!(
        (&report["summary"]["analysed"], &report["summary"]["skipped"]),
        (&0.into(), &1.into())
    );
}
