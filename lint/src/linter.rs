//! Runs the rules over the blocks of a unit.

use std::cell::LazyCell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use asmlens_inline::block::{
    Asm, Block, Kind, Language, Place, Promise, Signature, SkipReason, Skipped, Unit,
};
use asmlens_targets::Triple;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::analysis::Declaration;
use crate::assemble::{Environment, Loader, Provider};
use crate::draft::{Anchor, Condition};
use crate::safety::Neighbours;
use crate::scope::{Needs, Scope};
use crate::verdict::Verdict;
use crate::{Doubt, Finding, Label, Report};

/// The most verdicts that are remembered: several kernels' worth.
const MAX_REMEMBERED: usize = 50_000;

/// A block, and those that are assembled ahead of it.
#[derive(PartialEq, Eq)]
struct Key {
    /// Of the rest, which is too long to hash again whenever the table grows.
    hash: u64,
    asm: Arc<Asm>,
    providers: Vec<Arc<Asm>>,
}

impl Key {
    fn new(asm: &Arc<Asm>, providers: &[Arc<Provider>]) -> Self {
        let providers: Vec<_> = providers.iter().map(|it| it.asm.clone()).collect();
        Self { hash: FxBuildHasher.hash_one((asm, &providers)), asm: asm.clone(), providers }
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

type Signatures = dyn Fn(&Triple, &str) -> Option<Signature> + Send + Sync;

/// Checks units. Share one between threads: it analyses equal blocks once.
#[derive(Default)]
pub struct Linter {
    loader: Option<Arc<Loader>>,
    signatures: Option<Box<Signatures>>,
    verdicts: Mutex<FxHashMap<Key, Arc<Verdict>>>,
}

/// The verdicts on a unit's blocks, in its order.
pub(crate) struct Judged {
    pub scope: Scope,
    pub verdicts: Vec<(Arc<Verdict>, Needs)>,
}

impl Linter {
    /// A linter that can read no file, and so skips a block that has an `.include`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets `.include` read files through `loader`.
    #[must_use]
    pub fn with_loader(
        mut self,
        loader: impl Fn(&Path) -> io::Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        self.loader = Some(Arc::new(loader));
        self
    }

    /// Says how the program's other files declare a function that file-scope asm defines.
    #[must_use]
    pub fn with_signatures(
        mut self,
        signatures: impl Fn(&Triple, &str) -> Option<Signature> + Send + Sync + 'static,
    ) -> Self {
        self.signatures = Some(Box::new(signatures));
        self
    }

    /// Runs every rule over every block of `unit`.
    pub fn check(&self, unit: &Unit) -> Report {
        let Judged { scope, verdicts } = self.judge_all(&unit.blocks);
        let symbols = verdicts.iter().flat_map(|(verdict, _)| &verdict.symbols);
        let defined: FxHashSet<&str> = symbols.map(String::as_str).collect();
        let mut report = Report { skipped: unit.skipped.clone(), ..Report::default() };
        let last_to_restore = verdicts.iter().rposition(|(verdict, _)| verdict.restores_state);
        let mut is_state_foreign = false;
        let has_unseen_macros = LazyCell::new(|| {
            let mut blocks = unit.blocks.iter().zip(&verdicts);
            unit.skipped.iter().any(|it| matches!(it.cause, SkipReason::Unexpandable(_)))
                || blocks.any(|(block, (verdict, _))| {
                    verdict.skipped.is_some() && block.asm.template.text.contains(".include")
                })
        });
        let neighbours = LazyCell::new(|| {
            Neighbours::new(unit.blocks.iter().zip(verdicts.iter().map(|(verdict, _)| &**verdict)))
        });
        for (index, (block, (verdict, needs))) in unit.blocks.iter().zip(&verdicts).enumerate() {
            report.seeks_files |= verdict.seeks_files;
            report.seeks_signatures |= !verdict.signatures.is_empty();
            let inherits_state = is_state_foreign;
            is_state_foreign = (is_state_foreign || verdict.leaks_state)
                && !(inherits_state && verdict.restores_state);
            let reason = match inherits_state && verdict.is_refused {
                true => {
                    let reason = "it needs the section or syntax that an earlier statement leaves";
                    Some(SkipReason::Unanalysable(reason.into()))
                }
                false if verdict.has_unknown_name && *has_unseen_macros => {
                    let reason = "it may call a macro from asm that could not be read";
                    Some(SkipReason::Unexpandable(reason.into()))
                }
                false => verdict.skipped.clone(),
            };
            if let Some(reason) = reason {
                let mut skipped = Skipped::because(block.origin.locate(&Place::Statement), reason);
                skipped.block = Some(index);
                report.skipped.push(skipped);
                continue;
            }
            report.analysed += 1;
            let locate = |(anchor, message): (Anchor, String)| {
                let location = match anchor {
                    Anchor::Own(place) => block.origin.locate(&place),
                    Anchor::Provider(provider, place) => {
                        unit.blocks[scope.block(needs, provider)?].origin.locate(&place)
                    }
                    Anchor::Item(name) => block.origin.item(&name)?.location,
                    Anchor::Elsewhere(location) => location,
                    Anchor::Span(_) => return None,
                };
                Some(Label { location, message })
            };
            for (rule, draft) in &verdict.drafts {
                let doubt = match &draft.condition {
                    Condition::Defined(name) if !defined.contains(name.as_str()) => continue,
                    Condition::Undefined(name) if defined.contains(name.as_str()) => continue,
                    Condition::NotRestoredLater if inherits_state && verdict.restores_state => {
                        continue;
                    }
                    Condition::NotRestoredLater => {
                        Doubt::RestoredLater.when(last_to_restore > Some(index))
                    }
                    Condition::NoBarrierBeside if has_barrier_beside(&unit.blocks, index) => {
                        continue;
                    }
                    Condition::Emitted => {
                        Doubt::UnusedFunction.when(block.origin.is_in_unused_function())
                    }
                    _ => None,
                };
                let mut draft = draft.clone();
                if !draft.doubt(doubt).safe_edits().is_empty() {
                    draft.relies_on(neighbours.reliance(index, *rule, &draft, inherits_state));
                }
                let labels = std::mem::take(&mut draft.labels).into_iter().filter_map(locate);
                report.findings.extend(Finding::new(*rule, draft, Some(index), labels));
            }
        }
        report
    }

    /// Analyses `blocks` ahead of the [`check`](Self::check) of their unit, which then finds that
    /// work done. Threads can share a large unit this way. No report depends on it.
    #[doc(hidden)]
    pub fn prepare(&self, blocks: &[Block]) {
        let remembered = self.verdicts.lock().unwrap_or_else(PoisonError::into_inner).len();
        if remembered + blocks.len() < MAX_REMEMBERED {
            self.judge_all(blocks);
        }
    }

    pub(crate) fn environment<'a>(&'a self, providers: &'a [Arc<Provider>]) -> Environment<'a> {
        Environment { providers, loader: self.loader.as_ref() }
    }

    pub(crate) fn judge_all(&self, blocks: &[Block]) -> Judged {
        // Compilers print file-scope asm first.
        let mut order: Vec<usize> = (0..blocks.len()).collect();
        order.sort_by_key(|&index| blocks[index].asm.kind != Kind::FileScope);
        let mut scope = Scope::default();
        let mut verdicts = vec![Default::default(); order.len()];
        for index in order {
            let block = &blocks[index];
            let mut needs = scope.named_by(&block.asm);
            let mut verdict = self.judge(block, &scope.providers(&needs));
            if verdict.is_refused {
                let wider = scope.widened(&needs);
                let again = self.judge(block, &scope.providers(&wider));
                if !again.is_refused {
                    (verdict, needs) = (again, wider);
                }
            }
            if let Some((names, provider)) = &verdict.provides {
                scope.add(index, names, provider.clone(), needs.clone());
            }
            verdicts[index] = (verdict, needs);
        }
        Judged { scope, verdicts }
    }

    fn judge(&self, block: &Block, providers: &[Arc<Provider>]) -> Arc<Verdict> {
        let remembered = || self.verdicts.lock().unwrap_or_else(PoisonError::into_inner);
        let key = Key::new(&block.asm, providers);
        let known = remembered().get(&key).cloned();
        let answer = |name| Declaration::find(&*block.origin, name);
        let signature_of = |name: &str| {
            let elsewhere = || self.signatures.as_ref()?(&block.asm.settings.target, name);
            block.origin.signature(name).or_else(elsewhere)
        };
        if let Some(known) = &known
            && known.answers.iter().all(|(name, given)| answer(name) == *given)
            && known.signatures.iter().all(|(name, given)| signature_of(name) == *given)
        {
            return known.clone();
        }
        let seeks_files = Arc::new(AtomicBool::new(false));
        let watched = self.loader.clone().map(|loader| {
            let seeks_files = seeks_files.clone();
            Arc::new(move |path: &Path| {
                seeks_files.store(true, Ordering::Relaxed);
                loader(path)
            }) as Arc<Loader>
        });
        let environment = Environment { providers, loader: watched.as_ref() };
        let verdict = Verdict::new(&block.asm, &*block.origin, &signature_of, environment);
        let verdict =
            Arc::new(Verdict { seeks_files: seeks_files.load(Ordering::Relaxed), ..verdict });
        let mut remembered = remembered();
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(key, verdict.clone());
        verdict
    }
}

/// Whether the statement before or after block `index`, in its function, is a compiler barrier.
fn has_barrier_beside(blocks: &[Block], index: usize) -> bool {
    let beside = [index.wrapping_sub(1), index + 1].into_iter().filter_map(|it| blocks.get(it));
    beside.filter(|it| it.origin.function() == blocks[index].origin.function()).any(|block| {
        let asm = &block.asm;
        let may_use_memory = match asm.language {
            Language::Rust => !asm.promises(Promise::NoMem),
            _ => asm.clobbers.iter().any(|clobber| clobber == "memory"),
        };
        may_use_memory && asm.template.text.trim().is_empty()
    })
}
