//! The operand lists that assemblers take for an encoding, beside the one in Intel's manual.

use iced_x86::{Code, Mnemonic, Register};

use crate::form::{Bank, Kind, Slot, flag};
use crate::rows::Row;

pub(crate) fn variants(row: Row) -> Vec<Row> {
    if let Some(rows) = selector(&row) {
        return rows;
    }
    let mut rows = vec![adjusted(&row)];
    for add in [omitted, spelled_out, reordered, x87, widened] {
        let more = add(&rows[0]);
        rows.extend(more);
    }
    rows
}

/// Where GNU as prefers another encoding than the general ranking does, or refuses this one.
fn adjusted(row: &Row) -> Row {
    use Code::*;
    row.with(|row| match row.code {
        // From memory, `movq` has an encoding of its own.
        Movq_xmm_rm64 | Movq_rm64_xmm | Movq_mm_rm64 | Movq_rm64_mm | VEX_Vmovq_xmm_rm64
        | VEX_Vmovq_rm64_xmm => row.rank += 1,
        Maskmovq_rDI_mm_mm | Maskmovdqu_rDI_xmm_xmm | VEX_Vmaskmovdqu_rDI_xmm_xmm => {
            row.slots[0].written = false;
        }
        // The manuals disagree on the size of its source, so assemblers take either, or none.
        Movsxd_r16_rm16 => row.flags |= flag::SIZE_OPTIONAL,
        // These repeat the 32-bit encoding, which `widened` offers to a 64-bit register.
        _ if ignores_width(row.code.mnemonic()) && row.operand_size == 64 => row.flags = 0,
        _ => {}
    })
}

fn hide(row: &Row, hidden: impl Fn(Kind) -> bool) -> Row {
    row.with(|row| row.slots.iter_mut().for_each(|slot| slot.written &= !hidden(slot.kind)))
}

fn is_accumulator(kind: Kind) -> bool {
    matches!(kind, Kind::Fixed(Register::AL | Register::AX | Register::EAX | Register::RAX))
}

/// Operands that may be left out.
fn omitted(row: &Row) -> Vec<Row> {
    use Mnemonic::*;
    if row.code.is_string_instruction() {
        let mut rows = vec![hide(row, |_| true)];
        if row.slots.iter().any(|slot| is_accumulator(slot.kind)) {
            rows.push(hide(row, is_accumulator));
        }
        return rows;
    }
    let row = match row.code.mnemonic() {
        _ if row.has(Kind::Constant(1)) => hide(row, |kind| kind == Kind::Constant(1)),
        Shld | Shrd if row.has(Kind::Fixed(Register::CL)) => {
            hide(row, |kind| kind == Kind::Fixed(Register::CL))
        }
        In | Out => hide(row, is_accumulator),
        Fnstsw | Fstsw if row.has(Kind::Fixed(Register::AX)) => hide(row, is_accumulator),
        Xlatb => hide(row, |_| true),
        Aam | Aad => row.with(|row| {
            row.slots[0] = Slot { kind: Kind::Constant(10), written: false, ..row.slots[0] };
        }),
        Imul if row.slots.len() == 3 => row.with(|row| {
            row.slots.remove(1);
            row.slots[0].fills = 0b11;
        }),
        _ => return Vec::new(),
    };
    vec![row]
}

