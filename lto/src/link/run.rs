//! Running a link: try the repairs, check the output, and fall back.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Output;

use bstr::ByteSlice;
use object::{Object, ObjectSymbol, SymbolSection};

use super::command::Tool;
use super::plan::Plan;
use super::repair::Editor;
use super::{Link, compare, host, rustc};
use crate::Name;

pub(super) const LINK_FAILED: &str = "the link failed while its asm was in LTO";

/// Runs a program with its arguments, and collects what it prints.
pub type Runner<'r> = dyn FnMut(&[OsString]) -> io::Result<Output> + 'r;

/// How a link ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The status and the messages of the one attempt that counts.
    pub output: Output,
    /// What was done after the first attempt failed, and how that failed.
    pub fallback: Option<(Fallback, String)>,
    /// Whether the link succeeded, and its output was seen to have what the asm needs.
    pub is_verified: bool,
}

/// What is done when a link fails, or its output is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fallback {
    /// Every input with asm left LTO.
    Native,
    /// That failed too, and the result is that of the command as it was given.
    AsGiven,
}

impl Fallback {
    /// The name that output uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::AsGiven => "as-given",
        }
    }
}

impl Link<'_> {
    /// Whether [`Link::run`] could do anything but run the command as it was given.
    pub fn needs_watching(&self) -> bool {
        let has_asm = match self.command.tool {
            Tool::Rustc => self.inputs.units.iter().any(|unit| unit.asm().is_some()),
            _ => !self.findings.suspects.is_empty(),
        };
        has_asm || !self.plan.repairs.is_empty() || self.inputs.has_broken_source
    }

    /// Links with the repairs. If that fails, takes every input with asm out of LTO and links again.
    /// If that fails too, runs the command as it was given. [`Link::repairs`] then says what was done.
    ///
    /// # Errors
    ///
    /// If `run` fails, or there is no temporary folder for the repairs.
    pub fn run(&mut self, run: &mut Runner<'_>) -> io::Result<Outcome> {
        if self.inputs.has_broken_source {
            self.host.temporary_folder()?;
        }
        if !self.needs_watching() || self.inputs.has_broken_source {
            let output = self.run_as_given(run)?;
            return Ok(Outcome { is_verified: output.status.success(), output, fallback: None });
        }
        let was_as_given = self.plan.repairs.is_empty();
        let (first, cause) = match self.attempt(&self.plan, None, run)? {
            Ok(output) if output.status.success() => match self.undefined_in_output() {
                Some(Some(name)) => (None, format!("it left `{name}` undefined")),
                seen => return Ok(Outcome { output, fallback: None, is_verified: seen.is_some() }),
            },
            Ok(output) => {
                let cause = first_error(&output);
                (Some(output), cause)
            }
            Err(error) => (None, error.to_string()),
        };
        if let Some(plan) = self.fallback_plan()
            && let Ok(output) = self.attempt(&plan, None, run)?
            && output.status.success()
        {
            self.plan = plan;
            return Ok(Outcome {
                output,
                fallback: Some((Fallback::Native, cause)),
                is_verified: true,
            });
        }
        let output = match first.filter(|_| was_as_given) {
            Some(output) => output,
            None => self.run_as_given(run)?,
        };
        Ok(Outcome { output, fallback: Some((Fallback::AsGiven, cause)), is_verified: false })
    }

    fn run_as_given(&mut self, run: &mut Runner<'_>) -> io::Result<Output> {
        let mut hazards = std::mem::take(&mut self.plan.hazards);
        hazards.iter_mut().for_each(|hazard| hazard.repaired = false);
        self.plan = Plan { hazards, ..Plan::default() };
        run(&[&self.command.program[..], &self.command.given].concat())
    }

    /// `None` if it would be the plan that has just failed.
    fn fallback_plan(&self) -> Option<Plan> {
        let plan = match self.command.tool {
            Tool::Rustc => rustc::fallback(&self.inputs, &self.plan)?,
            _ => self.plan_without(self.findings.suspects.iter().copied(), LINK_FAILED),
        };
        let actions = |plan: &Plan| {
            plan.repairs
                .iter()
                .map(|it| (it.kind, it.input.clone(), it.flag.clone()))
                .collect::<Vec<_>>()
        };
        (actions(&plan) != actions(&self.plan)).then_some(plan)
    }

    fn plan_without(&self, objects: impl Iterator<Item = usize>, reason: &'static str) -> Plan {
        let mut findings = self.findings.clone();
        objects.for_each(|object| findings.take_out(&self.inputs, object, reason));
        Plan::new(self.command, &self.inputs, findings)
    }

    /// The inner error is that of a repair that could not be made.
    fn attempt(
        &self,
        plan: &Plan,
        output: Option<&Path>,
        run: &mut Runner<'_>,
    ) -> io::Result<io::Result<Output>> {
        let (command, host, inputs) = (self.command, self.host, &self.inputs);
        let (words, substitutes) = match (Editor { command, host, inputs, plan, output }).apply() {
            Ok(applied) => applied,
            Err(error) => return host.temporary_folder().map(|_| Err(error)),
        };
        let mut output = run(&words)?;
        if !substitutes.is_empty() {
            let compiles = inputs.compiler_messages.as_deref().unwrap_or_default();
            output.stderr = [compiles, &substitutes.restore_names(output.stderr)].concat();
            output.stdout = substitutes.restore_names(output.stdout);
            for path in self.listings() {
                if let Ok(text) = host.read(&path) {
                    host.write(&path, &substitutes.restore_names(text.to_vec()))?;
                }
            }
        }
        Ok(Ok(output))
    }

    /// GNU ld names a map after the output, if it is given a folder or a `%`.
    fn listings(&self) -> impl Iterator<Item = PathBuf> {
        let output = self.command.output();
        self.command.options.listings.iter().flat_map(move |path| {
            let in_folder =
                path.join(output.file_name().unwrap_or_default()).with_added_extension("map");
            let named = host::path(&host::bytes(path).replace("%", host::bytes(output)));
            let with_extension =
                host::bytes(path).ends_with(b"%").then(|| named.with_added_extension("map"));
            [with_extension.unwrap_or(named), in_folder]
        })
    }

    fn read_output(&self, path: &Path) -> io::Result<&[u8]> {
        self.host.read(path).or_else(|_| self.host.read(&path.with_extension("exe")))
    }

    /// A symbol that asm needs, that an input defines, and that the output does not. `None` if the
    /// output cannot be read. rustc's is not looked at: it names it in its own way.
    fn undefined_in_output(&self) -> Option<Option<Name>> {
        if self.command.tool == Tool::Rustc {
            return Some(None);
        }
        let file = object::File::parse(self.read_output(self.command.output()).ok()?).ok()?;
        let is_watched = |name: &Name| {
            let is_kept = self.plan.references.get(name).is_some_and(|(it, _)| !it.is_hidden);
            is_kept || self.findings.watched.contains(name)
        };
        // mold leaves a definition that LTO has dropped at address 0.
        let is_lost = |symbol: &object::Symbol<'_, '_>| {
            symbol.is_undefined()
                || symbol.section() == SymbolSection::Absolute
                    && symbol.address() == 0
                    && symbol.kind() == object::SymbolKind::Text
        };
        let lost = file.symbols().chain(file.dynamic_symbols()).filter(is_lost);
        let mut names = lost.filter_map(|symbol| symbol.name_bytes().ok().map(Name::from));
        Some(names.find(is_watched))
    }

    /// Links the same inputs with each one out of LTO, and gives the output. Call it before
    /// [`Link::run`], whose maps and other listings must be the ones that remain.
    pub fn link_without_lto(&self, run: &mut Runner<'_>) -> io::Result<Vec<u8>> {
        if self.command.tool == Tool::Rustc {
            return Err(io::Error::other("rustc cannot take each input out of LTO"));
        }
        let plan = self.plan_without(self.linked_objects().into_iter(), "");
        let name = self.command.output().file_name().unwrap_or_default();
        let path = self.host.temporary_folder()?.join(name);
        match self.attempt(&plan, Some(&path), run)?? {
            output if output.status.success() => self.read_output(&path).map(<[u8]>::to_vec),
            output => Err(io::Error::other(first_error(&output))),
        }
    }

    /// How the output differs from `reference`, which [`Link::link_without_lto`] gave: in exports,
    /// versions, binding, section placement and the order of constructors.
    pub fn differences_from(&self, reference: &[u8]) -> io::Result<Vec<String>> {
        compare::differences(reference, self.read_output(self.command.output())?)
            .map_err(io::Error::other)
    }
}

/// The line that most likely says why a link failed.
fn first_error(output: &Output) -> String {
    let messages = output.stderr.to_str_lossy();
    let says_why =
        |line: &&str| ["rror", "undefined", "multiple"].iter().any(|it| line.contains(it));
    let line = messages.lines().find(says_why).map_or(output.status.to_string(), str::to_owned);
    // What precedes the cause is a temporary file's name.
    let start = ["rror: ", "): "].iter().find_map(|it| Some(line.find(it)? + it.len()));
    line[start.unwrap_or(0)..].into()
}
