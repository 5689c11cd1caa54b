//! Renaming: an edit for each mention, checked by reading the edited files again.

use std::fmt;
use std::path::Path;

use asmlens_asmparser::{File, Loader, name_length};
use asmlens_mc::{Cause, FileId, Location, Span};

use super::overlay::Overlay;
use super::trace::{Key, Occurrence};
use super::{Index, Mention, Name, NameKind, Spelling};
use crate::Assembler;

/// New text for a run of bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Edit {
    /// What is replaced.
    pub location: Location,
    /// What replaces it.
    pub text: String,
}

/// Why a rename could not be complete, or would change more than the name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RenameError {
    /// The text that stands in the way.
    pub location: Option<Location>,
    message: String,
}

impl fmt::Display for RenameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for RenameError {}

type Result<T> = std::result::Result<T, RenameError>;

fn refuse<T>(location: Option<&Location>, message: String) -> Result<T> {
    Err(RenameError { location: location.cloned(), message })
}

impl Index {
    /// The edits that give `name` the name `new`, by file and then by offset.
    ///
    /// `fresh` is a second assembler, set up as the first was. It reads the edited files, and the
    /// rename is refused if anything else about them has changed. A numeric label can be given
    /// another number, or a name.
    pub fn rename(&self, name: &Name, new: &str, mut fresh: Assembler) -> Result<Vec<Edit>> {
        if new == name.text {
            return Ok(Vec::new());
        }
        self.check_new_name(name, new)?;
        self.check_complete(name)?;
        let edit = |mention: &Mention| {
            let is_number = new.starts_with(|it: char| it.is_ascii_digit());
            let direction =
                self.text(&mention.location).last().filter(|it| it.is_ascii_alphabetic());
            let mut text = new.to_owned();
            text.extend(direction.filter(|_| is_number).map(|&it| char::from(it)));
            Edit { location: mention.location.clone(), text }
        };
        let all: Vec<_> = name.mentions.iter().map(edit).collect();
        let mut sure = all.clone();
        sure.retain(|edit| !self.doubts.words.contains(&edit.location));
        let mut loader = fresh.take_loader();
        if let Some(loader) = &mut loader {
            self.check_headers(name, loader.as_mut())?;
        }
        let overlay = Overlay::new(loader);
        let attempt = |edits: Vec<Edit>| {
            let mut assembler = fresh.with_same_settings();
            assembler.set_loader(overlay.with_edits(self, &edits));
            let root = self.files()[0];
            let root_name = self.context.sources().file_name(root);
            let after = Self::new(assembler, root_name, self.edited(root, &edits));
            self.compare(&after, name).map(|()| edits)
        };
        // An argument that reached no name is renamed too, unless that changes the output.
        match sure.len() < all.len() {
            true => attempt(all).or_else(|_| attempt(sure)),
            false => attempt(all),
        }
    }

    /// The text of `file` after those of `edits` that are in it, which are in order.
    pub fn edited(&self, file: FileId, edits: &[Edit]) -> Vec<u8> {
        let (text, mut copied, mut edited) =
            (self.context.sources().file_text(file), 0, Vec::new());
        for edit in edits.iter().filter(|it| it.location.file == file) {
            edited
                .extend_from_slice(text.get(copied..edit.location.range.start).unwrap_or_default());
            edited.extend_from_slice(edit.text.as_bytes());
            copied = edit.location.range.end;
        }
        edited.extend_from_slice(text.get(copied..).unwrap_or_default());
        edited
    }

    fn text(&self, location: &Location) -> &[u8] {
        &self.context.sources().file_text(location.file)[location.range.clone()]
    }

    fn check_new_name(&self, name: &Name, new: &str) -> Result<()> {
        let is_number = !new.is_empty() && new.bytes().all(|byte| byte.is_ascii_digit());
        if is_number && name.kind == NameKind::NumericLabel {
            return Ok(());
        }
        if matches!(new, "" | ".")
            || new.starts_with('$')
            || name_length(new.as_bytes()) < new.len()
        {
            return refuse(None, format!("`{new}` is not a valid name"));
        }
        let other =
            if name.kind == NameKind::Macro { self.macro_named(new) } else { self.symbol(new) };
        let place = match other.filter(|&other| other != name) {
            Some(other) => other.mentions.first().map(|it| &it.location),
            None => match self.doubts.unknown.get(new.as_bytes()) {
                Some(places) => places.first(),
                None => return Ok(()),
            },
        };
        refuse(place, format!("the name `{new}` is already in use"))
    }

