//! The facts about 32-bit Arm.

use asmlens_mc::module_info::FrameConvention;
use asmlens_mc::{ByteOrder, Mode};

use super::version;
use crate::Os;
use crate::cpu::*;
use crate::dwarf::Run::{Counted, Listed};
#[cfg(feature = "effects")]
use crate::effects::{Convention, Flags, Reg};

pub(crate) const ARM: Cpu = Cpu {
    names: Names {
        display: "32-bit Arm",
        matches: |name| {
            matches!(name, "arm" | "armeb" | "armel" | "armhf" | "thumb" | "thumbeb")
                || ["armv", "armebv", "thumbv", "thumbebv"].iter().any(|it| name.starts_with(it))
        },
        canonical: "armv7",
        for_llvm: |name| if matches!(name, "armel" | "armhf") { "arm" } else { name },
        linux_triple: "armv7-linux-gnueabihf",
        in_paths: &["arm", "aarch32", "arm32", "armv4", "armv5", "armv6", "armv7", "thumb"],
        also_in_paths: &[],
    },
    pointer_size: |_| 4,
    // As in `armeb`, `armebv7r`, `armv7eb` and `armv5teb`; `armv7b` is what Linux's `uname` says.
    byte_order: |target| match target.cpu_name() {
        name if name.contains("eb") || name.ends_with("7b") => ByteOrder::Big,
        _ => ByteOrder::Little,
    },
    instruction_order: version::instruction_order,
    wide_twin: None,
    assembly: Assembly {
        comment: |_| "@",
        type_sigil: '%',
        has_coff_underscore: false,
        has_intel_syntax: false,
        has_thumb: true,
        starts_in_thumb: |target| {
            target.cpu_name().starts_with("thumb")
                || version::is_m_profile(target)
                || target.os() == Os::Windows
        },
        register_name: super::register::name,
        register_prefix: |_| "",
        mode_parts: &[|mode| if mode.thumb { ".thumb" } else { ".arm" }],
        option_stack: None,
        mode_directives,
        gcc_restates_mode: true,
        llvm_resets_between_modules: true,
        isa_of_triple: version::isa_of_triple,
        has_encoder: false,
    },
    elf: Elf {
        machine: |_| 40,
        name: |header| Some(header.by_order("arm", "armeb")),
        // EABI version 5.
        flags: |_, _| 0x0500_0000,
        private_prefix: |_| ".L",
        has_mapping_symbols: true,
        feature_property: None,
    },
    dwarf: Dwarf {
        frame: |_| FrameConvention::link_register(13, 14, 4),
        numbering: |_| {
            &[
                Counted(0, "r", 0, 12),
                Listed(13, "sp lr pc"),
                Counted(64, "s", 0, 31),
                Listed(143, "ra_auth_code"),
                Counted(256, "d", 0, 31),
            ]
        },
        is_asynchronous: false,
    },
    c: CFacts {
        apply_option,
        retargeting_options: &[],
        macros: |target| match (target.is_thumb(), target.byte_order()) {
            (false, ByteOrder::Little) => "__arm__ __ARMEL__ __ARM_ARCH=7",
            (false, ByteOrder::Big) => "__arm__ __ARMEB__ __ARM_ARCH=7",
            (true, ByteOrder::Little) => "__arm__ __ARMEL__ __ARM_ARCH=7 __thumb__ __thumb2__",
            (true, ByteOrder::Big) => "__arm__ __ARMEB__ __ARM_ARCH=7 __thumb__ __thumb2__",
        },
        identifying_macros: &["__arm__", "__arm", "__thumb__", "__thumb2__", "_M_ARM"],
        long_double_size: |_| 8,
        max_field_alignment: |_| 16,
        char_is_signed: |target| matches!(target.os(), Os::Darwin | Os::Windows),
        has_short_enums: |target| target.os() == Os::Other,
        punctuation: |mark, _| match mark {
            '?' | '_' | '.' | '|' => Some(""),
            '@' => Some("@"),
            _ => None,
        },
        has_plain_braces: true,
    },
    rust: RustFacts {
        arch: |_| "arm",
        variants: &["armv7", "thumbv7em", "armebv7r"],
        system: |target, system| match system {
            "unknown-none" if target.is_thumb() => Some("none-eabihf"),
            _ if target.is_thumb() || matches!(target.os(), Os::Darwin | Os::Windows) => None,
            _ if system.ends_with("sgx") || system.ends_with("x32") => None,
            "unknown-linux-gnu" if target.cpu_name() == "armv7" => Some("unknown-linux-gnueabihf"),
            _ => Some(system),
        },
        baseline_features: |target| match target.is_thumb() {
            true => &["mclass", "thumb2", "v5te", "v6", "v7"],
            false => &["aclass", "thumb2", "v5te", "v6", "v6k", "v6t2", "v7", "vfp2"],
        },
        float_feature: None,
        classes: &[
            ("reg", "r", None),
            ("reg", "l", None),
            ("qreg", "w", Some(16)),
            ("qreg_low8", "t", Some(16)),
            ("qreg_low4", "x", Some(16)),
            ("dreg", "w", None),
            ("dreg_low16", "t", Some(8)),
            ("dreg_low8", "x", Some(8)),
            ("sreg", "t", None),
            ("sreg_low16", "x", None),
        ],
        modifiers: &[('P', None), ('q', None)],
    },
    stand_ins: StandIns {
        register_letters: "rlh",
        vector_letters: "wtx",
        class_of_code: |_| None,
        class_by_context: |_| OperandClass::Register,
        spell,
    },
    #[cfg(feature = "effects")]
    validation: super::validate::RULES,
    #[cfg(feature = "effects")]
    conventions: super::convention::CONVENTIONS,
    #[cfg(feature = "effects")]
    registers: Registers {
        stack_pointer: super::register::STACK,
        link_register: Some(Reg::general(super::register::LINK)),
        frame_pointer: |target, is_thumb| match target.os() {
            Os::Darwin => 7,
            os if is_thumb && os != Os::Windows => 7,
            _ => 11,
        },
        base_pointer: 6,
        reserved: |_| &[],
        low_registers: 0xff,
        ignores_modifiers: false,
        has_subregisters: false,
        has_absolute_addresses: false,
        callee_may_pop: false,
        // The old ABI has it in the instruction.
        system_call_number_is_in_register: false,
        allocates_high_bytes: false,
        system_calls,
        required_feature: |_| None,
        has_float_unit: |target| {
            target.as_str().ends_with("hf") || matches!(target.os(), Os::Darwin | Os::Windows)
        },
        flag_names: &[
            (Flags::SIGN, "N"),
            (Flags::ZERO, "Z"),
            (Flags::CARRY, "C"),
            (Flags::OVERFLOW, "V"),
            (Flags::SATURATION, "Q"),
            (Flags::GREATER_EQUAL, "GE"),
            (Flags::FLOAT_CONDITION, "FPSCR.NZCV"),
            (Flags::FLOAT_EXCEPTIONS, "FPSCR"),
        ],
        condition_byte: 3,
        // C has no clobber for these that both compilers take.
        implied_flag_clobbers: |_| {
            let float = Flags::FLOAT_CONDITION | Flags::FLOAT_EXCEPTIONS;
            Flags::SATURATION | Flags::GREATER_EQUAL | float
        },
        quirks: Quirks::NONE,
    },
};

