//! The lossless view gives its input back, and agrees with the parser on where statements are.

use std::path::{Path, PathBuf};

use asmlens_targets::mc::{Context, Span, Streamer};
use asmlens_targets::syntax::{BlockKind, ItemKind, SourceFile};
use asmlens_targets::{Assembler, Triple};
use asmlens_tests::repository;

use crate::language::cases;

fn assembler(triple: &str) -> Assembler {
    Assembler::new(&triple.parse().unwrap())
}

/// Each item but blanks and separators, as `Kind text`.
fn outline(triple: &str, text: &str) -> Vec<String> {
    let file = assembler(triple).syntax(text.as_bytes());
    assert_eq!(file.to_string(), text);
    let items =
        file.items().iter().filter(|it| !matches!(it.kind, ItemKind::Blank | ItemKind::Separator));
    items.map(|item| format!("{:?} {}", item.kind, &text[item.range.clone()])).collect()
}

#[test]
fn everything_is_there_as_typed() {
    let text = "\u{feff}#define N \\\r\n 2 // two\r\n.macro m a\n\\a\\()_x: mov /* in */ \\a, %eax # why\n.endm\n\
        .if 0; n = 1; .else\n) bad\n.ascii \"open\n.endif /* never closed";
    let expected = [
        "Preprocessor #define N \\\r\n 2",
        "Comment // two",
        "Directive .macro m a",
        "Label \\a\\()_x:",
        "Instruction mov /* in */ \\a, %eax",
        "Comment # why",
        "Directive .endm",
        "Directive .if 0",
        "Assignment n = 1",
        "Directive .else",
        "Error ) bad",
        "Error .ascii \"open",
        "Directive .endif",
        "Error /* never closed",
    ];
    assert_eq!(outline("x86_64-linux-gnu", text), expected);
}

#[test]
fn comments_and_separators_are_the_targets() {
    let text = "mov r0, #1 @ a; b";
    assert_eq!(
        outline("armv7-linux-gnueabihf", text),
        ["Instruction mov r0, #1", "Comment @ a; b"]
    );
    assert_eq!(outline("aarch64-linux-gnu", text), ["Instruction mov r0, #1 @ a", "Instruction b"]);
    assert_eq!(
        outline("aarch64-apple-darwin", text),
        ["Instruction mov r0, #1 @ a", "Comment ; b"]
    );
    assert_eq!(outline("x86_64-linux-gnu", "# if it is zero"), ["Comment # if it is zero"]);
}

#[test]
fn blocks_pair_up() {
    let text = ".macro m\n.if 1\n.endif\n.endm\n.rept 2\nnop";
    let file = assembler("x86_64-linux-gnu").syntax(text.as_bytes());
    let blocks = Vec::from_iter(
        file.blocks().iter().map(|it| (it.kind, &text[it.range.clone()], it.is_closed)),
    );
    let expected = [
        (BlockKind::Macro, ".macro m\n.if 1\n.endif\n.endm", true),
        (BlockKind::Conditional, ".if 1\n.endif", true),
        (BlockKind::Repeat, ".rept 2\nnop", false),
    ];
    assert_eq!(blocks, expected);
}

/// Notes the first statement outside expansions that is not exactly one item of the view.
struct Agreement<'a>(&'a SourceFile<'a>, Option<String>);

impl Streamer for Agreement<'_> {
    fn statement(&mut self, context: &Context, text: &[u8], span: Span) {
        let sources = context.sources();
        if let Some(place) = sources.locate(span).filter(|_| sources.outermost(span) == span) {
            let item = self.0.item_at(place.range.start);
            if item.is_none_or(|it| it.range != place.range || it.kind == ItemKind::Error) {
                self.1.get_or_insert_with(|| format!("`{}` is {item:?}", text.escape_ascii()));
            }
        }
    }
}

fn fault(triple: &Triple, text: &[u8]) -> Option<String> {
    let (mut assembler, mut printed) = (Assembler::new(triple), Vec::new());
    let file = assembler.syntax(text);
    file.write_to(&mut printed).unwrap();
    if printed != text || !file.is_complete() {
        return Some("it does not print as it was read".into());
    }
    let mut agreement = Agreement(&file, None);
    assembler.feed("case.s", text, &mut agreement);
    agreement.1.filter(|_| !assembler.has_errors())
}

#[test]
fn events_lead_back_to_their_items() {
    let triple = "x86_64-linux-gnu".parse().unwrap();
    let cases = ["expressions", "symbols", "macros", "x86"].map(cases).concat();
    let faults =
        cases.iter().filter_map(|(title, text)| Some((title, fault(&triple, text.as_bytes())?)));
    assert_eq!(Vec::from_iter(faults), []);
}

/// The fixtures, or the folder `$ASMLENS_ROUND_TRIP`. A folder named as a triple gives the target.
#[test]
fn whole_files_print_as_they_were_read() {
    let top = std::env::var_os("ASMLENS_ROUND_TRIP").map_or(repository("tests"), PathBuf::from);
    let (mut pending, mut faults, mut count) = (vec![top], Vec::new(), 0);
    let triple_of = |path: &Path| {
        let mut names = path.parent()?.iter().rev().filter_map(|name| name.to_str());
        names.find_map(|name| name.parse().ok().filter(|_| name.contains('-')))
    };
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("s")) {
            let triple = triple_of(&path).unwrap_or_else(|| "x86_64-linux-gnu".parse().unwrap());
            faults.extend(fault(&triple, &std::fs::read(&path).unwrap()).map(|it| (path, it)));
            count += 1;
        }
    }
    println!("{count} files");
    assert!(count > 0 && faults.is_empty(), "{faults:#?}");
}

#[test]
fn any_bytes_print_as_they_were_read() {
    let pieces: Vec<&[u8]> =
        b"a|1|:|;| |\n|\r|#|#if |#endif|@|/|*|\"|'|\\|(|)|%|=|.macro|.symver |\xff|\0"
            .split(|&it| it == b'|')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for triple in ["x86_64-linux-gnu", "armv7-linux-gnueabihf", "aarch64-apple-darwin"] {
        let assembler = assembler(triple);
        for _ in 0..3_000 {
            let text =
                Vec::from_iter((0..12).map(|_| pieces[random.usize(..pieces.len())])).concat();
            let mut printed = Vec::new();
            assembler.syntax(&text).write_to(&mut printed).unwrap();
            assert_eq!(printed, text);
        }
    }
}
