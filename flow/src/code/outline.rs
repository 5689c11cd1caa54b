//! What the text says about its functions, besides their instructions: which symbols are global,
//! where functions end, and which addresses tables and instructions hold.

use std::borrow::Cow;

use asmlens_targets::convention::{CodeRules, Role};
use asmlens_targets::effects::{Destination, Effects, Flow, Operation, TargetMachine};
use asmlens_targets::mc::{
    Attribute, BinaryOp, Context, Data, Expr, Instruction, OperandKind, Span, Symbol, SymbolType,
    Visibility,
};
use rustc_hash::FxHashMap;

use super::{NodeId, Prologues};

/// The most words of a property note that are kept.
const MAX_NOTE_WORDS: usize = 256;

/// What directives say of a symbol.
#[derive(Clone, Copy, Debug, Default)]
pub struct SymbolFacts {
    pub is_global: bool,
    pub kind: SymbolType,
    pub visibility: Visibility,
    /// Whether `.size` says where it ends.
    pub is_sized: bool,
}

#[derive(Debug, Default)]
pub struct Outline {
    symbols: FxHashMap<Symbol, SymbolFacts>,
    /// The nodes after which a function is said to end: this one, or whichever is open.
    pub(crate) ends: FxHashMap<NodeId, Vec<Option<Symbol>>>,
    /// The symbols in the data that follows a label or an instruction.
    pub(crate) tables: FxHashMap<NodeId, Vec<Symbol>>,
    /// The symbol whose address an instruction uses, other than to jump or call there.
    pub(crate) mentions: FxHashMap<NodeId, Symbol>,
    /// Where each indirect jump or call is said to lead.
    pub(super) destinations: FxHashMap<NodeId, Vec<Symbol>>,
    /// The role of each instruction that has one in protecting branches.
    pub roles: FxHashMap<NodeId, Role>,
    /// Where code holds the absolute address of a symbol.
    pub absolute_addresses: Vec<(Span, Symbol)>,
    /// The words of `.note.gnu.property`, where they are numbers.
    pub property_note: Vec<Option<i64>>,
    /// Whether a compiler wrote the text, and so may know that a path is never taken.
    pub is_compiled: bool,
    pub prologues: Prologues,
    /// The last label or instruction, and the label's symbol.
    pub(super) anchor: Option<(NodeId, Option<Symbol>)>,
}

impl Outline {
    pub fn symbol(&self, symbol: Symbol) -> SymbolFacts {
        self.symbols.get(&symbol).copied().unwrap_or_default()
    }

    pub(super) fn attribute(&mut self, symbol: Symbol, attribute: Attribute) {
        let facts = self.symbols.entry(symbol).or_default();
        match attribute {
            Attribute::Global | Attribute::Weak => facts.is_global = true,
            Attribute::Local => facts.is_global = false,
            Attribute::Visibility(visibility) => facts.visibility = visibility,
            Attribute::Type(kind) => facts.kind = kind,
            _ => {}
        }
    }

    /// Notes that a function ends after `last`: the one called `symbol`, or whichever is open.
    pub(super) fn end_function(&mut self, last: NodeId, symbol: Option<Symbol>) {
        self.ends.entry(last).or_default().push(symbol);
        symbol.into_iter().for_each(|it| self.symbols.entry(it).or_default().is_sized = true);
    }

    pub(super) fn label(&mut self, context: &Context, id: NodeId, symbol: Symbol) {
        self.anchor = Some((id, Some(symbol)));
        // LLVM signs its name only on ELF, but labels its blocks alike everywhere.
        if !self.is_compiled && context.is_temporary(symbol) {
            let name = context.name(symbol).as_bytes();
            let name = name.strip_prefix(b".").unwrap_or(name);
            self.is_compiled = name.starts_with(b"LBB") && name.contains(&b'_');
        }
    }

