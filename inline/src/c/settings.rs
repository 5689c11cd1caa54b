//! The compiler flags that change what asm may do.

use std::path::Path;

use asmlens_targets::Triple;
use asmlens_targets::cpu::Options;
use asmlens_targets::mc::Flavor;

use crate::block::{CodeGeneration, Settings};

/// What GCC's or clang's `flags` make of `target`. The compiler runs in `folder`.
///
/// ```
/// use asmlens_inline::{c, targets::Arch};
///
/// let flags = ["-m32".into(), "-ffixed-ebx".into()];
/// let settings = c::settings("x86_64-linux-gnu".parse()?, &flags, ".".as_ref());
/// assert_eq!(settings.target.arch(), Arch::X86);
/// assert_eq!(settings.fixed_registers, ["ebx"]);
/// # Ok::<(), asmlens_inline::targets::UnknownTarget>(())
/// ```
pub fn settings(target: Triple, flags: &[String], folder: &Path) -> Settings {
    let mut options = Options::new(target);
    let (mut fixed_registers, mut for_assembler) = (Vec::new(), Vec::new());
    let mut assembler = None;
    let mut code_generation = CodeGeneration::default();
    flags.iter().for_each(|flag| code_generation.apply(flag));
    let mut flags = flags.iter().map(String::as_str);
    while let Some(flag) = flags.next() {
        if let Some(list) = flag.strip_prefix("-Wa,") {
            for_assembler.extend(list.split(','));
        } else if flag == "-Xassembler" {
            for_assembler.extend(flags.next());
        } else if flag.starts_with("-I") {
            for_assembler.push(flag);
            for_assembler.extend((flag == "-I").then(|| flags.next()).flatten());
        } else if let Some(register) = flag.strip_prefix("-ffixed-") {
            fixed_registers.push(register.trim_start_matches('%').into());
        } else if flag.ends_with("-integrated-as") || flag == "-fintegrated-as" {
            assembler = Some(if flag.contains("no-") { Flavor::Gnu } else { Flavor::Llvm });
        } else {
            options.apply(flag);
        }
    }
    for_assembler.iter().for_each(|option| options.apply_to_assembler(option));
    let mut settings = Settings {
        assembler_options: options.assembler,
        intel_syntax: options.intel_syntax,
        code16: options.code16,
        thumb: options.thumb,
        no_red_zone: options.no_red_zone,
        general_registers_only: options.general_registers_only,
        features: options.features,
        fixed_registers,
        code_generation,
        include_folders: vec![folder.to_owned()],
        ..Settings::new(options.target)
    };
    settings.assembler = assembler.or(settings.assembler);
    assembler_flags(&mut settings, &for_assembler, folder);
    settings
}

/// Takes the instruction set from the macros that the preprocessor says are predefined: a compiler
/// may be configured to start in Thumb.
pub(super) fn follow_predefined(mut settings: Settings, text: &[u8]) -> Settings {
    /// The predefined macros come first, and take about a quarter of this.
    const PREAMBLE: usize = 64 << 10;
    let preamble = &text[..text.len().min(PREAMBLE)];
    let is_thumb = || memchr::memmem::find(preamble, b"\n#define __thumb__ ").is_some();
    if settings.target.cpu().assembly.has_thumb && !settings.thumb && is_thumb() {
        settings.thumb = true;
        // A compiler that only stands in for the build's may differ in this, and Arm code needs no `it`.
        settings.assembler_options.implicit_it |= settings.assembler.is_none();
    }
    settings
}

fn assembler_flags(settings: &mut Settings, flags: &[&str], folder: &Path) {
    let mut flags = flags.iter().copied();
    while let Some(flag) = flags.next() {
        let mut value = |option: &str| match flag.strip_prefix(option)? {
            "" => flags.next(),
            attached => Some(attached.trim_start_matches('=')),
        };
        if let Some(path) = value("-I") {
            settings.include_folders.push(folder.join(path));
        } else if let Some(definition) = value("--defsym").or_else(|| value("-defsym")) {
            settings.defined_symbols.extend(symbol_definition(definition));
        }
    }
}

fn symbol_definition(text: &str) -> Option<(String, i64)> {
    let (name, value) = text.split_once('=')?;
    let digits = value.trim_start_matches('-');
    let super::literal::Number::Integer { value: size, .. } =
        super::literal::number(digits.as_bytes())?
    else {
        return None;
    };
    let size = size as i64;
    Some((name.into(), if digits == value { size } else { size.wrapping_neg() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(flags: &str) -> Settings {
        let flags: Vec<_> = flags.split(' ').map(String::from).collect();
        settings("x86_64-linux-gnu".parse().unwrap(), &flags, Path::new("build"))
    }

    #[test]
    fn the_last_flag_wins() {
        let settings = of("-m32 -m64 -mno-red-zone -mred-zone -mno-sse -mavx512bw -masm=intel");
        assert_eq!(settings.target.as_str(), "x86_64-linux-gnu");
        assert!(!settings.no_red_zone && !settings.general_registers_only && settings.intel_syntax);
        assert_eq!(settings.features, ["avx512bw", "avx512f"]);
    }

    #[test]
    fn a_microcontroller_narrows_the_target() {
        for (flag, expected) in [
            ("-mcpu=cortex-m0plus", "thumbv6m-none-eabi"),
            ("-march=armv7e-m+fp", "thumbv7em-none-eabi"),
            ("-mcpu=cortex-a9", "arm-none-eabi"),
        ] {
            let settings =
                settings("arm-none-eabi".parse().unwrap(), &[flag.into()], Path::new(""));
            assert_eq!(settings.target.as_str(), expected);
        }
    }

    #[test]
    fn flags_reach_the_assembler() {
        let settings = of("-Wa,--defsym,A=0x10,-Ia -I b -Xassembler --defsym=B=-2");
        assert_eq!(settings.defined_symbols, [("A".into(), 16), ("B".into(), -2)]);
        assert_eq!(settings.include_folders, ["build", "build/a", "build/b"].map(Path::new));
    }
}
