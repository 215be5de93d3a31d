"""Mine the model's gazetteer: for each term, what the annotators made of it and how reliably."""

import re
import zlib
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from medner.recognition.neural.bundle import Bundle
from medner.recognition.neural.features import CHANNELS, Hints
from medner.text.keys import phrase_key
from medner.text.phrases import PhraseMatcher
from medner.workbench.training.corpora import Corpus
from medner.workbench.training.recipe import MAIN, NEW, Recipe

FOLDS = 8
_RELIABILITY = (0.25, 0.6, 0.8)
_LONGEST_TERM = 8
_WORDLIKE = re.compile(r"[^\W\d_]{5,}( [^\W\d_]+){0,2}")
_NO_HINT = (0.0, 0)

ByFold = defaultdict[tuple[str, str], list[int]]  # for a term's key and a label or layer, a count in each fold
Rated = tuple[float, int]  # how reliable a hint is, and its number


def fold_of(text: str) -> int:
    return zlib.crc32(text.encode()) % FOLDS


@dataclass
class Gazetteers:
    """A gazetteer mined from a text's own labels would give the answers away, so each text
    is trained with the one mined from the other folds. `whole` ships with the model."""

    hints: list[str]
    whole: dict[str, Hints]
    without_fold: list[dict[str, Hints]]


def mine_gazetteers(
    recipe: Recipe, corpora: list[Corpus], lists: dict[str, list[str]], kept: Bundle | None
) -> Gazetteers:
    """A model whose labels are `kept` keeps its hints too, wherever the corpora have none for that channel."""
    labelled = [corpus for corpus in corpora if corpus.source.layers and recipe.list_mentions]
    marked = _count_marks(labelled)
    seen = _count_occurrences(labelled, {key for key, _ in marked})
    labels = sorted({label for _, label in marked})
    graded = [f"{label}:{grade}" for label in labels for grade in range(len(_RELIABILITY) + 1)]
    hints = list(dict.fromkeys([*(kept.scheme.hints if kept else []), *lists, *graded]))
    numbers = {hint: number for number, hint in enumerate(hints, 1)}
    unmined = _unmined_hints(kept, lists, numbers)

    def without(fold: int | None) -> dict[str, Hints]:
        best = {key: list(channels) for key, channels in unmined.items()}
        for key, label, channel, share in _reliabilities(recipe, marked, seen, fold):
            channels = best.setdefault(key, [_NO_HINT] * CHANNELS)
            channels[channel] = max(channels[channel], (share, numbers[f"{label}:{bisect(_RELIABILITY, share)}"]))
        return {key: tuple(hint for _, hint in best[key]) for key in sorted(best)}

    return Gazetteers(hints, without(None), [without(fold) for fold in range(FOLDS)])


def _count_marks(corpora: list[Corpus]) -> ByFold:
    """How often annotators gave each term each label."""
    marked: ByFold = defaultdict(lambda: [0] * FOLDS)
    for corpus in corpora:
        for doc in corpus.documents:
            fold = fold_of(doc.text)
            for entity in doc.entities:
                key = phrase_key(entity.text)
                if key and len(entity.fragments) == 1 and key.count(" ") < _LONGEST_TERM:
                    marked[key, entity.label][fold] += 1
    return marked


def _count_occurrences(corpora: list[Corpus], keys: set[str]) -> ByFold:
    """How often each term occurs where annotators were marking each layer, or each label."""
    matcher = PhraseMatcher({key: key for key in keys})
    seen: ByFold = defaultdict(lambda: [0] * FOLDS)
    for corpus in corpora:
        for doc, tokens in zip(corpus.documents, corpus.tokens, strict=True):
            fold = fold_of(doc.text)
            for key, count in Counter(key for _, _, key in matcher.find(tokens.keys)).items():
                for marked_there in corpus.source.only or corpus.source.layers:
                    seen[key, marked_there][fold] += count
    return seen


def _unmined_hints(kept: Bundle | None, lists: dict[str, list[str]], numbers: dict[str, int]) -> dict[str, list[Rated]]:
    """The hints of the model that is kept, and over them, in the last channel, those of the term lists."""
    inherited = kept.gazetteer() if kept else {}
    hints = {key: [(0.0, hint) for hint in former] for key, former in inherited.items()}
    for name, terms in lists.items():
        for key in filter(_WORDLIKE.fullmatch, map(phrase_key, terms)):
            hints.setdefault(key, [_NO_HINT] * CHANNELS)[-1] = (_RELIABILITY[0], numbers[name])
    return hints


def _reliabilities(
    recipe: Recipe, marked: ByFold, seen: ByFold, left_out: int | None
) -> Iterator[tuple[str, str, int, float]]:
    """Each term and label, its channel, and the share of its occurrences that had the label, in all folds but one."""

    def total(by_fold: list[int]) -> int:
        return sum(by_fold) if left_out is None else sum(by_fold) - by_fold[left_out]

    layer_of = {label: name for name, labels in recipe.layers.items() for label in labels}
    for (key, label), marks in marked.items():
        if hits := total(marks):
            layer = layer_of.get(label, MAIN)
            channel = 0 if layer == MAIN else 2 if layer in (*recipe.helpers, NEW) else 1
            yield key, label, channel, hits / (total(seen[key, layer]) + total(seen[key, label]) + 0.5)
