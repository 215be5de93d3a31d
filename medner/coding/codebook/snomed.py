"""SNOMED CT ids: a quick look-up for a note's mentions, and a wide search for `medner link`."""

from collections import Counter
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from medner.coding.codebook.choosing import SURE
from medner.coding.codebook.ranking import DescribedCode, Describer, Ranker
from medner.coding.codebook.reading import Reading
from medner.coding.codebook.search import DenseSearch
from medner.coding.codebook.systems import SNOMEDCT
from medner.coding.codebook.terms import CodedTerm, Terms
from medner.coding.codebook.wording import Stems
from medner.document import Concept
from medner.text.keys import names_something

_UNUSED = 0.8  # the chance for a term that no annotator used
_UNMODIFIED = 0.7  # of the chance, where the mention has modifiers that the term lacks
_RETRIEVED = 24  # terms, by each kind of search


class SnomedBook:
    """A mention gets the id that its very words mostly had, or else that of its words without their modifiers.

    >>> from medner.pipeline.lexicons import shelf
    >>> shelf("es").snomed("fibrilación auricular").code
    '49436004'
    """

    def __init__(self, terms: Terms) -> None:
        self.terms, self._wording = terms, terms.wording
        self._usual = lru_cache(maxsize=1 << 15)(self._find_usual)

    def __call__(self, mention: str, procedure: bool = False) -> Concept | None:
        stems = self.terms.mended(self._wording.stems(mention))
        found, share = self._usual(stems, procedure), 1.0
        if not found and (content := self._wording.without_modifiers(stems)) != stems:
            found, share = self._usual(content, procedure), _UNMODIFIED
        if not found or found[1] * share < SURE:
            return None
        term, chance = found
        return Concept(SNOMEDCT, term.code, term.name or " ".join(mention.split()), round(chance * share, 3))

    def of_name(self, concept: Concept, procedure: bool) -> Concept | None:
        """The id of what another system's concept is named."""
        found = self._usual(self._wording.stems(concept.name), procedure)
        if not found or found[1] < SURE:
            return None
        return Concept(SNOMEDCT, found[0].code, concept.name, round(found[1] * concept.score, 3))

    def _find_usual(self, stems: Stems, procedure: bool) -> tuple[CodedTerm, float] | None:
        """The term with these stems that annotators used most, and its chance."""
        found = [term for term in self.terms.exact(stems) if term.procedure == procedure]
        if not found or not any(map(names_something, stems)):
            return None
        votes = Counter[str]()
        for term in found:
            votes[term.code] += term.uses or 1
        best = max(found, key=lambda term: (votes[term.code], term.uses))
        if self.is_too_specific(best, stems):
            return None
        return best, (votes[best.code] - 1 + _UNUSED) / votes.total()

    def is_too_specific(self, term: CodedTerm, stems: Stems) -> bool:
        """Whether the mention is a bare head word, and the concept one of its kinds."""
        content = self._wording.without_modifiers
        return self._wording.is_bare(stems) and content(self._wording.stems(term.name)) != content(stems)


class WideSearch:
    """Weighs the terms within a mention, those that share its rarer words, and those that the encoder finds near."""

    def __init__(self, terms: Terms, dense: DenseSearch, ranker: Ranker) -> None:
        self._terms, self._dense, self._ranker = terms, dense, ranker
        self._describe = Describer(terms)

    def __call__(self, stems: Stems) -> list[tuple[CodedTerm, float]]:
        """Each concept's closest term, with its chance."""
        described = self.described(stems)
        chances = self._ranker(described) if described else []
        return [(item.term, chance) for item, (chance, _) in zip(described, chances, strict=True)]

    def described(self, stems: Stems) -> list[DescribedCode]:
        said = self._terms.mended(stems)
        if not said:
            return []
        mention = Reading(said, self._terms.wording, said != stems)
        rows, cosines = self._retrieve(said)
        found = [term for term in map(self._terms.at, rows) if self._may_stand_for(mention, term)]
        return self._describe(mention, found, cosines)

    def _retrieve(self, said: Stems) -> tuple[list[int], NDArray[np.float32]]:
        search = self._terms.search
        nearest, cosines = self._dense(said, _RETRIEVED)
        rows = search.exact(said) + search.within(said) + nearest + search.similar(said, _RETRIEVED)
        return list(dict.fromkeys(rows)), cosines

    def _may_stand_for(self, mention: Reading, term: CodedTerm) -> bool:
        is_opposed = not term.stems <= mention.said and self._terms.are_opposed(mention.said, term.stems)
        return any(map(names_something, term.stems)) and not is_opposed
