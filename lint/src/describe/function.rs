//! What each function of a file does.

use std::collections::BTreeSet;

use asmlens_flow::{Code, Function, Functions};
use asmlens_targets::Triple;
use asmlens_targets::effects::{Machine, Reg, TargetMachine};
use asmlens_targets::mc::{Context, Symbol};

/// One function, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionDescription {
    /// Its symbol.
    pub symbol: Symbol,
    /// Whether other files can call it.
    pub is_global: bool,
    /// How many instructions it reaches, other than by calling.
    pub instructions: usize,
    /// The most bytes of stack that it takes without its callees; `None` if that varies.
    pub stack: Option<u64>,
    /// The registers that it, or a callee, may leave changed.
    pub changes: Vec<String>,
    /// What it calls by name.
    pub calls: Vec<Symbol>,
    /// The extensions of the instruction set that it needs, in order.
    pub extensions: Vec<String>,
    /// Why some of its paths were not followed, so that the rest may be incomplete.
    pub unfollowed: Option<String>,
}

impl FunctionDescription {
    /// The named functions of `code`, in the order of the text.
    pub fn all(code: &Code, target: &Triple, context: &Context) -> Vec<Self> {
        let machine = TargetMachine::new(target);
        let register = |&reg: &Reg| machine.clobber_name(reg.low(machine.width(reg.bank)));
        let describe = |function: &Function| {
            let nodes = function.nodes.iter().map(|&id| &code[id]).filter(|it| it.is_instruction());
            let extensions = nodes.clone().flat_map(|node| {
                let statement = String::from_utf8_lossy(context.sources().text(node.span));
                machine.extensions(&node.mnemonic, &statement, &node.effects)
            });
            Some(Self {
                symbol: function.symbol?,
                is_global: function.is_global,
                instructions: nodes.count(),
                stack: function.stack_use,
                changes: function.changed.iter().map(register).collect(),
                calls: function.callees.clone(),
                extensions: Vec::from_iter(BTreeSet::from_iter(extensions)),
                unfollowed: function.facts.obstacle.as_ref().map(|(_, why)| why.clone()),
            })
        };
        Functions::analyse(code, target, context).iter().filter_map(describe).collect()
    }
}
