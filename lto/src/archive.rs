//! Reading and writing `ar` archives.

use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use rustc_hash::FxHashMap;

use crate::Error;

/// An `ar` archive in the GNU, BSD or Windows layout.
#[derive(Debug)]
pub(crate) struct Archive<'a> {
    bytes: &'a [u8],
    file: ArchiveFile<'a>,
    members: Vec<Member<'a>>,
}

/// A file in an [`Archive`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member<'a> {
    /// Its name, which need not be unique.
    pub(crate) name: &'a [u8],
    /// Its contents. In a thin archive they are `None`, and lie at [`Member::thin_path`].
    pub(crate) bytes: Option<&'a [u8]>,
}

impl Member<'_> {
    /// Where the contents are, if the archive at `archive` is thin.
    pub(crate) fn thin_path(&self, archive: &Path) -> PathBuf {
        archive.with_file_name(crate::host::path(self.name))
    }
}

/// A row of an archive's index.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IndexEntry<'a> {
    /// The symbol's name.
    pub(crate) symbol: &'a [u8],
    /// The position in [`Archive::members`] of the member that defines it.
    pub(crate) member: usize,
}

impl<'a> Archive<'a> {
    /// Reads the members' headers.
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let file = ArchiveFile::parse(bytes).map_err(Error::archive)?;
        let members = file.members().map(|member| {
            let member = member.map_err(Error::archive)?;
            let contents = (!member.is_thin()).then(|| member.data(bytes)).transpose();
            let bytes = contents.map_err(|_| {
                Error::Archive(format!("member `{}` is cut short", member.name().escape_ascii()))
            })?;
            Ok(Member { name: member.name(), bytes })
        });
        let members = members.collect::<Result<_, Error>>()?;
        // Only the index can tell that whole members are missing.
        let mut index = file.symbols().into_iter().flatten().flatten().map_while(Result::ok);
        if let Some(lost) = index.find(|symbol| symbol.offset().0 >= bytes.len() as u64) {
            let name = lost.name().escape_ascii();
            return Err(Error::Archive(format!("it ends before the member that defines `{name}`")));
        }
        Ok(Self { bytes, file, members })
    }

    /// The members in order, without the index and the table of long names.
    pub(crate) fn members(&self) -> &[Member<'a>] {
        &self.members
    }

    /// The index that linkers search, or `None` if the archive has none.
    pub(crate) fn index(&self) -> Result<Option<Vec<IndexEntry<'a>>>, Error> {
        let Some(symbols) = self.file.symbols().map_err(Error::archive)? else { return Ok(None) };
        // The index gives the offset of a member's header. A thin member has no data to tell it by.
        let offset = |member: object::read::archive::ArchiveMember<'_>| {
            let header = std::ptr::from_ref(member.header()?);
            Some((header.addr() - self.bytes.as_ptr().addr()) as u64)
        };
        let offsets = self.file.members().flatten().map(offset).enumerate();
        let positions: FxHashMap<_, _> = offsets.filter_map(|(i, at)| Some((at?, i))).collect();
        let entries = symbols.map(|symbol| {
            let symbol = symbol.map_err(Error::archive)?;
            let member = *positions.get(&symbol.offset().0).ok_or_else(|| {
                let name = symbol.name().escape_ascii();
                Error::Archive(format!("the index entry for `{name}` points at no member"))
            })?;
            Ok(IndexEntry { symbol: symbol.name(), member })
        });
        entries.collect::<Result<_, _>>().map(Some)
    }
}

/// An archive in the GNU layout. `index` has each symbol with the position of its member.
pub(crate) fn write(members: &[(&[u8], &[u8])], index: &[(&[u8], usize)]) -> Vec<u8> {
    const HEADER: usize = 60;
    let (mut names, mut body, mut offsets) = (Vec::new(), Vec::new(), Vec::new());
    for (name, contents) in members {
        offsets.push(body.len());
        append(&mut body, &format!("/{}", names.len()), contents);
        names.extend([name, &b"/\n"[..]].concat());
    }
    let symbols: Vec<u8> = index.iter().flat_map(|(name, _)| [name, &b"\0"[..]].concat()).collect();
    let sizes = [4 + 4 * index.len() + symbols.len(), names.len()];
    let mut archive = b"!<arch>\n".to_vec();
    let first =
        archive.len() + sizes.iter().map(|it| HEADER + it.next_multiple_of(2)).sum::<usize>();
    let numbers = [index.len()].into_iter().chain(index.iter().map(|(_, at)| first + offsets[*at]));
    let table: Vec<u8> = numbers.flat_map(|it| (it as u32).to_be_bytes()).chain(symbols).collect();
    append(&mut archive, "/", &table);
    append(&mut archive, "//", &names);
    archive.extend(body);
    archive
}

fn append(archive: &mut Vec<u8>, name: &str, contents: &[u8]) {
    let header = format!("{name:<16}{0:<12}{0:<6}{0:<6}{1:<8}{2:<10}`\n", 0, 644, contents.len());
    archive.extend(header.bytes());
    archive.extend(contents);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_reads_back() {
        let members = [(&b"a rather long name.o"[..], &b"odd"[..]), (b"b.o", b"even")];
        let bytes = super::write(&members, &[(b"f", 1)]);
        let archive = super::Archive::parse(&bytes).unwrap();
        let read: Vec<_> = archive.members().iter().map(|m| (m.name, m.bytes.unwrap())).collect();
        assert_eq!(read, members);
        let entry = archive.index().unwrap().unwrap()[0];
        assert_eq!((entry.symbol, entry.member), (&b"f"[..], 1));
    }
}
