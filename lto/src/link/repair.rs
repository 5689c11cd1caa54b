//! Carries out a plan: makes the temporary files, and the command that links them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use asmlens_bitcode::{BitcodeFile, Edits};
use asmlens_driver::response;

use super::command::{Command, Linker, Role, Source, Word};
use super::inputs::{Entry, File, Inputs, ObjectId};
use super::plan::{self, Change, Plan};
use super::unit::Unit;
use super::{Host, host, toolchain};
use crate::archive;

/// Arguments of more bytes than this go into a response file. Windows allows 32 KiB in all.
const MAX_ARGUMENT_BYTES: usize = 30_000;

pub(super) fn apply(
    command: &Command,
    host: &dyn Host,
    inputs: &Inputs<'_>,
    plan: &Plan,
) -> io::Result<Vec<OsString>> {
    let mut added = Vec::new();
    for name in &plan.kept {
        let joined = command.is_driver() && !name.contains(&b',') && !name.starts_with(b"@");
        match joined {
            true => added.push(host::word(&[b"-Wl,-u,", &name[..]].concat())),
            false => added.extend(command.spell(&[forwarded(b"-u"), forwarded(name)])),
        }
    }
    added.extend(plan.flags.iter().map(|flag| host::word(flag)));
    let (mut arguments, written) = match plan.changes.is_empty() {
        true => (command.given.clone(), added),
        false => {
            let editor = Editor { command, host, inputs, plan };
            (Vec::new(), [command.spell(&editor.words()?), added].concat())
        }
    };
    if written.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_ARGUMENT_BYTES {
        let file = host::stash(
            host,
            "arguments".as_ref(),
            &response::join(written.iter().map(host::bytes)),
        )?;
        arguments.push(host::word(&[b"@", host::bytes(&file)].concat()));
    } else {
        arguments.extend(written);
    }
    Ok([&command.program[..], &arguments].concat())
}

fn forwarded(text: &[u8]) -> Word {
    Word::new(text, Role::Forwarded)
}

struct Editor<'e, 'a> {
    command: &'e Command,
    host: &'e dyn Host,
    inputs: &'e Inputs<'a>,
    plan: &'e Plan,
}

/// What becomes of the words that name one input.
#[derive(Default)]
struct Splice {
    words: Vec<Word>,
    replaces: bool,
}

impl Editor<'_, '_> {
    fn words(&self) -> io::Result<Vec<Word>> {
        let (mut splices, mut done) = (BTreeMap::<usize, Splice>::new(), BTreeSet::new());
        for entry in &self.inputs.entries {
            let (objects, is_first) = match entry.file {
                File::Object(id) => (id..id + 1, done.insert(id)),
                File::Archive(number) => {
                    let members = self.inputs.archives[number].members.clone();
                    (members.clone(), !members.is_empty() && done.insert(members.start))
                }
            };
            let changed: Vec<_> =
                self.plan.changes.range(objects.clone()).map(|it| *it.0).collect();
            if changed.is_empty() {
                continue;
            }
            let splice = splices.entry(entry.input).or_default();
            match entry.file {
                File::Object(id) => *splice = self.object(id, entry)?,
                File::Archive(number) if entry.state.whole_archive => {
                    splice.replaces = true;
                    let members: Vec<_> = objects.filter(|_| is_first).collect();
                    splice
                        .words
                        .extend(self.members(&self.inputs.archives[number].path, &members)?);
                }
                // These come first, so the archive has no need to give up its own copies of them.
                File::Archive(number) if is_first => {
                    let words = self.members(&self.inputs.archives[number].path, &changed)?;
                    splice.words.extend(self.between(
                        "--whole-archive",
                        words,
                        "--no-whole-archive",
                    ));
                }
                File::Archive(_) => {}
            }
        }
        let (mut words, mut copied) = (Vec::new(), 0);
        for (input, splice) in splices {
            let range = &self.command.inputs[input].words;
            words.extend_from_slice(&self.command.words[copied..range.start]);
            words.extend(splice.words);
            copied =
                if splice.replaces { range.end.min(self.command.words.len()) } else { range.start };
        }
        words.extend_from_slice(&self.command.words[copied..]);
        Ok(words)
    }

