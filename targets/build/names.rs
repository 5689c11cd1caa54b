//! The mnemonics that assemblers take for an encoding: aliases, suffixes and pseudo-operations.

use iced_x86::{Code, EncodingKind, MemorySize, Mnemonic, OpKind};

use crate::form::{Bank, Kind, Slot, flag};
use crate::rows::{Row, general_bits};

/// Names that mean the same, the first being iced's.
const ALIASES: &[&[&str]] = &[
    &["shl", "sal"],
    &["cbw", "cbtw"],
    &["cwde", "cwtl"],
    &["cdqe", "cltq"],
    &["cwd", "cwtd"],
    &["cdq", "cltd"],
    &["cqo", "cqto"],
    &["wait", "fwait"],
    &["xlatb", "xlat"],
    &["int1", "icebp"],
    &["ud2", "ud2a"],
    &["ud1", "ud2b"],
    &["loope", "loopz"],
    &["loopne", "loopnz"],
    &["retf", "lret"],
    &["ret", "retn"],
    &["movs", "smov"],
    &["cmps", "scmp"],
    &["lods", "slod"],
    &["stos", "ssto"],
    &["scas", "ssca"],
    &["fcomip", "fcompi"],
    &["fucomip", "fucompi"],
    &["fcmovb", "fcmovnae"],
    &["fcmovbe", "fcmovna"],
    &["fcmovnb", "fcmovae"],
    &["fcmovnbe", "fcmova"],
    &["xstore", "xstorerng"],
    &["fxsave64", "fxsaveq"],
    &["fxrstor64", "fxrstorq"],
    &["xsave64", "xsaveq"],
    &["xrstor64", "xrstorq"],
    &["xsaveopt64", "xsaveoptq"],
];

const CONDITIONS: &[&[&str]] = &[
    &["b", "c", "nae"],
    &["ae", "nb", "nc"],
    &["e", "z"],
    &["ne", "nz"],
    &["be", "na"],
    &["a", "nbe"],
    &["p", "pe"],
    &["np", "po"],
    &["l", "nge"],
    &["ge", "nl"],
    &["le", "ng"],
    &["g", "nle"],
];

/// The predicates of `vcmpps`, by immediate. Without VEX only the first eight exist, in short.
const FLOAT_PREDICATES: &str = "eq/eq_oq lt/lt_os le/le_os unord/unord_q neq/neq_uq nlt/nlt_us \
    nle/nle_us ord/ord_q eq_uq nge/nge_us ngt/ngt_us false/false_oq neq_oq ge/ge_os gt/gt_os \
    true/true_uq eq_os lt_oq le_oq unord_s neq_us nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os \
    neq_os ge_oq gt_oq true_us";
const INTEGER_PREDICATES: &str = "eq lt le false neq nlt nle true";
const XOP_PREDICATES: &str = "lt le gt ge eq neq false true";

pub(crate) fn spellings(row: Row) -> Vec<Row> {
    if row.flags & (flag::MODE16 | flag::MODE32 | flag::MODE64) == 0 {
        return Vec::new();
    }
    let mut rows = pseudo_operations(&row);
    for stem in stems(&row).iter().flat_map(aliases) {
        rows.extend(suffixes(&stem).into_iter().map(|(suffix, syntaxes)| {
            stem.with(|row| {
                row.name += suffix;
                row.flags &= syntaxes | !(flag::ATT | flag::INTEL);
                row.flags |= flag::SUFFIXED;
            })
        }));
        rows.push(stem);
    }
    rows.retain(|row| row.flags & (flag::ATT | flag::INTEL) != 0);
    rows
}

fn named(row: &Row, name: &str) -> Row {
    row.with(|row| row.name = name.into())
}

fn only(row: Row, syntax: u32) -> Row {
    Row { flags: row.flags & (syntax | !(flag::ATT | flag::INTEL)), ..row }
}

fn letter(bits: u32) -> &'static str {
    match bits {
        8 => "b",
        16 => "w",
        32 => "l",
        _ => "q",
    }
}

