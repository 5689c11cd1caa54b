//! DWARF expressions as formulas: `[rbp-8]` for what `DW_OP_breg6 -8; DW_OP_deref` computes.

/// Longer ones are no easier to read as a formula.
const MAX_LENGTH: usize = 64;

/// The formula, or else the bytes in hexadecimal. The stack starts out holding `start`.
pub(super) fn spell(bytes: &[u8], start: Option<&str>, name: &dyn Fn(u32) -> String) -> String {
    let formula = (bytes.len() <= MAX_LENGTH).then(|| formula(bytes, start, name)).flatten();
    formula.unwrap_or_else(|| {
        let digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        format!("dwarf({})", digits.join(" "))
    })
}

fn formula(mut bytes: &[u8], start: Option<&str>, name: &dyn Fn(u32) -> String) -> Option<String> {
    let bytes = &mut bytes;
    let mut stack: Vec<String> = start.into_iter().map(String::from).collect();
    let based = |register, offset: i64| match offset {
        0 => name(register),
        _ => format!("{}{offset:+}", name(register)),
    };
    while let Some(&code) = bytes.split_off_first() {
        let value = match code {
            0x06 => format!("[{}]", stack.pop()?),
            0x08 => bytes.split_off_first()?.to_string(),
            0x09 => bytes.split_off_first()?.cast_signed().to_string(),
            0x10 | 0x11 => leb128(bytes, code == 0x11)?.to_string(),
            0x1a | 0x1c | 0x1e | 0x21 | 0x22 | 0x24 | 0x25 => {
                let (right, left) = (stack.pop()?, stack.pop()?);
                binary(&left, code, &right)
            }
            0x23 => binary(&stack.pop()?, 0x22, &leb128(bytes, false)?.to_string()),
            0x30..=0x4f => (code - 0x30).to_string(),
            0x70..=0x8f => based((code - 0x70).into(), leb128(bytes, true)?),
            0x92 => based(leb128(bytes, false)?.try_into().ok()?, leb128(bytes, true)?),
            _ => return None,
        };
        stack.push(value);
    }
    stack.pop()
}

fn binary(left: &str, code: u8, right: &str) -> String {
    let grouped = |text: &str| match text[1..].contains(['+', '-', '*']) {
        true => format!("({text})"),
        false => text.into(),
    };
    match code {
        0x22 if right.starts_with('-') => format!("{left}{right}"),
        0x22 => format!("{left}+{right}"),
        0x1c => format!("{left}-{}", grouped(right)),
        0x1e => format!("{}*{}", grouped(left), grouped(right)),
        0x1a => format!("({}&{})", grouped(left), grouped(right)),
        0x21 => format!("({}|{})", grouped(left), grouped(right)),
        0x24 => format!("({}<<{})", grouped(left), grouped(right)),
        _ => format!("({}>>{})", grouped(left), grouped(right)),
    }
}

fn leb128(bytes: &mut &[u8], signed: bool) -> Option<i64> {
    asmlens_targets::mc::module_info::read_leb128(|| bytes.split_off_first().copied(), signed)
}
