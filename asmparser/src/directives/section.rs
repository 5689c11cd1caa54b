//! The current section, and the ways back to earlier ones.

use asmlens_mc::{ObjectFormat, Position, Section, SectionChange, SectionFlags, SectionId};

use super::List;
use crate::layout::Subsection;
use crate::{Cursor, Result};

pub(super) const DIRECTIVES: List = &[
    ("text", |it| standard(it, SectionId::TEXT)),
    ("data", |it| named(it, ".data", SectionFlags::DATA)),
    ("bss", |it| named(it, ".bss", SectionFlags::DATA | SectionFlags::ZEROED)),
    ("previous", previous),
    ("popsection", pop),
    ("struct", absolute),
    ("offset", absolute),
];

/// What remembering a place costs, against the limit on expanded text.
const SWITCH_COST: usize = 128;

#[derive(Default)]
pub(crate) struct Sections {
    previous: Option<Subsection>,
    /// What was current and previous at each `.pushsection`.
    stack: Vec<(Subsection, Option<Subsection>)>,
    /// Where `.struct` puts labels, which become numbers.
    absolute: Option<SectionId>,
}

impl Cursor<'_> {
    fn place(&self) -> Subsection {
        (self.context().current_section(), self.context().current_subsection())
    }

    /// Makes `place` current, for `.section` and `.pushsection` alike.
    pub(super) fn switch_to(&mut self, place: Subsection, change: SectionChange) -> Result<()> {
        self.expect_end()?;
        self.state.keep(SWITCH_COST, self.statement_span())?;
        let current = self.place();
        let sections = &mut self.state.sections;
        if change == SectionChange::Push {
            sections.stack.push((current, sections.previous));
        }
        sections.previous = Some(current);
        self.enter(place, change);
        Ok(())
    }

    /// Checks that the statement is over, and makes `section` current.
    pub fn switch_section(&mut self, section: Section) -> Result<()> {
        let section = self.state.context.intern_section(section);
        self.switch_to((section, 0), SectionChange::Switch)
    }

    fn enter(&mut self, place: Subsection, change: SectionChange) {
        self.state.layout.enter(&mut self.state.context, place);
        self.out.section(&self.state.context, place.0, change, self.statement_span());
    }

    /// The value of `.`, if it is a number.
    #[inline]
    pub(crate) fn absolute_offset(&self) -> Option<i64> {
        let position = self.context().position();
        (self.state.sections.absolute == Some(position.section)).then_some(position.offset as i64)
    }

    /// The section where zeroed storage goes.
    pub(super) fn zeroed_section(&mut self) -> SectionId {
        let name =
            if self.context().format() == ObjectFormat::MachO { "__DATA,__bss" } else { ".bss" };
        self.state
            .context
            .intern_section(Section::new(name, SectionFlags::DATA | SectionFlags::ZEROED))
    }
}

pub(super) fn subsection_number(cursor: &mut Cursor<'_>) -> Result<u32> {
    Ok(if cursor.at_end() { 0 } else { cursor.constant_as::<i32>("the subsection")? as u32 })
}

/// `.text [subsection]`
fn standard(cursor: &mut Cursor<'_>, section: SectionId) -> Result<()> {
    let subsection = subsection_number(cursor)?;
    cursor.switch_to((section, subsection), SectionChange::Switch)
}

/// `.data [subsection]` and its like.
pub(super) fn named(cursor: &mut Cursor<'_>, name: &str, flags: SectionFlags) -> Result<()> {
    let section = cursor.state.context.intern_section(Section::new(name, flags));
    standard(cursor, section)
}

/// `.subsection number`
pub(super) fn subsection(cursor: &mut Cursor<'_>) -> Result<()> {
    standard(cursor, cursor.context().current_section())
}

/// `.previous`
fn previous(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.end_statement_for_gnu();
    match cursor.state.sections.previous {
        Some(place) => cursor.switch_to(place, SectionChange::Previous),
        None => cursor
            .object(cursor.statement_span(), "`.previous` has no earlier section to go back to"),
    }
}

/// `.popsection`
fn pop(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.end_statement_for_gnu();
    cursor.expect_end()?;
    let Some((place, previous)) = cursor.state.sections.stack.pop() else {
        return cursor.object(cursor.statement_span(), "`.popsection` has no `.pushsection`");
    };
    cursor.state.sections.previous = previous;
    cursor.enter(place, SectionChange::Pop);
    Ok(())
}

/// `.struct offset`
fn absolute(cursor: &mut Cursor<'_>) -> Result<()> {
    let offset = if cursor.at_end() { 0 } else { cursor.constant()? as u64 };
    cursor.switch_section(Section::new("*ABS*", SectionFlags::NONE))?;
    let context = &mut cursor.state.context;
    cursor.state.sections.absolute = Some(context.current_section());
    context.set_position(Position { offset, ..context.position() });
    Ok(())
}
