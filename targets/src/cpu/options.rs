//! A compiler's `-m` options.

use crate::{Arch, Triple};

/// What the `-m` options so far have made of a target.
#[derive(Clone, Debug)]
pub struct Options {
    /// The platform, after `-m32` and the like.
    pub target: Triple,
    /// `-masm=intel`.
    pub intel_syntax: bool,
    /// `-m16`.
    pub code16: bool,
    /// `-mthumb`.
    pub thumb: bool,
    /// `-mno-red-zone`.
    pub no_red_zone: bool,
    /// `-mgeneral-regs-only`.
    pub general_registers_only: bool,
    /// The features that give the compiler more registers, such as `avx512f`.
    pub features: Vec<String>,
    /// What reaches the assembler.
    pub assembler: AssemblerOptions,
    /// Whether an option has named the instruction set, in place of the triple.
    names_isa: bool,
}

/// The options that decide what an assembler accepts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AssemblerOptions {
    /// The values of `-march` and `-mcpu`. With none, the CPU may have any instruction.
    pub isa: Vec<String>,
    /// `-Wa,-mimplicit-it=always`: Thumb code may leave out `it`.
    pub implicit_it: bool,
    /// `-masm-syntax-unified`.
    pub unified_syntax: bool,
    /// `-Wa,-mthumb`. A compiler's own `-mthumb` does not apply to an assembly file.
    pub thumb: bool,
    /// `-mregnames`: PowerPC's registers may be written `r3`.
    pub register_names: bool,
}

impl AssemblerOptions {
    /// What `target` alone says.
    pub fn new(target: &Triple) -> Self {
        let isa = (target.cpu().assembly.isa_of_triple)(target);
        Self { isa: isa.into_iter().collect(), ..Self::default() }
    }
}

impl Options {
    /// The compiler's defaults for `target`.
    pub fn new(target: Triple) -> Self {
        Self {
            thumb: target.is_thumb(),
            assembler: AssemblerOptions::new(&target),
            names_isa: false,
            target,
            intel_syntax: false,
            code16: false,
            no_red_zone: false,
            general_registers_only: false,
            features: Vec::new(),
        }
    }

    /// Applies one option of GCC or clang, and ignores one that says nothing about asm.
    pub fn apply(&mut self, option: &str) {
        let c = &self.target.cpu().c;
        if let Some(&(_, arch)) = c.retargeting_options.iter().find(|it| it.0 == option) {
            self.switch_to(arch);
        }
        self.note_isa(option);
        match option {
            "-masm-syntax-unified" => self.assembler.unified_syntax = true,
            "-mno-red-zone" | "-mred-zone" => self.no_red_zone = option == "-mno-red-zone",
            "-mgeneral-regs-only" => self.keep_to_general_registers(),
            _ => (c.apply_option)(self, option),
        }
    }

    /// Applies one option that the compiler passes on to the assembler.
    pub fn apply_to_assembler(&mut self, option: &str) {
        self.note_isa(option);
        match option {
            "-msyntax=intel" => self.intel_syntax = true,
            "-mthumb" if self.target.cpu().assembly.has_thumb => {
                (self.thumb, self.assembler.thumb) = (true, true);
            }
            "-mregnames" => self.assembler.register_names = true,
            "-mimplicit-it=always" | "-mimplicit-it=thumb" => self.assembler.implicit_it = true,
            _ => {}
        }
    }

    /// Which option wins differs between tools, so the CPU is taken to have all that any names.
    fn note_isa(&mut self, option: &str) {
        if let Some(("-march" | "-mcpu", name)) = option.split_once('=') {
            if !std::mem::replace(&mut self.names_isa, true) {
                self.assembler.isa.clear();
            }
            self.assembler.isa.push(name.into());
        }
    }

    pub(crate) fn switch_to(&mut self, arch: Arch) {
        self.target = self.target.with_arch(arch);
    }

    /// Replaces the first part of the triple.
    pub(crate) fn rename_cpu(&mut self, name: &str) {
        self.target = self.target.with_cpu_name(name).unwrap_or(self.target.clone());
    }

    pub(crate) fn keep_to_general_registers(&mut self) {
        self.general_registers_only = true;
        self.features.clear();
    }
}
