"""Notes that are rows: CSV, TSV, workbooks, JSON or Parquet."""

import gzip
import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast
from urllib.parse import quote

from medner.disk import opener
from medner.errors import MednerError
from medner.reading.cells import NOT_TEXT, ROUNDED_NUMBER, Unreadable
from medner.reading.file_words import FILE_WORDS
from medner.reading.notes import Inputs, Note, Outcome, Status, TableLayout
from medner.reading.records import json_table, parquet_table
from medner.reading.tables import InputTable, NoHeaderError, column_key, read_tables
from medner.reading.workbooks import WORKBOOKS
from medner.text.dates import order_shown

_JSON = (".jsonl", ".ndjson", ".json")
_TEXT_TABLES = (".csv", ".tsv", *_JSON)
SUFFIXES = (*_TEXT_TABLES, *(f"{suffix}.gz" for suffix in _TEXT_TABLES), ".parquet", *WORKBOOKS)
_USUAL = FILE_WORDS.note_columns
_RESERVED = ("document", "patient", "date", "text")
_NOBODY = ("", "NULL", "null", "\\N", "NA", "NaN", "nan", "#N/A")  # or all their notes would be one patient's
_LONGEST_NAME = 200
_ROWS_FOR_DATE_ORDER = 300
# A first row may be a note rather than a header, so only what looks like a column's name is ever shown.
_COLUMN_NAME = re.compile(r"[^\W\d][\w.-]{0,30}")


@dataclass(frozen=True)
class Columns:
    """The columns that the user names. The others are looked for under their usual names."""

    text: str | None = None
    id: str | None = None
    date: str | None = None
    patient: str | None = None
    carried: Sequence[str] = ()
    identifying: Sequence[str] = ()  # what they hold is to be hidden in the text
    perhaps_identifying: Sequence[str] = ()  # the same, if the table has them

    def names(self, role: str) -> list[str]:
        return [getattr(self, role)] if getattr(self, role) else _USUAL[role]


class ColumnError(MednerError):
    """The user must say which column is meant."""


