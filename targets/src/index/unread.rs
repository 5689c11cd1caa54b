//! Finds names in the text that the assembler passed over, through the lossless view.

use asmlens_asmparser::Token;
use asmlens_asmparser::syntax::{Item, ItemKind, Lexeme, LexemeKind, SourceFile};
use asmlens_mc::{Context, FileId, Location, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::build::Files;
use super::trace::{Key, Trace};
use super::{Mention, Name, NameKind, Role, Spelling};
use crate::Assembler;

/// What a rename must know of the unread text, beyond the mentions in it.
#[derive(Debug, Default)]
pub(super) struct Doubts {
    /// Unread mentions that may be plain words: arguments, and the operands of `.ifc`.
    pub(super) words: FxHashSet<Location>,
    /// Unread names with a parameter in them, such as `row_\n`.
    pub(super) patterns: Vec<Location>,
    /// Every word that could be an argument.
    pub(super) arguments: FxHashSet<Vec<u8>>,
    /// Unread labels of all kinds, and other unread words that are no known name.
    pub(super) unknown: FxHashMap<Vec<u8>, Vec<Location>>,
    /// Whether any file has lines for the C preprocessor, other than line markers.
    pub(super) has_preprocessor_lines: bool,
    /// Whether a file is too large for its lossless view.
    pub(super) is_cut: bool,
}

/// What the assembler made of a byte.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Nothing,
    Call,
    Statement,
    /// Part of the name with this index.
    Name(u32),
}

struct Finder<'a> {
    names: &'a mut [Name],
    name_of: &'a [usize],
    trace: &'a Trace,
    context: &'a Context,
    doubts: &'a mut Doubts,
    file: FileId,
    source: &'a SourceFile<'a>,
    readings: &'a [Reading],
    /// By number: the name of the last such label if it was read, and the unread `1f` since.
    numeric_labels: FxHashMap<&'a [u8], (Option<usize>, Vec<Location>)>,
}

/// Adds the unread mentions to `names`.
pub(super) fn add(
    names: &mut [Name],
    name_of: &[usize],
    trace: &Trace,
    files: &Files,
    assembler: &Assembler,
) -> Doubts {
    let (context, mut doubts) = (assembler.context(), Doubts::default());
    let readings = readings(names, trace, files, context);
    for &file in &files.distinct {
        let source = assembler.syntax(context.sources().file_text(file));
        doubts.is_cut |= !source.is_complete();
        let mut finder = Finder {
            names,
            name_of,
            trace,
            context,
            doubts: &mut doubts,
            file,
            source: &source,
            readings: &readings[&file],
            numeric_labels: FxHashMap::default(),
        };
        source.items().iter().for_each(|item| finder.item(item));
    }
    doubts
}

fn readings(
    names: &[Name],
    trace: &Trace,
    files: &Files,
    context: &Context,
) -> FxHashMap<FileId, Vec<Reading>> {
    let sources = context.sources();
    let blank = |&file: &FileId| (file, vec![Reading::Nothing; sources.file_text(file).len()]);
    let mut readings: FxHashMap<_, _> = files.distinct.iter().map(blank).collect();
    let mut mark = |location: Location, reading| {
        readings
            .entry(location.file)
            .and_modify(|it: &mut Vec<_>| it[location.range].fill(reading));
    };
    let locate = |span: Span| files.locate(sources, span);
    trace.calls.iter().filter_map(|it| locate(it.0)).for_each(|it| mark(it, Reading::Call));
    trace
        .statements
        .iter()
        .filter_map(|it| locate(*it))
        .for_each(|it| mark(it, Reading::Statement));
    for (index, name) in names.iter().enumerate() {
        name.mentions.iter().for_each(|it| mark(it.location.clone(), Reading::Name(index as u32)));
    }
    readings
}

