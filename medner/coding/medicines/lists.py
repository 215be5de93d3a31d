"""Read a language's lists of medicines. lexicons/es/medicines/README.md describes the files."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from medner.text.keys import phrase_key

CLASS, BRAND, GENERIC = "class", "brand", "generic"
# Guards: the name is also an everyday word, or something that a laboratory measures.
WORD, MEASURED = "word", "measured"
_LEVELS = (7, 5, 4, 3)  # the lengths of an ATC code below the anatomical group


class Medicine(NamedTuple):
    """What a name stands for. `atc` has the usual code first; a class has its members' prefixes instead."""

    name: str
    kind: str
    ingredients: str = ""  # joined by " + "
    atc: str = ""  # joined by "|"
    strengths: str = ""  # "25 50 75 ug|1 g"
    guard: str = ""
    also: str = ""  # of a class: the prefixes of combinations that hold a member

    @property
    def codes(self) -> list[str]:
        """A class has one: the smallest ATC group that holds all its members."""
        if self.kind != CLASS:
            return self.atc.split("|") if self.atc else []
        first, *others = self.atc.split("|")
        groups = (first[:length] for length in _LEVELS)
        return [group for group in groups if all(other.startswith(group) for other in others)][:1]

    @property
    def parts(self) -> frozenset[str]:
        return frozenset(self.ingredients.split(" + ")) if self.ingredients else frozenset()

    @property
    def marketed(self) -> dict[str, list[float]]:
        """Its strengths by UCUM unit."""
        groups = (group.split() for group in self.strengths.split("|") if group)
        return {unit: list(map(float, numbers)) for *numbers, unit in groups}


def key_of(name: str) -> str:
    """`phrase_key`, with a short cut for the thousands of names that are their own key."""
    return name if name.isascii() and name.isalpha() and name.islower() else phrase_key(name)


def registered(folder: Path) -> Iterator[Medicine]:
    return (Medicine(*fields) for fields in _rows(folder / "registered.tsv"))


def written(folder: Path) -> Iterator[Medicine]:
    for names, *fields in _rows(folder / "written.tsv"):
        yield from (Medicine(name, *fields) for name in names.split("|"))


def classes(folder: Path) -> Iterator[Medicine]:
    """Every name of a class stands for the first."""
    for names, prefixes, *also in _rows(folder / "classes.tsv"):
        for name in names.split("|"):
            guard = WORD if len(name) <= 4 else ""
            yield Medicine(name, CLASS, names.split("|")[0], prefixes, guard=guard, also="".join(also))


def codes_by_dose(folder: Path) -> dict[str, tuple[float, str]]:
    """For a substance's usual code, the dose in mg from which it has another use, and the code of that use."""
    return {usual: (float(least), code) for usual, least, code, _ in _rows(folder / "atc-by-dose.tsv")}


def _rows(path: Path) -> Iterator[list[str]]:
    lines = path.read_text(encoding="utf-8").splitlines()[1:] if path.exists() else []
    return (line.split("\t") for line in lines)
