//! The kinds of operand that `instructions.txt` names.

use super::register::{FIRST_ACCESS, FIRST_CONTROL, FIRST_FLOAT, FIRST_VECTOR};
use crate::isa_table::{Class, Field, IsaTable, Kind, Range};

const GENERAL: Class = Class::new("a general register", 0, 16);
const PAIR: Class = GENERAL.only("an even general register", 0x5555);
const BASE: Class = GENERAL.or_zero();
const FLOAT: Class = Class::new("a floating-point register", FIRST_FLOAT, 16);
/// The other half of a `long double` is two registers further on.
const FLOAT_PAIR: Class = FLOAT.only("the first of a pair of floating-point registers", 0x3333);
const VECTOR: Class = Class::new("a vector register", FIRST_VECTOR, 32);
const ACCESS: Class = Class::new("an access register", FIRST_ACCESS, 16);
const CONTROL: Class = Class::new("a control register", FIRST_CONTROL, 16);

const SHORT: Range = Range::unsigned(12);
const LONG: Range = Range::signed(20);

pub(super) static TABLE: IsaTable = IsaTable::new(
    include_str!("instructions.txt"),
    &[
        Field::register("r1", GENERAL),
        Field::register("r2", GENERAL),
        Field::register("r3", GENERAL),
        Field::register("r0", BASE),
        Field::register("p1", PAIR),
        Field::register("p2", PAIR),
        Field::register("f1", FLOAT),
        Field::register("f2", FLOAT),
        Field::register("f3", FLOAT),
        Field::register("x1", FLOAT_PAIR),
        Field::register("x2", FLOAT_PAIR),
        Field::register("v1", VECTOR),
        Field::register("v2", VECTOR),
        Field::register("v3", VECTOR),
        Field::register("v4", VECTOR),
        Field::register("a1", ACCESS),
        Field::register("a2", ACCESS),
        Field::register("c1", CONTROL),
        Field::register("c2", CONTROL),
        Field::integer("m", Range::unsigned(4)),
        Field::integer("m2", Range::unsigned(4)),
        Field::integer("m3", Range::unsigned(4)),
        Field::integer("u8", Range::unsigned(8)),
        Field::integer("from", Range::unsigned(8)),
        Field::integer("to", Range::unsigned(8)),
        Field::integer("s8", Range::signed(8)),
        Field::integer("u16", Range::unsigned(16)),
        Field::integer("s16", Range::signed(16)),
        Field::integer("u32", Range::unsigned(32)),
        Field::integer("s32", Range::signed(32)),
        Field::integer("i", Range::ANY),
        // `d` has an index and a base, `s` only a base, and `y` a long displacement.
        Field::new("d", Kind::Memory { base: BASE, index: Some(BASE), displacement: SHORT }),
        Field::new("dy", Kind::Memory { base: BASE, index: Some(BASE), displacement: LONG }),
        Field::new("dv", Kind::Memory { base: BASE, index: Some(VECTOR), displacement: SHORT }),
        Field::memory("s", BASE, SHORT),
        Field::memory("s2", BASE, SHORT),
        Field::memory("sy", BASE, LONG),
        Field::new("l", Kind::Span { base: BASE, displacement: SHORT }),
        Field::new("l2", Kind::Span { base: BASE, displacement: SHORT }),
        Field::new("t", Kind::Target),
    ],
);
