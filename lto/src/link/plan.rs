//! From the remedy for each hazard to the fewest changes that make them all.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::command::{Command, Linker};
use super::hazards::{Finding, Findings, Remedy};
use super::inputs::{File, Inputs, ObjectId};
use super::unit::{Engine, UnitId};
use super::{Hazard, Repair, RepairKind, host};
use crate::Name;

#[derive(Default)]
pub(super) struct Plan {
    pub(super) hazards: Vec<Hazard>,
    pub(super) repairs: Vec<Repair>,
    pub(super) kept: Vec<Name>,
    /// Arguments for the tool itself, to go after the others.
    pub(super) flags: Vec<Vec<u8>>,
    /// The objects that are linked in another form, or from another place.
    pub(super) changes: BTreeMap<ObjectId, Change>,
}

/// With nothing set, the object is only extracted.
#[derive(Default)]
pub(super) struct Change {
    pub(super) edits: BTreeMap<UnitId, Edits>,
    pub(super) native: Option<Native>,
}

#[derive(Default)]
pub(super) struct Edits {
    pub(super) protected: Vec<Name>,
    pub(super) kept_at_home: Vec<Name>,
    /// New text for pieces of file-scope asm.
    pub(super) asm: BTreeMap<usize, Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Native {
    pub(super) as_it_is: bool,
    /// Where the asm's relative paths start.
    pub(super) folders: Vec<PathBuf>,
}

impl Plan {
    pub(super) fn new(command: &Command, inputs: &Inputs<'_>, mut findings: Findings) -> Self {
        let list = std::mem::take(&mut findings.list);
        let in_scripts = inputs.entries.iter().filter(|it| it.through_script);
        let in_scripts = in_scripts.filter_map(|entry| match entry.file {
            File::Object(id) => Some(id..id + 1),
            File::Archive(number) => {
                entry.state.whole_archive.then(|| inputs.archives[number].members.clone())
            }
        });
        let fixed: FxHashSet<_> = in_scripts.flatten().collect();
        findings.native.retain(|object| !fixed.contains(object));
        let mut planner = Planner {
            command,
            inputs,
            findings,
            fixed,
            known: FxHashSet::default(),
            plan: Self::default(),
        };
        for finding in list {
            let repaired = planner.add(&finding);
            planner.plan.hazards.push(Hazard { repaired, ..finding.hazard });
        }
        planner.plan.repairs.sort_by_key(|repair| repair.kind);
        planner.plan
    }
}

struct Planner<'p, 'a> {
    command: &'p Command,
    inputs: &'p Inputs<'a>,
    findings: Findings,
    /// The objects that a linker script names, and so cannot be replaced.
    fixed: FxHashSet<ObjectId>,
    known: FxHashSet<(RepairKind, Option<ObjectId>, Vec<u8>)>,
    plan: Plan,
}

impl Planner<'_, '_> {
    /// Says whether the hazard is mended.
    fn add(&mut self, finding: &Finding) -> bool {
        let (id, hazard) = (finding.unit, &finding.hazard);
        let unit = &self.inputs.units[id];
        let leaves = |object| self.findings.native.contains(&object);
        match &finding.remedy {
            Remedy::Unknown | Remedy::NativeRival(_) => return false,
            Remedy::Mend(units) => {
                return units.iter().filter(|&&it| !self.mend(it, hazard)).count() == 0;
            }
            Remedy::Native
            | Remedy::NativeAsItIs
            | Remedy::Protect(_)
            | Remedy::ForbidImport(_)
                if self.fixed.contains(&unit.object) =>
            {
                return false;
            }
            Remedy::Native | Remedy::NativeAsItIs => {
                let native = self
                    .plan
                    .changes
                    .entry(unit.object)
                    .or_default()
                    .native
                    .get_or_insert_default();
                native.as_it_is |= finding.remedy == Remedy::NativeAsItIs;
                native.folders = self.findings.folders.get(&id).cloned().unwrap_or_default();
                self.note(RepairKind::Native, unit.object, hazard);
            }
            // Even in a file of its own, the optimiser could harm a static.
            Remedy::Protect(name) => self.edits(id, hazard).protected.push(name.clone()),
            _ if leaves(unit.object) => {}
            Remedy::Keep(_, owner) if leaves(*owner) => {}
            Remedy::Keep(name, owner) => {
                if self.known.insert((RepairKind::Keep, None, name.to_vec())) {
                    self.plan.kept.push(name.clone());
                    self.push(RepairKind::Keep, *owner, hazard).symbol = Some(name.clone());
                }
            }
            Remedy::Extract(member) => {
                self.plan.changes.entry(*member).or_default();
                self.note(RepairKind::Extract, *member, hazard);
            }
            Remedy::ForbidImport(name) => self.edits(id, hazard).kept_at_home.push(name.clone()),
            Remedy::OnePartition => {
                self.flag(&[self.one_partition(unit.engine).into()], unit.object, hazard)
            }
            Remedy::AssemblerFolder(folder) => {
                let option = [b"-I", host::bytes(folder)].concat();
                self.flag(&[b"-Xassembler".into(), option], unit.object, hazard);
            }
        }
        true
    }

    fn one_partition(&self, engine: Engine) -> &'static str {
        match (engine, self.command.is_driver(), self.command.options.linker) {
            (Engine::Gcc, true, _) => "-flto-partition=one",
            (Engine::Gcc, false, _) => "-plugin-opt=-flto-partition=one",
            (_, true, Linker::Lld) => "-Wl,--lto-partitions=1",
            (_, false, Linker::Lld) => "--lto-partitions=1",
            (_, true, _) => "-Wl,-plugin-opt=lto-partitions=1",
            (_, false, _) => "-plugin-opt=lto-partitions=1",
        }
    }

    fn mend(&mut self, id: UnitId, hazard: &Hazard) -> bool {
        let unit = &self.inputs.units[id];
        if self.fixed.contains(&unit.object) {
            return false;
        }
        for piece in 0..unit.asm().map_or(0, |asm| asm.file_scope().count()) {
            if let Some(text) = self.findings.mended.remove(&(id, piece)) {
                self.edits(id, hazard).asm.insert(piece, text);
            }
        }
        true
    }

    fn edits(&mut self, id: UnitId, hazard: &Hazard) -> &mut Edits {
        let object = self.inputs.units[id].object;
        if !self.findings.native.contains(&object) {
            self.note(RepairKind::Rewrite, object, hazard);
        }
        self.plan.changes.entry(object).or_default().edits.entry(id).or_default()
    }

    fn flag(&mut self, words: &[Vec<u8>], object: ObjectId, hazard: &Hazard) {
        let text = words.join(&b' ');
        if self.known.insert((RepairKind::Flag, None, text.clone())) {
            self.plan.flags.extend_from_slice(words);
            self.push(RepairKind::Flag, object, hazard).flag =
                Some(String::from_utf8_lossy(&text).into());
        }
    }

    fn note(&mut self, kind: RepairKind, object: ObjectId, hazard: &Hazard) {
        if self.known.insert((kind, Some(object), Vec::new())) {
            self.push(kind, object, hazard);
        }
    }

    fn push(&mut self, kind: RepairKind, object: ObjectId, hazard: &Hazard) -> &mut Repair {
        let input = self.inputs.objects[object].label.clone();
        let place =
            if input == hazard.input { String::new() } else { format!("in {}, ", hazard.input) };
        let (symbol, reason) = (hazard.symbol.clone(), place + &hazard.problem);
        self.plan.repairs.push_mut(Repair { kind, input, symbol, flag: None, reason })
    }
}
