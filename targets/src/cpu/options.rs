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
}

impl Options {
    /// The compiler's defaults for `target`.
    pub fn new(target: Triple) -> Self {
        Self {
            thumb: target.is_thumb(),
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
        match option {
            "-mno-red-zone" | "-mred-zone" => self.no_red_zone = option == "-mno-red-zone",
            "-mgeneral-regs-only" => self.keep_to_general_registers(),
            _ => (c.apply_option)(self, option),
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
