//! Registers by name. Their numbers are iced-x86's.

use std::ops::Range;

use asmlens_mc as mc;
use iced_x86::Register as Iced;

use crate::{Arch, Os, Triple};

/// APX's r16 to r31, which iced lacks, follow its own in four widths.
const APX: u16 = 256;

/// `%eiz` and `%riz`, which stand for no index at all.
pub(super) const NO_INDEX: mc::Register = of(Iced::None);

pub(super) const fn of(register: Iced) -> mc::Register {
    mc::Register(register as u16)
}

/// The register whose name, in either case and without its `%`, is all of `name`.
pub(super) fn find(name: &[u8]) -> Option<mc::Register> {
    at_start(name).filter(|&(_, length)| length == name.len()).map(|(register, _)| register)
}

/// The register whose name `text` starts with, and the name's length.
///
/// Compiler output is mostly registers, in no order that a branch predictor could learn. So this
/// finds the end of the name without branches (SWAR), and then probes a hash table.
#[inline(always)]
pub(super) fn at_start(text: &[u8]) -> Option<(mc::Register, usize)> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let bytes = text.first_chunk().copied().unwrap_or_else(|| padded(text));
    let (word, lower) = (u64::from_le_bytes(bytes), u64::from_le_bytes(bytes) | (EACH * 0x20));
    let reaches = |word: u64, least: u8| (word & (EACH * 0x7f)) + EACH * u64::from(0x80 - least);
    let within = |word, first, last: u8| reaches(word, first) & !reaches(word, last + 1);
    let alphanumeric = (within(word, b'0', b'9') | within(lower, b'a', b'z')) & !word;
    let length = (!alphanumeric & (EACH * 0x80)).trailing_zeros() as usize / 8;
    if !(1..=5).contains(&length) || matches!(bytes[length], b'_' | b'.' | b'$' | 0x80..) {
        return None;
    }
    let name = lower & ((1 << (8 * length)) - 1);
    let mut slot = first_slot(name);
    while TABLE[slot] >> 16 != name {
        if TABLE[slot] == 0 {
            return None;
        }
        slot = (slot + 1) % SLOTS;
    }
    Some((mc::Register(TABLE[slot] as u16), length))
}

/// The usual name of a register.
pub(super) fn name(register: mc::Register) -> Option<String> {
    let listed = LISTED.iter().find_map(|&(names, first)| {
        names.split_terminator(' ').nth(register.0.checked_sub(first as u16)?.into())
    });
    let numbered = || {
        NUMBERED.iter().find_map(|(prefix, numbers, suffix, first)| {
            let number = numbers.start + register.0.checked_sub(*first)?;
            numbers.contains(&number).then(|| format!("{prefix}{number}{suffix}"))
        })
    };
    match is_within(register, Iced::ST0, Iced::ST7) {
        true => Some(format!("st({})", register.0 - Iced::ST0 as u16)),
        false => listed.map(String::from).or_else(numbered),
    }
}

#[cold]
fn padded(text: &[u8]) -> [u8; 8] {
    std::array::from_fn(|index| text.get(index).copied().unwrap_or(0))
}

/// Names with a space after each, for the registers from this one on.
const LISTED: [(&str, Iced); 7] = [
    ("al cl dl bl ah ch dh bh spl bpl sil dil ", Iced::AL),
    ("ax cx dx bx sp bp si di ", Iced::AX),
    ("eax ecx edx ebx esp ebp esi edi ", Iced::EAX),
    ("rax rcx rdx rbx rsp rbp rsi rdi ", Iced::RAX),
    ("eip rip es cs ss ds fs gs ", Iced::EIP),
    ("axl cxl dxl bxl ", Iced::AL),
    ("st ", Iced::ST0),
];

