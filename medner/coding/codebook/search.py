"""Find the vectors that are a mention, lie within it, or are like it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from medner.coding.codebook.vectors import Integers, Vectors
from medner.coding.codebook.wording import Stems
from medner.coding.linking.dense import Encoder
from medner.coding.linking.guard import Guard

_MOST_COMBINED = 7  # stems; every combination of them is looked up
_SHORTEST_MENDED, _MENDED_TWICE = 5, 11  # letters
_MOST_POSTINGS = 1500  # a commoner stem adds to a vector's score only through the ranker
_SHORTEST_ENDED = 8
_COMMON = 50  # vectors; as many as a word of the rules counts for
_HASH_BITS = 56  # so that a vector's sum stays within 64


class Search:
    """A set of stems is known by the sum of their hashes, so any part of a mention is one look-up away."""

    def __init__(self, vectors: Vectors, guard: Guard, words: Set[str], is_word: Callable[[str], bool]) -> None:
        """A misspelling may be mended to one of the `words`, or to a vector's stem. A real word is left as it is."""
        self.vectors, self._guard, self._words, self._is_word = vectors, guard, words, is_word
        hashes = np.random.default_rng(0).integers(1 << _HASH_BITS, size=len(vectors.vocabulary))
        self._hashes: dict[str, int] = dict(zip(vectors.vocabulary, hashes.tolist(), strict=True))
        self._places = dict(zip(vectors.vocabulary, range(len(hashes)), strict=True))
        self._starts = np.cumsum(vectors.sizes) - vectors.sizes
        sums = np.add.reduceat(hashes[vectors.stems], self._starts)
        order = np.argsort(sums, kind="stable")
        keys, firsts = np.unique(sums[order], return_index=True)
        self._order: list[int] = order.tolist()
        self._group = dict(zip(keys.tolist(), range(len(keys)), strict=True))
        self._bounds: list[int] = [*firsts.tolist(), len(sums)]
        self._counts = np.bincount(vectors.stems, minlength=len(hashes))
        self._weights = np.log((len(sums) + 10) / (self._counts + 2))
        self._weight: list[float] = self._weights.tolist()
        self._unseen = float(np.log((len(sums) + 10) / 2))
        self.mended = lru_cache(maxsize=1 << 15)(self._mend)
        self.rows_with = lru_cache(maxsize=1 << 12)(self._rows_with)

    def weight(self, stem: str) -> float:
        """The rarer, the more."""
        place = self._places.get(stem)
        return self._unseen if place is None else self._weight[place]

    def stems(self, row: int) -> frozenset[str]:
        start, vocabulary = self._starts.item(row), self.vectors.vocabulary
        places = self.vectors.stems[start : start + self.vectors.sizes.item(row)].tolist()
        return frozenset([vocabulary[place] for place in places])

    def _known(self, stems: Iterable[str]) -> list[int]:
        return [self._places[stem] for stem in stems if stem in self._places]

    def exact(self, stems: Iterable[str]) -> list[int]:
        key = 0
        for stem in stems:
            if stem not in self._hashes:
                return []
            key += self._hashes[stem]
        return self._with_sum(key) if key in self._group else []

    def _with_sum(self, key: int) -> list[int]:
        group = self._group[key]
        return self._order[self._bounds[group] : self._bounds[group + 1]]

    def within(self, stems: Stems) -> list[int]:
        """The vectors that have only these stems."""
        sums = [0]
        for more in [self._hashes[stem] for stem in stems if stem in self._hashes][:_MOST_COMBINED]:
            sums += [key + more for key in sums]
        return sorted([row for key in self._group.keys() & sums for row in self._with_sum(key)])

    def _rows_with(self, stem: str) -> frozenset[int]:
        if (place := self._places.get(stem)) is None:
            return frozenset()
        rows, ends = self._postings
        return frozenset(rows[ends.item(place) - self._counts.item(place) : ends.item(place)].tolist())

    def holding(self, stems: Sequence[str], limit: int) -> list[int]:
        """The shortest vectors that have all these stems."""
        rarest, *others = sorted(stems, key=self.weight, reverse=True)
        rows = self.rows_with(rarest)
        for stem in others:
            rows = rows and rows & self.rows_with(stem)
        return sorted(sorted(rows), key=self.vectors.sizes.item)[:limit]

    def similar(self, stems: Stems, limit: int) -> list[int]:
        """The vectors that share most of the stems' weight, and have least besides."""
        rows, ends = self._postings
        places = sorted(self._known(stems), key=self._weight.__getitem__, reverse=True)
        places = places[:1] + [place for place in places[1:] if self._counts[place] <= _MOST_POSTINGS]
        if not places:
            return []
        found = np.concatenate([rows[ends[place] - self._counts[place] : ends[place]] for place in places])
        distinct, which = np.unique(found, return_inverse=True)
        shared = np.bincount(which, np.repeat(self._weights[places], self._counts[places]))
        scores = shared / (self._totals[distinct] + sum(map(self.weight, stems)) - shared)
        best: list[int] = distinct[_highest(scores, limit)].tolist()
        return best

    @cached_property
    def _postings(self) -> tuple[Integers, Integers]:
        """The rows of each stem end to end, and where each stem's rows end."""
        vectors = self.vectors
        rows = np.repeat(np.arange(len(vectors.sizes), dtype=np.int32), vectors.sizes)
        return rows[np.argsort(vectors.stems)], np.cumsum(self._counts, dtype=np.int32)

    @cached_property
    def _totals(self) -> NDArray[np.float64]:
        """Each vector's weight."""
        totals: NDArray[np.float64] = np.add.reduceat(self._weights[self.vectors.stems], self._starts)
        return totals

    def _mend(self, stem: str) -> str:
        """The known stem that an unknown one is a slip for, unless two are as near."""
        if stem in self._places or stem in self._words or len(stem) < _SHORTEST_MENDED or not stem.isalpha():
            return stem
        if self._is_word(stem):
            return stem
        near = self._nearest(stem)
        if not near and len(stem) >= _SHORTEST_ENDED and stem[:-2] in self._alike.get((stem[0], len(stem) - 2), ()):
            return stem[:-2]  # a slip kept its ending from being cut
        ranked = Counter({word: self._use(word) for word in near}).most_common(2) if near else []
        if not ranked or (len(ranked) > 1 and ranked[0][1] < 3 * ranked[1][1]):
            return stem
        return stem if self._guard.opposed([stem], [ranked[0][0]]) else ranked[0][0]

    def _nearest(self, stem: str) -> list[str]:
        """Two changed letters make another word: a "rarefacción" is no "rubefacción"."""
        slips, alike = 1 + (len(stem) >= _MENDED_TWICE), list[str]()
        for length in range(len(stem) - slips, len(stem) + slips + 1):
            alike += self._alike.get((stem[0], length), ())
        near = process.extract(stem, alike, scorer=OSA.distance, score_cutoff=slips)
        nearest = [word for word, far, _ in near if far == near[0][1]]
        return [word for word in nearest if len(word) != len(stem) or len(Counter(word) - Counter(stem)) < 2]

    def _use(self, word: str) -> int:
        return _COMMON if word in self._words else int(self._counts[self._places[word]])

    @cached_property
    def _alike(self) -> dict[tuple[str, int], list[str]]:
        """The words that a slip may be mended to, by their first letter and their length."""
        in_use = map(self.vectors.vocabulary.__getitem__, np.flatnonzero(self._counts).tolist())
        alike = defaultdict(list)
        for word in sorted({*self._words, *in_use}):
            alike[word[0], len(word)].append(word)
        return dict(alike)

    def embedded(self, encode: Encoder) -> NDArray[np.float32]:
        """Each vector as the encoder sees it."""
        texts = [" ".join(sorted(self.stems(row))) for row in range(len(self.vectors.sizes))]
        return np.vstack([encode(texts[start : start + 256]) for start in range(0, len(texts), 256)])


def _highest(scores: NDArray[np.floating], limit: int) -> NDArray[np.intp]:
    return np.argpartition(-scores, limit)[:limit] if len(scores) > limit else np.arange(len(scores))


class DenseSearch:
    """Finds what shares no word with the mention. Every vector is encoded first, so documents do without it."""

    def __init__(self, search: Search, encode: Encoder) -> None:
        self._encode, self._embedded = encode, search.embedded(encode)

    def __call__(self, stems: Stems, limit: int) -> tuple[list[int], NDArray[np.float32]]:
        """The nearest rows, and every row's cosine."""
        cosines = self._embedded @ self._encode([" ".join(stems)])[0]
        return _highest(cosines, limit).tolist(), cosines
