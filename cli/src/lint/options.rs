//! The options that say what to check, and against which rules.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use asmlens_driver::{flags, response};

use super::code::Code;
use super::config;
use super::work::kind_of_language;
use crate::input::Kind;
use crate::status::{Failure, Result};

#[derive(clap::Args, Default)]
pub(crate) struct Options {
    /// C, C++, Rust, assembly or bitcode files, or folders [default: the current project]
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,

    /// A compile_commands.json, or its folder [default: the nearest, also in a build/]
    #[arg(short = 'p', long = "compile-commands", value_name = "DB")]
    pub(crate) database: Option<PathBuf>,

    /// The target to check for; may be repeated [default: the input's own, else this machine's]
    #[arg(long = "target", value_name = "TRIPLE")]
    pub(crate) targets: Vec<String>,

    /// Look for headers and `.include` files in FOLDER
    #[arg(short = 'I', value_name = "FOLDER")]
    pub(crate) include_folders: Vec<String>,

    /// Define a preprocessor macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub(crate) macros: Vec<String>,

    /// Define an assembler symbol
    #[arg(long = "defsym", value_name = "NAME=NUMBER")]
    pub(crate) symbols: Vec<String>,

    /// Leave out the files that match a .gitignore-style pattern
    #[arg(long, value_name = "PATTERN")]
    pub(crate) exclude: Vec<String>,

    /// Also check the asm in system headers
    #[arg(long)]
    pub(crate) system_headers: bool,

    /// Also check the project's dependencies
    #[arg(long)]
    pub(crate) dependencies: bool,

    /// How many files to check at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub(crate) jobs: Option<NonZero<usize>>,

    /// The configuration to use [default: the nearest asmlens.toml]
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    pub(crate) config: Option<PathBuf>,

    /// Use no asmlens.toml
    #[arg(long, conflicts_with = "config", help_heading = "Rules")]
    pub(crate) no_config: bool,

    /// Run only these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = config::rule_named, help_heading = "Rules")]
    pub(crate) select: Vec<Code>,

    /// Turn these rules off
    #[arg(long, visible_alias = "ignore", value_name = "RULES", value_delimiter = ',', value_parser = config::rule_named, help_heading = "Rules")]
    pub(crate) allow: Vec<Code>,

    /// Report these rules as warnings
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = config::rule_named, help_heading = "Rules")]
    pub(crate) warn: Vec<Code>,

    /// Report these rules as errors
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = config::rule_named, help_heading = "Rules")]
    pub(crate) deny: Vec<Code>,

    /// Flags for the C compiler, such as -mno-red-zone
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    pub(crate) flags: Vec<String>,

    #[command(flatten)]
    pub(crate) cargo: crate::cargo::Arguments,

    #[command(flatten)]
    pub(crate) fixes: super::fix::Arguments,
}

impl Options {
    /// Moves the files after `--` to the paths. Left as flags, they would mean the whole project.
    pub(crate) fn take_paths_from_flags(&mut self) {
        let words = std::mem::take(&mut self.flags);
        let is_flag = |word: &String| word.starts_with(['-', '@']) && !Path::new(word).is_file();
        // After a flag, a word may be the value of one that we do not know.
        let has_flags = words.iter().any(is_flag);
        let is_source = |word: &String| Kind::from_extension(word.as_ref()).is_some();
        for option in flags::options(&words) {
            match option {
                [word] if !is_flag(word) && (!has_flags || is_source(word)) => {
                    self.paths.push(word.into());
                }
                _ => self.flags.extend_from_slice(option),
            }
        }
    }

    /// `-I`, `-D`, `--defsym` and what follows `--`, as a compiler takes them.
    pub(super) fn compiler_flags(&self) -> Result<Vec<String>> {
        let given = response::expand(self.flags.clone(), Path::new(""))?;
        let is_unknown = |name: &&str| *name != "none" && kind_of_language(name).is_none();
        if let Some(name) = flags::language(&given).filter(is_unknown) {
            return Err(Failure::new(format!("`-x {name}` is no language that can be named"))
                .with_help(
                    "it takes c, c++, assembler or assembler-with-cpp; Rust is read from files",
                ));
        }
        let folders = self.include_folders.iter().map(|folder| format!("-I{folder}"));
        let macros = self.macros.iter().map(|definition| format!("-D{definition}"));
        let symbols = self.symbols.iter().map(|definition| format!("-Wa,--defsym,{definition}"));
        Ok(folders.chain(macros).chain(symbols).chain(given).collect())
    }
}
