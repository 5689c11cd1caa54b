//! The targets and macros that may make `#if` conditions hold.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use asmlens_driver::flags;
use asmlens_targets::{Arch, Triple};

use super::Unit;
use super::solver::{self, Conditions, Macro};
use crate::Session;
use crate::config::is_unsupported_cpu;
use crate::discovery::{Standing, Task, cpus_in_name};
use crate::input::Input;
use crate::preprocess::Job;

/// Macros that only the choice of a compiler, a language or a data model can define.
const NOT_OPTIONAL: &str = "_MSC_VER _MSC_FULL_VER __CC_ARM __ARMCC_VERSION __ICCARM__ __KEIL__ \
    __IAR_SYSTEMS_ICC__ __WATCOMC__ __BORLANDC__ __SUNPRO_C __SUNPRO_CC __TI_COMPILER_VERSION__ \
    __INTEL_COMPILER __TINYC__ __MWERKS__ __ghs__ __CUDA_ARCH__ __CUDACC__ __cplusplus \
    __ASSEMBLER__ __ELF__ __LP64__ _LP64 __ILP32__ __linux__";

/// Predefined macros that an option takes away.
const REMOVABLE: &str = "__PIC__ __pic__ __PIE__ __pie__ __OPTIMIZE__ __NO_INLINE__ __CET__";

/// The systems whose conventions differ from Linux's: the rest of a triple, and the macros.
const SYSTEMS: [(&str, &str); 2] = [
    ("w64-mingw32", "_WIN32 _WIN64 __MINGW32__ __MINGW64__ __CYGWIN__"),
    ("apple-darwin", "__APPLE__ __MACH__"),
];

/// The macros that compilers predefine, by everything that decides them.
#[derive(Default)]
pub(crate) struct PredefinedMacros(Mutex<HashMap<Vec<String>, Option<Arc<Macros>>>>);

pub(super) type Macros = HashMap<String, Macro>;

/// A target for which some conditions may hold.
pub(super) struct Candidate {
    pub(super) arch: Arch,
    /// `None` for the unit's own.
    target: Option<String>,
}

/// The targets for which `conditions` may hold, the likeliest first. No compiler is run for this.
pub(super) fn for_conditions(
    session: &Session<'_>,
    unit: &Unit,
    conditions: &Conditions<'_>,
) -> Vec<Candidate> {
    let mut targets = Vec::from_iter(unit.target.clone().map(|own| (own, true)));
    if session.config.targets(&unit.files[0].path).is_empty() {
        let is_tested = |macros| conditions.names().any(|name| flags::listed(macros, name));
        let systems: Vec<_> = SYSTEMS.iter().filter(|(_, macros)| is_tested(macros)).collect();
        let others = Arch::ALL.iter().flat_map(|&arch| triples_of(arch, &systems));
        let is_new = |other: &Triple| {
            let traits = |it: &Triple| (it.arch(), it.os(), it.is_thumb());
            unit.target.as_ref().is_none_or(|own| traits(own) != traits(other))
        };
        targets.extend(others.filter(is_new).map(|other| (other, false)));
    }
    let stem = unit.task.path.file_stem().unwrap_or_default().to_string_lossy();
    let rank = |(triple, is_own): (Triple, bool)| {
        let fixed = |name: &str| is_ruled_out(name, &triple).then_some(Macro::Undefined);
        let assignment = conditions.solve(&fixed, &|_| Macro::Undefined)?;
        // A project's own macros, such as `USE_ARM64_ASM`, often name the CPU. So do its files.
        let defined = assignment.iter().filter(|(_, state)| **state != Macro::Undefined);
        let hints = defined.map(|(name, _)| *name).chain([&*stem]).flat_map(cpus_in_name);
        let hint = hints.filter_map(|cpus| cpus.iter().position(|&it| it == triple.arch())).min();
        let target = (!is_own).then(|| triple.as_str().to_owned());
        let order = (hint.unwrap_or(usize::MAX), !is_own, Reverse(triple.pointer_size()));
        Some((order, Candidate { arch: triple.arch(), target }))
    };
    let mut ranked: Vec<_> = targets.into_iter().filter_map(rank).collect();
    ranked.sort_by_key(|(order, _)| *order);
    ranked.into_iter().map(|(_, candidate)| candidate).collect()
}

/// The CPU on Linux, as a microcontroller if it is one too, and on each of `systems`.
fn triples_of(arch: Arch, systems: &[&(&str, &str)]) -> Vec<Triple> {
    let linux = arch.cpu().names.linux_triple;
    let cpu = linux.split('-').next().unwrap_or(linux);
    let variants = arch.cpu().rust.variants.iter().map(|it| format!("{it}-none-eabihf"));
    let thumb = variants.filter(|it| it.parse().is_ok_and(|it: Triple| it.is_thumb()));
    let others = systems.iter().map(|(system, _)| format!("{cpu}-{system}"));
    [linux.into()].into_iter().chain(thumb).chain(others).flat_map(|it| it.parse()).collect()
}

/// Whether the macro stands for another CPU than that of `triple`, or for another system.
fn is_ruled_out(name: &str, triple: &Triple) -> bool {
    let is_own = triple.cpu().c.identifying_macros.contains(&name)
        || (triple.cpu().c.macros)(triple).split([' ', '=']).any(|it| it == name);
    let is_of_system = |(system, macros): &(&str, &str)| {
        let other = format!("{}-{system}", triple.as_str().split('-').next().unwrap_or_default());
        flags::listed(macros, name) && other.parse().is_ok_and(|it: Triple| it.os() != triple.os())
    };
    match identifies_cpu(name) {
        true => !is_own,
        false => names_unsupported_cpu(name) || SYSTEMS.iter().any(is_of_system),
    }
}

