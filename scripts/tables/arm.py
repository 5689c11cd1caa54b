"""32-bit Arm, in six families: Arm, Thumb-2, Thumb-1 in either syntax, VFP with NEON, and that of `mve.py`.

Mnemonics are listed without their conditions.
"""

import itertools
import re
from collections.abc import Iterator, Sequence

import forms
import mve
import probe
import registers
from forms import Family, Form, Number, Signature

TRIPLE = "arm-linux-gnueabihf"
ARM, THUMB = ".syntax unified; .arm", ".syntax unified; .thumb"
CONDITIONS = "eq ne cs hs cc lo ul mi pl vs vc hi ls ge lt gt le al".split()
ARCHITECTURES = """armv4 armv4t armv5t armv5te armv5tej armv6 armv6j armv6k armv6kz armv6zk armv6z armv6t2 armv7 armv7-a
    armv7ve armv7-r armv8-a armv8.1-a armv8.2-a armv8-r armv6-m armv6s-m armv7-m armv7e-m armv8-m.base armv8-m.main
    armv8.1-m.main""".split()
FLAG_SETTING = "adc bic lsl mla mov mul rsc sbc smlal smull umlal umull".split()
EXTENSIONS = "crc crypto dsp fp fp.dp fp16 idiv mp mve mve.fp pacbti ras sb sec simd virt".split()

MEMORY = ["[r]", "[r,#]", "[r,#]!", "[r],#", "[r,r]", "[r,r]!", "[r],r", "[r,r,shift]"]
CORE = [["r", "pc", "#"], MEMORY, ["shift", "shift_r"]]
CORE_SEEDS = """- # r r|r r|# r|r|r r|r|# r|#|r r|#|# r|r|r|r r|r|#|# r|r|shift r|r|r|shift r|#|r|shift label r|label
    [r] r|[r] r|r|[r] r|r|r|[r] {r} r|{r} r!|{r} option r|special special|r"""

NARROW = [["l", "h", "sp", "pc", "=", "#"], ["{l}", "{l,lr}", "{l,pc}", "{h}"], ["l!", "sp!"]]
NARROW += [[it.replace("r", "l") for it in MEMORY] + ["[sp]", "[sp,#]", "[h]", "[h,#]", "[l,h]"]]
NARROW_SEEDS = """- # l l|l l|# l|l|l l|=|l l|l|# l|=|# sp|# sp|=|# h|l label l|label l|[l] l|[l,l] l|l|[l] {l} l!|{l}
    l|{l} option l|special special|l"""

TYPES = [
    ".",
    *(f".{kind}{bits}" for kind in ("", "i", "s", "u") for bits in (8, 16, 32, 64)),
    ".f16",
    ".f32",
    ".f64",
    ".p8",
]
VECTOR = [TYPES, ["s", "d", "q", "r", "#", "d[#]"], MEMORY[:5]]
VECTOR_SEEDS = "d|d s|s q|q d|q q|d d|r d|# d|d|d s|s|s q|q|q q|d|d d|q|q d|d|# d|q|# q|d|# d|d|d|# r|d[#] d[#]|r d|[r]"

TEXT = {
    "shift_r": ["lsl r1"],
    "shift": ["lsl #1", "ror #8", "asr #1"],
    "option": ["sy", "i", "le"],
    "special": ["apsr_nzcvq", "apsr"],
}
TEXT |= {
    "{r}": ["{r4, r5}"],
    "{l}": ["{r4, r5}", "{r2, r5}"],
    "{l,lr}": ["{r4, lr}"],
    "{l,pc}": ["{r4, pc}"],
    "{h}": ["{r4, r8}"],
}

# On core registers `pc` is a token of its own, but for in an address.
CORE_NAMING = registers.Naming(r"\b(r)(\d+)", lambda _, is_in_address: 15 + is_in_address)
VECTOR_NAMING = registers.Naming(r"(?<![.\w])([rsdq])(\d+)", lambda letter, _: 16 if letter in "rq" else 32)


