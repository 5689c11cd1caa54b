//! Carries out a plan: makes the temporary files, and the command that links them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;

use asmlens_bitcode::{BitcodeFile, Edits};
use asmlens_driver::response;

use super::command::{Command, InputKind, Linker, OutputKind, Role, Tool, Word};
use super::inputs::{File, Inputs, ObjectId};
use super::keep::{self, Reference};
use super::plan::{self, Change, Plan};
use super::substitutes::Substitutes;
use super::unit::Unit;
use super::{Host, host, toolchain};
use crate::archive;
use crate::native::NativeObject;

/// Arguments of more bytes than this go into a response file. Windows allows 32 KiB in all.
const MAX_ARGUMENT_BYTES: usize = 30_000;

pub(super) struct Editor<'e, 'a> {
    pub(super) command: &'e Command,
    pub(super) host: &'e dyn Host,
    pub(super) inputs: &'e Inputs<'a>,
    pub(super) plan: &'e Plan,
    /// Where to link to, if not to the command's own output.
    pub(super) output: Option<&'e Path>,
}

impl Editor<'_, '_> {
    /// The program and its arguments, and the files that stand in for the inputs.
    pub(super) fn apply(&self) -> io::Result<(Vec<OsString>, Substitutes)> {
        let (command, plan) = (self.command, self.plan);
        let mut substitutes = Substitutes::default();
        let mut added: Vec<_> = plan.flags.iter().map(|flag| host::word(flag)).collect();
        added.extend(self.output.into_iter().flat_map(|path| match command.tool {
            Tool::Linker(Linker::Coff) => vec![host::word(&[b"-out:", host::bytes(path)].concat())],
            _ => vec!["-o".into(), path.into()],
        }));
        let is_edited = !plan.changes.is_empty() || !plan.references.is_empty();
        let (mut arguments, mut written) = match is_edited {
            true => (Vec::new(), command.spell(&self.words(&mut substitutes)?)),
            false => (command.given.clone(), Vec::new()),
        };
        if is_edited && self.inputs.compiler_messages.is_some() && command.is_clang(self.host) {
            written.push("-Wno-unused-command-line-argument".into());
        }
        if command.options.linker == Linker::Darwin
            && plan.changes.values().any(|change| change.native.is_some())
            && !command.words.iter().any(|word| word.text == b"-oso_prefix")
        {
            // Mach-O's debug map has the path of each object.
            let root = host::identity(self.host, &self.host.temporary_folder()?).with_file_name("");
            written
                .extend(command.spell(&[forwarded(b"-oso_prefix"), forwarded(host::bytes(&root))]));
        }
        written.extend(added);
        if written.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_ARGUMENT_BYTES {
            let text = response::join(written.iter().map(host::bytes));
            let file = host::stash(self.host, "arguments".as_ref(), &text)?;
            written = vec![host::word(&[b"@", host::bytes(&file)].concat())];
        }
        arguments.extend(written);
        Ok(([&command.program[..], &arguments].concat(), substitutes))
    }

    fn words(&self, substitutes: &mut Substitutes) -> io::Result<Vec<Word>> {
        let (command, inputs) = (self.command, self.inputs);
        // The file that each of the command's inputs becomes.
        let mut replaced = BTreeMap::new();
        for entry in &inputs.entries {
            let is_compiled = matches!(command.inputs[entry.input].source, InputKind::Code(..));
            let path = inputs.path(entry.file);
            if substitutes.of(path).is_none()
                && let Some(contents) = self.new_contents(entry.file, is_compiled)?
            {
                substitutes.add(self.host, path, &contents)?;
            }
            replaced.extend(
                substitutes
                    .of(path)
                    .filter(|_| !entry.through_script)
                    .map(|it| (entry.input, it.to_owned())),
            );
        }
        for script in &inputs.scripts {
            if let Some(text) = substitutes.in_script(script) {
                let copy = substitutes.add(self.host, &script.path, &text)?;
                replaced.extend(script.input.map(|input| (input, copy)));
            }
        }
        let mut references = self.references(substitutes)?;

        let (mut words, mut copied) = (Vec::new(), 0);
        for (number, input) in command.inputs.iter().enumerate() {
            let range = input.words.start..input.words.end.min(command.words.len());
            words.extend_from_slice(&command.words[copied..range.start]);
            words.extend(references.remove(&number).unwrap_or_default());
            match replaced.get(&number) {
                Some(copy) => {
                    words.extend(self.naming(number, &command.words[range.clone()], copy))
                }
                None => words.extend_from_slice(&command.words[range.clone()]),
            }
            copied = range.end;
        }
        words.extend_from_slice(&command.words[copied..]);
        words.retain(|word| word.role != Role::Language || inputs.compiler_messages.is_none());
        Ok(words)
    }

    /// The words that name `copy` in the way that `original` named an input.
    fn naming(&self, input: usize, original: &[Word], copy: &Path) -> Vec<Word> {
        let (input, copy) = (&self.command.inputs[input], host::bytes(copy));
        if let (InputKind::File(path) | InputKind::Script(path), [options @ .., last]) =
            (&input.source, original)
            && let Some(option) = last.text.strip_suffix(host::bytes(path))
        {
            return [options, &[Word::new([option, copy].concat(), last.role)]].concat();
        }
        let option = input.state.unexported.then(|| forwarded(b"-load_hidden"));
        option.into_iter().chain([forwarded(copy)]).collect()
    }

