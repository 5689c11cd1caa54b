//! The lossless view, the index and renaming. An input's first byte chooses the target.

use std::path::Path;

use asmlens_targets::Assembler;
use asmlens_targets::asmparser::Limits;
use asmlens_targets::index::{Index, Spelling};

use crate::{Harness, assembly};

pub(crate) const HARNESS: Harness = Harness { name: "syntax", seeds: assembly::seeds, run };

const TRIPLES: [&str; 5] = [
    "x86_64-linux-gnu",
    "aarch64-apple-darwin",
    "armv7-linux-gnueabihf",
    "riscv64-linux-gnu",
    "i686-windows-gnu",
];

fn run(input: &[u8]) {
    let Some((&choice, text)) = input.split_first() else { return };
    let triple = TRIPLES[usize::from(choice) % TRIPLES.len()].parse().expect("a known triple");
    let assembler = || {
        let (mut assembler, mut limits) = (Assembler::new(&triple), Limits::default());
        limits.expanded_bytes = 16 << 10;
        assembler.set_limits(limits);
        assembler.set_loader(|_: &Path| Ok(b"included: .long included".to_vec()));
        assembler
    };

    let (file, mut printed) = (assembler().syntax(text), Vec::new());
    file.write_to(&mut printed).expect("a write to memory");
    assert_eq!(printed, text);
    for item in file.items() {
        assert_eq!(file.item_at(item.range.start), Some(item));
        assert!(text[item.range.clone()].starts_with(file.head(item)));
    }

    let index = Index::new(assembler(), "fuzz.s", text);
    for mention in index.names().flat_map(|name| &name.mentions) {
        let place = &mention.location;
        assert!(index.context().sources().file_text(place.file).get(place.range.clone()).is_some());
    }
    let Some(name) = index.names().nth(usize::from(choice) / TRIPLES.len() % 4) else { return };
    for place in name.mentions.iter().take(4).map(|mention| &mention.location) {
        assert!(index.at(place.file, place.range.start).any(|(found, _)| found == name));
        index.expansion(place.file, place.range.start);
    }
    if let Ok(edits) = index.rename(name, "renamed", assembler()) {
        assert!(edits.is_empty() || name.mentions.iter().all(|it| it.spelling != Spelling::Pasted));
        for pair in edits.windows(2) {
            let (first, second) = (&pair[0].location, &pair[1].location);
            assert!((first.file, first.range.end) <= (second.file, second.range.start));
        }
    }
}
