//! Exception tables in the layout of the Itanium C++ ABI, which GCC, clang and rustc write.
//!
//! A header, the call sites, chains of actions, then the types, which are counted backwards from a
//! base. The lists of exception specifications follow that base.

use rustc_hash::FxHashMap;

use super::INDIRECT;
use super::table::{Cell, Tables, read_leb128};
use crate::Symbol;

/// `DW_EH_PE_omit`
const OMITTED: u8 = 0xff;
/// The most actions and types that one landing pad may have. A chain that loops reaches it.
const MAX_ACTIONS: usize = 1_000;

type Fault = &'static str;
const CUT_SHORT: Fault = "it ends too soon, or has a label where a number must be";

/// Where a frame's exceptions go.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExceptionTable {
    /// The table's label.
    pub label: Symbol,
    /// The stretches of code that may throw. A throw anywhere else ends the program.
    pub call_sites: Vec<CallSite>,
    /// The handlers.
    pub landing_pads: Vec<LandingPad>,
}

/// A place in a frame's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CodePlace {
    /// At this label.
    Label(Symbol),
    /// This many bytes after the frame's start; for a call site's end, after the call site's start.
    Offset(i64),
}

/// A stretch of code that may throw.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CallSite {
    /// Where it starts.
    pub start: CodePlace,
    /// Where it ends.
    pub end: CodePlace,
    /// An index into [`ExceptionTable::landing_pads`]. Without one, the exception passes through.
    pub landing_pad: Option<usize>,
}

/// Code that the unwinder resumes at, and the reasons for which it does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LandingPad {
    /// Where it starts.
    pub place: CodePlace,
    /// Tried in order.
    pub actions: Vec<Action>,
}

/// A reason to stop at a [`LandingPad`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// A `catch` of the type with this type info; `None` catches everything.
    Catch(Option<Symbol>),
    /// An exception specification: the exception is of none of these types.
    Filter(Vec<Symbol>),
    /// Destructors to run, whatever was thrown.
    Cleanup,
}

impl ExceptionTable {
    /// How many lines and names it takes to show, with each call site's actions.
    pub(super) fn entries(&self) -> usize {
        let size = |action: &Action| if let Action::Filter(it) = action { 1 + it.len() } else { 1 };
        let pads: Vec<usize> =
            self.landing_pads.iter().map(|pad| pad.actions.iter().map(size).sum()).collect();
        self.call_sites.iter().map(|site| 1 + site.landing_pad.map_or(0, |pad| pads[pad])).sum()
    }
}

pub(super) struct Decoder<'a> {
    pub(super) tables: &'a Tables,
    pub(super) pointers: &'a FxHashMap<Symbol, Symbol>,
    pub(super) pointer_size: u8,
    /// Arm's exception specifications list the types themselves, not their numbers.
    pub(super) is_arm: bool,
}

#[derive(Clone, Copy)]
struct CellReader<'a> {
    cells: &'a [Cell],
    at: usize,
}

impl CellReader<'_> {
    fn byte(&mut self) -> Result<u8, Fault> {
        let Some(&Cell::Byte(byte)) = self.cells.get(self.at) else { return Err(CUT_SHORT) };
        self.at += 1;
        Ok(byte)
    }

    fn leb128(&mut self, signed: bool) -> Result<i64, Fault> {
        read_leb128(|| self.byte().ok(), signed).ok_or(CUT_SHORT)
    }

    /// A label or a number, of `size` bytes or else in LEB128.
    fn value(&mut self, size: Option<u8>) -> Result<CodePlace, Fault> {
        if let Some(&Cell::Symbolic { symbol, .. }) = self.cells.get(self.at) {
            self.at += 1;
            return Ok(CodePlace::Label(symbol));
        }
        let Some(size) = size else { return self.leb128(false).map(CodePlace::Offset) };
        let add = |sum, index| Ok(sum | i64::from(self.byte()?) << (8 * index));
        (0..size).try_fold(0, add).map(CodePlace::Offset)
    }

    fn moved(self, distance: i64) -> Result<Self, Fault> {
        let at = isize::try_from(distance).ok().and_then(|by| self.at.checked_add_signed(by));
        Ok(Self { at: at.ok_or("an offset points outside it")?, ..self })
    }
}

/// The type table's base, and the encoding of its entries.
#[derive(Clone, Copy)]
struct Types<'a> {
    base: CellReader<'a>,
    encoding: u8,
}

