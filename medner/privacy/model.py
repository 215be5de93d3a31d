"""The identifier model: medner's span network, read so as to miss little."""

from collections.abc import Iterator

import numpy as np

from medner.privacy.kinds import HARMLESS, KIND_OF, Identifier, identifier
from medner.privacy.wording import Vocabulary
from medner.recognition.neural.bundle import Bundle
from medner.recognition.neural.features import Featurizer, Floats, Integers
from medner.recognition.neural.onnx_engine import OnnxEngine
from medner.recognition.neural.windows import windows
from medner.rules.loading import load_segmenter
from medner.text.phrases import PhraseMatcher
from medner.text.tokens import Tokens

_CONSIDERED = 0.01
# The chance of being in some identifier at which a token is taken. A miss is worse than a false alarm.
_ENOUGH, _ENOUGH_IF_PROPER = 0.08, 0.04
_ENOUGH_FOR_A_WORD_AS_NAME = 0.5  # to hide "Parkinson" is to lose a fact
_HIDDEN_WEIGHT = 3  # of a label that is hidden, against one that stays


class IdentifierModel:
    """A token is taken when its chances add up, over all labels and spans: doubt about the kind of an identifier, or
    about where it ends, is no reason to leave it in the text."""

    def __init__(self, bundle: Bundle) -> None:
        self.segment = load_segmenter(bundle.lang)  # as in training, whatever the note's language
        self._labels, self._engine = bundle.scheme.labels, OnnxEngine(bundle)
        self._featurize = Featurizer(bundle.tokenizer(), len(bundle.scheme.hints))
        self._gazetteer = PhraseMatcher(bundle.gazetteer())
        self._weights = np.array([1 if KIND_OF[label] in HARMLESS else _HIDDEN_WEIGHT for label in self._labels])

    def __call__(self, tokens: Tokens, vocabulary: Vocabulary) -> Iterator[Identifier]:
        """They may overlap."""
        for window in windows(tokens):
            part = slice(window.first, window.stop)
            features = self._featurize(tokens.words[part], tokens.keys[part], tokens.gaps[part], self._gazetteer)
            [(scores, _)] = self._engine.spot([features])
            proper = list(map(vocabulary.looks_proper, tokens.words[part], tokens.keys[part]))
            enough = np.where(proper, _ENOUGH_IF_PROPER, _ENOUGH).astype(np.float32)
            usual = list(map(vocabulary.is_only_a_word, tokens.keys[part]))
            for_names = np.where(usual, _ENOUGH_FOR_A_WORD_AS_NAME, enough)
            for first, stop, label in self._chosen(features.spans, scores, enough, for_names):
                if window.own_first <= window.first + first < window.own_stop:
                    yield identifier(*tokens.offsets(window.first + first, window.first + stop), label)

    def _chosen(
        self, spans: Integers, scores: Floats, enough: Floats, for_names: Floats
    ) -> Iterator[tuple[int, int, str]]:
        """From the likeliest span down, each that holds a token which is likely enough and not yet taken."""
        totals = scores.sum(1)
        rows = np.flatnonzero(totals >= _CONSIDERED)
        rows = rows[np.argsort(-totals[rows], kind="stable")]
        ranges = [slice(first, last + 1) for first, last in spans[:, rows].T.tolist()]
        chances = np.zeros(len(enough))
        for row, tokens in zip(rows, ranges, strict=True):
            chances[tokens] += totals[row]
        taken: dict[int, str] = {}
        for row, tokens in zip(rows, ranges, strict=True):
            label = self._labels[(scores[row] * self._weights).argmax()]
            if (chances[tokens] >= (for_names if KIND_OF[label] == "name" else enough)[tokens]).any():
                # It stops short of a likelier neighbour of another kind: a hospital, and then its street.
                free = [i for i in range(tokens.start, tokens.stop) if _may_join(taken.get(i), label)]
                chances[tokens] = 0
                taken |= dict.fromkeys(free, label)
                yield free[0], free[-1] + 1, label


def _may_join(taken: str | None, label: str) -> bool:
    return taken is None or KIND_OF[taken] in HARMLESS or KIND_OF[taken] == KIND_OF[label]
