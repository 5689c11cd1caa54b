//! The little that has to be known of a CPU in order to read its directives and write its objects.

use crate::Triple;

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    /// The first parts of its triples, with spaces between.
    names: &'static str,
    pub(super) machine: u16,
    pub(super) pointer_size: u8,
    pub(super) is_big_endian: bool,
    pub(super) comment: &'static str,
    /// The size of `.word`.
    pub(super) word_size: u8,
}

const fn little(
    names: &'static str,
    machine: u16,
    size: u8,
    comment: &'static str,
    word: u8,
) -> Row {
    Row { names, machine, pointer_size: size, is_big_endian: false, comment, word_size: word }
}

const fn big(names: &'static str, machine: u16, size: u8, comment: &'static str, word: u8) -> Row {
    Row { is_big_endian: true, ..little(names, machine, size, comment, word) }
}

#[rustfmt::skip]
const ROWS: &[Row] = &[
    big("sparc64 sparcv9", 43, 8, "!", 4),
    big("sparc sparcv8", 2, 4, "!", 4),
    big("sparcv8plus", 18, 4, "!", 4),
    little("sparcel", 2, 4, "!", 4),
    little("xtensa", 94, 4, "#", 4),
    big("xtensaeb", 94, 4, "#", 4),
    little("avr", 83, 2, ";", 2),
    big("m68k", 4, 4, "|", 2),
    little("hexagon", 164, 4, "//", 4),
    little("msp430", 105, 2, ";", 2),
    little("bpf bpfel", 247, 8, "#", 4),
    big("bpfeb", 247, 8, "#", 4),
    big("s390", 22, 4, "#", 2),
    little("loongarch32", 258, 4, "#", 4),
    little("sh4 sh sh2 sh3 sh4a", 42, 4, "!", 2),
    big("sh4eb sheb sh2eb sh3eb sh4aeb", 42, 4, "!", 2),
    little("alpha alphaev5 alphaev56 alphaev6 alphaev67 alphaev68", 0x9026, 8, "#", 2),
    big("hppa hppa1.1 hppa2.0 parisc", 15, 4, ";", 4),
    big("hppa64 parisc64", 15, 8, ";", 4),
    little("ia64", 50, 8, "//", 2),
    little("arc arc32", 195, 4, ";", 4),
    big("arceb", 195, 4, ";", 4),
    little("csky", 252, 4, "#", 4),
    big("microblaze", 189, 4, "#", 4),
    little("microblazeel", 189, 4, "#", 4),
    big("or1k", 92, 4, "#", 4),
    little("nios2", 113, 4, "#", 4),
    little("ve", 251, 8, "#", 4),
    big("lanai", 244, 4, "!", 4),
    little("amdgcn", 224, 8, ";", 4),
    little("nvptx64", 190, 8, "//", 4),
    little("vax", 75, 4, "#", 2),
    little("tricore", 44, 4, "#", 4),
    little("rx", 173, 4, ";", 4),
    little("rl78", 197, 2, ";", 4),
    little("wasm32 wasm32v1", 0, 4, "#", 4),
    little("wasm64", 0, 8, "#", 4),
    // Of these, only the name is known.
    little("arc64 dxil e2k kvx spir64 spirv64 sw_64 tilegx", 0, 8, "#", 4),
    big("avr32 fr30 frv h8300 iq2000 lm32 m32r m88k mmix moxie nds32be visium", 0, 4, "#", 4),
    little(
        "asmjs bfin c6x cris crisv32 epiphany ft32 kalimba m32c mcore mn10300 nds32le nvptx pdp11 pru \
         r600 spir spirv spirv32 tic6x v850 xcore xstormy16",
        0, 4, "#", 4,
    ),
];

/// The first part of every triple that has a row.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    ROWS.iter().flat_map(|row| row.names.split(' '))
}

impl Row {
    pub(super) fn named(name: &str) -> Option<Self> {
        ROWS.iter().find(|row| row.names.split(' ').any(|it| it == name)).copied()
    }

    pub(super) fn of(target: &Triple) -> Self {
        Self::named(target.cpu_name()).unwrap_or(ROWS[ROWS.len() - 1])
    }

    /// The CPU's usual name, which is also Rust's.
    pub(super) fn family(self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    /// The name for an ELF file with this `e_machine` and byte order.
    pub(super) fn name_for(machine: u16, is_big_endian: bool) -> Option<&'static str> {
        let key = (machine, is_big_endian);
        ROWS.iter()
            .find(|it| (it.machine, it.is_big_endian) == key && machine != 0)
            .map(|it| it.family())
    }
}
