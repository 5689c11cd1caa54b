//! What each instruction of a block reads and writes, beside what the block declares.

mod function;

use asmlens_flow::Node;
use asmlens_inline::block::{
    Block, Direction, Location, OperandKind, PieceKind, Place, RegisterSpec,
};
use asmlens_targets::effects::{
    Access, Bank, Flags, Flow, Machine, MemoryAccess, Reg, SideEffect, TargetMachine, When,
};
use asmlens_targets::mc::Context;

pub use self::function::FunctionDescription;
use crate::Linter;
use crate::assemble::{Assembled, assemble};
use crate::linter::Judged;
use crate::operands::{self, Declarations, Home, Slot};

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
    /// Everything that the compiler may make of it: `a general register: rax rcx`, `memory`.
    pub choices: Vec<String>,
    /// Where it is declared, then each place where the template names it.
    pub locations: Vec<Location>,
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
        assembled.slots().map(|(index, slot)| operand(block, assembled, index, slot)).collect();
    description.problems = assembled.faults.iter().map(|fault| fault.message.clone()).collect();
    let nodes = assembled.code.instructions();
    description.instructions = nodes.map(|(_, node)| instruction(block, assembled, node)).collect();
}

fn operand(source: &Block, block: &Assembled<'_>, index: usize, slot: &Slot) -> OperandDescription {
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
            let bank = bank_name(parts[0].reg.bank);
            format!("a {bank} register{}", if slot.allows.memory { ", or memory" } else { "" })
        }
        (Home::Registers(parts), _) => {
            parts.iter().map(|part| block.register_name(part.reg)).collect::<Vec<_>>().join(", ")
        }
        (Home::Memory(_), _) => "memory".into(),
        (Home::Flags(flags), _) => flag_names(&block.machine, *flags).unwrap_or_default(),
        (Home::Constant, _) => "constant".into(),
    };
    let pieces = block.asm.template.pieces.iter();
    let uses = pieces
        .filter(|it| matches!(it.kind, PieceKind::Operand { index: named, .. } if named == index));
    let places = uses.map(|piece| Place::Template(piece.range.clone()));
    let places = [Place::Operand(index)].into_iter().chain(places);
    OperandDescription {
        name: block.operand_name(index),
        declaration,
        role,
        place,
        size: slot.size,
        choices: choices(block, index),
        locations: places.map(|place| source.origin.locate(&place)).collect(),
    }
}

/// What any alternative of an operand's constraint allows.
fn choices(block: &Assembled<'_>, index: usize) -> Vec<String> {
    let (machine, mut all) = (&block.machine, Vec::new());
    let name = |reg: Reg| machine.clobber_name(reg.low(machine.width(reg.bank)));
    let read = |alternative| Declarations::read(block.asm, machine, alternative).ok();
    for declared in (0..operands::alternatives(block.asm)).filter_map(read) {
        let Slot { allows, tied_to, .. } = &declared.slots[index];
        let is_free =
            |reg: &Reg| !declared.clobbered.contains_key(reg) && !declared.reserved.contains(reg);
        let registers = allows.registers.map(|set| match allows.pair {
            Some((low, high)) => {
                let (low, high) = (name(low), name(high));
                format!("{low} or {high}, or both for a value of two words")
            }
            None if set.mask.count_ones() == 1 => set.iter().map(name).collect(),
            None => {
                let names: Vec<_> = set.iter().filter(is_free).map(name).collect();
                format!("a {} register: {}", bank_name(set.bank), abridge(&names))
            }
        });
        let memory = match allows.any_address {
            true => "memory",
            false => "memory, with a restricted form of address",
        };
        let constant = match allows.any_constant {
            true => "a constant",
            false => "a constant of the kind or range that it asks for",
        };
        let flags = allows.flags.and_then(|flags| flag_names(machine, flags));
        let choices = match *tied_to {
            Some(output) => vec![Some(format!("the same place as {}", block.operand_name(output)))],
            None => vec![
                registers,
                allows.memory.then(|| memory.into()),
                allows.address.then(|| "an address".into()),
                allows.immediate.map(|_| constant.into()),
                flags.map(|flags| format!("the flags: {flags}")),
            ],
        };
        for choice in choices.into_iter().flatten() {
            if !all.contains(&choice) {
                all.push(choice);
            }
        }
    }
    all
}

fn bank_name(bank: Bank) -> &'static str {
    match bank {
        Bank::General => "general",
        Bank::Vector => "vector",
        Bank::Mask => "mask",
        Bank::Condition => "condition",
        Bank::Float | Bank::X87 => "floating-point",
        _ => "special",
    }
}

