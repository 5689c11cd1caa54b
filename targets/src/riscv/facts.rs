//! The facts about RV32 and RV64.

use asmlens_mc::ByteOrder;
use asmlens_mc::module_info::FrameConvention;

use crate::Arch;
use crate::cpu::*;
use crate::dwarf::Run::{Counted, Listed};
#[cfg(feature = "effects")]
use crate::effects::{Bank, Convention, Flags, Reg};

pub(crate) const RISCV64: Cpu = Cpu {
    names: Names {
        display: "RISC-V",
        matches: |name| name.starts_with("riscv64"),
        canonical: "riscv64",
        // Rust's triples put extensions in the name, which clang refuses.
        for_llvm: |name| if name.ends_with("be") { name } else { &name[.."riscv64".len()] },
        linux_triple: "riscv64-linux-gnu",
        in_paths: &["riscv", "riscv64", "rv64"],
        also_in_paths: &[],
    },
    pointer_size: |_| 8,
    byte_order: |target| match target.cpu_name().ends_with("be") {
        true => ByteOrder::Big,
        false => ByteOrder::Little,
    },
    instruction_order: |_| ByteOrder::Little,
    wide_twin: None,
    assembly: Assembly {
        option_stack: Some([".option push", ".option pop"]),
        isa_of_triple: |target| {
            let name = target.cpu_name().strip_prefix("riscv")?;
            name[2..].starts_with(['i', 'e', 'g']).then(|| format!("rv{name}"))
        },
        ..Assembly::plain(|it| super::register::register_name(it).map(String::from))
    },
    elf: Elf {
        machine: |_| 243,
        name: |header| header.is_64.then_some("riscv64"),
        flags: elf_flags,
        private_prefix: |_| ".L",
        has_mapping_symbols: true,
        feature_property: None,
    },
    dwarf: Dwarf {
        frame: |_| FrameConvention::link_register(2, 1, 4),
        numbering: |_| {
            &[
                Listed(0, "zero ra sp gp tp t0 t1 t2 s0 s1"),
                Counted(10, "a", 0, 7),
                Counted(18, "s", 2, 11),
                Counted(28, "t", 3, 6),
                Counted(32, "ft", 0, 7),
                Counted(40, "fs", 0, 1),
                Counted(42, "fa", 0, 7),
                Counted(50, "fs", 2, 11),
                Counted(60, "ft", 8, 11),
                Counted(96, "v", 0, 31),
                Listed(7202, "vlenb"),
            ]
        },
        is_asynchronous: false,
    },
    c: CFacts {
        apply_option,
        retargeting_options: &[],
        macros: |_| "__riscv __riscv_xlen=64",
        identifying_macros: &["__riscv", "__riscv_xlen"],
        long_double_size: |_| 16,
        max_field_alignment: |_| 16,
        char_is_signed: |_| false,
        has_short_enums: |_| false,
        punctuation: |mark, _| (mark == '~').then_some("w"),
        has_plain_braces: false,
    },
    rust: RustFacts {
        arch: |_| "riscv64",
        variants: &["riscv64gc"],
        system: elf_system,
        baseline_features: |_| &["a", "c", "m"],
        float_feature: None,
        classes: &[("reg", "r", None), ("freg", "f", None)],
        modifiers: &[],
    },
    stand_ins: StandIns {
        register_letters: "rR",
        vector_letters: "f",
        class_of_code: |code| match code {
            "^vr" | "^vd" | "^vm" => Some(OperandClass::Special),
            "^cf" => Some(OperandClass::Vector),
            _ => None,
        },
        class_by_context: |_| OperandClass::Register,
        spell,
    },
    #[cfg(feature = "effects")]
    validation: super::validate::RULES,
    #[cfg(feature = "effects")]
    conventions: super::convention::CONVENTIONS,
    #[cfg(feature = "effects")]
    registers: Registers {
        stack_pointer: 2,
        link_register: Some(Reg::general(1)),
        frame_pointer: |_, _| 8,
        base_pointer: 9,
        // `gp` and `tp`.
        reserved: |_| &[3, 4],
        low_registers: 0xff,
        ignores_modifiers: false,
        has_subregisters: false,
        has_absolute_addresses: false,
        callee_may_pop: false,
        system_call_number_is_in_register: true,
        allocates_high_bytes: false,
        system_calls,
        required_feature: |reg| (reg.bank == Bank::Vector).then_some("v"),
        has_float_unit: |target| !target.is_bare_metal() || target.cpu_name().contains(['g', 'f']),
        flag_names: &[(Flags::VECTOR_STATE, "vtype"), (Flags::FLOAT_EXCEPTIONS, "fflags")],
        condition_byte: 0,
        // C has no way to declare `fflags`, and compilers take any asm to change the vector state.
        implied_flag_clobbers: |_| Flags::FLOAT_EXCEPTIONS | Flags::VECTOR_STATE,
        quirks: Quirks::NONE,
    },
};