impl<'a> Finder<'a> {
    fn item(&mut self, item: &Item) {
        let lexemes = self.source.tokens(item);
        let head = self.source.head(item).to_ascii_lowercase();
        let takes_words = matches!(&head[..], b".irp" | b".irep" | b".ifc" | b".ifnc" | b".macro");
        let words = lexemes.chunk_by(|a, b| a.kind.is_name_part() && b.kind.is_name_part());
        let (mut position, mut previous) = (0, LexemeKind::Blank);
        for word in words {
            let before = std::mem::replace(&mut previous, word[0].kind);
            if !word[0].kind.is_name_part() {
                continue;
            }
            position += 1;
            let range = word[0].range.start..word[word.len() - 1].range.end;
            let (text, reading) = (&self.source.text()[range.clone()], self.readings[range.start]);
            let location = Location { file: self.file, range };
            if position > 1 && (takes_words || item.kind == ItemKind::Instruction) {
                self.doubts.arguments.insert(text.into());
            }
            let names_parameter = match &head[..] {
                b".macro" => position > 2 && before != LexemeKind::Token(Token::Equal),
                b".irp" | b".irep" | b".irpc" | b".irepc" => position == 2,
                _ => false,
            };
            if item.kind == ItemKind::Preprocessor && position == 1 {
                self.doubts.has_preprocessor_lines |= !text[0].is_ascii_digit();
            } else if let [Lexeme { kind: LexemeKind::Token(Token::Number), .. }] = word {
                self.number(text, item.kind == ItemKind::Label, reading, location);
            } else if matches!(reading, Reading::Statement | Reading::Name(_))
                || names_parameter
                || matches!(before, LexemeKind::Token(Token::Percent | Token::At))
            {
                continue;
            } else if word.iter().all(|it| it.kind != LexemeKind::Parameter) {
                if reading == Reading::Call || takes_words && (head != b".macro" || position > 2) {
                    self.doubts.words.insert(location.clone());
                }
                self.word(text, meaning(item.kind, &head, position), location);
            } else if word.iter().any(|it| it.kind != LexemeKind::Parameter) {
                self.doubts.patterns.push(location);
            }
        }
    }

    fn word(&mut self, text: &[u8], (only, role): (Option<Namespace>, Role), location: Location) {
        let find = |namespace, key: Key| {
            self.trace.ids.get(&key).filter(|_| only.is_none_or(|only| only == namespace))
        };
        let id = find(Namespace::Symbols, Key::Symbol(text.into()))
            .or_else(|| find(Namespace::Macros, Key::of_macro(text, self.context)));
        match id {
            Some(&id) => self.add(self.name_of[id], role, location),
            None => self.doubts.unknown.entry(text.into()).or_default().push(location),
        }
    }

    /// Joins an unread `1b` or `1f` to the nearest `1:` in the text.
    fn number(&mut self, text: &'a [u8], is_label: bool, reading: Reading, location: Location) {
        let is_unread = matches!(reading, Reading::Nothing | Reading::Call);
        match text {
            _ if is_label => {
                let name = match reading {
                    Reading::Name(index) => Some(index as usize),
                    _ => None,
                };
                let name = name.filter(|&it| self.names[it].kind == NameKind::NumericLabel);
                let earlier = self.numeric_labels.insert(text, (name, Vec::new()));
                match (name, earlier.unwrap_or_default().1) {
                    (Some(name), uses) => {
                        uses.into_iter().for_each(|it| self.add(name, Role::Use, it))
                    }
                    (None, _) => self.doubts.unknown.entry(text.into()).or_default().push(location),
                }
            }
            [digits @ .., b'b'] if is_unread => {
                if let Some(&(Some(name), _)) = self.numeric_labels.get(digits) {
                    self.add(name, Role::Use, location);
                }
            }
            [digits @ .., b'f'] if is_unread => {
                self.numeric_labels.entry(digits).or_default().1.push(location);
            }
            _ => {}
        }
    }

    fn add(&mut self, name: usize, role: Role, location: Location) {
        let spelling = Spelling::Unread;
        self.names[name].mentions.push(Mention {
            location,
            role,
            spelling,
            call: None,
            value: None,
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Namespace {
    Symbols,
    Macros,
}

/// What the word at `position` of a statement, from 1, would name and do if it were read.
fn meaning(kind: ItemKind, head: &[u8], position: usize) -> (Option<Namespace>, Role) {
    use Namespace::{Macros, Symbols};
    match (kind, head, position) {
        (ItemKind::Label | ItemKind::Assignment, _, 1) => (Some(Symbols), Role::Definition),
        (ItemKind::Instruction | ItemKind::Directive, _, 1) => (Some(Macros), Role::Use),
        (_, b".macro", 2) => (Some(Macros), Role::Definition),
        (_, b".purgem", _) => (Some(Macros), Role::Declaration),
        (_, b".set" | b".equ" | b".equiv" | b".eqv" | b".comm" | b".lcomm", 2) => {
            (Some(Symbols), Role::Definition)
        }
        _ => (None, Role::Use),
    }
}
