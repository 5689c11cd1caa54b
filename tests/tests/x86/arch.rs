//! Under `.arch`, the bare name of a register that the CPU lacks is a symbol.

use asmlens_tests::{Scratch, require};

/// A register of each kind.
const NAMES: [&str; 10] = ["eax", "fs", "cr0", "st", "mm0", "xmm0", "ymm0", "zmm0", "k0", "tmm0"];

#[test]
fn the_same_names_are_symbols_as_for_gnu_as() {
    require!("as", "nm");
    let scratch = Scratch::default();
    let mut symbols = 0;
    for choices in [
        "i8086",
        "i386",
        "i686,jumps",
        "athlon",
        "core2",
        "znver1",
        "i386 .387 .sse2",
        "i486 .3dnow .fma",
        "i586 .avx512bw",
        "i286 default",
        ".no87 .nommx .noavx2",
        ".noavx .nosse",
        "i386 push core2 pop",
        "generic64",
        "generic64 .amx_int8",
    ] {
        let directives: String = choices.split(' ').map(|it| format!(".arch {it}\n")).collect();
        for name in NAMES {
            let bits = if choices.contains("64") { 64 } else { 16 };
            let text = format!(".code{bits}\n{directives}.intel_syntax noprefix\nmov ax, {name}\n");
            scratch.write("a.s", text);
            let theirs =
                scratch.shell(&format!("as --{} a.s -o a.o && nm a.o", bits.max(32))).stdout;
            let ours = scratch.asmlens(&["symbols", "--target", "i686-linux-gnu", "a.s"]).stdout;
            let is_symbol = theirs.contains(&format!("U {name}"));
            assert_eq!(ours.contains(&format!("  {name} ")), is_symbol, "{name} after {choices}");
            symbols += usize::from(is_symbol);
        }
    }
    assert!(symbols > NAMES.len());
}
