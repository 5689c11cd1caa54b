//! The directives, by topic and by object format, and the table that finds them.

mod cfi;
mod coff;
mod conditional;
mod control;
mod data;
mod elf;
mod line;
mod macho;
mod section;
mod symbol;

use std::sync::OnceLock;

use asmlens_mc::ObjectFormat;
use rustc_hash::FxHashMap;

pub(crate) use self::cfi::{Frames, frame};
pub(crate) use self::conditional::{Conditionals, skip_branch};
pub(crate) use self::data::origin;
pub(crate) use self::section::Sections;
use crate::{Cursor, Result, Token};

/// Reads a directive's operands.
type Read = fn(&mut Cursor<'_>) -> Result<()>;

/// Some directives' names, without their dots, and how to read each.
type List<R = Read> = &'static [(&'static str, R)];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Handler {
    /// Part of the expanded text.
    Plain(Read),
    /// A `.cfi_*` directive, which may name registers.
    Frame(cfi::Read),
    /// Controls expansion, as `.macro` does, and so is not in the expanded text.
    Control(Read),
    /// The same, and is read even in a branch that is not taken: the `.if` family.
    Conditional(Read),
    /// One of the dialect's [`Overrides`], by its index.
    Overridden(usize),
}

/// The common directives that a CPU varies, as MIPS does `.set`.
///
/// [`TargetParser::directive`](crate::TargetParser::directive) is asked about these first. If it
/// declines, with the cursor unmoved, they have their usual meaning.
#[derive(Debug)]
pub struct Overrides {
    names: &'static [&'static str],
    tables: Tables,
}

/// A table for each object format, made on first use.
type Tables = [OnceLock<DirectiveTable>; 3];

impl Overrides {
    /// Each name is in lower case, with its dot.
    pub const fn new(names: &'static [&'static str]) -> Self {
        Self { names, tables: [const { OnceLock::new() }; 3] }
    }
}

