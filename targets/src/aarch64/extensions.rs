//! The extensions beyond Armv8.0 with Advanced SIMD, by their names in `.arch_extension`.

use super::vector::is_tile;
use crate::effects::extensions::{Extensions, find, names_register};

const EXTENSIONS: &Extensions = &[
    ("aes", "aes*"),
    ("sha2", "sha1* sha256*"),
    ("sha3", "sha512* eor3 rax1 xar bcax"),
    ("sm4", "sm3* sm4*"),
    ("crc", "crc32*"),
    ("lse128", "swpp* ldclrp* ldsetp*"),
    ("lse", "cas* swp* ldadd* ldclr* ldeor* ldset* ldsmax* ldsmin* ldumax* ldumin*"),
    ("lse", "stadd* stclr* steor* stset* stsmax* stsmin* stumax* stumin*"),
    ("rcpc", "ldapr* ldapur* stlur*"),
    ("rdm", "sqrdmlah sqrdmlsh"),
    ("dotprod", "sdot udot"),
    ("i8mm", "smmla ummla usmmla usdot sudot"),
    ("bf16", "bfdot bfmmla bfmlal* bfcvt*"),
    ("fp16fml", "fmlal* fmlsl*"),
    ("fcma", "fcadd fcmla"),
    ("jscvt", "fjcvtzs"),
    ("flagm", "cfinv rmif setf8 setf16"),
    ("pauth", "pacia pacib pacda pacdb pacga paciza pacizb autia autib autda autdb autiza autizb"),
    ("pauth", "retaa retab braa* brab* blraa* blrab* ldraa ldrab xpaci xpacd"),
    ("memtag", "irg gmi addg subg subp subps ldg ldgm stg stgm stgp st2g stzg* stz2g"),
    ("mops", "cpyf* cpyp* cpym* cpye* setp* setm* sete* setg*"),
    ("sme", "smstart smstop rdsvl addsvl addspl"),
    ("sve", "rdvl addvl addpl cntb cnth cntw cntd incb inch incw incd decb dech decw decd"),
];

pub(super) fn extension(mnemonic: &str, statement: &str) -> Option<&'static str> {
    match mnemonic.split('.').next()? {
        _ if statement.split([' ', '\t', ',', '{', '}', '[']).any(|it| is_tile(it.as_bytes())) => {
            Some("sme")
        }
        _ if names_register(statement, 'z') || names_register(statement, 'p') => Some("sve"),
        "pmull" | "pmull2" if statement.contains(".1q") => Some("aes"),
        stem => find(EXTENSIONS, stem),
    }
}
