//! The assembler's options: `.set`, its stack, and `.module`.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Mode, Span};

use super::{Abi, expect_register};

/// The options that change nothing which a streamer is told, and the extensions. Each may follow `no`.
const INERT: &str = "macro move volatile bopt autoextend insn32 sym32 oddspreg softfloat hardfloat \
    singlefloat doublefloat dsp dspr2 dspr3 eva mcu mdmx mips3d mt smartmips virt xpa mips16e2 crc \
    ginv loongson-mmi loongson-cam loongson-ext loongson-ext2";

/// The processors that `arch=` may name which have only 32-bit registers, by their first letters.
const NARROW_PROCESSORS: &str = "r2000 r3000 r3900 r6000 r4010 4k m4k m14k m51 24k 34k 74k 1004k \
    interaptiv p5600 allegrex";

/// The [`Mode::isa_level`] of a processor that is named, and is not of Release 6.
const PROCESSOR: u8 = 31;

/// Whether the text has chosen Release 6; `None` if it has chosen no level.
///
/// MIPS I to V are levels 1 to 5. MIPS32 and MIPS64 are 32 and 64, plus the release.
#[cfg(feature = "effects")]
pub(crate) fn is_release_6(mode: Mode) -> Option<bool> {
    (mode.isa_level != 0).then_some(matches!(mode.isa_level, 38 | 70))
}

/// Whether the assembler may put no-ops after loads and moves, which old CPUs do not wait for.
#[inline]
pub(super) fn has_hazards(mode: Mode) -> bool {
    (1..=PROCESSOR).contains(&mode.isa_level)
}

#[derive(Debug)]
pub(super) struct Options {
    abi: Abi,
    /// The mode that the target and `.module` give, and that `.set mips0` goes back to.
    pub(super) initial: Mode,
    /// What each `.set push` saved.
    saved: Vec<Mode>,
}

impl Options {
    pub(super) fn new(abi: Abi) -> Self {
        let mut initial = Mode::default();
        initial.bits = if abi == Abi::O32 { 32 } else { 64 };
        initial.temporary = Some(1);
        Self { abi, initial, saved: Vec::new() }
    }

    /// `.set option`. Declines `.set symbol, value`.
    pub(super) fn set(&mut self, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        let start = cursor.checkpoint();
        let is_plain = cursor.token() == Token::Identifier && cursor.peek() == Token::End;
        let is_assignment = !is_plain && cursor.skip_to_end().contains(&b',');
        cursor.rewind(start);
        (!is_assignment).then(|| self.read(cursor).map(|mode| cursor.set_mode(mode)))
    }

    /// `.module option`
    pub(super) fn module(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        self.initial = self.read(cursor)?;
        cursor.set_mode(self.initial);
        Ok(())
    }

    fn read(&mut self, cursor: &mut Cursor<'_>) -> Result<Mode> {
        let (start, mut mode) = (cursor.span(), cursor.context().mode());
        if cursor.text() == b"at" && cursor.peek() == Token::Equal {
            cursor.advance();
            cursor.advance();
            let number = expect_register(cursor, self.abi)?.0;
            mode.temporary = (1..32).contains(&number).then_some(number as u8);
            return cursor.expect_end().map(|()| mode);
        }
        match cursor.skip_to_end() {
            b"noreorder" => mode.no_reorder = true,
            b"reorder" => mode.no_reorder = false,
            b"nomacro" | b"macro" => {}
            b"at" => mode.temporary = Some(1),
            b"noat" => mode.temporary = None,
            b"push" => self.saved.push(mode),
            b"pop" => {
                let unmatched = || cursor.error(start, "`.set pop` has no `.set push`");
                mode = self.saved.pop().ok_or_else(unmatched)?;
            }
            b"mips16" | b"MIPS-16" | b"micromips" => mode.compressed = Some(true),
            b"nomips16" | b"noMIPS-16" | b"nomicromips" => mode.compressed = None,
            b"" => return Err(cursor.expected("an option")),
            other => {
                let text = String::from_utf8_lossy(other).replace([' ', '\t'], "");
                self.apply(&text, &mut mode, cursor, cursor.span_from(start))?;
            }
        }
        mode.saved_options = self.saved.len().try_into().unwrap_or(u16::MAX);
        Ok(mode)
    }

    /// The options that choose the instruction set, and the rarer ones.
    fn apply(
        &self,
        text: &str,
        mode: &mut Mode,
        cursor: &mut Cursor<'_>,
        span: Span,
    ) -> Result<()> {
        let initial = self.initial;
        let is_inert = |name: &str| INERT.split_ascii_whitespace().any(|it| it == name);
        match text {
            "mips0" | "arch=default" => {
                (mode.isa_level, mode.bits) = (initial.isa_level, initial.bits)
            }
            "gp=default" => mode.bits = initial.bits,
            "gp=32" => mode.bits = 32,
            "gp=64" => mode.bits = 64,
            "fp=default" | "nomsa" => mode.wide_floats = initial.wide_floats,
            "fp=32" | "fp=xx" => mode.wide_floats = false,
            "fp=64" | "msa" => mode.wide_floats = true,
            _ if is_inert(text) || text.strip_prefix("no").is_some_and(is_inert) => {}
            _ if let Some(name) = text.strip_prefix("arch=") => {
                (mode.isa_level, mode.bits) = level(name).unwrap_or_else(|| processor(name));
            }
            _ if text.starts_with("mips") => {
                let unknown =
                    || cursor.error(span, format!("`{text}` is no level of the instruction set"));
                (mode.isa_level, mode.bits) = level(text).ok_or_else(unknown)?;
            }
            _ => cursor.warn(span, "unknown option"),
        }
        Ok(())
    }
}

/// The level that a name such as `mips32r2` stands for, and the width of its registers.
fn level(name: &str) -> Option<(u8, u8)> {
    let name = name.strip_prefix("mips")?;
    let (base, release) = name.split_once('r').unwrap_or((name, "1"));
    match (base.parse().ok()?, release.parse::<u8>().ok()?) {
        (level @ 1..=5, 1) => Some((level, if level < 3 { 32 } else { 64 })),
        (bits @ (32 | 64), release @ (1..=3 | 5 | 6)) => Some((bits + release, bits)),
        _ => None,
    }
}

fn processor(name: &str) -> (u8, u8) {
    let is_narrow = NARROW_PROCESSORS.split_ascii_whitespace().any(|it| name.starts_with(it));
    match name {
        "i6400" | "i6500" | "p6600" => (70, 64),
        _ => (PROCESSOR, if is_narrow { 32 } else { 64 }),
    }
}
