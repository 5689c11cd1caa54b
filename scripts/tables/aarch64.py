"""AArch64. The forms on SVE's and SME's registers are a family of their own."""

import itertools
import re
from collections.abc import Iterator, Sequence

import forms
import probe
import registers
import scalable
from forms import Family, Number, Signature

TRIPLE = "aarch64-linux-gnu"
ASSEMBLERS = [probe.gnu(TRIPLE, "-march=all"), probe.llvm(TRIPLE, "-mattr=+all")]
BASE = [probe.gnu(TRIPLE), probe.llvm(TRIPLE)]

# LLVM's parser handles these itself, so its table lacks them.
SYSTEM = "at brb cfp cosp cpp dc dvp gic gicr gsb ic mlbi plbi tlbi tlbip".split()
CONDITIONS = "eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le al nv".split()

VECTORS = [f"v.{it}" for it in "8b 16b 4h 8h 2s 4s 1d 2d".split()]
LANES = [f"v.{it}[#]" for it in "bhsd"]
SHIFTS = [f"{it}#" for it in "lsl lsr asr ror msl uxtb uxth uxtw uxtx sxtb sxth sxtw sxtx".split()]
INDEXES = [f"[x,{index},{shift}#]" for index in "xw" for shift in ("lsl", "uxtw", "sxtw", "sxtx")]
MEMORY = ["[x]", "[x,#]", "[x,#]!", "[x],#", "[x],x", "[x,x]", "[x,w]", *INDEXES]
LISTS = [f"{{{it}*{count}}}" for it in VECTORS for count in range(1, 5)]
LANE_LISTS = [f"{{v.{it}*{count}}}[#]" for it in "bhsd" for count in range(1, 5)]
CLASSES = [[*"wxbhsdq", "sp", "#", *VECTORS, "v.1q", *LANES], SHIFTS, MEMORY, LISTS + LANE_LISTS]

SEEDS = """- # x x|x x|x|x x|x|x|x w|w|w x|w|w x|w|w|x x|w x|# x|x|# x|#|# x|x|#|# x|x|x|# x|#|lsl# x|x|lsl# x|x|#|lsl#
    x|x|x|lsl# x|cc x|x|cc x|x|x|cc x|x|#|cc s|s|s|cc s|s|#|cc x|label x|#|label w|#|label w|w|label w|w w|w|x
    s|s d|d s|s|s d|d|d s|s|s|s s|d d|s h|s s|h x|d d|x w|d d|# d|d|# s|s|# x|d|# d|x|# s|d|# d|s|s s|s|v.s[#]
    d|s|v.s[#] s|v.4s d|v.4s d|v.2d s|v.2s s|v.s[#] w|v.s[#] w|v.b[#] x|v.d[#] v.4s|w v.2d|x v.8b|w v.4h|w
    v.s[#]|w v.d[#]|x q|s|v.4s q|q|v.4s q|q|v.2d v.4s|# v.4s|#|lsl# v.4s|v.4s v.16b|v.16b v.2d|v.2d v.4s|v.4s|#
    v.4s|v.4s|v.4s v.2d|v.2d|v.2d v.16b|v.16b|v.16b v.16b|v.16b|v.16b|# v.4s|v.4s|v.4s|# v.2d|v.2d|v.2d|#
    v.16b|v.16b|v.16b|v.16b v.4s|v.4s|v.4s|v.4s v.4s|v.16b|v.16b v.2s|v.8b|v.8b v.1q|v.1d|v.1d v.1q|v.2d|v.2d
    v.16b|{v.16b*1}|v.16b v.8b|{v.16b*1}|v.8b x|[x] w|[x] x|x|[x] w|w|[x] w|x|x|[x] x|x|x|x|[x] d|[x] d|d|[x]"""
STRUCTURES = [f"{{v.4s*{count}}}|{memory}" for count in range(1, 5) for memory in ("[x]", "[x],#")]

NAMING = registers.Naming(
    r"(?<![.\w])(za|pn|[wxbhsdqvzp])(\d+)",
    lambda letters, _: 16 if letters in ("za", "pn", "p") else 32,
    lambda letters, number, is_base: (
        f"{letters}{number}" if number < 31 or letters not in "wx" else "sp" if is_base else f"{letters}zr"
    ),
)


def families() -> Iterator[str]:
    """The seeds whose operands differ in size, which no single replacement leads between."""
    for narrow, full, wide in [("8b", "16b", "8h"), ("4h", "8h", "4s"), ("2s", "4s", "2d")]:
        for it in (narrow, full):
            yield from (
                f"v.{wide}|v.{it}",
                f"v.{wide}|v.{it}|#",
                f"v.{wide}|v.{it}|v.{it}",
                f"v.{wide}|v.{wide}|v.{it}",
            )
            yield f"{wide[-1]}|v.{it}"
            yield from (f"v.{it}|v.{wide}", f"v.{it}|v.{wide}|#", f"v.{it}|v.{wide}|v.{wide}")
            yield from (f"v.{it}|v.{it[-1]}[#]", f"v.{it}|v.{it}|v.{it[-1]}[#]", f"v.{wide}|v.{it}|v.{it[-1]}[#]")
    for size, lanes in zip("bhsd", ("16b", "8h", "4s", "2d")):
        yield from (f"{size}|v.{lanes}", f"v.{size}[#]|v.{size}[#]")