/// The names of some registers, with each run such as `r8 r9 r10` as `r8-r10`.
pub fn abridge(names: &[String]) -> String {
    let split = |name: &str| {
        let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
        Some((stem.to_owned(), name[stem.len()..].parse::<u8>().ok()?))
    };
    let follows =
        |a: &String, b: &String| split(a).is_some_and(|(stem, n)| split(b) == Some((stem, n + 1)));
    let runs = names.chunk_by(follows).map(|run| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => run.join(" "),
    });
    runs.collect::<Vec<_>>().join(" ")
}

fn instruction(block: &Block, assembled: &Assembled<'_>, node: &Node) -> InstructionDescription {
    let range = assembled.template_range(node.span).unwrap_or_default();
    let mut text = assembled.typed_line(&range);
    if !text.to_ascii_lowercase().contains(node.mnemonic.as_str()) {
        text = format!("{text} ({})", node.mnemonic);
    }
    let names =
        Names { machine: &assembled.machine, context: assembled.context(), block: Some(assembled) };
    names.instruction(node, text, block.origin.locate(&Place::Template(range)))
}

impl InstructionDescription {
    /// Describes an instruction of a whole assembly file, which was written at `location`.
    pub fn new(
        node: &Node,
        machine: &TargetMachine,
        context: &Context,
        location: Location,
    ) -> Self {
        let text = String::from_utf8_lossy(context.sources().text(node.span)).into_owned();
        Names { machine, context, block: None }.instruction(node, text, location)
    }
}

/// Names registers and symbols as the user did: in a block, a stand-in goes by its operand.
struct Names<'a> {
    machine: &'a TargetMachine,
    context: &'a Context,
    block: Option<&'a Assembled<'a>>,
}

impl Names<'_> {
    fn instruction(&self, node: &Node, text: String, location: Location) -> InstructionDescription {
        let effects = &node.effects;
        let side = |registers: &[Access], touches: fn(&MemoryAccess) -> bool, flags| {
            let memory = effects.memory.iter().filter(|access| touches(access));
            let mut names: Vec<String> = (registers.iter().map(|access| self.register(access)))
                .chain(memory.map(|access| self.memory(access)))
                .chain(flag_names(self.machine, flags))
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
        let spilled = effects.may_spill_into.iter().flat_map(|it| it.iter()).map(|reg| {
            let mut access = Access::implicit(reg.low(self.machine.width(reg.bank)));
            access.when = When::Sometimes;
            access
        });
        let writes: Vec<_> = effects.writes.iter().copied().chain(spilled).collect();
        InstructionDescription {
            location,
            text,
            reads: side(&effects.reads, |access| access.reads, effects.flags_read),
            writes: side(&writes, |access| access.writes, effects.flags_written),
            remarks: [predicate, flow, side_effect].into_iter().flatten().collect(),
        }
    }

    fn register(&self, access: &Access) -> String {
        let (slice, doubt) = (access.slice, if access.when == When::Always { "" } else { "?" });
        let Some(block) = self.block.filter(|it| it.declared.is_stand_in(slice.reg)) else {
            return format!("{}{doubt}", self.machine.name(slice));
        };
        let name = block.register_name(slice.reg);
        match slice.bits < self.machine.width(slice.reg.bank) {
            true => format!("{name}[{}:{}]{doubt}", slice.start + slice.bits - 1, slice.start),
            false => format!("{name}{doubt}"),
        }
    }

    fn memory(&self, access: &MemoryAccess) -> String {
        let address = &access.address;
        let name = |slice| self.register(&Access::named(slice));
        let symbol = address.symbol.map(|symbol| {
            let name = self.context.name(symbol).to_str_lossy();
            self.block.map_or_else(|| name.to_string(), |block| block.typed_name(&name))
        });
        let index = address.index.map(|(index, scale)| format!("{}*{scale}", name(index)));
        let mut parts: Vec<String> =
            symbol.into_iter().chain(address.base.map(name)).chain(index).collect();
        parts.extend((address.offset != 0 || parts.is_empty()).then(|| address.offset.to_string()));
        let size = access.size.map_or("memory".into(), |size| format!("{size} bytes"));
        format!("{size} at {}", parts.join("+").replace("+-", "-"))
    }
}

fn flag_names(machine: &TargetMachine, flags: Flags) -> Option<String> {
    let names: Vec<&str> = flags.iter().map(|(_, flag)| machine.flag_name(flag)).collect();
    (!names.is_empty()).then(|| names.join(" "))
}
