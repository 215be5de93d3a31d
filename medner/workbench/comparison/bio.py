"""A BIO token classifier. It shares the span model's encoder, vocabulary, batches, optimiser and engine."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from medner.document import Document
from medner.recognition.neural.batches import span_batch
from medner.recognition.neural.bundle import Bundle
from medner.recognition.neural.decoding import Engine
from medner.recognition.neural.features import Featurizer, Floats, Hints, SpanInput
from medner.recognition.neural.network import Network
from medner.recognition.neural.onnx_engine import OnnxEngine
from medner.recognition.neural.scheme import Scheme
from medner.recognition.neural.torch_engine import TorchEngine, place
from medner.recognition.neural.weights import save_weights
from medner.recognition.neural.windows import Window, cut, windows
from medner.text.phrases import PhraseMatcher
from medner.text.tags import chunks, tagged
from medner.text.tokens import Segmenter, Tokens
from medner.workbench.training.corpora import load_corpus
from medner.workbench.training.loop import Steps, optimise, set_dropout
from medner.workbench.training.objective import half_precision
from medner.workbench.training.recipe import MAIN, Recipe
from medner.workbench.training.schedule import Schedule, ScheduledWindow
from medner.workbench.training.starting import starting_network

_NO_HINTS: PhraseMatcher[Hints] = PhraseMatcher({})
_WORD_WEIGHT = 3  # as the span model counts its corpus's words, so that the two get one vocabulary


def _features(featurize: Featurizer, tokens: Tokens, window: Window) -> SpanInput:
    """Without a gazetteer, and with one candidate span, since the engines want one."""
    found = featurize(*cut(tokens, window.first, window.stop), _NO_HINTS)
    return found._replace(spans=found.spans[:, :1], span_marks=found.span_marks[:1])


class _Objective(nn.Module):
    """A linear head on the token states that the span model's heads also read."""

    def __init__(self, network: Network, tags: int) -> None:
        super().__init__()
        self.network, self.head = network, nn.Linear(network.spotter.encoder.config.hidden_size, tags)

    def forward(self, batch: list[Tensor]) -> dict[str, Tensor]:
        *inputs, wanted = batch
        with half_precision(wanted.device):
            _, states = self.network.spotter(*inputs)
        return {"tags": functional.cross_entropy(self.head(states), wanted, reduction="sum")}


@dataclass(frozen=True)
class TokenClassifier:
    engine: Engine
    featurize: Featurizer
    segment: Segmenter
    weights: Floats
    bias: Floats
    tags: list[str]

    def pipe(self, documents: Iterable[Document]) -> Iterator[Document]:
        for given in documents:
            doc, tokens, tags = Document(given.text, given.id), self.segment(given.text), []
            parts = list(windows(tokens))
            read = self.engine.spot([_features(self.featurize, tokens, part) for part in parts])
            for part, (_, states) in zip(parts, read, strict=True):
                own = torch.as_tensor(states[part.own_first - part.first : part.own_stop - part.first]).cpu().numpy()
                tags += [self.tags[number] for number in (own @ self.weights.T + self.bias).argmax(1).tolist()]
            doc.entities = [doc.entity(label, [tokens.offsets(first, stop)]) for label, first, stop in chunks(tags)]
            yield doc


def train_classifier(
    recipe: Recipe, work: Path, segment: Segmenter, minutes: float | None, device: str, report: Callable[[str], None]
) -> TokenClassifier:
    """It learns the longest entities that do not overlap, since a token has one tag."""
    began, corpus = time.monotonic(), load_corpus(recipe.sources[0], work, segment)
    torch.manual_seed(recipe.seed)
    network, tokenizer = starting_network(
        recipe,
        Scheme({MAIN: sorted(corpus.labels)}, [], {}, [], []),
        lambda: Counter(word for tokens in corpus.tokens for word in tokens.words * _WORD_WEIGHT),
    )
    set_dropout(network.spotter.encoder, recipe.dropout, device)
    tags = ["O", *(f"{position}-{label}" for label in network.scheme.labels for position in "BI")]
    number = {tag: at for at, tag in enumerate(tags)}
    objective, featurize = _Objective(place(network, device), len(tags)).to(device), Featurizer(tokenizer, 0)

    @cache
    def answers(document: int) -> list[int]:
        tokens = corpus.tokens[document]
        spans = list(zip(tokens.starts, tokens.ends, strict=True))
        return [number[tag] for tag, _ in tagged(spans, corpus.documents[document].entities)]

    def make(passages: Sequence[ScheduledWindow], chance: random.Random) -> list[Tensor]:
        wanted = [tag for _, document, window in passages for tag in answers(document)[window.first : window.stop]]
        inputs = [_features(featurize, corpus.tokens[document], window) for _, document, window in passages]
        return [*span_batch(inputs), torch.tensor(wanted)]

    steps = Steps(Schedule([corpus], recipe.batch_tokens, recipe.seed), make, recipe.seed)
    seconds = minutes and max(60 * minutes - (time.monotonic() - began), 30 * minutes)
    optimise(objective, [network.spotter.encoder], recipe, steps, work / "bio.pt", seconds, report)
    weights, bias = (parameter.detach().cpu().numpy() for parameter in objective.head.parameters())
    samples = (batch[:-1] for batch in steps.sample())
    return TokenClassifier(_engine(network, samples, work / "bio", device), featurize, segment, weights, bias, tags)


def _engine(network: Network, samples: Iterable[list[Tensor]], folder: Path, device: str) -> Engine:
    if device != "cpu":
        return TorchEngine(network, device)
    folder.mkdir(exist_ok=True)
    save_weights(network, folder, samples)
    return OnnxEngine(Bundle(folder, "", network.scheme, {}, {}, ""))
