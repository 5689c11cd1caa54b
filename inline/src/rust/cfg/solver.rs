//! Finds configurations that meet a condition.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use asmlens_targets::Triple;
use rustc_hash::FxHashMap;

use super::platform::cpus;
use super::{Condition, Platform, Setting};
use crate::rust::Options;

/// Settings tried for one platform before a condition is given up. Real ones need a few dozen.
const MAX_STEPS: u32 = 1_000;

/// Settings of tools that generate no code, under which crates enable the code for every CPU.
const NEVER_SET: &[&str] = &["clippy", "doc", "docsrs", "doctest", "miri", "rust_analyzer"];

type Choices = BTreeMap<Setting, bool>;
type Answers = FxHashMap<*const Condition, (Rc<[Condition]>, bool)>;

/// One way to build the crate.
#[derive(Clone, Debug)]
pub(in crate::rust) struct Configuration {
    pub(in crate::rust) platform: Platform,
    choices: Choices,
    /// What [`Solver::holds`] has said of each list of conditions, by its address. Keeping the list
    /// keeps another from getting that address.
    answers: Rc<RefCell<Answers>>,
}

impl Configuration {
    fn new(platform: &Platform, choices: Choices) -> Self {
        Self { platform: platform.clone(), choices, answers: Rc::default() }
    }

    /// The target features that it turns on.
    pub(in crate::rust) fn features(&self) -> impl Iterator<Item = &str> {
        let on = self.choices.iter().filter(|(_, on)| **on);
        on.filter_map(|(setting, _)| setting.value_of("target_feature"))
    }

    /// Whether it turns on a setting that a build script makes, which may stand for any CPU.
    pub(in crate::rust) fn has_custom_setting(&self) -> bool {
        self.choices
            .iter()
            .any(|(setting, &on)| on && !matches!(&*setting.name, "feature" | "test"))
    }
}

/// The configurations in which a piece of code is compiled.
#[derive(Debug, Default)]
pub(in crate::rust) struct Ports {
    /// For each `target_arch`, one configuration per instruction set.
    pub(in crate::rust) by_arch: Vec<Vec<Configuration>>,
    /// Whether the code is meant for all of these. If not, it is meant for one, and does not say.
    pub(in crate::rust) are_stated: bool,
    /// An unsupported CPU that it is compiled for.
    pub(in crate::rust) foreign: Option<String>,
    /// Whether the condition is too long for any of this to be known.
    pub(in crate::rust) is_given_up: bool,
}

/// Answers questions about conditions, within what the user has fixed.
pub(in crate::rust) struct Solver<'a> {
    options: &'a Options<'a>,
    fixed: FxHashMap<Setting, bool>,
    default_features: BTreeSet<&'a str>,
    /// Per CPU, its platforms on the usual systems.
    usual: Vec<Vec<Platform>>,
    ports: RefCell<FxHashMap<Condition, Rc<Ports>>>,
    possible: RefCell<FxHashMap<Condition, bool>>,
    /// By condition and index in `usual`.
    solutions: RefCell<FxHashMap<(Condition, usize), Option<Configuration>>>,
}

impl<'a> Solver<'a> {
    pub(in crate::rust) fn new(options: &'a Options<'a>) -> Self {
        let mut fixed: FxHashMap<_, _> =
            NEVER_SET.iter().map(|name| (Setting::new(name, None), false)).collect();
        for (name, value) in &options.cfg {
            fixed.insert(Setting::new(name, value.as_deref()), true);
        }
        let mut usual: Vec<Vec<_>> = match &options.target {
            Some(triple) => vec![vec![Platform::new(triple.clone())]],
            None => cpus().map(|cpu| Platform::with_cpu(cpu, &[], &[])).collect(),
        };
        // A crate for bare metal makes no Linux system calls.
        if let Some(likely) = &options.likely_target {
            let differs = |platform: &Platform| platform.triple.os() != likely.os();
            usual.iter_mut().for_each(|platforms| platforms.sort_by_key(differs));
        }
        let default_features = match &options.enabled_features {
            Some(enabled) => enabled_by(options, enabled.iter().map(String::as_str)),
            None => enabled_by(options, ["default"]),
        };
        let (ports, possible, solutions) = Default::default();
        Self { options, fixed, default_features, usual, ports, possible, solutions }
    }

