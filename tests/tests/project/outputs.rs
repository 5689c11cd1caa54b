//! An output option replaces only an earlier output.

use asmlens_tests::require;

use crate::{FAULTY, project};

const FILES: [(&str, &str); 7] = [
    ("a.i", FAULTY),
    ("b.i", FAULTY),
    ("Makefile", "all:\n\techo done\n\n# end\n"),
    ("package.json", "{\"name\": \"p\"}"),
    ("main.s", "\t.include \"part.s\"\n"),
    ("part.s", "\tnop\n"),
    ("hand.s", "start: nop # by hand\n"),
];

#[test]
fn a_slip_replaces_no_source_or_input() {
    let scratch = project(&FILES);
    scratch.shell("ln -s a.i link.json; ln part.s same.s").success();
    for arguments in [
        "lint --write-baseline *.i",
        "lint a.i --write-baseline Makefile",
        "lint b.i --write-baseline link.json",
        "link --report package.json -- true",
        "link --report a.i -- cc a.i",
        "expand part.s -o same.s",
        "expand main.s -o ./part.s",
        "expand -o hand.s main.s",
        "expand main.s -o Makefile",
        "strip -o a.i b.bc",
        "internalize b.bc --keep-file Makefile -o Makefile",
    ] {
        let outcome = scratch.shell(&format!("\"$ASMLENS\" {arguments}"));
        assert!(
            outcome.status == 2 && outcome.stderr.contains("would replace"),
            "{arguments}: {outcome:?}"
        );
    }
    for (name, text) in FILES {
        assert_eq!(scratch.read(name), text.as_bytes());
    }
}

#[test]
fn an_earlier_output_is_replaced() {
    require!("clang-22");
    let scratch = project(&FILES);
    scratch.shell("clang-22 --target=x86_64-linux-gnu -flto -c a.i").success();
    for arguments in [
        "lint a.i --target x86_64-linux-gnu --write-baseline .baseline",
        "link --report report -- true",
        "expand hand.s --target x86_64-linux-gnu --show-encoding -o out.s",
        "strip a.o -o stripped",
        "strip a.o -o a.o",
    ] {
        scratch.shell(&format!("\"$ASMLENS\" {arguments} && \"$ASMLENS\" {arguments}")).success();
    }
}