    /// Refuses a name that may have mentions which cannot be seen or edited.
    fn check_complete(&self, name: &Name) -> Result<()> {
        let (old, sources) = (&name.text, self.context.sources());
        let is_blinding =
            |cause| matches!(cause, Cause::MissingFile | Cause::Limit | Cause::Foreign);
        if let Some(error) = self.diagnostics.iter().find(|it| is_blinding(it.cause)) {
            let place = self.files.locate(sources, error.span);
            return refuse(place.as_ref(), format!("not every mention can be found: {error}"));
        }
        let pasted = name.mentions.iter().filter(|it| it.spelling == Spelling::Pasted);
        let may_spell = |it: &&Location| self.can_spell(self.text(it), old.as_bytes());
        let unread = self.doubts.patterns.iter().filter(may_spell);
        if let Some(place) = pasted.map(|it| &it.location).chain(unread).next() {
            let pattern = String::from_utf8_lossy(self.text(place));
            return refuse(Some(place), format!("`{old}` is pasted together from `{pattern}`"));
        }
        let is_predefined =
            |it: &Occurrence| it.span == Span::NONE && self.names[self.name_of[it.id]] == *name;
        if self.trace.occurrences.iter().any(is_predefined) {
            return refuse(None, format!("`{old}` is defined on the command line"));
        }
        if self.doubts.has_preprocessor_lines && name.definitions().next().is_none() {
            return refuse(None, format!("`{old}` may be defined by the preprocessor"));
        }
        let is_between = |place: &&Location| {
            let key = |it: &Location| (it.file, it.range.start);
            let ends = name.mentions.first().zip(name.mentions.last());
            ends.is_some_and(|(a, b)| (key(&a.location)..key(&b.location)).contains(&key(place)))
        };
        let rivals = self.doubts.unknown.get(old.as_bytes()).into_iter().flatten();
        match rivals.filter(|_| name.kind == NameKind::NumericLabel).find(is_between) {
            Some(place) => refuse(Some(place), format!("another `{old}:` may take its place")),
            None => Ok(()),
        }
    }

    /// Whether some arguments that the files have could make `pattern` into `name`.
    fn can_spell(&self, mut pattern: &[u8], name: &[u8]) -> bool {
        // The search is cubic, so a name that nobody would paste gets the cautious answer.
        if name.len() > 256 {
            return true;
        }
        // Which prefixes of the name the pattern so far can spell, by their length.
        let mut lengths = vec![0];
        while !pattern.is_empty() && !lengths.is_empty() {
            let (part, rest) = pattern.split_at(match pattern {
                [b'\\', b'(', b')', ..] => 3,
                [b'\\', b'@' | b'+', ..] => 2,
                [b'\\', parameter @ ..] => 1 + name_length(parameter),
                _ => pattern.iter().take_while(|&&byte| byte != b'\\').count(),
            });
            let fits = |text: &[u8]| match part {
                b"\\()" => text.is_empty(),
                b"\\@" | b"\\+" => text.iter().all(u8::is_ascii_digit),
                [b'\\', ..] => text.is_empty() || self.doubts.arguments.contains(text),
                _ => text == part,
            };
            let is_reached =
                |&end: &usize| lengths.iter().any(|&it| it <= end && fits(&name[it..end]));
            lengths = (0..=name.len()).filter(is_reached).collect();
            pattern = rest;
        }
        lengths.last() == Some(&name.len())
    }

