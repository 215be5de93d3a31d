"""Lines on pages, back to the text that was typed: its paragraphs and columns, without headers in its sentences."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from medner.reading.margins import take_margins
from medner.reading.pages import BLANK_LINE, FOOTER, HEADER, Line, Page, PlacedWord
from medner.reading.shown import between

_STARTS_AFRESH = re.compile(r"[-–•·*◦▪●☐☒]\s|\d{1,2}[.)]-?\s|[A-ZÀ-Þ][^.,:;]{0,40}:(?!\d)")


class _Placed(NamedTuple):
    line: Line
    page: Page
    edge: float | None  # where lines of its column wrap, if that shows


def flowing_text(pages: Sequence[Page]) -> str:
    margins = take_margins(pages)
    blocks: list[str] = []
    # A page that is turned has no geometry to go by.
    for is_turned, run in groupby(pages, lambda page: len(page.sideways) > len(page.lines)):
        if is_turned:
            blocks += ["\n".join([*page.sideways, *(line.text for line in page.lines)]) for page in run]
        else:
            upright = list(run)
            blocks.append("".join(_joined(_placed(upright))))
            margins[FOOTER] += [text for page in upright for text in page.sideways]
    headers, footers = ("\n".join(dict.fromkeys(margins[side])) + "\n" for side in (HEADER, FOOTER))
    return between([headers], "\n".join(blocks).strip() + "\n", [footers]).strip()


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


def _aligned_rows(lines: list[Line], first: int) -> list[list[list[PlacedWord]]]:
    """The cells of the lines from `first` on, for as long as they start where its cells do."""
    starts = [cell[0].left for cell in lines[first].cells()]
    rows: list[list[list[PlacedWord]]] = []
    for place in range(first, len(lines) if len(starts) > 1 else first):
        row: list[list[PlacedWord]] = [[] for _ in starts]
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
            has_gap = drop > BLANK_LINE * step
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


def _is_full(placed: _Placed, following: PlacedWord) -> bool:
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
