//! The facts about a CPU whose instructions are not known. Most of those about C, Rust and registers
//! are never asked for, since no block of such a CPU is analysed.

use asmlens_mc::ByteOrder;
use asmlens_mc::module_info::FrameConvention;

use super::rows::Row;
use crate::Triple;
use crate::cpu::*;

pub(crate) const GENERIC: Cpu = Cpu {
    names: Names {
        display: "another CPU",
        matches: |name| Row::named(name).is_some(),
        canonical: "sparc64",
        for_llvm: |name| name,
        linux_triple: "sparc64-linux-gnu",
        in_paths: &[],
        also_in_paths: &[],
    },
    pointer_size: |target| Row::of(target).pointer_size,
    byte_order,
    instruction_order: byte_order,
    wide_twin: None,
    assembly: Assembly { comment: |target| Row::of(target).comment, ..Assembly::plain(|_| None) },
    elf: Elf {
        machine: |target| Row::of(target).machine,
        name: |header| Row::name_for(header.machine, header.byte_order == ByteOrder::Big),
        flags: |_, _| 0,
        private_prefix: |_| ".L",
        has_mapping_symbols: false,
        feature_property: None,
    },
    dwarf: Dwarf {
        frame: |target| FrameConvention::link_register(0, 0, target.pointer_size()),
        numbering: |_| &[],
        is_asynchronous: false,
    },
    c: CFacts {
        apply_option: |_, _| {},
        retargeting_options: &[],
        macros: |_| "",
        identifying_macros: &[],
        long_double_size: |_| 8,
        max_field_alignment: |_| 8,
        char_is_signed: |_| true,
        has_short_enums: |_| false,
        // Whatever a mark prints, it names no symbol.
        punctuation: |_, _| Some(""),
        has_plain_braces: true,
    },
    rust: RustFacts {
        arch: |target| Row::of(target).family(),
        variants: &[],
        system: elf_system,
        baseline_features: |_| &[],
        float_feature: None,
        classes: &[],
        modifiers: &[],
    },
    stand_ins: StandIns::new("r", "f", |operand, class| match class {
        OperandClass::Immediate => operand.value(),
        _ => operand.number.to_string(),
    }),
    #[cfg(feature = "effects")]
    validation: crate::validate::Rules {
        instruction: |_, _, _| Ok(()),
        ..crate::validate::Rules::of_names("")
    },
    #[cfg(feature = "effects")]
    conventions: crate::convention::Conventions {
        passing: |_, _| crate::convention::Passing::PLAIN,
        platform_red_zone: |_| 0,
        code: crate::convention::CodeRules::PLAIN,
    },
    #[cfg(feature = "effects")]
    registers: Registers::load_store(0, crate::effects::Reg::general(1), 0),
};

fn byte_order(target: &Triple) -> ByteOrder {
    if Row::of(target).is_big_endian { ByteOrder::Big } else { ByteOrder::Little }
}
