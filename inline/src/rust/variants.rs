//! Chooses the targets and configurations in which each site is checked.
//!
//! Code under a `cfg` that names CPUs is checked for each of them. Code that names none is meant
//! for some CPU all the same: it is checked for the one that most such code in the crate assembles
//! for. Where a `cfg` changes the block itself, each side of it is checked.

use std::collections::VecDeque;
use std::sync::Arc;

use asmlens_targets::{Os, Triple};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Options;
use super::builder::Builder;
use super::cfg::{Condition, Configuration, Ports, Solver};
use super::limits::{MAX_SETTINGS, MAX_VARIANTS};
use super::origin::{RustOrigin, SharedParts};
use super::source::Expansion;
use super::walk::AsmCall;
use crate::block::{Asm, Block, OperandKind, RegisterSpec, SkipReason, Skipped, Unit};

/// What one site gives.
#[derive(Default)]
struct Variants {
    blocks: Vec<Arc<RustOrigin>>,
    gaps: Vec<Unbuilt>,
}

/// A configuration in which a site is compiled, and gives no block.
struct Unbuilt {
    reason: SkipReason,
    is_for_other_port: bool,
}

impl Variants {
    fn none(reason: SkipReason, is_for_other_port: bool) -> Self {
        Self { blocks: Vec::new(), gaps: vec![Unbuilt { reason, is_for_other_port }] }
    }
}

pub(super) struct VariantSelector<'p, 'a> {
    pub(super) builder: Builder<'a, 'p>,
    pub(super) solver: &'p Solver<'a>,
    pub(super) options: &'a Options<'a>,
}

impl VariantSelector<'_, '_> {
    /// One unit for each CPU, since blocks for different ones share no macros or labels.
    pub(super) fn units(&mut self, sites: &[AsmCall]) -> Vec<Unit> {
        let ports: Vec<_> =
            sites.iter().map(|site| self.solver.ports(&site.context.condition)).collect();
        let all = || sites.iter().zip(ports.iter().map(|ports| &**ports));
        let unstated: Vec<_> =
            all().filter(|(_, ports)| !ports.are_stated && !ports.by_arch.is_empty()).collect();
        let ranking = self.rank_cpus(&unstated);
        let mut origins = Vec::new();
        let mut skipped = Vec::new();
        let mut reported = FxHashSet::default();
        for (site, ports) in all() {
            let Variants { blocks, gaps } = self.port(site, ports, &ranking);
            origins.extend(blocks);
            if let Some(gap) = gaps.into_iter().min_by_key(|gap| gap.is_for_other_port) {
                let is_for_other_port = gap.is_for_other_port;
                if reported.insert((site.name.key(), is_for_other_port)) {
                    let location = Expansion::locate(site.context.call.as_deref(), &site.name);
                    skipped.push(Skipped {
                        is_for_other_port,
                        ..Skipped::because(location, gap.reason)
                    });
                }
            }
        }
        note_shared_parts(&origins);
        let mut units = vec![Unit { blocks: Vec::new(), skipped }];
        for origin in origins {
            let arch = |asm: &Asm| asm.settings.target.arch();
            let is_its_unit = |unit: &&mut Unit| {
                unit.blocks.first().is_none_or(|first| arch(&first.asm) == arch(&origin.asm))
            };
            match units.iter_mut().find(is_its_unit) {
                Some(unit) => unit.blocks.push(block(&origin)),
                None => units.push(Unit { blocks: vec![block(&origin)], skipped: Vec::new() }),
            }
        }
        units
    }

    fn likely_target(&self) -> Option<Triple> {
        let Options { target, likely_target, .. } = self.options;
        target.clone().or(likely_target.clone()).or_else(|| Triple::host().ok())
    }

    fn is_other_port(&self, build: &Configuration) -> bool {
        self.likely_target().is_none_or(|likely| is_other_port(&build.platform.triple, &likely))
    }