def spell(mnemonic: str, signature: Signature, numbers: Sequence[Number]) -> set[str]:
    types = "".join(it.rstrip(".") for it in signature if it[0] == ".")
    operands = [it for it in signature if it[0] != "."]
    # Some instructions need certain registers: an even one second, a base apart from a pair, the same twice, or `lr`.
    counters: list[Iterator[int]] = [itertools.count(2), *([itertools.count(1)] if len(operands) == 4 else [])]
    counters += [itertools.count(2, 2)] if mnemonic.endswith("rd") else []
    counters += [itertools.repeat(2)] if mnemonic in ("vand", "vbic", "vorn", "vorr") else []
    counters += (
        [itertools.repeat(14)]
        if mnemonic in ("subs", "movs") and signature[:1] == ("pc",) and "l" not in signature and "h" not in signature
        else []
    )
    lines = set[str]()
    for counter in counters:

        def register(found: re.Match[str]) -> str:
            number = next(counter)
            return {"l": f"r{number}", "h": f"r{number + 6}"}.get(found[0], f"{found[0]}{number}")

        parts = [it if it in TEXT else re.sub(r"\b[rlhsdq]\b", register, it) for it in operands]
        parts = forms.fill("|".join(parts), numbers, "#").split("|")
        parts = [parts[0].rstrip("!") if it == "=" else it for it in parts]
        for choice in itertools.product(*(TEXT.get(it, [it.replace("shift", "lsl #1")]) for it in parts)):
            text = ", ".join(choice).replace("label", "1f; nop; nop; .balign 4; 1:")
            lines.add(f"{mnemonic}{types} {text}")
    return lines


def both(architectures: Sequence[tuple[str, str]], prelude: str) -> list[probe.Assembler]:
    by_gnu = [probe.gnu(TRIPLE, f"-march={name}", prelude) for name, _ in architectures]
    by_llvm = (options.partition(" ") for _, options in architectures)
    return by_gnu + [probe.llvm(triple, options, prelude) for triple, _, options in by_llvm]


def search(names: probe.Table) -> tuple[list[Form], list[Form]]:
    """The forms on core registers, and those of VFP and NEON."""
    v7 = ("armv7ve", "armv7ve-none-eabi -mattr=+mp,+trustzone")
    v8 = ("armv8.6-a+crc+sb", "armv8.6a-none-eabi -mattr=+crc,+sb")
    main = ("armv8.1-m.main+mve+pacbti", "thumbv8.1m.main-none-eabi -mattr=+mve,+pacbti,+8msecext")
    narrow = [("armv8-m.base", "thumbv8m.base-none-eabi -mattr=+8msecext"), ("armv6k", "thumbv6k-none-eabi")]
    divided = [probe.gnu(TRIPLE, f"-march={name}", ".syntax divided; .thumb") for name, _ in narrow]
    simd = ("armv8.6-a+crypto+fp16+i8mm", "armv8.6a-none-eabi -mattr=+crypto,+fullfp16,+fp16fml")

    def family(mode: str, assemblers: Sequence[probe.Assembler], classes: Sequence[Sequence[str]]) -> Family:
        numbers: Sequence[Number] = (0, 1, 8, 16, 32, 90, "1.0", -256) if mode == "v" else (0, 1, 4)
        examples = {"#": numbers, "d[#]": (0,)}
        return Family(mode, assemblers, classes, spell, lambda token: examples.get(token, (0, 4)), seeds_need_gnu=True)

    # The prefixes are those of coprocessors, of `it`, and of the extensions that have registers of their own.
    core = [
        it
        for it in names
        if not re.match(r"v|f|cf|w(?!f)|srs|it[te]*$|cx|[lsd][dtl][cs]2?l?(tp)?$|le|bf[xl]*$|t[^abest]", it)
    ]
    found = []
    for mode, assemblers, classes, seeds in [
        ("a", both([v7, v8], ARM), CORE, CORE_SEEDS),
        ("t", both([v7, v8, main], THUMB), CORE, CORE_SEEDS),
        ("u", both(narrow, THUMB), NARROW, NARROW_SEEDS),
        ("d", divided + both(narrow, THUMB)[2:], NARROW, NARROW_SEEDS),
    ]:
        found += forms.search(family(mode, assemblers, classes), itertools.product(core, forms.signatures(seeds)))
    vector = [
        it
        for it in names
        if re.match(r"v(?!pt|pst|cx|cvt)|aes|sha[12]", it)
        and not (it[-1] in "qte" and it[:-1] in names and it[0] == "v")
    ]
    typed = [(kind, *it) for kind in (".s32", ".f32", ".u8") for it in forms.signatures(VECTOR_SEEDS)]
    return found, forms.search(family("v", both([simd], ARM), VECTOR), itertools.product(vector, typed))


