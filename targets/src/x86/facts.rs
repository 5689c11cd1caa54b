//! The facts about x86 and x86-64.

use asmlens_mc::module_info::FrameConvention;
use asmlens_mc::{ByteOrder, Mode};

use crate::cpu::*;
use crate::dwarf::Run::{self, Counted, Listed};
#[cfg(feature = "effects")]
use crate::effects::{Bank, Convention, Flags};
use crate::{Arch, Os};

pub(crate) const X86_64: Cpu = Cpu {
    names: Names {
        display: "x86-64",
        matches: |name| matches!(name, "x86_64" | "x86_64h" | "amd64"),
        canonical: "x86_64",
        for_llvm: |name| name,
        linux_triple: "x86_64-linux-gnu",
        in_paths: &["x86", "x86_64", "amd64", "x64", "x32"],
        also_in_paths: &[],
    },
    pointer_size: |_| 8,
    byte_order: |_| ByteOrder::Little,
    instruction_order: |_| ByteOrder::Little,
    wide_twin: None,
    assembly: Assembly {
        comment: |_| "#",
        type_sigil: '@',
        has_coff_underscore: false,
        has_intel_syntax: true,
        has_thumb: false,
        starts_in_thumb: |_| false,
        register_name: super::register::name,
        register_prefix: |mode| if mode.bare_registers { "" } else { "%" },
        mode_parts: &[
            |mode| match (mode.intel_syntax, mode.bare_registers) {
                (true, true) => ".intel_syntax noprefix",
                (true, false) => ".intel_syntax prefix",
                (false, true) => ".att_syntax noprefix",
                (false, false) => ".att_syntax",
            },
            |mode| match mode.bits {
                16 if mode.wide_stack => ".code16gcc",
                16 => ".code16",
                32 => ".code32",
                _ => ".code64",
            },
        ],
        option_stack: None,
        mode_directives,
        gcc_restates_mode: false,
        llvm_resets_between_modules: false,
        isa_of_triple: |_| None,
        has_encoder: true,
    },
    elf: Elf {
        machine: |_| 62,
        name: |_| Some("x86_64"),
        flags: |_, _| 0,
        private_prefix: |_| ".L",
        has_mapping_symbols: false,
        feature_property: Some(0xc000_0002),
    },
    dwarf: Dwarf {
        frame: |_| FrameConvention::pushed_return(7, 16, 8),
        numbering: |_| DWARF_64,
        is_asynchronous: true,
    },
    c: CFacts {
        apply_option,
        retargeting_options: &[("-m32", Arch::X86), ("-m16", Arch::X86)],
        macros: |_| "__x86_64__ __x86_64 __amd64__ __amd64 __MMX__ __SSE__ __SSE2__",
        identifying_macros: &[
            "__x86_64__",
            "__x86_64",
            "__amd64__",
            "__amd64",
            "_M_X64",
            "_M_AMD64",
        ],
        long_double_size: |target| if target.mentions("msvc") { 8 } else { 16 },
        max_field_alignment: |_| 16,
        char_is_signed: |_| true,
        has_short_enums: |_| false,
        punctuation: |mark, intel_syntax| match mark {
            '*' if !intel_syntax => Some("*"),
            '*' | ';' | '^' | '!' | '+' => Some(""),
            '~' => Some("f"),
            _ => None,
        },
        has_plain_braces: false,
    },
    rust: RustFacts {
        arch: |_| "x86_64",
        variants: &["x86_64"],
        system: |_, system| Some(system),
        baseline_features: |_| &["fxsr", "sse", "sse2"],
        float_feature: Some("sse"),
        classes: &[
            ("reg", "r", None),
            ("reg_abcd", "Q", None),
            ("reg_byte", "q", None),
            ("ymm_reg", "x", Some(32)),
            ("xmm_reg", "x", None),
            ("zmm_reg", "v", None),
            ("kreg", "^Yk", None),
        ],
        modifiers: &[
            ('b', Some('l')),
            ('w', Some('x')),
            ('k', Some('e')),
            ('q', Some('r')),
            ('t', Some('y')),
            ('g', Some('z')),
        ],
    },
    stand_ins: StandIns {
        register_letters: "rqQRlabcdSDApftuyj",
        vector_letters: "xv",
        class_of_code,
        class_by_context: |operand| match operand.before.last() {
            Some(b'0'..=b'9' | b'+' | b':') if !operand.intel_syntax => OperandClass::Memory,
            _ => OperandClass::Register,
        },
        spell,
    },
    #[cfg(feature = "effects")]
    validation: super::validate::RULES,
    #[cfg(feature = "effects")]
    conventions: super::convention::X86_64,
    #[cfg(feature = "effects")]
    registers: Registers {
        stack_pointer: 4,
        link_register: None,
        frame_pointer: |_, _| 5,
        base_pointer: 3,
        reserved: |_| &[],
        low_registers: 0xf,
        ignores_modifiers: false,
        has_subregisters: true,
        has_absolute_addresses: true,
        callee_may_pop: false,
        system_call_number_is_in_register: true,
        allocates_high_bytes: false,
        system_calls,
        required_feature: |reg| match reg.bank {
            Bank::General if reg.number >= 16 => Some("apxf"),
            Bank::Mask => Some("avx512f"),
            Bank::Vector if reg.number >= 16 => Some("avx512f"),
            Bank::Tile => Some("amx-tile"),
            _ => None,
        },
        has_float_unit: |_| true,
        flag_names: &[
            (Flags::CARRY, "CF"),
            (Flags::ZERO, "ZF"),
            (Flags::SIGN, "SF"),
            (Flags::OVERFLOW, "OF"),
            (Flags::PARITY, "PF"),
            (Flags::ADJUST, "AF"),
            (Flags::DIRECTION, "DF"),
            (Flags::FLOAT_EXCEPTIONS, "MXCSR"),
            (Flags::FLOAT_CONDITION, "FPSW"),
        ],
        condition_byte: 0,
        implied_flag_clobbers: |_| Flags::STATUS | Flags::FLOAT_CONDITION | Flags::FLOAT_EXCEPTIONS,
        quirks: Quirks::NONE,
    },
};

