//! What each instruction of a block reads and writes, beside what the block declares.

use asmlens_flow::Node;
use asmlens_inline::block::{Block, Direction, Location, OperandKind, Place, RegisterSpec};
use asmlens_targets::effects::{
    Access, Bank, Flags, Flow, Machine, MemoryAccess, SideEffect, When,
};

use crate::Linter;
use crate::assemble::{Assembled, assemble};
use crate::linter::Judged;
use crate::operands::{Home, Slot};

/// One block, in words.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// The block, by its index among those given.
    pub block: usize,
    /// Its operands, in order.
    pub operands: Vec<OperandDescription>,
    /// Its clobbers, qualifiers and options, as written.
    pub declarations: Vec<String>,
    /// Its instructions after macros, in the order of the text.
    pub instructions: Vec<InstructionDescription>,
    /// Why some or all of its instructions are missing.
    pub problems: Vec<String>,
}

/// One operand, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OperandDescription {
    /// How the template and the instructions name it.
    pub name: String,
    /// Its constraint or keyword.
    pub declaration: String,
    /// Which way it goes: `input`, `early output`.
    pub role: &'static str,
    /// Where it is: `rax`, `any general register`, `memory`.
    pub place: String,
    /// The size of its type in bytes, if known.
    pub size: Option<u64>,
}

/// One instruction, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstructionDescription {
    /// Where it was written.
    pub location: Location,
    /// Its text; for one that a macro or data gave, its mnemonic as well.
    pub text: String,
    /// The operands, registers, memory and flags that it reads. `?` marks what it only may.
    pub reads: Vec<String>,
    /// Those that it writes.
    pub writes: Vec<String>,
    /// What else it does: `branches`, `makes a system call`.
    pub remarks: Vec<&'static str>,
}

impl Linter {
    /// Describes those of a unit's `blocks` that are `wanted`.
    pub fn describe(&self, blocks: &[Block], wanted: impl Fn(&Block) -> bool) -> Vec<Description> {
        let Judged { scope, verdicts } = self.judge_all(blocks);
        let chosen = blocks.iter().enumerate().filter(|(_, block)| wanted(block));
        let describe = |(index, block): (usize, &Block)| {
            let providers = scope.providers(&verdicts[index].1);
            let asm = &block.asm;
            let clobbers = asm.clobbers.iter().map(|name| format!("\"{name}\""));
            let abis = asm.clobber_abis.iter().map(|name| format!("clobber_abi(\"{name}\")"));
            let promises = asm.promises.iter().map(|promise| promise.name().to_owned());
            let declarations = clobbers.chain(abis).chain(promises).collect();
            let mut description =
                Description { block: index, declarations, ..Description::default() };
            match assemble(asm, 0, self.environment(&providers)) {
                Ok(assembled) => fill(&mut description, block, &assembled),
                Err(reason) => description.problems.push(reason),
            }
            description
        };
        chosen.map(describe).collect()
    }
}

fn fill(description: &mut Description, block: &Block, assembled: &Assembled<'_>) {
    description.operands =
        assembled.slots().map(|(index, slot)| operand(assembled, index, slot)).collect();
    description.problems = assembled.faults.iter().map(|fault| fault.message.clone()).collect();
    let nodes = assembled.code.instructions();
    description.instructions = nodes.map(|(_, node)| instruction(block, assembled, node)).collect();
}

fn operand(block: &Assembled<'_>, index: usize, slot: &Slot) -> OperandDescription {
    let declaration = match &block.asm.operands[index].kind {
        OperandKind::Constrained { constraint, .. } => format!("\"{constraint}\""),
        OperandKind::Register { direction, register, .. } => {
            let keyword = match direction {
                Direction::In => "in",
                Direction::Out => "out",
                Direction::LateOut => "lateout",
                Direction::InOut => "inout",
                Direction::InLateOut => "inlateout",
            };
            match register {
                RegisterSpec::Class(class) => format!("{keyword}({class})"),
                RegisterSpec::Explicit(name) => format!("{keyword}(\"{name}\")"),
            }
        }
        OperandKind::Const => "const".into(),
        OperandKind::Sym => "sym".into(),
        _ => "label".into(),
    };
    let role = match (slot.is_input, slot.is_output, slot.early) {
        (true, true, true) => "input and early output",
        (true, true, false) => "input and output",
        (false, true, true) => "early output",
        (false, true, false) => "output",
        (true, false, _) => "input",
        (false, false, _) => "",
    };
    let place = match (&slot.home, slot.tied_to) {
        (_, Some(output)) => format!("as {}", block.operand_name(output)),
        (Home::Registers(parts), _) if slot.is_flexible() => {
            let bank = match parts[0].reg.bank {
                Bank::General => "general",
                Bank::Vector => "vector",
                Bank::Mask => "mask",
                Bank::Condition => "condition",
                Bank::Float | Bank::X87 => "floating-point",
                _ => "special",
            };
            format!("a {bank} register{}", if slot.allows.memory { ", or memory" } else { "" })
        }
        (Home::Registers(parts), _) => {
            parts.iter().map(|part| block.register_name(part.reg)).collect::<Vec<_>>().join(", ")
        }
        (Home::Memory(_), _) => "memory".into(),
        (Home::Flags(flags), _) => flag_names(block, *flags).unwrap_or_default(),
        (Home::Constant, _) => "constant".into(),
    };
    OperandDescription {
        name: block.operand_name(index),
        declaration,
        role,
        place,
        size: slot.size,
    }
}

