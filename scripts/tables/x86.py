"""x86. Only names are listed: the forms come from iced-x86."""

import probe

TRIPLE = "x86_64-linux-gnu"
SUFFIXES = ("", "b", "w", "l", "q", "s", "t", "ll", "d", "x", "y", "z")
CONDITIONS = "o no b c nae ae nb nc e z ne nz be na a nbe s ns p pe np po l nge ge nl le ng g nle t f".split()
PREDICATES = """eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true eq_os lt_oq le_oq unord_s neq_us
    nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us eq_oq lt_os le_os unord_q neq_uq
    nlt_us nle_us ord_q nge_us ngt_us false_oq ge_os gt_os true_uq""".split()
OPERANDS = ("", "(%eax)", "(%eax), %eax")

# LLVM's parser takes these apart, or replaces them, before it looks in its table.
SPLIT = {
    *(f"{stem}{it}" for stem in ("j", "set", "setzu", "cmov", "cfcmov", "ccmp", "ctest") for it in CONDITIONS),
    *(f"cmp{it}xadd" for it in CONDITIONS),
    *(f"vcmp{it}{kind}" for it in PREDICATES for kind in ("ps", "pd", "ss", "sd", "ph", "sh", "bf16")),
    *"acquire release cmpxchg16 fcomip fucomip fildq fistpq fisttpq ud2a ud2b".split(),
}


def table() -> probe.Table:
    words = probe.words_in(f"/usr/bin/{TRIPLE}-as")
    modes = [f".code{bits}; .{syntax}" for bits in (64, 32) for syntax in ("att_syntax", "intel_syntax noprefix")]
    unknown = "no such instruction|invalid instruction suffix|invalid character"
    known = probe.gnu(TRIPLE).known(words, unknown) | probe.gnu(TRIPLE, "", modes[3]).known(words, unknown)
    known = {it for it in known if "." not in it}
    stems = {it for it in known if not (it[-1] in SUFFIXES and it[:-1] in known)}
    # GNU as counts the operands before it looks at the suffix, so only a whole statement shows that one is allowed.
    statements = {
        f"{stem}{suffix} {operands}": stem + suffix
        for stem in known
        for suffix in SUFFIXES[:8]
        for operands in OPERANDS
    }
    by_gnu = stems | {statements[it] for mode in modes[::2] for it in probe.gnu(TRIPLE, "", mode).accepted(statements)}
    # In AT&T syntax LLVM adds a missing suffix itself.
    listed = probe.llvm_mnemonics("X86")
    candidates = (
        known
        | by_gnu
        | listed
        | {it[:-1] for it in listed if it[-1] in "bwlq"}
        | {it + suffix for it in SPLIT for suffix in SUFFIXES[:5]}
    )
    by_llvm = {
        name
        for mode in modes[:3]
        for name in probe.llvm(TRIPLE, "", mode).known(candidates, "invalid instruction mnemonic")
    }
    return probe.mnemonics(by_gnu, by_llvm) | probe.gnu_directives(words, probe.gnu(TRIPLE), probe.llvm(TRIPLE))
