"""Retrieve a mention's candidate terms from one store, from the surest step to the widest."""

import math
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from medner.coding.linking.dense import DenseIndex
from medner.coding.linking.guard import Guard
from medner.coding.terminology.store import Store, StoredTerm, is_abbreviation
from medner.text.keys import phrase_key

_SHORTEST_CORRECTED = 8
_MOST_POSTINGS = 6_000  # bounds the time of a search in a store of any size
_RETRIEVED = 30


class MatchKind(IntEnum):
    EXACT = 0
    LOOSE = 1  # inflection, word order, letters that sound alike
    TYPO = 2
    SIMILAR = 3  # character trigrams, or a dense encoder


class Candidate(NamedTuple):
    hit: StoredTerm
    step: MatchKind
    cosine: float = 1.0
    dense: float = 0.0


def _grams(key: str) -> set[str]:
    padded = f" {key} "
    return {padded[i : i + 3] for i in range(len(padded) - 2)}


class Retriever:
    def __init__(self, store: Store, guard: Guard, dense: DenseIndex) -> None:
        self.store, self._guard, self._dense = store, guard, dense
        self._corrected = lru_cache(maxsize=1 << 15)(self._correct)
        self._words_starting = lru_cache(maxsize=1 << 10)(store.words_starting)

    def close(self, mention: str) -> list[Candidate]:
        """Terms that are the mention, but for spelling. Fast enough for every entity of a document."""
        loose = self.store.loosen(key := phrase_key(mention))
        hits = self.store.with_loose_key(loose)
        found = [Candidate(hit, MatchKind.EXACT if hit.key == key else MatchKind.LOOSE) for hit in hits]
        found = found or self._misspelt(loose)
        # A lone word in lower case is not the abbreviation that it spells ("se", "ela"), unless annotators said so.
        if found and mention.islower():
            found = [item for item in found if item.hit.uses or not is_abbreviation(item.hit.term)]
        return found and self._unopposed(key, found)

    def _misspelt(self, loose: str) -> list[Candidate]:
        stems = loose.split()
        mended = list(map(self._corrected, stems))
        if mended == stems:
            return []
        hits = self.store.with_loose_key(" ".join(sorted(mended) if stems == sorted(stems) else mended))
        # One letter can be all that tells two drugs apart.
        return [Candidate(hit, MatchKind.TYPO) for hit in hits if "CHEM" not in hit.labels]

    def wide(self, mention: str) -> list[Candidate]:
        """`close`, and the most similar terms."""
        key, found = phrase_key(mention), self.close(mention)
        if not key:
            return []
        counts, grams = self._gram_counts, _grams(key)
        rarest: list[str] = []
        postings = 0
        for gram in sorted(grams & counts.keys(), key=lambda gram: (counts[gram], gram)):
            postings += counts[gram]
            if postings > _MOST_POSTINGS and len(rarest) >= 3:
                break
            rarest.append(gram)
        keys = self.store.keys_with_grams(rarest, _RETRIEVED) if rarest else []
        # A long mention's trigrams drown the short term inside it, so its parts are looked up too.
        words = key.split()[:20]
        keys += [" ".join(words[i : i + n]) for n in (1, 2, 3, 4) for i in range(len(words) - n + 1)]
        keys += self._dense.nearest(key, _RETRIEVED // 2)
        known = {item.hit for item in found}
        hits = [hit for hit in self.store.with_keys(keys) if hit not in known]
        dense = self._dense.similarities(key, [hit.key for hit in hits])
        similar = [
            Candidate(hit, MatchKind.SIMILAR, self._cosine(grams, _grams(hit.key)), near)
            for hit, near in zip(hits, dense, strict=True)
        ]
        return found + self._unopposed(key, similar)

    def _unopposed(self, key: str, found: list[Candidate]) -> list[Candidate]:
        if not (others := {item.hit.key for item in found} - {key}):
            return found
        words, ours = self.store.loosen.words, self.store.loosen.words(key)
        opposed = {other for other in others if self._guard.opposed(ours, words(other))}
        return [item for item in found if item.hit.key not in opposed]

    def _correct(self, stem: str) -> str:
        """The one known word that differs by a lost, added or swapped letter.

        A changed letter is too often another word.
        """
        if len(stem) < _SHORTEST_CORRECTED or not stem.isalpha():
            return stem
        alike = self._words_starting(stem[:3])
        if stem in alike:
            return stem
        near = [word for word, _, _ in process.extract(stem, alike, scorer=OSA.distance, score_cutoff=1)]
        slips = [word for word in near if len(word) != len(stem) or sorted(word) == sorted(stem)]
        return slips[0] if len(slips) == 1 else stem

    @cached_property
    def _gram_counts(self) -> dict[str, int]:
        return self.store.gram_counts()

    @cached_property
    def _weights(self) -> dict[str, float]:
        terms = self.store.meta["kept"]["terms"]
        return {gram: math.log(1 + terms / count) ** 2 for gram, count in self._gram_counts.items()} | {
            "": math.log(2 + terms) ** 2
        }

    def _cosine(self, ours: set[str], theirs: set[str]) -> float:
        weights, unseen = self._weights, self._weights[""]
        shared, first, second = (
            math.fsum([weights.get(g, unseen) for g in grams]) for grams in (ours & theirs, ours, theirs)
        )
        return shared / math.sqrt(first * second)
