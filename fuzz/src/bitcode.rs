//! Bitcode: every question that the reader answers, then every edit.

use asmlens_bitcode::{BitcodeFile, Edits, Module, StripMode};
use asmlens_lto::{ModuleSet, Reader};

use crate::{Harness, fixtures};

pub(crate) const BITCODE: Harness =
    Harness { name: "bitcode", seeds: || fixtures("fuzz/seeds/bitcode", ".bc"), run };

fn run(input: &[u8]) {
    let Ok(file) = BitcodeFile::parse(input) else { return };
    file.modules.iter().for_each(ask_everything);
    if let Ok(once) = file.write(&[]) {
        let again = BitcodeFile::parse(&once).expect("what was written can be read").write(&[]);
        assert!(again.is_ok_and(|again| again == once), "writing twice changes the bytes");
    }

    let modes = [StripMode::All, StripMode::Debug, StripMode::DebugDeclare, StripMode::DeadDebug];
    // Mutations in place keep the length, so the choice rests on the contents.
    let choice = input.iter().fold(0, |sum, &byte| sum ^ usize::from(byte));
    let mut edits = Edits::default();
    edits.strip(modes[choice % modes.len()]).replace_asm(0, "nop\n");
    for (id, _) in file.modules[0].iter_globals().take(3) {
        edits.protect(id);
    }
    let mut set = ModuleSet::new(Reader::default());
    let restricted = set.add("fuzz.bc", input).and_then(|()| set.internalize());
    let outputs = restricted.and_then(|()| set.write()).unwrap_or_default();
    for output in outputs.into_iter().chain(file.write(&[edits])) {
        BitcodeFile::parse(&output).expect("what was edited can be read");
    }
}

fn ask_everything(module: &Module<'_>) {
    for (id, global) in module.iter_globals() {
        let _ = (module.symbol_name(id), module.references(id), module.size_of(global.value_type));
    }
    let _ = (module.asm_calls(), module.summary());
    let _ = (module.compile_units(), module.source_functions());
}
