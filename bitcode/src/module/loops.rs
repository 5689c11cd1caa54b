//! How often a call is made: the optimiser may drop one behind a branch, and copy one in a loop.

use super::{GlobalId, Module};
use crate::codes::function;
use crate::error::Result;
use crate::operands::{Call, is_terminator};

/// Where in a function its calls of another lie.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallPlace {
    /// Before the first branch, and in no loop.
    Entry,
    /// Only after a branch, if anywhere, and in no loop.
    Branch,
    /// In a block that control can come back to.
    Loop,
}

impl Module<'_> {
    /// Where `caller` calls `callee`.
    pub fn call_place(&self, caller: GlobalId, callee: GlobalId) -> Result<CallPlace> {
        let Some(body) = self.body(caller, 0)? else { return Ok(CallPlace::Branch) };
        let (mut blocks, mut calling) = (Vec::new(), Vec::new());
        for record in body.tree.records() {
            if let Some(call) = Call::parse(record.code, &record.operands)
                && body.values(record)?.contains(&(call.callee, callee.into()))
            {
                calling.push(blocks.len());
            }
            if is_terminator(record.code) {
                blocks.push(successors(record.code, &record.operands));
            }
        }
        calling.dedup();
        Ok(match calling.first() {
            _ if calling.iter().any(|&block| reaches_itself(&blocks, block)) => CallPlace::Loop,
            Some(0) => CallPlace::Entry,
            _ => CallPlace::Branch,
        })
    }
}

fn successors(code: u32, operands: &[u64]) -> Vec<u64> {
    let all = operands.iter().copied();
    match code {
        function::BRANCH => all.take(2).collect(),
        function::SWITCH => all.skip(2).step_by(2).collect(),
        function::INVOKE => all.skip(2).take(2).collect(),
        function::INDIRECT_BRANCH => all.skip(2).collect(),
        function::CALL_BRANCH => {
            let count = operands.get(3).map_or(0, |&count| count as usize);
            all.clone().skip(2).take(1).chain(all.skip(4).take(count)).collect()
        }
        _ => Vec::new(),
    }
}

fn reaches_itself(blocks: &[Vec<u64>], start: usize) -> bool {
    let (mut seen, mut pending) = (vec![false; blocks.len()], vec![start]);
    while let Some(block) = pending.pop() {
        for next in blocks.get(block).into_iter().flatten().map(|&next| next as usize) {
            if next == start {
                return true;
            }
            if seen.get_mut(next).is_some_and(|seen| !std::mem::replace(seen, true)) {
                pending.push(next);
            }
        }
    }
    false
}
