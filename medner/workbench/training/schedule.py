"""Which windows each step of a run reads."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from medner.recognition.neural.features import Integers
from medner.recognition.neural.windows import SIZE, Window, windows
from medner.workbench.training.corpora import Corpus

_SIZES = (1, 50, 80, SIZE)
_SIZE_SHARES = (1 / 6, 1 / 6, 1 / 6, 1 / 2)
_BATCHES_SORTED_TOGETHER = 60


class ScheduledWindow(NamedTuple):
    corpus: int
    document: int
    window: Window


class Schedule:
    """Each corpus's passes spread evenly over the run, with each document cut in one of several ways a pass."""

    def __init__(self, corpora: Sequence[Corpus], batch_tokens: int, seed: int) -> None:
        self.batch_tokens = batch_tokens
        chance = np.random.default_rng(seed)
        self._passages: list[ScheduledWindow] = []
        ways, lengths, chosen, times = [], [], [], []
        for number, corpus in enumerate(corpora):
            start, passes = len(self._passages), corpus.source.passes
            for document, tokens in enumerate(corpus.tokens):
                for way, size in enumerate(_SIZES):
                    for window in windows(tokens, size):
                        self._passages.append(ScheduledWindow(number, document, window))
                        ways.append((document, way))
                        # Characters tell the number of pieces, and so the padding, better than tokens alone.
                        first, last = tokens.offsets(window.first, window.stop)
                        lengths.append(5 * (window.stop - window.first) + last - first)
            documents, cuts = np.array(ways[start:], np.int64).reshape(-1, 2).T
            for turn in range(int(np.ceil(passes))):
                read = np.flatnonzero(chance.choice(len(_SIZES), len(corpus.tokens), p=_SIZE_SHARES)[documents] == cuts)
                chosen.append(start + read)
                times.append((turn + chance.random(len(read))) / passes)
        when = np.hstack(times)
        order = np.hstack(chosen)[when.argsort()[: max(1, np.count_nonzero(when < 1))]]
        sizes = np.array([window.stop - window.first + 2 for _, _, window in self._passages])
        padded = np.array(lengths)
        self._batches: list[Integers] = []
        for nearby in _filled(order, sizes, _BATCHES_SORTED_TOGETHER * batch_tokens):
            batches = list(_filled(nearby[padded[nearby].argsort(kind="stable")], sizes, batch_tokens))
            self._batches += [batches[place] for place in chance.permutation(len(batches))]

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, step: int) -> list[ScheduledWindow]:
        return [self._passages[number] for number in self._batches[step]]


def _filled(order: Integers, sizes: Integers, budget: int) -> Iterator[Integers]:
    """Cut `order` into runs of about `budget` tokens."""
    starts = sizes[order].cumsum() - sizes[order]
    yield from np.split(order, np.flatnonzero(np.diff(starts // budget)) + 1)
