//! Link options that shorten start-up, which is much of a run on a small file.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let is_dynamic_glibc = setting("OS") == "linux"
        && setting("ENV") == "gnu"
        && !setting("FEATURE").contains("crt-static");
    if is_dynamic_glibc && env::var_os("CARGO_FEATURE_QUICK_START").is_some() {
        // At a fixed address, as gcc's own programs are, there are no tables to relocate.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // The unwinder from its archive spares the loader a library.
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
}