/// The names of a row before any suffix. iced builds the size into some, and not into others.
fn stems(row: &Row) -> Vec<Row> {
    use Mnemonic::*;
    let code = row.code;
    let name = row.name.as_str();
    let shortened = |by: usize| named(row, &name[..name.len() - by]);
    match code.mnemonic() {
        _ if code.is_string_instruction() => vec![shortened(1)],
        Pushfd | Pushfq | Popfd | Popfq | Pushad | Popad | Iretd | Iretq | Sysretq | Sysexitq => {
            vec![shortened(1)]
        }
        Pcmpestri64 | Pcmpestrm64 | Vpcmpestri64 | Vpcmpestrm64 => vec![shortened(2)],
        Call | Jmp if code.is_call_far_indirect() || code.is_jmp_far_indirect() => {
            let far = named(row, &format!("l{name}")).with(|row| row.memory_size = 0);
            vec![far, only(row.with(|row| row.flags |= flag::FAR), flag::INTEL)]
        }
        Call | Jmp if row.has(Kind::FarSelector) => {
            vec![row.clone(), named(row, &format!("l{name}"))]
        }
        Mov if row.has(Kind::Immediate(OpKind::Immediate64))
            || row.has(Kind::Absolute) && row.flags & flag::MODE64 != 0 =>
        {
            vec![
                row.clone(),
                named(row, "movabs").with(|row| row.flags &= !(flag::MODE16 | flag::MODE32)),
            ]
        }
        Movq | Vmovq if row.operand_size == 64 => {
            let narrow = named(row, &name.replace('q', "d")).with(|row| {
                row.flags |= flag::SIZE_OPTIONAL;
                row.rank += 1;
            });
            vec![row.clone(), narrow]
        }
        Movd | Vmovd => vec![row.with(|row| row.flags |= flag::SIZE_OPTIONAL)],
        Movzx | Movsx | Movsxd => extensions(row),
        // AT&T's assembler had these backwards when the destination is not `%st`, and that stuck.
        Fsub | Fsubr | Fsubp | Fsubrp | Fdiv | Fdivr | Fdivp | Fdivrp
            if !row.has(Kind::Memory)
                && row.slots[0].kind != Kind::Fixed(iced_x86::Register::ST0) =>
        {
            let (operation, rest) = name.split_at(4);
            let rest = rest.strip_prefix('r').map_or_else(|| format!("r{rest}"), str::to_owned);
            let att = named(row, &format!("{operation}{rest}"));
            vec![only(row.clone(), flag::INTEL), only(att, flag::ATT)]
        }
        _ => vec![row.clone()],
    }
}

/// `movzx` and `movsx`, whose AT&T names hold the size of the source.
fn extensions(row: &Row) -> Vec<Row> {
    let stem = &row.name[..4];
    let source = letter(8 * u32::from(row.memory_size));
    let att =
        |name: String| only(named(row, &name), flag::ATT).with(|it| it.flags |= flag::SUFFIXED);
    let mut rows = vec![row.clone()];
    if 8 * row.memory_size < row.operand_size {
        let destination = letter(row.operand_size.into());
        rows.extend([
            att(format!("{stem}{source}")),
            att(format!("{stem}{source}{destination}")),
            att(format!("{stem}x{source}")),
        ]);
    }
    if row.code == Code::Movsxd_r64_rm32 {
        rows.push(named(row, "movsx").with(|row| row.rank += 1));
    }
    rows
}

fn aliases(row: &Row) -> Vec<Row> {
    let name = row.name.as_str();
    if let Some(names) = ALIASES.iter().find(|names| names[0] == name) {
        return names.iter().map(|name| named(row, name)).collect();
    }
    for (before, after) in [("j", ""), ("set", ""), ("cmov", ""), ("cmp", "xadd")] {
        let condition = name.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
        let Some(condition) = condition else { continue };
        if let Some(all) = CONDITIONS.iter().find(|all| all.contains(&condition)) {
            return all.iter().map(|it| named(row, &format!("{before}{it}{after}"))).collect();
        }
    }
    vec![row.clone()]
}

