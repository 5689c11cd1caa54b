//! Turns each of iced's encodings into a row, spelled as Intel's manual has it.

use iced_x86::{
    Code, CpuidFeature, DecoderOptions, EncodingKind, Mnemonic, OpCodeInfo, OpCodeOperandKind,
    OpKind, Register,
};

use crate::form::{Bank, Kind, Slot, flag};

/// A form, before it is packed.
#[derive(Clone)]
pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) code: Code,
    pub(crate) flags: u32,
    pub(crate) slots: Vec<Slot>,
    pub(crate) memory_size: u8,
    pub(crate) operand_size: u8,
    /// Of two rows that fit, the assembler takes the one of lower rank.
    pub(crate) rank: u8,
}

impl Row {
    /// A copy with a change.
    pub(crate) fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut row = self.clone();
        change(&mut row);
        row
    }

    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.slots.iter().any(|slot| slot.kind == kind)
    }
}

pub(crate) fn all() -> impl Iterator<Item = Row> {
    Code::values().map(Code::op_code).filter(|info| is_assembled(info)).map(row)
}

/// Leaves out what no assembler writes: Knights Corner, Cyrix, and undocumented twins.
fn is_assembled(info: &OpCodeInfo) -> bool {
    const KEPT: u32 = DecoderOptions::MPX | DecoderOptions::MOV_TR | DecoderOptions::OLD_FPU;
    info.is_instruction()
        && info.decoder_option() & !KEPT == 0
        && !info.is_reserved_nop()
        && info.encoding() != EncodingKind::MVEX
        && !matches!(info.mnemonic(), Mnemonic::Sal | Mnemonic::Undoc | Mnemonic::Fstpnce)
        && !matches!(info.code(), Code::Popw_CS | Code::Bswap_r16 | Code::Nopq | Code::Ud0)
}

fn row(info: &OpCodeInfo) -> Row {
    let mut slots = Vec::new();
    for (index, &operand) in info.op_kinds().iter().enumerate() {
        let slot = |kind| Slot { kind, fills: 1 << index, written: true, resize: 0 };
        let kind = kind(info, operand, index);
        if matches!(kind, Kind::FarOffset(_)) {
            slots.push(slot(Kind::FarSelector));
        }
        slots.push(slot(kind));
    }
    Row {
        name: format!("{:?}", info.mnemonic()).to_lowercase(),
        code: info.code(),
        flags: flags(info),
        memory_size: memory_size(info),
        operand_size: operand_size(info, &slots),
        rank: rank(info),
        slots,
    }
}

fn flags(info: &OpCodeInfo) -> u32 {
    use Mnemonic::*;
    let unreversed = matches!(info.mnemonic(), Enter | Bound | Call | Jmp);
    let size_optional = info.is_stack_instruction()
        || matches!(info.mnemonic(), Jmp | Nop | Lgdt | Lidt | Sgdt | Sidt);
    let rounds = info.can_use_rounding_control() && !info.ignores_rounding_control();
    [
        (flag::ATT | flag::INTEL, true),
        (flag::MODE16, info.mode16()),
        (flag::MODE32, info.mode32()),
        (flag::MODE64, info.mode64()),
        (flag::DEFAULT64, info.default_op_size64() || info.force_op_size64()),
        (flag::SIZE_OPTIONAL, size_optional),
        (flag::MASK, info.can_use_op_mask_register()),
        (flag::NEEDS_MASK, info.require_op_mask_register()),
        (flag::ZEROING, info.can_use_zeroing_masking()),
        (flag::ROUNDING, rounds),
        (flag::SAE, info.can_suppress_all_exceptions()),
        (flag::LOCK, info.can_use_lock_prefix()),
        (flag::UNREVERSED, unreversed),
    ]
    .into_iter()
    .filter(|&(_, holds)| holds)
    .fold(0, |all, (bit, _)| all | bit)
}