def restrict(found: Sequence[Form]) -> None:
    """Finds the rules on registers. Thumb-1 has tokens for its kinds instead."""
    for mode, naming in [("a", CORE_NAMING), ("t", CORE_NAMING), ("v", VECTOR_NAMING)]:
        chosen = [it for it in found if it.family.mode == mode and len(it.who) == 2 and "pc" not in it.signature]
        registers.restrict(chosen, naming)
        if mode == "t":
            # Only Armv8-A and Armv8-R let most of Thumb-2 name `sp`.
            older = [it for it in chosen[0].family.assemblers if "v8.6" not in it.command]
            registers.mark_newer(chosen, naming, 13, older)


def table() -> probe.Table:
    words = probe.gnu_words(TRIPLE, "armhf")
    everything = probe.gnu(TRIPLE, "-march=all", ARM)
    stems = {it for it in everything.known(words, "bad instruction") if "." not in it}

    by_llvm = probe.llvm_mnemonics("ARM")

    def splits(name: str) -> list[tuple[str, str]]:
        return [(name[:at], name[at + 2 :]) for at in (len(name) - 2, 3, 5) if name[at : at + 2] in CONDITIONS]

    others = everything.known((f"{start}ge{end}" for name in stems for start, end in splits(name)), "bad instruction")

    def has_condition(name: str) -> bool:
        """`bls` is `b` with a condition. But `teq` and `torvscb` are instructions, and `movs` one with an `s`."""
        takes_any = any(start + end in stems and f"{start}ge{end}" in others for start, end in splits(name))
        return name not in by_llvm and name.removesuffix("s") not in FLAG_SETTING and takes_any

    by_gnu = {name for name in stems if not has_condition(name)}
    # LLVM's errors do not tell an unknown name from wrong operands, so only forms show what it lacks.
    names = {name: probe.BOTH for name in by_gnu | by_llvm}
    core, vector = search(names)
    restrict(core + vector)

    plain = [probe.gnu(TRIPLE, "-march=all -mfpu=softvfp"), probe.llvm("armv7-none-eabi")]
    texts = [f"{form.family.assemblers[0].prelude}; {form.text}" for form in core]
    taken = [probe.who_accepts([it.after(f".arch {name}") for it in plain], texts) for name in ARCHITECTURES]
    groups: dict[tuple[str, str, tuple[bool, ...]], list[Form]] = {}
    for form, text in zip(core, texts):
        # Where there is only Thumb, GNU as takes `blx label` for `bl label`.
        if probe.LLVM in form.who and (form.mnemonic, form.signature) != ("blx", ("label",)):
            groups.setdefault((form.mnemonic, form.family.mode, tuple(text in it for it in taken)), []).append(form)
    bases = {it: f".arch {it}" for it in ARCHITECTURES} | {
        it: f".cpu {it}" for it in probe.llvm_help("arm")[0] if it != "generic"
    }
    starts = [f".arch {it}" for it in ("armv6k", "armv7-a", "armv7-r", "armv8-a", "armv8-m.main", "armv8.1-m.main")]
    extensions = {name: [(start, f"{start}; .arch_extension {name}") for start in starts] for name in EXTENSIONS}
    providers = forms.capabilities(list(groups.values()), plain, bases, extensions)

    words = {
        it
        for it in words | probe.words_in(probe.LLVM_FOLDER / "lib/libLLVMARMUtils.a")
        if "." not in it and len(it) < 16
    }
    banked = [
        f"{it}_{mode}"
        for it in (*(f"r{n}" for n in range(8, 15)), "sp", "lr", "elr")
        for mode in "usr fiq irq svc abt und mon hyp".split()
    ]
    special = both(
        [
            ("armv7ve", "armv7ve-none-eabi"),
            ("armv8.1-m.main+pacbti", "thumbv8.1m.main-none-eabi -mattr=+8msecext,+pacbti"),
        ],
        THUMB,
    )
    keywords = probe.keywords("mrs", ["mrs r0, {}"], [*words, *banked], special)
    keywords |= probe.keywords("msr", ["msr {}, r0"], [key[4:] for key in keywords], special)
    barriers = "sy st ld ish ishst ishld nsh nshst nshld osh oshst oshld sh shst un unst".split()
    for name in ("dmb", "dsb"):
        keywords |= probe.keywords(name, [f"{name} {{}}"], barriers, both([("armv8-a", "armv8a-none-eabi")], ARM))
    return (
        forms.rows(core + vector, names)
        | mve.table(names)
        | providers
        | keywords
        | probe.gnu_directives(probe.gnu_words(TRIPLE, "armhf"), *plain)
    )
