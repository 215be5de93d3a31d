"""Tell the headers and footers of printed pages from their body."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, pairwise, takewhile, zip_longest

from medner.reading.pages import BLANK_LINE, FOOTER, HEADER, Line, Page

_SIDES = (HEADER, FOOTER)
_MARGIN, _OUTER_MARGIN = 0.2, 0.07  # of a page's height
_PAGE_NUMBER = re.compile(r"(?:[^\W\d]+\.? )?\d{1,3} ?(?:/|[^\W\d]{2}) ?\d{1,3}|(?:[^\W\d]+\.? |- )?\d{1,3}(?: -)?")

Taken = Iterator[tuple[str, Line]]  # each line that was taken off its page, with its side


def take_margins(pages: Sequence[Page]) -> dict[str, list[str]]:
    """Take the headers and footers off the pages. Only page numbers are lost."""
    texts: dict[str, list[str]] = {HEADER: [], FOOTER: []}
    for take in (_take_running, _take_late_headers, _take_interrupting):
        for side, line in take(pages):
            texts[side].append(line.text)
    return texts


def _take_running(pages: Sequence[Page]) -> Taken:
    apart = [{side: _set_apart(page, side, _MARGIN) for side in _SIDES} for page in pages]
    pages_with = Counter(shape for sides in apart for shape in {_shape(line) for line in chain(*sides.values())})
    in_body = {line.text for page in pages for line in page.lines if not page.margin_of(line, _MARGIN)}

    def is_running(line: Line, number: int) -> bool:
        """A template repeats its own lines too, and one of them can top two pages."""
        is_template = line.text in in_body and not pages[number - 1].margin_of(line, _OUTER_MARGIN)
        repeats = pages_with[_shape(line)] >= max(2, len(pages) // 2)
        return (repeats and not is_template and not line.text.endswith(":")) or _is_page_number(line, number)

    for number, (page, sides) in enumerate(zip(pages, apart, strict=True), 1):
        for side, inwards in sides.items():
            running = list(takewhile(partial(is_running, number=number), inwards))
            page.lines = [line for line in page.lines if line not in running]
            downwards = running if side == HEADER else running[::-1]
            yield from ((side, line) for line in downwards if not _is_page_number(line, number))


def _take_late_headers(pages: Sequence[Page]) -> Taken:
    """A header that was drawn after the body would otherwise end the page's last sentence."""
    for page in pages:
        if (top := _set_apart(page, HEADER, _OUTER_MARGIN)) and page.lines[0] not in top:
            page.lines = [line for line in page.lines if line not in top]
            yield from ((HEADER, line) for line in top)


def _take_interrupting(pages: Sequence[Page]) -> Taken:
    for before, after in pairwise(pages):
        for side, line in _interrupting(before, after):
            (after if side == HEADER else before).lines.remove(line)
            yield side, line


def _shape(line: Line) -> tuple[str, int]:
    return re.sub(r"\d+", "0", line.text), round(line.bottom / 10)


def _is_page_number(line: Line, number: int) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(line.text)) and int(re.findall(r"\d+", line.text)[0]) == number


def _set_apart(page: Page, side: str, margin: float) -> list[Line]:
    """The lines in the top or bottom margin that a gap parts from the rest, from the edge inwards."""
    inwards = sorted(page.lines, key=lambda line: line.bottom, reverse=side == HEADER)
    count = 0
    for place, (line, following) in enumerate(zip_longest(inwards, inwards[1:]), 1):
        if page.margin_of(line, margin) != side:
            break
        if not following or abs(line.bottom - following.bottom) > BLANK_LINE * min(line.height, following.height):
            count = place
    return inwards[:count]


def _interrupting(before: Page, after: Page) -> list[tuple[str, Line]]:
    """A header or footer that does not repeat still shows when a sentence runs on across it."""
    apart = [(FOOTER, line) for line in _set_apart(before, FOOTER, _OUTER_MARGIN) if not line.goes_on]
    apart += [(HEADER, line) for line in _set_apart(after, HEADER, _OUTER_MARGIN)]
    ending = [line for line in before.lines if (FOOTER, line) not in apart or line is before.lines[0]]
    opening = next((line for line in after.lines if (HEADER, line) not in apart or line.goes_on), None)
    if not (ending and opening and ending[-1].is_unfinished and opening.goes_on):
        return []
    if any(side == HEADER and line.text.endswith(":") for side, line in apart):
        return []
    return [
        (side, line)
        for side, line in apart
        if (line.bottom > opening.bottom if side == HEADER else line.bottom < ending[-1].bottom)
    ]
