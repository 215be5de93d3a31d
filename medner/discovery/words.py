"""What each word of a language says about a text being medical, and how common it is in general text."""

import math
import zipfile
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from medner.coding.linking.dense import gram_rows
from medner.coding.linking.ranking import probability
from medner.errors import MednerError
from medner.resources import data_folder
from medner.rules.loading import language_folder

STEP = 0.125  # weights are stored as whole numbers of this
FEW_WORDS = 3  # a mean counts this many more words of weight 0, so that one word cannot set the topic


class WordWeights(NamedTuple):
    evidence: float  # one telling word is enough, wherever it stands
    topic: float  # many words add up
    zipf: float  # log10 of its uses in a billion words of general text; 0 if it is rare


def worded(keys: Iterable[str]) -> list[str]:
    """The match keys that the weights are for: numbers and punctuation tell a text's source, not its subject."""
    return [key for key in keys if key.isalpha() and key != "º"]


class Words:
    """Common words have weights of their own. Any other has the mean of its character n-grams' weights."""

    def __init__(self, path: Path) -> None:
        with np.load(path, allow_pickle=False) as stored:
            self._rows = {key: row for row, key in enumerate(stored["keys"].tobytes().decode().split())}
            self._table: NDArray[np.float64] = stored["words"].T * STEP
            self._grams: NDArray[np.float64] = stored["grams"].T * STEP
        self.word = lru_cache(maxsize=1 << 17)(self._word)

    def _word(self, key: str) -> WordWeights:
        if key in self._rows:
            return WordWeights(*self._table[self._rows[key]].tolist())
        evidence, topic = self._grams[gram_rows(key, len(self._grams))].mean(0).tolist()
        return WordWeights(evidence, topic, 0.0)

    def general(self) -> list[str]:
        """The match keys that general text has."""
        return [key for key, row in self._rows.items() if WordWeights(*self._table[row]).zipf > 0]

    def medical(self, keys: Sequence[str]) -> float:
        """From 0 to 1: the chance that a sentence with these match keys is about health."""
        words = list(map(self.word, worded(keys)))
        if not words:
            return 0.0
        evidence = math.log(sum(math.exp(word.evidence) for word in words))
        return probability(evidence + sum(word.topic for word in words) / (len(words) + FEW_WORDS))


def words_path(lang: str) -> Path:
    return data_folder("lexicons") / language_folder(lang).name / "words" / "words.npz"


@cache
def load_words(lang: str) -> Words:
    try:
        return Words(words_path(lang))
    except (OSError, ValueError, zipfile.BadZipFile):
        raise MednerError(f"{words_path(lang)} is missing or damaged; install medner again") from None
