//! What is known of the functions that a block calls.

use std::rc::Rc;

use asmlens_flow::values::Root;
use asmlens_flow::{NodeId, TableEdge};
use asmlens_inline::block::{Constant, Convention};
use asmlens_targets::effects::{Abi, Clobber, Machine, Reg};

use super::Analysis;

/// A function outside the block.
pub(crate) struct Callee {
    pub abi: Abi,
    /// The name of its calling convention, if the source or the user gives one.
    pub convention: Option<String>,
    /// Whether `abi` is more than a guess.
    pub is_known: bool,
    /// Whether the user says that it leaves the flags alone. No standard convention does.
    pub keeps_flags: bool,
}

impl Analysis<'_> {
    pub(crate) fn callee(&self, address: Option<Root>) -> Rc<Callee> {
        self.callees
            .borrow_mut()
            .entry(address)
            .or_insert_with(|| Rc::new(self.find_callee(address)))
            .clone()
    }

    /// The function that the instruction at `node` calls.
    pub(crate) fn callee_at(&self, node: NodeId) -> Rc<Callee> {
        self.callee(
            self.facts.calls.iter().find(|call| call.node == node).and_then(|call| call.callee),
        )
    }

    fn find_callee(&self, address: Option<Root>) -> Callee {
        let (operand, name) = match address {
            Some(Root::Register(reg)) => {
                (self.declared.living_in(reg).find(|it| it.1.is_input).map(|it| it.0), None)
            }
            Some(Root::Symbol(symbol)) => (self.operand_of(symbol), self.source_name(symbol)),
            None => (None, None),
        };
        let value = operand.map(|index| &self.asm.operands[index].value);
        let name = name.or_else(|| match &value?.constant {
            Some(Constant::Symbol(name)) => Some(name.clone()),
            _ => None,
        });
        let private = |names: &[String]| {
            let mut abi = Abi::default();
            abi.clobbered.extend(names.iter().filter_map(
                |name| match self.machine.clobber(name)? {
                    Clobber::Register(slice) => Some(slice),
                    _ => None,
                },
            ));
            Callee {
                abi,
                convention: None,
                is_known: true,
                keeps_flags: !names.iter().any(|name| name == "cc"),
            }
        };
        let convention = match name.as_ref().and_then(|name| self.asm.settings.convention_of(name))
        {
            Some(Convention::Named(name)) => Some(name.clone()),
            Some(Convention::Clobbers(names)) => return private(names),
            Some(_) => return private(&[]),
            None => (value.and_then(|value| value.convention.clone()))
                .or_else(|| self.items.get(name.as_ref()?)?.convention)
                .filter(|name| {
                    self.machine.abi(name).is_none_or(|abi| !self.shows_other_convention(&abi))
                }),
        };
        // Rust's own convention is not specified, and gives up at least what C's does.
        let convention = convention.map(|name| if name == "Rust" { "C".into() } else { name });
        match convention.as_deref().and_then(|name| self.machine.abi(name)) {
            Some(abi) => Callee { abi, convention, is_known: true, keeps_flags: false },
            None => Callee {
                abi: self.declared.callee.clone(),
                convention: None,
                is_known: false,
                keeps_flags: false,
            },
        }
    }

    /// Whether the block treats its callee as no function that follows `abi` could be treated. The
    /// callee is then written in assembly, whatever its declaration says.
    fn shows_other_convention(&self, abi: &Abi) -> bool {
        let is_set = |reg: Reg| {
            self.declared.owned(reg, |slot| slot.is_input) != 0
                || self.effects().flat_map(|it| &it.writes).any(|write| write.slice.reg == reg)
        };
        // Arguments fill their registers in order.
        let is_argument = |reg: Reg| {
            let mut earlier =
                abi.arguments.iter().take_while(|&&it| it != reg).filter(|it| it.bank == reg.bank);
            abi.arguments.contains(&reg) && earlier.all(|&it| is_set(it))
        };
        let is_odd = |reg: Reg| {
            !is_argument(reg)
                && abi.clobbered.iter().any(|slice| slice.reg == reg)
                && !self.effects().flat_map(|it| &it.reads).any(|read| read.slice.reg == reg)
        };
        // A constant may be the count that a variadic function is given.
        let is_variable = |index: usize| self.asm.operands[index].value.constant.is_none();
        let named = self
            .slots()
            .filter(|&(index, slot)| slot.is_input && !slot.is_flexible() && is_variable(index));
        // A call that may be patched into an instruction has to do as that instruction does.
        let mut edges = self.code.table_edges().into_values().flatten();
        named.flat_map(|(_, slot)| slot.registers()).any(|part| is_odd(part.reg))
            || edges.any(|edge| matches!(edge, TableEdge::Replacement(_)))
    }
}