    pub(in crate::rust) fn holds(&self, condition: &Condition, build: &Configuration) -> bool {
        let evaluate = || {
            condition.evaluate(&|setting| {
                let known = self.decided(setting).or_else(|| build.platform.decides(setting));
                let chosen = known.or_else(|| build.choices.get(setting).copied());
                chosen.unwrap_or_else(|| self.is_usually_on(setting, &build.platform))
            })
        };
        // Each look-up of a name asks about the modules of all its namesakes.
        let (Condition::All(parts) | Condition::Any(parts)) = condition else { return evaluate() };
        build
            .answers
            .borrow_mut()
            .entry(parts.as_ptr())
            .or_insert_with(|| (parts.clone(), evaluate()))
            .1
    }

    /// Whether `condition` holds in a plain `cargo build`.
    pub(in crate::rust) fn holds_by_default(&self, condition: &Condition) -> bool {
        self.holds(condition, &Configuration::new(&self.usual[0][0], Choices::new()))
    }

    /// Whether code under `condition` is ever compiled, for any CPU.
    pub(in crate::rust) fn is_possible(&self, condition: &Condition) -> bool {
        if condition.is_too_long() {
            return true;
        }
        *self.possible.borrow_mut().entry(condition.clone()).or_insert_with(|| {
            let condition = self.prepare(condition);
            self.usual.iter().any(|platforms| self.solve_for_cpu(&condition, platforms).is_some())
                || self.foreign_cpu(&condition).is_some()
        })
    }

    /// A configuration for the CPU of `like` that meets `condition`.
    pub(in crate::rust) fn solve_like(
        &self,
        condition: &Condition,
        like: &Platform,
    ) -> Option<Configuration> {
        let cpu = self.usual.iter().position(|platforms| platforms[0].cpu() == like.cpu())?;
        let solve = || self.solve_for_cpu(&self.prepare(condition), &self.usual[cpu]);
        self.solutions.borrow_mut().entry((condition.clone(), cpu)).or_insert_with(solve).clone()
    }

    /// A configuration of `target` that meets `condition`.
    pub(in crate::rust) fn solve_on(
        &self,
        condition: &Condition,
        target: &Triple,
    ) -> Option<Configuration> {
        let build = self.solve_for_cpu(&self.prepare(condition), &[Platform::new(target.clone())]);
        build.filter(|build| build.platform.triple == *target)
    }

    pub(in crate::rust) fn ports(&self, condition: &Condition) -> Rc<Ports> {
        let mut known = self.ports.borrow_mut();
        let ports = known.entry(condition.clone());
        ports.or_insert_with(|| Rc::new(self.find_ports(&self.prepare(condition)))).clone()
    }

    fn find_ports(&self, condition: &Condition) -> Ports {
        if condition.is_too_long() {
            return Ports { is_given_up: true, ..Ports::default() };
        }
        let mut by_arch: Vec<Vec<Configuration>> = Vec::new();
        for build in self.usual.iter().filter_map(|usual| self.solve_for_cpu(condition, usual)) {
            let is_thumb = build.platform.triple.is_thumb();
            match by_arch.iter_mut().find(|builds| builds[0].platform.arch == build.platform.arch) {
                Some(builds) if builds.iter().any(|b| b.platform.triple.is_thumb() == is_thumb) => {
                }
                Some(builds) => builds.push(build),
                None => by_arch.push(vec![build]),
            }
        }
        let wanted = condition.wanted("target_arch");
        let is_wanted = |builds: &Vec<Configuration>| wanted.contains(&builds[0].platform.arch);
        let are_stated = self.options.target.is_some() || by_arch.iter().any(is_wanted);
        if self.options.target.is_none() {
            by_arch.retain(|builds| match are_stated {
                true => is_wanted(builds),
                false => builds[0].platform.arch != "arm64ec",
            });
        }
        Ports { by_arch, are_stated, foreign: self.foreign_cpu(condition), is_given_up: false }
    }

