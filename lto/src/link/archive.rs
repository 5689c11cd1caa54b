//! Writes archives without an index, for links that take every member and for rustc.

/// An archive in the GNU layout.
pub(super) fn write<'a>(members: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Vec<u8> {
    let (mut names, mut body) = (Vec::new(), Vec::new());
    for (name, contents) in members {
        let name = name.rsplit(|&byte| byte == b'/').next().unwrap_or(name);
        append(&mut body, &format!("/{}", names.len()), contents);
        names.extend([name, b"/\n"].concat());
    }
    let mut archive = b"!<arch>\n".to_vec();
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
        let bytes = super::write(members.into_iter());
        let archive = crate::file::Archive::parse(&bytes).unwrap();
        let read: Vec<_> = archive.members().iter().map(|m| (m.name, m.bytes.unwrap())).collect();
        assert_eq!(read, members);
    }
}