    pub(super) fn instruction(
        &mut self,
        (machine, rules): (&TargetMachine, &CodeRules),
        id: NodeId,
        instruction: &Instruction,
        effects: &Effects,
    ) {
        self.anchor = Some((id, None));
        if instruction.operands.len() < 3 {
            let first = instruction.operands.first().filter(|_| instruction.operands.len() == 1);
            let first = match first.map(|it| (&it.kind, it.expr())) {
                Some((OperandKind::Keyword(word), _)) => word.as_str().into(),
                Some((_, Some(&Expr::Constant(number)))) => Cow::Owned(number.to_string()),
                _ => "".into(),
            };
            self.roles.extend(
                (rules.role)(instruction.mnemonic.as_str(), Some(&first)).map(|it| (id, it)),
            );
        }
        let goes_there = matches!(effects.flow, Flow::Jump(to) | Flow::Branch(to) | Flow::Call(to) if !matches!(to, Destination::Indirect(_)));
        for operand in instruction.operands.iter().filter(|_| !goes_there) {
            let Some(expr) = operand.expr().filter(|it| it.as_constant().is_none()) else {
                continue;
            };
            // `%pcrel_lo` names the instruction that has the other half.
            if !matches!(expr, Expr::Target(name, _) if name.starts_with("pcrel_lo")) {
                expr.for_each_symbol(&mut |it| _ = self.mentions.entry(id).or_insert(it.symbol));
            }
            let is_direct = machine.registers().has_absolute_addresses;
            let absolute = match (&operand.kind, expr) {
                (_, Expr::Target(name, inner)) => plain_symbol(inner)
                    .filter(|_| rules.absolute_operators.iter().any(|it| name.starts_with(it))),
                (OperandKind::Literal(_), _) => plain_symbol(expr),
                // A base that no read shows is the program counter.
                (OperandKind::Memory(memory), _) => plain_symbol(expr).filter(|_| {
                    let is_relative = memory.base.is_some() && !has_base(effects);
                    is_direct && !is_relative && memory.segment.is_none()
                }),
                _ => plain_symbol(expr).filter(|_| is_direct),
            };
            self.absolute_addresses.extend(absolute.map(|it| (instruction.span, it)));
        }
    }

    /// Notes an item of data that the program can see, whose value mentions `symbols`.
    pub(super) fn data(
        &mut self,
        context: &Context,
        (data, span): (&Data<'_>, Span),
        symbols: &[Symbol],
        is_in_code: bool,
    ) {
        let Data::Integer { value, size } = data else { return };
        if let Some((anchor, own)) = self.anchor
            && let Some(&symbol) = symbols.iter().find(|&&it| Some(it) != own)
        {
            self.tables.entry(anchor).or_default().push(symbol);
        }
        if is_in_code && *size >= 4 {
            self.absolute_addresses.extend(plain_symbol(value).map(|it| (span, it)));
        }
        if context.section(context.current_section()).name() == ".note.gnu.property"
            && self.property_note.len() < MAX_NOTE_WORDS
        {
            self.property_note.push(value.as_constant());
        }
    }
}

/// Whether an address of the instruction has a base register.
fn has_base(effects: &Effects) -> bool {
    let computed = effects.transfers.iter().filter_map(|transfer| match &transfer.operation {
        Operation::Address(address, _) => Some(address),
        _ => None,
    });
    let mut addresses = effects.memory.iter().map(|it| &it.address).chain(computed);
    addresses.any(|it| it.base.is_some() && it.symbol.is_some())
}

/// The symbol of `symbol + number`, if no modifier asks for another relocation.
fn plain_symbol(expr: &Expr) -> Option<Symbol> {
    match expr {
        Expr::Symbol(it) => it.modifier.is_none().then_some(it.symbol),
        Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), sides) => match &**sides {
            [rest, Expr::Constant(_)] => plain_symbol(rest),
            [Expr::Constant(_), rest] if *op == BinaryOp::Add => plain_symbol(rest),
            _ => None,
        },
        _ => None,
    }
}