fn mode_directives(from: Mode, to: Mode) -> String {
    let mut text = String::new();
    if from.unified_syntax != to.unified_syntax {
        text += if to.unified_syntax { ".syntax unified\n" } else { ".syntax divided\n" };
    }
    if from.thumb != to.thumb {
        text += if to.thumb { ".thumb\n" } else { ".arm\n" };
    }
    text
}

fn apply_option(options: &mut Options, option: &str) {
    match option.split_once('=').unwrap_or((option, "")) {
        ("-mthumb" | "-marm", _) => options.thumb = option == "-mthumb",
        ("-mcpu" | "-march", name) if let Some(cpu) = version::m_profile_named(name) => {
            options.rename_cpu(cpu);
            options.thumb = true;
        }
        ("-mimplicit-it", _) => options.apply_to_assembler(option),
        ("-mfpu", name) => {
            options.features.retain(|feature| feature != "neon");
            options.features.extend(name.contains("neon").then(|| "neon".into()));
        }
        _ => {}
    }
}

fn spell(operand: &StandIn<'_>, class: OperandClass<'_>) -> String {
    use OperandClass::{Immediate, Memory, Named, Vector};
    let number = operand.number % 12;
    let is_bare = || operand.before.ends_with(b"#") || operand.directive().is_some();
    match (class, operand.modifier) {
        (_, Some(b'm')) => format!("r{number}"),
        (Memory, _) | (_, Some(b'a')) => format!("[r{number}]"),
        (_, Some(b'B' | b'L')) => operand.value(),
        (Immediate, _) if is_bare() => operand.value(),
        (Immediate, _) => format!("#{}", operand.value()),
        (Named(name), None) => name.into(),
        (_, Some(b'M')) => format!("{{r{number}}}"),
        (_, Some(b'H' | b'R')) => format!("r{}", number + 1),
        (_, Some(b'q')) => format!("q{number}"),
        (_, Some(b'y')) => format!("d{number}[0]"),
        (Vector, _) | (_, Some(b'P' | b'e' | b'f')) => format!("d{number}"),
        _ => format!("r{number}"),
    }
}

#[cfg(feature = "effects")]
fn system_calls(target: &crate::Triple) -> Option<Convention> {
    let linux = Convention {
        number: "r7",
        arguments: "r0 r1 r2 r3 r4 r5 r6",
        results: "r0",
        flags: Flags::NONE,
        clobbered: "",
        discards_vectors: false,
    };
    match target.os() {
        Os::Linux => Some(linux),
        Os::Darwin => Some(Convention { number: "r12", flags: Flags::CARRY, ..linux }),
        _ => target.mentions("freebsd").then_some(Convention { flags: Flags::CARRY, ..linux }),
    }
}
