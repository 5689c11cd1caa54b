//! Reads a bitcode file and writes it again: `cargo run --example rewrite IN OUT [GLOBAL]...`.
//!
//! The globals that are named are added to `llvm.compiler.used` on the way.

use asmlens_bitcode::{BitcodeFile, Edits};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output, names @ ..] = arguments.as_slice() else {
        return Err("usage: rewrite IN OUT [GLOBAL]...".into());
    };
    let data = std::fs::read(input)?;
    let file = BitcodeFile::parse(&data)?;
    let mut edits = Edits::default();
    for name in names {
        let global = file.modules[0].find_global(name.as_encoded_bytes());
        edits.protect(global.ok_or_else(|| format!("there is no global {}", name.display()))?);
    }
    Ok(std::fs::write(output, file.write(&[edits])?)?)
}
