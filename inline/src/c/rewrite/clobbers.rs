//! Adding to the clobber list.

use super::Rewriter;
use super::conditionals::{CLOBBERS, INPUTS, OUTPUTS};
use super::layout::ListItem;
use crate::c::lexer::{Kind, Span};
use crate::c::statement::{Statement, Strings};

impl Rewriter<'_> {
    pub(super) fn add_clobbers(&mut self, names: &[String]) -> Option<()> {
        let Statement { colons, clobbers, operands, .. } = self.statement;
        let is_register = |name: &String| name != "memory" && name != "cc";
        let has_register = names.iter().any(is_register);
        if has_register {
            // Another use of the macro might ask for the same register as an operand.
            self.patch.holds_in_every_use(operands.iter().map(|it| it.constraint.span()))?;
        }
        self.patch.takes_commas()?;
        let has_percent = self.asm.clobbers.iter().any(|name| name.starts_with('%'));
        let spell =
            |name| format!("\"{}{name}\"", if has_percent && is_register(name) { "%" } else { "" });
        let list = names.iter().map(spell).collect::<Vec<_>>().join(", ");

        let is_for_one_branch = has_register && self.other_branches_may_refuse_registers();
        let is_conditional = |clobber: &Span| {
            self.patch.extent(*clobber).is_some_and(|it| self.conditionals.has(it.start))
        };
        let mut spans = clobbers.iter().map(Strings::span);
        let fitting = spans.clone().rfind(|clobber| is_conditional(clobber) == is_for_one_branch);
        if let Some(last) = fitting.or(spans.next_back().filter(|_| !is_for_one_branch)) {
            return self.patch.insert_after(last, &format!(", {list}"));
        }
        let has_hidden = self.conditionals.hidden_in(CLOBBERS).any(|it| it.kind != Kind::Colon);
        if is_for_one_branch || has_hidden || self.conditionals.is_irregular {
            return None;
        }
        match colons.get(CLOBBERS - 1) {
            Some(&colon) => {
                self.patch.start_list(colon, &[ListItem { code: list, ..ListItem::default() }])
            }
            None => self.add_clobber_section(&list),
        }
    }

    /// Whether a hidden branch may be for another CPU, or may put an operand in a given register.
    fn other_branches_may_refuse_registers(&self) -> bool {
        let operands = [OUTPUTS, INPUTS].into_iter().flat_map(|it| self.conditionals.hidden_in(it));
        let mut constraints = operands.filter(|it| it.kind == Kind::String && !it.is_nested);
        let is_generic = |byte: &u8| byte.is_ascii_digit() || b"\"=+&%,rmgin".contains(byte);
        self.conditionals.tests_platform
            || constraints.any(|it| !self.patch.source()[it.bytes.clone()].iter().all(is_generic))
    }

    /// Adds the missing colons, then `list`.
    fn add_clobber_section(&mut self, list: &str) -> Option<()> {
        let Statement { colons, operands, template, close, .. } = self.statement;
        let ends = operands.last().map(|it| it.whole).into_iter().chain(colons.last().copied());
        let last = ends.max_by_key(|span| span.end).unwrap_or(template.span());
        let end = self.patch.end_of(last)?;
        let sections = |gap: &str| format!("{gap}:").repeat(CLOBBERS - colons.len()) + " " + list;
        if self.conditionals.last_directive > Some(end) {
            let at = self.patch.find(*close)?.start;
            self.patch.insert(at, sections(" ").trim_start());
            return Some(());
        }
        let trailer = self.patch.trailer(end);
        let own_line = colons.last().and_then(|&colon| self.patch.line_break_before(colon));
        let gap = match trailer.comment {
            Some(_) if trailer.ends_line && own_line.is_none() => {
                self.patch.line_break_to(self.patch.extent(template.span())?.start)
            }
            // On the line of the `)`, a comment would end up beside the clobbers.
            _ if self.closing_comment().is_some() && !trailer.ends_line => " ".into(),
            _ => own_line.unwrap_or(" ".into()),
        };
        self.patch.insert(trailer.end, &sections(&gap));
        Some(())
    }
}
