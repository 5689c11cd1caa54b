//! An object's unwind tables, as the directives that would make them.

mod dwarf;
mod windows;

use std::collections::BTreeMap;

use object::BinaryFormat;

use crate::Error;
use crate::image::Image;

#[derive(Default)]
pub(crate) struct Unwind {
    /// By their first address.
    pub(crate) frames: BTreeMap<u64, Frame>,
    /// Whether some of the tables are in a form that is not read.
    pub(crate) is_partial: bool,
}

/// What one entry says of a run of code.
pub(crate) struct Frame {
    pub(crate) end: u64,
    pub(crate) style: Style,
    /// Each directive between the first and the last, with the address from which it holds.
    pub(crate) directives: Vec<(u64, String)>,
    /// Whether exceptions may send control to places in it.
    pub(crate) has_handlers: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Style {
    Dwarf,
    Windows,
}

pub(crate) fn read(image: &Image) -> Result<Unwind, Error> {
    // Mach-O has compact entries besides, and its 32-bit tables number registers in their own way.
    let is_partial = image.format == BinaryFormat::MachO;
    let mut unwind = Unwind { is_partial, ..Unwind::default() };
    for section in image.sections.iter().filter(|_| !is_partial || image.bits == 64) {
        let corrupt =
            |why| Error::Corrupt(format!("section `{}` cannot be read: {why}", section.name));
        let name = section.name.split('$').next().unwrap_or_default();
        if matches!(name, ".eh_frame" | "__eh_frame") {
            dwarf::read(image, section, &mut unwind).map_err(|why| corrupt(why.to_string()))?;
        } else if name.starts_with(".pdata") && image.bits == 64 {
            windows::read(image, section, &mut unwind)
                .ok_or_else(|| corrupt("an entry is cut short".into()))?;
        }
        unwind.is_partial |= name == ".debug_frame" && !section.bytes.is_empty();
    }
    let mut free = 0;
    unwind.frames.retain(|&start, frame| {
        let section = image.section_at(start).filter(|_| image.is_code(start) && start >= free);
        let fits = section.is_some_and(|it| (start + 1..=it.addresses.end).contains(&frame.end));
        free = if fits { frame.end } else { free };
        fits
    });
    Ok(unwind)
}
