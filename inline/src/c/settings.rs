//! The compiler flags that change what asm may do.

use std::path::Path;

use asmlens_targets::{Arch, Triple};

use crate::block::Settings;

/// Options of x86 that let the compiler use more registers.
const FEATURES: [&str; 5] = ["sse", "avx", "mmx", "apx", "amx"];

/// Values of `-march` that imply AVX-512, by their beginnings.
const AVX512_CPUS: &str = "x86-64-v4 skylake-avx512 cannonlake icelake cascadelake cooperlake \
    tigerlake rocketlake sapphirerapids emeraldrapids graniterapids knl knm znver4 znver5";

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
    let mut settings = Settings::new(target);
    settings.include_folders.push(folder.to_owned());
    let mut for_assembler = Vec::new();
    let mut flags = flags.iter().map(String::as_str);
    while let Some(flag) = flags.next() {
        if let Some(list) = flag.strip_prefix("-Wa,") {
            for_assembler.extend(list.split(','));
        } else if flag == "-Xassembler" {
            for_assembler.extend(flags.next());
        } else if flag.starts_with("-I") {
            for_assembler.push(flag);
            for_assembler.extend((flag == "-I").then(|| flags.next()).flatten());
        } else {
            compiler_flag(&mut settings, flag);
        }
    }
    assembler_flags(&mut settings, &for_assembler, folder);
    settings
}

fn compiler_flag(settings: &mut Settings, flag: &str) {
    let arch = settings.target.arch();
    let is_x86 = matches!(arch, Arch::X86 | Arch::X86_64);
    let is_riscv = matches!(arch, Arch::RiscV32 | Arch::RiscV64);
    let mut switch_to = |arch| settings.target = settings.target.with_arch(arch);
    match flag {
        "-m32" | "-m16" if is_x86 => switch_to(Arch::X86),
        "-m64" if is_x86 => switch_to(Arch::X86_64),
        "-mx32" if is_x86 => {
            settings.target = "x86_64-linux-gnux32".parse().unwrap_or(settings.target.clone());
        }
        _ if is_riscv && flag.starts_with("-march=rv") => {
            let isa = &flag["-march=rv".len()..];
            switch_to(if isa.starts_with("32") { Arch::RiscV32 } else { Arch::RiscV64 });
            let letters = isa.split('_').filter(|part| !part.starts_with(['z', 's', 'x']));
            let has_vectors =
                isa.contains("_zve") || letters.flat_map(str::chars).any(|letter| letter == 'v');
            settings.features.extend(has_vectors.then(|| "v".into()));
        }
        "-masm=intel" | "-masm=att" => settings.intel_syntax = is_x86 && flag == "-masm=intel",
        "-mthumb" | "-marm" => settings.thumb = arch == Arch::Arm && flag == "-mthumb",
        "-mno-red-zone" | "-mred-zone" => settings.no_red_zone = flag == "-mno-red-zone",
        "-mgeneral-regs-only" | "-mno-sse" => {
            settings.general_registers_only = true;
            settings.features.clear();
        }
        _ if arch == Arch::Arm
            && let Some(cpu) = microcontroller(flag) =>
        {
            let system = settings.target.as_str().split_once('-').map_or("none-eabi", |it| it.1);
            settings.target = format!("{cpu}-{system}").parse().unwrap_or(settings.target.clone());
            settings.thumb = true;
        }
        _ => {
            if let Some(register) = flag.strip_prefix("-ffixed-") {
                settings.fixed_registers.push(register.trim_start_matches('%').into());
            } else if let Some(feature) = flag.strip_prefix("-mno-") {
                settings.features.retain(|on| !on.starts_with(feature));
            } else if let Some(cpu) = flag.strip_prefix("-march=") {
                if AVX512_CPUS.split_whitespace().any(|name| cpu.starts_with(name)) {
                    settings.features.push("avx512f".into());
                }
            } else if let Some(feature) = flag.strip_prefix("-m")
                && FEATURES.iter().any(|family| feature.starts_with(family))
            {
                settings.general_registers_only &= feature == "mmx";
                settings.features.push(feature.into());
                if feature.starts_with("avx512") && feature != "avx512f" {
                    settings.features.push("avx512f".into());
                }
            }
        }
    }
}

/// The CPU of a triple for the M-profile core that `flag` chooses. On the smallest, which have only
/// Thumb-1, compilers take every asm statement to change the flags.
fn microcontroller(flag: &str) -> Option<&'static str> {
    let name = flag.strip_prefix("-mcpu=").or_else(|| flag.strip_prefix("-march="))?;
    match name.split('+').next()?.trim_end_matches(".small-multiply") {
        "cortex-m0" | "cortex-m0plus" | "cortex-m1" | "armv6-m" | "armv6s-m" => Some("thumbv6m"),
        "cortex-m23" | "armv8-m.base" => Some("thumbv8m.base"),
        name => (name.starts_with("cortex-m") || name.contains("-m")).then_some("thumbv7em"),
    }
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
        } else if flag == "-msyntax=intel" {
            settings.intel_syntax = true;
        } else if flag == "-mthumb" {
            settings.thumb = settings.target.arch() == Arch::Arm;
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
        assert_eq!(settings.target.arch(), Arch::X86_64);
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
