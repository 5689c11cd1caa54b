//! What each instruction of a file's asm reads and writes.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use asmlens_inline::block::{Block, Location, Place};
use asmlens_lint::Description;

use crate::input::Kind;
use crate::sources::Sources;
use crate::{Failure, Project, Result, Session, SourceRange};

/// The effects of one block.
#[non_exhaustive]
pub struct DescribedBlock {
    /// Its `asm` keyword.
    pub statement: SourceRange,
    /// The triple that it was read for.
    pub target: String,
    /// Its operands and instructions.
    pub description: Description,
    sources: Arc<Sources>,
}

impl DescribedBlock {
    /// The file and the bytes of a place in the description.
    pub fn site(&self, location: &Location) -> SourceRange {
        SourceRange::new(&self.sources, location)
    }
}

impl Project {
    /// The blocks in the file at `path`, which is one of the project's, or only those on `line`.
    /// With them come the inputs that could not be read.
    pub fn describe(
        &self,
        path: &Path,
        line: Option<u32>,
    ) -> Result<(Vec<DescribedBlock>, Vec<Failure>)> {
        // The blocks of these come from the files that they name.
        let is_derived = path.extension().is_none_or(|end| {
            ["i", "ii", "bc", "o", "a", "rlib"].iter().any(|derived| end == *derived)
        });
        let is_assembly =
            matches!(Kind::from_extension(path), Some(Kind::Assembly | Kind::AssemblyWithCpp));
        let described = Mutex::new(Vec::new());
        let observe = |session: &Session<'_>, blocks: &[Block]| {
            let file = session.sources.get(path).id;
            let is_own = |at: &Location| is_derived || session.sources.get(&at.path).id == file;
            let is_wanted = |block: &Block| is_assembly || covers(block, line, is_own);
            for mut description in session.linter.describe(blocks, is_wanted) {
                if let Some(line) = line.filter(|_| is_assembly) {
                    let instructions = &mut description.instructions;
                    instructions.retain(|it| it.location.line == line && is_own(&it.location));
                    if instructions.is_empty() {
                        continue;
                    }
                    description.problems.clear();
                }
                let Block { asm, origin, .. } = &blocks[description.block];
                let statement =
                    SourceRange::new(&session.sources, &origin.locate(&Place::Statement));
                let target = asm.settings.target.as_str().into();
                let mut described = described.lock().unwrap_or_else(PoisonError::into_inner);
                let sources = session.sources.clone();
                described.push(DescribedBlock { statement, target, description, sources });
            }
        };
        let results = Session { observer: Some(&observe), ..Session::new(self) }.run()?;
        Ok((described.into_inner().unwrap_or_else(PoisonError::into_inner), results.failures))
    }
}

/// Whether a block stands in the file and on `line`, or comes from a macro that is used there.
fn covers(block: &Block, line: Option<u32>, is_own: impl Fn(&Location) -> bool) -> bool {
    let first = block.origin.locate(&Place::Statement);
    let mut uses = std::iter::successors(Some(&first), |at| at.expanded_at.as_deref());
    let Some(line) = line else { return uses.any(is_own) };
    let end = block.asm.template.text.len();
    let places = (0..block.asm.operands.len()).map(Place::Operand);
    let places = places.chain([Place::Template(end.saturating_sub(1)..end), Place::Clobbers]);
    let mut parts = places.map(|place| block.origin.locate(&place));
    uses.any(|at| at.line == line && is_own(at))
        || first.line < line
            && is_own(&first)
            && parts.any(|at| at.path == first.path && at.line >= line)
}
