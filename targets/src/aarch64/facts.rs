//! The facts about AArch64.

use asmlens_mc::module_info::FrameConvention;
use asmlens_mc::{ByteOrder, ObjectFormat};

use crate::cpu::*;
use crate::dwarf::Run::{Counted, Listed};
#[cfg(feature = "effects")]
use crate::effects::{Convention, Flags, Reg};
use crate::{Os, Triple};

pub(crate) const AARCH64: Cpu = Cpu {
    names: Names {
        display: "AArch64",
        matches: |name| {
            matches!(name, "aarch64" | "aarch64_be" | "aarch64_32")
                || matches!(name, "arm64" | "arm64e" | "arm64ec" | "arm64_32")
        },
        canonical: "aarch64",
        for_llvm: |name| name,
        linux_triple: "aarch64-linux-gnu",
        in_paths: &["aarch64", "arm64", "arm_64", "armv8"],
        also_in_paths: &["arm"],
    },
    pointer_size: |_| 8,
    byte_order: |target| match target.cpu_name() {
        "aarch64_be" => ByteOrder::Big,
        _ => ByteOrder::Little,
    },
    instruction_order: |_| ByteOrder::Little,
    wide_twin: None,
    assembly: Assembly {
        comment: |target| if target.format() == ObjectFormat::MachO { ";" } else { "//" },
        ..Assembly::plain(|it| Some(super::register::NamedRegister::from(it).to_string()))
    },
    elf: Elf {
        machine: |_| 183,
        name: |header| {
            Some(if header.is_64 { header.by_order("aarch64", "aarch64_be") } else { "aarch64_32" })
        },
        flags: |_, _| 0,
        private_prefix: |_| ".L",
        has_mapping_symbols: true,
        feature_property: Some(0xc000_0000),
    },
    dwarf: Dwarf {
        frame: |_| FrameConvention::link_register(31, 30, 8),
        numbering: |_| {
            &[
                Counted(0, "x", 0, 30),
                Listed(31, "sp pc elr ra_sign_state"),
                Listed(46, "vg ffr"),
                Counted(48, "p", 0, 15),
                Counted(64, "v", 0, 31),
                Counted(96, "z", 0, 31),
            ]
        },
        is_asynchronous: false,
    },
    c: CFacts {
        apply_option: |options, option| match option {
            // clang's shorthand for `+crc`.
            "-mcrc" => options.assembler.isa.iter_mut().for_each(|isa| *isa += "+crc"),
            "-mbig-endian" => options.rename_cpu("aarch64_be"),
            "-mlittle-endian" if options.target.byte_order() == ByteOrder::Big => {
                options.rename_cpu("aarch64");
            }
            _ => {}
        },
        retargeting_options: &[],
        macros: |target| match target.byte_order() {
            ByteOrder::Little => "__aarch64__ __AARCH64EL__ __ARM_ARCH=8 __ARM_NEON",
            ByteOrder::Big => "__aarch64__ __AARCH64EB__ __ARM_ARCH=8 __ARM_NEON",
        },
        identifying_macros: &["__aarch64__", "__arm64__", "__arm64", "_M_ARM64"],
        long_double_size: |target| if is_apple_or_windows(target) { 8 } else { 16 },
        max_field_alignment: |_| 16,
        char_is_signed: is_apple_or_windows,
        has_short_enums: |_| false,
        punctuation: |_, _| None,
        has_plain_braces: true,
    },
    rust: RustFacts {
        arch: |target| if target.cpu_name() == "arm64ec" { "arm64ec" } else { "aarch64" },
        variants: &["aarch64", "arm64ec", "aarch64_be", "arm64_32"],
        system: |target, system| {
            let exists = match target.cpu_name() {
                "arm64ec" => target.os() == Os::Windows,
                "arm64_32" => target.os() == Os::Darwin,
                _ if system.ends_with("sgx") || system.ends_with("x32") => false,
                name => name != "aarch64_be" || !is_apple_or_windows(target),
            };
            exists.then_some(system)
        },
        baseline_features: |_| &["neon"],
        float_feature: Some("fp-armv8"),
        classes: &[("reg", "r", None), ("vreg", "w", None), ("vreg_low16", "x", None)],
        modifiers: &[],
    },
    stand_ins: StandIns {
        register_letters: "rz",
        vector_letters: "wxy",
        class_of_code: |code| code.starts_with("@3Up").then_some(OperandClass::Special),
        class_by_context: |operand| match operand.after.first() {
            Some(b'.') => OperandClass::Vector,
            Some(b'/') => OperandClass::Special,
            _ => OperandClass::Register,
        },
        spell,
    },
    #[cfg(feature = "effects")]
    validation: super::validate::RULES,
    #[cfg(feature = "effects")]
    conventions: super::convention::CONVENTIONS,
    #[cfg(feature = "effects")]
    registers: Registers {
        stack_pointer: super::register::STACK,
        link_register: Some(Reg::general(30)),
        frame_pointer: |_, _| 29,
        base_pointer: 19,
        reserved: |target| {
            let is_named = ["android", "fuchsia", "ohos"].iter().any(|it| target.mentions(it));
            if is_named || is_apple_or_windows(target) { &[18] } else { &[] }
        },
        low_registers: 0xff,
        ignores_modifiers: false,
        has_subregisters: true,
        has_absolute_addresses: false,
        callee_may_pop: false,
        system_call_number_is_in_register: true,
        allocates_high_bytes: false,
        system_calls,
        required_feature: |_| None,
        has_float_unit: |target| !target.as_str().ends_with("softfloat"),
        flag_names: &[
            (Flags::SIGN, "N"),
            (Flags::ZERO, "Z"),
            (Flags::CARRY, "C"),
            (Flags::OVERFLOW, "V"),
            (Flags::FLOAT_EXCEPTIONS, "FPSR"),
        ],
        condition_byte: 3,
        implied_flag_clobbers: |_| Flags::FLOAT_EXCEPTIONS,
        quirks: Quirks::NONE,
    },
};

