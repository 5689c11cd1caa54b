//! The facts about 32-bit and 64-bit PowerPC.

use asmlens_mc::ByteOrder;
use asmlens_mc::module_info::FrameConvention;

use crate::cpu::*;
use crate::dwarf::Run::{Counted, Listed};
#[cfg(feature = "effects")]
use crate::effects::{Convention, Flags};
use crate::{Arch, Triple};

pub(crate) const POWERPC64: Cpu = Cpu {
    names: Names {
        display: "PowerPC",
        matches: |name| {
            matches!(name, "powerpc64" | "powerpc64le" | "ppc64" | "ppc64le" | "ppc64el")
        },
        canonical: "powerpc64",
        for_llvm: |name| if name == "ppc64el" { "ppc64le" } else { name },
        linux_triple: "powerpc64le-linux-gnu",
        in_paths: &["powerpc", "powerpc64", "powerpc64le", "ppc", "ppc64", "ppc64le", "ppc64el"],
        also_in_paths: &[],
    },
    pointer_size: |_| 8,
    byte_order,
    instruction_order: byte_order,
    wide_twin: None,
    assembly: Assembly {
        option_stack: Some([".machine push", ".machine pop"]),
        register_prefix: |_| "%",
        ..Assembly::plain(super::register::name)
    },
    elf: Elf {
        machine: |_| 21,
        name: |header| Some(header.by_order("powerpc64le", "powerpc64")),
        // An object that states no version of the ABI goes with either.
        flags: |_, _| 0,
        private_prefix: |_| ".L",
        has_mapping_symbols: false,
        feature_property: None,
    },
    dwarf: Dwarf {
        frame: |target| FrameConvention::link_register(1, 65, target.pointer_size()),
        numbering: |_| {
            &[
                Counted(0, "r", 0, 31),
                Counted(32, "f", 0, 31),
                Listed(65, "lr ctr"),
                Counted(68, "cr", 0, 7),
                Listed(76, "xer"),
                Counted(77, "v", 0, 31),
            ]
        },
        is_asynchronous: false,
    },
    c: CFacts {
        apply_option,
        retargeting_options: &[],
        macros: |target| match byte_order(target) {
            ByteOrder::Little => {
                "__powerpc__ __powerpc64__ __PPC__ __PPC64__ _ARCH_PPC _ARCH_PPC64 _CALL_ELF=2 \
                 __LITTLE_ENDIAN__ __ALTIVEC__ __VSX__ _ARCH_PWR8"
            }
            ByteOrder::Big => {
                "__powerpc__ __powerpc64__ __PPC__ __PPC64__ _ARCH_PPC _ARCH_PPC64 __BIG_ENDIAN__"
            }
        },
        identifying_macros: &[
            "__powerpc64__",
            "__PPC64__",
            "__ppc64__",
            "_ARCH_PPC64",
            "__powerpc__",
        ],
        long_double_size: |_| 16,
        max_field_alignment: |_| 16,
        char_is_signed: |_| false,
        has_short_enums: |_| false,
        punctuation: |_, _| None,
        has_plain_braces: false,
    },
    rust: RustFacts {
        arch: |_| "powerpc64",
        variants: &["powerpc64le", "powerpc64"],
        system: elf_system,
        baseline_features: |target| match byte_order(target) {
            ByteOrder::Little => &["altivec", "vsx", "partword-atomics", "quadword-atomics"],
            ByteOrder::Big => &[],
        },
        float_feature: None,
        classes: &[
            ("reg", "r", None),
            ("reg_nonzero", "b", None),
            ("freg", "f", None),
            ("vreg", "v", None),
            ("vsreg", "^wa", None),
        ],
        modifiers: &[('x', None)],
    },
    stand_ins: StandIns::new("rb", "fdvy", spell),
    #[cfg(feature = "effects")]
    validation: super::validate::RULES,
    #[cfg(feature = "effects")]
    conventions: super::convention::CONVENTIONS,
    #[cfg(feature = "effects")]
    registers: Registers {
        frame_pointer: |_, _| 31,
        // The thread pointer, and for 32 bits the base of small data.
        reserved: |target| if target.arch() == Arch::PowerPc { &[2, 13] } else { &[13] },
        system_calls,
        flag_names: &[
            (Flags::SIGN, "cr0.lt"),
            (Flags::CARRY, "cr0.gt"),
            (Flags::ZERO, "cr0.eq"),
            (Flags::OVERFLOW, "cr0.so"),
            (Flags::FLOAT_EXCEPTIONS, "FPSCR"),
        ],
        condition_byte: 3,
        quirks: QUIRKS,
        ..Registers::load_store(1, super::effects::LINK, 30)
    },
};

