//! Turns x86 and x86-64 objects (ELF, COFF, Mach-O) back into assembly that can be analysed.
//!
//! The [`Listing`] is in GNU syntax, with a label for each address that is used, each relocation as
//! a symbol, and the unwind tables as directives. It keeps what the code does and not its size, so
//! it is for analysis and not for reassembly.
//!
//! | Step | Modules |
//! | --- | --- |
//! | Give the sections addresses, and apply the relocations | `image`, `relocation` |
//! | Read the unwind tables and the line table | `unwind`, `lines` |
//! | Tell code from data by following control, through jump tables too | `explore` |
//! | Print it | `listing` |

mod explore;
mod image;
mod lines;
mod listing;
mod relocation;
mod unwind;

pub use self::lines::SourceLine;
pub use self::listing::{Listing, Place};

/// Why an object has no listing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It has code for a CPU that is not decoded.
    #[error("its machine code is for {0}, and only that of x86 and x86-64 is decoded")]
    OtherCpu(String),
    /// It is a program or a shared library.
    #[error("it is linked, and only the machine code of objects is decoded")]
    Linked,
    /// It breaks the rules of its format.
    #[error("the object is corrupt: {0}")]
    Corrupt(String),
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Corrupt(error.to_string().to_lowercase())
    }
}

/// The listing of a relocatable object; `None` if it has no machine code.
pub fn disassemble(object: &[u8]) -> Result<Option<Listing>, Error> {
    let Some(image) = image::Image::load(object)? else { return Ok(None) };
    let unwind = unwind::read(&image)?;
    let program = explore::explore(&image, &unwind);
    Ok(Some(listing::print(&image, &program, &unwind, lines::read(&image))))
}
