//! Seeks each cause of a wrong link, and says what would mend it.
//!
//! The order matters. A symbol that is kept may make a second copy of a label, and each input that
//! leaves LTO changes which asm meets which.

mod contracts;
mod copies;
mod definitions;
mod implicit;
mod imports;
mod leaks;
mod liveness;
mod merge;
mod names;
mod options;
mod partitions;
mod paths;
mod references;

use std::collections::BTreeMap;
use std::path::PathBuf;

use asmlens_targets::mc::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::command::Command;
use super::inputs::{Inputs, ObjectId};
use super::keep::Reference;
use super::program::Program;
use super::resolve::Provider;
use super::unit::{Event, Piece, Unit, UnitId};
use super::{Hazard, HazardKind, Host, Settings, host, pattern};
use crate::Name;

/// What would mend a hazard.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Remedy {
    /// Refer to a symbol that this object defines.
    Keep(Reference, ObjectId),
    /// Mend the index of the asm's archive, and refer to this symbol of the member.
    Extract(Name),
    OnePartition,
    AssemblerFolder(PathBuf),
    /// Mark a static of the asm's unit as used.
    Protect(Name),
    /// Keep ThinLTO from importing a function of the asm's unit, or anything from it.
    ForbidImport(Option<Name>),
    /// Use the [`Findings::mended`] asm of these units.
    Mend(Vec<UnitId>),
    /// Take the asm's unit out of LTO.
    Native,
    /// The same, without optimising it any further.
    NativeAsItIs,
    /// Take another unit out of LTO.
    NativeRival(UnitId),
    Unknown,
}

#[derive(Clone)]
pub(super) struct Finding {
    pub(super) hazard: Hazard,
    /// The unit that the remedy is for: as a rule, the one that holds the asm.
    pub(super) unit: UnitId,
    pub(super) remedy: Remedy,
}

#[derive(Clone, Default)]
pub(super) struct Findings {
    pub(super) list: Vec<Finding>,
    /// New text for file-scope asm, by unit and piece.
    pub(super) mended: FxHashMap<(UnitId, usize), Vec<u8>>,
    /// Where a unit's relative paths start, if not in the link's folder.
    pub(super) folders: FxHashMap<UnitId, Vec<PathBuf>>,
    /// The objects that leave LTO.
    pub(super) native: FxHashSet<ObjectId>,
    /// Why those do that no hazard accounts for.
    pub(super) reasons: BTreeMap<ObjectId, &'static str>,
    /// The objects that leave LTO if the link fails.
    pub(super) suspects: Vec<ObjectId>,
    /// The symbols that asm names and an input defines, and that the output must not leave undefined.
    pub(super) watched: FxHashSet<Name>,
    kept: FxHashSet<Name>,
    /// What has been found, by the unit that holds the asm.
    known: FxHashSet<(UnitId, HazardKind, Option<Name>)>,
    /// What has been listed, by the unit that the remedy is for.
    listed: FxHashSet<(UnitId, HazardKind, Option<Name>, Remedy)>,
}

impl Findings {
    /// Takes an object out of LTO, unless it is out already or cannot leave.
    pub(super) fn take_out(&mut self, inputs: &Inputs<'_>, object: ObjectId, reason: &'static str) {
        let units = &inputs.units[inputs.objects[object].units.clone()];
        if !units.is_empty()
            && !units.iter().any(Unit::cannot_leave_lto)
            && self.native.insert(object)
        {
            self.reasons.insert(object, reason);
        }
    }
}

pub(super) fn find<'a>(
    command: &'a Command,
    host: &'a dyn Host,
    inputs: &Inputs<'a>,
    settings: &Settings,
) -> Findings {
    let mut findings = Findings::default();
    for (id, object) in inputs.objects.iter().enumerate().filter(|_| !settings.native.is_empty()) {
        let archive = object.archive.map(|number| &*inputs.archives[number].path);
        let paths = [&*object.name].into_iter().chain(archive);
        let names = paths.flat_map(|path| [path.as_os_str(), path.file_name().unwrap_or_default()]);
        let names: Vec<_> = names.map(host::bytes).chain([object.label.as_bytes()]).collect();
        let is_named = |it: &String| names.iter().any(|name| pattern::matches(it.as_bytes(), name));
        if settings.native.iter().any(is_named) {
            findings.take_out(inputs, id, "`--native` names it");
        }
    }
    // GCC's functions are slow to read, so those in archives wait until they are known to be needed.
    let may_matter = |unit: &Unit<'_>| {
        let waits = unit.bitcode().is_none() && inputs.objects[unit.object].archive.is_some();
        waits || unit.asm().is_some() || unit.is_in_doubt()
    };
    if !inputs.units.iter().any(may_matter) && !implicit::may_apply(command, inputs) {
        return findings;
    }
    let program = Program::new(command, host, inputs);
    let mut detector = Detector { program: &program, findings };
    detector.differing_options();
    detector.stale_caches();
    detector.distant_literals();
    detector.broken_contracts();
    detector.wrapped_references();
    detector.runtime_routines();
    detector.kept_sections();
    detector.relative_paths();
    detector.unseen_references();
    detector.unseen_definitions();
    detector.rival_definitions();
    detector.name_clashes();
    detector.unprotected_statics();
    detector.leaked_versions();
    detector.duplicated_labels();
    detector.lost_on_import();
    detector.imported_versions();
    detector.state_leaks();
    detector.split_partitions();
    detector.prepare_for_failure();
    detector.findings
}

