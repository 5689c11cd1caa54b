//! Makes the x86 matcher's table from iced-x86's, which takes milliseconds to load at run time.
//!
//! `rows` turns each of iced's encodings into a row, `operands` adds the other operand lists that
//! assemblers take for it, `names` adds its aliases and suffixes, and `table` writes them out.
//! `traits` is a second, small table, for effects.

#[cfg(feature = "effects")]
#[path = "../src/x86/matcher/form.rs"]
mod form;
#[cfg(feature = "effects")]
mod names;
#[cfg(feature = "effects")]
mod operands;
#[cfg(feature = "effects")]
mod rows;
#[cfg(feature = "effects")]
mod table;
#[cfg(feature = "effects")]
mod traits;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build");
    #[cfg(feature = "effects")]
    {
        let rows = rows::all().flat_map(operands::variants).flat_map(names::spellings);
        let folder = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
        table::write(rows.collect(), folder.as_ref())?;
        traits::write(folder.as_ref())?;
    }
    Ok(())
}