pub(crate) const POWERPC: Cpu = Cpu {
    names: Names {
        matches: |name| {
            matches!(name, "powerpc" | "powerpcle" | "powerpcspe" | "ppc" | "ppcle" | "ppc32")
        },
        canonical: "powerpc",
        for_llvm: |name| name,
        linux_triple: "powerpc-linux-gnu",
        in_paths: &["powerpc32", "ppc32"],
        also_in_paths: &["powerpc", "ppc"],
        ..POWERPC64.names
    },
    pointer_size: |_| 4,
    wide_twin: Some(Arch::PowerPc64),
    elf: Elf {
        machine: |_| 20,
        name: |header| Some(header.by_order("powerpcle", "powerpc")),
        ..POWERPC64.elf
    },
    c: CFacts {
        macros: |_| "__powerpc__ __PPC__ _ARCH_PPC _CALL_SYSV __BIG_ENDIAN__",
        identifying_macros: &["__powerpc__", "__PPC__", "__ppc__", "_ARCH_PPC"],
        ..POWERPC64.c
    },
    rust: RustFacts {
        arch: |_| "powerpc",
        variants: &["powerpc"],
        baseline_features: |_| &[],
        ..POWERPC64.rust
    },
    #[cfg(feature = "effects")]
    registers: Registers { quirks: Quirks { toc_pointer: None, ..QUIRKS }, ..POWERPC64.registers },
    ..POWERPC64
};

#[cfg(feature = "effects")]
const QUIRKS: Quirks = Quirks {
    has_numbered_registers: true,
    base_class: Some(("b", "reg_nonzero")),
    flags_register: Some("cr0"),
    toc_pointer: Some(2),
    widens_floats: true,
    ..Quirks::NONE
};

fn byte_order(target: &Triple) -> ByteOrder {
    let name = target.cpu_name();
    if name.ends_with("le") || name.ends_with("el") { ByteOrder::Little } else { ByteOrder::Big }
}

fn apply_option(options: &mut Options, option: &str) {
    let mut is_wide = options.target.arch() == Arch::PowerPc64;
    let mut is_little = byte_order(&options.target) == ByteOrder::Little;
    match option {
        "-m32" | "-m64" => is_wide = option == "-m64",
        "-mbig" | "-mbig-endian" => is_little = false,
        "-mlittle" | "-mlittle-endian" => is_little = true,
        "-mregnames" => return options.assembler.register_names = true,
        "-msoft-float" => return options.keep_to_general_registers(),
        _ => return,
    }
    let (width, order) = (if is_wide { "64" } else { "" }, if is_little { "le" } else { "" });
    options.rename_cpu(&format!("powerpc{width}{order}"));
}

fn spell(operand: &StandIn<'_>, class: OperandClass<'_>) -> String {
    let number = 3 + operand.number % 28;
    match (class, operand.modifier) {
        (OperandClass::Immediate, Some(b'I')) => "i".into(),
        (_, Some(b'U' | b'X' | b'I')) => String::new(),
        (OperandClass::Memory, Some(b'y')) => format!("0,{number}"),
        (OperandClass::Memory, _) | (_, Some(b'a')) => format!("0({number})"),
        (OperandClass::Immediate, _) => operand.value(),
        (OperandClass::Named(name), _) => name.trim_start_matches(char::is_alphabetic).into(),
        _ => number.to_string(),
    }
}

#[cfg(feature = "effects")]
fn system_calls(target: &Triple) -> Option<Convention> {
    let linux = Convention {
        number: "r0",
        arguments: "r3 r4 r5 r6 r7 r8",
        results: "r3",
        clobbered: "r0 r4 r5 r6 r7 r8 r9 r10 r11 r12 ctr xer",
        flags: Flags::NZCV,
        discards_vectors: false,
    };
    match target.os() {
        crate::Os::Linux => Some(linux),
        _ => target.is_bsd().then_some(Convention { clobbered: "r4", ..linux }),
    }
}