    /// An unsupported CPU that `condition` names and allows.
    fn foreign_cpu(&self, condition: &Condition) -> Option<String> {
        let is_supported = |arch: &str| self.usual.iter().any(|usual| usual[0].arch == arch);
        let allows = |arch: &str| {
            let is_it = |setting: &Setting| Some(setting.value_of("target_arch")? == arch);
            self.search(condition.simplify(&is_it), &self.usual[0][0], &mut { MAX_STEPS }).is_some()
        };
        let mut wanted = condition.wanted("target_arch").into_iter();
        let foreign = |arch: &&str| self.options.target.is_none() && !is_supported(arch);
        wanted.find(|arch| foreign(arch) && allows(arch)).map(str::to_owned)
    }

    /// Puts in what is fixed, and adds what the features that are mentioned imply.
    fn prepare(&self, condition: &Condition) -> Condition {
        let condition = condition.simplify(&|setting| self.decided(setting));
        let feature = |name| Condition::Set(Setting::new("feature", Some(name)));
        let implications = condition.wanted("feature").into_iter().map(|name| {
            let implied = enabled_by(self.options, [name]).into_iter().map(feature);
            Condition::any([feature(name).not(), Condition::all(implied)])
        });
        condition.and(&Condition::all(implications))
    }

    fn decided(&self, setting: &Setting) -> Option<bool> {
        let are_fixed = self.options.enabled_features.is_some();
        match setting.value_of("feature").filter(|_| are_fixed) {
            Some(name) => Some(self.default_features.contains(name)),
            None => self.fixed.get(setting).copied(),
        }
    }

    fn is_usually_on(&self, setting: &Setting, platform: &Platform) -> bool {
        match setting.value_of("feature") {
            Some(name) => self.default_features.contains(name),
            None => platform.is_usually_on(setting),
        }
    }

    fn solve_for_cpu(&self, condition: &Condition, usual: &[Platform]) -> Option<Configuration> {
        let first = usual.first().filter(|_| !condition.is_too_long())?;
        let condition = condition.simplify(&|setting| first.cpu_decides(setting));
        if condition == Condition::NEVER {
            return None;
        }
        let solve = |platform: &Platform| {
            let rest = condition.simplify(&|setting| platform.decides(setting));
            let choices = self.search(rest, platform, &mut { MAX_STEPS })?;
            Some(Configuration::new(platform, choices))
        };
        usual.iter().find_map(solve).or_else(|| {
            let (systems, libraries) =
                (condition.wanted("target_os"), condition.wanted("target_env"));
            let may_differ = self.options.target.is_none() && systems.len() + libraries.len() > 0;
            let named =
                may_differ.then(|| Platform::with_cpu(first.cpu(), &systems, &libraries))?;
            named.iter().skip(usual.len()).find_map(solve)
        })
    }

    /// Chooses the free settings by backtracking, each as it usually is where possible.
    fn search(
        &self,
        condition: Condition,
        platform: &Platform,
        steps: &mut u32,
    ) -> Option<Choices> {
        // The shortest requirement leaves the least choice, so a conflict shows soonest there.
        let tightest = match &condition {
            Condition::Constant(holds) => return holds.then(Choices::new),
            Condition::All(parts) => parts.iter().min_by_key(|part| part.length())?,
            other => other,
        };
        *steps = steps.checked_sub(1)?;
        let setting = tightest.settings().last()?.0.clone();
        let usual = self.is_usually_on(&setting, platform);
        [usual, !usual].into_iter().find_map(|on| {
            let rest = condition.simplify(&|other| (*other == setting).then_some(on));
            let mut choices = self.search(rest, platform, steps)?;
            if on != usual {
                choices.insert(setting.clone(), on);
            }
            Some(choices)
        })
    }
}

/// These features, and all that they turn on.
fn enabled_by<'a>(
    options: &'a Options<'_>,
    features: impl IntoIterator<Item = &'a str>,
) -> BTreeSet<&'a str> {
    let mut enabled = BTreeSet::new();
    let mut pending: Vec<_> = features.into_iter().collect();
    while let Some(name) = pending.pop() {
        if enabled.insert(name) {
            pending.extend(options.features.get(name).into_iter().flatten().map(String::as_str));
        }
    }
    enabled
}
