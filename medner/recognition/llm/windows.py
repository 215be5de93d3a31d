"""Cut a text into the stretches that a language model reads at once.

They are measured in characters, since a script without spaces has no words to count.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from medner.document import Document
from medner.text.tokens import Gap, Segmenter, Tokens

_FULL_STOPS = frozenset("。｡।؟")


class TextWindow(NamedTuple):
    """Characters `start` to `end`. It answers for the mentions that start from `own_start` to `own_end`."""

    start: int
    end: int
    own_start: int
    own_end: int


def windows(doc: Document, size: int) -> Iterator[TextWindow]:
    """Pack whole sentences up to `size` characters; overlap the windows of a longer sentence."""
    sentences, first = doc.sentences, 0
    ends = [end for _, end in sentences]
    while first < len(sentences):
        start = sentences[first][0]
        stop = max(bisect_right(ends, start + size), first + 1)
        end = ends[stop - 1]
        margin = 0 if end - start <= size else size // 4
        step = size - 2 * margin
        for own in range(start, end, step):
            yield TextWindow(max(start, own - margin), min(end, own + step + margin), own, min(end, own + step))
        first = stop


class AnyLanguage(Segmenter):
    """For a language without rules: the full stops of other scripts end sentences too."""

    def __call__(self, text: str) -> Tokens:
        tokens = super().__call__(text)
        for i, word in enumerate(tokens.words[:-1]):
            if word in _FULL_STOPS and tokens.words[i + 1] not in "」』）":
                tokens.gaps[i + 1] = max(tokens.gaps[i + 1], Gap.SENTENCE)
        return tokens