/// A prefix, the numbers that follow it, a suffix, and the first of these registers.
const NUMBERED: [(&str, Range<u16>, &str, u16); 20] = [
    ("r", 8..16, "b", Iced::R8L as u16),
    ("r", 8..16, "l", Iced::R8L as u16),
    ("r", 8..16, "w", Iced::R8W as u16),
    ("r", 8..16, "d", Iced::R8D as u16),
    ("r", 8..16, "", Iced::R8 as u16),
    ("r", 16..32, "b", APX),
    ("r", 16..32, "w", APX + 16),
    ("r", 16..32, "d", APX + 32),
    ("r", 16..32, "", APX + 48),
    ("xmm", 0..32, "", Iced::XMM0 as u16),
    ("ymm", 0..32, "", Iced::YMM0 as u16),
    ("zmm", 0..32, "", Iced::ZMM0 as u16),
    ("tmm", 0..8, "", Iced::TMM0 as u16),
    ("mm", 0..8, "", Iced::MM0 as u16),
    ("k", 0..8, "", Iced::K0 as u16),
    ("cr", 0..16, "", Iced::CR0 as u16),
    ("dr", 0..16, "", Iced::DR0 as u16),
    ("db", 0..16, "", Iced::DR0 as u16),
    ("tr", 0..8, "", Iced::TR0 as u16),
    ("bnd", 0..4, "", Iced::BND0 as u16),
];

const SLOTS: usize = 1024;

/// A hash table with linear probing. Each entry is a name's bytes, above the register's 16 bits.
static TABLE: [u64; SLOTS] = {
    let mut table = [0; SLOTS];
    let mut row = 0;
    while row < LISTED.len() {
        let (mut text, mut register, mut name) =
            (LISTED[row].0.as_bytes(), LISTED[row].1 as u16, 0);
        while let [byte, rest @ ..] = text {
            name = match *byte {
                b' ' => {
                    insert(&mut table, name, register);
                    register += 1;
                    0
                }
                byte => append(name, &[byte]),
            };
            text = rest;
        }
        row += 1;
    }
    row = 0;
    while row < NUMBERED.len() {
        let (prefix, numbers, suffix, first) = &NUMBERED[row];
        let mut number = numbers.start;
        while number < numbers.end {
            let digits = [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8];
            let name =
                append(append(0, prefix.as_bytes()), digits.split_at((number < 10) as usize).1);
            insert(&mut table, append(name, suffix.as_bytes()), *first + number - numbers.start);
            number += 1;
        }
        row += 1;
    }
    insert(&mut table, append(0, b"eiz"), NO_INDEX.0);
    insert(&mut table, append(0, b"riz"), NO_INDEX.0);
    table
};

const fn append(mut name: u64, mut text: &[u8]) -> u64 {
    while let [byte, rest @ ..] = text {
        name |= (*byte as u64) << (64 - name.leading_zeros()).next_multiple_of(8);
        text = rest;
    }
    name
}