/// One object format's directives.
#[derive(Debug)]
pub(crate) struct DirectiveTable {
    /// A direct-mapped cache: for each value of [`slot`], the commonest name of up to seven letters.
    quick: [Option<(u64, Handler)>; 128],
    /// Keyed by the name packed into an integer, which is quick to hash and compare.
    short: FxHashMap<u128, Handler>,
    long: FxHashMap<Vec<u8>, Handler>,
    names: Vec<&'static str>,
    /// The name and the usual meaning of each [`Handler::Overridden`].
    pub(crate) overridden: Vec<(&'static str, Handler)>,
}

impl DirectiveTable {
    pub(crate) fn of(format: ObjectFormat, overrides: Option<&'static Overrides>) -> &'static Self {
        static NONE: Overrides = Overrides::new(&[]);
        let overrides = overrides.unwrap_or(&NONE);
        let (index, own) = match format {
            ObjectFormat::MachO => (0, macho::DIRECTIVES),
            ObjectFormat::Coff => (1, coff::DIRECTIVES),
            _ => (2, elf::DIRECTIVES),
        };
        overrides.tables[index].get_or_init(|| {
            let (short, long, names, overridden) = Default::default();
            let mut table = Self { quick: [None; 128], short, long, names, overridden };
            table.short.reserve(400);
            let shared =
                [data::DIRECTIVES, line::DIRECTIVES, section::DIRECTIVES, symbol::DIRECTIVES];
            // A format's own directives come last, to replace shared ones.
            for list in shared.into_iter().chain([control::MESSAGES, own]) {
                table.register(list, Handler::Plain);
            }
            table.register(cfi::DIRECTIVES, Handler::Frame);
            table.register(control::DIRECTIVES, Handler::Control);
            table.register(conditional::DIRECTIVES, Handler::Conditional);
            for &name in overrides.names {
                if let Some(handler) =
                    table.short.get_mut(&pack(&name.as_bytes()[1..], name.len() - 1))
                {
                    table.overridden.push((name, *handler));
                    *handler = Handler::Overridden(table.overridden.len() - 1);
                }
            }
            for name in COMMONEST.iter().rev() {
                let key = pack(name.as_bytes(), name.len());
                table.quick[slot(key as u64)] = table.short.get(&key).map(|&it| (key as u64, it));
            }
            table
        })
    }

    fn register<R: Copy>(&mut self, list: List<R>, handler: fn(R) -> Handler) {
        self.names.extend(list.iter().map(|it| it.0));
        for &(name, read) in list {
            match name.len() {
                ..=16 => self.short.insert(pack(name.as_bytes(), name.len()), handler(read)),
                _ => self.long.insert(name.into(), handler(read)),
            };
        }
    }

    /// The directive that a line starts with and where its name ends, if it is one of the commonest
    /// and is laid out as compilers do it: a tab, the name, one blank, and an operand.
    #[inline(always)]
    pub(crate) fn find_commonest(&self, line: &[u8]) -> Option<(Handler, usize)> {
        const EACH: u64 = u64::from_le_bytes([1; 8]);
        let [b'\t', b'.', rest @ ..] = line.first_chunk::<12>()? else { return None };
        let word = u64::from_le_bytes(*rest.first_chunk()?);
        let blanks = word.wrapping_sub(EACH * 0x21) & !word & (EACH * 0x80);
        let length = blanks.trailing_zeros() as usize / 8;
        let key = word & (blanks ^ blanks.wrapping_sub(1)) >> 8;
        let (name, handler) = self.quick[slot(key)]?;
        let has_operand = matches!(rest[length..], [b'\t' | b' ', b'0'..=b'9' | b'.' | b'"', ..]);
        (name == key && length < 8 && has_operand).then_some((handler, 2 + length))
    }

    /// The directive whose name, with its dot, is the first `length` bytes of `text`.
    #[inline(always)]
    pub(crate) fn find(&self, text: &[u8], length: usize) -> Option<Handler> {
        let (text, length) = (text.strip_prefix(b".")?, length.checked_sub(1)?);
        if let (Some(&bytes), 1..8) = (text.first_chunk(), length) {
            let key = u64::from_le_bytes(bytes) & u64::MAX >> (64 - 8 * length);
            if let Some((_, handler)) = self.quick[slot(key)].filter(|it| it.0 == key) {
                return Some(handler);
            }
        }
        self.find_any(text, length)
    }

    #[inline(never)]
    fn find_any(&self, text: &[u8], length: usize) -> Option<Handler> {
        match length {
            1..=16 => self.short.get(&pack(text, length)).copied(),
            _ => self.long.get(&text[..length].to_ascii_lowercase()).copied(),
        }
    }
}

/// The directives in the cache: those of debug info, which fill compiler output, then those of
/// macros.
const COMMONEST: [&str; 18] = [
    "byte", "uleb128", "long", "loc", "quad", "string", "sleb128", "value", "short", "word",
    "4byte", "asciz", "p2align", "if", "endif", "elseif", "else", "set",
];

#[inline(always)]
fn slot(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57) as usize
}

/// The first 1 to 16 bytes of `text`, with the difference between cases removed.
#[inline]
fn pack(text: &[u8], length: usize) -> u128 {
    let bytes = text.first_chunk().copied().unwrap_or_else(|| {
        let mut bytes = [0; 16];
        bytes[..length].copy_from_slice(&text[..length]);
        bytes
    });
    (u128::from_le_bytes(bytes) | u128::from_le_bytes([0x20; 16])) & u128::MAX >> (128 - 8 * length)
}

/// The directives that every CPU has in this object format, without their dots, in order.
pub fn directive_names(format: ObjectFormat) -> impl Iterator<Item = &'static str> {
    let mut names = DirectiveTable::of(format, None).names.clone();
    names.sort_unstable();
    names.dedup();
    names.into_iter()
}

/// An object format that has this directive.
pub(crate) fn format_with(name: &[u8]) -> Option<ObjectFormat> {
    [ObjectFormat::Elf, ObjectFormat::MachO, ObjectFormat::Coff]
        .into_iter()
        .find(|&format| DirectiveTable::of(format, None).find(name, name.len()).is_some())
}

/// For a directive that changes nothing that a streamer is told about.
fn ignore(cursor: &mut Cursor<'_>) -> Result<()> {
    while !cursor.at_end() {
        if cursor.token() == Token::UnterminatedString {
            return Err(cursor.expected("a string"));
        }
        cursor.advance();
    }
    Ok(())
}

/// The same, if its operands may name symbols.
fn ignore_values(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.skip_values()
}

/// `[item[, item]...]`
#[inline]
fn list<'a>(
    cursor: &mut Cursor<'a>,
    mut item: impl FnMut(&mut Cursor<'a>) -> Result<()>,
) -> Result<()> {
    if cursor.at_end() {
        return Ok(());
    }
    loop {
        item(cursor)?;
        if !cursor.eat(Token::Comma) {
            return Ok(());
        }
    }
}

/// `[, [operand]]`
fn optional<'a, T>(
    cursor: &mut Cursor<'a>,
    operand: impl FnOnce(&mut Cursor<'a>) -> Result<T>,
) -> Result<Option<T>> {
    let is_given = cursor.eat(Token::Comma) && !matches!(cursor.token(), Token::Comma | Token::End);
    is_given.then(|| operand(cursor)).transpose()
}
