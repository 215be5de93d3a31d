"""Tidy tables, as CSV for spreadsheets and as Parquet."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import IO, TYPE_CHECKING, Any, TypeVar

from medner.document import Document
from medner.facts.table import AnyTable
from medner.facts.tables import TABLES
from medner.formats.frames import MENTION_COLUMNS, rows

if TYPE_CHECKING:
    import pyarrow

DOCUMENTS = "documents"
BYTE_ORDER_MARK = b"\xef\xbb\xbf"  # without it, Excel garbles accents
_ARROW_TYPES = {int: "int64", float: "float64", bool: "bool"}  # the rest is text, and a list is JSON
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_JSON_AT_ONCE = 1_000_000  # bytes; rows take ten times their JSON as Python objects
ROW_GROUP_BYTES = 16_000_000  # with small groups, a long run's file takes seconds to open
# With these beside each fact, finding its words takes no join with `entities`, which is by far the longest table.
_PLACE: dict[str, type] = {"mention": str, "start": int, "end": int}
# A database cuts UTF-8 at a byte at once, and at a character only by counting all those before it.
SENTENCE_BYTES: dict[str, type] = {"sentence_start_byte": int, "sentence_end_byte": int}
_PLACED = {table.name for table in TABLES if "entity" in table.columns}

Columns = Mapping[str, type]
_Part = TypeVar("_Part")


def table_columns(facts: Sequence[AnyTable], carried: Sequence[str], with_text: bool) -> dict[str, Columns]:
    """Every table that a run writes. Carried columns stay text."""
    documents = ["document", "patient", "date", *carried, *(["text"] if with_text else [])]
    sentence = SENTENCE_BYTES if with_text else {}
    of_notes = MENTION_COLUMNS | {"entities": MENTION_COLUMNS["entities"] | sentence}
    of_notes |= {table.name: table.columns | (_PLACE | sentence if table.name in _PLACED else {}) for table in facts}
    return {DOCUMENTS: dict.fromkeys(documents, str)} | {
        name: {"document": str, **columns} for name, columns in of_notes.items()
    }


def _cells(doc: Document, table: str, columns: Columns) -> Iterator[list[Any]]:
    if table == DOCUMENTS:
        about = {"document": doc.id, "date": doc.date and doc.date.isoformat(), "text": doc.text}
        yield list(map((doc.meta | about).get, columns))
        return
    names = list(columns)[1:]
    lists = [place for place, kind in enumerate(columns.values()) if kind is list]
    evidence = _evidence(doc) if table in (*_PLACED, "entities") else {}
    for own in rows(doc, table):
        row = {**own, **evidence[own["entity"]]} if evidence else own
        cells = [doc.id, *map(row.get, names)]
        for place in lists:
            cells[place] = json.dumps(cells[place], ensure_ascii=False) if cells[place] else None
        yield cells


@lru_cache(maxsize=1)  # each table asks in turn
def _evidence(doc: Document) -> dict[str, dict[str, object]]:
    """The columns that place each entity, by its id."""
    sentences = [doc.sentence_of(entity) for entity in doc.entities]
    in_bytes = {0: 0}
    for start, end in pairwise(sorted({0, *chain(*sentences)})):
        in_bytes[end] = in_bytes[start] + len(doc.text[start:end].encode(errors="surrogatepass"))
    names = [*_PLACE, *SENTENCE_BYTES]
    return {
        entity.id: dict(
            zip(names, (entity.text, entity.start, entity.end, in_bytes[start], in_bytes[end]), strict=True)
        )
        for entity, (start, end) in zip(doc.entities, sentences, strict=True)
    }


def spreadsheet_rows(cells: Iterable[Iterable[Any]], delimiter: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in cells
    )
    return buffer.getvalue().encode(errors="backslashreplace")


def csv_part(doc: Document, table: str, columns: Columns) -> bytes:
    return spreadsheet_rows(_cells(doc, table, columns))


def join_csv(parts: Iterable[bytes], out: IO[bytes], columns: Columns) -> None:
    out.write(BYTE_ORDER_MARK + spreadsheet_rows([columns]))
    out.writelines(parts)


def parquet_part(doc: Document, table: str, columns: Columns) -> bytes:
    return json.dumps(list(_cells(doc, table, columns)))[1:-1].encode()


def join_parquet(parts: Iterable[bytes], out: IO[bytes], columns: Columns) -> None:
    import pyarrow.parquet

    listed = (b"[" + b",".join(group) + b"]" for group in _groups(filter(None, parts), len, _JSON_AT_ONCE))
    pieces = (_arrow(json.loads(cells), columns) for cells in listed)
    with pyarrow.parquet.ParquetWriter(out, _arrow([], columns).schema, compression="zstd") as writer:
        for group in _groups(pieces, lambda piece: piece.nbytes, ROW_GROUP_BYTES):
            writer.write_table(pyarrow.concat_tables(group))


def as_arrow(documents: Iterable[Document], table: str, columns: Columns) -> "pyarrow.Table":
    return _arrow([cells for doc in documents for cells in _cells(doc, table, columns)], columns)


def _arrow(cells: Sequence[Sequence[Any]], columns: Columns) -> "pyarrow.Table":
    import pyarrow

    schema = pyarrow.schema([(name, _ARROW_TYPES.get(kind, "string")) for name, kind in columns.items()])
    return pyarrow.table(list(map(list, zip(*cells, strict=True))), schema=schema) if cells else schema.empty_table()


def _groups(parts: Iterable[_Part], size_of: Callable[[_Part], int], most: int) -> Iterator[list[_Part]]:
    group, size = [], 0
    for part in parts:
        group.append(part)
        size += size_of(part)
        if size > most:
            yield group
            group, size = [], 0
    if group:
        yield group
