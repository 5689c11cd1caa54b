"""AArch64's SVE and SME. There are too many shapes to guess, so the seeds come from LLVM's disassembler."""

import re
from collections.abc import Iterable, Sequence

import disassembler
import forms
import probe
from forms import Family, Form, Number, Signature

VECTORS = ["z", *(f"z.{it}" for it in "bhsdq")]
PREDICATES = ["p", "p/z", "p/m", *(f"p.{it}" for it in "bhsd")]
COUNTERS = ["pn", "pn/z", *(f"pn.{it}" for it in "bhsd")]
INDEXES = ["", ",lsl#", ",uxtw#", ",sxtw#"]
ADDRESSES = ["[x]", "[x,#]", "[x,#]!", "[x],#", "[x,#,vl]", "[x,#,mul#]", "[x,x]", "[x,x,lsl#]", "[x,w]"]
ADDRESSES += [f"[x,w,{it}#]" for it in ("uxtw", "sxtw")]
ADDRESSES += [f"[{base},z.{it}{shift}]" for it in "sd" for base in ("x", f"z.{it}") for shift in INDEXES]
ADDRESSES += [f"[z.{it}{offset}]" for it in "sd" for offset in ("", ",#", ",x", ",w")]
CLASSES = [
    [*VECTORS, *(f"{it}[#]" for it in VECTORS[1:5]), *PREDICATES, "w", "x", "sp", *"bhsd", "#"],
    COUNTERS,
    [f"{{z.{it}*{count}}}" for it in "bhsdq" for count in range(1, 5)],
    ADDRESSES,
    # `t` is a tile of the matrix, and `th` and `tv` are its rows and columns.
    [f"t.{it}" for it in "bhsdq"],
    [f"t{way}.{it}[w,#]" for it in "bhsdq" for way in "hv"],
    [f"p.{it}[w,#]" for it in "bhsdq"],
]

# The encodings, as the bits that are fixed and those that are counted through. The rest name registers.
SPACES = [(0x0400_0000, 0xE1FF_FC00), (0x8000_0000, 0x61E3_E018), (0xE11F_8000, 0x0020_0020)]

# The disassembler prints other names for these.
ALIASES = """bic eon orn:z.s|z.s|#  cmple cmplo cmpls cmplt facle faclt fcmle fcmlt:p.s|p/z|z.s|z.s
    dup dupm fdup fmov:z.s|#  dup:z.s|w  dup:z.d|x  dup:z.s|z.s[#]  dup:z.s|#|lsl#  cpy fcpy fmov:z.s|p/m|#
    cpy:z.s|p/m|w  cpy:z.d|p/m|x  cpy:z.s|p/m|s  cpy:z.d|p/m|d  cpy:z.h|p/m|h  cpy:z.b|p/m|b
    add sub subr sqadd sqsub uqadd uqsub:z.s|z.s|#|lsl#"""


def signature_of(operands: str) -> Signature:
    def shorten(found: re.Match[str]) -> str:
        first, last = int(found[1]), int(found[3] or found[1])
        return f"{{z{found[2]}*{(last - first) % 32 + 1}}}"

    text = re.sub(r"\{ z(\d+)(\.\w)(?:(?:, z\d+\.\w)*(?:,| -) z(\d+)\.\w)? \}", shorten, operands)
    text = re.sub(r"\{?za\d+([hv]?\.\w(?:\[.*?\])?)\}?", r"t\1", text).replace("mul vl", "vl").replace("xtw]", "xtw #0]")
    text = re.sub(r"#[-+.\w]+|(?<=\[)\d+|(?<=w\d\d, )\d+", "#", text)
    text = re.sub(r"\b([wxbhsdqvzp]|pn)(\d+|zr)\b", r"\1", text).replace("[sp", "[x").replace(" ", "")
    return tuple(re.findall(r"(?:\[.*?\]|[^,])+", text))


def is_scalable(signature: Signature) -> bool:
    return any(re.match(r"[{[]?(x,)?(za?|pn?|t[hv]?)\b", token) for token in signature)


def seeds() -> set[tuple[str, Signature]]:
    shapes = disassembler.shapes("aarch64", "+all", SPACES, r"\b(za?|pn?)\d|za\[")
    found = {(name, signature_of(operands)) for name, operands in shapes} | forms.named_signatures(ALIASES)
    found |= {("mova", it) for name, it in found if name == "mov"}
    # A list of one may be written without its braces.
    found |= {(name, tuple(re.sub(r"\{(.*)\*1\}", r"\1", token) for token in it)) for name, it in found}
    known = {token for tokens in CLASSES for token in tokens} | {"lsl#", "q", "z[#]", "z.q[#]", "za[w,#]"}
    # LLVM holds the instruction after `movprfx` against it.
    return {(name, it) for name, it in found if known.issuperset(it) and is_scalable(it) and name != "movprfx"}


def spell(mnemonic: str, signature: Signature, numbers: Sequence[Number]) -> Iterable[str]:
    """Every register is the first of its kind, since many instructions must name one twice."""

    def members(found: re.Match[str]) -> str:
        return "{" + ", ".join(f"z{it}{found[1]}" for it in range(int(found[2]))) + "}"

    if not is_scalable(signature):
        return []
    text = re.sub(r"\{z(\.\w)\*(\d)\}", members, ", ".join(signature)).replace("[w,", "[w12,").replace("vl", "mul vl")
    text = re.sub(r"(?<![./\w])([wxbhsdqzp]|pn)\b", lambda it: it[0] + ("8" if it[0] == "pn" else "0"), text)
    text = re.sub(r"\bt([hv]?\.)", r"za0\1", text)
    if mnemonic.startswith(("ld", "st")):
        text = re.sub(r"za0[^]]*\]", r"{\g<0>}", text)
    return [f"{mnemonic} {forms.fill(text, numbers, ' #')}"]


def examples(token: str) -> Sequence[Number]:
    if token.endswith(("lsl#]", "xtw#]")):
        return (0, 1, 2, 3, 4)
    return (0, 1, 90, "0.5", "1.0") if token == "#" else (0,)


def search(assemblers: Sequence[probe.Assembler]) -> list[Form]:
    found = forms.search(Family("z", assemblers, CLASSES, spell, examples), seeds())
    for form in found:
        # GNU as has gained SME2 and more since.
        form.who.add(probe.GNU)
    return found
