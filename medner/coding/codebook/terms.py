"""One code system's terms: those of the written lists, and those that were learned."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from medner.coding.codebook.lists import Listed
from medner.coding.codebook.search import Search
from medner.coding.codebook.vectors import TermOrigin, Vector, Vectors
from medner.coding.codebook.wording import Stems, Wording
from medner.coding.linking.guard import Guard
from medner.text.keys import phrase_key

_LONGEST = 24  # stems; more is a sentence, not a term
_LONGEST_KNOWN = 8
_HABIT_USES, _HABIT_SHARE = 2, 0.5


class CodedTerm(NamedTuple):
    """A vector, read out of its columns."""

    row: int
    stems: frozenset[str]
    code: str
    name: str
    source: int
    uses: int
    seen: int
    procedure: bool
    is_listed: bool
    is_bare: bool

    @property
    def is_habit(self) -> bool:
        """Whether coders gave these words this code more than once, and more than any other."""
        return self.uses >= _HABIT_USES and self.uses > _HABIT_SHARE * self.seen


class Terms:
    """Of the listed terms that have the same stems, the first stands for them all, unless another is spelt out."""

    def __init__(
        self, learned: Vectors, listed: Sequence[Listed], wording: Wording, guard: Guard, is_word: Callable[[str], bool]
    ) -> None:
        self.wording, self._guard = wording, guard
        self._listed: dict[frozenset[str], Listed] = {}
        self._namesakes: dict[frozenset[str], dict[str, Listed]] = {}
        for item in listed:
            if item.code != self._listed.setdefault(stems := frozenset(item.stems), item).code:
                self._namesakes.setdefault(stems, {})[phrase_key(item.term)] = item
        source, classified = TermOrigin.LISTED, wording.classified
        vectors = [Vector(classified(item.stems), item.code, source, item.name) for item in self._listed.values()]
        self.search = Search(learned.extended(vectors), guard, wording.known_forms, is_word)
        self.at = lru_cache(maxsize=1 << 15)(self._at)

    def _at(self, row: int) -> CodedTerm:
        vectors, stems = self.search.vectors, self.search.stems(row)
        source, uses, seen = vectors.sources.item(row), vectors.uses.item(row), vectors.seen.item(row)
        kinds = bool(vectors.procedures.item(row)), source == TermOrigin.LISTED, self.wording.is_bare(stems)
        return CodedTerm(row, stems, vectors.codes[row], vectors.names[row], source, uses, seen, *kinds)

    def listed(self, stems: Iterable[str]) -> Listed | None:
        return self._listed.get(frozenset(stems))

    def spelt(self, mention: str, stems: Stems) -> Listed | None:
        """The listed term that only a small word tells from an earlier one: "amiloidosis AL"."""
        namesakes = self._namesakes.get(frozenset(stems))
        return namesakes.get(phrase_key(mention)) if namesakes else None

    def exact(self, stems: Iterable[str]) -> list[CodedTerm]:
        return list(map(self.at, self.search.exact(stems)))

    def mended(self, stems: Stems) -> Stems:
        """Without their misspellings. Empty, if they are too many to be a term."""
        if len(stems) > _LONGEST:
            return ()
        mended = tuple(map(self.search.mended, stems))
        return stems if mended == stems else self.wording.reduce(mended)

    def knows(self, stems: Stems) -> bool:
        """Whether they are a term, with or without their modifiers."""
        if len(stems) > _LONGEST_KNOWN:
            return False
        classified = self.wording.classified(self.mended(stems))
        return bool(self.search.exact(classified) or self.search.exact(self.wording.without_modifiers(classified)))

    def are_opposed(self, ours: frozenset[str], theirs: frozenset[str]) -> bool:
        """Sides aside, since they are read afresh in each mention."""
        return self._guard.opposed([*ours - self.wording.sides], [*theirs - self.wording.sides])