/// These two depart from Arm's procedure call standard in the same ways.
fn is_apple_or_windows(target: &Triple) -> bool {
    matches!(target.os(), Os::Darwin | Os::Windows)
}

fn spell(operand: &StandIn<'_>, class: OperandClass<'_>) -> String {
    use OperandClass::{Immediate, Memory, Named, Special, Vector};
    let number = operand.number % 29;
    let is_scalable = match operand.after {
        [b'.', b'b' | b'h' | b's' | b'd' | b'q', next, ..] => *next != b'[',
        _ => false,
    };
    match (class, operand.modifier) {
        (Memory, _) | (_, Some(b'a')) => format!("[x{number}]"),
        (Immediate, Some(width @ (b'w' | b'x'))) => format!("{}zr", char::from(width)),
        (Immediate, _) => operand.value(),
        (Named(name), None) => name.into(),
        (Special, _) => format!("p{}", number % 8),
        (_, Some(width)) if b"wxbhsdqz".contains(&width) => {
            format!("{}{number}", char::from(width))
        }
        (Vector, _) => format!("{}{number}", if is_scalable { 'z' } else { 'v' }),
        _ => format!("x{number}"),
    }
}

#[cfg(feature = "effects")]
fn system_calls(target: &crate::Triple) -> Option<Convention> {
    let linux = Convention {
        number: "w8",
        arguments: "x0 x1 x2 x3 x4 x5",
        results: "x0",
        flags: Flags::NONE,
        clobbered: "",
        discards_vectors: false,
    };
    match target.os() {
        Os::Linux => Some(linux),
        Os::Darwin => {
            Some(Convention { number: "w16", results: "x0 x1", flags: Flags::NZCV, ..linux })
        }
        // NetBSD has the number in the instruction.
        _ if target.mentions("netbsd") => {
            Some(Convention { number: "", flags: Flags::CARRY, ..linux })
        }
        _ => target.is_bsd().then_some(Convention { flags: Flags::CARRY, ..linux }),
    }
}
