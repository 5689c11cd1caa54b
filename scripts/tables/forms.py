"""Finds the forms of each instruction: the shapes of its operands, their ranges, and the CPUs that have it.

A signature is a tuple of tokens, one for each operand. Starting from some seeds, the search tries every
neighbour of each accepted signature, until it finds nothing new. So a neighbour of a listed form that is
not itself listed was tried, and refused. That is the only case in which asmlens reports an error.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from probe import BOTH, GNU, LLVM, Assembler, Table, accepted_by_any, letter, who_accepts

Signature = tuple[str, ...]
Number = int | str

SMALL = [*range(-18, 19), 21, 23, 24, 25, 28, 31, 32, 33, 47, 48, 49, 63, 64, 65]
EDGES = [(1 << bits) - less for bits in (5, 6, 7, 8, 9, 10, 11, 12, 16, 20) for less in (0, 1, 2, 4, 8, 16)]
WIDE = sorted({*SMALL, -24, 90, 180, 270, *EDGES, *(-edge for edge in EDGES), 1 << 13, 1 << 24, 1 << 30})


@dataclass
class Family:
    """The instructions of one mode of a CPU. In a token, `#` stands for a number."""

    mode: str
    assemblers: Sequence[Assembler]
    # Sets of tokens that are tried in place of one another.
    classes: Sequence[Sequence[str]]
    # The ways to write a mnemonic with a signature and these numbers.
    spell: Callable[[str, Signature, Sequence[Number]], Iterable[str]]
    # Numbers of which one suits any instruction that takes this token.
    examples: Callable[[str], Sequence[Number]]
    # Whether to drop the seeds that GNU as refuses. LLVM takes milliseconds to refuse nonsense on Arm.
    seeds_need_gnu: bool = False


@dataclass
class Form:
    family: Family
    mnemonic: str
    signature: Signature
    who: set[str] = field(default_factory=set)
    # Accepted instances, and the one with `numbers`.
    texts: list[str] = field(default_factory=list)
    text: str = ""
    numbers: Sequence[Number] = ()
    ranges: list[str] = field(default_factory=list)
    registers: list[str] = field(default_factory=list)
    capability: int | None = None

    def __str__(self) -> str:
        who = letter(self.who).replace(BOTH, "")
        capability = "" if self.capability is None else str(self.capability)
        rules = (",".join(it).rstrip(",") for it in (self.ranges, self.registers))
        return ":".join(["|".join(self.signature), who, capability, *rules]).rstrip(":") or ":"


def neighbours(signature: Signature, classes: Sequence[Sequence[str]]) -> Iterator[Signature]:
    """The signatures with one token, or all occurrences of one, replaced by another of its class.

    In a class, `-` stands for the lack of a last operand.
    """
    for index, token in enumerate((*signature, "-")):
        for other in next((tokens for tokens in classes if token in tokens), ()):
            if other != "-":
                yield (*signature[:index], other, *signature[index + 1 :])
                yield tuple(other if it == token else it for it in signature)
            elif index == len(signature) - 1:
                yield signature[:-1]


def example_numbers(family: Family, signature: Signature) -> set[tuple[Number, ...]]:
    """The numbers that advance through their examples together, and those of which only the last does."""
    lists = [family.examples(token) for token in signature for _ in range(token.count("#"))]
    together = {tuple(it[min(at, len(it) - 1)] for it in lists) for at in range(max(map(len, lists), default=1))}
    return together | {(*(it[0] for it in lists[:-1]), *numbers[-1:]) for numbers in together}


def search(family: Family, seeds: Iterable[tuple[str, Signature]]) -> list[Form]:
    forms: dict[tuple[str, Signature], Form] = {}
    pending, tried = set(seeds), set[tuple[str, Signature]]()
    if family.seeds_need_gnu:
        seeded = [
            (line, key) for key in pending for it in example_numbers(family, key[1]) for line in family.spell(*key, it)
        ]
        accepted = who_accepts([it for it in family.assemblers if it.who == GNU], (line for line, _ in seeded))
        pending = {key for line, key in seeded if line in accepted}
    while pending:
        tried |= pending
        lines = [
            (line, key, numbers)
            for key in pending
            for numbers in example_numbers(family, key[1])
            for line in family.spell(*key, numbers)
        ]
        accepted = who_accepts(family.assemblers, (line for line, _, _ in lines))
        found = sorted((it for it in lines if it[0] in accepted), key=lambda it: (len(accepted[it[0]]), it[0]))
        for line, key, numbers in found:
            form = forms.setdefault(key, Form(family, *key))
            form.who |= accepted[line]
            form.text, form.numbers = line, numbers
            form.texts.insert(0, line)
        keys = {key for _, key, _ in found}
        pending = {(name, it) for name, signature in keys for it in neighbours(signature, family.classes)} - tried
    find_ranges(family, list(forms.values()))
    return [forms[key] for key in sorted(forms)]


def find_ranges(family: Family, forms: Sequence[Form]) -> None:
    """Gives a range to each number whose accepted values are all the multiples of a step between two ends.

    A few positive values, such as the two rotations of `fcadd`, are listed instead.
    """
    slots = [
        (form, index, SMALL if "[#]" in token or token[0].isalpha() else WIDE)
        for form in forms
        # These also take a floating-point number by its encoding.
        if not re.search(r"^(fmov|vmov\b|f.* #(0\.5|1\.0))", "\n".join(form.texts), re.MULTILINE)
        for index, token in enumerate(token for token in form.signature for _ in range(token.count("#")))
    ]

    def accepted(trials: Sequence[Sequence[int]]) -> list[set[int]]:
        def lines(form: Form, index: int, value: int) -> Iterator[str]:
            # One number may limit another, as the start of a bit field limits its width, or have to equal it.
            for others in {tuple(form.numbers), *((it,) * len(form.numbers) for it in (0, 1, value))}:
                yield from family.spell(form.mnemonic, form.signature, (*others[:index], value, *others[index + 1 :]))

        each = [
            [(value, list(lines(form, index, value))) for value in values]
            for (form, index, _), values in zip(slots, trials)
        ]
        taken = accepted_by_any(family.assemblers, (line for slot in each for _, texts in slot for line in texts))
        return [{value for value, texts in slot if any(line in taken for line in texts)} for slot in each]

    taken = accepted([values for _, _, values in slots])
    steps = [math.gcd(*values) or 1 for values in taken]
    beyond = accepted(
        [[min(values) - step, max(values) + step] if values else [] for values, step in zip(taken, steps)]
    )
    for (form, _, tried), values, step, outside in zip(slots, taken, steps, beyond):
        low, high = min(values, default=0), max(values, default=0)
        is_regular = values == {it for it in tried if low <= it <= high and it % step == 0}
        is_bounded = not outside and high != tried[-1]
        if is_regular and is_bounded:
            form.ranges.append(f"{low}..{high}/{step}".removesuffix("/1"))
        else:
            is_few = 1 < len(values) <= 4 and 0 < low and high <= 270 and not outside
            form.ranges.append(";".join(map(str, sorted(values))) if is_few else "")


def capabilities(
    groups: Sequence[Sequence[Form]],
    assemblers: Sequence[Assembler],
    bases: dict[str, str],
    extensions: Mapping[str, Sequence[tuple[str, str]]],
) -> Table:
    """Numbers the sets of forms that come and go together, and gives a row for each CPU and extension.

    Each of `bases` has the directive that selects it. Each of `extensions` has pairs of directives,
    without and with it: it provides whatever it adds to any of them.
    """
    samples = [f"{it[0].family.assemblers[0].prelude}; {it[0].text}" for it in groups]
    cache: dict[str, set[str] | None] = {}

    def provided(directive: str, lines: Iterable[str]) -> set[str] | None:
        willing = [it.after(directive) for it in assemblers if it.after(directive).accepted([""])]
        return set(who_accepts(willing, lines)) if willing else None

    providers = {
        f"={name}": it for name, directive in bases.items() if (it := provided(directive, samples)) is not None
    }
    for name, pairs in extensions.items():
        for without, with_it in pairs:
            if without not in cache:
                cache[without] = provided(without, samples)
            added = provided(with_it, set(samples) - (cache[without] or set()))
            if added is not None:
                providers.setdefault(f"+{name}", set()).update(added)
    numbers: dict[frozenset[str], int] = {}
    for group, sample in zip(groups, samples):
        having = frozenset(name for name, lines in providers.items() if sample in lines)
        # A CPU that only LLVM knows cannot be asked about a form that only GNU as takes.
        for form in (it for it in group if having and LLVM in it.who):
            form.capability = numbers.setdefault(having, len(numbers))
    listed = {name: " ".join(str(number) for having, number in numbers.items() if name in having) for name in providers}
    # LLVM takes the other names of a CPU in `.cpu`, but turns nothing on for them.
    return {name: row for name, row in listed.items() if row or name.startswith(("+", "=armv"))}


def by_requirement(forms: Sequence[Form], base: Sequence[Assembler]) -> list[list[Form]]:
    """The forms that the `base` assemblers refuse, grouped by mnemonic and by what they say."""
    texts = [form.text for form in forms]
    groups: dict[tuple[str, str], list[Form]] = {}
    for form, *errors in zip(forms, *(assembler.errors(texts) for assembler in base)):
        if all(errors):
            groups.setdefault((form.mnemonic, errors[-1] or ""), []).append(form)
    return list(groups.values())


def form_rows(forms: Sequence[Form]) -> Table:
    """The rows of the forms, and of each family's classes."""
    table: Table = {}
    in_gnu = {form.capability for form in forms if GNU in form.who}
    with_gnu = {form.mnemonic for form in forms if GNU in form.who}
    for form in forms:
        # A newer GNU as may have gained an instruction or an extension that this one lacks.
        if form.capability not in in_gnu or form.mnemonic not in with_gnu:
            form.who.add(GNU)
        key = f"{form.mnemonic}/{form.family.mode}"
        table[key] = f"{table.get(key, '')} {form}".strip()
        table[f"?{form.family.mode}"] = " ".join("|".join(tokens) for tokens in form.family.classes)
    return table


def rows(forms: Sequence[Form], names: Table) -> Table:
    """The same, and those of the mnemonics."""
    return names | {form.mnemonic: BOTH for form in forms if LLVM in form.who} | form_rows(forms)


def signatures(text: str) -> list[Signature]:
    """Signatures from text with spaces between them, and `|` between their tokens. `-` is the empty one."""
    return [tuple(it.split("|")) if it != "-" else () for it in text.split()]


def named_signatures(text: str) -> set[tuple[str, Signature]]:
    """Seeds from entries such as `add sub:x|x|#`, with two or more spaces between them."""
    entries = (it.split(":") for it in re.split(r"\s\s+", text))
    return {(name, tuple(tokens.split("|"))) for names, tokens in entries for name in names.split()}


def fill(text: str, numbers: Sequence[Number], prefix: str) -> str:
    """`text` with each `#` replaced by `prefix` and the next number. A lane has no prefix."""
    return (
        text.replace("{", "{{").replace("}", "}}").replace("[#]", "[{}]").replace("#", prefix + "{}").format(*numbers)
    )
