//! What each crate must not depend on, as `ARCHITECTURE.md` has it.

use std::path::Path;
use std::process::Command;

use asmlens_tests::{Outcome, repository, require};
use serde_json::Value;

/// Each published crate, and the only crates of the workspace that it may use.
const LAYERS: [(&str, &str); 14] = [
    ("mc", ""),
    ("bitcode", ""),
    ("driver", ""),
    ("asmparser", "mc"),
    ("targets", "mc asmparser"),
    ("inline", "targets bitcode"),
    ("disassembler", "targets"),
    ("flow", "targets"),
    ("lint", "targets inline flow"),
    ("lto", "targets bitcode driver inline"),
    ("capi", "targets bitcode lto"),
    ("project", "targets bitcode disassembler driver inline lint lto"),
    ("server", "targets flow lint project"),
    ("asmlens", "server targets bitcode disassembler driver inline flow lint lto project"),
];

/// Outside crates, and the only published crates that may use each.
const CONFINED: [(&str, &str); 7] = [
    ("clap", "asmlens"),
    ("codespan-reporting", "asmlens"),
    ("signal-hook", "asmlens"),
    ("iced-x86", "targets disassembler"),
    ("lsp-server", "server"),
    ("syn", "inline"),
    ("toml", "project"),
];

#[test]
fn each_crate_uses_only_the_layers_below_it() {
    require!("cargo");
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(repository(""));
    let metadata: Value = serde_json::from_str(&Outcome::of(&mut cargo).success()).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let name_of = |it: &Value| it["name"].as_str().unwrap().to_owned();
    let mut checked = 0;
    for package in packages.iter().filter(|package| package["publish"].is_null()) {
        let name = name_of(package).replace("asmlens-", "");
        let layer = LAYERS.iter().find(|(own, _)| *own == name);
        let (_, below) = layer.unwrap_or_else(|| panic!("`{name}` has no row in `LAYERS`"));
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for used in dependencies.filter(|it| it["kind"] != "dev").map(name_of) {
            let is_allowed = match used.strip_prefix("asmlens-") {
                Some(used) => below.split(' ').any(|it| it == used),
                None => CONFINED
                    .iter()
                    .all(|(it, user)| *it != used || user.split(' ').any(|it| it == name)),
            };
            assert!(is_allowed, "`{name}` must not depend on `{used}`");
            checked += 1;
        }
    }
    assert!(checked > LAYERS.len());
}

/// The crates that ask `targets` for a CPU's facts, and so need no change for a new CPU.
const CPU_NEUTRAL: [&str; 6] = ["flow", "lint", "lto", "project", "server", "cli"];

#[test]
fn no_crate_above_targets_names_a_cpu() {
    let is_exempt = |path: &Path| path.ends_with("tests.rs");
    let mut pending = CPU_NEUTRAL.map(|name| repository(name).join("src")).to_vec();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "rs") && !is_exempt(&path) {
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let is_variant =
                |rest: &str| !rest.starts_with(char::is_lowercase) && !rest.starts_with("ALL");
            let names_one = code.split("Arch::").skip(1).any(is_variant);
            assert!(!names_one, "{}: add the fact to `targets::cpu::Cpu` instead", path.display());
        }
    }
}
