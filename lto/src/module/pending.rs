//! Holds the place of the parser's facade until that has landed.
#![allow(missing_docs, unused_variables)]

use asmlens_targets::Triple;
use asmlens_targets::mc::{Cause, Context, Diagnostic, Flavor, Span, Streamer};

pub struct Assembler(Context, Vec<Diagnostic>);

impl Assembler {
    pub fn new(triple: &Triple) -> Self {
        Self(Context::new(triple.format()), Vec::new())
    }
    pub fn set_flavor(&mut self, flavor: Flavor) {}
    pub fn feed(&mut self, name: &str, bytes: Vec<u8>, out: &mut impl Streamer) -> Span {
        let span =
            self.0.sources_mut().add_file(name, bytes, None).map_or(Span::NONE, |t| t.span());
        self.1.push(*Diagnostic::error(Cause::Foreign, span, "assembly is not read yet"));
        span
    }
    pub fn finish(&mut self, out: &mut impl Streamer) {}
    pub fn context(&self) -> &Context {
        &self.0
    }
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.1
    }
}