def spell(mnemonic: str, signature: Signature, numbers: Sequence[Number]) -> list[str]:
    # The second register of these must be even.
    counter = itertools.count(2, 2 if mnemonic.startswith("st64bv") else 1)
    text = ", ".join(signature).replace("cc", "eq").replace("label", ".")
    text = re.sub(r"\{([^*]+)\*(\d)\}", lambda it: "{" + ", ".join([it[1]] * int(it[2])) + "}", text)
    text = re.sub(r"(?<![.\w])[wxbhsdqv]\b", lambda it: f"{it[0]}{next(counter)}", text)
    return [f"{mnemonic} {forms.fill(text, numbers, ' #')}"]


def examples(token: str) -> Sequence[Number]:
    if token == "[x],#":
        return (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
    if token == "[x,#]!":
        return (0, -4, -8, -16)
    if token == "#":
        return (0, 1, 8, 16, 32, 90, "0.0")
    return (0, 1, 8) if token in SHIFTS else (0, 1) if token in LANES else (0,)


def keywords(words: set[str]) -> probe.Table:
    words = {it for it in words | probe.words_in(probe.LLVM_FOLDER / "lib/libLLVMAArch64Utils.a") if "." not in it}
    registers = probe.keywords("", ["mrs x0, {}", "msr {}, x0"], words, ASSEMBLERS)
    names = {key[1:] for key in registers}
    short = {it for it in words if len(it) <= 16 and "_" not in it}
    table = probe.keywords("mrs", ["mrs x0, {}"], names, ASSEMBLERS)
    table |= probe.keywords("msr", ["msr {}, x0", "msr {}, #0"], names | short, ASSEMBLERS)
    for name in ("at", "dc", "ic", "tlbi", "dmb", "dsb"):
        found = probe.keywords(name, [f"{name} {{}}", f"{name} {{}}, x0"], short, ASSEMBLERS)
        later = [key.split(":")[1] + "nxs" for key in found]
        table |= found | probe.keywords(name, [f"{name} {{}}", f"{name} {{}}, x0"], later, ASSEMBLERS)
    return table


def table() -> probe.Table:
    words = probe.gnu_words(TRIPLE, "arm64")
    by_gnu = {it for it in ASSEMBLERS[0].known(words, "unknown mnemonic") if "." not in it}
    candidates = by_gnu | probe.llvm_mnemonics("AArch64") | {*SYSTEM, *(f"b{it}" for it in CONDITIONS)}
    older = probe.Assembler(f"llvm-mc-14 -triple={TRIPLE}")
    by_llvm = {
        name for it in (ASSEMBLERS[1], older) for name in it.known(candidates, "unrecognized instruction mnemonic")
    }
    names = probe.mnemonics(by_gnu, by_llvm)

    family = Family("", ASSEMBLERS, CLASSES, spell, examples)
    # The operands of these are keywords, or must name one register twice.
    plain = [it for it in names if it not in SYSTEM and not re.fullmatch(r"mrs|msr|movprfx|prfu?m|[su]q(inc|dec).", it)]
    seeds = [(name, it) for name in plain for it in forms.signatures(" ".join([SEEDS, *families()]))]
    structures = forms.signatures(" ".join(STRUCTURES))
    seeds += [(name, it) for name in plain if re.match(r"(ld|st)\w*\d", name) for it in structures]
    found = forms.search(family, seeds)
    vectors = scalable.search(ASSEMBLERS)
    for each in (found, vectors):
        registers.restrict(each, NAMING)
    # As to which CPUs have them, this one form stands for all of SVE and SME.
    found.append(forms.Form(family, "ptrue", ("p",), {probe.GNU, probe.LLVM}, text="ptrue p0.b"))

    versions = [f"armv{major}{f'.{minor}' if minor else ''}-a" for major in (8, 9) for minor in range(10)]
    bases = {it: f".arch {it}" for it in [*versions, "armv8-r"]}
    bases |= {it: f".cpu {it}" for it in probe.llvm_help(TRIPLE)[0]}
    listed = (probe.LLVM_FOLDER / "include/llvm/TargetParser/AArch64TargetParserDef.inc").read_text()
    starts = (".arch armv8-a", ".arch armv8.4-a+fp16", ".arch armv8.4-a")
    names_of_extensions = {*re.findall(r'\{"([\w-]+)", (?:\{\}|"[\w-]*"), AArch64::AEK_', listed), "rdma", "lor", "pan"}
    extensions = {name: [(start, f"{start}+{name}") for start in starts] for name in sorted(names_of_extensions)}
    providers = forms.capabilities(forms.by_requirement(found, BASE), BASE, bases, extensions)
    rows = forms.rows(found, names) | forms.form_rows(vectors)
    return rows | providers | keywords(words) | probe.gnu_directives(words, *BASE)
