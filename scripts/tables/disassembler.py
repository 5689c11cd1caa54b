"""Finds one instance of each shape of instruction, where there are too many shapes to guess."""

import re
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path


def disassemble(triple: str, features: str, words: Sequence[int]) -> Iterator[tuple[int, str, str]]:
    """Each word that is an instruction, with its mnemonic and its operands."""
    stored = [(it >> 16 | it << 16) & 0xFFFF_FFFF for it in words] if triple.startswith("thumb") else words
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "words").write_bytes(struct.pack(f"<{len(words)}I", *stored))
        script = f"""echo '.incbin "words"' | llvm-mc-22 -triple={triple} -filetype=obj -o words.o
            llvm-objcopy-22 --strip-all words.o
            llvm-objdump-22 -dz --triple={triple} --mattr={features} --no-leading-addr --no-print-imm-hex words.o"""
        text = subprocess.run(script, shell=True, cwd=folder, capture_output=True, text=True, check=True).stdout
    for high, low, mnemonic, operands in re.findall(r"^ *([0-9a-f]{4}) ?([0-9a-f]{4}) *\t([\w.]+)\t(.*)", text, re.M):
        yield int(high + low, 16), mnemonic, operands.partition("//")[0].partition("@")[0].strip()


def count_through(spaces: Iterable[tuple[int, int]]) -> Iterator[int]:
    """The words of each space, which has the bits that are fixed and those that take every value."""
    for fixed, counted in spaces:
        bits = 0
        while (bits := (bits - counted) & counted) != 0:
            yield fixed | bits


def shapes(triple: str, features: str, spaces: Iterable[tuple[int, int]], wanted: str) -> list[tuple[str, str]]:
    """The mnemonic and the operands of an instance of each shape whose operands match `wanted`.

    After the words of `spaces`, each low bit of the first word of each shape is flipped, until that
    finds nothing new.
    """
    words = list(count_through(spaces))
    found: dict[tuple[str, str], tuple[str, str]] = {}
    without_digits = str.maketrans("", "", "0123456789")
    while words:
        fresh = []
        for word, mnemonic, operands in disassemble(triple, features, words):
            key = (mnemonic, operands.translate(without_digits))
            if key not in found and re.search(wanted, operands):
                found[key] = (mnemonic, operands)
                fresh.append(word)
        words = [word ^ 1 << bit for word in fresh for bit in range(25)]
    return list(found.values())
