//! The facts about s390x.

use asmlens_mc::ByteOrder;
use asmlens_mc::module_info::FrameConvention;

use crate::cpu::*;
use crate::dwarf::Run::{Counted, Listed};
#[cfg(feature = "effects")]
use crate::effects::{Bank, Convention, Flags, Reg};

pub(crate) const S390X: Cpu = Cpu {
    names: Names {
        display: "s390x",
        matches: |name| matches!(name, "s390x" | "systemz"),
        canonical: "s390x",
        for_llvm: |name| name,
        linux_triple: "s390x-linux-gnu",
        in_paths: &["s390x", "s390", "zarch", "systemz"],
        also_in_paths: &[],
    },
    pointer_size: |_| 8,
    byte_order: |_| ByteOrder::Big,
    instruction_order: |_| ByteOrder::Big,
    wide_twin: None,
    assembly: Assembly {
        option_stack: Some([".machine push", ".machine pop"]),
        register_prefix: |_| "%",
        ..Assembly::plain(super::register::name)
    },
    elf: Elf {
        machine: |_| 22,
        name: |header| header.is_64.then_some("s390x"),
        flags: |_, _| 0,
        private_prefix: |_| ".L",
        has_mapping_symbols: false,
        feature_property: None,
    },
    dwarf: Dwarf {
        frame: |_| {
            let mut convention = FrameConvention::link_register(15, 14, 8);
            convention.cfa_bias = 160;
            convention
        },
        numbering: |_| {
            &[
                Counted(0, "r", 0, 15),
                Listed(16, "f0 f2 f4 f6 f1 f3 f5 f7 f8 f10 f12 f14 f9 f11 f13 f15"),
                Counted(32, "c", 0, 15),
                Counted(48, "a", 0, 15),
                Listed(68, "v16 v18 v20 v22 v17 v19 v21 v23 v24 v26 v28 v30 v25 v27 v29 v31"),
            ]
        },
        is_asynchronous: false,
    },
    c: CFacts {
        apply_option,
        retargeting_options: &[],
        macros: |_| "__s390__ __s390x__ __zarch__",
        identifying_macros: &["__s390x__", "__s390__", "__zarch__"],
        long_double_size: |_| 16,
        max_field_alignment: |_| 8,
        char_is_signed: |_| false,
        has_short_enums: |_| false,
        punctuation: |_, _| None,
        has_plain_braces: false,
    },
    rust: RustFacts {
        arch: |_| "s390x",
        variants: &["s390x"],
        system: elf_system,
        baseline_features: |_| &[],
        float_feature: None,
        classes: &[
            ("reg", "r", None),
            ("reg_addr", "a", None),
            ("freg", "f", None),
            ("vreg", "v", None),
        ],
        modifiers: &[],
    },
    stand_ins: StandIns::new("rdah", "fv", spell),
    #[cfg(feature = "effects")]
    validation: crate::validate::Rules::of_names(include_str!("accepted.txt")),
    #[cfg(feature = "effects")]
    conventions: super::convention::CONVENTIONS,
    #[cfg(feature = "effects")]
    registers: Registers {
        frame_pointer: |_, _| 11,
        has_subregisters: true,
        // `svc` has the number in itself, unless that is 0.
        system_call_number_is_in_register: false,
        system_calls: |target| {
            (target.os() == crate::Os::Linux).then_some(Convention {
                number: "r1",
                arguments: "r2 r3 r4 r5 r6 r7",
                results: "r2",
                clobbered: "",
                flags: Flags::NONE,
                discards_vectors: false,
            })
        },
        required_feature: |reg| (reg.bank == Bank::Vector && reg.number >= 16).then_some("vector"),
        flag_names: &[(super::effects::CONDITION, "cc"), (Flags::FLOAT_EXCEPTIONS, "FPC")],
        quirks: Quirks {
            has_numbered_registers: true,
            base_class: Some(("a", "reg_addr")),
            widens_floats: true,
            ..Quirks::NONE
        },
        ..Registers::load_store(15, Reg::general(14), 11)
    },
};

fn apply_option(options: &mut Options, option: &str) {
    let level = |prefix: &str| option.strip_prefix(prefix)?.parse::<u32>().ok();
    let has_vectors = level("-march=z").is_some_and(|it| (13..100).contains(&it))
        || level("-march=arch").is_some_and(|it| it >= 11);
    match option {
        "-m31" => options.rename_cpu("s390"),
        "-msoft-float" => options.keep_to_general_registers(),
        "-mno-vx" => options.features.clear(),
        _ if has_vectors || option == "-mvx" => options.features.push("vector".into()),
        _ => {}
    }
}

fn spell(operand: &StandIn<'_>, class: OperandClass<'_>) -> String {
    let number = 2 + 2 * (operand.number % 6);
    match (class, operand.modifier) {
        (_, Some(b'O')) => "0".into(),
        (OperandClass::Memory, Some(b'R')) => format!("%r{number}"),
        (OperandClass::Memory, _) | (_, Some(b'a' | b'S')) => format!("0(%r{number})"),
        (OperandClass::Immediate, _) => operand.value(),
        (OperandClass::Named(name), _) => format!("%{name}"),
        _ => format!("%r{number}"),
    }
}