#[inline(always)]
const fn first_slot(name: u64) -> usize {
    (name.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize
}

const fn insert(table: &mut [u64; SLOTS], name: u64, register: u16) {
    let mut slot = first_slot(name);
    while table[slot] != 0 {
        slot = (slot + 1) % SLOTS;
    }
    table[slot] = name << 16 | register as u64;
}

fn is_within(register: mc::Register, first: Iced, last: Iced) -> bool {
    (first as u16..=last as u16).contains(&register.0)
}

/// The number of one of APX's general registers, and the register of its width that has number 8.
#[cfg(feature = "effects")]
pub(super) fn extended(register: mc::Register) -> Option<(u8, Iced)> {
    let index = register.0.checked_sub(APX)?;
    let first = [Iced::R8L, Iced::R8W, Iced::R8D, Iced::R8].get(usize::from(index / 16))?;
    Some((16 + (index % 16) as u8, *first))
}

pub(super) fn is_segment(register: mc::Register) -> bool {
    is_within(register, Iced::ES, Iced::GS)
}

pub(super) fn is_mask(register: mc::Register) -> bool {
    is_within(register, Iced::K0, Iced::K7)
}

pub(super) fn is_test(register: mc::Register) -> bool {
    is_within(register, Iced::TR0, Iced::TR7)
}

pub(super) fn is_vector(register: mc::Register) -> bool {
    is_within(register, Iced::XMM0, Iced::ZMM31)
}

/// Whether the register exists only in 64-bit code.
pub(super) fn needs_64_bits(register: mc::Register) -> bool {
    is_within(register, Iced::SPL, Iced::R15L)
        || is_within(register, Iced::R8W, Iced::R15W)
        || is_within(register, Iced::R8D, Iced::RIP)
        || is_vector(register) && (register.0 - Iced::XMM0 as u16) % 32 >= 8
        || register.0 >= Iced::TMM0 as u16
}

/// The register's number in `.cfi_*` directives.
pub(super) fn dwarf_number(register: mc::Register, triple: &Triple) -> Option<u32> {
    let among = |first: Iced, last: Iced| {
        is_within(register, first, last).then(|| usize::from(register.0 - first as u16))
    };
    let counted =
        |&(first, last, number): &(Iced, Iced, u32)| Some(number + among(first, last)? as u32);
    let shared = (Iced::ES, Iced::GS, if triple.arch() == Arch::X86_64 { 50 } else { 40 });
    if triple.arch() == Arch::X86_64 {
        let runs = [
            (Iced::R8, Iced::R15, 8),
            (Iced::RIP, Iced::RIP, 16),
            (Iced::XMM0, Iced::XMM15, 17),
            (Iced::ST0, Iced::ST7, 33),
            (Iced::MM0, Iced::MM7, 41),
            (Iced::XMM16, Iced::XMM31, 67),
            (Iced::K0, Iced::K7, 118),
            shared,
        ];
        let extended = || register.0.checked_sub(APX + 48).map(|index| 130 + u32::from(index));
        let legacy = among(Iced::RAX, Iced::RDI).map(|index| [0, 2, 1, 3, 7, 6, 4, 5][index]);
        return legacy.or_else(|| runs.iter().find_map(counted)).or_else(extended);
    }
    let runs = [
        (Iced::EAX, Iced::EDI, 0),
        (Iced::EIP, Iced::EIP, 8),
        (Iced::ST0, Iced::ST7, 11),
        (Iced::XMM0, Iced::XMM7, 21),
        (Iced::MM0, Iced::MM7, 29),
        (Iced::K0, Iced::K7, 93),
        shared,
    ];
    // Apple's unwind tables have esp and ebp the other way round.
    let swapped = |number| {
        if triple.os() == Os::Darwin && matches!(number, 4 | 5) { number ^ 1 } else { number }
    };
    runs.iter().find_map(counted).map(swapped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_iceds_numbers() {
        let has_own_name = |it: &Iced| {
            (Iced::AL..=Iced::TMM7).contains(it) && !(Iced::ST0..=Iced::ST7).contains(it)
        };
        for register in Iced::values().filter(has_own_name) {
            assert_eq!(
                find(format!("{register:?}").as_bytes()),
                Some(of(register)),
                "{register:?}"
            );
        }
        for name in ["", "r", "r7", "rax_", "rax.1", "xmm32", "xmm01", "k8", "raxé", "xmm100"] {
            assert_eq!(at_start(name.as_bytes()), None, "{name}");
        }
    }

    #[test]
    fn dwarf_numbers_agree_with_their_names() {
        for triple in ["x86_64-linux-gnu", "i686-linux-gnu", "i686-apple-darwin"] {
            let triple: Triple = triple.parse().unwrap();
            let named =
                |number| Some((number, find(triple.dwarf_register_name(number)?.as_bytes())?));
            for (number, register) in (0..200).filter_map(named) {
                assert_eq!(dwarf_number(register, &triple), Some(number));
            }
        }
    }
}
