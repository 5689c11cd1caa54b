//! The CPU type and subtype of a Mach-O header.

const X86: u32 = 7;
const ARM: u32 = 12;
const POWER_PC: u32 = 18;
const ABI_64: u32 = 1 << 24;
const ABI_64_32: u32 = 1 << 25;

/// `None` unless the triple is for Mach-O, on a CPU that it has a number for.
pub(crate) fn cpu_type(triple: &str) -> Option<(u32, u32)> {
    let (cpu, system) = triple.split_once('-')?;
    let systems = ["darwin", "macos", "ios", "tvos", "watchos", "xros", "driverkit", "macho"];
    if !system.split('-').any(|part| systems.iter().any(|name| part.starts_with(name))) {
        return None;
    }
    Some(match cpu {
        "i386" | "i486" | "i586" | "i686" => (X86, 3),
        "x86_64" => (X86 | ABI_64, 3),
        "x86_64h" => (X86 | ABI_64, 8),
        "arm64" | "aarch64" => (ARM | ABI_64, 0),
        "arm64e" => (ARM | ABI_64, 2),
        "arm64_32" | "aarch64_32" => (ARM | ABI_64_32, 1),
        "powerpc" | "ppc" => (POWER_PC, 0),
        "powerpc64" | "ppc64" => (POWER_PC | ABI_64, 0),
        _ => match cpu.strip_prefix("arm").or(cpu.strip_prefix("thumb"))? {
            "v4t" => (ARM, 5),
            "v6" | "v6k" => (ARM, 6),
            "v5" | "v5t" | "v5e" | "v5te" | "v5tej" => (ARM, 7),
            "v7s" => (ARM, 11),
            "v7k" => (ARM, 12),
            "v6m" => (ARM, 14),
            "v7m" => (ARM, 15),
            "v7em" => (ARM, 16),
            _ => (ARM, 9),
        },
    })
}
