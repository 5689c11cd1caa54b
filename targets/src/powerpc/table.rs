//! The kinds of operand that `instructions.txt` names.

use super::register::{
    FIRST_ACCUMULATOR, FIRST_BIT, FIRST_FIELD, FIRST_FLOAT, FIRST_VECTOR, FIRST_VSX,
};
use crate::isa_table::{Class, Field, IsaTable, Kind, Range};

const EVEN: u64 = 0x5555_5555_5555_5555;
const GENERAL: Class = Class::new("a general register", 0, 32);
const BASE: Class = GENERAL.or_zero();
const FLOAT: Class = Class::new("a floating-point register", FIRST_FLOAT, 32);
const VECTOR: Class = Class::new("a vector register", FIRST_VECTOR, 32);
const VSX: Class = Class::new("a VSX register", FIRST_VSX, 64);
const FIELD: Class = Class::new("a condition field", FIRST_FIELD, 8);
const BIT: Class = Class::new("a condition bit", FIRST_BIT, 32);

pub(super) static TABLE: IsaTable = IsaTable::new(
    include_str!("instructions.txt"),
    &[
        Field::register("rt", GENERAL),
        Field::register("ra", GENERAL),
        Field::register("rb", GENERAL),
        Field::register("rc", GENERAL),
        Field::register("ra0", BASE),
        Field::register("rp", GENERAL.only("an even general register", EVEN)),
        Field::register("ft", FLOAT),
        Field::register("fa", FLOAT),
        Field::register("fb", FLOAT),
        Field::register("fc", FLOAT),
        Field::register("vt", VECTOR),
        Field::register("va", VECTOR),
        Field::register("vb", VECTOR),
        Field::register("vc", VECTOR),
        Field::register("xt", VSX),
        Field::register("xa", VSX),
        Field::register("xb", VSX),
        Field::register("xc", VSX),
        Field::register("xp", VSX.only("an even VSX register", EVEN)),
        Field::register("acc", Class::new("an accumulator", FIRST_ACCUMULATOR, 8)),
        Field::register("bf", FIELD),
        Field::register("bg", FIELD),
        Field::register("bt", BIT),
        Field::register("ba", BIT),
        Field::register("bb", BIT),
        Field::integer("si", Range::signed(16)),
        Field::integer("ui", Range::unsigned(16)),
        // Assemblers take either reading of 16 bits here.
        Field::integer("hi", Range::new(-0x8000, 0xffff)),
        Field::integer("negated", Range::new(-0xffff, 0x8000)),
        Field::integer("s5", Range::signed(5)),
        Field::integer("u2", Range::unsigned(2)),
        Field::integer("u4", Range::unsigned(4)),
        Field::integer("u5", Range::unsigned(5)),
        Field::integer("u6", Range::unsigned(6)),
        Field::integer("i", Range::ANY),
        Field::integer("n", Range::new(0, 1023)),
        Field::integer("m", Range::new(0, 255)),
        Field::integer("k", Range::new(0, 255)),
        Field::memory("d", BASE, Range::signed(16)),
        Field::memory("ds", BASE, Range::signed(16).by(4)),
        Field::memory("dq", BASE, Range::signed(16).by(16)),
        Field::memory("dp", BASE, Range::signed(34)),
        Field::new("t", Kind::Target),
        Field::new("x", Kind::Any),
    ],
);
