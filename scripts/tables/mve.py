"""Thumb's instructions on `q` registers alone, which may be MVE's or NEON's."""

import itertools
import re
from collections.abc import Iterable, Sequence

import disassembler
import forms
import probe
import registers
from forms import Family, Number, Signature

TRIPLE, THUMB = "arm-linux-gnueabihf", ".syntax unified; .thumb"
MVE = [
    probe.gnu(TRIPLE, "-march=armv8.1-m.main+mve.fp+fp.dp", THUMB),
    probe.llvm("thumbv8.1m.main-none-eabi", "-mattr=+mve.fp,+fp64", THUMB),
]
NEON = [
    probe.gnu(TRIPLE, "-march=armv8.6-a+crypto+fp16+i8mm", THUMB),
    probe.llvm("thumbv8.6a-none-eabi", "-mattr=+crypto,+fullfp16,+fp16fml", THUMB),
]

SIZES = [f".{kind}{bits}" for kind in ("", "i", "s", "u") for bits in (8, 16, 32, 64)]
CONVERTED = [f".{kind}{bits}" for kind in "fsu" for bits in (16, 32, 64)]
CLASSES = [
    [".", *SIZES, ".f8", ".f16", ".f32", ".f64", ".p8", ".p16", ".p32", ".p64"],
    [to + source for to in CONVERTED for source in CONVERTED],
    ["q", "r", "#"],
    "[r] [r]! [r,#] [r,#]! [r],# [r,r] [r,q] [r,q]! [r,q,uxtw#] [q] [q,#] [q,#]! [q],#".split(),
    [f"{{q*{count}}}" for count in range(1, 5)],
]

# The encodings, as the bits that are fixed and those that are counted through. The rest name registers.
SPACES = [(0xEC00_0000, 0x13B1_1FF1)]

# The disassembler prints other names for these.
ALIASES = """vand vorn:.i32|q|#  vmlav vmlava vmladav vmladava:.s32|r|q|q
    vmlalv vmlalva vmlaldav vmlaldava vrmlalvh vrmlalvha vrmlaldavh vrmlaldavha:.s32|r|r|q|q"""

# A register above `q7` is NEON's.
NAMING = registers.Naming(r"\b([rq])(\d+)", lambda letters, _: 16 if letters == "r" else 8)


def signature_of(types: str, operands: str) -> Signature:
    text = re.sub(r"\{.*\}", lambda it: f"{{q*{it[0].count('q')}}}", re.sub(r"#[-+.\w]+", "#", operands))
    text = re.sub(r"\b(r\d+|sp|lr|pc)\b", "r", re.sub(r"q\d+", "q", text)).replace(" ", "")
    text = re.sub(r"^(eq|ne|cs|hi|ge|lt|gt|le),", "cc,", text)
    return (f".{types}", *re.findall(r"\[.*?\](?:!|,#)?|[^,]+", text))


def seeds(names: Iterable[str]) -> set[tuple[str, Signature]]:
    shapes = disassembler.shapes("thumbv8.1m.main", "+mve.fp", SPACES, r"\bq\d")
    # After a `vpt`, the disassembler adds a `t` or an `e`, and such a name is not among `names`.
    found = {(it.partition(".")[0], signature_of(it.partition(".")[2], operands)) for it, operands in shapes}
    found |= forms.named_signatures(ALIASES)
    # `vpt` would claim the next line. It has the forms of `vcmp`.
    known, listed = {"cc", *itertools.chain(*CLASSES)}, {it for it in names if not it.startswith("vpt")}
    return {(name, it) for name, it in found if known.issuperset(it) and name in listed}


def spell(mnemonic: str, signature: Signature, numbers: Sequence[Number]) -> Iterable[str]:
    if not any("q" in token for token in signature):
        return []
    # Of two core registers, the first must be even and the second odd.
    counters = {"r": itertools.count(2), "q": itertools.count(1)}
    text = re.sub(r"q\*(\d)", lambda it: ", ".join("q" * int(it[1])), ", ".join(signature[1:]))
    text = re.sub(r"\b[rq]\b", lambda it: f"{it[0]}{next(counters[it[0]])}", text)
    line = f"{mnemonic}{signature[0].rstrip('.')} {forms.fill(text, numbers, ' #')}"
    return {line.replace("cc,", f"{it},") for it in ("eq", "cs", "ge")}


def examples(token: str) -> Sequence[Number]:
    return (0, 1, 8, 16, 32, 90, "1.0", -256) if token == "#" else (0, 1, 2, 3) if "uxtw" in token else (0,)


def table(names: Iterable[str]) -> probe.Table:
    """The forms, and a row for each mnemonic of which NEON has none."""
    assemblers = [MVE[0], NEON[0], MVE[1], NEON[1]]
    found = forms.search(Family("m", assemblers, CLASSES, spell, examples), seeds(names))
    registers.restrict(found, NAMING)
    by_neon = probe.accepted_by_any(NEON, (form.text for form in found))
    shared = {form.mnemonic for form in found if form.text in by_neon}
    return forms.form_rows(found) | {f"mve:{it.mnemonic}": probe.BOTH for it in found if it.mnemonic not in shared}
