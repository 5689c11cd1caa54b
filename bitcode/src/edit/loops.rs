//! Taking source locations out of `llvm.loop` metadata, and leaving the hints for the optimiser.

use super::debug::detach;
use crate::codes::{block, metadata};
use crate::error::{Error, Result};
use crate::module::Module;
use crate::tree::{Record, Tree};

/// Hints nest where one transformation follows another: a few deep.
const MAX_DEPTH: usize = 200;

pub(super) fn strip_locations(module: &Module<'_>, tree: &mut Tree<'_>) -> Result<()> {
    let Some(loop_kind) = module.metadata_kind("llvm.loop")? else { return Ok(()) };
    let (mut nodes, mut bodies) = (Nodes::default(), Vec::new());
    for child in tree.children_mut() {
        match child.id {
            block::METADATA => nodes.add(child),
            block::FUNCTION => bodies.push(child),
            _ => {}
        }
    }
    let module_nodes = nodes.0.len();
    for body in bodies {
        let mut attachments = Vec::new();
        for child in body.children_mut() {
            match child.id {
                block::METADATA => nodes.add(child),
                block::ATTACHMENTS => attachments.push(child),
                _ => {}
            }
        }
        let mut too_deep = false;
        let mut is_empty_loop = |kind, node| {
            kind == loop_kind
                && nodes.strip(node, 0).unwrap_or_else(|| std::mem::replace(&mut too_deep, true))
        };
        for table in attachments {
            table.retain_records(|r| {
                r.code != metadata::ATTACHMENT || detach(r, &mut is_empty_loop)
            });
        }
        if too_deep {
            return Err(Error::corrupt("a loop's metadata is nested too deeply"));
        }
        nodes.0.truncate(module_nodes);
    }
    Ok(())
}

/// By id: each node, and once it has been visited, whether it held nothing but locations.
#[derive(Default)]
struct Nodes<'t, 'a>(Vec<(&'t mut Record<'a>, Option<bool>)>);

impl<'t, 'a> Nodes<'t, 'a> {
    fn add(&mut self, table: &'t mut Tree<'a>) {
        let nodes = table.records_mut().filter(|record| record.defines.is_some());
        self.0.extend(nodes.map(|node| (node, None)));
    }

    /// Removes the locations under a node, and says whether that leaves nothing of it.
    fn strip(&mut self, id: u32, depth: usize) -> Option<bool> {
        let Some((node, verdict)) = self.0.get_mut(id as usize) else { return Some(false) };
        match (node.code, *verdict) {
            (_, Some(is_gone)) => return Some(is_gone),
            _ if depth > MAX_DEPTH => return None,
            (metadata::NODE | metadata::DISTINCT_NODE, _) => *verdict = Some(false),
            (code, _) => return Some(code == metadata::LOCATION),
        }
        let old = node.operands.clone();
        let mut kept = Vec::new();
        for &operand in &old {
            if operand == 0 || !self.strip((operand - 1) as u32, depth + 1)? {
                kept.push(operand);
            }
        }
        // A loop's first operand is the loop itself.
        let itself = u64::from(id) + 1;
        let is_gone = kept.len() < old.len() && kept.iter().all(|&operand| operand == itself);
        let (node, verdict) = &mut self.0[id as usize];
        (node.operands, *verdict) = (kept.into(), Some(is_gone));
        Some(is_gone)
    }
}
