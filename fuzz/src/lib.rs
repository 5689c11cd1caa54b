//! Harnesses that feed arbitrary bytes to each parser. `fuzz/run` drives them with libFuzzer.

mod assembly;
mod bitcode;
mod c;
mod compiled;
mod link;
mod machine_code;
mod objects;
mod rust;
mod server;
mod syntax;

use std::path::Path;

/// One parser under test.
#[derive(Clone, Copy, Debug)]
pub struct Harness {
    /// What `fuzz/run` calls it.
    pub name: &'static str,
    /// Inputs to start from, made from the project's own fixtures.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Reads one input, and panics on a fault.
    pub run: fn(&[u8]),
}

/// Every harness.
pub const HARNESSES: &[Harness] = &[
    assembly::X86,
    assembly::AARCH64,
    assembly::ARM,
    assembly::RISCV,
    bitcode::BITCODE,
    c::HARNESS,
    compiled::HARNESS,
    link::LINK,
    machine_code::HARNESS,
    objects::GCC,
    objects::OBJECTS,
    rust::HARNESS,
    server::FRAMING,
    server::SESSION,
    syntax::HARNESS,
];

/// The contents of the files under a folder of the repository whose names end in `suffix`.
fn fixtures(folder: &str, suffix: &str) -> Vec<Vec<u8>> {
    let mut paths = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder)];
    let mut files = Vec::new();
    while let Some(path) = paths.pop() {
        if let Ok(entries) = path.read_dir() {
            paths.extend(entries.map(|entry| entry.expect("a readable folder").path()));
            paths.sort();
        } else if path.to_string_lossy().ends_with(suffix) {
            files.push(std::fs::read(path).expect("a readable fixture"));
        }
    }
    files
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_harness_has_seeds_and_survives_them_whole_or_cut() {
        for harness in super::HARNESSES {
            let seeds = (harness.seeds)();
            assert!(!seeds.is_empty(), "{}", harness.name);
            for seed in seeds.iter().step_by(seeds.len().div_ceil(40)) {
                (harness.run)(seed);
                (harness.run)(&seed[..seed.len() / 2]);
            }
        }
    }
}
