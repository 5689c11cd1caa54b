//! Refusing to replace a file that is not an earlier output.
//!
//! With a forgotten argument, as in `--write-baseline *.c`, a source file becomes the output.

use std::fs;
use std::path::Path;

use asmlens_driver::flags;
use asmlens_lto::file::FileKind;
use asmlens_project::input::Kind;

use crate::status::{At, Failure, Result};

/// What an option writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Product {
    Baseline,
    LinkReport,
    Bitcode,
    Expansion,
}

impl Product {
    /// Fails if `path` is one of `inputs`, or holds something other than this product.
    pub(crate) fn check_destination(self, path: &Path, inputs: &[impl AsRef<Path>]) -> Result<()> {
        if path == "-" || !path.is_file() {
            return Ok(());
        }
        let is_it = |input: &_| same_file::is_same_file(input, path).unwrap_or(false);
        let real = path.canonicalize().at(path)?;
        let cause = if inputs.iter().any(is_it) {
            "an input"
        } else if self.may_replace(&real, &fs::read(path).at(path)?) {
            return Ok(());
        } else {
            match self {
                Self::Baseline => "a file that is not a baseline",
                Self::LinkReport => "a file that is not a report",
                Self::Bitcode => "a file that is not bitcode",
                Self::Expansion => "a file that `expand` did not write",
            }
        };
        Err(Failure::at(path, format!("the output would replace {cause}"))
            .with_help("name another output, or remove this file first"))
    }

    fn may_replace(self, path: &Path, old: &[u8]) -> bool {
        let has_extension =
            |list| path.extension().is_some_and(|it| flags::listed(list, it.as_encoded_bytes()));
        let is_source = Kind::from_extension(path).is_some() || flags::is_source(path);
        let is_json_with = |key: &str| {
            match serde_json::from_str::<serde_json::Value>(
                String::from_utf8_lossy(old).trim_start_matches('\u{feff}'),
            ) {
                Ok(value) => value.get(key).is_some() || value == serde_json::json!({}),
                // It may be cut short, or have merge conflicts.
                Err(_) => {
                    has_extension("json")
                        || memchr::memmem::find(old, format!("\n  \"{key}\": [").as_bytes())
                            .is_some()
                }
            }
        };
        match self {
            Self::Expansion if has_extension("s asm") || !is_source => is_expansion(old),
            _ if is_source => false,
            _ if old.is_empty() => true,
            Self::Baseline => is_json_with("findings"),
            Self::LinkReport => is_json_with("hazards"),
            Self::Bitcode => {
                has_extension("bc o obj") || FileKind::of(old) == Some(FileKind::Bitcode)
            }
            Self::Expansion => false,
        }
    }
}

/// `expand` prints each label alone on a line and indents the rest with one tab. It leaves no blank
/// line, comment line or macro. A single word is taken for a placeholder.
fn is_expansion(text: &[u8]) -> bool {
    let is_word = |text: &[u8]| text.iter().all(u8::is_ascii_alphanumeric);
    let is_printed = |line: &[u8]| match line {
        [b'\t', statement @ ..] => {
            !statement.is_empty()
                && !flags::has_prefix("\t # // /* ; @ .macro .include .rept", statement)
        }
        _ => line.ends_with(b":") && !line.starts_with(b"#"),
    };
    let text = text.trim_ascii_end();
    is_word(text) || text.split(|&byte| byte == b'\n').all(is_printed)
}
