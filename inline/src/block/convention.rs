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
