"""RISC-V. A form is listed if RV32 or RV64 has it."""

import itertools
import re
from collections.abc import Iterable, Sequence

import forms
import probe
from forms import Family, Number, Signature

TRIPLE = "riscv64-linux-gnu"
GNU_EXTENSIONS = (
    "cvh_zicbom_zicbop_zicboz_zihintpause_zawrs_zfh_zba_zbb_zbc_zbs_zbkb_zbkc_zbkx_zk_zks_svinval_xtheadba_xtheadbb"
    "_xtheadbs_xtheadcmo_xtheadcondmov_xtheadfmemidx_xtheadfmv_xtheadint_xtheadmac_xtheadmemidx_xtheadmempair"
    "_xtheadsync"
)
BASE = [probe.gnu(TRIPLE, "-march=rv64i_zicsr_zifencei_zihintpause"), probe.llvm(TRIPLE, "-mattr=+zicsr,+zifencei")]

# Old names, which LLVM's parser replaces before it looks in its table.
ALIASES = """move scall sbreak fmv.s.x fmv.x.s frsr fssr vle1.v vse1.v vmandnot.mm vmornot.mm vfredsum.vs vfwredsum.vs
    vpopc.m cv.slet cv.sletu sf.cease cease qc.c.mret ssamoswap.w ssamoswap.d""".split()

CLASSES = [["x", "f", "v", "#"]]
SEEDS = """- x x|x x|x|x x|# x|x|# x|#(x) f|#(x) x|x|#(x) f|f f|f|f f|f|f|f x|f f|x x|f|f f|x|x v x|v f|v v|v v|x v|f
    v|# v|v|v v|v|x v|v|f v|v|# v|x|v v|f|v v|v|v|v v|v|x|v v|v|#|v v|v|f|v v|#(x) v|#(x)|x v|#(x)|v x|x|type x|#|type"""

THEAD_CLASSES = [["x", "f", "#", "(x)", "#(x)", "-"]]
THEAD_SEEDS = "- x x|x x|f f|x x|x|x x|x|# x|x|#|# x|x|x|# f|x|x|# x|(x)|#|# x|x|(x)|#|#"


def spell(mnemonic: str, signature: Signature, numbers: Sequence[Number]) -> list[str]:
    # The integer registers are among those that compressed instructions and pairs can name.
    counters = {"x": itertools.cycle((10, 12, 14)), "f": itertools.count(10), "v": iter((8, 16, 24, 0))}
    text = re.sub(r"\b[xfv]\b", lambda it: f"{it[0]}{next(counters[it[0]], 0)}", ", ".join(signature))
    text = forms.fill(text, numbers, "").replace("type", "e8, m1, ta, ma")
    # A fourth operand of a vector instruction is the carry or the mask, which must be `v0`.
    return [f"{mnemonic} {it}" for it in {text, re.sub(r"^(v.*,.*,.*), v\d+$", r"\1, v0", text)}]


def thead(names: Iterable[str], assemblers: Sequence[probe.Assembler]) -> probe.Table:
    """The forms of T-Head's scalar instructions, which have no effects to check their operands."""
    family = Family("th", assemblers, THEAD_CLASSES, spell, lambda _: (0, 1, 3, 4))
    scalar = [it for it in names if re.match(r"th\.[^v]", it)]
    return forms.form_rows(forms.search(family, itertools.product(scalar, forms.signatures(THEAD_SEEDS))))


def table() -> probe.Table:
    features = [it for it in probe.llvm_help(TRIPLE)[1] if re.fullmatch(r"(experimental-)?([a-z]|[zsx][a-z0-9]+)", it)]
    on_integers = [it for it in features if "inx" in it]
    # The rest cannot all be on at once.
    usual = ",".join(
        f"+{it}" for it in features if not re.search(r"^e$|inx|^zc[efl]|^zcm[pt]|lsd|^xqc|^xwch|sifive7", it)
    )
    assemblers = [probe.gnu(TRIPLE, f"-march={base}{GNU_EXTENSIONS}") for base in ("rv64gq", "rv32g")]
    assemblers += [probe.llvm(f"riscv{bits}", f"-mattr={usual}") for bits in (64, 32)]
    assemblers += [probe.llvm("riscv64", "-mattr=" + ",".join(f"+{it}" for it in on_integers))]
    assemblers += [probe.gnu(TRIPLE, "-march=rv64i_zqinx_zhinx")]

    words = probe.gnu_words(TRIPLE, "riscv64")
    unknown = r"unrecognized opcode `[^']*'$"
    by_gnu = assemblers[0].known(words, unknown) | assemblers[1].known(words, unknown)
    candidates = by_gnu | probe.llvm_mnemonics("RISCV") | set(ALIASES)
    older = probe.Assembler("llvm-mc-14 -triple=riscv64")
    by_llvm = {
        name for it in (assemblers[2], older) for name in it.known(candidates, "unrecognized instruction mnemonic")
    }
    names = probe.mnemonics(by_gnu, by_llvm)

    family = Family("", assemblers, CLASSES, spell, lambda token: (0, 1, 4, 16) if token == "#" else (0,))
    # Vendors' operands follow no common pattern, and those of CSRs are keywords.
    plain = [it for it in names if not re.match(r"(th|sf|cv|qc|qk|nds|mips|ri|smt|vt|aif|cm)\.|csr", it)]
    found = forms.search(family, [(name, it) for name in plain for it in forms.signatures(SEEDS)])
    for form in found:
        # GNU as has gained many aliases since.
        form.who.add(probe.GNU)

    starts = [f'.attribute arch, "rv{it}"' for it in ("64i", "32i", "64gc", "64gcv_zba_zbb_zfh")]
    short = {it.removeprefix("experimental-") for it in features} - {"sifive7"}
    extensions = {name: [(start, f"{start}; .option arch, +{name}") for start in starts] for name in sorted(short)}
    providers = forms.capabilities(
        forms.by_requirement(found, [*BASE[:1], probe.llvm("riscv32"), *BASE[1:]]), BASE, {}, extensions
    )

    in_llvm = probe.words_in(probe.LLVM_FOLDER / "lib/libLLVMRISCVDesc.a")
    keywords = probe.keywords(
        "csr",
        ["csrr a0, {}"],
        (it for it in words | in_llvm if re.fullmatch(r"(\w{2,4}\.)?\w+", it)),
        [*assemblers[:4], older],
    )
    rows = forms.rows(found, names) | thead(names, assemblers[:4])
    return rows | providers | keywords | probe.gnu_directives(words, *BASE)
