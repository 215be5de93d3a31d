"""Which ICD-10 codes lie under another, and which a term takes in."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from medner.coding.codebook.shelf import Shelf
from medner.coding.codebook.systems import CATEGORY, ICD10CM


def is_under(code: str, other: str) -> bool:
    """Whether a code is the other, a finer one, or within that range.

    >>> is_under("E11.9", "E11"), is_under("E11.9", "E08-E13"), is_under("E23.2", "E08-E13"), is_under("E11", "E11.9")
    (True, True, False, False)
    """
    low, _, high = other.upper().replace(".", "").partition("-")
    bare = code.upper().replace(".", "")
    return low <= bare and bare[: len(high)] <= high if high else bare.startswith(low)


def shared_code(codes: Collection[str]) -> str:
    """The characters that the codes all begin with."""
    first, last = min(codes), max(codes)
    return next(first[:size] for size in range(len(first), -1, -1) if last.startswith(first[:size])).rstrip(".")


class Families:
    """The ICD-10-CM codes and ranges that a problem's name takes in. Empty, if it is not a known name.

    >>> from medner.pipeline.lexicons import families
    >>> families("es")("diabetes"), "I48.0" in families("es")("fibrilación auricular")
    (['E08-E13'], True)
    """

    def __init__(self, shelf: Shelf, general: Mapping[str, Sequence[str]]) -> None:
        self._shelf = shelf
        self._general = {self._stems(term): codes for term, codes in general.items()}

    def _stems(self, term: str) -> frozenset[str]:
        return frozenset(self._shelf.wording.classified(self._shelf.wording.stems(term)))

    @cached_property
    def _listed(self) -> list[tuple[frozenset[str], str]]:
        return [
            (frozenset(self._shelf.wording.classified(item.stems)), item.code) for item in self._shelf.listed(ICD10CM)
        ]

    def is_general(self, term: str) -> bool:
        """Whether the language lists this very term's codes."""
        return self._stems(term) in self._general

    def __call__(self, term: str) -> list[str]:
        book, stems = self._shelf.book(ICD10CM), self._stems(term)
        choice = book.whole(term)
        if choice and choice.name and stems.isdisjoint(self._stems(choice.name) - self._shelf.wording.modifiers):
            stems = self._stems(choice.name) | stems & self._shelf.wording.modifiers  # a short form, or a lay name
        if general := self._general.get(self._stems(term)) or self._general.get(stems):
            return list(general)
        if not choice:
            return []
        own = book.refined(choice.code, self._shelf.wording.stems(term), choice.is_listed)
        kinds = {code for has, code in self._listed if code[:CATEGORY] == own[:CATEGORY] and stems <= has}
        return sorted({finer for code in {own, *kinds} for finer in book.refine.all_finer(code)})
