"""Lines on pages, back to the text that was typed: its paragraphs and columns, without headers in its sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby, pairwise, takewhile, zip_longest
from statistics import median
from typing import NamedTuple

from medner.reading.shown import between

HEADER, FOOTER = _SIDES = "header", "footer"
_MARGIN, _OUTER_MARGIN = 0.2, 0.07  # of a page's height
_BLANK_LINE = 1.5  # times the usual step from line to line
_PAGE_NUMBER = re.compile(r"(?:[^\W\d]+\.? )?\d{1,3} ?(?:/|[^\W\d]{2}) ?\d{1,3}|(?:[^\W\d]+\.? |- )?\d{1,3}(?: -)?")
_STARTS_AFRESH = re.compile(r"[-–•·*◦▪●☐☒]\s|\d{1,2}[.)]-?\s|[A-ZÀ-Þ][^.,:;]{0,40}:(?!\d)")


class Word(NamedTuple):
    """In points, from the bottom left of the page."""

    text: str
    left: float
    right: float
    bottom: float
    top: float


class Line:
    def __init__(self, words: list[Word]) -> None:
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

    def cells(self) -> list[list[Word]]:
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


class _Placed(NamedTuple):
    line: Line
    page: Page
    edge: float | None  # where lines of its column wrap, if that shows


def flowing_text(pages: Sequence[Page]) -> str:
    margins = _take_margins(pages)
    blocks: list[str] = []
    # A page that is turned has no geometry to go by.
    for is_turned, run in groupby(pages, lambda page: len(page.sideways) > len(page.lines)):
        if is_turned:
            blocks += ["\n".join([*page.sideways, *(line.text for line in page.lines)]) for page in run]
        else:
            upright = list(run)
            blocks.append("".join(_joined(_placed(upright))))
            margins[FOOTER] += [text for page in upright for text in page.sideways]
    headers, footers = ("\n".join(dict.fromkeys(margins[side])) + "\n" for side in _SIDES)
    return between([headers], "\n".join(blocks).strip() + "\n", [footers]).strip()


def _take_margins(pages: Sequence[Page]) -> dict[str, list[str]]:
    """Take running headers and footers off the pages. Only page numbers are lost."""
    apart = [{side: _set_apart(page, side, _MARGIN) for side in _SIDES} for page in pages]
    pages_with = Counter(shape for sides in apart for shape in {_shape(line) for line in chain(*sides.values())})

    in_body = {line.text for page in pages for line in page.lines if not page.margin_of(line, _MARGIN)}

    def is_running(line: Line, number: int) -> bool:
        """A template repeats its own lines too, and one of them can top two pages."""
        is_template = line.text in in_body and not pages[number - 1].margin_of(line, _OUTER_MARGIN)
        repeats = pages_with[_shape(line)] >= max(2, len(pages) // 2)
        return (repeats and not is_template and not line.text.endswith(":")) or _is_page_number(line, number)

    taken: dict[str, list[str]] = {HEADER: [], FOOTER: []}
    for number, (page, sides) in enumerate(zip(pages, apart, strict=True), 1):
        for side, inwards in sides.items():
            running = list(takewhile(partial(is_running, number=number), inwards))
            page.lines = [line for line in page.lines if line not in running]
            downwards = running if side == HEADER else running[::-1]
            taken[side] += [line.text for line in downwards if not _is_page_number(line, number)]
    for page in pages:
        # A header that was drawn after the body would otherwise end the page's last sentence.
        if (top := _set_apart(page, HEADER, _OUTER_MARGIN)) and page.lines[0] not in top:
            page.lines = [line for line in page.lines if line not in top]
            taken[HEADER] += [line.text for line in top]
    for before, after in pairwise(pages):
        for side, line in _interrupting(before, after):
            (after if side == HEADER else before).lines.remove(line)
            taken[side].append(line.text)
    return taken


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
        if not following or abs(line.bottom - following.bottom) > _BLANK_LINE * min(line.height, following.height):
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


def _placed(pages: list[Page]) -> list[_Placed]:
    """In reading order. A column too short to show where it wraps goes by another that starts where it does."""
    columns = [(page, column, _wrapping_edge(column, page)) for page in pages for column in _columns(page)]
    edges = {round(column[0].left): edge for _, column, edge in columns if edge}
    return [
        _Placed(line, page, edge or edges.get(round(column[0].left)))
        for page, column, edge in columns
        for line in column
    ]


def _columns(page: Page) -> list[list[Line]]:
    """A step upwards starts a new column."""
    columns: list[list[Line]] = []
    for line in _by_column(page.lines):
        if not columns or line.bottom > columns[-1][-1].bottom + line.height:
            columns.append([])
        columns[-1].append(line)
    return columns


def _wrapping_edge(column: list[Line], page: Page) -> float | None:
    """The longest line shows it if it reaches the margin, or if sentences run on from lines about as long."""
    left, right = min(line.left for line in column), max(line.right for line in column)
    reaches_margin = right > page.width - max(left, 20) - 0.08 * page.width and left < page.width / 3
    running_on = sum(
        line.right > right - 0.15 * (right - left) and len(line.words) > 3 and line.is_unfinished and after.goes_on
        for line, after in pairwise(column)
    )
    return right if reaches_margin or running_on > 1 else None


def _by_column(lines: list[Line]) -> Iterator[Line]:
    """Some programs draw columns of prose row by row. A table's rows stay as they are."""
    place = 0
    while place < len(lines):
        rows = _aligned_rows(lines, place)
        columns = [[Line(cell) for cell in column if cell] for column in zip(*rows, strict=True)]
        if len(rows) > 2 and all(map(_is_prose, columns)):
            yield from (line for column in columns for line in column)
        else:
            yield from lines[place : place + max(len(rows), 1)]
        place += max(len(rows), 1)


