//! DWARF's line table.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gimli::{Dwarf, EndianSlice, LittleEndian};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Lines, SourceLine};
use crate::image::Image;

pub(super) fn read(image: &Image, lines: &mut Lines) -> gimli::Result<()> {
    let dwarf = Dwarf::load(|id| {
        let mach_o_name: String = id.name().replacen('.', "__", 1).chars().take(16).collect();
        let section = image.section_named(&[id.name(), &mach_o_name]);
        gimli::Result::Ok(EndianSlice::new(section.map_or(&[], |it| &it.bytes), LittleEndian))
    })?;
    let (mut units, mut programs) = (dwarf.units(), FxHashSet::default());
    while let Some(header) = units.next()? {
        let unit = dwarf.unit(header)?;
        let program =
            unit.line_program.clone().filter(|it| programs.insert(it.header().offset().0));
        let Some(mut rows) = program.map(|it| it.rows()) else { continue };
        let folder = unit.comp_dir.map(|it| Arc::from(Path::new(&*it.to_string_lossy())));
        let mut paths = FxHashMap::<u64, Option<Arc<Path>>>::default();
        while let Some((header, row)) = rows.next_row()? {
            if row.end_sequence() {
                lines.entry(row.address()).or_insert(None);
                continue;
            }
            let path = paths.entry(row.file_index()).or_insert_with(|| {
                let file = row.file(header)?;
                let directory = file.directory(header).filter(|_| file.directory_index() > 0);
                let named = directory.into_iter().chain([file.path_name()]);
                let named = named.filter_map(|it| dwarf.attr_string(&unit, it).ok());
                Some(named.map(|it| it.to_string_lossy().into_owned()).collect::<PathBuf>().into())
            });
            let line = row.line().and_then(|line| line.get().try_into().ok());
            lines.insert(
                row.address(),
                path.clone().zip(line).map(|(path, line)| SourceLine {
                    path,
                    folder: folder.clone(),
                    line,
                }),
            );
        }
    }
    Ok(())
}