impl<'a> Decoder<'a> {
    pub(super) fn decode(&self, label: Symbol) -> Result<ExceptionTable, Fault> {
        let mut cursor = self.cursor(label)?;
        while cursor.cells.get(cursor.at) == Some(&Cell::Gap) {
            cursor.at += 1;
        }
        let landing_pad_base = cursor.byte()?;
        if landing_pad_base != OMITTED {
            cursor.value(self.size(landing_pad_base)?)?;
        }
        let types = match cursor.byte()? {
            OMITTED => None,
            encoding => Some(Types { base: self.end_of(&mut cursor)?, encoding }),
        };
        let size = self.size(cursor.byte()?)?;
        let actions = self.end_of(&mut cursor)?;

        let mut table = ExceptionTable { label, call_sites: Vec::new(), landing_pads: Vec::new() };
        let mut known = FxHashMap::default();
        while cursor.at < actions.at {
            let (start, end, place) =
                (cursor.value(size)?, cursor.value(size)?, cursor.value(size)?);
            let action = cursor.leb128(false)?;
            let mut landing_pad = known.get(&(place, action)).copied();
            if landing_pad.is_none() && place != CodePlace::Offset(0) {
                landing_pad =
                    Some(*known.entry((place, action)).or_insert(table.landing_pads.len()));
                let actions = self.actions(actions, action, types)?;
                table.landing_pads.push(LandingPad { place, actions });
            }
            table.call_sites.push(CallSite { start, end, landing_pad });
        }
        if cursor.at > actions.at {
            return Err("its call sites are not in the layout of the Itanium ABI");
        }
        Ok(table)
    }

    fn cursor(&self, label: Symbol) -> Result<CellReader<'a>, Fault> {
        let (cells, at) = self.tables.find(label).ok_or("it has a label that no table defines")?;
        Ok(CellReader { cells, at })
    }

    /// Reads a length, and gives the place where it ends.
    fn end_of(&self, cursor: &mut CellReader<'a>) -> Result<CellReader<'a>, Fault> {
        match cursor.value(None)? {
            CodePlace::Label(end) => self.cursor(end),
            CodePlace::Offset(0) => Ok(*cursor),
            CodePlace::Offset(_) => Err("its lengths are numbers, not distances between labels"),
        }
    }

    /// The size of a `DW_EH_PE_*` encoding; `None` for LEB128.
    fn size(&self, encoding: u8) -> Result<Option<u8>, Fault> {
        match encoding & 7 {
            0 => Ok(Some(self.pointer_size)),
            1 => Ok(None),
            width @ 2..=4 => Ok(Some(1 << (width - 1))),
            _ => Err("it has an unknown encoding"),
        }
    }

    /// Follows a chain. Each link is a filter number, then the distance to the next link.
    fn actions(
        &self,
        table: CellReader<'a>,
        first: i64,
        types: Option<Types<'a>>,
    ) -> Result<Vec<Action>, Fault> {
        if first == 0 {
            return Ok(vec![Action::Cleanup]);
        }
        let types = types.ok_or("it has a catch or a filter, but no types");
        let mut link = table.moved(first.wrapping_sub(1))?;
        let mut actions = Vec::new();
        let mut count = 0;
        while count < MAX_ACTIONS {
            let action = match link.leb128(true)? {
                0 => Action::Cleanup,
                number @ 1.. => Action::Catch(self.numbered_type(types?, number)?),
                negative => Action::Filter(self.filter(types?, !negative)?),
            };
            count += if let Action::Filter(types) = &action { 1 + types.len() } else { 1 };
            actions.push(action);
            match link.clone().leb128(true)? {
                0 => return Ok(actions),
                distance => link = link.moved(distance)?,
            }
        }
        Err("a chain of actions loops, or passes the limit of 1,000")
    }

    fn numbered_type(&self, types: Types<'a>, number: i64) -> Result<Option<Symbol>, Fault> {
        let mut entry = types.base;
        for _ in 0..number {
            let is_null = matches!(entry.cells.get(entry.moved(-1)?.at), Some(Cell::Byte(0)));
            let size = if is_null { self.size(types.encoding)?.unwrap_or(1) } else { 1 };
            entry = entry.moved(-i64::from(size))?;
        }
        self.type_at(entry, types.encoding)
    }

    fn type_at(&self, entry: CellReader<'a>, encoding: u8) -> Result<Option<Symbol>, Fault> {
        match entry.cells.get(entry.at) {
            Some(Cell::Byte(0)) => Ok(None),
            // With a modifier such as `@GOT`, the linker makes the pointer.
            Some(&Cell::Symbolic { symbol, has_modifier }) => {
                let is_pointer = encoding & INDIRECT != 0 && !has_modifier;
                Ok(Some(*self.pointers.get(&symbol).filter(|_| is_pointer).unwrap_or(&symbol)))
            }
            _ => Err("a type is not a symbol"),
        }
    }

    /// A list of types that ends with a zero, `offset` entries after the base.
    fn filter(&self, types: Types<'a>, offset: i64) -> Result<Vec<Symbol>, Fault> {
        let mut entry = types.base;
        if self.is_arm {
            (0..offset).try_for_each(|_| entry.value(Some(self.pointer_size)).map(drop))?;
        } else {
            entry = entry.moved(offset)?;
        }
        let mut listed = Vec::new();
        while listed.len() < MAX_ACTIONS {
            let next = if self.is_arm {
                let found = self.type_at(entry, types.encoding)?;
                entry.at += 1;
                found
            } else {
                match entry.leb128(false)? {
                    0 => None,
                    number => self.numbered_type(types, number)?,
                }
            };
            let Some(next) = next else { return Ok(listed) };
            listed.push(next);
        }
        Err("a filter passes the limit of 1,000 types")
    }
}
