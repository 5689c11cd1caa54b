//! The table's language, on a made-up CPU.

use asmlens_mc::{Context, Expr, Instruction, Memory, Operand, OperandKind, Register, Span, Word};

use super::{Builder, Class, Field, IsaTable, Kind, Range, Semantics};
use crate::effects::{
    Access, Address, Bank, Clobber, Destination, Effects, Flags, Flow, Operation, Place, Reg,
    Slice, Transfer, Unmatched, When,
};

const GENERAL: Class = Class::new("a register", 0, 8);

static TABLE: IsaTable = IsaTable::new(
    "add{,.=record}   | rt,ra,rb  | rt = ra + rb
     addis            | rt,ra0,si | rt = ra0 + si:16<<16
     xor              | rt,ra,rb  | rt = ra xor rb
     l{b=8,w=32}u     | rt,d      | rt = [d]:N; d.base = &d | d.base!=rt
     inc              | d         | [d]:32 = [d]:32 + 1
     cas              | rt,d      | maybe rt:32 [d]:32 <- rt:32 rt' [d]:32
     neg              | rt?,ra    | rt = neg ra
     jr               | ra        | <- ra; return           | ra==7
     jr               | ra        | jump ra
     ld               | rt,d      | @wide                   | 128
     @record          |           | $cc <-",
    &[
        Field::new("rt", Kind::Register(GENERAL)),
        Field::new("ra", Kind::Register(GENERAL)),
        Field::new("rb", Kind::Register(GENERAL)),
        Field::new("ra0", Kind::Register(GENERAL.or_zero())),
        Field::new("si", Kind::Integer(Range::new(-0x8000, 0xffff))),
        Field::new(
            "d",
            Kind::Memory {
                base: GENERAL.or_zero(),
                index: None,
                displacement: Range::signed(8).by(4),
            },
        ),
    ],
);

struct Toy;

impl Semantics for Toy {
    fn word_bits(&self) -> u16 {
        64
    }

    fn slice(&self, register: Register) -> Option<Slice> {
        Some(r(register.0 as u8))
    }

    fn named(&self, name: &str) -> Option<Clobber> {
        (name == "cc").then_some(Clobber::Flags(Flags::ZERO))
    }

    fn admits(&self, condition: &str, _: &Instruction) -> Result<(), String> {
        Err(format!("needs {condition} bits"))
    }

    fn irregular(&self, _: &str, builder: &mut Builder<'_>) -> Result<(), Unmatched> {
        builder.run("rt rt' <- [d]:128")
    }
}

fn r(number: u8) -> Slice {
    Reg::new(Bank::General, number).low(64)
}

/// The effects of text such as `lwu 1 8(2)`, in which registers are bare numbers.
fn effects(text: &str) -> Result<Effects, Unmatched> {
    let mut words = text.split(' ');
    let mut instruction = Instruction::default();
    instruction.mnemonic = Word::new(words.next().unwrap()).unwrap();
    let number = |text: &str| Expr::Constant(text.parse().unwrap());
    for word in words {
        let kind = match word.trim_end_matches(')').split_once('(') {
            Some((offset, base)) => {
                let mut memory = Memory::default();
                memory.displacement = Some(number(offset));
                memory.base = Some(Register(base.parse().unwrap()));
                OperandKind::Memory(memory)
            }
            None => OperandKind::Immediate(number(word)),
        };
        instruction.operands.push(Operand::new(kind, Span::default()));
    }
    TABLE.classify(&mut instruction);
    let context = Context::new(asmlens_mc::ObjectFormat::Elf);
    TABLE.effects(&Toy, &instruction, Some(&context))
}

fn transfers(text: &str) -> Vec<Transfer> {
    effects(text).unwrap().transfers.to_vec()
}

#[test]
fn every_row_applies() {
    TABLE.exercise(&Toy);
}

#[test]
fn a_choice_adds_its_definition() {
    assert_eq!(effects("add 1 2 3").unwrap().flags_written, Flags::NONE);
    assert_eq!(effects("add. 1 2 3").unwrap().flags_written, Flags::ZERO);
}

#[test]
fn zero_and_constants_are_folded() {
    assert_eq!(transfers("addis 1 0 65535"), [Transfer::copy(r(1), -0x10000)]);
    assert_eq!(transfers("addis 1 1 2"), [Transfer::advance(r(1), 0x20000)]);
    assert_eq!(transfers("xor 1 2 2"), [Transfer::copy(r(1), 0)]);
    assert!(effects("xor 1 2 2").unwrap().reads.is_empty());
}

#[test]
fn a_load_updates_its_base() {
    let load = effects("lwu 1 8(2)").unwrap();
    assert_eq!((load.memory[0].address, load.memory[0].size), (Address::based(r(2), 8), Some(4)));
    assert_eq!(
        load.transfers[..],
        [Transfer::copy(r(1), Place::Memory(0)), Transfer::advance(r(2), 8)]
    );
    assert_eq!(load.reads[..], [Access::named(r(2))]);
    assert_eq!(load.nonzero_registers, 1 << 2);
}

#[test]
fn a_read_and_a_write_of_one_place_are_one_access() {
    let memory = effects("inc 0(2)").unwrap().memory;
    assert!(memory.len() == 1 && memory[0].reads && memory[0].writes);
    let swap = effects("cas 2 0(4)").unwrap();
    assert_eq!(swap.writes[..], [Access::named(r(2).reg.low(32)).only(When::Sometimes)]);
    assert!(swap.reads.contains(&Access::implicit(r(3))));
}

#[test]
fn an_omitted_register_is_the_first() {
    assert_eq!(transfers("neg 3"), [Transfer::new(r(0), Operation::Negate(r(3).into()))]);
}

#[test]
fn conditions_choose_the_row() {
    assert_eq!(effects("jr 7").unwrap().flow, Flow::Return);
    assert_eq!(effects("jr 6").unwrap().flow, Flow::Jump(Destination::Indirect(r(6).into())));
}

#[test]
fn a_refusal_names_the_operand() {
    for (text, message) in [
        ("add 1 2", "`add` does not take 2 operands"),
        ("add 1 2 8", "operand 3 of `add` must be a register"),
        ("lwu 1 6(2)", "operand 2 of `lwu` must be a multiple of 4 from -128 to 124"),
        ("lwu 2 8(2)", "operand 2 of `lwu` must differ from operand 1"),
        ("ld 2 8(3)", "`ld` needs 128 bits"),
    ] {
        assert_eq!(effects(text), Err(Unmatched::Invalid(message.into())));
    }
    assert_eq!(effects("frob"), Err(Unmatched::Unknown("instruction `frob`".into())));
}