    /// For each input with asm, the words that make its references ahead of it. There they extract
    /// the same archive members as they would without LTO.
    fn references(&self, substitutes: &mut Substitutes) -> io::Result<BTreeMap<usize, Vec<Word>>> {
        let (command, inputs) = (self.command, self.inputs);
        let mut by_input = BTreeMap::<_, (ObjectId, Vec<Reference>)>::new();
        for (reference, holder) in self.plan.references.values() {
            let Some(entry) = inputs.entry_of(*holder) else { continue };
            let name = match command.is_wrapped(&reference.name) {
                true => [b"__real_", &*reference.name].concat().into(),
                false => reference.name.clone(),
            };
            let (_, references) = by_input.entry(entry.input).or_insert((*holder, Vec::new()));
            references.push(Reference { name, ..reference.clone() });
        }
        let mut words = BTreeMap::new();
        for (input, (holder, references)) in by_input {
            // With machine code among its inputs, `gcc -r` would generate code for the rest.
            let is_relocatable = command.options.output == OutputKind::Relocatable;
            let object = keep::object(inputs, holder, &references).filter(|_| !is_relocatable);
            let added = match (object, inputs.entry_of(holder)) {
                (Some(object), Some(entry)) => {
                    let path =
                        substitutes.add_beside(self.host, inputs.path(entry.file), &object)?;
                    let dashes = if command.options.linker == Linker::Coff { "-" } else { "--" };
                    let [end, start] = ["end", "start"].map(|it| format!("{dashes}{it}-lib"));
                    match command.inputs[input].state.lazy {
                        true => vec![end.into(), host::bytes(&path).into(), start.into()],
                        false => vec![host::bytes(&path).into()],
                    }
                }
                _ => references.iter().flat_map(|it| [b"-u".to_vec(), it.name.to_vec()]).collect(),
            };
            words.insert(input, added.iter().map(|word| forwarded(word)).collect());
        }
        Ok(words)
    }

    /// `None` if the file can be linked as it is.
    fn new_contents(&self, file: File, is_compiled: bool) -> io::Result<Option<Vec<u8>>> {
        let archive = match file {
            File::Object(id) if is_compiled || self.plan.changes.contains_key(&id) => {
                return Ok(Some(self.contents(id)?.into()));
            }
            File::Object(_) => return Ok(None),
            File::Archive(number) => &self.inputs.archives[number],
        };
        let (ids, first) = (archive.members.clone(), archive.members.start);
        if self.plan.changes.range(ids.clone()).next().is_none() {
            return Ok(None);
        }
        let contents = ids.clone().map(|id| self.contents(id)).collect::<io::Result<Vec<_>>>()?;
        let old_index = archive.index();
        let is_stale = |id: &ObjectId| old_index.is_none() || self.plan.changes.contains_key(id);
        let mut symbols = Vec::new();
        for id in ids.clone().filter(is_stale) {
            let is_native = self.plan.changes.get(&id).is_some_and(|it| it.native.is_some());
            if let Some(Ok(object)) = is_native.then(|| NativeObject::parse(&contents[id - first]))
            {
                let defined =
                    object.symbols.into_iter().filter(|it| it.is_external() && it.is_defined());
                symbols.extend(defined.map(|symbol| (symbol.name, id)));
            } else {
                let defined =
                    self.inputs.declarations(id).iter().filter(|it| it.definition.is_defined());
                symbols.extend(defined.map(|declaration| (declaration.name.clone(), id)));
            }
        }
        let unchanged = old_index.iter().flatten().copied().filter(|(_, id)| !is_stale(id));
        let index = unchanged.chain(symbols.iter().map(|(name, id)| (&**name, *id)));
        let mut index: Vec<_> = index.map(|(name, id)| (name, id - first)).collect();
        index.sort_by_key(|(_, member)| *member);
        let names = ids.map(|id| host::bytes(&self.inputs.objects[id].name));
        let members: Vec<_> = names.zip(contents.iter().map(|it| &**it)).collect();
        Ok(Some(archive::write(&members, &index)))
    }

    fn contents(&self, id: ObjectId) -> io::Result<Cow<'_, [u8]>> {
        let object = &self.inputs.objects[id];
        let Some(change) = self.plan.changes.get(&id) else { return Ok(object.bytes.into()) };
        let named =
            |cause: &dyn std::fmt::Display| io::Error::other(format!("{}: {cause}", object.label));
        let code = match object.bitcode {
            Some(bitcode) if !change.edits.is_empty() => {
                self.edited(id, bitcode, change).map_err(|e| named(&e))?.into()
            }
            Some(bitcode) if change.native.is_some() => Cow::from(bitcode),
            _ => object.bytes.into(),
        };
        let Some(native) = &change.native else { return Ok(code) };
        let unit = &self.inputs.units[object.units.start];
        let stem = object.name.file_stem().unwrap_or_default().display();
        let debug_name = self
            .output
            .is_none()
            .then(|| self.command.output().with_added_extension(format!("{id}-{stem}")));
        let code =
            toolchain::machine_code(self.command, self.host, unit, &code, native, debug_name);
        code.map(Cow::from).map_err(|e| named(&e))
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
    let defined = unit.globals().iter().filter(|it| it.definition.is_defined()).map(|it| &it.name);
    let all = defined.filter(|_| wanted.unimportable.contains(&None));
    for global in wanted.unimportable.iter().flatten().chain(all).filter_map(id) {
        edits.forbid_import(global);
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

fn forwarded(text: &[u8]) -> Word {
    Word::new(text, Role::Forwarded)
}
