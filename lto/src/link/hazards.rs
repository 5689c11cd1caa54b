//! Seeks each cause of a wrong link, and says what would mend it.
//!
//! The order matters. A symbol that is kept may make a second copy of a label, and each input that
//! leaves LTO changes which asm meets which.

mod company;
mod copies;
mod definitions;
mod imports;
mod leaks;
mod names;
mod partitions;
mod paths;
mod reach;
mod references;

use std::path::PathBuf;

use asmlens_targets::mc::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::command::Command;
use super::inputs::{Inputs, ObjectId};
use super::program::Program;
use super::unit::{Note, Piece, UnitId};
use super::{Hazard, HazardKind, Host};
use crate::Name;

/// What would mend a hazard.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Remedy {
    /// Have the linker ask for this symbol, which this object defines.
    Keep(Name, ObjectId),
    Extract(ObjectId),
    OnePartition,
    AssemblerFolder(PathBuf),
    /// Mark a static of the asm's unit as used.
    Protect(Name),
    /// Keep a function of the asm's unit at home.
    ForbidImport(Name),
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

pub(super) struct Finding {
    pub(super) hazard: Hazard,
    /// The unit that the remedy is for: as a rule, the one that holds the asm.
    pub(super) unit: UnitId,
    pub(super) remedy: Remedy,
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) list: Vec<Finding>,
    /// New text for file-scope asm, by unit and piece.
    pub(super) mended: FxHashMap<(UnitId, usize), Vec<u8>>,
    /// Where a unit's relative paths start, if not in the link's folder.
    pub(super) folders: FxHashMap<UnitId, Vec<PathBuf>>,
    /// The objects that leave LTO.
    pub(super) native: FxHashSet<ObjectId>,
    kept: FxHashSet<Name>,
    /// What has been found, by the unit that holds the asm.
    known: FxHashSet<(UnitId, HazardKind, Option<Name>)>,
    /// What has been listed, by the unit that the remedy is for.
    listed: FxHashSet<(UnitId, HazardKind, Option<Name>, Remedy)>,
}

pub(super) fn find<'a>(command: &'a Command, host: &'a dyn Host, inputs: &Inputs<'a>) -> Findings {
    let Some(program) = Program::new(command, host, inputs) else { return Findings::default() };
    let mut search = Search { program: &program, findings: Findings::default() };
    search.relative_paths();
    search.unseen_references();
    search.unseen_definitions();
    search.rival_definitions();
    search.name_clashes();
    search.unprotected_statics();
    search.leaked_versions();
    search.duplicated_labels();
    search.lost_on_import();
    search.state_leaks();
    search.split_partitions();
    search.findings
}

struct Search<'s, 'p, 'a> {
    program: &'s Program<'p, 'a>,
    findings: Findings,
}

/// The asm at fault.
#[derive(Clone, Copy)]
struct Site<'p> {
    unit: UnitId,
    piece: &'p Piece,
    span: Span,
    symbol: Option<&'p Name>,
}

impl<'p> Site<'p> {
    fn new(unit: UnitId, piece: &'p Piece, note: &'p Note) -> Self {
        Self { unit, piece, span: note.span, symbol: Some(&note.name) }
    }
}

impl Search<'_, '_, '_> {
    /// Whether a unit is still in LTO, after the remedies so far.
    fn stays(&self, unit: UnitId) -> bool {
        !self.findings.native.contains(&self.program.unit(unit).object)
    }

    fn report(&mut self, site: Site<'_>, kind: HazardKind, texts: [String; 2], mut remedy: Remedy) {
        let unit = self.program.unit(site.unit);
        let quote = unit.asm().map(|asm| asm.quote(site.span)).unwrap_or_default();
        match unit.asm().and_then(|asm| asm.is_real(unit, site.piece)) {
            Some(false) => return,
            None if !matches!(remedy, Remedy::Keep(..)) => {
                return unit.warn(format!("`lto-dump` is needed to tell whether `{quote}` is asm"));
            }
            _ => {}
        }
        let mut mended = site.unit;
        if let Remedy::NativeRival(rival) = remedy {
            (mended, remedy) = (rival, Remedy::Native);
        }
        let is_new = self.findings.known.insert((site.unit, kind, site.symbol.cloned()));
        match &remedy {
            Remedy::Native | Remedy::NativeAsItIs
                if self.program.unit(mended).cannot_leave_lto() =>
            {
                remedy = Remedy::Unknown
            }
            Remedy::Native | Remedy::NativeAsItIs => {
                self.findings.native.extend([self.program.unit(mended).object])
            }
            Remedy::Keep(name, _) => self.findings.kept.extend([name.clone()]),
            _ => {}
        }
        let is_unlisted =
            self.findings.listed.insert((mended, kind, site.symbol.cloned(), remedy.clone()));
        if !is_new && !is_unlisted {
            return;
        }
        let [problem, advice] = texts;
        let hazard = Hazard {
            kind,
            input: unit.label.clone(),
            function: site.piece.function.clone(),
            asm: quote,
            symbol: site.symbol.cloned(),
            problem,
            advice,
            repaired: false,
        };
        self.findings.list.push(Finding { hazard, unit: mended, remedy });
    }
}
