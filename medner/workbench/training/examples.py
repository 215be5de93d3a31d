"""A training step's tensors: the network's inputs, the annotators' answers, and the teacher's inputs."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from medner.document import Document, Entity
from medner.recognition.neural.batches import link_batch, span_batch, token_offsets
from medner.recognition.neural.bundle import Bundle
from medner.recognition.neural.features import (
    UNKNOWN,
    Featurizer,
    Floats,
    Hints,
    Integers,
    LinkInput,
    SpanInput,
    link_input,
)
from medner.recognition.neural.scheme import Scheme
from medner.recognition.neural.windows import WindowWords, cut
from medner.text.phrases import PhraseMatcher
from medner.workbench.training.corpora import Corpus
from medner.workbench.training.gazetteer import Gazetteers, fold_of
from medner.workbench.training.labelling import marks_of
from medner.workbench.training.schedule import ScheduledWindow
from medner.workbench.training.variation import Places, Swapper, places_in, roughen

Flags = NDArray[np.bool_]
_TAUGHT = 0.5  # the weight of a teacher's attributes, against 1 for an annotator's


class Answers(NamedTuple):
    """Each `*_known` says which answers annotators gave, for a window or for each of its pairs."""

    labels: Integers  # [entities, 2]: candidate and label
    labels_known: Flags  # [1, labels]
    candidates: Integers  # [1]: how many the window has
    unmarked: Flags  # [candidates]: inside an entity, in a corpus that marks nothing there
    attributes: Floats  # [mentions, values]
    attribute_weights: Floats  # [mentions, 1]
    relations: Floats  # [pairs, relations]
    relations_known: Flags  # [pairs, relations]


class Lesson(NamedTuple):
    """The same windows as the teacher reads them. It links only the mentions whose labels it knows."""

    spans: list[Tensor]
    links: list[Tensor]
    pairs: Tensor  # which of the student's pairs those make


class Batch(NamedTuple):
    spans: list[Tensor]
    links: list[Tensor]
    answers: dict[str, Tensor]  # the fields of `Answers`, for all windows
    lesson: Lesson | None


class BatchMaker:
    def __init__(
        self,
        corpora: Sequence[Corpus],
        scheme: Scheme,
        featurize: Featurizer,
        gazetteers: Gazetteers,
        teacher: Bundle | None,
        swap: Swapper | None,
        swapped: float,
    ) -> None:
        self._corpora, self._scheme, self._featurize = corpora, scheme, featurize
        self._swap, self._swapped = swap, swapped
        self._whole = PhraseMatcher(gazetteers.whole)
        self._folds = [PhraseMatcher(terms) for terms in gazetteers.without_fold]
        self._empty: PhraseMatcher[Hints] = PhraseMatcher({})
        self._teacher = teacher and _TeachersView(teacher, scheme)
        marks = [marks_of(corpus, scheme) for corpus in corpora]
        self._labels_known = [np.array([[label in own.labels for label in scheme.labels]]) for own in marks]
        self._relations_known = [np.array([name in own.relations for name in scheme.relations], bool) for own in marks]

    def __call__(self, passages: Sequence[ScheduledWindow], chance: random.Random) -> Batch:
        texts, spans, links, answers = zip(*(self._example(passage, chance) for passage in passages), strict=True)
        before = np.cumsum([0, *(item.spans.shape[1] for item in spans)])
        for item, candidates in zip(answers, before, strict=False):
            item.labels[:, 0] += candidates
        joined = (torch.from_numpy(np.concatenate(parts)) for parts in zip(*answers, strict=True))
        return Batch(
            span_batch(spans),
            link_batch(links, token_offsets(spans)),
            dict(zip(Answers._fields, joined, strict=True)),
            self._teacher(texts, links) if self._teacher else None,
        )

    def _example(
        self, passage: ScheduledWindow, chance: random.Random
    ) -> tuple[WindowWords, SpanInput, LinkInput, Answers]:
        corpus, scheme = self._corpora[passage.corpus], self._scheme
        source, doc, tokens = corpus.source, corpus.documents[passage.document], corpus.tokens[passage.document]
        text, places = cut(tokens, passage.window.first, passage.window.stop), places_in(doc, tokens, passage.window)
        labels_known, relations_known = self._labels_known[passage.corpus], self._relations_known[passage.corpus]
        changed: set[Entity] = set()
        if self._swap and chance.random() < self._swapped:
            text, places, changed = self._swap(passage.corpus, text, places, chance)
            relations_known = np.zeros_like(relations_known)
            if not source.corrects:  # in terse notes, a swapped mention keeps its label whatever the teacher thinks
                labels_known = np.zeros_like(labels_known)

        gazetteer = self._folds[fold_of(doc.text)] if source.layers else self._whole
        spans = self._featurize(*roughen(text, chance), self._empty if chance.random() < 0.15 else gazetteer)
        spans.pieces[[piece for piece in range(1, len(spans.pieces) - 1) if chance.random() < 0.03]] = UNKNOWN

        rows = np.searchsorted(spans.spans[0], np.arange(len(text.words) + 1)).tolist()
        labels, linked, unmarked = [], {}, np.zeros(spans.spans.shape[1], bool)
        for entity, (first, stop) in places.items():
            label = scheme.label_numbers.get(entity.label)
            if label is None or stop - first > rows[first + 1] - rows[first]:
                continue
            labels.append((rows[first] + stop - first - 1, label))
            if not source.nested and scheme.layer_numbers[label] == 0:
                unmarked |= (spans.spans[0] >= first) & (spans.spans[1] < stop)
            if entity.label in scheme.linked:
                linked[entity] = (first, stop)
        unmarked[[row for row, label in labels if scheme.layer_numbers[label] == 0]] = False

        mentions = [(first, stop - 1, scheme.label_numbers[e.label]) for e, (first, stop) in linked.items()]
        links = link_input(np.array(mentions, np.int64).reshape(-1, 3).T, text.gaps, len(scheme.labels))
        attributes = [[entity.attributes.get(name) == value for name, value in scheme.values] for entity in linked]
        weight = bool(corpus.values or source.scopes) or _TAUGHT * source.taught
        answers = Answers(
            np.array(labels, np.int64).reshape(-1, 2),
            labels_known,
            np.array([len(unmarked)]),
            unmarked,
            np.array(attributes, np.float32).reshape(len(linked), len(scheme.values)),
            # A mention's own words can decide its attributes: "afebril", "madre".
            np.array([weight * (source.corrects or entity not in changed) for entity in linked], np.float32).reshape(
                -1, 1
            ),
            self._relations(doc, linked)[links.pairs[0], links.pairs[1]],
            np.tile(relations_known, (links.pairs.shape[1], 1)),
        )
        return text, spans, links, answers

    def _relations(self, doc: Document, linked: Places) -> Floats:
        number = {entity: place for place, entity in enumerate(linked)}
        relations = np.zeros((len(linked), len(linked), len(self._scheme.relations)), np.float32)
        for relation in doc.relations:
            if relation.head in number and relation.tail in number:
                kind = self._scheme.relations.index(relation.label)
                relations[number[relation.head], number[relation.tail], kind] = 1
        return relations


class _TeachersView:
    """The teacher has its own pieces and gazetteer, and reads the text unroughened."""

    def __init__(self, teacher: Bundle, student: Scheme) -> None:
        scheme = teacher.scheme
        self._featurize = Featurizer(teacher.tokenizer(), len(scheme.hints))
        self._gazetteer = PhraseMatcher(teacher.gazetteer())
        self._labels = len(scheme.labels)
        self._numbers = np.array([scheme.label_numbers[x] if x in scheme.linked else -1 for x in student.labels])

    def __call__(self, texts: Sequence[WindowWords], links: Sequence[LinkInput]) -> Lesson:
        spans = [self._featurize(*text, self._gazetteer) for text in texts]
        own, pairs = [], []
        for text, link in zip(texts, links, strict=True):
            mentions = np.vstack([link.mentions[:2], self._numbers[link.mentions[2]]])
            known = mentions[2] >= 0
            own.append(link_input(mentions[:, known], text.gaps, self._labels))
            pairs.append(known[link.pairs[0]] & known[link.pairs[1]])
        shared = torch.from_numpy(np.flatnonzero(np.hstack(pairs)))
        return Lesson(span_batch(spans), link_batch(own, token_offsets(spans)), shared)
