"""From a window's tokens to its spans, attributes and relations, the same way on every engine."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from tokenizers import Tokenizer

from medner.labels import CUES
from medner.recognition.neural.bundle import RELATIONS
from medner.recognition.neural.features import Featurizer, Floats, Hints, Integers, LinkInput, SpanInput, link_input
from medner.recognition.neural.scheme import Scheme
from medner.recognition.neural.windows import WindowWords
from medner.text.phrases import PhraseMatcher

THRESHOLD = 0.4  # F1 is best when the threshold is about half of it
_ATTRIBUTE_THRESHOLD = 0.5
_ASSERTION_THRESHOLD = 0.4  # lower, since a missed negation does the most harm
_CUE_WEIGHT = 0.3  # of the relation from a cue, as a second opinion on negation and doubt


class Engine(Protocol):
    windows_at_once: int

    def spot(self, inputs: Sequence[SpanInput]) -> list[tuple[Floats, Any]]:
        """For each window, the probability of each label on each span, and its token states."""

    def link(self, states: Sequence[Any], inputs: Sequence[LinkInput]) -> list[tuple[Floats, Floats]]:
        """For each window, the probabilities of its entities' attributes and of its pairs' relations."""


class ModelParts(Protocol):
    """All of a model but its weights: a `Bundle`, or what training holds before there is one."""

    @property
    def scheme(self) -> Scheme: ...

    @property
    def thresholds(self) -> dict[str, float]: ...

    def tokenizer(self) -> Tokenizer: ...

    def gazetteer(self) -> dict[str, Hints]: ...


class Span(NamedTuple):
    first: int  # tokens, both inclusive
    last: int
    label: int


class WindowReading(NamedTuple):
    """What a model found in one window. It holds no text, and names each span by its place in `spans`."""

    spans: list[tuple[Span, float]]  # in reading order, with their scores
    attributes: list[tuple[int, str, str]]  # span, name, value
    relations: list[tuple[str, int, int, float]]  # label, head, tail, score


class Layers:
    """Spans that can stand together: within a layer they may nest if their labels differ, but never cross."""

    def __init__(self, scheme: Scheme) -> None:
        self._layers = scheme.layer_numbers
        self._over: dict[int, tuple[Span, ...]] = {}  # by token

    def take(self, span: Span) -> bool:
        """Add a span, unless it clashes with one taken before."""
        tokens = range(span.first, span.last + 1)
        for token in tokens:
            for other in self._over.get(token, ()):
                if self._layers[span.label] == self._layers[other.label] and not _nest(span, other):
                    return False
        for token in tokens:
            self._over[token] = (*self._over.get(token, ()), span)
        return True


def _nest(one: Span, other: Span) -> bool:
    holds = one.first <= other.first and other.last <= one.last
    is_held = other.first <= one.first and one.last <= other.last
    return holds != is_held and one.label != other.label


class Decoder:
    def __init__(self, bundle: ModelParts, engine: Engine) -> None:
        self._scheme = scheme = bundle.scheme
        self._engine = engine
        self._featurize = Featurizer(bundle.tokenizer(), len(scheme.hints))
        self._gazetteer = PhraseMatcher(bundle.gazetteer())
        self._thresholds = np.array([bundle.thresholds.get(label, THRESHOLD) for label in scheme.labels], np.float32)
        self._relation_threshold = bundle.thresholds.get(RELATIONS, THRESHOLD)
        self._cued = [
            (scheme.values.index(("Assertion", value)), scheme.relations.index(relation))
            for value, (_, relation) in CUES.items()
            if ("Assertion", value) in scheme.values and relation in scheme.relations
        ]
        self._linked = [label in scheme.linked for label in scheme.labels]

    def __call__(self, windows: Sequence[WindowWords]) -> list[WindowReading]:
        inputs = [self._featurize(*words, self._gazetteer) for words in windows]
        readings, waiting, states, links = [], [], [], []
        for words, item, (scores, state) in zip(windows, inputs, self._engine.spot(inputs), strict=True):
            reading = WindowReading(self._choose(item.spans, scores), [], [])
            readings.append(reading)
            if places := [place for place, (span, _) in enumerate(reading.spans) if self._linked[span.label]]:
                mentions = np.array(list(zip(*(reading.spans[place][0] for place in places), strict=True)))
                links.append(link_input(mentions, words.gaps, len(self._linked)))
                waiting.append((reading, places))
                states.append(state)
        for (reading, places), link, scored in zip(waiting, links, self._engine.link(states, links), strict=True):
            self._describe(reading, places, link.pairs, *scored)
        return readings

    def _choose(self, spans: Integers, scores: Floats) -> list[tuple[Span, float]]:
        """Take spans from the likeliest down."""
        candidates = sorted(_above(scores, self._thresholds), key=lambda candidate: -candidate[0])
        firsts, lasts = spans[:, [row for _, row, _ in candidates]].tolist()
        layers, chosen = Layers(self._scheme), []
        for (score, _, label), first, last in zip(candidates, firsts, lasts, strict=True):
            if layers.take(span := Span(first, last, label)):
                chosen.append((span, round(score, 3)))
        return sorted(chosen, key=lambda item: (item[0].first, -item[0].last, item[0].label))

    def _describe(
        self, reading: WindowReading, places: list[int], pairs: Integers, attributes: Floats, relations: Floats
    ) -> None:
        """`places` are those of the spans that the relation head was given."""
        values, labels = self._scheme.values, self._scheme.relations
        for said, relation in self._cued:
            pointed_at = np.zeros(len(places), np.float32)
            np.maximum.at(pointed_at, pairs[1], relations[:, relation])
            attributes[:, said] += _CUE_WEIGHT * (pointed_at - attributes[:, said])
        for score, row, column in sorted(_above(attributes[:, : len(values)], _ASSERTION_THRESHOLD)):
            if score >= _ATTRIBUTE_THRESHOLD or values[column][0] == "Assertion":
                reading.attributes.append((places[row], *values[column]))
        heads, tails = pairs[:2].tolist()
        for score, pair, column in _above(relations[:, : len(labels)], self._relation_threshold):
            reading.relations.append((labels[column], places[heads[pair]], places[tails[pair]], round(score, 3)))


def _above(scores: Floats, threshold: float | Floats) -> Iterator[tuple[float, int, int]]:
    """Score, row and column. This is several times as fast as `np.nonzero` on two axes."""
    rows, columns = np.divmod(np.flatnonzero(scores >= threshold), max(scores.shape[1], 1))
    return zip(scores[rows, columns].tolist(), rows.tolist(), columns.tolist(), strict=True)