pub(crate) const RISCV32: Cpu = Cpu {
    names: Names {
        matches: |name| name.starts_with("riscv32"),
        canonical: "riscv32",
        linux_triple: "riscv32-linux-gnu",
        in_paths: &["riscv32", "rv32"],
        also_in_paths: &["riscv"],
        ..RISCV64.names
    },
    pointer_size: |_| 4,
    elf: Elf { name: |header| (!header.is_64).then_some("riscv32"), ..RISCV64.elf },
    c: CFacts {
        macros: |_| "__riscv __riscv_xlen=32",
        identifying_macros: &[],
        punctuation: |mark, _| (mark == '~').then_some(""),
        ..RISCV64.c
    },
    rust: RustFacts { arch: |_| "riscv32", variants: &["riscv32imac"], ..RISCV64.rust },
    ..RISCV64
};

/// The linker refuses to mix ABIs for floating point, or the E base with the full one.
fn elf_flags(_: &crate::Triple, has_abi: &dyn Fn(&str) -> bool) -> u32 {
    let ends_with = |suffix| ["ilp32", "lp64"].iter().any(|abi| has_abi(&format!("{abi}{suffix}")));
    [("d", 4), ("f", 2), ("e", 8)].into_iter().find(|it| ends_with(it.0)).map_or(0, |it| it.1)
}

fn apply_option(options: &mut Options, option: &str) {
    let Some(isa) = option.strip_prefix("-march=rv") else { return };
    options.switch_to(if isa.starts_with("32") { Arch::RiscV32 } else { Arch::RiscV64 });
    if let Some(base @ ("32e" | "64e")) = isa.get(..3) {
        options.rename_cpu(&format!("riscv{base}"));
    }
    let letters = isa.split('_').filter(|part| !part.starts_with(['z', 's', 'x']));
    let has_vectors = isa.contains("_zve") || letters.flat_map(str::chars).any(|it| it == 'v');
    options.features.extend(has_vectors.then(|| "v".into()));
}

fn spell(operand: &StandIn<'_>, class: OperandClass<'_>) -> String {
    use OperandClass::{Immediate, Memory, Named, Special, Vector};
    let number = 10 + operand.number % 22;
    match (class, operand.modifier) {
        (Immediate, Some(b'i')) => "i".into(),
        (_, Some(b'i')) => String::new(),
        (_, Some(b'N')) => number.to_string(),
        (Memory, _) => format!("0(x{number})"),
        (Immediate, Some(b'z')) if operand.constant == Some("0") => "zero".into(),
        (Immediate, _) => operand.value(),
        (Named(name), _) => name.into(),
        (Vector, _) => format!("f{number}"),
        (Special, _) => format!("v{number}"),
        _ => format!("x{number}"),
    }
}

#[cfg(feature = "effects")]
fn system_calls(target: &crate::Triple) -> Option<Convention> {
    let linux = Convention {
        number: "a7",
        arguments: "a0 a1 a2 a3 a4 a5",
        results: "a0",
        flags: Flags::NONE,
        clobbered: "",
        discards_vectors: true,
    };
    let bsd = Convention { number: "t0", results: "a0 t0", discards_vectors: false, ..linux };
    match target.os() {
        crate::Os::Linux => Some(linux),
        _ => (target.mentions("freebsd") || target.mentions("openbsd")).then_some(bsd),
    }
}