    fn between(&self, open: &str, words: Vec<Word>, close: &str) -> Vec<Word> {
        if self.command.options.linker == Linker::Darwin && open == "--whole-archive" {
            return words;
        }
        [vec![forwarded(open.as_bytes())], words, vec![forwarded(close.as_bytes())]].concat()
    }

    fn object(&self, id: ObjectId, entry: &Entry) -> io::Result<Splice> {
        let input = &self.command.inputs[entry.input];
        // After `-x`, a driver would take any file for a source.
        let role = match input.source {
            Source::File(_) => self.command.words[input.words.start].role,
            _ => Role::Forwarded,
        };
        let words = vec![Word::new(host::bytes(&self.file(id)?), role)];
        let words =
            if entry.state.lazy { self.between("--end-lib", words, "--start-lib") } else { words };
        Ok(Splice { words, replaces: true })
    }

    /// An archive of the same name, which is how scripts and `--exclude-libs` know its members.
    fn members(&self, original: &Path, members: &[ObjectId]) -> io::Result<Vec<Word>> {
        let word = |path: PathBuf| forwarded(host::bytes(&path));
        if self.command.options.linker == Linker::Darwin || members.is_empty() {
            return members.iter().map(|&id| self.file(id).map(word)).collect();
        }
        let contents: Vec<_> =
            members.iter().map(|&id| self.contents(id)).collect::<Result<_, _>>()?;
        let names = members.iter().map(|&id| host::bytes(&self.inputs.objects[id].name));
        let bytes = archive::write(names.zip(contents.iter().map(Vec::as_slice)));
        Ok(vec![word(host::stash(self.host, original, &bytes)?)])
    }

    fn file(&self, id: ObjectId) -> io::Result<PathBuf> {
        let name = &self.inputs.objects[id].name;
        // clang would compile a `.bc` file again.
        let name = if name.extension().is_some_and(|it| it == "bc") {
            &name.with_extension("o")
        } else {
            name
        };
        host::stash(self.host, name, &self.contents(id)?)
    }

    fn contents(&self, id: ObjectId) -> io::Result<Vec<u8>> {
        let object = &self.inputs.objects[id];
        let Some(change) = self.plan.changes.get(&id) else { return Ok(object.bytes.to_vec()) };
        let named =
            |cause: &dyn std::fmt::Display| io::Error::other(format!("{}: {cause}", object.label));
        let code = match object.bitcode {
            Some(bitcode) if !change.edits.is_empty() => {
                self.edited(id, bitcode, change).map_err(|e| named(&e))?
            }
            Some(bitcode) if change.native.is_some() => bitcode.to_vec(),
            _ => object.bytes.to_vec(),
        };
        let Some(native) = &change.native else { return Ok(code) };
        let unit = &self.inputs.units[object.units.start];
        toolchain::machine_code(self.command, self.host, unit, &code, native).map_err(|e| named(&e))
    }

    fn edited(
        &self,
        id: ObjectId,
        bitcode: &[u8],
        change: &Change,
    ) -> asmlens_bitcode::Result<Vec<u8>> {
        let units = self.inputs.objects[id].units.clone();
        let edits = |id| {
            change
                .edits
                .get(&id)
                .map_or_else(Edits::default, |it| edits(&self.inputs.units[id], it))
        };
        BitcodeFile::parse(bitcode)?.write(&units.map(edits).collect::<Vec<_>>())
    }
}

fn edits(unit: &Unit<'_>, wanted: &plan::Edits) -> Edits {
    let mut edits = Edits::default();
    let id = |name: &crate::Name| unit.global(name)?.id;
    for global in wanted.protected.iter().filter_map(id) {
        edits.protect(global);
    }
    for function in wanted.kept_at_home.iter().filter_map(id) {
        edits.forbid_import(function);
    }
    // A blank fragment makes no piece.
    let fragments = unit.bitcode().into_iter().flat_map(|module| module.asm.iter().enumerate());
    for (piece, (fragment, _)) in
        fragments.filter(|(_, it)| !it.text.trim_ascii().is_empty()).enumerate()
    {
        if let Some(text) = wanted.asm.get(&piece) {
            edits.replace_asm(fragment, text.clone());
        }
    }
    edits
}
