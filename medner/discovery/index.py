"""Where every candidate term stands in a collection of texts, with its variants grouped."""

import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from medner.coding.terminology.store import is_abbreviation
from medner.discovery.language import Language
from medner.discovery.phrases import Phrase, phrases
from medner.text.phrases import PhraseMatcher
from medner.text.tokens import Tokens

Numbers = NDArray[np.int32]
_CONTEXT = 15  # tokens on each side of a term, at most


class Excerpt(NamedTuple):
    """A term's sentence, or the nearest part of a long one, and the term's place in it."""

    text: str
    start: int
    end: int


class Numbering(dict[str, int]):
    """Gives each new string the next number."""

    def __missing__(self, key: str) -> int:
        self[key] = len(self)
        return self[key]


class Index:
    """Tokens and occurrences are columns of numbers, since objects would take ten times the memory.

    `listed` phrases, as match keys, are candidates even where they hold a verb or a function word.
    """

    def __init__(
        self, texts: Iterable[str], segment: Callable[[str], Tokens], language: Language, listed: Iterable[str]
    ) -> None:
        self._texts: list[str] = []
        words, keys, matcher = Numbering(), Numbering(), PhraseMatcher(dict.fromkeys(listed))
        tokens_, sentences, occurrences = array("i"), array("i"), array("i")
        for text in texts:
            tokens, before = segment(text), len(tokens_) // 3
            for key, start, end in zip(tokens.keys, tokens.starts, tokens.ends, strict=True):
                tokens_.extend((words[key], start, end))
            for first, _ in tokens.sentences:
                sentences.extend((before + first, len(self._texts)))
            for first, stop, headed, whole in _candidates(tokens, language, matcher):
                occurrences.extend(
                    (keys[" ".join(tokens.keys[first:stop])], before + first, before + stop, headed, whole)
                )
            self._texts.append(text)
        sentences.extend((len(tokens_) // 3, -1))
        self.words, self.keys = list(words), list(keys)
        self.word, self._start, self._end = _columns(tokens_, 3)
        self._sentence_first, self._sentence_text = _columns(sentences, 2)
        self.key, self.first, self.stop, self.headed, self.whole = _columns(occurrences, 5)
        self.word_counts: dict[str, int] = dict(zip(self.words, np.bincount(self.word).tolist(), strict=True))

    def sentences(self, tokens: Numbers) -> Numbers:
        """The number of each token's sentence."""
        return (np.searchsorted(self._sentence_first, tokens, "right") - 1).astype(np.int32)

    def bounds(self, sentences: Numbers) -> tuple[Numbers, Numbers]:
        return self._sentence_first[sentences], self._sentence_first[sentences + 1]

    def documents(self, occurrences: Numbers) -> Numbers:
        return self._sentence_text[self.sentences(self.first[occurrences])]

    def contexts(self, occurrences: Numbers) -> list[Excerpt]:
        first, stop = self.first[occurrences], self.stop[occurrences]
        opening, closing = self.bounds(self.sentences(first))
        left, right = (
            self._start[np.maximum(opening, first - _CONTEXT)],
            self._end[np.minimum(closing, stop + _CONTEXT) - 1],
        )
        columns = np.stack([self.documents(occurrences), left, right, self._start[first], self._end[stop - 1]], 1)
        return [Excerpt(self._texts[text][a:b], start - a, end - a) for text, a, b, start, end in columns.tolist()]

    def spellings(self, occurrences: Numbers) -> list[str]:
        """One for each match key, the commonest key first."""
        starts, ends = self._start[self.first[occurrences]], self._end[self.stop[occurrences] - 1]
        written: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for key, text, start, end in np.stack(
            [self.key[occurrences], self.documents(occurrences), starts, ends], 1
        ).tolist():
            written[key][on_one_line(self._texts[text][start:end])] += 1
        return [
            _usual(counts)
            for _, counts in sorted(written.items(), key=lambda item: (-item[1].total(), self.keys[item[0]]))
        ]


class Groups:
    """Occurrences by term. `variant` gives the keys of one term the same name."""

    def __init__(self, index: Index, variant: Callable[[str], str]) -> None:
        self._variant, self._names = variant, Numbering()
        of_key = np.array([self._names[variant(key)] for key in index.keys], np.int32)
        self.of_occurrence: Numbers = of_key[index.key]
        self.counts, self.headed, self.whole = (
            np.bincount(self.of_occurrence, weights, len(self._names)) for weights in (None, index.headed, index.whole)
        )
        self._order = np.argsort(self.of_occurrence, kind="stable").astype(np.int32)
        self._ends = np.cumsum(self.counts)
        self.keys = [""] * len(self._names)  # each term's commonest key
        for key in np.argsort(np.bincount(index.key), kind="stable").tolist():
            self.keys[of_key[key]] = index.keys[key]

    def find(self, key: str) -> int | None:
        return self._names.get(self._variant(key))

    def occurrences(self, term: int) -> Numbers:
        return self._order[self._ends[term] - self.counts[term] : self._ends[term]]


def on_one_line(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _usual(forms: Counter[str]) -> str:
    """Lower case wins over a heading's capitals, but not over those that a short form nearly always has."""

    def rank(form: str) -> tuple[float, bool, str]:
        weight = 1 if not form[0].islower() else 5 if is_abbreviation(form.upper()) else 1000
        return -forms[form] * weight, form.isascii(), form

    return min(forms, key=rank)


def _columns(numbers: "array[int]", width: int) -> list[Numbers]:
    return [np.ascontiguousarray(column) for column in np.frombuffer(numbers, np.int32).reshape(-1, width).T]


def _candidates(tokens: Tokens, language: Language, listed: PhraseMatcher[None]) -> Iterator[Phrase]:
    spans = {(first, stop) for first, stop, _ in listed.find(tokens.keys) if not tokens.crosses_sentences(first, stop)}
    for phrase in phrases(tokens, language):
        # A listed phrase is complete wherever it stands; one listed word may still be part of a longer term.
        if phrase.stop - phrase.first == 1 or phrase[:2] not in spans:
            spans.discard((phrase.first, phrase.stop))
            yield phrase
    yield from (Phrase(*span, True, True) for span in sorted(spans))
