//! The registers, flags and memory that an instruction is run on, as one block of bytes.

use std::ops::Range;

use asmlens_targets::effects::{Address, Flags, MemoryAccess, Reg, Slice};

use crate::cpu::Cpu;

/// Where the program keeps the state.
pub(crate) const ADDRESS: u64 = 0x0800_0000;
pub(crate) const SIZE: usize = 1280;
/// The part that loads and stores are aimed at. Registers and flags come before it.
pub(crate) const MEMORY: Range<usize> = 896..SIZE;
/// The address of an instruction's first access.
pub(crate) const TARGET: u64 = ADDRESS + 1024;

#[derive(Clone)]
pub(crate) struct State<'a> {
    cpu: &'a Cpu,
    bytes: Vec<u8>,
}

impl<'a> State<'a> {
    pub(crate) fn new(cpu: &'a Cpu, bytes: &[u8]) -> Self {
        Self { cpu, bytes: bytes.into() }
    }

    /// A random state. Some rounds favour the values that compare equal, saturate or overflow.
    pub(crate) fn random(cpu: &'a Cpu, round: usize, random: &mut fastrand::Rng) -> Self {
        let mut bytes = vec![0; SIZE];
        random.fill(&mut bytes);
        match round % 6 {
            1 => {
                bytes.iter_mut().for_each(|byte| *byte = [0, 0xff, 0x80, 0x7f][*byte as usize % 4])
            }
            3 => bytes.iter_mut().for_each(|byte| *byte = if *byte < 8 { *byte } else { 0 }),
            _ => {}
        }
        (cpu.tidy)(&mut bytes);
        // The other bits of a status register select modes.
        cpu.flags.iter().for_each(|&(_, at, _)| bytes[at..at + 4].fill(0));
        let mut state = Self { cpu, bytes };
        for &(flag, ..) in cpu.flags {
            state.set_flag(flag, if random.bool() { random.u32(..) } else { 0 });
        }
        state
    }

    /// Whether a floating-point register is the leftmost half of a vector.
    pub(crate) fn has_scalars_first(&self) -> bool {
        ["s390x", "powerpc"].iter().any(|it| self.cpu.target.starts_with(it))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Every register, with its bytes.
    pub(crate) fn registers(&self) -> impl Iterator<Item = (Reg, Range<usize>)> {
        self.cpu.banks.iter().flat_map(|&(bank, first, size, count)| {
            let at = move |number| first + usize::from(number) * size;
            (0..count).map(move |number| (Reg::new(bank, number), at(number)..at(number + 1)))
        })
    }

    /// The bytes that hold `slice`.
    pub(crate) fn place(&self, slice: Slice) -> Range<usize> {
        let bank = self.cpu.banks.iter().find(|bank| bank.0 == slice.reg.bank).unwrap();
        let first = bank.1 + usize::from(slice.reg.number) * bank.2;
        // The emulator's registers may be narrower than the widest that exist.
        let byte = |bit: u16| first + usize::from(bit / 8).min(bank.2);
        byte(slice.start)..byte(slice.start + slice.bits)
    }

    /// The bytes that `access` covers, or all of memory if that is not known.
    pub(crate) fn memory(&self, access: &MemoryAccess) -> Range<usize> {
        let start = self.address(&access.address).wrapping_sub(ADDRESS) as usize;
        match access.size {
            Some(size) if is_exact(&access.address) => start..start + size as usize,
            _ => MEMORY,
        }
    }

    pub(crate) fn address(&self, address: &Address) -> u64 {
        let value = |slice| self.get(self.place(slice)) as u64;
        let index =
            address.index.map_or(0, |(index, scale)| value(index).wrapping_mul(scale as u64));
        let sum =
            address.base.map_or(0, value).wrapping_add(index).wrapping_add_signed(address.offset);
        sum & u64::MAX >> (64 - address.base.map_or(64, |base| base.bits))
    }

    pub(crate) fn get(&self, place: Range<usize>) -> u128 {
        let push = |value, &byte| value << 8 | u128::from(byte);
        // A driver stores registers with the lowest byte first, whatever the CPU's byte order is.
        match place.start >= MEMORY.start && self.cpu.target.starts_with("s390x") {
            true => self.bytes[place].iter().fold(0, push),
            false => self.bytes[place].iter().rev().fold(0, push),
        }
    }

    pub(crate) fn set(&mut self, place: Range<usize>, value: u128) {
        self.bytes[place.clone()].copy_from_slice(&value.to_le_bytes()[..place.len()]);
    }

    pub(crate) fn copy(&mut self, other: &Self, place: Range<usize>) {
        self.bytes[place.clone()].copy_from_slice(&other.bytes[place]);
    }

    /// Those of `flags` that the CPU has, one by one.
    pub(crate) fn each_of(&self, flags: Flags) -> impl Iterator<Item = Flags> + use<'a> {
        self.cpu.flags.iter().map(|entry| entry.0).filter(move |flag| flags.intersects(*flag))
    }

    /// The flags that the CPU has.
    pub(crate) fn all_flags(&self) -> Flags {
        self.cpu.flags.iter().fold(Flags::NONE, |all, entry| all | entry.0)
    }

    pub(crate) fn flag(&self, flag: Flags) -> u32 {
        let (word, mask) = self.flag_bits(flag);
        self.get(word) as u32 & mask
    }

    pub(crate) fn set_flag(&mut self, flag: Flags, bits: u32) {
        let (word, mask) = self.flag_bits(flag);
        self.set(word.clone(), (self.get(word) as u32 & !mask | bits & mask).into());
    }

    fn flag_bits(&self, flag: Flags) -> (Range<usize>, u32) {
        let &(_, at, mask) = self.cpu.flags.iter().find(|entry| entry.0 == flag).unwrap();
        (at..at + 4, mask)
    }
}

/// Whether registers and numbers are all that there is to `address`.
pub(crate) fn is_exact(address: &Address) -> bool {
    address.base.is_some() && address.symbol.is_none() && !address.inexact
}
