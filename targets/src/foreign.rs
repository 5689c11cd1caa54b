//! Explains a file's errors, when it was written for another CPU or another assembler.

use asmlens_mc::{Cause, Diagnostic};

use crate::cpu::Names;
use crate::{Arch, Triple};

/// Enough to get past a licence and a run of data.
const SAMPLE: usize = 256 << 10;

/// What a line suggests that the file is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Nasm,
    Masm,
    X86,
    X86_64,
    AArch64,
    Arm,
    RiscV,
    /// A CPU that is told by its mnemonics alone.
    Named(Arch),
}

/// One error to stand for all those of `text`, if it is not for `triple`.
pub(crate) fn explain(triple: &Triple, text: &[u8], first: &Diagnostic) -> Option<Diagnostic> {
    use Language::*;
    if !matches!(first.cause, Cause::Invalid | Cause::UnknownDirective) {
        return None;
    }
    let sample = String::from_utf8_lossy(&text[..text.len().min(SAMPLE)]).to_ascii_lowercase();
    let error = |message: String| Diagnostic::error(Cause::Foreign, first.span, message);
    if let Some(message) = sample.lines().find_map(telltale) {
        return Some(*error(message.into()));
    }
    let votes: Vec<_> = sample.lines().filter_map(|line| vote(line, triple)).collect();
    let count = |language| votes.iter().filter(|&&it| it == language).count();
    let is_gnu = [".globl", ".global", ".text", ".intel_syntax", ".macro"]
        .iter()
        .any(|directive| sample.lines().any(|line| line.trim_start().starts_with(directive)));
    let (language, name) =
        [(Masm, "MASM"), (Nasm, "NASM")].into_iter().max_by_key(|it| count(it.0))?;
    if count(language) > 0 && !is_gnu {
        return Some(*error(format!(
            "this is {name} source; asmlens reads the GNU assembler's language"
        )));
    }
    let x86 = count(X86) + count(X86_64);
    let is_wide = count(X86_64) > 0 && !sample.contains(".code64");
    let candidates = [
        (x86, if is_wide { Arch::X86_64 } else { Arch::X86 }),
        (count(AArch64), Arch::AArch64),
        (count(Arm), Arch::Arm),
        (count(RiscV), Arch::RiscV64),
    ];
    let named = OWN_MNEMONICS.map(|(arch, _)| (count(Named(arch)), arch));
    let candidates = [&candidates[..], &named].concat();
    let total: usize = candidates.iter().map(|it| it.0).sum();
    let (most, arch) = candidates.into_iter().max_by_key(|it| it.0)?;
    let is_own = match (arch, triple.arch()) {
        (Arch::X86, Arch::X86_64) | (Arch::RiscV64, Arch::RiscV32) => true,
        (Arch::PowerPc64, Arch::PowerPc) | (Arch::Mips, Arch::Mips64) | (_, Arch::Other) => true,
        (Arch::X86_64, Arch::X86) => count(X86_64) < 3,
        (arch, own) => arch == own,
    };
    if is_own || most == 0 || most * 4 < total * 3 {
        return None;
    }
    let Names { display: name, linux_triple, .. } = arch.cpu().names;
    let message = format!("this looks like {name} code, but the target is `{}`", triple.as_str());
    Some(
        *error(message)
            .with_help(format!("name the file's own target, as in `--target {linux_triple}`")),
    )
}

/// What the file is, if one line is enough to tell.
fn telltale(line: &str) -> Option<&'static str> {
    let is_address = |word: &str| word.len() >= 8 && word.bytes().all(|it| it.is_ascii_hexdigit());
    let (first, rest) = line.trim().split_once([' ', '\t'])?;
    let is_listing = match first {
        "disassembly" => rest.starts_with("of section ") && rest.ends_with(':'),
        _ => is_address(first) && rest.starts_with('<') && rest.ends_with(">:"),
    };
    if is_listing {
        return Some(
            "this is `objdump` output, not assembly; give asmlens the object or its source",
        );
    }
    (matches!(first, "text" | "globl" | "data") && rest.contains("(sb)"))
        .then_some("this is Go assembly; asmlens reads the GNU assembler's language")
}