/// Implicit operands that may be written.
fn spelled_out(row: &Row) -> Vec<Row> {
    use Mnemonic::*;
    use Register::{AL, AX, EAX, EBX, ECX, EDX, RAX, RBX, RCX, RDX, XMM0};
    let extra = |kind| Slot { kind, fills: 0, written: true, resize: 0 };
    let accumulator = |bits: u32| match bits {
        8 => AL,
        16 => AX,
        32 => EAX,
        _ => RAX,
    };
    let address = accumulator(row.code.op_code().address_size());
    let lists: &[&[Register]] = match row.code.mnemonic() {
        Div | Idiv => {
            let slot = extra(Kind::Fixed(accumulator(row.operand_size.into())));
            return vec![row.with(|row| row.slots.insert(0, slot))];
        }
        Pblendvb | Blendvps | Blendvpd | Sha256rnds2 => {
            return vec![row.with(|row| row.slots.push(extra(Kind::Fixed(XMM0))))];
        }
        Int3 => {
            return vec![row.with(|row| {
                (row.name, row.rank) = ("int".into(), 0);
                row.slots.push(extra(Kind::Constant(3)));
            })];
        }
        Monitor | Monitorx => &[&[address, ECX, EDX], &[address, RCX, RDX]],
        Mwait => &[&[EAX, ECX], &[RAX, RCX]],
        Mwaitx => &[&[EAX, ECX, EBX], &[RAX, RCX, RBX]],
        Vmrun | Vmload | Vmsave | Clzero => &[&[address]],
        Skinit => &[&[EAX]],
        Invlpga => &[&[address, ECX]],
        Invlpgb | Pvalidate => {
            &[&[address, ECX, EDX], &[address, EDX, ECX], &[address, RCX, RDX], &[address, RDX]]
        }
        Psmash => &[&[RAX]],
        Rmpupdate => &[&[RAX, RCX]],
        Rmpadjust | Rmpquery => &[&[RAX, RCX, RDX], &[EAX, RCX, RDX]],
        Tpause | Umwait => {
            let deadline = [EDX, EAX].map(|register| extra(Kind::Fixed(register)));
            let row = row.with(|row| row.slots.extend(deadline));
            return vec![row.with(|row| row.flags |= flag::UNREVERSED), row];
        }
        _ => &[],
    };
    let listed = |list: &&[Register]| {
        row.with(|row| {
            row.flags |= flag::UNREVERSED;
            row.slots.extend(list.iter().map(|&register| extra(Kind::Fixed(register))));
        })
    };
    lists.iter().map(listed).collect()
}

/// Operands in another order, or under another rank.
fn reordered(row: &Row) -> Vec<Row> {
    let commutes = match row.code.mnemonic() {
        Mnemonic::Xchg => true,
        Mnemonic::Test => matches!(row.slots[1].kind, Kind::Register(_)),
        _ => false,
    };
    if commutes {
        vec![row.with(|row| row.slots.swap(0, 1))]
    } else if row.has(Kind::Absolute) {
        // Outside 64-bit mode the accumulator's own `mov` is the shorter one.
        vec![row.with(|row| (row.flags, row.rank) = (row.flags & !flag::MODE64, 0))]
    } else if matches!(row.code, Code::Xor_rm8_r8 | Code::Xor_rm16_r16)
        || matches!(row.code, Code::Xor_rm32_r32 | Code::Xor_rm64_r64)
    {
        vec![row.with(|row| {
            row.name = "clr".into();
            row.slots = vec![Slot { fills: 0b11, ..row.slots[1] }];
        })]
    } else {
        Vec::new()
    }
}

/// `%st` may go unsaid, and often `%st(1)` too.
fn x87(row: &Row) -> Vec<Row> {
    use Mnemonic::*;
    let (top, other) = (Kind::Fixed(Register::ST0), Kind::Register(Bank::X87));
    if !row.has(top) || !row.has(other) {
        return Vec::new();
    }
    let mnemonic = row.code.mnemonic();
    let pops = matches!(mnemonic, Faddp | Fmulp | Fsubp | Fsubrp | Fdivp | Fdivrp);
    let mut rows = Vec::new();
    if pops || row.slots[0].kind == top {
        rows.push(hide(row, |kind| kind == top));
    }
    let compares = matches!(mnemonic, Fcom | Fcomp | Fcomi | Fcomip)
        || matches!(mnemonic, Fucom | Fucomp | Fucomi | Fucomip);
    if pops || compares || mnemonic == Fxch {
        let mut bare = hide(row, |_| true);
        for slot in bare.slots.iter_mut().filter(|slot| slot.kind == other) {
            slot.kind = Kind::Fixed(Register::ST1);
        }
        if pops {
            // A bare `fadd` means `faddp`.
            rows.push(bare.with(|row| row.name.truncate(row.name.len() - 1)));
        }
        rows.push(bare);
    }
    if matches!(mnemonic, Faddp | Fmulp) {
        rows.push(row.with(|row| row.slots.swap(0, 1)));
    }
    rows
}

