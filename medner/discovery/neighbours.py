"""The terms of a collection that are near a few given ones."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from medner.coding.linking.guard import Guard
from medner.coding.terminology.store import Store, StoredTerm
from medner.discovery.index import Groups, Index, Numbers
from medner.discovery.language import Language
from medner.discovery.termhood import Scores
from medner.text.keys import phrase_key

_SURE = {"seed": 1.0, "spelling": 0.9, "synonym": 0.9}
_SHORTEST_MISSPELT = 5
_WINDOW = 3
_MOST_USES = 300  # of one term, that describe its contexts


class Neighbour(NamedTuple):
    score: float
    seed: str
    relation: str


def synonyms(seed: str, stores: Sequence[Store], language: Language) -> list[str]:
    """The keys that a lexicon gives the seed's code, and what patients call any of them."""
    key, found = phrase_key(seed), set()
    for store in stores:
        for system, code in _codes(store.with_loose_key(store.loosen(key))):
            keys = {hit.key for hit in store.with_code(code) if len(hit.key) > 2}
            found |= {other for other in keys if (system, code) in _codes(store.with_keys([other]))}
    loosen = stores[-1].loosen
    loose = set(map(loosen, {key, *found}))
    meanings = {meaning for lay, meaning in language.lay.items() if loosen(lay) in loose}
    return sorted(found | {lay for lay, meaning in language.lay.items() if meaning in meanings})


def _codes(hits: list[StoredTerm]) -> set[tuple[str, str]]:
    """Of a mined term, only the code that it mostly has; none if it is coded as a combination of several."""
    usual = {(hit.system, hit.code) for hit in hits if hit.code and hit.uses * 2 >= hit.mentions}
    return set() if len(usual) > 1 and any(hit.mentions for hit in hits) else usual


def neighbours(
    seeds: dict[str, list[str]],
    index: Index,
    groups: Groups,
    quality: Scores,
    guard: Guard,
    is_known: Callable[[str], bool],
) -> dict[int, Neighbour]:
    """Each term's nearest seed. `seeds` gives each one's synonyms. A key that `is_known` is no misspelling."""
    nearest: dict[int, Neighbour] = {}
    sure = {seed: _same_thing(phrase_key(seed), keys, groups, guard, is_known) for seed, keys in seeds.items()}
    likeness = _alike_in_context(index, groups, quality, [list(terms) for terms in sure.values()])
    for (seed, same), cosines in zip(sure.items(), likeness, strict=True):
        found = {term: Neighbour(_SURE[relation], seed, relation) for term, relation in same.items()}
        cosines[list(same)] = 0
        # A term used once or twice shares a context by chance.
        alike = cosines * quality * groups.counts / (groups.counts + 2)
        alike /= alike.max(initial=0) or 1
        padded = [f" {groups.keys[term]} " for term in same]
        for term in np.flatnonzero(quality).tolist():
            if term not in same:
                narrower = any(map(f" {groups.keys[term]} ".__contains__, padded))
                if narrower:
                    found[term] = Neighbour(0.1 * quality[term] + 0.6 * alike[term], seed, "narrower")
                elif alike[term] >= 0.1:
                    found[term] = Neighbour(0.7 * alike[term], seed, "context")
        nearest |= {term: new for term, new in found.items() if term not in nearest or new.score > nearest[term].score}
    return nearest


def _same_thing(
    seed: str, keys: list[str], groups: Groups, guard: Guard, is_known: Callable[[str], bool]
) -> dict[int, str]:
    found = {}
    for key in (seed, *keys):
        if len(key) >= _SHORTEST_MISSPELT:
            slips = 1 if len(key) < 10 or key != seed else 2
            for other, distance, term in process.extract(
                key, groups.keys, scorer=OSA.distance, score_cutoff=slips, limit=None
            ):
                # Two letters tell "ampicilina" from "amoxicilina", so a second slip needs more proof.
                likely = other[0] == key[0] and (distance < 2 or (other[:3] == key[:3] and groups.counts[term] <= 2))
                if likely and not (is_known(other) and is_known(key)) and not guard.opposed(key.split(), other.split()):
                    found[term] = "spelling"
    for key, relation in [*((key, "synonym") for key in keys), (seed, "seed")]:
        if (known := groups.find(key)) is not None:
            found[known] = relation
    return found


def _alike_in_context(index: Index, groups: Groups, quality: Scores, seeds: list[list[int]]) -> list[Scores]:
    """For each seed's terms together, every term's cosine with them, over contexts weighted by positive PMI."""
    size = len(groups.keys)
    wanted = quality > 0
    wanted[[term for terms in seeds for term in terms]] = True
    stride = np.maximum(groups.counts // _MOST_USES, 1)[groups.of_occurrence]
    chosen = np.flatnonzero(wanted[groups.of_occurrence] & (index.first % stride == 0)).astype(np.int32)
    dots, norms, seed_norms = np.zeros((len(seeds), size)), np.zeros(size), np.zeros(len(seeds))
    for owners, contexts in _contexts(index, chosen):
        names, numbers = np.unique(contexts, return_inverse=True)
        pairs, counts = np.unique(
            groups.of_occurrence[owners].astype(np.int64) * len(names) + numbers, return_counts=True
        )
        terms, features = np.divmod(pairs, max(len(names), 1))
        # Smoothing keeps a rare context from outweighing all others.
        spread = np.bincount(features, counts) ** 0.75
        expected = np.bincount(terms, counts)[terms] * spread[features] / spread.sum()
        weights = np.log(counts / expected).clip(min=0) * np.log1p(counts)
        weights[np.bincount(features)[features] < 2] = 0
        norms += np.bincount(terms, weights**2, size)
        for number, own in enumerate(seeds):
            vector = np.bincount(features, weights * np.isin(terms, own), len(names))
            dots[number] += np.bincount(terms, weights * vector[features], size)
            seed_norms[number] += vector @ vector
    return list(dots / (np.sqrt(np.outer(seed_norms, norms)) + 1e-9))


def _contexts(index: Index, occurrences: Numbers) -> Iterator[tuple[Numbers, NDArray[np.int64]]]:
    """One kind of context at a time: the word before, the word after, the two before, the two after, any word near."""
    first, stop = index.first[occurrences], index.stop[occurrences]
    opening, closing = index.bounds(index.sentences(first))

    def words(places: Numbers) -> NDArray[np.int64]:
        inside = (places >= opening) & (places < closing)
        return np.where(inside, index.word.take(places, mode="clip") + 1, 0).astype(np.int64)

    left, right = [words(first - 1 - i) for i in range(_WINDOW)], [words(stop + i) for i in range(_WINDOW)]
    for side in (left, right):
        yield occurrences, side[0]
        yield occurrences, side[0] << 32 | side[1]
    yield np.tile(occurrences, 2 * _WINDOW), np.concatenate(left + right)
