//! Spelling a block's [`Edit`]s as changes to the user's C.
//!
//! [`patch`] carries a change from the preprocessed text to the source, or refuses it.
//! [`conditionals`] knows what `#if` hides within the statement, and [`layout`] where its comments
//! and line breaks are. The other modules work out the changes to each part of a statement.

mod clobbers;
mod conditionals;
mod constraint;
mod layout;
mod operands;
mod patch;
mod scratch;
mod template;
mod variables;

use self::conditionals::Conditionals;
use self::patch::Patch;
use super::origin::COrigin;
use super::statement::Statement;
use crate::block::{Asm, Edit, Kind, Promise, TextEdit};

/// The rewriting of one statement.
struct Rewriter<'a> {
    origin: &'a COrigin,
    asm: &'a Asm,
    statement: &'a Statement,
    text: &'a [u8],
    patch: Patch<'a>,
    conditionals: Conditionals,
    /// The scratch variables to declare: the type and the name of each.
    scratch: Vec<(String, String)>,
}

/// What has to be done for all the edits together.
#[derive(Default)]
struct Plan {
    clobbers: Vec<String>,
    /// The inputs that the block is to be free to change, and whether the program is to see that.
    changed_inputs: Vec<(usize, bool)>,
    /// How many outputs become inputs too.
    hidden_inputs: usize,
    lines: Vec<String>,
    needs_volatile: bool,
    needs_operand_syntax: bool,
}

/// The changes that make `edits`; `None` if any cannot be made safely.
pub(super) fn rewrite(origin: &COrigin, edits: &[Edit]) -> Option<Vec<TextEdit>> {
    let [statement] = &origin.statements[..] else { return None };
    let text = origin.unit.text.bytes();
    let trace = origin.unit.tracer.trace(statement.span());
    let patch = Patch::new(&trace, text, statement)?;
    let conditionals = Conditionals::within(&patch, statement);
    let (asm, scratch) = (&origin.asm, Vec::new());
    let mut rewriter = Rewriter { origin, asm, statement, text, patch, conditionals, scratch };
    let mut plan = Plan::default();
    for (index, edit) in edits.iter().enumerate() {
        if !edits[..index].contains(edit) {
            rewriter.edit(edit, &mut plan)?;
        }
    }
    rewriter.carry_out(plan)?;
    rewriter.patch.finish()
}

impl Rewriter<'_> {
    fn edit(&mut self, edit: &Edit, plan: &mut Plan) -> Option<()> {
        match edit {
            Edit::AddClobber(name) => plan.clobbers.push(name.clone()),
            Edit::MakeEarlyClobber(index) => self.make_early_clobber(*index)?,
            Edit::MakeBase(index) => self.make_base(*index)?,
            Edit::MakeReadWrite(index) => {
                self.make_read_write(*index)?;
                plan.hidden_inputs += 1;
            }
            Edit::MakeInputScratch(index) => plan.changed_inputs.push((*index, false)),
            Edit::MakeInputReadWrite(index) => plan.changed_inputs.push((*index, true)),
            Edit::AddPromise(Promise::Volatile) => plan.needs_volatile = true,
            Edit::ReplaceTemplate { range, text } => {
                self.replace_word(range, text)?;
                plan.needs_operand_syntax |= text.contains("%=");
            }
            Edit::AppendLine(line) => plan.lines.push(line.clone()),
            Edit::AddClobberAbi(_) | Edit::AddPromise(_) | Edit::RemovePromise(_) => return None,
        }
        Some(())
    }

    fn carry_out(&mut self, mut plan: Plan) -> Option<()> {
        let statement = self.statement;
        let becomes_extended =
            statement.is_basic() && (plan.needs_operand_syntax || !plan.clobbers.is_empty());
        if becomes_extended {
            // Only basic asm is supported at file scope and in a naked function.
            (self.asm.kind == Kind::Basic).then(|| self.escape_template())??;
            // GCC takes basic asm to touch memory.
            plan.clobbers.retain(|name| name != "memory");
            plan.clobbers.push("memory".into());
        }
        if !plan.lines.is_empty() {
            self.append_lines(&plan.lines, becomes_extended || !statement.is_basic())?;
        }
        // Asm without outputs is volatile, and must stay so when it gains one.
        plan.needs_volatile |= statement.output_count == 0 && !plan.changed_inputs.is_empty();
        if plan.needs_volatile && statement.volatile.is_none() {
            self.patch.insert_after(statement.keyword, " volatile")?;
        }
        plan.changed_inputs.sort_unstable();
        plan.changed_inputs.dedup_by_key(|&mut (index, _)| index);
        self.change_operands(&plan)?;
        if !plan.clobbers.is_empty() {
            self.add_clobbers(&plan.clobbers)?;
        }
        if !self.scratch.is_empty() {
            self.declare_scratch()?;
        }
        Some(())
    }
}
