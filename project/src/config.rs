//! The settings of a run: those of `asmlens.toml`, under those of the command line.

mod conventions;
mod file;
mod patterns;
mod target;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_driver::{flags, response};
use asmlens_inline::block::{Block, Convention, Place, Settings, SystemCallRegisters};
use asmlens_lint::{Rule, Severity};

use self::patterns::{Patterns, Prefilter};
pub(crate) use self::target::is_unsupported_cpu;
use crate::discovery::kind_of_language;
use crate::input::real_path;
use crate::{At, Failure, Options, Result, trust};

pub(crate) const FILE_NAME: &str = "asmlens.toml";

/// The settings of a run.
#[derive(Default)]
pub(crate) struct Config {
    /// The folder of `asmlens.toml`, else the current one.
    pub(crate) root: PathBuf,
    pub(crate) baseline: Option<PathBuf>,
    pub(crate) system_headers: bool,
    pub(crate) dependencies: bool,
    pub(crate) database: Option<PathBuf>,
    /// About the files that the search for it passed over.
    pub(crate) warnings: Vec<String>,
    excludes: Vec<Patterns>,
    /// Later ones win: the file's top level, its overrides, then the command line.
    layers: Vec<Layer>,
    /// Of the layers' patterns.
    prefilter: Prefilter,
}

/// The settings that may differ from path to path.
#[derive(Default)]
struct Layer {
    /// Without patterns, it holds everywhere.
    paths: Option<Patterns>,
    rules: Vec<(Rule, Level)>,
    targets: Vec<String>,
    compiler: Vec<String>,
    flags: Vec<String>,
    conventions: Vec<(String, Convention)>,
    system_calls: Option<SystemCallRegisters>,
}

/// What is done with a rule's findings.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    /// They are dropped.
    Off,
    /// At their own severity.
    On,
    /// At this severity.
    At(Severity),
}

impl Config {
    pub(crate) fn for_run(options: &Options) -> Result<Self> {
        options.targets.iter().try_for_each(|it| target::check(it)).map_err(Failure::new)?;
        let here = real_path(Path::new("."));
        let mut warnings = Vec::new();
        let path = match &options.config {
            None if !options.no_config => nearest(&options.paths, &here, &mut warnings),
            given => given.clone(),
        };
        let mut config = match path {
            Some(path) => file::read(path.strip_prefix(&here).unwrap_or(&path))?,
            None => Self { root: here.clone(), ..Self::default() },
        };
        config.warnings = warnings;
        config.system_headers |= options.system_headers;
        config.dependencies |= options.dependencies;
        config.database = options.database.clone().or(config.database);

        let excludes: Vec<_> =
            options.exclude.iter().map(|it| it.trim_start_matches("./")).collect();
        config.excludes.push(Patterns::new(&here, &excludes).at("--exclude")?);

        let flags = response::expand(options.flags.clone(), Path::new(""))
            .map_err(|(path, why)| Failure::at(path, why))?;
        let is_unknown = |name: &&str| *name != "none" && kind_of_language(name).is_none();
        if let Some(name) = flags::language(&flags).filter(is_unknown) {
            let help = "it takes c, c++, assembler or assembler-with-cpp; Rust is read from files";
            let message = format!("`-x {name}` is no language that can be named");
            return Err(Failure::new(message).with_help(help));
        }
        config.layers.push(Layer {
            rules: options.rules.clone(),
            targets: options.targets.clone(),
            flags: flags::with_paths_from(&here, &flags),
            ..Layer::default()
        });
        config.prefilter = Prefilter::new(config.layers.iter().map(|layer| layer.paths.as_ref()));
        Ok(config)
    }

    /// Whether the link to a folder at `path` is excluded.
    pub(crate) fn excludes_link(&self, path: &Path) -> bool {
        let link = real_path(&path.with_file_name(".")).join(path.file_name().unwrap_or_default());
        self.excludes(&link.join("any"))
    }

    // All these take a path that is absolute and has no links.

    pub(crate) fn excludes(&self, path: &Path) -> bool {
        self.excludes.iter().any(|patterns| patterns.matches(path))
    }