fn instruction(block: &Block, assembled: &Assembled<'_>, node: &Node) -> InstructionDescription {
    let range = assembled.template_range(node.span).unwrap_or_default();
    let mut text = assembled.typed_line(&range);
    if !text.to_ascii_lowercase().contains(node.mnemonic.as_str()) {
        text = format!("{text} ({})", node.mnemonic);
    }
    let effects = &node.effects;
    let side = |registers: &[Access], touches: fn(&MemoryAccess) -> bool, flags| {
        let memory = effects.memory.iter().filter(|access| touches(access));
        let mut names: Vec<String> = (registers.iter().map(|access| register(assembled, access)))
            .chain(memory.map(|access| self::memory(assembled, access)))
            .chain(flag_names(assembled, flags))
            .collect();
        names.dedup();
        names
    };
    let flow = match effects.flow {
        Flow::Jump(_) => Some("jumps"),
        Flow::Branch(_) => Some("branches"),
        Flow::Call(_) => Some("calls"),
        Flow::Return | Flow::Switch => Some("returns"),
        Flow::Trap => Some("traps"),
        _ => None,
    };
    let side_effect = effects.side_effect.map(|effect| match effect {
        SideEffect::ReadsEnvironment => "reads machine state",
        SideEffect::Varies => "result varies",
        SideEffect::SystemCall => "system call",
        SideEffect::Barrier => "barrier",
        _ => "changes machine state",
    });
    let predicate = effects.predicate.map(|_| "conditional");
    InstructionDescription {
        location: block.origin.locate(&Place::Template(range)),
        text,
        reads: side(&effects.reads, |access| access.reads, effects.flags_read),
        writes: side(&effects.writes, |access| access.writes, effects.flags_written),
        remarks: [predicate, flow, side_effect].into_iter().flatten().collect(),
    }
}

fn register(block: &Assembled<'_>, access: &Access) -> String {
    let (slice, doubt) = (access.slice, if access.when == When::Always { "" } else { "?" });
    if !block.declared.is_stand_in(slice.reg) {
        return format!("{}{doubt}", block.machine.name(slice));
    }
    let name = block.register_name(slice.reg);
    match slice.bits < block.machine.width(slice.reg.bank) {
        true => format!("{name}[{}:{}]{doubt}", slice.start + slice.bits - 1, slice.start),
        false => format!("{name}{doubt}"),
    }
}

fn memory(block: &Assembled<'_>, access: &MemoryAccess) -> String {
    let address = &access.address;
    let name = |slice| register(block, &Access::named(slice));
    let symbol =
        address.symbol.map(|symbol| block.typed_name(&block.context().name(symbol).to_str_lossy()));
    let index = address.index.map(|(index, scale)| format!("{}*{scale}", name(index)));
    let mut parts: Vec<String> =
        symbol.into_iter().chain(address.base.map(name)).chain(index).collect();
    parts.extend((address.offset != 0 || parts.is_empty()).then(|| address.offset.to_string()));
    let size = access.size.map_or("memory".into(), |size| format!("{size} bytes"));
    format!("{size} at {}", parts.join("+").replace("+-", "-"))
}

fn flag_names(block: &Assembled<'_>, flags: Flags) -> Option<String> {
    let names: Vec<&str> = flags.iter().map(|(_, flag)| block.machine.flag_name(flag)).collect();
    (!names.is_empty()).then(|| names.join(" "))
}
