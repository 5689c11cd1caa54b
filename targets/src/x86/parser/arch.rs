//! GNU as's `.arch`. A register that the CPU lacks has no name, so without its `%` it is a symbol.

use asmlens_asmparser::Cursor;
use asmlens_mc::Register;
use iced_x86::Register as Iced;

/// The features that bring registers, as bits of [`Mode::absent_features`](asmlens_mc::Mode).
const I386: u8 = 1;
const X87: u8 = 1 << 1;
const MMX: u8 = 1 << 2;
const SSE: u8 = 1 << 3;
const AVX: u8 = 1 << 4;
const AVX512: u8 = 1 << 5;
const MPX: u8 = 1 << 6;
const AMX: u8 = 1 << 7;

/// Whether a CPU that lacks the `absent` features has `register`.
pub(super) fn has_register(register: Register, absent: u8) -> bool {
    /// The first and last of some registers, and the features of which any brings them.
    const RUNS: [(Iced, Iced, u8); 13] = [
        (Iced::EAX, Iced::EDI, I386),
        (Iced::FS, Iced::GS, I386),
        (Iced::CR0, Iced::DR15, I386),
        (Iced::TR0, Iced::TR7, I386),
        (Iced::ST0, Iced::ST7, X87),
        (Iced::MM0, Iced::MM7, MMX),
        (Iced::XMM0, Iced::XMM15, SSE | AVX | AVX512),
        (Iced::XMM16, Iced::XMM31, AVX512),
        (Iced::YMM0, Iced::YMM15, AVX | AVX512),
        (Iced::YMM16, Iced::ZMM31, AVX512),
        (Iced::K0, Iced::K7, AVX512),
        (Iced::BND0, Iced::BND3, MPX),
        (Iced::TMM0, Iced::TMM7, AMX),
    ];
    let lacks = |&(first, last, any_of): &(Iced, Iced, u8)| {
        any_of & !absent == 0 && (first as u16..=last as u16).contains(&register.0)
    };
    absent == 0 || !RUNS.iter().any(lacks)
}

/// Reads `.arch cpu[, jumps]`, `.arch .[no]extension`, `.arch push` or `.arch pop`, and gives the
/// features that are then absent. A CPU that is not listed is taken to have them all.
pub(super) fn read(cursor: &mut Cursor<'_>, saved: &mut Vec<u8>) -> u8 {
    const PENTIUM: u8 = I386 | X87;
    let absent = cursor.context().mode().absent_features;
    let text = String::from_utf8_lossy(cursor.skip_to_end());
    match text.split(',').next().unwrap_or_default().trim() {
        "push" => *saved.push_mut(absent),
        "pop" => saved.pop().unwrap_or(absent),
        "i8086" | "i186" | "i286" => u8::MAX,
        "generic32" | "i386" | "i486" => !I386,
        "i586" | "i686" | "pentium" | "pentiumpro" => !PENTIUM,
        "pentiumii" | "k6" | "k6_2" | "athlon" => !(PENTIUM | MMX),
        "generic64" | "pentiumiii" | "pentium4" | "prescott" | "nocona" | "core" | "core2"
        | "corei7" | "opteron" | "k8" | "amdfam10" | "btver1" => AVX | AVX512 | MPX | AMX,
        "bdver1" | "bdver2" | "bdver3" | "bdver4" | "btver2" | "znver1" | "znver2" | "znver3" => {
            AVX512 | MPX | AMX
        }
        ".no87" | ".no8087" => absent | X87,
        ".nommx" => absent | MMX,
        ".nosse" => absent | SSE,
        ".noavx" => absent | AVX | AVX512,
        ".noavx2" | ".noavx512f" => absent | AVX512,
        ".noxsave" => absent | AVX | AVX512 | MPX | AMX,
        ".noamx_tile" => absent | AMX,
        ".nompx" => absent | MPX,
        name => name.strip_prefix('.').map_or(0, |extension| absent & !brought_by(extension)),
    }
}

fn brought_by(extension: &str) -> u8 {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|it| extension.starts_with(it));
    match extension {
        "8087" | "287" | "387" | "687" => X87,
        "mmx" | "3dnow" | "3dnowa" => MMX,
        "mpx" => MPX,
        _ if starts(&["amx"]) => AMX,
        _ if starts(&["avx512", "avx10"]) => SSE | AVX | AVX512,
        _ if starts(&["avx", "f16c", "fma", "xop", "vaes", "vpclmul"]) => SSE | AVX,
        _ if starts(&["sse", "ssse", "aes", "pclmul", "sha", "gfni", "kl", "widekl"]) => SSE,
        _ => 0,
    }
}
