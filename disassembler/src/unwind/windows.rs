//! The `.pdata` and `.xdata` of x86-64 Windows, as `.seh_*` directives.

use super::{Frame, Style, Unwind};
use crate::image::{Image, Section, number};

const REGISTERS: [&str; 16] = [
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13",
    "r14", "r15",
];

const HAS_HANDLERS: u8 = 3;
const IS_CHAINED: u8 = 4;

/// `None` if an entry is cut short.
pub(super) fn read(image: &Image, section: &Section, unwind: &mut Unwind) -> Option<()> {
    for entry in section.bytes.chunks(12) {
        let field = |at: usize| number(entry.get(at..)?, 4, false);
        let (start, end) = (field(0)?, field(4)?);
        let (&[version, prologue, count, frame], codes) =
            image.bytes_from(field(8)?).split_first_chunk()?;
        let (flags, codes) = (version >> 3, codes.get(..2 * usize::from(count))?);
        // A cold part has the codes of its function, and no prologue for them to describe.
        let is_own = flags & IS_CHAINED == 0 && (prologue > 0 || count == 0);
        let Some(mut directives) = directives(start, codes, frame).filter(|_| is_own) else {
            unwind.is_partial = true;
            continue;
        };
        directives.push((start + u64::from(prologue), ".seh_endprologue".into()));
        let has_handlers = flags & HAS_HANDLERS != 0;
        unwind.frames.insert(start, Frame { end, style: Style::Windows, directives, has_handlers });
    }
    Some(())
}

/// The directives in the order of the prologue; `None` if a code is not known.
fn directives(start: u64, mut codes: &[u8], frame: u8) -> Option<Vec<(u64, String)>> {
    let mut directives = Vec::new();
    while let [offset, operation, rest @ ..] = codes {
        codes = rest;
        let mut operand = |size: usize, scale: u64| {
            let value = number(codes, size, false)?;
            codes = &codes[size..];
            Some(value * scale)
        };
        let info = operation >> 4;
        let register = REGISTERS[usize::from(info)];
        let text = match operation & 15 {
            0 => format!("pushreg %{register}"),
            1 if info == 0 => format!("stackalloc {}", operand(2, 8)?),
            1 => format!("stackalloc {}", operand(4, 1)?),
            2 => format!("stackalloc {}", 8 * (u32::from(info) + 1)),
            3 => format!("setframe %{}, {}", REGISTERS[usize::from(frame & 15)], frame & 0xf0),
            4 => format!("savereg %{register}, {}", operand(2, 8)?),
            5 => format!("savereg %{register}, {}", operand(4, 1)?),
            // Where an epilogue is.
            6 => continue,
            8 => format!("savexmm %xmm{info}, {}", operand(2, 16)?),
            9 => format!("savexmm %xmm{info}, {}", operand(4, 1)?),
            10 => format!("pushframe{}", if info == 1 { " @code" } else { "" }),
            _ => return None,
        };
        directives.push((start + u64::from(*offset), format!(".seh_{text}")));
    }
    directives.reverse();
    Some(directives)
}
