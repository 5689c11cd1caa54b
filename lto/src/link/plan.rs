//! From the remedy for each hazard to the fewest changes that make them all.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::command::{Command, Linker};
use super::hazards::{Finding, Findings, Remedy};
use super::inputs::{Inputs, ObjectId};
use super::keep::Reference;
use super::unit::{Engine, UnitId};
use super::{Hazard, Repair, RepairKind, host};
use crate::Name;

#[derive(Default)]
pub(super) struct Plan {
    pub(super) hazards: Vec<Hazard>,
    pub(super) repairs: Vec<Repair>,
    /// What the generated objects refer to, each with the object on whose behalf it does.
    pub(super) references: BTreeMap<Name, (Reference, ObjectId)>,
    /// Arguments for the tool itself, to go after the others.
    pub(super) flags: Vec<Vec<u8>>,
    /// The objects that are linked in another form, or from another place.
    pub(super) changes: BTreeMap<ObjectId, Change>,
}

/// With nothing set, only its archive's index changes.
#[derive(Default)]
pub(super) struct Change {
    pub(super) edits: BTreeMap<UnitId, Edits>,
    pub(super) native: Option<Native>,
}

#[derive(Default)]
pub(super) struct Edits {
    pub(super) protected: Vec<Name>,
    /// `None` stands for every definition.
    pub(super) unimportable: Vec<Option<Name>>,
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
        let (known, plan) = Default::default();
        let mut planner = Planner { command, inputs, findings, known, plan };
        for finding in list {
            let repaired = planner.add(&finding);
            planner.plan.hazards.push(Hazard { repaired, ..finding.hazard });
        }
        for (object, reason) in std::mem::take(&mut planner.findings.reasons) {
            planner.native(object).as_it_is = true;
            if planner.known.insert((RepairKind::Native, Some(object), Vec::new())) {
                let (kind, input) = (RepairKind::Native, inputs.objects[object].label.clone());
                planner.plan.repairs.push(Repair {
                    kind,
                    input,
                    symbol: None,
                    flag: None,
                    reason: reason.into(),
                });
            }
        }
        planner.plan.repairs.sort_by_key(|repair| repair.kind);
        planner.plan
    }
}

struct Planner<'p, 'a> {
    command: &'p Command,
    inputs: &'p Inputs<'a>,
    findings: Findings,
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
            Remedy::Mend(units) => units.iter().for_each(|&unit| self.mend(unit, hazard)),
            Remedy::Native | Remedy::NativeAsItIs => {
                self.native(unit.object).as_it_is |= finding.remedy == Remedy::NativeAsItIs;
                self.note(RepairKind::Native, unit.object, hazard);
            }
            // Even in a file of its own, the optimiser could harm a static.
            Remedy::Protect(name) => self.edits(id, hazard).protected.push(name.clone()),
            Remedy::Extract(name) => {
                let is_native = leaves(unit.object);
                self.refer(&Reference::to(name), unit.object);
                if !is_native {
                    self.plan.changes.entry(unit.object).or_default();
                    self.note(RepairKind::Extract, unit.object, hazard);
                }
            }
            _ if leaves(unit.object) => {}
            // An archive member must still be asked for in time.
            Remedy::Keep(reference, owner) if leaves(*owner) => {
                if self.inputs.objects[*owner].archive.is_some() {
                    self.refer(reference, unit.object);
                }
            }
            Remedy::Keep(reference, owner) => {
                self.refer(reference, unit.object);
                if self.known.insert((RepairKind::Keep, None, reference.name.to_vec())) {
                    self.push(RepairKind::Keep, *owner, hazard).symbol =
                        Some(reference.name.clone());
                }
            }
            Remedy::ForbidImport(name) => self.edits(id, hazard).unimportable.push(name.clone()),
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
            (_, true, Linker::Coff) => "-Wl,-opt:lldltopartitions=1",
            (_, false, Linker::Coff) => "-opt:lldltopartitions=1",
            (_, true, Linker::Lld) => "-Wl,--lto-partitions=1",
            (_, false, Linker::Lld) => "--lto-partitions=1",
            (_, true, _) => "-Wl,-plugin-opt=lto-partitions=1",
            (_, false, _) => "-plugin-opt=lto-partitions=1",
        }
    }

    fn mend(&mut self, id: UnitId, hazard: &Hazard) {
        let unit = &self.inputs.units[id];
        for piece in 0..unit.asm().map_or(0, |asm| asm.file_scope().count()) {
            if let Some(text) = self.findings.mended.remove(&(id, piece)) {
                self.edits(id, hazard).asm.insert(piece, text);
            }
        }
    }

    fn native(&mut self, object: ObjectId) -> &mut Native {
        let native = self.plan.changes.entry(object).or_default().native.get_or_insert_default();
        let folders = self.inputs.objects[object]
            .units
            .clone()
            .filter_map(|id| self.findings.folders.get(&id));
        native.folders = folders.flatten().cloned().collect();
        native
    }

    fn refer(&mut self, reference: &Reference, holder: ObjectId) {
        let entry = self.plan.references.entry(reference.name.clone());
        entry
            .and_modify(|(known, _)| known.merge(reference))
            .or_insert((reference.clone(), holder));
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
