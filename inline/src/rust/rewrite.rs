//! Makes abstract edits in the text of an asm macro's call, in the layout that it has.
//!
//! Only what is written directly between the call's brackets is changed. Inside a macro's
//! definition, a change must also be right for every expansion.

use std::ops::Range;

use asmlens_targets::effects;
use proc_macro2::{TokenStream, TokenTree};

use super::origin::{OperandSource, RustOrigin, SharedParts};
use super::source::Extent;
use super::text::Spelling;
use crate::block::{Direction, Edit, Kind, OperandKind, Promise, RegisterSpec, TextEdit};

pub(super) fn rewrite(origin: &RustOrigin, edits: &[Edit]) -> Option<Vec<TextEdit>> {
    let SharedParts { same_operands, same_template } = *origin.shared.get()?;
    let mut editor =
        Editor { origin, call: List::new(origin.written.clone())?, changes: Vec::new() };
    let (mut added, mut removed) = (Vec::new(), Vec::new());
    // Of insertions at one place, what extends an argument goes before the new ones.
    let mut edits: Vec<_> = edits.iter().collect();
    edits.sort_by_key(|edit| {
        (matches!(edit, Edit::AddClobberAbi(_)), matches!(edit, Edit::AddClobber(_)))
    });
    let adds_abi = edits.iter().any(|edit| matches!(edit, Edit::AddClobberAbi(_)));
    for edit in edits {
        match edit {
            Edit::RemovePromise(promise) => removed.push(*promise),
            _ if !same_operands => return None,
            Edit::AddClobber(name) if editor.takes_outputs() => {
                editor.add_operand(&format!("out(\"{name}\") _"))?;
            }
            Edit::AddClobberAbi(name) if editor.takes_outputs() && !editor.has_class_output() => {
                editor.add_operand(&format!("clobber_abi(\"{name}\")"))?;
            }
            Edit::MakeEarlyClobber(index) => editor.make_early(*index)?,
            Edit::MakeBase(index) => editor.make_base(*index)?,
            Edit::MakeReadWrite(index) => editor.make_read_write(*index)?,
            Edit::MakeInputScratch(index) => editor.make_scratch(*index, adds_abi)?,
            _ if !same_template => return None,
            Edit::AddPromise(promise) => added.push(*promise),
            _ if origin.has_hidden_template => return None,
            Edit::ReplaceTemplate { range, text } => editor.replace_text(range, text)?,
            Edit::AppendLine(line) => editor.append_line(line)?,
            _ => return None,
        }
    }
    editor.change_options(added, removed)?;
    Some(editor.changes)
}

/// A bracketed list as it is written, in which `$(...)*` is a few tokens like any others.
struct List {
    extent: Extent,
    tokens: Vec<Extent>,
}

impl List {
    fn new(extent: Extent) -> Option<Self> {
        let lexed = extent.text().parse::<TokenStream>().ok()?.into_iter().next()?;
        let TokenTree::Group(group) = lexed else { return None };
        let tokens = group.stream().into_iter().map(|token| {
            let bytes = token.span().byte_range();
            extent.with_bytes(extent.bytes.start + bytes.start..extent.bytes.start + bytes.end)
        });
        Some(Self { tokens: tokens.collect(), extent })
    }

    /// The index of `token`; for the closing bracket, the number of tokens.
    fn index(&self, token: &Extent) -> Option<usize> {
        let is_close = token.bytes.end == self.extent.bytes.end && self.extent.contains(token);
        let found = self.tokens.iter().position(|own| own.key() == token.key());
        found.or(is_close.then_some(self.tokens.len()))
    }

    fn text(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", Extent::text)
    }

    /// The tokens of each entry.
    fn entries(&self) -> Vec<Range<usize>> {
        let mut entries = Vec::new();
        let mut start = 0;
        for index in 0..=self.tokens.len() {
            if matches!(self.text(index), "," | "") {
                entries.extend((start < index).then_some(start..index));
                start = index + 1;
            }
        }
        entries
    }

