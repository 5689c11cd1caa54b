//! Who uses a function, and whether the optimiser may copy it into its callers.

use asmlens_bitcode::{self as ir, AttributeKind, CallPlace, GlobalId, GlobalSummary, Linkage};
use rustc_hash::FxHashMap;

use super::Unit;
use crate::gcc::{Body, Usage};
use crate::{Definition, Name};

/// No optimiser copies a function of more instructions than this, unless it is told to.
const MAX_COPIED_INSTRUCTIONS: usize = 400;

/// About how many bytes of GCC's intermediate code make an instruction, at most and at least.
const GCC_BYTES_PER_INSTRUCTION: (usize, usize) = (40, 12);

/// ThinLTO's default for `-import-instr-limit`, and the factor for calls that a profile finds hot.
const IMPORT_LIMIT: u64 = 100;
const HOT_IMPORT_FACTOR: u64 = 10;

/// For each global of a bitcode module, who mentions it, and whether in a call.
pub(super) type Users = FxHashMap<GlobalId, Vec<(GlobalId, bool)>>;

impl Unit<'_> {
    /// Each use of `name` in this unit, with its user. `None` if that cannot be read.
    pub(in crate::link) fn uses_of(&self, name: &[u8]) -> Option<Vec<(Name, Usage)>> {
        let Some(module) = self.bitcode() else {
            let users = self.gcc_graph()?.get(name).into_iter().flat_map(|node| &node.users);
            return Some(users.map(|(user, usage)| (user[..].into(), *usage)).collect());
        };
        let id = self.global(name)?.id?;
        let users = self.users.get_or_init(|| self.or_warn(users(module))).as_ref()?;
        let describe = |&(user, is_call): &(GlobalId, bool)| {
            let usage = match is_call.then(|| module.call_place(user, id)).transpose().ok()? {
                None => Usage::Address,
                Some(CallPlace::Entry) => Usage::Call,
                Some(CallPlace::Branch) => Usage::ConditionalCall,
                Some(_) => Usage::CallInLoop,
            };
            Some(((*module.symbol_name(user).ok()?).into(), usage))
        };
        users.get(&id).into_iter().flatten().map(describe).collect()
    }

    /// Whether the function itself allows inlining.
    pub(in crate::link) fn may_inline(&self, function: &[u8]) -> bool {
        let Some(global) = self.global(function) else { return false };
        let Some((module, id)) = self.bitcode().zip(global.id) else {
            return global.definition.is_defined() && self.gcc_may_inline(function);
        };
        let Some(body) = module[id].function().filter(|it| it.has_body) else { return false };
        let Ok(attributes) = module.attributes(body.attributes) else { return true };
        let forbidding = [AttributeKind::NO_INLINE, AttributeKind::OPTIMIZE_NONE];
        !forbidding.into_iter().any(|kind| attributes.function().has(kind))
    }

    fn gcc_may_inline(&self, function: &[u8]) -> bool {
        let options = self.gcc_options();
        let level = options.iter().rfind(|option| option.starts_with("-O"));
        if level.is_none_or(|level| level == "-O0") || options.iter().any(|it| it == "-fno-inline")
        {
            return false;
        }
        let Some(dump) = self.gcc_body(function) else { return true };
        // Overloads share a source name, and then each of them must forbid it.
        let forbidding = dump.lines().filter(|line| line.starts_with("__attribute__(("));
        let forbidding = forbidding.filter(|line| line.contains("noinline")).count();
        forbidding == 0 || forbidding < dump.lines().filter(|line| *line == "{").count()
    }

    /// Whether the function is so large that it is inlined only if that leaves a single copy.
    pub(in crate::link) fn is_large(&self, function: &[u8]) -> bool {
        let instructions = match self.gcc() {
            Some(unit) => {
                let body = unit.bodies().iter().find(|body| body.name() == function);
                body.map_or(0, size) / GCC_BYTES_PER_INSTRUCTION.0
            }
            None => {
                self.summary(function).and_then(|it| it.instruction_count).unwrap_or(0) as usize
            }
        };
        instructions > MAX_COPIED_INSTRUCTIONS
    }

    /// Whether ThinLTO may copy the function into another unit.
    pub(in crate::link) fn may_import(&self, function: &[u8]) -> bool {
        let Some((module, global)) = self.bitcode().zip(self.global(function)) else {
            return false;
        };
        let is_equivalent =
            |id: GlobalId| matches!(module[id].linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr);
        let is_replaceable =
            global.definition == Definition::Weak && !global.id.is_some_and(is_equivalent);
        let limit = self.command.options.import_limit.unwrap_or(IMPORT_LIMIT);
        let fits = |count: u32| u64::from(count) <= limit.saturating_mul(HOT_IMPORT_FACTOR);
        let allowed = |summary: GlobalSummary| {
            !summary.not_eligible_to_import && summary.instruction_count.is_none_or(fits)
        };
        limit > 0 && !is_replaceable && self.summary(function).is_none_or(allowed)
    }

    fn summary(&self, function: &[u8]) -> Option<GlobalSummary> {
        let (module, id) = (self.bitcode()?, self.global(function)?.id?);
        let read = || module.summary().into_iter().flatten().map(|it| (it.global, it)).collect();
        self.summaries.get_or_init(read).get(&id).copied()
    }

    /// The most instructions that GCC may count for this unit, before inlining.
    pub(in crate::link) fn gcc_instructions(&self) -> usize {
        let bytes: usize = self.gcc().map_or(0, |unit| unit.bodies().iter().map(size).sum());
        bytes / GCC_BYTES_PER_INSTRUCTION.1
    }
}

fn size(body: &Body<'_>) -> usize {
    body.contents().map_or(0, |contents| contents.size)
}

fn users(module: &ir::Module<'_>) -> ir::Result<Users> {
    let mut users = Users::default();
    for (user, _) in module.iter_globals() {
        for reference in module.references(user)? {
            users.entry(reference.global).or_default().push((user, reference.is_call));
        }
    }
    Ok(users)
}