/// Common mnemonics that no other CPU has.
const OWN_MNEMONICS: [(Arch, &str); 4] = [
    (Arch::PowerPc64, "mflr mtlr mtctr bdnz stdu stwu lwz lbz cmpwi cmpdi rlwinm lvx vxor lis"),
    (Arch::S390x, "stmg lmg brasl larl lghi aghi lgr ltgr stg lg"),
    (Arch::LoongArch64, "addi.d addi.w add.d ld.d st.d ld.w st.w jirl"),
    (Arch::Mips, "addiu daddiu addu daddu subu .ent"),
];

fn vote(line: &str, triple: &Triple) -> Option<Language> {
    let line =
        line.split_once(':').filter(|it| !it.0.contains([' ', '\t'])).map_or(line, |it| it.1);
    let is_separator = |it: char| it.is_whitespace() || it == ',';
    let mut words = line.split(is_separator).filter(|word| !word.is_empty());
    let (first, second) = (words.next()?, words.next().unwrap_or_default());
    match (first, second) {
        (".model" | ".386" | ".486" | ".586" | ".686" | "extrn" | "public" | "includelib", _)
        | (".code" | "end", "")
        | (_, "proc" | "endp" | "ends") => Some(Language::Masm),
        ("section" | "segment" | "[section", _) if second.starts_with('.') => Some(Language::Nasm),
        ("global" | "bits" | "[bits" | "cglobal", _) | ("default", "rel") => Some(Language::Nasm),
        ("%macro" | "%define" | "%include" | "%if" | "%ifdef" | "%ifndef" | "%assign", _) => {
            Some(Language::Nasm)
        }
        // These may name `x5`, as AArch64 does.
        ("ld" | "sd" | "lw" | "sw" | "addi" | "li" | "mv", _) => {
            second.starts_with(['a', 's', 't', 'x']).then_some(Language::RiscV)
        }
        _ if let Some(it) =
            OWN_MNEMONICS.iter().find(|it| it.1.split(' ').any(|it| it == first)) =>
        {
            // MIPS has `add.d` and `ld.d` too, on floating-point and vector registers.
            (!second.starts_with("$f") && !second.starts_with("$w"))
                .then_some(Language::Named(it.0))
        }
        // These have an `r3` and a `%r8` of their own.
        _ if matches!(triple.arch(), Arch::PowerPc | Arch::PowerPc64 | Arch::S390x)
            && second
                .trim_start_matches('%')
                .strip_prefix('r')
                .is_some_and(|it| it.parse::<u8>().is_ok()) =>
        {
            None
        }
        _ if first.starts_with(|it: char| it.is_ascii_lowercase()) => {
            register(second).or_else(|| register(words.next().filter(|it| it.starts_with('%'))?))
        }
        _ => None,
    }
}

/// The CPU that has a register of this name, if only one has.
fn register(word: &str) -> Option<Language> {
    let name = word.trim_start_matches(['%', '{']);
    let is_legacy = |name| ["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"].contains(&name);
    let name = name.split(['.', '!', '}', '-', ';']).next()?;
    let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
    Some(match (stem, name[stem.len()..].parse::<u8>().ok()) {
        (_, None) if name.strip_prefix('e').is_some_and(is_legacy) => Language::X86,
        (_, None) if name.strip_prefix('r').is_some_and(is_legacy) => Language::X86_64,
        ("xmm" | "ymm" | "zmm", Some(_)) => Language::X86,
        ("r", Some(8..)) if word.starts_with('%') => Language::X86_64,
        ("r", Some(..8)) => Language::Arm,
        ("x" | "w", Some(..31)) => Language::AArch64,
        ("v", Some(_)) if word.contains('.') => Language::AArch64,
        ("a" | "t" | "fa", Some(..8)) | ("ra", None) => Language::RiscV,
        _ => return None,
    })
}