    fn bytes(&self, entry: &Range<usize>) -> Range<usize> {
        self.tokens[entry.start].bytes.start..self.tokens[entry.end - 1].bytes.end
    }

    /// The line break and indentation before `entry`, if it starts a line.
    fn line_break(&self, entry: &Range<usize>) -> Option<&str> {
        let before = &self.extent.file.text[..self.bytes(entry).start];
        let rest = before.trim_end_matches([' ', '\t']).strip_suffix('\n')?;
        Some(&before[rest.strip_suffix('\r').unwrap_or(rest).len()..])
    }

    /// Where and what to insert for `new` to follow `entry`.
    fn insertion_after(&self, entry: &Range<usize>, new: &str) -> Option<(usize, String)> {
        // What a repetition ends in is not to be seen here.
        if matches!(self.text(entry.end - 1), "*" | "+" | "?") {
            return None;
        }
        let end = self.bytes(entry).end;
        let comma = self.tokens.get(entry.end).map(|comma| comma.bytes.end);
        Some(match (self.line_break(entry), comma) {
            // A comment stays with the line that it ends.
            (Some(line_break), Some(comma))
                if let Some(line_end) = self.blank_to_line_end(comma) =>
            {
                (line_end, format!("{line_break}{new},"))
            }
            (line_break, _) => (end, format!(",{}{new}", line_break.unwrap_or(" "))),
        })
    }

    /// The end of the line, if there is at most a comment between it and `from`.
    fn blank_to_line_end(&self, from: usize) -> Option<usize> {
        let line = self.extent.file.text[from..].lines().next().unwrap_or_default();
        (line.trim().is_empty() || line.trim().starts_with("//")).then_some(from + line.len())
    }

    /// The bytes to delete for the entries that are not kept to go, with their commas. Comments stay.
    fn deletions(&self, is_kept: impl Fn(&Range<usize>) -> bool) -> Vec<Range<usize>> {
        let (entries, text) = (self.entries(), &self.extent.file.text);
        let last_kept = entries.iter().rposition(&is_kept).unwrap_or(0);
        let is_tail_bare = entries[last_kept..]
            .windows(2)
            .all(|two| text[self.bytes(&two[0]).end..self.bytes(&two[1]).start].trim() == ",");
        let mut deletions: Vec<Range<usize>> = Vec::new();
        for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| !is_kept(entry)) {
            let Range { start, end } = self.bytes(entry);
            let comma = self.tokens.get(entry.end).map(|comma| comma.bytes.end);
            let past = comma.unwrap_or(end);
            let line_break =
                self.line_break(entry).filter(|_| self.blank_to_line_end(past).is_some());
            let deletion = match line_break {
                Some(line_break) if comma.is_some() || !is_tail_bare => {
                    start - line_break.len()..past
                }
                _ if index > last_kept && is_tail_bare => self.bytes(&entries[index - 1]).end..end,
                _ if index < last_kept => start..text.len() - text[past..].trim_start().len(),
                _ => start..past,
            };
            match deletions.last_mut().filter(|last| deletion.start <= last.end) {
                Some(last) => last.end = deletion.end,
                None => deletions.push(deletion),
            }
        }
        deletions
    }
}

struct Editor<'a> {
    origin: &'a RustOrigin,
    call: List,
    changes: Vec<TextEdit>,
}

