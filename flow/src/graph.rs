//! The edges between nodes.

use crate::{Code, NodeId, NodeMap};

/// Where control can go from each node of some [`Code`], and come from.
#[derive(Debug, Default)]
pub struct ControlFlowGraph {
    /// Each edge as `(from, to)`, sorted.
    forward: Vec<(NodeId, NodeId)>,
    /// Each edge as `(to, from)`, sorted.
    backward: Vec<(NodeId, NodeId)>,
}

impl ControlFlowGraph {
    /// The edges that the text shows: to the next node, and to the label of a jump, branch or call.
    pub fn new(code: &Code) -> Self {
        let edges = code.nodes().flat_map(|(id, node)| {
            node.fallthrough().into_iter().chain(code.target(id)).map(move |to| (id, to))
        });
        edges.collect()
    }

    /// The nodes that control can go to from `id`.
    pub fn successors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        neighbours(&self.forward, id)
    }

    /// The nodes from which control can come to `id`.
    pub fn predecessors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        neighbours(&self.backward, id)
    }

    /// For each node, whether it is one of `goals` or has a path to one.
    pub fn reaching(&self, code: &Code, goals: impl IntoIterator<Item = NodeId>) -> NodeMap<bool> {
        let (mut reaches, mut pending) = (NodeMap::new(code, false), Vec::from_iter(goals));
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut reaches[id], true) {
                pending.extend(self.predecessors(id));
            }
        }
        reaches
    }
}

/// A graph of these edges, each as `(from, to)`.
impl FromIterator<(NodeId, NodeId)> for ControlFlowGraph {
    fn from_iter<I: IntoIterator<Item = (NodeId, NodeId)>>(edges: I) -> Self {
        let mut forward = Vec::from_iter(edges);
        forward.sort_unstable();
        forward.dedup();
        let mut backward: Vec<_> = forward.iter().map(|&(from, to)| (to, from)).collect();
        backward.sort_unstable();
        Self { forward, backward }
    }
}

fn neighbours(edges: &[(NodeId, NodeId)], id: NodeId) -> impl Iterator<Item = NodeId> {
    let first = edges.partition_point(|edge| edge.0 < id);
    edges[first..].iter().take_while(move |edge| edge.0 == id).map(|edge| edge.1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code_of;

    /// Checks the edges, by the numbers of their nodes. The start is node 0, and labels count.
    #[track_caller]
    fn check(target: &str, text: &str, expected: &[(usize, usize)]) {
        let code = code_of(target, text);
        let graph = ControlFlowGraph::new(&code);
        let number = |id| code.nodes().position(|node| node.0 == id).unwrap();
        let mut found = Vec::new();
        for (from, _) in code.nodes() {
            for to in graph.successors(from) {
                assert!(graph.predecessors(to).any(|it| it == from));
                found.push((number(from), number(to)));
            }
        }
        assert_eq!(found, expected);
    }

    #[test]
    fn a_branch_has_two_edges_and_a_return_none() {
        check("x86_64-linux", "1: jz 1b; ret", &[(0, 1), (1, 2), (2, 1), (2, 3)]);
    }

    #[test]
    fn a_predicated_return_may_fall_through() {
        check("armv7-linux", "bxeq lr; bx lr", &[(0, 1), (1, 2)]);
    }

    #[test]
    fn control_skips_what_is_in_another_section() {
        let text = r#"nop; .pushsection .cold, "ax"; 1: jmp 2f; .popsection; 2:"#;
        check("x86_64-linux", text, &[(0, 1), (1, 4), (2, 3), (3, 4), (4, 5)]);
    }

    #[test]
    fn an_encoded_jump_finds_its_target_by_distance() {
        check("x86_64-linux", ".byte 0xeb, 1, 0x90, 0x90", &[(0, 1), (1, 3), (2, 3), (3, 4)]);
    }
}
