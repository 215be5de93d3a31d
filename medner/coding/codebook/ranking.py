"""Describe each code that a search found for a mention, and score it."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from medner.coding.codebook.reading import Reading
from medner.coding.codebook.systems import CATEGORY
from medner.coding.codebook.terms import CodedTerm, Terms
from medner.coding.codebook.vectors import TermOrigin
from medner.coding.codebook.wording import DENIED

_SOURCES = tuple(map(int, TermOrigin))
_MODIFIER_WEIGHT = 0.3  # of what its rarity would give it
_HEADLESS = 0.6  # of the closeness, for a term that lacks the mention's head
_MOST_DESCRIBED, _MOST_WITH_ENCODER = 8, 24  # codes


class VectorMatch(NamedTuple):
    """A term beside a mention."""

    closeness: float
    term: CodedTerm
    shared: float  # the weight of the stems that both have
    extra: float  # and of those that only the term has


class DescribedCode(NamedTuple):
    term: CodedTerm  # the closest of a code's terms
    features: list[float]


class _Weighed(NamedTuple):
    """A mention, with the weight of each of its stems."""

    reading: Reading
    weights: dict[str, float]
    total: float


class Describer:
    """The features of each code that a mention's candidate terms have, the closest code first."""

    def __init__(self, terms: Terms) -> None:
        self._weight, self._wording = terms.search.weight, terms.wording

    def __call__(
        self, reading: Reading, terms: Iterable[CodedTerm], cosines: NDArray[np.float32] | None = None
    ) -> list[DescribedCode]:
        weights = {s: self._weight(s) * (1 if s in reading.content else _MODIFIER_WEIGHT) for s in reading.stems}
        mention = _Weighed(reading, weights, sum(weights.values()))
        # The lists' terms have the last rows, and the best names.
        matches = [self._match(mention, term, cosines) for term in terms]
        by_code: defaultdict[str, list[VectorMatch]] = defaultdict(list)
        for match in sorted(matches, key=lambda match: (-match.closeness, -match.term.row)):
            by_code[match.term.code].append(match)
        codes = list(by_code.values())[: _MOST_DESCRIBED if cosines is None else _MOST_WITH_ENCODER]
        described = [
            DescribedCode(found[0].term, self._of_match(mention, found[0]) + self._of_code(mention, found) + standing)
            for found, standing in zip(codes, _standings([found[0] for found in codes]), strict=True)
        ]
        if cosines is not None and codes:
            for item, nearness in zip(described, _nearness(codes, cosines), strict=True):
                item.features.extend(nearness)
        return described

    def _match(self, mention: _Weighed, term: CodedTerm, cosines: NDArray[np.float32] | None) -> VectorMatch:
        reading = mention.reading
        shared = math.fsum([mention.weights[stem] for stem in term.stems & reading.said])
        extra = math.fsum(map(self._weight, term.stems - reading.said))
        closeness = shared / (mention.total + extra) * (1 if reading.head in term.stems else _HEADLESS)
        if cosines is not None:
            closeness = (closeness + max(cosines.item(term.row), 0) ** 2) / 2
        return VectorMatch(closeness, term, shared, extra)

    def _of_match(self, mention: _Weighed, match: VectorMatch) -> list[float]:
        wording, reading, stems = self._wording, mention.reading, match.term.stems
        left = [stem for stem in reading.content if stem not in stems]
        extra, kept, content = stems - reading.said, len(reading.content) - len(left), stems - wording.modifiers
        return [
            match.closeness,
            match.shared / mention.total,
            match.shared / (match.shared + match.extra),
            match.shared / 10,
            not extra,
            extra <= wording.modifiers,
            not extra.isdisjoint(wording.sites),
            not extra.isdisjoint(wording.heads),
            not left,
            min(len(left), 4) / 2,
            max([mention.weights[stem] for stem in left], default=0) / 10,
            not wording.sites.isdisjoint(left),
            not wording.heads.isdisjoint(left),
            DENIED in "".join([*left, *extra]),
            reading.head in stems,
            reading.head in wording.heads,
            reading.first_clause <= stems,
            not content.isdisjoint(reading.said - reading.first_clause),
            stems.issuperset(reading.content[:kept]),
            content <= wording.heads,
            content <= wording.sites,
            len(stems) == 1,
            min(len(reading.content), 8) / 4,
            reading.misspelt,
        ]

    def _of_code(self, mention: _Weighed, found: Sequence[VectorMatch]) -> list[float]:
        terms = [match.term for match in found]
        closest = [term for term in terms if term.stems == terms[0].stems]
        sources = {term.source for term in closest}
        uses, seen = sum([term.uses for term in closest]), sum([term.seen for term in closest])
        pooled = mention.reading.said & frozenset().union(*[term.stems for term in terms])
        return [
            *[source in sources for source in _SOURCES],
            math.log1p(uses) / 2,
            (uses + 0.5) / (seen + 0.5),
            math.log(len(found)),
            math.log1p(sum([term.uses for term in terms])) / 2,
            math.fsum([mention.weights[stem] for stem in pooled]) / mention.total,
            found[1].closeness if len(found) > 1 else 0.0,
            max([match.closeness for match in found if not match.extra], default=0.0),
        ]


def _standings(closest: Sequence[VectorMatch]) -> Iterator[list[float]]:
    """For each code's closest match: its lead over the best other, its place, and its category's share of them all."""
    votes: defaultdict[str, float] = defaultdict(float)
    for match in closest:
        votes[match.term.code[:CATEGORY]] += match.closeness**3 + 1e-9
    total, second = sum(votes.values()), closest[1].closeness if len(closest) > 1 else 0.0
    for place, match in enumerate(closest):
        rival = closest[0].closeness if place else second
        yield [match.closeness - rival, 1 / (1 + place), votes[match.term.code[:CATEGORY]] / total]


def _nearness(codes: Sequence[Sequence[VectorMatch]], cosines: NDArray[np.float32]) -> list[list[float]]:
    """For each code: the cosine of its closest term, that of its nearest, and how far that is behind the best."""
    nearest = [max([cosines.item(match.term.row) for match in found]) for found in codes]
    best = max(nearest)
    return [[cosines.item(found[0].term.row), near, best - near] for found, near in zip(codes, nearest, strict=True)]


class Ranker:
    """A network with one hidden layer. It gives the chance that a code is right, and that its category is."""

    def __init__(self, layers: Sequence[Sequence[Sequence[float]]]) -> None:
        """Each layer is a matrix whose last row is the bias."""
        self._hidden, self._output = (np.array(layer) for layer in layers)

    @classmethod
    def load(cls, path: Path, name: str) -> Ranker:
        return cls(json.loads(path.read_bytes())[name])

    def __call__(self, described: Sequence[DescribedCode]) -> list[list[float]]:
        inputs = np.array([item.features for item in described], float)
        hidden = np.maximum(inputs @ self._hidden[:-1] + self._hidden[-1], 0)
        chances: list[list[float]] = (1 / (1 + np.exp(-(hidden @ self._output[:-1] + self._output[-1])))).tolist()
        return chances