struct Detector<'s, 'p, 'a> {
    program: &'s Program<'p, 'a>,
    findings: Findings,
}

/// The asm at fault.
#[derive(Clone, Copy)]
struct Culprit<'p> {
    unit: UnitId,
    piece: &'p Piece,
    span: Span,
    symbol: Option<&'p Name>,
}

impl<'p> Culprit<'p> {
    fn new(unit: UnitId, piece: &'p Piece, event: &'p Event) -> Self {
        Self { unit, piece, span: event.span, symbol: Some(&event.name) }
    }
}

impl Detector<'_, '_, '_> {
    /// Whether a unit is still in LTO, after the remedies so far.
    fn stays(&self, unit: UnitId) -> bool {
        !self.findings.native.contains(&self.program.unit(unit).object)
    }

    /// Takes out of LTO what could not be read, and notes what a check and a fallback need.
    fn prepare_for_failure(&mut self) {
        let program = self.program;
        for unit in program.inputs.units.iter() {
            let is_linked =
                program.without_lto.has(unit.object) || program.before_lto.has(unit.object);
            if is_linked && unit.asm().is_some() {
                self.findings.suspects.push(unit.object);
            }
            // Without asm, doubt arises only over a name that other asm uses, and the worse was assumed.
            let may_have_asm = || unit.asm().is_some() || unit.has_unread_asm();
            if is_linked && unit.is_in_doubt() && may_have_asm() && !program.is_rustc() {
                self.findings.take_out(program.inputs, unit.object, "it could not be read in full");
            }
        }
        for (_, unit, asm) in program.asm() {
            for event in asm.pieces.iter().flat_map(Piece::mentions) {
                let is_local = names::is_static(unit, asm, &event.name)
                    || asm.definition(&event.name).is_some();
                if is_local
                    && program
                        .declarations(&event.name)
                        .all(|declaration| declaration.object == unit.object)
                {
                    self.findings.watched.insert(event.name.clone());
                }
                let targets = program.targets(&event.name).into_iter();
                let targets =
                    targets.filter(|declaration| declaration.source != Provider::SharedLibrary);
                self.findings.watched.extend(targets.map(|declaration| declaration.name.clone()));
            }
        }
    }

    fn report(
        &mut self,
        culprit: Culprit<'_>,
        kind: HazardKind,
        texts: [String; 2],
        remedy: Remedy,
    ) {
        let unit = self.program.unit(culprit.unit);
        let Some(asm) = unit.asm() else { return };
        // If it cannot be told from a mere string, it is taken for asm.
        if asm.is_real(unit, culprit.piece) != Some(false) {
            let hazard = Hazard {
                function: culprit.piece.function.clone(),
                asm: asm.quote(culprit.span),
                ..self.hazard(culprit.unit, kind, culprit.symbol, texts)
            };
            self.add(culprit.unit, hazard, remedy);
        }
    }

    /// A hazard that lies in no asm.
    fn hazard(
        &self,
        unit: UnitId,
        kind: HazardKind,
        symbol: Option<&Name>,
        texts: [String; 2],
    ) -> Hazard {
        let ([problem, advice], input) = (texts, self.program.unit(unit).label.clone());
        let (function, asm, symbol) = (None, String::new(), symbol.cloned());
        Hazard { kind, input, function, asm, symbol, problem, advice, repaired: false }
    }

    fn add(&mut self, holder: UnitId, hazard: Hazard, remedy: Remedy) {
        let (unit, mut remedy) = match remedy {
            Remedy::NativeRival(rival) => (rival, Remedy::Native),
            remedy => (holder, remedy),
        };
        let (findings, mended) = (&mut self.findings, self.program.unit(unit));
        match &remedy {
            Remedy::Native | Remedy::NativeAsItIs if mended.cannot_leave_lto() => {
                remedy = Remedy::Unknown
            }
            Remedy::Native | Remedy::NativeAsItIs => findings.native.extend([mended.object]),
            Remedy::Keep(reference, _) => findings.kept.extend([reference.name.clone()]),
            _ => {}
        }
        let is_new = findings.known.insert((holder, hazard.kind, hazard.symbol.clone()));
        if findings.listed.insert((unit, hazard.kind, hazard.symbol.clone(), remedy.clone()))
            || is_new
        {
            findings.list.push(Finding { hazard, unit, remedy });
        }
    }
}