fn names_unsupported_cpu(name: &str) -> bool {
    cpus_in_name(name).is_some_and(|cpus| cpus.is_empty())
        || name.starts_with('_') && is_unsupported_cpu(&name.trim_matches('_').to_lowercase())
}

fn identifies_cpu(name: &str) -> bool {
    Arch::ALL.iter().any(|arch| arch.cpu().c.identifying_macros.contains(&name))
}

impl Candidate {
    /// The unit's task for this target, with the macros that make `conditions` hold there. `None` if none
    /// do, or if nothing would change.
    pub(super) fn task(
        &self,
        session: &Session<'_>,
        unit: &Unit,
        conditions: &Conditions<'_>,
    ) -> Option<Task> {
        let usual = &unit.task;
        let mut task = Task { standing: Standing::Outside, may_not_fit: false, ..usual.clone() };
        if self.target.is_some() {
            let portable = flags::portable(&usual.flags);
            let neutral = flags::options(&portable).filter(|option| !option[0].starts_with("-m"));
            (task.target, task.flags) = (self.target.clone(), neutral.flatten().cloned().collect());
        }
        let (predefined, given) = (session.predefined.of(session, &task)?, given_macros(&task));
        let own = unit.macros.get_or_init(|| own_macros(session, usual).unwrap_or_default());
        let usual = |name: &str| {
            given
                .get(name)
                .or(predefined.get(name))
                .or(own.get(name))
                .map_or(Macro::Undefined, |it| *it)
        };
        let is_fixed = |name: &str| match predefined.contains_key(name) {
            _ if given.contains_key(name) => !session.options.all_configurations,
            true => !flags::listed(REMOVABLE, name),
            false => {
                let mut lists = SYSTEMS.iter().map(|it| it.1).chain([NOT_OPTIONAL]);
                lists.any(|list| flags::listed(list, name))
                    || identifies_cpu(name)
                    || names_unsupported_cpu(name)
            }
        };
        let assignment = conditions.solve(&|name| is_fixed(name).then(|| usual(name)), &usual)?;

        let mut options = Vec::from_iter(self.target.iter().map(|it| format!("--target {it}")));
        for (name, state) in assignment.into_iter().filter(|(name, it)| *it != usual(name)) {
            let flag = match state {
                Macro::Undefined => format!("-U{name}"),
                Macro::Defined(Some(value)) if value != 1 => format!("-D{name}={value}"),
                _ => feature_option(session, &task, name).unwrap_or_else(|| format!("-D{name}")),
            };
            task.flags.push(flag.clone());
            options.push(flag);
        }
        task.configuration = Some(options.join(" "));
        (!options.is_empty()).then_some(task)
    }
}

/// The macros that the file's text and its headers define, apart from the reserved names.
fn own_macros(session: &Session<'_>, task: &Task) -> Option<Macros> {
    let input = Input::read(&task.path).ok()?;
    let job = Job { keep_definitions: true, ..task.preprocessing(session, &input) };
    let mut macros = definitions(&job.run(session.preprocessor).ok()?.text);
    macros.retain(|name, _| !name.starts_with('_'));
    Some(macros)
}

/// The macros of the task's `-D` and `-U` options.
fn given_macros(task: &Task) -> Macros {
    let parse = |option: &[String]| {
        let option = option.concat();
        let undefined = option.strip_prefix("-U").map(|name| (name.into(), Macro::Undefined));
        undefined.or_else(|| {
            let definition = option.strip_prefix("-D")?;
            let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
            Some((name.into(), Macro::Defined(solver::integer(value))))
        })
    };
    flags::options(&task.flags).filter_map(parse).collect()
}

/// The option that has the compiler define a macro such as `__AVX2__`, and so use the feature.
fn feature_option(session: &Session<'_>, task: &Task, name: &str) -> Option<String> {
    let feature = name.strip_prefix("__")?.strip_suffix("__")?.to_lowercase().replace('_', ".");
    let mut task = task.clone();
    task.flags.push(format!("-m{feature}"));
    session.predefined.of(session, &task)?.get(name).and(task.flags.pop())
}

impl PredefinedMacros {
    /// `None` if no compiler takes the task's target and options.
    fn of(&self, session: &Session<'_>, task: &Task) -> Option<Arc<Macros>> {
        let decides = |it: &&[String]| flags::has_prefix("-m -f -O -std= --target -target", &it[0]);
        let flags: Vec<_> =
            flags::options(&task.flags).filter(decides).flatten().cloned().collect();
        let empty = Input { path: "-".into(), name: String::new(), bytes: Vec::new().into() };
        let named =
            Input { path: task.path.clone(), name: String::new(), bytes: Vec::new().into() };
        let job = task.preprocessing(session, &named);
        let job = Job { input: &empty, flags: &flags, keep_definitions: true, ..job };
        let mut key = [job.compiler, &flags].concat();
        key.push(format!("{:?}", (job.target, job.language)));
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(macros) = known().get(&key) {
            return macros.clone();
        }
        let macros = job.run(session.preprocessor).ok().map(|it| Arc::new(definitions(&it.text)));
        // They outlive this run, and a cancelled compiler says nothing about the target.
        if session.options.is_cancelled() {
            return None;
        }
        known().entry(key).or_insert(macros).clone()
    }
}

/// The macros that the output of `-dD` leaves defined.
fn definitions(text: &[u8]) -> Macros {
    let mut macros = Macros::new();
    for line in String::from_utf8_lossy(text).lines() {
        match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["#define", name, value] => {
                let state = macros.get(value).copied();
                macros.insert(name.into(), state.unwrap_or(Macro::Defined(solver::integer(value))));
            }
            ["#undef", name] => drop(macros.remove(name)),
            _ => {}
        }
    }
    macros
}
