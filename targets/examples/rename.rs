//! Prints a file, expanded, with one symbol renamed: even where a macro pastes the name together,
//! and never where the same word is a mnemonic, a register or part of a string.
//!
//! `cargo run -p asmlens-targets --example rename -- OLD NEW FILE.s [TRIPLE]`

use std::collections::BTreeSet;
use std::error::Error;
use std::io::Write;

use asmlens_targets::mc::{Attribute, Common, Context, Expr, Span, Streamer, Symbol};
use asmlens_targets::{Assembler, Triple};

struct Renamer {
    old: String,
    new: String,
    /// Where the current statement spells the old name.
    mentions: BTreeSet<Span>,
    output: Vec<u8>,
}

impl Renamer {
    fn note(&mut self, context: &Context, symbol: Symbol, span: Span) {
        if context.name(symbol) == self.old.as_str() {
            self.mentions.insert(span);
        }
    }
}

impl Streamer for Renamer {
    fn label(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.note(context, symbol, span);
    }

    fn reference(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.note(context, symbol, span);
    }

    fn assignment(&mut self, context: &Context, symbol: Symbol, _: &Expr, span: Span) {
        self.note(context, symbol, span);
    }

    fn attribute(&mut self, context: &Context, symbol: Symbol, _: Attribute, span: Span) {
        self.note(context, symbol, span);
    }

    fn common(&mut self, context: &Context, symbol: Symbol, _: Common, span: Span) {
        self.note(context, symbol, span);
    }

    fn symbol_size(&mut self, context: &Context, symbol: Symbol, size: &Expr, span: Span) {
        self.note(context, symbol, span);
        size.for_each_symbol(&mut |mention| self.note(context, mention.symbol, mention.span));
    }

    fn statement(&mut self, _: &Context, text: &[u8], span: Span) {
        let mut copied = 0;
        let is_inside = |it: &Span| span.start <= it.start && it.end <= span.end;
        for mention in std::mem::take(&mut self.mentions).into_iter().filter(is_inside) {
            self.output.extend(&text[copied..(mention.start - span.start) as usize]);
            self.output.extend(self.new.bytes());
            copied = (mention.end - span.start) as usize;
        }
        self.output.extend(text[copied..].iter().chain(b"\n"));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let mut next = || arguments.next().ok_or("usage: rename OLD NEW FILE.s [TRIPLE]");
    let (old, new, path) = (next()?, next()?, next()?);
    let triple = next().map_or_else(|_| Triple::host(), |it| it.parse())?;

    let mut renamer = Renamer { old, new, mentions: BTreeSet::new(), output: Vec::new() };
    let mut assembler = Assembler::new(&triple);
    assembler.feed(&path, std::fs::read(&path)?, &mut renamer);
    assembler.finish();
    assembler.check()?;
    Ok(std::io::stdout().write_all(&renamer.output)?)
}