/// The suffixes that a stem may take, each with the syntaxes that allow it.
fn suffixes(row: &Row) -> Vec<(&'static str, u32)> {
    use Mnemonic::*;
    const BOTH: u32 = flag::ATT | flag::INTEL;
    let att = |suffix| vec![(suffix, flag::ATT)];
    let info = row.code.op_code();
    let bits = u32::from(row.operand_size);
    match row.code.mnemonic() {
        Fldenv | Fnstenv | Fstenv | Frstor | Fnsave | Fsave => match bits {
            16 => vec![("s", flag::ATT), ("w", flag::INTEL)],
            _ => vec![("l", flag::ATT), ("d", flag::INTEL)],
        },
        _ if row.name.starts_with('f') && row.has(Kind::Memory) => {
            x87_suffixes(info.memory_size()).iter().map(|&suffix| (suffix, flag::ATT)).collect()
        }
        Lgdt | Lidt | Sgdt | Sidt if row.flags & flag::MODE64 != 0 => vec![("q", BOTH)],
        // With no operand to carry the size, Intel syntax has suffixes too.
        mnemonic if row.code.is_string_instruction() || has_intel_suffix(mnemonic) => match bits {
            32 if row.code.is_string_instruction() => vec![("l", flag::ATT), ("d", BOTH)],
            // iced gives `sysret` and `sysexit` no size unless it is 64.
            0 | 32 => vec![("l", flag::ATT), ("d", flag::INTEL)],
            _ => vec![(letter(bits), BOTH)],
        },
        Vcvtpd2ps | Vcvtpd2dq | Vcvttpd2dq | Vcvtpd2udq | Vcvttpd2udq | Vcvtqq2ps | Vcvtuqq2ps
        | Vcvtneps2bf16 | Vcvtdq2ph | Vcvtudq2ph | Vcvtps2phx | Vcvtqq2ph | Vcvtuqq2ph
        | Vcvtpd2ph | Vfpclassps | Vfpclasspd | Vfpclassph => {
            att(["x", "y", "z"][info.l() as usize])
        }
        Crc32 => att(letter(8 * u32::from(row.memory_size))),
        Loop | Loope | Loopne => att(letter(info.address_size())),
        Pcmpestri | Pcmpestrm | Vpcmpestri | Vpcmpestrm => vec![("l", flag::ATT)],
        Pcmpestri64 | Pcmpestrm64 | Vpcmpestri64 | Vpcmpestrm64 => vec![("q", BOTH)],
        Cmpxchg8b => att("q"),
        Xlatb if row.name == "xlat" => att("b"),
        Nop if row.slots.is_empty() => Vec::new(),
        Movzx | Movsx | Movsxd | Cbw | Cwde | Cdqe | Cwd | Cdq | Cqo => Vec::new(),
        Movd | Movq | Vmovd | Vmovq | Pextrd | Pextrq | Pinsrd | Pinsrq => Vec::new(),
        _ if row.code.is_jcc_short_or_near() || row.code.is_jcx_short() => Vec::new(),
        _ if bits != 0 && (info.encoding() == EncodingKind::Legacy || is_scalar(row)) => {
            att(letter(bits))
        }
        _ => Vec::new(),
    }
}

fn has_intel_suffix(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(mnemonic, Pushf | Pushfd | Pushfq | Popf | Popfd | Popfq | Pusha | Pushad | Popa)
        || matches!(mnemonic, Popad | Iret | Iretd | Iretq | Sysret | Sysretq | Sysexit | Sysexitq)
        || matches!(mnemonic, Ret | Retf | Enter | Leave | Push | Pop | Lgdt | Lidt | Sgdt | Sidt)
}

/// Whether a VEX or EVEX instruction works on general registers, or converts to or from them.
fn is_scalar(row: &Row) -> bool {
    let vector = |bank: Bank| general_bits(bank).is_none();
    row.name.contains("cvt")
        || row.name.contains("movmsk")
        || !row.slots.iter().any(
            |slot| matches!(slot.kind, Kind::Register(bank) | Kind::RegisterOrMemory(bank) if vector(bank)),
        )
}

fn x87_suffixes(size: MemorySize) -> &'static [&'static str] {
    match size {
        MemorySize::Float32 | MemorySize::Int16 => &["s"],
        MemorySize::Float64 | MemorySize::Int32 => &["l"],
        MemorySize::Float80 => &["t"],
        MemorySize::Int64 => &["ll", "q"],
        MemorySize::UInt16 => &["w"],
        _ => &[],
    }
}

/// Names such as `cmpltps`, which stand for the last operand.
fn pseudo_operations(row: &Row) -> Vec<Row> {
    let Some(&last @ Slot { kind: Kind::Control(..), .. }) = row.slots.last() else {
        return Vec::new();
    };
    let pseudo = |name: String, immediate: u8| {
        row.with(|row| {
            row.name = name;
            row.slots.pop();
            row.slots.push(Slot { kind: Kind::Constant(immediate), written: false, ..last });
            // `vpcmpeqb` is also a real instruction.
            row.rank += 1;
        })
    };
    if let Some(stem) = row.name.strip_suffix("qdq").filter(|stem| stem.ends_with("pclmul")) {
        let halves = [("lqlq", 0x00), ("hqlq", 0x01), ("lqhq", 0x10), ("hqhq", 0x11)];
        return halves.map(|(half, value)| pseudo(format!("{stem}{half}dq"), value)).into();
    }
    let families = [
        ("cmp", FLOAT_PREDICATES, 8, 1),
        ("vcmp", FLOAT_PREDICATES, 32, 2),
        ("vpcmp", INTEGER_PREDICATES, 8, 1),
        ("vpcom", XOP_PREDICATES, 8, 1),
    ];
    let mut rows = Vec::new();
    for (stem, predicates, count, spellings) in families {
        let element = row.name.strip_prefix(stem).filter(|rest| matches!(rest.len(), 1 | 2));
        let Some(element) = element else { continue };
        for (immediate, names) in (0..count).zip(predicates.split_whitespace()) {
            let names = names.split('/').take(spellings);
            rows.extend(names.map(|name| pseudo(format!("{stem}{name}{element}"), immediate)));
        }
    }
    rows
}
