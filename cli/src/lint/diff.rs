//! A file's edits as a unified diff, which `git apply` and `patch -p1` take.

use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::path::Path;

use asmlens_project::Patch;
use asmlens_project::input::real_path;
use codespan_reporting::term::termcolor::{Buffer, Color, ColorSpec, WriteColor};
use imara_diff::{Algorithm, Diff, InternedInput, Token};

use crate::terminal;

const CONTEXT_LINES: u32 = 3;

pub(crate) fn write(out: &mut Buffer, patch: &Patch) -> io::Result<()> {
    let path = &patch.file.path;
    let path = path.strip_prefix(real_path(Path::new("."))).unwrap_or(path);
    for (mark, side) in [("--- ", "a"), ("+++ ", "b")] {
        let name = quoted(&Path::new(side).join(path));
        line(out, ColorSpec::new().set_bold(true), mark, format!("{name}\n").as_bytes())?;
    }
    let text = patch.text();
    let input = InternedInput::new(patch.file.bytes().unwrap_or_default(), &text[..]);
    let changes = Vec::from_iter(Diff::compute(Algorithm::Myers, &input).hunks());
    let print = |out: &mut Buffer, mark, color, side: &[Token], lines: Range<u32>| {
        let mut lines = side[lines.start as usize..lines.end as usize].iter();
        lines
            .try_for_each(|&it| line(out, ColorSpec::new().set_fg(color), mark, input.interner[it]))
    };
    for hunk in changes.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT_LINES) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let above = CONTEXT_LINES.min(first.before.start);
        let below = CONTEXT_LINES.min(input.before.len() as u32 - last.before.end);
        let old = first.before.start - above..last.before.end + below;
        let new = first.after.start - above..last.after.end + below;
        let header = format!("@@ -{} +{} @@\n", extent(&old), extent(&new));
        line(out, ColorSpec::new().set_fg(Some(Color::Cyan)), "", header.as_bytes())?;
        let mut at = old.start;
        for change in hunk {
            print(out, " ", None, &input.before, at..change.before.start)?;
            print(out, "-", Some(Color::Red), &input.before, change.before.clone())?;
            print(out, "+", Some(Color::Green), &input.after, change.after.clone())?;
            at = change.before.end;
        }
        print(out, " ", None, &input.before, at..old.end)?;
    }
    Ok(())
}

/// Lines as a hunk's header gives them.
fn extent(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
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
