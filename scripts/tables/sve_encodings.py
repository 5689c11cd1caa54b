"""Where the registers are in each encoding of SVE and SME, found by flipping bits under LLVM's disassembler.

`targets/src/aarch64/effects/scalable/encodings.rs` describes the format.
"""

import random
import re
from collections.abc import Iterable
from dataclasses import dataclass

import disassembler
import probe
import scalable

REGISTER = re.compile(r"(?<![.\w])(pn|[wxbhsdqvzp])(\d+|zr)\b|\b(w?)sp\b")
# All that tells one form from another: what is left is constants, patterns and tiles.
SHAPE = re.compile(r"\w*<>|\.[bhsdq]\b|/[zm]|[][{]|\b(?:za|zt|lsl|[su]xtw|vl\])")


@dataclass(frozen=True)
class Decoded:
    # With `<>` for the number of each register.
    text: str
    shape: str
    numbers: tuple[int, ...]


def decode(words: Iterable[int]) -> dict[int, Decoded]:
    def members(found: re.Match[str]) -> str:
        return ", ".join(f"z{it}{found[2]}" for it in range(int(found[1]), int(found[3]) + 1))

    result = {}
    for word, mnemonic, operands in disassembler.disassemble("aarch64", "+all -M no-aliases", list(words)):
        if re.search(r"\b(z[at]?|pn?)\d|\bza\b", operands) and mnemonic != "zero":
            operands = re.sub(r"z(\d+)(\.\w) - z(\d+)\.\w", members, operands)
            numbers = tuple(int(it) if it.isdigit() else 31 for _, it, _ in REGISTER.findall(operands))
            text = REGISTER.sub(lambda it: f"{it[1] or it[3] or 'x'}<>", operands)
            stride = re.search(r"\{ z(\d+)\.\w, z(\d+)", operands)
            shape = " ".join([mnemonic, *SHAPE.findall(text), str(stride and (int(stride[2]) - int(stride[1])) % 32)])
            result[word] = Decoded(f"{mnemonic} {text}", shape, numbers)
    return result


def free_bits(word: int, decoded: dict[int, Decoded]) -> list[int]:
    """The bits that can be flipped without changing the form."""
    flipped = ((bit, decoded.get(word ^ 1 << bit)) for bit in range(25))
    return [bit for bit, it in flipped if it and it.shape == decoded[word].shape]


def template(word: int, decoded: dict[int, Decoded]) -> str:
    """The text of `word`, with a formula for the number of each register."""
    text = decoded[word].text
    for slot, number in enumerate(decoded[word].numbers):
        fields: list[list[int]] = []
        count = 16 if text.partition("<>")[0].endswith("p") else 32
        for bit in free_bits(word, decoded):
            is_set = word >> bit & 1
            weight = (decoded[word ^ 1 << bit].numbers[slot] - decoded[word].numbers[slot]) * (1 - 2 * is_set) % count
            number -= weight * is_set
            if fields and (fields[-1][0] + fields[-1][1], fields[-1][2] << fields[-1][1]) == (bit, weight):
                fields[-1][1] += 1
            elif weight:
                fields.append([bit, 1, weight])
        terms = [str(number % count), *(f"{low}:{width}*{weight}".removesuffix("*1") for low, width, weight in fields)]
        text = text.replace("<>", f"<{'+'.join(terms).removeprefix('0+')}>", 1)
    return re.sub(r"(?<=[,{]) | (?=\})", "", text)


def merge(rows: dict[tuple[int, int], str]) -> dict[tuple[int, int], str]:
    """Joins the rows that differ in one bit, and only in what does not matter to registers."""

    def essence(text: str) -> list[str]:
        return [text.split()[0], *re.findall(r"\w*<.*?>|/[zm]|za|zt", text)]

    for bit in (1 << it for it in range(25)):
        for mask, value in sorted(rows):
            twin = (mask, value ^ bit)
            if mask & bit & ~value and twin in rows and essence(rows[twin]) == essence(rows[mask, value]):
                del rows[twin]
                rows[mask ^ bit, value] = rows.pop((mask, value))
    return rows


def table() -> probe.Table:
    # Some forms have more of their opcode among the bits that usually name registers.
    bits = random.Random(1).getrandbits
    scattered = [fixed | bits(32) & 0xE1FF_FFFF for fixed, _ in scalable.SPACES[:2] for _ in range(200_000)]
    spaces = [*scalable.SPACES, (0x2500_0000, 0x00FF_FE10), (0xC000_0000, 0x00FF_FF00)]
    decoded = decode([*disassembler.count_through(spaces), *scattered])
    pending, rows = list(decoded), dict[tuple[int, int], str]()
    by_shape: dict[str, list[tuple[int, int]]] = {}
    while pending:
        chosen = {decoded[word].shape: word for word in reversed(pending)}.values()
        fresh = decode(word ^ 1 << bit for word in chosen for bit in range(25))
        decoded |= fresh
        for word in chosen:
            mask = 0xFFFF_FFFF - sum(1 << bit for bit in free_bits(word, decoded))
            rows[mask, word & mask] = template(word, decoded)
            by_shape.setdefault(decoded[word].shape, []).append((mask, word & mask))
        unseen = (it for it in [*pending, *fresh] if all(it & a != b for a, b in by_shape.get(decoded[it].shape, [])))
        pending = list(unseen)
    return {f"{value:08x} {mask:08x}": text for (mask, value), text in merge(rows).items()}
