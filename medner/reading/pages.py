"""The words and lines of a printed page, with their places."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

HEADER, FOOTER = "header", "footer"
BLANK_LINE = 1.5  # times the usual step from line to line


class PlacedWord(NamedTuple):
    """In points, from the bottom left of the page."""

    text: str
    left: float
    right: float
    bottom: float
    top: float


class Line:
    def __init__(self, words: list[PlacedWord]) -> None:
        self.words = words
        longest = max(words, key=lambda word: len(word.text))  # a bullet's or an exponent's font would mislead
        self.left, self.right, self.bottom = words[0].left, words[-1].right, longest.bottom
        self.height = max(longest.top - longest.bottom, 1)
        spaces = [after.left - before.right for before, after in pairwise(words)]
        # The places of the words that start a new cell or column. Justified text widens all its spaces alike.
        narrowest = min(spaces, default=0) if len(spaces) > 3 else 0
        wide = max(self.height, 2 * narrowest if narrowest < 2 * self.height else 0)
        self.cuts = [place for place, space in enumerate(spaces, 1) if space > wide and len(words[place - 1].text) > 1]
        self.text = "\t".join(" ".join(word.text for word in cell) for cell in self.cells())

    def cells(self) -> list[list[PlacedWord]]:
        return [self.words[start:stop] for start, stop in pairwise([0, *self.cuts, len(self.words)])]

    @property
    def is_unfinished(self) -> bool:
        return not self.text.endswith((".", ":", ";", "?", "!"))

    @property
    def goes_on(self) -> bool:
        return self.text[0].islower()


@dataclass
class Page:
    width: float
    bottom: float
    top: float
    lines: list[Line] = field(default_factory=list)  # in the order in which they were drawn
    struck: list[Line] = field(default_factory=list)
    sideways: list[str] = field(default_factory=list)

    def margin_of(self, line: Line, margin: float) -> str | None:
        share = (line.bottom - self.bottom) / max(self.top - self.bottom, 1)
        return HEADER if share > 1 - margin else FOOTER if share < margin else None
