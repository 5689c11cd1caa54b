//! Scratch variables: their types, their names, and where they are declared.

use std::ops::Range;

use memchr::memmem;

use super::Rewriter;
use crate::block::TypeKind;
use crate::c::lexer::{Cursor, Kind, Span, is_name_byte};
use crate::c::outline::NameSpace;

impl Rewriter<'_> {
    /// Asks for a variable that can be tied to an input, and gives its name.
    pub(super) fn scratch_variable(
        &mut self,
        index: usize,
        expression: Range<usize>,
    ) -> Option<String> {
        let expression = self.patch.excerpt(expression)?;
        let stem = self.asm.operands[index].name.as_deref().or_else(|| self.subject(expression));
        let stem = format!("{}_scratch", stem.unwrap_or("input").trim_end_matches('_'));
        let stem = stem.to_lowercase();
        let numbered = (2..).map(|number| format!("{stem}{number}"));
        let name = std::iter::once(stem.clone()).chain(numbered).find(|it| !self.is_taken(it))?;
        self.scratch.push((self.scratch_type(index, expression), name.clone()));
        Some(name)
    }

    /// The variable or member that an expression is about: `length` in `(long)s->length / 4`.
    fn subject<'e>(&self, expression: &'e str) -> Option<&'e str> {
        let names = &self.origin.unit.outline.names;
        let at = (self.origin.scope, self.statement.keyword.start);
        let mut cursor = Cursor::new(expression.as_bytes(), 0, self.origin.unit.text.is_cxx);
        while cursor.kind != Kind::End {
            let (kind, word) = (cursor.kind, &expression[cursor.bump().range()]);
            let entry = names.find(self.text, word.as_bytes(), NameSpace::Ordinary, at);
            let is_type = entry.is_some_and(|id| names.entry(id).flags.is_typedef);
            let goes_on =
                matches!(cursor.kind, Kind::Dot | Kind::Arrow | Kind::Scope | Kind::OpenParen);
            if kind == Kind::Name && !is_type && !goes_on && !word.ends_with("_cast") {
                return Some(word);
            }
        }
        None
    }

    /// Whether a new variable by this name would hide another, or clash with a later one.
    fn is_taken(&self, name: &str) -> bool {
        let (names, start) = (&self.origin.unit.outline.names, self.statement.keyword.start);
        let end = names.end(self.origin.scope).unwrap_or(self.statement.close.end);
        let at = (self.origin.scope, start);
        self.scratch.iter().any(|(_, other)| other == name)
            || names.find(self.text, name.as_bytes(), NameSpace::Ordinary, at).is_some()
            || memmem::find(Span { start, end }.of(self.text), name.as_bytes()).is_some()
    }

    /// The type of an input's value: without qualifiers, and a pointer for an array or a function.
    /// It is not spelled out, as a `long` or a typedef differs between configurations.
    fn scratch_type(&self, index: usize, expression: &str) -> String {
        let operand = self.statement.operands[index].expression;
        let is_fixed = self.patch.holds_in_every_use([operand]).is_some();
        let (value, facts) = (&self.asm.operands[index].value, self.operand_facts(index));
        let inside = &expression[1..expression.len() - 1];
        let is_word = is_fixed && inside.bytes().all(is_name_byte);
        let grouped = if is_word { inside } else { expression };
        let is_bit_field = facts.may_be_bit_field && !inside.trim_end().ends_with(']');
        // In C, the comma operator drops qualifiers, and takes an array or a bit-field.
        let decayed = format!("__typeof__((void)0, {grouped})");
        let is_c = !self.origin.unit.text.is_cxx;
        match (value.ty.kind, value.ty.size) {
            _ if is_fixed && facts.is_address => "void *".into(),
            _ if is_fixed && facts.is_unqualified && !is_bit_field => {
                format!("__typeof__{expression} ")
            }
            // C++ may include a header too.
            _ if is_c && self.patch.path().extension() == Some("c".as_ref()) => decayed + " ",
            (TypeKind::Integer, Some(1)) if is_fixed => "char ".into(),
            (TypeKind::Integer, Some(2)) if is_fixed => "short ".into(),
            _ if is_fixed && is_bit_field => format!("__typeof__(+{grouped}) "),
            // In C++, a cast drops qualifiers. Unlike `+`, it also works for a scoped enum.
            (kind, _) if is_c && (!is_fixed || kind == TypeKind::Unknown) => {
                format!("__typeof__(({decayed}){grouped}) ")
            }
            _ => format!("__typeof__((__typeof__{expression}){grouped}) "),
        }
    }

    /// Declares the variables where even C89 allows it: among the declarations that open the
    /// statement's block, if it follows them, and else in a new block around it.
    pub(super) fn declare_scratch(&mut self) -> Option<()> {
        let extent = self.patch.extent(self.statement.span())?;
        let previous = Span { start: 0, end: self.statement.previous_end }.last_byte();
        let next = Cursor::new(self.text, self.statement.close.end, false).span;
        let semicolon = self.patch.find(next).filter(|_| next.of(self.text) == b";");
        // A macro at either end must give nothing but a part of this statement.
        let is_within = |span| self.patch.extent(span).is_some_and(|it| extent.contains(&it.start));
        if self.conditionals.is_irregular || is_within(previous) || is_within(next) {
            return None;
        }
        let line_break = self.patch.line_break_at(extent.start);
        let variables = std::mem::take(&mut self.scratch);
        let declarations = |gap: &str| -> String {
            variables.iter().map(|(ty, name)| format!("{ty}{name};{gap}")).collect()
        };
        if self.follows_declarations(&extent) {
            self.patch.insert(extent.start, &declarations(line_break.as_deref().unwrap_or(" ")));
            return Some(());
        }
        let Some(gap) = line_break else {
            self.enclose(extent, semicolon, [" ", " "], &declarations(" "));
            return Some(());
        };

        let (outer, step) = self.indentation_around(extent.start);
        let header = self.patch.blanks_before(extent.start).start;
        let line = &self.patch.source()[self.patch.line_start(header)..header];
        let before = &self.text[..previous.end as usize];
        let is_end = |it: &&str| line.ends_with(it.as_bytes()) && before.ends_with(it.as_bytes());
        let is_body = [")", "else", "do"].iter().any(is_end)
            && !line.trim_ascii_start().starts_with(b"#")
            && memmem::find(line, b"//").is_none();
        match (outer, semicolon) {
            // The body of an `if` or a loop is indented already.
            (Some(outer), Some(semicolon)) if is_body => {
                let text = declarations(&gap);
                self.patch.insert(header, " {");
                self.patch.insert(extent.start, &text);
                let end = self.patch.trailer(semicolon.end).end;
                self.patch.insert(end, &(self.patch.line_break_to(outer) + "}"));
            }
            (_, semicolon) => {
                let inner = gap.clone() + step;
                let text = declarations(&inner);
                self.patch.indent(extent.clone(), step);
                self.enclose(extent, semicolon, [&inner, &gap], &text);
            }
        }
        Some(())
    }

    /// Whether only declarations precede the statement in its block, and no other asm follows
    /// there, whose scratch variables might have the same names.
    fn follows_declarations(&self, extent: &Range<usize>) -> bool {
        let check = || {
            let open = self.statement.opens_block?;
            let end = self.origin.unit.outline.blocks.get(&open)?.end;
            let rest = Span { start: self.statement.close.end, end }.of(self.text);
            let brace = Span { start: open, end: open + 1 };
            // In a macro, the block must be its own. An `#if` may hide other statements.
            let is_own = !self.patch.is_in_macro() || self.patch.find(brace).is_some();
            let line_before = self.patch.line_start(self.patch.blanks_before(extent.start).start);
            let follows_directive =
                self.patch.source()[line_before..].trim_ascii_start()[0] == b'#';
            let is_last = memmem::find(rest, b"asm").is_none();
            Some(is_own && is_last && (self.patch.is_in_macro() || !follows_directive))
        };
        check() == Some(true)
    }

    /// Puts the statement in a block. Without its own `;`, as at the end of a macro, that is a loop.
    fn enclose(
        &mut self,
        extent: Range<usize>,
        semicolon: Option<Range<usize>>,
        [after_open, before_close]: [&str; 2],
        declarations: &str,
    ) {
        let (open, close, end) = match semicolon {
            Some(it) if before_close == " " => ("{", " }".into(), it.end),
            Some(it) => ("{", format!("{before_close}}}"), self.patch.trailer(it.end).end),
            None => ("do {", format!(";{before_close}}} while (0)"), extent.end),
        };
        self.patch.insert(extent.start, &format!("{open}{after_open}{declarations}"));
        self.patch.insert(end, &close);
    }

    /// For the code at `offset`, which starts its line: where the nearest line that is indented less
    /// has its code, and one step of indentation.
    fn indentation_around(&self, offset: usize) -> (Option<usize>, &'static str) {
        let (source, start) = (self.patch.source(), self.patch.line_start(offset));
        let (own, mut at) = (offset - start, start);
        let outer = source[..start].split_inclusive(|&byte| byte == b'\n').rev().find_map(|line| {
            at -= line.len();
            let code = line.trim_ascii_start();
            let depth = line.len() - code.len();
            (depth < own && !matches!(code, [] | [b'#', ..])).then(|| (at + depth, own - depth))
        });
        let step = match outer {
            _ if source[start..offset].contains(&b'\t') => "\t",
            Some((_, 2)) => "  ",
            _ => "    ",
        };
        (outer.map(|(at, _)| at), step)
    }
}
