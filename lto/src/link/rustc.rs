//! rustc as the command. Under `-Clto` it merges the crates' asm before any linker runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::command::{Command, InputFlags};
use super::inputs::Inputs;
use super::loader::Loader;
use super::plan::Plan;
use super::unit::{Asm, Engine};
use super::{Hazard, Host, Repair, RepairKind, Settings, Warning, hazards, host};
use crate::Name;

/// How many files beside a crate's root are searched for asm, before the crate is taken to have some.
const MAX_SOURCES: usize = 5000;

/// The options whose value is the next word, if it is not joined to them.
const WITH_VALUE: &str = "-A -C -D -F -L -W -Z -l -o --allow --cap-lints --cfg --check-cfg --codegen --color \
    --crate-name --crate-type --deny --diagnostic-width --edition --emit --error-format --explain --extern \
    --forbid --force-warn --json --out-dir --print --remap-path-prefix --remap-path-scope --sysroot --target --warn";

/// rustc's arguments, as pairs of an option and its value. A source is a value with no option.
pub(super) struct Invocation<'c>(Vec<(&'c [u8], &'c [u8])>);

impl<'c> Invocation<'c> {
    pub(super) fn of(command: &'c Command) -> Self {
        let mut words = command.words.iter().map(|word| &word.text[..]);
        let pairs = std::iter::from_fn(|| {
            let word = words.next()?;
            let takes_value = |name: &[u8]| WITH_VALUE.split(' ').any(|it| it.as_bytes() == name);
            Some(match word {
                _ if takes_value(word) => (word, words.next().unwrap_or_default()),
                [b'-', b'-', ..] => split(word),
                [b'-', _, _, ..] if takes_value(&word[..2]) => word.split_at(2),
                [b'-', _, ..] | [b'+', ..] => (word, &[][..]),
                _ => (&[][..], word),
            })
        });
        Self(pairs.collect())
    }

    fn values(&self, option: &str) -> impl DoubleEndedIterator<Item = &'c [u8]> {
        self.0.iter().filter(move |(name, _)| *name == option.as_bytes()).map(|(_, value)| *value)
    }

    fn lists(&self, option: &str) -> Vec<&'c [u8]> {
        self.values(option)
            .flat_map(|list| list.split(|&byte| byte == b','))
            .map(|it| split(it).0)
            .collect()
    }

    fn codegen(&self, name: &str) -> Option<&'c [u8]> {
        let options =
            self.0.iter().filter(|(name, _)| is_codegen(name)).map(|(_, value)| split(value));
        let same = |key: &[u8]| String::from_utf8_lossy(key).replace('_', "-") == name;
        options.rev().find(|(key, _)| same(key)).map(|(_, value)| value)
    }

    fn is_on(&self, name: &str) -> bool {
        self.codegen(name).is_some_and(|value| !matches!(value, b"n" | b"no" | b"off" | b"false"))
    }

    /// The output, apart from its prefix and extension.
    pub(super) fn output(&self) -> PathBuf {
        let last = |option| self.values(option).next_back();
        let name = [last("--crate-name").or(last("")), self.codegen("extra-filename")];
        let in_folder = host::path(last("--out-dir").unwrap_or_default())
            .join(host::path(&name.map(Option::unwrap_or_default).concat()));
        last("-o").map_or(in_folder, host::path)
    }

    pub(super) fn optimises_across_crates(&self) -> bool {
        let (kinds, outputs) = (self.lists("--crate-type"), self.lists("--emit"));
        let is_library =
            !kinds.is_empty() && kinds.iter().all(|kind| matches!(*kind, b"lib" | b"rlib"));
        let makes_code = outputs.is_empty()
            || outputs.iter().any(|it| !matches!(*it, b"metadata" | b"dep-info"));
        let only_prints =
            self.values("--print").any(|it| !matches!(it, b"link-args" | b"native-static-libs"));
        let linker_optimises =
            self.is_on("linker-plugin-lto") && !kinds.contains(&&b"staticlib"[..]);
        (self.is_on("lto") || linker_optimises)
            && !is_library
            && makes_code
            && !only_prints
            && self.values("").next().is_some()
    }
}

fn is_codegen(option: &[u8]) -> bool {
    matches!(option, b"-C" | b"--codegen")
}