def _aligned_rows(lines: list[Line], first: int) -> list[list[list[Word]]]:
    """The cells of the lines from `first` on, for as long as they start where its cells do."""
    starts = [cell[0].left for cell in lines[first].cells()]
    rows: list[list[list[Word]]] = []
    for place in range(first, len(lines) if len(starts) > 1 else first):
        row: list[list[Word]] = [[] for _ in starts]
        for cell in lines[place].cells():
            column = min(range(len(starts)), key=lambda column: abs(starts[column] - cell[0].left))
            runs_over = column + 1 < len(starts) and cell[-1].right > starts[column + 1]
            if runs_over or row[column] or abs(starts[column] - cell[0].left) > 2 * lines[place].height:
                return rows
            row[column] = cell
        rows.append(row)
    return rows


def _is_prose(column: list[Line]) -> bool:
    running_on = sum(line.is_unfinished and after.goes_on and len(line.words) > 3 for line, after in pairwise(column))
    return running_on >= max(2, (len(column) - 1) / 3) and any(". " in line.text + " " for line in column)


def _joined(lines: list[_Placed]) -> Iterator[str]:
    step = _usual_step(lines)
    highest = max((placed.line.bottom for placed in lines), default=0)
    lowest = min((placed.line.bottom for placed in lines), default=0)
    yield from (placed.line.text for placed in lines[:1])
    for before, after in pairwise(lines):
        if (drop := _drop(before, after)) is None:
            # Across a page or column, a blank line shows as room left below and above.
            room = (before.line.bottom - lowest) + (highest - after.line.bottom)
            runs_on = before.line.is_unfinished and (after.line.goes_on or _wraps(before, after.line))
            has_gap = room > 0.9 * step * after.line.height and not runs_on
        else:
            has_gap = drop > _BLANK_LINE * step
        yield _separator(before, after, has_gap) + after.line.text


def _separator(before: _Placed, after: _Placed, has_gap: bool) -> str:
    if before.line.text.endswith("\u00ad"):
        return ""
    if has_gap and not before.line.text.endswith(":") and not (before.line.cuts and after.line.cuts):
        return "\n\n"
    runs_over_page = before.page is not after.page and before.line.is_unfinished and after.line.goes_on
    return " " if _wraps(before, after.line) or (runs_over_page and before.edge is None) else "\n"


def _wraps(before: _Placed, after: Line) -> bool:
    """Whether the line ended only because the next word would not fit."""
    line = before.line
    if line.cuts or after.cuts or not line.is_unfinished or _STARTS_AFRESH.match(after.text):
        return False
    return _is_full(before, after.words[0])


def _is_full(placed: _Placed, following: Word) -> bool:
    reach = placed.line.right + placed.line.height / 4 + following.right - following.left
    return placed.edge is not None and reach > placed.edge


def _drop(before: _Placed, after: _Placed) -> float | None:
    """How far down the next line is, in heights of a line; None if it is in another column."""
    top, bottom, height = before.line.bottom, after.line.bottom, min(before.line.height, after.line.height)
    if before.page is not after.page or bottom > top + height:
        return None
    struck = sum(line.height for line in before.page.struck if bottom < line.bottom < top)
    return (top - bottom - struck) / height


def _usual_step(lines: list[_Placed]) -> float:
    """From one line to the next when no blank line is between them, in heights of a line."""
    typed, wrapped = [], []
    for before, after in pairwise(lines):
        if (drop := _drop(before, after)) and drop > 0.8:
            if _wraps(before, after.line):
                wrapped.append(drop)
            elif not _is_full(before, after.line.words[0]) and not after.line.goes_on:
                typed.append(drop)
    within_paragraph = median(wrapped or [1.15])
    closest = sorted(typed)[len(typed) // 10] if typed else within_paragraph
    # A style may space all paragraphs, and then only a wider gap is a blank line.
    has_wider = any(1.8 * closest < drop < 2.2 * closest for drop in typed)
    return closest if closest < 1.7 * within_paragraph or has_wider else within_paragraph
