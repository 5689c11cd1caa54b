//! LTO assembles many files at once, later, and with one set of options.

use asmlens_driver::flags::{self, has_prefix};

use super::{Culprit, Detector, HazardKind, Remedy};
use crate::link::unit::{Engine, EventKind, Unit};

/// How far a 16-bit Thumb instruction reaches for its literal, and an AArch64 one.
const LITERAL_REACH: (usize, usize) = (1 << 10, 1 << 20);

/// Assembler options that do not change what asm means.
const INERT: &str =
    "--noexecstack --fatal-warnings --no-warn --gdwarf --compress-debug --generate-missing";

/// The words that GCC recorded for the assembler.
fn assembler_options<'u>(unit: &'u Unit<'_>) -> Vec<&'u String> {
    let passed = flags::options(unit.gcc_options()).filter(|option| option[0] == "-Xassembler");
    passed.filter_map(|option| option.get(1)).collect()
}

/// The options that choose the instructions that file-scope asm may use.
fn cpu_options<'u>(unit: &'u Unit<'_>) -> Vec<&'u String> {
    let is_one = |option: &&String| has_prefix("-march= -mcpu= -mfpu= -mthumb -marm", option);
    unit.gcc_options().iter().filter(is_one).collect()
}

fn is_intel(options: &[String]) -> Option<bool> {
    Some(options.iter().rev().find_map(|it| it.strip_prefix("-masm="))? == "intel")
}

impl Detector<'_, '_, '_> {
    /// Where its files differ, GCC drops their assembler options and takes one file's CPU and syntax.
    pub(super) fn differing_options(&mut self) {
        let program = self.program;
        let own =
            program.command.own_options().map(|it| String::from_utf8_lossy(&it[0].text).into());
        let link_is_intel = is_intel(&own.collect::<Vec<_>>());
        let units: Vec<_> = program
            .units
            .iter()
            .map(|&id| program.unit(id))
            .filter(|it| it.engine == Engine::Gcc)
            .collect();
        let differ = |options: for<'u> fn(&'u Unit<'_>) -> Vec<&'u String>| {
            units.windows(2).any(|pair| options(pair[0]) != options(pair[1]))
        };
        let (assemblers_differ, cpus_differ) = (differ(assembler_options), differ(cpu_options));
        let syntax = |unit: &Unit<'_>| is_intel(unit.gcc_options()).unwrap_or(false);
        // Files with asm in Intel syntax leave first, if they are not all.
        let may_be_intel = link_is_intel
            .unwrap_or_else(|| units.iter().any(|it| syntax(it) && it.asm().is_none()));
        let is_all_intel = link_is_intel.unwrap_or_else(|| units.iter().all(|it| syntax(it)));
        for (id, unit, asm) in program.asm().filter(|it| it.1.engine == Engine::Gcc) {
            let has_dialects = asm.triple.cpu().assembly.has_intel_syntax;
            let reads_files = asm.events(EventKind::File).next().is_some();
            let passed = assembler_options(unit);
            let matters =
                |it: &&String| !has_prefix(INERT, it) && (reads_files || !it.starts_with("-I"));
            let is_lost = passed.iter().any(matters);
            let (options, only_file_scope) = if assemblers_differ && is_lost {
                (passed.iter().map(|it| format!("-Wa,{it}")).collect::<Vec<_>>().join(" "), false)
            } else if if syntax(unit) { !is_all_intel } else { may_be_intel } {
                (format!("-masm={}", if syntax(unit) { "intel" } else { "att" }), false)
            } else if cpus_differ && !has_dialects {
                (cpu_options(unit).into_iter().cloned().collect::<Vec<_>>().join(" "), true)
            } else {
                continue;
            };
            let mut pieces =
                asm.pieces.iter().filter(|it| !only_file_scope || it.function.is_none());
            let Some(piece) = pieces.find(|it| asm.is_real(unit, it) != Some(false)) else {
                continue;
            };
            let texts = [
                format!(
                    "this file has `{options}` and others do not, so LTO may assemble it without"
                ),
                "compile every file with the same options, or this one with `-fno-lto`".into(),
            ];
            let culprit = Culprit { unit: id, piece, span: piece.trace.span, symbol: None };
            self.report(culprit, HazardKind::AssemblerOptions, texts, Remedy::Native);
        }
    }

    /// A cache of generated code is keyed on the intermediate code, which has only the file's name.
    pub(super) fn stale_caches(&mut self) {
        let program = self.program;
        let is_cached =
            |unit: &Unit<'_>| program.command.options.has_cache && unit.engine != Engine::Full;
        for (id, _, asm) in program.asm().filter(|it| is_cached(it.1)) {
            let Some((piece, event)) = asm.events(EventKind::File).next() else { continue };
            let texts = [
                format!("the LTO cache does not notice when `{}` changes", event.name),
                "embed the file with `#embed`, or compile this one with `-fno-lto`".into(),
            ];
            self.report(
                Culprit::new(id, piece, event),
                HazardKind::StaleCache,
                texts,
                Remedy::Native,
            );
        }
    }

    /// The assembler puts pending literals at the end of the section, which LTO fills with other code.
    pub(super) fn distant_literals(&mut self) {
        let program = self.program;
        let mut size = None::<usize>;
        for (id, unit, asm) in program.asm().filter(|it| it.1.engine == Engine::Gcc) {
            let Some((piece, event)) = asm.events(EventKind::Literal).next() else { continue };
            let is_alone = piece.function.is_some()
                && unit.gcc_options().iter().any(|option| option == "-ffunction-sections");
            let reach =
                if asm.triple.cpu().assembly.has_thumb { LITERAL_REACH.0 } else { LITERAL_REACH.1 };
            let all = || program.units.iter().map(|&id| program.unit(id).gcc_instructions()).sum();
            let others: usize = *size.get_or_insert_with(all) - unit.gcc_instructions();
            if !is_alone && others.saturating_mul(4) > reach {
                let texts = [
                    "LTO may put other files' code between this and its literal pool".into(),
                    "add `.ltorg` after the last branch of the asm".into(),
                ];
                let culprit = Culprit { symbol: None, ..Culprit::new(id, piece, event) };
                self.report(culprit, HazardKind::LiteralPool, texts, Remedy::Native);
            }
        }
    }
}