def is_table(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def table_inputs(root: Path, names: Sequence[str], columns: Columns, others: Iterable[Outcome] = ()) -> Inputs:
    """The notes of the tables that have these `names` under `root`; then the `others`, which are not read.

    The first row is read at once, so that a wrong column name shows before any work.
    """
    if clash := set(columns.carried) & set(_RESERVED):
        raise MednerError(f"a carried column cannot be named {clash.pop()!r}; use --date-column or --patient-column")
    reader = _Reader(columns, is_alone=len(names) == 1)
    items = chain.from_iterable(reader.notes(root, name) for name in names)
    opening: list[Note | Outcome] = []
    for item in items:
        opening.append(item)
        if reader.choices:
            break
    if reader.refusals and not reader.choices:
        raise reader.refusals[0]
    return Inputs(chain(opening, items, others), None, columns.carried, reader.choices, reader.layout)


class _Reader:
    def __init__(self, columns: Columns, is_alone: bool) -> None:
        self._columns, self._is_alone = columns, is_alone
        self.choices: dict[str, None] = {}  # each different choice of columns, in words
        self.layout: TableLayout | None = None
        self.refusals: list[MednerError] = []

    def notes(self, root: Path, name: str) -> Iterator[Note | Outcome]:
        """A table that cannot be read fails alone, unless it is the only one."""
        path = root / name
        try:
            before = _version(path)
            yield from self._sheets(path, name)
            has_changed = _version(path) != before
        except ColumnError:
            raise
        except (MednerError, OSError) as error:
            cause = f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
            self.refusals.append(MednerError(f"cannot read {path}: {cause}"))
            if self._is_alone:
                raise self.refusals[-1] from None
            yield Outcome("", name, Status.FAILED, cause)
            return
        if has_changed:
            raise MednerError(f"{path} changed while it was being read; run the same command again once it is whole")

    def _sheets(self, path: Path, name: str) -> Iterator[Note | Outcome]:
        is_first = True
        for table in _open(path, self._columns):
            source = f"{name}, sheet {table.sheet}" if table.sheet else name
            if isinstance(table, NoHeaderError):
                self.refusals.append(MednerError(f"{path}: {table}; {_choose_among(table.first_row)}"))
                yield Outcome("", source, Status.SKIPPED if table.sheet else Status.FAILED, str(table))
            elif table.sheet and _is_cover(table, self._columns):
                yield Outcome("", source, Status.SKIPPED, "it describes the workbook, and holds no notes")
            else:
                prefix = [] if self._is_alone else [re.sub(r"\.\w+(\.gz)?$", "", path.name)]
                prefix += [] if is_first else [table.sheet]
                is_first = False
                yield from self._rows(path, table, source, "-".join([*prefix, ""]))

    def _rows(self, path: Path, table: InputTable, source: str, prefix: str) -> Iterator[Note | Outcome]:
        places, carried = _places(path, table, self._columns)
        found = [f"{role} from {table.header[place].strip()!r}" for role, place in places.items() if place is not None]
        if places["id"] is None:
            found.append("ids from the rows' numbers")
        self.choices[f"Columns: {', '.join(found)}."] = None
        self.layout = self.layout or _layout(path, table, places)
        identifying = _identifying_places(table, self._columns) - {places["text"]}
        opening = list(islice(table.rows, _ROWS_FOR_DATE_ORDER))
        order = order_shown(_cell(cells, places["date"]) for _, cells in opening)
        for count, (line, cells) in enumerate(chain(opening, table.rows), 1):
            text, key, date, patient = (_cell(cells, place) for place in places.values())
            key, patient = f"{prefix}{count}" if places["id"] is None else key.strip(), patient.strip()
            if fault := _fault(cells, table, places["text"] or 0) or _id_fault(key, patient):
                # In a broken row, a cell after the text may be a piece of it.
                is_sure = (places["patient"] or 0) < (places["text"] or 0) or len(cells) == len(table.header)
                yield Outcome(
                    key if cells else "", f"{source}, row {line}", Status.FAILED, fault, patient if is_sure else ""
                )
                continue
            meta = {} if patient in _NOBODY else {"patient": patient}
            meta |= {name: _cell(cells, place) for name, place in carried.items()}
            numbered, known = places["id"] is None, tuple(_cell(cells, place) for place in sorted(identifying))
            yield Note(key, f"{source}, row {line}", file_name(key), text, "", date, meta, numbered, order, known)


def _layout(path: Path, table: InputTable, places: dict[str, int | None]) -> TableLayout:
    in_order = sorted((place, role) for role, place in places.items() if place is not None)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return TableLayout(suffix, {role: table.header[place].strip() for place, role in in_order})


def _identifying_places(table: InputTable, columns: Columns) -> set[int]:
    keys = set(map(column_key, [*columns.identifying, *columns.perhaps_identifying]))
    return {place for place, cell in enumerate(table.header) if column_key(cell[:200]) in keys}


def _version(path: Path) -> tuple[int, int, int]:
    found = path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns


def _cell(cells: list[str], place: int | None) -> str:
    return cells[place] if place is not None and place < len(cells) else ""


def _choose_among(header: list[str]) -> str:
    shown = [cell for cell in header if _COLUMN_NAME.fullmatch(cell.strip())]
    return f"choose one with --text-column. It has: {', '.join(shown)}" if header else "it is empty, or not a table"


def _is_cover(table: InputTable, columns: Columns) -> bool:
    """A label and a sentence beside it, as in "Nota | Datos extraídos el 3 de abril", are no header."""
    names_others = any(table.column(columns.names(role)) is not None for role in _USUAL if role != "text")
    filled = [cell for cell in table.header if cell.strip()]
    return not (columns.text or names_others) and len(filled) == 2 and len(filled[1].split()) > 3


def _places(path: Path, table: InputTable, columns: Columns) -> tuple[dict[str, int | None], dict[str, int | None]]:
    """Where the column of each role is, and each carried one."""
    places = {role: table.column(columns.names(role)) for role in _USUAL}
    carried = {name: table.column([name]) for name in columns.carried}
    named = {getattr(columns, role): place for role, place in places.items() if getattr(columns, role)} | carried
    for name, place in (named | {name: table.column([name]) for name in columns.identifying}).items():
        if place is None:
            raise ColumnError(f"{path} has no column {name!r}; it has: {', '.join(table.header)}")
    keys = set(map(column_key, columns.names("text")))
    taken = {place for name, place in named.items() if name != columns.text}
    texts = [place for place, cell in enumerate(table.header) if column_key(cell[:200]) in keys]
    if len(texts := [place for place in texts if place not in taken] or texts) > 1:
        listed = " or ".join(repr(table.header[place]) for place in texts)
        advice = "rename one" if columns.text else "say which with --text-column"
        raise ColumnError(f"{path} could have its text in {listed}; {advice}")
    return places | {"text": texts[0]}, carried


def _fault(cells: list[str], table: InputTable, text_place: int) -> str | None:
    if isinstance(cells, Unreadable):
        return cells.reason
    if len(cells) <= text_place or any(cell.strip() for cell in cells[len(table.header) :]):
        return "its cells do not match the header; is it cut short, or a quote missing?"
    return "its text is binary data, not text" if cells[text_place] == NOT_TEXT else None


def _id_fault(key: str, patient: str) -> str | None:
    if ROUNDED_NUMBER.fullmatch(key) or ROUNDED_NUMBER.fullmatch(patient):
        return "a spreadsheet has rounded its id; export ids as text"
    return None if key else "its id is empty"


def file_name(key: str) -> str:
    """Percent-encoded, so that no id can name another folder or a hidden file."""
    name = re.sub(
        r"^\.|[^\w.,+=@ -]|[. ]$", lambda odd: quote(odd[0], "", errors="surrogatepass").replace(".", "%2E"), key
    )
    if len(name.encode()) <= _LONGEST_NAME:
        return name
    return f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def _open(path: Path, columns: Columns) -> Iterator[InputTable | NoHeaderError]:
    name, needed = path.name.lower().removesuffix(".gz"), {"text": columns.names("text")}
    open_bytes = opener(path) if name == path.name.lower() else _gzip_opener(path)
    if not name.endswith((".parquet", *_JSON)):
        return read_tables(name, open_bytes, needed, {role: columns.names(role) for role in _USUAL if role != "text"})
    table = parquet_table(path) if name.endswith(".parquet") else json_table(open_bytes, needed["text"])
    return iter([NoHeaderError(needed, table.header) if table.column(needed["text"]) is None else table])


def _gzip_opener(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: cast(IO[bytes], gzip.open(path))
