//! `.eh_frame`, as `.cfi_*` directives.

use gimli::{
    BaseAddresses, CallFrameInstruction, CieOrFde, EhFrame, EndianSlice, LittleEndian,
    UnwindExpression, UnwindSection,
};

use super::{Frame, Style, Unwind};
use crate::image::{Image, Section};

type Table<'a> = EhFrame<EndianSlice<'a, LittleEndian>>;

/// The most initial rules that are taken from the common part of an entry.
const MAX_COMMON_RULES: usize = 64;

pub(super) fn read(image: &Image, section: &Section, unwind: &mut Unwind) -> gimli::Result<()> {
    let mut table = EhFrame::new(&section.bytes, LittleEndian);
    table.set_address_size(image.target.pointer_size());
    let bases = BaseAddresses::default().set_eh_frame(section.addresses.start);
    let mut entries = table.entries(&bases);
    while let Some(entry) = entries.next()? {
        let CieOrFde::Fde(partial) = entry else { continue };
        let entry = partial.parse(EhFrame::cie_from_offset)?;
        let (common, mut address) = (entry.cie(), entry.initial_address());
        let mut rules = Vec::new();
        let mut initial = common.instructions(&table, &bases);
        while let Some(rule) = initial.next()?.filter(|_| rules.len() < MAX_COMMON_RULES) {
            rules.push(rule);
        }
        // `.cfi_startproc` implies the first two.
        if let [CallFrameInstruction::DefCfa { .. }, CallFrameInstruction::Offset { .. }, ..] =
            rules[..]
        {
            rules.drain(..2);
        }
        let mut own = entry.instructions(&table, &bases);
        while let Some(rule) = own.next()? {
            rules.push(rule);
        }
        let mut directives = Vec::new();
        directives
            .extend(entry.is_signal_trampoline().then(|| (address, ".cfi_signal_frame".into())));
        for rule in rules {
            if let CallFrameInstruction::AdvanceLoc { delta } = rule {
                let distance = common.code_alignment_factor().saturating_mul(delta.into());
                address = address.saturating_add(distance);
            } else if let Some(text) = directive(&rule, common.data_alignment_factor(), &table) {
                directives.push((address, format!(".cfi_{text}")));
            }
        }
        let (end, has_handlers) = (entry.end_address(), entry.lsda().is_some());
        let frame = Frame { end, style: Style::Dwarf, directives, has_handlers };
        unwind.frames.insert(entry.initial_address(), frame);
    }
    Ok(())
}

/// The directive for `rule`, without `.cfi_`.
fn directive(rule: &CallFrameInstruction<usize>, factor: i64, table: &Table<'_>) -> Option<String> {
    use CallFrameInstruction::*;
    let scaled = |name, register: gimli::Register, by: i64| {
        format!("{name} {}, {}", register.0, by.wrapping_mul(factor))
    };
    let escape =
        |code: gimli::DwCfa, register: Option<gimli::Register>, it: UnwindExpression<usize>| {
            let (mut bytes, body) = (vec![code.0], it.get(table).ok()?.0.slice());
            for mut number in register.map(|it| it.0.into()).into_iter().chain([body.len()]) {
                while number >= 0x80 {
                    bytes.push(number as u8 | 0x80);
                    number >>= 7;
                }
                bytes.push(number as u8);
            }
            let bytes: Vec<_> = bytes.iter().chain(body).map(u8::to_string).collect();
            Some(format!("escape {}", bytes.join(", ")))
        };
    Some(match *rule {
        DefCfa { register, offset } => format!("def_cfa {}, {offset}", register.0),
        DefCfaSf { register, factored_offset } => scaled("def_cfa", register, factored_offset),
        DefCfaRegister { register } => format!("def_cfa_register {}", register.0),
        DefCfaOffset { offset } => format!("def_cfa_offset {}", offset as i64),
        DefCfaOffsetSf { factored_offset } => {
            format!("def_cfa_offset {}", factored_offset.wrapping_mul(factor))
        }
        Undefined { register } => format!("undefined {}", register.0),
        SameValue { register } => format!("same_value {}", register.0),
        Restore { register } => format!("restore {}", register.0),
        Offset { register, factored_offset } => scaled("offset", register, factored_offset as i64),
        OffsetExtendedSf { register, factored_offset } => {
            scaled("offset", register, factored_offset)
        }
        ValOffset { register, factored_offset } => {
            scaled("val_offset", register, factored_offset as i64)
        }
        ValOffsetSf { register, factored_offset } => {
            scaled("val_offset", register, factored_offset)
        }
        Register { dest_register, src_register } => {
            format!("register {}, {}", dest_register.0, src_register.0)
        }
        RememberState => "remember_state".into(),
        RestoreState => "restore_state".into(),
        DefCfaExpression { expression } => {
            escape(gimli::DW_CFA_def_cfa_expression, None, expression)?
        }
        Expression { register, expression } => {
            escape(gimli::DW_CFA_expression, Some(register), expression)?
        }
        ValExpression { register, expression } => {
            escape(gimli::DW_CFA_val_expression, Some(register), expression)?
        }
        _ => return None,
    })
}
