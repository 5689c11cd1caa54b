"""Asks the real assemblers about lines of text, and finds the names that they may know."""

import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

GNU, LLVM, BOTH = "g", "l", "b"
LLVM_FOLDER = Path("/usr/lib/llvm-22")
LINES_PER_RUN = 20_000

Table = dict[str, str]


@dataclass(frozen=True)
class Assembler:
    """One assembler, set up for one CPU."""

    command: str
    prelude: str = ""

    @property
    def who(self) -> str:
        return LLVM if self.command.startswith("llvm-mc") else GNU

    def run(self, lines: Sequence[str]) -> dict[int, str]:
        """The first error of each line that has one. Unless it crashes, the line after the last has one too."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "in.s").write_text("\n".join([self.prelude, *lines, ".error", ""]))
            command = [
                "timeout",
                "20",
                "env",
                "LLVM_DISABLE_SYMBOLIZATION=1",
                *self.command.split(),
                "in.s",
                "-o",
                "out",
            ]
            output = subprocess.run(command, cwd=folder, capture_output=True).stderr.decode("latin-1")
        assert "LLVM ERROR" not in output[:20] or len(lines) > 1, f"{self.command}: {output}"
        found = re.findall(r"^in\.s:(\d+):(?:\d+:)? [Ee]rror: (.*)", output, re.MULTILINE)
        return {int(number) - 2: message for number, message in reversed(found)}

    def errors(self, lines: Sequence[str]) -> list[str | None]:
        """The first error on each line, if it has one. A crash or a hang counts as one."""
        result: list[str | None] = []
        size = LINES_PER_RUN
        while chunk := lines[len(result) : len(result) + size]:
            messages = self.run(chunk)
            if -1 in messages:
                return [messages[-1]] * len(lines)
            done = min(max(messages, default=-1) + 1, len(chunk))
            result += [messages.get(index) for index in range(done)] or ["crash"] * (len(chunk) == 1)
            # After a crash, the next line is tried alone.
            size = LINES_PER_RUN if len(chunk) in messages or len(chunk) == 1 else 1
        return result

    def accepted(self, lines: Iterable[str]) -> set[str]:
        ordered = sorted(set(lines))
        return {line for line, error in zip(ordered, self.errors(ordered)) if error is None}

    def known(self, names: Iterable[str], unknown: str) -> set[str]:
        """The names that, alone on a line, do not get an error that matches `unknown`."""
        ordered = sorted(set(names))
        return {name for name, error in zip(ordered, self.errors(ordered)) if not re.search(unknown, error or "")}

    def after(self, directives: str) -> "Assembler":
        return Assembler(self.command, f"{directives}; {self.prelude}")


def gnu(triple: str, options: str = "", prelude: str = "") -> Assembler:
    return Assembler(f"{triple}-as -W {options}", prelude)


def llvm(triple: str, options: str = "", prelude: str = "") -> Assembler:
    return Assembler(f"llvm-mc-22 -no-warn -filetype=null -triple={triple} {options}", prelude)


def who_accepts(assemblers: Sequence[Assembler], lines: Iterable[str]) -> dict[str, set[str]]:
    """For each line that any assembler accepts, which kinds do."""
    pending, result = set(lines), dict[str, set[str]]()
    for assembler in assemblers:
        for line in assembler.accepted(it for it in pending if assembler.who not in result.get(it, ())):
            result.setdefault(line, set()).add(assembler.who)
    return result


def accepted_by_any(assemblers: Sequence[Assembler], lines: Iterable[str]) -> set[str]:
    """The lines that some assembler accepts. Each is asked only about those that the others refused."""
    pending, result = set(lines), set[str]()
    for assembler in assemblers:
        result |= assembler.accepted(pending - result)
    return result


def letter(who: set[str]) -> str:
    return BOTH if len(who) == 2 else "".join(who)


def words_in(*paths: Path | str) -> set[str]:
    """The C strings of some binaries, with their tails: a linker stores `add` inside `fadd`."""
    words = set[str]()
    for path in paths:
        for text in re.findall(rb"[A-Za-z0-9_.]+(?=\0)", Path(path).read_bytes()):
            word = text.decode().lower()[-31:]
            words.update(word[start:] for start in range(len(word)) if word[start].isalpha())
    return words


def gnu_words(triple: str, library: str) -> set[str]:
    return words_in(f"/usr/bin/{triple}-as", *Path("/usr/lib").glob(f"*/libopcodes-*-{library}.so"))


def llvm_mnemonics(target: str) -> set[str]:
    """The strings of TableGen's `MnemonicTable`, each of which follows its length."""
    library = (LLVM_FOLDER / f"lib/libLLVM{target}AsmParser.a").read_bytes()
    tables = re.findall(rb"(?:[\x01-\x1f][A-Za-z_.][A-Za-z0-9_.]*){200,}", library)
    return {it.decode().lower() for table in tables for it in re.findall(rb"[\x01-\x1f]([A-Za-z][\w.]*)", table)}


def llvm_help(triple: str) -> tuple[list[str], list[str]]:
    """The CPUs and the features that LLVM lists."""
    command = ["llvm-mc-22", f"-triple={triple}", "-mcpu=help", "/dev/null"]
    cpus, features = subprocess.run(command, capture_output=True, text=True).stderr.split("Available features")[:2]
    return re.findall(r"^  (\S+) +- ", cpus, re.MULTILINE), re.findall(r"^  (\S+) +- ", features, re.MULTILINE)


def mnemonics(by_gnu: set[str], by_llvm: set[str]) -> Table:
    """A row for each mnemonic. One that only LLVM knows may be in a newer GNU as."""
    return {name: BOTH if name in by_llvm else GNU for name in by_gnu | by_llvm}


def keywords(key: str, patterns: Sequence[str], names: Iterable[str], assemblers: Sequence[Assembler]) -> Table:
    """A row for each name that an assembler takes in one of `patterns`."""
    lines = {pattern.format(name): name for name in names for pattern in patterns}
    who: dict[str, set[str]] = {}
    for line, kinds in who_accepts(assemblers, lines).items():
        who.setdefault(lines[line], set()).update(kinds)
    return {f"{key}:{name}": BOTH if LLVM in kinds else GNU for name, kinds in who.items()}


def gnu_directives(words: set[str], by_gnu: Assembler, by_llvm: Assembler) -> Table:
    """A row for each directive that LLVM lacks."""
    # These would swallow the lines after them.
    opens = re.compile(r"(if|else|endif|irp|irep|rep|macro|end$|endc$|abort|mri|include|linefile|line$|nolist|bundle)")
    candidates = sorted(f".{word}" for word in words if not opens.match(word))
    # A directive may take the next line for its operand, or renumber the lines. So errors are told apart by the
    # name that they quote, and the names that are left are asked about one at a time.
    errors = "\n".join(filter(None, by_gnu.errors(candidates)))
    left = set(candidates) - set(re.findall(r"unknown pseudo-op: `(.*)'", errors))
    names = (name for name in left if by_gnu.known([name], "unknown pseudo-op"))
    return {name: GNU for name in names if not by_llvm.known([name], "unknown directive|unsupported directive")}
