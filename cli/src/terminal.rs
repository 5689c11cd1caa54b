//! Colour, messages on standard error, and text that is safe to show.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use codespan_reporting::term::termcolor::{Buffer, Color, ColorSpec, WriteColor};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum ColorMode {
    Auto,
    Always,
    Never,
}

static COLOR_MODE: OnceLock<ColorMode> = OnceLock::new();

pub(crate) fn set_color_mode(mode: ColorMode) {
    COLOR_MODE.get_or_init(|| mode);
}

/// A buffer for text that is bound for `stream`. It keeps colours only if they are wanted there.
pub(crate) fn buffer_for(stream: &impl IsTerminal) -> Buffer {
    let colored = match COLOR_MODE.get() {
        Some(ColorMode::Always) => true,
        Some(ColorMode::Never) | None => false,
        Some(ColorMode::Auto) => {
            std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
                && stream.is_terminal()
        }
    };
    if colored { Buffer::ansi() } else { Buffer::no_color() }
}

/// Writes to standard error in one piece, so that parallel jobs do not mix their lines.
pub(crate) fn write_stderr(bytes: &[u8]) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(bytes);
}

/// Shows a line of progress on a terminal, and clears it after the last step.
pub(crate) fn progress(activity: &str, done: usize, total: usize) {
    if io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb") {
        let line = if done < total { format!("{activity}: {done} of {total}") } else { "".into() };
        write_stderr(format!("\r\x1b[K{line}").as_bytes());
    }
}

pub(crate) fn error(text: impl Display) {
    message("error", Color::Red, text);
}

pub(crate) fn warning(text: impl Display) {
    message("warning", Color::Yellow, text);
}

pub(crate) fn note(text: impl Display) {
    message("note", Color::Green, text);
}

pub(crate) fn help(text: impl Display) {
    message("help", Color::Cyan, text);
}

/// Says that the answer for the input called `name` cannot be relied on.
pub(crate) fn incomplete(name: &str) {
    note(format!("{name} has errors, so the answer for it is incomplete"));
}

/// Prints `LABEL: TEXT` on standard error.
pub(crate) fn message(label: &str, color: Color, text: impl Display) {
    let mut buffer = buffer_for(&io::stderr());
    let mut draw = || {
        buffer.set_color(ColorSpec::new().set_bold(true).set_intense(true).set_fg(Some(color)))?;
        write!(buffer, "{label}")?;
        buffer.reset()?;
        writeln!(buffer, ": {}", printable_lines(&text.to_string()))
    };
    if draw().is_ok() {
        write_stderr(buffer.as_slice());
    }
}

/// Whether a terminal would act on `character`, or reorder the line for it, instead of showing it.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The bytes as one line of text, with control characters and invalid UTF-8 written as `\xNN`.
pub(crate) fn printable(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && (bytes.iter().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_unprintable))
    {
        return text.into();
    }
    let escape = |bytes: &[u8]| bytes.iter().map(|b| format!("\\x{b:02x}")).collect::<String>();
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_unprintable(character) {
                text += &escape(character.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                text.push(character);
            }
        }
        text += &escape(chunk.invalid());
    }
    text.into()
}

/// Like [`printable`], but keeps line breaks and tabs.
pub(crate) fn printable_lines(text: &str) -> String {
    let line = |line: &str| {
        line.split('\t').map(|part| printable(part.as_bytes())).collect::<Vec<_>>().join("\t")
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// Passes on lines of text as [`printable_lines`] would show them.
pub(crate) struct Escaping<W>(pub(crate) W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_kept = |byte: &u8| matches!(byte, b'\n' | b'\t');
        for part in bytes.split_inclusive(is_kept) {
            let (text, kept) =
                part.split_at(part.len() - usize::from(part.last().is_some_and(is_kept)));
            self.0.write_all(printable(text).as_bytes())?;
            self.0.write_all(kept)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_and_stray_bytes_are_escaped() {
        assert_eq!(printable("größe".as_bytes()), "größe");
        assert_eq!(printable(b"a\x1b[2J\xff\n"), r"a\x1b[2J\xff\x0a");
        assert_eq!(printable_lines("a\tb\r\nc\x07"), "a\tb\nc\\x07");
    }
}