/// `KEY=VALUE`
fn split(word: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'=', word).map_or((word, &[]), |at| (&word[..at], &word[at + 1..]))
}

pub(super) fn analyse<'a>(command: &'a Command, host: &'a dyn Host) -> (Inputs<'a>, Plan) {
    let invocation = Invocation::of(command);
    let mut loader = Loader::new(command, host);
    if invocation.is_on("linker-plugin-lto") {
        let cause = "under `-Clinker-plugin-lto` it is the linker that must run through asmlens";
        loader.warn(Warning::new("rustc", cause));
        return (loader.inputs, Plan::default());
    }
    let whole = InputFlags { whole_archive: true, ..InputFlags::default() };
    for library in libraries(&invocation, host) {
        loader.file(&library, 0, whole);
    }
    let source = host::path(invocation.values("").next().unwrap_or_default());
    let has_asm = loader.inputs.units.iter().any(|unit| unit.asm().is_some_and(Asm::matters));
    if has_asm || sources_have_asm(host, &source) {
        match own_bitcode(command, &invocation, host) {
            Ok(bitcode) => loader.compiled(&bitcode, &source, 0, whole),
            Err(error) => loader.broken_source(&source, error),
        }
    }
    let mut inputs = loader.inputs;
    let is_thin = invocation.codegen("lto") == Some(b"thin");
    let plan = plan(command, host, &mut inputs, is_thin);
    (inputs, plan)
}

/// rustc takes no single object out of LTO, so the repair is the strongest LTO that has no hazard.
fn plan<'a>(
    command: &'a Command,
    host: &'a dyn Host,
    inputs: &mut Inputs<'a>,
    is_thin: bool,
) -> Plan {
    let mut find = |engine| {
        inputs.units.iter_mut().for_each(|unit| unit.engine = engine);
        hazards::find(command, host, inputs, &Settings::default()).list
    };
    let found = find(if is_thin { Engine::Thin } else { Engine::Full });
    let Some(first) = found.first().map(|finding| finding.hazard.clone()) else {
        return Plan::default();
    };
    let under_thin = find(Engine::Thin);
    let mut flags = if is_thin { vec![] } else { vec!["-Clto=thin"] };
    let needs_no_import =
        |it: &hazards::Finding| matches!(it.remedy, hazards::Remedy::ForbidImport(_));
    if !under_thin.iter().all(needs_no_import) {
        let is_path = under_thin.iter().any(|it| {
            it.hazard.kind == super::HazardKind::RelativePath
                && it.remedy == hazards::Remedy::Unknown
        });
        flags = if has_machine_code(inputs) && !is_path { vec!["-Clto=off"] } else { vec![] };
    } else if !under_thin.is_empty() {
        flags.push("-Cllvm-args=-import-instr-limit=0");
    }
    let hazards = found.into_iter().map(|it| Hazard { repaired: !flags.is_empty(), ..it.hazard });
    with_flags(&flags, hazards.collect(), &first.input, first.symbol.as_ref(), &first.problem)
}

/// Cargo leaves machine code out of the libraries for a build with LTO.
fn has_machine_code(inputs: &Inputs<'_>) -> bool {
    let mut libraries = inputs.objects.iter().filter(|object| object.archive.is_some());
    libraries.all(|it| it.bitcode.is_none_or(|code| code.len() < it.bytes.len()))
}

/// The plan with the least LTO that rustc can still build, if any crate has asm.
pub(super) fn fallback(inputs: &Inputs<'_>, planned: &Plan) -> Option<Plan> {
    let input = &inputs.units.iter().find(|unit| unit.asm().is_some())?.label;
    let flags = match has_machine_code(inputs) {
        true => vec!["-Clto=off"],
        false => vec!["-Clto=thin", "-Cllvm-args=-import-instr-limit=0"],
    };
    Some(with_flags(&flags, planned.hazards.clone(), input, None, super::run::LINK_FAILED))
}

fn with_flags(
    flags: &[&str],
    hazards: Vec<Hazard>,
    input: &str,
    symbol: Option<&Name>,
    reason: &str,
) -> Plan {
    let repair = |flag: &&str| Repair {
        kind: RepairKind::Flag,
        input: input.into(),
        symbol: symbol.cloned(),
        flag: Some((*flag).into()),
        reason: reason.into(),
    };
    let (repairs, flags) =
        (flags.iter().map(repair).collect(), flags.iter().map(|&it| it.into()).collect());
    Plan { hazards, repairs, flags, ..Plan::default() }
}

