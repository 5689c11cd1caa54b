//! The optional parts of Armv7 and Armv8 in 32-bit mode.

use crate::effects::extensions::{Extensions, find, names_register};

const EXTENSIONS: &Extensions = &[
    ("aes", "aes* vmull.p64"),
    ("sha2", "sha1* sha256*"),
    ("crc", "crc32*"),
    ("idiv", "sdiv* udiv*"),
    ("dotprod", "vsdot* vudot*"),
    ("i8mm", "vsmmla* vummla* vusmmla* vusdot* vsudot*"),
    (
        "mve",
        "vldrb* vldrh.* vldrw* vldrd* vstrb* vstrh.* vstrw* vstrd* vpt* vpst* vctp* dlstp* wlstp*",
    ),
    ("vfp", "vldr* vstr* vldm* vstm* vpush* vpop* vmrs* vmsr*"),
];

pub(super) fn extension(mnemonic: &str, statement: &str) -> Option<&'static str> {
    let is_plain_move =
        mnemonic == "vmov" && !statement.contains('[') && !names_register(statement, 'q');
    let is_scalar = mnemonic.contains(".f64") || names_register(statement, 's') || is_plain_move;
    let unit = if is_scalar { "vfp" } else { "neon" };
    find(EXTENSIONS, mnemonic).or(mnemonic.starts_with('v').then_some(unit))
}
