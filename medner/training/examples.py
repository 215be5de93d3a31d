"""Training examples: a window's inputs, roughened as real notes are, and the answers."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from medner.document import Document, Entity
from medner.neural.features import UNKNOWN, Featurizer, Floats, Hints, LinkInput, SpanInput, link_input
from medner.neural.scheme import Scheme
from medner.neural.windows import SIZE, Window, windows
from medner.text.phrases import PhraseMatcher
from medner.text.tokens import Gap, Tokens
from medner.training.corpora import Corpus
from medner.training.gazetteer import Gazetteers, fold_of
from medner.training.recipe import MAIN, Recipe, Source

LIKELY = 0.5  # a teacher's less likely spans are soft targets only, without attributes or relations
_TAUGHT = 0.35  # the weight of a teacher's label, against 1 for an annotator's


class Passage(NamedTuple):
    source: Source
    doc: Document
    tokens: Tokens
    window: Window


@dataclass
class Example:
    """Each `*_weights` says which answers the corpus knows."""

    spans: SpanInput
    labels: Floats  # [candidates, labels]
    label_weights: Floats  # [candidates, layers]
    links: LinkInput
    attributes: Floats  # [entities, values]
    attribute_weights: Floats  # [entities, 1]
    relations: Floats  # [pairs, relations]
    relation_weights: Floats  # [pairs, 1]


def plan_batches(recipe: Recipe, corpora: list[Corpus]) -> list[list[Passage]]:
    """The whole run's batches: each corpus's passes spread evenly, with windows cut anew in each pass."""
    chance = random.Random(recipe.seed)
    timed = []
    for corpus in corpora:
        passes = corpus.source.passes
        for turn in range(int(np.ceil(passes))):
            for doc, tokens in zip(corpus.documents, corpus.tokens, strict=True):
                for window in windows(tokens, chance.choice([1, 50, 80, SIZE, SIZE, SIZE])):
                    if (time := (turn + chance.random()) / passes) < 1:
                        timed.append((time, Passage(corpus.source, doc, tokens, window)))
    passages = [passage for _, passage in sorted(timed, key=lambda item: item[0])]
    batches = []
    for start in range(0, len(passages), 1000):
        nearby = list(_by_length(passages[start : start + 1000], recipe.batch_tokens))
        chance.shuffle(nearby)
        batches += nearby
    return batches


def _by_length(passages: list[Passage], budget: int) -> Iterator[list[Passage]]:
    def length(passage: Passage) -> int:
        # Characters tell the number of pieces, and so the padding, better than tokens alone.
        first, stop = passage.window[:2]
        return 6 * (stop - first) + sum(map(len, passage.tokens.keys[first:stop]))

    batch: list[Passage] = []
    size = 0
    for passage in sorted(passages, key=length):
        batch.append(passage)
        size += passage.window.stop - passage.window.first + 2
        if size >= budget:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class ExampleMaker:
    def __init__(self, recipe: Recipe, scheme: Scheme, featurize: Featurizer, gazetteers: Gazetteers) -> None:
        self._scheme, self._featurize, self._helpers = scheme, featurize, recipe.helpers
        self._whole = PhraseMatcher(gazetteers.whole)
        self._folds = [PhraseMatcher(terms) for terms in gazetteers.without_fold]
        self._empty: PhraseMatcher[Hints] = PhraseMatcher({})

    def __call__(self, passage: Passage, chance: random.Random) -> Example:
        source, doc, tokens, (first, stop, _, _) = passage
        scheme = self._scheme
        words, keys, gaps = _roughen(tokens.words[first:stop], tokens.keys[first:stop], tokens.gaps[first:stop], chance)
        gazetteer = self._folds[fold_of(doc.text)] if source.layers else self._whole
        spans = self._featurize(words, keys, gaps, self._empty if chance.random() < 0.15 else gazetteer)
        for piece in range(1, len(spans.pieces) - 1):
            if chance.random() < 0.03:
                spans.pieces[piece] = UNKNOWN

        known = [
            name in source.layers or _TAUGHT * (source.taught and name not in self._helpers) for name in scheme.layers
        ]
        label_weights = np.tile(np.array(known, np.float32), (spans.spans.shape[1], 1))
        labels = np.zeros((spans.spans.shape[1], len(scheme.labels)), np.float32)
        rows = np.searchsorted(spans.spans[0], np.arange(stop - first + 1))
        linked: dict[Entity, tuple[int, int, int]] = {}
        start, end = tokens.offsets(first, stop)
        for entity in doc.entities:
            if not (start <= entity.start and entity.end <= end and entity.label in scheme.label_numbers):
                continue
            opens, closes = (place - first for place in tokens.covering(entity.start, entity.end))
            if not 0 < closes - opens <= rows[opens + 1] - rows[opens] or _has_hole(doc, entity):
                continue
            label = scheme.label_numbers[entity.label]
            labels[rows[opens] + closes - opens - 1, label] = entity.score
            if not source.nested and scheme.layer_numbers[label] == 0:
                label_weights[(spans.spans[0] >= opens) & (spans.spans[1] < closes), 0] = 0
            if entity.label in scheme.linked and entity.score >= LIKELY:
                linked[entity] = (opens, closes - 1, label)
        if not source.nested:
            label_weights[labels[:, : len(scheme.layers[MAIN])].any(1), 0] = 1

        mentions = np.array(list(linked.values()), np.int64).reshape(-1, 3).T
        links = link_input(mentions, gaps, len(scheme.labels))
        attributes = [[entity.attributes.get(name) == value for name, value in scheme.values] for entity in linked]
        number = {entity: place for place, entity in enumerate(linked)}
        relations = np.zeros((len(linked), len(linked), len(scheme.relations)), np.float32)
        for relation in doc.relations:
            if relation.head in number and relation.tail in number:
                kind = scheme.relations.index(relation.label)
                relations[number[relation.head], number[relation.tail], kind] = relation.score
        return Example(
            spans,
            labels,
            label_weights,
            links,
            np.array(attributes, np.float32).reshape(len(linked), len(scheme.values)),
            np.full((len(linked), 1), source.attributes or bool(source.scopes) or _TAUGHT * source.taught, np.float32),
            relations[links.pairs[0], links.pairs[1]],
            np.full((links.pairs.shape[1], 1), source.relations, np.float32),
        )


def _has_hole(doc: Document, entity: Entity) -> bool:
    """Discontinuous, as opposed to broken by a line end."""
    return any(doc.text[a[1] : b[0]].strip() for a, b in zip(entity.fragments, entity.fragments[1:], strict=False))


def _roughen(
    words: list[str], keys: list[str], gaps: list[int], chance: random.Random
) -> tuple[list[str], list[str], list[int]]:
    """Capitals, lower case, a lost ñ, typing slips and hard wraps. No token is added or removed."""
    style = chance.random()
    if style < 0.2:
        words = [word.upper() if style < 0.14 else word.lower() for word in words]
    if chance.random() < 0.15:
        keys = [key.replace("ñ", "n") for key in keys]
    if chance.random() < 0.25:
        keys = [_slip(key, chance) if len(key) > 5 and key.isalpha() and chance.random() < 0.1 else key for key in keys]
    if chance.random() < 0.1:
        gaps = [Gap.WRAP if gap == Gap.SPACE and chance.random() < 0.1 else gap for gap in gaps]
    return words, keys, gaps


def _slip(key: str, chance: random.Random) -> str:
    i = chance.randrange(1, len(key) - 1)
    before, letter, after = key[:i], key[i], key[i + 1 :]
    return before + chance.choice(
        [after, letter * 2 + after, after[0] + letter + after[1:], chance.choice(key) + after]
    )
