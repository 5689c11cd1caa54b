//! Calling conventions.

use super::X86Machine;
use crate::effects::{Abi, Bank, InstructionSet, Reg, RegSet};

/// A convention's general and vector registers. Masks have a bit for each register's number.
struct CallingConvention {
    preserved: u32,
    /// Of these, only the low 128 bits are preserved.
    preserved_vectors: u32,
    arguments: &'static [u8],
    vector_arguments: u32,
    red_zone: u32,
}

const SYSTEM_V: CallingConvention = CallingConvention {
    preserved: 0xf028,
    preserved_vectors: 0,
    // `al` holds the number of vector arguments of a variadic call.
    arguments: &[7, 6, 2, 1, 8, 9, 0],
    vector_arguments: 0xff,
    red_zone: 128,
};

const WINDOWS: CallingConvention = CallingConvention {
    preserved: 0xf0e8,
    preserved_vectors: 0xffc0,
    arguments: &[1, 2, 8, 9],
    vector_arguments: 0xf,
    red_zone: 0,
};

const CDECL: CallingConvention = CallingConvention {
    preserved: 0xe8,
    preserved_vectors: 0,
    arguments: &[],
    vector_arguments: 0x7,
    ..WINDOWS
};

impl X86Machine {
    pub(super) fn convention(&self, name: &str) -> Option<Abi> {
        let convention = match (self.bits, name.strip_suffix("-unwind").unwrap_or(name)) {
            (64, "win64" | "efiapi") => WINDOWS,
            (64, "C" | "system" | "cdecl") if self.is_windows => WINDOWS,
            (64, "C" | "system" | "cdecl" | "sysv64") => SYSTEM_V,
            (32, "C" | "system" | "cdecl" | "efiapi" | "stdcall") => CDECL,
            (32, "fastcall") => CallingConvention { arguments: &[1, 2], ..CDECL },
            (32, "thiscall") => CallingConvention { arguments: &[1], ..CDECL },
            _ => return None,
        };
        let registers = |bank, mask| RegSet::new(bank, mask).iter();
        let whole = |reg: Reg| reg.low(self.width(reg.bank));
        let kept_vectors = || registers(Bank::Vector, convention.preserved_vectors);
        let scratch = [
            (Bank::General, self.all() & !convention.preserved & !(1 << 4)),
            (Bank::Vector, self.all_vectors() & !convention.preserved_vectors),
            (Bank::Mask, 0xff),
            (Bank::X87, 0xff),
            (Bank::Mmx, 0xff),
            (Bank::Tile, if self.bits == 64 { 0xff } else { 0 }),
        ];
        let mut clobbered = Vec::with_capacity(80);
        for (bank, mask) in scratch {
            clobbered.extend(registers(bank, mask).map(whole));
        }
        clobbered.extend(kept_vectors().map(|reg| reg.slice(128, 384)));
        let arguments = convention.arguments.iter().map(|&number| Reg::new(Bank::General, number));
        Some(Abi {
            clobbered,
            preserved: (registers(Bank::General, convention.preserved).map(whole))
                .chain(kept_vectors().map(|reg| reg.low(128)))
                .collect(),
            arguments: arguments
                .chain(registers(Bank::Vector, convention.vector_arguments))
                .collect(),
            red_zone: convention.red_zone,
        })
    }
}