    /// The severity to report for a finding in `path`, unless it is not to be reported.
    pub(crate) fn severity(&self, rule: Rule, found: Severity, path: &Path) -> Option<Severity> {
        let levels = self.layers_for(path).flat_map(|layer| &layer.rules);
        match levels.filter(|(own, _)| *own == rule).last().map_or(Level::On, |&(_, level)| level) {
            _ if self.excludes(path) => None,
            Level::Off => None,
            Level::On => Some(found),
            // A rule's doubts stay doubts, whatever is made of its certainties.
            Level::At(_) if found == Severity::Note && rule.documentation().severity > found => {
                Some(found)
            }
            Level::At(severity) => Some(severity),
        }
    }

    pub(crate) fn targets(&self, path: &Path) -> &[String] {
        self.last_list(path, |layer| &layer.targets)
    }

    pub(crate) fn compiler(&self, path: &Path) -> &[String] {
        self.last_list(path, |layer| &layer.compiler)
    }

    pub(crate) fn flags(&self, path: &Path) -> impl Iterator<Item = &String> {
        self.layers_for(path).flat_map(|layer| &layer.flags)
    }

    /// Gives `settings` the conventions that are stated for `path`.
    pub(crate) fn state_conventions(&self, path: &Path, settings: &mut Settings) {
        for layer in self.layers_for(path) {
            settings
                .conventions
                .retain(|(name, _)| layer.conventions.iter().all(|it| it.0 != *name));
            settings.conventions.extend(layer.conventions.iter().cloned());
            settings.system_calls = layer.system_calls.clone().or(settings.system_calls.take());
        }
    }

    /// The same for blocks that no compiler's flags apply to, each by the file that it is in.
    pub(crate) fn state_conventions_in(&self, blocks: &mut [Block]) {
        if self.layers.iter().any(|it| !it.conventions.is_empty() || it.system_calls.is_some()) {
            let mut real_paths = HashMap::new();
            for Block { asm, origin, .. } in blocks {
                let path = real_paths.entry(origin.locate(&Place::Statement).path);
                let path = path.or_insert_with_key(|it| real_path(it));
                self.state_conventions(path, Arc::make_mut(&mut Arc::make_mut(asm).settings));
            }
        }
    }

    fn last_list(&self, path: &Path, list: fn(&Layer) -> &[String]) -> &[String] {
        self.layers_for(path).map(list).filter(|list| !list.is_empty()).last().unwrap_or_default()
    }

    fn layers_for<'a>(&'a self, path: &Path) -> impl Iterator<Item = &'a Layer> {
        let layers = self.prefilter.candidates(path).into_iter().map(|place| &self.layers[place]);
        layers.filter(|layer| layer.paths.as_ref().is_none_or(|it| it.matches(path)))
    }
}

/// The file above all of `paths`, else the one above the current folder.
fn nearest(paths: &[PathBuf], here: &Path, warnings: &mut Vec<String>) -> Option<PathBuf> {
    let shared = paths.iter().map(|path| real_path(path)).reduce(|a, b| {
        a.iter().zip(&b).take_while(|(a, b)| a == b).map(|(part, _)| part).collect()
    });
    let folders = shared.iter().flat_map(|path| path.ancestors()).chain(here.ancestors());
    let checked = if paths.is_empty() { &[here.to_owned()] } else { paths };
    let is_trusted = |folder: &&Path| {
        let verdict = trust::check(folder, FILE_NAME.as_ref(), checked);
        verdict.map_err(|warning| warnings.push(warning)).is_ok()
    };
    let mut holders = folders.filter(|folder| folder.join(FILE_NAME).is_file());
    holders.find(is_trusted).map(|folder| folder.join(FILE_NAME))
}

/// The rule called `name`, or a message that suggests one.
pub fn rule_named(name: &str) -> Result<Rule, String> {
    let found = Rule::ALL.iter().copied().find(|rule| rule.name() == name);
    found.ok_or_else(|| unknown("rule", name, Rule::ALL.iter().copied().map(Rule::name)))
}

/// Says that `name` is none of the `known` ones, and which of them is near, if any is.
fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let plain = name.to_lowercase().replace('_', "-");
    let nearness = |known: &str| {
        strsim::normalized_damerau_levenshtein(known, &plain) + strsim::jaro_winkler(known, &plain)
    };
    let known = Vec::from_iter(known);
    let nearest = known.iter().max_by(|a, b| nearness(a).total_cmp(&nearness(b)));
    match nearest.filter(|it| nearness(it) >= 1.3) {
        Some(nearest) => format!("unknown {what} `{name}`; did you mean `{nearest}`?"),
        None => format!("unknown {what} `{name}`; the known ones are {}", known.join(", ")),
    }
}