/// Whether the instruction does the same with a 64-bit register as with its low half.
fn ignores_width(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(mnemonic, Movmskps | Movmskpd | Pmovmskb | Vmovmskps | Vmovmskpd | Vpmovmskb)
        || matches!(mnemonic, Pextrb | Pextrw | Vpextrb | Vpextrw | Extractps | Vextractps)
        || matches!(mnemonic, Pinsrb | Pinsrw | Vpinsrb | Vpinsrw | Tpause | Umwait | Vmovw)
}

/// The row with the general register at `position` spelled as one of `bank`.
fn respelled(row: &Row, position: usize, bank: Bank) -> Row {
    row.with(|row| {
        let resize = row.operand_size / 8;
        row.slots[position] = Slot { kind: Kind::Register(bank), resize, ..row.slots[position] };
        if bank == Bank::Gpr64 {
            row.flags &= !(flag::MODE16 | flag::MODE32);
        }
    })
}

/// Registers that may be spelled at another width than they are encoded.
fn widened(row: &Row) -> Vec<Row> {
    let mnemonic = row.code.mnemonic();
    if matches!(mnemonic, Mnemonic::Lar | Mnemonic::Lsl) && row.operand_size > 16 {
        return vec![respelled(row, 1, Bank::Gpr16), respelled(row, 1, Bank::Gpr32)];
    }
    if row.code == Code::Movsxd_r16_rm16 {
        return vec![respelled(row, 1, Bank::Gpr32), row.with(|row| row.memory_size = 4)];
    }
    let general = row.slots.iter().position(|slot| {
        matches!(slot.kind, Kind::Register(Bank::Gpr32) | Kind::RegisterOrMemory(Bank::Gpr32))
    });
    match general {
        Some(position) if ignores_width(mnemonic) => {
            vec![respelled(row, position, Bank::Gpr64).with(|row| row.operand_size = 64)]
        }
        _ => Vec::new(),
    }
}

/// Instructions on a 16-bit selector. They get no size prefix, but for a store to a register.
fn selector(row: &Row) -> Option<Vec<Row>> {
    use Mnemonic::*;
    let stores = match row.code.mnemonic() {
        Mov if row.has(Kind::Register(Bank::Segment)) => {
            row.slots[0].kind != Kind::Register(Bank::Segment)
        }
        Sldt | Str | Smsw => true,
        Lldt | Ltr | Verr | Verw | Lmsw | Lkgs | Arpl => false,
        _ => return None,
    };
    let is_general = |slot: &Slot| matches!(slot.kind, Kind::RegisterOrMemory(_));
    let position = row.slots.iter().position(is_general)?;
    let unprefixed = row.with(|row| {
        row.flags &= match row.operand_size {
            16 => !(flag::MODE32 | flag::MODE64),
            32 => !flag::MODE16,
            _ => 0,
        };
        if row.code.mnemonic() == Arpl {
            *row = respelled(row, 1, Bank::Gpr16);
        }
    });
    let sized =
        |bank, bits| respelled(&unprefixed, position, bank).with(|it| it.operand_size = bits);
    let memory =
        unprefixed.with(|row| (row.slots[position].kind, row.operand_size) = (Kind::Memory, 16));
    let mut rows = vec![memory];
    if stores {
        let Kind::RegisterOrMemory(bank) = row.slots[position].kind else { return None };
        if bank != Bank::Gpr64 || row.code.mnemonic() == Smsw {
            rows.push(respelled(row, position, bank));
        }
    } else {
        rows.extend([sized(Bank::Gpr16, 16), sized(Bank::Gpr32, 32)]);
    }
    if !stores || row.code.mnemonic() != Smsw {
        rows.push(sized(Bank::Gpr64, 64));
    }
    Some(rows)
}