/// The crates that `--extern` names, and those in the `-L` folders that their metadata mentions.
fn libraries(invocation: &Invocation<'_>, host: &dyn Host) -> Vec<PathBuf> {
    let folders =
        invocation.values("-L").map(|it| if it.contains(&b'=') { split(it).1 } else { it });
    let files = folders.flat_map(|folder| host.list(&host::path(folder)));
    let is_rlib = |path: &PathBuf| path.extension().is_some_and(|it| it == "rlib");
    let (hashed, plain): (Vec<_>, Vec<_>) =
        files.filter(is_rlib).partition(|it| suffix(it).is_some());
    let named =
        invocation.values("--extern").map(|it| host::path(split(it).1).with_extension("rlib"));
    // Outside Cargo, `extern crate` may find any library in the folders.
    let mut found: Vec<_> = named.filter(|path| host.is_file(path)).chain(plain).collect();
    let mut mentioned = FxHashSet::default();
    for library in found.iter().filter(|_| !hashed.is_empty()) {
        let metadata = host.read(&library.with_extension("rmeta")).or_else(|_| host.read(library));
        let metadata = metadata.unwrap_or_default();
        let suffixes =
            memchr::memchr_iter(b'-', metadata).filter_map(|at| metadata.get(at + 1..at + 17));
        mentioned.extend(suffixes.filter(|it| it.iter().all(u8::is_ascii_hexdigit)));
    }
    found.extend(
        hashed.into_iter().filter(|it| suffix(it).is_some_and(|it| mentioned.contains(it))),
    );
    let mut seen = FxHashSet::default();
    found.retain(|path| seen.insert(host.canonical(path)));
    found
}

/// The hash that Cargo puts after a crate's name.
fn suffix(library: &Path) -> Option<&[u8]> {
    let hash = host::bytes(library.file_stem()?).rsplit(|&byte| byte == b'-').next()?;
    (hash.len() == 16 && hash.iter().all(u8::is_ascii_hexdigit)).then_some(hash)
}

/// Whether any Rust file beside or below the crate's root invokes an asm macro.
fn sources_have_asm(host: &dyn Host, root: &Path) -> bool {
    let mut pending = vec![root.to_owned()];
    pending.extend(host.list(&Path::new(".").join(root).with_file_name("")));
    for _ in 0..MAX_SOURCES {
        let Some(path) = pending.pop() else { return false };
        let name = path.file_name().map_or(&[][..], host::bytes);
        if name.ends_with(b".rs") || path == root {
            if host.read(&path).map_or(true, |text| memchr::memmem::find(text, b"asm!").is_some()) {
                return true;
            }
        } else if !name.starts_with(b".") && !host.is_file(&path.join("CACHEDIR.TAG")) {
            pending.extend(host.list(&path));
        }
    }
    true
}

/// Compiles the crate as far as bitcode, without LTO.
fn own_bitcode(
    command: &Command,
    invocation: &Invocation<'_>,
    host: &dyn Host,
) -> std::io::Result<PathBuf> {
    let folder = host.temporary_folder()?;
    let mut words = command.program.clone();
    for &(option, value) in &invocation.0 {
        let is_output = matches!(
            option,
            b"-o" | b"--out-dir" | b"--emit" | b"--json" | b"--error-format" | b"--print"
        );
        let replaced = matches!(
            split(value).0,
            b"lto" | b"incremental" | b"codegen-units" | b"extra-filename"
        );
        if !(is_output || (is_codegen(option) && replaced)) {
            words.extend([option, value].into_iter().filter(|it| !it.is_empty()).map(host::word));
        }
    }
    let bitcode = folder.join("crate.bc");
    words.extend(
        [
            "--emit=llvm-bc",
            "-Ccodegen-units=1",
            "-Cno-prepopulate-passes",
            "-Cpasses=name-anon-globals",
            "-o",
        ]
        .map(OsString::from),
    );
    words.push(bitcode.clone().into());
    host::run(host, &words, None).map(|_| bitcode)
}