    /// Refuses a name that a header has too: what `#include` reads is never edited.
    fn check_headers(&self, name: &Name, loader: &mut dyn Loader) -> Result<()> {
        const MOST_HEADERS: usize = 1_000;
        if !self.doubts.has_preprocessor_lines || name.kind == NameKind::NumericLabel {
            return Ok(());
        }
        let sources = self.context.sources();
        let own = |&file: &FileId| File::new(sources.file_name(file), sources.file_text(file));
        let mut files: Vec<_> = self.files().iter().map(own).collect();
        let mut next = 0;
        while next < files.len().min(MOST_HEADERS) {
            let (includer, text) =
                (files[next].name.clone(), std::mem::take(&mut files[next].bytes));
            let text = String::from_utf8_lossy(&text);
            let mut words = text.split(|it: char| !it.is_alphanumeric() && !"_.$".contains(it));
            if next >= self.files().len() && words.any(|it| it.trim_start_matches('$') == name.text)
            {
                return refuse(None, format!("`{}` is also in the header `{includer}`", name.text));
            }
            for path in text.lines().filter_map(included_path) {
                let beside = Path::new(&includer).with_file_name(path);
                let header = loader.load(&beside).or_else(|_| loader.load(Path::new(path))).ok();
                let header = header.filter(|it| files.iter().all(|known| known.name != it.name));
                files.extend(header);
            }
            next += 1;
        }
        Ok(())
    }

    /// Checks that `after` is the same program as this, but for `name` and temporary names.
    fn compare(&self, after: &Self, name: &Name) -> Result<()> {
        let sources = self.context.sources();
        let changed = |span, what: String| {
            let place = self.files.locate(sources, span);
            refuse(place.as_ref(), format!("renaming `{}` would also {what}", name.text))
        };
        let errors = |index: &Self| index.diagnostics.iter().filter(|it| it.is_error()).count();
        if errors(after) > errors(self) {
            let is_new = |new: &&_| !self.diagnostics.iter().any(|old| old.message == **new);
            let message = after.diagnostics.iter().map(|it| &it.message).find(is_new);
            return changed(Span::NONE, format!("cause an error: {}", message.map_or("", |it| it)));
        }
        let (old, new) = (&self.trace, &after.trace);
        let target = self.names.iter().position(|it| it == name);
        for (index, before) in old.occurrences.iter().enumerate() {
            let Some(now) = new.occurrences.get(index).filter(|it| it.id == before.id) else {
                return changed(before.span, "change what another name stands for".into());
            };
            let is_temporary =
                |text| self.context.find(text).is_some_and(|it| self.context.is_temporary(it));
            if let Key::Symbol(text) = &old.keys[before.id]
                && Some(self.name_of[before.id]) != target
                && old.keys[before.id] != new.keys[now.id]
                && !is_temporary(text)
            {
                return changed(before.span, format!("rename `{}`", String::from_utf8_lossy(text)));
            }
        }
        let (before, now) = (self.without_names(), after.without_names());
        match (0..before.len().max(now.len())).find(|&index| before.get(index) != now.get(index)) {
            Some(index) => {
                let span = old.statements.get(index).copied().unwrap_or_default();
                let text = String::from_utf8_lossy(sources.text(span));
                changed(span, format!("change the statement `{text}`"))
            }
            None => Ok(()),
        }
    }

    /// The text of each statement, cut apart at the names in it.
    fn without_names(&self) -> Vec<Vec<&[u8]>> {
        let sources = self.context.sources();
        let mut names = Vec::from_iter(self.trace.occurrences.iter().map(|it| it.span));
        names.sort();
        names.dedup();
        let parts = |statement: &Span| {
            let from = &names[names.partition_point(|it| it.start < statement.start)..];
            let (mut parts, mut start) = (Vec::new(), statement.start);
            for name in from.iter().take_while(|it| it.start < statement.end) {
                // A whole statement stands for a name that it only implies.
                if name != statement {
                    parts.push(sources.text(Span { start, end: name.start.max(start) }));
                    start = name.end.clamp(start, statement.end);
                }
            }
            parts.push(sources.text(Span { start, end: statement.end }));
            parts
        };
        self.trace.statements.iter().map(parts).collect()
    }
}

/// The path in `#include "path"` or `#include <path>`.
fn included_path(line: &str) -> Option<&str> {
    let operand = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    operand.split(['"', '<', '>']).nth(1)
}
