"""Guessing masked words, which fits a hub encoder to the domain and to its new vocabulary."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from medner.recognition.neural.batches import span_batch
from medner.recognition.neural.features import PAD, UNKNOWN, Featurizer, Hints
from medner.recognition.neural.network import Network
from medner.recognition.neural.windows import cut
from medner.text.phrases import PhraseMatcher
from medner.workbench.training.corpora import Corpus
from medner.workbench.training.objective import half_precision
from medner.workbench.training.schedule import ScheduledWindow

_MASKED = 0.2
_LEFT_SHOWING = 0.1  # of the masked words, so that every state must stand for its own word too


def masked_batch(
    corpora: Sequence[Corpus], featurize: Featurizer, passages: Sequence[ScheduledWindow], chance: random.Random
) -> list[Tensor]:
    """The encoder's arguments, the places of whole masked words' pieces, and those pieces."""
    no_hints: PhraseMatcher[Hints] = PhraseMatcher({})  # a hint would give the word away
    inputs = [
        featurize(*cut(corpora[corpus].tokens[document], window.first, window.stop), no_hints)
        for corpus, document, window in passages
    ]
    pieces, marks, edges, *_ = span_batch(inputs)
    mask, flat = pieces != PAD, pieces.numpy().reshape(-1)
    draws = np.ones(len(flat))
    for first, last in edges.T.tolist():
        draws[first : last + 1] = chance.random()
    places = np.flatnonzero(draws < _MASKED)
    hidden = flat[places]
    flat[draws < _MASKED * (1 - _LEFT_SHOWING)] = UNKNOWN
    return [pieces, marks, mask, torch.from_numpy(places), torch.from_numpy(hidden)]


class MaskedWords(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        pieces, size = self._embeddings().shape
        hidden = network.spotter.encoder.config.hidden_size
        self.transform = nn.Sequential(nn.Linear(hidden, size), nn.GELU(), nn.LayerNorm(size))
        nn.init.constant_(self.transform.get_parameter("2.weight"), 0.3)  # so that the first guesses are mild
        self.bias = nn.Parameter(torch.zeros(pieces))

    def _embeddings(self) -> Tensor:
        return self.network.spotter.encoder.get_input_embeddings().get_parameter("weight")

    def forward(self, batch: list[Tensor]) -> dict[str, Tensor]:
        pieces, marks, mask, places, hidden = batch
        with half_precision(pieces.device):
            states = self.network.spotter.encode(pieces, marks, mask).index_select(0, places)
            logits = functional.linear(self.transform(states), self._embeddings(), self.bias)
        return {"masked words": functional.cross_entropy(logits.float(), hidden, reduction="sum")}
