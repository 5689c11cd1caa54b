//! Cutting the references to the debug entries of variables and compile units that are gone.
//!
//! A function's entry needs no such care: only the function, and code inlined from it, refer to it.

use super::debug::remove_named;
use super::liveness;
use crate::codes::{block, metadata};
use crate::error::Result;
use crate::module::Module;
use crate::operands::Space;
use crate::tree::{Record, Tree};
use std::collections::{HashMap, HashSet};

const UNITS: &[u8] = b"llvm.dbg.cu";
/// In a compile unit's record: the tuple of its variables.
const UNIT_VARIABLES: usize = 12;
/// In a variable's entry: how to find its value.
const VARIABLE_EXPRESSION: usize = 2;

const DW_OP_CONSTU: u64 = 0x10;
const DW_OP_CONSTS: u64 = 0x11;
const DW_OP_STACK_VALUE: u64 = 0x9f;
const DW_OP_LLVM_FRAGMENT: u64 = 0x1000;

pub(super) fn strip(module: &Module<'_>, tree: &mut Tree<'_>) -> Result<()> {
    let Some(units) = unit_list(tree).map(|list| list.operands.clone()) else { return Ok(()) };
    let with_variables = remove_dead_variables(tree, &units);

    // Any other unit lives only if code refers to it.
    if let Some(list) = unit_list(tree) {
        list.operands = with_variables.into();
    }
    let (live, _) = liveness::analyse(module, tree)?;
    let is_live = |unit: &u64| live.contains(Space::Metadata, *unit as u32);
    let units: Box<[u64]> = units.into_iter().filter(is_live).collect();
    match unit_list(tree) {
        Some(list) if !units.is_empty() => list.operands = units,
        _ => tree.blocks_mut(block::METADATA).for_each(|t| remove_named(t, |name| name == UNITS)),
    }
    Ok(())
}

fn unit_list<'t, 'a>(tree: &'t mut Tree<'a>) -> Option<&'t mut Record<'a>> {
    let mut records = tree.blocks_mut(block::METADATA).flat_map(Tree::records_mut);
    records.find(|record| record.code == metadata::NAME && record.spells(UNITS))?;
    records.next().filter(|record| record.code == metadata::NAMED_NODE)
}

/// Returns the units that still have variables.
fn remove_dead_variables(tree: &mut Tree<'_>, units: &[u64]) -> Vec<u64> {
    let records = || tree.records_in(block::METADATA);
    let nodes: Vec<_> = records().filter(|record| record.defines.is_some()).collect();
    let node = |id: Option<u32>| nodes.get(id? as usize).copied();
    let attached: HashSet<u64> = (records().filter(|r| r.code == metadata::GLOBAL_ATTACHMENT))
        .flat_map(|record| record.operands.iter().copied().skip(2).step_by(2))
        .collect();
    let is_live = |id: u64| {
        let expression = node(Some(id as u32)).and_then(|v| node(v.optional(VARIABLE_EXPRESSION)));
        attached.contains(&id) || expression.is_some_and(is_constant)
    };

    let mut lists: HashMap<u32, Box<[u64]>> = HashMap::new();
    let mut with_variables = Vec::new();
    for &unit in units {
        let list = node(Some(unit as u32)).and_then(|unit| node(unit.optional(UNIT_VARIABLES)));
        let Some(list) = list.filter(|list| list.code == metadata::NODE) else { continue };
        let live = lists.entry(list.id).or_insert_with(|| {
            let members = list.operands.iter().copied();
            members.filter(|member| member.checked_sub(1).is_some_and(is_live)).collect()
        });
        with_variables.extend((!live.is_empty()).then_some(unit));
    }
    for record in tree.blocks_mut(block::METADATA).flat_map(Tree::records_mut) {
        if let Some(live) = record.defines.and_then(|_| lists.remove(&record.id)) {
            record.operands = live;
        }
    }
    with_variables
}

/// A variable that was folded to a constant needs no storage for a debugger to show it.
fn is_constant(expression: &Record<'_>) -> bool {
    expression.code == metadata::EXPRESSION
        && matches!(
            *expression.operands,
            [_, DW_OP_CONSTU | DW_OP_CONSTS, _]
                | [_, DW_OP_CONSTU | DW_OP_CONSTS, _, DW_OP_STACK_VALUE]
                | [_, DW_OP_CONSTU | DW_OP_CONSTS, _, DW_OP_STACK_VALUE, DW_OP_LLVM_FRAGMENT, _, _]
        )
}
