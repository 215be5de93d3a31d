"""Cut a text's tokens into the stretches that the encoder reads at once."""

from collections.abc import Iterator
from typing import NamedTuple

from medner.text.tokens import Tokens

SIZE = 110
LONGEST = 160
MARGIN = 32  # more than the widest span, so that each span is whole in the window that owns it


class Window(NamedTuple):
    """Tokens `first` to `stop`. It answers for the spans that start from `own_first` to `own_stop`."""

    first: int
    stop: int
    own_first: int
    own_stop: int


class WindowWords(NamedTuple):
    words: list[str]
    keys: list[str]
    gaps: list[int]


def cut(tokens: Tokens, first: int, stop: int) -> WindowWords:
    return WindowWords(tokens.words[first:stop], tokens.keys[first:stop], tokens.gaps[first:stop])


def windows(tokens: Tokens, size: int = SIZE) -> Iterator[Window]:
    """Pack whole sentences up to `size` tokens; overlap the windows of a sentence over `LONGEST`."""
    first = 0
    for start, stop in tokens.sentences:
        if stop - first > size and start > first:
            yield Window(first, start, first, start)
            first = start
        if stop - start > LONGEST:
            step = LONGEST - 2 * MARGIN
            for own in range(start, stop, step):
                yield Window(max(start, own - MARGIN), min(stop, own + step + MARGIN), own, min(stop, own + step))
            first = stop
    if first < len(tokens):
        yield Window(first, len(tokens), first, len(tokens))