    /// The CPUs that these sites allow, the one that most of them assemble for first.
    fn rank_cpus(&mut self, sites: &[(&AsmCall, &Ports)]) -> Vec<String> {
        let mut cpus: Vec<&Configuration> = Vec::new();
        for build in sites.iter().flat_map(|(_, ports)| ports.by_arch.iter().flatten()) {
            if !cpus.iter().any(|known| known.platform.cpu() == build.platform.cpu()) {
                cpus.push(build);
            }
        }
        let likely = self.likely_target();
        let family = |triple: &Triple| (triple.arch(), triple.is_thumb());
        cpus.sort_by_key(|build| {
            likely.as_ref().map(family) != Some(family(&build.platform.triple))
        });
        let mut votes = vec![0; cpus.len()];
        for (cpu, votes) in cpus.iter().zip(&mut votes) {
            for (site, ports) in sites {
                let mut builds = ports.by_arch.iter().flatten();
                let build = builds.find(|build| build.platform.cpu() == cpu.platform.cpu());
                *votes +=
                    usize::from(build.is_some_and(|build| self.fitting(site, build).is_some()));
            }
            if *votes == sites.len() {
                break;
            }
        }
        let mut ranked: Vec<_> = cpus.into_iter().zip(votes).collect();
        ranked.sort_by_key(|&(_, votes)| std::cmp::Reverse(votes));
        ranked.into_iter().map(|(build, _)| build.platform.cpu().to_owned()).collect()
    }

    fn port(&mut self, site: &AsmCall, ports: &Ports, ranking: &[String]) -> Variants {
        if ports.is_given_up {
            let reason = format!("its `cfg`s name more settings than the limit of {MAX_SETTINGS}");
            return Variants::none(SkipReason::Limit(reason), false);
        }
        let foreign = || ports.foreign.clone().map(SkipReason::UnsupportedCpu);
        if ports.by_arch.is_empty() {
            return foreign().map(|reason| Variants::none(reason, true)).unwrap_or_default();
        }
        if !ports.are_stated {
            let mut builds: Vec<_> = ports.by_arch.iter().flatten().collect();
            builds.sort_by_key(|Configuration { platform, .. }| {
                (
                    platform.has_narrow_pointers(),
                    ranking.iter().position(|cpu| cpu == platform.cpu()),
                )
            });
            if let Some(variants) = builds.iter().find_map(|build| self.fitting(site, build)) {
                return variants;
            }
            let variants = self.variants(site, builds[0]);
            let is_guesswork = builds[0].has_custom_setting() || site.context.is_for_other_crates;
            return match foreign().or(is_guesswork.then_some(SkipReason::UnknownCpu)) {
                Some(reason) if !variants.blocks.is_empty() => Variants::none(reason, true),
                _ => variants,
            };
        }
        let mut outcomes = Vec::new();
        for builds in &ports.by_arch {
            // Arm code that does not say is for whichever instruction set takes it.
            let is_in_doubt =
                builds.len() > 1 || (ports.by_arch.len() > 1 && builds[0].has_custom_setting());
            let fitting =
                builds.iter().filter(|_| is_in_doubt).find_map(|build| self.fitting(site, build));
            let is_misfit = is_in_doubt && fitting.is_none() && builds[0].has_custom_setting();
            outcomes.push((is_misfit, fitting.unwrap_or_else(|| self.variants(site, &builds[0]))));
        }
        // A build script's setting may rule out a CPU that the `cfg` seems to allow.
        if outcomes.iter().any(|(is_misfit, _)| !is_misfit) {
            outcomes.retain(|(is_misfit, _)| !is_misfit);
        }
        let mut all = Variants::default();
        for (_, Variants { blocks, gaps }) in outcomes {
            all.blocks.extend(blocks);
            all.gaps.extend(gaps);
        }
        all
    }

