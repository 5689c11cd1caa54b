//! LTO assembles in the link's folder, and with none of the compiler's `-I` options.

use std::path::{Path, PathBuf};

use super::{Culprit, Detector, HazardKind, Remedy};
use crate::link::host;
use crate::link::unit::{Asm, Engine, Event, EventKind, Piece, UnitId};

const ADVICE: &str = "give the file by its absolute path, or embed it with `#embed`";

impl<'p> Detector<'_, 'p, '_> {
    pub(super) fn relative_paths(&mut self) {
        for (id, _, asm) in self.program.asm() {
            let mut moved = Vec::new();
            for (piece, event) in asm.events(EventKind::File) {
                let (name, culprit) = (&event.name, Culprit::new(id, piece, event));
                let problem = match &self.places(asm, &host::path(name))[..] {
                    [folder] if self.is_found_by_the_link(id, folder, &host::path(name)) => {
                        continue;
                    }
                    [folder] => {
                        moved.push((piece, event, folder.clone()));
                        continue;
                    }
                    [] => format!(
                        "LTO reads `{name}` again when it links, and the file cannot be found"
                    ),
                    [first, second, ..] => format!(
                        "LTO reads `{name}` again when it links, and it could mean the one in `{}` or the one in `{}`",
                        shown(first),
                        shown(second)
                    ),
                };
                self.report(
                    culprit,
                    HazardKind::RelativePath,
                    [problem, ADVICE.into()],
                    Remedy::Unknown,
                );
            }
            if !moved.is_empty() {
                self.moved(id, asm, &moved);
            }
        }
    }

    /// The folders that have the file, one for each version of its contents.
    fn places(&self, asm: &Asm, path: &Path) -> Vec<PathBuf> {
        let host = self.program.host;
        let having = |folders: &[PathBuf]| {
            let found = folders.iter().filter(|folder| host.is_file(&folder.join(path)));
            let mut found: Vec<_> = found.cloned().collect();
            found.dedup_by_key(|folder| host.read(&folder.join(path)).ok());
            found
        };
        let mut found = having(&asm.folders.compile);
        if found.is_empty() {
            let later = [&asm.folders.include[..], &[PathBuf::new()]].concat();
            found.extend(having(&later).into_iter().next());
        }
        found
    }

    fn is_found_by_the_link(&self, id: UnitId, folder: &Path, path: &Path) -> bool {
        let (host, unit) = (self.program.host, self.program.unit(id));
        let given = self.program.command.options.assembler_folders.iter().cloned();
        let given = given.chain(unit.assembler_folders()).filter(|_| unit.engine == Engine::Gcc);
        let mut tried = [PathBuf::new()].into_iter().chain(given).map(|folder| folder.join(path));
        let found = tried.find(|path| host.is_file(path));
        found.is_some_and(|found| host.read(&found).ok() == host.read(&folder.join(path)).ok())
    }

    fn moved(&mut self, id: UnitId, asm: &'p Asm, moved: &[(&'p Piece, &'p Event, PathBuf)]) {
        let program = self.program;
        let absolute = |folder: &Path| {
            program.host.canonical(&Path::new(".").join(folder)).unwrap_or(folder.into())
        };
        let mut folders: Vec<_> = moved.iter().map(|it| absolute(&it.2)).collect();
        folders.dedup();
        self.findings.folders.insert(id, folders);
        // Options hold for every file, and the link's own folder comes before them.
        let is_unique = |event: &Event| {
            let mut others =
                program.asm().filter(|it| it.0 != id).flat_map(|it| it.2.events(EventKind::File));
            !program.host.is_file(&host::path(&event.name))
                && others.all(|it| it.1.name != event.name)
        };
        // GCC's `lto-wrapper` cannot read an assembler option with a quote in it.
        let is_plain = |folder: &Path| !host::bytes(&absolute(folder)).contains(&b'\'');
        let is_gcc = program.unit(id).engine == Engine::Gcc;
        let takes_option = is_gcc
            && program.command.is_driver()
            && moved.iter().all(|it| is_unique(it.1) && is_plain(&it.2));
        let is_typed = |(piece, event, _): &(&Piece, &Event, _)| {
            piece.function.is_none()
                && asm.offset_in(piece, event.span).is_some()
                && has(&piece.fragment.text, &quoted(&event.name))
        };
        let can_mend = !is_gcc && moved.iter().all(is_typed);
        for &(piece, event, ref folder) in moved {
            let remedy = if takes_option {
                Remedy::AssemblerFolder(absolute(folder))
            } else if can_mend {
                let index = asm.pieces.iter().position(|it| std::ptr::eq(it, piece)).unwrap_or(0);
                let text = self
                    .findings
                    .mended
                    .entry((id, index))
                    .or_insert_with(|| piece.fragment.text.clone());
                let path = absolute(folder).join(host::path(&event.name));
                *text = replace_path(text, &quoted(&event.name), &quoted(host::bytes(&path)));
                Remedy::Mend(vec![id])
            } else {
                Remedy::Native
            };
            let problem = format!(
                "`{}` is in `{}`, but LTO looks for it from the link's folder",
                event.name,
                shown(folder)
            );
            self.report(
                Culprit::new(id, piece, event),
                HazardKind::RelativePath,
                [problem, ADVICE.into()],
                remedy,
            );
        }
    }
}

fn shown(folder: &Path) -> std::path::Display<'_> {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }.display()
}

fn has(text: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(text, part).is_some()
}

/// The bytes as a string in assembly.
fn quoted(bytes: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => vec![b'\\', byte],
        ..b' ' => format!("\\{byte:03o}").into_bytes(),
        _ => vec![byte],
    };
    [vec![b'"'], bytes.iter().flat_map(escape).collect(), vec![b'"']].concat()
}

/// Replaces the string where it follows `.incbin` or `.include`. Elsewhere it is the program's data.
fn replace_path(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut result, mut copied) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(text, old) {
        let before = text[..at].trim_ascii_end();
        let ends_with = |word: &&str| {
            before
                .len()
                .checked_sub(word.len())
                .is_some_and(|start| before[start..].eq_ignore_ascii_case(word.as_bytes()))
        };
        if [".incbin", ".include"].iter().any(ends_with) {
            result.extend([&text[copied..at], new].concat());
            copied = at + old.len();
        }
    }
    [&result, &text[copied..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_are_replaced() {
        let text =
            replace_path(br#".ascii "a"; .INCBIN "a", 1"#, &quoted(b"a"), &quoted(b"/x\"$\n/a"));
        assert_eq!(text, br#".ascii "a"; .INCBIN "/x\"$\012/a", 1"#);
    }
}
