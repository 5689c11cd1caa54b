//! The facts about 32-bit and 64-bit MIPS.

use asmlens_mc::module_info::FrameConvention;
use asmlens_mc::{ByteOrder, Mode};

use super::Abi;
use crate::cpu::*;
use crate::dwarf::Run::{Counted, Listed};
#[cfg(feature = "effects")]
use crate::effects::{Convention, Flags, Reg};
use crate::{Arch, Triple};

pub(crate) const MIPS64: Cpu = Cpu {
    names: Names {
        display: "MIPS",
        matches: |name| is_wide(name) == Some(true),
        canonical: "mips64",
        for_llvm: |name| name,
        linux_triple: "mips64el-linux-gnuabi64",
        in_paths: &["mips64", "mips64el"],
        also_in_paths: &["mips"],
    },
    pointer_size: |target| Abi::of(target).pointer_size(),
    byte_order,
    instruction_order: byte_order,
    wide_twin: None,
    assembly: Assembly {
        mode_parts: &[
            |mode| if mode.no_reorder { ".set noreorder" } else { ".set reorder" },
            |mode| if mode.temporary.is_some() { ".set at" } else { ".set noat" },
            |mode| if mode.isa_level == 0 { ".set mips0" } else { ".set mipsN" },
        ],
        option_stack: Some([".set push", ".set pop"]),
        mode_directives,
        gcc_restates_mode: false,
        register_prefix: |_| "$",
        ..Assembly::plain(super::register::name)
    },
    elf: Elf {
        machine: |_| 8,
        name: |header| match header.is_64 {
            true => Some(header.by_order("mips64el", "mips64")),
            false => (header.flags & N32 != 0).then(|| header.by_order("mipsn32el", "mipsn32")),
        },
        flags: elf_flags,
        private_prefix: |target| if Abi::of(target) == Abi::O32 { "$" } else { ".L" },
        has_mapping_symbols: false,
        feature_property: None,
    },
    dwarf: Dwarf {
        frame: |target| FrameConvention::link_register(29, 31, target.pointer_size()),
        numbering: |_| &[Counted(0, "$", 0, 31), Counted(32, "$f", 0, 31), Listed(64, "hi lo")],
        is_asynchronous: false,
    },
    c: CFacts {
        apply_option,
        retargeting_options: &[],
        macros: |target| match byte_order(target) {
            ByteOrder::Little => "__mips__ __mips=64 __mips64 __MIPSEL__ _MIPS_SIM=3 _ABI64=3",
            ByteOrder::Big => "__mips__ __mips=64 __mips64 __MIPSEB__ _MIPS_SIM=3 _ABI64=3",
        },
        identifying_macros: &["__mips64", "__mips__", "__mips"],
        long_double_size: |target| if target.arch() == Arch::Mips { 8 } else { 16 },
        max_field_alignment: |_| 16,
        char_is_signed: |_| true,
        has_short_enums: |_| false,
        punctuation: |mark, _| {
            Some(match mark {
                '(' => ".set noreorder\n",
                ')' => "\n.set reorder",
                '<' => ".set nomacro\n",
                '>' => "\n.set macro",
                '.' => "$0",
                '@' => "$1",
                '^' => "$25",
                '+' => "$28",
                '$' => "$sp",
                _ => return None,
            })
        },
        has_plain_braces: false,
    },
    rust: RustFacts {
        arch: |target| if target.cpu_name().contains("r6") { "mips64r6" } else { "mips64" },
        variants: &["mips64el", "mips64", "mipsisa64r6el"],
        system: elf_system,
        baseline_features: |_| &[],
        float_feature: None,
        classes: &[("reg", "r", None), ("freg", "f", None)],
        modifiers: &[],
    },
    stand_ins: StandIns::new("rdycl", "f", spell),
    #[cfg(feature = "effects")]
    validation: crate::validate::Rules {
        // microMIPS and MIPS16 have suffixes, as the PlayStation 2's vector unit does.
        instruction: |validator, it, _| match it.mode.compressed.is_some()
            || it.mnemonic.starts_with(['.', 'v'])
        {
            true => Ok(()),
            false => validator.mnemonic(&it.mnemonic),
        },
        ..crate::validate::Rules::of_names(include_str!("accepted.txt"))
    },
    #[cfg(feature = "effects")]
    conventions: super::convention::CONVENTIONS,
    #[cfg(feature = "effects")]
    registers: Registers {
        frame_pointer: |_, _| 30,
        // The kernel's own two.
        reserved: |_| &[26, 27],
        system_calls,
        flag_names: &[(Flags::FLOAT_EXCEPTIONS, "FCSR")],
        quirks: Quirks {
            has_numbered_registers: true,
            toc_pointer: Some(28),
            assembler_temporary: Some(1),
            conditions_are_flags: true,
            ..Quirks::NONE
        },
        ..Registers::load_store(29, Reg::general(31), 23)
    },
};