pub(crate) const X86: Cpu = Cpu {
    names: Names {
        display: "x86",
        matches: |name| matches!(name, "x86" | "i386" | "i486" | "i586" | "i686"),
        canonical: "i686",
        for_llvm: |name| if name == "x86" { "i686" } else { name },
        linux_triple: "i686-linux-gnu",
        in_paths: &["x86_32", "i386", "i486", "i586", "i686", "ia32"],
        also_in_paths: &["x86"],
    },
    pointer_size: |_| 4,
    wide_twin: Some(Arch::X86_64),
    elf: Elf { machine: |_| 3, name: |_| Some("i686"), ..X86_64.elf },
    #[cfg(feature = "effects")]
    conventions: super::convention::X86,
    assembly: Assembly { has_coff_underscore: true, ..X86_64.assembly },
    // Apple's unwind tables have `esp` and `ebp` the other way round.
    dwarf: Dwarf {
        frame: |target| {
            FrameConvention::pushed_return(if target.os() == Os::Darwin { 5 } else { 4 }, 8, 4)
        },
        numbering: |target| if target.os() == Os::Darwin { DWARF_32 } else { &DWARF_32[1..] },
        is_asynchronous: true,
    },
    c: CFacts {
        retargeting_options: &[("-m64", Arch::X86_64)],
        macros: |_| "__i386__ __i386",
        identifying_macros: &["__i386__", "__i386", "__i686__", "_M_IX86"],
        long_double_size: |target| match target.os() {
            _ if target.mentions("msvc") => 8,
            Os::Darwin => 16,
            _ => 12,
        },
        max_field_alignment: |target| if target.os() == Os::Windows { 16 } else { 4 },
        ..X86_64.c
    },
    rust: RustFacts {
        arch: |_| "x86",
        variants: &["i686"],
        system: |_, system| {
            (!system.ends_with("sgx") && !system.ends_with("x32")).then_some(system)
        },
        ..X86_64.rust
    },
    #[cfg(feature = "effects")]
    registers: Registers {
        base_pointer: 6,
        ignores_modifiers: true,
        allocates_high_bytes: true,
        callee_may_pop: true,
        required_feature: |reg| match reg.bank {
            Bank::Vector => Some("sse"),
            Bank::Mmx => Some("mmx"),
            _ => (X86_64.registers.required_feature)(reg),
        },
        ..X86_64.registers
    },
    ..X86_64
};

const DWARF_64: &[Run] = &[
    Listed(0, "rax rdx rcx rbx rsi rdi rbp rsp"),
    Counted(8, "r", 8, 15),
    Listed(16, "rip"),
    Counted(17, "xmm", 0, 15),
    Counted(33, "st", 0, 7),
    Counted(41, "mm", 0, 7),
    Listed(49, "rflags es cs ss ds fs gs"),
    Counted(67, "xmm", 16, 31),
    Counted(118, "k", 0, 7),
    Counted(130, "r", 16, 31),
];

/// The first row is Apple's.
const DWARF_32: &[Run] = &[
    Listed(4, "ebp esp"),
    Listed(0, "eax ecx edx ebx esp ebp esi edi eip eflags"),
    Counted(11, "st", 0, 7),
    Counted(21, "xmm", 0, 7),
    Counted(29, "mm", 0, 7),
    Listed(40, "es cs ss ds fs gs"),
];

