//! Link options that shorten start-up, which is much of a run on a small file.

use std::env;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=hot-code.ld");
    let setting = |name: &str| variable(&format!("CARGO_CFG_TARGET_{name}"));
    let is_dynamic_glibc = setting("OS") == "linux"
        && setting("ENV") == "gnu"
        && !setting("FEATURE").contains("crt-static");
    if !is_dynamic_glibc || env::var_os("CARGO_FEATURE_QUICK_START").is_none() {
        return;
    }
    // At a fixed address, as gcc's own programs are, there are no tables to relocate.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // The unwinder from its archive spares the loader a library.
    println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    let order = format!("-T{}/hot-code.ld", variable("CARGO_MANIFEST_DIR"));
    if variable("OPT_LEVEL") != "0" && linker_takes(&order) {
        println!("cargo::rustc-link-arg-bins={order}");
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Whether an empty program links with `option`. gold and mold read only simpler scripts.
fn linker_takes(option: &str) -> bool {
    let folder = PathBuf::from(variable("OUT_DIR"));
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("probe.rs")).arg("--out-dir").arg(&folder);
    rustc.args(["--target", &variable("TARGET"), &format!("-Clink-arg={option}")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    fs::write(folder.join("probe.rs"), "fn main() {}").is_ok()
        && rustc.output().is_ok_and(|output| output.status.success())
}
