//! Reading `asmlens.toml`. A key that has been released keeps its meaning for good.

use std::fmt::Display;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use asmlens_driver::flags;
use asmlens_lint::Severity;
use asmlens_targets::mc::LineIndex;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::{Config, Layer, Level, Patterns, rule_named, target, unknown};
use crate::input::real_path;
use crate::{At, Failure, Result, input};

const LAYER_KEYS: [&str; 6] =
    ["rules", "targets", "compiler", "flags", "conventions", "system-calls"];
const TOP_KEYS: [&str; 6] =
    ["exclude", "compile-commands", "baseline", "system-headers", "dependencies", "overrides"];
const LEVELS: [(&str, Level); 5] = [
    ("off", Level::Off),
    ("on", Level::On),
    ("note", Level::At(Severity::Note)),
    ("warning", Level::At(Severity::Warning)),
    ("error", Level::At(Severity::Error)),
];

type Key<'a> = Spanned<DeString<'a>>;
pub(super) type Value<'a> = Spanned<DeValue<'a>>;

pub(super) struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    root: PathBuf,
}

pub(super) fn read(path: &Path) -> Result<Config> {
    let bytes = fs::read(path).at(path)?;
    let text = input::text(path, &bytes)?;
    let root = real_path(path.parent().unwrap_or(path));
    let reader = Reader { path, text: &text, root };
    let table = DeTable::parse(&text)
        .map_err(|error| reader.error(error.span().unwrap_or_default(), error.message()))?;
    reader.config(table.get_ref())
}

impl Reader<'_> {
    fn config(&self, table: &DeTable<'_>) -> Result<Config> {
        let mut config = Config { root: self.root.clone(), ..Config::default() };
        let mut top = Layer::default();
        for (key, value) in table {
            let path = || self.string(value).map(|path| self.path.with_file_name(path));
            match key.get_ref().as_ref() {
                "exclude" => config.excludes.push(self.patterns(value)?),
                "compile-commands" => config.database = Some(path()?),
                "baseline" => config.baseline = Some(path()?),
                "system-headers" => config.system_headers = self.boolean(value)?,
                "dependencies" => config.dependencies = self.boolean(value)?,
                "overrides" => {
                    for table in self.typed(value, DeValue::as_array, "`[[overrides]]` tables")? {
                        config.layers.push(self.one_override(table)?);
                    }
                }
                _ => self.layer_key(&mut top, key, value, &TOP_KEYS)?,
            }
        }
        config.layers.insert(0, top);
        Ok(config)
    }

    fn one_override(&self, table: &Value<'_>) -> Result<Layer> {
        let mut layer = Layer::default();
        for (key, value) in self.typed(table, DeValue::as_table, "a table")? {
            match key.get_ref().as_ref() {
                "paths" => layer.paths = Some(self.patterns(value)?),
                _ => self.layer_key(&mut layer, key, value, &["paths"])?,
            }
        }
        if layer.paths.is_none() {
            return Err(self.error(table.span(), "an override needs `paths`"));
        }
        Ok(layer)
    }

    /// `others` are the other keys that could have stood here.
    fn layer_key(
        &self,
        layer: &mut Layer,
        key: &Key<'_>,
        value: &Value<'_>,
        others: &[&str],
    ) -> Result<()> {
        match key.get_ref().as_ref() {
            "rules" => {
                for (name, level) in self.typed(value, DeValue::as_table, "a table of rules")? {
                    let rule =
                        rule_named(name.get_ref()).map_err(|why| self.error(name.span(), why))?;
                    layer.rules.push((rule, self.level(level)?));
                }
            }
            "targets" => {
                layer.targets = self.strings(value)?;
                let checked = layer.targets.iter().try_for_each(|it| target::check(it));
                checked.map_err(|why| self.error(value.span(), why))?;
            }
            "flags" => layer.flags = flags::with_paths_from(&self.root, &self.strings(value)?),
            "conventions" => layer.conventions = self.conventions(value)?,
            "system-calls" => layer.system_calls = Some(self.system_calls(value)?),
            "compiler" => {
                let words = shlex::split(self.string(value)?);
                layer.compiler =
                    words.ok_or_else(|| self.error(value.span(), "a quote is not closed"))?;
                if let Some(program) = layer.compiler.first_mut().filter(|name| name.contains('/'))
                {
                    *program = self.root.join(&program).display().to_string();
                }
            }
            name => {
                let known = LAYER_KEYS.iter().chain(others).copied();
                return Err(self.error(key.span(), unknown("key", name, known)));
            }
        }
        Ok(())
    }

    fn level(&self, value: &Value<'_>) -> Result<Level> {
        if let Some(is_on) = value.get_ref().as_bool() {
            return Ok(if is_on { Level::On } else { Level::Off });
        }
        let name = self.string(value)?;
        let level = LEVELS.iter().find(|(own, _)| *own == name).map(|&(_, level)| level);
        level.ok_or_else(|| {
            self.error(value.span(), unknown("level", name, LEVELS.iter().map(|(name, _)| *name)))
                .with_help("the levels are off, on, note, warning and error")
        })
    }

    fn patterns(&self, value: &Value<'_>) -> Result<Patterns> {
        let anchored =
            |line: String| line.strip_prefix("./").map_or(line.clone(), |it| format!("/{it}"));
        let lines: Vec<_> = self.strings(value)?.into_iter().map(anchored).collect();
        Patterns::new(&self.root, &lines).map_err(|why| self.error(value.span(), why))
    }

    fn strings(&self, value: &Value<'_>) -> Result<Vec<String>> {
        let items = self.typed(value, DeValue::as_array, "a list of strings")?;
        items.iter().map(|item| self.string(item).map(String::from)).collect()
    }

    pub(super) fn string<'v>(&self, value: &'v Value<'_>) -> Result<&'v str> {
        self.typed(value, DeValue::as_str, "a string")
    }

    fn boolean(&self, value: &Value<'_>) -> Result<bool> {
        self.typed(value, DeValue::as_bool, "`true` or `false`")
    }

    pub(super) fn typed<'v, 'i, T>(
        &self,
        value: &'v Value<'i>,
        convert: impl Fn(&'v DeValue<'i>) -> Option<T>,
        expected: &str,
    ) -> Result<T> {
        convert(value.get_ref()).ok_or_else(|| {
            let found = value.get_ref().type_str();
            self.error(value.span(), format!("expected {expected}, but found this {found}"))
        })
    }

    pub(super) fn error(&self, span: Range<usize>, message: impl Display) -> Failure {
        let (text, lines) = (self.text.as_bytes(), LineIndex::default());
        let (line, column) = (lines.line_of(text, span.start), lines.column(text, span.start));
        Failure::new(format!("{}:{line}:{column}: {message}", self.path.display()))
    }
}
