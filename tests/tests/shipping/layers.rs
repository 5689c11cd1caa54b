//! What each crate must not depend on, as `ARCHITECTURE.md` has it.

use std::process::Command;

use asmlens_tests::{Outcome, repository, require};
use serde_json::Value;

/// Each published crate, and the only crates of the workspace that it may use.
const LAYERS: [(&str, &str); 13] = [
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
    ("asmlens", "targets bitcode disassembler driver inline flow lint lto project"),
];

/// Outside crates, and the only published crates that may use each.
const CONFINED: [(&str, &str); 6] = [
    ("clap", "asmlens"),
    ("codespan-reporting", "asmlens"),
    ("signal-hook", "asmlens"),
    ("iced-x86", "targets disassembler"),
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
