"""Criteria that name several things, such as "diabéticos con IECA o ARA II"."""

import re
from functools import cache

from medner.errors import MednerError
from medner.patients.criteria.conditions import EvidenceSource
from medner.patients.criteria.reader import LONGEST, CriterionReader
from medner.patients.criteria.wording import any_phrase


class Splitter:
    """A criterion is split only if each of its pieces is then a known thing.

    >>> split = Splitter(CriterionReader("es"))
    >>> split.parts("diabéticos en tratamiento con IECA o ARA II"), split.options("hepatitis B o C")
    (['diabéticos', 'IECA o ARA II'], ['hepatitis B', 'hepatitis C'])
    """

    def __init__(self, read: CriterionReader) -> None:
        self._read, self._phrasing, self._lists = read, read.phrasing, read.phrasing.lists
        self._or = re.compile(f",? (?:{any_phrase(self._lists.either)}) ", re.IGNORECASE)
        self._kind, self._parts = cache(self._kind_of), cache(self._parts_of)

    def options(self, criterion: str) -> list[str]:
        """Those of which any may hold."""
        term = self._phrasing.bare(" ".join(criterion.split()))
        if options := self._phrasing.meaning(term, self._lists.any_of):
            return options.split("|")
        if not self._or.search(term) or len(term) > LONGEST or self._kind(term) == EvidenceSource.RESULTS:
            return [criterion]
        first, *others = self._or.split(term)
        listed = first.split(", ")  # as in "asma, EPOC o bronquiectasias", but not "asma, con tos o fiebre"
        is_a_list = all(self._phrasing.bare(piece) == piece for piece in listed)
        return (self._completed([*listed, *others]) if is_a_list else None) or [criterion]

    def parts(self, criterion: str) -> list[str]:
        """Those that must all hold."""
        term = " ".join(criterion.split())
        if parts := self._phrasing.meaning(self._phrasing.bare(term), self._lists.all_of):
            return parts.split(" & ")
        return (self._parts(term) if len(term) <= LONGEST and "|" not in term else None) or [criterion]

    def _parts_of(self, term: str) -> list[str] | None:
        if all(map(self._kind, self.options(term))):
            return [term]
        words = term.split()
        for cut in range(1, len(words)):
            first, rest = " ".join(words[:cut]).rstrip(","), " ".join(words[cut:])
            if words[cut].lower() in self._lists.both:
                rest = " ".join(words[cut + 1 :])
                if pair := self._completed([first, rest]):
                    return pair
            elif self._phrasing.bare(rest) == rest and self._kind(rest) != EvidenceSource.HABITS:
                continue
            if all(map(self._kind, self.options(first))) and (others := self._parts(self._phrasing.bare(rest))):
                return [first, *others]
        return None

    def _completed(self, pieces: list[str]) -> list[str] | None:
        """Each piece, with any words that it shares with the first or the last: "cáncer de pulmón o de mama"."""
        has_allergy = EvidenceSource.ALLERGIES in map(self._kind, pieces)
        head, tail = pieces[0].split(), pieces[-1].split()
        whole = []
        for place, piece in enumerate(pieces):
            shared = [" ".join([*head[:size], piece]) for size in range(len(head) - 1, 0, -1) if place > 0]
            shared += [" ".join([piece, *tail[size:]]) for size in range(1, len(tail)) if place < len(pieces) - 1]
            is_allergen = (
                has_allergy and self._kind(piece) == EvidenceSource.DRUGS and self._phrasing.bare(piece) == piece
            )
            if not (found := next(filter(self._kind, [*shared, piece] if is_allergen else [piece, *shared]), None)):
                return None
            whole.append(found)
        return whole

    def _kind_of(self, term: str) -> EvidenceSource | None:
        """Where its evidence is; None if it is unknown, or only some mention's name, as a part of the body is."""
        try:
            reading = self._read(term)
        except MednerError:
            return None
        source, _ = reading.conditions[0]
        return None if reading.unknown or source == EvidenceSource.MENTIONS else source
