//! A file's edits as a unified diff, which `git apply` and `patch -p1` take.

use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::path::Path;

use codespan_reporting::term::termcolor::{Buffer, Color, ColorSpec, WriteColor};

use super::patch::{Patch, Replacement, edited};
use crate::lint::sources::real_path;
use crate::terminal;

const CONTEXT_LINES: usize = 3;

/// Whole lines that are replaced.
struct ChangedLines {
    /// Counted from 0.
    old: Range<usize>,
    new: Vec<Vec<u8>>,
}

pub(super) fn write(out: &mut Buffer, patch: &Patch) -> io::Result<()> {
    let text = patch.file.bytes().unwrap_or_default();
    let lines: Vec<_> = split_lines(text).collect();
    let path = &patch.file.path;
    let path = path.strip_prefix(real_path(Path::new("."))).unwrap_or(path);
    for (mark, side) in [("--- ", "a"), ("+++ ", "b")] {
        let name = quoted(&Path::new(side).join(path));
        line(out, ColorSpec::new().set_bold(true), mark, format!("{name}\n").as_bytes())?;
    }
    let color = |color| ColorSpec::new().set_fg(Some(color)).clone();
    let plain = ColorSpec::new();
    // Where the last hunk ended, in the old text and in the new.
    let (mut old_end, mut new_end) = (0, 0);
    let changes = changes(text, &lines, patch);
    for hunk in changes.chunk_by(|one, next| next.old.start <= one.old.end + 2 * CONTEXT_LINES) {
        let start = hunk[0].old.start.saturating_sub(CONTEXT_LINES);
        let end = lines.len().min(hunk[hunk.len() - 1].old.end + CONTEXT_LINES);
        let new_start = new_end + start - old_end;
        let length =
            hunk.iter().fold(end - start, |length, it| length + it.new.len() - it.old.len());
        (old_end, new_end) = (end, new_start + length);
        let ranges = format!("-{},{} +{},{length} @@\n", start + 1, end - start, new_start + 1);
        line(out, &color(Color::Cyan), "@@ ", ranges.as_bytes())?;
        let mut at = start;
        for ChangedLines { old, new } in hunk {
            lines[at..old.start].iter().try_for_each(|text| line(out, &plain, " ", text))?;
            lines[old.clone()]
                .iter()
                .try_for_each(|text| line(out, &color(Color::Red), "-", text))?;
            new.iter().try_for_each(|text| line(out, &color(Color::Green), "+", text))?;
            at = old.end;
        }
        lines[at..end].iter().try_for_each(|text| line(out, &plain, " ", text))?;
    }
    Ok(())
}

fn split_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn changes(text: &[u8], lines: &[&[u8]], patch: &Patch) -> Vec<ChangedLines> {
    let mut starts = vec![0];
    lines.iter().for_each(|line| starts.push(starts[starts.len() - 1] + line.len()));
    let line_of =
        |at| starts[..lines.len()].partition_point(|&start| start <= at).saturating_sub(1);
    let neighbours =
        patch.edits.chunk_by(|(one, _), (next, _)| line_of(next.start) <= line_of(one.end) + 1);
    let change = |edits: &[Replacement]| {
        let mut old =
            line_of(edits[0].0.start)..lines.len().min(line_of(edits[edits.len() - 1].0.end) + 1);
        let new = edited(text, starts[old.start]..starts[old.end], edits);
        let mut new: Vec<_> = split_lines(&new).map(<[u8]>::to_vec).collect();
        // A line that is added or dropped whole leaves its neighbours as they were.
        let same = lines[old.clone()].iter().zip(&new).take_while(|(old, new)| old == new).count();
        old.start += same;
        new.drain(..same);
        while !old.is_empty() && new.last().is_some_and(|last| last == lines[old.end - 1]) {
            old.end -= 1;
            new.pop();
        }
        ChangedLines { old, new }
    };
    neighbours.map(change).collect()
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
