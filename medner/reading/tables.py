"""A table's header and rows, from a file as people save it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import IO, NamedTuple

from medner.disk import text_lines
from medner.errors import MednerError
from medner.reading import delimited
from medner.reading.cells import Row, Unreadable
from medner.reading.workbooks import WORKBOOKS, is_workbook, sheets
from medner.text.keys import phrase_key

_ROWS_ABOVE_HEADER = 50

Names = Mapping[str, Sequence[str]]  # of columns, by what they hold


class InputTable(NamedTuple):
    """`rows` gives each row's number in the file and its cells, without the empty rows."""

    header: list[str]
    rows: Iterator[Row]
    sheet: str = ""

    def column(self, names: Iterable[str]) -> int | None:
        return find_column(self.header, names)


class NoHeaderError(MednerError):
    """No row near the top names the columns that are needed. `first_row` is there for the caller to judge."""

    def __init__(self, needed: Names, first_row: list[str], sheet: str = "") -> None:
        wanted = " and ".join(f"a {role} column ({', '.join(names)})" for role, names in needed.items())
        super().__init__(f"its header needs {wanted}")
        self.first_row, self.sheet = first_row, sheet


def find_column(header: Sequence[str], names: Iterable[str]) -> int | None:
    """The first of `names` that the header has, in any case, accents or spacing."""
    keys = [column_key(cell[:200]) for cell in header]
    return next((keys.index(key) for key in map(column_key, names) if key in keys), None)


@lru_cache(maxsize=1000)
def column_key(name: str) -> str:
    return phrase_key(name.replace("_", " ").replace("-", " ")).replace(" ", "")


def read_table(name: str, opener: Callable[[], IO[bytes]], needed: Names, multiline: bool = True) -> InputTable:
    """The first table in a file that has the `needed` columns."""
    refusals = []
    for table in read_tables(name, opener, needed, {}, multiline):
        if isinstance(table, InputTable):
            return table
        refusals.append(table)
    raise refusals[0] if refusals else NoHeaderError(needed, [])


def read_tables(
    name: str, opener: Callable[[], IO[bytes]], needed: Names, optional: Names, multiline: bool = True
) -> Iterator[InputTable | NoHeaderError]:
    """One for each sheet that is not empty. The header also shows a text file's separator.

    Without `multiline`, a line that has all its cells is a row, so that a stray quote cannot swallow the next.
    """
    if name.lower().endswith(WORKBOOKS) and is_workbook(name, opener):
        for sheet, rows in sheets(opener):
            if top := list(islice(_filled(rows), _ROWS_ABOVE_HEADER)):
                candidates = [cells for _, cells in top]
                if (place := _header_among(candidates, needed, optional)) is None:
                    yield NoHeaderError(needed, _widest(candidates), sheet)
                else:
                    header, below = candidates[place], chain(top[place + 1 :], _filled(rows))
                    yield InputTable(header, _padded(below, len(header)), sheet)
        return
    lines = text_lines(opener)
    opening = list(islice(lines, _ROWS_ABOVE_HEADER))
    splits = [(number, *split) for number, line in enumerate(opening, 1) for split in delimited.splits(line)]
    candidates = [cells for _, _, cells in splits]
    if (place := _header_among(candidates, needed, optional)) is None:
        yield NoHeaderError(needed, _widest(candidates, 5 * len(delimited.MARKS)))
        return
    number, mark, header = splits[place]
    parse = delimited.records if multiline else delimited.short_records
    yield InputTable(header, _filled(parse(chain(opening[number:], lines), mark, number, len(header))))


def _header_among(rows: Sequence[list[str]], needed: Names, optional: Names) -> int | None:
    """The first row that names the `needed` columns and the most others. A title may well be "Informe"."""
    best, most = None, -1
    for place, cells in enumerate(rows):
        if all(find_column(cells, names) is not None for names in needed.values()):
            others = sum(find_column(cells, names) is not None for names in optional.values())
            if others > most:
                best, most = place, others
            if others or not optional:
                break
    return best


def _widest(rows: Sequence[list[str]], among: int = 5) -> list[str]:
    return max(rows[:among], key=lambda cells: sum(map(bool, cells)), default=[])


def _padded(rows: Iterable[Row], width: int) -> Iterator[Row]:
    """A workbook does not store the empty cells at a row's end."""
    return ((number, cells + [""] * (width - len(cells))) for number, cells in rows)


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if isinstance(row[1], Unreadable) or any(cell.strip() for cell in row[1]))
