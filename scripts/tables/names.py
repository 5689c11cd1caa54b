"""PowerPC, s390x, LoongArch and MIPS. Only mnemonics are listed: `instructions.txt` has the operands."""

from collections.abc import Sequence

import probe


def table(by_gnu: Sequence[probe.Assembler], words: set[str], target: str, by_llvm: probe.Assembler) -> probe.Table:
    in_gnu = {it for assembler in by_gnu for it in assembler.known(words, "(?i)unrecognized opcode")}
    # LLVM's parsers split a final `.` off, and rewrite some aliases before they look in their tables.
    listed = probe.llvm_mnemonics(target)
    candidates = in_gnu | listed | {f"{it}." for it in listed}
    in_llvm = by_llvm.known(candidates, "invalid instruction|unknown instruction|unrecognized instruction")
    in_llvm -= {it for it in in_llvm if it.endswith(".") and it not in in_gnu}
    return probe.mnemonics(in_gnu, in_llvm | listed) | (probe.gnu_directives(words, by_gnu[0], by_llvm) if by_gnu else {})


def powerpc() -> probe.Table:
    triple = "powerpc64le-linux-gnu"
    options = ["-many", "-mfuture", *(f"-a32 -mbig -m{it}" for it in ("vle", "spe2", "lsp", "e500"))]
    by_gnu = [probe.gnu(triple, it) for it in options]
    return table(by_gnu, probe.gnu_words(triple, "ppc64el"), "PowerPC", probe.llvm(triple))


def s390x() -> probe.Table:
    triple = "s390x-linux-gnu"
    by_gnu = [probe.gnu(triple, "-march=arch14"), probe.gnu(triple, "-m31 -mesa -march=z900")]
    return table(by_gnu, probe.gnu_words(triple, "s390x"), "SystemZ", probe.llvm(triple, "-mcpu=arch15"))


def loongarch() -> probe.Table:
    return table([], set(), "LoongArch", probe.llvm("loongarch64", "-mattr=+lasx,+lbt,+lvz"))


def mips() -> probe.Table:
    triple = "mips64el-linux-gnuabi64"
    return table([probe.gnu(triple)], probe.gnu_words(triple, "mips64el"), "Mips", probe.llvm(triple))