impl Editor<'_> {
    fn replace(&mut self, bytes: Range<usize>, text: impl Into<String>) {
        self.changes.push(TextEdit {
            path: self.call.extent.file.path.clone(),
            bytes,
            text: text.into(),
        });
    }

    fn insert_after(&mut self, entry: &Range<usize>, new: &str) -> Option<()> {
        let (at, text) = self.call.insertion_after(entry, new)?;
        self.replace(at..at, text);
        Some(())
    }

    /// Adds an operand after the last one.
    fn add_operand(&mut self, operand: &str) -> Option<()> {
        let is_trailer = |entry: &Range<usize>| {
            entry.len() >= 2 && matches!(self.call.text(entry.end - 2), "clobber_abi" | "options")
        };
        let entries = self.call.entries();
        let last = entries.iter().rposition(|entry| !is_trailer(entry))?;
        // `$($operand,)* options(..)` hides operands, which must come before an explicit register.
        let is_plain = |entry: &Range<usize>| self.call.text(entry.start) != "$";
        entries[last + 1..].iter().all(is_plain).then_some(())?;
        self.insert_after(&entries[last], operand)
    }

    /// Whether rustc accepts one more output here, in every use of an enclosing macro.
    fn takes_outputs(&self) -> bool {
        let RustOrigin { asm, operands, has_hidden_operand, .. } = self.origin;
        let is_spelled_out = |operand: &OperandSource| {
            let keyword = self.call.index(&operand.keyword);
            keyword.is_some_and(|keyword| !self.call.text(keyword + 1).starts_with("($"))
        };
        asm.kind == Kind::Extended
            && !asm.promises(Promise::NoReturn)
            && !has_hidden_operand
            && (!self.origin.is_in_exported_macro || operands.iter().all(is_spelled_out))
    }

    fn register(&self, index: usize) -> Option<(Direction, &RegisterSpec)> {
        match &self.origin.asm.operands.get(index)?.kind {
            OperandKind::Register { direction, register, .. } => Some((*direction, register)),
            _ => None,
        }
    }

    /// rustc refuses `clobber_abi` beside an output in a register class.
    fn has_class_output(&self) -> bool {
        let registers = (0..self.origin.operands.len()).filter_map(|index| self.register(index));
        registers
            .into_iter()
            .any(|operand| !matches!(operand, (Direction::In, _) | (_, RegisterSpec::Explicit(_))))
    }

    fn replace_keyword(&mut self, index: usize, keyword: &str) -> Option<()> {
        let written = &self.origin.operands.get(index)?.keyword;
        self.call.index(written)?;
        self.replace(written.bytes.clone(), keyword);
        Some(())
    }

    fn make_early(&mut self, index: usize) -> Option<()> {
        match self.register(index)?.0 {
            // An early output cannot be in the register of an input.
            _ if self.is_register_of_other_input(index) => None,
            Direction::LateOut => self.replace_keyword(index, "out"),
            Direction::InLateOut => self.replace_keyword(index, "inout"),
            _ => None,
        }
    }

    fn is_register_of_other_input(&self, index: usize) -> bool {
        let machine = effects::machine(&self.origin.asm.settings.target);
        let explicit = |index| match self.register(index)? {
            (_, RegisterSpec::Explicit(name)) => Some(machine.as_ref()?.register(name)?.reg),
            _ => None,
        };
        let mut others = (0..self.origin.operands.len()).filter(|&other| other != index);
        explicit(index).is_some() && others.any(|other| explicit(other) == explicit(index))
    }

    fn make_base(&mut self, index: usize) -> Option<()> {
        let (_, class) = self.origin.asm.settings.target.cpu().registers.quirks.base_class?;
        let keyword = self.call.index(&self.origin.operands.get(index)?.keyword)?;
        let written = self.call.tokens.get(keyword + 1).filter(|it| it.text() == "(reg)")?;
        self.replace(written.bytes.clone(), format!("({class})"));
        Some(())
    }

    fn make_read_write(&mut self, index: usize) -> Option<()> {
        let is_output = matches!(self.register(index)?.0, Direction::Out | Direction::LateOut)
            && !self.is_register_of_other_input(index);
        (is_output && self.origin.operands[index].can_be_updated)
            .then(|| self.replace_keyword(index, "inout"))?
    }

    fn make_scratch(&mut self, index: usize, adds_abi: bool) -> Option<()> {
        let asm = &self.origin.asm;
        let (Direction::In, register) = self.register(index)? else { return None };
        let forbids_outputs = !self.takes_outputs()
            || asm.operands.iter().any(|operand| operand.kind == OperandKind::Label)
            || ((adds_abi || !asm.clobber_abis.is_empty())
                && matches!(register, RegisterSpec::Class(_)));
        let end = self
            .call
            .index(&self.origin.operands[index].argument.end)
            .filter(|_| !forbids_outputs)?;
        let at = self.call.tokens.get(end.checked_sub(1)?)?.bytes.end;
        self.replace_keyword(index, "inout")?;
        self.replace(at..at, " => _");
        Some(())
    }

    fn append_line(&mut self, line: &str) -> Option<()> {
        let end = self.call.index(&self.origin.last_template.as_ref()?.end)?;
        let last = self.call.entries().into_iter().find(|entry| entry.end == end)?;
        self.insert_after(&last, &format!("{line:?}"))
    }

    fn replace_text(&mut self, range: &Range<usize>, text: &str) -> Option<()> {
        let (segment, _) = self.origin.segments_of(range)?;
        let is_inside = segment.bytes.start <= range.start && range.end <= segment.bytes.end;
        let text = match segment.spelling {
            _ if !is_inside || !self.call.extent.contains(&segment.source) => return None,
            Spelling::Quoted => text.escape_debug().to_string().replace("\\'", "'"),
            Spelling::Raw if !text.contains(['"', '\n']) => text.to_owned(),
            _ => return None,
        };
        let start = segment.source.bytes.start + range.start - segment.bytes.start;
        self.replace(start..start + range.len(), text);
        Some(())
    }

    fn change_options(&mut self, mut added: Vec<Promise>, mut removed: Vec<Promise>) -> Option<()> {
        let asm = &self.origin.asm;
        let stays = |promise| {
            added.contains(&promise) || (asm.promises(promise) && !removed.contains(&promise))
        };
        // rustc refuses `pure` on its own.
        if stays(Promise::Pure) && !stays(Promise::NoMem) && !stays(Promise::ReadOnly) {
            removed.push(Promise::Pure);
        }
        let mut doomed: Vec<_> =
            self.origin.promises.iter().filter(|(promise, _)| removed.contains(promise)).collect();
        doomed.sort_by_key(|(promise, _)| *promise != Promise::NoMem);
        added.retain(|promise| !asm.promises(*promise));
        let mut unplaced = doomed.len();
        let mut emptied = Vec::new();
        for entry in self.call.entries() {
            if entry.len() < 2 || self.call.text(entry.end - 2) != "options" {
                continue;
            }
            let list = List::new(self.call.tokens[entry.end - 1].clone())?;
            let mut gone = Vec::new();
            for index in doomed.iter().filter_map(|(_, extent)| list.index(extent)) {
                unplaced -= 1;
                match added.pop() {
                    Some(promise) => self.replace(list.tokens[index].bytes.clone(), promise.name()),
                    None => gone.push(index),
                }
            }
            if !gone.is_empty() && gone.len() == list.entries().len() {
                emptied.push(entry);
                continue;
            }
            list.deletions(|option| !gone.contains(&option.start))
                .into_iter()
                .for_each(|bytes| self.replace(bytes, ""));
            if let Some(last) =
                list.entries().last().filter(|_| gone.is_empty() && entry.len() == 2)
            {
                for promise in added.drain(..) {
                    let (at, text) = list.insertion_after(last, promise.name())?;
                    self.replace(at..at, text);
                }
            }
        }
        self.call
            .deletions(|entry| !emptied.contains(entry))
            .into_iter()
            .for_each(|bytes| self.replace(bytes, ""));
        if !added.is_empty() {
            let names: Vec<_> = added.iter().map(|promise| promise.name()).collect();
            self.insert_after(
                &self.call.entries().pop()?,
                &format!("options({})", names.join(", ")),
            )?;
        }
        (unplaced == 0).then_some(())
    }
}
