//! The machine as the code finds it.

use std::rc::Rc;

use asmlens_targets::effects::{Bank, Flags, Machine, Reg, RegSet, TargetMachine};
use smallvec::smallvec;

use super::state::{RegisterState, State, Value};
use super::taint::{Taint, Undefined};
use super::term::constant;
use super::{Environment, Facts, Root};
use crate::{ByteMask, Code};

/// What a register holds on entry.
#[derive(Clone, Copy, Debug, Default)]
pub struct Given {
    /// The bytes that the code is given.
    pub defined: ByteMask,
    /// Those of them that lie above a narrow value, and so hold anything.
    pub padding: ByteMask,
    /// A number that is known to be there, and how many bytes it fills.
    pub constant: Option<(i64, usize)>,
    pub role: Role,
}

/// What a register is to the code around.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    None,
    Input,
    /// An output in a register of the compiler's choice.
    Output,
    /// An output in a register that other code can know of.
    NamedOutput,
    Clobber,
}

impl Facts {
    /// Facts that know the registers worth following and their first values, and nothing else yet.
    pub(super) fn on_entry(
        code: &Code,
        machine: &TargetMachine,
        environment: &dyn Environment,
    ) -> Self {
        let mut registers = environment.registers();
        registers.extend([machine.stack_pointer().reg].into_iter().chain(machine.link_register()));
        for effects in code.instructions().map(|(_, node)| &node.effects) {
            registers.extend(effects.reads.iter().chain(&effects.writes).map(|it| it.slice.reg));
        }
        if registers.iter().any(|reg| reg.bank == Bank::X87) {
            registers.extend(RegSet::new(Bank::X87, 0xff).iter());
        }
        registers.sort_unstable();
        registers.dedup();

        let mut facts = Self { registers: registers.clone(), ..Self::default() };
        facts.stack_cell = facts.index(machine.stack_pointer().reg).unwrap_or(0);
        facts.entry =
            State { x87_depth: Some(0), stack_depths: Some(smallvec![0]), ..State::default() };
        for reg in registers {
            let width = usize::from(machine.width(reg.bank).div_ceil(8)).min(64);
            facts.add_register(reg, width, environment.on_entry(reg));
        }
        for (index, flag) in Flags::STATUS.iter() {
            facts.entry.flags[index].taint = facts.taints.on_entry(Undefined::Flag(flag));
            facts.entry.flags[index].unwritten = true;
        }
        facts
    }

    fn add_register(&mut self, reg: Reg, width: usize, given: Given) {
        let mut value = Value::new(self.terms.root(Root::Register(reg), width), Taint::NONE);
        if let Some((number, bytes)) = given.constant {
            value.lanes[..bytes.min(width)].copy_from_slice(&constant(number, bytes.min(width)));
        }
        let (mut padding, mut whole) = (None, None);
        for (byte, taint) in value.taint.iter_mut().enumerate() {
            if given.padding >> byte & 1 != 0 {
                *taint =
                    *padding.get_or_insert_with(|| self.taints.on_entry(Undefined::UpperBits(reg)));
            } else if given.defined >> byte & 1 == 0 {
                *taint =
                    *whole.get_or_insert_with(|| self.taints.on_entry(Undefined::Register(reg)));
            }
        }
        let cell =
            RegisterState { value, unwritten: !given.defined, change: None, last_write: None };
        self.entry.cells.push(Rc::new(cell));
        self.roles.push(given.role);
    }
}
