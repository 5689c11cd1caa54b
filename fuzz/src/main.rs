//! libFuzzer, running the harness that `$HARNESS` names. It first writes the seeds to `$CORPUS`.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use asmlens_fuzz::{HARNESSES, Harness};

static HARNESS: LazyLock<Harness> = LazyLock::new(|| {
    let name = std::env::var("HARNESS").unwrap_or_default();
    HARNESSES.iter().copied().find(|harness| harness.name == name).unwrap_or_else(|| {
        HARNESSES.iter().for_each(|harness| println!("{}", harness.name));
        std::process::exit(i32::from(!name.is_empty()))
    })
});

fn write_seeds() {
    let seeds = (HARNESS.seeds)();
    let folder = PathBuf::from(std::env::var_os("CORPUS").expect("a folder in $CORPUS"));
    for (index, seed) in seeds.into_iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{index}")), seed).expect("a writable folder");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| (HARNESS.run)(input));
