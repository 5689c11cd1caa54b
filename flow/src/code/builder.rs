//! The streamer that builds [`Code`], decoding the instructions that are written as data.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use asmlens_targets::Triple;
use asmlens_targets::convention::CodeRules;
use asmlens_targets::effects::{
    Destination, Effects, Flow, InstructionKey, Machine, TargetMachine, Unmatched,
};
use asmlens_targets::mc::{
    Attribute, Cfi, Context, Data, Definition, Expr, Instruction, Mode, SectionChange, SectionId,
    SectionKind, Span, Streamer, Symbol, Word,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::delay::{Delayed, WORD};
use super::prologue::Directive;
use super::{Code, Node, NodeId, NodeKind};

/// The most nodes, unless the caller sets a limit. With their effects they take up to 700 MB.
const MAX_NODES: usize = 6_000_000;

/// How many nodes take the memory of one distinct set of effects.
const NODES_PER_EFFECTS: usize = 6;

/// The longest `.fill` that is decoded byte by byte.
const MAX_FILL: i64 = 64;

/// The most bytes that wait to be decoded, and the most refusals that are kept.
const MAX_PENDING: usize = 100_000;

/// A byte of data in code.
#[derive(Clone, Copy)]
struct Byte {
    /// `None` if only the linker will know.
    value: Option<u8>,
    /// The symbol on which it then depends.
    symbol: Option<Symbol>,
    span: Span,
}

type Subsection = (SectionId, u32);

/// A [`Streamer`] that gathers [`Code`].
pub struct CodeBuilder {
    machine: TargetMachine,
    rules: CodeRules,
    code: Code,
    limit: usize,
    is_full: bool,
    /// One copy of each instruction's effects: compiler output repeats itself.
    effects: FxHashSet<Arc<Effects>>,
    /// The same for the instructions that have keys, which are then matched only once.
    keyed_effects: FxHashMap<InstructionKey, Arc<Effects>>,
    no_effects: Arc<Effects>,
    /// The last node of each subsection.
    tails: FxHashMap<Subsection, NodeId>,
    start: Option<Subsection>,
    /// The subsection and the mode of the last event.
    subsection: Subsection,
    mode: Option<Mode>,
    /// Data in code that is yet to be decoded.
    bytes: Vec<Byte>,
    /// The symbols in the expression that is being read.
    mentions: Vec<Symbol>,
    /// The branch whose delay slot the next instruction fills.
    delayed: Option<NodeId>,
    /// The labels of instructions in delay slots.
    in_slots: FxHashSet<NodeId>,
}

impl CodeBuilder {
    /// A builder of code for `target`.
    pub fn new(target: &Triple) -> Self {
        Self::with_machine(TargetMachine::new(target), MAX_NODES)
    }

    /// A builder that gives up after `limit` nodes.
    #[doc(hidden)]
    pub fn with_machine(machine: TargetMachine, limit: usize) -> Self {
        Self {
            rules: CodeRules::of(machine.target()),
            machine,
            code: Code::default(),
            limit,
            is_full: false,
            effects: FxHashSet::default(),
            keyed_effects: FxHashMap::default(),
            no_effects: Arc::default(),
            tails: FxHashMap::default(),
            start: None,
            subsection: (SectionId::TEXT, 0),
            mode: None,
            bytes: Vec::new(),
            mentions: Vec::new(),
            delayed: None,
            in_slots: FxHashSet::default(),
        }
    }

    /// Marks where control enters a block of inline asm. It leaves at the end of that section.
    pub fn start(&mut self, context: &Context) {
        self.add(context, NodeKind::Start, None, Span::NONE);
        self.start = Some(self.subsection);
    }

    /// Whether it has reached its limit, and dropped the rest.
    pub(crate) fn is_full(&self) -> bool {
        self.is_full
    }

    /// The code so far.
    pub fn finish(self) -> Code {
        self.into_parts().0
    }

    /// The code so far, and the machine.
    #[doc(hidden)]
    pub fn into_parts(mut self) -> (Code, TargetMachine) {
        self.decode();
        self.code.tables.end_table();
        if let Some(start) = self.start {
            self.subsection = start;
            self.push(NodeKind::End, None, Span::NONE);
        }
        self.code.resolve_executed();
        self.code.resolve_descriptors();
        if !self.in_slots.is_empty() {
            self.code.refuse_jumps_to(&self.in_slots);
        }
        (self.code, self.machine)
    }

    fn follow(&mut self, context: &Context) {
        self.subsection = (context.current_section(), context.current_subsection());
        self.mode = Some(context.mode());
    }

    /// Adds a node in the current section, after any bytes that wait.
    fn add(
        &mut self,
        context: &Context,
        kind: NodeKind,
        size: Option<u32>,
        span: Span,
    ) -> Option<NodeId> {
        self.decode();
        self.follow(context);
        self.push(kind, size, span)
    }

    fn push(&mut self, kind: NodeKind, size: Option<u32>, span: Span) -> Option<NodeId> {
        let nodes = &mut self.code.nodes;
        let effects = self.effects.len() + self.keyed_effects.len();
        if nodes.len() >= self.limit || nodes.len() + effects * NODES_PER_EFFECTS >= MAX_NODES {
            if !std::mem::replace(&mut self.is_full, true) {
                let what =
                    format!("code beyond the limit of {} instructions and labels", nodes.len());
                self.code.refusals.push((span, Unmatched::Unknown(what)));
            }
            return None;
        }
        let (id, effects) = (NodeId(nodes.len() as u32), self.no_effects.clone());
        nodes.push(Node { kind, span, mnemonic: Word::default(), effects, size, next: None });
        if let Some(last) = self.tails.insert(self.subsection, id) {
            nodes[last.0 as usize].next = Some(id);
        }
        Some(id)
    }

    /// Gives an instruction its effects. If it is in a delay slot, its branch takes effect after it.
    fn complete(&mut self, id: NodeId, mnemonic: Word, effects: Arc<Effects>) {
        let branch = std::mem::replace(&mut self.delayed, effects.delay_slot.map(|_| id));
        let parts = branch.map(|it| (it, Delayed::new(&self.code[it].effects, &effects)));
        self.describe(id, mnemonic, effects);
        let Some((branch, Delayed { before, after })) = parts else { return };
        let Node { mnemonic, span, mut size, .. } = self.code[branch];
        // The path that skips the slot is given as a distance.
        if before.flow != Flow::Next {
            size = Some(WORD as u32);
            self.code.nodes[id.0 as usize].size = size;
        }
        let (before, after) = (self.share(before), self.share(after));
        self.describe(branch, mnemonic, before);
        self.code.nodes[branch.0 as usize].size = Some(0);
        if let Some(late) = self.push(NodeKind::Instruction, size, span) {
            self.describe(late, mnemonic, after);
            self.code.outline.anchor = Some((late, None));
        }
    }

    fn describe(&mut self, id: NodeId, mnemonic: Word, effects: Arc<Effects>) {
        let node = &mut self.code.nodes[id.0 as usize];
        (node.mnemonic, node.effects) = (mnemonic, effects);
    }

    fn effects_of(
        &mut self,
        instruction: &Instruction,
        context: &Context,
    ) -> Result<Arc<Effects>, Unmatched> {
        match self.machine.key(instruction).map(|key| self.keyed_effects.entry(key)) {
            Some(Entry::Occupied(known)) => Ok(known.get().clone()),
            Some(Entry::Vacant(entry)) => {
                Ok(entry.insert(Arc::new(self.machine.effects(instruction, context)?)).clone())
            }
            None => self.machine.effects(instruction, context).map(|it| self.share(it)),
        }
    }

    fn share(&mut self, effects: Effects) -> Arc<Effects> {
        self.effects.get(&effects).cloned().unwrap_or_else(|| {
            let shared = Arc::new(effects);
            self.effects.insert(shared.clone());
            shared
        })
    }

    fn add_bytes(
        &mut self,
        context: &Context,
        bytes: impl Iterator<Item = Option<u8>>,
        span: Span,
    ) {
        self.follow(context);
        let symbol = self.mentions.first().copied();
        self.bytes.extend(bytes.map(|value| Byte { value, symbol, span }));
        if self.bytes.len() > MAX_PENDING {
            self.decode();
        }
    }

    /// Adds an integer, an `.inst`, or one item of a fill.
    fn add_number(&mut self, context: &Context, data: &Data<'_>, value: Option<i64>, span: Span) {
        let bytes = self.machine.bytes_of(data, value.unwrap_or(0), context.mode());
        self.add_bytes(context, bytes.into_iter().map(|byte| value.map(|_| byte)), span);
    }

    /// Turns the bytes that wait into nodes.
    fn decode(&mut self) {
        if self.bytes.is_empty() {
            return;
        }
        let bytes = std::mem::take(&mut self.bytes);
        let values: Vec<u8> = bytes.iter().map(|byte| byte.value.unwrap_or(0)).collect();
        let mode = self.mode.map(|mode| if mode.thumb { 16 } else { mode.bits });
        let mut at = 0;
        while at < bytes.len() && !self.is_full {
            let decoded = match bytes[at].value {
                Some(_) => self.machine.decode(&values[at..], mode),
                None => Err(Unmatched::Unknown("an instruction whose encoding is a symbol".into())),
            };
            let mut decoded = match decoded {
                Ok(decoded) => decoded,
                Err(Unmatched::Unknown(why) | Unmatched::Invalid(why)) => {
                    let size = Some((bytes.len() - at) as u32);
                    self.delayed = None;
                    self.push(NodeKind::Opaque(why.into()), size, bytes[at].span);
                    return;
                }
            };
            let own = &bytes[at..(at + decoded.length.max(1)).min(bytes.len())];
            if let Some(field) = own.iter().find(|byte| byte.value.is_none()) {
                relocate(&mut decoded.effects, field.symbol);
            }
            let span = own[0].span.to(own[own.len() - 1].span);
            if let Some(id) = self.push(NodeKind::Encoded, Some(own.len() as u32), span) {
                let role = (self.rules.role)(&decoded.mnemonic, None);
                self.code.outline.roles.extend(role.map(|it| (id, it)));
                let effects = self.share(decoded.effects);
                self.complete(id, Word::new(&decoded.mnemonic).unwrap_or_default(), effects);
            }
            at += own.len();
        }
    }

    /// Notes that a function ends here: the one called `symbol`, or whichever is open.
    fn end_function(&mut self, context: &Context, symbol: Option<Symbol>) {
        self.decode();
        self.follow(context);
        if let Some(&last) = self.tails.get(&self.subsection) {
            self.code.outline.end_function(last, symbol);
        }
    }

    fn data_in_code(&mut self, context: &Context, data: &Data<'_>, span: Span) {
        let number = |expr: &Expr| context.evaluate(expr).ok()?.as_constant();
        let kind = match data {
            Data::Integer { value, .. } | Data::Instruction { size: Some(_), value } => {
                return self.add_number(context, data, number(value), span);
            }
            Data::Bytes(bytes) => {
                return self.add_bytes(context, bytes.iter().copied().map(Some), span);
            }
            Data::Fill { count, value, .. } => {
                if let Some(count @ ..=MAX_FILL) = number(count) {
                    return (0..count)
                        .for_each(|_| self.add_number(context, data, number(value), span));
                }
                self.decode();
                let bytes = self.machine.bytes_of(data, number(value).unwrap_or(0), context.mode());
                match self
                    .machine
                    .decode(&bytes, None)
                    .is_ok_and(|one| one.effects == Effects::default())
                {
                    true => NodeKind::Padding,
                    false => NodeKind::Opaque("data of unknown length among instructions".into()),
                }
            }
            Data::Nops(_) | Data::Align { .. } | Data::Origin(_) => NodeKind::Padding,
            _ => NodeKind::Opaque("data among instructions".into()),
        };
        self.add(context, kind, None, span);
    }
}

/// Corrects the effects of an instruction that was decoded with zeros in place of `symbol`.
fn relocate(effects: &mut Effects, symbol: Option<Symbol>) {
    if let Flow::Jump(to) | Flow::Branch(to) | Flow::Call(to) = &mut effects.flow
        && matches!(to, Destination::Relative(_))
    {
        *to = symbol.map_or(Destination::Unknown, |symbol| Destination::Symbol(symbol, 0));
    } else {
        effects.transfers.clear();
        effects.memory.iter_mut().for_each(|access| access.address.inexact = true);
    }
}

fn section_kind(context: &Context) -> SectionKind {
    context.section(context.current_section()).kind()
}

impl Streamer for CodeBuilder {
    fn label(&mut self, context: &Context, symbol: Symbol, span: Span) {
        let kind = match section_kind(context) {
            SectionKind::Code => NodeKind::Label(symbol),
            _ => NodeKind::DataLabel(symbol),
        };
        let id = self.add(context, kind, Some(0), span);
        if let Some(id) = id {
            self.machine.label(symbol, context);
            self.code.labels.insert(symbol, id);
            self.in_slots.extend(self.delayed.map(|_| id));
            self.code.outline.label(context, id, symbol);
        }
    }

    fn attribute(&mut self, _: &Context, symbol: Symbol, attribute: Attribute, _: Span) {
        self.code.outline.attribute(symbol, attribute);
    }

    fn symbol_size(&mut self, context: &Context, symbol: Symbol, size: &Expr, _: Span) {
        // A size that is given ahead, or for another section's symbol, marks no place.
        let is_here = matches!(context.definition(symbol), Definition::Label(at) if at.section == context.current_section());
        let is_descriptor =
            self.code.label(symbol).is_some_and(|it| self.code.descriptor(it).is_some());
        if (is_here || is_descriptor)
            && section_kind(context) == SectionKind::Code
            && (size.as_constant().is_none()
                || self.code.label(symbol) != self.tails.get(&self.subsection).copied())
        {
            self.end_function(context, Some(symbol));
        }
    }

    fn relocation(&mut self, _: &Context, _: &Expr, kind: &str, value: Option<&Expr>, _: Span) {
        if let Some(target) = value.and_then(Expr::as_symbol).filter(|_| kind == "BFD_RELOC_NONE") {
            self.decode();
            let next = self.code.end();
            self.code.outline.destinations.entry(next).or_default().push(target);
        }
    }

    fn reference(&mut self, _: &Context, symbol: Symbol, _: Span) {
        self.mentions.push(symbol);
    }

    fn resolved_reference(&mut self, _: &Context, _: Symbol, _: Span) {}

    fn section(&mut self, _: &Context, _: SectionId, _: SectionChange, _: Span) {
        self.decode();
        self.code.tables.end_table();
        self.delayed = None;
        self.code.outline.anchor = None;
    }

    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        let size = instruction.size.map(u32::from);
        let Some(id) = self.add(context, NodeKind::Instruction, size, instruction.span) else {
            return;
        };
        match self.effects_of(instruction, context) {
            Ok(effects) => {
                self.code.outline.instruction(
                    (&self.machine, &self.rules),
                    id,
                    instruction,
                    &effects,
                );
                self.complete(id, instruction.mnemonic, effects);
            }
            Err(why) => {
                self.delayed = None;
                let what = format!("the instruction `{}`", instruction.mnemonic);
                let node = &mut self.code.nodes[id.0 as usize];
                (node.kind, node.mnemonic) = (NodeKind::Opaque(what.into()), instruction.mnemonic);
                let refusals = &mut self.code.refusals;
                refusals.extend((refusals.len() < MAX_PENDING).then_some((instruction.span, why)));
            }
        }
        if self.code[id].destination().is_none() {
            self.code.address_taken.append(&mut self.mentions);
        }
    }

    fn data(&mut self, context: &Context, data: &Data<'_>, span: Span) {
        let kind = section_kind(context);
        if kind == SectionKind::Code {
            self.data_in_code(context, data, span);
        }
        // The running program cannot see what is not loaded.
        if kind != SectionKind::Metadata && !self.is_full {
            if matches!(data, Data::Integer { .. } | Data::Leb128 { .. }) {
                self.code.address_taken.extend(self.mentions.first());
            }
            self.code.tables.add(&self.mentions, kind != SectionKind::Code);
            self.code.outline.data(
                context,
                (data, span),
                &self.mentions,
                kind == SectionKind::Code,
            );
        }
        self.mentions.clear();
    }

    fn cfi(&mut self, context: &Context, cfi: &Cfi, span: Span) {
        self.add(context, NodeKind::Cfi(Box::new(cfi.clone())), Some(0), span);
        if *cfi == Cfi::End {
            self.end_function(context, None);
        }
    }

    fn mode(&mut self, _: &Context, _: Mode, _: Span) {
        self.decode();
    }

    fn statement(&mut self, context: &Context, text: &[u8], span: Span) {
        self.mentions.clear();
        let text = text.trim_ascii();
        self.code.outline.is_compiled |= text.starts_with(b".ident") || text == b".addrsig";
        if let Some(Ok(text)) =
            self.code.outline.prologues.wants(text).then(|| str::from_utf8(text))
        {
            self.decode();
            let (name, operands) =
                text.split_at(text.find([' ', '\t', '{', '#']).unwrap_or(text.len()));
            let (machine, next) = (&self.machine, self.code.end());
            let directive =
                Directive { context, machine, name, operands: operands.trim(), span, next };
            if self.code.outline.prologues.apply(&directive) {
                self.end_function(context, None);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::code_of;

    /// Effects are shared by key, so an instruction must not get those of one that is nearly the same.
    #[test]
    fn an_instruction_has_the_effects_that_it_has_alone() {
        let lines = [
            "addl $1, 8(%rax,%rbx,2)",
            "addl $2, 8(%rax,%rbx,2)",
            "addl $1, 9(%rax,%rbx,2)",
            "addl $1, 8(%rbx,%rax,2)",
            "addl $1, 8(%rax,%rbx,4)",
            "addl $1, %fs:8(%rax,%rbx,2)",
            "addq $1, 8(%rax,%rbx,2)",
            "vaddps %zmm1, %zmm2, %zmm3",
            "vaddps %zmm1, %zmm2, %zmm3{%k1}",
            "vaddps (%rax), %zmm2, %zmm3",
            "vaddps (%rax){1to16}, %zmm2, %zmm3",
            "bsf %eax, %ebx",
            "rep; bsf %eax, %ebx",
            ".code32; bsf %eax, %ebx; .code64",
            ".intel_syntax; bsf %eax, %ebx; .att_syntax",
            ".intel_syntax noprefix; inc byte ptr [rax]; .att_syntax",
            ".intel_syntax noprefix; inc word ptr [rax]; .att_syntax",
        ];
        let last_effects = |text: &str| {
            code_of("x86_64-linux", text).instructions().next_back().unwrap().1.effects.clone()
        };
        for line in lines {
            assert_eq!(
                last_effects(&format!("{}; {line}", lines.join("; "))),
                last_effects(line),
                "{line}"
            );
        }
    }
}