fn mode_directives(from: Mode, to: Mode) -> String {
    let mut text = String::new();
    if (from.intel_syntax, from.bare_registers) != (to.intel_syntax, to.bare_registers) {
        text += if to.intel_syntax { ".intel_syntax noprefix\n" } else { ".att_syntax\n" };
    }
    if (from.bits, from.wide_stack) != (to.bits, to.wide_stack) {
        text += &format!(".code{}{}\n", to.bits, if to.wide_stack { "gcc" } else { "" });
    }
    text
}

/// The families of features that give the compiler more registers.
const REGISTER_FEATURES: [&str; 5] = ["sse", "avx", "mmx", "apx", "amx"];

/// Values of `-march` that imply AVX-512, by their beginnings.
const AVX512_CPUS: &str = "x86-64-v4 skylake-avx512 cannonlake icelake cascadelake cooperlake \
    tigerlake rocketlake sapphirerapids emeraldrapids graniterapids knl knm znver4 znver5";

fn apply_option(options: &mut Options, option: &str) {
    let Some(name) = option.strip_prefix("-m") else { return };
    match name {
        "16" | "32" | "64" => options.code16 = name == "16",
        "x32" => options.target = "x86_64-linux-gnux32".parse().unwrap_or(options.target.clone()),
        "asm=intel" | "asm=att" => options.intel_syntax = name == "asm=intel",
        "no-sse" => options.keep_to_general_registers(),
        _ if let Some(feature) = name.strip_prefix("no-") => {
            options.features.retain(|on| !on.starts_with(feature));
        }
        _ if let Some(cpu) = name.strip_prefix("arch=") => {
            let has_avx512 = AVX512_CPUS.split_whitespace().any(|known| cpu.starts_with(known));
            options.features.extend(has_avx512.then(|| "avx512f".into()));
        }
        _ if REGISTER_FEATURES.iter().any(|family| name.starts_with(family)) => {
            options.general_registers_only &= name == "mmx";
            options.features.push(name.into());
            if name.starts_with("avx512") && name != "avx512f" {
                options.features.push("avx512f".into());
            }
        }
        _ => {}
    }
}

fn class_of_code(code: &str) -> Option<OperandClass<'static>> {
    Some(match code {
        "k" | "^Yk" => OperandClass::Special,
        "^Yz" | "^Yi" | "^Yt" | "^Y2" => OperandClass::Vector,
        "^Ws" => OperandClass::Immediate,
        // A constraint names a register at any width, so only its bank counts.
        _ if !code.starts_with('{') => return None,
        _ if code.starts_with("{k") => OperandClass::Special,
        _ if code.contains("mm") => OperandClass::Vector,
        _ => OperandClass::Register,
    })
}

fn spell(operand: &StandIn<'_>, class: OperandClass<'_>) -> String {
    use OperandClass::{Immediate, Memory, Register, Special, Vector};
    let StandIn { intel_syntax, number, .. } = *operand;
    let width = if operand.target.arch() == Arch::X86 { 'e' } else { 'r' };
    let name = format!("{width}{}", ["ax", "cx", "dx", "bx", "si", "di"][number % 6]);
    let percent = if intel_syntax { "" } else { "%" };
    match (class, operand.modifier) {
        (_, Some(b'z')) => if intel_syntax { "" } else { "l" }.into(),
        (_, Some(b'V')) => name,
        (Memory, _) | (Register, Some(b'a' | b'H')) if intel_syntax => format!("[{name}]"),
        (Memory, _) | (Register, Some(b'a' | b'H')) => format!("0(%{name})"),
        (_, Some(b'P' | b'p' | b'a')) => operand.value(),
        (Immediate, _) if intel_syntax || operand.directive().is_some() => operand.value(),
        (Immediate, _) => format!("${}", operand.value()),
        (Special, _) => format!("{percent}k{}", 1 + number % 7),
        (Vector, _) | (_, Some(b'x' | b't' | b'g')) => format!("{percent}xmm{}", number % 8),
        (_, Some(b'A')) if !intel_syntax => format!("*%{name}"),
        _ => format!("{percent}{name}"),
    }
}

#[cfg(feature = "effects")]
fn system_calls(target: &crate::Triple) -> Option<Convention> {
    let is_wide = target.arch() == Arch::X86_64;
    let arguments = if is_wide { "rdi rsi rdx r10 r8 r9" } else { "ebx ecx edx esi edi ebp" };
    let linux = Convention {
        number: "eax",
        arguments,
        results: "rax",
        flags: Flags::NONE,
        clobbered: "",
        discards_vectors: false,
    };
    match target.os() {
        Os::Linux => Some(linux),
        Os::Windows if !target.mentions("uefi") => {
            Some(Convention { arguments: if is_wide { "r10 rdx r8 r9" } else { "" }, ..linux })
        }
        os if os == Os::Darwin || target.is_bsd() => Some(Convention {
            arguments: if is_wide { arguments } else { "" },
            flags: Flags::CARRY,
            ..linux
        }),
        _ => None,
    }
}
