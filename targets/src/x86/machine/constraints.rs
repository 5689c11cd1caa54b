//! GCC's constraints and Rust's register classes.

use super::X86Machine;
use crate::effects::{Bank, Constraint, Flags, Reg, RegSet, RegisterClass};

const STACK_POINTER: u32 = 1 << 4;

impl X86Machine {
    pub(super) fn gcc_constraint(&self, text: &str) -> Option<(Constraint, usize)> {
        if let Some(rest) = text.strip_prefix("@cc") {
            let condition = rest.split(|it: char| !it.is_ascii_lowercase()).next()?;
            return Some((Constraint::Flags(tested_flags(condition)?), 3 + condition.len()));
        }
        let length = if text.starts_with(['Y', 'W', 'B', 'T', 'j']) { 2 } else { 1 };
        let set = |bank, mask| Constraint::Registers(RegSet::new(bank, mask));
        let general = |mask: u32| set(Bank::General, mask & self.all() & !STACK_POINTER);
        let constraint = match text.get(..length)? {
            "r" | "l" | "jr" | "jR" => general(u32::MAX),
            "q" if self.bits == 64 => general(u32::MAX),
            "q" | "Q" => general(0xf),
            "R" => general(0xff),
            "U" if self.bits == 64 && !self.is_windows => general(0x0fc7),
            "U" => general(0x0f07),
            "a" => general(1 << 0),
            "c" => general(1 << 1),
            "d" => general(1 << 2),
            "b" => general(1 << 3),
            "S" => general(1 << 6),
            "D" => general(1 << 7),
            "A" => Constraint::Pair(Reg::new(Bank::General, 0), Reg::new(Bank::General, 2)),
            "f" => set(Bank::X87, 0xff),
            "t" => set(Bank::X87, 1),
            "u" => set(Bank::X87, 2),
            "y" | "Ym" => set(Bank::Mmx, 0xff),
            "x" | "Yi" | "Yt" | "Y2" => set(Bank::Vector, self.all()),
            "v" | "Yv" | "Yw" => set(Bank::Vector, self.all_vectors()),
            "Yz" | "Y0" => set(Bank::Vector, 1),
            "k" => set(Bank::Mask, 0xff),
            "Yk" => set(Bank::Mask, 0xfe),
            "I" | "J" | "K" | "M" | "N" | "O" | "e" | "Z" | "We" | "Wz" | "Wd" | "Ws" => {
                Constraint::Immediate(1)
            }
            "L" => Constraint::Immediate(0xff),
            "G" | "C" => Constraint::Immediate(0),
            "Bm" | "jm" | "jo" => Constraint::Memory,
            "Ts" | "Tv" | "jp" => Constraint::Address,
            _ => return None,
        };
        Some((constraint, length))
    }

    pub(super) fn rust_class(&self, name: &str) -> Option<RegisterClass> {
        // A block cannot name the frame pointer, but LLVM gives it out where a function needs none.
        let general = self.all() & !STACK_POINTER;
        let (bank, mask, bits) = match name {
            "reg" => (Bank::General, general, self.bits.into()),
            "reg_abcd" => (Bank::General, 0xf, self.bits.into()),
            "reg_byte" => (Bank::General, if self.bits == 64 { general } else { 0xf }, 8),
            "xmm_reg" => (Bank::Vector, self.all(), 128),
            "ymm_reg" => (Bank::Vector, self.all(), 256),
            "zmm_reg" => (Bank::Vector, self.all_vectors(), 512),
            "kreg" => (Bank::Mask, 0xfe, 64),
            "kreg0" => (Bank::Mask, 1, 64),
            "x87_reg" => (Bank::X87, 0xff, 80),
            "mmx_reg" => (Bank::Mmx, 0xff, 64),
            "tmm_reg" => (Bank::Tile, 0xff, 512),
            _ => return None,
        };
        Some(RegisterClass { registers: RegSet::new(bank, mask), bits })
    }
}

/// The flags that a condition code tests.
pub(super) fn tested_flags(condition: &str) -> Option<Flags> {
    Some(match condition.strip_prefix('n').unwrap_or(condition) {
        "a" | "be" => Flags::CARRY | Flags::ZERO,
        "ae" | "b" | "c" => Flags::CARRY,
        "e" | "z" => Flags::ZERO,
        "g" | "le" => Flags::ZERO | Flags::SIGN | Flags::OVERFLOW,
        "ge" | "l" => Flags::SIGN | Flags::OVERFLOW,
        "o" => Flags::OVERFLOW,
        "p" => Flags::PARITY,
        "s" => Flags::SIGN,
        _ => return None,
    })
}
