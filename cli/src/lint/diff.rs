//! A file's edits as a unified diff, which `git apply` and `patch -p1` take.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use asmlens_project::Patch;
use asmlens_project::input::real_path;
use codespan_reporting::term::termcolor::{Buffer, Color, ColorSpec, WriteColor};
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use crate::terminal;

const CONTEXT_LINES: usize = 3;

pub(crate) fn write(out: &mut Buffer, patch: &Patch) -> io::Result<()> {
    let path = &patch.file.path;
    let path = path.strip_prefix(real_path(Path::new("."))).unwrap_or(path);
    for (mark, side) in [("--- ", "a"), ("+++ ", "b")] {
        let name = quoted(&Path::new(side).join(path));
        line(out, ColorSpec::new().set_bold(true), mark, format!("{name}\n").as_bytes())?;
    }
    let text = patch.text();
    let [old, new] = [patch.file.bytes().unwrap_or_default(), &text]
        .map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES) {
        let header = similar::udiff::UnifiedHunkHeader::new(&hunk);
        line(
            out,
            ColorSpec::new().set_fg(Some(Color::Cyan)),
            "",
            format!("{header}\n").as_bytes(),
        )?;
        for change in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let (mark, color) = match change.tag() {
                ChangeTag::Equal => (" ", None),
                ChangeTag::Delete => ("-", Some(Color::Red)),
                ChangeTag::Insert => ("+", Some(Color::Green)),
            };
            line(out, ColorSpec::new().set_fg(color), mark, change.value())?;
        }
    }
    Ok(())
}

fn line(out: &mut Buffer, color: &ColorSpec, mark: &str, text: &[u8]) -> io::Result<()> {
    let body = text.strip_suffix(b"\n").unwrap_or(text);
    out.set_color(color)?;
    out.write_all(mark.as_bytes())?;
    // A patch must have the file's own bytes; a terminal must not.
    if io::stdout().is_terminal() {
        out.write_all(terminal::printable_lines(&String::from_utf8_lossy(text)).as_bytes())?;
    } else {
        out.write_all(body)?;
    }
    out.reset()?;
    out.write_all(if body.len() < text.len() { b"\n" } else { b"\n\\ No newline at end of file\n" })
}

/// A file's name as git writes it.
fn quoted(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !b"\"\\".contains(byte);
    if bytes.iter().all(is_plain) {
        return format!("{}{}", path.display(), if bytes.contains(&b' ') { "\t" } else { "" });
    }
    let spell =
        |byte: &u8| if is_plain(byte) { char::from(*byte).into() } else { format!("\\{byte:03o}") };
    format!("\"{}\"", bytes.iter().map(spell).collect::<String>())
}