    /// The site's blocks, if its usual one assembles.
    fn fitting(&mut self, site: &AsmCall, build: &Configuration) -> Option<Variants> {
        let variants = self.variants(site, build);
        variants.blocks.first().is_some_and(|usual| self.fits(usual)).then_some(variants)
    }

    fn fits(&self, origin: &Arc<RustOrigin>) -> bool {
        let word = u64::from(origin.asm.settings.target.pointer_size());
        let is_too_wide = origin.asm.operands.iter().any(|operand| {
            matches!(&operand.kind, OperandKind::Register { register: RegisterSpec::Class(class), .. } if class == "reg")
                && operand.value.ty.size > Some(word)
        });
        !is_too_wide && self.options.assembles.is_none_or(|assembles| assembles(&block(origin)))
    }

    /// The distinct blocks that a site is for the CPU of `usual`, that of `usual` first.
    fn variants(&mut self, site: &AsmCall, usual: &Configuration) -> Variants {
        let mut blocks: Vec<Arc<RustOrigin>> = Vec::new();
        let mut gaps = Vec::new();
        let mut seen = FxHashSet::<Condition>::default();
        let mut untried = VecDeque::new();
        let mut next = Some(usual.clone());
        for round in 0.. {
            let Some(build) = next else { break };
            if round == MAX_VARIANTS {
                let reason = format!("its `cfg`s give more variants than the limit of {round}");
                gaps.push(Unbuilt { reason: SkipReason::Limit(reason), is_for_other_port: true });
                break;
            }
            let mut facts = Vec::new();
            match self.builder.build(site, &build, &mut facts).map(Arc::new) {
                Ok(origin) if blocks.iter().any(|known| known.asm == origin.asm) => {}
                Ok(origin)
                    if !blocks.is_empty() && build.has_custom_setting() && !self.fits(&origin) => {}
                Ok(origin) => blocks.push(origin),
                Err(reason) => {
                    let is_for_other_port = round > 0 || self.is_other_port(&build);
                    gaps.push(Unbuilt { reason, is_for_other_port });
                }
            }
            for fact in facts {
                untried.extend(seen.insert(fact.clone()).then(|| fact.not()));
            }
            next = std::iter::from_fn(|| untried.pop_front()).find_map(|wanted| {
                let condition =
                    seen.insert(wanted.clone()).then(|| site.context.condition.and(&wanted))?;
                self.solver.solve_like(&condition, &usual.platform)
            });
        }
        Variants { blocks, gaps }
    }
}

fn block(origin: &Arc<RustOrigin>) -> Block {
    Block { asm: origin.asm.clone(), origin: origin.clone() }
}

/// Tells each block what it has in common with the others that its source text makes.
fn note_shared_parts(origins: &[Arc<RustOrigin>]) {
    let mut by_source = FxHashMap::<_, (&Asm, SharedParts)>::default();
    for origin in origins {
        let asm = &*origin.asm;
        let whole = SharedParts { same_operands: true, same_template: true };
        let (first, shared) = by_source.entry(origin.written.key()).or_insert((asm, whole));
        shared.same_operands &= first.settings.target.arch() == asm.settings.target.arch()
            && first.clobber_abis == asm.clobber_abis
            && first
                .operands
                .iter()
                .map(|operand| &operand.kind)
                .eq(asm.operands.iter().map(|operand| &operand.kind));
        shared.same_template &= first.template == asm.template;
    }
    for origin in origins {
        origin.shared.get_or_init(|| by_source[&origin.written.key()].1);
    }
}

/// Whether code that was read for `target` is left out of a build for `usual`. Windows and Darwin
/// are chosen only where a `cfg` asks for them.
pub fn is_other_port(target: &Triple, usual: &Triple) -> bool {
    let is_asked_for = matches!(target.os(), Os::Windows | Os::Darwin);
    target.arch() != usual.arch() || is_asked_for && target.os() != usual.os()
}
