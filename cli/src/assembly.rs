//! The options that say how to read assembly, and the assembler that they set up.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_disassembler::disassemble;
use asmlens_lto::file::FileKind;
use asmlens_project::input::{self, Input, Kind};
use asmlens_project::{At, Preprocessor};
use asmlens_targets::asmparser::SearchPath;
use asmlens_targets::mc::{Contents, Flavor};
use asmlens_targets::{Assembler, Triple};

use crate::status::{Failure, Result};
use crate::terminal;

// Shared by every command that reads assembly. A doc comment would become their description.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Assembly")]
pub(crate) struct AssemblyOptions {
    /// The CPU and object format [default: the input's own, else the host's]
    #[arg(long, value_name = "TRIPLE")]
    pub(crate) target: Option<String>,

    /// Search this folder for `.include`, `.incbin` and `#include`
    #[arg(short = 'I', value_name = "FOLDER")]
    pub(crate) include: Vec<PathBuf>,

    /// Define a preprocessor macro, for `.S` files
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub(crate) define: Vec<String>,

    /// Define an assembler symbol
    #[arg(long, value_name = "NAME=NUMBER", value_parser = symbol_definition)]
    defsym: Vec<(String, i64)>,

    /// Whom to follow where assemblers differ [default: `gnu`, but `llvm` for Mach-O and bitcode]
    #[arg(long, value_name = "WHICH")]
    assembler: Option<Which>,

    #[arg(skip)]
    preprocessor: Arc<Preprocessor>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Which {
    /// GNU as
    Gnu,
    /// The one in clang, rustc and llvm-mc
    Llvm,
}

impl Which {
    pub(crate) fn flavor(self) -> Flavor {
        match self {
            Self::Gnu => Flavor::Gnu,
            Self::Llvm => Flavor::Llvm,
        }
    }
}

/// Assembly as the assembler takes it.
pub(crate) struct Text {
    pub(crate) name: String,
    pub(crate) bytes: Contents,
    pub(crate) triple: Triple,
}

impl AssemblyOptions {
    /// The target that was asked for.
    pub(crate) fn triple(&self) -> Result<Option<Triple>> {
        self.target.as_deref().map(str::parse).transpose().map_err(Failure::new)
    }

    /// An assembler for the input called `name`, with the search path and the symbols set.
    pub(crate) fn assembler(&self, triple: &Triple, name: &str) -> Assembler {
        self.assembler_with(triple, Path::new(name).parent().map(PathBuf::from).as_slice())
    }

    /// The same, with `folders` searched last.
    pub(crate) fn assembler_with(&self, triple: &Triple, folders: &[PathBuf]) -> Assembler {
        let mut assembler = Assembler::new(triple);
        assembler.set_loader(SearchPath::new(self.include.iter().chain(folders)));
        assembler.set_originals(|name| input::read_file(name.as_ref()).ok());
        self.defsym.iter().for_each(|(name, value)| assembler.define(name, *value));
        self.assembler.iter().for_each(|which| assembler.set_flavor(which.flavor()));
        assembler
    }

    /// The assembly in `input`, preprocessed if its extension asks for that, or disassembled.
    pub(crate) fn text(&self, input: Input) -> Result<Text> {
        let asked = self.triple()?;
        let (bytes, triple) = match input.kind()? {
            Kind::Assembly => {
                input.refuse_lone_carriage_returns()?;
                (input.bytes, asked.map_or_else(Triple::host, Ok))
            }
            Kind::AssemblyWithCpp => {
                let output =
                    self.preprocessor.run(&input, self.target.as_deref(), &self.cpp_flags())?;
                output.notes.iter().for_each(terminal::note);
                (output.text.into(), asked.map_or_else(|| output.target.parse(), Ok))
            }
            Kind::Binary if FileKind::of(&input.bytes) == Some(FileKind::Object) => {
                let listing = disassemble(&input.bytes).at(&input.name)?;
                let listing =
                    listing.ok_or_else(|| Failure::at(&input.name, "it has no machine code"))?;
                (listing.text.into(), Ok(listing.target))
            }
            Kind::Binary => return Err(Failure::at(&input.name, "not assembly text")),
            Kind::C | Kind::Rust => {
                return Err(Failure::at(&input.name, "not assembly, bitcode or an object")
                    .with_help("compile it first; `asmlens lint` reads the asm in source files"));
            }
        };
        Ok(Text { name: input.name, bytes, triple: triple.map_err(Failure::new)? })
    }

    /// `-I` and `-D`, for a compiler.
    pub(crate) fn cpp_flags(&self) -> Vec<String> {
        let folders = self.include.iter().map(|folder| ["-I".into(), folder.display().to_string()]);
        let macros = self.define.iter().map(|definition| ["-D".into(), definition.clone()]);
        folders.chain(macros).flatten().collect()
    }
}

/// `NAME=NUMBER`, with the number in any base that C has a prefix for.
fn symbol_definition(argument: &str) -> Result<(String, i64), String> {
    let (name, number) = (argument.split_once('=').filter(|(name, _)| !name.is_empty()))
        .ok_or("expected NAME=NUMBER")?;
    let digits = number.strip_prefix(['-', '+']).unwrap_or(number).to_ascii_lowercase();
    let magnitude = match digits.as_bytes() {
        [b'0', b'x', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', b'b', ..] => u64::from_str_radix(&digits[2..], 2),
        [b'0', ..] => u64::from_str_radix(&digits, 8),
        _ => digits.parse(),
    };
    let value = magnitude.map_err(|_| format!("`{number}` is not a 64-bit number"))?.cast_signed();
    Ok((name.into(), if number.starts_with('-') { value.wrapping_neg() } else { value }))
}

#[cfg(test)]
mod tests {
    use super::symbol_definition;

    #[test]
    fn symbol_definitions_take_every_base() {
        let value = |text| symbol_definition(text).ok().map(|(_, value)| value);
        assert_eq!(
            ["a=10", "a=0x1F", "a=010", "a=0b11", "a=-2", "a=0"].map(value),
            [10, 31, 8, 3, -2, 0].map(Some)
        );
        assert_eq!(["a", "=1", "a=", "a=b"].map(value), [None; 4]);
    }
}
