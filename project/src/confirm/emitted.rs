//! The asm in a compiler's bitcode: its types are exact, and it has what procedural macros write.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use asmlens_bitcode::BitcodeFile;
use asmlens_inline::block::{
    Asm, Block, Kind, Language, Location, OperandKind, PieceKind, Place, TypeKind, Unit,
};

use super::maker::{Compiler, Maker};

/// A file's name without its folders, and a line.
type Line = (OsString, u32);

#[derive(Default)]
pub(crate) struct Emitted {
    blocks: BTreeMap<Line, Vec<Block>>,
    /// The lines at which the source has asm.
    claimed: HashSet<Line>,
}

impl Emitted {
    /// What cannot be read is passed over: it would only have added to the source's findings.
    pub(super) fn new<'a>(files: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut emitted = Self::default();
        for file in files.into_iter().flat_map(BitcodeFile::parse) {
            let units = file
                .modules
                .iter()
                .flat_map(|it| asmlens_inline::bitcode::read(it, Path::new(""), None));
            for block in units.flat_map(|it| it.blocks).filter(|it| it.asm.kind == Kind::Extended) {
                let Location { path, line, .. } = block.origin.locate(&Place::Statement);
                let known = emitted.blocks.entry(line_of(&path, line)).or_default();
                if known.len() < 64 && known.iter().all(|it| it.asm != block.asm) {
                    known.push(block);
                }
            }
        }
        emitted
    }

    pub(crate) fn of_cargo(maker: &Maker) -> Self {
        match &maker.compiler {
            Ok(Compiler::Cargo(build)) => Self::new(build.bitcode().iter().map(Vec::as_slice)),
            _ => Self::default(),
        }
    }

    /// Gives the unit's operands the types that they lack, with one block for each instantiation.
    pub(crate) fn settle_types(&mut self, unit: &mut Unit) {
        let outwards = |at: &Location| {
            let all = std::iter::successors(Some(at), |it| it.expanded_at.as_deref());
            Vec::from_iter(all.map(|it| line_of(&it.path, it.line)))
        };
        self.claimed.extend(unit.skipped.iter().flat_map(|it| outwards(&it.location)));
        for block in std::mem::take(&mut unit.blocks) {
            let lines = match block.origin.line().filter(|_| block.asm.language == Language::C) {
                Some((path, line)) => vec![line_of(&path, line)],
                None => outwards(&block.origin.locate(&Place::Statement)),
            };
            let twins = lines
                .iter()
                .filter(|_| lacks_type(&block.asm))
                .filter_map(|it| self.blocks.get(it))
                .flatten();
            let mut typed = Vec::new();
            for asm in twins.filter_map(|twin| with_types(&block.asm, &twin.asm)) {
                typed.extend((!typed.contains(&asm)).then_some(asm));
            }
            self.claimed.extend(lines);
            unit.blocks.extend(typed.is_empty().then(|| block.clone()));
            for asm in typed {
                unit.blocks.push_mut(block.clone()).asm = Arc::new(asm);
            }
        }
    }

    /// The blocks in the files that `is_own` which no source has shown.
    pub(crate) fn unclaimed(self, is_own: impl Fn(&Path) -> bool) -> Unit {
        let new = self.blocks.into_iter().filter(|it| it.0.1 > 0 && !self.claimed.contains(&it.0));
        let is_wanted = |block: &Block| {
            !block.asm.template.text.trim().is_empty()
                && is_own(&block.origin.locate(&Place::Statement).path)
        };
        Unit::new(new.flat_map(|it| it.1).filter(is_wanted).collect())
    }
}

fn line_of(path: &Path, line: u32) -> Line {
    (path.file_name().unwrap_or_default().into(), line)
}

fn has_type(kind: &OperandKind) -> bool {
    !matches!(kind, OperandKind::Const | OperandKind::Sym | OperandKind::Label)
}

pub(super) fn lacks_type(asm: &Asm) -> bool {
    asm.operands.iter().any(|it| {
        has_type(&it.kind) && it.value.ty.size.is_none() && it.value.ty.kind != TypeKind::Aggregate
    })
}

/// `source` with the types of `emitted`, if that is the same statement and tells more.
fn with_types(source: &Asm, emitted: &Asm) -> Option<Asm> {
    let placeholders = |asm: &Asm| {
        let operands = asm.template.pieces.iter().filter_map(|piece| match piece.kind {
            PieceKind::Operand { index, .. } => {
                asm.operands.get(index).filter(|it| has_type(&it.kind)).map(|_| index)
            }
            _ => None,
        });
        operands.collect::<Vec<_>>()
    };
    let letters = |asm: &Asm| {
        let text = asm.template.pieces.iter().filter(|it| it.kind == PieceKind::Text);
        let text =
            text.filter_map(|it| asm.template.text.get(it.range.clone())).flat_map(str::chars);
        text.filter(char::is_ascii_alphabetic).collect::<String>()
    };
    let (own, its) = (placeholders(source), placeholders(emitted));
    let is_same = source.settings.target.arch() == emitted.settings.target.arch()
        && own.len() == its.len()
        && letters(emitted).contains(&letters(source));
    is_same.then_some(())?;
    let mut typed = source.clone();
    for (index, operand) in
        typed.operands.iter_mut().enumerate().filter(|it| it.1.value.ty.size.is_none())
    {
        // One that the template does not name is known by its register.
        let mut alike = emitted.operands.iter().filter(|it| it.kind == operand.kind);
        let named = own.iter().position(|&it| it == index).map(|at| &emitted.operands[its[at]]);
        if let Some(twin) = named
            .or_else(|| alike.next().filter(|_| alike.next().is_none()))
            .filter(|it| it.value.ty.size.is_some())
        {
            operand.value.ty = twin.value.ty;
        }
    }
    (typed != *source).then_some(typed)
}