fn memory_size(info: &OpCodeInfo) -> u8 {
    use Mnemonic::*;
    let code = info.code();
    let size = info.memory_size().size();
    // These take an address rather than a value, or assemblers disagree about the keyword.
    let any = matches!(
        info.mnemonic(),
        Clflush | Clflushopt | Clwb | Cldemote | Lgdt | Lidt | Sgdt | Sidt | Bndcl | Bndcu | Bndcn
    ) || matches!(info.mnemonic(), Bndmk | Bound | Lds | Les | Lfs | Lgs | Lss)
        || matches!(
            code,
            Code::Punpcklbw_mm_mmm32 | Code::Punpcklwd_mm_mmm32 | Code::Punpckldq_mm_mmm32
        )
        || format!("{code:?}").starts_with("Prefetch")
        || info.op_kinds().iter().any(|&operand| matches!(kind(info, operand, 0), Kind::Gather(_)));
    if !any && matches!(size, 1 | 2 | 4 | 6 | 8 | 10 | 16 | 32 | 64) { size as u8 } else { 0 }
}

/// iced gives the size that a prefix selects. Byte forms and VEX forms have only their registers.
fn operand_size(info: &OpCodeInfo, slots: &[Slot]) -> u8 {
    if info.operand_size() != 0 {
        return info.operand_size() as u8;
    }
    let bits = |slot: &Slot| match slot.kind {
        Kind::Register(bank) | Kind::RegisterOrMemory(bank) => general_bits(bank),
        Kind::Fixed(Register::AL) => Some(8),
        Kind::Source | Kind::Destination => Some(8 * info.memory_size().size() as u8),
        _ => None,
    };
    slots.iter().find_map(bits).unwrap_or(0)
}

pub(crate) fn general_bits(bank: Bank) -> Option<u8> {
    match bank {
        Bank::Gpr8 => Some(8),
        Bank::Gpr16 => Some(16),
        Bank::Gpr32 => Some(32),
        Bank::Gpr64 => Some(64),
        _ => None,
    }
}

/// GNU as takes the oldest encoding, and then the shortest.
fn rank(info: &OpCodeInfo) -> u8 {
    use CpuidFeature::{AVX_IFMA, AVX_NE_CONVERT, AVX_VNNI};
    use OpCodeOperandKind::*;
    let features = info.code().cpuid_features();
    let encoding = match info.encoding() {
        EncodingKind::EVEX => 10,
        // These came after their EVEX twins, and need `{vex}`.
        _ if features.iter().any(|it| matches!(it, AVX_VNNI | AVX_IFMA | AVX_NE_CONVERT)) => 20,
        _ => 0,
    };
    let has = |kinds: &[OpCodeOperandKind]| info.op_kinds().iter().any(|it| kinds.contains(it));
    let length = if has(&[imm64, mem_offs, br16_1, br32_1, br64_1]) {
        // The short branch comes last because only layout can tell that it reaches.
        4
    } else if has(&[imm8sex16, imm8sex32, imm8sex64, imm8_const_1]) {
        1
    } else if has(&[al, ax, eax, rax, r8_opcode, r16_opcode, r32_opcode, r64_opcode]) {
        2
    } else {
        3
    };
    encoding + length
}

