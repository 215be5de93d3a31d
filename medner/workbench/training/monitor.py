"""Dev scores of a network that is still in training."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from tokenizers import Tokenizer

from medner.document import Document
from medner.recognition.neural.features import Hints
from medner.recognition.neural.network import Network
from medner.recognition.neural.recogniser import Recogniser
from medner.recognition.neural.scheme import Scheme
from medner.recognition.neural.torch_engine import TorchEngine
from medner.workbench.evaluation.scores import score
from medner.workbench.training.corpora import Corpus

_TOKENS = {"cpu": 8_000, "cuda": 40_000}  # a few seconds' worth


@dataclass(frozen=True)
class Monitor:
    network: Network
    pieces: Tokenizer
    terms: dict[str, Hints]
    thresholds: dict[str, float]
    dev: Sequence[Corpus]
    device: str

    @property
    def scheme(self) -> Scheme:
        return self.network.scheme

    def tokenizer(self) -> Tokenizer:
        return self.pieces

    def gazetteer(self) -> dict[str, Hints]:
        return self.terms

    def __call__(self) -> str:
        """Strict F1 of the model alone, on the start of each dev corpus."""
        recognise = Recogniser(self, TorchEngine(self.network, self.device), "training")
        lines = []
        for corpus in self.dev:
            count = 1 + sum(size < _TOKENS[self.device] for size in accumulate(map(len, corpus.tokens[:-1])))
            gold = corpus.documents[:count]
            found = recognise([(Document(doc.text), tokens) for doc, tokens in zip(gold, corpus.tokens, strict=False)])
            predicted = [Document(item.doc.text, entities=item.entities, relations=item.relations) for item in found]
            scores = score(gold, predicted, corpus.labels)
            said = (f"{task} {tally.f1:.3f}" for task, tally in scores.items() if "/" not in task and tally.hits)
            lines.append(
                f"      dev, {count} documents of {corpus.source.paths[0]}: {', '.join(said) or 'nothing right yet'}"
            )
        return "\n".join(lines)
