//! Checking Rust crates.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_inline::block::{Block, Location, Place, Unit};
use asmlens_inline::rust::{self, Crate};
use asmlens_lint::{Report, Rule};
use asmlens_targets::mc::has_only_carriage_returns;
use asmlens_targets::{Arch, Triple};

use crate::confirm::Emitted;
use crate::discovery::{Crates, Task};
use crate::problem::SourceRange;
use crate::results::Results;
use crate::sources::{FileId, Source};
use crate::{Failure, Session};

/// How many blocks of a large unit one thread takes at a time.
const SHARE: usize = 256;

pub(crate) fn check(session: &Session<'_>, task: &Task, crates: &Crates, results: &mut Results) {
    let read = |path: &Path| match session.sources.read(path)? {
        _ if session.options.is_cancelled() => Err(io::Error::other(Failure::cancelled())),
        // For rustc, a comment then runs to the end of the file.
        text if path.extension() == Some("rs".as_ref()) && has_only_carriage_returns(&text) => {
            Err(io::Error::other("its lines end in CR alone; save it with LF or CRLF line ends"))
        }
        text if path.extension() != Some("rs".as_ref()) => {
            session.coverage.mark_read(&session.sources.get(path));
            Ok(text)
        }
        text => Ok(text),
    };
    let assembles = |block: &Block| {
        let report = session.linter.check(&Unit::new(vec![block.clone()]));
        report.skipped.is_empty() && report.findings.iter().all(|it| it.rule != Rule::InvalidAsm)
    };
    let target = task.target.as_ref().map(|target| target.parse::<Triple>()).transpose();
    let package = &crates.package;
    let mut options = rust::Options::new(&read);
    options.target = target.clone().ok().flatten();
    options.likely_target = package.likely_target.clone();
    options.assembles = Some(&assembles);
    options.cfg = session.options.cargo.settings();
    options.features = package.features.clone();
    options.enabled_features = package.enabled_features.clone();
    options.environment = package.environment.clone();
    options.folder = package.build_folder.clone();
    if session.declarations.are_wanted() {
        let ports = Arch::ALL.iter().filter_map(|it| it.cpu().names.linux_triple.parse().ok());
        let usual = package.likely_target.clone().into_iter().chain(Triple::host()).chain(ports);
        options.signatures_for =
            options.target.clone().map_or_else(|| usual.collect(), |it| vec![it]);
    }

    let identify = |path: &PathBuf| session.sources.get(path).id;
    let scope = Scope {
        session,
        task,
        usual_target: match &task.target {
            Some(_) => None,
            None => package.likely_target.clone().or_else(|| Triple::host().ok()),
        },
        only: crates.only.as_ref().map(|files| files.iter().map(identify).collect()),
    };
    let maker = session.options.confirm.then(|| session.cargo_builds.get(session, task, package));
    results.maker.clone_from(&maker);
    let mut emitted = maker.as_deref().map(Emitted::of_cargo);
    let mut found: Vec<(_, Crate)> = Vec::new();
    // For each file, the last crate that has it.
    let mut holders = HashMap::new();
    let mut wanted = scope.only.clone();
    for (index, root) in package.roots.iter().chain(&crates.strays).enumerate() {
        let stray = (index >= package.roots.len()).then(|| identify(root));
        if wanted.as_ref().is_some_and(HashSet::is_empty) {
            break;
        }
        if stray.is_some_and(|it| holders.contains_key(&it)) {
            continue;
        }
        let new = rust::read(root, &options);
        for file in new.files.iter().map(identify) {
            holders.insert(file, found.len());
            wanted.iter_mut().for_each(|wanted| _ = wanted.remove(&file));
        }
        found.push((stray, new));
    }

    let mut units = Vec::new();
    for (index, (stray, found)) in found.into_iter().enumerate() {
        // A stray file may turn out to be a module of a later one.
        if stray.and_then(|it| holders.get(&it)).is_some_and(|&holder| holder != index) {
            continue;
        }
        for (target, signatures) in options.signatures_for.iter().zip(found.signatures) {
            session.declarations.add(target, &[], signatures);
        }
        let files = found.files.iter().map(|path| session.sources.get(path));
        let broken: HashSet<_> =
            found.errors.iter().map(|it| session.sources.get(&it.location.path).id).collect();
        files
            .clone()
            .filter(|file| !broken.contains(&file.id))
            .for_each(|file| session.coverage.mark_read(&file));
        results.files.extend(files.filter(|file| scope.has_file(file)));
        for error in found.errors.iter().filter(|error| scope.has(&error.location)) {
            let site = SourceRange::new(&session.sources, &error.location);
            session.fail(task, &site.file, Failure::at(site.to_string(), &error.message), results);
        }
        for mut unit in found.units {
            if let Err(unknown) = &target {
                unit.skip_all(&unknown.to_string());
            }
            emitted.iter_mut().for_each(|it| it.settle_types(&mut unit));
            units.push(unit);
        }
    }
    let is_held = |path: &Path| holders.contains_key(&session.sources.get(path).id);
    units.extend(emitted.map(|it| it.unclaimed(is_held)));
    units.iter_mut().for_each(|unit| session.config.state_conventions_in(&mut unit.blocks));
    let large = units.iter().filter(|unit| unit.blocks.len() > SHARE);
    let shares: Vec<_> = large.flat_map(|unit| unit.blocks.chunks(SHARE)).collect();
    if !shares.is_empty() && session.workers.has_room() {
        session.workers.map(&shares, |blocks| session.linter.prepare(blocks));
    }
    let reports = session.workers.map(&units, |unit| session.linter.check(unit));
    units.iter().zip(reports).for_each(|(unit, report)| scope.take(unit, report, results));
}

/// The files to report on. The rest of a crate is read only for what they take from it.
struct Scope<'a> {
    session: &'a Session<'a>,
    task: &'a Task,
    /// If every port is checked, the one that counts as the build that was asked for.
    usual_target: Option<Triple>,
    only: Option<HashSet<FileId>>,
}

impl Scope<'_> {
    fn has_file(&self, file: &Arc<Source>) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&file.id))
            && !self.session.config.excludes(&file.path)
    }

    /// Whether `location` is in one of the files, or in a macro that one of them calls.
    fn has(&self, location: &Location) -> bool {
        let mut outwards = std::iter::successors(Some(location), |at| at.expanded_at.as_deref());
        outwards.any(|at| self.has_file(&self.session.sources.get(&at.path)))
    }

    fn take(&self, unit: &Unit, mut report: Report, results: &mut Results) {
        let has_block = |block: &Block| self.has(&block.origin.locate(&Place::Statement));
        let is_wanted: Vec<_> = unit.blocks.iter().map(has_block).collect();
        report.findings.retain(|finding| finding.block.is_none_or(|index| is_wanted[index]));
        report.skipped.retain(|skipped| self.has(&skipped.location));
        let found = is_wanted.iter().filter(|&&is_wanted| is_wanted).count()
            + unit.skipped.iter().filter(|skipped| self.has(&skipped.location)).count();
        report.analysed = found.saturating_sub(report.skipped.len());
        for skipped in &mut report.skipped {
            let target = skipped.block.map(|index| &unit.blocks[index].asm.settings.target);
            let both = target.zip(self.usual_target.as_ref());
            skipped.is_for_other_port |=
                both.is_some_and(|(it, usual)| rust::is_other_port(it, usual));
        }
        self.session.coverage.reach_blocks(&self.session.sources, &unit.blocks);
        self.session.take(self.task, report, &unit.blocks, results);
    }
}
