//! Assembly. An input's first byte chooses the object format and the assembler to follow.

use std::path::Path;

use asmlens_targets::Assembler;
use asmlens_targets::asmparser::Limits;
use asmlens_targets::mc::module_info::ModuleInfo;
use asmlens_targets::mc::{Context, Flavor, Printer, Recorder, Span, Streamer};

use crate::{Harness, fixtures};

pub(crate) const X86: Harness = Harness {
    name: "x86",
    seeds,
    run: |input| {
        run(
            &["x86_64-linux-gnu", "i686-linux-gnu", "x86_64-apple-darwin", "i686-windows-gnu"],
            input,
        )
    },
};

pub(crate) const AARCH64: Harness = Harness {
    name: "aarch64",
    seeds,
    run: |input| run(&["aarch64-linux-gnu", "aarch64-apple-darwin", "aarch64-windows-gnu"], input),
};

pub(crate) const ARM: Harness = Harness {
    name: "arm",
    seeds,
    run: |input| run(&["armv7-linux-gnueabihf", "thumbv7em-none-eabi"], input),
};

pub(crate) const RISCV: Harness = Harness {
    name: "riscv",
    seeds,
    run: |input| run(&["riscv64-linux-gnu", "riscv32-linux-gnu"], input),
};

/// Short runs of lines from every assembly fixture, which suit a fuzzer better than whole files.
pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let files = [".cases", ".s", ".txt"].map(|suffix| fixtures("tests", suffix)).concat();
    let text = String::from_utf8_lossy(&files.join(&b'\n')).into_owned();
    let cases = text.split("\n=== ").flat_map(|case| {
        let lines: Vec<_> = case.lines().skip(1).collect();
        lines
            .chunks(25)
            .map(|lines| format!("0{}\n", lines.join("\n")).into_bytes())
            .collect::<Vec<_>>()
    });
    cases.collect()
}

struct SpansHoldTheirText;

impl Streamer for SpansHoldTheirText {
    fn statement(&mut self, context: &Context, text: &[u8], span: Span) {
        assert!(span == Span::NONE || context.sources().text(span) == text);
    }
}

fn run(triples: &[&str], input: &[u8]) {
    let Some((&choice, text)) = input.split_first() else { return };
    let triple = triples[usize::from(choice >> 1) % triples.len()].parse().expect("a known triple");
    let mut assembler = Assembler::new(&triple);
    if choice & 1 == 1 {
        assembler.set_flavor(Flavor::Llvm);
    }
    let mut limits = Limits::default();
    limits.expanded_bytes = 64 << 10;
    assembler.set_limits(limits);
    let own_text = text.to_vec();
    assembler.set_loader(move |_: &Path| Ok(own_text.clone()));
    let mut out = (
        (Recorder::default(), (Printer::new(std::io::sink()), SpansHoldTheirText)),
        (
            ModuleInfo::new(triple.frame_convention()),
            asmlens_lint::FileCheck::new(&triple, Path::new("fuzz.s")),
        ),
    );
    assembler.feed("fuzz.s", text, &mut out);
    assembler.finish();

    let (context, ((recorder, _), (info, check))) = (assembler.context(), out);
    recorder.symbols(context).for_each(drop);
    info.finish(context);
    check.finish(context, assembler.diagnostics());
    for diagnostic in assembler.diagnostics() {
        assert!(context.sources().place(diagnostic.span).is_some(), "{diagnostic:?} has no place");
    }
}
