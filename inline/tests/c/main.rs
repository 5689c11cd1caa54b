//! The C front end, on text that needs no preprocessor.

mod context;
mod fixes;
mod mutations;
mod operands;
mod places;
mod statements;

use asmlens_inline::block::{Settings, Unit};
use asmlens_inline::c::{Extractor, Preprocessed};

fn extract(target: &str, is_cxx: bool, text: &str) -> Unit {
    let mut input = Preprocessed::new("test.i", text);
    input.is_cxx = is_cxx;
    let extractor = Extractor::new(|_| Err(std::io::ErrorKind::NotFound.into()));
    extractor.extract(input, Ok(Settings::new(target.parse().unwrap()))).unit
}

fn c(text: &str) -> Unit {
    extract("x86_64-linux-gnu", false, text)
}

fn cxx(text: &str) -> Unit {
    extract("x86_64-linux-gnu", true, text)
}