fn kind(info: &OpCodeInfo, operand: OpCodeOperandKind, index: usize) -> Kind {
    use OpCodeOperandKind::*;
    let near = || match info.operand_size() {
        16 if info.mnemonic() != Mnemonic::Xbegin => OpKind::NearBranch16,
        64 => OpKind::NearBranch64,
        _ => OpKind::NearBranch32,
    };
    match operand {
        farbr2_2 => Kind::FarOffset(OpKind::FarBranch16),
        farbr4_2 => Kind::FarOffset(OpKind::FarBranch32),
        mem_offs => Kind::Absolute,
        mem | mem_mpx | mem_mib | sibmem => Kind::Memory,
        mem_vsib32x | mem_vsib64x => Kind::Gather(Bank::Xmm),
        mem_vsib32y | mem_vsib64y => Kind::Gather(Bank::Ymm),
        mem_vsib32z | mem_vsib64z => Kind::Gather(Bank::Zmm),
        r8_or_mem => Kind::RegisterOrMemory(Bank::Gpr8),
        r16_or_mem => Kind::RegisterOrMemory(Bank::Gpr16),
        r32_or_mem | r32_or_mem_mpx => Kind::RegisterOrMemory(Bank::Gpr32),
        r64_or_mem | r64_or_mem_mpx => Kind::RegisterOrMemory(Bank::Gpr64),
        mm_or_mem => Kind::RegisterOrMemory(Bank::Mmx),
        xmm_or_mem => Kind::RegisterOrMemory(Bank::Xmm),
        ymm_or_mem => Kind::RegisterOrMemory(Bank::Ymm),
        zmm_or_mem => Kind::RegisterOrMemory(Bank::Zmm),
        bnd_or_mem_mpx => Kind::RegisterOrMemory(Bank::Bound),
        k_or_mem => Kind::RegisterOrMemory(Bank::Mask),
        r8_reg | r8_opcode => Kind::Register(Bank::Gpr8),
        r16_reg | r16_reg_mem | r16_rm | r16_opcode => Kind::Register(Bank::Gpr16),
        r32_reg | r32_reg_mem | r32_rm | r32_opcode | r32_vvvv => Kind::Register(Bank::Gpr32),
        r64_reg | r64_reg_mem | r64_rm | r64_opcode | r64_vvvv => Kind::Register(Bank::Gpr64),
        seg_reg => Kind::Register(Bank::Segment),
        k_reg | kp1_reg | k_rm | k_vvvv => Kind::Register(Bank::Mask),
        mm_reg | mm_rm => Kind::Register(Bank::Mmx),
        xmm_reg | xmm_rm | xmm_vvvv | xmmp3_vvvv | xmm_is4 | xmm_is5 => Kind::Register(Bank::Xmm),
        ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 | ymm_is5 => Kind::Register(Bank::Ymm),
        zmm_reg | zmm_rm | zmm_vvvv | zmmp3_vvvv => Kind::Register(Bank::Zmm),
        cr_reg => Kind::Register(Bank::Control),
        dr_reg => Kind::Register(Bank::Debug),
        tr_reg => Kind::Register(Bank::Test),
        bnd_reg => Kind::Register(Bank::Bound),
        tmm_reg | tmm_rm | tmm_vvvv => Kind::Register(Bank::Tile),
        sti_opcode => Kind::Register(Bank::X87),
        es => Kind::Fixed(Register::ES),
        cs => Kind::Fixed(Register::CS),
        ss => Kind::Fixed(Register::SS),
        ds => Kind::Fixed(Register::DS),
        fs => Kind::Fixed(Register::FS),
        gs => Kind::Fixed(Register::GS),
        al => Kind::Fixed(Register::AL),
        cl => Kind::Fixed(Register::CL),
        ax => Kind::Fixed(Register::AX),
        dx => Kind::Fixed(Register::DX),
        eax => Kind::Fixed(Register::EAX),
        rax => Kind::Fixed(Register::RAX),
        st0 => Kind::Fixed(Register::ST0),
        imm4_m2z => Kind::Control(4, OpKind::Immediate8),
        imm8 if index > 0 && matches!(info.op_kind(index as u32 - 1), imm8 | imm16) => {
            Kind::Control(8, OpKind::Immediate8_2nd)
        }
        imm8 if is_byte_arithmetic(info) => Kind::Immediate(OpKind::Immediate8),
        imm8 => Kind::Control(8, OpKind::Immediate8),
        imm8_const_1 => Kind::Constant(1),
        imm8sex16 => Kind::Immediate(OpKind::Immediate8to16),
        imm8sex32 => Kind::Immediate(OpKind::Immediate8to32),
        imm8sex64 => Kind::Immediate(OpKind::Immediate8to64),
        imm16 if matches!(info.mnemonic(), Mnemonic::Ret | Mnemonic::Retf | Mnemonic::Enter) => {
            Kind::Control(16, OpKind::Immediate16)
        }
        imm16 => Kind::Immediate(OpKind::Immediate16),
        imm32 => Kind::Immediate(OpKind::Immediate32),
        imm32sex64 => Kind::Immediate(OpKind::Immediate32to64),
        imm64 => Kind::Immediate(OpKind::Immediate64),
        seg_rSI => Kind::Source,
        es_rDI => Kind::Destination,
        seg_rDI => Kind::MaskedDestination,
        seg_rBX_al => Kind::Translation,
        br16_1 | br32_1 | br64_1 | br16_2 | br32_4 | br64_4 | xbegin_2 | xbegin_4 => {
            Kind::Branch(near())
        }
        other => panic!("{:?} has an operand of a new kind, {other:?}", info.code()),
    }
}

fn is_byte_arithmetic(info: &OpCodeInfo) -> bool {
    use OpCodeOperandKind::{al, r8_opcode, r8_or_mem};
    matches!(info.op0_kind(), al | r8_opcode | r8_or_mem) && info.mnemonic() != Mnemonic::In
}