pub(crate) const MIPS: Cpu = Cpu {
    names: Names {
        matches: |name| is_wide(name) == Some(false),
        canonical: "mips",
        linux_triple: "mipsel-linux-gnu",
        in_paths: &["mips", "mips32", "mipsel"],
        also_in_paths: &[],
        ..MIPS64.names
    },
    wide_twin: Some(Arch::Mips64),
    elf: Elf {
        name: |header| {
            (!header.is_64 && header.flags & N32 == 0).then(|| header.by_order("mipsel", "mips"))
        },
        ..MIPS64.elf
    },
    c: CFacts {
        macros: |target| match byte_order(target) {
            ByteOrder::Little => "__mips__ __mips=32 __MIPSEL__ _MIPS_SIM=1 _ABIO32=1",
            ByteOrder::Big => "__mips__ __mips=32 __MIPSEB__ _MIPS_SIM=1 _ABIO32=1",
        },
        identifying_macros: &["__mips__", "__mips"],
        ..MIPS64.c
    },
    rust: RustFacts {
        arch: |target| if target.cpu_name().contains("r6") { "mips32r6" } else { "mips" },
        variants: &["mipsel", "mips", "mipsisa32r6el"],
        ..MIPS64.rust
    },
    ..MIPS64
};

/// `EF_MIPS_ABI2`
const N32: u32 = 0x20;

/// Whether the first part of a triple names a 64-bit MIPS; `None` if it names none.
fn is_wide(name: &str) -> Option<bool> {
    let rest = name.strip_prefix("mips")?;
    let rest = rest.strip_suffix("el").or(rest.strip_suffix("eb")).unwrap_or(rest);
    let rest = rest.strip_prefix("isa").unwrap_or(rest);
    match rest.strip_suffix("r6").or(rest.strip_suffix("r2")).unwrap_or(rest) {
        "" | "32" | "allegrex" => Some(false),
        "64" | "n32" | "64octeon" => Some(true),
        _ => None,
    }
}

fn byte_order(target: &Triple) -> ByteOrder {
    if target.cpu_name().ends_with("el") { ByteOrder::Little } else { ByteOrder::Big }
}

/// The lowest level of the instruction set, position-independent code, and the ABI. Release 6 mixes
/// with nothing older, and has other NaNs.
fn elf_flags(target: &Triple, _: &dyn Fn(&str) -> bool) -> u32 {
    let (abi, old, release_6) = match Abi::of(target) {
        Abi::O32 => (0x1000, 0, 0x9000_0400),
        Abi::N32 => (N32, 0x2000_0000, 0xa000_0400),
        Abi::N64 => (0, 0x2000_0000, 0xa000_0400),
    };
    abi | 0b110 | if target.cpu_name().contains("r6") { release_6 } else { old }
}

fn mode_directives(from: Mode, to: Mode) -> String {
    let parts = MIPS64.assembly.mode_parts.iter().filter(|part| part(from) != part(to));
    parts.map(|part| format!("{}\n", part(to))).collect()
}

fn apply_option(options: &mut Options, option: &str) {
    let (name, abi) = (options.target.cpu_name(), Abi::of(&options.target));
    let (mut abi, mut is_little, mut is_r6) = (abi, name.ends_with("el"), name.contains("r6"));
    match option {
        "-mabi=32" => abi = Abi::O32,
        "-mabi=n32" => abi = Abi::N32,
        "-mabi=64" => abi = Abi::N64,
        "-EL" | "-EB" => is_little = option == "-EL",
        "-msoft-float" => return options.keep_to_general_registers(),
        _ if option.starts_with("-mips") || option.starts_with("-march=") => {
            is_r6 = option.ends_with("r6")
        }
        _ => return,
    }
    let base = match abi {
        Abi::O32 => "",
        Abi::N32 => "n32",
        Abi::N64 => "64",
    };
    let (release, order) = (if is_r6 { "r6" } else { "" }, if is_little { "el" } else { "" });
    options.rename_cpu(&format!("mips{base}{release}{order}"));
}

fn spell(operand: &StandIn<'_>, class: OperandClass<'_>) -> String {
    let number = 2 + operand.number % 24;
    match (class, operand.modifier) {
        (OperandClass::Memory, _) => format!("0(${number})"),
        (OperandClass::Immediate, Some(b'z')) if operand.constant == Some("0") => "$0".into(),
        (OperandClass::Immediate, _) => operand.value(),
        (OperandClass::Named(name), _) => name.into(),
        (OperandClass::Vector, Some(b'w')) => format!("$w{number}"),
        (OperandClass::Vector, _) => format!("$f{number}"),
        _ => format!("${number}"),
    }
}

#[cfg(feature = "effects")]
fn system_calls(target: &Triple) -> Option<Convention> {
    // The new ABIs pass arguments in `$8` and `$9`, and so keep them in the calls that take six.
    let (arguments, clobbered) = match Abi::of(target) {
        Abi::O32 => ("$4 $5 $6 $7", "$8 $9 $10 $11 $12 $13 $14 $15 $24 $25"),
        _ => ("$4 $5 $6 $7 $8 $9", "$10 $11 $12 $13 $14 $15 $24 $25"),
    };
    (target.os() == crate::Os::Linux).then_some(Convention {
        number: "$2",
        arguments,
        // The second says whether the call failed.
        results: "$2 $7",
        clobbered,
        flags: Flags::NONE,
        discards_vectors: false,
    })
}
