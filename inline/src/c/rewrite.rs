//! Spelling a block's [`Edit`]s as changes to the user's C.
//!
//! [`draft`] carries a change from the preprocessed text to the source, or refuses it. The other
//! modules work out the changes to each part of a statement.

mod draft;
mod operands;
mod template;
mod variables;

use self::draft::Draft;
use super::lexer::Span;
use super::origin::Written;
use super::statement::Statement;
use crate::block::{Asm, Edit, Promise, TextEdit};

/// The rewriting of one statement.
struct Rewriter<'a> {
    written: &'a Written,
    asm: &'a Asm,
    statement: &'a Statement,
    text: &'a [u8],
    draft: Draft<'a>,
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
pub(super) fn rewrite(written: &Written, edits: &[Edit]) -> Option<Vec<TextEdit>> {
    let [statement] = &written.statements[..] else { return None };
    let text = written.translation.text.bytes();
    let trace = written.translation.tracer.trace(statement.span());
    let draft = Draft::new(&trace, text, statement)?;
    let mut rewriter = Rewriter { written, asm: &written.asm, statement, text, draft };
    let mut plan = Plan::default();
    for (index, edit) in edits.iter().enumerate() {
        if !edits[..index].contains(edit) {
            rewriter.edit(edit, &mut plan)?;
        }
    }
    rewriter.carry_out(plan)?;
    rewriter.draft.finish()
}

impl Rewriter<'_> {
    fn edit(&mut self, edit: &Edit, plan: &mut Plan) -> Option<()> {
        match edit {
            Edit::AddClobber(name) => plan.clobbers.push(name.clone()),
            Edit::MakeEarlyClobber(index) => self.make_early_clobber(*index)?,
            Edit::MakeReadWrite(index) => {
                self.make_read_write(*index)?;
                plan.hidden_inputs += 1;
            }
            Edit::MakeInputScratch(index) => plan.changed_inputs.push((*index, false)),
            Edit::MakeInputReadWrite(index) => plan.changed_inputs.push((*index, true)),
            Edit::AddPromise(Promise::Volatile) => plan.needs_volatile = true,
            Edit::ReplaceTemplate { range, text } => {
                self.replace_template(range, text)?;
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
            self.escape_template()?;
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
            self.draft.insert_after(statement.keyword, " volatile")?;
        }
        plan.changed_inputs.sort_unstable();
        plan.changed_inputs.dedup_by_key(|&mut (index, _)| index);
        self.change_operands(&plan)?;
        if !plan.clobbers.is_empty() {
            self.add_clobbers(&plan.clobbers)?;
        }
        Some(())
    }

    fn add_clobbers(&mut self, names: &[String]) -> Option<()> {
        let Statement { colons, clobbers, operands, template, .. } = self.statement;
        // Another use of the macro might ask for the same register as an operand.
        self.draft.holds_in_every_use(operands.iter().map(|it| it.constraint.span()))?;
        self.draft.takes_commas()?;
        let has_percent = self.asm.clobbers.iter().any(|name| name.starts_with('%'));
        let spell = |name: &String| match name.as_str() {
            "memory" | "cc" => format!("\"{name}\""),
            _ => format!("\"{}{name}\"", if has_percent { "%" } else { "" }),
        };
        let list = names.iter().map(spell).collect::<Vec<_>>().join(", ");
        if let Some(last) = clobbers.last() {
            return self.draft.insert_after(last.span(), &format!(", {list}"));
        }
        if let Some(&colon) = colons.get(2) {
            return self.insert_in_empty_section(colon, &list);
        }
        let ends = operands.last().map(|it| it.whole).into_iter().chain(colons.last().copied());
        let last = ends.max_by_key(|span| span.end).unwrap_or(template.span());
        let gap = colons.last().and_then(|&colon| self.draft.line_break_before(colon));
        let new_colons = format!("{}:", gap.as_deref().unwrap_or(" ")).repeat(3 - colons.len());
        self.draft.insert_after(last, &format!("{new_colons} {list}"))
    }

    fn insert_in_empty_section(&mut self, colon: Span, list: &str) -> Option<()> {
        let pad = if self.text[colon.end as usize] == b':' { " " } else { "" };
        self.draft.insert_after(colon, &format!(" {list}{pad}"))
    }
}
