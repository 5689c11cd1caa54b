//! Symbols, expressions, instructions and the Streamer trait of the asmlens assembly parser.

/// The kind of object file that the assembly is meant to become.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ObjectFormat {
    /// Linux, the BSDs and bare metal.
    Elf,
    /// Apple's systems.
    MachO,
    /// Windows.
    Coff,
}
