//! The facts about LoongArch.

use asmlens_mc::ByteOrder;
use asmlens_mc::module_info::FrameConvention;

use crate::cpu::*;
use crate::dwarf::Run::{Counted, Listed};
#[cfg(feature = "effects")]
use crate::effects::{Convention, Flags, Reg};

pub(crate) const LOONGARCH64: Cpu = Cpu {
    names: Names {
        display: "LoongArch",
        matches: |name| name == "loongarch64",
        canonical: "loongarch64",
        for_llvm: |name| name,
        linux_triple: "loongarch64-linux-gnu",
        in_paths: &["loongarch", "loongarch64", "loong64"],
        also_in_paths: &[],
    },
    pointer_size: |_| 8,
    byte_order: |_| ByteOrder::Little,
    instruction_order: |_| ByteOrder::Little,
    wide_twin: None,
    assembly: Assembly {
        option_stack: Some([".option push", ".option pop"]),
        register_prefix: |_| "$",
        ..Assembly::plain(super::register::name)
    },
    elf: Elf {
        machine: |_| 258,
        name: |header| header.is_64.then_some("loongarch64"),
        // Version 1 of the object ABI, and how floating-point values are passed.
        flags: |target, has_abi| match () {
            () if has_abi("lp64s") || target.as_str().ends_with("sf") => 0x41,
            () if has_abi("lp64f") || target.as_str().ends_with("f32") => 0x42,
            () => 0x43,
        },
        private_prefix: |_| ".L",
        has_mapping_symbols: false,
        feature_property: None,
    },
    dwarf: Dwarf {
        frame: |_| FrameConvention::link_register(3, 1, 8),
        numbering: |_| {
            &[
                Listed(0, "zero ra tp sp"),
                Counted(4, "a", 0, 7),
                Counted(12, "t", 0, 8),
                Listed(21, "r21 fp"),
                Counted(23, "s", 0, 8),
                Counted(32, "f", 0, 31),
            ]
        },
        is_asynchronous: false,
    },
    c: CFacts {
        apply_option: |options, option| {
            if matches!(option, "-msoft-float" | "-mfpu=none") {
                options.keep_to_general_registers();
            }
        },
        retargeting_options: &[],
        macros: |_| "__loongarch__ __loongarch64 __loongarch_lp64 __loongarch_grlen=64",
        identifying_macros: &[
            "__loongarch__",
            "__loongarch64",
            "__loongarch_lp64",
            "__loongarch_grlen",
        ],
        long_double_size: |_| 16,
        max_field_alignment: |_| 16,
        char_is_signed: |_| true,
        has_short_enums: |_| false,
        punctuation: |mark, _| (mark == '.').then_some("$r0"),
        has_plain_braces: false,
    },
    rust: RustFacts {
        arch: |_| "loongarch64",
        variants: &["loongarch64"],
        system: elf_system,
        baseline_features: |_| &["d", "f", "lsx"],
        float_feature: None,
        classes: &[("reg", "r", None), ("freg", "f", None)],
        modifiers: &[],
    },
    stand_ins: StandIns::new("rlq", "f", spell),
    #[cfg(feature = "effects")]
    validation: crate::validate::Rules::of_names(include_str!("accepted.txt")),
    #[cfg(feature = "effects")]
    conventions: super::convention::CONVENTIONS,
    #[cfg(feature = "effects")]
    registers: Registers {
        frame_pointer: |_, _| 22,
        // The thread pointer, and the one that Linux keeps its per-CPU base in.
        reserved: |_| &[2, 21],
        system_calls: |target| {
            (target.os() == crate::Os::Linux).then_some(Convention {
                number: "a7",
                arguments: "a0 a1 a2 a3 a4 a5 a6",
                results: "a0",
                clobbered: "t0 t1 t2 t3 t4 t5 t6 t7 t8",
                flags: Flags::NONE,
                discards_vectors: false,
            })
        },
        flag_names: &[(Flags::FLOAT_EXCEPTIONS, "fcsr0")],
        quirks: Quirks { conditions_are_flags: true, ..Quirks::NONE },
        ..Registers::load_store(3, Reg::general(1), 31)
    },
};

fn spell(operand: &StandIn<'_>, class: OperandClass<'_>) -> String {
    let number = 4 + operand.number % 17;
    match (class, operand.modifier) {
        (OperandClass::Immediate, Some(b'i')) => "i".into(),
        (_, Some(b'i')) => String::new(),
        (OperandClass::Memory, _) => format!("$r{number}, 0"),
        (OperandClass::Immediate, Some(b'z')) if operand.constant == Some("0") => "$zero".into(),
        (OperandClass::Immediate, _) => operand.value(),
        (OperandClass::Named(name), _) => format!("${}", name.trim_start_matches('$')),
        (OperandClass::Vector, _) => format!("$f{number}"),
        _ => format!("$r{number}"),
    }
}
