//! Each file of `fixtures/arm` gives the symbols of the assembled object, and nothing in it is
//! called invalid.

use asmlens_targets::effects::Unmatched;
use asmlens_tests::{Scratch, repository, require};

/// The names that a linker could see.
fn names(listing: &str) -> Vec<&str> {
    // A row ends in a letter, a blank and a name.
    let rows = listing.lines().map(|row| &row[row.rfind(' ').unwrap() - 1..]);
    let made_up = ["$", ".", "ltmp", "L", "@", "_GLOBAL_OFFSET_TABLE_"];
    let mut rows: Vec<_> =
        rows.filter(|row| !made_up.iter().any(|it| row[2..].starts_with(it))).collect();
    rows.sort_unstable();
    rows
}

#[test]
fn fixtures_give_the_assemblers_symbols() {
    require!("aarch64-linux-gnu-as", "arm-linux-gnueabihf-as", "llvm-mc-22", "llvm-nm-22");
    for entry in std::fs::read_dir(repository("tests/fixtures/arm")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        // The first line names the target.
        let target = text.split([' ', ':']).nth(1).unwrap();
        let assembler = match target {
            crate::AARCH64 => "aarch64-linux-gnu-as".into(),
            crate::ARM => "arm-linux-gnueabihf-as".into(),
            _ => format!("llvm-mc-22 -filetype=obj -triple={target}"),
        };
        let scratch = Scratch::default();
        scratch.write("case.s", &text);
        let real = scratch.shell(&format!("{assembler} case.s -o case.o && llvm-nm-22 case.o"));
        let ours = scratch.asmlens(&["symbols", "case.s", "--target", target, "--format", "nm"]);
        let refusals = crate::read(target, &text).instructions.into_iter();
        crate::assert_none(
            refusals.filter(|it| matches!(it.2, Err(Unmatched::Invalid(_)))).map(|it| it.0),
        );
        assert_eq!(ours.stderr, "", "{}", path.display());
        assert_eq!(names(&ours.success()), names(&real.success()), "{}", path.display());
    }
}

/// GNU as looks for no register where a label must be, and compilers rely on that.
#[test]
fn a_label_may_be_spelled_like_a_register() {
    let text =
        "b x0; bl sp; adrp x0, v1; cbz x0, w1; ldr x0, =x3; ldr x0, d2; add x0, x0, :lo12:q1";
    assert_eq!(
        crate::read(crate::AARCH64, text).references,
        ["x0", "sp", "v1", "w1", "x3", "d2", "q1"]
    );
    let text = "b r0; bleq sp; blx d1; blx r1; ldr r0, =r3; ldr r0, a1; movw r0, #:lower16:s1";
    assert_eq!(crate::read(crate::ARM, text).references, ["r0", "sp", "d1", "r3", "a1", "s1"]);
}

#[test]
fn an_instruction_newer_than_the_tables_is_read() {
    for target in [crate::AARCH64, crate::ARM] {
        let reading = crate::read(target, "frobnicate gently, d1, [sp, #offset]");
        assert_eq!((reading.diagnostics, reading.references), (vec![], vec!["offset".to_owned()]));
    }
}

#[test]
fn rarer_spellings_name_no_symbol() {
    let lines = [
        "unit .req p15; cache .req c7; mcr unit, 0, r0, cache, c0, 0",
        "vcvt d4.f, d5.u32, #5",
        "ldm r0, {r1}|0xf0; stm r0, 6",
        "tans f0, f1; adfd f0, f1, #0f1; cfadds mvf1, mvf2, mvf3",
        ".fnstart; .save f4, 2; .save {wr10-wr11}; .cantunwind; .fnend",
        ".thumb; movs r0, #:lower0_7:#a; bfcsel b, c, d, eq",
    ];
    let reading = crate::read(crate::ARM, &lines.join("\n"));
    assert!(reading.diagnostics.is_empty(), "{:?}", reading.diagnostics);
    assert_eq!(reading.references, ["a", "b", "c", "d"]);
}

#[test]
fn spelled_flags_and_aliases_of_tiles_name_no_symbol() {
    let text = "ccmp x1, x2, NzCv, ge; tile .req za1; slice .req za0h
        zero {tile.s, za0.s}; addha tile.s, p0/m, p1/m, z1.s; mova z0.d, p0/m, slice.d[w12, 1]";
    let reading = crate::read(crate::AARCH64, text);
    assert_eq!((reading.diagnostics, reading.references), (vec![], vec![]));
}
