//! The conventions that a user states, for code that the source does not describe.

use super::Settings;

/// How a function treats registers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// As a calling convention does, by its name in Rust: `C`, `win64`.
    Named(String),
    /// It changes only these, which are named as in a clobber list: `rax`, `cc`.
    Clobbers(Vec<String>),
    /// It follows no convention, so neither it nor its callers are held to one.
    None,
}

/// The registers of a system call, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SystemCallRegisters {
    /// Where the call's number is.
    pub number: Option<String>,
    /// Those that may carry arguments.
    pub arguments: Vec<String>,
    /// Where the result comes back.
    pub results: Vec<String>,
    /// What else the kernel changes, named as in a clobber list.
    pub clobbers: Vec<String>,
}

/// The compiler's flags that whole functions must agree with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CodeGeneration {
    /// `-fPIC` or `-fPIE`.
    pub position_independent: bool,
    /// `-fcf-protection` or `-mbranch-protection`, where they ask for landing pads.
    pub landing_pads: bool,
    /// `-mpreferred-stack-boundary` or `-mstack-alignment`, in bytes.
    pub stack_alignment: Option<u32>,
    /// `-mregparm`.
    pub register_parameters: u8,
}

impl CodeGeneration {
    /// Applies one flag of GCC or clang, if it is one of these.
    pub(crate) fn apply(&mut self, flag: &str) {
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        match name {
            "-fPIC" | "-fpic" | "-fPIE" | "-fpie" => self.position_independent = true,
            "-fno-PIC" | "-fno-pic" | "-fno-PIE" | "-fno-pie" => self.position_independent = false,
            "-fcf-protection" => self.landing_pads = matches!(value, "" | "full" | "branch"),
            "-mbranch-protection" => {
                self.landing_pads = value.split('+').any(|it| it == "bti" || it == "standard");
            }
            "-mpreferred-stack-boundary" => {
                self.stack_alignment = value.parse().ok().and_then(|it| 1u32.checked_shl(it));
            }
            "-mstack-alignment" => {
                self.stack_alignment = value.parse().ok().filter(|it: &u32| it.is_power_of_two());
            }
            "-mregparm" => self.register_parameters = value.parse().unwrap_or(0),
            _ => {}
        }
    }
}

impl Settings {
    /// The convention that the user states for the function `name`. The longest pattern wins.
    pub fn convention_of(&self, name: &str) -> Option<&Convention> {
        let fits = |pattern: &str| {
            pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
        };
        let fitting = self.conventions.iter().filter(|(pattern, _)| fits(pattern));
        fitting.max_by_key(|(pattern, _)| (pattern == name, pattern.len())).map(|it| &it.1)
    }
}
