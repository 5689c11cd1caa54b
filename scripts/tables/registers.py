"""Finds which registers each operand of a form can name, by changing those of its accepted instances.

A register counts as allowed if any instance takes it, alone or together with one other operand. So
the result errs towards allowing: Thumb's `add sp, sp, r0` makes `add sp, r1, r0` pass as well.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from forms import Form
from probe import Assembler, accepted_by_any

Numbers = tuple[int, ...]


@dataclass(frozen=True)
class Naming:
    """How a CPU writes its registers."""

    # Matches a register, with groups for its letters and its number.
    pattern: str
    # How many numbers to try for these letters. The flag says that the register is in brackets.
    count: Callable[[str, bool], int]
    # The name for these letters and this number. The flag says that it is the base of an address.
    name: Callable[[str, int, bool], str] = lambda letters, number, _: f"{letters}{number}"


class Instance:
    """An accepted line, with a slot for each register. A list is one slot, which moves as a whole."""

    def __init__(self, line: str, naming: Naming) -> None:
        self.naming = naming
        self.mnemonic, _, self.operands = line.partition(" ")
        self.slots: list[list[re.Match[str]]] = []
        for found in re.finditer(naming.pattern, self.operands):
            if self.slots and re.search(r"\{[^}[]*,[^}[]*$", self.operands[: found.start()]):
                self.slots[-1].append(found)
            else:
                self.slots.append([found])
        self.numbers = tuple(int(it[0][2]) for it in self.slots)
        self.banks = [it[0][1].replace("w", "x") for it in self.slots]
        before = [self.operands[: it[0].start()] for it in self.slots]
        self.counts = [naming.count(it[0][1], text.count("[") > 0) for it, text in zip(self.slots, before)]

    def spell(self, numbers: Sequence[int]) -> str:
        parts, end = [self.mnemonic, " "], 0
        for slot, number, count in zip(self.slots, numbers, self.counts):
            for offset, found in enumerate(slot):
                is_base = self.operands[found.start() - 1] == "["
                name = self.naming.name(found[1], (number + offset) % max(count, number + 1), is_base)
                parts += [self.operands[end : found.start()], name]
                end = found.end()
        return "".join([*parts, self.operands[end:]])

    def alone(self, slot: int, number: int) -> Numbers:
        return (*self.numbers[:slot], number, *self.numbers[slot + 1 :])

    def together(self, slot: int, number: int) -> Iterator[Numbers]:
        """With a second slot that is the same or keeps its distance; and with the rest out of the way."""
        kin = [it for it, bank in enumerate(self.banks) if bank == self.banks[slot] and it != slot]
        moved = [(it + 4) % self.counts[at] if at in kin else it for at, it in enumerate(self.numbers)]
        is_crowded = len({self.numbers[it] for it in (slot, *kin)}) > 1
        for start in [self.numbers, moved][: 1 + is_crowded]:
            yield (*start[:slot], number, *start[slot + 1 :])
            for other in kin:
                for second in {number, number + self.numbers[other] - self.numbers[slot]}:
                    if 0 <= second < self.counts[other]:
                        yield tuple({slot: number, other: second}.get(at, it) for at, it in enumerate(start))


def allowed(
    assemblers: Sequence[Assembler], forms: Sequence[Sequence[Instance]], only: int | None = None
) -> tuple[list[list[set[int]]], list[list[set[int]]]]:
    """For each slot of each form, the numbers that it takes alone, and those that it takes at all."""
    cases = [
        (index, slot, number)
        for index, (first, *_) in enumerate(forms)
        for slot, count in enumerate(first.counts)
        for number in range(count)
        if only in (None, number)
    ]
    lines = [forms[index][0].spell(forms[index][0].alone(slot, number)) for index, slot, number in cases]
    taken = accepted_by_any(assemblers, lines)
    alone = [[set[int]() for _ in first.slots] for first, *_ in forms]
    retries = []
    for (index, slot, number), line in zip(cases, lines):
        if line in taken:
            alone[index][slot].add(number)
        else:
            others = {it.spell(numbers) for it in forms[index] for numbers in it.together(slot, number)}
            retries.append((index, slot, number, others - {line}))
    taken = accepted_by_any(assemblers, (line for *_, others in retries for line in others))
    at_all = [[set(it) for it in form] for form in alone]
    for index, slot, number, others in retries:
        if others & taken:
            at_all[index][slot].add(number)
    return alone, at_all


def as_ranges(numbers: set[int]) -> str:
    ordered = sorted(numbers)
    runs: list[list[int]] = []
    step = min((high - low for low, high in zip(ordered, ordered[1:])), default=1)
    step = step if all(it % step == ordered[0] % step for it in ordered) else 1
    for number in ordered:
        if runs and runs[-1][-1] + step == number:
            runs[-1].append(number)
        else:
            runs.append([number])
    return ";".join(f"{it[0]}..{it[-1]}/{step}".removesuffix("/1") if it[1:] else str(it[0]) for it in runs)


def restrict(forms: Sequence[Form], naming: Naming) -> None:
    """Fills in `registers` for forms of one family."""
    instances = [[Instance(line, naming) for line in form.texts] for form in forms]
    alone, at_all = allowed(forms[0].family.assemblers, instances)
    for form, (first, *_), singly, numbers in zip(forms, instances, alone, at_all):
        stuck = [slot for slot, it in enumerate(singly) if len(it) <= 1]
        is_loose = [len(it) == count for it, count in zip(numbers, first.counts)]
        form.registers = ["" if loose or not it else as_ranges(it) for it, loose in zip(numbers, is_loose)]
        if len(stuck) == 2 and all(len(numbers[it]) > 1 for it in stuck) and len({first.banks[it] for it in stuck}) == 1:
            distance = first.numbers[stuck[1]] - first.numbers[stuck[0]]
            form.registers[stuck[1]] = f"={stuck[0]}+{distance}".removesuffix("+0")
        elif len(stuck) > 1:
            # More than two may be tied, which was not tried.
            form.registers = ["" if slot in stuck else it for slot, it in enumerate(form.registers)]
        for other, slot in itertools.combinations(range(len(singly)), 2):
            clashes = all(first.numbers[b] in numbers[a] - singly[a] for a, b in [(slot, other), (other, slot)])
            if clashes and not stuck and first.banks[slot] == first.banks[other]:
                form.registers[slot] = f"{form.registers[slot]}&~{other}".lstrip("&")


def mark_newer(forms: Sequence[Form], naming: Naming, number: int, older: Sequence[Assembler]) -> None:
    """Adds `!` and `number` to the rule of each slot where the `older` assemblers refuse that register."""
    known = accepted_by_any(older, (form.text for form in forms))
    forms = [form for form in forms if form.text in known]
    _, at_all = allowed(older, [[Instance(line, naming) for line in form.texts] for form in forms], number)
    for form, numbers in zip(forms, at_all):
        form.registers = [rule if it else f"{rule}&!{number}".lstrip("&") for rule, it in zip(form.registers, numbers)]
